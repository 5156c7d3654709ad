"""What a callable with no rule may do to its arguments, and so what must be computed first."""

import operator
import types
from typing import Any

import numpy as np

from ufuncs._core import lazy

# These write only to `out`, which none of them takes before the third place.
_READING = """
    arange linspace logspace geomspace eye identity indices meshgrid tri tril triu diag diagonal
    argmax argmin argsort argwhere argpartition sort partition lexsort searchsorted unique
    nonzero flatnonzero compress choose take_along_axis delete insert resize isin
    cumsum cumprod prod std var average nansum nanprod nanmin nanmax nanmean nanstd nanvar
    nanargmin nanargmax nancumsum gradient trapezoid ediff1d unwrap angle imag interp digitize
    bincount histogram histogram2d convolve correlate cov corrcoef cross kron trace
    dot vdot inner tensordot einsum packbits unpackbits ravel_multi_index frombuffer
    shares_memory may_share_memory broadcast_shapes asarray_chkfinite require
    dtype iinfo finfo errstate issubdtype isdtype promote_types min_scalar_type geterr
    datetime64 timedelta64 complex64 complex128
    linalg.norm linalg.solve linalg.inv linalg.det linalg.eigh linalg.svd linalg.cholesky
    lib.array_utils.normalize_axis_index lib.array_utils.normalize_axis_tuple
"""
_READING_METHODS = """
    argmax argmin argpartition argsort choose compress cumprod cumsum diagonal dot dump dumps item
    nonzero prod searchsorted std take tobytes tofile tolist trace var
    __bool__ __complex__ __contains__ __float__ __format__ __int__ __repr__ __sizeof__ __str__
"""
READING_METHODS = frozenset(_READING_METHODS.split())

# The callables of these modules use an array only through its own methods and operators.
_PASSING_MODULES = {"builtins", "cmath", "collections", "copy", "itertools", "math", "typing"}
_PASSING_MODULES |= {"functools", "_functools", "operator", "_operator"}
_PASSING_OWNERS = (list, dict, tuple, str, set, frozenset, np.ufunc, np.dtype, np.generic)

_reading = {id(operator.attrgetter(path)(np)) for path in _READING.split()}


def home_of(function: types.FunctionType) -> str:
    """The module whose code it is, whatever `functools.wraps` has made it say."""
    return str(function.__globals__.get("__name__"))


def written_by(function: Any) -> int:
    """How many leading arguments it may write to, or that it can be given stand-ins."""
    if id(function) in _reading:
        return 0
    kind = type(function)
    if kind is types.BuiltinMethodType and isinstance(function.__self__, _PASSING_OWNERS):
        return lazy.TAKES_STAND_INS
    if kind is types.FunctionType:
        module = home_of(function)
    elif kind is types.BuiltinFunctionType or kind is type:
        module = function.__module__
    else:
        return lazy.WRITES_ANY
    if module in _PASSING_MODULES and function not in (print, open, setattr):
        return lazy.TAKES_STAND_INS
    return 0 if kind is type and issubclass(function, BaseException) else lazy.WRITES_ANY
