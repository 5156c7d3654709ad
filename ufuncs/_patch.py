"""Opt-in: NumPy's own operators run this package's loops."""

import os
from contextlib import AbstractContextManager

from ufuncs._core import elementwise, patch

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=patch.renew_lock)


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
    return patch.Patch()


def restore_numpy() -> None:
    """Give NumPy its own loops back. Harmless if it has them.

    Inside a ``with patch_numpy():`` block, this lasts until a block ends.
    """
    patch.restore()


def is_patched() -> bool:
    """Return whether NumPy's ufuncs are running this package's loops."""
    return elementwise.numpy_has_our_loops()
