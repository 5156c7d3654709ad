"""Opt-in: NumPy's own operators run this package's loops."""

import os
import threading
from contextlib import AbstractContextManager
from contextvars import ContextVar

from ufuncs._core import elementwise


class _State:
    """NumPy is patched while any block is open, or any call made outside a block still counts."""

    def __init__(self) -> None:
        self.lock = threading.RLock()  # a finalizer may close a block while this is held
        self.open_blocks = self.lasting_calls = 0
        self.restorations = 0  # each cancels the lasting calls before it


_state = _State()
_entered: ContextVar[tuple["_Patch", ...]] = ContextVar("ufuncs.patch_numpy", default=())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_state, "lock", threading.RLock()))


def _own_blocks() -> tuple["_Patch", ...]:
    """Those that are open round the running thread or task."""
    return tuple(block for block in _entered.get() if block.depth)


class _Patch(AbstractContextManager[None]):
    """A call cannot know that `with` will follow, so it counts as lasting until it is entered."""

    def __init__(self) -> None:
        self.depth = 0
        with _state.lock:
            elementwise.set_numpy_loops(True)
            self._lasts_from = None if _own_blocks() else _state.restorations
            _state.lasting_calls += self._lasts_from is not None

    def __enter__(self) -> None:
        with _state.lock:
            elementwise.set_numpy_loops(True)
            _state.lasting_calls -= self._lasts_from == _state.restorations
            _state.open_blocks += 1
            _entered.set((*_own_blocks(), self))
            self._lasts_from, self.depth = None, self.depth + 1

    def __exit__(self, *exception: object) -> None:
        with _state.lock:
            if self.depth:
                self.depth -= 1
                _state.open_blocks -= 1
            else:  # as ExitStack.push does, with no `__enter__`
                _state.lasting_calls -= self._lasts_from == _state.restorations
                self._lasts_from = None
            elementwise.set_numpy_loops(_state.open_blocks + _state.lasting_calls > 0)


def patch_numpy() -> AbstractContextManager[None]:
    """Put this package's loops behind ``//``, ``%``, ``divmod`` and ``&``.

    It takes effect at once, in the whole process, for `numpy.floor_divide`, `numpy.remainder`,
    `numpy.divmod` and `numpy.bitwise_and`. Results and warnings do not change. Patching twice is
    harmless.

    Returns
    -------
    context manager
        In a ``with`` statement, the patch lasts until the last open block of any thread or task
        has ended. A patch made outside any block outlives them, until `restore_numpy`.

    Examples
    --------
    >>> with ufuncs.patch_numpy():
    ...     np.arange(5) % 3
    array([0, 1, 2, 0, 1])
    """
    return _Patch()


def restore_numpy() -> None:
    """Give NumPy its own loops back. Harmless if it has them.

    Inside a ``with patch_numpy():`` block, this lasts until a block ends.
    """
    with _state.lock:
        elementwise.set_numpy_loops(False)
        if not _own_blocks():
            _state.lasting_calls = 0
            _state.restorations += 1


def is_patched() -> bool:
    """Return whether NumPy's ufuncs are running this package's loops."""
    return elementwise.numpy_has_our_loops()
