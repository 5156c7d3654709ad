"""Operands as NumPy takes them: values, and the Python and NumPy scalars beside them.

Where NumPy's rules are intricate or differ between releases, NumPy is asked: the call is made on
probes, tiny arrays of the right dtypes. That also raises whatever the real call would.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ufuncs._engine.typing import halves, times
from ufuncs._engine.typing.graph import DType, Graph, Value, decline_unless, type_of
from ufuncs._engine.typing.refusal import refuse

WEAK = (int, float, complex)  # Python's scalars take the other operand's dtype where they can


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


def operand(x: object) -> Any:
    """Return a Value or a scalar, which may have been given as a 0-d array."""
    if isinstance(x, (Value, *WEAK, np.generic)):
        return x
    array = np.asarray(x)
    if array.ndim or array.dtype.hasobject:
        refuse(f"an operand of type {type(x).__name__}")
    return array[()]


def probe(x: object, length: int = 0) -> Any:
    """A real array of a Value's dtype, on which to try a call. A scalar stands for itself."""
    return np.zeros(length, x.dtype) if isinstance(x, Value) else x


def cast_scalar(x: Any, dtype: DType) -> Any:
    """A scalar operand as a 0-d array. Python's must fit the dtype, and NumPy's are cast."""
    return np.asarray(x, dtype) if type(x) in WEAK else np.asarray(x).astype(dtype)


def cast(graph: Graph, x: Any, dtype: DType) -> int:
    """Convert a Value or a scalar as `astype` would, and return its node."""
    if not isinstance(x, Value):
        return graph.scalar(cast_scalar(x, dtype)).node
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
