"""Moving elements of any dtype: between the host and the device, and within the device."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import NDArray

from ufuncs._engine.planning.views import Lengths, can_be_reshaped, packed_strides
from ufuncs._engine.typing.graph import DType
from ufuncs._engine.typing.operands import broadcast
from ufuncs._tape import recorder
from ufuncs._tape.operations import ASSIGN, masked
from ufuncs.gpu._calls import (
    check_dtypes,
    check_target,
    computes_with,
    new_array,
    perform,
    uploaded,
)
from ufuncs.gpu._memory import as_host_array, download, unrepeated, upload
from ufuncs.gpu._resident import (
    ArrayT,
    Resident,
    as_words,
    holding,
    host_only,
    is_packed,
    retyped,
    viewed,
)

NO_BYTES = np.dtype([])  # an array of these answers questions about shapes, and takes no memory


def to_device(x: object) -> Any:
    """In C order, and with numbers in native byte order."""
    if isinstance(x, Resident):
        return x
    array = as_host_array(x)
    dtype = array.dtype
    if dtype.hasobject:
        raise TypeError(f"dtype {dtype} refers to host memory, so it cannot go to the GPU")
    if dtype.names is None and not dtype.isnative:
        dtype = dtype.newbyteorder("=")
    array = np.asarray(array, dtype, order="C") if dtype.itemsize else array
    place = 0, array.shape, packed_strides(array.shape, dtype.itemsize)
    return holding(upload(array), place, dtype)


def to_host(x: Resident) -> NDArray[Any]:
    x = x if is_packed(x) else copy(x)
    recorder.settle()
    return download(x._memory, x._place[0], x.shape, x.dtype)


def converted(value: Any, dtype: DType) -> Any:
    """A host value in this dtype, as an assignment converts it."""
    if isinstance(value, np.ndarray):
        least = unrepeated(as_host_array(value))
        return np.broadcast_to(least.astype(dtype, copy=False), value.shape)
    array = np.empty(() if dtype.names and type(value) is tuple else np.shape(value), dtype)
    array[...] = value
    return array


def assign(target: ArrayT, value: Any, mask: Any = None) -> ArrayT:
    """``target[...] = value``, only where a mask that broadcasts to the target is true."""
    check_target(target)
    if not isinstance(value, Resident):
        value = converted(value, target.dtype)
    elif (value._memory, value._place, value.dtype) == (
        target._memory,
        target._place,
        target.dtype,
    ):
        return target  # ``x[key] += y`` ends so
    while value.ndim > target.ndim and value.shape[0] == 1:
        value = value[0, ...]
    if broadcast([value.shape, target.shape, getattr(mask, "shape", ())]) != target.shape:
        raise ValueError(f"could not broadcast from shape {value.shape} into shape {target.shape}")
    out = target
    if value.dtype != target.dtype:
        check_dtypes("a cast", value.dtype, target.dtype)
    elif not computes_with(target.dtype):
        out, value = as_words(target, value if isinstance(value, Resident) else uploaded(value))
        mask = None if mask is None else mask[..., None]
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    if mask is None:
        perform(ASSIGN, (value,), (out,))
    else:
        perform(masked(ASSIGN), (value, mask, out), (out,))
    return target


def copy(x: ArrayT, dtype: DType | None = None) -> ArrayT:
    result: ArrayT = new_array(x.shape, x.dtype if dtype is None else dtype)
    return assign(result, x)


def check_order(order: object, ndim: int = 2) -> None:
    if order not in ("C", "K", "A", None) and not (order == "F" and ndim < 2):
        raise host_only(f"a new array with order={order!r}")


def reshape(x: ArrayT, shape: Any, order: Any = "C", may_copy: bool | None = None) -> ArrayT:
    lengths: Lengths = np.empty(x.shape, NO_BYTES).reshape(shape, order=order).shape
    if order == "F" or (order == "A" and not is_packed(x) and is_packed(viewed(x, np.transpose))):
        turned = reshape(viewed(x, np.transpose), lengths[::-1], "C", may_copy)
        return viewed(turned, np.transpose)
    if not may_copy and not is_packed(x) and can_be_reshaped(x.shape, x.strides, lengths):
        return viewed(x, lambda own: own.reshape(lengths))
    if may_copy or not is_packed(x):
        if may_copy is False:
            raise ValueError("Unable to avoid creating a copy while reshaping.")
        x = copy(x)
    return x._at((x._place[0], lengths, packed_strides(lengths, x.itemsize)))


def flip(x: Any, axes: tuple[int, ...], out: Any) -> Any:
    """A flipped copy, along axes that have been normalised."""
    out = new_array(x.shape, x.dtype) if out is None else out
    check_target(out)
    if out.shape != x.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {x.shape}")
    if out.dtype != x.dtype:
        raise TypeError(f"out has dtype {out.dtype}, but the result has dtype {x.dtype}")
    pair = [out, viewed(x, lambda own: np.flip(own, axes))]
    # Bytes that stay together, such as an RGBA pixel's, move as one integer if there is one.
    together = math.prod(x.shape[-1:]) * x.itemsize
    if together in (2, 4, 8) and all(own.strides[-1:] == (x.itemsize,) for own in pair):
        pair = [retyped(retyped(own, np.dtype("u1")), np.dtype(f"u{together}")) for own in pair]
    assign(*pair)
    return out


def reverse(x: Any, out: Any, axis: Any = -1) -> Any:
    """The gufunc: `out` may have more axes than `x`, or another integer dtype."""
    if not x.ndim or (out is not None and not out.ndim):
        raise ValueError("reverse needs an array with at least one axis")
    if out is None or (out.shape, out.dtype) == (x.shape, x.dtype):
        return flip(x, (normalize_axis_index(axis, x.ndim),), out)
    source, target = np.moveaxis(x, axis, -1), np.moveaxis(out, axis, -1)
    if source.shape[-1] != target.shape[-1] or x.ndim > out.ndim:
        raise ValueError(f"out has shape {out.shape}, which shape {x.shape} cannot fill")
    if not np.can_cast(x.dtype, out.dtype, "same_kind"):
        raise TypeError(f"cannot cast {x.dtype} to {out.dtype} with casting rule 'same_kind'")
    assign(target, source[..., ::-1])
    return out


def operand(x: object) -> Any:
    return x if isinstance(x, Resident) else as_host_array(x)


def concatenate(
    arrays: Sequence[Any],
    axis: Any = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Any:
    parts = [operand(x) for x in arrays]
    if axis is None:
        parts, axis = [x.reshape(-1) for x in parts], 0
    shape = np.concatenate([np.empty(x.shape, NO_BYTES) for x in parts], axis).shape
    probe = None if out is None else np.empty(0, out.dtype)
    probes = [np.empty(0, x.dtype) for x in parts]
    result = new_array(shape, np.concatenate(probes, 0, probe, dtype=dtype, casting=casting).dtype)
    start, before = 0, (slice(None),) * (axis % len(shape))
    for part in parts:
        assign(result[(*before, slice(start, start := start + part.shape[axis]))], part)
    return delivered(result, out)


def delivered(result: Any, out: Any) -> Any:
    if out is None:
        return result
    check_target(out)
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    return assign(out, result)


def stack(arrays: Sequence[Any], axis: Any = 0, out: Any = None, **options: Any) -> Any:
    parts = [operand(x) for x in arrays]
    if len({x.shape for x in parts}) > 1:
        raise ValueError("all input arrays must have the same shape")
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    return concatenate([np.expand_dims(x, axis) for x in parts], axis, out, **options)


def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return roll(a.reshape(-1), shift, 0).reshape(a.shape)
    result = new_array(a.shape, a.dtype)
    pairs = np.broadcast(shift, normalize_axis_tuple(axis, a.ndim, allow_duplicate=True))
    if pairs.ndim > 1:
        raise ValueError("'shift' and 'axis' should be scalars or 1D sequences")
    totals, moves = [0] * a.ndim, [(result, a)]
    for own_shift, own_axis in pairs:
        totals[own_axis] += int(own_shift)
    for own_axis, length in enumerate(a.shape):
        if n := totals[own_axis] % (length or 1):
            moves = [
                pair
                for target, source in moves
                for pair in zip(
                    np.split(target, [n], own_axis),
                    np.split(source, [-n], own_axis)[::-1],
                    strict=True,
                )
            ]
    for target, source in moves:
        assign(target, source)
    return result
