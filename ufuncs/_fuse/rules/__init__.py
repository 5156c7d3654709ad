"""How NumPy's functions and methods take stand-ins. Each module enters its rules in `table`."""

from ufuncs._fuse.rules import elementwise, joining, making, masks, plain, reductions, views
from ufuncs._fuse.rules.table import METHODS, RULES

__all__ = [
    "METHODS",
    "RULES",
    "elementwise",
    "joining",
    "making",
    "masks",
    "plain",
    "reductions",
    "views",
]
