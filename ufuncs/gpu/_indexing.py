"""Subscripts: views, look-ups by arrays of integers, and masks."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ufuncs._engine.ir.typed import Node
from ufuncs._engine.planning.views import extremes
from ufuncs._engine.typing.graph import Graph, Value, stored_type
from ufuncs._engine.typing.operands import broadcast, cast
from ufuncs._tape.operations import DTypes, Elementwise, Resolution
from ufuncs.gpu._calls import computes_with, new_array, perform
from ufuncs.gpu._copies import assign, converted, copy, delivered, operand, to_device
from ufuncs.gpu._resident import Resident, as_words, host_only, retyped, viewed

_INDEX = np.dtype(np.intp)


class _Key(NamedTuple):
    """A subscript with arrays. They index adjacent axes of a view, from the `first` on."""

    view: Any
    first: int
    arrays: list[Any]
    is_element: bool = False  # of which NumPy would make a scalar


def _item(x: Any) -> Any:
    if x is None or x is Ellipsis or type(x) in (slice, int):
        return x
    array = operand(x)
    if type(x) in (list, tuple) and not array.size:
        return array.astype(_INDEX)
    if not isinstance(x, Resident | np.ndarray | bool) and hasattr(type(x), "__index__"):
        return operator.index(x) if array.dtype.kind != "b" else array
    if not computes_with(array.dtype):
        raise IndexError(
            "only integers, slices, `...`, None and integer or boolean arrays are indices"
        )
    return array


def _parsed(x: Any, key: Any) -> _Key:
    items = [_item(item) for item in (key if isinstance(key, tuple) else (key,))]
    basic: list[Any] = []
    arrays, axes, advanced = [], list[int](), []  # the latter are positions among the items
    widths = [_width(item) for item in items]
    axis = 0  # of the view
    for position, (item, width) in enumerate(zip(items, widths, strict=True)):
        if hasattr(item, "dtype"):
            if not width:
                raise host_only("a bool with no axes, as an index,")
            arrays.append(item)
            axes += range(axis, axis + width)
        basic += [slice(None)] * width if hasattr(item, "dtype") else [item]
        advanced += [position] if hasattr(item, "dtype") or type(item) is int else []
        axis += x.ndim - sum(widths) if item is Ellipsis else 1 if item is None else width
        axis -= type(item) is int
    has_ellipsis = any(item is Ellipsis for item in items)
    view = viewed(x, lambda own: own[(*basic, *[...] * (not has_ellipsis))])
    if not arrays:
        return _Key(view, 0, [], not view.ndim and not has_ellipsis)
    if advanced[-1] - advanced[0] < len(advanced):
        return _Key(view, axes[0], arrays)
    return _Key(np.moveaxis(view, axes, range(len(axes))), 0, arrays)


def _width(item: Any) -> int:
    """How many axes of the array it indexes."""
    if hasattr(item, "dtype") and item.dtype.kind == "b":
        return int(item.ndim)
    return int(item is not None and item is not Ellipsis)


def _mask_of(key: _Key) -> Any:
    """None if all its arrays are of integers."""
    if all(array.dtype.kind != "b" for array in key.arrays):
        return None
    if len(key.arrays) > 1:
        raise host_only("a mask together with another array, as an index,")
    [mask] = key.arrays
    if mask.shape != (shape := key.view.shape[key.first :][: mask.ndim]):
        raise IndexError(f"a boolean index of shape {mask.shape} does not match the axes {shape}")
    return to_device(mask)


def get_item(x: Any, key: Any) -> Any:
    view, first, arrays, is_element = parsed = _parsed(x, key)
    if not arrays:
        return copy(view) if is_element else view
    if (mask := _mask_of(parsed)) is not None:
        positions = _true_positions(mask)
        arrays = (
            [*np.unravel_index(positions, mask.shape)] if mask.size else [positions] * mask.ndim
        )
    return _look_up(view, first, arrays)


def set_item(x: Any, key: Any, value: Any) -> None:
    view, first, arrays, _ = parsed = _parsed(x, key)
    mask = _mask_of(parsed) if arrays else None
    if arrays and mask is None:
        raise host_only("assignment to an array of integer indices")
    if mask is not None:
        # The value has one axis where the view has those of the mask.
        value = value if isinstance(value, Resident) else converted(value, x.dtype)
        after = view.ndim - first - mask.ndim
        if value.ndim > after:
            axis = value.ndim - after - 1
            if value.shape[axis] == 1:
                value = np.expand_dims(value, tuple(range(axis, axis + mask.ndim - 1)))
            else:
                ranks = _ranks(mask)
                if value.shape[axis] != (count := _count(ranks)):
                    raise ValueError(
                        f"cannot assign {value.shape[axis]} values to {count} elements"
                    )
                if not count:
                    return
                value = _look_up(to_device(value), axis, [(ranks - 1).reshape(mask.shape)])
        mask = mask[(..., *[None] * after)]
    assign(view, value, mask)


def _ranks(mask: Any) -> Any:
    """For each element in C order, how many are true up to it and with it."""
    ranks = copy(mask, np.dtype(np.int32 if mask.size < 2**31 else np.int64)).reshape(-1)
    # Brent and Kung's scan: sums of ever longer runs, and then those that lie between them.
    steps = [1 << n for n in range(max(mask.size.bit_length() - 1, 0))]
    for start, step in [(2 * n - 1, n) for n in steps] + [(3 * n - 1, n) for n in steps[::-1]]:
        later = ranks[start :: 2 * step]
        later += ranks[start - step :: 2 * step][: later.size]
    return ranks


def _count(ranks: Any) -> int:
    return int(ranks[-1, ...]) if ranks.size else 0


def _true_positions(mask: Any) -> Any:
    """As ``np.flatnonzero``, by a binary search for each rank."""
    ranks = _ranks(mask)
    wanted = _ranks(assign(new_array((_count(ranks),), np.dtype(bool)), True))
    positions = np.zeros_like(wanted)
    for bit in reversed(range(mask.size.bit_length() if wanted.size else 0)):
        further = np.minimum(positions + (1 << bit), mask.size)
        positions = np.where(ranks[further - 1] < wanted, further, positions)
    return positions


class _LookUp(Elementwise):
    """An item of a flat table. After that come its first item's position, then for each indexed
    axis the indices, its length and its step, and then offsets along any other axes.

    A length among `constants` is known to the passes, which may then drop the check of bounds.
    """

    def __init__(self, constants: tuple[int | None, ...]) -> None:
        super().__init__("take")
        self._constants, self.takes_table = constants, True

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        return Resolution([x.dtype for x in probes], [probes[0].dtype])

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        table, *others = operands
        total, *rest = [cast(graph, x, np.dtype(np.int64)) for x in others]
        for constant in self._constants:
            index, length, step, *rest = rest
            length = length if constant is None else graph.constant("i8", constant)
            zero = graph.constant("i8", 0)
            index = graph.op(
                "add", index, graph.op("where", graph.op("less", index, zero), length, zero)
            )
            index, last = (
                graph.converted(x, "u8") for x in (index, graph.by("subtract", length, 1))
            )
            graph.signal(graph.op("less", last, index))
            within = graph.converted(graph.op("minimum", index, last), "i8")
            total = graph.op("add", total, graph.op("multiply", within, step))
        total = functools.reduce(functools.partial(graph.op, "add"), rest, total)
        node = Node("lookup", stored_type(table.dtype), (total,), table=table.position)
        return [graph.decoded(Value(graph.add(node), table.dtype, ndim=1))]

    def bound(self, operands: Sequence[Any], outs: Any, where: Any = True) -> Callable[[], object]:
        indices, lengths = (operands[n::3][: len(self._constants)] for n in (2, 3))
        return lambda: np.empty(lengths, np.dtype([]))[tuple(indices)]


_look_up_with = functools.lru_cache(256)(_LookUp)


def _look_up(table: Any, first: int, indices: Sequence[Any]) -> Any:
    """``table[:, ..., *indices]``, where the indices begin at the axis `first`."""
    try:
        middle = broadcast([x.shape for x in indices])
    except ValueError as error:
        raise IndexError(f"the arrays in an index do not match: {error}") from None
    stop = first + len(indices)
    shape = (*table.shape[:first], *middle, *table.shape[stop:])
    if math.prod(middle) and not math.prod(table.shape[first:stop]):
        raise IndexError("an index is out of bounds for an axis with size 0")
    if not math.prod(shape) * table.itemsize:
        return new_array(shape, table.dtype)
    if not computes_with(table.dtype):
        return retyped(_look_up(as_words(table)[0], first, indices), table.dtype)[..., 0]
    unit = math.gcd(*table.strides) or table.itemsize
    low, high = extremes((table._place[0], *table.strides), table.shape)
    operands = [table._at((low, ((high - low) // unit + 1,), (unit,)))]
    operands.append(np.int64((table._place[0] - low) // unit))
    steps, behind = [stride // unit for stride in table.strides], table.ndim - stop
    for x, length, step in zip(indices, table.shape[first:], steps[first:], strict=False):
        padded = x[(*[None] * (first + len(middle) - x.ndim), ..., *[None] * behind)]
        operands += to_device(padded), np.int64(length), np.int64(step)
    for axis, (length, step) in enumerate(zip(table.shape, steps, strict=True)):
        if length > 1 and not first <= axis < stop:
            after = table.ndim - 1 - axis if axis >= stop else len(shape) - 1 - axis
            operands.append((np.arange(length, dtype=np.int32) * step).reshape(-1, *[1] * after))
    # Tables of these lengths are usual, and so worth a shader of their own.
    constants = [n if n <= 256 or n.bit_count() == 1 else None for n in table.shape[first:stop]]
    return perform(_look_up_with(tuple(constants)), tuple(operands))


def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    table, indices = to_device(a), _item(indices)
    table, indices = table.reshape(-1) if axis is None else table, to_device(indices)
    axis = normalize_axis_index(axis or 0, table.ndim)
    np.empty(1).take(np.zeros(1, indices.dtype), mode=mode)  # it raises what NumPy would
    if indices.dtype.kind == "b" or mode != "raise":
        indices = copy(indices, _INDEX)
    if mode != "raise" and (length := table.shape[axis]):
        indices = indices % length if mode == "wrap" else indices.clip(0, length - 1)
    return delivered(_look_up(table, axis, [indices]), out)
