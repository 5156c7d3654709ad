"""Replaces common runs of steps by the single steps of ops/combined.hpp, and cheapens products.

Below, c and d are constants. An inner operation is absorbed only if nothing else uses its value,
since it would otherwise be computed twice.
"""

import math
from collections import Counter
from collections.abc import Callable

from ufuncs._engine.ir.lowered import LaneBuilder, LaneNode, LaneProgram
from ufuncs._engine.ir.ssa import prune, rewrite
from ufuncs._engine.ir.types import FLOATS, SIZE, from_bits, unsigned


def combine(program: LaneProgram) -> LaneProgram:
    program = prune(program)
    uses = Counter([*program.outputs, *program.effects])
    uses.update([arg for node in program.nodes for arg in node.args])
    builder, use_counts = _Combiner(), iter([uses[n] for n in range(len(program.nodes))])

    def replace(node: LaneNode) -> int:
        for rule in (FLOAT_RULES if node.lanes in FLOATS else INTEGER_RULES).get(node.op, ()):
            if combined := rule(builder, node):
                node = combined
                break
        number = builder.add(node)
        builder.uses[number] += next(use_counts)
        return number

    return prune(rewrite(program, builder, replace))


class _Combiner(LaneBuilder):
    def __init__(self) -> None:
        super().__init__()
        self.uses: Counter[int] = Counter()

    def used_once(self, number: int, op: str) -> LaneNode | None:
        """The node, if it is an `op` with a single use."""
        node = self.nodes[number]
        return node if node.op == op and self.uses[number] == 1 else None

    def by_constant(self, number: int, op: str) -> LaneNode | None:
        """The node, if it is ``op(x, c)`` on integers, with a single use."""
        node = self.used_once(number, op)
        if node and node.lanes not in FLOATS and self.is_constant(node.args[1]):
            return node
        return None

    def is_constant(self, number: int) -> bool:
        return self.nodes[number].op == "constant"

    def shifted_copy(self, node: LaneNode, op: str) -> LaneNode | None:
        """The shift, if one operand of the node is the other shifted by a constant."""
        for x, other in (node.args, node.args[::-1]):
            if (shift := self.by_constant(other, op)) and shift.args[0] == x:
                return shift
        return None


def xor_shifted(builder: _Combiner, node: LaneNode) -> LaneNode | None:
    """x ^ (x >> c)  ->  xor_shifted(x, c), in the shift's lanes, whose sign matters"""
    if shift := builder.shifted_copy(node, "right_shift"):
        return node._replace(op="xor_shifted", lanes=shift.lanes, args=shift.args)
    return None


def shift_then_mask(builder: _Combiner, node: LaneNode) -> LaneNode | None:
    """(x >> c) & d  ->  shift_and(x, c, d);  (x << c) & d  ->  shift_left_and(x, c, d)"""
    shifted, d = node.args
    if not builder.is_constant(d):
        return None
    if shift := builder.by_constant(shifted, "right_shift"):
        return node._replace(op="shift_and", lanes=shift.lanes, args=(*shift.args, d))
    if shift := builder.by_constant(shifted, "left_shift"):
        return node._replace(op="shift_left_and", args=(*shift.args, d))
    return None


def spread(builder: _Combiner, node: LaneNode) -> LaneNode | None:
    """(x | x << c) & d  ->  spread(x, c, d)"""
    union, d = builder.used_once(node.args[0], "bitwise_or"), node.args[1]
    if union and builder.is_constant(d) and (shift := builder.shifted_copy(union, "left_shift")):
        return node._replace(op="spread", args=(*shift.args, d))
    return None


def mask_then_shift(builder: _Combiner, node: LaneNode) -> LaneNode | None:
    """(x & d) << c  ->  shift_left_and(x, c, d << c)"""
    masked, c = builder.by_constant(node.args[0], "bitwise_and"), node.args[1]
    if masked and builder.is_constant(c):
        x, d = masked.args
        moved = builder.constant(node.lanes, builder.nodes[d].value << builder.nodes[c].value)
        return node._replace(op="shift_left_and", args=(x, c, moved))
    return None


def and_equal(builder: _Combiner, node: LaneNode) -> LaneNode | None:
    """(x & c) == d  ->  and_equal(x, c, d)"""
    masked, d = builder.by_constant(node.args[0], "bitwise_and"), node.args[1]
    if masked and builder.is_constant(d):
        return node._replace(op="and_equal", args=(*masked.args, d))
    return None


def non_zero(builder: _Combiner, node: LaneNode) -> LaneNode | None:
    """x != 0  ->  0 < x in unsigned lanes, which spares inverting a mask"""
    if builder.value_of(node.args[1]) == 0:
        return node._replace(op="less", lanes=unsigned(node.lanes), args=node.args[::-1])
    return None


def multiply_add(builder: _Combiner, node: LaneNode) -> LaneNode | None:
    """x * c + y  ->  multiply_add(x, c, y)"""
    for term, y in (node.args, node.args[::-1]):
        if product := builder.by_constant(term, "multiply"):
            return node._replace(op="multiply_add", args=(*product.args, y))
    return None


def product_of_32_bits(builder: _Combiner, node: LaneNode) -> LaneNode | None:
    """a * b  ->  multiply_halves(a, b) in 64-bit lanes, if u4 or i4 holds both operands

    A whole product takes several instructions, and that of the low halves one.
    """
    if node.size != 8:
        return None
    a, b = node.args
    for half, lanes in (("u4", "u8"), ("i4", "i8")):
        if builder.bounds_within(a, half) and builder.bounds_within(b, half):
            return node._replace(op="multiply_halves", lanes=lanes)
    return None


def product_of_16_bits(builder: _Combiner, node: LaneNode) -> LaneNode | None:
    """a * b  ->  multiply_halves(a, b) in 32-bit lanes, if i2 holds both and b is not negative

    On x86 the instruction also adds the product of the high halves, so that of b must be zero.
    """
    if node.size != 4:
        return None
    within = builder.bounds_within
    for a, b in (node.args, node.args[::-1]):
        if within(a, "i2") and within(b, "i2") and within(b, "u2"):
            return node._replace(op="multiply_halves", lanes="i4", args=(a, b))
    return None


def integer_clamp(builder: _Combiner, node: LaneNode) -> LaneNode | None:
    """minimum(maximum(x, c), d)  ->  clamp(x, c, d), in the lanes of the maximum

    One of the two may be signed and the other not. So d must mean the same in the lanes of the
    maximum, and the maximum must mean the same in those of the minimum.
    """
    raised, d = node.args
    inner = builder.by_constant(raised, "maximum")
    if not inner or not builder.is_constant(d):
        return None
    if builder.bounds_within(d, inner.lanes) and builder.bounds_within(raised, node.lanes):
        return node._replace(op="clamp", lanes=inner.lanes, args=(*inner.args, d))
    return None


def converting_load(builder: _Combiner, node: LaneNode) -> LaneNode | None:
    """to_float(resize(x))  ->  resize(x) to floats, if the first resize widens and keeps the sign

    The inner one may have other users: loading x again is cheaper than storing it.
    """
    inner = builder.nodes[node.args[0]]
    if (
        inner.op != "resize"
        or inner.resized_from in FLOATS
        or SIZE[inner.resized_from] > inner.size
    ):
        return None
    if inner.resized_from[0] == "i" and node.lanes[0] == "u":
        return None
    return LaneNode("resize", f"f{node.size}", inner.args, resized_from=inner.resized_from)


def float_clamp(builder: _Combiner, node: LaneNode) -> LaneNode | None:
    """minimum(d, maximum(c, x))  ->  clamp(x, c, d), if neither c nor d is NaN

    This is np.clip, whose bounds come first so that x is kept where it equals one. The kernel
    would ignore a bound that is NaN, where NumPy gives NaN.
    """
    inner = builder.used_once(node.args[1], "maximum")
    if not inner or inner.lanes != node.lanes:
        return None
    (c, x), d = inner.args, node.args[0]
    for bits in (builder.value_of(c), builder.value_of(d)):
        if bits is None or math.isnan(from_bits(bits, node.lanes)):
            return None
    return node._replace(op="clamp", args=(x, c, d))


# By the outermost operation. A rule returns the node that replaces it, or None.
_Rule = Callable[[_Combiner, LaneNode], LaneNode | None]
INTEGER_RULES: dict[str, list[_Rule]] = {
    "bitwise_xor": [xor_shifted],
    "bitwise_and": [shift_then_mask, spread],
    "left_shift": [mask_then_shift],
    "equal": [and_equal],
    "not_equal": [non_zero],
    "add": [multiply_add],
    "multiply": [product_of_32_bits, product_of_16_bits],
    "minimum": [integer_clamp],
    "to_float": [converting_load],
}
FLOAT_RULES: dict[str, list[_Rule]] = {"minimum": [float_clamp]}
