"""`compose`: a Python function of numbers as a true ufunc.

`recording` runs the function on stand-ins, and records its NumPy calls on a `tape`. For each dtype
that the ufunc meets, `definition` replays the tape on the typed stand-ins of `traced`, which gives
the engine a program. `pickling` stores the tape.
"""

from ufuncs._compose import pickling
from ufuncs._compose.pickling import load_composed
from ufuncs._compose.ufunc import compose

__all__ = ["compose"]

# Pickles name them here.
compose.__module__ = load_composed.__module__ = __name__
pickling.register()
