"""The ufuncs that NumPy lacks, `ceil_div_int` and composed ones, have no twin to hand a call to."""

from functools import partial
from typing import Any

import numpy as np

from ufuncs._foreign import pandas_columns
from ufuncs._foreign.operands import Route, is_pandas, library_of, loaded, refuse_lossy_conversion

_LOOP_OPTIONS = ("dtype", "signature", "casting")


def route(ufunc: np.ufunc, args: tuple[Any, ...], options: dict[str, Any]) -> Route:
    inputs = args[: ufunc.nin]
    for x in inputs:
        refuse_lossy_conversion(ufunc.__name__, x)
    if len(args) < ufunc.nin:
        return None
    if any(is_pandas(x, "Series", "DataFrame", "Index", "ExtensionArray") for x in inputs):
        # Given an output, pandas calls the ufunc again without it, and then copies the result.
        has_out = len(args) > ufunc.nin or options.get("out") is not None
        return None if has_out else pandas_columns.route(ufunc, inputs)
    libraries = {library_of(x) for x in inputs} - {""}
    if libraries == {"dask.array"} and ufunc.nout == 1 and options.keys() & _LOOP_OPTIONS:
        return partial(_with_options_in_each_chunk, ufunc)
    return None


def _with_options_in_each_chunk(ufunc: np.ufunc, *args: Any, **options: Any) -> Any:
    """dask would compute in the inputs' dtype, and cast to `dtype` only afterwards."""
    bound = partial(ufunc, **{name: options.pop(name) for name in _LOOP_OPTIONS if name in options})
    inputs, outs = args[: ufunc.nin], args[ufunc.nin :]
    # dask would hide the reason why there is no such loop.
    bound(*(x if np.isscalar(x) else np.empty(0, _dtype_of(x)) for x in inputs))
    elemwise = loaded("dask.array.core").elemwise
    return elemwise(bound, *inputs, **({"out": outs} if outs else {}), **options)


def _dtype_of(x: Any) -> Any:
    return x.dtype if hasattr(x, "dtype") else np.asarray(x).dtype
