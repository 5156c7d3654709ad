"""Hands a tape to the engine's planning, and compiles the plan for the CPU."""

import dataclasses
import functools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ufuncs._cpu.back_end import CompiledPhase, CompiledPlan, Proof
from ufuncs._cpu.jobs import CompiledJob
from ufuncs._cpu.prices import PRICES, limits
from ufuncs._cpu.reducing import Reducer
from ufuncs._engine.compiler import compile_program
from ufuncs._engine.planning.channels import cut_to_common_boxes
from ufuncs._engine.planning.jobs import Job, Walked
from ufuncs._engine.planning.phases import Phase
from ufuncs._engine.planning.planner import Planner
from ufuncs._engine.planning.programs import Numbers, may_reject
from ufuncs._engine.planning.recording import BufferFacts, RecordedCall
from ufuncs._engine.planning.views import View, coalesced
from ufuncs._engine.typing.refusal import Declined
from ufuncs._operations import FLOAT_ERRORS, REJECTED
from ufuncs._tape.plans import Plan, rough_nanoseconds, varying_numbers
from ufuncs._tape.recorder import least_piece
from ufuncs._tape.tape import Tape

_MOST_PROGRAMS = 128  # for each fused function


def _recorded_calls(tape: Tape, first: int) -> list[RecordedCall]:
    recorded = []
    for position, (signature, muted, arguments) in enumerate(tape.described(first)):
        views: list[Any] = [
            x if isinstance(x, int) else View._make((*x, dtype.itemsize))
            for x, dtype in zip(arguments, signature.dtypes, strict=True)
        ]
        operands, results = tuple(views[: signature.nin]), tuple(views[signature.nin :])
        recorded.append(RecordedCall(position, signature.typing, muted, operands, results))
    return recorded


def _planner_for(tape: Tape, first: int, earlier: Plan | None) -> Planner:
    bits = tape.number_bits(first)
    return Planner(Numbers(bits, varying_numbers(bits, earlier)), PRICES, limits(least_piece()))


class TapePlanner:
    """`earlier` is a plan for the same calls with other numbers."""

    def __init__(self) -> None:
        self._code_for = functools.lru_cache(_MOST_PROGRAMS)(compile_program)

    def plan(self, tape: Tape, first: int, earlier: Plan | None) -> CompiledPlan:
        recorded, planner = _recorded_calls(tape, first), _planner_for(tape, first, earlier)
        buffers = [BufferFacts(*x) for x in tape.buffer_facts()]
        reduction = tape.entries[-1].signature.reduction
        reducer = Reducer(*reduction) if reduction else None
        try:
            parts = cut_to_common_boxes(recorded, planner.limits)
            phases = _phases(planner, parts, buffers, reducer)
            counts = Counter(part.position for part in parts)
            by_numpy = [call for phase in phases if phase.reason for call in phase.calls]
            if any(counts[parts[call.position].position] > 1 for call in by_numpy):
                parts, phases = recorded, _phases(planner, recorded, buffers, reducer)
        except Declined:  # as when another package has replaced a loop since the call was recorded
            return CompiledPlan(*planner.numbers, None, 0)
        saved = planner.plain_cost(recorded) - sum(phase.cost(PRICES) for phase in phases)
        compiled = [self._phase(phase, parts, reducer) for phase in phases]
        return CompiledPlan(*planner.numbers, compiled, saved / rough_nanoseconds(tape))

    def proof(self, tape: Tape, first: int, earlier: Plan | None) -> Proof:
        planner = _planner_for(tape, first, earlier)
        holds = _is_provably_in_bounds(planner, _recorded_calls(tape, first))
        return Proof(*planner.numbers, holds)

    def _phase(
        self, phase: Phase, parts: Sequence[RecordedCall], reducer: Reducer | None
    ) -> CompiledPhase:
        positions = [*dict.fromkeys(parts[call.position].position for call in phase.calls)]
        reducer = reducer if phase.calls[-1].typing.reduction else None
        jobs = [self._job(job, reducer, dict(phase.taken_over)) for job in phase.jobs]
        return CompiledPhase(
            positions, jobs, phase.filled, phase.taken_over, phase.freed, phase.reason or None
        )

    def _job(self, job: Job, reducer: Reducer | None, taken: dict[int, int]) -> CompiledJob:
        job = _in_order_of_indices(job) if reducer and reducer.keeps_order else job
        read = {x.slot for x in job.inputs}
        views = [(*x, False) for x in job.inputs]
        views += [(*x, x.slot in read or taken.get(x.slot) in read) for x in job.outputs]
        tables = [(x.slot, x.offset, x.strides[0]) for x in job.kernel.tables]
        return CompiledJob(self._code_for(job.kernel.program), job.size, views, tables, reducer)


def _phases(
    planner: Planner,
    parts: Sequence[RecordedCall],
    buffers: Sequence[BufferFacts],
    reducer: Reducer | None,
) -> list[Phase]:
    """Their positions count among the parts. A float sum is one job, which sees whole rows."""
    calls = [part._replace(position=position) for position, part in enumerate(parts)]
    phases = planner.phases(calls, buffers)
    jobs = [job for phase in phases if phase.calls[-1].typing.reduction for job in phase.jobs]
    if len(jobs) > 1 and reducer and reducer.keeps_order:
        uncut = planner.limits._replace(most_pieces=1)
        return dataclasses.replace(planner, limits=uncut).phases(calls, buffers)
    return phases


def _in_order_of_indices(job: Job) -> Job:
    inputs, outputs = (
        [Walked(x.slot, x.address[0], coalesced(job.kernel.lengths, x.address[1:])) for x in own]
        for own in (job.kernel.inputs, job.kernel.outputs)
    )
    return job._replace(inputs=inputs, outputs=outputs)


def _is_provably_in_bounds(planner: Planner, recorded: Sequence[RecordedCall]) -> bool:
    """Whether the calls before the last keep its operands from any value that it rejects."""
    *others, last = recorded
    calls = [call._replace(muted=FLOAT_ERRORS | REJECTED) for call in others] + [last]
    views = [x for call in calls for x in (*call.operands, *call.results) if isinstance(x, View)]
    sizes = {view.slot: math.prod(view.shape) * view.itemsize for view in views}
    buffers = [BufferFacts(sizes.get(slot, 1), True, False) for slot in range(max(sizes) + 1)]
    return all(
        phase.jobs and not any(may_reject(job.kernel.program) for job in phase.jobs)
        for phase in planner.phases(calls, buffers)
    )
