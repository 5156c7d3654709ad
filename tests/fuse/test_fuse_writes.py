"""Writes to arguments, and errors that come before them or after."""

import warnings

import numpy as np
import pytest
from support.compare import assert_identical, outcome
from support.fusing import Watched, assert_agree, check, compare_calls

from ufuncs import fuse

X, Y = np.arange(-600, 600).reshape(400, 3), np.arange(1200).reshape(400, 3) % 7


def statements(text):
    """A function of `x` and `y`."""
    exec(f"def function(x, y): {text}", names := {"np": np})
    return names["function"]


@pytest.mark.parametrize(
    "text",
    [
        "x &= 15",
        "x //= y; return x",
        "x **= 2; return x + 1",
        "x[...] = y / 2",
        "x[:] = y[0]",
        "x[:, :] = 7",
        "x[...] += 1",
        "x[...] = [1, 2, 3]",
        "x[y == 0] = -1",
        "x[y[:, 0] == 0] = [7, 8, 9]",
        "x[y > 2] = y[0, 1]",
        "x[...], y[...] = y.copy(), x.copy()",
        "x[...], y[...] = y, x",
        "before = x + 0; x += 1; return before, x * 2",
        "alias = x[...]; x += 1; return alias * 2",
        "alias = x.view(np.uint64); alias >>= 1",
        "t = x + 1; alias = t[::-1]; t *= 2; return alias + 0",
        "t = x.astype(x.dtype, copy=False); t += 1",
        "t = x.astype(x.dtype); t += 1; return t",
        "s = y[0, 1]; t = s; s += 1; return x * s + t",
        "x.byteswap(inplace=True)",
        "np.divmod(x, y + 1, out=(y, x))",
        "np.floor_divide(x, y, out=x, where=y != 0)",
        "return np.clip(x, 0, 9, x)",
        "x += 1; return x[1:] * 2",
        "x[y > 0] = np.float64(2.5); y[y > 0] = np.uint64(2**63)",
        "x += 0.5",
        "x += y[:2]",
        "x[y[:2] > 0] = 1",
        "x[(y > 0)[None]] = 1",
        "x[...] = 2**70",
        "x += 1; return y[0][x]",
        "x += 1; return y**x",
        "x += 1; return x + y[:2]",
    ],
)
def test_writes(eager_threads, text):
    check(statements(text), X, Y)


def test_a_result_that_is_an_argument_or_a_view_of_one():
    x = X.copy()
    same, view, new, again = fuse(statements("x += 1; t = x * 2; return x, x[1:], t, t"))(x, Y)
    assert same is x
    assert view.base is x
    assert new is again


@pytest.mark.parametrize("text", ["x[...] = x[::-1]", "x -= x[0]", "x[...] = x[::-1, :1] + 1"])
def test_an_argument_that_is_written_and_read_elsewhere(text):
    check(statements(text), X, Y, fuses=False)


@pytest.mark.parametrize(
    "views",
    [
        lambda m: (m[:500], m[500:]),
        lambda m: (m, m),
        lambda m: (m, m[:]),
        lambda m: (m[1:], m[:-1]),
        lambda m: (m[:-1], m[1:]),
        lambda m: (m, m[::-1]),
        lambda m: (m, m[7:8]),
    ],
)
def test_a_written_argument_that_overlaps_another(views):
    watched = Watched(statements("x += y; x *= y; return x - y"))
    watched(*(x.copy() for x in views(np.arange(1000))))  # its plan must not be taken
    ours, theirs = np.arange(1000), np.arange(1000)
    assert_identical(watched(*views(ours)), watched.func(*views(theirs)))
    assert_identical(ours, theirs)


def test_a_read_only_argument():
    fused, x = fuse(statements("x += y")), X.copy()
    fused(x, Y)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        fused(x, Y)
    fused(Y.copy(), x)


def test_memmaps(tmp_path):
    X.tofile(tmp_path / "in")
    y = np.memmap(tmp_path / "in", X.dtype, "r", shape=X.shape)
    x = np.memmap(tmp_path / "out", np.float32, "w+", shape=X.shape)
    watched = Watched(statements("x[...] = y // 7; return y + 1"))
    assert_identical(watched(x, y), X + 1)
    x.flush()
    assert (np.fromfile(tmp_path / "out", np.float32) == X.ravel() // 7).all()
    assert watched.was_fused


@pytest.mark.parametrize("mode", ["ignore", "warn", "raise"])
@pytest.mark.parametrize("text", ["return x // y", "return np.log(y)", "x %= y", "return x / y"])
def test_an_errstate_outside(eager_threads, mode, text):
    watched = Watched(statements(text))
    with np.errstate(all="ignore"):
        watched(X.copy(), Y)
    with np.errstate(all=mode):
        compare_calls(watched, [X.copy(), Y], [X.copy(), Y], {})


@pytest.mark.parametrize("outside", ["ignore", "warn", "raise"])
@pytest.mark.parametrize("inside", ["ignore", "warn", "raise"])
def test_an_errstate_inside(target, outside, inside):
    def function(x, y, z):
        with np.errstate(divide=inside):
            ratio = x / y + np.log(y) + x // y
        return ratio, 1 // z

    for y, z in ((Y + 1, Y + 1), (Y + 1, Y), (Y * (X != 0) + (X == 0), Y + 1)):
        with np.errstate(divide=outside, invalid="ignore"):
            check(function, X, y, z, fuses="raise" not in (inside, outside))


def test_a_function_that_handles_errors_itself():
    def filtered(x, y):
        with warnings.catch_warnings(action="ignore"):
            return x // y

    def caught(x, y):
        try:
            with np.errstate(divide="raise"):
                return x // y
        except FloatingPointError:
            return x

    def called(x, y):
        with np.errstate(all="call", call=lambda *error: None):
            return x // y

    def looked_up(x, y):
        try:
            return x[0][y - 1]
        except IndexError:
            return x

    for function in (filtered, caught, called, looked_up):
        watched = Watched(function)
        for y in (Y % 2 + 1, Y):
            assert_agree(outcome(watched, X, y), outcome(function, X, y))


def test_an_error_that_is_set_to_raise_comes_before_the_write():
    x = X.copy()
    with np.errstate(all="raise"), pytest.raises(FloatingPointError):
        fuse(statements("t = x // y; x += t + 1"))(x, Y)
    assert_identical(x, X)


def test_a_fused_function_takes_a_scalar_from_another():
    inner = fuse(lambda a, b: a + b)
    assert_identical(fuse(lambda x: inner(x[1], x))(np.arange(300)), np.arange(1, 301))
