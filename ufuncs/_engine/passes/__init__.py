"""The passes. Each is a function from program to program that keeps every bit and every error.

=======================  =======  =======
pass                     takes    gives
=======================  =======  =======
`simplify`               typed    typed
`merge_masked_calls`     typed    typed
`spell_out_casts`        typed    typed
`choose_lanes`           typed    lowered
`divide_by_multiplying`  lowered  lowered
`use_uniform_operands`   lowered  lowered
`combine`                lowered  lowered
=======================  =======  =======

The CPU runs them all in this order, and the GPU only the first. The docstring of a rewrite rule
reads ``before  ->  after``, followed by its condition and the reason why it is exact.
"""

from ufuncs._engine.passes.combine import combine
from ufuncs._engine.passes.convert import spell_out_casts
from ufuncs._engine.passes.divide import divide_by_multiplying
from ufuncs._engine.passes.lanes import choose_lanes
from ufuncs._engine.passes.masks import merge_masked_calls
from ufuncs._engine.passes.simplify import simplify
from ufuncs._engine.passes.uniform import use_uniform_operands

__all__ = [
    "choose_lanes",
    "combine",
    "divide_by_multiplying",
    "merge_masked_calls",
    "simplify",
    "spell_out_casts",
    "use_uniform_operands",
]
