"""Which calls share a pass, what is stored, and what is left to NumPy."""

import numpy as np
import pytest
from support.plans import PRICES, assert_runs_as_numpy_did, plan
from support.recordings import COPY, LOOK_UP, Script

from ufuncs._engine.planning.work import Arithmetic

DEAR_ARITHMETIC = PRICES._replace(arithmetic=Arithmetic(99, 99, 99))


@pytest.fixture
def script():
    return Script()


def checked_plan(script, *args, **limits):
    phases = plan(script, *args, **limits)
    assert_runs_as_numpy_did(script, phases)
    return phases


def calls_of(phases):
    return [[call.position for call in phase.calls] for phase in phases]


def test_a_chain_is_one_pass_that_stores_only_its_result(script):
    y = script.call(np.add, script.call(np.multiply, script.input([8]), 3), 1)
    script.keep(y)
    [phase] = checked_plan(script)
    assert phase.written_slots() == set(phase.filled) == {script.slot_of(y)}


def test_an_unused_call_runs_only_for_errors_that_are_not_muted(script):
    x = script.input([8])
    script.call(np.add, x, x)
    script.call(np.floor_divide, x, x, muted=15)
    script.call(np.floor_divide, x, x)
    [phase] = checked_plan(script)
    assert (calls_of([phase]), phase.written_slots()) == ([[2]], set())


def test_an_error_in_an_unused_element_is_seen(script):
    x = script.input([8])
    script.call(COPY, 1, out=x[1:])
    script.call(COPY, 0, out=x[:1])
    script.keep(script.call(np.add, script.call(np.floor_divide, x, x)[1:], 1))
    assert script.errors
    checked_plan(script)


@pytest.mark.parametrize(("prices", "calls"), [(PRICES, [[0, 1]]), (DEAR_ARITHMETIC, [[0], [1]])])
def test_prices_decide_whether_a_value_that_is_read_twice_is_stored(script, prices, calls):
    t = script.call(np.multiply, script.input([32]), 3)
    script.keep(script.call(np.subtract, t[1:], t[:-1]))
    assert calls_of(checked_plan(script, prices)) == calls


@pytest.mark.parametrize(("step", "calls"), [(1, [[0, 1]]), (-1, [[0], [1]])])
def test_a_pass_overwrites_only_what_it_reads_at_the_same_index(script, step, calls):
    x = script.input([8])
    script.call(np.add, script.call(np.multiply, x[::step], 3), 1, out=x)
    assert calls_of(checked_plan(script)) == calls


def test_numpy_makes_a_call_that_overlaps_itself(script):
    x = script.input([8])
    script.call(np.add, x[:-1], 1, out=x[1:])
    [phase] = checked_plan(script)
    assert (phase.jobs, phase.reason) == ([], "its output overlaps its operand")


def test_a_write_that_a_later_one_hides_is_dropped(script):
    x, y = script.input([8]), script.input([8])
    script.call(np.add, x[2:5], 1, out=y[2:5])
    script.call(np.add, x, 2, out=y)
    assert calls_of(checked_plan(script)) == [[1]]


@pytest.mark.parametrize(
    ("limits", "jobs"),
    [({}, [2]), ({"most_pieces": 1}, [1, 1, 1]), ({"least_piece": 9}, [1, 1, 1])],
)
def test_a_pass_over_joined_arrays_is_cut_within_the_limits(script, limits, jobs):
    joined = script.empty([8])
    script.call(np.add, script.input([3]), 1, out=joined[:3])
    script.call(np.add, script.input([5]), 2, out=joined[3:])
    script.keep(script.call(np.multiply, joined, 3))
    assert [len(phase.jobs) for phase in checked_plan(script, **limits)] == jobs


def test_a_result_that_is_read_in_another_shape_is_not_stored(script):
    t = script.call(np.add, script.input([4, 6]), 1)
    script.keep(script.call(np.multiply, t.reshape(3, 8), 3))
    assert calls_of(checked_plan(script)) == [[0, 1]]


def test_a_reduction_takes_its_operand_from_registers(script):
    totals = script.reduce(np.add, script.call(np.multiply, script.input([4, 6]), 3), [0])
    [phase] = checked_plan(script)
    assert phase.written_slots() == {script.slot_of(totals)}


def test_calls_with_too_many_operands_are_planned_in_halves(script):
    total = script.input([8])
    for _ in range(4):
        total = script.call(np.add, total, script.input([8]))
    script.keep(total)
    assert calls_of(checked_plan(script, most_operands=6)) == [[0, 1, 2, 3]]
    assert calls_of(checked_plan(script, most_operands=5)) == [[0, 1], [2, 3]]


def test_a_result_with_no_axes_is_computed_where_it_is_broadcast(script):
    x = script.input([3])
    script.keep(script.call(np.add, x, script.call(np.multiply, x[1, ...], x[2, ...])))
    assert calls_of(checked_plan(script, PRICES._replace(starting_a_job=99))) == [[0, 1]]


def test_a_table_of_zeros_keeps_them_until_it_is_overwritten(script):
    table, x = script.zeros([2]), script.input([8])
    script.keep(table, script.call(LOOK_UP, table, script.call(np.bitwise_and, x, 1)))
    script.call(COPY, 7, out=table)
    assert calls_of(checked_plan(script)) == [[0, 1], [2]]
