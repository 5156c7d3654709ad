"""Splits casts between integers and floats into changes of width and conversions at one width."""

from ufuncs._engine.ir.program import BOOL, RANGE, Node, Program, rewrite
from ufuncs._engine.passes.simplify import Simplifier


def spell_out_casts(program: Program) -> Program:
    if all(node.bounds for node in program.nodes):
        return program
    builder = Simplifier()

    def rule(node: Node) -> int:
        if node.op != "cast":
            return builder.add(node)
        x = node.args[0]
        source = builder.nodes[x]
        if source.bounds and not node.bounds:
            return _to_float(builder, x, node.type)
        if node.bounds and not source.bounds and (source.type, node.type) != ("f8", "i4"):
            x = builder.make("cast", f"f{node.type[1]}", x)
            return builder.add(node._replace(op="to_signed", args=(x,)))
        return builder.add(node)

    return rewrite(program, builder, rule)


def _to_float(builder: Simplifier, x: int, type_: str) -> int:
    source = builder.nodes[x]
    low, high = source.bounds or RANGE[source.type]
    if type_ == "f4" and RANGE["i4"][0] <= low and high <= RANGE["i4"][1]:
        return builder.add(Node("to_float", "f4", (builder.make("cast", "i4", x),)))
    x = builder.make("cast", "i8" if high <= RANGE["i8"][1] else "u8", x)
    if type_ == "f4" and max(-low, high) > 2**53:
        x = _safe_to_round_twice(builder, x)
    double = builder.add(Node("to_float", "f8", (x,)))
    return double if type_ == "f8" else builder.add(Node("cast", "f4", (double,)))


def _safe_to_round_twice(builder: Simplifier, x: int) -> int:
    """A 64-bit integer that a double holds exactly, and that rounds to float32 as `x` does.

    Beyond 2^53, float32 values are 2^30 or more apart. So it only matters whether any of the low 11
    bits is set, and bit 11 can say so.
    """
    type_ = builder.nodes[x].type

    def by(op: str, a: int, value: int) -> int:
        return builder.make(op, type_, a, builder.constant(type_, value))

    carry = by("add", by("bitwise_and", x, 0x7FF), 0x7FF)
    coarse = by("bitwise_and", builder.make("bitwise_or", type_, x, carry), ~0x7FF)
    size = builder.make("cast", "u8", builder.make("absolute", type_, x))
    is_exact = builder.make("less", BOOL, size, builder.constant("u8", 2**53))
    return builder.make("where", type_, is_exact, x, coarse)
