"""Functions that run in one pass: two doors, `compose` and `fuse`, to one engine.

tracing (standin, recording) -> typing (graph and its rules) -> layout -> passes -> schedule
"""

from ufuncs._compose import pickling
from ufuncs._compose.pickling import load_composed
from ufuncs._compose.ufunc import compose
from ufuncs._fuse.fused import fuse

__all__ = ["compose", "fuse"]

# Pickles name them here.
compose.__module__ = fuse.__module__ = load_composed.__module__ = __name__
pickling.register()
