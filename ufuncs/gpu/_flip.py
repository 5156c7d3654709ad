"""Flips on the device: a copy that walks its source backwards, blind to the dtype."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ufuncs._engine.typing.operands import broadcast
from ufuncs.gpu import _programs
from ufuncs.gpu._device import Device
from ufuncs.gpu._launch import DeviceInput, launch, strides_of
from ufuncs.gpu._pieces import Walk, coalesce
from ufuncs.gpu._storage import DType, Shape, Storage
from ufuncs.gpu._thread import call


def flip(source: Storage, axes: tuple[int, ...], out: Storage | None) -> Storage:
    """Flip along normalised `axes`."""
    if out and out.shape != source.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {source.shape}")
    if out and out.dtype != source.dtype:
        raise TypeError(f"out has dtype {out.dtype}, but the result has dtype {source.dtype}")
    strides = strides_of(source.shape, len(source.shape))
    return call(lambda device: _copy_flipped(device, source, source.shape, strides, axes, out))


def reverse(source: Storage, out: Storage | None, axis: Any = -1) -> Storage:
    """The gufunc: `out` may have more axes than `source`, or another integer dtype."""
    shape = out.shape if out else source.shape
    if not source.shape or not shape:
        raise ValueError("reverse needs an array with at least one axis")
    source_axis = normalize_axis_index(axis, len(source.shape))
    axis = normalize_axis_index(axis, len(shape))
    outer, source_outer = _without(shape, axis), _without(source.shape, source_axis)
    if shape[axis] != source.shape[source_axis] or broadcast([outer, source_outer]) != outer:
        raise ValueError(f"out has shape {shape}, which shape {source.shape} cannot fill")
    if out and out.dtype != source.dtype:
        _check_cast(source.dtype, out.dtype)

    strides = strides_of(source.shape, len(shape))
    strides.insert(axis, strides.pop(source_axis - len(source.shape)))
    return call(lambda device: _copy_flipped(device, source, shape, strides, (axis,), out))


def _without(shape: Shape, axis: int) -> Shape:
    return shape[:axis] + shape[axis + 1 :]


def _check_cast(source: DType, target: DType) -> None:
    if not (_programs.computes_with(source) and _programs.computes_with(target)):
        raise TypeError(f"the GPU casts only bool and integers, not {source} to {target}")
    if not np.can_cast(source, target, "same_kind"):
        raise TypeError(f"cannot cast {source} to {target} with casting rule 'same_kind'")


def _copy_flipped(
    device: Device,
    source: Storage,
    shape: Shape,
    strides: list[int],
    axes: tuple[int, ...],
    out: Storage | None,
) -> Storage:
    is_in_place = out is not None and out.buffer is source.buffer
    direct = not is_in_place and out and out.dtype == source.dtype
    result = out if out and direct else Storage(device, shape, source.dtype)
    if result.nbytes:
        walk = _backwards(source, shape, strides, axes)
        unit = np.dtype(f"u{walk.itemsize}")
        size = result.nbytes // unit.itemsize
        _copy(device, DeviceInput(source.buffer, walk), unit, result, unit, size)
    if is_in_place and out and out.dtype == source.dtype:
        # Invocations run in no set order, so none may overwrite what another reads.
        source.swap(result)
    elif out and not direct:
        _copy(device, DeviceInput(result.buffer, None), result.dtype, out, out.dtype, out.size)
    return out or result


def _copy(
    device: Device, source: DeviceInput, old: DType, target: Storage, new: DType, size: int
) -> None:
    program, _ = _programs.of_call(np.astype, (old,), (old, new), (new,))
    launch(device, program, size, [source], [target.buffer])


def _backwards(source: Storage, shape: Shape, strides: list[int], axes: tuple[int, ...]) -> Walk:
    """`source` flipped, as unsigned integers. An item of several becomes one more axis."""
    itemsize = source.dtype.itemsize
    origin = sum((shape[axis] - 1) * strides[axis] for axis in axes) * itemsize
    steps = [itemsize * (-s if axis in axes else s) for axis, s in enumerate(strides)]
    *outer, inner = coalesce(1, origin, (*shape, itemsize), (*steps, 1)).axes

    # Bytes that stay together, such as an RGBA pixel's, move as one integer if there is one.
    together = inner.extent if inner.stride == 1 else 1
    unit = together if together in (2, 4, 8) else math.gcd(itemsize, 8)
    extents = [axis.extent for axis in outer] + [inner.extent // unit]
    steps = [axis.stride // unit for axis in outer] + [inner.stride]
    return coalesce(unit, origin // unit, extents, steps)
