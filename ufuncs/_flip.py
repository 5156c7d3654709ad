"""`flip`: which way each kind of argument goes, and the checks before anything is written."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypeVar, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike, NDArray

from ufuncs._core import copy
from ufuncs._mapped import may_map_same_bytes

_Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
_Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
_Axes: TypeAlias = tuple[int, ...] | None
_Order: TypeAlias = Literal["C", "F", "A", "K"] | None
_ScalarT = TypeVar("_ScalarT", bound=np.generic)
_ScalarT_co = TypeVar("_ScalarT_co", bound=np.generic, covariant=True)

_FORWARDS, _BACKWARDS = slice(None), slice(None, None, -1)


class _Convertible(Protocol[_ScalarT_co]):
    def __array__(self) -> np.ndarray[Any, np.dtype[_ScalarT_co]]: ...


class _OnDevice(Protocol):
    def _ufuncs_flip(self, axes: tuple[int, ...], out: Any) -> Any: ...


_Nested: TypeAlias = _Convertible[_ScalarT] | Sequence["_Nested[_ScalarT]"]
_OwnKindT = TypeVar("_OwnKindT", bound=_Array | _OnDevice)


@overload
def flip(  # type: ignore[overload-overlap]
    x: _OwnKindT, axis: _Axis = None, *, out: object = None, order: _Order = "C"
) -> _OwnKindT: ...
@overload
def flip(
    x: _Nested[_ScalarT], axis: _Axis = None, *, out: object = None, order: _Order = "C"
) -> NDArray[_ScalarT]: ...
@overload
def flip(
    x: ArrayLike, axis: _Axis = None, *, out: object = None, order: _Order = "C"
) -> NDArray[Any]: ...
@overload
def flip(x: object, axis: _Axis = None, *, out: object = None, order: _Order = "C") -> Any: ...
def flip(x: Any, axis: Any = None, *, out: Any = None, order: Any = "C") -> Any:
    """Reverse the order of elements along some axes, into a contiguous array.

    Where `numpy.flip` gives a view with negative strides, this gives a copy that other
    libraries take as it is. `x` may be any view, so a flip of a transposed image is a quarter
    turn, or a change between pixels and planes.

    Parameters
    ----------
    x : array_like
        Any rank, dtype and strides. An ndarray subclass other than `numpy.memmap` gives
        ``np.flip(x, axis).copy(order)``. An object with NumPy dispatch of its own, such as a dask
        array, or one that NumPy cannot convert, such as a sparse array, gives
        ``np.flip(x, axis)``.
    axis : int, sequence or array of ints, optional
        The axes to reverse; all of them by default. Negative axes count from the last.
    out : ndarray, optional
        Of the same shape and dtype as `x`, with any overlap. ``out=x`` works in place, with no
        full-size temporary. Any other overlap takes one, as between two maps of one file.
    order : {"C", "F", "A", "K"}, optional
        The layout of a new result, as in `numpy.copy`. "K" keeps the order of the axes of `x`,
        which costs least. No stride is negative. It has no effect beside `out`.

    Returns
    -------
    ndarray
        `out`, or a new array.

    Raises
    ------
    numpy.exceptions.AxisError
        If an axis is out of range.
    ValueError
        If an axis is repeated, `order` is unknown, or `out` is read-only or of another shape.
    TypeError
        If `out` is of another dtype, or is given with an `x` that is handed to `numpy.flip`.

    Examples
    --------
    >>> rgb = np.array([[1, 2, 3], [4, 5, 6]], np.uint8)
    >>> ufuncs.flip(rgb, axis=-1)
    array([[3, 2, 1],
           [6, 5, 4]], dtype=uint8)
    """
    result = copy.flip_if_plain(x, axis, out, order)
    if result is not None:
        return result
    if type(x) is not np.ndarray:
        array = _converted(x)
        if array is None:
            return _delegate(x, axis, out, order)
        x = array
    axes = None if axis is None else normalize_axis_tuple(axis, x.ndim)
    order = copy.resolve_order(x, order)
    if out is None:
        return _flipped_copy(x, axes, order)
    _check_out(out, x)
    if x.nbytes:
        _flip_into(out, x, axes)
    return out


def _converted(x: object) -> _Array | None:
    """None for an object that only `np.flip` can flip."""
    if not isinstance(x, np.memmap) and _has_own_dispatch(type(x)):
        return None
    array = np.asarray(x)
    is_wrapped_whole = array.ndim == 0 and array.dtype == object and getattr(x, "ndim", 0) != 0
    return None if is_wrapped_whole else array


def _has_own_dispatch(kind: type) -> bool:
    return hasattr(kind, "__array_function__") or getattr(kind, "__array_ufunc__", None) is not None


def _delegate(x: Any, axis: Any, out: object, order: _Order) -> Any:
    ndim = np.ndim(x) if not hasattr(x, "ndim") else x.ndim
    axes = tuple(range(ndim)) if axis is None else normalize_axis_tuple(axis, ndim)
    order = copy.resolve_order(x, order)
    if hasattr(type(x), "_ufuncs_flip"):  # a DeviceArray, which can honour `out`
        if order == "F" and ndim > 1 and out is None:
            raise ValueError("a DeviceArray is always in C order")
        return x._ufuncs_flip(axes, out)
    if out is not None:
        raise TypeError(f"flip takes no out= for a {type(x).__name__}, which np.flip handles")
    flipped = np.flip(x, axes)
    return flipped.copy(order=order) if isinstance(flipped, np.ndarray) else flipped


def _check_out(out: object, x: _Array) -> None:
    if type(out) is not np.ndarray and not isinstance(out, np.memmap):
        raise TypeError(f"out must be a plain ndarray or a memmap, not {type(out).__name__}")
    if out.shape != x.shape:
        raise ValueError(f"out has shape {out.shape}, but the input has shape {x.shape}")
    if out.dtype != x.dtype:
        raise TypeError(f"out has dtype {out.dtype}, but the input has dtype {x.dtype}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")


def _flipped_view(x: _Array, axes: _Axes) -> _Array:
    if axes is None:
        return x[(_BACKWARDS,) * x.ndim or ...]
    index = [_FORWARDS] * x.ndim
    for axis in axes:
        index[axis] = _BACKWARDS
    return x[tuple(index) or ...]


def _flipped_copy(x: _Array, axes: _Axes, order: _Order) -> _Array:
    # NumPy must count the references, and it widens a copy of zero-width strings.
    if x.dtype.hasobject or not x.itemsize:
        return _flipped_view(x, axes).copy(order)
    return copy.flipped_copy(x, axes, order)


def _flip_into(out: _Array, x: _Array, axes: _Axes) -> None:
    if np.may_share_memory(out, x) or may_map_same_bytes(out, x):
        if copy.same_elements(out, x) and copy.has_distinct_elements(x):
            return copy.mirror_fields(x, axes)
        x, axes = _flipped_copy(x, axes, "K"), ()
    if x.dtype.hasobject:
        np.copyto(out, _flipped_view(x, axes))
    else:
        copy.copy_fields(out, x, axes)
