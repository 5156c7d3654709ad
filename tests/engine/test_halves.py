"""float16: casts with NumPy's bits and warnings, and the arithmetic that goes through float32."""

import numpy as np
import pytest
from support.exactness import check_program
from support.running import check_rule, typed
from support.values import INTEGER_DTYPES, edge_values

from ufuncs._engine.typing.functions import astype, clip, power, view, where
from ufuncs._engine.typing.refusal import Refusal
from ufuncs._engine.typing.ufuncs import call

HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16)
FINITE = HALVES[np.isfinite(HALVES)]
EDGES = np.float16([0, -0.0, 6e-8, -6.1e-5, 0.1, 1, -1.5, 2.5, 65504, np.inf, -np.inf, np.nan])


def check_cast(x, dtype):
    check_rule(lambda graph, x: astype(graph, x, dtype), lambda x: x.astype(dtype), x)


def around(values):
    """Each value and the floats on either side of it."""
    bits = values.view(f"u{values.itemsize}")
    return np.concatenate([bits - 1, bits, bits + 1]).view(values.dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f4", ">f2", "?"])
def test_every_half_widens(target, dtype):
    check_cast(HALVES, dtype)
    check_cast(HALVES.astype(">f2"), dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_every_half_and_every_tie_narrows(target, dtype):
    exact = np.sort(FINITE).astype(dtype)
    for x in (exact, around((exact[:-1] + exact[1:]) / 2)):
        check_cast(x, "f2")
        check_cast(x[(x == 0) | (abs(x) >= 2**-14)], "f2")  # whole strips take the quick way
    bits = np.random.default_rng(0).bytes(2**16)
    check_cast(np.frombuffer(bits, dtype), "f2")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_each_edge_has_its_own_warning(target, dtype):
    edges = np.array([0, 2**-25, 2**-24, 2**-14 - 2**-25, 2**-14, 65504, 65520, np.inf], dtype)
    for edge in around(np.concatenate([edges, -edges])).reshape(-1, 1):
        check_cast(edge, "f2")
        check_cast(np.insert(np.ones(300, dtype), 200, edge), "f2")


@pytest.mark.parametrize("dtype", INTEGER_DTYPES, ids=str)
def test_integers(dtype):
    check_cast(edge_values(dtype), "f2")
    check_cast(np.arange(-3000, 65519).astype(dtype) // 2, "f2")
    wide, limits = FINITE.astype("f8"), np.iinfo(dtype)
    check_cast(FINITE[(wide > limits.min - 1) & (wide < limits.max + 1)], dtype)


def test_bools_and_views():
    check_cast(np.uint8([0, 1, 2, 255] * 9).view(bool), "f2")
    check_rule(lambda graph, x: view(graph, x, "i2"), lambda x: x.view("i2"), HALVES)
    check_rule(lambda graph, x: view(graph, x, "f2"), lambda x: x.view("f2"), HALVES.view("i2"))


@pytest.mark.parametrize(
    "name",
    [
        "sqrt",
        "square",
        "floor",
        "ceil",
        "trunc",
        "rint",
        "negative",
        "positive",
        "absolute",
        "isnan",
        "isinf",
        "isfinite",
    ],
)
def test_ufuncs_of_one_operand(name):
    ufunc = getattr(np, name)
    for x in (np.concatenate([FINITE, EDGES]), *EDGES.reshape(-1, 1)):
        check_rule(lambda graph, x: call(graph, ufunc, [x]), ufunc, x, any_nan=True)


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "subtract",
        "multiply",
        "divide",
        "less",
        "greater_equal",
        "equal",
        "maximum",
        "power",
        "remainder",
    ],
)
def test_ufuncs_of_two_operands(name):
    ufunc, others = getattr(np, name), np.random.default_rng(0).permutation(FINITE)
    for pair in ((FINITE, others), [x.ravel() for x in np.meshgrid(EDGES, EDGES)]):
        check_rule(lambda graph, *pair: call(graph, ufunc, pair), ufunc, *pair, any_nan=True)
    check_rule(lambda g, x: call(g, ufunc, [x, 0.1]), lambda x: ufunc(x, 0.1), EDGES, any_nan=True)


def test_other_functions():
    x = np.concatenate([FINITE, EDGES])
    check_rule(lambda g, x: where(g, x, x, 3), lambda x: np.where(x, x, 3), x)
    check_rule(lambda g, x: clip(g, x, 0, 1), lambda x: np.clip(x, 0, 1), x)
    check_rule(lambda g, x: clip(g, x, -1, -0.0), lambda x: np.clip(x, -1, -0.0), x)
    for exponent in (2, 0.5, 3):
        check_rule(lambda g, x, p=exponent: power(g, x, p), lambda x, p=exponent: x**p, x[:9999])


def test_loops_that_depend_on_the_layout_are_refused():
    with pytest.raises(Refusal, match=r"np\.exp on float16.*float32"):
        typed(lambda graph, x: call(graph, np.exp, [x]), "f2")


@pytest.mark.parametrize(("source", "dtype"), [("f2", "f8"), ("f4", "f2"), ("u1", "f2")])
def test_every_pass_keeps_a_cast(source, dtype):
    check_program(typed(lambda graph, x: astype(graph, x, dtype), source)[0])
