"""The schedule: what `engine.Code` loads. include/ufuncs/interpreter/program.h says how it runs.

A call's elements are taken a block at a time, and each stage covers the whole block before the next
starts. A stage of steps does so a strip at a time: a strip is as much as the accumulator holds.

What depends only on uniform inputs is computed once, by the stages of the setup. Later steps take
those values as immediates, which the interpreter fills in when the setup has run.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

from ufuncs._engine.ir.types import FLOATS, literal, wrapped


class Place(NamedTuple):
    """Memory in which values wait. It is known by its index in the schedule.

    ========  ===================================================================
    operand   the current block of one of the call's inputs or outputs
    block     a block of a value that a later stage reads
    strip     a strip of a value that only the same stage reads, in any lanes
    value     the constant `bits`, for a loop that takes it with a stride of zero
    uniform   a result of the setup, which a loop also takes with a stride of zero
    ========  ===================================================================
    """

    kind: Literal["operand", "block", "strip", "value", "uniform"]
    size: int  # of an element, in bytes
    bits: int = 0


class StepSource(NamedTuple):
    """An operand of a step. A "divisor" is an immediate that is prepared beforehand.

    A "uniform" is an immediate whose bits are those in `place` once the setup has run.
    """

    origin: Literal["accumulator", "memory", "immediate", "divisor", "uniform", "uniform divisor"]
    place: int = 0
    bits: int = 0  # of an immediate or a divisor


ACCUMULATOR = StepSource("accumulator")


class Step(NamedTuple):
    """An operation of operations.h, whose result replaces the accumulator, or one of these moves:

    ========  ================================================================
    load      sets the accumulator to its operand, widened from `stored`
    store     writes the accumulator to its operand's place, as `stored`
    signal    reports its operand's bits as errors, if any lane is set
    prefetch  asks the cache for the next block of its operand
    return    ends the stage
    ========  ================================================================
    """

    op: str
    lanes: str
    operands: tuple[StepSource, ...]
    stored: str = ""  # only a move has it


class Shortcut(NamedTuple):
    """One step that does the work of all of `longhand`, which runs where a machine lacks it.

    `term` does not read the accumulator. Without a `join`, its result replaces the accumulator.
    With one, the two are combined: the join's "accumulator" operand is the result of `term`, and
    its "memory" operand is the old accumulator, which so need not be stored.
    """

    term: Step
    join: Step | None
    longhand: "tuple[Step | Shortcut, ...]"


@dataclass(frozen=True)
class StepStage:
    """Steps on lanes of one width."""

    kind: ClassVar = "steps"
    lane_bytes: int
    steps: tuple[Step | Shortcut, ...]
    muted: int = 0  # the errors that np.errstate ignores here


@dataclass(frozen=True)
class LoopStage:
    """One call of our own loop for an operation that has no step: division by an array."""

    kind: ClassVar = "loop"
    op: str
    type: str
    inputs: tuple[int, ...]  # places
    outputs: tuple[int, ...]
    muted: int = 0


@dataclass(frozen=True)
class NumpyStage:
    """One call of a ufunc's inner loop for these type numbers.

    A mask and a background may follow the loop's own inputs, as in a typed "call". The sine and the
    cosine of one float64 value share a stage, since their vector forms share most of their work.
    """

    kind: ClassVar = "numpy"
    ufunc: np.ufunc
    type_numbers: bytes
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    muted: int = 0
    cosine: np.ufunc | None = None  # if given, `ufunc` is the sine, and there is an output for each

    @property
    def ufuncs(self) -> tuple[np.ufunc, ...]:
        return (self.ufunc, self.cosine) if self.cosine else (self.ufunc,)


@dataclass(frozen=True)
class LookupStage:
    """Reads one of the call's tables, at the indexes in its one input."""

    kind: ClassVar = "lookup"
    table: int
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    muted: int = 0


CallStage: TypeAlias = LoopStage | NumpyStage | LookupStage
Stage: TypeAlias = StepStage | CallStage


class Schedule(NamedTuple):
    nin: int
    nout: int
    places: tuple[Place, ...]  # first the inputs, then the outputs, then the others
    stages: tuple[Stage, ...]
    writes_last: bool  # no input is read after an output is written, so they may share memory
    float_errors: int  # the errors that must be read from the CPU's floating-point flags
    muted: int  # the errors that are ignored in every stage
    may_raise: bool  # whether one of NumPy's loops may raise a Python exception
    work: int  # for each element, as the thread pool counts it
    uniform: tuple[int, ...] = ()  # the inputs that are uniform
    setup: int = 0  # how many of the first stages run only once

    def __str__(self) -> str:
        """One step a line. Inputs are called x and outputs y. An immediate from a place has a =."""
        return "\n".join(
            f"once: {line}" if number < self.setup else line
            for number, stage in enumerate(self.stages)
            for line in self._lines(stage)
        )

    def _lines(self, stage: Stage) -> Iterator[str]:
        muted = f", errors {stage.muted} muted" if stage.muted else ""
        if isinstance(stage, StepStage):
            yield f"steps in {stage.lane_bytes}-byte lanes{muted}"
            yield from (f"    {self._text(step)}" for step in stage.steps)
            return
        if isinstance(stage, LoopStage):
            name = f"{stage.op}.{stage.type}"
        elif isinstance(stage, NumpyStage):
            name = " and ".join(f"np.{ufunc.__name__}" for ufunc in stage.ufuncs)
        else:
            name = f"lookup in table {stage.table}"
        inputs, outputs = (", ".join(map(self._name, p)) for p in (stage.inputs, stage.outputs))
        yield f"call {name}({inputs}) -> {outputs}{muted}"

    def _name(self, place: int) -> str:
        kind, _, bits = self.places[place]
        if kind == "operand":
            return f"x{place}" if place < self.nin else f"y{place - self.nin}"
        return hex(bits) if kind == "value" else f"{kind}{place}"

    def _text(self, step: Step | Shortcut, term: str | None = None) -> str:
        """`term` is given for a join, and is the text of its other half."""
        if isinstance(step, Shortcut):
            return (
                self._text(step.join, self._text(step.term)) if step.join else self._text(step.term)
            )
        if step.op == "return":
            return "return"
        operands = [self._operand(source, step.lanes, term) for source in step.operands]
        if step.stored not in ("", step.lanes):
            operands[0] += f": {step.stored}"
        return f"{step.op}.{step.lanes}({', '.join(operands)})"

    def _operand(self, source: StepSource, lanes: str, term: str | None) -> str:
        if source.origin == "accumulator":
            return term or "acc"
        if source.origin == "memory":
            return "acc" if term else self._name(source.place)
        if source.origin.startswith("uniform"):
            return f"={self._name(source.place)}"
        return literal(source.bits if lanes in FLOATS else wrapped(source.bits, lanes), lanes)
