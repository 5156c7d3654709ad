"""Plans for the tests: made with imaginary prices, verified, and run by the slow evaluator."""

import functools
import random

import numpy as np

from support.evaluator import evaluate
from support.recordings import make_call
from ufuncs._engine.planning.costs import Prices
from ufuncs._engine.planning.limits import Limits
from ufuncs._engine.planning.planner import Planner
from ufuncs._engine.planning.provenance import tag_count
from ufuncs._engine.planning.verify import verify_form, verify_plan
from ufuncs._engine.planning.views import View
from ufuncs._engine.planning.work import Arithmetic, Handicap

# Nothing has an overhead, so arrays of a few elements are planned as large ones would be.
PRICES = Prices(
    byte=1,
    starting_a_job=0,
    arithmetic=Arithmetic(lane_bytes=0.2, borrowed_bytes=8, looked_up_bytes=2),
    numpy_call=0,
    numpy_row=0,
    replay=0,
    handicap=Handicap(casts=2, branches=20, divisions=40, byte_products=0.5),
    short_row=4,
    short_copy=8,
    most_rereading=2.5,
)
LIMITS = Limits(
    most_operands=32,
    most_pieces=16,
    least_piece=1,
    most_channels=4,
    vector_bytes=16,
    fewest_pixels_to_tile=4,
    spare_bytes=1 << 20,
)
_MOST_TAGS = 1 << 19  # a few milliseconds
_GARBAGE = 0xA5


def verified(make_phases):
    """Wraps `Planner.phases`. Of a plan for large arrays, only the form is verified."""

    @functools.wraps(make_phases)
    def verified_phases(planner, recorded, buffers):
        phases = make_phases(planner, recorded, buffers)
        verify = verify_plan if tag_count(recorded, buffers) <= _MOST_TAGS else verify_form
        verify(phases, recorded, buffers, planner.limits)
        return phases

    return verified_phases


def plan(script, prices=PRICES, **limits):
    planner = Planner(script.numbers, prices, LIMITS._replace(**limits))
    return planner.phases(script.recorded, script.buffers)


class _Run:
    """The memory of a plan. What needs no zeros starts as garbage."""

    def __init__(self, script, seed):
        self.script, self.rng, self.errors = script, random.Random(seed), 0
        self.memory = {
            slot: first.copy() if facts.has_values or facts.is_zeroed else first + _GARBAGE
            for slot, (first, facts) in enumerate(
                zip(script.first_contents, script.buffers, strict=True)
            )
        }
        for position in range(len(script.numbers.varying)):
            self.memory[~position] = np.frombuffer(script.numbers.bits, np.uint8, 8, 8 * position)

    def array(self, x, dtype):
        if not isinstance(x, View):
            return np.ndarray((), dtype, self.memory[~x])
        return np.ndarray(x.shape, dtype, self.memory[x.slot], x.offset, x.strides)

    def phase(self, phase):
        for slot in phase.filled:
            self.memory[slot][...] = _GARBAGE
        for new, old in phase.taken_over:
            self.memory[new] = self.memory[old]
        if not phase.jobs or (phase.reason and self.rng.random() < 0.5):
            for call in phase.calls:
                self.by_numpy(call)
        else:
            for job in self.rng.sample(phase.jobs, len(phase.jobs)):
                self.job(job, phase.calls[-1].typing)
        for slot in phase.freed:
            del self.memory[slot]

    def by_numpy(self, call):
        arguments = (*call.operands, *[write.view for write in call.writes])
        arrays, nin = list(map(self.array, arguments, call.typing.dtypes)), call.typing.nin
        function, is_reduction = self.script.functions[call.position], bool(call.typing.reduction)
        self.errors |= make_call(function, is_reduction, arrays[:nin], arrays[nin:]) & ~call.muted

    def walked(self, walk, operand):
        """An array whose C order is that of the walk."""
        lengths, strides = zip(*walk.axes, strict=True)
        view = View(walk.slot, walk.offset, lengths, strides, operand.itemsize)
        return self.array(view, f"u{operand.itemsize}")

    def job(self, job, last_typing):
        """Runs it in three parts, whose elements are picked at random, as a hazard would show."""
        inputs = list(map(self.walked, job.inputs, job.kernel.inputs))
        outputs = list(map(self.walked, job.outputs, job.kernel.outputs))
        totals = outputs.pop().view(last_typing.dtypes[1]) if last_typing.reduction else None
        order = self.rng.sample(range(job.size), job.size)
        for part in filter(None, [order[start::3] for start in range(3)]):
            tables = [self.array(x, f"u{x.itemsize}").tolist() for x in job.kernel.tables]
            # The evaluator counts the elements by its first column, and there may be no input.
            columns = [x.flat[part].tolist() for x in inputs] or [part]
            results, errors = evaluate(job.kernel.program, columns, tables)
            self.errors |= errors
            for x, column in zip(outputs, results, strict=False):
                x.flat[part] = np.array(column, x.dtype)
            if totals is not None:
                values = np.array(results[-1], f"u{totals.itemsize}").view(totals.dtype)
                for index, value in zip(part, values, strict=True):
                    totals.flat[index] = last_typing.reduction(totals.flat[index], value)


def assert_runs_as_numpy_did(script, phases, seed=0):
    run = _Run(script, seed)
    for phase in phases:
        run.phase(phase)
    for slot, facts in enumerate(script.buffers):
        if facts.is_live:
            assert run.memory[slot].tolist() == script.memory[slot].tolist(), f"slot {slot}"
    assert run.errors == script.errors
