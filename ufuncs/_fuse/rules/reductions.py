"""Reductions whose order does not matter, and those along an axis so short that it is known."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ufuncs._core import lazy
from ufuncs._core.lazy import Lazy, Order
from ufuncs._engine.ir.types import RANGE
from ufuncs._engine.planning.work import Handicap
from ufuncs._engine.typing.graph import DType, Graph, Value, stored_type
from ufuncs._engine.typing.operands import cast_value
from ufuncs._fuse.rules.table import DECLINED, as_dtype, is_in_c_order, rule_for, run_rebound
from ufuncs._fuse.rules.ufunc_calls import operation_of
from ufuncs._operations import REJECTED
from ufuncs._settings import get_num_threads
from ufuncs._tape.operations import DTypes, Elementwise, Resolution, copy_as

_LOGICAL = (np.logical_and, np.logical_or)
_EXTREMES = (np.minimum, np.maximum)
_ORDERLESS = (*_LOGICAL, *_EXTREMES, np.add, np.bitwise_and, np.bitwise_or, np.bitwise_xor)
_LONGEST_UNROLLED = 7  # from 8 on, NumPy adds floats in several chains
_LEAST_THREADED = 1 << 18  # elements
_TRUTH, _COUNT = np.dtype(bool), np.dtype(np.int64)

run_rebound(np.ptp, np.allclose, np.array_equal)


class _Fold(Elementwise):
    """Folds an array into totals of its rank, which have length 1 along the reduced axes."""

    takes_out = True

    def __init__(self, ufunc: np.ufunc, name: str) -> None:
        super().__init__(name)
        self._ufunc, self.folds = ufunc, True

    def _counts(self, x: DType, total: DType) -> bool:
        return self._ufunc is np.add and x == _TRUTH and total == _COUNT

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        x, total = probes[0].dtype, outs[0].dtype
        return Resolution([x], [total], Handicap(casts=x != total))

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        [x], [total] = operands, dtypes
        x = cast_value(graph, x, _TRUTH if self._counts(x.dtype, total) else total)
        if total.kind == "f":  # which of two zeros is the extreme depends on NumPy's order
            bits = graph.viewed(x.node, f"u{total.itemsize}")
            graph.signal(graph.by("equal", bits, 1 << 8 * total.itemsize - 1))
        return [x._replace(stored=None)]

    def fold_of(self, inputs: DTypes, results: DTypes) -> lazy.Folding:
        return self._ufunc, bytes([results[0].num] * 3), self._counts(inputs[0], results[0])

    def run(self, x: Any, *, out: Any) -> Any:
        [totals] = out
        axes = tuple([axis for axis, length in enumerate(totals.shape) if length == 1])
        if totals.size == 1 and self._counts(x.dtype, totals.dtype):
            return totals.fill(np.count_nonzero(x))
        return self._ufunc.reduce(x, axes, totals.dtype, totals, keepdims=True)


_fold = functools.cache(_Fold)


@functools.lru_cache(256, typed=True)  # long and long long are equal, but their scalars differ
def _dtype_of_total(ufunc: np.ufunc, dtype: DType, asked: Any) -> DType:
    return ufunc.reduce(np.zeros((1, 1), dtype), 0, asked).dtype  # type: ignore[no-any-return]


def reduce(
    ufunc: np.ufunc, x: Any, axis: Any, dtype: Any, keepdims: Any, name: str | None = None
) -> Any:
    if ufunc not in _ORDERLESS or not isinstance(x, Lazy) or type(keepdims) is not bool:
        return DECLINED
    if x.dtype.char not in "?bBhHiIlLqQfd" or x.__class__ is not np.ndarray:
        return DECLINED
    shape, total = x.shape, _dtype_of_total(ufunc, x.dtype, dtype)
    if axis is not None and not isinstance(axis, tuple | int | np.integer):
        return DECLINED
    axes = range(len(shape)) if axis is None else normalize_axis_tuple(axis, len(shape))
    if total.char not in "?bBhHiIlLqQfd" or not (total == _TRUTH or np.can_cast(x.dtype, total)):
        return DECLINED
    length = shape[axes[0]] if len(axes) == 1 else 0
    if 1 < length <= _LONGEST_UNROLLED and lazy.is_large(x.size // length) and is_in_c_order(x):
        return _unrolled(ufunc, x, axes[0], total, keepdims)
    if total.kind == "f" and ufunc is np.add:
        return lazy.left_to_numpy("a float sum depends on NumPy's order of addition")
    is_threaded = x.size >= _LEAST_THREADED and get_num_threads() > 1
    if not axes or not (lazy.is_waiting(x) or is_threaded or x.dtype != total):
        return lazy.left_to_numpy("nothing could run together with it")
    return _folded(
        _fold(ufunc, name or f"{ufunc.__name__}.reduce"), ufunc, x, axes, total, keepdims
    )


def _identity(ufunc: np.ufunc, dtype: DType) -> Any:
    if ufunc not in _EXTREMES:
        return np.array(ufunc.identity).astype(dtype)
    if dtype.kind == "b":
        return ufunc is np.minimum
    low, high = (-np.inf, np.inf) if dtype.kind == "f" else RANGE[stored_type(dtype)]
    return high if ufunc is np.minimum else low


def _folded(
    fold: _Fold, ufunc: np.ufunc, x: Lazy, axes: Sequence[int], dtype: DType, keepdims: bool
) -> Any:
    kept = [1 if axis in axes else length for axis, length in enumerate(x.shape)]
    if sum(length > 1 for length in kept) > 1 and not is_in_c_order(x):
        return DECLINED
    shape = kept if keepdims else [n for axis, n in enumerate(kept) if axis not in axes]
    totals = np.empty(shape, dtype)
    totals[...] = _identity(ufunc, dtype)
    lazy.take_signals()
    if lazy.noted(fold, (x,), (totals.reshape(kept),)) is DECLINED:
        has_negative_zero = lazy.take_signals() & REJECTED
        if not has_negative_zero or not totals.all():
            return DECLINED
    if not totals.ndim:
        return totals[()]
    held = [totals]
    del totals
    return lazy.adopted(held)


@functools.cache
def _goes_in_order(ufunc: np.ufunc, dtype: DType, length: int) -> bool:
    """Whether NumPy folds so short an axis of floats from first to last, however it lies."""
    zeros = np.array(list(itertools.product([0.0, -0.0], repeat=length)), dtype)
    rows = np.concatenate([zeros, np.sin(np.arange(64 * length, dtype=dtype)).reshape(64, -1) / 3])
    expected = functools.reduce(ufunc, rows.T)
    expected = expected + 0 if ufunc is np.add else expected
    layouts = [rows, np.asfortranarray(rows), np.repeat(rows, 2, 1)[:, ::2]]
    layouts.append(rows[:, ::-1].copy()[:, ::-1])
    return all(ufunc.reduce(x, 1).tobytes() == expected.tobytes() for x in layouts)


def _unrolled(ufunc: np.ufunc, x: Lazy, axis: int, dtype: DType, keepdims: bool) -> Any:
    """Elementwise calls on the slices along a short axis, such as the channels of an image."""
    length, before = x.shape[axis], (slice(None),) * axis
    if dtype.kind == "f" and not _goes_in_order(ufunc, dtype, length):
        return DECLINED
    if dtype.kind == "f" and lazy.errors_in_force() is None:
        return DECLINED  # an error must come once, and name the reduction
    operation = operation_of(ufunc)
    parts = [x[(*before, slice(i, i + 1) if keepdims else i)] for i in range(length)]
    if x.dtype != dtype:
        parts = [lazy.noted(copy_as(dtype, Order.C_ORDER, "astype"), (part,)) for part in parts]
    if dtype.kind == "f" and ufunc is np.add:
        parts.append(0.0)  # NumPy starts from 0.0, which matters only if all parts are -0.0
    total = parts.pop(0)
    while parts and total is not DECLINED:
        total = lazy.noted(operation, (total, parts.pop(0)))
    return total


@rule_for(np.sum, "sum")
def _sum(x: Lazy, /, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    return reduce(np.add, x, axis, dtype, keepdims, "sum")


def _with_no_dtype(
    ufunc: np.ufunc, name: str, x: Lazy, /, axis: Any = None, *, keepdims: Any = False
) -> Any:
    return reduce(ufunc, x, axis, bool if ufunc in _LOGICAL else None, keepdims, name)


rule_for(np.any, "any")(functools.partial(_with_no_dtype, np.logical_or, "any"))
rule_for(np.all, "all")(functools.partial(_with_no_dtype, np.logical_and, "all"))
rule_for(np.min, np.amin, "min")(functools.partial(_with_no_dtype, np.minimum, "min"))
rule_for(np.max, np.amax, "max")(functools.partial(_with_no_dtype, np.maximum, "max"))


@rule_for(np.count_nonzero)
def _count_nonzero(x: Lazy, /, axis: Any = None, *, keepdims: Any = False) -> Any:
    if axis is None and x.dtype.kind in "biu" and not lazy.is_waiting(x):
        return lazy.left_to_numpy("nothing could run together with it")
    truths = x if x.dtype == _TRUTH else lazy.noted(copy_as(_TRUTH, Order.KEPT, "astype"), (x,))
    count = reduce(np.add, truths, axis, np.intp, keepdims, "count_nonzero")
    if count is DECLINED or axis is not None or keepdims:
        return count
    return type(np.count_nonzero(0))(count)  # an int before NumPy 2.3


@rule_for(np.mean, "mean")
def _mean(x: Lazy, /, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    """The sum and NumPy's own division. Narrow integers add up exactly in float64, in any order."""
    is_exact = x.dtype.kind in "biu" and x.size << 8 * x.dtype.itemsize <= 1 << 53
    if not is_exact and x.dtype.char not in "fd":
        return DECLINED
    if dtype is not None and as_dtype(dtype) != (np.float64 if is_exact else x.dtype):
        return DECLINED
    total = reduce(np.add, x, axis, np.int64 if is_exact else None, keepdims, "mean")
    if total is DECLINED:
        return DECLINED
    count = np.intp(x.size // math.prod(total.shape))
    if is_exact:
        return total / count
    return np.divide(total, count, out=total, casting="unsafe")
