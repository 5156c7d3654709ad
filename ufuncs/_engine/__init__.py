"""What `compose`, `fuse` and the GPU share: from typed NumPy calls to a running program.

Make a `Graph`, add inputs to it, and call the typing rules on their `Value`s. `Graph.program` then
gives a typed `Program`. `compile_program` makes code for the CPU from that, and the GPU writes a
shader from it after `simplify`. docs/architecture.md follows one function all the way.
"""

from ufuncs._core.engine import MAX_OPERANDS, REJECTED, Code
from ufuncs._engine.compiler import compile_program, each_form
from ufuncs._engine.ir.ssa import prune, rewrite
from ufuncs._engine.ir.typed import Builder, Node, Program, errors_of, without_unused_inputs
from ufuncs._engine.ir.types import BOOL, FLOATS, RANGE, SIZE
from ufuncs._engine.passes import simplify
from ufuncs._engine.typing.borrowed import loops_are_replaced
from ufuncs._engine.typing.functions import (
    ELEMENTWISE,
    astype,
    byteswap,
    clip,
    power,
    round_,
    select,
    view,
    where,
)
from ufuncs._engine.typing.graph import DType, Graph, Value, is_supported, stored_type
from ufuncs._engine.typing.operands import WEAK, broadcast, cast, cast_value, operand, probe
from ufuncs._engine.typing.refusal import Declined, Refusal, refuse
from ufuncs._engine.typing.shapes import Shapes
from ufuncs._engine.typing.ufuncs import call, check_known, loop_of

__all__ = [
    "BOOL",
    "ELEMENTWISE",
    "FLOATS",
    "MAX_OPERANDS",
    "RANGE",
    "REJECTED",
    "SIZE",
    "WEAK",
    "Builder",
    "Code",
    "DType",
    "Declined",
    "Graph",
    "Node",
    "Program",
    "Refusal",
    "Shapes",
    "Value",
    "astype",
    "broadcast",
    "byteswap",
    "call",
    "cast",
    "cast_value",
    "check_known",
    "clip",
    "compile_program",
    "each_form",
    "errors_of",
    "is_supported",
    "loop_of",
    "loops_are_replaced",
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
]
