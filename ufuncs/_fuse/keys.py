"""Keys for arguments that are neither arrays nor plain numbers: all that a trace may have read.

An object counts by its attributes, so a method is traced again when `self` has changed.
"""

import collections
import datetime
import enum
import functools
import inspect
import numbers
import types
import weakref
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ufuncs._core.fused import Dispatcher
from ufuncs._engine.typing.operands import is_array

_BY_VALUE = (int, str, bytes, range, enum.Enum, np.dtype, types.NoneType, types.EllipsisType)
_BY_REPR = (float, numbers.Number, datetime.date, datetime.time, datetime.timedelta)
_BY_IDENTITY = (type, types.FunctionType, types.ModuleType, np.ufunc, type(np.where), Dispatcher)
_CONTAINERS = (tuple, list, set, frozenset, bytearray, collections.deque)
_HIDE_NOTHING = (object, types.SimpleNamespace, functools.partial)
_DEEPEST, _MOST_ITEMS, _MOST_BYTES = 4, 256, 4096
_IMMUTABLE_TYPE = 1 << 8  # a flag that no class written in Python has


class _Hidden(Exception):
    """The function may read what no key can hold."""


class _Identity:
    """Holds its object weakly where it can. A dead one equals no other that takes its id."""

    def __init__(self, x: object) -> None:
        self._id = id(x)
        self._get: Callable[[], object] = weakref.ref(x) if type(x).__weakrefoffset__ else lambda: x

    def __hash__(self) -> int:
        return self._id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other._get() is self._get() is not None


def names_in(function: object) -> frozenset[str]:
    """The attributes that a function's code mentions, among other names."""
    if isinstance(function, property | functools.cached_property):
        function = function.fget if isinstance(function, property) else function.func
    function = inspect.unwrap(function) if callable(function) else function
    codes = [function.__code__] if isinstance(function, types.FunctionType) else []
    for code in codes:
        codes += [item for item in code.co_consts if isinstance(item, types.CodeType)]
    return frozenset(name for code in codes for name in code.co_names)


@functools.lru_cache(256)
def _names_reached(names: frozenset[str], kind: Any) -> frozenset[str]:
    """With those in the methods and properties of a class that the names lead to."""
    methods = [
        member
        for base in kind.__mro__
        for name, member in vars(base).items()
        if name in names or name in ("__call__", "__getitem__")
    ]
    more = names.union(*map(names_in, methods))
    return names if more == names else _names_reached(more, kind)


@functools.lru_cache(256)
def _slots(kind: Any) -> list[str] | None:
    """None if the class keeps state in C, as a random generator or an iterator does."""
    for base in kind.__mro__:
        is_native = isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)
        if (is_native or base.__flags__ & _IMMUTABLE_TYPE) and base not in _HIDE_NOTHING:
            return None
    members = [item for base in kind.__mro__ for item in vars(base).items()]
    return [
        name
        for name, member in members
        if isinstance(member, types.MemberDescriptorType) and not name.startswith("__")
    ]


def key_of(x: object, names: frozenset[str]) -> Hashable:
    """For a function whose code has these names. None if the function itself must run."""
    try:
        return None if is_array(x) else _key(x, names, 0)
    except _Hidden:
        return None


def _key(x: Any, names: frozenset[str] | None, depth: int) -> tuple[Any, ...]:
    """`names` is None within an attribute that no code was seen to mention."""
    kind: Any = type(x)
    if kind in (int, bool, str):  # the commonest, ahead of slower tests
        return kind, x
    is_numpys = kind is np.ndarray or issubclass(kind, np.generic)
    if is_numpys and x.nbytes <= _MOST_BYTES and not x.dtype.hasobject:
        return kind, x.dtype, x.shape, x.tobytes()
    if issubclass(kind, _BY_VALUE):
        return kind, x
    if issubclass(kind, _BY_REPR):
        return kind, repr(x)
    if issubclass(kind, _BY_IDENTITY) or (
        kind is types.BuiltinFunctionType and isinstance(x.__self__, types.ModuleType)
    ):
        return (_Identity(x),)
    if depth < _DEEPEST and not is_array(x):
        if (items := _items(x)) is not None:
            return kind, *(_key(item, names, depth + 1) for item in items)
        if (slots := _slots(kind)) is not None:
            return _by_attributes(x, slots, names, depth + 1)
    if names is not None:
        raise _Hidden
    return (_Identity(x),)


def _items(x: Any) -> Any:
    if isinstance(x, slice):
        return x.start, x.stop, x.step
    if isinstance(x, types.MethodType):
        return x.__func__, x.__self__
    if not isinstance(x, (dict, *_CONTAINERS)) or len(x) > _MOST_ITEMS:
        return None
    return [item for pair in x.items() for item in pair] if isinstance(x, dict) else x


def _by_attributes(
    x: object, slots: list[str], names: frozenset[str] | None, depth: int
) -> tuple[Any, ...]:
    kind: Any = type(x)
    names = names and _names_reached(names, kind)
    attributes = [*getattr(x, "__dict__", {}).items()]
    attributes += [(name, getattr(x, name)) for name in slots if hasattr(x, name)]
    # An object with an == of its own, such as a dataclass, may be made anew for each call.
    return _Identity(x) if kind.__eq__ is object.__eq__ else kind, *(
        (name, _key(value, names if names and name in names else None, depth))
        for name, value in attributes
    )
