"""The elementwise ufuncs. NumPy puts the call signature in front of each docstring."""

import warnings
from typing import TypeVar, cast

import numpy as np
import numpy.ma

from ufuncs._core.elementwise import make_ufunc
from ufuncs._operations import DIVIDED_BY_ZERO, OPERATION_OF, OPERATIONS, Operation

# Our ufunc for each operation that has loops.
UFUNCS: dict[Operation, np.ufunc] = {}

_UFuncT = TypeVar("_UFuncT", bound=np.ufunc)
_BY_PUBLIC_NAME = {op.public_name: op for op in OPERATIONS.values() if "loops" in op.facts}


def _mask_zero_divisors(ufunc: np.ufunc, like: np.ufunc) -> None:
    tables = vars(np.ma.core)
    try:
        for table in (tables["ufunc_fills"], tables["ufunc_domain"]):
            table[ufunc] = table[like]
    except KeyError:
        warnings.warn(
            f"numpy.ma {np.__version__} lacks the tables through which ufuncs masks zero divisors; "
            "on masked arrays, use operators",
            RuntimeWarning,
            stacklevel=1,  # one place, so that it is shown once
        )


def _make(name: str, like: _UFuncT, doc: str) -> _UFuncT:
    """Type checkers and `numpy.ma` treat the new ufunc as they treat `like`."""
    operation = _BY_PUBLIC_NAME[name]
    ufunc = UFUNCS[operation] = make_ufunc(operation.code, name, doc, operation.twin)
    OPERATION_OF[ufunc] = operation
    # numpy.ma masks zero divisors, but not for a ufunc with two outputs.
    if operation.errors & DIVIDED_BY_ZERO and operation.nout == 1:
        _mask_zero_divisors(ufunc, like)
    return cast(_UFuncT, ufunc)


_PARAMETERS = """\
Parameters
----------
x1, x2 : array_like
    {operands} They are broadcast together.
out, where, **kwargs
    As for any ufunc; see :ref:`ufuncs.kwargs`."""

_DIVISION = _PARAMETERS.format(operands="Dividend and divisor.")

floor_div_int = _make(
    "floor_div_int",
    np.floor_divide,
    f"""\
Divide and round down, element by element.

Stands in for `numpy.floor_divide` on any dtype and any library's arrays. The loops for
integers, float32, float64 and timedelta64 are faster; the rest are NumPy's own.

{_DIVISION}

Returns
-------
ndarray or scalar
    ``x1 // x2``.

Notes
-----
For integers, ``x // 0`` is 0 with a divide warning and ``MIN // -1`` is ``MIN`` with an overflow
warning. Both obey `numpy.errstate`.

Examples
--------
>>> ufuncs.floor_div_int([7, -7], 2)
array([ 3, -4])
""",
)

remainder_int = _make(
    "remainder_int",
    np.remainder,
    f"""\
Remainder of floor division, element by element.

Stands in for `numpy.remainder` on any dtype and any library's arrays. The loops for
integers, float32, float64 and timedelta64 are faster; the rest are NumPy's own.

{_DIVISION}

Returns
-------
ndarray or scalar
    ``x1 % x2``, which has the sign of `x2`.

Notes
-----
For integers, ``x % 0`` is 0 with a divide warning, which obeys `numpy.errstate`.

Examples
--------
>>> ufuncs.remainder_int([7, -7], 3)
array([1, 2])
""",
)

divmod_int = _make(
    "divmod_int",
    np.divmod,
    f"""\
Floor quotient and remainder from one division, element by element.

Stands in for `numpy.divmod` on any dtype and any library's arrays. The loops for
integers, float32, float64 and timedelta64 are faster; the rest are NumPy's own.

{_DIVISION}

Returns
-------
quotient, remainder : ndarray or scalar
    As `floor_div_int` and `remainder_int` give them, with the same warnings.

Examples
--------
>>> ufuncs.divmod_int([7, -7], 3)
(array([ 2, -3]), array([1, 2]))
""",
)

ceil_div_int = _make(
    "ceil_div_int",
    np.floor_divide,
    f"""\
Divide integers and round up, element by element.

Exact over the whole range, where ``(x1 + x2 - 1) // x2`` and ``-(-x1 // x2)`` overflow.

{_DIVISION}

Returns
-------
ndarray or scalar
    The least integer that is not below ``x1 / x2``, in the operands' common dtype.

Raises
------
TypeError
    If the operands have no common integer dtype.

Notes
-----
A zero divisor and ``MIN / -1`` give what they give in `floor_div_int`.

Examples
--------
>>> ufuncs.ceil_div_int(np.array([250, 251], np.uint8), 10)
array([25, 26], dtype=uint8)
""",
)

bitwise_and = _make(
    "bitwise_and",
    np.bitwise_and,
    f"""\
Bitwise AND, element by element.

Stands in for `numpy.bitwise_and` on any dtype and any library's arrays. The integer and bool
loops are this package's; the rest are NumPy's own.

{_PARAMETERS.format(operands="Integers or bools.")}

Returns
-------
ndarray or scalar
    ``x1 & x2``.

Examples
--------
>>> ufuncs.bitwise_and([12, 255], 10)
array([ 8, 10])
""",
)
