"""An untyped program: the NumPy calls that a function of scalars made, ready to be made again.

Made again on empty arrays, they give the function's dtypes. On stand-ins, they give its nodes.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose.standin import leaves, mapped
from ufuncs._engine import is_supported


@dataclass(frozen=True, slots=True)
class Ref:
    """A value: the inputs come first, then the results of each call."""

    number: int


class Call(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    results: tuple[Ref, ...]
    guard: Ref | None  # true where the function took the path on which it made this call


class Tape(NamedTuple):
    nin: int
    calls: tuple[Call, ...]
    outputs: tuple[Ref, ...]

    def replay(
        self,
        inputs: Sequence[Any],
        guarded: Callable[[Any], AbstractContextManager[object]] = nullcontext,
    ) -> list[Any]:
        """The inputs are of one dtype."""
        values = list(inputs)

        def resolved(x: object) -> object:
            return values[x.number] if isinstance(x, Ref) else x

        for function, args, kwargs, _, guard in self.calls:
            args, kwargs = mapped(resolved, args), kwargs and mapped(resolved, kwargs)
            try:
                if guard is None:
                    results = function(*args, **kwargs)
                else:
                    with guarded(values[guard.number]):
                        results = function(*args, **kwargs)
            except OverflowError as error:
                constants = [x for x in leaves((args, kwargs)) if type(x) is int]
                if not constants or "to convert" not in str(error):  # else NumPy has named it
                    raise
                raise OverflowError(
                    f"the constant {max(constants, key=abs)} is too large"
                ) from None
            for result in results if type(results) is tuple else (results,):
                if not is_supported(result.dtype) or result.dtype.kind in "mM":
                    raise TypeError(
                        f"{function.__name__} would give {result.dtype}; cast with astype first"
                    )
                values.append(result)
        return [values[output.number] for output in self.outputs]


# What a tape calls where NumPy has only a method, or nothing. Stored pickles name these, so their
# arguments and meanings must stay.


def method(x: Any, name: str, *args: Any) -> Any:
    return getattr(x, name)(*args)


def view(x: Any, dtype: np.dtype[Any]) -> Any:
    if dtype.itemsize != x.dtype.itemsize:
        raise TypeError(f"a view of {x.dtype} as {dtype} has another width")
    return x.view(dtype)


def assigned(x: Any, mask: Any, scalar: Any) -> Any:
    x = x.copy()
    x[mask] = scalar
    return x


def counted(like: Any, ufunc: np.ufunc, *operands: Any) -> Any:
    """In scalar Python a bool is a number, as in ``(a > 0) - (a < 0)``."""
    return ufunc(*operands, dtype=like.dtype) if all(map(_is_bool, operands)) else ufunc(*operands)


def _is_bool(x: object) -> bool:
    return type(x) is bool or getattr(x, "dtype", None) == np.bool


def merged(like: Any, conditions: Sequence[Any], results: Sequence[Any]) -> Any:
    """The result of whichever path is taken. The conditions are the tree of paths in prefix order,
    with None for each end. Unless a path's result says otherwise, constants take the inputs' dtype.
    """
    is_a_test = len(results) > 1 and all(map(_is_bool, results))
    is_decided = is_a_test or any(hasattr(x, "dtype") and not _is_bool(x) for x in results)
    dtype = np.result_type(
        *[getattr(x, "dtype", x) for x in results], bool if is_decided else like.dtype
    )
    ends = [
        x.astype(dtype)
        if isinstance(x, np.ndarray)
        else np.full_like(like, np.array(x, dtype)[()], dtype)
        for x in results
    ]
    stack: list[Any] = []
    for condition in reversed(conditions):
        stack.append(
            ends.pop() if condition is None else np.where(condition, stack.pop(), stack.pop())
        )
    return stack[0]
