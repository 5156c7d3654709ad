"""Cutting a call into dispatches that fit a device's limits. Pure arithmetic: no GL here.

A piece is any range of the result's flat indexes. It binds only the window of each buffer that it
touches, and its shader counts from there, so 32-bit indexes serve arrays of any size.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ufuncs.gpu._shader import GROUP_SIZE, VECTOR_BYTES, lanes_for

ALIGNMENT = 256  # of a window's start: the most that OpenGL lets a driver demand
_INDEX_LIMIT = 2**31  # see take_coordinate in locate.glsl


class Axis(NamedTuple):
    extent: int
    stride: int  # in elements


class Walk(NamedTuple):
    """The elements of a buffer that the result's indexes map to. Axes run outermost first."""

    itemsize: int
    origin: int
    axes: tuple[Axis, ...]


class Window(NamedTuple):
    """A range of a buffer, in bytes."""

    offset: int
    size: int


class Region(NamedTuple):
    """The smallest box of a walk that holds a range of indexes."""

    first_index: int
    walk: Walk  # its origin counts from the start of the window
    window: Window


class DevicePiece(NamedTuple):
    """One dispatch."""

    base: int  # the index at the start of the first chunk
    begin: int
    end: int
    groups: int
    windows: dict[int, Window]  # of the results and of packed inputs, by item size
    regions: list[Region]  # one for each walk


def coalesce(itemsize: int, origin: int, shape: Sequence[int], strides: Sequence[int]) -> Walk:
    """The walk with the fewest axes that visits the same elements in the same order."""
    axes: list[Axis] = []
    for extent, stride in zip(shape, strides, strict=True):
        if axes and axes[-1].stride == extent * stride:
            axes[-1] = Axis(axes[-1].extent * extent, stride)
        elif extent != 1:
            axes.append(Axis(extent, stride))
    return Walk(itemsize, origin, tuple(axes) or (Axis(1, 0),))


def split(
    size: int, itemsizes: Collection[int], walks: Sequence[Walk], block_bytes: int, groups: int
) -> Iterator[DevicePiece]:
    """Pieces that cover `size` elements, within `block_bytes` a window and `groups` a dispatch."""
    lanes = lanes_for(itemsizes)
    most = min(block_bytes // ALIGNMENT * ALIGNMENT // max(itemsizes), groups * GROUP_SIZE * lanes)
    pending = [(begin, min(begin + most, size)) for begin in reversed(range(0, size, most))]
    while pending:
        begin, end = pending.pop()
        regions = [_region(walk, begin, end) for walk in walks]
        cut = next((_middle(r) for r in regions if not _fits(r, block_bytes)), None)
        if cut is not None:
            pending += [(cut, end), (begin, cut)]
            continue
        base, stop = begin // lanes * lanes, -(-end // lanes) * lanes
        windows = {itemsize: _window(base, stop, itemsize) for itemsize in itemsizes}
        yield DevicePiece(
            base, begin, end, -((base - stop) // (GROUP_SIZE * lanes)), windows, regions
        )


def axis_rows(walk: Walk) -> list[tuple[int, int, int, int]]:
    """The axes as locate.glsl reads them."""
    rows = []
    for extent, stride in [*reversed(walk.axes), Axis(1, 0)][: max(2, len(walk.axes))]:
        shift = (extent - 1).bit_length()
        rows.append((extent, 2**32 * (2**shift - extent) // extent + 1, shift, stride))
    return rows


def _window(begin: int, end: int, itemsize: int) -> Window:
    offset = begin * itemsize // ALIGNMENT * ALIGNMENT
    return Window(offset, -((offset - end * itemsize) // VECTOR_BYTES) * VECTOR_BYTES)


def _region(walk: Walk, begin: int, end: int) -> Region:
    # Pass over the outer axes on which the whole range has one coordinate.
    axes = list(walk.axes)
    origin, first_index = walk.origin, 0
    inner = math.prod(axis.extent for axis in axes)
    while True:
        extent, stride = axes.pop(0)
        inner //= extent
        low, high = (begin - first_index) // inner, (end - 1 - first_index) // inner
        origin += low * stride
        first_index += low * inner
        if low != high or not axes:
            break
    axes.insert(0, Axis(high - low + 1, stride))

    reaches = [(extent - 1) * stride for extent, stride in axes]
    lowest = origin + sum(reach for reach in reaches if reach < 0)
    highest = origin + sum(reach for reach in reaches if reach > 0)
    window = _window(lowest, highest + 1, walk.itemsize)
    origin -= window.offset // walk.itemsize
    return Region(first_index, Walk(walk.itemsize, origin, tuple(axes)), window)


def _volume(region: Region) -> int:
    return math.prod(axis.extent for axis in region.walk.axes)


def _fits(region: Region, block_bytes: int) -> bool:
    return region.window.size <= block_bytes and _volume(region) < _INDEX_LIMIT


def _middle(region: Region) -> int:
    """The index that halves the outermost axis. One element always fits, so cutting ends."""
    extent = region.walk.axes[0].extent
    return region.first_index + extent // 2 * (_volume(region) // extent)
