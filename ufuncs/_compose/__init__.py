"""Functions that run in one pass: two doors, `compose` and `fuse`, to one engine.

tracing (standin, recording) -> typing (graph and its rules) -> layout -> passes -> schedule
"""

from ufuncs._compose.fused import fuse
from ufuncs._compose.ufunc import compose

__all__ = ["compose", "fuse"]

# Pickles name them here.
compose.__module__ = fuse.__module__ = __name__
