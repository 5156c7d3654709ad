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
from ufuncs._engine.planning.recording import Block, Call, Noted, Recording
from ufuncs._engine.planning.views import View


@dataclass
class Step:
    """A pass, or calls that NumPy makes. With jobs and a `reason`, only threads would gain."""

    calls: list[Call]
    jobs: list[Job]
    reason: str = ""  # why NumPy should make the calls
    filled: list[int] = field(default_factory=list)  # new blocks that need no zeros
    taken_over: list[tuple[int, int]] = field(default_factory=list)  # a new block, and a dead one
    freed: list[int] = field(default_factory=list)

    def slots(self) -> set[int]:
        """Those of the blocks that it may read or write."""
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


def _views_of(call: Call) -> list[View]:
    return [*[view for _, view, _ in call.reads], *[write.view for write in call.writes]]


@dataclass
class Planner:
    """With `keeps_inputs`, no real block is freed or reused, so that the calls can run again."""

    numbers: Numbers
    prices: Prices
    limits: Limits
    keeps_inputs: bool = False
    plain_cost: float = 0  # what NumPy would take for all that has been planned

    def steps(self, noted: Sequence[Noted], blocks: Sequence[Block]) -> list[Step]:
        """Calls that would need too many operands or too much memory are planned in halves."""
        recording = Recording(noted, blocks)
        placement = Placement(recording, self.prices, self.limits)
        try:
            steps = [self._step(placement, home) for home in placement.passes]
        except TooLarge:
            steps = [Step(recording.calls, [], "it has too many operands")]
        else:
            self._manage_memory(placement, steps)
            if self._peak(steps, blocks) <= self._plain_peak(recording) + self.limits.spare_bytes:
                noted = ()
        if len(noted) < 2:
            self.plain_cost += sum(map(self.prices.in_numpy, recording.calls))
            return steps
        first, second = noted[: len(noted) // 2], noted[len(noted) // 2 :]
        return self._halves(first, second, blocks)

    def _halves(
        self, first: Sequence[Noted], second: Sequence[Noted], blocks: Sequence[Block]
    ) -> list[Step]:
        wanted = {x.slot for call in second for x in call.operands if isinstance(x, View)}
        written = {view.slot for call in first for view in call.results}
        before = [b._replace(is_live=b.is_live or slot in wanted) for slot, b in enumerate(blocks)]
        after = [
            block._replace(is_real=block.is_real or (slot in written and before[slot].is_live))
            for slot, block in enumerate(blocks)
        ]
        for call in second:  # a dead block that is written again must not be freed in between
            for view in call.results:
                if blocks[view.slot].is_real:
                    before[view.slot] = before[view.slot]._replace(is_live=True)
        return self.steps(first, before) + self.steps(second, after)

    def _step(self, placement: Placement, home: Pass) -> Step:
        calls = list(reversed(home.calls))
        if home.is_for_numpy:
            return Step(calls, [], "its output overlaps its operand")
        jobs = jobs_of(placement, home, self.numbers)
        is_alone = len(calls) == len(home.roots) and all(job.kernel.is_direct for job in jobs)
        is_alone &= all(write in placement.stored_in for call in calls for write in call.writes)
        if not (is_alone and self.prices.numpy_is_as_quick(calls)):
            return Step(calls, jobs)
        if calls[0].typing.is_copy:
            return Step(calls, [], "it is a copy, which has kernels of its own")
        return Step(calls, jobs, "nothing could run together with it")

    def _is_disposable(self, block: Block) -> bool:
        return not block.is_live and not (block.is_real and self.keeps_inputs)

    def _manage_memory(self, placement: Placement, steps: list[Step]) -> None:
        blocks, first, last = placement.recording.blocks, dict[int, Step](), dict[int, Step]()
        for step in steps:
            for slot in step.slots():
                first.setdefault(slot, step)
                last[slot] = step
        stored = defaultdict(list)
        for write in placement.stored_in:
            stored[write.view.slot].append(write.view)
        for slot, step in last.items():
            if self._is_disposable(blocks[slot]):
                step.freed.append(slot)
        for slot, step in first.items():
            block = blocks[slot]
            if block.is_real:
                continue
            if slot not in placement.loaded_at_first and _fill(stored[slot], block.nbytes):
                step.filled.append(slot)
                taken = [dead for _, dead in step.taken_over]
                for dead in step.freed:
                    is_free = dead not in taken and (
                        blocks[dead].is_real or first[dead] is not step
                    )
                    if is_free and _lies_over(step, slot, dead, blocks):
                        step.taken_over.append((slot, dead))
                        break

    def _peak(self, steps: list[Step], blocks: Sequence[Block]) -> int:
        """The most bytes that the steps hold at once, beyond those held at first."""
        peak, held, present = 0, 0, {slot for slot, block in enumerate(blocks) if block.is_real}
        for step in steps:
            new = step.slots() - present
            held += sum(blocks[slot].nbytes for slot in new)
            peak = max(peak, held - sum(blocks[slot].nbytes for slot, _ in step.taken_over))
            held -= sum(blocks[slot].nbytes for slot in step.freed)
            present |= new
        return peak

    def _plain_peak(self, recording: Recording) -> int:
        """The least that the same can be for NumPy, which may write over a dying temporary."""
        blocks = recording.blocks
        last = {view.slot: call for call in recording.calls for view in _views_of(call)}
        peak, held, present = 0, 0, {slot for slot, block in enumerate(blocks) if block.is_real}
        for call in recording.calls:
            slots = {view.slot for view in _views_of(call)}
            born = [blocks[slot].nbytes for slot in slots - present]
            dying = [
                blocks[slot].nbytes
                for slot in slots
                if last[slot] is call and self._is_disposable(blocks[slot])
            ]
            held += sum(born)
            peak = max(peak, held - max(set(born) & set(dying), default=0))
            held -= sum(dying)
            present |= slots
        return peak


def _fill(stored: Iterable[View], nbytes: int) -> bool:
    """Whether writes are known to reach every byte of a block."""
    apart: list[View] = []
    for view in sorted(stored, key=lambda view: -math.prod(view.shape) * view.itemsize):
        if not any(views.overlap(view, other) for other in apart):
            apart.append(view)
    return sum(math.prod(view.shape) * view.itemsize for view in apart) == nbytes


def _lies_over(step: Step, new: int, dead: int, blocks: Sequence[Block]) -> bool:
    """Whether a step writes all of a new block, each element where it reads that of a dead one."""
    if len(step.jobs) != 1 or blocks[new].nbytes != blocks[dead].nbytes:
        return False
    [(kernel, _, _)] = step.jobs
    written = {x[1:] for x in kernel.outputs if x.slot == new}
    size = math.prod(kernel.lengths) * sum(itemsize for _, itemsize in written)
    return (
        size == blocks[new].nbytes
        and all(x[1:] in written for x in kernel.inputs if x.slot == dead)
        and dead not in [x.slot for x in kernel.outputs] + [x.slot for x in kernel.tables]
    )
