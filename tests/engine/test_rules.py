"""Each rewrite keeps every value and every error: where it applies, and where it nearly does.

With bytes, x takes every value, and so does a lone constant in the rules of `simplify`.
"""

import pytest
from support.engine import program_of
from support.evaluator import evaluate
from support.exactness import check, check_program
from support.random_functions import on_two_dtypes
from support.rule_cases import ALL_PAIRS, COMBINE, SIMPLIFY, WHOLE_WAY, expanded

from ufuncs._engine.ir.lowered import LaneBuilder, LaneNode, LaneProgram
from ufuncs._engine.ir.typed import Node
from ufuncs._engine.ir.types import BOOL
from ufuncs._engine.passes import combine
from ufuncs._engine.passes.combine import FLOAT_RULES, INTEGER_RULES
from ufuncs._engine.passes.simplify import RULES
from ufuncs._engine.typing.graph import Graph


@pytest.fixture
def applied(monkeypatch):
    """The names of the rules that have rewritten something."""
    names = set()

    def watched(rule):
        def watch(*args):
            if (result := rule(*args)) is not None:
                names.add(rule.__name__)
            return result

        return watch

    for table in (RULES.general, RULES.with_constant, INTEGER_RULES, FLOAT_RULES):
        for op, rules in table.items():
            monkeypatch.setitem(table, op, [*map(watched, rules)])
    return names


def test_every_rule_has_cases():
    def names(*tables):
        return {rule.__name__ for table in tables for rules in table.values() for rule in rules}

    assert names(RULES.general, RULES.with_constant) == set(SIMPLIFY)
    assert names(INTEGER_RULES, FLOAT_RULES) == set(COMBINE)


@pytest.mark.parametrize("rule", SIMPLIFY)
def test_rule_of_simplify(rule, applied):
    for expression, dtypes in expanded(SIMPLIFY[rule], all_bytes=True):
        check(expression, dtypes, last_pass="simplify")
    assert rule in applied


@pytest.mark.parametrize("rule", COMBINE)
def test_rule_of_combine(rule, applied):
    for expression, dtypes in expanded(COMBINE[rule]):
        check(expression, dtypes)
    assert rule in applied


@pytest.mark.parametrize("topic", WHOLE_WAY)
def test_every_form(topic):
    for expression, dtypes in expanded(WHOLE_WAY[topic]):
        check(expression, dtypes)


@pytest.mark.parametrize(("expression", "dtypes"), ALL_PAIRS)
def test_all_pairs_of_bytes(expression, dtypes):
    check(expression, dtypes, is_exhaustive=True)


@pytest.mark.parametrize("seed", range(300))
def test_random_programs(seed):
    function, dtypes = on_two_dtypes(seed)
    check_program(program_of(function, dtypes), function=function)


@pytest.mark.parametrize(
    ("expression", "dtypes"),
    [
        ("f4(x * 0 + (2**60 + 2**36 + 1) + (x & 2))", "i8"),  # rounding twice would give a tie
        ("x / 2**-140", "f4"),  # the reciprocal overflows
        ("i4(x) // i4(y)", "i1 i1"),  # -128 // -1 overflows in bytes
        ("clip(x, nan, 1.0)", "f8"),  # the clamp's kernel ignores a NaN
        ("(x > 20) & (x < 10)", "i4"),  # the range is empty
    ],
)
def test_what_a_plausible_rule_would_get_wrong(expression, dtypes):
    check(expression, dtypes)


def add_input(graph, type_):
    return graph.add(Node("input", type_))


def test_look_ups():
    graph, table = Graph(), [n * n % 251 for n in range(400)]
    index = graph.by("add", graph.converted(add_input(graph, "u1"), "u8"), 100)
    items = [graph.add(Node("lookup", "u1", (x,))) for x in (index, graph.number("u8", 300))]
    check_program(graph.program(items), tables=[table])


def test_comparisons_of_truth_values():
    graph = Graph()
    truth = graph.by("less", add_input(graph, "u1"), 9)
    is_true, is_false = graph.op("less", graph.constant(BOOL, 0), truth), graph.by("less", truth, 1)
    both = graph.op("bitwise_and", is_true, is_false)
    check_program(graph.program([graph.converted(both, "u1")]))


@pytest.mark.parametrize(
    ("inner", "outer", "c", "d"),
    [("i4", "u4", 5, 2**32 - 9), ("i4", "f4", -(2**31) + 5, 0x3F800000)],
    ids=["the bound is negative in the inner lanes", "the inner lanes are not floats"],
)
def test_clamps_in_mixed_lanes(inner, outer, c, d):
    """`simplify` leaves no such program, but `combine` does not count on that."""
    builder = LaneBuilder()
    x, step = builder.add(LaneNode("input", inner)), -1 if outer == "f4" else 1
    args = (x, builder.constant(inner, c))[::step]
    raised = builder.add(LaneNode("maximum", inner, args, bounds=(c, 2**31 - 1)))
    result = builder.add(LaneNode("minimum", outer, (raised, builder.constant(outer, d))[::step]))
    program, inputs = LaneProgram((inner,), tuple(builder.nodes), (result,)), [[0, 9, 0xC0000000]]
    assert evaluate(combine(program), inputs) == evaluate(program, inputs)


@pytest.mark.parametrize("source", ["f4", "f8"])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_a_float_outside_an_integers_range(source, dtype):
    check(f"{dtype}(x)", source)
