"""The rules of `simplify` that make tests of integers against constants fewer and cheaper.

A comparison that its bounds decide is a constant before any rule sees it. So the constant c lies
within the bounds of x, and each rule can move it by one, or shift it as x was, without overflow.
"""

from typing import NamedTuple

from ufuncs._engine.ir.typed import Node
from ufuncs._engine.ir.types import BOOL, FLOATS, RANGE, unsigned
from ufuncs._engine.passes.simplifier import Rules, Simplifier

RULES = Rules()
_MIRRORED = {"less": "greater", "less_equal": "greater_equal"}


class _Test(NamedTuple):
    """``x op c``. A program has no "greater" or "greater_equal", but ``c < x`` and ``c <= x``."""

    x: int
    op: str
    c: int


def _as_test(builder: Simplifier, node: Node) -> _Test | None:
    """Read a node as a comparison of an integer with a constant, if it is one."""
    if node.op not in ("less", "less_equal", "equal", "not_equal"):
        return None
    left, right = node.args
    if builder.nodes[left].type in FLOATS or builder.nodes[left].type == BOOL:
        return None
    if (c := builder.value_of(right)) is not None:
        return _Test(left, node.op, c)
    if (c := builder.value_of(left)) is not None:
        return _Test(right, _MIRRORED[node.op], c)
    return None


def _make_test(builder: Simplifier, x: int, op: str, c: int) -> int:
    constant = builder.constant(builder.nodes[x].type, c)
    if op == "greater":
        return builder.make("less", BOOL, constant, x)
    return builder.make(op, BOOL, x, constant)


@RULES.on("less_equal")
def strict_order(builder: Simplifier, node: Node) -> int | None:
    """x <= c  ->  x < c + 1;  x >= c  ->  x > c - 1, since only those are single instructions"""
    if (test := _as_test(builder, node)) is None:
        return None
    if test.op == "less_equal":
        return _make_test(builder, test.x, "less", test.c + 1)
    return _make_test(builder, test.x, "greater", test.c - 1)


@RULES.on("less", "equal", "not_equal")
def field_in_place(builder: Simplifier, node: Node) -> int | None:
    """(y >> s & m) op c  ->  (y & m << s) op (c << s), if m << s fits and is not negative

    The mask may be absent, and an order then needs none either. For >, the bits below the field
    are set in the constant, so that those of y cannot matter. ``== highest`` counts as an order.
    """
    if (test := _as_test(builder, node)) is None:
        return None
    x, op, c = test
    shifted, mask = builder.match(x, "bitwise_and", -1)
    y, s = builder.match(shifted, "right_shift", 0)
    has_mask = mask != -1
    if s == 0 or (has_mask and (mask < 0 or mask << s > RANGE[builder.nodes[x].type][1])):
        return None
    if op == "equal" and c == builder.bounds(x)[1]:
        op, c = "greater", c - 1
    if has_mask or op in ("equal", "not_equal"):
        y = builder.by("bitwise_and", y, mask << s)
    return _make_test(builder, y, op, ((c + 1) << s) - 1 if op == "greater" else c << s)


@RULES.on("less")
def top_bit_decides(builder: Simplifier, node: Node) -> int | None:
    """(y & m) > c  ->  (y & t) != 0, where t is m's top bit, if m - t <= c < t

    The lower bits together cannot exceed c, and the top bit alone does.
    """
    test = _as_test(builder, node)
    if test is None or test.op != "greater":
        return None
    y, mask = builder.match(test.x, "bitwise_and", -1)
    if mask <= 0:
        return None
    top = 1 << (mask.bit_length() - 1)
    if mask - top <= test.c and test.c < top:
        return _make_test(builder, builder.by("bitwise_and", y, top), "not_equal", 0)
    return None


@RULES.on("bitwise_and", "bitwise_or")
def two_tests_as_one(builder: Simplifier, node: Node) -> int | None:
    """a & b  ->  t;  (m & a) & b  ->  m & t, if one test t says as much as a & b. So too for |."""
    if node.type != BOOL:
        return None
    for first, second in (node.args, node.args[::-1]):
        if (both := _merged(builder, node.op, first, second)) is not None:
            return both
        inner = builder.nodes[first]
        if inner.op != node.op:
            continue
        for test, other in (inner.args, inner.args[::-1]):
            for pair in ((test, second), (second, test)):
                if (both := _merged(builder, node.op, *pair)) is not None:
                    return builder.make(node.op, BOOL, other, both)
    return None


def _merged(builder: Simplifier, logic: str, first: int, second: int) -> int | None:
    a, b = _as_test(builder, builder.nodes[first]), _as_test(builder, builder.nodes[second])
    if a is None or b is None:
        return None
    if logic == "bitwise_and" and a.op == "greater" and b.op == "less":
        return _range_test(builder, a, b)
    return _bits_test(builder, logic, a, b)


def _range_test(builder: Simplifier, above: _Test, below: _Test) -> int | None:
    """(x > low) & (x < high)  ->  unsigned(x - (low + 1)) < high - (low + 1), if low < high

    Values of x up to `low` wrap round to the top of the unsigned range.
    """
    if above.x != below.x or below.c <= above.c:
        return None
    first = above.c + 1
    offset = builder.by("subtract", above.x, first)
    offset = builder.make("cast", unsigned(builder.nodes[offset].type), offset)
    return _make_test(builder, offset, "less", below.c - first)


def _bits_test(builder: Simplifier, logic: str, a: _Test, b: _Test) -> int | None:
    """(x & m != 0) | (x & n != 0)  ->  x & (m | n) != 0;  and the same with == and &"""
    op = "equal" if logic == "bitwise_and" else "not_equal"
    if a.op != op or b.op != op or a.c != 0 or b.c != 0:
        return None
    (x, m), (y, n) = builder.match(a.x, "bitwise_and", -1), builder.match(b.x, "bitwise_and", -1)
    return _make_test(builder, builder.by("bitwise_and", x, m | n), op, 0) if x == y else None
