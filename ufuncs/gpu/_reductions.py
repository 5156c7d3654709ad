"""Reductions of bool and integers, whose order never matters."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ufuncs._elementwise import bitwise_and
from ufuncs._engine.typing.graph import Graph, Value
from ufuncs._engine.typing.operands import cast_value
from ufuncs._tape.operations import DTypes, Elementwise, Resolution
from ufuncs.gpu._calls import check_dtypes, check_target, new_array, perform
from ufuncs.gpu._copies import assign, copy, delivered, to_device
from ufuncs.gpu._elementwise import apply
from ufuncs.gpu._plans import identity_of
from ufuncs.gpu._resident import host_only

# Each ufunc that is offered, and the one that does its work on bools, as bytes of 0 or 1.
_ON_BOOLS: dict[Any, np.ufunc] = {
    **dict.fromkeys([np.add, np.maximum, np.logical_or, np.bitwise_or], np.bitwise_or),
    **dict.fromkeys([np.multiply, np.minimum, np.logical_and, np.bitwise_and], np.bitwise_and),
    **dict.fromkeys([np.logical_xor, np.bitwise_xor], np.bitwise_xor),
}


class _Reduce(Elementwise):
    """Reduces an array into totals of its rank, which have length 1 along the reduced axes."""

    def __init__(self, ufunc: np.ufunc, name: str) -> None:
        super().__init__(name)
        self._ufunc, self.reduces = ufunc, True

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        return Resolution([probes[0].dtype], [outs[0].dtype])

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        return [cast_value(graph, operands[0], dtypes[0])._replace(stored=None)]

    def reduction_of(self, inputs: DTypes, results: DTypes) -> Any:
        return (self._ufunc,)


_reduce_by = functools.cache(_Reduce)


def reduce(
    ufunc: np.ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    x, name = to_device(array), f"{ufunc.__name__}.reduce"
    ufunc = np.bitwise_and if ufunc is bitwise_and else ufunc
    if ufunc not in _ON_BOOLS or where is not True:
        raise host_only(name if where is True else f"{name} with where=")
    # A call with at most one element along each axis raises what NumPy would, and gives the dtype.
    options = {"axis": axis, "dtype": dtype, **({} if initial is None else {"initial": initial})}
    probe = np.zeros([min(length, 1) for length in x.shape], x.dtype)
    check_dtypes(name, x.dtype)
    if out is not None:
        check_target(out)
        target = np.empty_like(ufunc.reduce(probe, keepdims=True, **options), out.dtype)
        ufunc.reduce(probe, out=target, keepdims=True, **options)
        if dtype is None and not ufunc.__name__.startswith("logical"):
            options["dtype"] = np.result_type(x.dtype, out.dtype)  # NumPy's loop suits both
    total = ufunc.reduce(probe, keepdims=True, **options).dtype
    check_dtypes(name, total)
    ufunc = _ON_BOOLS[ufunc] if total.kind == "b" else ufunc
    axes = range(x.ndim) if axis is None or not x.ndim else normalize_axis_tuple(axis, x.ndim)
    kept = tuple([1 if own in axes else length for own, length in enumerate(x.shape)])
    result = new_array(
        kept if keepdims else tuple([n for own, n in enumerate(kept) if own not in axes]), total
    )
    if x.size:
        perform(_reduce_by(ufunc, name), (x,), (result.reshape(kept),))
    else:
        assign(result, identity_of(ufunc, total))
    if initial is not None:
        apply(ufunc, [result, np.array(initial, total)], (result,))
    return delivered(result, out)


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    truths = a if a.dtype.kind == "b" else copy(a, np.dtype(bool))
    return reduce(np.add, truths, axis, np.intp, keepdims=keepdims)


def with_dtype(ufunc: np.ufunc) -> Any:
    """A function with the parameters of ``np.sum``."""
    return lambda a, axis=None, *args, **options: reduce(ufunc, a, axis, *args, **options)


def without_dtype(ufunc: np.ufunc) -> Any:
    """A function with those of ``np.max``."""

    def function(a: Any, axis: Any = None, out: Any = None, *args: Any, **options: Any) -> Any:
        return reduce(ufunc, a, axis, None, out, *args, **options)

    return function
