"""datetime64 and timedelta64 as int64, in which the least value is NaT."""

import functools
from typing import Any

import numpy as np

from ufuncs._engine.typing.graph import DType, Graph, Value, decline_unless
from ufuncs._operations import INVALID

NAT = -(2**63)


@functools.cache
def overflow_raises() -> bool:
    """Whether times that overflow raise an exception, as from NumPy 2.5. Before that they wrap."""
    try:
        np.add(*np.array([[2**62 + 1]] * 2, "m8[s]"))
    except OverflowError:
        return True
    return False


def _split_nat(graph: Graph, node: int) -> tuple[int, int]:
    """Whether a value is NaT, and a node that has the value wherever it is not.

    A result of `_nat_where` is taken apart again, so a chain of operations puts NaT in only once.
    """
    op, _, args, *_ = graph.nodes[node]
    if op != "where" or graph.value_of(args[1]) != NAT:
        return graph.by("equal", node, NAT), node
    return graph.op("bitwise_or", args[0], graph.by("equal", args[2], NAT)), args[2]


def _nat_where(graph: Graph, is_nat: int, node: int) -> int:
    """NaT where `is_nat` is true, and elsewhere the node's value."""
    return graph.op("where", is_nat, graph.constant("i8", NAT), node)


def _reject(graph: Graph, overflows: int, is_nat: int) -> None:
    graph.signal(graph.op("bitwise_and", overflows, graph.op("invert", is_nat)))


def converted(graph: Graph, x: Value, dtype: DType) -> int:
    """Convert a number or a time to a time of this dtype, as `astype` does."""
    if x.dtype.kind in "biu":
        return graph.converted(x.node, "i8")
    if x.dtype.kind == "f":
        is_nan = graph.op("not_equal", x.node, x.node)
        number = graph.op("where", is_nan, graph.number(graph.nodes[x.node].type, 0), x.node)
        return _nat_where(graph, is_nan, graph.converted(number, "i8"))
    decline_unless(x.dtype.kind == dtype.kind)
    return _in_other_unit(graph, x, dtype)


def _in_other_unit(graph: Graph, x: Value, dtype: DType) -> int:
    """Divide or multiply by the ratio of the two units, which must be a whole number."""
    units: list[Any] = [np.datetime_data(d) for d in (x.dtype, dtype)]
    if units[0] == units[1] or units[0][0] == "generic":
        return x.node
    # Months and years have no fixed length in the other units.
    decline_unless((units[0][0] in "YM") == (units[1][0] in "YM"))
    own, wanted = (np.timedelta64(1, unit) for unit in units)
    is_nat, count = _split_nat(graph, x.node)
    if own < wanted:
        decline_unless(not wanted % own)
        divisor = int(wanted // own)
        # NumPy rounds a negative count down by first subtracting from it, which may overflow.
        wraps = graph.by("less", count, NAT + divisor - 1)
        if overflow_raises():
            _reject(graph, wraps, is_nat)
        else:
            count = graph.op("where", wraps, graph.by("subtract", count, divisor - 1), count)
        return _nat_where(graph, is_nat, graph.by("floor_divide", count, divisor))
    decline_unless(not own % wanted)
    factor = int(own // wanted)
    if overflow_raises():
        most = graph.constant("i8", (2**63 - 1) // factor)
        _reject(graph, graph.op("less", most, graph.op("absolute", count)), is_nat)
    return _nat_where(graph, is_nat, graph.by("multiply", count, factor))


def apply(
    graph: Graph, name: str, nodes: list[int], kinds: str, by_scalar: bool
) -> list[int] | None:
    """The results of a ufunc on operands in one unit, or None if they need NumPy's loop."""
    if name == "isnat":
        return [_split_nat(graph, nodes[0])[0]]
    if len(nodes) != 2 or set(kinds) - set("mM"):
        return None
    (a_is_nat, a), (b_is_nat, b) = (_split_nat(graph, node) for node in nodes)
    is_nat = graph.op("bitwise_or", a_is_nat, b_is_nat)
    if name in ("equal", "less", "less_equal"):
        return [graph.op("bitwise_and", graph.op(name, a, b), graph.op("invert", is_nat))]
    if name == "not_equal":
        return [graph.op("bitwise_or", graph.op(name, a, b), is_nat)]
    if name in ("add", "subtract"):
        return [_sum(graph, name, a, b, is_nat)]
    if name not in ("floor_divide", "remainder", "divmod"):
        return None
    if not by_scalar:
        b = graph.op("where", is_nat, graph.constant("i8", 1), b)  # NaT // 0 is no division by zero
    elif (graph.value_of(nodes[1]) or 0) <= 0:
        return None  # NumPy has rules of its own for a scalar divisor, which may be zero here
    return _division(graph, name, a, b, is_nat)


def _sum(graph: Graph, name: str, a: int, b: int, is_nat: int) -> int:
    """A sum or a difference. It overflows if it wraps, or lands on the value that means NaT."""
    result = graph.op(name, a, b)
    if overflow_raises():
        # A sum lies below `a` exactly where `b` is negative, unless it has wrapped.
        fell = graph.op("less", *((result, a) if name == "add" else (a, result)))
        wrapped = graph.op("bitwise_xor", fell, graph.by("less", b, 0))
        overflows = graph.op("bitwise_or", wrapped, graph.by("equal", result, NAT))
        _reject(graph, overflows, is_nat)
    return _nat_where(graph, is_nat, result)


def _division(graph: Graph, name: str, a: int, b: int, is_nat: int) -> list[int]:
    """With NaT or a zero divisor, a quotient is 0 and a remainder is NaT. Each has its own flag."""
    zero, results = graph.constant("i8", 0), []
    if name != "remainder":
        graph.signal(is_nat, INVALID)
        results.append(graph.op("where", is_nat, zero, graph.op("floor_divide", a, b)))
    if name != "floor_divide":
        gives_nat = graph.op("bitwise_or", is_nat, graph.op("equal", b, zero))
        results.append(_nat_where(graph, gives_nat, graph.op("remainder", a, b)))
    return results
