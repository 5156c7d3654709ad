"""Hands a tape to the engine's planning, and gives the plan back in the form that the tape runs."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from ufuncs._core import lazy
from ufuncs._cpu.prices import PRICES, limits
from ufuncs._engine.compiler import compile_program
from ufuncs._engine.planning.jobs import Job
from ufuncs._engine.planning.programs import Numbers, may_reject
from ufuncs._engine.planning.recording import Block, Noted
from ufuncs._engine.planning.steps import Planner, Step
from ufuncs._engine.planning.views import View
from ufuncs._engine.typing.refusal import Declined
from ufuncs._operations import FLOAT_ERRORS, REJECTED

_MOST_PROGRAMS = 128  # for each fused function
_NUMBER_BYTES = 8


def noted_calls(calls: Sequence[lazy.Described]) -> list[Noted]:
    noted = []
    for position, (signature, muted, arguments) in enumerate(calls):
        views: list[Any] = [
            x if isinstance(x, int) else View(*x, dtype.itemsize)
            for x, dtype in zip(arguments, signature.dtypes, strict=True)
        ]
        operands, results = tuple(views[: signature.nin]), tuple(views[signature.nin :])
        noted.append(Noted(position, signature.typing, muted, operands, results))
    return noted


def blocks_of(facts: Sequence[tuple[int, int]]) -> list[Block]:
    kinds = lazy.BlockFacts.IS_REAL, lazy.BlockFacts.IS_LIVE, lazy.BlockFacts.IS_ZEROED
    return [Block(nbytes, *[bool(fact & kind) for kind in kinds]) for fact, nbytes in facts]


def numbers_of(bits: bytes, earlier: lazy.Plan | Numbers | None) -> Numbers:
    """A number is a constant until it changes, and an operand from then on."""
    if earlier is None:
        return Numbers(bits, bytes(len(bits) // _NUMBER_BYTES))
    spans = [slice(start, start + _NUMBER_BYTES) for start in range(0, len(bits), _NUMBER_BYTES)]
    changed = [bits[span] != earlier.bits[span] for span in spans]
    return Numbers(bits, bytes(map(max, changed, earlier.varying)))


def _views_of(noted: Sequence[Noted]) -> list[View]:
    return [x for call in noted for x in (*call.operands, *call.results) if isinstance(x, View)]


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
        noted, blocks, numbers = noted_calls(calls), blocks_of(facts), numbers_of(bits, earlier)
        planner = Planner(
            numbers, PRICES, limits(lazy.least_piece()), bool(mode & lazy.Mode.KEEPS_INPUTS)
        )
        try:
            steps = planner.steps(noted, blocks)
        except Declined:  # as when another package has replaced a loop since the call was noted
            return lazy.Plan(None, *numbers, 0)
        saved = planner.plain_cost
        if mode & lazy.Mode.CHECKS_FIRST:
            steps = _checks(planner, noted, blocks, steps) + steps
        saved -= sum(step.cost(PRICES) for step in steps)
        work = sum(math.prod(view.shape) * view.itemsize for view in _views_of(noted))
        saving = saved / lazy.rough_nanoseconds(len(noted), work)
        return lazy.Plan([self._step(step, calls) for step in steps], *numbers, saving)

    def proof(
        self, calls: Sequence[lazy.Described], bits: bytes, earlier: lazy.Plan | None
    ) -> lazy.Plan:
        """A plan with no steps, whose saving is positive if the last call cannot reject."""
        *others, last = noted_calls(calls)
        noted = [call._replace(muted=FLOAT_ERRORS | REJECTED) for call in others] + [last]
        sizes = {view.slot: math.prod(view.shape) * view.itemsize for view in _views_of(noted)}
        blocks = [Block(sizes.get(slot, 1), True, False) for slot in range(max(sizes) + 1)]
        numbers = numbers_of(bits, earlier)
        steps = Planner(numbers, PRICES, limits(lazy.least_piece()), keeps_inputs=True).steps(
            noted, blocks
        )
        is_proven = all(
            step.jobs and not any(may_reject(job.kernel.program) for job in step.jobs)
            for step in steps
        )
        return lazy.Plan([], *numbers, float(is_proven))

    def _step(self, step: Step, calls: Sequence[lazy.Described]) -> lazy.Step:
        positions = [call.position for call in step.calls]
        fold = calls[positions[-1]][0].fold
        jobs = [self._job(job, fold, dict(step.taken_over)) for job in step.jobs]
        return lazy.Step(
            positions, jobs, step.filled, step.taken_over, step.freed, step.reason or None
        )

    def _job(self, job: Job, fold: lazy.Folding | None, taken: dict[int, int]) -> lazy.Job:
        read = {x.slot for x in job.inputs}
        views = [(*x, False) for x in job.inputs]
        views += [(*x, x.slot in read or taken.get(x.slot) in read) for x in job.outputs]
        tables = [(x.slot, x.offset, x.strides[0]) for x in job.kernel.tables]
        return lazy.Job(self._code_for(job.kernel.program), job.size, views, tables, fold)


def _checks(
    planner: Planner, noted: list[Noted], blocks: list[Block], steps: list[Step]
) -> list[Step]:
    """Steps that meet the same errors as `steps` and write no real memory, if those write any.

    Only the last call of such a tape writes real memory. If NumPy makes it, then it raises as the
    function would have, and needs no check. Nor does a fold, whose totals no one has yet.
    """
    if noted[-1].typing.fold or not any(blocks[view.slot].is_real for view in noted[-1].results):
        return []
    if any(not step.jobs and step.calls[-1].position == noted[-1].position for step in steps):
        noted = noted[:-1]
    return planner.steps(noted, [block._replace(is_live=False) for block in blocks])
