"""The rules for Python's operators and functions, on Python's own numbers."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ufuncs._compose import operations
from ufuncs._compose.calling import Status
from ufuncs._compose.lowering import floats, integers
from ufuncs._compose.lowering.scope import FALSE, Scope
from ufuncs._compose.lowering.values import (
    DOUBLE,
    INT64,
    MOST,
    SINGLE,
    Bool,
    Float,
    Int,
    Origin,
    is_single_precision,
    promoted,
)
from ufuncs._core import libm
from ufuncs._engine.typing import ufuncs
from ufuncs._engine.typing.borrowed import call_loop
from ufuncs._engine.typing.graph import DType, Value
from ufuncs._operations import DIVIDED_BY_ZERO, INVALID, OVERFLOWED

_ON_INTEGERS: dict[str, Callable[..., Int]] = {
    **{"add": integers.add, "sub": integers.subtract, "mul": integers.multiply},
    **{"floordiv": integers.divide, "mod": functools.partial(integers.divide, op="remainder")},
    **{op: functools.partial(integers.on_bits, op=f"bitwise_{op}") for op in ("and", "or", "xor")},
    **{"lshift": integers.shift_left, "rshift": integers.shift_right, "pow": integers.power},
    **{"neg": integers.negative, "abs": integers.absolute, "invert": integers.invert},
    "pos": lambda scope, x: x,
}
_MAY_OVERFLOW = {"exp", "exp2", "expm1", "sinh", "cosh", "pow"}
_WHOLE = Origin(is_whole=True)


def as_int(scope: Scope, x: Any) -> Any:
    """A bool as an integer, and any other number as it is."""
    if type(x) is not Bool:
        return x
    literal = None if x.origin.literal is None else int(x.origin.literal)
    return integers.of_truth(scope, x.node)._replace(origin=x.origin._replace(literal=literal))


def index(scope: Scope, x: Any) -> Int:
    if type(x) is Float:
        raise TypeError("'float' object cannot be interpreted as an integer")
    return as_int(scope, x)  # type: ignore[no-any-return]


def truth(scope: Scope, x: Any) -> int:
    if type(x) is Int:
        return integers.is_nonzero(scope, integers.exact(scope, x))
    return x.node if type(x) is Bool else scope.converted(x.node, "b1")


def _integer_origin(scope: Scope, op: str, args: list[Any]) -> Origin:
    """On arrays, bools count in the inputs' dtype among themselves, and in int64 with constants."""
    like = promoted([x.origin.like for x in args])
    if like is not None and like.kind == "b":
        has_constant = any(x.origin.like is None for x in args)
        like = INT64 if has_constant else scope.context.common
    terms = args[:1] if op in ("lshift", "rshift", "pow") else args
    own = frozenset[int]().union(*[x.origin.own for x in terms])
    return Origin(like, own, op in operations.ON_BITS or any(x.origin.is_whole for x in args))


def _float_origin(args: list[Any]) -> Origin:
    like = promoted([x.origin.like for x in args])
    return Origin(like if like is None or like == SINGLE else DOUBLE)


def operator(scope: Scope, op: str, *operands: Any) -> Any:
    if all(type(x) is Bool for x in operands) and op in ("and", "or", "xor", "invert"):
        logic: Any = {"and": scope.both, "or": scope.either, "xor": scope.differ}
        node = logic.get(op, scope.negated)(*[x.node for x in operands])
        return Bool(node, Origin(promoted([x.origin.like for x in operands])))
    args = [as_int(scope, x) for x in operands]
    if op in operations.COMPARISONS:
        return Bool(compare(scope, op, *args))
    are_integers = all(type(x) is Int for x in args)
    is_reciprocal = op == "pow" and (args[1].origin.literal or 0) < 0
    if are_integers and op != "truediv" and not is_reciprocal:
        return _ON_INTEGERS[op](scope, *args)._replace(origin=_integer_origin(scope, op, args))
    if op in operations.ON_BITS:
        raise TypeError(f"the operator {op} takes no float")
    origin = _float_origin(args)
    type_ = "f4" if is_single_precision(origin) else "f8"
    if are_integers and op == "truediv":
        return Float(scope.converted(floats.ratio(scope, *args), type_), origin)
    nodes = [floats.node_of(scope, x, type_) for x in args]
    name = operations.OPERATORS[op].__name__
    if op == "pow":
        return Float(floats.power(scope, nodes[0], nodes[1], args[1].origin.literal), origin)
    if op in ("truediv", "floordiv", "mod"):
        return Float(floats.divide(scope, name, *nodes), origin)
    return Float(nodes[0] if op == "pos" else scope.op(name, *nodes), origin)


def compare(scope: Scope, op: str, a: Any, b: Any) -> int:
    if op in ("gt", "ge"):
        op, a, b = op.replace("g", "l"), b, a
    if op == "ne":
        return scope.negated(compare(scope, "eq", a, b))
    if Float in (type(a), type(b)):
        return floats.compare(scope, operations.OPERATORS[op].__name__, a, b)
    for own, sign in ((a, 1), (b, -1)):
        if abs(own.origin.literal or 0) > MOST:
            integers.exact(scope, b if own is a else a)
            return int(op != "eq" and sign * own.origin.literal < 0)
    a, b = integers.exact(scope, a), integers.exact(scope, b)
    if op == "eq":
        return integers.equal(scope, a, b)
    return integers.less(scope, a, b) if op == "lt" else scope.negated(integers.less(scope, b, a))


def _whole(x: Int, source: Any) -> Int:
    """An integer that one of Python's functions has made."""
    own = source.origin.own if type(source) is Int else frozenset()
    return x._replace(origin=_WHOLE._replace(own=own))


def released(scope: Scope, x: Int) -> Int:
    """One of NumPy's integers has become Python's, and so is not held to a narrow dtype."""
    like, common = x.origin.like, scope.context.common
    if like is None or like.kind in "bf" or (like != common and _has_room(common, like)):
        return _whole(x, x)
    return x


def _has_room(common: DType, like: DType) -> bool:
    return common.kind == "f" or np.can_cast(like, common)


def _rounding(scope: Scope, op: str, x: Any, digits: Any = None) -> Any:
    x = as_int(scope, x)
    if digits is not None:
        digits = index(scope, digits)
        if type(x) is Float:
            return Float(floats.rounded(scope, floats.node_of(scope, x), digits))
        if digits.constant is not None and -19 <= digits.constant < 0:
            return _whole(_nearest_multiple(scope, x, 10**-digits.constant), x)
        if digits.low < 0:
            return _whole(_integer_by_python(scope, round, x, digits), x)
    if type(x) is Int:
        return released(scope, x)
    name = {"round": "rint", "math.floor": "floor", "math.ceil": "ceil"}.get(op)
    return _whole(floats.to_int(scope, scope.op(name, x.node) if name else x.node), x)


def _nearest_multiple(scope: Scope, x: Int, even_unit: int) -> Int:
    """A tie goes to the even multiple. Only the last sum can overflow, and that is the result."""
    unit, half, one = [integers.constant(scope, n) for n in (even_unit, even_unit // 2, 1)]
    x = integers.exact(scope, x)
    rest = integers.divide(scope, x, unit, "remainder")
    parity = integers.on_bits(scope, integers.divide(scope, x, unit), one, "bitwise_and")
    goes_up = integers.less(scope, half, integers.add(scope, rest, parity))
    steps = integers.subtract(scope, unit, rest), integers.negative(scope, rest)
    return integers.add(scope, x, integers.select(scope, goes_up, *steps))


def _integer_by_python(scope: Scope, function: Callable[..., object], *args: Any) -> Int:
    nodes = [floats.argument(scope, index(scope, x)) for x in args]
    scope.cut()  # an argument that a rejected element has spoilt could take for ever
    node, status = floats.by_python(scope, function, nodes, "Q")
    scope.report(scope.by("equal", status, Status.TOO_LARGE), integers.too_large([scope.place]))
    negative = scope.by("equal", status, Status.NEGATIVE)
    return Int(node, -MOST, MOST, negative, origin=_WHOLE)


def _on_integers(scope: Scope, op: str, *args: Any) -> Int:
    if op in ("bit_length", "bit_count"):
        if type(args[0]) is Float:
            raise AttributeError(f"'float' object has no attribute {op!r}")
        return _whole(integers.count_ones(scope, index(scope, args[0]), op == "bit_length"), None)
    if op == "index":
        return _rounding(scope, op, index(scope, args[0]))  # type: ignore[no-any-return]
    function = pow if op == "modular_pow" else getattr(math, op.removeprefix("math."))
    return _integer_by_python(scope, function, *args)


def _fsum(*terms: float) -> float:
    return math.fsum(terms)


def _of_math(scope: Scope, op: str, *operands: Any) -> Any:
    name, args = op.removeprefix("math."), [as_int(scope, x) for x in operands]
    nodes = [floats.node_of(scope, x) for x in args[: 1 if name == "ldexp" else None]]
    if op in operations.FROM_PYTHON:
        nodes += [floats.argument(scope, index(scope, x)) for x in args[len(nodes) :]]
        return Float(
            floats.by_python(scope, _fsum if name == "fsum" else vars(math)[name], nodes)[0]
        )
    if op in operations.FROM_LIBM or name == "sqrt":
        return Float(_from_libm(scope, name, nodes))
    with scope.silent():
        results = ufuncs.call(scope, vars(np)[name], [Value(x, DOUBLE, 1) for x in nodes])
    if name == "frexp":
        # C leaves the exponent of an infinity or a NaN open, and Python makes it 0.
        fraction, exponent = [x.node for x in results]
        zero = scope.constant(scope.type_of(exponent), 0)
        exponent = scope.where(floats.is_finite(scope, *nodes), exponent, zero)
        return Float(fraction), integers.of_node(scope, exponent, _WHOLE)
    made = [Bool(x.node) if x.dtype.kind == "b" else Float(x.node) for x in results]
    return made[0] if len(made) == 1 else tuple(made)


def _from_libm(scope: Scope, name: str, nodes: list[int]) -> int:
    """Python raises where a NaN or an infinity comes of ordinary arguments."""
    muted = (INVALID | DIVIDED_BY_ZERO) * ("ValueError" in scope.caught)
    with scope.muting(muted | OVERFLOWED * ("OverflowError" in scope.caught)):
        if name == "sqrt":
            result = scope.op("sqrt", *nodes)
        else:
            loop = [DOUBLE] * (len(nodes) + 1)
            [result] = call_loop(scope, libm.UFUNCS[name], nodes, loop, may_raise=False)
    if scope.caught:
        had_nan = functools.reduce(scope.either, [floats.is_nan(scope, x) for x in nodes])
        is_invalid = scope.both(floats.is_nan(scope, result), scope.negated(had_nan))
        is_large = scope.both(floats.is_infinite(scope, result), floats.is_finite(scope, *nodes))
        overflows = FALSE
        if name in _MAY_OVERFLOW:
            overflows = scope.both(is_large, scope.by("not_equal", nodes[0], 0))
        scope.excuse(scope.either(is_invalid, scope.differ(is_large, overflows)), ValueError)
        scope.excuse(overflows, OverflowError)
    return result


def _float(scope: Scope, op: str, x: Any) -> Float:
    return Float(floats.node_of(scope, as_int(scope, x)))


_GROUPS: list[tuple[Iterable[str], Callable[..., Any]]] = [
    (operations.OPERATORS, operator),
    (operations.FLOAT_FUNCTIONS | operations.FLOAT_TESTS, _of_math),
    (operations.ROUNDINGS, _rounding),
    (operations.ON_INTEGERS, _on_integers),
    (["float"], _float),
    (["bool"], lambda scope, op, x: Bool(truth(scope, x))),
]
RULES = {op: rule for ops, rule in _GROUPS for op in ops}
