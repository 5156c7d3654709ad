"""Turns division by a constant into multiplication, by the cheapest way that the bounds allow.

If m * d = 2^k + e and x * e < 2^k for an x that is not negative, then x // d = x * m >> k: the
product exceeds x / d by less than 1 / d, too little to reach the next whole number.
"""

from ufuncs._engine.ir.program import RANGE, SIZE, Bounds, Builder, Node, Program, rewrite


def divide_by_multiplying(program: Program) -> Program:
    if not any(node.op in ("floor_divide", "remainder") for node in program.nodes):
        return program
    builder = Builder()
    divided = {node.args for node in program.nodes if node.op == "floor_divide"}
    has_quotient = iter([node.args in divided for node in program.nodes])

    def rule(node: Node) -> int:
        shares_quotient = next(has_quotient)
        if node.op not in ("floor_divide", "remainder") or node.type[0] == "f":
            return builder.add(node)
        x, by = node.args
        divisor = builder.value_of(by)
        if divisor is None or abs(divisor) < 2:
            return builder.add(node)
        bounds = builder.bounds_as(x, node.type) if divisor > 0 else None
        quotient = bounds and _by_bounds(builder, x, bounds, divisor, SIZE[node.type])
        if quotient is None:
            if not shares_quotient:
                return builder.add(node._replace(op="remainder_by"))
            quotient = builder.add(
                Node("quotient_by", node.type, node.args, None, 0, _quotients(bounds, divisor))
            )
        if node.op == "floor_divide":
            return quotient
        if SIZE[node.type] == 8 and 0 < divisor < 2**32 and not builder.bounds_as(quotient, "i4"):
            # The remainder fits 32 bits, so only the low half of the product counts.
            product = builder.add(Node("multiply_halves", "u8", (quotient, by)))
            rest = builder.add(Node("subtract", "u8", (x, product)))
            return builder.add(
                node._replace(op="bitwise_and", args=(rest, builder.constant("u8", 2**32 - 1)))
            )
        product = builder.add(Node("multiply", node.type, (quotient, by)))
        return builder.add(node._replace(op="subtract", args=(x, product)))

    return rewrite(program, builder, rule)


def _quotients(bounds: Bounds | None, divisor: int) -> Bounds | None:
    return (bounds[0] // divisor, bounds[1] // divisor) if bounds else None


def _multiplier(most: int, divisor: int, least_shift: int) -> tuple[int, int]:
    """The least m, with its k, that is exact for every x up to `most`."""
    shift = max(least_shift, most.bit_length() - 1)
    while most * (-(1 << shift) % divisor) >> shift:
        shift += 1
    return -(-(1 << shift) // divisor), shift


def _by_bounds(builder: Builder, x: int, bounds: Bounds, divisor: int, size: int) -> int | None:
    width = 8 * size
    if width == 8:
        return None
    # Adding a multiple of the divisor lifts a negative dividend to zero or above.
    lift = max(-(bounds[0] // divisor), 0)
    most, unsigned = bounds[1] + lift * divisor, f"u{size}"
    if most > RANGE[unsigned][1]:
        return None

    def step(op: str, a: int, *constants: int, bounds: Bounds | None) -> int:
        args = (a, *(builder.constant(unsigned, value) for value in constants))
        return builder.add(Node(op, unsigned, args, None, 0, bounds))

    factor, shift = _multiplier(most, divisor, 0)
    whole_product = width > 16 and most * factor >> width == 0 and shift < width
    if not whole_product:
        factor, shift = _multiplier(most, divisor, width)
        if width == 64 or factor >> width or shift >= 2 * width:
            return None
    x = step("add", x, lift * divisor, bounds=(0, most)) if lift else x
    lifted = (0, most // divisor)
    if whole_product:
        x = step("right_shift", step("multiply", x, factor, bounds=None), shift, bounds=lifted)
    else:
        x = step("multiply_high_shift", x, factor, shift - width, bounds=lifted)
    return step("subtract", x, lift, bounds=_quotients(bounds, divisor)) if lift else x
