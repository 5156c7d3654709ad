"""Ufuncs with options or by their methods, the other elementwise functions, and array indices."""

import functools
import math
import operator
import sys
from typing import Any

import numpy as np

from ufuncs._core import lazy
from ufuncs._core.lazy import Lazy, Order
from ufuncs._engine.typing import functions
from ufuncs._engine.typing.graph import Graph, Value
from ufuncs._engine.typing.operands import cast, cast_scalar
from ufuncs._fuse.rules import joining, making, masks, reductions, ufunc_calls
from ufuncs._fuse.rules.table import (
    DECLINED,
    METHODS,
    NOT_GIVEN,
    NUMBERS,
    RULES,
    is_in_c_order,
    rule_for,
    run_rebound,
)
from ufuncs._fuse.rules.ufunc_calls import operation_of
from ufuncs._operations import REJECTED
from ufuncs._reverse import reverse
from ufuncs._tape.operations import LOOK_UP, WHERE, Elementwise, Unary, masked

_ORDERS = {"K": Order.ITERATED, "C": Order.C_ORDER, "F": Order.F_ORDER}
_MOST_COLUMNS = 4  # of a table, such as a palette

run_rebound(np.isclose, np.diff, np.sinc, np.outer, np.polyval, np.isposinf, np.isneginf, np.fix)
run_rebound(np.nan_to_num, written=1)


def ufunc_call(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: Any) -> Any:
    options = options or {}
    if method == "__call__":
        return _call(ufunc, inputs, **options)
    if method == "reduce":
        return _reduce(ufunc, *inputs, **options)
    if method == "outer" and all(x.__class__ is np.ndarray and x.ndim for x in inputs):
        first, second = inputs
        return _call(ufunc, (first[(..., *[None] * second.ndim)], second), **options)
    return DECLINED


def _reduce(
    ufunc: np.ufunc, x: Any, axis: Any = 0, dtype: Any = None, keepdims: Any = False
) -> Any:
    return reductions.reduce(ufunc, x, axis, dtype, keepdims)


def _call(
    ufunc: np.ufunc,
    inputs: tuple[Any, ...],
    out: tuple[Any, ...] = (),
    where: Any = True,
    order: Any = "K",
    subok: Any = True,
    **options: Any,
) -> Any:
    if ufunc is reverse and isinstance(inputs[0], Lazy) and not (out or options):
        is_plain = order == "K" and where is True and is_in_c_order(inputs[0])
        return making.flipped_copy(inputs[0], -1) if is_plain else DECLINED
    options = {name: value for name, value in options.items() if value is not None}
    if ufunc.signature or options.keys() - {"dtype", "casting"} or type(subok) is not bool:
        return DECLINED
    if options.get("casting") == "same_value":
        return DECLINED
    operation: Elementwise = operation_of(ufunc, _ORDERS[order], **options)
    if ufunc is np.power:
        call = None if options or order != "K" else ufunc_calls.power_call(*inputs)
        if call is None:
            return DECLINED
        operation, inputs = call
    elif operation.has_rule and not ufunc_calls.scipy_is_silent():
        return lazy.left_to_numpy("scipy.special.errstate is in force")
    if where is True:
        return lazy.noted(operation, inputs, out)
    if len(out) != 1 or where.__class__ is not np.ndarray or not where.ndim:
        return DECLINED
    if isinstance(out[0], Lazy) and masks.is_better_skipped(out[0], where):
        return lazy.left_to_numpy("its mask is sparse")
    return lazy.noted(masked(operation, True), (*inputs, where, *out), out)


@rule_for(np.where, starts_with_stand_in=False)
def _where(condition: Any, yes: Any, no: Any, /) -> Any:
    return lazy.noted(WHERE, (condition, yes, no))


@rule_for("clip")
def _clip_method(
    x: Lazy, min: Any = None, max: Any = None, out: Any = None, *, dtype: Any = None
) -> Any:
    outs = () if out is None else out if type(out) is tuple else (out,)
    options = {} if dtype is None else {"dtype": dtype}
    if min is None and max is None:
        return DECLINED
    if min is None or max is None:
        ufunc, bound = (np.minimum, max) if min is None else (np.maximum, min)
        return lazy.noted(operation_of(ufunc, **options), (x, bound), outs)
    return lazy.noted(operation_of(ufunc_calls.CLIP, **options), (x, min, max), outs)


_CLIP_TAKES_MIN = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


@rule_for(np.clip)
def _clip(
    x: Lazy, /, a_min: Any = NOT_GIVEN, a_max: Any = NOT_GIVEN, out: Any = None, **options: Any
) -> Any:
    if a_min is NOT_GIVEN and a_max is NOT_GIVEN and _CLIP_TAKES_MIN:
        return _clip_method(x, out=out, **options)
    if a_min is NOT_GIVEN or a_max is NOT_GIVEN:
        return DECLINED
    return _clip_method(x, a_min, a_max, out, **options)


RULES[id(np.where)].add_shortcut(3, 3, functools.cache(lambda: WHERE))
for _rule in (RULES[id(np.clip)], METHODS["clip"]):
    _rule.add_shortcut(3, 3, functools.partial(operation_of, ufunc_calls.CLIP))


@rule_for(np.select, starts_with_stand_in=False)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    """A chain of `np.where`, from the last choice to the first."""
    if type(condlist) not in (list, tuple) or type(choicelist) not in (list, tuple):
        return DECLINED
    conditions, choices = list(condlist), [*choicelist, default]
    arrays = [x for x in (*conditions, *choices) if not isinstance(x, NUMBERS)]
    if not all(isinstance(x, Lazy) for x in arrays) or len(choices) != len(conditions) + 1:
        return DECLINED
    if not conditions or not all(isinstance(x, Lazy) and x.dtype == np.bool_ for x in conditions):
        return DECLINED
    dtype = np.result_type(*[x if type(x) in (int, float) else x.dtype for x in _typed(choices)])
    with np.errstate(all="raise"):
        choices = [x if isinstance(x, Lazy) else cast_scalar(x, dtype)[()] for x in choices]
    result = choices.pop()
    result = making.astype(result, dtype, copy=False) if isinstance(result, Lazy) else result
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = lazy.noted(_SELECT, (condition, choice, result))
    return result if result is not DECLINED and result.dtype == dtype else DECLINED


def _typed(choices: list[Any]) -> list[Any]:
    return [np.bool_(x) if type(x) is bool else x for x in choices]


_SELECT = type(WHERE)("select", Order.C_ORDER)


@functools.lru_cache(64)
def _rounding(decimals: int) -> Unary:
    return Unary(
        "round",
        lambda x: np.round(x, decimals),
        lambda graph, x: functions.round_(graph, x, decimals),
        Order.C_ORDER,
    )


@rule_for(np.round, np.around, "round")
def _round(x: Lazy, /, decimals: Any = 0, out: Any = None) -> Any:
    decimals = operator.index(decimals)
    if x.__class__ is not np.ndarray:
        return DECLINED
    if x.dtype.kind == "f" and decimals == 0:
        return lazy.noted(operation_of(np.rint), (x,), () if out is None else (out,))
    if out is not None or not is_in_c_order(x) or (x.dtype.kind != "f" and decimals >= 0):
        return DECLINED
    return lazy.noted(_rounding(decimals), (x,))


_BYTESWAP = Unary("byteswap", np.ndarray.byteswap, functions.byteswap, Order.C_ORDER)


@rule_for("byteswap", written=1)
def _byteswap(x: Lazy, inplace: Any = False) -> Any:
    is_plain = x.__class__ is np.ndarray and is_in_c_order(x)
    result = lazy.noted(_BYTESWAP, (x,)) if is_plain else DECLINED
    return making.assign(x, result) if inplace and result is not DECLINED else result


@functools.lru_cache(64)
def _range_check(length: int) -> Unary:
    """An operation that rejects an index outside the length, and whose result says nothing."""

    def run(indices: Any) -> Any:
        np.unravel_index(indices, length)
        return np.ones(indices.shape, bool)

    def rule(graph: Graph, indices: Value) -> Value:
        functions.in_range(graph, cast(graph, indices, np.dtype(np.intp)), length)
        return graph.scalar(np.True_)

    return Unary("unravel_index", run, rule, Order.C_ORDER)


@rule_for(np.unravel_index)
def _unravel_index(indices: Lazy, /, shape: Any, order: Any = "C") -> Any:
    """As NumPy's do, the results lie interleaved in one array."""
    lengths = [*map(operator.index, shape if isinstance(shape, tuple | list) else [shape])]
    axes = {"C": range(len(lengths))[::-1], "F": range(len(lengths))}[order]
    if not lengths or min(lengths) < 1 or math.prod(lengths) > sys.maxsize:
        return DECLINED
    if indices.dtype.kind not in "iu" or indices.__class__ is not np.ndarray:
        return DECLINED
    if not is_in_c_order(indices):
        return DECLINED
    lazy.take_signals()
    if lazy.noted(_range_check(math.prod(lengths)), (indices,)) is DECLINED:
        if lazy.take_signals() & REJECTED and lazy.is_on_device(indices):
            lazy.called_plainly(np.unravel_index, (np.array(indices), shape), None, 0, "unravel")
        return DECLINED
    rest = indices.astype(np.uintp, "C")
    digits = {}
    for axis in axes[:-1]:
        rest, digits[axis] = divmod(rest, lengths[axis])
    digits[axes[-1]] = rest
    parts = [digits.pop(axis).astype(np.intp) for axis in range(len(lengths))]
    if lazy.is_on_device(indices):  # it has no views
        return tuple(parts)
    joined = joining.stack(parts, -1)
    if joined is DECLINED:
        return DECLINED
    return tuple([joined[..., axis] for axis in range(len(lengths))])


def _look_up(table: Lazy, indices: Any) -> Any:
    """In C order. A few columns are each looked up by themselves, and then interleaved."""
    if not table.size or not isinstance(indices, np.ndarray):
        return DECLINED
    if table.ndim == 1:
        return lazy.noted(LOOK_UP, (table, indices))
    if table.ndim > 2 or table.shape[1] > _MOST_COLUMNS or not lazy.is_large(indices.size):
        return DECLINED
    columns = []
    for column in range(table.shape[1]):
        own = lazy.view(table, table.shape[:1], table.strides[:1], offset=column * table.strides[1])
        columns.append(lazy.noted(LOOK_UP, (own, indices)))
        if columns[-1] is DECLINED:
            return DECLINED
    return joining.stack(columns, -1)


@rule_for(np.take, "take")
def _take(table: Lazy, /, indices: Any, axis: Any = None) -> Any:
    is_first_axis = axis == 0 or (table.ndim == 1 and axis in (None, -1))
    if not is_first_axis or table.__class__ is not np.ndarray:
        return DECLINED
    return _look_up(table, indices) if np.can_cast(indices.dtype, np.intp) else DECLINED


def get_item(x: Lazy, key: Any) -> Any:
    """For a key that is more than slices and integers."""
    if isinstance(key, Lazy) and key.dtype.kind != "b":
        return _look_up(x, key) if is_in_c_order(key) else DECLINED  # it lies as the indices do
    found = masks.under_mask(x, key)
    return masks.pick(*found) if found else DECLINED


def set_item(x: Lazy, key: Any, value: Any) -> Any:
    found = masks.under_mask(x, key)
    return masks.put(*found, value) if found else DECLINED
