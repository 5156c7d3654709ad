"""What `explain` says: why a call was not fused, and what a user can do about it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ufuncs._fuse.rules.forms import is_known_array

AGAIN = "keep the fused function, and explain it again. Later calls do not have this cost."
REST = "make fewer calls, on larger arrays. Below some thousand elements, Python's time dominates."

# Why an instruction is a barrier, by the start of its name.
_INSTRUCTIONS = {
    "an attribute is changed": ("STORE_ATTR", "DELETE_ATTR"),
    "a global is changed": ("STORE_GLOBAL", "DELETE_GLOBAL"),
    "a variable that an inner function shares is changed": ("STORE_DEREF", "DELETE_DEREF"),
    "a `with` begins": ("BEFORE_WITH", "LOAD_SPECIAL"),
    "a string is formatted": ("FORMAT", "CONVERT", "BUILD_STRING"),
    "a dict or set is changed": ("BUILD_MAP", "MAP_", "DICT_", "BUILD_SET", "SET_", "DELETE_SUB"),
    "something is imported": ("IMPORT",),
    "an exception is raised": ("RAISE", "RERAISE"),
}

# By some words of a barrier's reason. For any other, the function needs what it waits for.
_FOR_BARRIERS = {
    ("is changed", "a store"): "keep results in local variables, and store them at the end",
    ("`try`", "`with`"): "put the whole computation inside that block, or outside",
    ("is called", "other code", "imported", "formatted"): "do that before the arithmetic or after",
}

# By some words of the reason for which a call was not fused.
_FOR_CALLS = {
    "complex": "keep real and imaginary parts in arrays of their own, which can be fused",
    "not an ndarray": "hand the function ndarrays, as by `to_numpy()` or `xarray.apply_ufunc`",
    "by keyword": "give that argument by position",
    "no rule takes": "call it without that",
    "floating-point errors": "keep np.errstate and the warning filters from raising there",
    "np.errstate": "leave that errstate",
    "nothing could run together": "fuse the caller, so that more work lies beside this call",
}
_NO_CURE = "`fuse` cannot speed it up, so only calling it less, or on less, would gain"


def in_words(reason: str) -> str:
    if not reason.isupper():
        return reason
    known = (text for text, names in _INSTRUCTIONS.items() if reason.startswith(names))
    return next(known, f"the instruction {reason} may run other code")


def why_not_fused(arrays: Sequence[Any], operands: Sequence[Any], reason: str | None) -> str:
    """`arrays` are the large ones. It runs no code of any operand's."""
    for x in operands:
        kind = type(x)
        is_like_array = any("__array__" in vars(base) for base in type.mro(kind))
        if (
            is_like_array
            and kind not in (np.ndarray, np.memmap)
            and not issubclass(kind, np.generic)
        ):
            return f"a {kind.__name__} is not an ndarray"
    for x in arrays:
        if not is_known_array(x):
            return f"the engine has no {x.dtype}" if x.ndim <= 8 else "it has more than 8 axes"
    if any(issubclass(type(x), complex | np.complexfloating) for x in operands):
        return "the engine has no complex numbers"
    return reason or ("the engine does not have it" if arrays else "it is given no large array")


def for_barrier(place: str, reason: str) -> str:
    for words, cure in _FOR_BARRIERS.items():
        if any(own in reason for own in words):
            return f"work is cut short at {place}, where {reason}. If more follows, {cure}."
    return ""


def for_call(name: str, place: str, reason: str) -> str:
    cure = next((cure for words, cure in _FOR_CALLS.items() if words in reason), "")
    return f"{reason}, so {cure}." if cure else f"{name} at {place}. {_NO_CURE}."


def for_functions(names: str) -> str:
    return f"call {names} on fewer elements, as before a broadcast, or in float32 if that will do."


def for_loop(place: str) -> str:
    return f"write the loop at {place} as calls on whole arrays, or its body with `compose`."
