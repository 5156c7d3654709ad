"""Branches, loops, exceptions and helpers."""

import colorsys
import contextlib
import dataclasses
import math
import signal
import sys

import numpy as np
import pytest
from support.arrays import EDGE_FLOATS
from support.compare import assert_identical, assert_same, outcome
from support.pythons import check

from ufuncs import compose


def many_ifs(a, b):
    count = 0
    for bit in range(40):
        if (a * b * 7919) >> bit & 1:
            count += bit
    return count


def collatz(a, b):
    steps = 0
    while a != 1:
        a, steps = 3 * a + 1 if a % 2 else a // 2, steps + 1
    return steps


def least_factor(a, b):
    for factor in range(2, a):
        if factor * factor > a:
            break
        if a % factor:
            continue
        return factor
    else:
        return -1
    return b


def nested(a, b):
    total = 0
    for row in range(a % 7, -1, -1):
        column = b
        while column > row:
            total += row * column if column & 1 else 0.5
            column //= 2
    return total


def newton(a, b):
    x = a
    while abs(x * x - a) > 1e-9:
        x = (x + a / x) / 2
    return x


def growing(a, b):
    older, newer = 0, 1
    for _ in range(a % 92):
        older, newer = newer, older + newer
    return older


def digits(a):
    while a:
        a, digit = divmod(a, 10)
        yield digit


def handlers(a, b):
    try:
        try:
            result = [4, 0, -1][a % 4]
            result = math.sqrt(b // result)
        except IndexError:
            raise KeyError(a) from None
        finally:
            b += 1
    except ZeroDivisionError:
        return -b
    except (KeyError, ValueError):
        return b
    return result


def loop_in_a_handler(a, b):
    try:
        return math.sqrt(a // (b - 3))
    except (ZeroDivisionError, ValueError):
        while a > 9:
            a //= 2
    return a


def matching(a, b):
    match a % 5, b & 1:
        case 0, _:
            return 5
        case (1 | 2) as own, 1:
            return own
        case _, other if a > 50:
            return other
    return 9


@dataclasses.dataclass
class Vector:
    x: float
    y: float

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    @property
    def length(self):
        return math.sqrt(self.x * self.x + self.y * self.y)


def aliases(a, b):
    first = second = a
    first += b
    items = other = [first, second]
    other[b & 1] *= 3
    return items[0] - items[1] + second


def closure(a, b):
    def bump(by):
        nonlocal a
        a += by

    for by in (1, b):
        if a & 1:
            bump(by)
    return a


def suppressing(a, b):
    with contextlib.suppress(ZeroDivisionError):
        return a // (b - 3)
    return -1


@pytest.mark.parametrize(
    "function",
    [
        *(many_ifs, collatz, least_factor, nested, newton, growing, handlers, matching, aliases),
        *(closure, suppressing, loop_in_a_handler),
        lambda a, b: sum(digits(a * b)),
        lambda a, b: any(a % n == 0 for n in range(2, b)),
        lambda a, b: (Vector(a, 1) + Vector(0.5, b)).length,
    ],
    ids=lambda function: function.__name__,
)
def test_values_are_pythons(target, function):
    check(function, np.arange(1, 400)[:, None], np.arange(1, 12, 2))


@pytest.mark.parametrize("n", [0, 1, 4, 1023, 1025, 30_000])
def test_a_loop_on_any_layout(eager_threads, n):
    ufunc, x = compose(collatz), np.arange(1, 2 * n + 1, dtype=">i4")[::-2]
    expected = np.array([collatz(a, 0) for a in x[:1100].tolist()], "i4")
    assert_identical(ufunc(x, 0)[:1100], expected)
    x = x.astype("i4")
    assert_identical(ufunc(x, 0, out=x)[:1100], expected)


def test_a_loop_in_the_methods_of_a_ufunc():
    x = np.arange(1, 200).reshape(-1, 1) * [6, 35]
    ours, theirs = compose(math.gcd, 2), np.gcd
    for method in ("reduce", "accumulate"):
        for axis in (0, 1):
            assert_identical(getattr(ours, method)(x, axis), getattr(theirs, method)(x, axis))


def test_an_element_that_has_left_a_loop_does_not_warn():
    def halving(x):
        while x > 0:
            x = math.log(x)
        return x

    check(halving, 10.0 ** np.arange(-3, 300))


class Refusal(Exception):
    def __init__(self, message, value):
        super().__init__(message)
        self.value = value


def test_the_first_element_that_raises_gives_the_exception(eager_threads):
    def checked(x):
        assert x != 7, "seven"
        while x > 1000:
            if x == 5000:
                raise Refusal(f"{x:,} is too much, by {x / 2}", x)
            x -= 1000
        return x

    ufunc, x = compose(checked), np.ones(50_000, int)
    assert_identical(ufunc(x), x)
    x[[30_000, 40_000]] = 9000, 7
    with pytest.raises(Refusal, match=r"^5,000 is too much, by 2500\.0") as caught:
        ufunc(x)
    assert caught.value.value == 5000
    assert "test_control_flow.py, line" in caught.value.__notes__[0]
    assert_identical(ufunc(x, where=x == 1, out=np.ones_like(x)), np.ones_like(x))
    with pytest.raises(AssertionError, match="seven"):
        ufunc(x[::-1].copy())


def test_branches_that_cover_every_case_need_no_else():
    check(lambda h, s: colorsys.hsv_to_rgb(h, s, 0.8), np.linspace(0, 1, 50)[:, None], [0, 0.3])
    with pytest.raises(TypeError, match="returns None"):
        compose(lambda a: a if a else None)([1, 0])


def test_an_element_that_has_failed_enters_no_loop():
    def function(n):
        step = [1, 2][n]
        while n != 10:
            n += step
        return n

    with pytest.raises(IndexError):
        compose(function)([0, 0, 0, 0, 0, 11])


@pytest.mark.skipif(sys.platform == "win32", reason="needs setitimer")
@pytest.mark.parametrize("n", [1, 100_000])
def test_ctrl_c_stops_an_endless_loop(eager_threads, n):
    ufunc, x = compose(collatz), np.ones(n, int)
    x[-1] = 0
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            ufunc(x, 0)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert ufunc([6], 0).tolist() == [8]


ELEMENTWISE = sorted(
    {x for x in vars(np).values() if isinstance(x, np.ufunc) and not x.signature} - {np.isnat},
    key=str,
)


@pytest.mark.parametrize("ufunc", ELEMENTWISE, ids=lambda ufunc: ufunc.__name__)
def test_a_branch_that_is_not_taken_is_silent(ufunc):
    functions = [lambda a, b, c: ufunc(*(a, b)[: ufunc.nin]) if c else (a, a)[: ufunc.nout]]
    if ufunc.nin == 2:
        functions += [lambda a, b, c: ufunc(a, 0) if c else (a, a)[: ufunc.nout]]
        functions += [lambda a, b, c: ufunc(a * b, b) if c else (a, a)[: ufunc.nout]]
    for function in functions:
        composed = compose(function)
        for values in (np.array(EDGE_FLOATS), np.array([0, 1, -1, 900, -(2**63)])):
            a, b = np.meshgrid(values, values)
            if any(loop.startswith(a.dtype.char) for loop in composed.types):
                with np.errstate(all="raise"):
                    composed(a, b, np.zeros_like(a))


def test_casts_and_nested_ufuncs_in_a_branch_that_is_not_taken():
    inner = compose(lambda a, b: a // b if a > 0 else a % b)
    assert compose(lambda a, b: inner(a, b) if b else -1)([7, -7], 0).tolist() == [-1, -1]
    to_int = compose(lambda x: x.astype(np.int32) if abs(x) < 1e9 else 0)
    assert to_int([1.5, np.nan, np.inf]).tolist() == [1, 0, 0]


def test_a_branch_that_is_taken_warns():
    a, b = np.arange(1000), np.arange(1000) - 700
    assert_same(
        outcome(compose(lambda a, b: a // b if a else 0), a, b), outcome(np.floor_divide, a, b)
    )
