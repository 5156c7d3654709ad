"""The rules of `simplify` for casts, choices, arithmetic and bits. Below, c and d are constants."""

import math

from ufuncs._engine.ir.typed import Node
from ufuncs._engine.ir.types import BOOL, FLOATS, SIZE, from_bits, to_bits, wrapped
from ufuncs._engine.passes.simplifier import Rules, Simplifier, operations_with
from ufuncs._operations import OPERATIONS

RULES = Rules()

# For each operation, the second operand that changes nothing.
_NEUTRAL = {name: op.identity for name, op in OPERATIONS.items() if op.identity is not None}
_NEUTRAL |= {"subtract": 0, "left_shift": 0, "right_shift": 0, "floor_divide": 1, "ceil_divide": 1}


@RULES.on("signal")
def signal_that_never_fires(builder: Simplifier, node: Node) -> int | None:
    """signal(False)  ->  nothing"""
    return node.args[0] if builder.value_of(node.args[0]) == 0 else None


@RULES.on("cast")
def cast_to_same_type(builder: Simplifier, node: Node) -> int | None:
    """cast(x)  ->  x, if x has that type"""
    return node.args[0] if builder.nodes[node.args[0]].type == node.type else None


@RULES.on("cast")
def cast_of_cast(builder: Simplifier, node: Node) -> int | None:
    """cast(cast(x))  ->  cast(x), if x and the inner cast are integers

    The inner cast must keep the value of x, or else all the bits that the outer one keeps.
    """
    inner = builder.nodes[node.args[0]]
    if inner.op != "cast" or inner.type in FLOATS:
        return None
    source = builder.nodes[inner.args[0]]
    if source.type in FLOATS:
        return None
    keeps_value = inner.bounds == source.bounds
    keeps_bits = node.type not in FLOATS and SIZE[node.type] <= SIZE[inner.type]
    return builder.make("cast", node.type, inner.args[0]) if keeps_value or keeps_bits else None


@RULES.on("view", "invert", "byteswap")
def done_twice(builder: Simplifier, node: Node) -> int | None:
    """op(op(x))  ->  x, if x has the result's type"""
    inner = builder.nodes[node.args[0]]
    if inner.op == node.op and builder.nodes[inner.args[0]].type == node.type:
        return inner.args[0]
    return None


@RULES.on("absolute")
def absolute_of_non_negative(builder: Simplifier, node: Node) -> int | None:
    """abs(x)  ->  x, if x is an integer and never negative"""
    [x] = node.args
    return x if node.type not in FLOATS and builder.bounds(x)[0] >= 0 else None


@RULES.on("where")
def where_without_a_choice(builder: Simplifier, node: Node) -> int | None:
    """where(True, a, b)  ->  a;  where(False, a, b)  ->  b;  where(m, a, a)  ->  a"""
    condition, yes, no = node.args
    truth = builder.value_of(condition)
    if truth == 1 or yes == no:
        return yes
    return no if truth == 0 else None


@RULES.on("where")
def where_not(builder: Simplifier, node: Node) -> int | None:
    """where(~m, a, b)  ->  where(m, b, a)"""
    condition, yes, no = builder.nodes[node.args[0]], *node.args[1:]
    if condition.op == "invert":
        return builder.make("where", node.type, condition.args[0], no, yes)
    return None


@RULES.on("where")
def where_as_extreme(builder: Simplifier, node: Node) -> int | None:
    """where(a < b, a, b)  ->  minimum(a, b);  where(a < b, b, a)  ->  maximum(b, a)

    The same holds for <=. It does not for floats, whose minimum is NaN if either operand is.
    """
    condition, yes, no = builder.nodes[node.args[0]], *node.args[1:]
    is_order = condition.op in ("less", "less_equal")
    if node.type not in FLOATS and is_order and {*condition.args} == {yes, no}:
        return builder.make(
            "minimum" if condition.args[0] == yes else "maximum", node.type, yes, no
        )
    return None


@RULES.on("divide")
def divide_by_power_of_two(builder: Simplifier, node: Node) -> int | None:
    """x / c  ->  x * (1 / c), if c is a power of two whose reciprocal is a normal number

    The reciprocal is then exact, so both sides round the same real number, with the same flags.
    """
    x, bits = node.args[0], builder.value_of(node.args[1])
    if bits is None:
        return None
    divisor = from_bits(bits, node.type)
    fraction, exponent = math.frexp(divisor)
    if abs(fraction) == 0.5 and abs(exponent) < 100:  # well within float32's range of 2^±126
        factor = builder.constant(node.type, to_bits(1 / divisor, node.type))
        return builder.simplest(node._replace(op="multiply", args=(x, factor)))
    return None


@RULES.on(*operations_with("idempotent"))
def equal_operands(builder: Simplifier, node: Node) -> int | None:
    """op(x, x)  ->  x, for &, |, minimum and maximum"""
    a, b = node.args
    return a if a == b else None


@RULES.on("minimum", "maximum")
def extreme_of_ordered(builder: Simplifier, node: Node) -> int | None:
    """minimum(a, b)  ->  a;  maximum(a, b)  ->  b, if the bounds say that a <= b"""
    if node.type in FLOATS:
        return None
    for lesser, greater in (node.args, node.args[::-1]):
        if builder.bounds(lesser)[1] <= builder.bounds(greater)[0]:
            return lesser if node.op == "minimum" else greater
    return None


@RULES.on_constant(*_NEUTRAL)
def neutral_operand(builder: Simplifier, node: Node, x: int, c: int) -> int | None:
    """x + 0, x * 1, x & -1, x >> 0, x // 1 and their like  ->  x"""
    return x if c == wrapped(_NEUTRAL[node.op], node.type) else None


@RULES.on_constant("not_equal")
def truth_of_cast_truth(builder: Simplifier, node: Node, x: int, c: int) -> int | None:
    """cast(m) != 0  ->  m, if m is a truth value"""
    cast = builder.nodes[x]
    if c == 0 and cast.op == "cast" and builder.nodes[cast.args[0]].type == BOOL:
        return cast.args[0]
    return None


@RULES.on_constant("bitwise_and")
def mask_that_keeps_all(builder: Simplifier, node: Node, x: int, c: int) -> int | None:
    """x & c  ->  x, if x is never negative, and c has every bit that x can have"""
    low, high = builder.bounds(x)
    possible_bits = (1 << high.bit_length()) - 1
    return x if low >= 0 and possible_bits & ~c == 0 else None


@RULES.on_constant("remainder")
def remainder_of_smaller(builder: Simplifier, node: Node, x: int, c: int) -> int | None:
    """x % c  ->  x, if 0 <= x < c"""
    low, high = builder.bounds(x)
    return x if low >= 0 and high < c else None


@RULES.on_constant(*operations_with("associates"))
def two_constants(builder: Simplifier, node: Node, x: int, d: int) -> int | None:
    """op(op(y, c), d)  ->  op(y, op(c, d)), if op associates, as it still does when it wraps"""
    inner = builder.nodes[x]
    if inner.op == node.op and builder.value_of(inner.args[1]) is not None:
        y, c = inner.args
        return builder.make(node.op, node.type, y, builder.by(node.op, c, d))
    return None


@RULES.on_constant("left_shift", "right_shift")
def shift_out_of_range(builder: Simplifier, node: Node, x: int, c: int) -> int | None:
    """x << c  ->  0;  x >> c  ->  x >> (width - 1) or 0, if c is negative or at least the width

    As in NumPy, all bits are shifted out, and a right shift leaves copies of the sign.
    """
    width = 8 * SIZE[node.type]
    if 0 <= c < width:
        return None
    if node.op == "right_shift" and builder.bounds(x)[0] < 0:
        return builder.by("right_shift", x, width - 1)
    return builder.constant(node.type, 0)


@RULES.on_constant("left_shift")
def moved_field(builder: Simplifier, node: Node, x: int, c: int) -> int | None:
    """(y >> s & m) << c  ->  (y << (c - s) or y >> (s - c)) & (m << c), if s and m are constants"""
    shifted, mask = builder.match(x, "bitwise_and", -1)
    y, s = builder.match(shifted, "right_shift", 0)
    if s == 0:
        return None
    moved = builder.by("left_shift" if c > s else "right_shift", y, abs(c - s))
    return builder.by("bitwise_and", moved, mask << c)


@RULES.on_constant("ceil_divide")
def ceiling_by_floor(builder: Simplifier, node: Node, x: int, c: int) -> int | None:
    """ceil_divide(x, c)  ->  x // c + (x % c != 0), if |c| > 1, so that no error is possible"""
    if abs(c) <= 1:
        return None
    remainder = builder.by("remainder", x, c)
    is_inexact = builder.make("not_equal", BOOL, remainder, builder.constant(node.type, 0))
    floor = builder.by("floor_divide", x, c)
    return builder.make("add", node.type, floor, builder.make("cast", node.type, is_inexact))


@RULES.on_constant("multiply", "floor_divide", "remainder")
def power_of_two(builder: Simplifier, node: Node, x: int, c: int) -> int | None:
    """x * c  ->  x << k;  x // c  ->  x >> k;  x % c  ->  x & (c - 1), if c is 2^k

    This holds for a negative x too, since an arithmetic shift rounds down as NumPy's // does.
    """
    if c <= 0 or c & (c - 1):
        return None
    if node.op == "remainder":
        return builder.by("bitwise_and", x, c - 1)
    shift = "left_shift" if node.op == "multiply" else "right_shift"
    return builder.by(shift, x, c.bit_length() - 1)
