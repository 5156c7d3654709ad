"""Running a program over device memory: from operands to a kernel, its pieces and parameters."""

import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose.program import Node, Program
from ufuncs.gpu._device import Buffer, Device
from ufuncs.gpu._pieces import Piece, Walk, Window, axis_rows, coalesce, split
from ufuncs.gpu._shader import CHUNK_BYTES, Access, Kernel
from ufuncs.gpu._storage import Shape, Storage

# Flips and casts are this program: the work lies in how its input is read.
COPY = Program(1, (Node("input", (0,)),), (0,))


class Operand(NamedTuple):
    """An input in device memory. With no walk it is packed: laid out just as the results are."""

    buffer: Buffer
    dtype: np.dtype[Any]
    walk: Walk | None


def strides_of(shape: Shape, ndim: int) -> list[int]:
    """In elements, the strides of a C-contiguous array that is broadcast to `ndim` axes."""
    strides = [0 if n == 1 else math.prod(shape[i + 1 :]) for i, n in enumerate(shape)]
    return [0] * (ndim - len(shape)) + strides


def broadcast(storage: Storage, shape: Shape, dtype: np.dtype[Any]) -> Operand:
    """`storage` as an input for results of this shape and dtype."""
    if storage.dtype == dtype and storage.size == math.prod(shape):
        return Operand(storage.buffer, dtype, None)
    walk = coalesce(storage.dtype.itemsize, 0, shape, strides_of(storage.shape, len(shape)))
    return Operand(storage.buffer, storage.dtype, walk)


def cast(device: Device, source: Storage, target: Storage) -> None:
    """Copy between two arrays of bool or integers, as ``np.copyto`` would with unsafe casting."""
    operand = broadcast(source, target.shape, target.dtype)
    launch(device, COPY, target.dtype, target.size, [operand], [target.buffer])


def launch(
    device: Device,
    program: Program,
    dtype: np.dtype[Any],
    size: int,
    inputs: Sequence[Operand | int],
    results: Sequence[Buffer],
    wanted_flags: int = 0,
) -> int:
    """Fill `size` elements of each result, and return those of `wanted_flags` that were raised."""
    if size == 0:
        return 0
    kernel = Kernel(program, dtype, tuple(_access(operand, dtype) for operand in inputs))
    arrays = [operand for operand in inputs if isinstance(operand, Operand)]
    status = [(device.status, Window(0, CHUNK_BYTES))] if kernel.divides else []
    limits = device.limits
    if (blocks := len(status) + len(arrays) + len(results)) > limits.blocks:
        raise ValueError(
            f"this call needs {blocks} storage blocks and {device.name} allows {limits.blocks}; "
            "split the expression so that each part takes fewer arrays"
        )
    shader = device.shader(kernel)

    flags = np.zeros(4, np.uint8)
    if wanted_flags:
        device.write(device.status, flags)
    walks = [operand.walk for operand in arrays if operand.walk]
    for piece in split(size, dtype.itemsize, walks, limits.block_bytes, limits.groups):
        regions = iter(piece.regions)
        bindings = [
            *status,
            *((a.buffer, next(regions).window if a.walk else piece.window) for a in arrays),
            *((buffer, piece.window) for buffer in results),
        ]
        parameters = _parameters(piece, dtype, inputs, wanted_flags)
        device.dispatch(shader, piece.groups, parameters, bindings)
    if wanted_flags:
        device.read(device.status, flags)
    return int(flags[0])


def _access(operand: Operand | int, dtype: np.dtype[Any]) -> Access:
    if isinstance(operand, Operand):
        return Access("strided" if operand.walk else "packed", operand.dtype)
    return Access("scalar", dtype)


def _parameters(
    piece: Piece, dtype: np.dtype[Any], inputs: Sequence[Operand | int], wanted_flags: int
) -> bytes:
    """The uniform block that main.glsl and locate.glsl describe."""
    rows = [_row(piece.begin - piece.base, piece.end - piece.base, wanted_flags, 0)]
    axes: list[bytes] = []
    regions = iter(piece.regions)
    for operand in inputs:
        if not isinstance(operand, Operand):
            rows.append(np.full(CHUNK_BYTES // dtype.itemsize, operand, dtype).tobytes())
        elif operand.walk is None:
            rows.append(bytes(16))
        else:
            first_index, walk, _ = next(regions)
            own = [_row(*axis) for axis in axis_rows(walk)]
            first_row = 1 + len(inputs) + len(axes)
            rows.append(_row(piece.base - first_index, walk.origin, first_row, len(own)))
            axes += own
    return b"".join(rows + axes)


def _row(*words: int) -> bytes:
    return struct.pack("4I", *(word % 2**32 for word in words))
