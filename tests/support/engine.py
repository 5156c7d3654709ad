"""Programs for the tests of the engine: made from functions, verified, and written on one line."""

import numpy as np

from support.tracing import Traced
from ufuncs._engine.interpreter.schedule import Schedule
from ufuncs._engine.interpreter.verify import verify_schedule
from ufuncs._engine.ir.lowered import LaneProgram
from ufuncs._engine.ir.ssa import prune
from ufuncs._engine.ir.typed import Program
from ufuncs._engine.ir.verify import verify_lowered, verify_typed
from ufuncs._engine.typing.graph import Graph

VERIFIERS = {Program: verify_typed, LaneProgram: verify_lowered, Schedule: verify_schedule}


def verified(each_form):
    """Wraps `each_form`, so that it verifies the program that it gets and all that it gives."""

    def each_verified_form(program):
        verify_typed(program)
        for name, form in each_form(program):
            VERIFIERS[type(form)](form)
            yield name, form

    return each_verified_form


def program_of(func, dtypes):
    """The typed program of a function of arrays. `dtypes` names them, with spaces between."""
    graph = Graph()
    arguments = [
        Traced(graph, graph.decoded(graph.array(np.dtype(dtype), 1))) for dtype in dtypes.split()
    ]
    with graph.tracing():
        results = func(*arguments)
    results = results if isinstance(results, tuple) else (results,)
    outputs = [graph.encoded(result.value) for result in results]
    signals = [number for number, node in enumerate(graph.nodes) if node.op == "signal"]
    return prune(graph.program(outputs, signals))


def one_line(program):
    """The outputs and effects as expressions, with each value written out wherever it is used."""
    texts = []
    for node in program.nodes:
        if node.op in ("input", "constant"):
            texts.append(f"x{node.position}" if node.op == "input" else node.literal())
        else:
            name = node.loop.ufunc.__name__ if node.loop else node.op
            type_ = node.type if isinstance(program, Program) else node.lanes
            texts.append(f"{name}.{type_}({', '.join(texts[arg] for arg in node.args)})")
    only_effects = [effect for effect in program.effects if effect not in program.outputs]
    return "; ".join(texts[number] for number in (*program.outputs, *only_effects))
