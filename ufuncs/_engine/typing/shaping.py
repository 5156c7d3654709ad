"""Indexing, stacking and table look-ups: what gives a value another shape."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ufuncs._engine.ir.typed import Node
from ufuncs._engine.typing.graph import Graph, Value, decline_unless
from ufuncs._engine.typing.operands import cast, operand, probe
from ufuncs._engine.typing.refusal import refuse

# A slice is (start, stop, step), since slices cannot be hashed before Python 3.12.
Key: TypeAlias = tuple[int | tuple[int | None, int | None, int | None] | None, ...]
WHOLE = (None, None, None)


def basic_key(key: object, ndim: int) -> Key:
    """One item for each axis, and None for each new one."""
    items: list[Any] = []
    for item in key if isinstance(key, tuple) else (key,):
        if isinstance(item, slice):
            parts = (item.start, item.stop, item.step)
            items.append(tuple(None if part is None else part.__index__() for part in parts))
        elif isinstance(item, int | np.integer) and not isinstance(item, bool):
            items.append(int(item))
        elif item is None or item is ...:
            items.append(item)
        else:
            refuse(
                "an index that is not an integer, a slice, None or `...`",
                "np.stack can gather channels, and np.where can choose by a mask",
            )
    missing = ndim - sum(item is not None and item is not ... for item in items)
    decline_unless(missing >= 0 and items.count(...) <= 1)
    at = items.index(...) if ... in items else len(items)
    return (*items[:at], *[WHOLE] * missing, *items[at + 1 :])


def index(graph: Graph, x: Value, key: Key) -> Value:
    if all(item == WHOLE for item in key):
        return x
    ndim = sum(not isinstance(item, int) for item in key)
    position = graph.reshaping((x.shape, key))

    def indexed(node: int) -> Value:
        return graph.reshaped(
            Node("index", graph.nodes[node].type, (node,), position=position), x.dtype, ndim
        )

    return indexed(x.node) if x.stored is None else graph.decoded(indexed(x.stored))


def _parts(graph: Graph, arrays: Any, options: dict[str, Any]) -> tuple[list[Value], Any]:
    if options.pop("out", None) is not None:
        refuse("the keyword out= of np.stack", "assign the result with `out[...] =`")
    if not isinstance(arrays, list | tuple) or isinstance(arrays, Value):
        refuse("a stack of an array's own rows", "give np.stack a list")
    given = [operand(graph, x) for x in arrays]
    parts = [x if isinstance(x, Value) else graph.scalar(np.asarray(x)) for x in given]
    return parts, np.stack([probe(part) for part in parts], **options).dtype


def _concatenate(graph: Graph, parts: Sequence[Value], axis: int, dtype: Any) -> Value:
    decline_unless(len({part.ndim for part in parts}) == 1)
    nodes = tuple(cast(graph, part, dtype) for part in parts)
    detail = (tuple(part.shape for part in parts), axis)
    node = Node("concatenate", graph.nodes[nodes[0]].type, nodes, position=graph.reshaping(detail))
    return graph.reshaped(node, dtype, parts[0].ndim)


def stack(graph: Graph, arrays: Any, axis: Any = 0, out: Any = None, **options: Any) -> Value:
    parts, dtype = _parts(graph, arrays, {"out": out, **options})
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    key = (slice(None),) * axis + (None,)
    return _concatenate(
        graph, [index(graph, x, basic_key(key, x.ndim)) for x in parts], axis, dtype
    )


def dstack(graph: Graph, tup: Any) -> Value:
    parts, dtype = _parts(graph, tup, {})
    keys: dict[int, Key] = {0: (None, None, None), 1: (None, WHOLE, None), 2: (WHOLE, WHOLE, None)}
    return _concatenate(graph, [index(graph, x, keys.get(x.ndim, ())) for x in parts], 2, dtype)


def look_up(graph: Graph, table: Value, indexes: Value) -> Value:
    """`table` is a view of an argument, as it lies in memory. `layout` adds the bounds check."""
    decline_unless(indexes.dtype.kind in "iu")
    position = cast(graph, indexes, np.dtype(np.intp))
    node = graph.add(Node("lookup", graph.nodes[table.node].type, (position,), table=table.node))
    graph.signals[node, indexes.shape] = None
    return graph.decoded(Value(node, table.dtype, indexes.shape, indexes.ndim))
