"""datetime64 and timedelta64 as int64, in which the least value is NaT."""

import functools

import numpy as np

from ufuncs._compose.typed.graph import DType, Graph, Shape, Value, decline_unless
from ufuncs._operations import INVALID

NAT = -(2**63)


@functools.cache
def _overflow_raises() -> bool:
    """It wraps before NumPy 2.5."""
    try:
        np.add(*np.array([[2**62 + 1]] * 2, "m8[s]"))
    except OverflowError:
        return True
    return False


def _is_nat(graph: Graph, *nodes: int) -> int:
    tests = [graph.by("equal", node, NAT) for node in nodes]
    return functools.reduce(functools.partial(graph.op, "bitwise_or"), tests)


def _unless(graph: Graph, is_nat: int, node: int) -> int:
    return graph.op("where", is_nat, graph.constant("i8", NAT), node)


def _reject(graph: Graph, overflows: int, is_nat: int, shape: Shape) -> None:
    graph.signal(graph.op("bitwise_and", overflows, graph.op("invert", is_nat)), shape)


def converted(graph: Graph, x: Value, dtype: DType) -> int:
    if x.dtype.kind in "biu":
        return graph.converted(x.node, "i8")
    decline_unless(x.dtype.kind == dtype.kind)
    units = [np.datetime_data(d) for d in (x.dtype, dtype)]
    if units[0] == units[1] or units[0][0] == "generic":
        return x.node
    # Months and years have no fixed length in the other units.
    decline_unless((units[0][0] in "YM") == (units[1][0] in "YM"))
    own, wanted = (np.timedelta64(1, unit) for unit in units)
    is_nat = _is_nat(graph, x.node)
    if own < wanted:
        decline_unless(not wanted % own)
        return _unless(graph, is_nat, graph.by("floor_divide", x.node, int(wanted // own)))
    decline_unless(not own % wanted)
    factor = int(own // wanted)
    if _overflow_raises():
        most = graph.constant("i8", (2**63 - 1) // factor)
        _reject(graph, graph.op("less", most, graph.op("absolute", x.node)), is_nat, x.shape)
    return _unless(graph, is_nat, graph.by("multiply", x.node, factor))


def apply(graph: Graph, name: str, nodes: list[int], kinds: str, shape: Shape) -> list[int] | None:
    """The results of a ufunc on operands in one unit, or None to borrow NumPy's loop."""
    if name == "isnat":
        return [_is_nat(graph, nodes[0])]
    if len(nodes) != 2 or set(kinds) - set("mM"):
        return None
    a, b = nodes
    if name in ("equal", "less", "less_equal"):  # if only b is NaT, these are false already
        return [graph.op("bitwise_and", graph.op(name, a, b), graph.by("not_equal", a, NAT))]
    if name == "not_equal":
        return [graph.op("bitwise_or", graph.op(name, a, b), _is_nat(graph, a))]
    if name in ("add", "subtract"):
        result, is_nat = graph.op(name, a, b), _is_nat(graph, a, b)
        if _overflow_raises():
            # A sum lies below `a` just where `b` is negative, unless it wrapped.
            fell = graph.op("less", *((result, a) if name == "add" else (a, result)))
            wrapped = graph.op("bitwise_xor", fell, graph.by("less", b, 0))
            _reject(graph, graph.op("bitwise_or", wrapped, _is_nat(graph, result)), is_nat, shape)
        return [_unless(graph, is_nat, result)]
    if name not in ("floor_divide", "remainder", "divmod") or (graph.value_of(b) or 0) <= 0:
        return None
    is_nat, results = _is_nat(graph, a), []
    if name != "remainder":
        graph.signal(is_nat, shape, INVALID)
        zero = graph.constant("i8", 0)
        results.append(graph.op("where", is_nat, zero, graph.op("floor_divide", a, b)))
    if name != "floor_divide":
        results.append(_unless(graph, is_nat, graph.op("remainder", a, b)))
    return results
