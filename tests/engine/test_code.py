"""`Code` refuses a schedule that the interpreter could not run safely, and says why."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from ufuncs._engine.interpreter.code import Code
from ufuncs._engine.interpreter.schedule import (
    ACCUMULATOR,
    LookupStage,
    LoopStage,
    NumpyStage,
    Place,
    Schedule,
    Shortcut,
    Step,
    StepSource,
    StepStage,
)

X, Y, BLOCK, BYTES, STRIP, VALUE, MISSING = range(7)
PLACES = (Place("operand", 4), Place("operand", 4), Place("block", 4), Place("block", 1))
PLACES += (Place("strip", 1), Place("value", 4, 7))
THREE = StepSource("immediate", bits=3)
FLOAT32S = bytes([np.dtype("f4").num] * 2)


def at(place):
    return StepSource("memory", place)


def move(op, source, stored="u4"):
    return Step(op, "u4", (source,), stored)


def add(*operands, lanes="u4"):
    return Step("add", lanes, operands)


def divide(divisor):
    return Step("quotient_by", "i4", (ACCUMULATOR, divisor))


LOAD, STORE, RETURN = move("load", at(X)), move("store", at(Y)), move("return", ACCUMULATOR)
LOOP = LoopStage("floor_divide", "i4", (X, VALUE), (BLOCK,))
NUMPY = NumpyStage(np.exp, FLOAT32S, (X,), (BLOCK,))
LOOKUP = LookupStage(0, (X,), (BYTES,))


def schedule(*stages, **changes):
    return Schedule(1, 1, PLACES, stages, True, 0, 0, False, 1)._replace(**changes)


def steps(*middle):
    return schedule(StepStage(4, (LOAD, *middle, STORE, RETURN)))


def test_the_parts_of_these_tests_load_when_they_are_unchanged(target):
    folded = Shortcut(add(at(X), THREE), None, (LOAD, add(ACCUMULATOR, THREE)))
    moves = move("store", at(STRIP)), move("load", at(BYTES), "u1"), move("prefetch", at(Y))
    Code(steps(folded, *moves, divide(StepSource("divisor", bits=7)), move("signal", THREE)))
    Code(schedule(LOOP, NUMPY, LOOKUP, replace(NUMPY, inputs=(X, BYTES, VALUE))))


BROKEN = {
    "operands are few": [schedule(nin=-1), schedule(nout=128)],
    "each operand has a place": [schedule(places=PLACES[:1])],
    "work is positive": [schedule(work=0)],
    "a place has a kind and a size": [
        schedule(places=(*PLACES, place))
        for place in (Place("heap", 4), Place("block", 0), Place("block", 3), Place("block", 16))
    ],
    "the operands come first": [schedule(nout=2), schedule(nout=0)],
    "only inputs are uniform": [schedule(uniform=(Y,)), schedule(uniform=(-1,))],
    "the setup is some of the stages": [schedule(setup=1), schedule(setup=-1)],
    "an immediate comes from an input or the setup": [
        steps(add(ACCUMULATOR, StepSource("uniform", place))) for place in (X, Y, BLOCK, VALUE)
    ],
    "the setup takes no immediate": [
        steps(add(ACCUMULATOR, StepSource("uniform", X)))._replace(uniform=(X,), setup=1)
    ],
    "a stage has a kind": [schedule(SimpleNamespace(kind="jump"))],
    "a stage ends by returning": [schedule(StepStage(4, ())), schedule(StepStage(4, (LOAD,)))],
    "a place exists": [
        steps(move("load", at(MISSING))),
        steps(add(ACCUMULATOR, at(-1))),
        steps(Shortcut(add(at(MISSING), THREE), None, (LOAD,))),
        steps(Shortcut(LOAD, add(ACCUMULATOR, at(MISSING)), (LOAD,))),
        steps(Shortcut(add(at(X), THREE), None, (move("load", at(MISSING)),))),
        schedule(replace(LOOP, inputs=(X, MISSING))),
        schedule(replace(LOOP, outputs=(2**32,))),
    ],
    "no input or constant is written": [
        steps(move("store", at(X))),
        schedule(replace(LOOP, outputs=(X,))),
        schedule(replace(NUMPY, outputs=(VALUE,))),
    ],
    "a place is as wide as its values": [
        steps(move("store", at(BYTES))),
        steps(add(ACCUMULATOR, at(BYTES))),
        steps(move("load", at(STRIP), "u1")),
        steps(move("prefetch", at(X), "u8")),
        steps(add(ACCUMULATOR, StepSource("uniform", MISSING)))._replace(
            places=(*PLACES, Place("uniform", 1))
        ),
        schedule(replace(LOOP, type="i8")),
        schedule(replace(NUMPY, outputs=(BYTES,))),
        schedule(replace(NUMPY, inputs=(X, X))),
        schedule(replace(NUMPY, inputs=(X, BYTES, BYTES))),
        schedule(replace(NUMPY, type_numbers=FLOAT32S[:1])),
        schedule(replace(NUMPY, type_numbers=bytes([np.dtype(object).num] * 2))),
    ],
    "a call has few operands": [schedule(replace(LOOP, inputs=(X,) * 9))],
    "a call takes whole blocks": [
        schedule(replace(LOOP, outputs=(STRIP,))),
        schedule(replace(LOOKUP, inputs=(VALUE,))),
    ],
    "the loop exists": [
        *(schedule(replace(LOOP, op=op)) for op in ("add", "load", "frobnicate")),
        schedule(replace(LOOP, op="ceil_divide", type="f4")),
        schedule(replace(LOOP, type="c8")),
        schedule(replace(NUMPY, ufunc=len)),
    ],
    "the loop is elementwise": [schedule(replace(NUMPY, ufunc=np.matmul))],
    "tables are few": [schedule(replace(LOOKUP, table=table)) for table in (-1, 128)],
    "a call has its loop's operands": [
        schedule(replace(LOOP, op="divmod")),
        schedule(replace(NUMPY, inputs=(), outputs=(Y, BLOCK))),
        schedule(replace(NUMPY, inputs=(X, BYTES, X, X))),
        schedule(replace(LOOKUP, outputs=())),
    ],
    "a shortcut stands for some steps": [steps(Shortcut(add(at(X), THREE), None, ()))],
    "the operation exists": [steps(Step("frobnicate", "u4", ()))],
    "a step has its stage's lane width": [
        steps(add(ACCUMULATOR, THREE, lanes="u8")),
        schedule(StepStage(0, (RETURN._replace(lanes="u0"),))),
    ],
    "a step has its operation's operands": [steps(add(ACCUMULATOR)), steps(add(*[THREE] * 5))],
    "only moves have a stored type": [
        steps(LOAD._replace(stored="")),
        steps(add(ACCUMULATOR, THREE)._replace(stored="u1")),
    ],
    "a divisor is not 0, 1 or -1": [
        steps(divide(StepSource("divisor", bits=bits))) for bits in (0, 1, 2**32, 2**64 - 1)
    ],
    "an operand's origin suits its step": [
        steps(move("store", THREE)),
        steps(move("signal", at(X))),
        steps(divide(THREE)),
        steps(add(ACCUMULATOR, StepSource("divisor", bits=7))),
    ],
    "only memory has another width": [steps(move("load", THREE, "u1"))],
    "a step takes a constant as an immediate": [steps(move("load", at(VALUE)))],
    "only operands are prefetched": [steps(move("prefetch", at(BLOCK)))],
    "the interpreter has no step": [steps(Step("sqrt", "u4", (ACCUMULATOR,)))],
}


@pytest.mark.parametrize("rule", BROKEN)
def test_a_broken_schedule_is_refused(rule):
    for broken in BROKEN[rule]:
        with pytest.raises(ValueError, match=rule):
            Code(broken)


def test_a_schedule_that_could_change_after_its_check_is_refused():
    for broken in (schedule(places=list(PLACES)), schedule(StepStage(4, [RETURN]))):
        with pytest.raises(TypeError, match="tuple"):
            Code(broken)
