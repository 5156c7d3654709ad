"""All that the compiled recording asks of the Python side. See `Hooks` in its stub."""

import functools

import numpy as np

from ufuncs._fuse.array import LazyArray as stand_in_type
from ufuncs._fuse.errors import ERRSTATE as errstate
from ufuncs._fuse.errors import collecting_errstate, get_filters, is_within_handler, policy
from ufuncs._fuse.escapes import is_refusal, parts_of, restore
from ufuncs._fuse.rebinding import rebind, with_stand_ins
from ufuncs._fuse.rules import RULES as rules
from ufuncs._fuse.rules.elementwise import get_item, set_item, ufunc_call
from ufuncs._fuse.rules.making import as_array, assign
from ufuncs._fuse.rules.masks import select_call
from ufuncs._fuse.rules.plain import written_by
from ufuncs._fuse.rules.ufunc_calls import operation_of, power
from ufuncs._tape.operations import ASSIGN as assignment

__all__ = [
    "as_array",
    "assign",
    "assignment",
    "collecting_errstate",
    "errstate",
    "get_filters",
    "get_item",
    "is_refusal",
    "is_within_handler",
    "numpy_reuses_temporaries",
    "operation_of",
    "parts_of",
    "policy",
    "power",
    "rebind",
    "restore",
    "rules",
    "select_call",
    "set_item",
    "stand_in_type",
    "ufunc_call",
    "with_stand_ins",
    "written_by",
]


@functools.cache
def numpy_reuses_temporaries() -> bool:
    """Whether NumPy writes a sum over a large temporary, whose order the sum then has."""
    other = np.zeros((256, 256))
    return bool((np.zeros_like(other, order="F") + other).flags.f_contiguous)
