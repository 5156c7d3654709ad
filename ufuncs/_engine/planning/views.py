"""The geometry of strided views: which element of one view is which of another.

A space is a box of indices, given by its lengths. All else is an affine function of those indices.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

Lengths: TypeAlias = tuple[int, ...]
Affine: TypeAlias = tuple[int, ...]  # a constant, and then a factor for each axis of a space
Mapping: TypeAlias = tuple[Affine, ...]  # the index along each axis of an array or another space
Part: TypeAlias = tuple[Lengths, Mapping]  # a space, and where it lies in a larger one

_MOST_WORK = 2000  # for np.shares_memory, whose problem is NP-complete


class View(NamedTuple):
    """An array within the buffer of memory that has this slot. Offset and strides are in bytes."""

    slot: int
    offset: int
    shape: Lengths
    strides: tuple[int, ...]
    itemsize: int


class Inside(NamedTuple):
    """The elements that were sought are those of a view at `mapping`, from their byte `byte` on."""

    mapping: Mapping
    byte: int


@functools.lru_cache(256)
def whole(shape: Lengths) -> Part:
    """The space of all elements of an array. No space has an axis of length 1."""
    kept = [axis for axis, length in enumerate(shape) if length != 1]
    rows = [(0, *[int(axis == other) for other in kept]) for axis in range(len(shape))]
    return tuple([shape[axis] for axis in kept]), tuple(rows)


def substitute(affine: Affine, mapping: Mapping) -> Affine:
    """An affine function of the indices that `mapping` gives, as one of the mapping's own."""
    total = [0] * len(mapping[0]) if mapping else [0]
    total[0] = affine[0]
    for factor, row in zip(affine[1:], mapping, strict=True):
        if factor:
            for position, term in enumerate(row):
                total[position] += factor * term
    return tuple(total)


def compose(outer: Mapping, inner: Mapping) -> Mapping:
    return tuple([substitute(row, inner) for row in outer])


def broadcast_mapping(shape: Lengths, mapping: Mapping) -> Mapping:
    """The indices into an operand of this shape, given those into the result."""
    if len(shape) == len(mapping) and 1 not in shape:
        return mapping
    ending = zip(shape, mapping[len(mapping) - len(shape) :], strict=True)
    return tuple([row if length != 1 else (0,) * len(row) for length, row in ending])


@functools.lru_cache(1024)
def address_of(view: View, mapping: Mapping) -> Affine:
    """The address of the element that is broadcast to each index of `mapping`."""
    strides = [stride * (n != 1) for n, stride in zip(view.shape, view.strides, strict=True)]
    return substitute((view.offset, *[0] * (len(mapping) - len(strides)), *strides), mapping)


def extremes(affine: Affine, lengths: Lengths) -> tuple[int, int]:
    low = high = affine[0]
    for factor, length in zip(affine[1:], lengths, strict=True):
        if factor < 0:
            low += factor * (length - 1)
        else:
            high += factor * (length - 1)
    return low, high


class _Unread:
    """Gives NumPy a view's addresses, at which there is no memory."""

    def __init__(self, view: View, start: int) -> None:
        self.__array_interface__ = {
            "version": 3,
            "data": (view.offset - start + 64, True),
            "shape": view.shape,
            "strides": view.strides,
            "typestr": f"|V{view.itemsize}",
        }


@functools.lru_cache(4096)
def overlap(a: View, b: View) -> bool:
    """Whether two views of one buffer may have a byte in common."""
    (a_low, a_high), (b_low, b_high) = (extremes((x.offset, *x.strides), x.shape) for x in (a, b))
    if a_high + a.itemsize <= b_low or b_high + b.itemsize <= a_low:
        return False
    if a.offset == b.offset:
        return True
    arrays = [np.asarray(_Unread(view, min(a_low, b_low))) for view in (a, b)]
    try:
        return np.shares_memory(*arrays, _MOST_WORK)  # type: ignore[call-arg, arg-type]
    except np.exceptions.TooHardError:
        return True


class _Digit(NamedTuple):
    """One axis of a view, as a digit of its addresses. Axis -1 is the bytes of an element."""

    axis: int
    length: int
    stride: int  # positive
    period: int  # the stride of the next axis outwards, or 0


@functools.lru_cache(256)
def _digits_of(view: View) -> tuple[int, list[_Digit]]:
    """The lowest address, and the digits from the outermost on."""
    axes = [axis for axis, length in enumerate(view.shape) if length != 1]
    digits, period = [], 0
    for axis in sorted(axes, key=lambda axis: -abs(view.strides[axis])):
        digits.append(_Digit(axis, view.shape[axis], abs(view.strides[axis]), period))
        period = abs(view.strides[axis])
    lowest, _ = extremes((view.offset, *view.strides), view.shape)
    return lowest, [*digits, _Digit(-1, view.itemsize, 1, period)]


def _digit_values(address: int, digits: Sequence[_Digit]) -> list[int]:
    values = []
    for digit in digits:
        value, address = divmod(address, digit.stride)
        values.append(value)
    return values


def locate(lengths: Lengths, address: Affine, size: int, view: View) -> Inside | list[Part] | None:
    """Find the items of `size` bytes at `address` among the elements of a view that was written.

    None means that the view has none of their bytes. A list has parts of the space, for each of
    which the answer may be simpler. It is empty if no such parts are known.

    Each axis of a written view steps past all that lies within it, so an address has one spelling
    in its digits. The first two addresses along each axis suggest an affine function for each
    digit. Those functions add up to `address` everywhere, so they are right if they stay in range.
    """
    lowest, digits = _digits_of(view)
    first = _digit_values(address[0] - lowest, digits)
    seconds = [_digit_values(address[0] - lowest + stride, digits) for stride in address[1:]]
    rows = [(start, *[second[n] - start for second in seconds]) for n, start in enumerate(first)]
    byte, *byte_steps = rows[-1]
    strays = [
        (digit, row)
        for digit, row in zip(digits[:-1], rows, strict=False)
        if not _is_within(extremes(row, lengths), digit.length)
    ]
    if any(byte_steps) or not 0 <= byte <= view.itemsize - size:
        strays.append((digits[-1]._replace(length=1), rows[-1]))
    if not strays:
        mapping = [(0,) * len(address)] * len(view.shape)
        for digit, row in zip(digits[:-1], rows, strict=False):
            mirrored = (digit.length - 1 - row[0], *[-factor for factor in row[1:]])
            mapping[digit.axis] = row if view.strides[digit.axis] > 0 else mirrored
        return Inside(tuple(mapping), byte)
    if not overlap(View(view.slot, address[0], lengths, address[1:], size), view):
        return None
    return _parts_for(lengths, *strays[-1], size if strays[-1][0].axis < 0 else 0)


def _is_within(bounds: tuple[int, int], length: int) -> bool:
    return bounds[0] >= 0 and bounds[1] < length


def _parts_for(lengths: Lengths, digit: _Digit, row: Affine, size: int) -> list[Part]:
    """Divide a space so that a digit, which now leaves its range, may stay in it or out of it."""
    moving = [axis for axis in range(len(lengths)) if row[1 + axis]]
    for axis in sorted(moving, key=lambda axis: -abs(row[1 + axis]) * lengths[axis]):
        length, step = lengths[axis], row[1 + axis] * digit.stride
        turn = digit.period // math.gcd(digit.period, step)  # after which the digit repeats
        if 1 < turn < length:
            if length % turn:
                return cut(lengths, axis, [length - length % turn])
            return [_split(lengths, axis, turn)]
        if size:  # each byte of an element needs a shift of its own
            return cut(lengths, axis, [1])
        low, high = extremes((*row[: 1 + axis], 0, *row[2 + axis :]), lengths)
        start, end = (high if step > 0 else low) * digit.stride, digit.length * digit.stride
        edges = [0, end, digit.period, digit.period + end, end - digit.period]
        if step > 0:
            crossings = [-((start - edge) // step) for edge in edges if edge > start]
        else:
            crossings = [(start - edge) // -step + 1 for edge in edges if edge <= start]
        if (position := min(crossings, default=length)) < length:
            return cut(lengths, axis, [position])
    return []


def _split(lengths: Lengths, axis: int, inner: int) -> Part:
    """The same space, with one axis as two."""
    split, rows = whole((*lengths[:axis], lengths[axis] // inner, inner, *lengths[axis + 1 :]))
    joined = substitute((0, inner, 1), rows[axis : axis + 2])
    return split, (*rows[:axis], joined, *rows[axis + 2 :])


def cut(lengths: Lengths, axis: int, positions: Sequence[int]) -> list[Part]:
    """The parts of a space that lie between positions along an axis."""
    parts = []
    for start, stop in zip([0, *positions], [*positions, lengths[axis]], strict=True):
        own, rows = whole((*lengths[:axis], stop - start, *lengths[axis + 1 :]))
        parts.append((own, (*rows[:axis], (start, *rows[axis][1:]), *rows[axis + 1 :])))
    return parts


def covers(outer: View, inner: View) -> bool:
    """Whether a written view is known to hold every byte of another view."""
    if outer == inner:
        return True
    lengths, mapping = whole(inner.shape)
    address = address_of(inner, mapping)
    if isinstance(locate(lengths, address, inner.itemsize, outer), Inside):
        return True
    lowest, digits = _digits_of(outer)
    if any(digit.length * digit.stride != digit.period for digit in digits[1:]):
        return False
    low, high = extremes(address, lengths)  # the outer view has no gaps, so its ends decide
    return lowest <= low and high + inner.itemsize <= lowest + digits[0].length * digits[0].stride


def overwrites(written: View, read: View) -> bool:
    """Whether a call would write an operand at other indices than it reads."""
    return read.slot == written.slot and read != written and overlap(read, written)


def packed_strides(shape: Lengths, itemsize: int) -> tuple[int, ...]:
    """Those of a new array in C order."""
    strides = [itemsize] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * (shape[axis] or 1)
    return tuple(strides)


def is_contiguous(view: View) -> bool:
    return coalesced(view.shape, view.strides) == [(math.prod(view.shape), view.itemsize)]


def flat(view: View) -> View:
    """A contiguous view with one axis."""
    return view._replace(shape=(math.prod(view.shape),), strides=(view.itemsize,))


def with_an_axis(view: View) -> View:
    """A mapping has a row for each axis, and one with no rows would not tell of its own space."""
    return view if view.shape else flat(view)


def axes_in_memory(view: View) -> tuple[int, ...]:
    """Those of length 1 left out, from the outermost on."""
    return tuple([digit.axis for digit in _digits_of(view)[1][:-1]])


def coalesced(lengths: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]]:
    """The lengths and strides of the fewest axes that visit the same addresses in one order."""
    axes: list[tuple[int, int]] = []
    for length, stride in zip(lengths, strides, strict=True):
        if axes and axes[-1][1] == length * stride:
            axes[-1] = axes[-1][0] * length, stride
        elif length != 1:
            axes.append((length, stride))
    return axes or [(1, 0)]


@functools.lru_cache(1024)
def can_be_reshaped(shape: Lengths, strides: Lengths, new_shape: Lengths) -> bool:
    """Whether any strides show the same elements in C order under a new shape."""
    runs = [length for length, _ in coalesced(shape, strides)]
    length = runs.pop()
    for new_length in reversed(new_shape):
        if length == 1 and new_length > 1:
            length = runs.pop()
        if length % new_length:
            return False
        length //= new_length
    return True
