"""The one thread that talks to OpenGL.

A context is current on one thread, and a thread has one current context. A thread of our own lets
any thread make calls, and leaves a host application's context where it is.
"""

import contextlib
import copy
import os
import sys
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from ufuncs import _opengl_forks
from ufuncs.gpu._context import GPUUnavailableError, open_context
from ufuncs.gpu._device import SPARE_SECONDS, Buffer, Device, DeviceLimits

T = TypeVar("T")
_STACK_BYTES = 8 * 2**20
_MOST_POSTED = 32


class _Request(NamedTuple):
    work: Callable[[Device], Any]
    reply: SimpleQueue[tuple[Any, BaseException | None]] | None


# Requests, and buffers to recycle. SimpleQueue.put is safe inside a finalizer.
_inbox: SimpleQueue[_Request | Buffer] = SimpleQueue()
_starting = threading.Lock()
_thread: threading.Thread | None = None
_device: Device | None = None
_refusal: GPUUnavailableError | None = None  # once set, the answer to every call

discard = _inbox.put


def call(work: Callable[[Device], T]) -> T:
    """Run ``work(device)`` on the GL thread and wait for it, but not for the GPU."""
    _start()
    reply: SimpleQueue[tuple[T, BaseException | None]] = SimpleQueue()
    _inbox.put(_Request(work, reply))
    result, error = reply.get()
    try:
        if error is not None:
            raise error
        return result
    finally:
        del error  # a cycle through this frame would keep device memory until a collection


def post(work: Callable[[Device], object]) -> None:
    """The same for work that keeps any failure for later. It waits only if much is queued.

    Waking another thread, and being woken by it, takes longer than a small call itself.
    """
    if _inbox.qsize() >= _MOST_POSTED:
        call(lambda device: None)
    _start()
    _inbox.put(_Request(work, None))


def limits() -> DeviceLimits:
    return (_device or call(lambda device: device)).limits


def _start() -> None:
    """Start the thread on first use, and refuse wherever waiting for it would hang."""
    global _thread
    if _refusal is not None:
        raise copy.copy(_refusal)
    if sys.is_finalizing() or (_thread and _thread.ident == threading.get_ident()):
        raise GPUUnavailableError(
            "the GPU cannot be used from a finalizer, or once Python is shutting down; "
            "fetch results with np.asarray before then"
        )
    if _thread is not None:
        return
    with _starting:
        if _thread is None:
            # A daemon, unlike an executor's worker, still serves atexit handlers.
            thread = threading.Thread(target=_serve, name="ufuncs.gpu", daemon=True)
            # A driver compiles shaders on it, whatever stack the program chose for its own threads.
            others = threading.stack_size(_STACK_BYTES)
            try:
                thread.start()
            except RuntimeError as error:
                raise GPUUnavailableError(f"the GPU's thread cannot start: {error}") from None
            finally:
                threading.stack_size(others)
            _thread = thread


def _serve() -> None:
    global _device
    # Were start() interrupted, a second thread might follow, and two contexts would share the work.
    with _starting:
        if threading.current_thread() is not _thread:
            return
    try:
        device = _device = Device(open_context())
    except GPUUnavailableError as error:
        _refuse(error)
    except Exception as error:
        _refuse(GPUUnavailableError(f"OpenGL failed to start ({error!r}); update the driver"))
    else:
        while True:
            with contextlib.suppress(Empty):
                _handle(device, _inbox.get(timeout=SPARE_SECONDS if device.spares else None))
            device.release_old_spares()


def _handle(device: Device, message: _Request | Buffer) -> None:
    if not isinstance(message, _Request):
        device.recycle(message)
        return
    reply = message.reply or SimpleQueue()
    try:
        reply.put((message.work(device), None))
    except BaseException as error:
        reply.put((None, error))


def _refuse(error: GPUUnavailableError) -> None:
    """Turn away later calls, and answer those that are already on their way."""
    global _refusal
    _refusal = error
    while True:
        if reply := _inbox.get().reply:
            reply.put((None, copy.copy(error)))


def _after_fork() -> None:
    global _refusal, _starting
    _starting = threading.Lock()
    # The driver's threads are gone whoever started them: this package or a host application.
    if _refusal is None and (_thread or _opengl_forks.inherited_opengl):
        _refusal = GPUUnavailableError(
            "OpenGL does not survive a fork, and the parent process had used it; "
            "start workers with multiprocessing's 'spawn' or 'forkserver' method"
        )


_after_fork()  # this may be a forked child already
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
