"""Writes through slices, masks and `out=`, and other statements that invite a shortcut."""

import datetime
import fractions

import numpy as np
import pytest
from support.compare import outcome
from support.fusing import Watched, check, compare_calls, function_of
from support.scenes import LARGE, N, assert_alike, ramp

import ufuncs

pytestmark = pytest.mark.usefixtures("always_fused")

X, Y = np.arange(-600, 600).reshape(400, 3), np.arange(1200).reshape(400, 3) % 7
GRID = ramp().reshape(60, 50)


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
        "x[y > 0] = np.float64(2.5)",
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
    check(function_of(text, "x, y"), X, Y)


def test_a_scalar_that_does_not_fit_under_a_mask():
    check(function_of("y += 1; y[y > 0] = np.uint64(2**63)", "x, y"), X, Y, fuses=False)


def test_a_result_that_is_an_argument_or_a_view_of_one():
    x = X.copy()
    same, view, new, again = ufuncs.fuse(function_of("x += 1; t = x * 2; return x, x[1:], t, t"))(x)
    assert same is x
    assert view.base is x
    assert new is again


@pytest.mark.parametrize("text", ["x[...] = x[::-1]", "x -= x[0]", "x[...] = x[::-1, :1] + 1"])
def test_an_argument_that_is_written_and_read_elsewhere(text):
    check(function_of(text, "x, y"), X, Y, fuses=False)


def test_a_write_to_windows_that_overlap():
    def function(x, whole):
        x += 1
        return whole * 2 + 1

    def arguments():
        whole = np.zeros(N)
        return np.lib.stride_tricks.sliding_window_view(whole, 5, writeable=True), whole

    compare_calls(Watched(function), arguments(), arguments(), {})


# Each line is the body of a function of `x`, which holds integers, and `y`, which holds floats.
ATTRIBUTES = """
z = x * 2; x.shape = (60, 5, 10); return z, x + 1
z = x * 2; x.dtype = np.uint64; return z, x + 1
x += 1; x.flags.writeable = False; return x * 2
row[:] = x[0] * 2; z = row + 1; row[:] = 0; return z
buffer[:3000] = x.ravel() * 2; z = buffer + 1; buffer[:] = 0; return z, buffer[1:]
"""
BUFFERS = """
z = np.zeros(x.shape); return z, z.T, np.zeros((50, 60), order="F")
z = np.zeros(x.shape, order="F"); z[::2, 1::3] = x[::2, 1::3] + 1; return z
z = np.zeros(x.shape); z[1:] += z[:-1] + x[1:]; return z
z = np.zeros(x.shape); z[0] = 1; z[:, 0] = 2; z[5, 5] = 3; return z + x
for i in range(1, 60): x[i] += x[i - 1] * 2
for i in range(1, 50): x[:, i] = x[:, i - 1] * 2 + y[:, i]
z = np.empty((2, 60, 50)); np.divmod(x + 1, 7, out=(z[0], z[1])); return z
np.maximum(x[1:], x[:-1], out=x[1:]); np.multiply(x[0], 2, out=y); np.clip(y, 0, x, out=y)
x[:] = x[:1] + 1; y[:] = y[:, :1]; x[:] = y[None]
return np.full(x.shape, x[0] + 1), np.full_like(x, 1.7), np.full(3000, 2**63)
"""
MASKS = """
m = x > 50; x[m], y[m] = y[m], x[m]
m = x > 50; x[m] = x[m][::-1]; x[m][...] = 0; return len(x[m]), x[m].shape, x[m].dtype
m = x > 50; m[m] = y[m] > 0; return m
m = x > 50; a = x[m]; m &= y > 0; x[m] = 0; return a
m = x > 50; a = x[m] * 2; x[x > 50] = a; x[m] = a + x[m]; return a
m = x > 50; x[m] = y[m]; y[~m] = x[~m] / 0
m = x > 50; x[m] = np.where(y[m] > 0, x[m], 1); x[m] = np.clip(x[m], 0, 99)
m = x > 50; a = x[m]; v = a[:5]; a *= 2; x[m] = a; a += 1; return v
m = x > 50; y[m] = y[m] - y[m].mean(); y[m] /= y[m].max()
m = x[:, 0] > 50; x[m] = x[m] * 2; x[m, 0] = 1; x[:, x[0] > 5] += 1; x[m, 1:] = x[m, :-1]
m = x > 50; x[m] = x[::-1][m]
m = x < 0; x[m] = x[m] // 0; y[m] = np.nan
m = x > 50; z = x.astype("u1"); z[m] = x[m] + 300; z[m] += 1; return z
x[x > 5] = x[x == 7]
"""
INDICES = """
z = x + 1; z[[0, 1]] = z[[1, 0]]; z[x[:, 0] % 60] += 1; return z
z = x + 1; return z[x % 60], z[:, x[0] % 50], z[x % 60, x % 50], z[-(x % 60)]
z = x + 1; return z[True], z[np.array(3)], z[()], z[[]], *z[:2]
"""
REDUCTIONS = """
z = np.where(x == 7, np.nan, y); return z.min(), z.max(0), (z * 0).any(1), np.ptp(z, axis=1)
z = x * 2**53; return z.sum(), z.sum(-1), z.mean(), z.sum((0, 1)), z.sum(()), z.sum(dtype="i1")
z = x + 1; return z.max(initial=9999), z.sum(where=z > 5), z.min(0, out=np.zeros(50))
z = (x * 77).astype("u1").view(bool); return z.sum(), np.count_nonzero(z), np.where(z, 1, 2)
"""
FUNCTIONS = """
z = x + 1; return np.pad(z, 2), np.pad(z, ((1, 2), (3, 0)), "edge"), np.pad(z, 70, "wrap")
z = x + 1; return np.roll(z, (3, -4), (0, 1)), np.tile(z, (2, 1, 2)), np.repeat(z, 3, 0)
z = y * 1; return np.nan_to_num(z / 0, copy=False), np.nan_to_num(z / 0, nan=1, posinf=2)
z = y * 1; return np.allclose(z, y), np.sinc(z), np.polyval([1, 2, 3], z), np.diff(z, prepend=0)
z = y * 1; return z.round(-1), z.round(400), z.round(30), z.astype("f2").round(1)
return np.where(x > 5, 1, 2.5), np.where(x > 5, "a", "b"), np.where(y, x, None), *np.where(x > 5)
return np.meshgrid(x[0] + 1, x[:, 0] + 1)[0] + x, np.broadcast_arrays(x + 1, x[0])[1] * 2
"""
OTHER_OPERANDS = """
return x * 2 + masked, masked + x * 2, np.where(x > 5, masked, 0), masked[x > 5]
x[...] = masked; x += masked
z = masked.copy(); z += x + 1; z[x > 5] = 0; return z
return (x + 1) * Fraction(1, 2), (x + 1).astype("m8[s]") + np.timedelta64(timedelta(1))
return (x + 1) == None, (x + 1) == "a", (1,) * 50 + (x + 1), range(50) + (x + 1)
return np.float32(2) * (x + 1), np.int8(3) ** (x % 3), 2.0 ** (x % 9)
"""
GROUPS = ATTRIBUTES, BUFFERS, MASKS, INDICES, REDUCTIONS, FUNCTIONS, OTHER_OPERANDS
BODIES = [line for group in GROUPS for line in group.strip().splitlines()]


@pytest.mark.parametrize("body", BODIES, ids=lambda body: body[:50])
def test_statements(body):
    names = {"Fraction": fractions.Fraction, "timedelta": datetime.timedelta}
    names |= {"row": np.zeros(50), "buffer": np.zeros(LARGE), "masked": np.ma.masked_less(GRID, 9)}
    function = function_of(body, "x, y", **names)
    for order in "CF":
        ours, theirs = ([GRID.copy(order), np.sin(GRID) * 9] for _ in range(2))
        expected, found = outcome(function, *theirs), outcome(Watched(function), *ours)
        assert (found.error, expected.error, found.warnings) == (None, None, expected.warnings)
        assert_alike([*found.results, *ours], [*expected.results, *theirs])
