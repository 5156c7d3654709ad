"""Running a program over device memory: from operands to a shader, its pieces and parameters."""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ufuncs._engine.ir.typed import Program
from ufuncs._engine.ir.types import SIZE
from ufuncs._operations import DIVIDED_BY_ZERO, OPERATIONS
from ufuncs.gpu._device import Buffer, Device
from ufuncs.gpu._pieces import DevicePiece, Walk, Window, axis_rows, coalesce, split
from ufuncs.gpu._shader import (
    FIRST_INPUT_ROW,
    GROUP_SIZE,
    ITEM_SIZES,
    VECTOR_BYTES,
    InputLayout,
    ShaderSpec,
    lanes_for,
)
from ufuncs.gpu._storage import Shape, Storage


class DeviceInput(NamedTuple):
    """An input in device memory. With no walk it is packed: its elements match the results'."""

    buffer: Buffer
    walk: Walk | None


def strides_of(shape: Shape, ndim: int) -> list[int]:
    """In elements, the strides of a C-contiguous array that is broadcast to `ndim` axes."""
    strides = [0 if n == 1 else math.prod(shape[i + 1 :]) for i, n in enumerate(shape)]
    return [0] * (ndim - len(shape)) + strides


def broadcast(storage: Storage, shape: Shape) -> DeviceInput:
    """`storage` as an input for results of this shape."""
    if storage.size == math.prod(shape):
        return DeviceInput(storage.buffer, None)
    walk = coalesce(storage.dtype.itemsize, 0, shape, strides_of(storage.shape, len(shape)))
    return DeviceInput(storage.buffer, walk)


def launch(
    device: Device,
    program: Program,
    size: int,
    inputs: Sequence[DeviceInput | int],
    results: Sequence[Buffer],
    wanted_flags: int = 0,
) -> int:
    """Fill `size` elements of each result, and return those of `wanted_flags` that were raised."""
    if size == 0:
        return 0
    spec = ShaderSpec(program, tuple(map(_layout, inputs)))
    arrays = [
        (operand, SIZE[type_])
        for operand, type_ in zip(inputs, program.inputs, strict=True)
        if isinstance(operand, DeviceInput)
    ]
    arrays += [
        (DeviceInput(buffer, None), SIZE[type_])
        for buffer, type_ in zip(results, spec.outputs, strict=True)
    ]
    status = [(device.status, Window(0, VECTOR_BYTES))] if program.effects else []
    limits = device.limits
    if (blocks := len(status) + len(arrays)) > limits.blocks:
        raise ValueError(
            f"this call needs {blocks} storage blocks and {device.name} allows {limits.blocks}; "
            "split the expression so that each part takes fewer arrays"
        )
    shader = device.shader(spec)

    flags = np.zeros(4, np.uint8)
    if wanted_flags:
        device.write(device.status, flags)
    walks = [operand.walk for operand, _ in arrays if operand.walk]
    work = _work_of_element(program, walks) * GROUP_SIZE * lanes_for(spec.itemsizes)  # of a group
    groups = max(1, min(limits.groups, limits.work // work))
    for piece in split(size, spec.itemsizes, walks, limits.block_bytes, groups):
        regions = iter(piece.regions)
        bindings = [
            (buffer, next(regions).window if walk else piece.windows[itemsize])
            for (buffer, walk), itemsize in arrays
        ]
        parameters = _parameters(piece, program.inputs, inputs, wanted_flags)
        device.dispatch(shader, piece.groups, parameters, status + bindings, piece.groups * work)
    if wanted_flags:
        device.read(device.status, flags)
    return int.from_bytes(flags.tobytes(), "little")


def _work_of_element(program: Program, walks: Sequence[Walk]) -> int:
    """A generous count of operations on 32 bits. No GPU divides integers in hardware."""
    work = sum(8 * (1 + len(walk.axes)) for walk in walks)
    for node in program.nodes:
        is_wide = SIZE[node.type] == 8
        if node.op in OPERATIONS and OPERATIONS[node.op].errors & DIVIDED_BY_ZERO:
            work += 1024 if is_wide else 64
        else:
            work += 8 if is_wide else 2
    return work


def _layout(operand: DeviceInput | int) -> InputLayout:
    if isinstance(operand, DeviceInput):
        return "strided" if operand.walk else "packed"
    return "scalar"


def _parameters(
    piece: DevicePiece, types: Sequence[str], inputs: Sequence[DeviceInput | int], wanted_flags: int
) -> bytes:
    """The uniform block that main.glsl and locate.glsl describe."""
    starts = dict.fromkeys(ITEM_SIZES, 0)
    for itemsize, window in piece.windows.items():
        starts[itemsize] = piece.base - window.offset // itemsize
    rows = [
        _row(piece.begin - piece.base, piece.end - piece.base, wanted_flags, 0),
        _row(*starts.values()),
    ]
    axes: list[bytes] = []
    regions = iter(piece.regions)
    for operand, type_ in zip(inputs, types, strict=True):
        if not isinstance(operand, DeviceInput):
            element = operand.to_bytes(SIZE[type_], "little", signed=type_[0] == "i")
            rows.append(element * (VECTOR_BYTES // len(element)))
        elif operand.walk is None:
            rows.append(bytes(VECTOR_BYTES))
        else:
            first_index, walk, _ = next(regions)
            own = [_row(*axis) for axis in axis_rows(walk)]
            first_row = FIRST_INPUT_ROW + len(inputs) + len(axes)
            rows.append(_row(piece.base - first_index, walk.origin, first_row, len(own)))
            axes += own
    return b"".join(rows + axes)


def _row(*words: int) -> bytes:
    return struct.pack("4I", *(word % 2**32 for word in words))
