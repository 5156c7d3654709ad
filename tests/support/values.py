"""Families of integers that break division, and the big-integer oracle."""

import functools

import numpy as np

INTEGER_DTYPES = [np.dtype(f"{kind}{size}") for size in (1, 2, 4, 8) for kind in "iu"]


def random_values(dtype, shape, seed=0):
    """Uniform over the whole range of `dtype`."""
    dtype = np.dtype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.random.default_rng(seed).integers(low, high, shape, dtype, endpoint=True)


def random_widths(dtype, shape, seed=0):
    """Uniform over bit lengths, so that quotients of every size turn up."""
    dtype = np.dtype(dtype)
    shifts = np.random.default_rng(seed + 1000).integers(0, 8 * dtype.itemsize, shape, dtype)
    return random_values(dtype, shape, seed) >> shifts


def _those_that_fit(values, dtype):
    limits = np.iinfo(dtype)
    return [value for value in values if limits.min <= value <= limits.max]


def _frozen(values, dtype):
    array = np.array(values, dtype)
    array.flags.writeable = False
    return array


@functools.cache
def edge_values(dtype):
    """Limits, powers of two and their neighbours, runs of ones, and everyday divisors."""
    bits = 8 * np.dtype(dtype).itemsize
    values = {2**k + near for k in range(bits + 1) for near in (-1, 0, 1)}
    values |= {2**bits - 2**k for k in range(0, bits, 5)}
    values |= {2**bits // k for k in (3, 5, 7, 10)}
    values |= {*range(15), 24, 49, 60, 200, 233, 641, 1000, 3600, 86400, 6700417, 10**9, 10**18}
    return _frozen(_those_that_fit(sorted(values | {-value for value in values}), dtype), dtype)


def multiples(divisor, dtype):
    """The multiples of `divisor` nearest to each limit of exactness, and their neighbours."""
    limits = np.iinfo(dtype)
    bounds = {limits.min, limits.max, limits.max // 2, 2 * divisor}
    bounds |= {sign * 2**k for k in (23, 24, 31, 32, 48, 51, 52, 53) for sign in (1, -1)}
    nearest = {bound // divisor * divisor for bound in bounds} if divisor else {0}
    values = {m + step + near for m in nearest for step in (0, divisor) for near in (-1, 0, 1)}
    return _those_that_fit(sorted(values), dtype)


@functools.cache
def edge_pairs(dtype):
    """Every pair for 8 bits; otherwise edges by edges, and each edge with its multiples."""
    if np.dtype(dtype).itemsize == 1:
        every = range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
        pairs = [(a, b) for b in every for a in every]
    else:
        edges = edge_values(dtype).tolist()
        pairs = [(a, b) for b in edges for a in edges + multiples(b, dtype)]
    dividends, divisors = zip(*pairs, strict=True)
    return _frozen(dividends, dtype), _frozen(divisors, dtype)


def exact_division(a, b):
    """Floor, remainder and ceiling by Python's integers, with NumPy's rules at the edges."""
    dtype = a.dtype
    a, b = np.broadcast_arrays(a.astype(object), np.asarray(b, dtype).astype(object))
    a, b = np.where(b == 0, 0, a), np.where(b == 0, 1, b)
    return tuple(
        (exact % 2 ** (8 * dtype.itemsize)).astype(f"u{dtype.itemsize}").view(dtype)
        for exact in (a // b, a % b, -(-a // b))
    )
