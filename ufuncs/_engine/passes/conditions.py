"""The part of `simplify` that makes tests of integers against constants fewer and cheaper."""

from typing import TYPE_CHECKING

from ufuncs._engine.ir.program import BOOL, RANGE, Node

if TYPE_CHECKING:
    from ufuncs._engine.passes.simplify import Simplifier


def simpler_test(builder: "Simplifier", node: Node) -> int | None:
    """For a comparison of integers, or logic on truth values, that its bounds do not decide."""
    if node.op in ("bitwise_and", "bitwise_or"):
        return _joined(builder, node)
    if builder.nodes[node.args[0]].type == BOOL:
        return None
    left, right = map(builder.value_of, node.args)
    if right is not None:
        return _against(builder, node.op, node.args[0], right)
    if left is not None:
        return _against(
            builder, {"less": "greater", "less_equal": "greater_equal"}[node.op], node.args[1], left
        )
    return None


def _test(builder: "Simplifier", op: str, x: int, value: int) -> int:
    constant = builder.constant(builder.nodes[x].type, value)
    if op == "greater":
        return builder.make("less", BOOL, constant, x)
    return builder.make(op, BOOL, x, constant)


def _bits(builder: "Simplifier", x: int, kept: int) -> int:
    type_ = builder.nodes[x].type
    return builder.make("bitwise_and", type_, x, builder.constant(type_, kept))


def _against(builder: "Simplifier", op: str, x: int, value: int) -> int | None:
    type_ = builder.nodes[x].type
    _, high = builder.nodes[x].bounds or RANGE[type_]
    # Only the strict orders are single instructions.
    if op == "less_equal":
        return _test(builder, "less", x, value + 1)
    if op == "greater_equal":
        return _test(builder, "greater", x, value - 1)

    # A field of bits is tested where it lies.
    field, kept = builder.split(x, "bitwise_and", -1)
    source, shift = builder.split(field, "right_shift", 0)
    if shift and (kept == -1 or 0 <= kept << shift <= RANGE[type_][1]):
        if op == "equal" and value == high:
            op, value = "greater", value - 1
        is_ordered = op in ("less", "greater")
        in_place = source if kept == -1 and is_ordered else _bits(builder, source, kept << shift)
        moved = (value + 1 << shift) - 1 if op == "greater" else value << shift
        return _test(builder, op, in_place, moved)
    # The lower bits alone cannot pass the value, and the top bit alone does.
    top = 1 << max(kept.bit_length() - 1, 0)
    if op == "greater" and kept > 0 and kept - top <= value < top:
        return _test(builder, "not_equal", _bits(builder, field, top), 0)
    return None


def _joined(builder: "Simplifier", node: Node) -> int | None:
    """Two tests of one value as one, also where one of them is already joined with another."""
    for first, second in (node.args, node.args[::-1]):
        if (both := _as_one(builder, node.op, first, second)) is not None:
            return both
        inner = builder.nodes[first]
        for near, far in (inner.args, inner.args[::-1]) if inner.op == node.op else ():
            for pair in ((near, second), (second, near)):
                if (both := _as_one(builder, node.op, *pair)) is not None:
                    return builder.make(node.op, BOOL, far, both)
    return None


def _as_one(builder: "Simplifier", op: str, first: int, second: int) -> int | None:
    a, b = builder.nodes[first], builder.nodes[second]
    if (
        a.op != b.op
        or a.op not in ("less", "equal", "not_equal")
        or not builder.nodes[a.args[0]].bounds
    ):
        return None
    if a.op == "less":
        low, high = builder.value_of(a.args[0]), builder.value_of(b.args[1])
        if (
            op != "bitwise_and"
            or low is None
            or high is None
            or a.args[1] != b.args[0]
            or high <= low
        ):
            return None
        # low < x < high. Counted from low + 1 without a sign, all below wraps to the top.
        x, type_ = b.args[0], builder.nodes[b.args[0]].type
        moved = builder.make("subtract", type_, x, builder.constant(type_, low + 1))
        return _test(builder, "less", builder.make("cast", f"u{type_[1]}", moved), high - low - 1)
    # Any of these bits or any of those; none of these and none of those.
    (x, these), (y, those) = (builder.split(test.args[0], "bitwise_and", -1) for test in (a, b))
    are_zero = builder.value_of(a.args[1]) == 0 == builder.value_of(b.args[1])
    if x == y and are_zero and (a.op == "equal") == (op == "bitwise_and"):
        return _test(builder, a.op, _bits(builder, x, these | those), 0)
    return None
