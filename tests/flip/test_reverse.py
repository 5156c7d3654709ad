import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from support.compare import assert_identical
from support.layouts import laid_out
from support.samples import SAMPLE_DTYPES, noise, sample

from ufuncs import reverse


def test_is_a_gufunc():
    assert (type(reverse), reverse.signature) == (np.ufunc, "(n)->(n)")


@pytest.mark.parametrize("dtype", SAMPLE_DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(0,), (1,), (6,), (0, 3), (3, 0), (3, 4, 301)])
def test_every_dtype_is_kept(target, dtype, shape):
    x = sample(dtype, shape)
    expected = x[..., ::-1].copy()
    assert_identical(reverse(x), expected)
    assert reverse(x, out=x) is x
    assert_identical(x, expected)


@given(st.data(), st.sampled_from(["u1", "u2", "u4", "u8"]), array_shapes(max_side=40, min_side=0))
def test_any_layout_and_axis(target, data, dtype, shape):
    x, out = data.draw(laid_out(noise(dtype, shape))), data.draw(laid_out(np.zeros(shape, dtype)))
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    assert_identical(reverse(x, axis=axis), np.flip(x, axis))
    np.testing.assert_array_equal(reverse(x, axis=axis, out=out), np.flip(x, axis))


@pytest.mark.parametrize("dtype", ["u2", object])
@pytest.mark.parametrize("side", [4, 5, 100])
def test_any_overlap(target, eager_threads, dtype, side):
    for views in (
        lambda m: (m, m),
        lambda m: (m, m.T),
        lambda m: (m, m[:, ::-1]),
        lambda m: (m[:, 1:], m[:, :-1]),
        lambda m: (m[:-1], m[1:]),
    ):
        x, out = views(np.arange(side * side).astype(dtype).reshape(side, side))
        expected = x[:, ::-1].copy()
        assert_identical(reverse(x, out=out), expected)


def test_casts_only_when_asked():
    x = np.int16([1, 2, 3])
    assert_identical(reverse(x, dtype=np.float32), np.float32([3, 2, 1]))
    assert_identical(reverse(x, out=np.empty((2, 3), np.int64)), np.int64([[3, 2, 1]] * 2))
    assert_identical(reverse(["a", "bcd"], out=np.empty(2, "U5")), np.array(["bcd", "a"], "U5"))
    with pytest.raises(TypeError, match="cast"):
        reverse([1.5], dtype=np.int8)


def test_refuses_scalars_and_variable_width_strings():
    with pytest.raises(ValueError, match="dimensions"):
        reverse(3)
    strings = np.array(["a", "b"], np.dtypes.StringDType())
    for kwargs in ({}, {"out": strings}):
        with pytest.raises(TypeError, match="StringDType"):
            reverse(strings, **kwargs)


def test_objects_keep_their_reference_counts():
    item = object()
    x = np.array([item, None] * 500)
    before = sys.getrefcount(item)
    reverse(x, out=x)
    result = reverse(x)
    assert sys.getrefcount(item) == before + 500
    reverse(np.full(1000, None), out=result)
    assert sys.getrefcount(item) == before


@pytest.mark.parametrize("align", [False, True])
def test_records_with_objects_and_gaps(align):
    item = object()
    fields = [("a", "i1"), ("b", object, 2), ("c", "i4"), ("d", [("e", "i1"), ("f", object)], 2)]
    x = np.zeros((50, 3, 3), np.dtype(fields, align=align))[:, :2]
    x["a"] = x["c"] = np.arange(3)
    x["b"][..., 0, :], x["d"]["f"][..., 2, 1] = item, item
    before = sys.getrefcount(item)
    out = np.zeros_like(x)
    reverse(x[["a", "b", "d"]], out=out[["a", "b", "d"]])
    assert sys.getrefcount(item) == before + 300
    assert not out["c"].any()
    out["c"] = x["c"][..., ::-1]
    assert (out == x[..., ::-1]).all()
    del out
    assert sys.getrefcount(item) == before
