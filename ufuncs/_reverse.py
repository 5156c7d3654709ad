"""The gufunc `reverse`."""

from typing import NoReturn

from ufuncs._core.reverse import make_reverse
from ufuncs._elementwise import set_masked_domain

reverse = make_reverse("""\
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

See Also
--------
flip : Several axes, a C-contiguous result, and masked arrays.

Examples
--------
>>> ufuncs.reverse([[1, 2, 3], [4, 5, 6]])
array([[3, 2, 1],
       [6, 5, 4]])
""")


def _refuse_masked(*operands: object) -> NoReturn:
    # Not a TypeError, which numpy.ma would swallow.
    raise ValueError("reverse would leave a masked array's mask behind; use ufuncs.flip")


set_masked_domain(reverse, _refuse_masked)
