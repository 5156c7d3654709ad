"""Views of a stand-in, and questions that its shape and dtype answer."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ufuncs._core import lazy
from ufuncs._core.lazy import Lazy, Order
from ufuncs._engine.planning.views import coalesced
from ufuncs._fuse.rules.table import DECLINED, as_dtype, rule_for, run_rebound
from ufuncs._tape.operations import copy_as

_NO_BYTES = np.dtype([])
Lengths = tuple[int, ...]


def rearranged(function: Callable[..., Any], x: Lazy, /, *args: Any, **kwargs: Any) -> Any:
    """For a function that only picks or reorders axes. NumPy applies it to the outline."""
    outline = lazy.outline(x)
    result = function(outline, *args, **kwargs)
    return x if result is outline else lazy.viewed_as(x, result)


for _function in (
    *(np.transpose, np.swapaxes, np.moveaxis, np.rollaxis, np.matrix_transpose, np.squeeze),
    *(np.flip, np.fliplr, np.flipud, np.rot90),
):
    rule_for(_function)(functools.partial(rearranged, _function))
for _name in ("transpose", "swapaxes", "squeeze"):
    rule_for(_name)(functools.partial(rearranged, getattr(np.ndarray, _name)))

run_rebound(np.atleast_1d, np.atleast_2d, np.atleast_3d)
run_rebound(np.split, np.array_split, np.hsplit, np.vsplit, np.dsplit)
if hasattr(np, "unstack"):  # from NumPy 2.1
    run_rebound(np.unstack)


@functools.lru_cache(1024)
def _strides_for(shape: Lengths, strides: Lengths, new_shape: Lengths) -> Lengths | None:
    """The strides that show the same elements in C order under a new shape, if any do."""
    runs = coalesced(shape, strides)
    length, stride = runs.pop()
    new_strides = []
    for new_length in reversed(new_shape):
        if length == 1 and new_length > 1:
            length, stride = runs.pop()
        if length % new_length:
            return None
        new_strides.append(stride)
        length, stride = length // new_length, stride * new_length
    return tuple(reversed(new_strides))


def reshaped(x: Lazy, shape: Lengths) -> Any:
    """In C order, and a view if that is possible."""
    strides = x.strides if shape == x.shape else _strides_for(x.shape, x.strides, shape)
    if strides is not None:
        return lazy.view(x, shape, strides)
    return _reshaped_copy(x, shape)


def _reshaped_copy(x: Lazy, shape: Lengths) -> Any:
    result = lazy.noted(copy_as(x.dtype, Order.C_ORDER), (x,))
    if result is DECLINED or x.__class__ is not np.ndarray:
        return DECLINED
    return owning(result, shape)


def owning(x: Lazy, shape: Lengths) -> Any:
    """A new array in C order under another shape, as the owner of its memory if it has none yet."""
    view = reshaped(x, shape)
    return x if view is not DECLINED and lazy.reshape_whole(x, view) else view


@rule_for("reshape")
def _reshape_method(x: Lazy, *shape: Any, order: Any = "C") -> Any:
    if order != "C":
        return DECLINED
    return reshaped(x, np.empty(x.shape, _NO_BYTES).reshape(*shape).shape)


@rule_for(np.reshape)
def _reshape(x: Lazy, shape: Any, /, order: Any = "C") -> Any:
    return _reshape_method(x, shape, order=order)


@rule_for(np.ravel, "ravel")
def _ravel(x: Lazy, /, order: Any = "C") -> Any:
    if lazy.lies_in(x, Order.C_ORDER) and order in ("C", "K", "A"):
        return lazy.view(x, (x.size,), (x.dtype.itemsize,))
    return _flatten(x, order)


@rule_for("flatten")
def _flatten(x: Lazy, order: Any = "C") -> Any:
    return _reshaped_copy(x, (x.size,)) if order == "C" else DECLINED


@rule_for(np.expand_dims)
def expand_dims(x: Lazy, /, axis: Any) -> Any:
    count = len(axis) if isinstance(axis, tuple | list) else 1
    new_axes, lengths = normalize_axis_tuple(axis, x.ndim + count), iter(x.shape)
    return reshaped(
        x, tuple([1 if i in new_axes else next(lengths) for i in range(x.ndim + count)])
    )


@rule_for(np.broadcast_to)
def _broadcast_to(x: Lazy, /, shape: Any) -> Any:
    result = np.broadcast_to(lazy.outline(x), shape)
    return lazy.view(x, result.shape, result.strides, is_writeable=False, is_memmap=False)


@rule_for(np.broadcast_arrays)
def _broadcast_arrays(*arrays: Any) -> Any:
    """Where shapes differ, NumPy's views warn when they are written, so it must make them."""
    is_same = all(x.__class__ is np.ndarray and x.shape == arrays[0].shape for x in arrays)
    return arrays if is_same else DECLINED


@rule_for(np.lib.stride_tricks.sliding_window_view)
def _sliding_window_view(x: Lazy, /, window_shape: Any, axis: Any = None) -> Any:
    lengths = np.lib.stride_tricks.sliding_window_view(
        np.broadcast_to(False, x.shape), window_shape, axis
    ).shape
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, None, True)
    strides = (*x.strides, *[x.strides[own] for own in axes])
    return lazy.view(x, lengths, strides, is_writeable=False, is_memmap=False)


@rule_for("view")
def _view(x: Lazy, dtype: Any = None) -> Any:
    if dtype is None or dtype is np.ndarray:
        return lazy.view(x, x.shape, x.strides, is_memmap=None if dtype is None else False)
    if isinstance(dtype, type) and issubclass(dtype, np.ndarray):
        return DECLINED
    dtype, size = as_dtype(dtype), x.dtype.itemsize
    if dtype.itemsize == size:
        return lazy.view(x, x.shape, x.strides, dtype)
    (*outer, length), (*outer_strides, stride) = x.shape, x.strides
    if not dtype.itemsize or (stride != size and length != 1) or length * size % dtype.itemsize:
        return DECLINED
    shape = (*outer, length * size // dtype.itemsize)
    return lazy.view(x, shape, (*outer_strides, dtype.itemsize), dtype)


@rule_for(np.real, "conj", "conjugate")
def _itself_if_real(x: Lazy, /) -> Any:
    return x if x.dtype.kind in "iuf" else DECLINED


rule_for(np.shape)(lambda x, /: x.shape)
rule_for(np.ndim)(lambda x, /: x.ndim)
rule_for(np.size)(lambda x, /: math.prod(x.shape))
rule_for(np.isrealobj, np.iterable)(lambda x, /: bool(x.ndim) or DECLINED)
rule_for(np.iscomplexobj, np.isscalar)(lambda x, /: False)


def _on_dtypes(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return function(*[np.empty(0, x.dtype) if isinstance(x, Lazy) else x for x in args], **kwargs)


for _question in (np.result_type, np.can_cast, np.common_type):
    rule_for(_question, starts_with_stand_in=False)(functools.partial(_on_dtypes, _question))


@rule_for(type, starts_with_stand_in=False)
def _type(x: Any, /) -> Any:
    return x.__class__ if isinstance(x, Lazy) else type(x)


@rule_for(id, starts_with_stand_in=False)
def _id(x: Any, /) -> int:
    return id(lazy.real(x) if isinstance(x, Lazy) else x)
