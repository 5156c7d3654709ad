"""The whole way from a typed program to code that the CPU runs."""

from collections.abc import Iterator

from ufuncs._engine.interpreter.code import Code
from ufuncs._engine.interpreter.schedule import Schedule
from ufuncs._engine.interpreter.scheduler import make_schedule
from ufuncs._engine.ir.lowered import LaneProgram
from ufuncs._engine.ir.typed import Program
from ufuncs._engine.passes import (
    choose_lanes,
    combine,
    divide_by_multiplying,
    merge_masked_calls,
    simplify,
    spell_out_casts,
    use_uniform_operands,
)


def each_form(program: Program) -> Iterator[tuple[str, Program | LaneProgram | Schedule]]:
    """Yield the name of each pass with its result, and last the schedule. Each can be printed."""
    yield "simplify", (program := simplify(program))
    yield "merge_masked_calls", (program := merge_masked_calls(program))
    yield "spell_out_casts", (program := spell_out_casts(program))
    yield "choose_lanes", (lowered := choose_lanes(program))
    yield "divide_by_multiplying", (lowered := divide_by_multiplying(lowered))
    yield "use_uniform_operands", (lowered := use_uniform_operands(lowered))
    yield "combine", (lowered := combine(lowered))
    yield "schedule", make_schedule(lowered)


def compile_program(program: Program) -> Code:
    return Code(dict(each_form(program))["schedule"])
