"""The harder cases of the rules, spelt in Python for the machine.

None of this is ever called: it is interpreted, so any number here may depend on the inputs.
"""

import collections
import copy
import math
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._compose.front.identity import have_one_label, may_be_one, stop_if_unknown
from ufuncs._compose.front.tables import index_of_keys, item_at
from ufuncs._compose.front.values import (
    DONE,
    Counter,
    Generator,
    Items,
    Number,
    Row,
    Thrown,
    intrinsic,
    is_listed_row,
    refuse,
)

MODELS: dict[Any, Callable[..., Any]] = {}
UNSET: Any = object()
_MOST_COMPARED = 8  # of a sorted table's items; a longer one is halved

step = intrinsic(lambda tracer, op, *args: tracer.step(op, *args))
varies = intrinsic(lambda tracer, x: type(x) is Number)
refused = intrinsic(lambda tracer, what, cure="": refuse(what, cure))
_is_iterator = intrinsic(lambda tracer, x: isinstance(x, Generator | Items | Counter))
_is_itself = intrinsic(lambda tracer, x, y: x is y)
_is_thrown = intrinsic(lambda tracer, x: type(x) is Thrown)
_is_row = intrinsic(lambda tracer, x: type(x) is Row)
_is_listed_row = intrinsic(lambda tracer, x: is_listed_row(x))
_named_operator = intrinsic(lambda tracer, name: vars(operator)[f"__{name}__"])


def model(*functions: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(own: Callable[..., Any]) -> Callable[..., Any]:
        MODELS.update(dict.fromkeys([x for x in functions if x is not None], own))
        return own

    return register


def results_of(function: Any, args: Any, keywords: Any) -> Any:
    """The outermost frame, below the function's own."""
    results = function(*args, **keywords)
    if _is_thrown(results):  # it has returned None, which perhaps no element will make it do
        raise results
    return tuple(results) if _is_row(results) else results


# For the rules of operators and objects.


def first_implemented(name: str, methods: Any, args: Any) -> Any:
    for method, own_args in methods:
        result = method(*own_args)
        if result is not NotImplemented:
            return result
    if name in ("eq", "ne"):
        return (args[0] is args[1]) == (name == "eq")
    raise TypeError(f"unsupported operand types for {name}")


def are_one(a: Any, b: Any) -> Any:
    """Containers take an object for equal to itself. This may miss any but a NaN."""
    if _is_itself(a, b) or not may_be_one(a, b):
        return _is_itself(a, b)
    if not (isinstance(a, float | np.floating) and a != a and b != b):
        return False
    return have_one_label(a, b) or bool(stop_if_unknown(a, b))


def compare_items(name: str, a: Any, b: Any) -> Any:
    for x, y in zip(a, b, strict=False):
        if not are_one(x, y) and x != y:
            return name == "ne" if name in ("eq", "ne") else _named_operator(name)(x, y)
    return _named_operator(name)(len(a), len(b))


def are_unequal(a: Any, b: Any) -> bool:
    return not a == b  # noqa: SIM201


def is_false(x: Any) -> bool:
    return not x


def is_not(a: Any, b: Any) -> bool:
    return a is not b


def truth_of(method: Any, x: Any) -> bool:
    return bool(method(x))


def is_the_bool(x: Any, kind: type, truth: bool) -> bool:
    return type(x) is kind and bool(x) == truth


def have_one_type(a: Any, b: Any) -> bool:
    kinds = (bool, int, float, np.bool, np.float16, np.float32, np.float64, np.int8, np.uint8)
    wider = (np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64)
    return any(type(a) is kind and type(b) is kind for kind in (*kinds, *wider))


def converted_like(like: Any, x: Any) -> Any:
    for kind in (bool, int, float):
        if type(like) is kind:
            return kind(x)
    return np.full_like(like, x)


def is_integer(x: Any) -> bool:
    return not isinstance(x, float | np.floating) or (math.isfinite(x) and bool(np.trunc(x) == x))


def attribute_or(x: Any, name: str, default: Any) -> Any:
    try:
        return getattr(x, name)
    except AttributeError:
        return default


@model(hasattr)
def _hasattr(x: Any, name: str) -> bool:
    if varies(x):
        return isinstance(x, _types_with(name))
    return attribute_or(x, name, UNSET) is not UNSET


@intrinsic
def _types_with(tracer: Any, name: str) -> tuple[type, ...]:
    if hasattr(int, name) != hasattr(np.int64, name) == hasattr(float, name):
        return (int,) if hasattr(int, name) else (float, np.generic)
    return tuple([x for x in (int, float, np.integer, np.floating, np.bool) if hasattr(x, name)])


def initialised(init: Any, instance: Any, args: Any, keywords: Any) -> Any:
    init(instance, *args, **keywords)
    return instance


def in_errstate(modes: Any, function: Any, args: Any, keywords: Any) -> Any:
    with np.errstate(**modes):
        return function(*args, **keywords)


def match_class(subject: Any, kind: Any, names: Any, count: int) -> Any:
    if not isinstance(subject, kind):
        return None
    is_itself = count and kind in (bool, int, float, tuple, list, str)
    first = () if is_itself or not count else kind.__match_args__[:count]
    return (*[subject][: bool(is_itself)], *[getattr(subject, name) for name in (*first, *names)])


@model(operator.call)
def _call(function: Any, /, *args: Any, **keywords: Any) -> Any:
    return function(*args, **keywords)


@model(copy.copy, copy.deepcopy)
def _copy(x: Any) -> Any:
    if not varies(x) and not all(varies(y) or isinstance(y, int | float) for y in x):
        refused("a copy of nested containers")
    return x if isinstance(x, tuple) else x.copy()


@model(operator.itemgetter)
def _itemgetter(key: Any) -> Any:
    return lambda x: x[key]


def _fail_assertion(*message: Any) -> None:
    raise AssertionError(*message)


# In a test module, pytest rewrites each `assert` to explain its failure. These take the place of
# the helpers that it calls, and leave only the message.
_ASSERTING = types.SimpleNamespace(
    **dict.fromkeys(
        ["locals", "_saferepr", "_call_reprcompare", "_format_boolop", "_should_repr_global_name"],
        lambda *args: "",
    ),
    _format_assertmsg=_fail_assertion,
    _format_explanation=lambda text: _fail_assertion(),
)
IN_REWRITTEN_ASSERTS = dict.fromkeys(["@pytest_ar", "@py_builtins"], _ASSERTING)


# For the rules of containers.


def with_lists(function: Any, args: Any, keywords: Any) -> Any:
    """Run iterators out, for a function that takes only containers."""
    if not any(_is_iterator(x) or _is_row(x) for x in args):
        refused("a call with such arguments")
    return function(*[list(x) if _is_iterator(x) or _is_row(x) else x for x in args], **keywords)


def with_rows_read(function: Any, args: Any) -> Any:
    return function(*[type(x)(x) if _is_listed_row(x) else x for x in args])


def collected(kind: Any, items: Any) -> Any:
    return kind([x for x in items])  # noqa: C416


def dict_of(pairs: Any, keywords: Any) -> Any:
    return {**{key: value for key, value in pairs}, **keywords}  # noqa: C416


def extended(items: list[Any], more: Any) -> list[Any]:
    items.extend(more)
    return items


def items_of_row(row: Any, length: int) -> Any:
    return iter([row[n] for n in tuple(range(length))])


def item_by_each(array: Any, keys: Any) -> Any:
    for key in keys:
        if not isinstance(key, int | np.integer) and not varies(key):
            refused("a slice beside an index that depends on the inputs")
        array = array[key]
    return array


def store_at(items: list[Any], places: Any, position: int, value: Any) -> None:
    for place in places:
        if position == place:
            items[place] = value


def next_or(advanced: Any, iterator: Any, default: Any) -> Any:
    item = advanced(iterator)
    if item is not DONE:
        return item
    if default:
        return default[0]
    raise StopIteration


def next_of_own(method: Any, iterator: Any) -> Any:
    try:
        return method(iterator)
    except StopIteration:
        return DONE


def checked_range(span: Any, start: Any, stop: Any, stride: Any) -> Any:
    start, stop, stride = operator.index(start), operator.index(stop), operator.index(stride)
    if stride == 0:
        raise ValueError("range() arg 3 must not be zero")
    return span(start, stop, stride)


def next_count(counter: Any) -> Any:
    count = counter.start
    if count < counter.stop if counter.step > 0 else count > counter.stop:
        counter.start = count + counter.step
        return count
    return DONE


def length_of_range(span: Any) -> Any:
    return max(-((span.start - span.stop) // span.step), 0)


def item_of_range(span: Any, position: Any) -> Any:
    return span.start + position * span.step


def is_in_range(span: Any, x: Any) -> bool:
    is_within = span.start <= x < span.stop if span.step > 0 else span.stop < x <= span.start
    return bool(is_within and (int(x) == x) and (int(x) - span.start) % span.step == 0)


def count_in_front(ordered: Any, x: Any, takes_equal: bool) -> Any:
    """Where x belongs in a sorted table of constants, as `bisect` finds it."""
    count = 0
    if len(ordered) <= _MOST_COMPARED:
        for position, own in tuple(enumerate(ordered)):
            count = position + 1 if (not x < own if takes_equal else own < x) else count
        return count
    for bit in tuple(range(len(ordered).bit_length()))[::-1]:
        further = min(count + (1 << bit), len(ordered))
        own = item_at(ordered, further - 1)
        count = further if (not x < own if takes_equal else own < x) else count
    return count


def position_of(keys: Any, key: Any) -> Any:
    """That of the first key that is equal, or -1."""
    first: Any
    way, first, second = index_of_keys(keys) if varies(key) else ("compare", None, None)
    if way == "span":
        if first.start <= key < first.stop and (whole := int(key)) == key:
            return item_at(second, whole - first.start) if second else whole - first.start
    elif way == "search":
        place = max(count_in_front(first, key, True) - 1, 0)
        if item_at(first, place) == key:
            return item_at(second, place)
    else:
        for position, own in tuple(enumerate(keys)):
            if are_one(own, key) or own == key:
                return position
    return -1


def is_among(items: Any, x: Any) -> bool:
    if _is_iterator(items):
        return any(are_one(item, x) or item == x for item in items)
    keys = tuple(items)
    if varies(x) and len(keys) > _MOST_COMPARED:
        return bool(position_of(keys, x) >= 0)
    return any(are_one(key, x) or key == x for key in keys)


def value_for(mapping: Any, keys: Any, values: Any, key: Any) -> Any:
    position = position_of(keys, key)
    if position >= 0:
        return item_at(values, position)
    if isinstance(mapping, collections.defaultdict) and mapping.default_factory is not None:
        return mapping.default_factory()
    if isinstance(mapping, collections.defaultdict) or not hasattr(type(mapping), "__missing__"):
        raise KeyError(key)
    return mapping.__missing__(key)


def value_or(keys: Any, values: Any, key: Any, default: Any = None) -> Any:
    position = position_of(keys, key)
    return item_at(values, position) if position >= 0 else default


def _index(items: Any, x: Any) -> Any:
    position = position_of(tuple(items), x)
    if position < 0:
        raise ValueError(f"{x!r} is not in the sequence")
    return position


def _count(items: Any, x: Any) -> Any:
    return sum(1 if are_one(item, x) or item == x else 0 for item in items)


def _sort(items: list[Any], *, key: Any = None, reverse: bool = False) -> None:
    items[:] = sorted(items, key=key, reverse=reverse)


def _remove(items: list[Any], x: Any) -> None:
    for position, item in tuple(enumerate(items)):
        if are_one(item, x) or item == x:
            del items[position]
            return
    raise ValueError("list.remove(x): x not in list")


SEQUENCE_METHODS: dict[str, Callable[..., Any]] = {"index": _index, "count": _count, "sort": _sort}
SEQUENCE_METHODS["remove"] = _remove
