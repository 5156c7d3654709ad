"""A typed elementwise program: what the passes rewrite, and the CPU and the GPU run."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ufuncs._operations import DIVIDED_BY_ZERO, FLOAT_ERRORS, OPERATIONS, OVERFLOWED

Bounds: TypeAlias = tuple[int, int]

# A type is a dtype's kind and size. "b1" is a truth value; in memory a bool is a "u1".
BOOL = "b1"
SIZE = {f"{kind}{size}": size for kind in "biuf" for size in (1, 2, 4, 8)}
RANGE: dict[str, Bounds] = {
    BOOL: (0, 1),
    **{f"u{size}": (0, 256**size - 1) for size in (1, 2, 4, 8)},
    **{f"i{size}": (-(256**size) // 2, 256**size // 2 - 1) for size in (1, 2, 4, 8)},
}


class Node(NamedTuple):
    """One value. `args` are the numbers of earlier nodes.

    `op` is the name of an operation of the list, with operands of one type, or one of these:

    ========  ========================================================  ========================
    op        value                                                     detail
    ========  ========================================================  ========================
    input     an element of an operand                                  its position
    constant  a number; for a float, its bits                           that integer
    cast      as C converts; never to b1, and from floats only to
              floats, i4 and i8
    view      the same bits, between an integer and a float
    call      a result of one of NumPy's own loops                      a `Borrowed`
    lookup    an item of a table                                        the table's position
    signal    none; it reports errors where its operand is true         the error bits
    ========  ========================================================  ========================
    """

    op: str
    type: str
    args: tuple[int, ...] = ()
    detail: Any = None
    muted: int = 0  # the errors that np.errstate ignores here
    bounds: Bounds | None = None  # of an integer or truth value, once a pass has found them


class Borrowed(NamedTuple):
    ufunc: np.ufunc
    types: bytes  # NumPy's type numbers, which pick the loop
    results: tuple[str, ...]
    result: int
    may_raise: bool  # a Python exception


class Program(NamedTuple):
    inputs: tuple[str, ...]  # their types
    nodes: tuple[Node, ...]
    outputs: tuple[int, ...]
    effects: tuple[int, ...] = ()  # nodes that run for their errors, used or not

    def __str__(self) -> str:
        """The program on one line, with each value written out wherever it is used."""
        texts: list[str] = []
        for op, type_, args, detail, *_ in self.nodes:
            if op == "input":
                texts.append(f"x{detail}")
            elif op == "constant":
                texts.append(str(from_bits(detail, type_) if type_[0] == "f" else detail))
            else:
                name = detail.ufunc.__name__ if op == "call" else op
                texts.append(f"{name}.{type_}({', '.join(texts[arg] for arg in args)})")
        only_effects = [effect for effect in self.effects if effect not in self.outputs]
        return "; ".join(texts[index] for index in (*self.outputs, *only_effects))


class Builder:
    """Collects nodes. One that is added twice is kept once."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._numbers: dict[tuple[Any, ...], int] = {}

    def add(self, node: Node) -> int:
        number = self._numbers.setdefault(node[:-1], len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return number

    def constant(self, type_: str, value: int) -> int:
        """An integer that does not fit wraps."""
        if type_[0] == "f":
            return self.add(Node("constant", type_, (), value))
        value = wrapped(value, type_)
        return self.add(Node("constant", type_, (), value, 0, (value, value)))

    def bounds_as(self, number: int, type_: str) -> Bounds | None:
        """A node's bounds, if they are known and lie within a type."""
        bounds, (low, high) = self.nodes[number].bounds, RANGE[type_]
        return bounds if bounds and low <= bounds[0] and bounds[1] <= high else None

    def split(self, number: int, op: str, neutral: int) -> tuple[int, int]:
        """A node as ``op(x, constant)``: x and the constant. Any other has `neutral`."""
        node = self.nodes[number]
        if node.op == op and (value := self.value_of(node.args[1])) is not None:
            return node.args[0], value
        return number, neutral

    def value_of(self, number: int) -> int | None:
        """The detail of a constant, or None for another node."""
        node = self.nodes[number]
        return node.detail if node.op == "constant" else None


def wrapped(value: int, type_: str) -> int:
    low, high = RANGE[type_]
    return (value - low) % (high - low + 1) + low


def to_bits(value: float, type_: str) -> int:
    return int(np.array(value, type_).view(f"u{type_[1]}"))


def from_bits(bits: int, type_: str) -> float:
    return float(np.array(bits, f"u{type_[1]}").view(type_))


def rewrite(program: Program, builder: Builder, rule: Callable[[Node], int]) -> Program:
    """Replace each node by what `rule` adds to `builder`. It sees the new numbers as `args`."""
    new: list[int] = []
    for op, type_, args, detail, muted, bounds in program.nodes:
        new.append(rule(Node(op, type_, tuple([new[a] for a in args]), detail, muted, bounds)))
    return renumbered(program, builder.nodes, new)


def renumbered(program: Program, nodes: Iterable[Node], new: Sequence[int]) -> Program:
    outputs, effects = ([new[n] for n in old] for old in (program.outputs, program.effects))
    return Program(program.inputs, tuple(nodes), tuple(outputs), tuple(dict.fromkeys(effects)))


def prune(program: Program) -> Program:
    """Drop the nodes that no output or effect needs."""
    needed = {*program.outputs, *program.effects}
    for number in reversed(range(len(program.nodes))):
        if number in needed:
            needed.update(program.nodes[number].args)
    if len(needed) == len(program.nodes):
        return program
    new, nodes = [0] * len(program.nodes), list[Node]()
    for number in sorted(needed):
        op, type_, args, detail, muted, bounds = program.nodes[number]
        new[number] = len(nodes)
        nodes.append(Node(op, type_, tuple([new[a] for a in args]), detail, muted, bounds))
    return renumbered(program, nodes, new)


def without_unused_inputs(program: Program) -> tuple[Program, list[int]]:
    """The pruned program, and for each of its inputs the position that it had."""
    program = prune(program)
    used = [node.detail for node in program.nodes if node.op == "input"]
    nodes = [
        n._replace(detail=used.index(n.detail)) if n.op == "input" else n for n in program.nodes
    ]
    types = tuple([program.inputs[position] for position in used])
    return program._replace(inputs=types, nodes=tuple(nodes)), used


def errors_of(node: Node, nodes: Sequence[Node]) -> int:
    """The errors that a node may report, muted or not."""
    operation = OPERATIONS.get(node.op)
    if operation is None:
        if node.op == "cast" and nodes[node.args[0]].type[0] == "f":
            return 0 if node.type == "f8" else FLOAT_ERRORS
        return int(node.detail) if node.op == "signal" else FLOAT_ERRORS * (node.op == "call")
    if node.type[0] == "f":
        return 0 if "exact" in operation.facts else FLOAT_ERRORS
    if not operation.errors:
        return 0
    low, high = nodes[node.args[1]].bounds or RANGE[node.type]
    return operation.errors & (
        DIVIDED_BY_ZERO * (low <= 0 <= high) | OVERFLOWED * (low <= -1 <= high)
    )
