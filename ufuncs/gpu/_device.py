"""Every OpenGL call after set-up: memory, shaders and dispatch. For the GL thread only."""

import contextlib
import sys
import time
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ufuncs.gpu._context import is_software
from ufuncs.gpu._shader import LARGEST_CHUNK_BYTES, PARAMETER_ROWS, VECTOR_BYTES

Buffer = Any  # a moderngl.Buffer

# Allocating costs a driver more than a pass over the buffer does, and loops repeat their sizes.
# So a few dropped buffers wait briefly to be used again.
SPARE_SECONDS = 0.5
_MOST_SPARES = 16
_SPARE_SHARE = 4  # when a buffer is made, the spares hold at most so many times the largest
_MOST_SHADERS = 256
_STAGING_BYTES = 2**24

# Windows resets a GPU that is held for 2 seconds. At 20 billion operations a second, slow for a
# laptop's, this many take under half a second.
_MOST_WORK = 2**33


class DeviceLimits(NamedTuple):
    block_bytes: int  # of one storage binding
    blocks: int  # storage bindings in a shader
    groups: int  # work groups in a dispatch
    has_int64: bool
    work: int = _MOST_WORK  # operations on 32 bits, in a dispatch or in a queue of them


class Device:
    """An open context and what it owns."""

    def __init__(self, context: Any) -> None:
        self.context = context
        info = context.info
        self.name: str = info["GL_RENDERER"]
        self.version: str = info["GL_VERSION"]
        self.limits = DeviceLimits(
            # Shaders count bytes in 32 bits. A size that overflowed the query reads as too small.
            block_bytes=min(max(info["GL_MAX_SHADER_STORAGE_BLOCK_SIZE"], 2**24), 2**30),
            # A block takes up to 30 rows of parameters for its axes.
            blocks=min(
                info["GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS"],
                info["GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS"],
                30,
            ),
            groups=info["GL_MAX_COMPUTE_WORK_GROUP_COUNT"][0],
            has_int64="GL_ARB_gpu_shader_int64" in context.extensions,
        )
        _ = context.error  # queries that a driver does not know leave an error behind
        self.spares: deque[tuple[float, Buffer]] = deque()
        self._shaders: dict[str, Any] = {}  # least recently used first
        self._staging: Buffer = None
        self._queued_work = 0
        self.status = context.buffer(bytes(VECTOR_BYTES), dynamic=True)
        self._status_is_clear = True
        self._parameters = context.buffer(reserve=VECTOR_BYTES * PARAMETER_ROWS, dynamic=True)
        self._parameters.bind_to_uniform_block(0)
        self._check("set up")

    @property
    def is_hardware(self) -> bool:
        return not is_software(self.name)

    def allocate(self, nbytes: int) -> Buffer:
        """A buffer padded to whole chunks, and never empty, which OpenGL would refuse."""
        size = max(-(-nbytes // LARGEST_CHUNK_BYTES), 1) * LARGEST_CHUNK_BYTES
        for spare in reversed(self.spares):
            if spare[1].size == size:
                self.spares.remove(spare)
                return spare[1]
        if size <= sys.maxsize:
            # A chain of calls on mixed dtypes will want its other sizes again.
            self._release_spares(_SPARE_SHARE * max([size, *[x.size for _, x in self.spares]]))
            with contextlib.suppress(MemoryError):
                return self._create(size)
            self._release_spares(0)
            return self._create(size)
        raise MemoryError(f"{self.name} has too little memory to allocate {nbytes:,} bytes")

    def _release_spares(self, kept_bytes: int) -> None:
        while sum(buffer.size for _, buffer in self.spares) > kept_bytes:
            self.spares.popleft()[1].release()

    def _create(self, size: int, dynamic: bool = False) -> Buffer:
        buffer = self.context.buffer(reserve=size, dynamic=dynamic)
        try:
            self._check(f"allocate {size:,} bytes")
        except Exception:
            buffer.release()
            raise
        return buffer

    def recycle(self, buffer: Buffer) -> None:
        self.spares.append((time.monotonic(), buffer))

    def release_old_spares(self) -> None:
        expired = time.monotonic() - SPARE_SECONDS
        while self.spares and (len(self.spares) > _MOST_SPARES or self.spares[0][0] <= expired):
            self.spares.popleft()[1].release()

    def write(self, buffer: Buffer, data: NDArray[np.uint8]) -> None:
        buffer.write(data)
        self._check(f"receive {data.size:,} bytes")

    def read(self, buffer: Buffer, data: NDArray[np.uint8], offset: int = 0) -> None:
        """Through a staging buffer: a driver may move one that is read to host memory for good."""
        action = f"send back {data.size:,} bytes"
        staging = self._staging_for(min(data.size, _STAGING_BYTES))
        for start in range(0, data.size, _STAGING_BYTES):
            piece = data[start : start + _STAGING_BYTES]
            self.context.copy_buffer(staging, buffer, piece.size, read_offset=offset + start)
            try:
                staging.read_into(piece, piece.size)
            finally:
                self._check(action)
        self._queued_work = 0

    def _staging_for(self, nbytes: int) -> Buffer:
        if self._staging is None or self._staging.size < nbytes:
            larger = self._create(1 << (nbytes - 1).bit_length(), dynamic=True)
            if self._staging is not None:
                self._staging.release()
            self._staging = larger
        return self._staging

    def clear_flags(self) -> None:
        """Before shaders that may raise some. Most raise none, and so leave nothing to clear."""
        if not self._status_is_clear:
            self.write(self.status, np.zeros(4, np.uint8))
        self._status_is_clear = False

    def read_flags(self) -> int:
        self.read(self.status, word := np.zeros(4, np.uint8))
        flags = int.from_bytes(word.tobytes(), "little")
        self._status_is_clear = not flags
        return flags

    def shader(self, source: str) -> Any:
        """Compiled, or from the cache."""
        shader = self._shaders.pop(source, None)
        if shader is None:
            shader = self.context.compute_shader(source)
            if len(self._shaders) >= _MOST_SHADERS:
                self._shaders.pop(next(iter(self._shaders))).release()
        self._shaders[source] = shader
        return shader

    def dispatch(
        self,
        source: str,
        groups: int,
        parameters: bytes,
        bindings: Sequence[tuple[Buffer, int, int]],
        work: int,
    ) -> None:
        """Run a shader once, on windows of buffers that are given by their offset and size.

        Drivers meet a broken limit with wrong results, so each is checked.
        """
        shader, limits = self.shader(source), self.limits
        # A driver submits dispatches in batches, and the watchdog times a whole batch.
        if self._queued_work + work > limits.work:
            self.context.finish()
            self._queued_work = 0
        self._queued_work += work
        self._parameters.write(parameters)
        for binding, (buffer, offset, size) in enumerate(bindings):
            if size > limits.block_bytes or offset + size > buffer.size or groups > limits.groups:
                raise RuntimeError(f"a dispatch does not fit its buffers or {limits}")
            buffer.bind_to_storage_buffer(binding, offset, size)
        # After a failed bind, the shader would write to the buffer that was bound before.
        self._check("bind the arrays")
        shader.run(groups)
        # What comes next may be a shader, a read-back, or an upload into a recycled buffer.
        self.context.memory_barrier(
            self.context.SHADER_STORAGE_BARRIER_BIT | self.context.BUFFER_UPDATE_BARRIER_BIT
        )
        self._check("run a shader")

    def _check(self, action: str) -> None:
        error = self.context.error
        if error == "GL_OUT_OF_MEMORY":
            raise MemoryError(f"{self.name} has too little memory to {action}")
        if error != "GL_NO_ERROR":
            raise RuntimeError(f"{self.name} failed to {action}: {error}")
