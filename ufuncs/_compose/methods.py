"""The methods of a composed ufunc, for which NumPy would cast integers and let them wrap."""

from collections.abc import Callable
from typing import Any

import numpy as np

_FOLDING = {  # methods, and their parameters after the array
    "reduce": ("axis", "dtype", "out", "keepdims", "initial", "where"),
    "accumulate": ("axis", "dtype", "out"),
    "reduceat": ("indices", "axis", "dtype", "out"),
}
NAMES = (*_FOLDING, "outer", "at")


class Method:
    """Takes the place of a method, which it calls on a twin of the ufunc.

    A ufunc that its own attribute referred to would never be freed.
    """

    def __init__(
        self, name: str, twin: Callable[[], np.ufunc], whole: Callable[[], np.ufunc]
    ) -> None:
        self.__name__, self._twin, self._whole = name, twin, whole

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        ufunc, names = self._twin(), _FOLDING.get(self.__name__, ())
        method, given = getattr(ufunc, self.__name__), dict(zip(names, args[1:], strict=False))
        if self.__name__ == "outer" and len(args) == 2 and options:
            a, b = map(np.asanyarray, args)
            return ufunc(a[(..., *[None] * b.ndim)], b, **options)
        if (
            self.__name__ == "at"
        ):  # from NumPy 2.5, one of Python's numbers would have to fit the target
            return method(
                *args[:2], *[np.asarray(x) if type(x) is int else x for x in args[2:]], **options
            )
        if not 0 < len(args) <= len(names) + 1 or not names or given.keys() & options.keys():
            return method(*args, **options)
        return _folded(method, args[0], given | options)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._whole(), self.__name__)


def _folded(method: Any, array: Any, options: dict[str, Any]) -> Any:
    """NumPy needs a loop of one dtype, and cannot ask for it apart from a call's mixed one."""
    dtype, out = options.get("dtype"), options.get("out", ())
    out = out[0] if type(out) is tuple and len(out) == 1 else out
    array = np.asarray(array) if type(array) in (list, tuple) else array
    if not isinstance(own := getattr(array, "dtype", None), np.dtype) or own.kind not in "biuf":
        return method(array, **options)
    if dtype is None and isinstance(out, np.ndarray) and np.can_cast(own, out.dtype):
        dtype = out.dtype
    if dtype is not None:
        dtype = np.dtype(getattr(dtype, "type", dtype))
        is_widened_by_numpy = method.__name__ == "reduce" and np.can_cast(own, dtype)
        array = array if is_widened_by_numpy else _cast(array, dtype)
    is_integers = isinstance(out, np.ndarray) and out.dtype.kind in "iu"
    if not is_integers or (dtype is not None and dtype == out.dtype):
        return method(array, **options)
    result = np.asarray(method(array, **options | {"out": None}))
    if result.shape != out.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    out[...] = _cast(result, out.dtype) if result.dtype.kind in "iu" else result
    return out


def _cast(array: Any, dtype: np.dtype[Any]) -> Any:
    if array.dtype == dtype:
        return array
    cast = array.astype(dtype)
    if dtype.kind in "iu" and not np.can_cast(array.dtype, dtype) and np.any(cast != array):
        raise OverflowError(f"an element does not fit {dtype}; pass a wider dtype=")
    return cast
