"""Each pass is a function from program to program. Only `simplify` suits the GPU as well."""

from ufuncs._compose.passes.combine import combine
from ufuncs._compose.passes.convert import spell_out_casts
from ufuncs._compose.passes.divide import divide_by_multiplying
from ufuncs._compose.passes.lanes import choose_lanes
from ufuncs._compose.passes.simplify import simplify

FOR_CPU = (simplify, spell_out_casts, choose_lanes, divide_by_multiplying, combine)

__all__ = [
    "FOR_CPU",
    "choose_lanes",
    "combine",
    "divide_by_multiplying",
    "simplify",
    "spell_out_casts",
]
