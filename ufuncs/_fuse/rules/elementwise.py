"""Ufuncs with options or by their methods, and NumPy's other elementwise functions."""

import functools
from types import EllipsisType
from typing import Any

import numpy as np

from ufuncs._engine.ir.types import RANGE
from ufuncs._engine.typing import functions
from ufuncs._engine.typing.graph import DType, Graph, Value
from ufuncs._engine.typing.ufuncs import call
from ufuncs._fuse.rules import (
    DECLINED,
    AnyArray,
    Array,
    Arrays,
    DTypeLike,
    HostArray,
    Int,
    Number,
    Operand,
    Operands,
    Ufunc,
    indexing,
    making,
    shapes,
    ufunc_calls,
)
from ufuncs._fuse.rules.forms import dtype_of, is_known_array, is_number
from ufuncs._fuse.rules.making import Casting, OrderName
from ufuncs._fuse.rules.ufunc_calls import operation_of
from ufuncs._reverse import reverse
from ufuncs._tape.operations import WHERE, Elementwise, Unary, masked
from ufuncs._tape.recorder import blank, decline, record
from ufuncs._tape.signature import Order

_ORDERS = {"K": Order.ITERATED, "C": Order.C_ORDER, "F": Order.F_ORDER}
_TAKES_ELLIPSIS = np.lib.NumpyVersion(np.__version__) >= "2.3.0"
_CLIP_DROPS_BOUNDS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


def call_ufunc(
    ufunc: Ufunc,
    /,
    *given: Operand | None,
    out: AnyArray | HostArray | Arrays | EllipsisType | None = None,
    where: AnyArray | bool = True,
    dtype: DTypeLike | None = None,
    order: OrderName = "K",
    casting: Casting = "same_kind",
) -> Any:
    inputs, outs = given[: ufunc.nin], given[ufunc.nin :]
    if out is ... and not outs and _TAKES_ELLIPSIS:  # it asks only that the result be no scalar
        out = None
    if len(outs) == 1 == ufunc.nout and outs[0] is out is None:
        outs = ()
    if out is not None:
        if outs or type(out) is list or out is ...:
            return DECLINED
        outs = out if type(out) is tuple else (out,)
    options: dict[str, Any] = {} if dtype is None else {"dtype": dtype_of(dtype)}
    options |= {} if casting == "same_kind" else {"casting": casting}
    if len(inputs) < ufunc.nin or len(outs) not in (0, ufunc.nout) or where is False:
        return DECLINED
    if ufunc.signature:
        is_plain = not (outs or options) and order == "K" and where is True
        if ufunc is reverse and is_plain and type(x := inputs[0]) is np.ndarray and x.ndim:
            return shapes.flipped_copy(x, -1) if shapes.is_in_c_order(x) else DECLINED
        return DECLINED
    operation: Elementwise = operation_of(ufunc, _ORDERS[order], **options)
    if ufunc is np.power:
        found = None if options or order != "K" else ufunc_calls.power_call(*inputs)
        if found is None:
            return DECLINED
        operation, inputs = found
    elif operation_of(ufunc).has_rule and not ufunc_calls.scipy_is_silent():
        return decline("scipy.special.errstate is in force")
    if where is True:
        return record(operation, inputs, outs, is_routine=not operation_of(ufunc).has_rule)
    if len(outs) != 1 or not is_known_array(outs[0]):
        return DECLINED
    if indexing.is_better_skipped(outs[0], where):
        return decline("its mask is sparse")
    return record(masked(operation), (*inputs, where, *outs), outs)


def outer(ufunc: Ufunc, first: Array, second: Array, /) -> Any:
    if ufunc.nin != 2 or ufunc.signature:
        return DECLINED
    return call_ufunc(ufunc, first[(..., *[None] * second.ndim)], second)


def absolute(x: AnyArray | HostArray, /) -> Any:
    return record(operation_of(np.absolute), (x,), consumes=True, is_routine=True)


def quotient_and_remainder(x: Operand, y: Operand, /) -> Any:
    return record(operation_of(np.divmod), (x, y), is_routine=True)


def where(condition: Operand, /, *choices: Operand) -> Any:
    if not choices and type(condition) is np.ndarray and condition.ndim:
        return indexing.nonzero(condition)
    if len(choices) != 2:
        return DECLINED
    return record(WHERE, (condition, *choices), is_routine=True)


def clip_method(
    x: AnyArray | HostArray,
    /,
    min: Operand | None = None,
    max: Operand | None = None,
    out: AnyArray | HostArray | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Any:
    if x.dtype.kind in "iu" and _CLIP_DROPS_BOUNDS:
        least, most = RANGE[x.dtype.str[1:]]
        is_idle = type(min) is int and min <= least, type(max) is int and max >= most
        if all(is_idle):  # NumPy then calls `positive`
            return call_ufunc(np.positive, x, out=out, dtype=dtype)
        min, max = None if is_idle[0] else min, None if is_idle[1] else max
    if min is None and max is None:
        return DECLINED
    ufunc = np.minimum if min is None else np.maximum if max is None else ufunc_calls.CLIP
    bounds = [bound for bound in (min, max) if bound is not None]
    return call_ufunc(ufunc, x, *bounds, out=out, dtype=dtype)


def clip(
    x: AnyArray | HostArray,
    /,
    a_min: Operand | None,
    a_max: Operand | None,
    out: AnyArray | HostArray | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Any:
    return clip_method(x, a_min, a_max, out, dtype=dtype)


def select(condlist: Operands, choicelist: Operands, default: Array | Number = 0) -> Any:
    """As NumPy does it: the default everywhere, and then each choice from the last to the first."""
    choices = [*choicelist, default]
    if len(condlist) != len(choicelist) or any(map(is_number, condlist)):
        return DECLINED
    arrays = [x for x in (*condlist, *choices) if not is_number(x)]
    shape = arrays[0].shape
    if any(x.dtype != np.bool_ for x in condlist) or any(x.shape != shape for x in arrays):
        return DECLINED
    kinds = [x if type(x) in (int, float) else np.dtype(getattr(x, "dtype", bool)) for x in choices]
    if any(getattr(kind, "kind", "") in ("m", "M") for kind in kinds):
        return DECLINED
    dtype = np.result_type(*kinds)
    if dtype.kind == "u" and int in map(type, choicelist):
        return DECLINED  # NumPy takes it for an int64, and refuses
    result = blank(shape, dtype, range(len(shape)), False)
    for condition, choice in zip([True, *condlist[::-1]], choices[::-1], strict=True):
        if result is DECLINED or making.assign(result, choice, condition) is DECLINED:
            return DECLINED
    return result


def diff(x: Array, /, n: Int = 1, axis: Int = -1) -> Any:
    if not 0 < n <= 8 or not (axes := shapes.axes_of(axis, x.ndim)):
        return DECLINED
    operation = operation_of(np.not_equal if x.dtype == np.bool_ else np.subtract)
    before = (slice(None),) * axes[0]
    for _ in range(n):
        if x is not DECLINED:
            x = record(operation, (x[(*before, slice(1, None))], x[(*before, slice(-1))]))
    return x


@functools.lru_cache(64)
def _rounding(decimals: int) -> Unary:
    operation = Unary(
        "round",
        lambda x: np.round(x, decimals),
        lambda graph, x: functions.round_(graph, x, decimals),
        Order.C_ORDER,
    )
    operation.warns_as = "multiply"  # which is the call of NumPy's that can overflow
    return operation


def round_(x: Array, /, decimals: Int = 0, out: Array | None = None) -> Any:
    if x.dtype.kind == "f" and decimals == 0:
        return call_ufunc(np.rint, x, out=out)
    if out is not None or not shapes.is_in_c_order(x) or (x.dtype.kind != "f" and decimals >= 0):
        return DECLINED
    return record(_rounding(int(decimals)), (x,))


_BYTESWAP = Unary("byteswap", np.ndarray.byteswap, functions.byteswap, Order.C_ORDER)


def byteswap(x: Array, /, inplace: bool = False) -> Any:
    result = record(_BYTESWAP, (x,)) if shapes.is_in_c_order(x) else DECLINED
    return making.assign(x, result) if inplace and result is not DECLINED else result


@functools.lru_cache(64)
def _replacing(dtype: DType, replacements: bytes) -> Unary:
    """They come as bytes, since a key of floats would take -0.0 for 0.0."""
    nan, high, low = np.frombuffer(replacements, dtype)

    def rule(graph: Graph, x: Value) -> Value:
        tests: list[Any] = [(np.isnan, x), (np.equal, x, np.inf), (np.equal, x, -np.inf)]
        conditions = [call(graph, ufunc, operands)[0] for ufunc, *operands in tests]
        return functions.select(graph, conditions, [nan, high, low], x)

    return Unary("nan_to_num", lambda x: np.nan_to_num(x, True, nan, high, low), rule, Order.KEPT)


def nan_to_num(
    x: Array,
    /,
    copy: bool = True,
    nan: Number = 0.0,
    posinf: Number | None = None,
    neginf: Number | None = None,
) -> Any:
    if x.dtype.char not in "fd" or not x.dtype.isnative:
        return DECLINED
    most = np.finfo(x.dtype).max
    given = nan, most if posinf is None else posinf, -most if neginf is None else neginf
    numbers = [making.as_element(number, x.dtype) for number in given]
    if any(number is None for number in numbers):
        return DECLINED
    result = record(_replacing(x.dtype, np.array(numbers, x.dtype).tobytes()), (x,))
    return result if copy or result is DECLINED else making.assign(x, result)
