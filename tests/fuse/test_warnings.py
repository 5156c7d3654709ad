"""Warnings may come later than the plain function's, but with the same text, line and module."""

import contextlib
import io
import itertools
import types
import warnings

import numpy as np
import pytest
from support.fusing import check, function_of
from support.scenes import FLOAT_ERRORS, N, ramp, scene

import ufuncs


def warnings_of(function, *args):
    with warnings.catch_warnings(record=True, action="always") as caught:
        function(*args)
    return {(own.category, str(own.message), own.filename, own.lineno) for own in caught}


def module_of(name, source):
    module = types.ModuleType(name)
    exec(compile(source, f"{name}.py", "exec"), vars(module))
    return module


@pytest.mark.parametrize("fail", FLOAT_ERRORS.values(), ids=FLOAT_ERRORS)
@scene
def test_the_text_and_the_line(fuse, fail):
    @fuse
    def function(x):
        y = 1 / (x + 1) + np.log(x + 1)
        z = fail(x)
        return z, y // 2

    return [sorted(warnings_of(function, ramp()), key=str) for _ in range(2)]


@scene
def test_only_the_call_that_warns_is_named_among_its_like(fuse):
    @fuse
    def function(x, y):
        first = 1 / x
        second = 2 / y
        return first + second

    pairs = itertools.product([ramp(), ramp() + 1], repeat=2)
    return [sorted(warnings_of(function, *pair), key=str) for pair in pairs]


@scene
def test_a_pass_that_overwrites_its_input_names_the_call_the_next_time(fuse):
    @fuse
    def function(x):
        x /= x + 1
        x /= x

    kinds = {own[0] for own in warnings_of(function, ramp(N, float))}
    return kinds, sorted(warnings_of(function, ramp(N, float)), key=str)


@pytest.mark.parametrize("module", ["noisy", __name__])
@scene
def test_a_filter_for_one_module(fuse, module):
    noisy = module_of("noisy", "def ratio(a, b):\n    return a / b\n")
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.filterwarnings("ignore", module=module)
        fuse(lambda x: noisy.ratio(1, x) + np.sqrt(x - 1.0))(ramp())
    return [str(own.message) for own in caught]


@scene
def test_the_default_filter_shows_each_line_once(fuse):
    noisy = module_of("noisy", "def f(x):\n    y = 1 / x\n    return y + 2 / x\n")
    with warnings.catch_warnings(record=True, action="default") as caught:
        fused = fuse(noisy.f)
        fused(ramp()), fused(ramp()), noisy.f(ramp())
    return sorted(own.lineno for own in caught)


@scene
def test_a_result_that_has_died_still_warns(fuse):
    return fuse(function_of("x / 0; (1 // x)[1:]; return x * 2 + 1"))(ramp())


@scene
def test_a_handler_of_warnings_finds_the_work_done(fuse):
    @fuse
    def function(x, out):
        out[:] = 1 / x + 1

    out, seen = np.zeros(N), []
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = lambda *_: seen.append(set(out[1:2]) <= {0, 2})
        function(ramp(), out)
    return out, seen


@scene
def test_a_handler_of_a_small_calls_warning_finds_earlier_writes(fuse):
    out, seen = np.zeros(N), []
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = lambda *_: seen.append(out[0])
        fuse(function_of("out += 1; return zero / zero", "out, zero"))(out, np.float64(0))
    return out, seen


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
def test_a_later_block_does_not_decide(fuse, quietly):
    @fuse
    def function(x):
        y = 1 / x + 1
        with quietly():
            return np.sort(y)

    return function(ramp())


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


def test_operands_are_cast_where_the_mask_is_false():
    function = function_of(
        "return np.add(x * 1e300, 1, out=out, where=x < 0, dtype='f4')", "x, out"
    )
    assert check(function, ramp(N, float), np.zeros(N, "f4"), fuses=False).warnings


def test_an_output_is_cast_where_the_mask_is_false():
    function = function_of("return np.add(x, 1, out=out, where=x < 9)", "x, out")
    check(function, ramp(N, "i2"), np.full(N, 1e30), fuses=False)


@scene
def test_printing_and_warning_happen_once_in_every_call(fuse):
    @fuse
    def noisy(x):
        y = x * 2 + 1
        print("largest", y.max(), y[:3])
        warnings.warn("old", DeprecationWarning, stacklevel=2)
        return y

    text = io.StringIO()
    with warnings.catch_warnings(record=True, action="always") as caught:
        with contextlib.redirect_stdout(text):
            results = [noisy(ramp()) for _ in range(3)]
        assert len(caught) == 3
    return results, text.getvalue()


def test_a_warning_for_the_caller_names_the_callers_file():
    @ufuncs.fuse
    def old(x):
        warnings.warn("old", DeprecationWarning, stacklevel=2)
        return x * 2 + 1

    with pytest.warns(DeprecationWarning, match="old") as caught:
        old(ramp())
    assert caught[0].filename == __file__


def test_an_integer_that_is_taken_for_a_time():
    """NumPy 2.5 deprecates it, and warns on every call."""
    for _ in range(3):
        check(lambda t: (t + 1) - t, ramp().view("M8[s]"), fuses=False)


def test_an_extreme_with_a_nan_is_silent(target):
    x = np.tile([1.0, np.nan, 2.0], N)
    found = check(lambda x: (np.maximum(x, x[::-1]) + 1, np.minimum(x, 1.5) + 1, (x + 1).max()), x)
    assert not found.warnings


@pytest.mark.parametrize("limit", [-99, 0])
def test_select_warns_of_a_float_only_where_it_is_chosen(limit):
    x = ramp(N, np.float32) - 30
    chosen = check(lambda x: np.select([x < limit, x > 5], [1e300, x], 2.0), x, fuses=False)
    assert bool(chosen.warnings) == (limit == 0)
    assert check(lambda x: np.select([x > limit], [x], 1e300), x, fuses=False).warnings
    check(lambda x: np.select([True, False], [x, 1e300]), x, fuses=False)
