"""Opt-in: NumPy's own operators run this package's loops."""

from contextlib import AbstractContextManager

from ufuncs._core import elementwise


class _Undo(AbstractContextManager[None]):
    def __init__(self, was_patched: bool) -> None:
        self._was_patched = was_patched

    def __enter__(self) -> None:
        elementwise.set_numpy_loops(True)

    def __exit__(self, *exception: object) -> None:
        elementwise.set_numpy_loops(self._was_patched)


def patch_numpy() -> AbstractContextManager[None]:
    """Put this package's loops behind ``//``, ``%``, ``divmod`` and ``&``.

    It takes effect at once, in the whole process, for `numpy.floor_divide`, `numpy.remainder`,
    `numpy.divmod` and `numpy.bitwise_and`. Results and warnings do not change. Patching twice is
    harmless.

    Returns
    -------
    context manager
        In a ``with`` statement, restores the state that this call found.

    Examples
    --------
    >>> with ufuncs.patch_numpy():
    ...     np.arange(5) % 3
    array([0, 1, 2, 0, 1])
    """
    undo = _Undo(is_patched())
    elementwise.set_numpy_loops(True)
    return undo


def restore_numpy() -> None:
    """Give NumPy its own loops back. Harmless if it has them."""
    elementwise.set_numpy_loops(False)


def is_patched() -> bool:
    """Return whether NumPy's ufuncs are running this package's loops."""
    return elementwise.numpy_has_our_loops()
