"""Runs typing rules and programs on arrays, with neither `fuse` nor `compose` in front."""

from types import SimpleNamespace

import numpy as np

from support.compare import assert_same, outcome, with_one_nan
from ufuncs._compose.chunks import LoadedPlan
from ufuncs._compose.composed import make_ufunc
from ufuncs._compose.lowering.plans import Plan, Run
from ufuncs._compose.runner import Runner
from ufuncs._engine.compiler import compile_program
from ufuncs._engine.ir.types import BOOL
from ufuncs._engine.typing.graph import Graph


def as_ufunc(code, input_dtypes, output_dtypes):
    loop = tuple(map(np.dtype, (*input_dtypes, *output_dtypes)))
    plan = LoadedPlan(Plan([Run(code, list(range(len(loop))))], [], len(loop), False))
    ladder = SimpleNamespace(plan=lambda *args: plan)
    runner = Runner(ladder, len(input_dtypes), [dtype.itemsize for dtype in loop])
    definition = SimpleNamespace(nout=len(output_dtypes), runner=lambda *args: runner)
    return make_ufunc("test", "", definition, len(input_dtypes), [loop], None, False)


def typed(rule, *dtypes):
    """The program of ``rule(graph, *values)``, and the dtypes of its results."""
    graph = Graph()
    with graph.tracing():
        results = rule(graph, *(graph.decoded(graph.array(np.dtype(d), 1)) for d in dtypes))
        results = results if isinstance(results, list) else [results]
        if graph.errors:  # from converting a constant, which NumPy does in every call
            graph.emit("signal", BOOL, (graph.constant(BOOL, 1),), errors=graph.errors)
        program = graph.program([graph.encoded(value) for value in results])
    return program, [value.dtype for value in results]


def run(rule, *arrays, out=None):
    """The engine sees the bits of each array, so it does all conversions itself."""
    program, dtypes = typed(rule, *(x.dtype for x in arrays))
    given, made = [f"u{x.itemsize}" for x in arrays], [f"u{d.itemsize}" for d in dtypes]
    ufunc = as_ufunc(compile_program(program), given, made)
    options = {} if out is None else {"out": out.view(made[0])}
    results = ufunc(*map(np.ndarray.view, arrays, given), **options)
    return tuple(map(np.ndarray.view, results if len(made) > 1 else [results], dtypes))


def check_rule(rule, reference, *arrays, any_nan=False):
    """The rule must give the bits, warnings and exception that `reference` does."""
    with np.errstate(all="warn"):
        ours, theirs = outcome(run, rule, *arrays), outcome(reference, *arrays)
    if any_nan:
        ours, theirs = (x._replace(results=[*map(with_one_nan, x.results)]) for x in (ours, theirs))
    assert_same(ours, theirs)
    assert [x.tobytes() for x in ours.results] == [x.tobytes() for x in theirs.results]
