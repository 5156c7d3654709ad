"""Seeded arrays of every dtype that can be traced, in every layout."""

import numpy as np

from support.values import INTEGER_DTYPES, edge_values, random_values, random_widths

FLOAT_DTYPES = [np.dtype("f4"), np.dtype("f8")]
NUMBER_DTYPES = [np.dtype(bool), *INTEGER_DTYPES, *FLOAT_DTYPES]
TIME_DTYPES = [np.dtype(code) for code in ("M8[ns]", "M8[s]", "M8[D]", "m8[ms]", "m8[h]")]
EDGE_FLOATS = [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, -2.5, 0.1, 255.5, 1e-40, 1e-310, 3e38]
EDGE_FLOATS += [2.0**23 + 1, 2.0**31, -(2.0**31), 2.0**52 + 1, 2.0**63, -(2.0**63), 1e308]
EDGE_FLOATS += [np.inf, -np.inf, np.nan]


def random_array(random, dtype, shape):
    """Values of one family: any at all, those at the edges, or those of a narrow range."""
    seed, family = random.getrandbits(32), random.randrange(4)
    rng = np.random.default_rng(seed)
    if dtype.kind in "mM":
        counts = rng.integers(-40000, 40000, shape) * (10**12 + 1 if dtype == "M8[ns]" else 1)
        values = np.where(rng.random(shape) < 0.1 * family, -(2**63), counts).view(dtype)
    elif dtype.kind == "b":
        values = rng.random(shape) < 0.2 + 0.2 * family
    elif family == 0:
        values = rng.integers(random.choice([-9, 0, 1]), random.choice([2, 9, 70, 300]), shape)
    elif family == 1:
        values = rng.choice(EDGE_FLOATS if dtype.kind == "f" else edge_values(dtype), shape)
    elif dtype.kind == "f":
        values = rng.normal(0, 1, shape) * 10.0 ** rng.integers(0, 3 if family == 2 else 20, shape)
    else:
        values = (random_values if family == 2 else random_widths)(dtype, shape, seed)
    with np.errstate(all="ignore"):
        return np.array(values).astype(dtype)


def random_layout(random, values):
    """A copy with any order of axes and any steps, perhaps unaligned or byte-swapped."""
    order = random.sample(range(values.ndim), values.ndim)
    order = order if random.random() < 0.4 else sorted(order)
    steps = [random.choice([1, 1, 1, 1, -1, 2, -3]) for _ in order]
    shape = [values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    dtype = values.dtype.newbyteorder() if random.random() < 0.2 else values.dtype
    offset = random.random() < 0.2
    memory = np.zeros(int(np.prod(shape)) * dtype.itemsize + offset, np.uint8)
    whole = np.ndarray(shape, dtype, memory, int(offset))
    view = whole[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))
    view[...] = values
    return view
