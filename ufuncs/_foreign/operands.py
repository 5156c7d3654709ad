"""Tells whose an operand is, with no import of any library."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ufuncs._core.routing import is_plain

Route: TypeAlias = Callable[..., Any] | None

_NUMPYS_SUBCLASSES = (np.ma.MaskedArray, type(np.ma.masked), np.memmap, np.matrix)


@functools.lru_cache(maxsize=256)
def _library_of_type(kind: type) -> str:
    module = str(kind.__module__)
    return "dask.array" if module.startswith("dask.array.") else module.partition(".")[0]


def library_of(x: object) -> str:
    """The package that defines its very class, since a subclass may have rules of its own.

    It is "" for what NumPy itself handles, with a built-in dtype.
    """
    if is_plain(x):
        return ""
    if type(x) in _NUMPYS_SUBCLASSES and is_plain(x.dtype):  # type: ignore[attr-defined]
        return ""
    return _library_of_type(type(x))  # type: ignore[arg-type]


def every_argument(args: tuple[Any, ...], options: dict[str, Any]) -> list[Any]:
    """With a tuple of outputs taken apart."""
    out = options.get("out")
    outs = out if type(out) is tuple else (out,)
    return [*args, *outs, *(value for name, value in options.items() if name != "out")]


@functools.lru_cache(maxsize=256)
def _pandas_ancestors(kind: type) -> frozenset[str]:
    return frozenset(base.__name__ for base in kind.__mro__ if _library_of_type(base) == "pandas")


def is_pandas(x: object, *names: str) -> bool:
    """Whether it is an instance of one of these classes, such as "Series"."""
    return not _pandas_ancestors(type(x)).isdisjoint(names)  # type: ignore[arg-type]


def loaded(module: str) -> Any:
    """One that an operand's library has imported. PyInstaller would bundle any that we import."""
    return sys.modules[module]


def refuse_lossy_conversion(name: str, x: Any) -> None:
    """These leave ufuncs to NumPy, and give it floats for integers with gaps or beside floats."""
    library = library_of(x)
    if library == "pyarrow":
        columns = [(each.type, each.null_count) for each in _arrow_columns(x)]
    elif library == "polars" and hasattr(x, "iter_columns"):
        columns = [(each.dtype, each.null_count()) for each in x.iter_columns()]
    else:
        return
    if any(gaps or dtype != columns[0][0] for dtype, gaps in columns):
        raise TypeError(
            f"{name} could lose digits of a {library} {type(x).__name__} that has gaps or several "
            "dtypes; pass one column at a time, with its gaps filled"
        )


def _arrow_columns(x: Any) -> list[Any]:
    return [x] if hasattr(x, "null_count") else list(getattr(x, "columns", []))
