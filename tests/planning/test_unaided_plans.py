"""Plans for a back end that has no NumPy to fall back on."""

import numpy as np
import pytest
from support.plans import LIMITS, PRICES
from support.recordings import COPY, LOOK_UP, Script, random_script

from ufuncs._engine.planning.planner import Planner
from ufuncs._engine.planning.unaided import phases_of


def plan(script, **limits):
    planner = Planner(script.numbers, PRICES, LIMITS._replace(has_numpy=False, **limits))
    return list(phases_of(planner, script.recorded, script.buffers))


def test_every_phase_of_a_random_recording_has_jobs():
    """The plans are verified as they are made."""
    for seed in range(150):
        assert all(phase.jobs and not phase.reason for phase, _ in plan(random_script(seed))), seed


def test_a_call_that_overlaps_itself_goes_by_way_of_a_temporary():
    script = Script()
    x = script.input([8])
    script.call(np.add, x[:-1], 1, out=x[1:])
    steps = [(phase.written_slots(), positions) for phase, positions in plan(script)]
    assert steps == [({1}, [0]), ({0}, [0])]


def test_calls_may_follow_a_reduction_or_be_empty():
    script = Script()
    x = script.input([4, 8])
    script.call(COPY, x[:0], out=x[:0])
    least = script.reduce(np.minimum, script.call(np.multiply, x, 3), [0])
    script.keep(script.call(np.subtract, x, least))
    assert [positions for _, positions in plan(script)] == [[1, 2], [3]]


@pytest.mark.parametrize(("bindings", "passes"), [(5, 1), (4, 2)])
def test_arrays_tables_and_errors_each_take_a_binding(bindings, passes):
    script = Script()
    table, indices = script.input([256]), script.input([8], "u1")
    found = script.call(LOOK_UP, table, indices)
    script.keep(script.call(np.add, found, script.input([8])))
    assert len(plan(script, most_bindings=bindings)) == passes
