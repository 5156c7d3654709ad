"""Interval arithmetic: the least and the greatest value that an integer node can take."""

import operator
from collections.abc import Callable, Sequence

from ufuncs._engine.ir.typed import Node
from ufuncs._engine.ir.types import FLOATS, RANGE, SIZE, Bounds, fits, wrapped


def _corners(function: Callable[[int, int], int], a: Bounds, b: Bounds) -> Bounds:
    """The bounds of a function that is monotonic in each operand, whatever the other is."""
    values = [function(x, y) for x in a for y in b]
    return min(values), max(values)


def _is_one_value(a: Bounds) -> bool:
    return a[0] == a[1]


def _any_bits(a: Bounds, b: Bounds) -> Bounds:
    """All numbers that have no more bits than the operands, and a sign only if one of them has."""
    limit = 1 << max(a[1], b[1], ~a[0], ~b[0], 0).bit_length()
    return (0 if a[0] >= 0 and b[0] >= 0 else -limit), limit - 1


def _and(a: Bounds, b: Bounds) -> Bounds:
    """The result is neither negative nor greater than an operand that is not negative."""
    if _is_one_value(a) and _is_one_value(b):
        return a[0] & b[0], a[0] & b[0]
    highs = [high for low, high in (a, b) if low >= 0]
    return (0, min(highs)) if highs else _any_bits(a, b)


def _or(a: Bounds, b: Bounds) -> Bounds:
    """If neither operand is negative, the result lies between the greater and their sum."""
    if _is_one_value(a) and _is_one_value(b):
        return a[0] | b[0], a[0] | b[0]
    low, high = _any_bits(a, b)
    return (max(a[0], b[0]), min(high, a[1] + b[1])) if low == 0 else (low, high)


def _xor(a: Bounds, b: Bounds) -> Bounds:
    if _is_one_value(a) and _is_one_value(b):
        return a[0] ^ b[0], a[0] ^ b[0]
    return _any_bits(a, b)


def _floor_divide(a: Bounds, b: Bounds) -> Bounds:
    """A zero divisor gives 0, and no quotient is further from 0 than its dividend."""
    if b[0] > 0 or b[1] < 0:
        return _corners(operator.floordiv, a, b)
    if b[0] == 0:  # no divisor is negative, so no sign changes
        return min(a[0], 0), max(a[1], 0)
    magnitude = max(-a[0], a[1])
    return -magnitude, magnitude


def _remainder(a: Bounds, b: Bounds) -> Bounds:
    """A remainder lies between 0 and the divisor, and exceeds no dividend that is not negative."""
    low, high = min(b[0] + 1, 0), max(b[1] - 1, 0)
    return low, (min(high, a[1]) if a[0] >= 0 else high)


# The bounds of a truth value say whether it must be true, and whether it may be.


def _less(a: Bounds, b: Bounds) -> Bounds:
    return int(a[1] < b[0]), int(a[0] < b[1])


def _equal(a: Bounds, b: Bounds) -> Bounds:
    return int(a == b and _is_one_value(a)), int(a[0] <= b[1] and b[0] <= a[1])


def _not(a: Bounds) -> Bounds:
    return 1 - a[1], 1 - a[0]


# Each gives the bounds of the exact result, before it wraps.
_RULES: dict[str, Callable[..., Bounds]] = {
    "cast": lambda a: a,
    "add": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "subtract": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "multiply": lambda a, b: _corners(operator.mul, a, b),
    "negative": lambda a: (-a[1], -a[0]),
    "absolute": lambda a: (max(a[0], -a[1], 0), max(-a[0], a[1])),
    "invert": lambda a: (~a[1], ~a[0]),
    "bitwise_and": _and,
    "bitwise_or": _or,
    "bitwise_xor": _xor,
    "floor_divide": _floor_divide,
    "remainder": _remainder,
    "minimum": lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    "maximum": lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
    "where": lambda _, a, b: (min(a[0], b[0]), max(a[1], b[1])),
    "count_ones": lambda a: (0, 64 if a[0] < 0 else a[1].bit_length()),
    "less": _less,
    "less_equal": lambda a, b: _not(_less(b, a)),
    "equal": _equal,
    "not_equal": lambda a, b: _not(_equal(a, b)),
}
_SHIFTS = {"left_shift": operator.lshift, "right_shift": operator.rshift}


def exact_bounds(op: str, *operands: Bounds) -> Bounds:
    """For integers of any size."""
    return _RULES[op](*operands)


def unwrapped_bounds(op: str, type_: str, operands: Sequence[Node]) -> Bounds | None:
    """The bounds of the exact result. None if an operand is a float, or there is no rule."""
    known = [operand.bounds for operand in operands if operand.bounds]
    if len(known) < len(operands):
        return None
    if op in _SHIFTS:
        # A count that is negative, or beyond the width, does what the width itself does.
        width, (least, most) = 8 * SIZE[type_], known[1]
        counts = (min(least, width), min(most, width)) if least >= 0 else (0, width)
        return _corners(_SHIFTS[op], known[0], counts)
    return exact_bounds(op, *known) if op in _RULES else None


def bounds_of(op: str, type_: str, operands: Sequence[Node]) -> Bounds | None:
    """The bounds of the result once it has wrapped to its type, or None for a float."""
    if type_ in FLOATS:
        return None
    exact = unwrapped_bounds(op, type_, operands)
    if exact is None:
        return RANGE[type_]
    if fits(exact, type_):
        return exact
    # Values that all wrap the same number of times stay in order.
    low = wrapped(exact[0], type_)
    moved = low, low + exact[1] - exact[0]
    return moved if fits(moved, type_) else RANGE[type_]
