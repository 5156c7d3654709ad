"""`fuse`: the function that it returns, and that function's caches."""

import functools
import inspect
import pkgutil
import threading
import types
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numpy as np

from ufuncs._compose.standin import leaves
from ufuncs._core.fused import Dispatcher, Plan
from ufuncs._engine import compile_program
from ufuncs._engine.typing.graph import decline_unless
from ufuncs._engine.typing.refusal import Declined, Refusal
from ufuncs._fuse import keys, layout
from ufuncs._fuse.trace import Trace, trace

_Function = TypeVar("_Function", bound=Callable[..., Any])

MOST_KEPT = 128  # traces, plans and programs, for each function


def fuse(func: _Function) -> _Function:
    """Make a function of NumPy arrays run in one pass, with no temporaries.

    The fused function returns what `func` returns, or says why it cannot. `func` is traced for each
    new set of dtypes, ranks and other arguments. So it reads globals, and has side effects other
    than writes to its arrays, only then.

    Parameters
    ----------
    func : callable
        May use NumPy's operators and elementwise ufuncs on bool, integers, float32, float64 and
        times; `numpy.where`, `numpy.select`, `numpy.clip`, ``astype``, ``view``, ``byteswap``,
        ``copy``, the ``*_like`` functions and `numpy.unravel_index`; basic indexing,
        ``table[index]``, `numpy.stack` and `numpy.dstack`; and writes to a whole array or through
        a mask.

    Returns
    -------
    callable
        With the name, signature and docstring of `func`. Given an array that is not an ndarray or
        a memmap, it calls `func`. If `func` does anything else to an array, it raises a TypeError
        that names the line, before anything is written.

    See Also
    --------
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
    defaults = [*(getattr(func, "__defaults__", None) or ())]
    defaults += (getattr(func, "__kwdefaults__", None) or {}).values()
    has_array_default = any(isinstance(default, np.ndarray) for default in defaults)
    return cast(_Function, (FusedWithDefaults if has_array_default else Fused)(func))


class Fused(Dispatcher):
    def __init__(self, func: Callable[..., object]) -> None:
        super().__init__(func, getattr(func, "__name__", "fused function"))
        functools.update_wrapper(
            self, func, updated=() if isinstance(func, Fused) else ["__dict__"]
        )
        self._func, self._names, self._lock = func, keys.names_in(func), threading.Lock()
        self._traces: dict[Hashable, Trace | None] = {}
        self._code_for = functools.lru_cache(MOST_KEPT)(compile_program)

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
        # cloudpickle sends a function of __main__ by value, and pickle finds this one by name.
        self._func.__qualname__ = f"{name}.__wrapped__"
        return fuse, (self._func,)

    def _keep(self, cache: dict[Hashable, Any], key: Hashable, value: object) -> None:
        with self._lock:
            if len(cache) >= MOST_KEPT:
                del cache[next(iter(cache))]
            cache[key] = value

    def _describe(self, x: object) -> Hashable:
        return keys.key_of(x, self._names)

    def _trace(self, key: Hashable, arrays: list[Any], args: Any, kwargs: Any) -> Trace | None:
        """None if the function itself must run."""
        with_shapes = key, tuple([array.shape for array in arrays])
        for known in (key, with_shapes):
            if (found := self._traces.get(known, self)) is not self:
                return cast(Trace | None, found)
        try:
            found = trace(self._func, arrays, args, kwargs)
        except Declined:
            found = None
        self._keep(self._traces, key if found and not found.reads_shapes else with_shapes, found)
        return found

    def _prepare(
        self,
        key: Hashable,
        strides: bytes,
        is_flat: bool,
        arrays: list[Any],
        args: Any,
        kwargs: Any,
    ) -> Plan | None:
        try:
            traced = self._trace(key, arrays, args, kwargs)
            for position in traced.graph.forwards if traced else ():
                decline_unless(min(arrays[position].strides, default=0) >= 0)
            plan = traced and layout.plan(traced, arrays, is_flat, self._code_for)
        except Refusal as refusal:
            raise TypeError(f"fuse {refusal}").with_traceback(refusal.__traceback__) from None
        except Declined:
            plan = None
        self._keep(self._plans, (key, None if plan and plan.is_flat else strides), plan)
        return plan

    def _run_otherwise(self, args: Any, kwargs: Any) -> Any:
        """A DeviceArray has its own way to run a trace. Any other gets the function itself."""
        runners = (getattr(type(x), "_ufuncs_fuse", None) for x in leaves((args, kwargs)))
        runner = next(filter(None, runners), None)
        return runner(self, args, kwargs) if runner else self._func(*args, **kwargs)


class FusedWithDefaults(Fused):
    """An array that is a default is an argument too."""

    def __init__(self, func: Callable[..., object]) -> None:
        super().__init__(func)
        self._signature = inspect.signature(func, follow_wrapped=False)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return super().__call__(*bound.args, **bound.kwargs)
