"""Makes numbers of constants, and chooses between numbers."""

from typing import Any

from ufuncs._compose.lowering import floats, integers, pythons
from ufuncs._compose.lowering.scope import FALSE, TRUE, Scope
from ufuncs._compose.lowering.values import (
    Bool,
    Float,
    Int,
    Number,
    Origin,
    Typed,
    is_single_precision,
    kind_of,
    merged_origin,
)


def of_constant(scope: Scope, x: Any) -> Any:
    if type(x) is bool:
        return Bool(int(x), Origin(Bool(FALSE).origin.like, literal=x))
    if type(x) is int:
        return integers.constant(scope, x)._replace(origin=Origin(own=frozenset([x]), literal=x))
    if type(x) is float:
        return Float(scope.number("f8", x), Origin(literal=x))
    return Typed(scope.scalar(x).node, x.dtype, False, Origin(x.dtype, literal=x))


def truth(scope: Scope, number: Number) -> int:
    """For a number that the front knows to be a bool."""
    result = FALSE
    for condition, x in number:
        result = scope.either(result, scope.both(condition, x.node))
    return result


def _chosen(scope: Scope, test: int, a: Any, b: Any) -> Any:
    """For two of one kind."""
    origin = merged_origin(a.origin, b.origin)
    if type(a) is Int:
        return integers.select(scope, test, a, b)._replace(origin=origin)
    yes, no = a.node, b.node
    if type(a) is Float:
        type_ = "f4" if is_single_precision(origin) else "f8"
        with scope.silent():
            yes, no = floats.node_of(scope, a, type_), floats.node_of(scope, b, type_)
        return Float(floats.select(scope, test, yes, no), origin)
    node = scope.where(test, yes, no)
    return Bool(node, origin) if type(a) is Bool else a._replace(node=node, origin=origin)


def merged(scope: Scope, cases: Number) -> Number:
    """With one case of each kind. The conditions must exclude each other."""
    kinds: dict[object, tuple[int, Any]] = {}
    for condition, x in cases:
        if (earlier := kinds.get(kind_of(x))) is not None:
            x = _chosen(scope, condition, x, earlier[1])
            condition = scope.either(earlier[0], condition)
        kinds[kind_of(x)] = condition, x
    number = list(kinds.values())
    return [(TRUE, number[0][1])] if len(number) == 1 else number


def select(scope: Scope, test: int, yes: Number, no: Number) -> Number:
    if test <= TRUE or not yes or not no:
        return yes if test == TRUE or not no else no
    others, number = {kind_of(x): (condition, x) for condition, x in no}, Number()
    for condition, x in yes:
        other_condition, other = others.pop(kind_of(x), (FALSE, None))
        x = x if other is None else _chosen(scope, test, x, other)
        number.append((scope.where(test, condition, other_condition), x))
    number += [(scope.where(test, FALSE, condition), x) for condition, x in others.values()]
    return varying(number)


def varying(number: Number) -> Number:
    """The same number, less what holds only for one way of reaching it."""
    cases = [(own, Bool(*x[:2]) if type(x) is Bool else x) for own, x in number]
    return [(own, x._replace(origin=x.origin._replace(literal=None))) for own, x in cases]


def as_one_float(scope: Scope, number: Number) -> Number:
    """For a step that would convert an integer anyway, and then need not be made for each case."""
    kinds = {type(x) for _, x in number}
    if len(number) < 2 or Float not in kinds or Typed in kinds:
        return number
    origin = next(x.origin for _, x in number if type(x) is Float)
    type_ = "f4" if is_single_precision(origin) else "f8"
    cases = [(condition, pythons.as_int(scope, x)) for condition, x in number]
    # Whether a float32 holds an integer must not depend on what a plan assumes.
    if any(type(x) is Int and type_ == "f4" and x.origin.like is not None for _, x in cases):
        return number
    if not all(type(x) is Float or floats.is_exact_in(x, type_) for _, x in cases):
        return number
    return merged(scope, [(c, Float(floats.node_of(scope, x, type_), origin)) for c, x in cases])
