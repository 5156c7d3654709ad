"""What `compose`, `fuse` and the GPU share: from typed NumPy calls to a running program.

Make a `Graph`, add inputs to it, and call the typing rules on their `Value`s. `Graph.program` then
gives a typed `Program`. `compile_program` makes code for the CPU from that, and the GPU writes a
shader from it after `simplify`. docs/architecture.md follows one function all the way.
"""

from ufuncs._engine.compiler import compile_program, each_form
from ufuncs._engine.interpreter.code import MAX_OPERANDS, REJECTED, Code
from ufuncs._engine.ir.ssa import prune, rewrite
from ufuncs._engine.ir.typed import Builder, Node, Program, errors_of, without_unused_inputs
from ufuncs._engine.ir.types import BOOL, FLOATS, RANGE, SIZE
from ufuncs._engine.passes import simplify
from ufuncs._engine.planning import costs
from ufuncs._engine.planning.jobs import Job
from ufuncs._engine.planning.programs import Numbers, RecordedGraph, may_reject
from ufuncs._engine.planning.recording import Block, Noted, Typing
from ufuncs._engine.planning.steps import Planner, Step
from ufuncs._engine.planning.views import View, coalesced
from ufuncs._engine.typing.borrowed import is_lent_by_scipy, loops_are_replaced
from ufuncs._engine.typing.functions import (
    ELEMENTWISE,
    astype,
    byteswap,
    clip,
    in_range,
    inline,
    power,
    round_,
    select,
    view,
    where,
    written,
)
from ufuncs._engine.typing.graph import ERROR_BITS, DType, Graph, Value, is_supported, stored_type
from ufuncs._engine.typing.lookup import Table, look_up
from ufuncs._engine.typing.operands import (
    WEAK,
    broadcast,
    cast,
    cast_scalar,
    cast_value,
    operand,
    probe,
)
from ufuncs._engine.typing.refusal import Declined, Refusal, refuse
from ufuncs._engine.typing.ufuncs import call, check_known, loop_of, minds_direction
from ufuncs._operations import FLOAT_ERRORS

__all__ = [
    "BOOL",
    "ELEMENTWISE",
    "ERROR_BITS",
    "FLOATS",
    "FLOAT_ERRORS",
    "MAX_OPERANDS",
    "RANGE",
    "REJECTED",
    "SIZE",
    "WEAK",
    "Block",
    "Builder",
    "Code",
    "DType",
    "Declined",
    "Graph",
    "Job",
    "Node",
    "Noted",
    "Numbers",
    "Planner",
    "Program",
    "RecordedGraph",
    "Refusal",
    "Step",
    "Table",
    "Typing",
    "Value",
    "View",
    "astype",
    "broadcast",
    "byteswap",
    "call",
    "cast",
    "cast_scalar",
    "cast_value",
    "check_known",
    "clip",
    "coalesced",
    "compile_program",
    "costs",
    "each_form",
    "errors_of",
    "in_range",
    "inline",
    "is_lent_by_scipy",
    "is_supported",
    "look_up",
    "loop_of",
    "loops_are_replaced",
    "may_reject",
    "minds_direction",
    "operand",
    "power",
    "probe",
    "prune",
    "refuse",
    "rewrite",
    "round_",
    "select",
    "simplify",
    "stored_type",
    "view",
    "where",
    "without_unused_inputs",
    "written",
]
