"""`concatenate` and its kin, as a new array that is filled slice by slice."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ufuncs._engine.planning.views import Lengths
from ufuncs._engine.typing.graph import DType
from ufuncs._fuse.rules import DECLINED, Array, Arrays, DTypeLike, Int, IntList, Ints
from ufuncs._fuse.rules.forms import dtype_of
from ufuncs._fuse.rules.making import empty_like
from ufuncs._tape.operations import ASSIGN, spelling_of
from ufuncs._tape.recorder import blank, is_large, record


def _axes_of_result(layouts: set[tuple[tuple[bool, int], ...]]) -> list[int]:
    """From the outermost on. Each layout says of each axis whether it is long, and its stride.

    An axis moves outwards past another only if it has the longer stride in every part in which
    both are long. That is NumPy's insertion sort, and it stops at the first axis that objects.
    """
    order: list[int] = []
    for axis in range(len(next(iter(layouts)))):
        position = len(order)
        for earlier in reversed(range(len(order))):
            pairs = [(layout[axis], layout[order[earlier]]) for layout in layouts]
            votes = [abs(own[1]) > abs(other[1]) for own, other in pairs if own[0] and other[0]]
            if votes and not all(votes):
                break
            position = earlier if votes else position
        order.insert(position, axis)
    return order


class _Joint(NamedTuple):
    """The result of joining some arrays, and where each goes in it."""

    shape: Lengths
    dtype: DType
    axes: list[int]
    keys: list[tuple[Any, ...]]


@functools.lru_cache(256, typed=True)
def _joint(
    parts: tuple[tuple[Lengths, Lengths, DType, object], ...], axis: int, dtype: DType | None
) -> _Joint | None:
    """Each part is a shape, strides, a dtype and its spelling."""
    shapes, strides, dtypes, _ = map(list, zip(*parts, strict=True))
    if not -len(shapes[0]) <= axis < len(shapes[0]):
        return None
    axis %= len(shapes[0])
    if len({(shape[:axis], shape[axis + 1 :], len(shape)) for shape in shapes}) > 1:
        return None
    wanted = dtypes if dtype is None else [*dtypes, dtype]
    if any(own.kind not in "biuf" for own in wanted) and len({own.str for own in wanted}) > 1:
        return None
    dtype = np.result_type(*dtypes) if dtype is None else dtype
    if not all(np.can_cast(own, dtype, "same_kind") for own in dtypes):
        return None
    layouts = {
        tuple(zip([length != 1 for length in shape], own, strict=True))
        for shape, own in zip(shapes, strides, strict=True)
    }
    ends = [0, *itertools.accumulate(shape[axis] for shape in shapes)]
    keys = [(*[slice(None)] * axis, slice(*pair)) for pair in itertools.pairwise(ends)]
    shape = (*shapes[0][:axis], ends[-1], *shapes[0][axis + 1 :])
    return _Joint(shape, dtype, _axes_of_result(layouts), keys)


def filled_from(result: Any, keys: Sequence[Any], parts: Sequence[Any]) -> Any:
    """A new array, with each part assigned to its key."""
    for key, part in zip(keys, parts, strict=True) if result is not DECLINED else ():
        if part.size and record(ASSIGN, (part,), (result[key],), is_part=True) is DECLINED:
            return DECLINED
    return result


def concatenate(parts: Arrays, /, axis: Int = 0, *, dtype: DTypeLike | None = None) -> Any:
    described = tuple([(x.shape, x.strides, x.dtype, spelling_of(x.dtype)) for x in parts])
    joint = _joint(described, int(axis), None if dtype is None else dtype_of(dtype))
    return filled_from(blank(*joint[:3], False), joint.keys, parts) if joint else DECLINED


def stack(parts: Arrays, /, axis: Int = 0, *, dtype: DTypeLike | None = None) -> Any:
    ndim = parts[0].ndim + 1
    if not -ndim <= axis < ndim or any(x.shape != parts[0].shape for x in parts):
        return DECLINED
    key = (*[slice(None)] * (int(axis) % ndim), None)
    return concatenate([x[key] for x in parts], axis, dtype=dtype)


def hstack(parts: Arrays, /) -> Any:
    return concatenate(parts, int(parts[0].ndim > 1))


def vstack(parts: Arrays, /) -> Any:
    return concatenate([x[None] if x.ndim < 2 else x for x in parts])


def dstack(parts: Arrays, /) -> Any:
    keys = {1: (None, ..., None), 2: (..., None)}
    return concatenate([x[keys[x.ndim]] if x.ndim < 3 else x for x in parts], 2)


def column_stack(parts: Arrays, /) -> Any:
    return concatenate([x[:, None] if x.ndim < 2 else x for x in parts], 1)


def roll(x: Array, /, shift: Int | Ints | IntList, axis: Int | Ints | IntList | None = None) -> Any:
    if axis is None:
        rolled = roll(x.reshape(-1), shift, 0) if x.flags.c_contiguous else DECLINED
        return rolled if rolled is DECLINED else rolled.reshape(x.shape)
    shifts, axes = (
        tuple(own) if isinstance(own, tuple | list) else (own,) for own in (shift, axis)
    )
    if not is_large(x.size) or not (moves := _moves(x.shape, shifts, axes)):
        return DECLINED
    return filled_from(empty_like(x), moves[1], [x[source] for source in moves[0]])


@functools.lru_cache(256)
def _moves(shape: Lengths, shifts: Lengths, axes: Lengths) -> list[Sequence[Any]] | None:
    """The keys of the blocks that `roll` copies, and those of their places in the result."""
    if len(shifts) != len(axes) or not all(-len(shape) <= own < len(shape) for own in axes):
        return None
    if any(abs(int(own)) >= 1 << 31 for own in shifts):
        return None
    totals = [0] * len(shape)
    for own_axis, own_shift in zip(axes, shifts, strict=True):
        totals[own_axis] += int(own_shift)
    moves = [
        [(slice(-n), slice(n, None)), (slice(-n, None), slice(n))] if n else [(slice(None),) * 2]
        for n in map(int.__mod__, totals, shape)
    ]
    return [*zip(*[zip(*own, strict=True) for own in itertools.product(*moves)], strict=True)]
