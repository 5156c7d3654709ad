"""Everyday idioms stay inside a pass: `explain` shows how many there were, and nothing else."""

import numpy as np
import pytest
from support.fusing import Watched, check, compare_calls, function_of
from support.scenes import ramp

import ufuncs
from ufuncs._cli.bench.jobs import JOBS

GRID = (ramp(4800) * 37 % 251).reshape(60, 80)
WEIGHTS, SQUARES = np.array([77, 150, 29]), ramp(256) ** 2
LARGE_TABLE = ramp(2**16) * 3


def helper(x):
    return np.asarray(x, float) * 2


def check_passes(text, passes=1, x=GRID):
    """`text` is statements on `x`. The last is the result."""
    *lines, result = text.split("; ")
    watched = Watched(
        function_of("; ".join([*lines, f"return {result}"]), **globals() | {"ufuncs": ufuncs})
    )
    assert not compare_calls(watched, [x.copy()], [x.copy()], {}).error
    assert (len(watched.report.passes), watched.report.unfused) == (passes, []), watched.report


class Layer:
    def __init__(self):
        self.weights, self.parts = GRID * 3, {"bias": [GRID + 1]}

    def convert(self, x):
        return np.asarray(x, float)

    def forward(self, x):
        y = self.convert(x) * self.weights
        y += self.parts["bias"][0]
        return y


LAYER = Layer()


@pytest.mark.parametrize(
    "text",
    [
        "LARGE_TABLE[x.astype(np.uint16)] + 1",
        "LAYER.weights * 2 + GRID",
        "LAYER.forward(x + 1) * 2",
        "np.full((60, 80), 3) * 2 + 1",
        "for k in range(3): x = x * k + 1; x",
    ],
)
def test_arrays_that_are_no_arguments(text):
    check_passes(text)


@pytest.mark.parametrize(
    "text",
    [
        "np.asarray(x + 1) * 2",
        "np.asanyarray(x + 1) * np.ascontiguousarray(x * 2)",
        "np.array(x + 1, dtype=np.float32) * 2",
        "np.atleast_3d(x + 1) * 2",
        "np.float32(x + 1) * 2",
        "helper(x + 1) + 1",
        "SQUARES[(x + 1) & 255] + 1",
        "(x.reshape(-1, 3) + 1) * WEIGHTS + 1",
        "(x.reshape(-1, 3) + 1) * np.array([1, 2, 3]) + 1",
        "(x + 1) * np.ones(x.shape) + np.zeros_like(x) + np.full(x.shape, 2)",
        "y = x + 1; assert y.ndim == 2 and np.issubdtype(y.dtype, np.integer); y * np.size(y)",
    ],
)
def test_conversions_tables_and_helpers(text):
    check_passes(text)


@pytest.mark.parametrize(
    "view",
    [
        "y.reshape(-1, 4)",
        "y.reshape(-1, 3)",
        "np.reshape(y, (4, 15, 80))",
        "y.ravel()",
        "y.flatten()",
        "y.T",
        "y.T.ravel()",
        "y.reshape(4, 15, 80).transpose(1, 2, 0)",
        "np.moveaxis(y.reshape(4, 15, 80), 0, -1)",
        "y.swapaxes(0, 1)",
        "np.expand_dims(y, 1)",
        "np.squeeze(y[:, None])",
        "np.broadcast_to(y, (2, 60, 80))",
        "y.view(np.uint64)",
        "np.flip(y)",
        "np.flip(y, 0)",
        "np.fliplr(y)",
        "np.flipud(y)",
        "np.rot90(y)",
        "np.rot90(y, 3).copy()",
        "ufuncs.flip(y)",
        "ufuncs.flip(y, 1)",
        "ufuncs.reverse(y)",
    ],
)
def test_shapes(view):
    check_passes(f"y = x + 1; {view} * 2")


@pytest.mark.parametrize("width", ["u1", "i2", "u4"])
def test_a_view_at_another_width(width):
    check_passes(f"x.view('{width}') // 3 + 1")
    check_passes("(x.view('u8') >> 3) + 1", x=np.tile(GRID, 2).astype(width))
    check_passes(f"(x * 3 + 1).view('{width}')")


@pytest.mark.parametrize(
    "text",
    [
        "np.concatenate([x + 1, x * 2])",
        "np.concatenate([x + 1, x * 2], axis=1) - 1",
        "np.hstack([x + 1, x * 2])",
        "np.vstack([x + 1, x * 2])",
        "np.dstack([x + 1, x * 2, x - 3])",
        "np.stack([x + 1, x * 2], axis=-1) - 1",
        "np.column_stack([x.ravel() + 1, x.ravel() * 2])",
        "np.array([x + 1, x * 2])",
        "np.roll(x + 1, 30, 0) * 2",
    ],
)
def test_joining(text):
    check_passes(text)


@pytest.mark.parametrize("copy", ["x[::-1, ::-1].copy()", "np.ascontiguousarray(x.T)"])
def test_a_copy_of_a_flipped_or_transposed_view_uses_the_copy_kernels(copy):
    compare_calls(watched := Watched(function_of(f"return {copy}")), [GRID], [GRID], {})
    assert len(watched.report.passes) + len(watched.report.unfused) == 1
    assert watched.was_fused


@pytest.mark.parametrize(
    "text",
    [
        "out = np.empty((120, 80), int); out[0::2] = x + 1; out[1::2] = x * 2; out",
        "v = x.ravel(); out = np.empty(9600, 'u1'); out[0::2] = v >> 4; out[1::2] = v & 15; out",
        "out = np.empty((60, 80, 3)); for c in range(3): out[..., c] = x * c + 1; out",
        "out = np.zeros((60, 80, 2)); out[..., 0] = x + 1; out[..., 1] = x / 2; out * 3",
        "out = np.zeros((60, 80, 4)); out[..., 1] = x * 2 + 1; out",
        "out = np.zeros_like(x); out += x * 2; out -= 1; out",
        "out = np.empty_like(x); np.multiply(x, 2, out=out); np.add(out, 1, out=out); out",
        "out = np.zeros_like(x); out[1:-1] = x[:-2] + x[2:] - 2 * x[1:-1]; out",
        "x[:30] = x[30:] * 2 + 1; None",
    ],
)
def test_buffers(text):
    check_passes(text)


@pytest.mark.parametrize(
    "text",
    [
        "y = x + 1; y[y > 99] = 0; y",
        "y = x + 1; np.putmask(y, y > 99, 0); np.copyto(y, 5, where=y < 9); y",
        "np.divide(1, x, out=np.zeros(x.shape), where=x != 0) + 1",
    ],
)
def test_masks(text):
    check_passes(text)


@pytest.mark.parametrize(
    "text",
    [
        "y = x * 1.5; m = x > 99; y[m] = x[m] * 2.5 + 1; return y",
        "y = x * 1.5; m = x > 99; y[m] = np.log(x[m]); y[~m] = x[~m] / 3; return y",
        "y = x + 1; y[y > 99] *= 2; return y",
        "x[x > 99] -= 99",
        "y = x - 99.0; m = y > 0; y[m] = 1 / y[m]; return y",
    ],
)
def test_values_leave_and_return_under_a_mask(text):
    """Their number is needed, so these are no single pass. Our own loops move them."""
    watched = Watched(function_of(text))
    assert not compare_calls(watched, [GRID.copy()], [GRID.copy()], {}).error
    assert watched.was_fused, watched.report


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize(
    "reduction",
    [
        "np.any(x * 2 < 5, {})",
        "(x * 2 < 500).all({})",
        "np.count_nonzero(x % 3, {})",
        "(x * x - 9 * x).min({})",
        "np.max(x / 3 - 9, {})",
        "(x * x).sum({})",
        "(x > 99).sum({})",
        "(x * 3).astype('u1').sum({}, keepdims=True)",
        "np.bitwise_or.reduce(x << 3, {})",
        "np.bitwise_and.reduce(x | 9, {})",
        "np.bitwise_xor.reduce(x * 3, {})",
    ],
)
def test_reductions(reduction, axis, request):
    check_passes(reduction.format(axis))
    request.getfixturevalue("eager_threads")
    check_passes(reduction.format(axis))


def test_a_check_costs_one_read():
    check_passes("if np.any(x < 0): raise ValueError; x * 2 + 1", passes=2)


def test_a_short_axis_is_reduced_within_the_pass():
    check_passes("(x.reshape(-1, 3) * WEIGHTS / 256).sum(-1) + x.reshape(-1, 3).max(1)")


@pytest.mark.parametrize(
    "call",
    [
        "np.round(x / 7)",
        "(x / 7).round(2)",
        "np.round(x * 7, -1)",
        "np.nan_to_num(np.where(x > 9, x, np.nan))",
        "np.diff(x * x)",
        "np.diff(x * x, 2, axis=0)",
        "np.take(SQUARES, x & 255)",
        "SQUARES.take(x & 255)",
        "np.add.outer(x.ravel()[:200], x[0])",
        "np.multiply.outer(x[0], x[1])",
        "np.outer(x.ravel()[:600], x[1])",
        "(x / 7).astype(np.float16).astype(np.float32)",
    ],
)
def test_everyday_calls(call):
    check_passes(f"{call} * 2")


@pytest.mark.parametrize("call", ["np.isclose(x / 7, 3)", "np.isclose(x / 7, x * 0.14, atol=0.1)"])
def test_some_of_numpys_python_runs_with_hooks(call):
    watched = Watched(function_of(f"return {call} * 2"))
    assert not compare_calls(watched, [GRID.copy()], [GRID.copy()], {}).error
    assert sum(len(own.calls) for own in watched.report.passes) >= 7


@pytest.mark.parametrize("name", JOBS)
def test_the_benchmarks_jobs(always_fused, target, eager_threads, name):
    func, make = JOBS[name]
    for n in (300, 20_000):
        assert not check(func, *make(n)).error


@pytest.mark.parametrize(
    "call",
    [
        "lambda x, y: np.sin(y)",
        "lambda x, y: x.astype('f4') * y[0]",
        "lambda x, y: x[::-1] // y[:, :1] + np.exp(y)",
        "lambda x, y: np.stack([x, y[0][x] ** x], -1)",
    ],
)
def test_a_large_call_uses_the_pool(python, call):
    code = f"""
        import numpy as np, ufuncs
        x, y = np.ones((2**20, 3), ">i2"), np.ones((2**20, 3), "i4")
        fused = ufuncs.fuse({call})
        for _ in range(100):  # a function earns the time for its plan by running
            if not ufuncs._core.pool.workers_started():
                fused(x, y)
        print(ufuncs._core.pool.workers_started())
    """
    assert python(code=code, UFUNCS_NUM_THREADS="2").stdout.strip() == "1"
