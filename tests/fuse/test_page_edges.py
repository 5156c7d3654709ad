"""A pass touches no byte beyond its arrays, which here lie against unreadable pages."""

import itertools

import numpy as np
import pytest
from support.compare import outcome
from support.fenced import Fenced
from support.fusing import Watched, assert_agree

pytestmark = pytest.mark.usefixtures("always_fused")


@pytest.mark.parametrize("dtype", [np.dtype(code) for code in ("u1", "i2", "f4", "i8")], ids=str)
def test_stays_in_bounds(target, dtype):
    def mixed(x, table, out):
        out[...] = table[x.astype(np.int16) % 5 - 2] + np.hypot(x, np.float32(2)) > 9
        return x.astype(np.float64), x > 3

    def channels(x, table, out):
        out[...] = np.stack([x[:, k] // 3 + x[:, 0] for k in reversed(range(x.shape[1]))], -1)
        return x[:, -1] + table[-1], x[:, :1] * x

    memory, watched = [Fenced() for _ in range(3)], [Watched(mixed), Watched(channels)]
    for n, step, at_end in itertools.product((1, 5, 67, 530), (1, -1, 2), (False, True)):
        table = memory[0].array(dtype, 3, step, at_end)
        for fused, shape in [(watched[0], n), *((watched[1], (n, k)) for k in (2, 3, 4))]:
            x, out = (
                m.array(dtype, np.prod(shape), step, at_end).reshape(shape) for m in memory[1:]
            )
            x[...], expected = np.arange(x.size).reshape(shape) % 99, out.copy()
            table[...] = 1, 5, 9
            reference = outcome(fused.func, x, table, expected)
            assert_agree(outcome(fused, x, table, out), reference)
            assert (out == expected).all()
            assert fused.was_fused


@pytest.mark.parametrize("dtype", [np.dtype(code) for code in ("u1", "i2", "f4", "i8")], ids=str)
def test_channels_out_of_order(target, eager_threads, dtype):
    """These are read a whole pixel at a time, in blocks that end within one."""
    functions = [
        lambda x: x[..., ::-1] + x,
        lambda x: x[..., :-1] * x[..., -1:],
        lambda x: x[..., 1:] - x[..., :1],
        lambda x: x[:, ::-1, ::-2] // 3,
    ]
    memory = Fenced(2**17)
    for channels, at_end, func in itertools.product((2, 3, 4), (False, True), functions):
        whole = memory.array(dtype, 3 * 1301 * channels, 1, at_end).reshape(3, 1301, channels)
        whole[...] = np.arange(whole.size).reshape(whole.shape) % 97
        for x in (whole, whole[:, 5:], whole[::-1, ::-1]):
            watched = Watched(func)
            assert_agree(outcome(watched, x), outcome(func, x))
            assert watched.was_fused
