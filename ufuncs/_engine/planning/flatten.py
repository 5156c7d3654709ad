"""Turns values of a graph into a plain elementwise program over views of the call's arrays.

Indexing commutes with elementwise operations, so each index is pushed down to the inputs. A stack
has no one expression along its axis, so that axis is unrolled: each position on it becomes a result
of its own.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ufuncs._core.engine import MAX_OPERANDS, REJECTED
from ufuncs._engine.ir.ssa import with_args
from ufuncs._engine.ir.typed import Builder, Node, Program
from ufuncs._engine.ir.types import BOOL
from ufuncs._engine.typing.graph import Graph, decline_unless
from ufuncs._engine.typing.refusal import Refusal
from ufuncs._engine.typing.shapes import Lengths, Shapes

MAX_NODES = 20_000

# For each axis of a value: its index is start + step * i, where i counts along an axis of the
# results. A step of 0 follows no axis.
Mapping: TypeAlias = tuple[tuple[int, int, int], ...]
_FIRST = (0, 0, 0)


class View(NamedTuple):
    array: int
    mapping: Mapping


class Flat(NamedTuple):
    program: Program
    inputs: list[View]
    outputs: list[View]
    tables: list[View]  # each over one axis
    unrolled: frozenset[int]


class TooLarge(Refusal):
    pass


class _Unroll(Exception):
    pass


def flatten(
    graph: Graph,
    shapes: Shapes,
    lengths: Lengths,
    results: Sequence[tuple[int, int]],
    effects: Sequence[int],
    unrolled: frozenset[int] = frozenset(),
) -> Flat:
    """`results` has each one's node, and the array that takes it. All have these `lengths`."""
    while True:
        positions = [range(n) if axis in unrolled else [None] for axis, n in enumerate(lengths)]
        mappings = []
        for position in itertools.islice(itertools.product(*positions), MAX_OPERANDS + 1):
            mappings.append(
                tuple(
                    (0, 1, axis) if at is None and lengths[axis] != 1 else (at or 0, 0, 0)
                    for axis, at in enumerate(position)
                )
            )
        flattener = _Flattener(graph, shapes)
        try:
            flattener.visit([*(node for node, _ in results), *effects], mappings)
        except _Unroll as request:
            unrolled |= {request.args[0]}
            continue
        new, inputs = flattener.new, list(flattener.inputs)
        outputs = [View(array, mapping) for _, array in results for mapping in mappings]
        if max(len(inputs) + len(outputs), len(flattener.tables), len(mappings)) > MAX_OPERANDS:
            raise TooLarge(
                f"cannot take more than {MAX_OPERANDS} views of arguments and results at once"
            )
        program = flattener.program(
            tuple(new[node][mapping] for node, _ in results for mapping in mappings),
            (
                *flattener.checks,
                *(
                    new[node][mapping]
                    for node in effects
                    for mapping in mappings
                    if graph.nodes[node].op == "signal"
                ),
            ),
        )
        return Flat(program, inputs, outputs, list(flattener.tables), unrolled)


class _Flattener(Builder):
    def __init__(self, graph: Graph, shapes: Shapes) -> None:
        super().__init__()
        self._graph, self._shapes = graph, shapes
        self.new: dict[int, dict[Mapping, int]] = {}
        self.inputs: dict[View, int] = {}
        self.tables: dict[View, int] = {}
        self.checks: list[int] = []

    def visit(self, roots: list[int], mappings: list[Mapping]) -> None:
        nodes, new, count = self._graph.nodes, self.new, 0
        new |= {root: dict.fromkeys(mappings, 0) for root in roots}
        sources: dict[tuple[int, Mapping], tuple[int, Mapping]] = {}
        for number in reversed(range(max(roots) + 1)):
            node = nodes[number]
            for mapping in new.get(number, ()):
                if node.op in ("index", "concatenate"):
                    arg, inner = sources[number, mapping] = self._source(number, mapping)
                    new.setdefault(arg, {})[inner] = 0
                else:
                    for arg in node.args:
                        new.setdefault(arg, {})[mapping] = 0
                count += 1
            if count > MAX_NODES:
                raise TooLarge(f"cannot take more than {MAX_NODES} steps, counting each view apart")

        for number in sorted(new):
            node = nodes[number]
            op, type_, args = node.op, node.type, node.args
            for mapping in new[number]:
                if op == "input":
                    result = self._input(View(node.position, self._own(number, mapping)), type_)
                elif op in ("index", "concatenate"):
                    arg, inner = sources[number, mapping]
                    result = new[arg][inner]
                elif op == "lookup":
                    result = self._look_up(node.table, type_, new[args[0]][mapping])
                else:
                    operands = tuple([new[arg][mapping] for arg in args])
                    result = self.add(with_args(node, operands))
                new[number][mapping] = result

    def _input(self, view: View, type_: str) -> int:
        if view not in self.inputs:
            self.inputs[view] = len(self.inputs)
        return self.add(Node("input", type_, position=self.inputs[view]))

    def _own(self, number: int, mapping: Mapping) -> Mapping:
        """Undoes the broadcasting of a node that has a shape of its own."""
        lengths = self._shapes.of_node[number]
        ending = mapping[len(mapping) - len(lengths) :]
        return tuple([_FIRST if n == 1 else axis for n, axis in zip(lengths, ending, strict=True)])

    def _source(self, number: int, mapping: Mapping) -> tuple[int, Mapping]:
        """The operand that an index or a stack reads, and how."""
        node, own = self._graph.nodes[number], self._own(number, mapping)
        if node.op == "concatenate":
            parts, axis = self._graph.reshapings[node.position]
            position, step, followed = own[axis]
            if step:
                raise _Unroll(followed)
            for arg, part in zip(node.args, parts, strict=True):
                if position < (length := self._shapes.of(part)[axis]):
                    return arg, (*own[:axis], (position, 0, 0), *own[axis + 1 :])
                position -= length
        shape, key = self._graph.reshapings[node.position]
        axes, lengths, inner = iter(own), iter(self._shapes.of(shape)), []
        for item in key:
            if item is None:
                next(axes)
            elif isinstance(item, int):
                inner.append((item % next(lengths), 0, 0))
            else:
                (first, _, stride), (start, step, axis) = (
                    slice(*item).indices(next(lengths)),
                    next(axes),
                )
                inner.append((first + start * stride, step * stride, axis))
        return node.args[0], tuple(inner)

    def _look_up(self, table: int, type_: str, index: int) -> int:
        """With NumPy's negative indexes and its bounds check, which `simplify` drops if it can."""
        [length] = self._shapes.of_node[table]
        decline_unless(length)
        mapping: Mapping = ((0, 1, 0),)
        while self._graph.nodes[table].op == "index":
            table, mapping = self._source(table, mapping)
        position = self.tables.setdefault(
            View(self._graph.nodes[table].position, mapping), len(self.tables)
        )

        def step(op: str, type_: str, *args: int) -> int:
            return self.add(Node(op, type_, args))

        signed = self.nodes[index].type
        is_negative = step("less", BOOL, index, self.constant(signed, 0))
        turn = step(
            "where", signed, is_negative, self.constant(signed, length), self.constant(signed, 0)
        )
        unsigned = step("cast", "u8", step("add", signed, index, turn))
        last = self.constant("u8", length - 1)
        self.checks.append(
            self.add(Node("signal", BOOL, (step("less", BOOL, last, unsigned),), errors=REJECTED))
        )
        return self.add(
            Node("lookup", type_, (step("minimum", "u8", unsigned, last),), table=position)
        )
