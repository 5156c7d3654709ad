"""The shapes of a graph's values, for arrays of given shapes. Bad ones raise as in NumPy."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ufuncs._engine.typing.graph import Graph, Shape
from ufuncs._engine.typing.operands import broadcast
from ufuncs._engine.typing.shaping import Key

Lengths: TypeAlias = tuple[int, ...]
_NO_BYTES = np.dtype([])


def as_index(key: Key) -> tuple[int | slice | None, ...]:
    return tuple([slice(*item) if isinstance(item, tuple) else item for item in key])


class Shapes:
    def __init__(self, graph: Graph, arguments: Sequence[Lengths]) -> None:
        self._graph, self._arguments = graph, arguments
        self.of_node: dict[int, Lengths] = {}
        self._known: dict[Shape, Lengths] = {}
        self._seen = 0

    def of(self, shape: Shape) -> Lengths:
        if shape not in self._known:
            while self._seen <= max(shape, default=-1):
                self._add(self._seen)
                self._seen += 1
            self._known[shape] = broadcast([self.of_node[number] for number in shape])
        return self._known[shape]

    def _add(self, number: int) -> None:
        op, position = self._graph.nodes[number].op, self._graph.nodes[number].position
        detail: Any = position if op == "input" else self._graph.reshapings.get(position)
        if op == "input":
            constant = detail - len(self._arguments)
            shape = (
                self._arguments[detail] if constant < 0 else self._graph.constants[constant].shape
            )
        elif op == "index":
            shape = np.empty(self.of(detail[0]), _NO_BYTES)[(*as_index(detail[1]), ...)].shape
        elif op == "concatenate":
            parts, axis = [self.of(part) for part in detail[0]], detail[1]
            if len({part[:axis] + part[axis + 1 :] for part in parts}) > 1:
                raise ValueError("all input arrays must have the same shape")
            shape = (*parts[0][:axis], sum(part[axis] for part in parts), *parts[0][axis + 1 :])
        else:
            return
        self.of_node[number] = shape

    def check(self) -> None:
        """Raises if any step of the function would, whether or not its value is used."""
        graph = self._graph
        while self._seen < len(graph.nodes):
            self._add(self._seen)
            self._seen += 1
        for shape in graph.shapes:
            self.of(shape)
        for source, target in graph.fits:
            if self.of(source | target) != self.of(target):
                raise ValueError("a value does not fit the array that it is written to")
        for mask, target in graph.masks:
            if self.of(mask) != self.of(target)[: len(self.of(mask))]:
                raise IndexError("a mask does not match its array")
