"""What a plan frees and reuses, and how much it holds at once."""

import numpy as np
from support.plans import assert_runs_as_numpy_did, plan
from support.recordings import COPY, Script

from ufuncs._engine.planning import memory

LENGTH, BYTES = 16, 64


def summed(script, x):
    """Adds each element to the next in place. So much rereading has x stored."""
    script.call(np.add, x[:-1], x[1:], out=x[1:])
    return x


def test_a_temporary_takes_over_a_dying_one():
    script = Script()
    first = summed(script, script.call(np.add, script.input([LENGTH]), 1))
    second = summed(script, script.call(np.multiply, first, 3))
    script.reduce(np.add, second, [0])
    phases = plan(script)
    assert_runs_as_numpy_did(script, phases)
    pair = script.slot_of(second), script.slot_of(first)
    assert [own for phase in phases for own in phase.taken_over] == [pair]
    assert memory.peak(phases, script.buffers) == BYTES


def test_a_live_result_takes_over_nothing_and_halves_that_gain_nothing_are_not_taken():
    script = Script()
    first = summed(script, script.call(np.add, script.input([LENGTH]), 1))
    script.keep(script.call(np.add, script.call(np.multiply, first, 3), 1))
    *_, last = phases = plan(script, spare_bytes=0)
    assert (len(last.calls), last.taken_over, last.freed) == (2, [], [script.slot_of(first)])
    assert memory.peak(phases, script.buffers) == 2 * BYTES


def test_a_dead_input_is_kept():
    script = Script()
    x = script.input([LENGTH])
    script.reduce(np.add, summed(script, script.call(np.add, x, 1)), [0])
    script.buffers[0] = script.buffers[0]._replace(is_live=False)
    phases = plan(script)
    assert [(own.taken_over, own.freed) for own in phases] == [([], []), ([], []), ([], [1])]


def test_a_live_result_counts_from_its_first_write():
    script = Script()
    x = script.input([LENGTH])
    script.call(COPY, summed(script, script.call(np.add, x, 1)), out=x)
    script.keep(script.call(np.add, script.call(np.multiply, x, 3), 1))
    # In one pass, the result would be written while the temporary is still held.
    assert memory.peak(plan(script, spare_bytes=BYTES), script.buffers) == 2 * BYTES
    assert memory.peak(plan(script, spare_bytes=0), script.buffers) == BYTES


def test_a_temporary_that_passes_between_halves_is_freed():
    script = Script()
    carried = script.call(np.add, script.input([LENGTH]), script.input([LENGTH]))
    script.keep(script.call(np.add, carried, script.input([LENGTH])))
    assert [phase.freed for phase in plan(script, most_operands=3)] == [[], [2]]


def test_only_a_buffer_that_is_written_all_over_needs_no_zeros():
    script = Script()
    whole, partly = script.zeros([LENGTH]), script.zeros([LENGTH])
    for part in (whole[::2], whole[1::2], partly[1:]):
        script.call(COPY, 7, out=part)
    script.keep(whole, partly)
    assert [slot for phase in plan(script) for slot in phase.filled] == [script.slot_of(whole)]
