"""NumPy's other elementwise functions and methods as nodes. Each takes a graph first."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ufuncs._engine.ir.ssa import rewrite
from ufuncs._engine.ir.typed import Node, Program, errors_of
from ufuncs._engine.ir.types import RANGE
from ufuncs._engine.typing import ufuncs
from ufuncs._engine.typing.graph import DType, Graph, Value, decline_unless, stored_type, type_of
from ufuncs._engine.typing.operands import cast, cast_value, operand, probe
from ufuncs._engine.typing.refusal import refuse

_TRUTH = np.dtype(bool)
_LEAST_INFINITE_POWER = 309  # of ten, in float64


def astype(graph: Graph, x: Value, dtype: Any, casting: Any = "unsafe") -> Value:
    return cast_value(graph, x, probe(x).astype(dtype, casting=casting).dtype)


def view(graph: Graph, x: Value, dtype: Any) -> Value:
    dtype = np.dtype(dtype)
    if dtype.itemsize != x.dtype.itemsize:
        refuse(f"a view of {x.dtype} as {dtype}, of another width", "use shifts and astype")
    node = graph.viewed(graph.encoded(x), stored_type(dtype))
    return graph.decoded(Value(node, dtype, x.ndim))


def byteswap(graph: Graph, x: Value) -> Value:
    return x._replace(node=graph.swapped(x.node))


def _choose(graph: Graph, conditions: Sequence[Any], choices: Sequence[Any], sample: Any) -> Value:
    """The first choice whose condition holds, or else the last.

    `sample` is NumPy's own result, with one item from each choice. It gives the dtype, and the
    value to which NumPy converts each choice that is a scalar.
    """
    nodes = [
        cast(graph, x if isinstance(x, Value) else converted, sample.dtype)
        for x, converted in zip(choices, sample, strict=True)
    ]
    node = nodes.pop()
    for condition in reversed(conditions):
        node = graph.op("where", cast(graph, condition, _TRUTH), nodes.pop(), node)
    return graph.result(node, sample.dtype, *conditions, *choices)


def where(graph: Graph, condition: Any, *choices: Any) -> Value:
    if not choices:
        refuse("np.where with one argument", "give it all three")
    yes, no = (operand(x) for x in choices)
    sample = np.where([True, False], probe(yes, 2), probe(no, 2))
    return _choose(graph, [operand(condition)], [yes, no], sample)


def select(graph: Graph, condlist: Any, choicelist: Any, default: Any = 0) -> Value:
    """``np.select``, with the warnings that NumPy gives as it converts Python's floats."""
    conditions = [operand(x) for x in condlist]
    choices = [operand(x) for x in (*choicelist, default)]
    np.select([probe(x) for x in conditions], [0] * len(conditions))  # they must be bool
    *probes, last = (probe(x, len(choices)) for x in choices)
    picks = np.eye(len(conditions), len(choices), dtype=bool)
    with np.errstate(all="ignore"):
        sample = np.select(list(picks), probes, last)
    result = _choose(graph, conditions, choices, sample)
    # A float may not fit the dtype. NumPy always converts the default, and a choice where it holds.
    if type(last) is float:
        np.array(last).astype(sample.dtype)
    for condition, x in zip(conditions, choices, strict=False):
        if type(x) is float and (errors := _errors_of_cast(x, sample.dtype)):
            graph.signal(cast(graph, condition, _TRUTH), errors)
    return result


def _errors_of_cast(x: float, dtype: DType) -> int:
    """The errors that NumPy reports as it converts a number."""
    met = [0]
    with np.errstate(all="call", call=lambda kind, errors: met.append(errors)):
        np.array(x).astype(dtype)
    return met[-1]


@functools.cache
def _clip_keeps_zeros() -> bool:
    """Whether -0.0 stays so beside a scalar bound of 0.0, as from NumPy 2.1."""
    return bool(np.signbit(np.clip(np.array([-0.0] * 2), 0.0, 1.0))[0])


@functools.cache
def orders_zeros() -> bool:
    """Whether ``np.maximum`` takes -0.0 for less than 0.0, as on Arm. ``np.clip`` never does."""
    return not np.signbit(np.maximum(np.zeros(2), -np.zeros(2))).any()


def clip(graph: Graph, a: Any, a_min: Any = None, a_max: Any = None, **bounds: Any) -> Value:
    """``np.clip``, as a maximum and then a minimum."""
    x = operand(a)
    low, high = (
        None if bound is None else operand(bound)
        for bound in (bounds.pop("min", a_min), bounds.pop("max", a_max))
    )
    if bounds:
        refuse(f"the keyword {next(iter(bounds))}= of clip")
    dtype = np.clip(probe(x), probe(low), probe(high)).dtype
    low, high = _bounds_that_matter(x, low, high)
    are_scalars = all(bound is not None and not getattr(bound, "ndim", 0) for bound in (low, high))
    result = cast_value(graph, x, dtype)
    for ufunc, bound in ((np.maximum, low), (np.minimum, high)):
        if bound is not None:
            pair = [result, cast_value(graph, bound, dtype)]
            if dtype.char in "fd" and are_scalars and _clip_keeps_zeros():
                pair.reverse()  # of two equal values the second is taken
            [result] = ufuncs.call(graph, ufunc, pair)
            if dtype.char in "fd" and orders_zeros():
                result = where(graph, *ufuncs.call(graph, np.equal, pair), pair[1], result)
    return result


def _bounds_that_matter(x: Any, low: Any, high: Any) -> tuple[Any, Any]:
    """NumPy ignores a Python int that lies at or beyond the limit of an integer dtype."""
    if not isinstance(x, Value) or x.dtype.kind not in "iu":
        return low, high
    least, most = RANGE[type_of(x.dtype)]
    return (
        None if type(low) is int and low <= least else low,
        None if type(high) is int and high >= most else high,
    )


def power(graph: Graph, base: Value, exponent: Any) -> Value:
    """`base ** exponent`, for which NumPy calls another ufunc where it can."""
    exponent = operand(exponent)
    dtype = operator.pow(probe(base), probe(exponent)).dtype
    if base.dtype.kind == "f" and dtype.kind == "f" and not isinstance(exponent, Value):
        other = {0.5: np.sqrt, -1: np.reciprocal}.get(exponent)
        if other:
            return ufuncs.call(graph, other, [cast_value(graph, base, dtype)])[0]
    return ufuncs.call(graph, np.power, [base, exponent], dtype)[0]


def round_(graph: Graph, a: Value, decimals: Any = 0) -> Value:
    """``np.round``: scale by a power of ten, round to even, and scale back.

    Integers are scaled as float64, and only if `decimals` is negative.
    """
    dtype, decimals = np.round(probe(a), decimals).dtype, operator.index(decimals)
    is_integer = a.dtype.kind in "iu"
    if is_integer and decimals >= 0:
        return cast_value(graph, a, dtype)
    if decimals == 0:
        return ufuncs.call(graph, np.rint, [a])[0]
    decline_unless(is_integer or a.dtype.kind == "f")
    # NumPy multiplies by ten again and again, which from 10^23 is not the nearest float.
    scale = math.prod([10.0] * min(abs(decimals), _LEAST_INFINITE_POWER))
    there, back = (np.multiply, np.divide) if decimals > 0 else (np.divide, np.multiply)
    [scaled] = ufuncs.call(graph, there, [a, scale])
    [whole] = ufuncs.call(graph, np.rint, [scaled])
    return cast_value(graph, ufuncs.call(graph, back, [whole, scale])[0], dtype)


def written(graph: Graph, target: Value, x: Value, mask: Value | None = None) -> Value:
    """What `target` holds once `x` has been assigned to it: all of it, or where `mask` is true."""
    new = cast_value(graph, x, target.dtype)
    if mask is not None:
        return target._replace(
            node=graph.op("where", mask.node, new.node, target.node), stored=None
        )
    return target._replace(node=new.node, stored=new.stored)


def unravel_index(graph: Graph, indices: Value, shape: Any, order: Any = "C") -> tuple[Value, ...]:
    """``np.unravel_index``, by dividing by each length in turn, the innermost axis first."""
    np.unravel_index(probe(indices, 1), shape, order)
    lengths = [int(length) for length in np.atleast_1d(shape)]
    lengths = lengths[::-1] if order == "C" else lengths
    if not lengths:
        refuse("np.unravel_index with an empty shape")
    rest = in_range(graph, cast(graph, indices, np.dtype(np.intp)), math.prod(lengths))
    nodes = []
    for length in lengths[:-1]:
        nodes.append(graph.by("remainder", rest, length))
        rest = graph.by("floor_divide", rest, length)
    nodes.append(rest)
    results = [graph.result(node, np.dtype(np.intp), indices) for node in nodes]
    return tuple(results[::-1] if order == "C" else results)


def inline(
    graph: Graph, program: Program, inputs: Sequence[Value], dtypes: Sequence[DType], table: int = 0
) -> list[Value]:
    """The results of a composed ufunc's program, under the errstate in force."""

    def add(node: Node) -> int:
        if node.op == "input":
            return graph.encoded(inputs[node.position])
        if not errors_of(node, graph.nodes):
            return graph.add(node._replace(table=table) if node.op == "lookup" else node)
        decline_unless(
            not (graph.is_guarded and node.op == "call")
        )  # it may have a mask of its own
        return graph.add_reporting(node._replace(muted=node.muted | graph.muted_errors()))

    outputs = rewrite(program, graph, add).outputs
    return [graph.decoded(Value(*pair)) for pair in zip(outputs, dtypes, strict=True)]


def in_range(graph: Graph, index: int, length: int) -> int:
    """Reject an index outside [0, length). The result is clamped, so later nodes have bounds."""
    unsigned = graph.converted(index, "u8")
    graph.signal(graph.op("less", graph.constant("u8", length - 1), unsigned))
    return graph.converted(graph.by("minimum", unsigned, length - 1), graph.nodes[index].type)
