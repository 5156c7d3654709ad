"""Operands as NumPy takes them: values, and the Python and NumPy scalars beside them.

Where NumPy's rules are intricate or differ between releases, NumPy is asked: the call is made on
probes, tiny arrays of the right dtypes. That also raises whatever the real call would.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ufuncs._engine.typing import halves, times
from ufuncs._engine.typing.graph import DType, Graph, Value, decline_unless, type_of
from ufuncs._engine.typing.refusal import refuse

WEAK = (int, float, complex)  # Python's scalars take the other operand's dtype where they can
_ARRAY_PROTOCOLS = ("__array__", "__array_ufunc__", "__array_interface__", "__array_function__")


def is_array(x: object) -> bool:
    """Whether NumPy takes an object for an array, or lets it handle calls itself."""
    kind: Any = type(x)
    return _has_array_protocol(kind)


@functools.lru_cache(256)
def _has_array_protocol(kind: Any) -> bool:
    return any(hasattr(kind, name) for name in _ARRAY_PROTOCOLS)


def broadcast(shapes: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    """``np.broadcast_shapes``, without its limits of 32 axes and of a size that memory may hold."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, -len(shape)):
            if result[axis] == 1:
                result[axis] = length
            elif length not in (1, result[axis]):
                listed = " ".join(map(str, shapes))
                raise ValueError(f"operands could not be broadcast together with shapes {listed}")
    return tuple(result)


def operand(graph: Graph, x: object) -> Any:
    """Return a Value or a scalar. A list or tuple of numbers becomes an array of the graph."""
    if isinstance(x, (Value, *WEAK, np.generic)):
        return x
    if isinstance(x, np.ndarray) and (x.ndim or type(x) is not np.ndarray):
        refuse("an ndarray that is not an argument", "pass it as one, or write it as a list")
    decline_unless(isinstance(x, np.ndarray) or not is_array(x))  # the result would be of its type
    array = np.array(x)
    if array.dtype.hasobject:
        refuse(f"an operand of type {type(x).__name__}")
    return graph.constant_array(array) if array.ndim else array[()]


def probe(x: object, length: int = 0) -> Any:
    """A real array of a Value's dtype, on which to try a call. A scalar stands for itself."""
    return np.zeros(length, x.dtype) if isinstance(x, Value) else x


def cast(graph: Graph, x: Any, dtype: DType) -> int:
    """Convert a Value or a scalar as `astype` would, and return its node."""
    if not isinstance(x, Value):
        exact = np.asarray(x, dtype) if type(x) in WEAK else np.asarray(x).astype(dtype)
        return graph.scalar(exact).node
    if x.dtype == dtype:
        return x.node
    if halves.is_half(x.dtype):
        decline_unless(dtype.kind not in "mM")
        return x.node if halves.is_half(dtype) else halves.from_half(graph, x.node, type_of(dtype))
    if halves.is_half(dtype):
        return halves.to_half(graph, x.node)
    if dtype.kind in "mM":
        return times.converted(graph, x, dtype)
    return graph.converted(x.node, type_of(dtype))


def cast_value(graph: Graph, x: Any, dtype: DType) -> Value:
    """The same as `cast`, but the result is a Value."""
    if isinstance(x, Value) and x.dtype == dtype:
        return x._replace(dtype=dtype)
    return graph.result(cast(graph, x, dtype), dtype, x)
