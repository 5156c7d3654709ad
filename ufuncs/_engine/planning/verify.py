"""Says what a valid plan is. The tests run these checks on the plans that they make.

`verify_form` takes a time that follows the number of calls. `verify_plan` adds the rules of
`provenance`, which follow every element.
"""

import math
from collections import Counter
from collections.abc import Sequence

from ufuncs._engine.ir.verify import require, verify_typed
from ufuncs._engine.planning import views
from ufuncs._engine.planning.jobs import Job
from ufuncs._engine.planning.limits import Limits
from ufuncs._engine.planning.phases import Phase
from ufuncs._engine.planning.provenance import verify_provenance
from ufuncs._engine.planning.recording import BufferFacts, PlannedCall, RecordedCall


def verify_plan(
    phases: Sequence[Phase],
    recorded: Sequence[RecordedCall],
    buffers: Sequence[BufferFacts],
    limits: Limits,
) -> None:
    verify_form(phases, recorded, buffers, limits)
    verify_provenance(phases, recorded, buffers)


def verify_form(
    phases: Sequence[Phase],
    recorded: Sequence[RecordedCall],
    buffers: Sequence[BufferFacts],
    limits: Limits,
) -> None:
    require(not any(x.typing.reduction for x in recorded[:-1]), "only the last call reduces")
    by_position = {call.position: call for call in recorded}
    for phase in phases:
        require(phase.jobs or phase.reason, "a phase has jobs, or a reason to be left to NumPy")
        positions = [call.position for call in phase.calls]
        require(positions == sorted(set(positions)), "a phase lists its calls in order")
        for call in phase.calls:
            require(_is_as_recorded(call, by_position[call.position]), "a call is as recorded")
        for job in phase.jobs:
            computed = {call for call, _ in job.kernel.computed}
            require(computed <= set(phase.calls), "a phase lists all that its jobs compute")
            _verify_job(job, phase, limits)
    _verify_memory(phases, buffers)


def _is_as_recorded(call: PlannedCall, recorded: RecordedCall) -> bool:
    """Its views may all have been flattened, if they are contiguous and of one size."""
    results = tuple([write.view for write in call.writes])
    planned = RecordedCall(call.position, call.typing, call.muted, call.operands, results)
    if planned == recorded.with_views(views.with_an_axis):
        return True
    flattened = recorded.with_views(lambda x: views.flat(x) if views.is_contiguous(x) else x)
    return planned == flattened and all(view.shape == (call.size,) for view in call.views())


def _verify_job(job: Job, phase: Phase, limits: Limits) -> None:
    kernel, program = job.kernel, job.kernel.program
    verify_typed(program)
    counts = len(program.inputs), len(program.outputs)
    require(
        counts == (len(kernel.inputs), len(kernel.outputs)) == (len(job.inputs), len(job.outputs)),
        "a job has the operands of its program",
    )
    require(max(sum(counts), len(kernel.tables)) <= limits.most_operands, "operands are limited")
    require(
        max(Counter(kernel.stored).values(), default=0) <= limits.most_pieces, "pieces are limited"
    )
    for position in program.uniform:
        require(not any(kernel.inputs[position].address[1:]), "a uniform input does not move")
    reducing = [n for n, write in enumerate(kernel.stored) if write.call.typing.reduction]
    require(
        reducing == ([counts[1] - 1] if phase.calls[-1].typing.reduction else []),
        "a job reduces into its last output exactly if its phase ends with a reduction",
    )
    for operand, walked in zip(
        kernel.inputs + kernel.outputs, job.inputs + job.outputs, strict=True
    ):
        lengths, strides = zip(*walked.axes, strict=True)
        require(
            (walked.slot, math.prod(lengths)) == (operand.slot, job.size)
            and views.extremes((walked.offset, *strides), lengths)
            == views.extremes(operand.address, kernel.lengths),
            "a walk spans its operand",
        )


def _verify_memory(phases: Sequence[Phase], buffers: Sequence[BufferFacts]) -> None:
    used, freed = set[int](), set[int]()
    for phase in phases:
        own = phase.slots()
        require(not own & freed, "nothing is used after it is freed")
        for slot in phase.filled:
            is_new = slot not in used and not buffers[slot].has_values
            require(is_new, "only a new buffer is filled, and at its first use")
        paired = [slot for pair in phase.taken_over for slot in pair]
        require(len(paired) == len(set(paired)), "a buffer takes part in one takeover at a time")
        for slot in (*paired, *phase.freed):
            require(buffers[slot].is_temporary, "only temporaries are freed or reused")
        for new, old in phase.taken_over:
            require(
                new in phase.filled and old in used and old in phase.freed,
                "a buffer that needs no zeros takes over an older one, which dies there",
            )
            require(buffers[new].nbytes == buffers[old].nbytes, "memory is reused at its own size")
        used |= own
        freed.update(phase.freed)
    require(freed == {x for x in used if buffers[x].is_temporary}, "each temporary is freed")
