"""Flips of transposed views: quarter turns, planes and pixels, volumes."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.compare import assert_identical
from support.samples import noise

from ufuncs import flip


def check(x, axes):
    """Into a new array, and into the middle of one whose other bytes must stay."""
    expected = np.flip(x, axes).copy()
    assert_identical(flip(x, axes), expected)
    frame = np.zeros((x.shape[0] + 2, *x.shape[1:]), x.dtype)
    flip(x, axes, out=frame[1:-1])
    assert_identical(frame[1:-1], expected)
    assert not frame[[0, -1]].view(np.uint8).any()


@pytest.mark.parametrize("size", [*range(1, 18), 24, 64, 65])
def test_quarter_turns_of_every_item_size(target, size):
    for shape in [*itertools.product((1, 3, 15, 16, 17, 63, 64, 65, 130), repeat=2), (9, 8000)]:
        for axis in (0, 1):
            check(noise(f"V{size}", shape).T, axis)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "f8"])
@pytest.mark.parametrize("channels", [2, 3, 4, 5])
def test_every_order_of_an_images_axes(target, dtype, channels):
    for shape in ((70, 131, channels), (channels, 131, 70)):
        image = noise(dtype, shape)
        for order in itertools.permutations(range(3)):
            for axes in ((), 0, 1, 2, (1, 2), None):
                check(image.transpose(order), axes)
                check(image[1:, 2:, :-1].transpose(order), axes)


@pytest.mark.parametrize("dtype", ["u1", "i2", "V3", "f4", "f8"])
@pytest.mark.parametrize(
    "shape", [(1024, 70), (1024, 800), (3072, 67), (256, 4, 45), (64, 16, 700), (1024, 9, 5)]
)
def test_steps_that_are_powers_of_two(target, dtype, shape):
    volume = noise(dtype, shape[::-1]).T
    for axes in (0, 1, None):
        check(volume, axes)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_split_over_threads(target, eager_threads, order):
    for shape in ((90, 300, 3), (4, 90, 300), (40, 8, 256)):
        check(noise("u2", shape).transpose(order), (0, 2))


@settings(max_examples=150)
@given(st.data(), st.sampled_from(["u1", "u2", "u4", "u8", "V3", "V12"]))
def test_any_transposed_crop(target, data, dtype):
    shape = data.draw(st.permutations([data.draw(st.integers(1, n)) for n in (140, 70, 6, 3)]))
    steps = data.draw(st.tuples(*[st.sampled_from([1, 1, 1, -1, 2, 3])] * 4))
    x = noise(dtype, shape)[tuple(slice(None, None, step) for step in steps)]
    x = x.transpose(data.draw(st.permutations(range(4))))
    axes = tuple(data.draw(st.sets(st.integers(0, 3))))
    check(x, axes)
    out = np.zeros([n + 1 for n in x.shape], x.dtype)[1:, 1:, 1:, 1:]
    assert_identical(flip(x, axes, out=out), np.flip(x, axes))


@pytest.mark.parametrize("shape", [(300, 300), (300, 300, 3)])
def test_a_square_image_turned_onto_itself(target, eager_threads, shape):
    image = noise("u1", shape)
    expected = np.rot90(image).copy()
    assert_identical(flip(image.swapaxes(0, 1), 0, out=image), expected)


@pytest.mark.parametrize("dtype", ["u1", "u2", "V3", "f8"])
def test_broadcast_rows(target, dtype):
    for length in (1, 7, 8, 33, 700):
        check(np.broadcast_to(noise(dtype, (70, 1)), (70, length)), None)
        check(np.broadcast_to(noise(dtype, (1, length)), (70, length)), None)


@pytest.mark.parametrize(
    ("shape", "order", "axes"),
    [
        *[((1801, 3907, 3), (0, 1, 2), axis) for axis in (0, 1, 2, None)],
        *[((1801, 3907, 3), (2, 0, 1), axes) for axes in (0, (0, 2))],
        *[((3, 1801, 3907), (1, 2, 0), axes) for axes in (2, (1, 2))],
    ],
)
def test_outputs_large_enough_to_be_streamed(target, shape, order, axes):
    check(noise("u1", shape).transpose(order), axes)
