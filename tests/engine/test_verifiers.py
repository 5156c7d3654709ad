"""Each verifier rejects what its form forbids. That they accept the rest, all other tests show."""

import pytest

from ufuncs._engine.compiler import compile_program
from ufuncs._engine.interpreter.schedule import (
    ACCUMULATOR,
    LoopStage,
    Place,
    Schedule,
    Shortcut,
    Step,
    StepSource,
    StepStage,
)
from ufuncs._engine.interpreter.verify import verify_schedule
from ufuncs._engine.ir.lowered import LaneNode, LaneProgram
from ufuncs._engine.ir.typed import Node, Program
from ufuncs._engine.ir.verify import InvalidProgram, verify_lowered, verify_typed

INPUTS = ("i4", "f8", "u1")
INT, FLOAT, BYTE, TRUTH = range(4)


def typed(node, outputs=()):
    inputs = [Node("input", type_, position=n) for n, type_ in enumerate(INPUTS)]
    return Program(INPUTS, (*inputs, Node("less", "b1", (INT, INT)), node), outputs)


def lowered(node):
    inputs = [LaneNode("input", type_, position=n) for n, type_ in enumerate(INPUTS)]
    return LaneProgram(INPUTS, (*inputs, node), (3,))


@pytest.mark.parametrize(
    ("node", "rule"),
    [
        (LaneNode("negative", "i4", (INT,)), "every node is a Node"),
        (Node("negative", "i4", (4,)), "operands come before"),
        (Node("negative", "i4", (INT,), value=1), "only constant has a value"),
        (Node("divmod", "i4", (INT, INT)), "one value"),
        (Node("add", "i4", (INT,)), "add has 2 operands"),
        (Node("call", "f8", (FLOAT,)), "has a loop"),
        (Node("input", "i4", position=3), "an input is the program's"),
        (Node("input", "i8"), "declared type"),
        (Node("constant", "u1", value=256), "a constant fits"),
        (Node("negative", "c8", (INT,)), "type is known"),
        (Node("negative", "u1", (BYTE,), bounds=(-1, 0)), "bounds lie within"),
        (Node("negative", "u1", (BYTE,), bounds=(1, 0)), "bounds are in order"),
        (Node("add", "i4", (INT, BYTE)), "operands have one type"),
        (Node("less", "i4", (INT, INT)), "its type follows"),
        (Node("sqrt", "i4", (INT,)), "takes this type"),
        (Node("where", "i4", (INT, INT, INT)), "where takes a truth"),
        (Node("cast", "b1", (INT,)), "not a cast"),
        (Node("cast", "u1", (FLOAT,)), "a float is cast only"),
        (Node("view", "f8", (INT,)), "a view is between"),
        (Node("to_float", "f8", (INT,)), "keeps the width"),
        (Node("signal", "b1", (INT,), errors=1), "takes a truth value"),
        (Node("signal", "b1", (TRUTH,)), "reports something"),
        (Node("lookup", "u1", (FLOAT,)), "an index is an integer"),
        (Node("resize", "i8", (INT,)), "belongs to this form"),
        (Node("quotient_by", "i4", (INT, INT)), "belongs to this form"),
    ],
)
def test_typed(node, rule):
    with pytest.raises(InvalidProgram, match=rule):
        verify_typed(typed(node))


@pytest.mark.parametrize(
    ("output", "rule"), [(5, "are nodes"), (TRUTH, "cast before it is output")]
)
def test_outputs(output, rule):
    with pytest.raises(InvalidProgram, match=rule):
        verify_typed(typed(Node("negative", "i4", (INT,)), (output,)))


@pytest.mark.parametrize(
    ("node", "rule"),
    [
        (Node("negative", "i4", (INT,)), "every node is a LaneNode"),
        (LaneNode("less", "b1", (BYTE, BYTE)), "lanes hold integers or floats"),
        (LaneNode("add", "i4", (INT, BYTE)), "as wide as its lanes"),
        (LaneNode("sqrt", "i4", (INT,)), "takes these lanes"),
        (LaneNode("cast", "i8", (INT,)), "belongs to this form"),
        (LaneNode("resize", "u4", (INT,), resized_from="i4"), "changes the width"),
        (LaneNode("resize", "i8", (INT,), resized_from="i2"), "changes the width"),
        (LaneNode("resize", "i8", (INT,), resized_from="f4"), "keeps the kind"),
        (LaneNode("xor_shifted", "i4", (INT, INT)), "operand 1 is a constant"),
    ],
)
def test_lowered(node, rule):
    with pytest.raises(InvalidProgram, match=rule):
        verify_lowered(lowered(node))


def test_a_constant_shift_stays_within_its_lanes():
    nodes = LaneNode("input", "u1"), LaneNode("constant", "u1", value=8)
    with pytest.raises(InvalidProgram, match="less than the width"):
        verify_lowered(LaneProgram(("u1",), (*nodes, LaneNode("left_shift", "u1", (0, 1))), (2,)))


X, Y, BLOCK, STRIP = range(4)
PLACES = (Place("operand", 4), Place("operand", 4), Place("block", 4), Place("strip", 1))


def load(place):
    return Step("load", "u4", (StepSource("memory", place),), "u4")


def store(place):
    return load(place)._replace(op="store")


def steps(*items):
    return StepStage(4, (*items, Step("return", "u4", (ACCUMULATOR,), "u4")))


@pytest.mark.parametrize(
    ("stages", "rule"),
    [
        ([steps(load(X))], "every output is written"),
        ([steps(store(Y))], "starts with a load"),
        ([steps(load(BLOCK), store(Y))], "written before it is read"),
        ([steps(Shortcut(load(X), None, (load(BLOCK),)), store(Y))], "written before it is read"),
        ([steps(load(X), store(STRIP)), steps(load(STRIP), store(Y))], "written before it is read"),
        ([steps(load(X), store(Y), store(Y))], "written once"),
        ([steps(load(X), store(Y), load(X))], "writes_last"),
        ([steps(load(X), store(BLOCK)), steps(load(BLOCK), store(BLOCK))], "overwrites no block"),
        ([LoopStage("remainder", "u4", (X, BLOCK), (BLOCK,))], "writes no place that it reads"),
    ],
)
def test_schedule(stages, rule):
    with pytest.raises(InvalidProgram, match=rule):
        verify_schedule(Schedule(1, 1, PLACES, tuple(stages), True, 0, False, False, 1))


def test_whatever_the_tests_compile_is_verified():
    with pytest.raises(InvalidProgram):
        compile_program(typed(Node("add", "i4", (INT, BYTE)), (4,)))
