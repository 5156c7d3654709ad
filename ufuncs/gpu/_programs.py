"""Programs for the GPU, typed by the engine, and the refusal of those that no shader can run."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose.definition import Definition
from ufuncs._engine.ir.typed import Program, without_unused_inputs
from ufuncs._engine.passes import simplify
from ufuncs._engine.typing.functions import astype, inline, where
from ufuncs._engine.typing.graph import DType, Graph, Value
from ufuncs._engine.typing.operands import cast_value
from ufuncs._engine.typing.ufuncs import call

_MOST_PROGRAMS = 256


class Prepared(NamedTuple):
    program: Program
    used: tuple[int, ...]  # for each of its inputs, the position among those that were offered


def computes_with(dtype: DType) -> bool:
    return dtype.kind in "biu"


def host_only(what: str) -> TypeError:
    return TypeError(
        f"{what} is not supported for a DeviceArray; copy it to the host with np.asarray first"
    )


def not_writable(kind: type) -> TypeError:
    return TypeError(
        f"a result on the GPU cannot be written to {kind.__name__}; give a DeviceArray "
        "in its place, or bring the operands to the host with np.asarray"
    )


def check_dtypes(name: str, *dtypes: DType) -> None:
    for dtype in dtypes:
        if not (computes_with(dtype) and dtype.isnative):
            order = " in native byte order" if computes_with(dtype) else ""
            raise TypeError(
                f"{name} on the GPU takes bool and integers{order}, and this call needs {dtype}; "
                "use np.asarray to compute it on the host"
            )


def prepare(name: str, program: Program) -> Prepared:
    """Simplify a program and drop the inputs that it does not read, or say why it cannot run."""
    program = simplify(program)
    for node in program.nodes:
        check_dtypes(name, np.dtype(node.type))
        if node.loop:
            what = node.loop.ufunc.__name__
            if node.loop.ufunc is np.power:
                what += ", other than by a small constant,"
            raise host_only(what if what.startswith(name) else f"{name}'s use of {what}")
    program, used = without_unused_inputs(program)
    return Prepared(program, tuple(used))


@functools.lru_cache(_MOST_PROGRAMS)
def of_call(
    function: Any, given: tuple[DType | int, ...], loop: tuple[DType, ...], outs: tuple[DType, ...]
) -> Prepared:
    """The program of a ufunc, a composed one's Definition, ``np.where`` or ``np.astype``.

    Inputs of the `given` dtypes are cast to those of `loop`, and its results to those of `outs`.
    An int among `given` is a constant.
    """
    graph = Graph()
    with graph.tracing():  # so that nothing is muted: each call has its own errstate
        operands: list[Any] = []
        for x, dtype in zip(given, loop, strict=False):
            stored = graph.array(dtype if isinstance(x, int) else x, 1)
            operands.append(
                x if isinstance(x, int) else cast_value(graph, graph.decoded(stored), dtype)
            )
        results = _results(graph, function, operands, loop[len(given) :])
        outputs = [
            graph.encoded(cast_value(graph, result, dtype))
            for result, dtype in zip(results, outs, strict=True)
        ]
    name = function.name if isinstance(function, Definition) else function.__name__
    return prepare(name, graph.program(outputs))


def _results(
    graph: Graph, function: Any, operands: list[Any], dtypes: tuple[DType, ...]
) -> list[Value]:
    if function is np.where:
        return [where(graph, *operands)]
    if function is np.astype:
        return [astype(graph, operands[0], dtypes[0])]
    if not isinstance(function, Definition):
        return call(graph, function, operands)
    return inline(graph, function.program(operands[0].dtype), operands, dtypes)
