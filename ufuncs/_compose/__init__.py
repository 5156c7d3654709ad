"""`compose`: a Python function of numbers as a true ufunc.

`front/` reads the function's bytecode, and writes a `script` of steps with no types. For each set
of dtypes that the ufunc meets, `lowering/` turns that into the engine's programs, and `runner.pyx`
runs them. `pickling` stores the script.
"""

from ufuncs._compose import pickling
from ufuncs._compose.pickling import load_composed
from ufuncs._compose.ufunc import compose

__all__ = ["compose"]

# Pickles name them here.
compose.__module__ = load_composed.__module__ = __name__
pickling.register()
