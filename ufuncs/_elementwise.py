"""The elementwise ufuncs."""

from ufuncs._core.elementwise import (
    bitwise_and,
    ceil_div_int,
    divmod_int,
    floor_div_int,
    numpy_has_our_loops,
    remainder_int,
    set_numpy_loops,
)

__all__ = [
    "bitwise_and",
    "ceil_div_int",
    "divmod_int",
    "floor_div_int",
    "numpy_has_our_loops",
    "remainder_int",
    "set_numpy_loops",
]
