"""Python's integers, which never wrap, and the plans that assume their ranges."""

import itertools
import operator

import numpy as np
import pytest
from support.compare import assert_identical, assert_same, outcome
from support.pythons import check
from support.values import edge_values, random_widths

from ufuncs import compose

BYTES = np.arange(256, dtype=np.uint8)
PAIRS = [("i1", "u1"), ("i4", "i4"), ("i8", "i8"), ("u8", "u8"), ("i8", "u8"), ("u8", "i2")]
OPERATORS = "add sub mul floordiv mod and_ or_ xor lt le eq truediv"


def halves(x):
    """Any integer of 65 bits, as two that fit an int64."""
    return x >> 32, x & 0xFFFFFFFF


@pytest.mark.parametrize("dtypes", PAIRS, ids="-".join)
@pytest.mark.parametrize("name", OPERATORS.split())
def test_each_operator_at_the_edges(target, name, dtypes):
    op, divides = getattr(operator, name), name in ("floordiv", "mod", "truediv")
    columns = [
        [*edge_values(np.dtype(x)).tolist(), *random_widths(x, 9, 1).tolist()] for x in dtypes
    ]
    rows = [(a, b) for a, b in itertools.product(*columns) if b or not divides]
    held = [row for row in rows if abs(op(*row)) < 2**64 or divides]
    function = op if name == "truediv" else lambda a, b: halves(op(a, b))
    options = {} if name == "truediv" else {"dtype": np.int64}
    check(function, *map(np.array, zip(*held, strict=True), dtypes), **options)
    ufunc = compose(function, 2)
    for row in [row for row in rows if abs(op(*row)) >= 2**64 and not divides][::23]:
        with pytest.raises(OverflowError, match="more than 64 bits"):
            ufunc(*map(np.array, row, dtypes), **options)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: (a + b + 255) // 3,
        lambda a, b: abs(a - b),
        lambda a, b: (a - b) / (a + b + 1),
        lambda a, b: min(max(3 * a - 2 * b, 0), 255),
        lambda a, b: (a * 299 + b * 701) // 1000,
    ],
)
def test_bytes_do_not_wrap_and_stay_bytes(target, function):
    assert check(function, BYTES[:, None], BYTES).dtype in (np.uint8, np.float64)


def mix(x):
    for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        x = (x ^ x >> 33) * factor % 2**64
    return x


def rolling(x):
    total = 0
    for n in range(x % 50):
        total = total * 1_000_003 + n
    return total & 0xFFFFFF


@pytest.mark.parametrize(
    "function",
    [
        mix,
        rolling,
        lambda x: (x * x * x >> 40) & 0xFFFF,
        lambda x: (x << 70 | x) & 0xFF,
        lambda x: mix(x) / 2**64,
        lambda x: x < 2**70,
    ],
)
def test_high_bits_that_are_masked_away_do_not_count(function):
    check(function, random_widths(np.uint64, 500, 0))


def test_bits_past_the_64th_cannot_be_masked_in():
    with pytest.raises(OverflowError, match="more than 64 bits"):
        compose(lambda x: (x * x >> 40) & 0xFFFFFFFF)([2**40])


def test_an_overflow_names_the_line_and_the_cure():
    def square(x):
        large = x * x
        return large // x

    with pytest.raises(OverflowError, match=r"test_integers.py, line \d+: `large = x \* x`.*mask"):
        compose(square)([3, 2**40])
    with pytest.raises(OverflowError, match=r"400 does not fit uint8 \(test_integers.*dtype="):
        compose(lambda a, b: a + b)(np.uint8([1, 200, 255]), np.uint8(200))


def test_no_handler_takes_an_overflow_that_python_would_not_have():
    def cube(x):
        try:
            return x**3 // x
        except OverflowError:
            return -1

    with pytest.raises(OverflowError):
        compose(cube)([2**30])


def test_integers_and_floats_compare_exactly():
    whole = np.array([2**53, 2**53 + 1, 2**63 - 1, -(2**63), 0, -(2**53) - 1])
    reals = np.array([2.0**53, 2.0**63, -(2.0**63), np.nan, np.inf, -(2.0**53), -0.0])
    check(lambda a, b: (a < b, a <= b, a == b, a > b, a >= b, a != b), whole[:, None], reals)
    check(lambda b: (b < 2**53 + 1, b == 2**63 - 1, b > -(2**70) - 1), reals)


@pytest.mark.parametrize("place", [0, 1, 70_000, 299_999])
@pytest.mark.parametrize("in_place", [False, True])
def test_one_large_value_among_small_ones(eager_threads, place, in_place):
    ufunc, x = compose(lambda a: (a * a + 7) // (a | 1)), np.arange(300_000) % 100
    for large in (1, 2**12, -(2**20), 2**31, 2**32 - 1, 50):
        x[place] = large
        given, expected = x.copy(), (x.astype(object) ** 2 + 7) // (x | 1)
        assert ufunc(given, out=given if in_place else None).tolist() == expected.tolist()


def test_values_that_keep_growing_make_few_plans():
    ufunc = compose(lambda a, b: a * b + a)
    for bits in range(62):
        assert ufunc(np.full(9, 1 << bits), 2).tolist() == [3 << bits] * 9


def test_a_plan_that_is_given_up_leaves_no_warning():
    """It would take the divisor's low bits, which are 0."""
    ufunc = compose(lambda a: 100 // (a * a))
    assert_identical(ufunc(np.int32([1] * 9)), np.int32([100] * 9))
    assert_identical(ufunc(np.int32([1] * 8 + [2**16])), np.int32([100] * 8 + [0]))


def test_a_zero_divisor_gives_numpys_value_and_warning():
    a, b = np.arange(-500, 500), np.arange(1000) - 700
    for op in (operator.floordiv, operator.mod, operator.truediv):
        assert_same(outcome(compose(op, 2), a, b), outcome(op, a, b))


def test_negative_counts_and_exponents():
    with pytest.raises(ValueError, match="negative shift count"):
        compose(lambda a: 1 << a)([1, -1])
    with pytest.raises(ValueError, match=r"negative exponent.*make the base a float"):
        compose(lambda a: 2**a)([1, -1])
    check(lambda a: a**-1, [1, 2, 4, -8])
    check(lambda a, b: a**b, [[-1], [0], [1]], [0, 63, 64, 10**18 + 1])
    check(lambda a, b: pow(a, b, 2**61 - 1), [3, -5], [2**40, -1])


@pytest.mark.parametrize("digits", [-1, -2, -9, -18, -19])
def test_rounding_to_a_power_of_ten(digits):
    ties = [n * 5 * 10 ** (-digits - 1) + near for n in range(-3, 4) for near in (-1, 0, 1)]
    ties = np.array([n for n in ties if abs(n) < 5 * 10**18])
    check(lambda x: round(x, digits), np.concatenate([ties, random_widths("i8", 200) >> 1]))
    check(lambda x: round(round(x, digits), digits), np.uint64([2**63 + 15, 14 * 10**18 + 5]))
    check(lambda x: -round(-x, digits), np.uint64([2**63 + 15, 14 * 10**18 + 5]))
