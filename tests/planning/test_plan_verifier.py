"""The verifier rejects plans that were damaged, each by the rule that it breaks."""

import contextlib
import random

import numpy as np
import pytest
from support.plans import LIMITS, assert_runs_as_numpy_did, plan
from support.recordings import COPY, Script, random_script

from ufuncs._engine.ir.verify import InvalidProgram
from ufuncs._engine.planning.verify import verify_plan


def rejects(rule, script, phases, **limits):
    with pytest.raises(InvalidProgram, match=rule):
        verify_plan(phases, script.recorded, script.buffers, LIMITS._replace(**limits))


@pytest.fixture
def reversing():
    """x[:] = x[::-1] * 3 + 1, in two passes with a temporary in slot 1."""
    script = Script()
    x = script.input([8])
    script.call(np.add, script.call(np.multiply, x[::-1], 3), 1, out=x)
    return script, plan(script)


def test_a_final_write_that_is_not_stored(reversing):
    script, [first, _] = reversing
    first.freed = [1]
    rejects("ends with its final writes", script, [first])


def test_passes_out_of_order(reversing):
    script, [first, second] = reversing
    first.filled, first.freed, second.freed = [], [1], []
    rejects("sees the right write", script, [second, first])


def test_an_input_at_other_addresses(reversing):
    script, phases = reversing
    [(kernel, _, _)] = phases[0].jobs
    kernel.inputs[0] = kernel.inputs[0]._replace(address=(0, 4))
    rejects("sees the right write", script, phases)


def test_a_walk_that_leaves_its_operand(reversing):
    script, phases = reversing
    [(_, inputs, _)] = phases[1].jobs
    inputs[0] = inputs[0]._replace(offset=4)
    rejects("a walk spans", script, phases)


def test_a_hazard_between_jobs(reversing):
    script, [first, second] = reversing
    first.calls, first.jobs = first.calls + second.calls, first.jobs + second.jobs
    first.reason, first.freed = "", [1]
    rejects("reads at another index", script, [first])


def test_a_job_that_runs_twice(reversing):
    script, phases = reversing
    phases[0].jobs *= 2
    rejects("writes a byte once", script, phases)


@pytest.mark.parametrize(
    ("phase", "field", "value", "rule"),
    [
        (0, "freed", [1], "after it is freed"),
        (1, "freed", [], "each temporary is freed"),
        (1, "freed", [0, 1], "only temporaries"),
        (1, "taken_over", [(0, 1)], "only temporaries"),
        (0, "filled", [0], "only a new buffer is filled"),
        (1, "filled", [1], "at its first use"),
        (1, "calls", [], "lists all that its jobs compute"),
    ],
)
def test_a_wrong_field_of_a_phase(reversing, phase, field, value, rule):
    script, phases = reversing
    setattr(phases[phase], field, value)
    rejects(rule, script, phases)


def test_limits_that_are_not_kept(reversing):
    rejects("operands are limited", *reversing, most_operands=1)
    rejects("pieces are limited", *reversing, most_pieces=0)


def test_a_takeover_of_memory_that_is_read_at_other_indices():
    script = Script()
    old = script.call(np.add, script.input([8]), 1)
    script.call(np.add, old[:-1], 1, out=old[1:])
    new = script.call(np.add, old[::-1], 1)
    script.call(np.add, new[:-1], 1, out=new[1:])
    script.reduce(np.add, new, [0])
    phases = plan(script, most_pieces=1)
    phases[2].taken_over = [(script.slot_of(new), script.slot_of(old))]
    rejects("reads at another index", script, phases)


def test_zeros_that_are_left_out():
    script = Script()
    script.keep(script.call(COPY, 7, out=script.zeros([8])[1:]))
    [phase] = plan(script)
    phase.filled = [0]
    rejects("ends with its final writes", script, [phase])


def test_errors_in_elements_that_are_not_computed():
    script = Script()
    x = script.input([8])
    script.keep(script.call(np.add, script.call(np.floor_divide, x, x)[1:], 1))
    only_for_errors, needed = plan(script)
    assert not only_for_errors.written_slots()
    rejects("may report an error", script, [needed])


def test_a_reduction_that_runs_twice():
    script = Script()
    script.reduce(np.add, script.call(np.add, script.input([8]), 1), [0])
    rejects("takes each element once", script, plan(script) * 2)


def test_shuffled_plans_are_rejected_or_still_right():
    rejected = accepted = 0
    for seed in range(200):
        script = random_script(seed)
        phases = plan(script)
        position = random.Random(seed).randrange(len(phases))
        if not position:
            continue
        phases[position - 1], phases[position] = phases[position], phases[position - 1]
        rejected += 1
        with contextlib.suppress(InvalidProgram):
            verify_plan(phases, script.recorded, script.buffers, LIMITS)
            assert_runs_as_numpy_did(script, phases)
            rejected, accepted = rejected - 1, accepted + 1
    assert min(rejected, accepted) > 20
