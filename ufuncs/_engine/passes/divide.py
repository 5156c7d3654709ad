"""Turns division by a constant into multiplication, by the cheapest way that the bounds allow.

If m * d = 2^k + e and x * e < 2^k for an x that is not negative, then x // d = x * m >> k: the
product exceeds x / d by less than 1 / d, too little to reach the next whole number.

Where the bounds allow nothing better, "quotient_by" and "remainder_by" take any dividend.
"""

from ufuncs._engine.ir.lowered import LaneBuilder, LaneNode, LaneProgram
from ufuncs._engine.ir.ssa import rewrite
from ufuncs._engine.ir.types import FLOATS, RANGE, Bounds, unsigned

_DIVISIONS = ("floor_divide", "remainder")


def divide_by_multiplying(program: LaneProgram) -> LaneProgram:
    if not any(node.op in _DIVISIONS for node in program.nodes):
        return program
    builder = LaneBuilder()
    divided = {node.args for node in program.nodes if node.op == "floor_divide"}
    quotient_is_used = iter([node.args in divided for node in program.nodes])
    return rewrite(program, builder, lambda node: _replace(builder, node, next(quotient_is_used)))


def _replace(builder: LaneBuilder, node: LaneNode, quotient_is_used: bool) -> int:
    """Rewrite x // d or x % d, if |d| > 1, so that it can report no error. Keep any other node."""
    if node.op not in _DIVISIONS or node.lanes in FLOATS:
        return builder.add(node)
    x, d = node.args[0], builder.value_of(node.args[1])
    if d is None or abs(d) <= 1:
        return builder.add(node)
    bounds = builder.bounds_within(x, node.lanes) if d > 0 else None
    quotient = _bounded_quotient(builder, node, bounds, d) if bounds else None
    if quotient is None and not quotient_is_used:
        return builder.add(node._replace(op="remainder_by"))
    if quotient is None:
        quotients = (bounds[0] // d, bounds[1] // d) if bounds else None
        quotient = builder.add(LaneNode("quotient_by", node.lanes, node.args, bounds=quotients))
    return quotient if node.op == "floor_divide" else _remainder(builder, node, quotient, d)


def _remainder(builder: LaneBuilder, node: LaneNode, quotient: int, d: int) -> int:
    """x % d  ->  x - quotient * d

    In 64-bit lanes a whole product is slow. If 0 < d < 2^32 the remainder fits 32 bits, so the
    product of the low halves is enough. `combine` does better still if the quotient is small.
    """
    x, divisor = node.args
    if node.size == 8 and d > 0 and d < 2**32 and not builder.bounds_within(quotient, "i4"):
        product = builder.add(LaneNode("multiply_halves", "u8", (quotient, divisor)))
        difference = builder.add(LaneNode("subtract", "u8", (x, product)))
        low_half = builder.constant("u8", 2**32 - 1)
        return builder.add(node._replace(op="bitwise_and", args=(difference, low_half)))
    product = builder.add(LaneNode("multiply", node.lanes, (quotient, divisor)))
    return builder.add(node._replace(op="subtract", args=(x, product)))


def _multiplier(most: int, d: int, least_shift: int) -> tuple[int, int]:
    """The least m, with its k, that is exact for every x from 0 to `most`."""
    k = max(least_shift, most.bit_length() - 1)
    while most * (-(1 << k) % d) >= 1 << k:
        k += 1
    return -(-(1 << k) // d), k


def _bounded_quotient(builder: LaneBuilder, node: LaneNode, bounds: Bounds, d: int) -> int | None:
    """x // d  ->  ((x + n * d) * m >> k) - n, if d > 0 and the lanes hold the sum and m

    Adding n * d makes the dividend non-negative. The product is taken whole if it fits the lanes,
    and else its high half is. Bytes have neither multiplication, and 64 bits have no high half.
    """
    width, lanes = 8 * node.size, unsigned(node.lanes)
    n = max(-(bounds[0] // d), 0)
    most = bounds[1] + n * d
    if width == 8 or most > RANGE[lanes][1]:
        return None
    m, k = _multiplier(most, d, 0)
    # In 16-bit lanes the high half takes one instruction, so the whole product gains nothing.
    takes_whole_product = width > 16 and most * m < 1 << width and k < width
    if not takes_whole_product:
        m, k = _multiplier(most, d, width)
        if width == 64 or m >= 1 << width:  # else k < 2 * width, since 2^k <= m * d
            return None

    def step(op: str, x: int, *constants: int, bounds: Bounds | None) -> int:
        args = (x, *(builder.constant(lanes, value) for value in constants))
        return builder.add(LaneNode(op, lanes, args, bounds=bounds))

    x = step("add", node.args[0], n * d, bounds=(0, most)) if n else node.args[0]
    if takes_whole_product:
        x = step("right_shift", step("multiply", x, m, bounds=None), k, bounds=(0, most // d))
    else:
        x = step("multiply_high_shift", x, m, k - width, bounds=(0, most // d))
    return step("subtract", x, n, bounds=(bounds[0] // d, bounds[1] // d)) if n else x
