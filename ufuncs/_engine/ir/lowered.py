"""The lowered program: what `choose_lanes` makes of a typed one, in the terms of vector registers.

A value here has a width but no type. Each operation says in which lanes it reads its operands, so
one value may be signed to one user and unsigned to the next. A truth value is a mask: a lane of all
ones or all zeros. Only "resize", "call" and "lookup" take operands of another width than their own.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ufuncs._engine.ir.ssa import Form, NodeList
from ufuncs._engine.ir.typed import NumpyLoop, errors_of_operation
from ufuncs._engine.ir.types import FLOATS, SIZE, Bounds, literal
from ufuncs._operations import FLOAT_ERRORS, OPERATIONS

# Division by a divisor that is prepared beforehand, and the operation whose results it gives.
PREPARED_DIVISIONS = {"quotient_by": "floor_divide", "remainder_by": "remainder"}


class LaneNode(NamedTuple):
    """One value, as wide as `lanes`.

    `op` names an operation of operations.h, which reads its operands as `lanes`. Or it is "input",
    "constant", "call", "lookup" or "signal", with the fields that a typed `Node` has. Or it is
    "resize", which reads its operand as `resized_from`, and converts it to `lanes` as C would.
    """

    op: str
    lanes: str
    args: tuple[int, ...] = ()
    value: int = 0
    position: int = 0
    table: int = 0
    loop: NumpyLoop | None = None
    errors: int = 0
    resized_from: str = ""
    muted: int = 0
    bounds: Bounds | None = None  # None for a float, or if only the low bits are right

    @property
    def size(self) -> int:
        return SIZE[self.lanes]

    @classmethod
    def constant(cls, type_: str, value: int, bounds: Bounds | None) -> "LaneNode":
        return cls("constant", type_, (), value, bounds=bounds)

    def literal(self) -> str:
        return literal(self.value, self.lanes)

    def statement(self, name: str, operands: list[str]) -> str:
        extra = {
            "lookup": [f"table={self.table}"],
            "signal": [f"errors={self.errors}"],
            "resize": [f"from={self.resized_from}"],
        }
        listed = ", ".join(operands + extra.get(self.op, []))
        return f"{name} = {self.loop or self.op}.{self.lanes}({listed})"


class LaneProgram(Form[LaneNode]):
    """A program whose values lie in lanes, of the widths at which the CPU will compute them."""

    __slots__ = ()


class LaneBuilder(NodeList[LaneNode]):
    node_class = LaneNode


def uniform_nodes(program: LaneProgram) -> set[int]:
    """The uniform inputs, and the nodes that depend on some of those and else only on constants.

    Each has one value for all the elements of a call.
    """
    uniform: set[int] = set()
    for number, node in enumerate(program.nodes if program.uniform else ()):
        if node.op == "input":
            is_uniform = node.position in program.uniform
        else:
            variables = [arg for arg in node.args if program.nodes[arg].op != "constant"]
            is_uniform = bool(variables) and uniform.issuperset(variables)
        if is_uniform:
            uniform.add(number)
    return uniform


def errors_of(node: LaneNode, nodes: Sequence[LaneNode]) -> int:
    """The errors that a node may report, muted or not."""
    if node.op in OPERATIONS:
        op = PREPARED_DIVISIONS.get(node.op, node.op)
        return errors_of_operation(op, node.lanes, nodes[node.args[-1]].bounds)
    if node.op == "call" or node.resized_from in FLOATS:
        return FLOAT_ERRORS
    return node.errors
