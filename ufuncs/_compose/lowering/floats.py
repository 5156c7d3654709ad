"""Python's floats, and the ways between them and its integers."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._compose.calling import Status, calling
from ufuncs._compose.lowering import integers
from ufuncs._compose.lowering.scope import FALSE, Scope
from ufuncs._compose.lowering.values import MOST, Float, Int, is_single_precision
from ufuncs._engine.ir.types import from_bits
from ufuncs._engine.typing import functions
from ufuncs._engine.typing.borrowed import call_loop
from ufuncs._engine.typing.graph import Value
from ufuncs._operations import OVERFLOWED

EXACT = {"f4": 2**24, "f8": 2**53}  # each holds every integer up to this magnitude
_calling = functools.cache(calling)


def is_exact_in(x: Int, type_: str) -> bool:
    return x.lost == FALSE and max(-x.low, x.high) <= EXACT[type_]


def node_of(scope: Scope, x: Int | Float, type_: str = "f8") -> int:
    """Rounded to nearest."""
    if x.origin.literal is not None and (type_ == "f8" or abs(x.origin.literal) < 3e38):
        return scope.number(type_, float(x.origin.literal))
    if isinstance(x, Float):
        return scope.converted(x.node, type_)
    x = integers.exact(scope, x)
    if x.constant is not None:
        return scope.number(type_, x.constant)
    if not x.is_wide:
        size = scope.nodes[x.node].size
        is_signed = x.low < 0 or x.high < 2 ** (8 * size - 1)
        return scope.converted(scope.converted(x.node, f"{'i' if is_signed else 'u'}{size}"), type_)
    size = scope.converted(integers.magnitude(scope, x), type_)
    return scope.where(integers.is_negative(scope, x), scope.op("negative", size), size)


def is_nan(scope: Scope, x: int) -> int:
    return scope.op("not_equal", x, x)


def is_infinite(scope: Scope, x: int) -> int:
    return scope.by("equal", scope.op("absolute", x), np.inf)


def is_finite(scope: Scope, *nodes: int) -> int:
    tests = [scope.by("less", scope.op("absolute", x), np.inf) for x in nodes]
    return functools.reduce(scope.both, tests)


def _truncated(scope: Scope, x: int) -> Int:
    """It may be anything unless the magnitude is under 2^64."""
    with scope.silent():
        size = scope.converted(scope.op("absolute", x), "u8")
    return integers.with_sign(scope, size, scope.by("less", x, 0), (-MOST, MOST))


def to_int(scope: Scope, x: int) -> Int:
    size = scope.op("absolute", x)
    if assumptions := scope.context.assumptions:
        scope.context.has_used_limit, limit = True, assumptions.limit
        scope.assume(scope.negated(scope.by("less", size, limit)))
        with scope.silent():
            narrow = limit < 2**31 and scope.type_of(x) == "f4"
            return Int(scope.converted(x, "i4" if narrow else "i8"), 1 - limit, limit - 1)
    scope.fail(is_nan(scope, x), ValueError, "cannot convert float NaN to integer")
    scope.fail(is_infinite(scope, x), OverflowError, "cannot convert float infinity to integer")
    is_large = scope.op("less_equal", scope.number(scope.type_of(x), 2.0**64), size)
    scope.report(is_large, integers.too_large([scope.place]))
    return _truncated(scope, x)


def compare(scope: Scope, op: str, a: Int | Float, b: Int | Float) -> int:
    """`op` is "less", "less_equal" or "equal". As in Python, an integer is not rounded first."""
    whole = a if isinstance(a, Int) else b if isinstance(b, Int) else None
    likes = [x.origin for x in (a, b) if isinstance(x, Float) and x.origin.like is not None]
    is_single = bool(likes) and all(map(is_single_precision, likes))
    for type_ in ("f4", "f8")[not is_single :]:
        if whole is None or is_exact_in(whole, type_):
            with scope.silent():
                return scope.op(op, node_of(scope, a, type_), node_of(scope, b, type_))
    assert whole is not None
    x, y = node_of(scope, a), node_of(scope, b)
    other = y if whole is a else x
    # Rounding keeps the order, so only a tie is in doubt, and then the float is a whole number.
    if (literal := whole.origin.literal) is not None:
        pair = (literal, float(literal)) if whole is a else (float(literal), literal)
        in_tie = int(
            getattr(operator, {"less": "lt", "less_equal": "le", "equal": "eq"}[op])(*pair)
        )
    else:
        own, tied = integers.exact(scope, whole), _truncated(scope, other)
        first, second = (own, tied) if whole is a else (tied, own)
        in_tie = FALSE if op == "less" else integers.equal(scope, first, second)
        in_tie = scope.either(
            in_tie, FALSE if op == "equal" else integers.less(scope, first, second)
        )
        for edge, float_is_greater in ((2.0**64, True), (-(2.0**64), False)):
            answer = op != "equal" and float_is_greater == (whole is a)
            in_tie = scope.where(scope.by("equal", other, edge), int(answer), in_tie)
    return scope.where(scope.op("equal", x, y), in_tie, scope.op(op, x, y))


def select(scope: Scope, test: int, yes: int, no: int) -> int:
    """``max(x, c)`` and ``min(x, c)`` are NumPy's maximum and minimum, for a constant c.

    Those keep a NaN, and take the second of equal values, unless they tell the zeros apart.
    """
    node, bits = scope.nodes[test], scope.value_of(yes)
    if node.op == "less" and bits is not None and yes != no and {*node.args} == {yes, no}:
        bound = from_bits(bits, scope.type_of(yes))
        if bound == bound and (bound or not functions.orders_zeros()):
            return scope.op("minimum" if node.args[0] == yes else "maximum", yes, no)
    return scope.where(test, yes, no)


def divide(scope: Scope, op: str, x: int, y: int) -> int:
    if "ZeroDivisionError" in scope.caught:
        scope.excuse(scope.by("equal", y, 0), ZeroDivisionError)
    return scope.op(op, x, y)


def ratio(scope: Scope, a: Int, b: Int) -> int:
    """Python rounds the exact ratio, so it is asked wherever an operand is no exact double."""
    scale = b.origin.literal or 0
    if scale > 0 and not scale & (scale - 1):  # it changes only the exponent
        return scope.op("divide", node_of(scope, a), node_of(scope, b))
    a, b = integers.exact(scope, a), integers.exact(scope, b)
    quotient = divide(scope, "divide", node_of(scope, a), node_of(scope, b))
    limits = -EXACT["f8"], EXACT["f8"]
    is_large = scope.either(*[integers.is_outside(scope, x, limits) for x in (a, b)])
    if (is_large := scope.both(is_large, integers.is_nonzero(scope, b))) == FALSE:
        return quotient
    if scope.context.assumptions:
        scope.assume(is_large)
        return quotient
    with scope.guarded(is_large):
        size, _ = by_python(scope, operator.truediv, [integers.magnitude(scope, x) for x in (a, b)])
    signs_differ = scope.differ(integers.is_negative(scope, a), integers.is_negative(scope, b))
    return scope.where(
        is_large, scope.where(signs_differ, scope.op("negative", size), size), quotient
    )


def power(scope: Scope, x: int, y: int, literal: Any) -> int:
    """As NumPy's ``**``, with its shortcuts for some constant exponents."""
    dtype = np.dtype(scope.type_of(x))
    if "ZeroDivisionError" in scope.caught:
        is_reciprocal = scope.both(scope.by("less", y, 0), is_finite(scope, y))
        scope.excuse(scope.both(scope.by("equal", x, 0), is_reciprocal), ZeroDivisionError)
    exponent = Value(y, dtype, 1) if literal is None else float(literal)
    is_told = "OverflowError" in scope.caught
    with scope.muting(OVERFLOWED * is_told):
        result = functions.power(scope, Value(x, dtype, 1), exponent).node
    if is_told:
        overflows = scope.both(is_infinite(scope, result), is_finite(scope, x, y))
        scope.excuse(scope.both(overflows, scope.by("not_equal", x, 0)), OverflowError)
    return result


def by_python(
    scope: Scope, function: Callable[..., object], nodes: list[int], result: str = "d"
) -> tuple[int, int]:
    """Calls one of Python's functions for each element. Returns its result and the status."""
    codes = "".join([{"f8": "d", "i8": "q", "u8": "Q"}[scope.type_of(x)] for x in nodes]) + result
    loop = [np.dtype(code) for code in codes + "B"]
    value, status = call_loop(scope, _calling(function, codes), nodes, loop, may_raise=True)
    scope.fail(scope.by("equal", status, Status.VALUE_ERROR), ValueError, "math domain error")
    scope.fail(scope.by("equal", status, Status.OVERFLOW_ERROR), OverflowError, "math range error")
    return value, status


def rounded(scope: Scope, x: int, digits: Int) -> int:
    """``round(x, digits)``, which rounds the exact decimal value.

    The scaled value is within 2^-13 of the exact one, so unless it is that near a tie, it rounds to
    the same whole number. That and the scale are exact, so their ratio is the nearest double.
    """
    quick, is_settled = x, FALSE
    if digits.constant is not None and 0 <= digits.constant <= 22:
        with scope.silent():
            scaled = scope.by("multiply", x, 10.0**digits.constant)
            whole = scope.op("rint", scaled)
            distance = scope.op("absolute", scope.op("subtract", scaled, whole))
            quick = scope.by("divide", whole, 10.0**digits.constant)
        is_small = scope.by("less", scope.op("absolute", scaled), 2.0**40)
        is_settled = scope.both(is_small, scope.by("less", distance, 0.5 - 2.0**-12))
    with scope.guarded(scope.negated(is_settled)):
        slow, _ = by_python(scope, round, [x, argument(scope, digits)])
    return scope.where(is_settled, quick, slow)


def argument(scope: Scope, x: Int) -> int:
    """An integer as `by_python` takes it."""
    x = integers.exact(scope, x)
    if x.low >= 0:
        return integers.bits(scope, x)
    scope.report(
        integers.is_outside(scope, x, (-(2**63), 2**63 - 1)), integers.too_large([scope.place])
    )
    return scope.converted(x.node, "i8")
