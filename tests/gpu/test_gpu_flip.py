"""`flip`, ``np.flip`` and `reverse` on the device."""

import itertools

import numpy as np
import pytest
from support.gpu_checks import assert_bytes, check, random_bytes
from support.values import random_values

import ufuncs
from ufuncs import gpu

DTYPES = ["?", "u1", "f2", "i4", "f8", "c16", "g", "M8[s]", "S3", "U5", "V6", "u1,>i4,S2"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_set_of_axes(dtype):
    for shape in [(67,), (5, 37), (9, 21, 3), (3, 18, 4), (2, 3, 2, 5, 2), (4, 1, 32)]:
        x = random_bytes(dtype, shape)
        resident = gpu.asarray(x)
        items = x.view(f"V{x.itemsize}")  # copying these keeps any padding inside an item
        for count in range(x.ndim + 1):
            for axes in itertools.combinations(range(x.ndim), count):
                assert_bytes(ufuncs.flip(resident, axes), np.flip(items, axes).copy().view(dtype))


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8"])
def test_every_length_and_alignment(dtype):
    for n in range(50):
        x = random_bytes(dtype, (3, n))
        for axis in (0, 1):
            assert_bytes(np.flip(gpu.asarray(x), axis), np.flip(x, axis))


def test_the_highest_rank():
    x = random_values(np.uint8, (1,) * 48 + (2,) * 16)
    axes = tuple(range(0, 64, 2))
    assert_bytes(np.flip(gpu.asarray(x), axes), np.flip(x, axes).copy())


@pytest.mark.parametrize("flip", [np.flip, ufuncs.flip])
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
@pytest.mark.parametrize("axis", [None, (), -1, 2, (1, -1), [0, 1], np.array([1]), 1.5], ids=repr)
def test_axis_rules(flip, shape, axis):
    check(flip, random_values(np.int32, shape), axis=axis, reference=np.flip)


@pytest.mark.parametrize("n", [1, 2, 33, 10_000, 10_001])
def test_out_and_in_place(n):
    x = random_values(np.int16, (3, n))
    for func in (ufuncs.reverse, lambda a, out: ufuncs.flip(a, 1, out=out)):
        source, out = gpu.asarray(x), gpu.asarray(np.zeros_like(x))
        assert func(source, out=out) is out
        assert_bytes(source, x)
        assert func(source, out=source) is source
        assert_bytes(out, x[:, ::-1])
        assert_bytes(source, x[:, ::-1])


@pytest.mark.parametrize(
    ("error", "out"),
    [
        (ValueError, np.zeros(4, "i4")),
        (ValueError, np.zeros((2, 3), "i4")),
        (TypeError, np.zeros(3)),
    ],
)
def test_flip_refuses_a_wrong_out(error, out):
    with pytest.raises(error, match="out has"):
        ufuncs.flip(gpu.asarray(np.int32([1, 2, 3])), out=gpu.asarray(out))


def test_flip_refuses_a_host_out():
    with pytest.raises(TypeError, match=r"np\.asarray"):
        ufuncs.flip(gpu.asarray([1, 2, 3]), out=np.zeros(3, int))


@pytest.mark.parametrize("shape", [(), (0,), (7,), (3, 4, 5)])
@pytest.mark.parametrize("kwargs", [{}, {"axis": 0}, {"axis": -2}, {"axis": 3}, {"axis": None}])
def test_reverse(shape, kwargs):
    check(ufuncs.reverse, random_values(np.int32, shape), **kwargs)


@pytest.mark.parametrize(
    ("shape", "out_shape", "out_dtype", "axis"),
    [
        ((5,), (3, 5), "i4", -1),
        ((5,), (5, 9), "i4", 0),
        ((9, 3), (2, 3, 9), "i4", 1),
        ((2, 5), (2, 5), "i8", -1),
        ((2, 5), (2, 5), "u4", -1),
        ((2, 5), (2, 6), "i4", -1),
        ((2, 1), (2, 5), "i4", -1),
        ((2, 5), (1, 5), "i4", -1),
        ((2, 5), (5,), "i4", -1),
    ],
)
@pytest.mark.parametrize("resident", [[0, 1], [1]])
def test_reverse_into_another_shape_or_dtype(shape, out_shape, out_dtype, axis, resident):
    def reverse_into(x, out):
        try:
            return ufuncs.reverse(x, out=out, axis=axis)
        except TypeError as error:  # NumPy's is of a private subclass
            raise TypeError from error

    x, out = random_values(np.int32, shape), np.zeros(out_shape, out_dtype)
    check(reverse_into, x, out, resident=resident)


def test_the_only_order_is_c():
    x = gpu.asarray(np.arange(6).reshape(2, 3))
    for order in "CAK":
        assert np.asarray(ufuncs.flip(x, 1, order=order)).tolist() == [[2, 1, 0], [5, 4, 3]]
    with pytest.raises(ValueError, match="C order"):
        ufuncs.flip(x, order="F")
