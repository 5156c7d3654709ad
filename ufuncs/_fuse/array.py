"""The stand-in as a fused function sees it: an object with every attribute of an ndarray."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ufuncs._core import lazy
from ufuncs._fuse.rules import METHODS, plain, views
from ufuncs._fuse.rules.table import DECLINED

# Through these, code may keep an array's address without keeping the array.
_ADDRESSES = ("ctypes", "__array_interface__")
_PROTOCOLS = [
    "__array__",
    "__array_wrap__",
    "__array_namespace__",
    "__dlpack__",
    "__dlpack_device__",
    "__setstate__",
]


def _rearranging(name: str) -> Any:
    attribute = operator.attrgetter(name)

    def get(x: lazy.Lazy) -> Any:
        result = DECLINED if lazy.outline(x) is None else views.rearranged(attribute, x)
        return attribute(lazy.real(x)) if result is DECLINED else result

    return property(get)


@lazy.as_stand_in_class
class LazyArray(lazy.Lazy):
    __hash__ = None  # type: ignore[assignment]
    __array_priority__ = 0.0

    T, mT = _rearranging("T"), _rearranging("mT")

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def real(self) -> Any:
        return self if self.dtype.kind != "c" else lazy.real(self).real

    @property
    def device(self) -> str:
        return "cpu"

    def __getattr__(self, name: str) -> Any:
        """NumPy's C interface would lose a time's unit, so it is not offered."""
        if name == "__array_struct__":
            raise AttributeError(name)
        is_plain = self.__class__ is np.ndarray and not lazy.is_on_device(self)
        if is_plain and not hasattr(np.ndarray, name):
            return getattr(np.empty(0), name)  # it raises, and no value is needed for that
        return getattr(lazy.exposed(self) if name in _ADDRESSES else lazy.real(self), name)

    def __dir__(self) -> list[str]:
        return dir(self.__class__)

    def __iter__(self) -> Iterator[Any]:
        if self.ndim < 2:
            return iter(lazy.real(self))
        return map(self.__getitem__, range(len(self)))

    def __index__(self) -> int:
        """NumPy asks this of any index, so the refusal must not need the values."""
        return operator.index(np.empty(2, self.dtype) if self.ndim else lazy.values_of(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return lazy.real(self).__reduce_ex__(protocol)

    def __reduce__(self) -> Any:
        return lazy.real(self).__reduce__()

    def resize(self, *shape: Any, **options: Any) -> None:
        """NumPy refuses if anything else refers to the array, and the stand-in would count."""
        if lazy.has_no_views(self) and lazy.is_private(self):
            options["refcheck"] = False
        lazy.real(self).resize(*shape, **options)

    def setflags(self, *args: Any, **kwargs: Any) -> None:
        lazy.called_plainly(lazy.real(self).setflags, args, kwargs, lazy.WRITES_ANY, "setflags")

    def _ufuncs_call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """How this package's own functions hand over a call that has a stand-in."""
        return lazy.called_by_rule(self, function, args, kwargs)


def _method(name: str) -> lazy.Rule:
    def call(x: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(x, name)(*args, **kwargs)

    return lazy.Rule(name, call, None, 0 if name in plain.READING_METHODS else None)


_public = [name for name in dir(np.ndarray) if name[0] != "_" and callable(vars(np.ndarray)[name])]
for _name in {*_public, *METHODS, *plain.READING_METHODS, *_PROTOCOLS} - vars(LazyArray).keys():
    setattr(LazyArray, _name, METHODS.get(_name) or _method(_name))
