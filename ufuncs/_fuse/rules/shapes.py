"""The same elements in another shape or order: a view if NumPy makes one, and else a copy."""

import math
from typing import Any, Literal

import numpy as np

from ufuncs._engine.planning.views import Lengths, can_be_reshaped
from ufuncs._fuse.rules import DECLINED, Array, Int, IntList, Ints
from ufuncs._fuse.rules.making import copied, empty
from ufuncs._tape.operations import ASSIGN
from ufuncs._tape.recorder import axes_in_memory, record


def is_in_c_order(x: Any) -> bool:
    """Whether the axes lie in memory from the first to the last, with or without gaps."""
    if x.flags.c_contiguous:
        return True
    axes = [axis for axis in axes_in_memory(x) if x.shape[axis] > 1]
    return axes == sorted(axes) and 0 not in [x.strides[axis] for axis in axes]


def axes_of(axis: Any, ndim: int) -> list[int] | None:
    """Those that an `axis` argument names, or None if NumPy would refuse it."""
    given = range(ndim) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    axes = [int(own) % ndim for own in given if -ndim <= own < ndim]
    return axes if len({*axes}) == len(given) else None


def reshape_method(x: Array, /, *shape: Int | Ints | IntList, order: Literal["C"] = "C") -> Any:
    given = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple | list) else shape
    if not given or any(isinstance(length, tuple | list) for length in given):
        return DECLINED
    lengths = [*map(int, given)]
    if lengths.count(-1) == 1 and 0 not in lengths:
        lengths[lengths.index(-1)] = x.size // -math.prod(lengths)
    if min(lengths) < 1 or math.prod(lengths) != x.size:
        return DECLINED
    if not x.flags.c_contiguous and not can_be_reshaped(x.shape, x.strides, tuple(lengths)):
        x = copied(x, x.dtype, "C", "copy")
    return x if x is DECLINED else x.reshape(*shape)


def reshape(x: Array, shape: Int | Ints | IntList, /, order: Literal["C"] = "C") -> Any:
    return reshape_method(x, shape)


def _copied_into(shape: Lengths, x: Any) -> Any:
    """A new array of this shape, which holds the elements of `x` in C order."""
    result = empty(shape, x.dtype)
    if result is DECLINED or record(ASSIGN, (x,), (result.reshape(x.shape),)) is DECLINED:
        return DECLINED
    return result


def flatten(x: Array, /, order: Literal["C"] = "C") -> Any:
    return _copied_into((x.size,), x)


def ravel(x: Array, /, order: Literal["C", "K", "A"] = "C") -> Any:
    if x.flags.c_contiguous:
        return x.ravel(order)
    return flatten(x) if order == "C" else DECLINED


def repeat(x: Array, /, repeats: Int, axis: Int | None = None) -> Any:
    if not 0 < repeats < 1 << 20 or not (axes := axes_of(axis, x.ndim)):
        return DECLINED
    repeats, before, rest = int(repeats), x.shape[: axes[-1] + 1], x.shape[axes[-1] + 1 :]
    source = np.broadcast_to(x[(*[slice(None)] * len(before), None)], (*before, repeats, *rest))
    shape = (source.size,) if axis is None else (*before[:-1], before[-1] * repeats, *rest)
    return _copied_into(shape, source)


def flipped_copy(
    x: Array, /, axis: Int | Ints | None = None, *, order: Literal["C", "F"] = "C"
) -> Any:
    axes = axes_of(axis, x.ndim)
    return DECLINED if axes is None else copied(np.flip(x, tuple(axes)), x.dtype, order, "flip")
