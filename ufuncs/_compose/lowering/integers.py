"""Python's integers, exact to a magnitude of 64 bits.

Where its bounds fit one of the engine's types, an `Int` is just a node of such a type, and needs no
check. Otherwise it is *wide*: the node has its low 64 bits, and `negative` the sign.

A sum or product may be too large even for that. It is then `lost`, and its bounds and sign mean
nothing, but its `valid` low bits are still right. That is an error only once the whole value is
needed, so a mask can still take those bits. `places` are the lines on which it may have been lost.
"""

from collections.abc import Iterable

from ufuncs._compose.lowering.scope import FALSE, TRUE, Failure, Scope
from ufuncs._compose.lowering.values import MOST, Int, Origin
from ufuncs._compose.script import ErrorType
from ufuncs._engine.ir.types import RANGE, Bounds, fits
from ufuncs._engine.passes.bounds import exact_bounds

_TYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8")
_MOST_PLACES = 3


def type_for(bounds: Bounds, least_size: int = 1) -> str | None:
    low, high = bounds
    for type_ in _TYPES[2 * (least_size.bit_length() - 1) :]:
        if RANGE[type_][0] <= low and high <= RANGE[type_][1]:
            return type_
    return None


def _shared_type(scope: Scope, bounds: Bounds, *operands: Int) -> str | None:
    """It is no narrower than an operand, since changing width costs more than it saves."""
    if any(x.lost != FALSE for x in operands):
        return None
    types = [scope.type_of(x.node) for x in operands if x.constant is None]
    widest = max(types, key=lambda type_: type_[1], default="i1")
    return widest if fits(bounds, widest) else type_for(bounds, int(widest[1]))


def _hull(*operands: Int) -> Bounds:
    return min([x.low for x in operands]), max([x.high for x in operands])


def _bounds(op: str, *operands: Int) -> Bounds:
    return exact_bounds(op, *[(x.low, x.high) for x in operands])


def _apply(scope: Scope, op: str, type_: str, bounds: Bounds, *operands: Int) -> Int:
    node = scope.op(op, *[scope.converted(x.node, type_) for x in operands])
    return constant(scope, bounds[0]) if bounds[0] == bounds[1] else Int(node, *bounds)


def constant(scope: Scope, value: int) -> Int:
    held = min(max(value, -MOST), MOST)
    node = scope.constant(type_for((value, value)) or "u8", value)
    if held == value:
        return Int(node, held, held, int(value < 0))
    return Int(node, held, held, int(value < 0), TRUE, places=frozenset([scope.place]))


def of_truth(scope: Scope, truth: int) -> Int:
    return constant(scope, truth) if truth <= TRUE else Int(scope.converted(truth, "u1"), 0, 1)


def of_node(scope: Scope, node: int, origin: Origin) -> Int:
    return Int(node, *RANGE[scope.type_of(node)], origin=origin)


def bits(scope: Scope, x: Int) -> int:
    return scope.converted(x.node, "u8")


def is_negative(scope: Scope, x: Int) -> int:
    if x.low >= 0 or x.high < 0:
        return int(x.high < 0)
    if x.is_wide:
        return x.negative
    return scope.by("less", scope.converted(x.node, f"i{scope.nodes[x.node].size}"), 0)


def _negated_if(scope: Scope, test: int, node: int) -> int:
    return node if test == FALSE else scope.where(test, scope.op("negative", node), node)


def magnitude(scope: Scope, x: Int) -> int:
    if x.constant is not None:
        return scope.constant("u8", abs(x.constant))
    if x.low < 0 and not x.is_wide:
        return scope.converted(scope.op("absolute", scope.converted(x.node, "i8")), "u8")
    return _negated_if(scope, is_negative(scope, x), bits(scope, x))


def with_sign(scope: Scope, size: int, sign: int, bounds: Bounds) -> Int:
    """The integer of this magnitude, which is negative where `sign` is true, unless it is 0."""
    negative = scope.both(sign, scope.by("not_equal", size, 0))
    return Int(_negated_if(scope, sign, size), *bounds, negative)


def _widely(
    scope: Scope, node: int, bounds: Bounds, negative: int, overflows: int, *operands: Int
) -> Int:
    """A result in 65 bits, of which the least value has no magnitude that can be held."""
    low, high = bounds
    lost, places = FALSE, frozenset[str]().union(*[x.places for x in operands])
    if low < -MOST:
        lost = scope.both(negative, scope.by("equal", node, 0))
    if low < -MOST or high > MOST:
        lost = scope.either(lost, overflows)
        places |= {scope.place} if len(places) < _MOST_PLACES else set()
    for x in operands:
        lost = scope.either(lost, x.lost)
    low, high = [min(max(bound, -MOST), MOST) for bound in bounds]
    return Int(node, low, high, negative, lost, min([x.valid for x in operands]), places)


def too_large(places: Iterable[str]) -> Failure:
    message = (
        f"an integer needs more than 64 bits ({' or '.join(sorted(places))}); "
        "mask its high bits off, as in `x & 0xFFFFFFFF`, or compute with floats"
    )
    return Failure(ErrorType.of(OverflowError), (message,), "")


def exact(scope: Scope, x: Int) -> Int:
    if x.lost == FALSE:
        return x
    scope.report(x.lost, too_large(x.places or [scope.place]))
    return x._replace(lost=FALSE, valid=64, places=frozenset())


def is_outside(scope: Scope, x: Int, bounds: Bounds) -> int:
    """For an exact integer."""
    low, high = bounds
    if x.is_wide and fits(bounds, "i8"):
        signed = scope.converted(x.node, "i8")
        has_wrapped = scope.differ(x.negative, scope.by("less", signed, 0))
        return scope.either(has_wrapped, is_outside(scope, Int(signed, *RANGE["i8"]), bounds))
    if x.low < low <= high < x.high and not x.is_wide:  # one test will do, if the difference wraps
        offset = scope.by("subtract", scope.converted(x.node, f"u{scope.nodes[x.node].size}"), low)
        return scope.op("less", scope.constant(scope.type_of(offset), high - low), offset)
    below, above = less(scope, x, constant(scope, low)), less(scope, constant(scope, high), x)
    return scope.either(below, above)


def within(x: Int, bounds: Bounds) -> Int:
    """The same integer, once it is known to lie within the bounds."""
    low, high = [min(max(bound, bounds[0]), bounds[1]) for bound in (x.low, x.high)]
    return x._replace(low=low, high=high, lost=FALSE, valid=64, places=frozenset())


def add(scope: Scope, a: Int, b: Int, op: str = "add") -> Int:
    if type_ := _shared_type(scope, bounds := _bounds(op, a, b), a, b):
        return _apply(scope, op, type_, bounds, a, b)
    x, y = bits(scope, a), bits(scope, b)
    node = scope.op(op, x, y)
    carry = scope.op("less", node, x) if op == "add" else scope.op("less", x, y)
    own, other = is_negative(scope, a), is_negative(scope, b)
    negative = scope.differ(scope.differ(own, other), carry)
    # As in any two's complement, it overflows if terms of one sign give the other.
    signs_differ = scope.differ(own, other)
    may_overflow = scope.negated(signs_differ) if op == "add" else signs_differ
    overflows = scope.both(may_overflow, scope.differ(negative, own))
    return _widely(scope, node, bounds, negative, overflows, a, b)


def subtract(scope: Scope, a: Int, b: Int) -> Int:
    return add(scope, a, b, "subtract")


def negative(scope: Scope, x: Int) -> Int:
    if type_ := _shared_type(scope, bounds := (-x.high, -x.low), x):
        return _apply(scope, "negative", type_, bounds, x)
    return subtract(scope, constant(scope, 0), x)


def absolute(scope: Scope, x: Int) -> Int:
    x = exact(scope, x)
    if x.low >= 0:
        return x
    if x.is_wide:
        return Int(magnitude(scope, x), *_bounds("absolute", x))
    size = scope.nodes[x.node].size
    node = scope.op("absolute", scope.converted(x.node, f"i{size}"))
    return Int(scope.converted(node, f"u{size}"), *_bounds("absolute", x))


def multiply(scope: Scope, a: Int, b: Int) -> Int:
    if type_ := _shared_type(scope, bounds := _bounds("multiply", a, b), a, b):
        return _apply(scope, "multiply", type_, bounds, a, b)
    node = scope.op("multiply", bits(scope, a), bits(scope, b))
    signs_differ = scope.differ(is_negative(scope, a), is_negative(scope, b))
    negative = scope.both(signs_differ, scope.by("not_equal", node, 0))
    return _widely(scope, node, bounds, negative, _product_overflows(scope, a, b), a, b)


def _product_overflows(scope: Scope, a: Int, b: Int) -> int:
    """By halves of 32 bits. If a high half is 0, the middle sum cannot overflow."""
    for own, other in ((a, b), (b, a)):
        if own.constant:
            most = scope.constant("u8", MOST // abs(own.constant))
            return scope.op("less", most, magnitude(scope, other))
    sizes = magnitude(scope, a), magnitude(scope, b)
    highs = [scope.by("right_shift", x, 32) for x in sizes]
    lows = [scope.by("bitwise_and", x, 2**32 - 1) for x in sizes]
    middle = scope.by("right_shift", scope.op("multiply", *lows), 32)
    for high, low in zip(highs, lows[::-1], strict=True):
        middle = scope.op("add", middle, scope.op("multiply", high, low))
    excess = scope.op(
        "bitwise_or", scope.op("multiply", *highs), scope.by("right_shift", middle, 32)
    )
    return scope.by("not_equal", excess, 0)


def divide(scope: Scope, a: Int, b: Int, op: str = "floor_divide") -> Int:
    """The quotient or the remainder. A zero divisor gives 0 and a warning, as in NumPy."""
    modulus = b.origin.literal or 0
    if op == "remainder" and 0 < modulus <= MOST + 1 and not modulus & (modulus - 1):
        return on_bits(scope, a, constant(scope, modulus - 1), "bitwise_and")
    a, b = exact(scope, a), exact(scope, b)
    if "ZeroDivisionError" in scope.caught:
        scope.excuse(equal(scope, b, constant(scope, 0)), ZeroDivisionError)
    bounds, type_ = _bounds(op, a, b), _shared_type(scope, _hull(a, b), a, b)
    if type_ and not fits(bounds, type_) and scope.context.assumptions:
        scope.assume(equal(scope, a, constant(scope, RANGE[type_][0])))
        bounds = _bounds(op, a._replace(low=RANGE[type_][0] + 1), b)
    if type_ := _shared_type(scope, _hull(a, b, Int(FALSE, *bounds)), a, b):
        return _apply(scope, op, type_, bounds, a, b)
    x, y = magnitude(scope, a), magnitude(scope, b)
    rest = scope.op("remainder", x, y)
    signs_differ = scope.differ(is_negative(scope, a), is_negative(scope, b))
    rounds_away = scope.both(signs_differ, scope.by("not_equal", rest, 0))
    if op == "remainder":
        rest = scope.where(rounds_away, scope.op("subtract", y, rest), rest)
        return with_sign(scope, rest, is_negative(scope, b), bounds)
    size = scope.op("add", scope.op(op, x, y), scope.converted(rounds_away, "u8"))
    return with_sign(scope, size, signs_differ, bounds)


def on_bits(scope: Scope, a: Int, b: Int, op: str) -> Int:
    for mask, other in ((a, b), (b, a)) if op == "bitwise_and" else ():
        is_mask = mask.lost == FALSE and mask.low >= 0 and mask.high.bit_length() <= other.valid
        if is_mask and (other.lost != FALSE or other.is_wide):
            return _apply(scope, op, "u8", (0, mask.high), a, b)
    if type_ := _shared_type(scope, bounds := _bounds(op, a, b), a, b):
        return _apply(scope, op, type_, bounds, a, b)
    logic = {"bitwise_and": scope.both, "bitwise_or": scope.either, "bitwise_xor": scope.differ}
    negative = logic[op](is_negative(scope, a), is_negative(scope, b))
    node = scope.op(op, bits(scope, a), bits(scope, b))
    return _widely(scope, node, bounds, negative, FALSE, a, b)


def invert(scope: Scope, x: Int) -> Int:
    if type_ := _shared_type(scope, bounds := (~x.high, ~x.low), x):
        return _apply(scope, "invert", type_, bounds, x)
    return on_bits(scope, x, constant(scope, -1), "bitwise_xor")


def _count(scope: Scope, count: Int) -> Int:
    """That of a shift, up to 64."""
    if (count.origin.literal or 0) > MOST:
        return constant(scope, 64)
    count = exact(scope, count)
    scope.fail(is_negative(scope, count), ValueError, "negative shift count")
    count = within(count, (0, MOST))
    return count if count.high <= 64 else least(scope, count, constant(scope, 64))


def shift_left(scope: Scope, x: Int, count: Int) -> Int:
    count = _count(scope, count)
    bounds = (
        min(x.low << count.low, x.low << count.high),
        max(x.high << count.low, x.high << count.high),
    )
    if type_ := _shared_type(scope, bounds, x, count):
        return _apply(scope, "left_shift", type_, bounds, x, count)
    by, size = bits(scope, count), magnitude(scope, x)
    kept = scope.op("right_shift", scope.op("left_shift", size, by), by)
    node = scope.op("left_shift", bits(scope, x), by)
    return _widely(scope, node, bounds, is_negative(scope, x), scope.op("not_equal", kept, size), x)


def shift_right(scope: Scope, x: Int, count: Int) -> Int:
    count = _count(scope, count)
    x = x if count.high < x.valid else exact(scope, x)
    bounds = (
        min(x.low >> count.low, x.low >> count.high),
        max(x.high >> count.low, x.high >> count.high),
    )
    if type_ := _shared_type(scope, _hull(x, count), x, count):
        return _apply(scope, "right_shift", type_, bounds, x, count)
    # A negative number is inverted before and after, so that ones come in from the left.
    sign = is_negative(scope, x)
    ones = scope.where(sign, scope.constant("u8", MOST), scope.constant("u8", 0))
    node = scope.op(
        "right_shift", scope.op("bitwise_xor", bits(scope, x), ones), bits(scope, count)
    )
    valid = 64 if x.lost == FALSE else x.valid - count.high
    return Int(scope.op("bitwise_xor", node, ones), *bounds, sign, x.lost, valid, x.places)


def power(scope: Scope, base: Int, exponent: Int) -> Int:
    """By squaring, from the highest bit down, so that no step is larger than the result."""
    exponent = exact(scope, exponent)
    is_reciprocal = is_negative(scope, exponent)
    if "ZeroDivisionError" in scope.caught:
        is_zero = equal(scope, exact(scope, base), constant(scope, 0))
        scope.excuse(scope.both(is_reciprocal, is_zero), ZeroDivisionError)
    message = f"an integer has a negative exponent ({scope.place}); make the base a float"
    scope.report(is_reciprocal, Failure(ErrorType.of(ValueError), (message,), ""))
    exponent, result = within(exponent, (0, MOST)), constant(scope, 1)
    if base.constant == 2:
        return shift_left(scope, result, exponent)
    if exponent.high > 63 and exponent.constant is None:  # past that, only -1, 0 and 1 have powers
        base, is_large = exact(scope, base), less(scope, constant(scope, 63), exponent)
        scope.report(
            scope.both(is_large, is_outside(scope, base, (-1, 1))), too_large([scope.place])
        )
        parity = on_bits(scope, exponent, result, "bitwise_and")
        exponent = select(scope, is_large, add(scope, parity, constant(scope, 2)), exponent)
        exponent = within(exponent, (0, 63))
    for bit in reversed(range(exponent.high.bit_length())):
        digit = on_bits(scope, exponent, constant(scope, 1 << bit), "bitwise_and")
        result = multiply(scope, result, result)
        if digit.constant != 0:
            factor = select(scope, is_nonzero(scope, digit), base, constant(scope, 1))
            result = multiply(scope, result, factor)
    return result


def count_ones(scope: Scope, x: Int, fills: bool = False) -> Int:
    """`bit_count`, or with all bits below the highest filled in, `bit_length`."""
    x = absolute(scope, x)
    node, length = x.node, x.high.bit_length()
    for count in (1, 2, 4, 8, 16, 32) if fills else ():
        if count < length:
            node = scope.op("bitwise_or", node, scope.by("right_shift", node, count))
    return Int(scope.op("count_ones", node), 0, length)


# The tests take exact integers.


def less(scope: Scope, a: Int, b: Int) -> int:
    if a.high < b.low or a.low >= b.high:
        return int(a.high < b.low)
    if type_ := _shared_type(scope, _hull(a, b), a, b):
        return scope.op("less", scope.converted(a.node, type_), scope.converted(b.node, type_))
    own, by_bits = is_negative(scope, a), scope.op("less", bits(scope, a), bits(scope, b))
    return scope.where(scope.differ(own, is_negative(scope, b)), own, by_bits)


def equal(scope: Scope, a: Int, b: Int) -> int:
    if a.high < b.low or b.high < a.low or a.low == a.high == b.low == b.high:
        return int(a.low == b.high and a.high == b.low)
    if type_ := _shared_type(scope, _hull(a, b), a, b):
        return scope.op("equal", scope.converted(a.node, type_), scope.converted(b.node, type_))
    signs_agree = scope.negated(scope.differ(is_negative(scope, a), is_negative(scope, b)))
    return scope.both(signs_agree, scope.op("equal", bits(scope, a), bits(scope, b)))


def is_nonzero(scope: Scope, x: Int) -> int:
    if x.low > 0 or x.high < 0 or x.constant == 0:
        return int(x.constant != 0)
    return scope.by("not_equal", x.node, 0)


def least(scope: Scope, a: Int, b: Int) -> Int:
    return within(select(scope, less(scope, a, b), a, b), _bounds("minimum", a, b))


def select(scope: Scope, test: int, a: Int, b: Int) -> Int:
    if test <= TRUE:
        return a if test else b
    bounds = _hull(a, b)
    type_ = _shared_type(scope, bounds, a, b) or "u8"
    node = scope.where(test, scope.converted(a.node, type_), scope.converted(b.node, type_))
    result = Int(node, *bounds, FALSE, scope.where(test, a.lost, b.lost), min(a.valid, b.valid))
    if result.is_wide:
        result = result._replace(
            negative=scope.where(test, is_negative(scope, a), is_negative(scope, b))
        )
    return result._replace(places=frozenset(sorted(a.places | b.places)[:_MOST_PLACES]))
