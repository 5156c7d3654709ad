"""What a step of a script can do, and the errors that each kind of step may raise.

=========================  ========================================================================
add, lt, neg, ...          Python's operator of that name in `operator`
bool, int, float, index    Python's conversions; `round` takes the digits as a second operand
bit_length, ...            a method of Python's numbers
math.sqrt, ...             that function of `math`
not, both, either          logic on bools; `select` takes its second or third operand by the first
rare                       its operand, a bool, which a plan may assume to be false
is_type                    whether its operand is of one of the types that the options name
is_double                  whether it is a Python float, and not one that stays float32
position                   an index, counted from the start; the options are the length and message
item                       the item of the option, a `Table`, at a position that is within it
numpy.add, scipy.erf, ...  a ufunc; the options are its `dtype` and `casting`
numpy.where, ...           a function of `NUMPY_FUNCTIONS`; the options are its other arguments
scalar                     ``np.uint8(x)`` and the like
in_place                   its second operand, written to the first if that is an array
unboxed                    the Python number that a ufunc's loop would be given
raise                      the options are an `ErrorType` and the arguments
returns                    nothing; it marks the line at which its operands are returned
promoted, counted, merged  what `format_1.py` needs; `lowering/wrapping.py` has them
=========================  ========================================================================
"""

import importlib
import math
from typing import Any

import numpy as np

from ufuncs._elementwise import UFUNCS
from ufuncs._engine.typing.borrowed import is_lent_by_scipy, is_numpys

# Python's operators, and NumPy's ufuncs for them.
OPERATORS: dict[str, np.ufunc] = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide},
    **{"floordiv": np.floor_divide, "mod": np.remainder, "pow": np.power},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "invert": np.invert},
    **{"lshift": np.left_shift, "rshift": np.right_shift},
    **{"neg": np.negative, "pos": np.positive, "abs": np.absolute},
    **{"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal},
    **{"gt": np.greater, "ge": np.greater_equal},
}
COMPARISONS = frozenset(["eq", "ne", "lt", "le", "gt", "ge"])
ON_BITS = frozenset(["and", "or", "xor", "invert", "lshift", "rshift"])
LOGIC = frozenset(["not", "both", "either", "rare"])


def _math(names: str) -> frozenset[str]:
    return frozenset(f"math.{name}" for name in names.split() if hasattr(math, name))


# The functions of `math`, by what they take and give. The front spells the others in Python.
FROM_LIBM = _math("sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh cbrt erf erfc")
FROM_LIBM |= _math("exp exp2 expm1 log log2 log10 log1p pow fmod")
FROM_PYTHON = _math("gamma lgamma hypot remainder nextafter ulp fma fmax fmin fsum ldexp")
FLOAT_FUNCTIONS = FROM_LIBM | FROM_PYTHON | _math("sqrt fabs copysign modf frexp")
FLOAT_TESTS = _math("isnan isinf isfinite") | {"math.signbit"}
ROUNDINGS = _math("floor ceil trunc") | {"int", "round"}
ON_INTEGERS = _math("comb perm") | {"index", "bit_length", "bit_count", "modular_pow"}
NUMPY_FUNCTIONS = frozenset(
    f"numpy.{name}"
    for names in (
        "where select clip round full_like unravel_index",
        "astype view byteswap assigned",
    )
    for name in names.split()
)

_ERRORS = {
    **dict.fromkeys(["truediv", "floordiv", "mod"], "ZeroDivisionError"),
    **dict.fromkeys(ON_BITS, "TypeError"),
    **dict.fromkeys(["lshift", "rshift"], "TypeError ValueError"),
    **dict.fromkeys(FLOAT_FUNCTIONS | ROUNDINGS | {"scalar"}, "ValueError OverflowError"),
    **dict.fromkeys(ON_INTEGERS, "TypeError ValueError"),
    **dict.fromkeys(["bit_length", "bit_count"], "AttributeError"),
    "index": "TypeError",
    "pow": "ZeroDivisionError OverflowError",
    "position": "IndexError TypeError",
    "numpy.unravel_index": "ValueError",
}
_OURS = {f"ufuncs.{ufunc.__name__}": ufunc for ufunc in UFUNCS.values()}


def errors_of(op: str) -> list[str]:
    """The names of the exceptions that Python might raise there."""
    return _ERRORS.get(op, "").split()


def name_of(ufunc: np.ufunc) -> str | None:
    """The step for an elementwise ufunc of NumPy's, SciPy's or this package's."""
    if ufunc.signature:
        return None
    if _OURS.get(f"ufuncs.{ufunc.__name__}") is ufunc:
        return f"ufuncs.{ufunc.__name__}"
    if is_numpys(ufunc):
        return f"numpy.{ufunc.__name__}"
    return f"scipy.{ufunc.__name__}" if is_lent_by_scipy(ufunc) else None


def ufunc_named(op: str) -> np.ufunc | None:
    """The reverse of `name_of`."""
    library, _, name = op.partition(".")
    found: Any = _OURS.get(op)
    if library == "numpy":
        found = vars(np).get(name)
    elif library == "scipy":
        special = importlib.import_module("scipy.special")
        found = getattr(special._ufuncs, name, None) or getattr(special, name, None)
    return found if isinstance(found, np.ufunc) and not found.signature else None
