"""Replaces common runs of steps by the single steps of ops/combined.hpp, and cheapens products."""

import math
from collections import Counter

from ufuncs._engine.ir.program import Builder, Node, Program, from_bits, prune, rewrite


def combine(program: Program) -> Program:
    program = prune(program)
    uses = Counter([*program.outputs, *program.effects])
    uses.update([arg for node in program.nodes for arg in node.args])
    combiner, counts = _Combiner(), iter([uses[n] for n in range(len(program.nodes))])

    def rule(node: Node) -> int:
        number = combiner.add(
            combiner.clamped(node) if node.type[0] == "f" else combiner.combined(node)
        )
        combiner.uses[number] += next(counts)
        return number

    return prune(rewrite(program, combiner, rule))


class _Combiner(Builder):
    def __init__(self) -> None:
        super().__init__()
        self.uses: Counter[int] = Counter()

    def _only_use(self, number: int, op: str) -> Node | None:
        """The node, if it is an integer `op` by a constant that nothing else needs."""
        node = self.nodes[number]
        fits = node.op == op and self.uses[number] == 1 and node.type[0] != "f"
        return node if fits and self.value_of(node.args[1]) is not None else None

    def _shifted_copy(self, args: tuple[int, ...], op: str) -> Node | None:
        """The shift, if one of two operands is the other shifted."""
        for x, other in (args, args[::-1]):
            if (shift := self._only_use(other, op)) and shift.args[0] == x:
                return shift
        return None

    def clamped(self, node: Node) -> Node:
        """np.clip of floats, which puts each bound first."""
        if node.op == "minimum" and self.uses[node.args[1]] == 1:
            inner = self.nodes[node.args[1]]
            if inner.op == "maximum" and inner.type == node.type:
                limits = inner.args[0], node.args[0]
                values = [self.value_of(limit) for limit in limits]
                if all(v is not None and not math.isnan(from_bits(v, node.type)) for v in values):
                    return node._replace(op="clamp", args=(inner.args[1], *limits))
        return node

    def combined(self, node: Node) -> Node:
        op, args = node.op, node.args
        by_constant = len(args) == 2 and self.value_of(args[1]) is not None
        if op == "multiply":
            return self._product(node)
        if op == "bitwise_xor" and (shift := self._shifted_copy(args, "right_shift")):
            return node._replace(op="xor_shifted", type=shift.type, args=shift.args)
        if op == "bitwise_and" and by_constant:
            if shift := self._only_use(args[0], "right_shift"):
                return node._replace(op="shift_and", type=shift.type, args=(*shift.args, args[1]))
            if shift := self._only_use(args[0], "left_shift"):
                return node._replace(op="shift_left_and", args=(*shift.args, args[1]))
            merged = self.nodes[args[0]]
            is_merge = merged.op == "bitwise_or" and self.uses[args[0]] == 1
            if is_merge and (shift := self._shifted_copy(merged.args, "left_shift")):
                return node._replace(op="spread", args=(*shift.args, args[1]))
        if op == "left_shift" and by_constant and (kept := self._only_use(args[0], "bitwise_and")):
            moved = self.constant(
                node.type, self.nodes[kept.args[1]].detail << self.nodes[args[1]].detail
            )
            return node._replace(op="shift_left_and", args=(kept.args[0], args[1], moved))
        if op == "equal" and by_constant and (kept := self._only_use(args[0], "bitwise_and")):
            return node._replace(op="and_equal", args=(*kept.args, args[1]))
        if op == "not_equal" and self.value_of(args[1]) == 0:  # one comparison, not inverted
            return node._replace(op="less", type=f"u{node.type[1]}", args=args[::-1])
        if op == "add":
            for x, other in (args, args[::-1]):
                if product := self._only_use(x, "multiply"):
                    return node._replace(op="multiply_add", args=(*product.args, other))
        if op == "minimum" and by_constant:
            inner = self._only_use(args[0], "maximum")
            if inner and self.bounds_as(args[1], inner.type) and self.bounds_as(args[0], node.type):
                return node._replace(op="clamp", type=inner.type, args=(*inner.args, args[1]))
        return node

    def _product(self, node: Node) -> Node:
        """Whole 32- and 64-bit products take several instructions, and those of halves one."""
        a, b = node.args
        if node.type[1] == "8":
            for half, type_ in (("u4", "u8"), ("i4", "i8")):
                if self.bounds_as(a, half) and self.bounds_as(b, half):
                    return node._replace(op="multiply_halves", type=type_)
        if node.type[1] == "4":
            for signed, unsigned in ((a, b), (b, a)):
                if self.bounds_as(signed, "i2") and all(
                    self.bounds_as(unsigned, t) for t in ("i2", "u2")
                ):
                    return node._replace(op="multiply_halves", type="i4", args=(signed, unsigned))
        return node
