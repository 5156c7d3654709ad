"""The machine's state on one way through the function, and how two are copied and combined."""

import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ufuncs._compose.front.values import NUMBER_TYPES, Frame, Number, Record, Thrown

# The tests that lead to a state. Each is the number of a bool, and the answer.
Path: TypeAlias = tuple[tuple[int, bool], ...]
Leaf: TypeAlias = Callable[[Any, Any], Any]

_LONGEST_MERGED = 32  # two longer tables stay apart, and so each stays a table
_BY_VALUE = (str, bytes, range, complex, frozenset, types.MethodType, types.BuiltinFunctionType)


class Mismatch(Exception):
    """Two states differ in more than numbers."""


@dataclass(eq=False, slots=True)
class State:
    path: Path
    frames: list[Frame]
    value: Any = None  # what the last frame returned or raised
    handled: Any = None  # the exception whose handler is running
    muted: int = 0


def are_same(a: Any, b: Any) -> bool:
    """For two numbers. Unlike ==, it tells 1 from 1.0, and 0.0 from -0.0."""
    if a is b or type(a) is not type(b) or type(a) is Number:
        return a is b
    return bool(a == b if isinstance(a, int) else np.array(a).tobytes() == np.array(b).tobytes())


class Heap:
    """Knows the objects that the function has made. Only those may change, and forks copy them."""

    def __init__(self) -> None:
        self._owned: dict[int, object] = {}
        self._constant: dict[int, object] = {}  # long tuples with nothing in them to copy

    def own(self, x: Any) -> Any:
        self._owned[id(x)] = x
        return x

    def owns(self, x: object) -> bool:
        return id(x) in self._owned

    def freeze(self, x: object) -> None:
        self._owned.pop(id(x), None)

    def is_constant_table(self, x: tuple[Any, ...]) -> bool:
        if len(x) <= _LONGEST_MERGED:
            return False
        if id(x) not in self._constant and not any(map(self._may_vary, x)):
            self._constant[id(x)] = x
        return id(x) in self._constant

    def _may_vary(self, x: object) -> bool:
        if isinstance(x, tuple):
            return any(map(self._may_vary, x))
        return isinstance(x, Number | Record) or self.owns(x)

    def copied(self, state: State) -> State:
        return self.combined(state, state, lambda a, b: a)

    def combined(self, a: State, b: State, leaf: Leaf, visits_all: bool = False) -> State:
        """A new state like both. ``leaf(x, y)`` stands where their numbers differ, or for all."""
        if a.muted != b.muted:
            raise Mismatch
        walk = _Walk(self, leaf, visits_all)
        frames = walk.each(a.frames, b.frames)
        value, handled = walk.each([a.value, a.handled], [b.value, b.handled])
        return State(a.path, frames, value, handled, a.muted)


class _Walk:
    def __init__(self, heap: Heap, leaf: Leaf, visits_all: bool) -> None:
        self._heap, self._leaf, self._visits_all = heap, leaf, visits_all
        self._made: dict[int, tuple[object, Any]] = {}  # for each object of the first state
        self._met: set[int] = set()  # of the second

    def each(self, a: Any, b: Any) -> list[Any]:
        if len(a) != len(b):
            raise Mismatch
        return list(map(self.one, a, b))

    def one(self, a: Any, b: Any) -> Any:
        kind = type(a)
        if kind in NUMBER_TYPES and type(b) in NUMBER_TYPES:
            return a if not self._visits_all and are_same(a, b) else self._leaf(a, b)
        if kind is not type(b):
            raise Mismatch
        if isinstance(a, Record) or (self._heap.owns(a) and self._heap.owns(b)):
            return self._mutable(a, b)
        if isinstance(a, tuple) and not self._heap.is_constant_table(a):
            items = self.each(a, b)
            is_same = all(x is y for x, y in zip(items, a, strict=True))
            return a if is_same else tuple.__new__(kind, items)
        if a is b or (kind in _BY_VALUE and a == b):
            return a
        raise Mismatch

    def _mutable(self, a: Any, b: Any) -> Any:
        """Objects must pair off, or a later write would reach too many names, or too few."""
        if id(a) in self._made and self._made[id(a)][0] is b:
            return self._made[id(a)][1]
        if id(a) in self._made or id(b) in self._met:
            raise Mismatch
        kind: Any = type(a)
        is_flat = kind in (set, bytearray, np.ndarray)
        new = a.copy() if is_flat else kind.__new__(kind)
        self._made[id(a)] = b, new
        self._met.add(id(b))
        if isinstance(a, Record):
            self._fill_record(new, a, b)
            return new
        if kind is list:
            new += self.each(a, b)
        elif kind is dict:
            if list(a) != list(b):
                raise Mismatch
            new.update(zip(a, self.each(a.values(), b.values()), strict=True))
        elif not is_flat:
            for name, value in self._by_name(_fields(a), _fields(b)).items():
                object.__setattr__(new, name, value)
        elif a is not b and _contents(a) != _contents(b):
            raise Mismatch
        return self._heap.own(new)

    def _by_name(self, a: dict[str, Any], b: dict[str, Any]) -> dict[str, Any]:
        if a.keys() != b.keys():
            raise Mismatch
        return {name: self.one(x, b[name]) for name, x in a.items()}

    def _fill_record(self, new: Record, a: Record, b: Record) -> None:
        for name in a.__slots__:
            x, y = getattr(a, name), getattr(b, name)
            if name in a.fixed:
                if x is not y and not (type(x) in (int, str, tuple) and x == y):
                    raise Mismatch
            elif name == "locals":
                x = self._by_name(x, y)
            elif name == "stack":
                x = self.each(x, y)
            elif isinstance(a, Thrown) and name == "sites" and x and y:
                x |= y
            elif not (isinstance(a, Thrown) and name == "place" and a.sites):
                x = self.one(x, y)
            setattr(new, name, x)


def _contents(x: Any) -> object:
    return (x.dtype, x.shape, x.tobytes()) if type(x) is np.ndarray else x


def _fields(instance: object) -> dict[str, Any]:
    found = dict(getattr(instance, "__dict__", {}))
    for kind in type(instance).__mro__:
        for name, slot in vars(kind).items():
            if type(slot) is types.MemberDescriptorType:
                try:
                    found[name] = slot.__get__(instance)
                except AttributeError:
                    continue
    return found
