"""`fuse`, and the function that it returns."""

import functools
import inspect
import pkgutil
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ufuncs._core import lazy
from ufuncs._cpu.planner import TapePlanner
from ufuncs._fuse import hooks

_Function = TypeVar("_Function", bound=Callable[..., Any])

lazy.install(hooks)


def fuse(func: _Function) -> _Function:
    """Make a function of NumPy arrays run in few passes over memory, with few temporaries.

    The fused function does what `func` does, to the bit. `func` runs on every call, with stand-ins
    for its large arrays. They note its elementwise calls, views, slice writes, masks and simple
    reductions, and run them together when a value is needed. NumPy makes all other calls.

    Parameters
    ----------
    func : callable
        Any function or method. It need not have been written for `fuse`.

    Returns
    -------
    callable
        With the name, signature and docstring of `func`.

    See Also
    --------
    explain : Shows which calls ran together, and why others did not.
    compose : Makes a true ufunc from a function of scalars.

    Examples
    --------
    >>> @ufuncs.fuse
    ... def brighten(image, amount=40):
    ...     return np.clip(image.astype(np.int16) + amount, 0, 255).astype(np.uint8)
    >>> brighten(np.uint8([0, 100, 250]))
    array([ 40, 140, 255], dtype=uint8)
    """
    if isinstance(func, staticmethod | classmethod):
        return cast(_Function, type(func)(fuse(func.__func__)))
    if not callable(func):
        raise TypeError(f"fuse needs a function, not {type(func).__name__}")
    if isinstance(func, types.MethodType):  # its object may change, so it must be an argument
        return cast(_Function, types.MethodType(fuse(func.__func__), func.__self__))
    call = type(func).__call__
    if inspect.isfunction(call) and not isinstance(func, Fused):
        return cast(_Function, types.MethodType(fuse(call), func))
    return cast(_Function, Fused(func))


class Fused(lazy.Dispatcher):
    def __init__(self, func: Callable[..., object]) -> None:
        super().__init__(func, getattr(func, "__name__", "fused function"), TapePlanner())
        functools.update_wrapper(
            self, func, updated=() if isinstance(func, Fused) else ["__dict__"]
        )
        self._func = func

    def __getattr__(self, name: str) -> object:
        """From Python 3.14 annotations are evaluated on demand, so update_wrapper leaves them."""
        if name == "__annotations__":
            return self._func.__annotations__
        return object.__getattribute__(self, name)

    def __repr__(self) -> str:
        return f"<fused {self._func!r}>"

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __copy__(self) -> "Fused":
        return self

    def __deepcopy__(self, memo: object) -> "Fused":
        return self

    def __reduce__(self) -> Any:
        """By name where a decorator has bound it, and else as `fuse` of the function."""
        name = getattr(self, "__qualname__", "")
        try:
            is_bound = pkgutil.resolve_name(f"{self.__module__}:{name}") is self
        except (ImportError, AttributeError, ValueError):
            is_bound = False
        if not is_bound:
            return fuse, (self._func,)
        if self.__module__ != "__main__" or not isinstance(self._func, types.FunctionType):
            return name
        # cloudpickle sends a function of __main__ by value, and pickle finds a copy by this name.
        self._copy = _renamed(self._func, f"{name}._copy")
        return fuse, (self._copy,)


def _renamed(function: types.FunctionType, name: str) -> types.FunctionType:
    copy = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    for attribute in ("__kwdefaults__", "__dict__", *functools.WRAPPER_ASSIGNMENTS):
        setattr(copy, attribute, getattr(function, attribute))
    copy.__qualname__ = name
    return copy
