"""When a plan's temporaries are freed or reused, and how much memory it holds at once.

Inputs and live results have their memory before the plan runs, and keep it. The pages of a new
buffer are taken only when they are written, so it counts from its first write.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set

from ufuncs._engine.planning import views
from ufuncs._engine.planning.phases import Phase
from ufuncs._engine.planning.placement import Placement
from ufuncs._engine.planning.recording import BufferFacts, PlannedCall
from ufuncs._engine.planning.views import View


def slots_needing_no_zeros(placement: Placement) -> set[int]:
    """The new buffers of which every byte is written, and none is read before that."""
    buffers, stored = placement.recording.buffers, defaultdict(list)
    for write in placement.stored_in:
        stored[write.view.slot].append(write.view)
    return {
        slot
        for slot, own in stored.items()
        if not buffers[slot].has_values
        and slot not in placement.loaded_at_first
        and _fill(own, buffers[slot].nbytes)
    }


def _fill(stored: Iterable[View], nbytes: int) -> bool:
    """Whether writes are known to reach every byte of a buffer."""
    apart: list[View] = []
    for view in sorted(stored, key=lambda view: -math.prod(view.shape) * view.itemsize):
        if not any(views.overlap(view, other) for other in apart):
            apart.append(view)
    return sum(math.prod(view.shape) * view.itemsize for view in apart) == nbytes


def manage(phases: Sequence[Phase], buffers: Sequence[BufferFacts], temporaries: Set[int]) -> None:
    """Say what each phase frees and takes over. A buffer stays `filled` only at its first use.

    The phases may be a part of a plan. Then some `temporaries` have values from an earlier part, or
    are live for a later one.
    """
    first, last = dict[int, Phase](), dict[int, Phase]()
    for phase in phases:
        for slot in phase.slots():
            first.setdefault(slot, phase)
            last[slot] = phase
    for phase in phases:
        dying = sorted(slot for slot in phase.slots() & temporaries if last[slot] is phase)
        phase.freed = [slot for slot in dying if not buffers[slot].is_live]
        phase.filled = [slot for slot in phase.filled if first[slot] is phase]
        phase.taken_over = []
        spare = [old for old in phase.freed if buffers[old].has_values or first[old] is not phase]
        for new in phase.filled:
            for old in spare if new in temporaries else ():
                if _lies_over(phase, new, old, buffers):
                    phase.taken_over.append((new, old))
                    spare.remove(old)
                    break


def _lies_over(phase: Phase, new: int, old: int, buffers: Sequence[BufferFacts]) -> bool:
    """Whether a phase writes all of a new buffer, each element where it reads an old one's."""
    if len(phase.jobs) != 1 or buffers[new].nbytes != buffers[old].nbytes:
        return False
    [(kernel, _, _)] = phase.jobs
    written = {x[1:] for x in kernel.outputs if x.slot == new}
    size = math.prod(kernel.lengths) * sum(itemsize for _, itemsize in written)
    return (
        size == buffers[new].nbytes
        and all(x[1:] in written for x in kernel.inputs if x.slot == old)
        and old not in [x.slot for x in kernel.outputs] + [x.slot for x in kernel.tables]
    )


def peak(phases: Iterable[Phase], buffers: Sequence[BufferFacts]) -> int:
    """The most bytes that the phases hold at once, beyond those held at first."""
    most, held, present = 0, 0, _present_at_first(buffers)
    for phase in phases:
        new = phase.written_slots() - present
        held += sum(buffers[slot].nbytes for slot in new)
        most = max(most, held - sum(buffers[slot].nbytes for slot, _ in phase.taken_over))
        present |= new
        held -= sum(buffers[slot].nbytes for slot in phase.freed if slot in present)
    return most


def plain_peak(
    calls: Sequence[PlannedCall], buffers: Sequence[BufferFacts], temporaries: Set[int]
) -> int:
    """The least that the same can be for NumPy, which may write over a dying temporary."""
    last = {view.slot: call for call in calls for view in call.views()}
    most, held, present = 0, 0, _present_at_first(buffers)
    for call in calls:
        new = {write.view.slot for write in call.writes} - present
        present |= new
        born = [buffers[slot].nbytes for slot in new]
        dying = {view.slot for view in call.views() if last[view.slot] is call} & temporaries
        freed = [buffers[slot].nbytes for slot in dying & present if not buffers[slot].is_live]
        held += sum(born)
        most = max(most, held - max(set(born) & set(freed), default=0))
        held -= sum(freed)
    return most


def _present_at_first(buffers: Sequence[BufferFacts]) -> set[int]:
    return {slot for slot, buffer in enumerate(buffers) if buffer.has_values}
