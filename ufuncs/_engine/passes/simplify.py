"""Finds each integer's bounds, and replaces operations by cheaper ones with the same bits."""

import math

from ufuncs._engine.ir.program import (
    BOOL,
    RANGE,
    SIZE,
    Builder,
    Node,
    Program,
    errors_of,
    from_bits,
    prune,
    rewrite,
    to_bits,
    wrapped,
)
from ufuncs._engine.passes.bounds import bounds_of
from ufuncs._engine.passes.conditions import simpler_test
from ufuncs._operations import OPERATIONS

_COMMUTING = {name for name, operation in OPERATIONS.items() if "commutes" in operation.facts}
_ASSOCIATING = {name for name, operation in OPERATIONS.items() if "associates" in operation.facts}
_IDEMPOTENT = {name for name, operation in OPERATIONS.items() if "idempotent" in operation.facts}
# The second operand that changes nothing.
_NEUTRAL = {name: operation.identity for name, operation in OPERATIONS.items()}
_NEUTRAL |= {"subtract": 0, "left_shift": 0, "right_shift": 0, "floor_divide": 1, "ceil_divide": 1}


def simplify(program: Program) -> Program:
    """A node that may report an error stays, as an effect, even if nothing uses its value."""
    simplifier = Simplifier()
    new = rewrite(program, simplifier, simplifier.simplest)
    return prune(new._replace(effects=tuple(simplifier.effects)))


class Simplifier(Builder):
    def __init__(self) -> None:
        super().__init__()
        self.effects: dict[int, None] = {}

    def make(self, op: str, type_: str, *args: int) -> int:
        return self.simplest(Node(op, type_, args))

    def simplest(self, node: Node) -> int:
        op, type_, args, detail, muted, _ = node
        if op == "constant":
            return self.constant(type_, detail)
        operands = [self.nodes[arg] for arg in args]
        if op in _COMMUTING and operands[0].op == "constant" and operands[0].bounds:
            args, operands = args[::-1], operands[::-1]
        bounds = bounds_of(op, type_, operands)
        node = Node(op, type_, args, detail, muted, bounds)
        errors = errors_of(node, self.nodes)
        if op == "signal" and operands[0].bounds == (0, 0):
            return args[0]
        if bounds and bounds[0] == bounds[1] and not errors:
            return self.constant(type_, bounds[0])
        number = self._cheaper(node, operands)
        if number is None:
            number = self.add(node if errors or not muted else node._replace(muted=0))
            if errors & ~muted:
                self.effects[number] = None
        return number

    def _cheaper(self, node: Node, operands: list[Node]) -> int | None:
        if node.op == "where":
            return self._of_where(node, operands[0])
        if len(operands) == 1:
            return self._of_one(node, operands[0])
        if len(operands) != 2 or node.op == "call":
            return None
        a, b = operands
        if a.bounds is None or b.bounds is None:
            return self._of_floats(node, b)
        if node.op in _IDEMPOTENT and node.args[0] == node.args[1]:
            return node.args[0]
        if node.type == BOOL and (test := simpler_test(self, node)) is not None:
            return test
        if node.op in ("minimum", "maximum") and (
            a.bounds[1] <= b.bounds[0] or b.bounds[1] <= a.bounds[0]
        ):
            return node.args[(a.bounds[1] <= b.bounds[0]) == (node.op == "maximum")]
        return self._with_constant(node, a, b.detail) if b.op == "constant" else None

    def _of_one(self, node: Node, a: Node) -> int | None:
        op, type_ = node.op, node.type
        if op in ("cast", "view") and a.type == type_:
            return node.args[0]
        if op == "absolute" and a.bounds and a.bounds[0] >= 0:
            return node.args[0]
        if op != a.op or op not in ("cast", "view", "invert", "byteswap"):
            return None
        source = self.nodes[a.args[0]]
        if op != "cast":
            return a.args[0] if source.type == type_ else None
        if a.bounds is None or source.bounds is None:
            return None
        # The cast between them kept the value, or at least all the bits that this one keeps.
        if a.bounds == source.bounds or (node.bounds and SIZE[type_] <= SIZE[a.type]):
            return self.make("cast", type_, a.args[0])
        return None

    def _of_where(self, node: Node, condition: Node) -> int | None:
        _, yes, no = node.args
        if condition.op == "constant" or yes == no:
            return yes if condition.detail else no
        if condition.op == "invert":
            return self.make("where", node.type, condition.args[0], no, yes)
        if (
            node.bounds
            and condition.op in ("less", "less_equal")
            and {*condition.args} == {yes, no}
        ):
            return self.make(
                "minimum" if condition.args[0] == yes else "maximum", node.type, yes, no
            )
        return None

    def _of_floats(self, node: Node, b: Node) -> int | None:
        if node.op == "divide" and b.op == "constant":
            fraction, exponent = math.frexp(divisor := from_bits(b.detail, b.type))
            if abs(fraction) == 0.5 and abs(exponent) < 100:  # its reciprocal is exact
                factor = self.constant(b.type, to_bits(1 / divisor, b.type))
                return self.simplest(node._replace(op="multiply", args=(node.args[0], factor)))
        return None

    def _with_constant(self, node: Node, a: Node, value: int) -> int | None:
        op, type_, x = node.op, node.type, node.args[0]
        low, high = a.bounds or RANGE[a.type]
        neutral = _NEUTRAL.get(op)
        if neutral is not None and value == wrapped(neutral, type_):
            return x
        if (
            op == "not_equal"
            and value == 0
            and a.op == "cast"
            and self.nodes[a.args[0]].type == BOOL
        ):
            return a.args[0]
        if op == "bitwise_and" and low >= 0 and ~value & ((1 << high.bit_length()) - 1) == 0:
            return x
        if op == "remainder" and 0 <= low <= high < value:
            return x
        if op == a.op and op in _ASSOCIATING and self.value_of(a.args[1]) is not None:
            return self.make(op, type_, a.args[0], self.make(op, type_, a.args[1], node.args[1]))

        def by(op: str, value: int) -> int:
            return self.make(op, type_, x, self.constant(type_, value))

        width = 8 * SIZE[type_]
        if op in ("left_shift", "right_shift") and not 0 <= value < width:
            return by(op, width - 1) if op == "right_shift" and low < 0 else self.constant(type_, 0)
        if op == "left_shift" and (field := self._moved_field(x, value)) is not None:
            return field
        if op == "ceil_divide" and abs(value) > 1:
            inexact = self.make("not_equal", BOOL, by("remainder", value), self.constant(type_, 0))
            return self.make(
                "add", type_, by("floor_divide", value), self.make("cast", type_, inexact)
            )
        if value > 0 and value & (value - 1) == 0:
            if op == "remainder":
                return by("bitwise_and", value - 1)
            if op in ("floor_divide", "multiply"):
                return by(
                    "left_shift" if op == "multiply" else "right_shift", value.bit_length() - 1
                )
        return None

    def _moved_field(self, x: int, count: int) -> int | None:
        """``(x >> s & m) << count`` as one shift and one `and`."""
        type_, (inner, kept) = self.nodes[x].type, self.split(x, "bitwise_and", -1)
        source, shift = self.split(inner, "right_shift", 0)
        if not shift:
            return None
        op = "left_shift" if count > shift else "right_shift"
        moved = self.make(op, type_, source, self.constant(type_, abs(count - shift)))
        return self.make("bitwise_and", type_, moved, self.constant(type_, kept << count))
