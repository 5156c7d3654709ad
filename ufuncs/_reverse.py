"""The gufunc `reverse`."""

from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ufuncs._core.reverse import make_reverse

if TYPE_CHECKING:
    _ScalarT = TypeVar("_ScalarT", bound=np.generic)

    class _Reverse(np.ufunc):  # type: ignore[misc]
        """NumPy's stubs have no type for a gufunc with one input."""

        @overload
        def __call__(self, x: NDArray[_ScalarT], /, *, axis: int = ...) -> NDArray[_ScalarT]: ...
        @overload
        def __call__(self, x: ArrayLike, /, out: Any = ..., **options: Any) -> NDArray[Any]: ...
        def __call__(self, x: Any, /, out: Any = ..., **options: Any) -> Any: ...


_DOC = """\
Reverse the last axis. A generalized ufunc with the signature ``(n)->(n)``.

Parameters
----------
x : array_like
    At least one-dimensional, of any built-in dtype but ``StringDType``.
out : ndarray, optional
    May overlap `x` in any way.
axis : int, optional
    Another axis to reverse. A new result then has that axis innermost in memory.
**kwargs
    As for any generalized ufunc; see :ref:`ufuncs.kwargs`.

Returns
-------
ndarray
    A copy, of the same dtype.

Raises
------
ValueError, TypeError
    For a masked array or a pandas column, whose mask or labels would stay behind.

See Also
--------
flip : Several axes, a C-contiguous result, and masked arrays.

Examples
--------
>>> ufuncs.reverse([[1, 2, 3], [4, 5, 6]])
array([[3, 2, 1],
       [6, 5, 4]])
"""

reverse = cast("_Reverse", make_reverse(_DOC))
