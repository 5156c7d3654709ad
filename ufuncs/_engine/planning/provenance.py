"""The rules of a valid plan that are about single elements.

Each byte of memory gets a tag, which names the write that it holds. The calls are made on tags one
by one, and then the plan is run on tags, and every read must find the same in both. None of the
planner's reasoning about overlap is used. Whether a job's program joins its calls as they are
listed is for an evaluator to show.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ufuncs._engine.ir.verify import require
from ufuncs._engine.planning import views
from ufuncs._engine.planning.phases import Phase
from ufuncs._engine.planning.programs import Kernel, Operand
from ufuncs._engine.planning.recording import BufferFacts, PlannedCall, RecordedCall
from ufuncs._engine.planning.views import Lengths, Mapping, View

Tags: TypeAlias = dict[int, NDArray[np.int32]]  # by slot

_AT_FIRST, _GARBAGE, _UNWRITTEN = -1, -2, -3


class _Supply(NamedTuple):
    """Bytes that a job has at hand at each index: from an input, or from a call before."""

    operand: Operand
    tags: Any
    input_position: int | None


def _placed(view: View, mapping: Mapping) -> Operand:
    return Operand(view.slot, views.address_of(view, mapping), view.itemsize)


class _Addresses:
    """Lays out the tags. One tag serves as many bytes as no view ever parts."""

    def __init__(self, recorded: Sequence[RecordedCall], buffers: Sequence[BufferFacts]) -> None:
        every = {view for call in recorded for view in call.views()}
        self.unit = math.gcd(*[n for x in every for n in (x.offset, x.itemsize, *x.strides)]) or 1
        self.spans: dict[int, tuple[int, int]] = {}
        for view in every:
            low, high = views.extremes((view.offset, *view.strides), view.shape)
            size = 0 if buffers[view.slot].has_values else buffers[view.slot].nbytes
            start, stop = self.spans.get(view.slot, (0, size))
            self.spans[view.slot] = min(start, low), max(stop, high + view.itemsize)

    def new_tags(self, slot: int, tag: int) -> NDArray[np.int32]:
        start, stop = self.spans[slot]
        return np.full((stop - start) // self.unit, tag, np.int32)

    def at(self, tags: Tags, x: Operand, lengths: Lengths) -> NDArray[np.int32]:
        """The tags of an operand, with those of one element along a last axis."""
        (start, stop), (low, high) = self.spans[x.slot], views.extremes(x.address, lengths)
        require(start <= low and high + x.itemsize <= stop, "an operand lies within its buffer")
        offset, *strides = [4 * n // self.unit for n in (x.address[0] - start, *x.address[1:])]
        shape = (*lengths, x.itemsize // self.unit)
        return np.ndarray(shape, np.int32, tags[x.slot], offset, (*strides, 4))

    def of(self, tags: Tags, view: View) -> NDArray[np.int32]:
        lengths, mapping = views.whole(view.shape)
        return self.at(tags, _placed(view, mapping), lengths)


def tag_count(recorded: Sequence[RecordedCall], buffers: Sequence[BufferFacts]) -> int:
    """About how many tags a verification reads and writes, to judge its time."""
    addresses = _Addresses(recorded, buffers)
    total = 0
    for call in recorded:
        for view in call.views():
            start, stop = addresses.spans[view.slot]
            total += max(stop - start, math.prod(view.shape) * view.itemsize)
    return total // addresses.unit


def verify_provenance(
    phases: Sequence[Phase], recorded: Sequence[RecordedCall], buffers: Sequence[BufferFacts]
) -> None:
    run = _TaggedRun(recorded, buffers)
    for phase in phases:
        run.phase(phase)
    run.finish()


class _TaggedRun:
    def __init__(self, recorded: Sequence[RecordedCall], buffers: Sequence[BufferFacts]) -> None:
        self._buffers, self._addresses = buffers, _Addresses(recorded, buffers)
        self._memory = {x: self._addresses.new_tags(x, _AT_FIRST) for x in self._addresses.spans}
        self._tag_of: dict[tuple[int, int], int] = {}  # by a call's position and a result's number
        self._before: dict[int, Tags] = {}  # what each call finds when they are made one by one
        self._computed: dict[int, NDArray[np.uint8]] = {}  # how often, for each element
        self._recorded, self._final = recorded, {x: own.copy() for x, own in self._memory.items()}
        for call in recorded:
            self._before[call.position] = {x.slot: self._final[x.slot] for x in call.views()}
            for number, view in enumerate(call.results):
                tag = self._tag_of[call.position, number] = len(self._tag_of)
                self._final[view.slot] = self._final[view.slot].copy()
                self._addresses.of(self._final, view)[...] = tag
            self._computed[call.position] = np.zeros(PlannedCall(call).size, np.uint8)

    def phase(self, phase: Phase) -> None:
        for slot in phase.filled:
            if self._buffers[slot].is_zeroed:
                self._memory[slot][...] = _GARBAGE
        if not phase.jobs:
            return self._by_numpy(phase.calls, self._memory)
        other_way = {x: self._memory[x].copy() for x in phase.slots()} if phase.reason else {}
        self._verify_independent(phase)
        for job in phase.jobs:
            self._read(job.kernel)
        for job in phase.jobs:
            self._write(job.kernel)
        if phase.reason:
            self._by_numpy(phase.calls, other_way, counts=False)
            is_same = all((own == self._memory[x]).all() for x, own in other_way.items())
            require(is_same, "NumPy and the jobs of a phase write the same")

    def finish(self) -> None:
        for slot, tags in self._final.items():
            is_right = not self._buffers[slot].is_live or (self._memory[slot] == tags).all()
            require(is_right, "a live buffer ends with its final writes")
        for call in self._recorded:
            counts = self._computed[call.position]
            if call.typing.errors & ~call.muted:
                require(counts.all(), "every element that may report an error is computed")
            if call.typing.reduction and self._buffers[call.results[0].slot].is_live:
                require((counts == 1).all(), "a reduction takes each element once")

    def _by_numpy(self, calls: Sequence[PlannedCall], memory: Tags, counts: bool = True) -> None:
        for call in calls:
            for _, view, _ in call.reads:
                self._verify_whole_read(call, view, memory)
            for write in call.writes:
                tag = self._tag_of[call.position, write.number]
                self._addresses.of(memory, write.view)[...] = tag
            self._computed[call.position] += counts

    def _verify_whole_read(self, call: PlannedCall, view: View, memory: Tags) -> None:
        wanted = self._addresses.of(self._before[call.position], view)
        require((self._addresses.of(memory, view) == wanted).all(), "a read sees the right write")

    def _verify_independent(self, phase: Phase) -> None:
        """The indices of all the jobs of a phase may run in any order, each reading first."""
        memory_of = dict(phase.taken_over)
        kernels, start = [], 0
        for job in phase.jobs:
            indices = np.arange(start, start + job.size).reshape(*job.kernel.lengths, 1)
            kernels.append((job.kernel, indices))
            start += job.size
        slots = {memory_of.get(slot, slot) for slot in phase.written_slots()}
        writers = {slot: self._addresses.new_tags(slot, _UNWRITTEN) for slot in slots}

        def writers_of(x: Operand, lengths: Lengths) -> NDArray[np.int32]:
            shared = x._replace(slot=memory_of.get(x.slot, x.slot))
            return self._addresses.at(writers, shared, lengths)

        for kernel, indices in kernels:
            for x, write in zip(kernel.outputs, kernel.stored, strict=True):
                own = writers_of(x, kernel.lengths)
                if write.call.typing.reduction:  # many indices write one total, so none may read it
                    own[...] = _GARBAGE
                    continue
                was_unwritten = (own == _UNWRITTEN).all()
                own[...] = indices
                require(was_unwritten and (own == indices).all(), "a pass writes a byte once")
        for kernel, indices in kernels:
            is_safe = all(
                (self._addresses.of(writers, table) == _UNWRITTEN).all()
                for table in kernel.tables
                if table.slot in slots
            )
            for x in kernel.inputs:
                if x.slot in slots:
                    own = writers_of(x, kernel.lengths)
                    is_safe &= bool(((own == _UNWRITTEN) | (own == indices)).all())
            require(is_safe, "a pass writes nothing that it reads at another index")

    def _read(self, kernel: Kernel) -> None:
        supplies = [
            _Supply(x, self._addresses.at(self._memory, x, kernel.lengths), position)
            for position, x in enumerate(kernel.inputs)
            if x.slot >= 0
        ]
        stale = {supply.input_position for supply in supplies}
        for call, mapping in sorted(kernel.computed, key=lambda pair: pair[0].position):
            for operand, view, _ in call.reads:
                if call.is_table(operand):
                    require(view in kernel.tables, "a job has the tables of its calls")
                    self._verify_whole_read(call, view, self._memory)
                else:
                    stale -= self._served(call, _placed(view, mapping), kernel.lengths, supplies)
            for write in call.writes:
                tag = self._tag_of[call.position, write.number]
                supplies.append(_Supply(_placed(write.view, mapping), tag, None))
            self._count(call, mapping, kernel.lengths)
        require(not stale, "a read sees the right write")

    def _served(
        self, call: PlannedCall, x: Operand, lengths: Lengths, supplies: Sequence[_Supply]
    ) -> set[int | None]:
        """Finds every byte of an operand among the supplies. Gives the inputs that were right."""
        wanted, unit = (
            self._addresses.at(self._before[call.position], x, lengths),
            self._addresses.unit,
        )
        # What a new buffer holds at first needs no memory, since it is zero or arbitrary.
        is_found = (wanted == _AT_FIRST) & (not self._buffers[x.slot].has_values)
        right = set[int | None]()
        for (slot, address, itemsize), tags, input_position in supplies:
            shift = address[0] - x.address[0]
            start, stop = max(shift, 0), min(shift + itemsize, x.itemsize)
            if slot != x.slot or address[1:] != x.address[1:] or start >= stop:
                continue
            if input_position is not None:
                tags = tags[..., (start - shift) // unit : (stop - shift) // unit]
            shared = slice(start // unit, stop // unit)
            matches = wanted[..., shared] == tags
            is_found[..., shared] |= matches
            if stop - start == itemsize and matches.all():
                right.add(input_position)
        require(is_found.all(), "a read sees the right write")
        return right

    def _count(self, call: PlannedCall, mapping: Mapping, lengths: Lengths) -> None:
        for row, length in zip(mapping, call.shape, strict=True):
            low, high = views.extremes(row, lengths)
            require(low >= 0 and high < length, "a call is computed within its shape")
        steps = [math.prod(call.shape[axis + 1 :]) for axis in range(len(call.shape))]
        offset, *strides = views.substitute((0, *steps), mapping)
        counts: NDArray[np.uint8]
        counts = np.ndarray(lengths, np.uint8, self._computed[call.position], offset, strides)
        counts[...] = np.minimum(counts, 1) + 1

    def _write(self, kernel: Kernel) -> None:
        for x, write in zip(kernel.outputs, kernel.stored, strict=True):
            places = [
                _placed(write.view, own) for call, own in kernel.computed if call is write.call
            ]
            require(x in places, "an output holds elements that its job computes")
            tag = self._tag_of[write.call.position, write.number]
            self._addresses.at(self._memory, x, kernel.lengths)[...] = tag
