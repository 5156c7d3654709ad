"""New arrays: empty or filled ones, copies and casts. And assignment, by which they are filled."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ufuncs._core import lazy
from ufuncs._core.lazy import Lazy, Order
from ufuncs._engine.typing.graph import DType
from ufuncs._flip import flip
from ufuncs._fuse.rules import views
from ufuncs._fuse.rules.table import DECLINED, METHODS, NUMBERS, as_dtype, rule_for
from ufuncs._tape.operations import ASSIGN, Copy, copy_as, masked

_ORDERS = {"K": Order.KEPT, None: Order.KEPT, "C": Order.C_ORDER, "F": Order.F_ORDER}
_LONGEST_LIST = 64


def as_array(items: Sequence[Any], dtype: DType | None = None) -> Any:
    """A short list of numbers as an array. None for any other, which NumPy should convert."""
    if len(items) > _LONGEST_LIST or not _holds_only_numbers(items):
        return None
    try:
        return np.array(items, dtype)
    except (ValueError, OverflowError):
        return None


def _holds_only_numbers(items: Sequence[Any]) -> bool:
    return all(
        _holds_only_numbers(x) if type(x) in (list, tuple) else isinstance(x, NUMBERS)
        for x in items
    )


def assignable(value: Any, dtype: DType) -> Any:
    """What ``array[...] = value`` would write. NumPy converts numbers, with its own checks."""
    if isinstance(value, Lazy) or type(value) is np.ndarray:
        return value
    if type(value) in (list, tuple):
        return as_array(value, dtype)
    if not isinstance(value, NUMBERS):
        return None
    sample = np.empty(1, dtype)
    sample[...] = value
    return sample[0]


def assign(target: Any, value: Any, mask: Any = True) -> Any:
    if mask is True:
        return lazy.noted(ASSIGN, (assignable(value, target.dtype),), (target,))
    return lazy.noted(masked(ASSIGN, True), (value, mask, target), (target,))


@rule_for("fill", written=1)
def _fill(x: Lazy, value: Any, /) -> Any:
    return DECLINED if type(value) not in (int, float) or assign(x, value) is DECLINED else None


@rule_for(np.copyto, written=1)
def _copyto(target: Lazy, /, src: Any, casting: Any = "same_kind", where: Any = True) -> Any:
    if type(src) is int and 0 <= src < 128 and target.dtype.kind in "iuf" and casting == "unsafe":
        src = target.dtype.type(src)  # as in np.ones, which needs no errstate
    elif isinstance(src, NUMBERS):
        sample = np.empty(1, target.dtype)
        with np.errstate(all="raise"):
            np.copyto(sample, src, casting)
        src = sample[0]
    elif src.__class__ is not np.ndarray or not np.can_cast(src.dtype, target.dtype, casting):
        return DECLINED
    return DECLINED if assign(target, src, where) is DECLINED else None


def _order_of(x: Lazy, order: Any) -> Order:
    if order == "A":
        is_fortran = lazy.lies_in(x, Order.F_ORDER) and not lazy.lies_in(x, Order.C_ORDER)
        return Order.F_ORDER if is_fortran else Order.C_ORDER
    return _ORDERS[order]


def _needs_no_copy(x: Lazy, dtype: DType, order: Any) -> bool:
    if dtype != x.dtype:
        return False
    if order == "A":
        return lazy.lies_in(x, Order.C_ORDER) or lazy.lies_in(x, Order.F_ORDER)
    return _ORDERS[order] == Order.KEPT or lazy.lies_in(x, _ORDERS[order])


def _copied(x: Lazy, dtype: DType, order: Any, subok: Any, name: str) -> Any:
    result = lazy.noted(copy_as(dtype, _order_of(x, order), name), (x,))
    is_memmap = subok and x.__class__ is np.memmap and result is not DECLINED
    return lazy.as_memmap(result) if is_memmap else result


@rule_for("astype")
def astype(
    x: Lazy,
    dtype: Any,
    order: Any = "K",
    casting: Any = "unsafe",
    subok: Any = True,
    copy: Any = True,
) -> Any:
    dtype = as_dtype(dtype)
    if casting != "unsafe" and (
        casting == "same_value" or not np.can_cast(x.dtype, dtype, casting)
    ):
        return DECLINED
    if copy is not True and copy is not False:
        return DECLINED
    if not copy and _needs_no_copy(x, dtype, order):
        return x if subok or x.__class__ is np.ndarray else DECLINED
    return _copied(x, dtype, order, subok, "astype")


@functools.lru_cache(256, typed=True)
def _plain_cast(dtype: Any) -> Copy | None:
    """Equal dtypes may differ in their units or their C type, so only names and types are kept."""
    return copy_as(np.dtype(dtype), Order.KEPT, "astype") if type(dtype) in (type, str) else None


METHODS["astype"].add_shortcut(1, 2, _plain_cast)


@rule_for(np.astype)
def _astype(x: Lazy, dtype: Any, /, *, copy: Any = True) -> Any:
    return astype(x, dtype, copy=copy)


@rule_for("copy")
def _copy_method(x: Lazy, order: Any = "C") -> Any:
    return _copied(x, x.dtype, order or "C", True, "copy")


@rule_for(np.copy)
def _copy(x: Lazy, /, order: Any = "K", subok: Any = False) -> Any:
    return _copied(x, x.dtype, order, subok, "copy")


@rule_for("__copy__", "__deepcopy__")
def _copy_protocol(x: Lazy, memo: object = None, /) -> Any:
    return _copy(x, subok=True)


@rule_for(np.array, starts_with_stand_in=False)
def _array(
    x: Any,
    /,
    dtype: Any = None,
    *,
    copy: Any = True,
    order: Any = "K",
    subok: Any = False,
    ndmin: Any = 0,
) -> Any:
    if not isinstance(x, Lazy):
        return _from_parts(x, dtype) if copy is not False and order in (None, "K") else DECLINED
    dtype = x.dtype if dtype is None else as_dtype(dtype)
    if order == "A" or not (copy is None or type(copy) is bool) or lazy.is_on_device(x):
        return DECLINED  # from a device, it is a copy to the host
    if ndmin and ndmin > x.ndim:
        result = _array(x, dtype, copy=copy, order=order, subok=subok)
        return result if result is DECLINED else result[(None,) * (ndmin - x.ndim)]
    if copy or not _needs_no_copy(x, dtype, order):
        return DECLINED if copy is False else _copied(x, dtype, order, subok, "array")
    if dtype.num == x.dtype.num and (subok or x.__class__ is np.ndarray):
        return x
    return lazy.view(x, x.shape, x.strides, dtype, is_memmap=None if subok else False)


def _from_parts(parts: Any, dtype: Any) -> Any:
    """``np.array([x, y, z])``, which is a stack in C order."""
    if type(parts) not in (list, tuple) or not 0 < len(parts) <= 8:
        return DECLINED
    if not all(isinstance(x, Lazy) and x.shape == parts[0].shape for x in parts):
        return DECLINED
    if dtype is None and any(x.dtype != parts[0].dtype or not x.dtype.isnative for x in parts):
        return DECLINED
    result = _new(False, (len(parts), *parts[0].shape), parts[0].dtype if dtype is None else dtype)
    for position, part in enumerate(parts if result is not DECLINED else ()):
        result[position] = part
    return result


@rule_for(np.asarray, starts_with_stand_in=False)
def _asarray(x: Any, /, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Any:
    return _array(x, dtype, copy=copy, order=order)


@rule_for(np.asanyarray, starts_with_stand_in=False)
def _asanyarray(x: Any, /, dtype: Any = None, order: Any = None) -> Any:
    return _array(x, dtype, copy=None, order=order, subok=True)


rule_for(np.ascontiguousarray)(lambda x, /, dtype=None: _asarray(x, dtype, "C"))
rule_for(np.asfortranarray)(lambda x, /, dtype=None: _asarray(x, dtype, "F"))
for _code in "?bBhHiIlLqQefd":  # as in np.uint32(x)
    rule_for(np.dtype(_code).type)(functools.partial(lambda code, x, /: _asarray(x, code), _code))


def _lengths(shape: Any) -> tuple[int, ...]:
    if isinstance(shape, tuple | list):
        return tuple(map(operator.index, shape))
    return (operator.index(shape),)


def _new(is_zeroed: bool, /, shape: Any, dtype: Any = None, order: Any = "C") -> Any:
    shape = _lengths(shape)
    axes = {"C": range(len(shape)), "F": range(len(shape))[::-1]}[order]
    return lazy.blank(shape, as_dtype(dtype), axes, is_zeroed)


def _new_like(
    is_zeroed: bool,
    x: Lazy,
    /,
    dtype: Any = None,
    order: Any = "K",
    subok: Any = True,
    shape: Any = None,
) -> Any:
    shape = x.shape if shape is None else _lengths(shape)
    axes: Sequence[int] = range(len(shape))
    if _order_of(x, order) == Order.F_ORDER:
        axes = axes[::-1]
    elif _order_of(x, order) == Order.KEPT and len(shape) == x.ndim:
        axes = lazy.axes_in_memory(x)
    result = lazy.blank(shape, x.dtype if dtype is None else as_dtype(dtype), axes, is_zeroed, x)
    is_memmap = subok and x.__class__ is np.memmap and result is not DECLINED
    return lazy.as_memmap(result) if is_memmap else result


def _filled(result: Any, value: Any) -> Any:
    if result is DECLINED or _copyto(result, value, "unsafe") is DECLINED:
        return DECLINED
    return result


def _full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C") -> Any:
    if dtype is None and not isinstance(fill_value, NUMBERS):
        return DECLINED
    dtype = np.asarray(fill_value).dtype if dtype is None else dtype
    return _filled(_new(False, shape, dtype, order), fill_value)


def _ones(shape: Any, dtype: Any = None, order: Any = "C") -> Any:
    return _filled(_new(False, shape, dtype, order), 1)


rule_for(np.ndarray, starts_with_stand_in=False, written=3)(
    lambda shape, dtype=None: _new(False, shape, dtype)
)
rule_for(np.empty, starts_with_stand_in=False)(functools.partial(_new, False))
rule_for(np.zeros, starts_with_stand_in=False)(functools.partial(_new, True))
rule_for(np.ones, starts_with_stand_in=False)(_ones)
rule_for(np.full, starts_with_stand_in=False)(_full)
rule_for(np.empty_like)(functools.partial(_new_like, False))
rule_for(np.zeros_like)(functools.partial(_new_like, True))


@rule_for(np.full_like)
def _full_like(x: Lazy, /, fill_value: Any, *args: Any, **kwargs: Any) -> Any:
    return _filled(_new_like(False, x, *args, **kwargs), fill_value)


@rule_for(np.ones_like)
def _ones_like(x: Lazy, /, *args: Any, **kwargs: Any) -> Any:
    return _full_like(x, 1, *args, **kwargs)


@rule_for(np.repeat, "repeat")
def _repeat(x: Lazy, /, repeats: Any, axis: Any = None) -> Any:
    if type(repeats) is not int or repeats < 1 or x.__class__ is not np.ndarray:
        return DECLINED
    after = x.ndim if axis is None else normalize_axis_index(axis, x.ndim) + 1
    before, rest = x.shape[:after], x.shape[after:]
    source = lazy.view(x, (*before, repeats, *rest), (*x.strides[:after], 0, *x.strides[after:]))
    result = lazy.noted(copy_as(x.dtype, Order.C_ORDER, "repeat"), (source,))
    if result is DECLINED:
        return DECLINED
    shape = (result.size,) if axis is None else (*before[:-1], before[-1] * repeats, *rest)
    return views.owning(result, shape)


@rule_for(flip)
def flipped_copy(x: Lazy, /, axis: Any = None, *, order: Any = "C") -> Any:
    view = views.rearranged(np.flip, x, axis)
    if view is DECLINED or order not in ("C", "F", "K"):
        return DECLINED
    if order == "K" and not lazy.lies_in(x, Order.C_ORDER):
        return DECLINED
    return _copied(view, x.dtype, "F" if order == "F" else "C", False, "flip")
