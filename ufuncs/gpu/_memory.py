"""Device memory, and the host arrays that can go there."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ufuncs.gpu._device import Buffer, Device
from ufuncs.gpu._thread import call, discard


class Memory:
    """The bytes that an array and its views share. They are allocated when a call needs them."""

    __slots__ = ("buffer", "failure", "nbytes")

    def __init__(self, nbytes: int) -> None:
        self.nbytes = nbytes
        self.buffer: Buffer = None
        self.failure: tuple[type[Exception], str] | None = None

    # The default keeps `discard` within reach while Python shuts down.
    def __del__(self, discard: Any = discard) -> None:
        if self.buffer is not None:
            discard(self.buffer)

    def on(self, device: Device) -> Buffer:
        """For the GL thread only."""
        if self.failure is not None:
            raise self.failure[0](self.failure[1])
        if self.buffer is None:
            self.buffer = device.allocate(self.nbytes)
        return self.buffer

    def lose(self, error: BaseException) -> None:
        """A call that should have written it has failed, so any use of it is an error."""
        kind = MemoryError if isinstance(error, MemoryError) else RuntimeError
        self.failure = self.failure or (
            kind,
            f"an earlier call failed to make this array: {error!r}",
        )


def upload(array: NDArray[Any]) -> Memory:
    """Of a C-contiguous array."""
    memory = Memory(array.nbytes)

    def write(device: Device) -> None:
        if array.nbytes:
            device.write(memory.on(device), _bytes_of(array))

    call(write)
    return memory


def download(memory: Memory, offset: int, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    array = np.ndarray(shape, dtype)  # np.empty would widen an empty string dtype
    if array.nbytes:
        call(lambda device: device.read(memory.on(device), _bytes_of(array), offset))
    return array


def as_host_array(x: object) -> NDArray[Any]:
    """``np.asarray``, but refusing to drop a mask."""
    if type(x) is not np.ndarray and isinstance(x, np.ma.MaskedArray):
        raise TypeError("the GPU would ignore a masked array's mask; pass x.filled() instead")
    return np.asarray(x)


def unrepeated(x: NDArray[Any]) -> NDArray[Any]:
    """The least to upload of an array that may have been broadcast."""
    return x[tuple([slice(None if stride else 1) for stride in x.strides])] if 0 in x.strides else x


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)
