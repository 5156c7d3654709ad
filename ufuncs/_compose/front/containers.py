"""The rules for sequences, mappings, sets and iterators. Each takes the tracer first."""

import collections
import enum
import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._compose.front import models, numbers, objects, pure
from ufuncs._compose.front.tables import pick
from ufuncs._compose.front.tracer import Tracer
from ufuncs._compose.front.values import (
    DONE,
    UNHANDLED,
    Call,
    Counter,
    Generator,
    Items,
    Number,
    Record,
    Row,
    Span,
    described,
    intrinsic,
    refuse,
    throw,
)

RULES: dict[Any, Callable[..., Any]] = {}
_ITERATORS = (Generator, Items, Counter)
_LONGEST_RANGE = 1 << 22  # that is made into a table
_SEQUENCE_TYPES = (list, tuple)


def _rule(*functions: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(rule: Callable[..., Any]) -> Callable[..., Any]:
        RULES.update(dict.fromkeys(functions, rule))
        return rule

    return register


def _is_container(x: object) -> bool:
    """Subclasses count, once their own methods have been looked for. An array's may be anything."""
    is_built_in = isinstance(x, (*pure.SEQUENCES, *pure.MAPPINGS, *pure.SETS))
    return is_built_in and (type(x) is np.ndarray or not isinstance(x, np.ndarray))


def _varies(x: object) -> bool:
    return type(x) is Number or (isinstance(x, tuple) and any(map(_varies, x)))


def made_by(tracer: Tracer, function: Any, args: tuple[Any, ...], keywords: Any) -> Any:
    """Call compiled code. The function owns a new container, until there is a view of it."""
    result = pure.attempt(function, *args, **keywords)
    if isinstance(result, collections.abc.MappingView):
        return tuple(result)  # type: ignore[arg-type]
    if type(result) is np.ndarray and result.base is not None:
        tracer.heap.freeze(result.base)
    elif type(result) in (list, dict, set, bytearray, np.ndarray):
        is_slice = len(args) == 2 and type(args[1]) is slice
        is_new = is_slice or function.__name__.strip("_") not in pure.GIVE_A_PART
        if is_new and not any(result is x for x in args):
            tracer.heap.own(result)
    return result


# Iteration.


@_rule(iter)
def _iter(tracer: Tracer, x: Any) -> Any:
    if isinstance(x, _ITERATORS) or type(x) is Counter:
        return x
    if isinstance(x, range | Span):
        return Counter(x.start, x.stop, x.step)
    if type(x) is Row:
        return Call(models.items_of_row, (x, len(x.table[0])))
    if method := objects.python_method(x, "__iter__"):
        return Call(method, (x,))
    if isinstance(x, enum.EnumMeta) or (_is_container(x) and np.ndim(type(x) is np.ndarray and x)):
        return Items(tuple(x))
    if _is_container(x) and type(x) is not np.ndarray:
        return Items(x if type(x) in _SEQUENCE_TYPES else tuple(x))
    if tracer.heap.owns(x) and objects.python_method(x, "__next__"):
        return x
    if pure.is_value(x) or type(x) is Number:
        throw(TypeError, f"{described(x)} is not iterable")
    refuse(f"iteration over {described(x)}", "an iterator from outside would be used up only once")


@intrinsic
def advanced(tracer: Tracer, iterator: Any) -> Any:
    """The next item, or DONE."""
    if type(iterator) is Items:
        if iterator.position >= len(iterator.sequence):
            return DONE
        iterator.position += 1
        return iterator.sequence[iterator.position - 1]
    if type(iterator) is Counter:
        start, stop, step = iterator.start, iterator.stop, iterator.step
        if _varies((start, stop, step)):
            return Call(models.next_count, (iterator,))
        iterator.start += step
        return start if (start < stop if step > 0 else start > stop) else DONE
    if type(iterator) is Generator:
        frame, iterator.frame = iterator.frame, None
        return DONE if frame is None else frame
    if method := objects.python_method(iterator, "__next__"):
        return Call(models.next_of_own, (method, iterator))
    refuse(f"next() of {described(iterator)}", "it would advance only once; make that an input")


_rule(next)(lambda tracer, iterator, *default: Call(models.next_or, (advanced, iterator, default)))


@_rule(range)
def _range(tracer: Tracer, *args: Any) -> Any:
    if not _varies(args) or len(args) > 3:
        return UNHANDLED
    limits = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
    return Call(models.checked_range, (intrinsic(lambda _, *own: Span(*own)), *limits))


def _collecting(kind: Any) -> Callable[..., Any]:
    def rule(tracer: Tracer, items: Any = ()) -> Any:
        if not _is_container(items) or objects.python_method(items, "__iter__"):
            return Call(models.collected, (kind, items))
        made = pure.attempt(kind, map(pure.key, items) if kind in pure.SETS else items)
        return tracer.heap.own(made) if kind in (list, set) else made

    return rule


RULES |= {kind: _collecting(kind) for kind in (tuple, list, set, frozenset)}


@_rule(dict)
def _dict(tracer: Tracer, items: Any = (), /, **keywords: Any) -> Any:
    if isinstance(items, pure.MAPPINGS):
        return tracer.heap.own({**items, **keywords})
    return Call(models.dict_of, (items, keywords))


@_rule(tuple.__new__)
def _new_tuple(tracer: Tracer, kind: type[tuple[Any, ...]], items: Any) -> Any:
    if type(items) not in _SEQUENCE_TYPES:
        return Call(models.with_lists, (tuple.__new__, (kind, _iter(tracer, items)), {}))
    return tuple.__new__(kind, items)


def _rearranging(function: Any) -> Callable[..., Any]:
    """For the functions of itertools that never look at the items."""

    def rule(tracer: Tracer, *args: Any, **keywords: Any) -> Any:
        if not all(type(x) is int or _is_container(x) for x in args):
            return Call(models.with_lists, (function, args, keywords))
        made = tuple(itertools.islice(pure.attempt(function, *args, **keywords), _LONGEST_RANGE))
        tracer.spend(len(made))
        return Items(made)

    return rule


for _name in ("product", "combinations", "permutations", "pairwise", "zip_longest"):
    RULES[getattr(itertools, _name)] = _rearranging(getattr(itertools, _name))


@_rule(len)
def _len(tracer: Tracer, x: Any) -> Any:
    if type(x) is Row:
        return len(x.table[0])
    if type(x) is Span:
        return Call(models.length_of_range, (x,))
    if method := objects.python_method(x, "__len__"):
        return Call(method, (x,))
    return pure.attempt(len, x) if _is_container(x) or isinstance(x, enum.EnumMeta) else UNHANDLED


@_rule(bool, operator.truth)
def _bool(tracer: Tracer, x: Any = False) -> Any:
    if type(x) is Number:
        return tracer.truth(x)
    if type(x) in (Row, Span):
        return Call(models.truth_of, (len, x))
    for name in ("__bool__", "__len__"):
        if method := objects.python_method(x, name):
            return Call(models.truth_of, (method, x))
    if isinstance(x, Record):
        return objects.type_of(x) is not None  # it refuses what has no truth that is known
    is_simple = not hasattr(type(x), "__bool__") and not hasattr(type(x), "__len__")
    return pure.attempt(bool, x) if is_simple or _is_container(x) else UNHANDLED


@intrinsic
def is_sequence(tracer: Tracer, x: Any) -> bool:
    """As a pattern of `match` sees it."""
    if type(x) is Row:
        x = x.table[0]
    kind = objects.type_of(x) if isinstance(x, Record) else type(x)
    return issubclass(kind, collections.abc.Sequence) and kind not in (str, bytes, bytearray)


# Items.


def _position(tracer: Tracer, sequence: Any, index: Any) -> Any:
    message = "index is out of bounds"
    if type(sequence) is not np.ndarray:
        message = f"{type(sequence).__name__} index out of range"
    return tracer.step("position", index, options=(len(sequence), message))


@_rule(operator.getitem, list.__getitem__, tuple.__getitem__, dict.__getitem__)
def _getitem(tracer: Tracer, container: Any, key: Any) -> Any:
    is_array = isinstance(container.table if type(container) is Row else container, np.ndarray)
    if is_array and type(key) is tuple and (_varies(key) or type(container) is Row):
        return Call(models.item_by_each, (container, key))
    if type(container) is Row:
        return _item_of_row(tracer, container, key)
    if method := objects.python_method(container, "__getitem__"):
        return Call(method, (container, key))
    if not _is_container(container):
        if isinstance(container, enum.EnumMeta) and type(key) is str:
            return pure.attempt(operator.getitem, container, key)
        refuse(f"indexing {described(container)}", "`fuse` takes arrays" * _varies(container))
    if isinstance(container, pure.MAPPINGS):
        if not _varies(key) and pure.attempt(operator.contains, container, pure.key(key)):
            return container[key]
        return Call(models.value_for, (container, *_keys_and_values(container, key), key))
    if type(key) is not Number:
        return made_by(tracer, operator.getitem, (container, numbers.constant(key, "a slice")), {})
    position = _position(tracer, container, key)
    if type(container) is range:
        return Call(models.item_of_range, (container, position))
    return pick(tracer, container, position)


def _keys_and_values(mapping: Any, key: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    return (tuple(mapping), tuple(mapping.values())) if _varies(key) else ((), ())


def _item_of_row(tracer: Tracer, row: Row, key: Any) -> Any:
    table, is_array = row.table, type(row.table) is np.ndarray
    if type(key) is not Number:
        pure.attempt(operator.getitem, table[0], numbers.constant(key, "a slice"))
        return pick(tracer, table[:, key] if is_array else [x[key] for x in table], row.position)
    start = tracer.step("mul", row.position, len(table[0]))
    position = tracer.step("add", start, _position(tracer, table[0], key))
    flat = table.reshape(-1, *table.shape[2:]) if is_array else [y for x in table for y in x]
    return pick(tracer, flat, position)


@_rule(operator.setitem)
def _setitem(tracer: Tracer, container: Any, key: Any, value: Any) -> Any:
    if type(container) is Number:
        return numbers.assign_by_mask(tracer, container, key, value)
    if method := objects.python_method(container, "__setitem__"):
        return Call(method, (container, key, value))
    objects.check_owned(tracer, container)
    if type(key) is Number and type(container) is list:
        places = tuple(range(len(container)))
        return Call(models.store_at, (container, places, _position(tracer, container, key), value))
    if type(container) is dict:
        pure.key(key)
    elif type(container) is not list or (
        type(numbers.constant(key, "an index")) is slice and type(value) not in _SEQUENCE_TYPES
    ):
        numbers.constant(key, "an index")
        if not pure.is_plain(value):
            refuse(f"{described(value)} as an item of {described(container)}", "use a list")
    return pure.attempt(operator.setitem, container, key, value)


@_rule(operator.delitem)
def _delitem(tracer: Tracer, container: Any, key: Any) -> Any:
    objects.check_owned(tracer, container)
    return pure.attempt(operator.delitem, container, numbers.constant(key, "an index"))


@_rule(operator.contains)
def _contains(tracer: Tracer, container: Any, x: Any) -> Any:
    if method := objects.python_method(container, "__contains__"):
        return Call(method, (container, x))
    if type(container) is Span or (type(container) is range and type(x) is Number):
        return Call(models.is_in_range, (container, x))
    is_hashed = isinstance(container, (*pure.MAPPINGS, *pure.SETS))
    if is_hashed and not _varies(x) and not isinstance(x, Record):
        return pure.attempt(operator.contains, container, pure.key(x))
    if pure.is_plain((container, x)):
        return UNHANDLED
    if type(container) is np.ndarray:
        container = container.ravel()
    return Call(models.is_among, (container, x))


def call_method(tracer: Tracer, method: Any, args: tuple[Any, ...], keywords: Any) -> Any:
    """A method of a built-in container, of which some items may depend on the inputs."""
    (container, *rest), name = args, method.__name__
    if name == "format" and type(container) is str and not keywords:
        return objects.deferred("format_string", *args)
    if not _is_container(container) or type(container) is np.ndarray:
        return UNHANDLED
    if name in pure.CHANGING_METHODS:
        objects.check_owned(tracer, container)
    if isinstance(container, pure.MAPPINGS) and name == "get" and rest and _varies(rest[0]):
        return Call(models.value_or, (*_keys_and_values(container, rest[0]), *rest))
    if type(container) in _SEQUENCE_TYPES and name in models.SEQUENCE_METHODS:
        return Call(models.SEQUENCE_METHODS[name], args, keywords)
    if name in ("extend", "update") and rest and not _is_container(rest[0]):
        return Call(models.with_lists, (method, (container, _iter(tracer, rest[0])), keywords))
    if name in ("get", "pop", "setdefault", "insert", "add", "discard", "remove") and rest:
        pure.key(rest[0])
    elif name == "update" and rest and not isinstance(rest[0], pure.MAPPINGS):
        for item in rest[0]:
            pure.key(item[0] if type(container) is dict else item)
    elif name not in {*pure.CHANGING_METHODS, "copy", "keys", "values", "items"}:
        return UNHANDLED
    return made_by(tracer, method, args, keywords)
