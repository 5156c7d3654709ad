"""Exceptions and warnings arise where the plain function's do, and after the same writes."""

import contextlib
import traceback
import types
import warnings

import numpy as np
import pytest
from support.scenes import error_of, ramp, scene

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
FLOAT_ERRORS = {
    "integer division": lambda x: 7 // x + 1,
    "division": lambda x: 1 / x * 2,
    "invalid": lambda x: np.sqrt(x - 5.0) + 1,
    "overflow": lambda x: np.exp(x * 1.0) + 1,
    "cast": lambda x: (x * 1e300).astype("f4") + 1,
    "unused": lambda x: (np.log(x), x + 1)[1],
    "under a mask": lambda x: (x * 1.0).__setitem__(m := x < 9, np.log(x[m])),
    "in a reduction": lambda x: (7 // x).max(),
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
@scene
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


@pytest.mark.parametrize("fail", FLOAT_ERRORS.values(), ids=FLOAT_ERRORS)
@scene
def test_a_warning_stays_within_its_block(fuse, fail):
    def muted(x):
        with np.errstate(all="ignore"):
            y = fail(x)
        return y, x + 1

    def filtered(x):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)
            return fail(x)

    def recorded(x):
        with warnings.catch_warnings(record=True, action="always") as caught:
            y = fail(x)
        return y, [str(warning.message) for warning in caught]

    def called(x):
        kinds = []
        with np.errstate(all="call", call=lambda kind, flag: kinds.append(kind)):
            y = fail(x)
        return y, list(kinds)

    def set_and_reset(x):
        old = np.seterr(all="ignore")
        y = fail(x)
        np.seterr(**old)
        return y

    decorated = np.errstate(all="ignore")(lambda x: fail(x))
    functions = muted, filtered, recorded, called, set_and_reset, decorated
    return [fuse(function)(ramp()) for function in functions]


@pytest.mark.parametrize(
    "quietly",
    [
        lambda: np.errstate(all="ignore"),
        lambda: np.errstate(all="raise"),
        lambda: warnings.catch_warnings(action="ignore"),
        lambda: warnings.catch_warnings(action="error"),
    ],
)
@scene
def test_a_value_that_is_needed_within_a_later_block(fuse, quietly):
    @fuse
    def function(x):
        y = 1 / x + 1
        with quietly():
            return np.sort(y)

    return function(ramp())


@scene
def test_a_filter_for_one_message(fuse):
    fused = fuse(lambda x: np.log(x) + 1 / x)
    with warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("error", "divide by zero encountered in log")
        return error_of(fused, ramp())


@scene
def test_no_warning_for_elements_that_a_mask_leaves_out(fuse):
    @fuse
    def function(x):
        y, positive = np.zeros(x.shape), x > 0
        y[positive] = np.log(x[positive]) + 1 / x[positive]
        return y, np.divide(1, x, out=np.zeros(x.shape), where=positive)

    with np.errstate(all="raise"):
        strictly = function(ramp() - 9)
    return strictly, function(ramp() - 9)


@scene
def test_a_warning_before_an_exception(fuse):
    @fuse
    def function(x):
        y = 1 / x + 1
        raise ValueError(y)

    with pytest.raises(ValueError) as caught:
        function(ramp())
    return caught.value.args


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


@scene
def test_a_type_error_of_its_own_does_not_run_it_again(fuse):
    runs = []

    @fuse
    def function(x, which):
        runs.append(which)
        y = x * 2
        if which == 0:
            raise TypeError(f"expected a list, not {type(y)}")
        return int(y) if which == 1 else hash(y) if which == 2 else y[0.5] if which == 3 else y()

    return [error_of(function, ramp(), which) for which in range(5)], runs


def test_the_traceback_shows_the_line():
    @ufuncs.fuse
    def function(x):
        y = TABLE[x + 1]
        return y * 2

    with pytest.raises(IndexError, match="out of bounds") as caught:
        function(ramp())
    assert "y = TABLE[x + 1]" in [frame.line for frame in traceback.extract_tb(caught.tb)]
    assert caught.value.__context__ is None
