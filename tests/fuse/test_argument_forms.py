"""Calls on which NumPy's answer depends on the layout, its version, or how a value is given."""

import enum

import numpy as np
import pytest
from support.compare import assert_identical
from support.float_modes import float_mode
from support.fusing import check, function_of, warnings_do_not_raise
from support.scenes import N, ramp

import ufuncs

pytestmark = [pytest.mark.usefixtures("always_fused"), warnings_do_not_raise]

Flags = enum.IntFlag("Flags", "A B C")
GRID = ramp().reshape(60, 50)


def same(func, *args):
    return check(func, *args, fuses=False)


@pytest.mark.parametrize(
    "call",
    [
        "(y > 0).sum(axis=True)",
        "y.max(axis=0.0)",
        "y.sum(axis=(0, 0))",
        "y.any(keepdims='a')",
        "np.concatenate([y, y], axis=True)",
        "np.concatenate(iter([y, y]))",
        "np.stack([y, y], axis=None)",
        "np.repeat(y, 2, axis=True)",
        "np.repeat(y, -1)",
        "np.roll(y, 1.5)",
        "np.take(y.ravel(), x & 1, axis=0.0)",
        "np.take(y, x & 1, mode='other')",
        "np.zeros((True, 3000))",
        "np.zeros(3000, order='K')",
        "np.full(y.shape)",
        "np.unravel_index(x & 1, (True, 2))",
        "np.array([y, y], copy=0)",
        "np.array([y, y], ndmin=4)",
        "np.array(y.T, ndmin=3)",
        "np.asarray(y, 'f4', copy=False)",
        "y.copy(0)",
        "y.astype('f4', subok='a')",
        "y.astype(dtype='f4', order=None)",
        "y.view(None)",
        "y.view(np.ndarray)",
        "y.conj(x.copy())",
        "y.reshape(-1, -1)",
        "y.round(1.0)",
        "np.add(y, y, casting=None)",
        "np.add(y, y, x, out=x)",
        "np.add(y, y, out=(x, x))",
        "np.add(y, y, out=x, where=x)",
        "np.add(y, y, signature='ff->f')",
        "np.add(y, x2=y)",
        "np.where(y > 5, y)",
        "np.where(y > 5, x=y, y=y)",
        "np.clip(y.astype('u1'), x / 2, 255)",
        "np.clip(y, None, None)",
        "np.select([y > 3], [5], y.astype('u1'))",
        "np.select([y > 3], [y.astype('f4')], 2**60 + 2**36 + 1)",
        "np.select([y], [y])",
        "np.ones((256, 3), '>u2')[y & 255]",
        "np.putmask((m := x.ravel() % 4 == 0)[1:], m[:-1], 1) or m",
        "np.copyto(x, y, where=1)",
    ],
)
def test_a_form_that_no_rule_was_written_for(call):
    same(function_of(f"y = x * 2 + 1; before = x + y; return {call}, before"), GRID)


def test_a_cast_that_must_keep_values():
    for values in ([1, 300, -1], [1, 2, 3]):
        same(lambda x: (x + 0).astype("u1", casting="same_value") + 1, np.tile(values, N))


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("u1", [256, 0]),
        ("i4", [np.nan, 0]),
        ("u8", [2**64 - 1, 1]),
        ("i1", np.int64(300)),
        ("i1", 300),
        ("u1", -1),
        ("i8", np.inf),
        ("f4", [1e300, 0]),
        ("i2", 2.9),
        ("f8", 1j),
        ("f8", "1.5"),
        ("f8", None),
        ("?", [2, 0.0]),
    ],
)
def test_python_values_that_are_assigned(dtype, values):
    def whole(a):
        a += a
        a[...] = values
        return a + a

    def masked(a):
        a[a[:, 0] == 0] = values

    def filled(a):
        return np.full(a.shape, values, a.dtype) + a

    for function in (whole, masked, filled):
        same(function, np.zeros((N, 2), dtype))


def test_an_element_that_is_assigned():
    def function(a, b):
        a[...] = (b * 100)[3]

    assert same(function, np.zeros(N, "i1"), ramp()).error is OverflowError


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x ** (1 / np.array(2.0)),
        lambda x: x ** np.array(2.0),
        lambda x: x ** np.array([0.5]),
        lambda x: x ** np.full_like(x, 0.5),
        lambda x: x ** np.broadcast_to(x.dtype.type(0.5), x.shape),
        lambda x: (np.power(x, 2), np.power(x, 0.5), np.power(x, -1), np.power(x, 1)),
        lambda x: (x**2, x**0.5, x**-1, x**0, x**3, x**2.0, x ** np.float64(2), 2**x),
    ],
)
def test_numpys_shortcuts_for_powers(function, dtype):
    x = np.append(np.linspace(0.01, 9, N), [-np.inf, -0.0, np.nan]).astype(dtype)
    same(lambda x: function(x * 1), x)


@pytest.mark.parametrize("number", [Flags.C, enum.IntEnum("Level", "A").A, np.array(4), True])
def test_numbers_of_other_classes(number):
    same(lambda x: (x + number) >> 1, np.full(N, 254, "u1"))


def test_a_time_that_overflows_as_it_is_written():
    def function(t, out):
        out[...] = t * 4

    same(function, np.full(N, 2**62).view("m8[s]"), np.zeros(N, "m8[s]"))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.copy() + 1,
        lambda x: x.astype("f4", order="C") / 255,
        lambda x: np.zeros_like(x),
        lambda x: np.ones_like(x, order="A") + 1,
        lambda x: np.array(x) + np.ascontiguousarray(x),
        lambda x: np.where(x > 5, x, 0),
        lambda x: np.select([x > 5], [x]),
        lambda x: np.clip(x + 1, 0, 9),
        lambda x: np.round(x / 7, 1),
        lambda x: np.concatenate([x, x + 1]),
        lambda x: np.stack([x, x + 1], -1),
        lambda x: ramp()[x] + 1,
        lambda x: (x + 1).ravel("K"),
        lambda x: (x + 1).reshape(-1, order="F"),
        lambda x: (x + 1).max(0, keepdims=True),
        lambda x: np.unravel_index(x, (30, 100)),
        lambda x: x + 1 + np.ones(x.shape),
    ],
)
def test_the_order_of_results(function):
    for x in (GRID, GRID.T, ramp().reshape(10, 15, 20).transpose(1, 2, 0)):
        same(function, x)


def test_arguments_by_position():
    zeros = same(lambda x: np.zeros_like(x + 1, "i4", "K", True, (2,)), GRID)
    assert zeros.results[0].shape == (2,)
    assert same(lambda x: np.clip(x + 1, 0), GRID).error is TypeError


@pytest.mark.parametrize("shape", [(), (1,), (60, 1), (50,), (60, 50)])
@pytest.mark.parametrize("zero", [0.0, -0.0])
def test_the_sign_of_a_clipped_zero(shape, zero):
    x = np.tile([0.0, -0.0], N // 2).reshape(60, 50)
    same(lambda x, low, high: np.clip(x * 1, low, high), x, np.full(shape, zero), np.ones(shape))
    same(lambda x, low, high: np.clip(x * 1, low, high), x, -np.ones(shape), np.full(shape, zero))
    same(lambda x: ((x * 1).min(), (x * 1).max(), (x * 1).max(0), np.maximum(x * 1, zero)), x)


@pytest.mark.parametrize("source", ["f2", "f4", "f8"])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_a_float_outside_an_integers_range(source, dtype):
    for value in (
        300.5,
        -1.5,
        6e4,
        2.0**31,
        -(2.0**31) - 1,
        3e9,
        2.0**52 + 1,
        1e30,
        -np.inf,
        np.nan,
    ):
        with np.errstate(over="ignore"):
            x = np.full(N + 3, value).astype(source)
        same(lambda x: (-x).astype(dtype) ^ x.astype(dtype) >> 1, x)


def test_the_earliest_time_in_days():
    same(lambda t: t.astype("M8[D]").view("i8") + 1, np.full(N, 1 - 2**63).view("M8[ns]"))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_numpys_loops_on_long_arrays(target, dtype):
    x = np.linspace(0.1, 9, 100_000, dtype=dtype)
    check(lambda x: np.exp(x) + np.log(x) * np.sin(x) - np.tanh(x), x)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_float_sums_keep_numpys_bits(dtype):
    def sums(x):
        y = x * 1.1
        totals = [y.sum(), y.mean(), y.std(), y[::-1].sum(), (y * y).sum(), y[y > 0].sum()]
        return *totals, *[f(y + 1, axis) for f in (np.sum, np.mean) for axis in range(x.ndim)]

    for shape in [(N,), (N, 3), (N, 7), (N, 8), (3, N), (20, 30, 4)]:
        x = np.random.default_rng(0).normal(size=shape).astype(dtype)
        same(sums, x), same(sums, x.T)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_numpys_loops_on_reversed_arrays(dtype):
    """With AVX-512, NumPy rounds these otherwise than their copies."""
    x = np.linspace(0.1, 3, 3000, dtype=dtype)
    for function in (np.arcsinh, np.exp, lambda x: x**1.7, lambda x: np.arctan2(2, (x + 1)[::-1])):
        for view in (x, x[::-1]):
            assert_identical(ufuncs.explain(function, view).result, function(view))


@pytest.mark.parametrize("flush", [False, True])
@pytest.mark.parametrize("rounding", range(4))
def test_rounding_in_every_mode_of_the_processor(target, rounding, flush):
    def function(x):
        return np.round(x + 0, -1), np.round(x * 3, -2), np.round(x / 8, 1), (x + 0) // 7, x / 3 + 1

    with float_mode(rounding, flush):
        for dtype in ("i2", "i4", "u8", "f4", "f8"):
            assert not same(function, ramp(N, dtype)).error
