"""Lets a masked call write into the value that a later `where` would choose outside its mask.

That spares the choice. Above all, an array that is updated in place is then touched only where the
mask is set.
"""

from collections import Counter
from collections.abc import Sequence

from ufuncs._engine.ir.ssa import prune
from ufuncs._engine.ir.typed import Node, Program, tested_bytes
from ufuncs._engine.ir.types import BOOL


def merge_masked_calls(program: Program) -> Program:
    """where(m, call(x, m), y)  ->  call(x, m, y);  where(m, y, call(x, ~m))  ->  call(x, ~m, y)

    The call must have one result and no other user, or its loop would run twice.
    """
    if not any(map(_can_merge, program.nodes)):
        return program
    nodes, effects = list(program.nodes), dict.fromkeys(program.effects)
    uses = Counter([*program.outputs, *(arg for node in nodes for arg in node.args)])
    for number, node in enumerate(program.nodes):
        if node.op != "where":
            continue
        condition, yes, no = node.args
        for chosen, other, truth in ((yes, no, True), (no, yes, False)):
            call = nodes[chosen]
            is_free = _can_merge(call) and uses[chosen] == 1
            if is_free and _is_set_where(nodes, call.args[-1], condition, truth):
                nodes[number] = call._replace(args=(*call.args, other), bounds=node.bounds)
                if chosen in effects:
                    del effects[chosen]
                    effects[number] = None
                break
    return prune(program._replace(nodes=tuple(nodes), effects=tuple(effects)))


def _can_merge(node: Node) -> bool:
    """Whether a node is a call with one result, a mask, and as yet no background."""
    loop = node.loop
    return loop is not None and loop.ufunc.nout == 1 and len(node.args) == loop.ufunc.nin + 1


def _is_set_where(nodes: Sequence[Node], mask: int, condition: int, truth: bool) -> bool:
    """Whether a mask of bytes is set exactly where `condition` is `truth`."""
    if nodes[mask].op == "cast" and nodes[source := nodes[mask].args[0]].type == BOOL:
        is_inverse = nodes[source].op == "invert" and nodes[source].args == (condition,)
        return source == condition if truth else is_inverse
    return truth and tested_bytes(nodes, condition) == mask
