"""Makes the plan for some recorded calls: its phases, and the memory that each takes and frees."""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass

from ufuncs._engine.planning import memory
from ufuncs._engine.planning.costs import Prices
from ufuncs._engine.planning.jobs import jobs_of
from ufuncs._engine.planning.limits import Limits
from ufuncs._engine.planning.phases import Phase
from ufuncs._engine.planning.placement import Pass, Placement
from ufuncs._engine.planning.programs import Numbers, TooLarge, may_reject
from ufuncs._engine.planning.recording import BufferFacts, PlannedCall, RecordedCall, Recording
from ufuncs._engine.planning.views import View
from ufuncs._operations import FLOAT_ERRORS, REJECTED


@dataclass(frozen=True)
class Planner:
    numbers: Numbers
    prices: Prices
    limits: Limits

    def phases(
        self, recorded: Sequence[RecordedCall], buffers: Sequence[BufferFacts]
    ) -> list[Phase]:
        """The plan. A view's slot is a position in `buffers`, and no view is empty.

        Only the last call may be a reduction. Its totals are a buffer that has values.
        """
        temporaries = {slot for slot, buffer in enumerate(buffers) if buffer.is_temporary}
        return self._whole_or_in_halves(recorded, buffers, temporaries)

    def plain_cost(self, recorded: Sequence[RecordedCall]) -> float:
        """What NumPy would take, to compare with the costs of the phases."""
        return sum(self.prices.in_numpy(PlannedCall(call)) for call in recorded)

    def is_provably_in_bounds(self, recorded: Sequence[RecordedCall]) -> bool:
        """Whether the calls before the last keep its operands from any value that it rejects."""
        *others, last = recorded
        calls = [call._replace(muted=FLOAT_ERRORS | REJECTED) for call in others] + [last]
        views = [x for call in calls for x in call.views()]
        sizes = {view.slot: math.prod(view.shape) * view.itemsize for view in views}
        buffers = [BufferFacts(sizes.get(slot, 1), True, False) for slot in range(max(sizes) + 1)]
        return all(
            phase.jobs and not any(may_reject(job.kernel.program) for job in phase.jobs)
            for phase in self.phases(calls, buffers)
        )

    def _whole_or_in_halves(
        self,
        recorded: Sequence[RecordedCall],
        buffers: Sequence[BufferFacts],
        temporaries: Set[int],
    ) -> list[Phase]:
        """Calls are planned in halves if they have too many operands, or if that saves memory."""
        recording = Recording(recorded, buffers)
        try:
            whole = self._whole(recording)
        except TooLarge:
            if len(recorded) > 1:
                return self._in_halves(recorded, buffers, temporaries)
            whole = [Phase(recording.calls, [], "it has too many operands")]
        memory.manage(whole, buffers, temporaries)
        enough = memory.peak(whole, buffers) - self.limits.spare_bytes
        if len(recorded) < 2 or memory.plain_peak(recording.calls, buffers, temporaries) >= enough:
            return whole
        # NumPy can write a live result over a temporary. No plan can, so halves may gain nothing.
        halves = self._in_halves(recorded, buffers, temporaries)
        return halves if memory.peak(halves, buffers) < enough else whole

    def _in_halves(
        self,
        recorded: Sequence[RecordedCall],
        buffers: Sequence[BufferFacts],
        temporaries: Set[int],
    ) -> list[Phase]:
        first, second = recorded[: len(recorded) // 2], recorded[len(recorded) // 2 :]
        before, after = facts_of_parts(first, second, buffers)
        phases = self._whole_or_in_halves(first, before, temporaries)
        phases += self._whole_or_in_halves(second, after, temporaries)
        memory.manage(phases, buffers, temporaries)
        return phases

    def _whole(self, recording: Recording) -> list[Phase]:
        placement = Placement(recording, self.prices, self.limits)
        phases = [self._phase(placement, home) for home in placement.passes]
        needing_no_zeros = memory.slots_needing_no_zeros(placement)
        for phase in phases:
            phase.filled = sorted(phase.slots() & needing_no_zeros)
        return phases

    def _phase(self, placement: Placement, home: Pass) -> Phase:
        calls = list(reversed(home.calls))
        if home.is_for_numpy:
            return Phase(calls, [], "its output overlaps its operand")
        jobs = jobs_of(placement, home, self.numbers)
        is_alone = len(calls) == len(home.roots) and all(job.kernel.is_direct for job in jobs)
        is_alone &= all(write in placement.stored_in for call in calls for write in call.writes)
        if not (is_alone and self.limits.has_numpy and self.prices.numpy_is_as_quick(calls)):
            return Phase(calls, jobs)
        if calls[0].typing.is_copy:
            return Phase(calls, [], "it is a copy, which has kernels of its own")
        return Phase(calls, jobs, "nothing could run together with it")


def facts_of_parts(
    first: Sequence[RecordedCall], second: Sequence[RecordedCall], buffers: Sequence[BufferFacts]
) -> tuple[list[BufferFacts], list[BufferFacts]]:
    """The buffers as each of two series of calls finds them, if one is planned after the other."""
    wanted = {x.slot for call in second for x in call.operands if isinstance(x, View)}
    written = {view.slot for call in first for view in call.results}
    before, after = list(buffers), list(buffers)
    for slot, buffer in enumerate(buffers):
        if buffer.is_live or slot in wanted:
            before[slot] = buffer._replace(is_live=True)
            after[slot] = buffer._replace(has_values=buffer.has_values or slot in written)
    return before, after
