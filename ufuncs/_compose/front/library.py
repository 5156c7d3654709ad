"""Models of the functions of `builtins`, `itertools`, `functools`, `bisect` and `math`."""

import bisect
import functools
import itertools
import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from ufuncs._bytecode.numbers import SUM_COMPENSATES, SUM_COMPENSATES_INTEGERS
from ufuncs._compose.front.models import (
    MODELS,
    UNSET,
    count_in_front,
    model,
    refused,
    step,
    varies,
)
from ufuncs._compose.front.sorting import in_order
from ufuncs._compose.front.tables import is_ascending, item_at

__all__ = ["MODELS"]

_FACTORIALS = tuple(map(math.factorial, range(21)))
_MOST_TERMS = 4  # of a function that a step calls

# Iterators. Each asks for its sources' iterators at once, as Python's do.


@model(enumerate)
def _enumerate(iterable: Any, start: int = 0) -> Any:
    return zip(itertools.count(operator.index(start)), iterable, strict=False)


@model(zip)
def _zip(*iterables: Any, strict: bool = False) -> Any:
    return _zipped([iter(x) for x in iterables], strict)


def _zipped(iterators: list[Any], strict: bool) -> Iterator[Any]:
    while iterators:
        items: tuple[Any, ...] = ()
        for iterator in iterators:
            item = next(iterator, UNSET)
            if item is UNSET:
                if strict and (items or any(next(x, UNSET) is not UNSET for x in iterators[1:])):
                    raise ValueError("the arguments of zip() differ in length")
                return
            items += (item,)
        yield items


@model(map)
def _map(function: Any, *iterables: Any) -> Any:
    if len(iterables) == 1:
        return (function(x) for x in iterables[0])
    return (function(*items) for items in zip(*iterables, strict=False))


@model(filter)
def _filter(function: Any, iterable: Any) -> Any:
    return (x for x in iterable if (x if function is None else function(x)))


@model(reversed)
def _reversed(sequence: Any) -> Any:
    if isinstance(sequence, range):
        last = sequence.start + (len(sequence) - 1) * sequence.step
        return iter(range(last, sequence.start - sequence.step, -sequence.step))
    return iter(tuple(sequence)[::-1])


@model(itertools.count)
def _count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    while True:
        yield start
        start += step


@model(itertools.repeat)
def _repeat(x: Any, times: Any = None) -> Any:
    return (x for _ in (itertools.count() if times is None else range(times)))


@model(itertools.chain)
def _chain(*iterables: Any) -> Any:
    return (x for iterable in iterables for x in iterable)


@model(itertools.islice)
def _islice(iterable: Any, first: Any, *rest: Any) -> Any:
    start, stop, stride = (first, *rest, None)[:3] if rest else (0, first, None)
    start, stride = start or 0, 1 if stride is None else stride
    if start < 0 or (stop is not None and stop < 0) or stride < 1:
        raise ValueError("islice() takes no negative index, and needs a positive step")
    # Python uses up the items before the start, even if it is past the stop.
    counts = itertools.count() if stop is None else range(max(start, stop))
    pairs = zip(counts, iterable, strict=False)
    return (x for n, x in pairs if n >= start and (n - start) % stride == 0)


@model(itertools.takewhile)
def _takewhile(test: Any, iterable: Any) -> Iterator[Any]:
    for x in iterable:
        if not test(x):
            return
        yield x


@model(itertools.accumulate)
def _accumulate(iterable: Any, func: Any = operator.add, *, initial: Any = None) -> Iterator[Any]:
    items = iter(iterable)
    total = next(items, UNSET) if initial is None else initial
    if total is not UNSET:
        yield total
        for x in items:
            total = func(total, x)
            yield total


# Functions of many numbers.


@model(functools.reduce)
def _reduce(function: Any, iterable: Any, initial: Any = UNSET) -> Any:
    items = iter(iterable)
    total = next(items, UNSET) if initial is UNSET else initial
    if total is UNSET:
        raise TypeError("reduce() of empty iterable with no initial value")
    for x in items:
        total = function(total, x)
    return total


@model(any)
def _any(iterable: Any) -> bool:
    for x in iterable:  # noqa: SIM110
        if x:
            return True
    return False


@model(all)
def _all(iterable: Any) -> bool:
    return not any(not x for x in iterable)


def _extreme(is_better: Any, args: Any, key: Any, default: Any) -> Any:
    items = iter(args[0] if len(args) == 1 else args)
    best = next(items, UNSET)
    if best is UNSET:
        if default is UNSET:
            raise ValueError("min() or max() of an empty sequence")
        return default
    if key is None:
        for x in items:
            best = x if is_better(x, best) else best
        return best
    best_key = key(best)
    for x in items:
        if is_better(own_key := key(x), best_key):
            best, best_key = x, own_key
    return best


@model(min)
def _min(*args: Any, key: Any = None, default: Any = UNSET) -> Any:
    return _extreme(operator.lt, args, key, default)


@model(max)
def _max(*args: Any, key: Any = None, default: Any = UNSET) -> Any:
    return _extreme(operator.gt, args, key, default)


@model(sorted)
def _sorted(iterable: Any, *, key: Any = None, reverse: bool = False) -> list[Any]:
    items = list(iterable)
    keys = items if key is None else [key(x) for x in items]
    if reverse:  # as Python does it, so that equal items keep their order
        return in_order(items[::-1], keys[::-1])[::-1]
    return in_order(items, keys)


def _is_double(x: Any) -> Any:
    return step("is_double", x) if varies(x) else type(x) is float


@model(sum)
def _sum(iterable: Any, start: Any = 0) -> Any:
    """Neumaier's sum, for as long as the total is a float and each item is one of Python's."""
    total, error, is_pythons = start, 0.0, True
    for x in iterable:
        if not SUM_COMPENSATES:
            total = total + x
        elif is_pythons and _is_double(total) and (_is_double(x) or isinstance(x, int)):
            x, before = float(x) if _is_double(x) or SUM_COMPENSATES_INTEGERS else x, total
            total = total + x
            if _is_double(x):
                larger, smaller = (before, x) if abs(before) >= abs(x) else (x, before)
                with np.errstate(all="ignore"):
                    error += (larger - total) + smaller
        else:
            total = _corrected(total, error) + x
            error, is_pythons = 0.0, is_pythons and (_is_double(x) or isinstance(x, int))
    return _corrected(total, error)


def _corrected(total: Any, error: float) -> Any:
    if SUM_COMPENSATES and _is_double(total) and error and math.isfinite(error):
        return total + error
    return total


@model(math.prod)
def _prod(iterable: Any, *, start: Any = 1) -> Any:
    return _reduce(operator.mul, iterable, start)


def _of_terms(op: str, terms: Any) -> Any:
    if len(terms) > _MOST_TERMS:
        refused(f"{op} of more than {_MOST_TERMS} numbers")
    return step(op, *terms) if terms else 0.0


@model(math.fsum)
def _fsum(iterable: Any) -> Any:
    return _of_terms("math.fsum", tuple(iterable))


@model(math.hypot)
def _hypot(*terms: Any) -> Any:
    return _of_terms("math.hypot", terms)


@model(math.dist)
def _dist(p: Any, q: Any) -> Any:
    return math.hypot(*[_double(x) - _double(y) for x, y in zip(p, q, strict=True)])


def _bisect(items: Any, x: Any, lo: Any, hi: Any, key: Any, is_right: bool) -> Any:
    if lo == 0 and hi is None and key is None and is_ascending(items):
        return count_in_front(tuple(items), x, is_right)
    hi = len(items) if hi is None else hi
    while lo < hi:
        middle = (lo + hi) // 2
        own = items[middle] if key is None else key(items[middle])
        lo, hi = (lo, middle) if (x < own if is_right else not own < x) else (middle + 1, hi)
    return lo


@model(bisect.bisect_left)
def _bisect_left(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> Any:
    return _bisect(a, x, lo, hi, key, False)


@model(bisect.bisect_right)
def _bisect_right(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> Any:
    return _bisect(a, x, lo, hi, key, True)


# Integers.


@model(divmod)
def _divmod(a: Any, b: Any) -> Any:
    return a // b, a % b


@model(pow)
def _pow(base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return base**exp
    base, exp, mod = operator.index(base), operator.index(exp), operator.index(mod)
    if not (exp >= 0 and 0 < mod <= 2**32):  # up to there, no product needs more than 64 bits
        return step("modular_pow", base, exp, mod)
    result, base = 1 % mod, base % mod
    while exp:
        result = result * base % mod if exp & 1 else result
        base, exp = base * base % mod, exp >> 1
    return result


@model(math.gcd)
def _gcd(*integers: Any) -> Any:
    a = abs(operator.index(integers[0])) if integers else 0
    for x in integers[1:]:
        b = abs(operator.index(x))
        while b:
            a, b = b, a % b
    return a


@model(math.lcm)
def _lcm(*integers: Any) -> Any:
    a = abs(operator.index(integers[0])) if integers else 1
    for x in integers[1:]:
        b = abs(operator.index(x))
        a = a // math.gcd(a, b) * b if a and b else 0
    return a


@model(math.isqrt)
def _isqrt(n: Any) -> Any:
    """Rounding n or its root to a double can only carry the root up, to the next integer."""
    n = operator.index(n)
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = min(int(math.sqrt(n)), 2**32 - 1)
    return root - 1 if root * root > n else root


@model(math.factorial)
def _factorial(n: Any) -> Any:
    n = operator.index(n)
    if n < 0:
        raise ValueError("factorial() not defined for negative values")
    # Past the table, this is the product that first needs more than 64 bits.
    return item_at(_FACTORIALS, min(n, 20)) * (21 if n > 20 else 1) // 1


@model(math.perm)
def _perm(n: Any, k: Any = None) -> Any:
    return math.factorial(n) if k is None else math.perm(n, k)


# Floats.


def _double(x: Any) -> Any:
    return step("math.copysign", x, x) if varies(x) else float(x)


@model(math.log)
def _log(x: Any, base: Any) -> Any:
    return math.log(x) / math.log(base)


@model(math.degrees)
def _degrees(x: Any) -> Any:
    return _double(x) * (180 / math.pi)


@model(math.radians)
def _radians(x: Any) -> Any:
    return _double(x) * (math.pi / 180)


@model(math.isclose)
def _isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> bool:
    a, b, rel_tol, abs_tol = _double(a), _double(b), _double(rel_tol), _double(abs_tol)
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    if a == b or math.isinf(a) or math.isinf(b):
        return bool(a == b)
    with np.errstate(all="ignore"):
        apart = abs(b - a)
        return bool(apart <= abs(rel_tol * b) or apart <= abs(rel_tol * a) or apart <= abs_tol)


@model(vars(math).get("isnormal"))
def _isnormal(x: Any) -> bool:
    return bool(2.0**-1022 <= math.fabs(x) < math.inf)


@model(vars(math).get("issubnormal"))
def _issubnormal(x: Any) -> bool:
    return bool(0 < math.fabs(x) < 2.0**-1022)
