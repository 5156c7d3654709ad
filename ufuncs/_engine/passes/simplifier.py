"""A builder that finds the bounds of each new node, and applies rewrite rules to it."""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeAlias

from ufuncs._engine.ir.typed import Builder, Node, errors_of
from ufuncs._engine.ir.types import RANGE, Bounds
from ufuncs._engine.passes.bounds import bounds_of
from ufuncs._operations import OPERATIONS

# A rule returns the number of the node that replaces the given one, or None if it does not apply.
RewriteRule: TypeAlias = Callable[["Simplifier", Node], int | None]
# This kind is for ``op(x, c)`` on integers, where c is a constant. It also gets x and c's value.
ConstantRule: TypeAlias = Callable[["Simplifier", Node, int, int], int | None]


def operations_with(fact: str) -> frozenset[str]:
    return frozenset(name for name, operation in OPERATIONS.items() if fact in operation.facts)


_COMMUTING = operations_with("commutes")


class Rules:
    """Rewrite rules by operation. The general ones are tried first, each kind in its order."""

    def __init__(self, *parts: "Rules") -> None:
        self.general: dict[str, list[RewriteRule]] = defaultdict(list)
        self.with_constant: dict[str, list[ConstantRule]] = defaultdict(list)
        for part in parts:
            for op, general in part.general.items():
                self.general[op] += general
            for op, with_constant in part.with_constant.items():
                self.with_constant[op] += with_constant

    def on(self, *ops: str) -> Callable[[RewriteRule], RewriteRule]:
        def register(rule: RewriteRule) -> RewriteRule:
            for op in ops:
                self.general[op].append(rule)
            return rule

        return register

    def on_constant(self, *ops: str) -> Callable[[ConstantRule], ConstantRule]:
        def register(rule: ConstantRule) -> ConstantRule:
            for op in ops:
                self.with_constant[op].append(rule)
            return rule

        return register


class Simplifier(Builder):
    """Rules build their results with `make`, so those are simplified in turn.

    Rules may count on three things. Every integer and truth value has bounds, and no float has.
    A value that its bounds decide is a constant, unless it may report an error. And the constant
    operand of an integer operation that commutes is its second.
    """

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self._rules = rules
        self.effects: dict[int, None] = {}  # the nodes that may report an error, in order

    def make(self, op: str, type_: str, *args: int) -> int:
        return self.simplest(Node(op, type_, args))

    def by(self, op: str, x: int, value: int) -> int:
        """Make ``op(x, value)`` in the integer type of x."""
        type_ = self.nodes[x].type
        return self.make(op, type_, x, self.constant(type_, value))

    def bounds(self, x: int) -> Bounds:
        """The bounds of an integer or truth value."""
        return self.nodes[x].bounds or RANGE[self.nodes[x].type]

    def match(self, number: int, op: str, neutral: int) -> tuple[int, int]:
        """Read a node as ``op(x, c)``, and return x and c. Any other is ``op(itself, neutral)``."""
        node = self.nodes[number]
        if node.op == op and (value := self.value_of(node.args[1])) is not None:
            return node.args[0], value
        return number, neutral

    def simplest(self, node: Node) -> int:
        """Add the cheapest node that has this one's value and errors, and return its number."""
        op, type_, args = node.op, node.type, node.args
        if op == "constant":
            return self.constant(type_, node.value)
        operands = [self.nodes[arg] for arg in args]
        # Floats keep their order, which decides between two NaNs, and between 0.0 and -0.0.
        if op in _COMMUTING and operands[0].op == "constant" and operands[0].bounds:
            args, operands = args[::-1], operands[::-1]
        bounds, errors = bounds_of(op, type_, operands), errors_of(node, self.nodes)
        if bounds and bounds[0] == bounds[1] and not errors:
            return self.constant(type_, bounds[0])
        # Only a node that may report an error remembers the errstate, which splits stages.
        node = Node(op, type_, args, *node[3:-2], node.muted if errors else 0, bounds)
        number = self._by_rules(node, operands)
        if number is None:
            number = self.add(node)
            if errors & ~node.muted:
                self.effects[number] = None
        return number

    def _by_rules(self, node: Node, operands: list[Node]) -> int | None:
        for rule in self._rules.general.get(node.op, ()):
            if (number := rule(self, node)) is not None:
                return number
        if len(operands) == 2 and operands[1].op == "constant" and operands[1].bounds:
            for constant_rule in self._rules.with_constant.get(node.op, ()):
                number = constant_rule(self, node, node.args[0], operands[1].value)
                if number is not None:
                    return number
        return None
