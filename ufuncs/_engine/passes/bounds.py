"""The least and greatest value that an integer node can take."""

from collections.abc import Callable, Sequence

from ufuncs._engine.ir.program import RANGE, SIZE, Bounds, Node, wrapped


def _corners(function: Callable[[int, int], int], a: Bounds, b: Bounds) -> Bounds:
    values = [function(x, y) for x in a for y in b]
    return min(values), max(values)


def _any_bits(a: Bounds, b: Bounds) -> Bounds:
    """All numbers with no more bits than the operands have."""
    top = 1 << max(a[1], b[1], ~a[0], ~b[0], 0).bit_length()
    return 0 if a[0] >= 0 and b[0] >= 0 else -top, top - 1


def _and(a: Bounds, b: Bounds) -> Bounds:
    if a[0] == a[1] and b[0] == b[1]:
        return a[0] & b[0], a[0] & b[0]
    highs = [high for low, high in (a, b) if low >= 0]
    return (0, min(highs)) if highs else _any_bits(a, b)


def _or(a: Bounds, b: Bounds) -> Bounds:
    if a[0] == a[1] and b[0] == b[1]:
        return a[0] | b[0], a[0] | b[0]
    low, high = _any_bits(a, b)
    return (max(a[0], b[0]), min(high, a[1] + b[1])) if low == 0 else (low, high)


def _xor(a: Bounds, b: Bounds) -> Bounds:
    return (a[0] ^ b[0],) * 2 if a[0] == a[1] and b[0] == b[1] else _any_bits(a, b)


def _floor_divide(a: Bounds, b: Bounds) -> Bounds:
    if b[0] > 0 or b[1] < 0:
        return _corners(int.__floordiv__, a, b)
    most = max(-a[0], a[1])
    return (min(a[0], 0), max(a[1], 0)) if b[0] == 0 else (-most, most)


def _remainder(a: Bounds, b: Bounds) -> Bounds:
    high = max(b[1] - 1, 0)
    return min(b[0] + 1, 0), min(high, a[1]) if a[0] >= 0 else high


def _less(a: Bounds, b: Bounds) -> Bounds:
    return int(a[1] < b[0]), int(a[0] < b[1])


def _equal(a: Bounds, b: Bounds) -> Bounds:
    return int(a[0] == a[1] == b[0] == b[1]), int(a[0] <= b[1] and b[0] <= a[1])


def _not(a: Bounds) -> Bounds:
    return 1 - a[1], 1 - a[0]


# The bounds of the true result, before it wraps.
_RULES: dict[str, Callable[..., Bounds]] = {
    "cast": lambda a: a,
    "add": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "subtract": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "multiply": lambda a, b: _corners(int.__mul__, a, b),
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
_SHIFTS = {"left_shift": int.__lshift__, "right_shift": int.__rshift__}


def unwrapped_bounds(op: str, type_: str, operands: Sequence[Node]) -> Bounds | None:
    """Those of the true result, if there is a rule for them."""
    known = [operand.bounds for operand in operands if operand.bounds]
    if len(known) < len(operands):
        return None
    if op in _SHIFTS:
        width, (least, most) = 8 * SIZE[type_], known[1]
        counts = (min(least, width), min(most, width)) if least >= 0 else (0, width)
        return _corners(_SHIFTS[op], known[0], counts)
    return _RULES[op](*known) if op in _RULES else None


def bounds_of(op: str, type_: str, operands: Sequence[Node]) -> Bounds | None:
    """None for a float."""
    whole = RANGE.get(type_)
    unwrapped = whole and unwrapped_bounds(op, type_, operands)
    if not whole or not unwrapped:
        return whole
    low, high = unwrapped
    if whole[0] <= low and high <= whole[1]:
        return low, high
    # Values that all wrap the same number of times stay in order.
    start = wrapped(low, type_)
    return (start, start + high - low) if start + high - low <= whole[1] else whole
