"""Lets shifts and divisions take a uniform operand as they would a constant.

Below, k and d are uniform and x is not. What a rule computes from k alone is uniform too, so it
costs nothing for each element.
"""

from ufuncs._engine.ir.lowered import LaneBuilder, LaneNode, LaneProgram, uniform_nodes
from ufuncs._engine.ir.ssa import rewrite
from ufuncs._engine.ir.types import FLOATS, unsigned

_BY_PREPARED = {"floor_divide": "quotient_by", "remainder": "remainder_by"}


def use_uniform_operands(program: LaneProgram) -> LaneProgram:
    uniform = uniform_nodes(program)
    if not uniform:
        return program
    builder, originals = LaneBuilder(), enumerate(program.nodes)
    divisions = {(node.op, node.args) for node in program.nodes if node.op in _BY_PREPARED}

    def replace(node: LaneNode) -> int:
        number, (_, _, args, *_) = next(originals)
        if number in uniform or len(args) != 2 or args[1] not in uniform or node.lanes in FLOATS:
            return builder.add(node)
        if node.op in ("left_shift", "right_shift"):
            return builder.add(_shift(builder, node))
        # One call of the loop gives a quotient and its remainder sooner than two steps do.
        if node.op in _BY_PREPARED and not all((op, args) in divisions for op in _BY_PREPARED):
            return builder.add(node._replace(op=_BY_PREPARED[node.op]))
        return builder.add(node)

    return rewrite(program, builder, replace)


def _shift(builder: LaneBuilder, node: LaneNode) -> LaneNode:
    """x << k  ->  (x << min(k, width - 1)) & (all ones if k < width, and else 0)

    So too for >>, which in signed lanes needs no mask. An immediate count must be less than the
    width. Here k is read as unsigned, so a negative one shifts every bit out, as in NumPy.
    """
    (x, k), lanes, width = node.args, unsigned(node.lanes), 8 * node.size
    count = builder.add(LaneNode("minimum", lanes, (k, builder.constant(lanes, width - 1))))
    if node.op == "right_shift" and node.lanes != lanes:
        return node._replace(args=(x, count))
    kept = builder.add(LaneNode("less", lanes, (k, builder.constant(lanes, width))))
    op = "shift_and" if node.op == "right_shift" else "shift_left_and"
    return node._replace(op=op, args=(x, count, kept))
