"""Splits casts between integers and floats into changes of width and conversions at one width.

The kernels convert i4 to f4, i8 and u8 to f8, f4 to i4, and f8 to i8 and i4.
"""

from ufuncs._engine.ir.ssa import rewrite
from ufuncs._engine.ir.typed import Node, Program
from ufuncs._engine.ir.types import BOOL, FLOATS, SIZE, fits
from ufuncs._engine.passes.simplifier import Simplifier
from ufuncs._engine.passes.simplify import RULES

_EXACT_IN_A_DOUBLE = 2**53  # and so is every integer of a smaller magnitude


def spell_out_casts(program: Program) -> Program:
    if not any(node.type in FLOATS for node in program.nodes):
        return program
    builder = Simplifier(RULES)

    def replace(node: Node) -> int:
        if node.op == "cast":
            source = builder.nodes[node.args[0]].type
            if source not in FLOATS and node.type in FLOATS:
                return _integer_to_float(builder, node.args[0], node.type)
            if source in FLOATS and node.type not in FLOATS and (source, node.type) != ("f8", "i4"):
                return _float_to_integer(builder, node)
        return builder.add(node)

    return rewrite(program, builder, replace)


def _float_to_integer(builder: Simplifier, cast: Node) -> int:
    """cast(x)  ->  to_signed(x as a float of the result's size), which at most widens x"""
    x = builder.make("cast", f"f{SIZE[cast.type]}", cast.args[0])
    return builder.add(cast._replace(op="to_signed", args=(x,)))


def _integer_to_float(builder: Simplifier, x: int, type_: str) -> int:
    """cast(x)  ->  to_float(x as i4), if that holds x and the result is f4; else by way of f8"""
    low, high = bounds = builder.bounds(x)
    if type_ == "f4" and fits(bounds, "i4"):
        return builder.add(Node("to_float", "f4", (builder.make("cast", "i4", x),)))
    x = builder.make("cast", "i8" if fits(bounds, "i8") else "u8", x)
    if type_ == "f4" and max(-low, high) > _EXACT_IN_A_DOUBLE:
        x = _safe_to_round_twice(builder, x)
    double = builder.add(Node("to_float", "f8", (x,)))
    return double if type_ == "f8" else builder.add(Node("cast", "f4", (double,)))


def _safe_to_round_twice(builder: Simplifier, x: int) -> int:
    """Make a 64-bit integer that a double holds exactly, and that rounds to float32 as x does.

    Rounding x itself to a double could land it half way between two float32 values. Beyond 2^53
    those are 2^30 or more apart, so it only matters whether any of the low 11 bits is set. They
    are cleared, and bit 11 is set if any was. This is known as rounding to odd.
    """
    type_, low_bits = builder.nodes[x].type, 0x7FF
    sticky = builder.by("add", builder.by("bitwise_and", x, low_bits), low_bits)
    rounded = builder.by("bitwise_and", builder.make("bitwise_or", type_, x, sticky), ~low_bits)
    magnitude = builder.make("cast", "u8", builder.make("absolute", type_, x))
    is_exact = builder.make("less", BOOL, magnitude, builder.constant("u8", _EXACT_IN_A_DOUBLE))
    return builder.make("where", type_, is_exact, x, rounded)
