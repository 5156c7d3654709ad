"""Runs prepared programs on arrays of the host and the device, and delivers their results."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ufuncs._engine.ir.typed import Program
from ufuncs._engine.typing.graph import stored_type
from ufuncs.gpu import _flags
from ufuncs.gpu._device import Device
from ufuncs.gpu._launch import broadcast, launch
from ufuncs.gpu._storage import DType, Shape, Storage, upload
from ufuncs.gpu._thread import call

Input: TypeAlias = Storage | NDArray[Any] | int


class Task(NamedTuple):
    """One shader over one shape."""

    program: Program
    shape: Shape
    inputs: Sequence[Input]
    dtypes: Sequence[DType]  # of the results
    outs: Sequence[Storage | None]


def from_host(x: NDArray[Any], dtype: DType) -> NDArray[Any] | int:
    """`x` as it lies in memory in `dtype`: one value for a uniform, or the least to upload."""
    if 0 in x.strides:
        x = x[tuple(slice(None) if stride else slice(1) for stride in x.strides)]
    array = np.asarray(x, dtype, order="C").view(stored_type(dtype))
    return int(array.item()) if array.size == 1 else array


def compute(tasks: Sequence[Task], fatal: int) -> tuple[list[Storage], int]:
    """The results of all tasks, and their flags. `deliver` completes the writes to `outs`, which
    are untouched as yet if a `fatal` flag was raised."""
    wanted = [_flags.worth_reading(task.program, task.inputs, fatal) for task in tasks]
    # Within one task, an input that is also a result has its shape, so it is read packed: safely.
    in_place = len(tasks) == 1 and not wanted[0] & fatal

    def work(device: Device) -> tuple[list[Storage], int]:
        results, flags = [], 0
        for (program, shape, inputs, dtypes, outs), wanted_flags in zip(tasks, wanted, strict=True):
            own = [
                out if out and in_place else Storage(device, shape, dtype)
                for out, dtype in zip(outs, dtypes, strict=True)
            ]
            resident = [upload(device, x) if isinstance(x, np.ndarray) else x for x in inputs]
            operands = [x if isinstance(x, int) else broadcast(x, shape) for x in resident]
            buffers = [result.buffer for result in own]
            flags |= launch(device, program, math.prod(shape), operands, buffers, wanted_flags)
            results += own
        return results, flags

    return call(work)


def deliver(tasks: Sequence[Task], results: Sequence[Storage]) -> list[Storage]:
    """Each result, in its `out` if it has one."""
    pairs = list(zip([out for task in tasks for out in task.outs], results, strict=True))
    waiting = [(out, result) for out, result in pairs if out and out is not result]

    def work(device: Device) -> None:
        for out, result in waiting:
            out.swap(result)

    if waiting:
        call(work)
    return [out or result for out, result in pairs]
