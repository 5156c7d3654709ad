"""Docstrings of the compiled ufuncs. NumPy puts the call signature in front of each."""

_PARAMETERS = """\
Parameters
----------
x1, x2 : array_like
    {operands} They are broadcast together.
out, where, **kwargs
    As for any ufunc; see :ref:`ufuncs.kwargs`."""

_DIVISION = _PARAMETERS.format(operands="Dividend and divisor.")

floor_div_int = f"""\
Divide and round down, element by element.

Stands in for `numpy.floor_divide` on every built-in dtype. The integer loops are faster; the
rest are NumPy's own.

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
"""

remainder_int = f"""\
Remainder of floor division, element by element.

Stands in for `numpy.remainder` on every built-in dtype. The integer loops are faster; the
rest are NumPy's own.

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
"""

divmod_int = f"""\
Floor quotient and remainder from one division, element by element.

Stands in for `numpy.divmod` on every built-in dtype. The integer loops are faster; the
rest are NumPy's own.

{_DIVISION}

Returns
-------
quotient, remainder : ndarray or scalar
    As `floor_div_int` and `remainder_int` give them, with the same warnings.

Examples
--------
>>> ufuncs.divmod_int([7, -7], 3)
(array([ 2, -3]), array([1, 2]))
"""

ceil_div_int = f"""\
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
"""

bitwise_and = f"""\
Bitwise AND, element by element.

Stands in for `numpy.bitwise_and` on every built-in dtype. The integer and bool loops are this
package's; the object loop is NumPy's own.

{_PARAMETERS.format(operands="Integers or bools.")}

Returns
-------
ndarray or scalar
    ``x1 & x2``.

Examples
--------
>>> ufuncs.bitwise_and([12, 255], 10)
array([ 8, 10])
"""

reverse = """\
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
"""
