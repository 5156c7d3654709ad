"""Opt-in: `pytest -m slow`. These take minutes, and one needs 9 GB of memory."""

import numpy as np
import pytest
from support.reals import float_pairs, same_bits, timedelta_pairs
from support.values import INTEGER_DTYPES, edge_values

import ufuncs
from ufuncs._core import targets

pytestmark = pytest.mark.slow


def check_on_every_target(a, b):
    with np.errstate(divide="ignore", over="ignore", invalid="raise"):
        floor, remainder = np.divmod(a, b)
        expected = floor, remainder, floor + (remainder != 0), floor, remainder
        for target in targets.supported:
            targets.select(target)
            ours = ufuncs.floor_div_int(a, b), ufuncs.remainder_int(a, b), ufuncs.ceil_div_int(a, b)
            for mine, theirs in zip(ours + ufuncs.divmod_int(a, b), expected, strict=True):
                assert (mine == theirs).all(), (target, a[mine != theirs][:3], b)


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_all_16_bit_pairs(dtype):
    every = np.arange(2**16).astype(dtype)
    for divisor in every:
        check_on_every_target(every, divisor)
        check_on_every_target(every, np.full_like(every, divisor))


@pytest.mark.parametrize("dtype", INTEGER_DTYPES[4:], ids=str)
def test_soak(dtype):
    """A quarter of 10^10 pairs: random widths, edges, and neighbours of multiples."""
    rng, n, bits = np.random.default_rng(2026), 15625, 8 * dtype.itemsize
    edges = edge_values(dtype)

    def draw(narrow_by):
        values = rng.bit_generator.random_raw(n * dtype.itemsize // 8 + 1).view(dtype)[:n]
        kind = rng.integers(4)
        if kind == 0:
            values = edges[rng.integers(edges.size, size=n)]
        elif kind == 1:
            values >>= rng.integers(bits, size=n, dtype=np.uint8).astype(dtype)
        return values >> narrow_by

    for _ in range(10**10 // 4 // n):
        narrow_by = int(rng.choice([0, 0, 7, 8, 9, 11, 12, 13, 15, 16, bits // 2, bits // 2 + 1]))
        a, b = draw(narrow_by), draw(int(rng.integers(narrow_by, bits)))
        if rng.integers(4) == 0:
            a = np.abs(a)
        if rng.integers(3) == 0:
            b = b[0]
        if rng.integers(3) == 0:
            with np.errstate(all="ignore"):
                a = ufuncs.floor_div_int(a, b) * b + (a & 3) - 1
        check_on_every_target(a, b)


@pytest.mark.parametrize("dtype", ["float32", "float64", "timedelta64"])
def test_soak_of_floats_and_timedeltas(dtype):
    """10^8 pairs of each."""
    rng, n = np.random.default_rng(2026), 20_000
    for _ in range(10**8 // n):
        a, b = timedelta_pairs(n, rng) if dtype == "timedelta64" else float_pairs(dtype, n, rng)
        with np.errstate(all="ignore"):
            expected = np.divmod(a, b) * 2
            for target in targets.supported[1:]:  # for floats, `scalar` is NumPy's own loop
                targets.select(target)
                ours = (
                    ufuncs.floor_div_int(a, b),
                    ufuncs.remainder_int(a, b),
                    *ufuncs.divmod_int(a, b),
                )
                assert all(map(same_bits, ours, expected)), target


@pytest.mark.parametrize("threads", [1, 2])
def test_more_than_2_to_the_32_elements(target, threads):
    ufuncs.set_num_threads(threads)
    period = np.arange(251, dtype=np.uint8)  # a prime, so an index that wraps at 2^32 shows
    x = np.tile(period, 2**32 // 251 + 1000)
    out = np.empty_like(x)

    def repeats(result, pattern):
        chunks = np.array_split(result.reshape(-1, 251), 2000)
        return all((chunk == pattern).all() for chunk in chunks)

    assert repeats(ufuncs.floor_div_int(x, 7, out=out), period // 7)
    assert repeats(ufuncs.bitwise_and(x, 0x5A, out=out), period & 0x5A)
    assert repeats(ufuncs.flip(x, out=out), period[::-1])
    out |= 1
    assert repeats(ufuncs.floor_div_int(x, out, out=out), period // (period[::-1] | 1))
    assert repeats(ufuncs.flip(x, out=x), period[::-1])
