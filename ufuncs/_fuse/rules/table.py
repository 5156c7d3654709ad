"""The table of NumPy's functions and methods that take stand-ins as they are.

A rule gives the call's result, or DECLINED, and then NumPy makes the call on real arrays. A rule
need not check its arguments as NumPy does: if it raises, NumPy makes the call and says why. But it
must not write to an argument before it is sure to finish.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ufuncs._core import lazy

_Rule = TypeVar("_Rule", bound=Callable[..., Any])

DECLINED: Any = NotImplemented
NOT_GIVEN: Any = object()
NUMBERS = (int, float, np.bool_, np.number, np.datetime64)

RULES: dict[int, lazy.Rule] = {}  # by the id of the function
METHODS: dict[str, lazy.Rule] = {}


def rule_for(
    *functions: Any, written: int = 0, starts_with_stand_in: bool = True
) -> Callable[[_Rule], _Rule]:
    """Enter a rule for some functions, and for the methods of ndarray that strings name.

    `written` counts the leading arguments that they may write to.
    """

    def enter(rule: _Rule) -> _Rule:
        for given in functions:
            function = getattr(np.ndarray, given) if isinstance(given, str) else given
            entry = lazy.Rule(function.__name__, function, rule, written, starts_with_stand_in)
            RULES[id(function)] = entry
            if isinstance(given, str):
                METHODS[given] = entry
        return rule

    return enter


def run_rebound(*functions: Any, written: int = 0) -> None:
    """Enter functions whose own source, run on stand-ins, comes down to calls that have rules."""
    for function in functions:
        source = getattr(function, "__wrapped__", function)
        RULES[id(function)] = lazy.Rule(function.__name__, function, None, written, False, source)


def as_dtype(x: Any) -> np.dtype[Any]:
    """NumPy refuses an array here, but would take a stand-in's `dtype`."""
    return np.dtype(np.empty(0) if isinstance(x, lazy.Lazy) else x)


def is_in_c_order(x: lazy.Lazy) -> bool:
    """Whether the axes lie in memory from the first to the last, with or without gaps."""
    if lazy.lies_in(x, lazy.Order.C_ORDER):
        return True
    shape, strides = x.shape, x.strides
    axes = [axis for axis in lazy.axes_in_memory(x) if shape[axis] > 1]
    return axes == sorted(axes) and 0 not in [strides[axis] for axis in axes]
