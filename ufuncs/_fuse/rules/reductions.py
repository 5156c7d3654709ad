"""Reductions whose order does not matter, and float sums where NumPy's order is known."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ufuncs._cpu.reducing import sum_of
from ufuncs._engine.ir.types import RANGE
from ufuncs._engine.planning.work import Handicap
from ufuncs._engine.typing.graph import ERROR_BITS, DType, Graph, Value, stored_type
from ufuncs._engine.typing.operands import cast_value
from ufuncs._fuse.rules import DECLINED, Array, DTypeLike, Int, Ints, Ufunc
from ufuncs._fuse.rules.forms import dtype_of
from ufuncs._fuse.rules.making import copied
from ufuncs._fuse.rules.shapes import axes_of, is_in_c_order
from ufuncs._fuse.rules.ufunc_calls import UfuncCall, operation_of
from ufuncs._settings import get_num_threads
from ufuncs._tape.operations import DTypes, Elementwise, Resolution
from ufuncs._tape.recorder import decline, is_large, is_settled, note_temporary, record
from ufuncs._tape.signature import Order

_LOGICAL = (np.logical_and, np.logical_or)
_EXTREMES = (np.minimum, np.maximum)
_ORDERLESS = (*_LOGICAL, *_EXTREMES, np.add, np.bitwise_and, np.bitwise_or, np.bitwise_xor)
_LONGEST_UNROLLED = 7  # from 8 on, NumPy adds floats in several chains
_LEAST_LONG_ROW = 64  # on shorter ones, NumPy's time goes to starting its loop
_LEAST_THREADED = 1 << 18  # elements
_ONE_TREE_OF_ANY_LENGTH = np.lib.NumpyVersion(np.__version__) >= "2.3.0"  # before, one a buffer
_TRUTH, _COUNT = np.dtype(bool), np.dtype(np.int64)
_ERRORS_OF_A_SUM = ERROR_BITS["over"] | ERROR_BITS["invalid"]
_CODES = "?bBhHiIlLqQfd"
_ALONE = "nothing could run together with it"


class _Reduce(Elementwise):
    """Reduces an array into totals of its rank, which have length 1 along the reduced axes."""

    def __init__(self, ufunc: np.ufunc, name: str) -> None:
        super().__init__(name)
        self._ufunc, self.reduces, self.warns_as = ufunc, True, "reduce"

    def _counts(self, x: DType, total: DType) -> bool:
        return self._ufunc is np.add and x == _TRUTH and total == _COUNT

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        x, total = probes[0].dtype, outs[0].dtype
        errors = _ERRORS_OF_A_SUM if self._ufunc is np.add and total.kind == "f" else 0
        return Resolution([x], [total], Handicap(casts=x != total), errors_after_nodes=errors)

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        [x], [total] = operands, dtypes
        x = cast_value(graph, x, _TRUTH if self._counts(x.dtype, total) else total)
        # Which of two zeros is the extreme depends on NumPy's order.
        if total.kind == "f" and self._ufunc in _EXTREMES:
            bits = graph.viewed(x.node, f"u{total.itemsize}")
            graph.signal(graph.by("equal", bits, 1 << 8 * total.itemsize - 1))
        return [x._replace(stored=None)]

    def reduction_of(self, inputs: DTypes, results: DTypes) -> tuple[np.ufunc, bytes, bool]:
        return self._ufunc, bytes([results[0].num] * 3), self._counts(inputs[0], results[0])

    def bound(self, operands: Sequence[Any], outs: Any, where: Any = True) -> Callable[[], object]:
        [x], [totals] = operands, outs
        axes = tuple([axis for axis, length in enumerate(totals.shape) if length == 1])
        if totals.size == 1 and self._counts(x.dtype, totals.dtype):
            return lambda: totals.fill(np.count_nonzero(x))
        return lambda: self._ufunc.reduce(x, axes, totals.dtype, totals, keepdims=True)


_reduce_by = functools.cache(_Reduce)


@functools.cache
def _one_step_of(ufunc: np.ufunc) -> UfuncCall:
    operation = UfuncCall(ufunc, Order.ITERATED)
    operation.warns_as = "reduce"
    return operation


@functools.lru_cache(256, typed=True)  # long and long long are equal, but their scalars differ
def _dtype_of_total(ufunc: np.ufunc, dtype: DType, asked: DType | None) -> DType | None:
    """None for a call that NumPy may refuse."""
    if dtype.char not in _CODES or (dtype.kind == "f" and ufunc.__name__.startswith("bitwise")):
        return None
    if asked is not None and not (asked.isnative and asked.char in _CODES):
        return None
    if (
        asked is not None
        and ufunc is not np.add
        and asked != (_TRUTH if ufunc in _LOGICAL else dtype)
    ):
        return None
    total: DType = ufunc.reduce(np.zeros((1, 1), dtype), 0, asked).dtype
    return total if total == _TRUTH or np.can_cast(dtype, total) else None


def _reduced(ufunc: np.ufunc, x: Any, axis: Any, dtype: Any, keepdims: bool, name: str) -> Any:
    if ufunc not in _ORDERLESS or not x.size or not (axes := axes_of(axis, x.ndim)):
        return DECLINED
    total = _dtype_of_total(ufunc, x.dtype, None if dtype is None else dtype_of(dtype))
    if total is None:
        return DECLINED
    length = x.shape[axes[0]] if len(axes) == 1 < x.ndim else 0
    if 1 < length <= _LONGEST_UNROLLED and is_large(x.size // length) and is_in_c_order(x):
        return _unrolled(ufunc, x, axes[0], total, keepdims)
    adds_floats = total.kind == "f" and ufunc is np.add
    row = _row_of_a_sum(x, axes) if adds_floats and x.dtype == total else 0
    if adds_floats and not row:
        return decline("NumPy's order of addition is not known for these axes and strides")
    is_threaded = x.size >= _LEAST_THREADED and get_num_threads() > 1
    has_short_rows = 0 < row < _LEAST_LONG_ROW
    if is_settled(x) and x.dtype == total and not (is_threaded or has_short_rows):
        return decline(_ALONE)
    kept = [1 if axis in axes else length for axis, length in enumerate(x.shape)]
    if sum(length > 1 for length in kept) > 1 and not is_in_c_order(x):
        return DECLINED
    totals = np.empty(kept if keepdims else [n for i, n in enumerate(kept) if i not in axes], total)
    totals[...] = _identity(ufunc, total)
    if record(_reduce_by(ufunc, name), (x,), (totals.reshape(kept),), consumes=True) is DECLINED:
        return DECLINED
    return totals if totals.ndim else totals[()]


def _row_of_a_sum(x: Any, axes: list[int]) -> int:
    """How many elements NumPy's loop gets at a time, or 0 if its order of addition is not known.

    It adds up a row pairwise, and it adds rows to a row of totals one after another.
    """
    if not (x.flags.c_contiguous and x.flags.aligned):
        return 0
    after = math.prod(x.shape[max(axes) + 1 :])
    row = math.prod([x.shape[own] for own in axes])
    if after > 1:
        return after if row > 1 else 0
    if min(axes) != x.ndim - len(axes) or row <= _LONGEST_UNROLLED or not _adds_pairwise(x.dtype):
        return 0
    return row if row <= np.getbufsize() or (row == x.size and _ONE_TREE_OF_ANY_LENGTH) else 0


@functools.cache
def _adds_pairwise(dtype: DType) -> bool:
    """NumPy does not promise its order, so a later release may have another."""
    x = np.sin(np.arange(1000, dtype=dtype))
    return all(sum_of(x[:length]) == x[:length].sum() for length in range(9, 1000, 38))


@functools.cache
def _identity(ufunc: np.ufunc, dtype: DType) -> Any:
    if ufunc not in _EXTREMES:
        return np.array(ufunc.identity).astype(dtype)
    if dtype.kind == "b":
        return ufunc is np.minimum
    low, high = (-np.inf, np.inf) if dtype.kind == "f" else RANGE[stored_type(dtype)]
    return high if ufunc is np.minimum else low


@functools.cache
def _goes_in_order(ufunc: np.ufunc, dtype: DType, length: int) -> bool:
    """Whether NumPy reduces so short an axis of floats from first to last, however it lies."""
    zeros = np.array(list(itertools.product([0.0, -0.0], repeat=length)), dtype)
    rows = np.concatenate([zeros, np.sin(np.arange(64 * length, dtype=dtype)).reshape(64, -1) / 3])
    expected = functools.reduce(ufunc, rows.T)
    expected = expected + 0 if ufunc is np.add else expected
    layouts = [rows, np.asfortranarray(rows), np.repeat(rows, 2, 1)[:, ::2]]
    layouts.append(rows[:, ::-1].copy()[:, ::-1])
    return all(ufunc.reduce(x, 1).tobytes() == expected.tobytes() for x in layouts)


def _unrolled(ufunc: np.ufunc, x: Any, axis: int, dtype: DType, keepdims: bool) -> Any:
    """Elementwise calls on the slices along a short axis, such as the channels of an image."""
    length, before = x.shape[axis], (slice(None),) * axis
    if dtype.kind == "f" and not _goes_in_order(ufunc, dtype, length):
        return DECLINED
    parts = [x[(*before, slice(i, i + 1) if keepdims else i)] for i in range(length)]
    if x.dtype != dtype:
        parts = [copied(part, dtype, "C", "astype") for part in parts]
    if dtype.kind == "f" and ufunc is np.add:
        parts.append(0.0)  # NumPy starts from 0.0, which matters only if all parts are -0.0
    total = parts.pop(0)
    while parts and total is not DECLINED:
        total = record(_one_step_of(ufunc), (total, parts.pop(0)))
    return total


def reduce(
    ufunc: Ufunc,
    x: Array,
    /,
    axis: Int | Ints | None = 0,
    dtype: DTypeLike | None = None,
    out: None = None,
    keepdims: bool = False,
    *,
    where: bool = True,
) -> Any:
    name = f"{ufunc.__name__}.reduce"
    return _reduced(ufunc, x, axis, dtype, keepdims, name) if where else DECLINED


def sum_(
    x: Array,
    /,
    axis: Int | Ints | None = None,
    dtype: DTypeLike | None = None,
    out: None = None,
    keepdims: bool = False,
) -> Any:
    return _reduced(np.add, x, axis, dtype, keepdims, "sum")


def _with_no_dtype(ufunc: np.ufunc, name: str) -> Callable[..., Any]:
    def rule(x: Array, /, axis: Int | Ints | None = None, *, keepdims: bool = False) -> Any:
        return _reduced(ufunc, x, axis, bool if ufunc in _LOGICAL else None, keepdims, name)

    return rule


any_: Callable[..., Any] = _with_no_dtype(np.logical_or, "any")
all_: Callable[..., Any] = _with_no_dtype(np.logical_and, "all")
min_: Callable[..., Any] = _with_no_dtype(np.minimum, "min")
max_: Callable[..., Any] = _with_no_dtype(np.maximum, "max")


def count_nonzero(x: Array, /, axis: Int | Ints | None = None, *, keepdims: bool = False) -> Any:
    if axis is None and x.dtype.kind in "biu" and is_settled(x):
        return decline(_ALONE)
    truths = x if x.dtype == _TRUTH else copied(x, _TRUTH, "K", "astype")
    if truths is DECLINED:
        return DECLINED
    if truths is not x:
        note_temporary(truths)
    count = _reduced(np.add, truths, axis, np.intp, keepdims, "count_nonzero")
    if count is DECLINED or axis is not None or keepdims:
        return count
    return type(np.count_nonzero(0))(count)  # an int before NumPy 2.3


def mean(
    x: Array,
    /,
    axis: Int | Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Any:
    """The sum and NumPy's own division. Narrow integers add up exactly in float64, in any order."""
    is_exact = x.dtype.kind in "biu" and x.size << 8 * x.dtype.itemsize <= 1 << 53
    if not is_exact and x.dtype.char not in "fd":
        return DECLINED
    if dtype is not None and dtype_of(dtype) != (np.float64 if is_exact else x.dtype):
        return DECLINED
    total = _reduced(np.add, x, axis, np.int64 if is_exact else None, keepdims, "mean")
    if total is DECLINED:
        return DECLINED
    count = np.intp(x.size // math.prod(total.shape))
    if not is_exact and not total.ndim:
        return total.dtype.type(total / count)
    if not is_exact and is_settled(total):
        return np.divide(total, count, out=total, casting="unsafe")
    if not is_exact:
        return record(operation_of(np.divide, casting="unsafe"), (total, count), (total,))
    if total.ndim and not is_settled(total):
        return record(operation_of(np.divide), (total, count))
    return total / count
