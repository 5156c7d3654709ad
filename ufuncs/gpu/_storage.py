"""A C-contiguous array in device memory, and the host arrays that can become one."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ufuncs.gpu._device import Buffer, Device
from ufuncs.gpu._thread import discard

Shape: TypeAlias = tuple[int, ...]
DType: TypeAlias = np.dtype[Any]


class Storage:
    """Owns one buffer. One that a fused function has yet to fill has none."""

    __slots__ = ("buffer", "dtype", "shape")

    def __init__(self, device: Device | None, shape: Shape, dtype: DType) -> None:
        self.shape = shape
        self.dtype = dtype
        if device is not None:
            self.buffer: Buffer = device.allocate(self.nbytes)

    # The default keeps `discard` within reach while Python shuts down.
    def __del__(self, discard: Any = discard) -> None:
        if hasattr(self, "buffer"):
            discard(self.buffer)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def swap(self, other: "Storage") -> None:
        """Exchange contents with a storage of the same shape and dtype."""
        self.buffer, other.buffer = other.buffer, self.buffer

    def take_buffer_of(self, other: "Storage") -> None:
        """For one that has none yet, unless it is `other` itself."""
        if other is not self:
            self.buffer = other.buffer
            del other.buffer


class Retyped(Storage):
    """The whole of another storage, as a dtype of the same width."""

    __slots__ = ("base",)

    def __init__(self, base: Storage, dtype: DType) -> None:
        self.base, self.shape, self.dtype = base, base.shape, dtype

    def __del__(self, discard: Any = None) -> None:
        pass

    @property
    def buffer(self) -> Buffer:
        return self.base.buffer

    @buffer.setter
    def buffer(self, buffer: Buffer) -> None:
        self.base.buffer = buffer


def upload(device: Device, array: NDArray[Any]) -> Storage:
    """Copy a C-contiguous array to the device."""
    storage = Storage(device, array.shape, array.dtype)
    if array.nbytes:
        device.write(storage.buffer, _bytes_of(array))
    return storage


def download(device: Device, storage: Storage) -> NDArray[Any]:
    array = np.ndarray(storage.shape, storage.dtype)  # np.empty would widen an empty string dtype
    if array.nbytes:
        device.read(storage.buffer, _bytes_of(array))
    return array


def as_host_array(x: object) -> NDArray[Any]:
    """``np.asarray``, but refusing to drop a mask."""
    if type(x) is not np.ndarray and isinstance(x, np.ma.MaskedArray):
        raise TypeError("the GPU would ignore a masked array's mask; pass x.filled() instead")
    return np.asarray(x)


def ready_to_upload(x: object) -> NDArray[Any]:
    """`x` as a C-contiguous array, with numbers in the byte order that shaders read."""
    array = as_host_array(x)
    dtype = array.dtype
    if dtype.hasobject:
        raise TypeError(f"dtype {dtype} refers to host memory, so it cannot go to the GPU")
    if dtype.names is None and not dtype.isnative:
        return array.astype(dtype.newbyteorder("="), order="C")
    return np.asarray(array, order="C")


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)
