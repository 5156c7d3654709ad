"""A drop-in keeps only the calls that are known to give NumPy's result. Its twin gets the rest."""

from functools import partial
from typing import Any

import numpy as np

from ufuncs._elementwise import bitwise_and
from ufuncs._foreign import pandas_division
from ufuncs._foreign.operands import Route, every_argument, library_of

_OURS = frozenset({"", "ufuncs"})
# These call the ufunc again on the arrays that they hold, and each such call is routed afresh.
_CONTAINERS = frozenset({"xarray", "dask.array"})


def route(
    ufunc: np.ufunc, twin: np.ufunc, method: str, args: tuple[Any, ...], options: dict[str, Any]
) -> Route:
    arguments = every_argument(args, options)
    libraries = {library_of(x) for x in arguments} - _OURS
    if not libraries:
        return None
    if method != "__call__":
        return getattr(twin, method)  # type: ignore[no-any-return]
    if libraries == {"pandas"} and len(args) == 2 and not options and ufunc is not bitwise_and:
        return partial(pandas_division.divide, ufunc, twin)
    if "dask.array" in libraries and ufunc.nout > 1:
        return twin  # dask takes a ufunc with two outputs only by NumPy's name for it
    return None if libraries <= _CONTAINERS else twin
