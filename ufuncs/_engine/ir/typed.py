"""The typed program: what the typing rules make, `simplify` rewrites, and the GPU runs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ufuncs._engine.ir.ssa import Form, NodeList, prune
from ufuncs._engine.ir.types import FLOATS, RANGE, SIZE, Bounds, literal
from ufuncs._operations import DIVIDED_BY_ZERO, FLOAT_ERRORS, OPERATIONS, OVERFLOWED


class NumpyLoop(NamedTuple):
    """One result of a ufunc's inner loop, which is NumPy's own or SciPy's."""

    ufunc: np.ufunc
    type_numbers: bytes  # NumPy's, of the inputs and then the outputs; they pick the loop
    result_types: tuple[str, ...]
    result: int  # which of the results is meant
    may_raise: bool  # whether the loop may raise or warn through Python

    def __str__(self) -> str:
        return f"np.{self.ufunc.__name__}" + (f"[{self.result}]" if self.ufunc.nout > 1 else "")


class Node(NamedTuple):
    """One value of the type `type`.

    `op` names an operation of operations.h, whose operands have one type, or is one of these:

    ========  ====================================================================
    input     an element of the input at `position`
    constant  `value`
    cast      its operand, converted as in C; never to b1, and from a float only
              to a float, i4 or i8
    view      its operand's bits, from an integer to a float or back
    call      a result of `loop`. Its operands may be followed by a mask of bytes,
              and that by a background. The loop then runs only where the mask
              is not 0, and elsewhere the result is the background, or else 0
    lookup    the item of `table` at its operand, which must lie within the table
    signal    no value; it reports `errors` if its operand is true
    ========  ====================================================================
    """

    op: str
    type: str
    args: tuple[int, ...] = ()
    value: int = 0  # an integer itself, or a float's bits
    position: int = 0  # among the program's inputs
    table: int = 0  # its position among the call's tables
    loop: NumpyLoop | None = None
    errors: int = 0
    muted: int = 0  # the errors that np.errstate ignores here
    bounds: Bounds | None = None  # `simplify` finds them for every integer and truth value

    @property
    def size(self) -> int:
        return SIZE[self.type]

    @classmethod
    def constant(cls, type_: str, value: int, bounds: Bounds | None) -> "Node":
        return cls("constant", type_, (), value, bounds=bounds)

    def literal(self) -> str:
        return literal(self.value, self.type)

    def statement(self, name: str, operands: list[str]) -> str:
        extra = {"lookup": [f"table={self.table}"], "signal": [f"errors={self.errors}"]}
        listed = ", ".join(operands + extra.get(self.op, []))
        return f"{name}: {self.type} = {self.loop or self.op}({listed})"


class Program(Form[Node]):
    """A program whose values have the types that NumPy would give them."""

    __slots__ = ()


class Builder(NodeList[Node]):
    node_class = Node

    def program(self, outputs: Iterable[int], effects: Iterable[int] = ()) -> Program:
        """Make a program of all the nodes so far.

        Any node that may report an error will run, used or not, as it would in NumPy. To run only
        what the outputs and `effects` need, `prune` the result.
        """
        types = {node.position: node.type for node in self.nodes if node.op == "input"}
        inputs = tuple([types[position] for position in range(len(types))])
        return Program(inputs, tuple(self.nodes), tuple(outputs), tuple(effects))


def without_unused_inputs(program: Program) -> tuple[Program, list[int]]:
    """Return the pruned program, and the position that each of its inputs had before."""
    program = prune(program)
    used = [node.position for node in program.nodes if node.op == "input"]
    nodes = [
        node._replace(position=used.index(node.position)) if node.op == "input" else node
        for node in program.nodes
    ]
    types = tuple([program.inputs[position] for position in used])
    uniform = tuple([new for new, position in enumerate(used) if position in program.uniform])
    return program._replace(inputs=types, nodes=tuple(nodes), uniform=uniform), used


def tested_bytes(nodes: Sequence[Node], truth: int) -> int | None:
    """If a truth value is ``x != 0`` on bytes, as that of a bool in memory is, return x."""
    test = nodes[truth]
    if test.op != "not_equal":
        return None
    x, other = test.args[0], nodes[test.args[1]]
    return x if (other.op, other.type, other.value) == ("constant", "u1", 0) else None


def errors_of(node: Node, nodes: Sequence[Node]) -> int:
    """The errors that a node may report, muted or not."""
    if node.op in OPERATIONS:
        last = nodes[node.args[-1]]
        return errors_of_operation(node.op, last.type, last.bounds)
    if node.op == "cast" and nodes[node.args[0]].type in FLOATS:
        return 0 if node.type == "f8" else FLOAT_ERRORS
    return FLOAT_ERRORS if node.op == "call" else node.errors


def errors_of_operation(op: str, type_: str, divisor: Bounds | None) -> int:
    """The errors that an operation may report. Among integers, only division reports any."""
    operation = OPERATIONS[op]
    if type_ in FLOATS:
        return 0 if "exact" in operation.facts else FLOAT_ERRORS
    if not operation.errors:
        return 0
    low, high = divisor or RANGE[type_]
    possible = (DIVIDED_BY_ZERO if low <= 0 <= high else 0) | (
        OVERFLOWED if low <= -1 <= high else 0
    )
    return operation.errors & possible
