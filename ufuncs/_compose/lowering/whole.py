"""Lowers a whole script: its inputs, what a plan assumes of them, and its results."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose.lowering import floats, integers, numpys, pythons
from ufuncs._compose.lowering.loops import lower_items
from ufuncs._compose.lowering.scope import FALSE, TRUE, Context, Failure, Scope
from ufuncs._compose.lowering.steps import number_of
from ufuncs._compose.lowering.values import (
    SINGLE,
    Bool,
    Float,
    Int,
    Number,
    Origin,
    Typed,
    natural_dtype,
)
from ufuncs._compose.script import Detail, ErrorType, Ref, Script, Text
from ufuncs._engine.ir.types import RANGE, Bounds
from ufuncs._engine.typing.graph import DType, Value, type_of

_MOST_PLACES = 3
_KINDS = {Bool: "b", Int: "i", Float: "f"}


class Lowered(NamedTuple):
    scope: Scope
    results: list[Number]

    def natural_dtypes(self) -> tuple[DType, ...]:
        common = self.scope.context.common
        dtypes = [natural_dtype([x for _, x in own], common) for own in self.results]
        for dtype in dtypes:
            if dtype.char not in "?bBhHiIlLqQfd":
                raise TypeError(f"it would give {dtype}; cast with astype first")
        # NumPy turns long long into long, but `reduce` needs the inputs' own class.
        return tuple([common if dtype == common else dtype for dtype in dtypes])

    def kinds(self) -> str:
        """For each result, whether it is a bool, an integer or a float."""
        kinds = [[_KINDS.get(type(x)) or x.dtype.kind for _, x in own] for own in self.results]
        return "".join(["f" if "f" in own else "b" if {*own} == {"b"} else "i" for own in kinds])


def common_dtype(dtypes: Sequence[DType]) -> DType:
    """Bools alone count in int8. A loop has a float32 input only if it is to compute in that."""
    common = np.result_type(*dtypes) if len({*dtypes}) > 1 else dtypes[0]
    return SINGLE if SINGLE in dtypes else np.dtype(np.int8) if common.kind == "b" else common


def lowered(script: Script, dtypes: Sequence[DType], **options: Any) -> Lowered:
    """Raises TypeError or OverflowError if the function cannot take these dtypes.

    The options are fields of `Context`.
    """
    scope = Scope(Context(common_dtype(dtypes), **options))
    assumptions = scope.context.assumptions
    nodes = [scope.decoded(scope.array(dtype, 1)).node for dtype in dtypes]
    ranges = assumptions.ranges if assumptions else [None] * len(nodes)
    _check_ranges(scope, nodes, ranges)
    inputs = [_input(scope, *pair) for pair in zip(nodes, ranges, strict=True)]
    if script.wraps:
        inputs = [numpys.as_array(numpys.value_of(scope, x, scope.context.common)) for x in inputs]
    values = {n: [(TRUE, x)] for n, x in enumerate(inputs)}
    with scope.tracing():
        lower_items(
            scope, values, script.items, {x.number for x in script.outputs if type(x) is Ref}
        )
    results = [number_of(scope, values, x) for x in script.outputs]
    if not all(results):
        raise scope.context.type_error or TypeError("it raises for every such number")
    scope.muted = 0
    if scope.errors:  # from converting a constant, which NumPy does in every call
        scope.signal(TRUE, scope.errors)
    return Lowered(scope, results)


def _input(scope: Scope, node: int, bounds: Bounds | None) -> Any:
    origin, kind = Origin(scope.context.common), scope.type_of(node)[0]
    if kind == "f":
        return Float(scope.converted(node, type_of(scope.context.common)), origin)
    if kind == "b":
        return Bool(node, origin)
    return Int(node, *(bounds or RANGE[scope.type_of(node)]), origin=origin)


def _check_ranges(scope: Scope, nodes: list[int], ranges: Sequence[Bounds | None]) -> None:
    """Each range spans a power of two, so inputs of one width can share a test of their bits."""
    groups: dict[tuple[int, int], int] = {}
    for node, bounds in zip(nodes, ranges, strict=True):
        if bounds:
            size = scope.nodes[node].size
            offset = scope.by("subtract", scope.converted(node, f"u{size}"), bounds[0])
            key = size, bounds[1] - bounds[0]
            groups[key] = scope.op("bitwise_or", groups[key], offset) if key in groups else offset
    for (size, span), node in groups.items():
        scope.assume(scope.op("less", scope.constant(f"u{size}", span), node))


def stored_results(
    function: Lowered, dtypes: Sequence[DType], natural: Sequence[DType]
) -> list[int]:
    """The nodes of the outputs. An integer must be kept whole, unless a float was asked for."""
    scope, nodes = function.scope, []
    for number, dtype, own in zip(function.results, dtypes, natural, strict=True):
        result = FALSE
        for position, (condition, x) in enumerate(number):
            with scope.guarded(condition):
                node = _converted(scope, x, dtype, may_round=own.kind != "f" or own != dtype)
            result = scope.where(condition, node, result) if position else node
        nodes.append(scope.encoded(Value(result, dtype)))
    return nodes


def _converted(scope: Scope, x: Any, dtype: DType, may_round: bool) -> int:
    if dtype.kind == "b" or (type(x) is Typed and x.dtype == dtype):
        return x.node  # type: ignore[no-any-return]
    x = pythons.as_int(scope, numpys.unboxed(scope, x))
    if type(x) is Float:
        return floats.node_of(scope, x, type_of(dtype))
    x = integers.exact(scope, x)
    if dtype.kind in "iu":
        node = scope.converted(x.node, type_of(dtype))
        is_changed = integers.is_outside(scope, x, RANGE[type_of(dtype)])
    else:
        node, is_changed = floats.node_of(scope, x, type_of(dtype)), FALSE
        if not may_round and not floats.is_exact_in(x, type_of(dtype)):
            is_changed = scope.negated(floats.compare(scope, "equal", x, Float(node)))
    places = " or ".join(list(scope.context.returns)[:_MOST_PLACES]) or scope.place
    cure = "pass a wider dtype=, or mask its high bits off, as in `x & 0xFF`"
    cure = "pass an integer dtype=, or return a float" if dtype.kind == "f" else cure
    parts = "the result ", Text("str", (Detail(0),)), f" does not fit {dtype} ({places}); {cure}"
    failure = Failure(ErrorType.of(OverflowError), (Text("join", parts),), "", ([(TRUE, x)],))
    scope.report(is_changed, failure)
    return node
