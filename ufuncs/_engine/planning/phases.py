"""The whole plan for a recording: its passes in order, and the memory that each takes and frees."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ufuncs._engine.planning import views
from ufuncs._engine.planning.costs import Prices
from ufuncs._engine.planning.jobs import Job, jobs_of
from ufuncs._engine.planning.limits import Limits
from ufuncs._engine.planning.placement import Pass, Placement
from ufuncs._engine.planning.programs import Numbers, TooLarge
from ufuncs._engine.planning.recording import BufferFacts, PlannedCall, RecordedCall, Recording
from ufuncs._engine.planning.views import View


@dataclass
class Phase:
    """A pass, or calls that NumPy makes. With jobs and a `reason`, only threads would gain."""

    calls: list[PlannedCall]
    jobs: list[Job]
    reason: str = ""  # why NumPy should make the calls
    filled: list[int] = field(default_factory=list)  # new buffers that need no zeros
    taken_over: list[tuple[int, int]] = field(default_factory=list)  # a new buffer, and a dead one
    freed: list[int] = field(default_factory=list)

    def slots(self) -> set[int]:
        """Those of the buffers that it may read or write."""
        if self.reason:
            return {view.slot for call in self.calls for view in _views_of(call)}
        used: list[Any] = [
            x for job in self.jobs for x in (*job.inputs, *job.outputs, *job.kernel.tables)
        ]
        return {x.slot for x in used if x.slot >= 0}

    def cost(self, prices: Prices) -> float:
        if self.reason:
            return sum(prices.in_numpy(call) + prices.replay for call in self.calls)
        return sum(
            prices.of_job(
                job.size,
                sum(x.itemsize for x in (*job.kernel.inputs, *job.kernel.outputs) if x.slot >= 0),
                job.kernel.calls,
            )
            for job in self.jobs
        )


def _views_of(call: PlannedCall) -> list[View]:
    return [*[view for _, view, _ in call.reads], *[write.view for write in call.writes]]


@dataclass
class Planner:
    """With `keeps_inputs`, no input is freed or reused, so that the calls can run again."""

    numbers: Numbers
    prices: Prices
    limits: Limits
    keeps_inputs: bool = False
    plain_cost: float = 0  # what NumPy would take for all that has been planned

    def phases(
        self, recorded: Sequence[RecordedCall], buffers: Sequence[BufferFacts]
    ) -> list[Phase]:
        """Calls that would need too many operands or too much memory are planned in halves."""
        recording = Recording(recorded, buffers)
        placement = Placement(recording, self.prices, self.limits)
        try:
            phases = [self._phase(placement, home) for home in placement.passes]
        except TooLarge:
            phases = [Phase(recording.calls, [], "it has too many operands")]
        else:
            self._manage_memory(placement, phases)
            if self._peak(phases, buffers) <= self._plain_peak(recording) + self.limits.spare_bytes:
                recorded = ()
        if len(recorded) < 2:
            self.plain_cost += sum(map(self.prices.in_numpy, recording.calls))
            return phases
        first, second = recorded[: len(recorded) // 2], recorded[len(recorded) // 2 :]
        return self._halves(first, second, buffers)

    def _halves(
        self,
        first: Sequence[RecordedCall],
        second: Sequence[RecordedCall],
        buffers: Sequence[BufferFacts],
    ) -> list[Phase]:
        wanted = {x.slot for call in second for x in call.operands if isinstance(x, View)}
        written = {view.slot for call in first for view in call.results}
        before = [b._replace(is_live=b.is_live or slot in wanted) for slot, b in enumerate(buffers)]
        after = [
            buffer._replace(
                has_values=buffer.has_values or (slot in written and before[slot].is_live)
            )
            for slot, buffer in enumerate(buffers)
        ]
        for call in second:  # a dead buffer that is written again must not be freed in between
            for view in call.results:
                if buffers[view.slot].has_values:
                    before[view.slot] = before[view.slot]._replace(is_live=True)
        return self.phases(first, before) + self.phases(second, after)

    def _phase(self, placement: Placement, home: Pass) -> Phase:
        calls = list(reversed(home.calls))
        if home.is_for_numpy:
            return Phase(calls, [], "its output overlaps its operand")
        jobs = jobs_of(placement, home, self.numbers)
        is_alone = len(calls) == len(home.roots) and all(job.kernel.is_direct for job in jobs)
        is_alone &= all(write in placement.stored_in for call in calls for write in call.writes)
        if not (is_alone and self.prices.numpy_is_as_quick(calls)):
            return Phase(calls, jobs)
        if calls[0].typing.is_copy:
            return Phase(calls, [], "it is a copy, which has kernels of its own")
        return Phase(calls, jobs, "nothing could run together with it")

    def _is_disposable(self, buffer: BufferFacts) -> bool:
        return not buffer.is_live and not (buffer.has_values and self.keeps_inputs)

    def _manage_memory(self, placement: Placement, phases: list[Phase]) -> None:
        buffers, first, last = placement.recording.buffers, dict[int, Phase](), dict[int, Phase]()
        for phase in phases:
            for slot in phase.slots():
                first.setdefault(slot, phase)
                last[slot] = phase
        stored = defaultdict(list)
        for write in placement.stored_in:
            stored[write.view.slot].append(write.view)
        for slot, phase in last.items():
            if self._is_disposable(buffers[slot]):
                phase.freed.append(slot)
        for slot, phase in first.items():
            buffer = buffers[slot]
            if buffer.has_values:
                continue
            if slot not in placement.loaded_at_first and _fill(stored[slot], buffer.nbytes):
                phase.filled.append(slot)
                taken = [dead for _, dead in phase.taken_over]
                for dead in phase.freed:
                    is_free = dead not in taken and (
                        buffers[dead].has_values or first[dead] is not phase
                    )
                    if is_free and _lies_over(phase, slot, dead, buffers):
                        phase.taken_over.append((slot, dead))
                        break

    def _peak(self, phases: list[Phase], buffers: Sequence[BufferFacts]) -> int:
        """The most bytes that the phases hold at once, beyond those held at first."""
        peak, held, present = (
            0,
            0,
            {slot for slot, buffer in enumerate(buffers) if buffer.has_values},
        )
        for phase in phases:
            new = phase.slots() - present
            held += sum(buffers[slot].nbytes for slot in new)
            peak = max(peak, held - sum(buffers[slot].nbytes for slot, _ in phase.taken_over))
            held -= sum(buffers[slot].nbytes for slot in phase.freed)
            present |= new
        return peak

    def _plain_peak(self, recording: Recording) -> int:
        """The least that the same can be for NumPy, which may write over a dying temporary."""
        buffers = recording.buffers
        last = {view.slot: call for call in recording.calls for view in _views_of(call)}
        peak, held, present = (
            0,
            0,
            {slot for slot, buffer in enumerate(buffers) if buffer.has_values},
        )
        for call in recording.calls:
            slots = {view.slot for view in _views_of(call)}
            born = [buffers[slot].nbytes for slot in slots - present]
            dying = [
                buffers[slot].nbytes
                for slot in slots
                if last[slot] is call and self._is_disposable(buffers[slot])
            ]
            held += sum(born)
            peak = max(peak, held - max(set(born) & set(dying), default=0))
            held -= sum(dying)
            present |= slots
        return peak


def _fill(stored: Iterable[View], nbytes: int) -> bool:
    """Whether writes are known to reach every byte of a buffer."""
    apart: list[View] = []
    for view in sorted(stored, key=lambda view: -math.prod(view.shape) * view.itemsize):
        if not any(views.overlap(view, other) for other in apart):
            apart.append(view)
    return sum(math.prod(view.shape) * view.itemsize for view in apart) == nbytes


def _lies_over(phase: Phase, new: int, dead: int, buffers: Sequence[BufferFacts]) -> bool:
    """Whether a phase writes all of a new buffer, each element where it reads a dead one's."""
    if len(phase.jobs) != 1 or buffers[new].nbytes != buffers[dead].nbytes:
        return False
    [(kernel, _, _)] = phase.jobs
    written = {x[1:] for x in kernel.outputs if x.slot == new}
    size = math.prod(kernel.lengths) * sum(itemsize for _, itemsize in written)
    return (
        size == buffers[new].nbytes
        and all(x[1:] in written for x in kernel.inputs if x.slot == dead)
        and dead not in [x.slot for x in kernel.outputs] + [x.slot for x in kernel.tables]
    )
