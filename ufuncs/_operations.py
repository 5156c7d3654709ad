"""The list of operations as Python sees it: the rows of operations.h, and what Python adds."""

from typing import Any, NamedTuple

import numpy as np

from ufuncs._core import targets

# Errors, numbered as NumPy numbers its floating-point flags.
DIVIDED_BY_ZERO, OVERFLOWED, UNDERFLOWED, INVALID = 1, 2, 4, 8
FLOAT_ERRORS = DIVIDED_BY_ZERO | OVERFLOWED | UNDERFLOWED | INVALID
REJECTED = 16  # NumPy would raise an exception, as for an index out of bounds

# An operation with loops is a ufunc of this package, under this name.
_PUBLIC_NAMES = {
    "floor_divide": "floor_div_int",
    "remainder": "remainder_int",
    "divmod": "divmod_int",
    "ceil_divide": "ceil_div_int",
    "bitwise_and": "bitwise_and",
}


class Operation(NamedTuple):
    """operations.h says what each field means."""

    code: int
    name: str
    nin: int
    nout: int
    types: frozenset[str]  # such as "i4"
    errors: int
    identity: int | None
    facts: frozenset[str]
    cost: int

    @property
    def twin(self) -> np.ufunc | None:
        """NumPy's ufunc for it."""
        twin = vars(np).get(self.name)
        return twin if isinstance(twin, np.ufunc) else None

    @property
    def public_name(self) -> str:
        return _PUBLIC_NAMES[self.name]

    def takes(self, dtype: np.dtype[Any]) -> bool:
        return dtype.str[1:] in self.types


OPERATIONS = {row[1]: Operation(*row) for row in targets.operations()}
# The operation of each of NumPy's ufuncs that is in the list. Ours are added as they are made.
OPERATION_OF = {twin: operation for operation in OPERATIONS.values() if (twin := operation.twin)}
