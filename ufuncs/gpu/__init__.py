"""Arrays that stay on a GPU, computed by OpenGL shaders with the CPU's exact results.

Importing this module loads no driver: the first call that needs a device opens it.
"""

from typing import Any as _Any

import numpy as _np
from numpy import typing as _npt

from ufuncs.gpu import _calls, _context, _thread
from ufuncs.gpu._array import DeviceArray, asarray
from ufuncs.gpu._context import GPUUnavailableError

__all__ = ["DeviceArray", "GPUUnavailableError", "asarray", "available", "offload"]

# The CPU finishes a smaller array in about the time that a call takes to reach the GPU.
_OFFLOAD_BYTES = 4 * 2**20


def offload(x: _npt.ArrayLike) -> DeviceArray | _npt.NDArray[_Any]:
    """Copy an array to the GPU if that is likely to pay, and leave it on the host if not.

    Code that keeps to the operations of a `DeviceArray`, and ends in ``np.asarray``, then gives
    the same result on any machine.

    Parameters
    ----------
    x : array_like
        A DeviceArray is returned as it is.

    Returns
    -------
    DeviceArray or ndarray
        A DeviceArray if `x` holds 4 MiB or more of bool or integers, has no mask, and a hardware
        GPU has room for it. Otherwise ``np.asanyarray(x)``, which is not a copy.

    Raises
    ------
    ValueError
        If ``UFUNCS_GPU_DEVICE`` matches none of the devices that are present.

    Examples
    --------
    >>> from ufuncs import gpu
    >>> np.asarray(gpu.offload([7, -7]) // 2)
    array([ 3, -4])
    """
    if isinstance(x, DeviceArray):
        return x
    array = _np.asanyarray(x)
    if (
        array.nbytes < _OFFLOAD_BYTES
        or not _calls.computes_with(array.dtype)
        or isinstance(array, _np.ma.MaskedArray)
    ):
        return array
    try:
        return asarray(array) if _thread.call(lambda device: device.is_hardware) else array
    except _context.DeviceChoiceError:
        raise
    except (GPUUnavailableError, MemoryError):
        return array


def available() -> bool:
    """Whether `asarray` has a device to use, be it only a software renderer. Never raises.

    Returns
    -------
    bool
        If False, ``python -m ufuncs info`` gives the reason.
    """
    try:
        return _thread.call(lambda device: True)
    except GPUUnavailableError:
        return False


def _describe() -> dict[str, object]:
    """The device and the limits that calls keep to, or why there is none. Never raises."""
    try:
        device = _thread.call(lambda device: device)
    except GPUUnavailableError as error:
        return {"available": False, "reason": str(error)}
    return {
        "available": True,
        "device": device.name,
        "hardware": device.is_hardware,
        "opengl": device.version,
        "storage_block_bytes": device.limits.block_bytes,
        "storage_blocks": device.limits.blocks,
        "work_groups": device.limits.groups,
        "int64": "native" if device.limits.has_int64 else "emulated",
    }
