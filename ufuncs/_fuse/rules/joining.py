"""`concatenate` and its kin, as a new array that is filled slice by slice."""

import functools
import itertools
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ufuncs._core import lazy
from ufuncs._engine.typing.graph import DType
from ufuncs._fuse.rules.table import DECLINED, as_dtype, rule_for, run_rebound
from ufuncs._tape.operations import spelling_of

_MOST_PARTS = 32
Lengths = tuple[int, ...]

run_rebound(np.hstack, np.vstack, np.column_stack, np.append, np.roll, np.tile, np.pad)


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


def _are_parts(parts: Any) -> bool:
    return (
        type(parts) in (list, tuple)
        and len(parts) <= _MOST_PARTS
        and {x.__class__ for x in parts} == {np.ndarray}
        and set(map(type, parts)) != {np.ndarray}
    )


class _Joint(NamedTuple):
    """The result of joining some arrays, and where each goes in it."""

    shape: tuple[int, ...]
    dtype: DType
    axes: list[int]
    keys: list[tuple[Any, ...]]


@functools.lru_cache(256, typed=True)
def _joint(
    parts: tuple[tuple[Lengths, Lengths, DType, object], ...],
    axis: int,
    is_new_axis: bool,
    dtype: Any,
    casting: Any,
) -> _Joint | None:
    """Each part is a shape, strides, a dtype and its spelling."""
    shapes, strides, dtypes, _ = map(list, zip(*parts, strict=True))
    axis = normalize_axis_index(axis, len(shapes[0]) + is_new_axis)
    if is_new_axis:
        shapes = [(*own[:axis], 1, *own[axis:]) for own in shapes]
        strides = [(*own[:axis], 0, *own[axis:]) for own in strides]
    if len({(shape[:axis], shape[axis + 1 :], len(shape)) for shape in shapes}) > 1:
        return None
    dtype = np.result_type(*dtypes) if dtype is None else as_dtype(dtype)
    if casting == "same_value" or not all(np.can_cast(own, dtype, casting) for own in dtypes):
        return None
    if dtype.kind not in "biuf" and any(own != dtype for own in dtypes):
        return None
    layouts = {
        tuple(zip([length != 1 for length in shape], own, strict=True))
        for shape, own in zip(shapes, strides, strict=True)
    }
    ends = [0, *itertools.accumulate(shape[axis] for shape in shapes)]
    places = ends[:-1] if is_new_axis else itertools.starmap(slice, itertools.pairwise(ends))
    keys = [(*[slice(None)] * axis, place, ...) for place in places]
    shape = (*shapes[0][:axis], ends[-1], *shapes[0][axis + 1 :])
    return _Joint(shape, dtype, _axes_of_result(layouts), keys)


def _join(
    is_new_axis: bool,
    parts: Any,
    /,
    axis: Any = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Any:
    if out is not None or not _are_parts(parts):
        return DECLINED
    described = tuple([(x.shape, x.strides, x.dtype, spelling_of(x.dtype)) for x in parts])
    joint = _joint(described, operator.index(axis), is_new_axis, dtype, casting)
    result = lazy.blank(*joint[:3], False) if joint else DECLINED
    for key, x in zip(joint.keys, parts, strict=True) if joint and result is not DECLINED else ():
        result[key] = x
    return result


stack = rule_for(np.stack, starts_with_stand_in=False)(functools.partial(_join, True))
_concatenate = rule_for(np.concatenate, starts_with_stand_in=False)(functools.partial(_join, False))


@rule_for(np.dstack, starts_with_stand_in=False)
def _dstack(parts: Any, /) -> Any:
    if not _are_parts(parts):
        return DECLINED
    keys = {0: (None, None, None), 1: (None, ..., None), 2: (..., None)}
    return _concatenate([x[keys[x.ndim]] if x.ndim < 3 else x for x in parts], 2)
