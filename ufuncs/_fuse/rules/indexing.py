"""Arrays as indices: look-ups in a table, masks, and `unravel_index`."""

import functools
import math
import sys
from typing import Any, Literal

import numpy as np

from ufuncs._cpu.masks import move_indexed, move_masked
from ufuncs._engine.planning.views import coalesced
from ufuncs._engine.typing import functions
from ufuncs._engine.typing.graph import Graph, Value
from ufuncs._engine.typing.operands import cast
from ufuncs._fuse.rules import DECLINED, AnyArray, Array, Int, IntList, Ints, Number, joining
from ufuncs._fuse.rules.forms import is_known_array, is_number
from ufuncs._fuse.rules.making import assign, copied
from ufuncs._fuse.rules.shapes import is_in_c_order
from ufuncs._fuse.rules.ufunc_calls import operation_of
from ufuncs._tape.operations import LOOK_UP, Unary
from ufuncs._tape.recorder import (
    barrier,
    decline,
    free_memory,
    is_large,
    is_settled,
    made_at_once,
    may_share_memory,
    record,
)
from ufuncs._tape.signature import Order

_MOST_COLUMNS = 4  # of a table, such as a palette
_MOST_INDICES = 4  # arrays in one key
_SPARSE = 48  # NumPy skips through a mask with fewer true values than one in so many
_SAVED_AN_INDEX = 2  # nanoseconds
_INDEX = np.dtype(np.intp)


def _is_ndarray(x: Any) -> bool:
    return type(x) is np.ndarray and is_known_array(x)


def _taken_now(table: Any, indices: Any) -> Any:
    """`take` moves whole rows, and is many times as quick as NumPy's indexing."""
    is_packed = table.flags.c_contiguous and table.flags.aligned  # or else `take` copies it all
    if not (is_packed and np.can_cast(indices.dtype, _INDEX)):
        return DECLINED
    if not (is_settled(table) and is_settled(indices)):
        barrier("rows of a table are copied at once")
    free_memory()
    return made_at_once("take", _SAVED_AN_INDEX * indices.size, table.take, indices, 0)


def _look_up(table: Any, indices: Any) -> Any:
    """In C order. A few columns are each looked up by themselves, and then interleaved."""
    if not table.size:
        return DECLINED
    if table.ndim == 1:
        return record(LOOK_UP, (table, indices), consumes=True)
    if not table.dtype.isnative:
        return DECLINED
    has_few_columns = table.ndim == 2 and table.shape[1] <= _MOST_COLUMNS
    row = table.nbytes // len(table)
    if not has_few_columns or row > 8 or (row in (4, 8) and is_settled(indices)):
        return _taken_now(table, indices)
    columns = []
    for column in table.T:
        columns.append(record(LOOK_UP, (column, indices)))
        if columns[-1] is DECLINED:
            return DECLINED
    return joining.stack(columns, -1)


def take(table: Array, /, indices: Array, axis: Int | None = None) -> Any:
    is_first_axis = axis == 0 or (table.ndim == 1 and axis in (None, -1))
    if not is_first_axis or indices.dtype.kind == "b" or not np.can_cast(indices.dtype, _INDEX):
        return DECLINED
    return _look_up(table, indices)


def _under_mask(x: Any, key: Any) -> tuple[Any, Any] | None:
    """For a key that starts with a mask: a view of `x`, and a mask of its leading axes."""
    is_on_host = isinstance(x, np.ndarray)
    mask, *rest = key if type(key) is tuple and key and is_on_host else (key,)
    if not (is_known_array(x) and is_known_array(mask)) or mask.dtype != np.bool_:
        return None
    if mask.shape != (x.shape[: mask.ndim] if is_on_host else x.shape):
        return None
    lengths = x.shape[mask.ndim :]
    if len(rest) > len(lengths) or not all(map(_is_within, rest, lengths)):
        return None
    return (x[(slice(None),) * mask.ndim + tuple(rest)] if rest else x), mask


def _is_within(item: Any, length: int) -> bool:
    if type(item) is slice:
        return item.step is None and all(
            type(x) in (int, type(None)) for x in (item.start, item.stop)
        )
    return type(item) is int and -length <= item < length


def _flat_pair(x: Any, mask: Any) -> tuple[Any, Any] | None:
    """Views with one axis, if our loops take ``x[mask]``."""
    if not (_is_ndarray(x) and _is_ndarray(mask) and x.shape == mask.shape and is_large(x.size)):
        return None
    [(_, stride), *others] = coalesced(x.shape, x.strides)
    if others or stride % x.itemsize or not (x.flags.aligned and mask.flags.c_contiguous):
        return None
    return x.reshape(-1), mask.reshape(-1)


def _flat_indices(x: Any, key: Any) -> tuple[Any, ...] | None:
    """Views with one axis, if the key has an array of one shape for each axis of `x`."""
    if not (type(key) is tuple and all(map(_is_ndarray, (x, *key))) and x.flags.aligned):
        return None
    if not 2 <= len(key) == x.ndim <= _MOST_INDICES or not is_large(key[0].size):
        return None
    for own in key:
        is_in_order = own.ndim == 1 or own.flags.c_contiguous  # the result lies as the indices do
        if (own.dtype, own.shape) != (_INDEX, key[0].shape) or not (
            is_in_order and own.flags.aligned
        ):
            return None
    return tuple([own.reshape(-1) for own in key])


def _gather_by(x: Any, indices: tuple[Any, ...], shape: tuple[int, ...]) -> Any:
    if not all(map(is_settled, (x, *indices))):
        barrier("arrays of indices are followed at once")
    free_memory()
    picked = np.empty(shape, x.dtype)
    saved = _SAVED_AN_INDEX * picked.size
    is_done = made_at_once("x[i, j]", saved, move_indexed, x, indices, picked, False)
    return picked if is_done else DECLINED


def _scatter_by(target: Any, indices: tuple[Any, ...], values: Any) -> Any:
    if not _can_scatter(target, values, *indices):
        return DECLINED
    barrier("values go back by arrays of indices")
    saved = _SAVED_AN_INDEX * values.size
    is_done = made_at_once("x[i, j] = values", saved, move_indexed, target, indices, values, True)
    return None if is_done else DECLINED


def nonzero(mask: Array, /) -> Any:
    """NumPy is quick on one axis only."""
    if mask.dtype != np.bool_ or mask.ndim < 2 or not mask.flags.c_contiguous:
        return DECLINED
    if not is_settled(mask):
        barrier("the length of `nonzero(mask)` is needed")
    free_memory()
    found = made_at_once("nonzero", _SAVED_AN_INDEX * mask.size, np.flatnonzero, mask)
    return unravel_index(found, mask.shape)


def get_item(x: Any, key: Any) -> Any:
    """For a key that starts with a large array, or any key of a device's array."""
    if not isinstance(x, np.ndarray):
        return x if key is ... else DECLINED
    if _is_ndarray(x) and _is_ndarray(key) and key.dtype.kind != "b":
        return _look_up(x, key) if is_in_c_order(key) else DECLINED  # it lies as the indices do
    if indices := _flat_indices(x, key):
        return _gather_by(x, indices, key[0].shape)
    if not (found := _under_mask(x, key)) or not (flat := _flat_pair(*found)):
        return DECLINED
    if not all(map(is_settled, flat)):
        barrier("the length of `x[mask]` is needed")
    free_memory()
    picked = np.empty(np.count_nonzero(flat[1]), x.dtype)
    made_at_once("x[mask]", _SAVED_AN_INDEX * x.size, move_masked, *flat, picked, False)
    return picked


def is_better_skipped(target: Any, mask: Any) -> bool:
    """Whether NumPy would touch so few elements that a pass over all of them cannot pay."""
    if not all(isinstance(x, np.ndarray) and is_settled(x) for x in (target, mask)):
        return False
    return bool(int(np.count_nonzero(mask)) * _SPARSE < mask.size)


def _put(target: Any, mask: Any, value: Any) -> Any:
    """``target[mask] = value``, for a mask of the leading axes, and a value for any of its rows."""
    if is_better_skipped(target, mask):
        return decline("its mask is sparse")
    extra_axes = target.ndim - mask.ndim
    return assign(target, value, mask[(..., *[None] * extra_axes)] if extra_axes else mask)


def _can_scatter(target: Any, values: Any, *keys: Any) -> bool:
    if not (values.dtype == target.dtype and values.flags.c_contiguous and values.flags.aligned):
        return False
    if target.flags.num < 0 or not target.flags.writeable:  # a negative flag asks for a warning
        return False
    return 0 not in target.strides and not any(may_share_memory(target, x) for x in (values, *keys))


def _scatter(target: Any, mask: Any, values: Any) -> Any:
    flat = _flat_pair(target, mask)
    if not (flat and _is_ndarray(values) and _can_scatter(target, values, mask)):
        return DECLINED
    barrier("values go back under a mask")
    if values.shape != (np.count_nonzero(mask),):
        return DECLINED
    saved = _SAVED_AN_INDEX * mask.size
    return made_at_once("x[mask] = values", saved, move_masked, *flat, values, True)


def set_item(x: Any, key: Any, value: Any) -> Any:
    """For a key that is more than slices and integers, or any key of a device's array."""
    is_whole = key is ... or (
        type(key) is slice and x.ndim and key.start is key.stop is key.step is None
    )
    if is_whole:
        return assign(x, value)
    if indices := _flat_indices(x, key):
        fits = _is_ndarray(value) and value.shape == key[0].shape
        return _scatter_by(x, indices, value) if fits else DECLINED
    if not (found := _under_mask(x, key)):
        return DECLINED
    target, mask = found
    rank = 1 if type(value) in (list, tuple) else value.ndim if is_known_array(value) else 0
    return (_put if rank <= target.ndim - mask.ndim else _scatter)(target, mask, value)


def _suits(target: Any, mask: Any, values: Any) -> bool:
    """Whether `place` and `putmask`, which cast only safely, write what an assignment would."""
    if mask.dtype != np.bool_ or mask.shape != target.shape or may_share_memory(mask, target):
        return False
    if type(values) in (int, float):
        return target.dtype.kind in ("iuf" if type(values) is int else "f")
    return type(values) is not bool and bool(np.can_cast(values.dtype, target.dtype))


def extract(mask: Array, x: Array, /) -> Any:
    return get_item(x, mask) if mask.dtype == np.bool_ and mask.shape == x.shape else DECLINED


def place(target: Array, mask: Array, values: Array | Number, /) -> Any:
    write = _put if is_number(values) else _scatter
    is_done = _suits(target, mask, values) and write(target, mask, values) is not DECLINED
    return None if is_done else DECLINED


def putmask(target: Array, mask: Array, values: Array | Number, /) -> Any:
    if is_number(values):
        return place(target, mask, values)
    if not _suits(target, mask, values) or values.shape != target.shape:
        return DECLINED
    is_done = not may_share_memory(values, target) and assign(target, values, mask) is not DECLINED
    return None if is_done else DECLINED


@functools.lru_cache(64)
def _range_check(length: int) -> Unary:
    """An operation that rejects an index outside the length, and whose result says nothing."""

    def run(indices: Any) -> Any:
        np.unravel_index(indices, length)
        return np.ones(indices.shape, bool)

    def rule(graph: Graph, indices: Value) -> Value:
        functions.in_range(graph, cast(graph, indices, _INDEX), length)
        return graph.scalar(np.True_)

    return Unary("unravel_index", run, rule, Order.C_ORDER)


def unravel_index(
    indices: AnyArray, /, shape: Int | Ints | IntList, order: Literal["C", "F"] = "C"
) -> Any:
    """On the host the results lie interleaved in one array, as NumPy's do."""
    lengths = [*map(int, shape if isinstance(shape, tuple | list) else [shape])]
    axes = range(len(lengths))[:: -1 if order == "C" else 1]
    if min(lengths) < 1 or math.prod(lengths) > sys.maxsize or indices.dtype.kind not in "iu":
        return DECLINED
    if (
        not is_in_c_order(indices)
        or record(_range_check(math.prod(lengths)), (indices,)) is DECLINED
    ):
        return DECLINED
    rest, digits = copied(indices, np.dtype(np.uintp), "C", "astype"), {}
    for axis in axes[:-1]:
        pair = record(operation_of(np.divmod), (rest, lengths[axis]))
        if pair is DECLINED:
            return DECLINED
        rest, digits[axis] = pair
    digits[axes[-1]] = rest
    parts = [copied(digits.pop(axis), _INDEX, "C", "astype") for axis in range(len(lengths))]
    if any(part is DECLINED for part in parts):
        return DECLINED
    if not isinstance(indices, np.ndarray):
        return tuple(parts)
    joined = joining.stack(parts, -1)
    return joined if joined is DECLINED else tuple([joined[..., axis] for axis in sorted(axes)])
