"""All the compiled code that may run while a function is being compiled.

It runs once, and its result is kept for every element. So to be listed, a function must give the
same result for the same arguments, and change nothing. Clocks, random numbers and files are not.
"""

import array
import bisect
import builtins
import cmath
import collections
import decimal
import enum
import fractions
import math
import operator
import struct
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._compose.front.values import (
    CONSTANT_TYPES,
    Number,
    Raised,
    Record,
    Thrown,
    described,
    refuse,
)
from ufuncs._compose.operations import name_of


def _named(owner: object, names: str) -> list[Any]:
    return [getattr(owner, name) for name in names.split() if hasattr(owner, name)]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _all_of(module: types.ModuleType) -> list[Any]:
    return [x for name, x in vars(module).items() if callable(x) and not name.startswith("_")]


# Types whose values hold nothing of the user's, and all of whose methods leave them as they are.
_VALUES: set[type] = {
    *CONSTANT_TYPES,
    *(complex, str, bytes, range, type(None), type(...), type(NotImplemented)),
    *(fractions.Fraction, decimal.Decimal, struct.Struct, type(sys.float_info)),
    *(np.iinfo, np.finfo, np.complex64, np.complex128, np.longdouble, np.str_),
    *{type(np.dtype(code)) for code in np.typecodes["All"]},
}
SEQUENCES = (tuple, list, str, bytes, bytearray, range, array.array, collections.deque, np.ndarray)
MAPPINGS = (dict, types.MappingProxyType)
SETS = (set, frozenset)
_CONTAINERS = {*SEQUENCES, *MAPPINGS, *SETS, collections.OrderedDict, collections.Counter}

ON_INTEGERS = frozenset(
    [
        bool,
        *_named(operator, "not_ neg pos invert eq ne lt le gt ge"),
        *_named(operator, "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift"),
        *_named(operator, "iadd isub imul itruediv ifloordiv imod ipow iand ior ixor"),
        operator.ilshift,
        operator.irshift,
    ]
)
_FUNCTIONS = {
    *(_VALUES - {np.str_}),
    *_named(builtins, "abs all any ascii bin chr divmod format hex len max min oct ord pow repr"),
    *_named(builtins, "round sorted sum callable slice"),
    *(tuple, list, dict, set, frozenset, bytearray, array.array, np.dtype),
    *_named(operator, "abs index truth matmul countOf indexOf contains getitem"),
    *_named(bisect, "bisect_left bisect_right"),
    *_named(struct, "pack unpack calcsize"),
    *_named(int, "from_bytes"),
    *_named(float, "fromhex"),
    *_named(bytes, "fromhex maketrans"),
    *_named(dict, "fromkeys"),
    *_all_of(math),
    *_all_of(cmath),
    *_named(np, "array asarray arange linspace logspace geomspace zeros ones full eye identity"),
    *_named(np, "zeros_like ones_like full_like copy astype fromiter frombuffer meshgrid indices"),
    *_named(np, "sum prod min max amin amax mean median std var ptp average all any count_nonzero"),
    *_named(np, "nanmin nanmax nansum nanmean percentile quantile argmin argmax argsort sort"),
    *_named(np, "cumsum cumprod diff dot inner outer cross trace convolve interp polyval polyder"),
    *_named(
        np, "where select clip round around isin isclose allclose unique searchsorted digitize"
    ),
    *_named(np, "concatenate stack hstack vstack append repeat tile reshape ravel transpose flip"),
    *_named(np, "roll pad diag shape size ndim isscalar unravel_index ravel_multi_index bincount"),
    *_named(np, "result_type promote_types can_cast min_scalar_type issubdtype nan_to_num real"),
    *_named(np, "imag sinc hanning hamming blackman packbits unpackbits nonzero flatnonzero"),
    *_named(np.linalg, "inv det norm solve"),
}
# These may give an object that already existed, and so is not the function's own to change.
GIVE_A_PART = _words(
    "getitem get pop popitem setdefault min max sum asarray astype ravel real imag nan_to_num "
    "reshape transpose"
)
_READING_METHODS = _words(
    "copy count index get keys values items tolist tobytes hex decode union intersection "
    "difference symmetric_difference issubset issuperset isdisjoint item astype sum prod min "
    "max mean std var any all argmin argmax cumsum dot round clip reshape ravel flatten "
    "transpose view __getitem__ __contains__ __len__"
)
CHANGING_METHODS = _words(
    "append extend insert pop popitem clear reverse sort remove add discard update setdefault"
)
# After this many positional arguments, one of NumPy's functions or methods may take an output.
_BEFORE_OUT = {"clip": 3, "interp": 5, "linspace": 4, "full": 3, "full_like": 3, "where": 3}
_BEFORE_OUT |= {"select": 3, "arange": 4, "pad": 3, "isclose": 5, "reshape": 9, "meshgrid": 9}


def is_value(x: object) -> bool:
    """Whether it is immutable, and has only attributes that may be read."""
    is_enum = isinstance(x, enum.Enum) and isinstance(x, int | float | str)
    return type(x) in _VALUES or is_enum


def is_plain(x: Any, depth: int = 0) -> bool:
    """Whether compiled code can take it without meeting code of the user's, or a `Number`."""
    kind = type(x)
    if kind in _VALUES or kind in (bytearray, array.array):
        return True
    if kind is np.ndarray:
        return not x.dtype.hasobject
    if kind is slice:
        return is_plain((x.start, x.stop, x.step))
    if (kind in _CONTAINERS or is_named_tuple(kind)) and depth < 32:
        items = [*x, *x.values()] if isinstance(x, MAPPINGS) else x
        return all(is_plain(item, depth + 1) for item in items)
    if isinstance(x, enum.Enum):
        return not any(type(y) is types.FunctionType for y in _special_methods(kind))
    return isinstance(x, type) and (x in _VALUES or issubclass(x, np.generic))


def _special_methods(kind: type) -> list[object]:
    own = [base for base in kind.__mro__ if base.__module__ not in ("enum", "builtins")]
    found = [x for base in own for name, x in vars(base).items() if name.startswith("__")]
    return [x for x in found if getattr(x, "__module__", "enum") != "enum"]


def is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def key(x: Any) -> Any:
    """Return x, if it may be a key of a dict or a set."""
    if isinstance(x, tuple):
        for item in x:
            key(item)
    elif isinstance(x, Number | Record):
        what = "a number that depends on the inputs" if type(x) is Number else described(x)
        refuse(f"{what}, as a new key")
    elif type(type(x).__hash__) is types.FunctionType and not is_plain(x):
        refuse(f"{described(x)} as a key")
    return x


def is_pure(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    """Whether a call may be made, given that its arguments are plain."""
    name = getattr(function, "__name__", "")
    owner = getattr(function, "__objclass__", None)
    if "out" in keywords or "copy" in keywords or "overwrite_input" in keywords:
        return keywords.get("copy") is True and len(keywords) == 1 and is_pure(function, args, {})
    if isinstance(function, np.ufunc):
        return len(args) == function.nin and bool(name_of(function) or function is np.matmul)
    is_numpys = owner is np.ndarray or type(function) is type(np.sum)
    if is_numpys and len(args) > _BEFORE_OUT.get(name, 2):
        return False
    if owner is not None and args:
        is_fixed = is_value(args[0]) or type(args[0]) in (tuple, frozenset, slice)
        return (is_fixed and name not in ("tofile", "dump")) or name in _READING_METHODS
    return function in _FUNCTIONS


def attempt(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """Make a call, and hand any exception to the interpreted code."""
    try:
        return function(*args, **keywords)
    except (Warning, MemoryError, RecursionError):
        raise
    except Exception as error:
        kind = next(x for x in type(error).__mro__ if x.__module__ in ("builtins", "struct"))
        own_args = error.args if kind is type(error) else (str(error),)
        raise Raised(Thrown(kind, own_args, is_incidental=True)) from None
