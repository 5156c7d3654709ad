"""Keys for arguments that are neither arrays nor plain numbers: all that a trace may have read."""

import enum
import types
from collections.abc import Hashable

import numpy as np

_BY_VALUE = (int, str, bytes, range, frozenset, enum.Enum, np.dtype)
_BY_IDENTITY = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType, np.ufunc)
_DEEPEST, _MOST_ITEMS, _MOST_BYTES = 4, 256, 4096


class _Identity:
    """Keeps its object alive, so that no other can take its id."""

    def __init__(self, x: object) -> None:
        self._x = x

    def __hash__(self) -> int:
        return id(self._x)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other._x is self._x


def is_array(x: object) -> bool:
    kind = type(x)
    return any(
        hasattr(kind, name)
        for name in ("__array__", "__array_ufunc__", "__array_interface__", "__array_function__")
    )


def key_of(x: object, depth: int = 0) -> Hashable:
    """An object counts by its attributes, so a method is traced again when `self` has changed."""
    kind = type(x)
    if x is None or isinstance(x, _BY_VALUE):
        return kind, x
    if isinstance(x, float | complex):
        return kind, repr(x)
    if isinstance(x, np.ndarray | np.generic):
        if x.nbytes <= _MOST_BYTES and not x.dtype.hasobject:
            return kind, x.dtype, x.shape, x.tobytes()
        return _Identity(x), x.shape
    if isinstance(x, _BY_IDENTITY) or depth == _DEEPEST:
        return _Identity(x)
    if isinstance(x, slice):
        items: object = (x.start, x.stop, x.step)
    elif isinstance(x, dict):
        items = [item for pair in x.items() for item in pair] if len(x) <= _MOST_ITEMS else None
    elif isinstance(x, tuple | list | set | bytearray):
        items = x
    elif isinstance(x, types.MethodType):
        items = x.__func__, x.__self__
    else:
        slots = [
            name
            for base in kind.__mro__
            for name, member in vars(base).items()
            if isinstance(member, types.MemberDescriptorType) and hasattr(x, name)
        ]
        named = [*getattr(x, "__dict__", {}).items(), *((name, getattr(x, name)) for name in slots)]
        return _Identity(x), *((name, key_of(value, depth + 1)) for name, value in named)
    if items is None or len(items) > _MOST_ITEMS:
        return _Identity(x)
    return kind, *(key_of(item, depth + 1) for item in items)
