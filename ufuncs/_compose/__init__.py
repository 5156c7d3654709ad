"""Functions that run in one pass."""

from ufuncs._compose.ufunc import compose, program_of

__all__ = ["compose", "program_of"]
