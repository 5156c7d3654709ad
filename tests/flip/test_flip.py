import itertools
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.lib.stride_tricks import as_strided
from support.compare import assert_identical, outcome
from support.layouts import laid_out
from support.samples import SAMPLE_DTYPES, noise, sample

import ufuncs
from ufuncs import flip


def axis_sets(ndim):
    return [axes for r in range(ndim + 1) for axes in itertools.combinations(range(ndim), r)]


def check(x, axis):
    expected = np.array(np.flip(x, axis), x.dtype, order="C")
    result = flip(x, axis)
    assert result.flags.c_contiguous
    assert min(result.strides, default=0) >= 0
    assert not np.shares_memory(result, x)
    assert_identical(result, expected)
    out = np.zeros_like(x)
    assert flip(x, axis, out=out) is out
    assert_identical(out, expected)
    assert flip(x, axis, out=x) is x
    assert_identical(x, expected)


@pytest.mark.parametrize("size", [*range(1, 19), 24, 31, 32, 33, 63, 64, 65, 100, 128, 129])
def test_every_length_of_every_item_size(target, size):
    for n in range(700 // size + 4):
        check(noise(f"V{size}", n), None)
    for n in range(130 // size + 4):
        check(noise(f"V{size}", (40, n + 1))[:, :n], 1)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "f8"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
def test_images_over_every_set_of_axes(target, dtype, channels):
    for shape in ((5, 67, channels), (131, 150, channels), (channels, 30, 41)):
        for axes in axis_sets(3):
            check(noise(dtype, shape), axes)
            check(noise(dtype, shape)[1:, ::2], axes)


@pytest.mark.parametrize("shape", [(40001,), (3, 40001), (20001, 3), (3, 3, 3, 9000), (2,) * 16])
def test_larger_than_the_in_place_buffer(target, shape):
    for axes in [None, 0, -1, *axis_sets(len(shape))[:16]]:
        check(noise("u1", shape), axes)
    check(noise("V40001", 3), 0)


@pytest.mark.parametrize("axes", axis_sets(3))
def test_split_over_threads(target, eager_threads, axes):
    for shape in ((67, 33, 3), (3, 65, 9), (5, 3, 3), (3, 3, 999)):
        check(noise("u2", shape), axes)


@settings(max_examples=300)
@given(st.data(), st.sampled_from(["u1", "u2", "u4", "u8", "V3", "V16"]), st.booleans())
def test_any_shape_layout_and_axes(target, data, dtype, long_rows):
    limits = {"max_dims": 3, "max_side": 45} if long_rows else {"max_dims": 6, "max_side": 4}
    shape = data.draw(array_shapes(min_dims=0, min_side=0, **limits))
    x = data.draw(laid_out(noise(dtype, shape)))
    axes = data.draw(st.sampled_from(axis_sets(x.ndim)))
    out = data.draw(laid_out(np.zeros(shape, x.dtype), swap_bytes=False))
    assert_identical(flip(x, axes, out=out), np.array(np.flip(x, axes), x.dtype))
    check(x, axes)


@pytest.mark.parametrize("dtype", [*SAMPLE_DTYPES, np.dtypes.StringDType()], ids=str)
def test_every_dtype(dtype):
    for axes in axis_sets(2):
        check(sample(dtype, (7, 50)), axes)


@pytest.mark.parametrize("dtype", ["S0", "U0", "V0"])
def test_zero_width_items(dtype):
    x = np.zeros(3, [("a", dtype), ("b", "i4")])["a"]
    assert_identical(flip(x), x.copy())
    assert_identical(ufuncs.reverse(x), x.copy())
    if dtype != "V0":
        assert not ufuncs.reverse(x, out=np.full(3, "A", f"{dtype[0]}1")).any()


def test_highest_rank():
    check(np.arange(8).reshape((2, 2) + (1,) * 61 + (2,)), (0, 63))


@pytest.mark.parametrize(
    "axis",
    [(), (0, 2), [2, 0], -1, np.int32([0, -1]), np.uint32([1]), np.array(1), np.int8(1), range(2)],
    ids=repr,
)
def test_ways_to_name_axes(axis):
    x = np.arange(8).reshape(2, 2, 2)
    assert_identical(flip(x, axis), np.flip(x, axis))


@pytest.mark.parametrize("x", [np.zeros((0, 3)), np.zeros((2, 3)), np.ma.zeros((2, 3)), [[1]], 1])
@pytest.mark.parametrize("axis", [2, -3, (1, -1), (0, 5), 1.0, "0", [0.5], 2**70], ids=repr)
def test_bad_axes_raise_as_numpy_does(x, axis):
    error = outcome(np.flip, x, axis).error
    assert error is not None
    assert outcome(flip, x, axis).error is error


@pytest.mark.parametrize("dtype", ["i4", object])
@pytest.mark.parametrize("n", [36, 49, 10000])
def test_any_overlap(n, dtype):
    side = int(n**0.5)
    for views in (
        lambda m: (m[:n], m[1 : n + 1]),
        lambda m: (m[3 : n + 3], m[:n]),
        lambda m: (m[:n], m[:n][::-1]),
        lambda m: (m[::2], m[:n]),
        lambda m: (m[::2], m[1::2]),
        lambda m: (m[:n].reshape(side, side), m[:n].reshape(side, side).T),
    ):
        x, out = views(np.arange(2 * n).astype(dtype))
        expected = np.flip(x, 0).copy()
        assert_identical(flip(x, 0, out=out), expected)


def test_in_place_on_windows_that_share_elements(eager_threads):
    memory = np.arange(9000)
    windows = as_strided(memory, (8998, 3), memory.strides * 2)
    flip(windows, out=windows)
    assert_identical(memory, np.arange(9000)[::-1])


def test_out_spares_the_fields_that_a_view_leaves_out():
    table, other = (sample([("a", "i2"), ("b", "i4"), ("c", "i2")], 300) for _ in range(2))
    before = table.copy()
    flip(np.zeros_like(table)[["a", "c"]], out=other[["a", "c"]])
    flip(table[["a", "c"]], out=table[["a", "c"]])
    assert_identical(table["c"], before["c"][::-1])
    assert not other["a"].any()
    for result in (table, other):
        assert_identical(result["b"], before["b"])


@pytest.mark.parametrize(
    ("out", "error", "cause"),
    [
        (np.full(5, 9), ValueError, "shape"),
        (np.full((1, 4), 9), ValueError, "shape"),
        (np.full(4, 9, np.int16), TypeError, "dtype"),
        (np.full(4, 9, np.dtype(int).newbyteorder()), TypeError, "dtype"),
        (np.broadcast_to(9, 4), ValueError, "read-only"),
        ([9] * 4, TypeError, "ndarray"),
        (np.ma.array([9] * 4), TypeError, "ndarray"),
    ],
)
def test_a_bad_out_is_refused_untouched(out, error, cause):
    with pytest.raises(error, match=cause):
        flip(np.arange(4), out=out)
    assert (np.asarray(out) == 9).all()


@pytest.mark.parametrize(
    "x", [[1, 2, 3], ((1, 2), (3, 4)), range(4), 5, np.float32(2), np.array(1)]
)
def test_array_likes_give_an_ndarray(x):
    assert_identical(flip(x), np.array(np.flip(x)))


def test_subclasses_go_to_numpy():
    masked = np.ma.array([[1, 2], [3, 4]], mask=[[1, 0], [0, 0]], order="F")
    result = flip(masked, 1)
    assert result.tolist() == [[2, None], [4, 3]]
    assert result.flags.c_contiguous
    assert type(flip(np.rec.fromarrays([[1, 2]]))) is np.recarray
    with pytest.raises(TypeError, match="out="):
        flip(masked, out=np.empty((2, 2), int))


def test_objects_keep_their_reference_counts():
    item = object()
    x = np.array([item, None] * 3000)
    before = sys.getrefcount(item)
    flip(x, out=x)
    copy = flip(x)
    assert sys.getrefcount(item) == before + 3000
    flip(np.full(6000, None), out=copy)
    assert sys.getrefcount(item) == before


@pytest.mark.parametrize("kind", ["u2", object, "S0", np.ma.array])
@pytest.mark.parametrize("order", ["C", "F", "A", "K", "f", None])
def test_orders_are_those_of_np_copy(kind, order):
    for axes in itertools.permutations(range(3)):
        x = np.arange(60).reshape(3, 4, 5).transpose(axes)
        if kind == "S0":
            x = np.zeros_like(x, [("a", kind), ("b", "i4")])["a"]
        else:
            x = kind(x) if kind is np.ma.array else x.astype(kind)
        for axis in (None, 0, [1, 2]):
            result = flip(x, axis, order=order)
            assert result.tolist() == np.flip(x, axis).tolist()
            assert result.strides == np.copy(np.asarray(x), order).strides


def test_order_is_checked_and_yields_to_out():
    out = np.zeros((2, 3), int)
    for x in (np.ones((2, 3), int), [[1] * 3] * 2, np.ma.ones((2, 3))):
        for order in ("X", 3):
            assert outcome(flip, x, order=order).error is outcome(np.copy, x, order).error
    with pytest.raises(ValueError, match="order"):
        flip(np.ones_like(out), out=out, order="X")
    assert not out.any()
    assert flip(np.ones_like(out), out=out, order="F").all()


def test_an_object_that_numpy_can_only_wrap_goes_to_np_flip():
    class Sparse:
        ndim = 2

        def __getitem__(self, key):
            return key

    assert flip(Sparse(), 1) == (slice(None), slice(None, None, -1))
    with pytest.raises(TypeError, match="out="):
        flip(Sparse(), out=np.empty((), object))
    assert_identical(flip(None), np.array(None))


@pytest.mark.parametrize("dtype", ["u1", object])
def test_no_call_allocates_more_than_its_result(dtype):
    x = np.zeros((500, 400, 3), dtype)
    out = np.zeros_like(x)
    tracemalloc.start()
    try:
        flip(x, (0, 2), out=x)
        flip(x, 1, out=out)
        ufuncs.reverse(x, out=out)
        assert tracemalloc.get_traced_memory()[1] < 20000
        flip(x, 1)
        assert tracemalloc.get_traced_memory()[1] < x.nbytes + 20000
    finally:
        tracemalloc.stop()
