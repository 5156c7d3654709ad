"""Hands a tape to the engine's planning, and gives the plan back in the form that the tape runs."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from ufuncs._core import lazy
from ufuncs._cpu.prices import PRICES, limits
from ufuncs._engine.compiler import compile_program
from ufuncs._engine.planning.jobs import Job
from ufuncs._engine.planning.phases import Phase
from ufuncs._engine.planning.planner import Planner
from ufuncs._engine.planning.programs import Numbers, may_reject
from ufuncs._engine.planning.recording import BufferFacts, RecordedCall
from ufuncs._engine.planning.views import View
from ufuncs._engine.typing.refusal import Declined
from ufuncs._operations import FLOAT_ERRORS, REJECTED

_MOST_PROGRAMS = 128  # for each fused function
_NUMBER_BYTES = 8


def recorded_calls(calls: Sequence[lazy.Described]) -> list[RecordedCall]:
    recorded = []
    for position, (signature, muted, arguments) in enumerate(calls):
        views: list[Any] = [
            x if isinstance(x, int) else View(*x, dtype.itemsize)
            for x, dtype in zip(arguments, signature.dtypes, strict=True)
        ]
        operands, results = tuple(views[: signature.nin]), tuple(views[signature.nin :])
        recorded.append(RecordedCall(position, signature.typing, muted, operands, results))
    return recorded


def buffers_of(facts: Sequence[tuple[int, int]]) -> list[BufferFacts]:
    kinds = lazy.BlockFacts.IS_REAL, lazy.BlockFacts.IS_LIVE, lazy.BlockFacts.IS_ZEROED
    return [BufferFacts(nbytes, *[bool(fact & kind) for kind in kinds]) for fact, nbytes in facts]


def numbers_of(bits: bytes, earlier: lazy.Plan | Numbers | None) -> Numbers:
    """A number is a constant until it changes, and an operand from then on."""
    if earlier is None:
        return Numbers(bits, bytes(len(bits) // _NUMBER_BYTES))
    spans = [slice(start, start + _NUMBER_BYTES) for start in range(0, len(bits), _NUMBER_BYTES)]
    changed = [bits[span] != earlier.bits[span] for span in spans]
    return Numbers(bits, bytes(map(max, changed, earlier.varying)))


def _views_of(recorded: Sequence[RecordedCall]) -> list[View]:
    return [x for call in recorded for x in (*call.operands, *call.results) if isinstance(x, View)]


class TapePlanner:
    """One for each fused function, so that its programs go when it does."""

    def __init__(self) -> None:
        self._code_for = functools.lru_cache(_MOST_PROGRAMS)(compile_program)

    def plan(
        self,
        calls: Sequence[lazy.Described],
        facts: Sequence[tuple[int, int]],
        bits: bytes,
        mode: int,
        earlier: lazy.Plan | None,
    ) -> lazy.Plan:
        recorded, buffers, numbers = (
            recorded_calls(calls),
            buffers_of(facts),
            numbers_of(bits, earlier),
        )
        planner = Planner(numbers, PRICES, limits(lazy.least_piece()))
        try:
            phases = planner.phases(recorded, buffers)
        except Declined:  # as when another package has replaced a loop since the call was recorded
            return lazy.Plan(None, *numbers, 0)
        saved = planner.plain_cost(recorded)
        if mode & lazy.Mode.CHECKS_FIRST:
            phases = _checks(planner, recorded, buffers, phases) + phases
        saved -= sum(phase.cost(PRICES) for phase in phases)
        work = sum(math.prod(view.shape) * view.itemsize for view in _views_of(recorded))
        saving = saved / lazy.rough_nanoseconds(len(recorded), work)
        return lazy.Plan([self._phase(phase, calls) for phase in phases], *numbers, saving)

    def proof(
        self, calls: Sequence[lazy.Described], bits: bytes, earlier: lazy.Plan | None
    ) -> lazy.Plan:
        """A plan with no phases, whose saving is positive if the last call cannot reject."""
        *others, last = recorded_calls(calls)
        recorded = [call._replace(muted=FLOAT_ERRORS | REJECTED) for call in others] + [last]
        sizes = {view.slot: math.prod(view.shape) * view.itemsize for view in _views_of(recorded)}
        buffers = [BufferFacts(sizes.get(slot, 1), True, False) for slot in range(max(sizes) + 1)]
        numbers = numbers_of(bits, earlier)
        phases = Planner(numbers, PRICES, limits(lazy.least_piece())).phases(recorded, buffers)
        is_proven = all(
            phase.jobs and not any(may_reject(job.kernel.program) for job in phase.jobs)
            for phase in phases
        )
        return lazy.Plan([], *numbers, float(is_proven))

    def _phase(self, phase: Phase, calls: Sequence[lazy.Described]) -> lazy.Step:
        positions = [call.position for call in phase.calls]
        reduction = calls[positions[-1]][0].fold
        jobs = [self._job(job, reduction, dict(phase.taken_over)) for job in phase.jobs]
        return lazy.Step(
            positions, jobs, phase.filled, phase.taken_over, phase.freed, phase.reason or None
        )

    def _job(self, job: Job, reduction: lazy.Folding | None, taken: dict[int, int]) -> lazy.Job:
        read = {x.slot for x in job.inputs}
        views = [(*x, False) for x in job.inputs]
        views += [(*x, x.slot in read or taken.get(x.slot) in read) for x in job.outputs]
        tables = [(x.slot, x.offset, x.strides[0]) for x in job.kernel.tables]
        return lazy.Job(self._code_for(job.kernel.program), job.size, views, tables, reduction)


def _checks(
    planner: Planner, recorded: list[RecordedCall], buffers: list[BufferFacts], phases: list[Phase]
) -> list[Phase]:
    """Steps that meet the same errors as `phases` and write no real memory, if those write any.

    Only the last call of such a tape writes real memory. If NumPy makes it, then it raises as the
    function would have, and needs no check. Nor does a reduction, whose totals no one has yet.
    """
    if recorded[-1].typing.reduction or not any(
        buffers[view.slot].has_values for view in recorded[-1].results
    ):
        return []
    if any(
        not phase.jobs and phase.calls[-1].position == recorded[-1].position for phase in phases
    ):
        recorded = recorded[:-1]
    return planner.phases(recorded, [buffer._replace(is_live=False) for buffer in buffers])
