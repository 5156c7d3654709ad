"""Says how values must flow through a valid schedule. The tests check each one that is made.

`engine.Code` checks the rest whenever it loads one: that places, types and operands agree.
"""

from collections.abc import Iterable, Iterator

from ufuncs._engine.interpreter.schedule import Schedule, Shortcut, Step, StepStage
from ufuncs._engine.ir.verify import require


def verify_schedule(schedule: Schedule) -> None:
    """Check the schedule both with its shortcuts and in longhand, since either may run."""
    for takes_shortcuts in (True, False):
        flow = _Flow(schedule)
        for number, stage in enumerate(schedule.stages):
            flow.is_in_setup = number < schedule.setup
            if isinstance(stage, StepStage):
                flow.run_steps(stage.steps if takes_shortcuts else _longhand(stage.steps))
            else:
                flow.run_call(stage.inputs, stage.outputs)
        outputs = range(schedule.nin, schedule.nin + schedule.nout)
        require(flow.written.issuperset(outputs), "every output is written")


def _longhand(steps: Iterable[Step | Shortcut]) -> Iterator[Step]:
    for step in steps:
        yield from _longhand(step.longhand) if isinstance(step, Shortcut) else [step]


class _Flow:
    """Follows which places hold a value."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        constants = [n for n, place in enumerate(schedule.places) if place.kind == "value"]
        self.written = {*range(schedule.nin), *constants}
        self._has_written_output = self.is_in_setup = False

    def run_call(self, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> None:
        require(not {*inputs} & {*outputs}, "a call writes no place that it reads")
        for place in inputs:
            self._read(place)
        for place in outputs:
            self._write(place)

    def run_steps(self, steps: Iterable[Step | Shortcut]) -> None:
        """The last strip of a block overlaps the one before, so a stage must bear running twice."""
        from_earlier_stages, read, is_loaded = set(self.written), set[int](), False
        for item in steps:
            step = item.term if isinstance(item, Shortcut) else item
            if step.op in ("prefetch", "return"):
                continue
            require(is_loaded or not _reads_accumulator(item), "a stage starts with a load")
            is_loaded = True
            for source in step.operands:
                is_known = source.place in self.written and not self.is_in_setup
                require(is_known or "uniform" not in source.origin, "the setup makes immediates")
            for place in [source.place for source in step.operands if source.origin == "memory"]:
                if step.op == "store":
                    is_input = place in read and place in from_earlier_stages
                    require(not is_input, "a stage overwrites no block that it has read")
                    self._write(place)
                else:
                    read.add(place)
                    self._read(place)
        self.written -= {n for n in self.written if self._schedule.places[n].kind == "strip"}

    def _read(self, place: int) -> None:
        require(place in self.written, "a place is written before it is read")
        is_late = place < self._schedule.nin and self._has_written_output
        require(not (is_late and self._schedule.writes_last), "writes_last tells the truth")

    def _write(self, place: int) -> None:
        kind = self._schedule.places[place].kind
        is_own = kind == "strip" or (kind == "uniform") == self.is_in_setup
        require(is_own, "the setup writes the uniform places, and no others")
        if kind == "operand":
            require(place not in self.written, "an output is written once, and an input never")
            self._has_written_output = True
        self.written.add(place)


def _reads_accumulator(item: Step | Shortcut) -> bool:
    return item.join is not None if isinstance(item, Shortcut) else item.op != "load"
