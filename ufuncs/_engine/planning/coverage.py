"""Whether some spaces, mapped into an array, reach all of its elements.

NumPy reports an error in any element, used or not. So a call that is computed only where its value
is needed must be needed everywhere, or else run once more.
"""

from collections.abc import Iterable

from ufuncs._engine.planning.views import Affine, Lengths, Part, extremes

_LONGEST_AXIS = 1 << 22  # whose indices are kept as the bits of an integer
_ALL = -1


def reach_all(shape: Lengths, parts: Iterable[Part]) -> bool:
    """False may also mean that it is too hard to tell."""
    boxes = []
    for lengths, mapping in parts:
        # Where each axis of the space moves along one axis of the array, the indices form a box.
        if all(sum(map(bool, column)) < 2 for column in list(zip(*mapping, strict=True))[1:]):
            box = [_indices(row, lengths, n) for row, n in zip(mapping, shape, strict=True)]
            if box.count(_ALL) == len(box):
                return True
            boxes.append(box)
    return _fill(boxes, shape, 0)


def _indices(row: Affine, lengths: Lengths, length: int) -> int:
    """The values that an index takes, as bits."""
    moves = sorted((abs(step), count) for step, count in zip(row[1:], lengths, strict=True) if step)
    lowest, _ = extremes(row, lengths)
    reach = 1
    for step, count in moves:
        reach += step * (count - 1) if step <= reach else 0
    if lowest == 0 and reach == length:
        return _ALL
    if length > _LONGEST_AXIS:
        return 0
    bits = 1 << lowest
    for step, count in moves:
        done = 1
        while done < count:
            more = min(done, count - done)
            bits, done = bits | bits << more * step, done + more
    return bits


def _fill(boxes: list[list[int]], shape: Lengths, axis: int) -> bool:
    """Group the indices of an axis by the boxes that hold them. Each group must fill the rest."""
    if not boxes or axis == len(shape):
        return bool(boxes)
    if shape[axis] > _LONGEST_AXIS:
        return _fill([box for box in boxes if box[axis] == _ALL], shape, axis + 1)
    groups = [(1 << shape[axis]) - 1]
    for bits in {box[axis] for box in boxes}:
        groups = [part for group in groups for part in (group & bits, group & ~bits) if part]
    return all(
        _fill([box for box in boxes if box[axis] & group], shape, axis + 1) for group in groups
    )
