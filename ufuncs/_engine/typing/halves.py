"""float16, which a program holds as the uint16 of its bits, and computes with as float32."""

import functools

import numpy as np

from ufuncs._engine.ir.types import FLOATS, unsigned
from ufuncs._engine.typing.graph import DType, Graph

_MAGNITUDE, _SIGN, _INFINITY = 0x7FFF, 0x8000, 0x7C00
# NumPy's loops for these widen to float32, make one operation, and round the result to float16.
_BY_FLOAT32 = {"add", "subtract", "multiply", "divide", "sqrt", "floor", "ceil", "trunc", "rint"}


def is_half(dtype: DType) -> bool:
    return dtype.char == "e"


@functools.cache
def _quietens_nans(source: str, target: str) -> bool:
    """Whether NumPy leaves this cast to the CPU, as on Arm, which quietens a signalling NaN."""
    signalling = np.full(16, np.inf, source).view(unsigned(source)) + 1
    with np.errstate(all="ignore"):
        result = signalling.view(source).astype(target).view(unsigned(target))
    return bool(result[0] >> (np.finfo(target).nmant - 1) & 1)


@functools.cache
def _compares_as_a_float() -> bool:
    """Whether NumPy's cast to bool reports a signalling NaN, as on Arm."""
    reports: list[object] = []
    with np.errstate(invalid="call", call=lambda kind, _: reports.append(kind)):
        np.full(16, _INFINITY + 1, np.uint16).view(np.float16).astype(bool)
    return bool(reports)


def _quietened(graph: Graph, node: int) -> int:
    """A product by 1 changes only a signalling NaN, and reports it as the CPU's cast does."""
    return graph.by("multiply", node, 1)


def from_half(graph: Graph, node: int, type_: str) -> int:
    """Convert a float16 to any other type, as `astype` does."""
    if type_ == "b1" and not _compares_as_a_float():
        return graph.by("not_equal", graph.by("bitwise_and", node, _MAGNITUDE), 0)
    wide = type_ if type_ in FLOATS else "f4"
    widened = graph.emit("from_half", wide, (graph.converted(node, unsigned(wide)),))
    if _quietens_nans("f2", wide):
        widened = _quietened(graph, widened)
    return graph.converted(widened, type_)


def to_half(graph: Graph, node: int) -> int:
    """Convert to float16, as `astype` does. An integer that float32 rounds overflows anyway."""
    wide = graph.nodes[node].type
    if wide not in FLOATS:
        node, wide = graph.converted(node, "f4"), "f4"
    elif _quietens_nans(wide, "f2"):
        node = _quietened(graph, node)
    return graph.converted(graph.emit("to_half", unsigned(wide), (node,)), "u2")


def apply(graph: Graph, name: str, args: list[int]) -> list[int] | None:
    """The result of a ufunc on float16, or None if it needs NumPy's loop."""
    if name == "square" or (name == "power" and graph.value_of(args[1]) == 0x4000):  # 2.0
        name, args = "multiply", [args[0], args[0]]
    if name in _BY_FLOAT32:
        return [to_half(graph, graph.op(name, *(from_half(graph, x, "f4") for x in args)))]
    if name in ("positive", "conjugate"):
        return args
    if name == "negative":
        return [graph.by("bitwise_xor", args[0], _SIGN)]
    if name not in ("absolute", "fabs", "isnan", "isinf", "isfinite"):
        return None
    magnitude, infinity = (
        graph.by("bitwise_and", args[0], _MAGNITUDE),
        graph.number("u2", _INFINITY),
    )
    if name == "isnan":
        return [graph.op("less", infinity, magnitude)]
    test = {"isinf": "equal", "isfinite": "less"}.get(name)
    return [graph.op(test, magnitude, infinity) if test else magnitude]
