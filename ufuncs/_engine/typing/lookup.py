"""``table[index]`` as nodes."""

from typing import NamedTuple

import numpy as np

from ufuncs._engine.ir.typed import Node
from ufuncs._engine.typing.functions import in_range
from ufuncs._engine.typing.graph import DType, Graph, Value, stored_type
from ufuncs._engine.typing.operands import cast


class Table(NamedTuple):
    """An array of one axis, which is read at any index and so is no input."""

    position: int
    length: int
    dtype: DType


def look_up(graph: Graph, table: Table, indices: Value) -> Value:
    """With NumPy's negative indices and its bounds check, which `simplify` drops if it can."""
    index = cast(graph, indices, np.dtype(np.intp))
    type_ = graph.nodes[index].type
    length, zero = graph.constant(type_, table.length), graph.constant(type_, 0)
    index = graph.op("add", index, graph.op("where", graph.op("less", index, zero), length, zero))
    index = graph.converted(in_range(graph, index, table.length), "u8")
    node = graph.add(Node("lookup", stored_type(table.dtype), (index,), table=table.position))
    return graph.decoded(Value(node, table.dtype, ndim=1))
