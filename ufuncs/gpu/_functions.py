"""NumPy's functions that a DeviceArray offers, each with NumPy's parameters."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ufuncs.gpu import _copies, _elementwise, _indexing, _reductions
from ufuncs.gpu._calls import new_array
from ufuncs.gpu._copies import assign, check_order, concatenate, operand
from ufuncs.gpu._resident import Resident, host_only, phantom, viewed

_VIEWS = """
    transpose matrix_transpose swapaxes moveaxis rollaxis squeeze expand_dims diagonal broadcast_to
    flip fliplr flipud rot90 split array_split hsplit vsplit dsplit atleast_1d atleast_2d atleast_3d
"""


def _on_phantom(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """NumPy itself works out a view, and raises what it would."""
    x, *others = [x for x in (*args, *kwargs.values()) if isinstance(x, Resident)]
    if others or (args and args[0] is not x):
        raise host_only(f"numpy.{function.__name__} with these arguments")

    def view_of(own: Any) -> Any:
        named = {name: own if value is x else value for name, value in kwargs.items()}
        return function(*[own if value is x else value for value in args], **named)

    return viewed(x, view_of)


def _empty_like(
    prototype: Any, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None
) -> Any:
    lengths = prototype.shape if shape is None else np.empty(shape, _copies.NO_BYTES).shape
    check_order(order, len(lengths))
    dtype = np.empty(0, prototype.dtype if dtype is None else dtype).dtype
    if dtype.hasobject:
        raise host_only(f"an array of {dtype}")
    return new_array(lengths, dtype)


def _filled_by(function: Callable[..., Any]) -> Callable[..., Any]:
    def filled_like(a: Any, *args: Any, **options: Any) -> Any:
        result = _empty_like(a, *args, **options)
        return assign(result, function((), result.dtype))

    return filled_like


def _full_like(a: Any, fill_value: Any, *args: Any, **options: Any) -> Any:
    result = _empty_like(a, *args, **options)
    _copyto(result, fill_value, "unsafe")
    return result


def _copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if type(src) in (int, float, complex):
        np.copyto(converted := np.empty((), dst.dtype), src, casting)
        src = converted
    np.copyto(np.empty(0, dst.dtype), np.empty(0, (src := operand(src)).dtype), casting)
    assign(dst, src, None if where is True else _elementwise.as_mask(where))


def _copy(a: Any, order: Any = "K", subok: bool = False) -> Any:
    return a.copy(order)


def _reshape(a: Any, /, shape: Any, order: Any = "C", *, copy: bool | None = None) -> Any:
    return _copies.reshape(a, shape, order, copy)


def _joining(prepare: Callable[[Any], Any], axis: int) -> Callable[..., Any]:
    def join(tup: Any, **options: Any) -> Any:
        parts = [prepare(operand(x)) for x in tup]
        return concatenate(parts, min(axis, parts[0].ndim - 1), **options)

    return join


def _result_type(*arrays: Any) -> Any:
    return np.result_type(*[x.dtype if isinstance(x, Resident) else x for x in arrays])


FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    **{
        view: functools.partial(_on_phantom, view)
        for view in [*operator.attrgetter(*_VIEWS.split())(np), sliding_window_view]
    },
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a, axis=None: np.size(phantom(a._place), axis),
    np.result_type: _result_type,
    np.reshape: _reshape,
    np.ravel: lambda a, order="C": a.ravel(order),
    np.copy: _copy,
    np.copyto: _copyto,
    np.astype: lambda x, dtype, /, *, copy=True: x.astype(dtype, copy=copy),
    np.empty_like: _empty_like,
    np.zeros_like: _filled_by(np.zeros),
    np.ones_like: _filled_by(np.ones),
    np.full_like: _full_like,
    np.concatenate: concatenate,
    np.stack: _copies.stack,
    np.hstack: _joining(np.atleast_1d, 1),
    np.vstack: _joining(np.atleast_2d, 0),
    np.dstack: _joining(np.atleast_3d, 2),
    np.column_stack: _joining(lambda x: x.reshape(-1, 1) if x.ndim < 2 else x, 1),
    np.roll: _copies.roll,
    np.take: _indexing.take,
    np.where: _elementwise.where,
    np.select: _elementwise.select,
    np.clip: _elementwise.clip,
    np.unravel_index: _elementwise.unravel_index,
    np.count_nonzero: _reductions.count_nonzero,
    np.sum: _reductions.with_dtype(np.add),
    np.prod: _reductions.with_dtype(np.multiply),
    np.any: _reductions.without_dtype(np.logical_or),
    np.all: _reductions.without_dtype(np.logical_and),
    **dict.fromkeys([np.min, np.amin], _reductions.without_dtype(np.minimum)),
    **dict.fromkeys([np.max, np.amax], _reductions.without_dtype(np.maximum)),
}
