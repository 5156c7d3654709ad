"""Work that could not pay for its recording or planning is left to NumPy."""

import itertools

import numpy as np
import pytest
from support.compare import assert_identical
from support.fusing import probing, warnings_do_not_raise
from support.scenes import N, ramp

import ufuncs
from ufuncs._engine import compiler

pytestmark = [pytest.mark.unpoisoned, warnings_do_not_raise]


@pytest.fixture
def compiled(monkeypatch):
    """A list that grows whenever the engine compiles a program."""
    programs, each_form = [], compiler.each_form
    monkeypatch.setattr(
        compiler, "each_form", lambda *args, **kw: programs.append(1) or each_form(*args, **kw)
    )
    return programs


def test_tiny_arrays_are_not_recorded():
    with probing((probes := itertools.count()).__next__):
        result = ufuncs.fuse(lambda x: x * 2 + 1)(ramp(5))
    assert_identical(result, ramp(5) * 2 + 1)
    assert next(probes) == 0


def test_a_tape_that_recurs_gets_a_plan(compiled):
    fused, x = ufuncs.fuse(lambda x: (x // 7 + 1) * (x % 11) - 13), ramp(20_000)
    expected = fused.__wrapped__(x)
    assert any(np.array_equal(fused(x), expected) and compiled for _ in range(5000))
    assert_identical(fused(x), expected)


def test_cheap_tapes_that_never_recur_are_seldom_planned(compiled):
    def function(x):
        return (x[1:] // 7 + 1) * (x[:-1] % 11) - 13

    fused = ufuncs.fuse(function)
    for n in range(600, 900):
        assert_identical(fused(ramp(n)), function(ramp(n)))
    assert len(compiled) < 30


def test_always_plans_from_the_first_call(always_fused, compiled):
    assert_identical(
        ufuncs.fuse(lambda x: (x // 17 + 1) * x - 19)(ramp(5)), np.int64(range(-19, -14))
    )
    assert compiled


def test_a_loop_over_elements_makes_no_pass_for_each():
    def smooth(x):
        y = np.zeros_like(x)
        for i in range(1, len(x)):
            y[i] = 0.9 * y[i - 1] + 0.1 * x[i]
        return y * 2 + x

    with probing((probes := itertools.count()).__next__):
        result = ufuncs.fuse(smooth)(ramp(N, float))
    assert_identical(result, smooth(ramp(N, float)))
    assert next(probes) < 10
