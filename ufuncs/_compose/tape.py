"""An untyped program: the NumPy calls that a function of scalars made, ready to be replayed.

A replay on empty arrays gives the function's dtypes, and one on typed stand-ins gives its program.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose.standin import leaves, mapped
from ufuncs._engine.typing.graph import is_supported
from ufuncs._engine.typing.operands import cast_scalar

MAX_VALUES = 4032  # on one tape


@dataclass(frozen=True, slots=True)
class Ref:
    """A value: the inputs come first, then the results of each call."""

    number: int


class ComposedCall(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    results: tuple[Ref, ...]
    guard: Ref | None  # true where the function took the path on which it made this call


class ComposedTape(NamedTuple):
    nin: int
    calls: tuple[ComposedCall, ...]
    outputs: tuple[Ref, ...]

    def replay(
        self,
        inputs: Sequence[Any],
        guarded: Callable[[Any], AbstractContextManager[object]] = nullcontext,
    ) -> list[Any]:
        """Make each call on inputs of one dtype, and return the outputs.

        A call that has a guard is made within the context that `guarded` gives for its value.
        """
        values = list(inputs)

        def resolved(x: object) -> object:
            return values[x.number] if isinstance(x, Ref) else x

        for function, args, kwargs, _, guard in self.calls:
            args, kwargs = mapped(resolved, args), kwargs and mapped(resolved, kwargs)
            with nullcontext() if guard is None else guarded(values[guard.number]):
                values += _call(function, args, kwargs)
        return [values[output.number] for output in self.outputs]


def _call(function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Any, ...]:
    """Return a call's results, or raise an error that names what a composed ufunc cannot hold."""
    try:
        returned = function(*args, **kwargs)
    except OverflowError as error:
        constants = [x for x in leaves((args, kwargs)) if type(x) is int]
        if not constants or "to convert" not in str(error):  # NumPy has named the constant itself
            raise
        raise OverflowError(f"the constant {max(constants, key=abs)} is too large") from None
    results = returned if type(returned) is tuple else (returned,)
    for result in results:
        if not is_supported(result.dtype) or result.dtype.char in "emM":
            raise TypeError(
                f"{function.__name__} would give {result.dtype}; cast with astype first"
            )
    return results


# What a tape calls where NumPy has only a method, or nothing. Stored pickles name these, so their
# arguments and meanings must stay.


def method(x: Any, name: str, *args: Any) -> Any:
    return getattr(x, name)(*args)


def view(x: Any, dtype: np.dtype[Any]) -> Any:
    if dtype.itemsize != x.dtype.itemsize:
        raise TypeError(f"a view of {x.dtype} as {dtype} has another width")
    return x.view(dtype)


def assigned(x: Any, mask: Any, scalar: Any) -> Any:
    """What x is after ``x[mask] = scalar``."""
    x = x.copy()
    x[mask] = scalar
    return x


def counted(like: Any, ufunc: np.ufunc, *operands: Any) -> Any:
    """Call a ufunc. Bools alone count in the dtype of `like`, as in ``(a > 0) - (a < 0)``."""
    return ufunc(*operands, dtype=like.dtype) if all(map(_is_bool, operands)) else ufunc(*operands)


def _is_bool(x: object) -> bool:
    return type(x) is bool or getattr(x, "dtype", None) == np.bool


def merged(like: Any, conditions: Sequence[Any], results: Sequence[Any]) -> Any:
    """Pick each element's result from the path that it takes.

    `conditions` is the tree of paths in prefix order, with None for each leaf, and `results` has a
    result for each leaf. So ``a if p else (b if q else c)`` has ``[p, None, q, None, None]``.
    """
    dtype = _merged_dtype(like, results)
    leaf_values = [
        x.astype(dtype)
        if isinstance(x, np.ndarray)
        else np.full_like(like, cast_scalar(x, dtype)[()], dtype)
        for x in results
    ]
    stack: list[Any] = []
    for condition in reversed(conditions):
        stack.append(
            leaf_values.pop()
            if condition is None
            else np.where(condition, stack.pop(), stack.pop())
        )
    return stack[0]


def _merged_dtype(like: Any, results: Sequence[Any]) -> np.dtype[Any]:
    """Promote the results. Where Python's numbers would decide the dtype, that of `like` joins."""
    is_a_test = len(results) > 1 and all(map(_is_bool, results))
    has_own_dtype = is_a_test or any(hasattr(x, "dtype") and not _is_bool(x) for x in results)
    dtypes = [getattr(x, "dtype", x) for x in results]
    return np.result_type(*dtypes, bool if has_own_dtype else like.dtype)
