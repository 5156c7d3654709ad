"""Every kernel on every target gives the values of Python's integers and NumPy's warnings."""

import functools

import numpy as np
import pytest
from support.compare import assert_identical, outcome
from support.twins import DIVISIONS, ELEMENTWISE, check, name
from support.values import (
    INTEGER_DTYPES,
    edge_pairs,
    edge_values,
    exact_division,
    multiples,
    random_values,
    random_widths,
)

from ufuncs import bitwise_and, ceil_div_int, divmod_int, floor_div_int, remainder_int

pytestmark = pytest.mark.usefixtures("target")
every_dtype = pytest.mark.parametrize("dtype", INTEGER_DTYPES, ids=str)


def assert_exact(a, b, expected):
    floor, remainder, ceiling = expected
    with np.errstate(divide="ignore", over="ignore", invalid="raise", under="raise"):
        ours = floor_div_int(a, b), remainder_int(a, b), ceil_div_int(a, b), *divmod_int(a, b)
    for mine, exact in zip(ours, (floor, remainder, ceiling, floor, remainder), strict=True):
        assert_identical(mine, exact)


def by_magnitude(values):
    """Kernels choose a method by a register's largest value, so fill some to each limit."""
    for power in {4: (23, 24), 8: (31, 32, 48, 49, 51, 52)}.get(values.itemsize, ()):
        yield (values >= 0) & (values < 2**power)
        yield (values >= -(2**power)) & (values < 2**power)


@functools.cache
def varying_case(dtype):
    a, b = edge_pairs(dtype)
    shuffled = np.random.default_rng(0).permutation(a.size)[:30000]  # mixes small and wide lanes
    a = np.concatenate([a, a[shuffled], random_widths(dtype, 30000, 1)])
    b = np.concatenate([b, b[shuffled], random_widths(dtype, 30000, 2)])
    return a, b, exact_division(a, b)


@functools.cache
def fixed_cases(dtype):
    cases, edges = [], np.unique(edge_pairs(dtype)[1])
    for b in np.union1d(edges, random_widths(dtype, 100)).tolist():
        a = np.concatenate([edges, np.array(multiples(b, dtype), dtype)])
        exact = exact_division(a, b)
        cases.append((a, b, exact))
        for chosen in by_magnitude(a):
            cases.append((a[chosen], b, [result[chosen] for result in exact]))
    return cases


@every_dtype
def test_array_divisors_against_python(dtype):
    a, b, exact = varying_case(dtype)
    assert_exact(a, b, exact)
    for chosen in map(np.logical_and, by_magnitude(a), by_magnitude(b)):
        assert_exact(a[chosen], b[chosen], [result[chosen] for result in exact])


@every_dtype
def test_one_divisor_against_python(dtype):
    for case in fixed_cases(dtype):
        assert_exact(*case)


@every_dtype
def test_and_against_python(dtype):
    a, b = edge_pairs(dtype)
    assert_identical(bitwise_and(a, b), (a.astype(object) & b.astype(object)).astype(dtype))


@every_dtype
@pytest.mark.parametrize("ufunc", ELEMENTWISE, ids=name)
def test_edges_and_their_warnings(ufunc, dtype):
    check(ufunc, *edge_pairs(dtype))
    edges = np.resize(edge_values(dtype), max(200, edge_values(dtype).size))
    for scalar in edges[[0, 1, -2, -1]].tolist() + [0, 1, 2] + [-1] * (dtype.kind == "i"):
        check(ufunc, edges, scalar)
        check(ufunc, edges[1:100], scalar)
        check(ufunc, scalar, edges)


@every_dtype
@pytest.mark.parametrize("ufunc", DIVISIONS, ids=name)
def test_one_bad_lane_warns_wherever_it_is(ufunc, dtype):
    n = 200 // dtype.itemsize
    faults = [(5, 0)] + [(np.iinfo(dtype).min, -1)] * (dtype.kind == "i")
    for position in range(n):
        for fault in faults:
            a, b = np.full(n, 21, dtype), np.full(n, 7, dtype)
            a[position], b[position] = fault
            check(ufunc, a, b)


@every_dtype
@pytest.mark.parametrize("ufunc", DIVISIONS, ids=name)
def test_no_false_flag_at_any_length(ufunc, dtype):
    a, b = random_values(dtype, 140) | 1, random_widths(dtype, 140, 1) | 1
    with np.errstate(all="raise"):
        for n in range(140):
            assert outcome(ufunc, a[:n], b[:n]).error is None
            assert outcome(ufunc, a[:n], 7).error is None


@pytest.mark.parametrize("n", [1, 7, 70, 5000])
def test_bool_and_is_logical_for_any_byte(n):
    a, b = (random_widths(np.uint8, n, seed) for seed in (1, 2))
    expected = ((a != 0) & (b != 0)).view(np.uint8)
    assert_identical(bitwise_and(a.view(bool), b.view(bool)).view(np.uint8), expected)
    assert_identical(bitwise_and(a.view(bool), True), a != 0)
    assert_identical(bitwise_and(False, a.view(bool)), np.zeros(n, bool))
    assert bitwise_and.reduce(np.resize(np.uint8([1, 2, 4]), n + 1).view(bool)) is np.True_


@pytest.mark.parametrize("dtype", [*INTEGER_DTYPES, np.dtype(bool)], ids=str)
@pytest.mark.parametrize("step", [1, -1, 2, 37])
def test_and_reduction_sees_every_element(dtype, step):
    ones = ~np.zeros((), dtype)
    for n in (9, 70, 300, 4500):
        x = np.full(n * abs(step), ones)[::step]
        assert bitwise_and.reduce(x) == ones
        for position in {*range(min(n, 300)), *range(0, n, 61), n - 1}:
            x[position] = cleared = dtype.type(0 if dtype.kind == "b" else 90)
            assert bitwise_and.reduce(x) == cleared
            x[position] = ones


@pytest.mark.parametrize("dtype", [np.uint16, np.uint32])
def test_rounded_multipliers_hold_at_the_top_of_the_range(target, dtype):
    """A multiplier errs most there, and the largest dividend cannot be incremented."""
    top = int(np.iinfo(dtype).max)
    factors = [d for d in range(2, 2**16) if top % d == 0]
    near_powers = [2**k + step for k in range(2, top.bit_length()) for step in (-1, 0, 1)]
    for d in {*range(2, 700), *factors, *(top // d for d in factors), *near_powers, top} - {1}:
        last = top // d * d
        dividends = [0, d - 1, d, last - 1, last, max(last - d - 1, 0), top - 1, top] * 9
        quotients = floor_div_int(np.array(dividends, dtype), d)
        assert quotients.tolist() == [x // d for x in dividends], d
