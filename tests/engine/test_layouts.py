"""Each way in which the interpreter reads and writes an operand of several axes."""

import numpy as np
import pytest
from support.compare import assert_identical
from support.fenced import Fenced
from support.float_modes import float_mode

import ufuncs

ELEMENTS = 40_000
LENGTHS = [2, 3, 5, 8, 15, 16, 17, 31, 33, 64, 65, 127, 129, 1023, 1025, 9001]
DTYPES = ["u1", "u2", "u4", "u8"]


def mix(a, b):
    return (a ^ 5) * 3 + (b >> 1)


def mix_into(a, b):
    a += mix(a, b)


FUSED, FUSED_INTO = ufuncs.fuse(mix), ufuncs.fuse(mix_into)


@pytest.fixture(scope="module")
def memory():
    return Fenced(1 << 22)


def views(memory, dtype, length):
    """Arrays of one shape, each against an unreadable page. Those that repeat come last."""
    shape = (max(ELEMENTS // length // 6, 1), 3, 2, length)

    def view(*strides):
        span = 1 + sum((n - 1) * stride for n, stride in zip(shape, strides, strict=True))
        items = memory.array(np.dtype(dtype), span, 1, at_end=True)
        return np.lib.stride_tricks.as_strided(items, shape, np.multiply(strides, items.itemsize))

    row = length + 1
    apart = view(6 * row, 2 * row, row, 1)
    yield from (apart, apart[..., ::-1], apart[::-1, :, ::-1], view(9 * row, 3 * row, row, 1))
    yield view(12 * row, 4 * row, 2 * row, 2)
    for strides in [(6, 2, 1, 0), (1, 0, 0, 0), (0, 0, 1, 0), (0, 1, 0, 3), (row, 0, 0, 1)]:
        yield np.broadcast_to(view(*strides), shape)


@pytest.mark.parametrize("dtype", DTYPES)
def test_rows_of_any_length(target, memory, dtype):
    for length in LENGTHS:
        for view in views(memory, dtype, length):
            dense = np.arange(view.size).astype(dtype).reshape(view.shape)
            assert_identical(FUSED(dense, view), mix(dense, view))
            if view.flags.writeable:
                before = memory.bytes.copy()
                mix_into(view, dense)
                expected, memory.bytes[:] = memory.bytes.copy(), before
                FUSED_INTO(view, dense)
                assert np.array_equal(memory.bytes, expected)


def test_threads_start_within_a_row(eager_threads, memory):
    for length in LENGTHS:
        for view in views(memory, "u4", length):
            dense = np.arange(view.size, dtype="u4").reshape(view.shape)
            assert_identical(FUSED(dense, view), mix(dense, view))


def by_channel(x, out):
    for c in range(out.shape[-1]):
        out[..., c] = mix(x[..., c], x[..., c - 1])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("channels", [2, 3, 5, 6, 7, 8, 11, 16])
def test_channels_of_wide_pixels(target, eager_threads, memory, dtype, channels):
    fused = ufuncs.fuse(by_channel)
    for spare, rows in ((0, 1), (3, 1), (9, 7)):
        shape = rows, ELEMENTS // 4 // rows + 1, channels + spare
        whole = memory.array(np.dtype(dtype), np.prod(shape), 1, at_end=True).reshape(shape)
        for pixels in (np.s_[:, 1:, spare:], np.s_[:, ::-1, :channels]):
            out, expected = np.zeros((2, *shape), dtype)
            by_channel(whole[pixels], expected[pixels])
            assert len(ufuncs.explain(fused, whole[pixels], out[pixels].view()).passes) > 0
            assert_identical(out, expected)


@pytest.mark.parametrize("step", [1, -1, 3])
def test_a_table_of_bytes_is_read_no_further_than_its_end(target, memory, step):
    fused = ufuncs.fuse(lambda table, x: table[x])
    for length in (1, 15, 16, 17, 32, 33, 64, 65, 128, 129, 255, 256):
        table = memory.array(np.dtype("u1"), length, step, at_end=step > 0)
        x = (np.arange(ELEMENTS + 7) * 7919 % length).astype("u1")
        report = ufuncs.explain(fused, table, x)
        assert_identical(report.result, table[x])
        assert len(report.passes) == 1


@pytest.mark.parametrize("rounding", range(4))
@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u4"])
def test_a_zero_that_is_converted_as_it_is_loaded_is_positive(target, rounding, dtype):
    convert, x = ufuncs.compose(lambda x: x.astype("f8")), (np.arange(999) % 3 - 1).astype(dtype)
    with float_mode(rounding, flush=False):
        result = convert(x)
    assert result.tobytes() == x.astype("f8").tobytes()
