"""Floats and timedeltas that break division."""

import numpy as np

NAT = np.iinfo(np.int64).min


def special_floats(dtype):
    info = np.finfo(dtype)
    reach = info.maxexp // 2 - 4  # about where the kernels hand over to NumPy
    values = [0, 0.1, 0.3, 0.5, 1, 3, 360, np.inf, np.nan, info.max, info.tiny]
    values += [info.smallest_subnormal, info.tiny / 3, 1 + info.eps, 1 - info.epsneg]
    values += [2.0**k for k in (*range(reach - 2, reach + 3), *range(-reach - 2, -reach + 3))]
    values += [2.0**k + near for k in range(info.nmant - 6, info.nmant + 3) for near in (-1, 0, 1)]
    return np.array(values + [-value for value in values], dtype)


def float_pairs(dtype, n, rng):
    """Pairs on and beside exact multiples. Quotients have up to a number of bits drawn once."""
    info = np.finfo(dtype)
    b = rng.choice([-1, 1], n) * 2.0 ** rng.uniform(-20, 20, n)
    b = np.where(rng.random(n) < 0.3, np.rint(b) + 0.5 * (np.rint(b) == 0), b).astype(dtype)
    if rng.integers(3) == 0:
        b[:] = b[0]
    most = rng.choice([1, 8, info.nmant - 5, info.nmant - 2, info.nmant + 3, info.maxexp - 25])
    quotients = rng.choice([-1, 1], n) * 2.0 ** rng.uniform(-2, most, n)
    a = (np.where(rng.random(n) < 0.7, np.rint(quotients), quotients) * b).astype(dtype)
    steps = rng.integers(-2, 3, n) * (a != 0)
    a = (a.view(f"i{a.itemsize}") + steps.astype(f"i{a.itemsize}")).view(dtype)
    return a, b[0] if (b == b[0]).all() else b


def timedelta_pairs(n, rng):
    a, b = rng.integers(NAT, -NAT - 1, (2, n)) >> rng.integers(rng.choice([0, 20, 40]), 64, (2, n))
    if rng.integers(2):
        a[rng.integers(n, size=3)] = b[rng.integers(n, size=3)] = NAT
    else:
        b |= 1
    return a.view("m8[ns]"), b.view("m8[ns]")[rng.integers(n) if rng.integers(2) else ...]


def same_bits(ours, theirs):
    """Any NaN may stand for another."""
    bits = f"i{theirs.itemsize}"
    same = ours.view(bits) == theirs.view(bits)
    return ours.dtype == theirs.dtype and (same | (ours != ours) & (theirs != theirs)).all()
