"""`fuse`, and the function that it returns."""

import functools
import inspect
import os
import pkgutil
import platform
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from ufuncs import _compose
from ufuncs._cpu.back_end import CpuBackEnd
from ufuncs._cpu.planner import TapePlanner
from ufuncs._fuse.capture.allowed import CALLABLES, PYTHON_IS_LISTED
from ufuncs._fuse.capture.copies import SUSPENDABLE
from ufuncs._fuse.capture.dispatcher import Dispatcher
from ufuncs._tape import recorder

_Function = TypeVar("_Function", bound=Callable[..., Any])
_MODES = {"0": "off", "1": "on", "always": "always"}


def fuse(func: _Function) -> _Function:
    """Make a function of NumPy arrays run in few passes over memory, with few temporaries.

    The fused function does what `func` does, to the bit. `func` runs once on every call. Its
    elementwise calls, slice writes and simple reductions on large arrays wait, and run together
    before anything could tell. NumPy makes all other calls.

    Parameters
    ----------
    func : callable
        Any function or method. It need not have been written for `fuse`.

    Returns
    -------
    callable
        With the name, signature and docstring of `func`. A generator or coroutine function is
        returned as it is.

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
    if isinstance(func, types.FunctionType) and func.__code__.co_flags & SUSPENDABLE:
        return cast(_Function, func)
    if isinstance(func, types.MethodType):
        return cast(_Function, types.MethodType(fuse(func.__func__), func.__self__))
    call = type(func).__call__
    if inspect.isfunction(call) and not isinstance(func, Fused):
        return cast(_Function, types.MethodType(fuse(call), func))
    return cast(_Function, Fused(func))


def why_all_run_plainly() -> str:
    if not PYTHON_IS_LISTED:
        python = f"{platform.python_implementation()} {platform.python_version()}"
        return f"this release does not know the instructions of {python}"
    return "UFUNCS_FUSE is 0" if recorder.get_mode() == "off" else ""


def apply_environment() -> str:
    """Returns what `show_config` should say."""
    setting = os.environ.get("UFUNCS_FUSE", "").strip() or "1"
    if setting not in _MODES:
        raise ValueError(f"UFUNCS_FUSE must be 0, 1 or always, not {setting!r}")
    recorder.set_mode(_MODES[setting])
    return f"off, since {reason}" if (reason := why_all_run_plainly()) else _MODES[setting]


# Stored pickles name it there.
fuse.__module__, vars(_compose)["fuse"] = _compose.__name__, fuse


def _relay_to(func: Callable[..., object]) -> Callable[..., object] | None:
    """Hooks need a Python function, in which one of NumPy's own is a call like any other."""
    is_listed = isinstance(func, np.ufunc) or any(func is listed for listed in CALLABLES)
    return (lambda *args, **kwargs: func(*args, **kwargs)) if is_listed else None


class Fused(Dispatcher):
    def __init__(self, func: Callable[..., object]) -> None:
        super().__init__(func, _relay_to(func), CpuBackEnd(TapePlanner()))
        functools.update_wrapper(
            self, func, updated=() if isinstance(func, Fused) else ["__dict__"]
        )

    def __getattr__(self, name: str) -> object:
        """From Python 3.14 annotations are evaluated on demand, so update_wrapper leaves them."""
        if name == "__annotations__" or not name.startswith("_"):
            return getattr(self._func, name)
        return object.__getattribute__(self, name)

    def __repr__(self) -> str:
        return f"<fused {self._func!r}>"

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
