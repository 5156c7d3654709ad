"""Takes the item of a sequence at a position that depends on the inputs, and finds keys."""

import enum
import itertools
import math
from typing import Any

import numpy as np

from ufuncs._compose.front import pure
from ufuncs._compose.front.tracer import Tracer, constant_of, operand_of
from ufuncs._compose.front.values import Call, Number, Row, intrinsic, refuse

_MOST_COMPARED = 4  # keys; more are looked up
_MOST_GAPS = 4096  # in a table of the keys' positions


def pick(tracer: Tracer, items: Any, position: Any) -> Any:
    """The position is within the sequence, if that has any items."""
    if type(position) is not Number:
        return items[position]
    if not len(items):
        return 0
    if type(items) is np.ndarray and not items.dtype.hasobject:
        if items.dtype.char not in "?bBhHiIlLqQefd":
            refuse(f"a table of dtype {items.dtype}")
        if items.ndim > 1:
            return Row(items, position)
        return tracer.step("item", position, options=(tracer.table(items, False),))
    items = list(items)
    tracer.spend(len(items) // 16)
    constants = list(map(constant_of, items))
    are_numbers = all(x is not None for x in constants) and not isinstance(items[0], enum.Enum)
    if are_numbers and (number := _pick_constant(tracer, constants, position)) is not None:
        return number
    first = items[0]
    are_rows = type(first) in (tuple, list) and len(first) > 0
    are_rows = are_rows and all(type(x) is type(first) and len(x) == len(first) for x in items)
    if are_rows and pure.is_plain(items) and not any(map(tracer.heap.owns, items)):
        return Row(items, position)
    return Call(chosen, (tuple(items), position))


def _pick_constant(tracer: Tracer, items: list[Any], position: Number) -> Any:
    """Each type of number has a table of its own, and one more says which holds the item."""
    kinds, tables = list(dict.fromkeys(map(type, items))), []
    for kind in kinds:
        filler = next(x for x in items if type(x) is kind)
        own: list[Any] = [x if type(x) is kind else filler for x in items]
        dtype = narrowest(min(own), max(own)) if kind is int else np.dtype(kind)
        if dtype is None:
            return None
        tables.append(tracer.table(np.array(own, dtype), not issubclass(kind, np.generic)))
    *others, result = [tracer.step("item", position, options=(table,)) for table in tables]
    if others:
        which = pick(tracer, [kinds.index(type(x)) for x in items], position)
        for number, other in enumerate(others):
            test = tracer.step("eq", which, number)
            result = Number(tracer.logic("select", *map(operand_of, (test, other, result))))
    return result


def narrowest(low: int, high: int) -> np.dtype[Any] | None:
    codes = [x for x in "BbHhIiqQ" if np.iinfo(x).min <= low and high <= np.iinfo(x).max]
    return np.dtype(codes[0]) if codes else None


item_at = intrinsic(pick)


@intrinsic
def index_of_keys(tracer: Tracer, keys: Any) -> tuple[str, Any, Any]:
    """How `position_of` should find a number among some keys, and the two things that it needs."""
    constants = [constant_of(x) for x in keys]
    is_known = all(
        x is not None or isinstance(key, str | bytes | tuple | None)
        for x, key in zip(constants, keys, strict=True)
    )
    # A NaN is found only as the same object, which no table can tell.
    has_nan = any(x != x and type(x) is float for x in constants)
    if len(keys) <= _MOST_COMPARED or not is_known or has_nan:
        return "compare", None, None
    pairs = [(x.item() if isinstance(x, np.generic) else x, n) for n, x in enumerate(constants)]
    # The first of equal keys counts, and a NaN is equal to nothing.
    positions = {x: n for x, n in reversed(pairs) if x is not None and x == x}
    ordered = sorted(positions)
    if not ordered:
        return "compare", None, None
    if all(isinstance(x, int) for x in ordered):
        span = range(int(ordered[0]), ordered[-1] + 1)
        if span.stop - span.start <= 4 * len(ordered) + _MOST_GAPS:
            table = tuple([positions.get(x, -1) for x in span])
            return "span", span, None if table == tuple(range(len(span))) else table
    return "search", tuple(ordered), tuple([positions[x] for x in ordered])


@intrinsic
def is_ascending(tracer: Tracer, items: Any) -> bool:
    """Whether they are all constant numbers, and in order."""
    if not isinstance(items, tuple | list | range | np.ndarray):
        return False
    constants = list(map(constant_of, items))
    are_numbers = all(x is not None and not math.isnan(x) for x in constants)
    return are_numbers and all(a <= b for a, b in itertools.pairwise(constants))


def chosen(items: tuple[Any, ...], position: int) -> Any:
    """A model: it forks for each item, and the machine joins whatever it can."""
    half = len(items) // 2
    if not half:
        return items[0]
    if position < half:
        return chosen(items[:half], position)
    return chosen(items[half:], position - half)
