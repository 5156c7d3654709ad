"""Elementwise ufuncs on the device, with NumPy's promotion, casting and broadcasting."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ufuncs import _compose, _elementwise
from ufuncs._compose.program import Node, Program
from ufuncs.gpu import _flags
from ufuncs.gpu._device import Device
from ufuncs.gpu._launch import broadcast, cast, launch
from ufuncs.gpu._storage import Shape, Storage, as_host_array, upload
from ufuncs.gpu._thread import call

_WEAK_SCALARS = (int, float, complex)  # they take the other operand's dtype where they can


def _binary(*ops: str) -> Program:
    nodes = (Node("input", (0,)), Node("input", (1,)), *(Node(op, (0, 1)) for op in ops))
    return Program(2, nodes, tuple(range(2, len(nodes))))


_PROGRAMS = {
    ufunc: _binary("floor_divide", "remainder") if operation.nout == 2 else _binary(operation.name)
    for ufunc, operation in _elementwise.OPERATION_OF.items()
    if "loops" in operation.facts
}


def program_for(ufunc: np.ufunc) -> Program | None:
    """What the GPU runs for `ufunc`, if anything."""
    return _PROGRAMS.get(ufunc) or _compose.program_of(ufunc)


def computes_with(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biu"


def apply(
    ufunc: np.ufunc,
    program: Program,
    inputs: Sequence[Any],
    outs: Sequence[Storage | None],
    dtype: Any = None,
    casting: Any = "same_kind",
) -> list[Storage]:
    """Call `ufunc`. Inputs may be on the host. All checks come before anything is written."""
    inputs = [
        x if isinstance(x, Storage) or type(x) in _WEAK_SCALARS else as_host_array(x)
        for x in inputs
    ]
    loop_dtype = _resolve(ufunc, inputs, outs, dtype, casting)
    operands = [x if isinstance(x, Storage) else _from_host(x, loop_dtype) for x in inputs]
    shape = _result_shape([getattr(x, "shape", ()) for x in inputs], outs)
    scalars = [x if isinstance(x, int) else None for x in operands]
    wanted_flags = _flags.worth_reading(program, loop_dtype, scalars)

    def work(device: Device) -> tuple[list[Storage], int]:
        # An input that is also a result has its shape and dtype, so it is read packed: safely.
        results = [
            out if out and out.dtype == loop_dtype else Storage(device, shape, loop_dtype)
            for out in outs
        ]
        resident = [upload(device, x) if isinstance(x, np.ndarray) else x for x in operands]
        flags = launch(
            device,
            program,
            loop_dtype,
            results[0].size,
            [x if isinstance(x, int) else broadcast(x, shape, loop_dtype) for x in resident],
            [result.buffer for result in results],
            wanted_flags,
        )
        for result, out in zip(results, outs, strict=True):
            if out and out is not result:
                cast(device, result, out)
        return [out or result for result, out in zip(results, outs, strict=True)], flags

    results, flags = call(work)
    if flags:
        _flags.report(flags, ufunc.__name__)
    return results


def _resolve(
    ufunc: np.ufunc, inputs: Sequence[Any], outs: Sequence[Storage | None], dtype: Any, casting: Any
) -> np.dtype[Any]:
    """The dtype that the ufunc itself would compute in."""
    given = [type(x) if type(x) in _WEAK_SCALARS else x.dtype for x in inputs]
    given += [out.dtype if out else None for out in outs]
    options = {"casting": casting}
    if dtype is not None:
        options["signature"] = (None,) * ufunc.nin + (dtype,) * ufunc.nout
    resolved = ufunc.resolve_dtypes(tuple(given), **options)
    for needed in (*resolved, *(x.dtype for x in (*inputs, *outs) if isinstance(x, Storage))):
        if not computes_with(needed):
            raise TypeError(
                f"{ufunc.__name__} on the GPU takes bool and integers, and this call needs "
                f"{needed}; use np.asarray to compute it on the host"
            )
    return resolved[-1]


def _from_host(x: Any, dtype: np.dtype[Any]) -> NDArray[Any] | int:
    """A host operand in `dtype`: one value for a uniform, or the least that must be uploaded."""
    if not isinstance(x, np.ndarray):
        return int(np.array(x, dtype))  # raises NumPy's OverflowError
    if 0 in x.strides:
        x = x[tuple(slice(None) if stride else slice(1) for stride in x.strides)]
    array = np.asarray(x, dtype, order="C")
    return int(array.item()) if array.size == 1 else array


def _result_shape(shapes: Sequence[Shape], outs: Sequence[Storage | None]) -> Shape:
    shape = broadcast_shapes([*shapes, *(out.shape for out in outs if out)])
    for out in outs:
        if out and out.shape != shape:
            raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    return shape


def broadcast_shapes(shapes: Sequence[Shape]) -> Shape:
    """``np.broadcast_shapes``, without its limit of 32 axes."""
    result = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, extent in enumerate(shape, -len(shape)):
            if result[axis] == 1:
                result[axis] = extent
            elif extent not in (1, result[axis]):
                listed = " ".join(map(str, shapes))
                raise ValueError(f"operands could not be broadcast together with shapes {listed}")
    return tuple(result)
