"""Exceptions arise where the plain function's do, and after the same writes."""

import contextlib
import itertools
import traceback
import types
import warnings

import numpy as np
import pytest
from support.fusing import check
from support.scenes import FLOAT_ERRORS, N, error_of, ramp, scene, scene_without_waiting

import ufuncs

TABLE = ramp(256)

FAILURES = {
    "index": lambda x: TABLE[x],
    "take": lambda x: np.take(TABLE, x + 1),
    "unused index": lambda x: TABLE[x][:5],
    "negative power": lambda x: x ** (x - 9),
    "unravel_index": lambda x: np.unravel_index(x + 1, (3, 4)),
    "shapes": lambda x: x[1:] * 2 + x,
    "range": lambda x: x.astype("u1") + 256,
    "cast": lambda x: np.add(x, 0.5, out=x),
    "dtype": lambda x: (x / 2) & 1,
    "truth": lambda x: bool(x + 1),
    "reshape": lambda x: (x + 1).reshape(7, -1),
    "axis": lambda x: (x + 1).max(axis=3),
    "no elements": lambda x: x[x < 0].max(),
    "mask": lambda x: (x + 1).__setitem__(x > 5, x[x > 6]),
    "read-only": lambda x: np.broadcast_to(x, x.shape).__iadd__(1),
    "its own": lambda x: {}[int((x + 1)[0])],
}


@pytest.mark.parametrize("fail", FAILURES.values(), ids=FAILURES)
@scene
def test_an_exception_is_caught_where_it_belongs(fuse, fail):
    @fuse
    def function(x):
        y, path = x * 2, []
        try:
            y += 1
            fail(x)
            y += 10
            path.append("went on")
        except Exception as error:
            path += type(error), str(error)
        finally:
            y *= 3
        return y, path

    return function(ramp())


@pytest.mark.parametrize("fail", FAILURES.values(), ids=FAILURES)
@scene
def test_only_earlier_effects_have_happened(fuse, fail):
    @fuse
    def function(x, out, state):
        out += x * 2
        state.before = out + 1
        fail(x)
        state.after = True
        out += 100

    out, state = ramp(), types.SimpleNamespace()
    return error_of(function, ramp(), out, state), out, state


@pytest.mark.parametrize(
    "strictly", [lambda: np.errstate(all="raise"), lambda: warnings.catch_warnings(action="error")]
)
@pytest.mark.parametrize("fail", FLOAT_ERRORS.values(), ids=FLOAT_ERRORS)
@scene_without_waiting
def test_a_floating_point_error_that_raises(fuse, fail, strictly):
    def inside(x):
        try:
            with strictly():
                y = fail(x)
        except (FloatingPointError, RuntimeWarning) as error:
            return type(error)
        return y

    def handled(x):
        with contextlib.suppress(FloatingPointError, RuntimeWarning):
            return fail(x)
        return "caught"

    def writing(x, out):
        out += 1
        y = fail(x)
        out += 10
        return y

    def logging(x, log):
        y = fail(x)
        log.append("went on")
        return y

    results, out, log = [fuse(inside)(ramp())], ramp(), []
    with strictly():
        results += fuse(handled)(ramp()), error_of(fuse(writing), ramp(), out)
        results += [error_of(fuse(logging), ramp(), log)]
    return results, out, log


@pytest.mark.parametrize("message", ["divide by zero encountered in log", "divide .* in divide"])
@scene_without_waiting
def test_a_filter_that_raises_for_one_message(fuse, message):
    @fuse
    def function(x, out):
        out += np.log(x) > 0
        out += 1 / x > 0
        out += 10

    with warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("error", message)
        return error_of(function, ramp(), out := ramp()), out


@pytest.mark.parametrize("fail", FAILURES.values(), ids=FAILURES)
@scene
def test_an_exit_sees_the_exception_and_the_writes_before_it(fuse, fail):
    class Block:
        def __enter__(self):
            seen.append(int(x[-1]))

        def __exit__(self, kind, *_):
            seen.extend([kind, int(x[-1])])
            return True

    @fuse
    def function(x):
        x += 1
        with Block():
            x += 10
            fail(x - 11)
            x += 100
        x += 1000

    x, seen = ramp(), []
    function(x)
    return x, seen


@scene
def test_an_error_before_a_handler_is_not_caught_by_it(fuse):
    @fuse
    def function(x):
        y = TABLE[x + 1] * 2
        try:
            return np.sort(y)
        except IndexError:
            return x

    return function(ramp() % 9), error_of(function, ramp())


@scene
def test_too_little_address_space_is_caught_where_it_belongs(fuse):
    @fuse
    def function(x):
        x += 1
        try:
            return np.broadcast_to(x, (2**45, N)) * 2 + 1
        except MemoryError:
            return x * 2

    return function(ramp())


@pytest.mark.parametrize("outside", ["ignore", "warn", "raise"])
@pytest.mark.parametrize("inside", ["ignore", "warn", "raise"])
def test_an_errstate_inside_another(target, eager_threads, outside, inside):
    def function(x, y, z):
        with np.errstate(divide=inside):
            ratio = x / y + np.log(y) + x // y
        x %= z
        return ratio, 1 // z

    for y, z in itertools.product([ramp() % 7, ramp() + 1], repeat=2):
        with np.errstate(divide=outside, invalid="ignore"):
            check(function, ramp() - 9, y, z, fuses=inside == "ignore" and outside != "raise")


@pytest.mark.parametrize("kind", [KeyboardInterrupt, SystemExit, StopIteration])
@scene
def test_writes_come_before_any_kind_of_exception(fuse, kind):
    @fuse
    def function(x):
        x *= 2
        x += 1
        raise kind

    with pytest.raises(kind):
        function(x := ramp())
    return x


def unused(d, out):
    d + d
    return d - d


def between_writes(d, out):
    out[0::2] = 1
    total = d + d
    out[1::2] = 2
    return total - d


def caught(d, out):
    try:
        total = d + d
    except OverflowError:
        total = d
    return total - d


def before_a_handler(d, out):
    total = d + d
    try:
        return np.sort(total - d)
    except OverflowError:
        return d


def before_a_print(d, out):
    total = d + d
    print("added")
    return total - d


def before_a_bad_index(d, out):
    total = d + d
    return total - d[out + 9]


@pytest.mark.parametrize(
    "function",
    [unused, between_writes, caught, before_a_handler, before_a_print, before_a_bad_index],
)
@pytest.mark.parametrize("largest", [5, 2**62 + 1])
def test_an_overflow_of_times_is_raised_in_its_place(always_fused, capsys, function, largest):
    """From NumPy 2.5 on, that is an exception."""
    d, out = np.array([1, largest, 3, 4], "m8[s]"), np.zeros(4, int)
    expected = check(function, d, out, fuses=False)
    prints = function is before_a_print and not expected.error
    assert capsys.readouterr().out == "added\n" * 2 * prints


def test_the_traceback_shows_the_line():
    @ufuncs.fuse
    def function(x):
        y = TABLE[x + 1]
        return y * 2

    with pytest.raises(IndexError, match="out of bounds") as caught:
        function(ramp())
    assert "y = TABLE[x + 1]" in [frame.line for frame in traceback.extract_tb(caught.tb)]
    assert caught.value.__context__ is None


@scene
def test_the_traceback_of_a_chained_call(fuse):
    def helper(x):
        return (x
                .astype("i4")
                .reshape(7, -1))  # fmt: skip

    with pytest.raises(ValueError) as caught:
        fuse(lambda x: helper(x * 2 + 1))(ramp())
    frames = traceback.extract_tb(caught.tb)[-2:]
    return [(own.name, own.lineno, own.end_lineno, own.colno, own.end_colno) for own in frames]
