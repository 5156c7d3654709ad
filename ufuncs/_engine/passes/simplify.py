"""Finds each integer's bounds, and replaces operations by cheaper ones with the same bits."""

from ufuncs._engine.ir.ssa import prune, rewrite
from ufuncs._engine.ir.typed import Program
from ufuncs._engine.passes import algebra, conditions
from ufuncs._engine.passes.simplifier import Rules, Simplifier

RULES = Rules(algebra.RULES, conditions.RULES)


def simplify(program: Program) -> Program:
    """A node that may report an error stays, as an effect, even if nothing uses its value."""
    simplifier = Simplifier(RULES)
    simplified = rewrite(program, simplifier, simplifier.simplest)
    return prune(simplified._replace(effects=tuple(simplifier.effects)))
