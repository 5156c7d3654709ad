"""Each pass is a function from program to program. Only `simplify` suits the GPU as well."""

from ufuncs._engine.passes.combine import combine
from ufuncs._engine.passes.convert import spell_out_casts
from ufuncs._engine.passes.divide import divide_by_multiplying
from ufuncs._engine.passes.lanes import choose_lanes
from ufuncs._engine.passes.simplify import simplify

FOR_CPU = (simplify, spell_out_casts, choose_lanes, divide_by_multiplying, combine)

__all__ = [
    "FOR_CPU",
    "choose_lanes",
    "combine",
    "divide_by_multiplying",
    "simplify",
    "spell_out_casts",
]
