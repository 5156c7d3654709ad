"""Decides where errors are ignored: for the whole program if it can, and else for single stages.

Nodes that ignore different errors cannot share a stage. And a stage that ignores any must read the
CPU's flags before and after each block, which waits for all work in flight.
"""

from collections import Counter
from typing import NamedTuple

from ufuncs._engine.ir.lowered import LaneNode, LaneProgram, errors_of
from ufuncs._engine.ir.types import FLOATS
from ufuncs._operations import FLOAT_ERRORS


class Errors(NamedTuple):
    from_flags: int  # those that must be read from the CPU's floating-point flags
    muted: int  # those that every node ignores, or cannot meet


def settle_errors(program: LaneProgram) -> tuple[LaneProgram, Errors]:
    """Leave in each node's `muted` only the errors that another node reports.

    A node that can meet none of those may be in any stage, so it takes the commonest `muted`.
    """
    nodes = program.nodes
    possible = [errors_of(node, nodes) & FLOAT_ERRORS for node in nodes]
    from_flags = reported = 0
    for node, errors in zip(nodes, possible, strict=True):
        from_flags |= errors if errors and _uses_float_flags(node) else 0
        reported |= errors & ~node.muted
    if any(node.muted for node in nodes):
        own = {n: node.muted & reported for n, node in enumerate(nodes) if possible[n] & reported}
        usual = Counter(own.values()).most_common(1)[0][0] if own else 0
        nodes = tuple([_with_muted(node, own.get(n, usual)) for n, node in enumerate(nodes)])
    return program._replace(nodes=nodes), Errors(from_flags, FLOAT_ERRORS & ~reported)


def _with_muted(node: LaneNode, muted: int) -> LaneNode:
    return node if node.muted == muted else LaneNode(*node[:-2], muted, node.bounds)


def _uses_float_flags(node: LaneNode) -> bool:
    """Whether it reports errors by the CPU's flags. Our integer loops return theirs."""
    return node.op == "call" or node.lanes in FLOATS or node.resized_from in FLOATS
