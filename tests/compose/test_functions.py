"""`math` and Python's other functions, with Python's bits, and look-ups in tables."""

import bisect
import collections
import enum
import functools
import itertools
import math
import numbers
import operator
import warnings

import numpy as np
import pytest
from support.arrays import EDGE_FLOATS
from support.compare import outcome
from support.fusing import assert_agree
from support.optional import require
from support.pythons import check

from ufuncs import compose

RNG = np.random.default_rng(0)
REALS = np.concatenate(
    [EDGE_FLOATS, RNG.normal(0, 1, 200), RNG.normal(0, 400, 100), np.arange(-9, 9) / 2]
)
FINITE = REALS[np.abs(REALS) < 1e15]
ORDINARY = RNG.normal(0, 3, (3, 300))
TAKING_TWO = "atan2 copysign fmax fmin fmod hypot isclose log nextafter pow remainder"
TAKING_OTHERS = (
    "ceil comb dist factorial floor fma fsum gcd isqrt lcm ldexp perm prod sumprod trunc"
)
NAMES = [name for name, x in vars(math).items() if callable(x) and not name.startswith("_")]


def handling(function, count):
    def guarded(*args):
        try:
            result = function(*args)
        except ValueError:
            return [-11.0] * count
        except OverflowError:
            return [-12.0] * count
        return result if count > 1 else [result]

    return guarded


@pytest.mark.parametrize("name", sorted({*NAMES} - {*TAKING_OTHERS.split()}))
def test_each_function_of_math_and_its_errors(target, name):
    operands = [REALS[:60, None], REALS[:60]] if name in TAKING_TWO.split() else [REALS]
    if name == "log":  # a base of 1 is a zero divisor
        operands[1] = operands[1][operands[1] != 1]
    with np.errstate(all="ignore" if name in ("log", "degrees") else "raise", under="ignore"):
        check(handling(getattr(math, name), 1 + (name in ("modf", "frexp"))), *operands)


@pytest.mark.parametrize(
    ("name", "values"),
    [("sqrt", [-1.0, 4]), ("log", [0.0, 1, -1]), ("exp", [0, 1e9]), ("sin", [np.inf])],
)
def test_an_error_that_is_not_handled_is_numpys(name, values):
    x = np.array(values * 9)
    assert_agree(outcome(compose(getattr(math, name), 1), x), outcome(getattr(np, name), x))


def test_errors_for_which_numpy_has_no_value():
    for function, x, error in [
        (math.lgamma, 0.0, ValueError),
        (math.gamma, 500.0, OverflowError),
        (int, np.nan, ValueError),
        (round, np.inf, OverflowError),
        (math.floor, 1e30, OverflowError),
        (math.factorial, -1, ValueError),
        (math.factorial, 21, OverflowError),
    ]:
        with pytest.raises(error):
            compose(function, 1)(np.array([1] * 30 + [x]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (int(x), round(x), math.floor(x), math.ceil(x), math.trunc(x), bool(x)),
        lambda x: (round(x, 2), round(x, 0), round(x, -1), round(x + 0.005, 2), round(x, 30)),
        lambda x: (math.ldexp(x, int(x) % 9), math.fsum([x, 1e16, -x]), math.prod([x, 3, x])),
        lambda x: (x.is_integer(), divmod(x, 0.7)[1], math.dist((x, 1), (2, x)), x.real),
        lambda x: (isinstance(x, float), isinstance(x, numbers.Integral), type(x) is float),
        lambda x: 1 if isinstance(max(x, 0), int) else 2,
        lambda x: sum([x, 1e100, 1, -1e100, 0.1]),
    ],
)
def test_pythons_functions_of_floats(function):
    with np.errstate(under="ignore"):
        check(function, FINITE)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: (math.gcd(a, b, 360), math.lcm(a, b), math.isqrt(a * a * b + 1)),
        lambda a, b: (math.comb(b, a % 5), math.perm(b, 3), math.factorial(b % 21)),
        lambda a, b: (a.bit_length(), a.bit_count(), round(a, -1), round(a, 1), pow(a, b, 97)),
        lambda a, b: functools.reduce(operator.xor, map(abs, (a, b, a - b))),
        lambda a, b: sum(n * x for n, x in enumerate(reversed([a, b, 3]), 1)),
        lambda a, b: max((a, b, -a), key=abs) + [*itertools.accumulate((a, b, a))][-1],
    ],
)
def test_pythons_functions_of_integers(function):
    check(function, np.arange(-300, 300)[:, None], np.arange(1, 30, 4))


def test_the_square_root_of_large_integers():
    roots = np.uint64([2**26 + 1, 2**31 + 3, 3_037_000_499, 2**32 - 1])
    check(math.isqrt, np.concatenate([roots**2 - 1, roots**2, roots**2 + 2 * roots]))


def test_sorting_min_and_max_treat_nan_and_zeros_as_python_does():
    edges = np.array([0.0, -0.0, np.nan, 1, -np.inf])
    operands = edges[:, None, None], edges[:, None], edges
    check(lambda *x: (*sorted(x), min(x), max(*x), sorted(x, reverse=True)[0]), *operands)
    check(lambda *x: sorted((*x, *x, 0.5))[3], *ORDINARY)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: (+x in (0, 3, x), float(x) in [x], x.real in (y, x), -x in (x, y)),
        lambda x, y: ([x, y].index(max(x, y)), [y, 1.0, x].index(min(y, x)), [x, y, x].count(x)),
        lambda x, y: ((x if y > 0 else y) in (x,), (max(y, x), 1) == (y, 1), x in iter([y, x])),
        lambda x, y: ((math.nan if y > 0 else x) in (0.5, 2, 3, 4, math.nan), x in [math.nan]),
        lambda x, y: (float(n := np.float64(x)) in [n], +n in [n], np.copy(x) in [x]),
        lambda x, y: ((np.copy(x) if y > 0 else y) in [x], (np.copy(x) if y > 0 else x) in [x]),
    ],
)
def test_containers_find_a_nan_only_as_the_same_object(function):
    edges = np.array([0.0, np.nan, 1, -np.inf])
    check(function, edges[:, None], edges)


@pytest.mark.parametrize(
    "inner",
    [
        lambda x: (math.nan, math.nan),
        lambda x: (math.nan if x > 0 else x, math.nan),
        lambda x: (x, x),
    ],
)
def test_a_nan_from_another_composed_ufunc_is_a_new_object(inner):
    ufunc = compose(inner)

    def outer(x):
        a, b = ufunc(x)
        return a in [math.nan], a in [x], a in [b], a in ufunc(x), a in [a]

    check(outer, np.array([1.0, -1.0, np.nan]))


def test_a_nan_that_a_loop_has_carried_is_not_guessed_at():
    @compose
    def kept(x, y):
        best = x
        for step in range(int(y)):
            best = max(best, step)
        try:
            return best in (x, y)
        except ValueError:
            return False

    assert kept([0.5, 9.0, np.nan], [5, 5, 0]).tolist() == [False, True, True]
    with pytest.raises(ValueError, match="whether two NaNs are one object"):
        kept(np.nan, 5)


def test_min_and_max_with_a_constant(target):
    check(lambda x: (max(x, 0.0), min(x, 0.0), max(x, -0.0), min(x, math.nan)), REALS)
    check(lambda x: (min(max(x, -0.0), 0.0), max(min(x, 1.5), 0.0), max(0.0, x)), REALS)


def test_scipys_ufuncs():
    special = require("scipy.special")
    check(lambda x, y: special.erf(x) + special.gammaln(abs(y)) * special.expit(x), *ORDINARY[:2])


def test_scipys_ufuncs_in_a_branch():
    special = require("scipy.special")
    check(lambda x: special.erf(x) if x < 0 else 5.0, ORDINARY[0])


Point = collections.namedtuple("Point", "x y")
Flags = enum.IntFlag("Flags", "READ WRITE")
GRID = RNG.normal(size=(7, 7))
SPARSE = {n * 10**6: n / 3 for n in range(-3, 9)}


@pytest.mark.parametrize(
    "function",
    [
        lambda n: [31, 28, 31, 30, 31, 30, 2**40][n],
        lambda n: (0.5, 1, True, -3, 2.0, 7, 8)[n] * 2,
        lambda n: b"abcdefg"[n] + range(5, 90, 3)[n],
        lambda n: GRID[n][-n // 2] + GRID[n, 2],
        lambda n: [Point(k, -k) for k in range(7)][n].y,
        lambda n: ((1, 2), (3, 4), (5, 6))[n % 3],
        lambda n: [n, 2 * n, 9][n % 3],
        lambda n: {k: k * k for k in range(-7, 7)}[n],
        lambda n: SPARSE.get(n * 10**6, -1.0),
        lambda n: {(0, 1): 5, (1, 1): 6}.get((n, 1), 0),
        lambda n: (n in {1, 3}, n in range(-6, 5, 2), n / 2 in (0.5, 1), n * 10**6 in SPARSE),
        lambda n: bisect.bisect(range(-20, 20, 3), n * 2.5) + bisect.bisect_left([0, 0, 3], n),
        lambda n: [3, 1, 2, 0].index(n & 3),
        lambda n: n & Flags.WRITE,
        lambda n: (math.sin, math.cos)[n & 1](n),
    ],
)
def test_look_ups(target, function):
    check(function, np.tile(np.arange(-7, 7), 9))


def test_a_table_of_bytes(target):
    table = RNG.integers(0, 256, 256).tolist()
    assert check(lambda x: table[x], RNG.integers(0, 256, 5000, np.uint8)).dtype == np.uint8


def test_operators_on_the_rows_of_a_table():
    palette, lists, n = [(0, 0, 0), (255, 0, 0), (1, 2, 3)], [[1, 2], [3, 4], [1, 2]], np.arange(3)
    check(lambda n: (palette[n] == (0, 0, 0), palette[n] < palette[1], *(palette[n] + (255,))), n)
    check(lambda n: (palette[n] in [(1, 2, 3)], lists[n] == [1, 2], lists[n] != lists[n - 1]), n)


@pytest.mark.parametrize("limits", [(3,), (1, 4), (2, None), (None, 5, 2), (1, None, 3), (4, 2)])
def test_islice(limits):
    def function(x):
        items = (x + n for n in range(7))
        return sum(itertools.islice(items, *limits)), next(items, -1)

    check(function, [1, 10])


def test_islice_of_a_negative_length():
    with pytest.raises(ValueError, match="islice"):
        compose(lambda n: sum(itertools.islice(itertools.count(), n)))([3, -1])


def test_a_table_is_read_once():
    table = [1, 2]
    ufunc = compose(lambda n: table[n])
    table[0] = 9
    assert ufunc([0]).tolist() == [1]


def test_look_ups_raise_pythons_errors():
    x = np.append(np.zeros(5000, int), [2**62, -3])
    with pytest.raises(IndexError, match="list index out of range"):
        compose(lambda n: [1, 2, 3][n] if n < 9 else [*range(9)][n])(x)
    with pytest.raises(KeyError) as caught:
        compose(lambda n: {0: 1}[n])(x)
    assert caught.value.args == (2**62,)
    with pytest.raises(TypeError, match="integer"):
        compose(lambda n: (1, 2)[n])([1.0])


def test_errstate_within_the_function():
    def quiet(a, b):
        with np.errstate(divide="ignore"):
            first = a / b
        return first, np.sqrt(a)

    with warnings.catch_warnings(record=True, action="always") as caught:
        compose(quiet)([1.0, -1.0], 0.0)
    assert [str(x.message).split()[0] for x in caught] == ["invalid"]
