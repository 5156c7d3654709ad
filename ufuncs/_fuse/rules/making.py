"""New arrays: empty or filled ones, copies and casts. And assignment, by which they are filled."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from ufuncs._engine.typing.graph import DType
from ufuncs._fuse.rules import (
    DECLINED,
    AnyArray,
    Array,
    Arrays,
    DTypeLike,
    HostArray,
    Number,
    Shape,
)
from ufuncs._fuse.rules.forms import dtype_of, is_known_array, is_number
from ufuncs._tape.operations import ASSIGN, copy_as, masked
from ufuncs._tape.recorder import blank, blank_like, decline, may_share_memory, record
from ufuncs._tape.signature import Order

OrderName: TypeAlias = Literal["K", "C", "F"]
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]

_ORDERS = {"K": Order.KEPT, None: Order.KEPT, "C": Order.C_ORDER, "F": Order.F_ORDER}
_FLOAT = np.dtype(float)
# For each size of float: the least and greatest normal values, and up to where integers are exact.
_FLOAT_RANGES = {
    2: (6.2e-5, 65504, 1 << 11),
    4: (1.2e-38, 3.4e38, 1 << 24),
    8: (0, math.inf, 1 << 53),
}


def as_element(value: Any, dtype: DType) -> Any:
    """A number as a scalar for this dtype, if every NumPy converts it silently. Else None."""
    if isinstance(value, np.generic):
        if value.dtype.kind in "mM" or dtype.kind in "mM":
            return value if value.dtype.str[1:] == dtype.str[1:] else None
        if np.can_cast(value.dtype, dtype):
            return value
        value = value.item()
    if dtype.kind == "f":
        least, most, exact = _FLOAT_RANGES[dtype.itemsize]
        is_silent = abs(value) <= exact
        if type(value) is float:
            is_silent = least <= abs(value) <= most or not (value and math.isfinite(value))
    elif dtype.kind in "iu":
        bits = 8 * dtype.itemsize - (dtype.kind == "i")
        is_silent = -(dtype.kind == "i") << bits <= value < 1 << bits
    else:
        is_silent = dtype.kind == "b" and abs(value) < 1 << 63
    return dtype.type(value) if is_silent else None


def _may_overlap(x: Any, target: Any) -> bool:
    return isinstance(target, np.ndarray) and may_share_memory(x, target)


def assign(target: Any, value: Any, mask: Any = True) -> Any:
    """``target[...] = value``, where `mask` is true. The value may be anything."""
    if not is_known_array(target) and target.ndim:
        return DECLINED
    if is_number(value):
        value = as_element(value, target.dtype)
    elif type(value) in (list, tuple) and 0 < len(value) <= 8 and all(map(is_number, value)):
        items = [as_element(item, target.dtype) for item in value]
        value = None if any(item is None for item in items) else np.array(items, target.dtype)
    elif not is_known_array(value):
        return DECLINED
    if mask is True:
        return record(ASSIGN, (value,), (target,))
    if any(isinstance(x, np.ndarray) and _may_overlap(x, target) for x in (mask, value)):
        return decline("NumPy reads its mask or its values as it writes them")
    return record(masked(ASSIGN), (value, mask, target), (target,))


def fill(x: AnyArray, value: Number, /) -> Any:
    return DECLINED if assign(x, value) is DECLINED else None


def copyto(
    target: AnyArray | HostArray,
    /,
    src: AnyArray | HostArray | Number,
    casting: Casting = "same_kind",
    where: AnyArray | bool = True,
) -> Any:
    if where is False or (type(src) is int and abs(src) >= 1 << 63):
        return DECLINED
    if not np.can_cast(np.result_type(getattr(src, "dtype", src)), target.dtype, casting):
        return DECLINED
    return DECLINED if assign(target, src, where) is DECLINED else None


def _needs_no_copy(x: Any, dtype: DType, order: str | None) -> bool:
    if dtype != x.dtype or order in ("K", None):
        return bool(dtype == x.dtype)
    return bool(x.flags.c_contiguous if order == "C" else x.flags.f_contiguous)


def copied(x: Any, dtype: DType, order: str | None, name: str, is_routine: bool = False) -> Any:
    return record(copy_as(dtype, _ORDERS[order], name), (x,), is_routine=is_routine)


def astype(
    x: AnyArray,
    /,
    dtype: DTypeLike,
    order: OrderName = "K",
    casting: Casting = "unsafe",
    subok: bool = True,
    copy: bool = True,
) -> Any:
    dtype = dtype_of(dtype)
    if casting != "unsafe" and not np.can_cast(x.dtype, dtype, casting):
        return DECLINED
    if not copy and _needs_no_copy(x, dtype, order):
        return x
    return copied(x, dtype, order, "astype", is_routine=copy or dtype != x.dtype)


def astype_function(x: AnyArray, dtype: DTypeLike, /, *, copy: bool = True) -> Any:
    return astype(x, dtype, copy=copy)


def copy_method(x: AnyArray, /, order: OrderName = "C") -> Any:
    return copied(x, x.dtype, order, "copy", is_routine=True)


def copy(x: AnyArray, /, order: OrderName = "K", subok: bool = False) -> Any:
    return copied(x, x.dtype, order, "copy", is_routine=True)


def array(
    x: Array | Arrays,
    /,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: OrderName | None = "K",
    subok: bool = False,
) -> Any:
    if type(x) is not np.ndarray:
        return _from_parts(x, dtype) if copy is not False and order in (None, "K") else DECLINED
    wanted = x.dtype if dtype is None else dtype_of(dtype)
    if not copy and _needs_no_copy(x, wanted, order):
        return np.asarray(x, dtype)  # itself, or a view under another name for its dtype
    return (
        DECLINED if copy is False else copied(x, wanted, order, "array", copy or wanted != x.dtype)
    )


def _from_parts(parts: Sequence[Any], dtype: Any) -> Any:
    """``np.array([x, y, z])``, which is a stack in C order."""
    first = parts[0]
    if len(parts) > 8 or any(x.shape != first.shape for x in parts):
        return DECLINED
    if dtype is None and any(x.dtype is not first.dtype or not x.dtype.isnative for x in parts):
        return DECLINED
    result = empty((len(parts), *first.shape), first.dtype if dtype is None else dtype)
    for position, part in enumerate(parts if result is not DECLINED else ()):
        if record(ASSIGN, (part,), (result[position],), is_part=True) is DECLINED:
            return DECLINED
    return result


def asarray(
    x: Array | Arrays, /, dtype: DTypeLike | None = None, order: OrderName | None = None
) -> Any:
    return array(x, dtype, copy=None, order=order)


def ascontiguousarray(x: Array, /, dtype: DTypeLike | None = None) -> Any:
    return asarray(x, dtype, "C")


def asfortranarray(x: Array, /, dtype: DTypeLike | None = None) -> Any:
    return asarray(x, dtype, "F")


def converter_to(dtype: DType) -> Callable[..., Any]:
    def convert(x: Array, /) -> Any:
        return asarray(x, dtype)

    return convert


def _new(shape: Any, dtype: Any, order: str, is_zeroed: bool) -> Any:
    lengths = [*map(int, shape)] if isinstance(shape, tuple | list) else [int(shape)]
    axes = range(len(lengths))[:: 1 if order == "C" else -1]
    return blank(lengths, _FLOAT if dtype is None else dtype_of(dtype), axes, is_zeroed)


def _filled(result: Any, value: Any) -> Any:
    return DECLINED if result is DECLINED else assign(result, value)


def empty(shape: Shape, dtype: DTypeLike | None = None, order: Literal["C", "F"] = "C") -> Any:
    return _new(shape, dtype, order, False)


def zeros(shape: Shape, dtype: DTypeLike | None = None, order: Literal["C", "F"] = "C") -> Any:
    return _new(shape, dtype, order, True)


def ones(shape: Shape, dtype: DTypeLike | None = None, order: Literal["C", "F"] = "C") -> Any:
    return _filled(empty(shape, dtype, order), 1)


def full(
    shape: Shape, fill_value: Number, dtype: DTypeLike | None = None, order: Literal["C", "F"] = "C"
) -> Any:
    dtype = np.asarray(fill_value).dtype if dtype is None else dtype
    return _filled(empty(shape, dtype, order), fill_value)


def _new_like(x: Any, dtype: Any, order: str, is_zeroed: bool) -> Any:
    dtype = x.dtype if dtype is None else dtype_of(dtype)
    if order == "K":
        return blank_like(x, dtype, is_zeroed)
    axes = range(x.ndim)[:: 1 if order == "C" else -1]
    return blank(x.shape, dtype, axes, is_zeroed)


def empty_like(x: Array, /, dtype: DTypeLike | None = None, order: OrderName = "K") -> Any:
    return _new_like(x, dtype, order, False)


def zeros_like(x: Array, /, dtype: DTypeLike | None = None, order: OrderName = "K") -> Any:
    return _new_like(x, dtype, order, True)


def ones_like(x: Array, /, dtype: DTypeLike | None = None, order: OrderName = "K") -> Any:
    return full_like(x, 1, dtype, order)


def full_like(
    x: Array,
    /,
    fill_value: Number | Array,
    dtype: DTypeLike | None = None,
    order: OrderName = "K",
) -> Any:
    return _filled(empty_like(x, dtype, order), fill_value)
