"""Division of floats and timedeltas gives NumPy's bits and warnings on every target."""

import itertools

import numpy as np
import pytest
from support.compare import outcome
from support.reals import NAT, float_pairs, same_bits, special_floats, timedelta_pairs
from support.twins import DIVISIONS, TWINS, name

import ufuncs

pytestmark = pytest.mark.usefixtures("target")
every_ufunc = pytest.mark.parametrize("ufunc", [f for f in DIVISIONS if f in TWINS], ids=name)
every_float = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def check(ufunc, a, b, reference=None):
    with np.errstate(all="warn"):
        ours, theirs = outcome(ufunc, a, b), outcome(reference or TWINS[ufunc], a, b)
    assert (ours.error, ours.warnings) == (None, theirs.warnings)
    for mine, expected in zip(ours.results, theirs.results, strict=True):
        assert same_bits(mine, expected)


@every_ufunc
@every_float
def test_on_and_beside_multiples(ufunc, dtype):
    rng = np.random.default_rng(0)
    for _ in range(60):
        a, b = float_pairs(dtype, int(rng.integers(1, 3000)), rng)
        check(ufunc, a, b)
        check(ufunc, a[::-3], b[::-3] if b.ndim else b)


@every_ufunc
@every_float
def test_each_special_pair_among_ordinary_ones(ufunc, dtype):
    a, b = np.full((2, 40), [[7.5], [2]], dtype)
    signalling = (np.array([np.inf], dtype).view(f"u{a.itemsize}") + 1).view(dtype)
    values = np.concatenate([special_floats(dtype), signalling])
    for n, (i, j) in enumerate(itertools.product(range(values.size), repeat=2)):
        if (i + j) % 3 == 0 or max(i % (values.size // 2), j % (values.size // 2)) < 15:
            x, y = a.copy(), b.copy()
            x[n % 40 :][:1], y[n % 40 :][:1] = values[i : i + 1], values[j : j + 1]
            check(ufunc, x, y)


@every_ufunc
@every_float
@pytest.mark.parametrize("share", [0.001, 0.1, 0.5, 0.9, 1])
def test_any_share_of_special_values(ufunc, dtype, share):
    """Over several stretches, each of which goes to NumPy whole or has its odd pairs set aside."""
    rng, specials = np.random.default_rng(0), special_floats(dtype)
    for values in (specials, *specials[[0, 7, 11], None]):  # all; zero, infinity or a subnormal
        operands = rng.uniform(-100, 100, (2, 20_011)).astype(dtype)
        odd = operands[rng.integers(2), 5000:]
        chosen = rng.random(odd.size) < share
        odd[chosen] = rng.choice(values, chosen.sum())
        a, b = operands
        check(ufunc, a, b)
        check(ufunc, a[::-3], b[::-3])
        check(ufunc, a, b[-1])

        def into_dividends(f, a=a, b=b):
            x = a.copy()
            return f(x[1:], b[1:], out=(x[:-1], None)[: f.nout])

        check(lambda *_: into_dividends(ufunc), a, b, lambda *_: into_dividends(TWINS[ufunc]))


@every_ufunc
@every_float
def test_quotients_of_every_size(ufunc, dtype):
    rng, reach = np.random.default_rng(0), np.finfo(dtype).maxexp // 2 - 5
    signs = rng.choice([-1, 1], (2, 20_000))
    a, b = (signs * 2.0 ** rng.uniform(-reach, reach, signs.shape)).astype(dtype)
    check(ufunc, a, b)
    a[::7] = b[::5] = np.nan
    check(ufunc, a, b)
    check(ufunc, (1.7e9 + 128 * np.arange(1000)).astype(dtype), dtype(60))


@every_ufunc
def test_timedeltas(ufunc):
    rng = np.random.default_rng(0)
    for _ in range(100):
        check(ufunc, *timedelta_pairs(int(rng.integers(1, 500)), rng))
    edges = np.array([NAT, NAT + 1, -7, -1, 0, 1, 7, -NAT - 1]).view("m8[s]")
    for a, b in itertools.product(edges, repeat=2):
        check(ufunc, np.full(40, a), b)
        check(ufunc, np.full(40, a), np.full(40, b))
    check(ufunc, np.arange(-50, 50).astype("m8[h]"), np.timedelta64(7, "m"))


@every_ufunc
@every_float
def test_a_warning_on_a_worker_reaches_the_caller(eager_threads, ufunc, dtype):
    for position in (0, 25_000, -1):
        a, b = np.ones((2, 50_000), dtype)
        b[position] = 0
        check(ufunc, a, b)
        check(ufunc, a, a)


@every_ufunc
def test_patched_and_fused(ufunc):
    rng, twin = np.random.default_rng(1), TWINS[ufunc]
    fused = ufuncs.fuse(lambda a, b: twin(a, b))

    def patched(a, b):
        with ufuncs.patch_numpy():
            return twin(a, b)

    for _ in range(10):
        for a, b in (*(float_pairs(t, 700, rng) for t in "fd"), timedelta_pairs(700, rng)):
            check(patched, a, b, twin)
            check(fused, a, b, twin)
