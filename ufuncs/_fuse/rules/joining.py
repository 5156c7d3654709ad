"""`concatenate` and its kin, as a new array that is filled slice by slice."""

import functools
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ufuncs._core import lazy
from ufuncs._core.lazy import Lazy
from ufuncs._fuse.rules.table import DECLINED, rule_for, run_rebound

_MOST_PARTS = 32

run_rebound(np.hstack, np.vstack, np.column_stack, np.append, np.roll, np.tile, np.pad)


@functools.lru_cache(256)
def _axes_of_result(layouts: frozenset[tuple[tuple[bool, int], ...]]) -> list[int]:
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
        and 0 < len(parts) <= _MOST_PARTS
        and all(x.__class__ is np.ndarray for x in parts)
        and any(isinstance(x, Lazy) for x in parts)
    )


@rule_for(np.concatenate, starts_with_stand_in=False)
def _concatenate(
    parts: Any,
    /,
    axis: Any = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Any:
    if out is not None or casting == "same_value" or not _are_parts(parts):
        return DECLINED
    shapes = [x.shape for x in parts]
    axis = normalize_axis_index(axis, len(shapes[0]))
    if len({(shape[:axis], shape[axis + 1 :], len(shape)) for shape in shapes}) > 1:
        return DECLINED
    dtypes = [x.dtype for x in parts]
    dtype = np.result_type(*dtypes) if dtype is None else np.dtype(dtype)
    if not all(np.can_cast(own, dtype, casting) for own in dtypes):
        return DECLINED
    if dtype.kind not in "biuf" and any(own != dtype for own in dtypes):
        return DECLINED
    layouts = frozenset(
        tuple(zip([length != 1 for length in shape], x.strides, strict=True))
        for shape, x in zip(shapes, parts, strict=True)
    )
    shape = (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])
    result = lazy.blank(shape, dtype, _axes_of_result(layouts), False)
    start, before = 0, (slice(None),) * axis
    for x, own in zip(parts if result is not DECLINED else (), shapes, strict=False):
        result[(*before, slice(start, start + own[axis]))] = x
        start += own[axis]
    return result


@rule_for(np.stack, starts_with_stand_in=False)
def _stack(parts: Any, /, axis: Any = 0, **options: Any) -> Any:
    if not _are_parts(parts) or len({x.shape for x in parts}) > 1:
        return DECLINED
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    key = (slice(None),) * axis + (None,)
    return _concatenate([x[key] for x in parts], axis, **options)


@rule_for(np.dstack, starts_with_stand_in=False)
def _dstack(parts: Any, /) -> Any:
    if not _are_parts(parts):
        return DECLINED
    keys = {0: (None, None, None), 1: (None, ..., None), 2: (..., None)}
    return _concatenate([x[keys[x.ndim]] if x.ndim < 3 else x for x in parts], 2)
