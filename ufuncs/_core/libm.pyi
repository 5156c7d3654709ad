from typing import Any

import numpy as np

UFUNCS: dict[str, np.ufunc]
VECTOR_FORMS: dict[str, int]

def ufunc_calling(name: str, nin: int, address: int) -> np.ufunc: ...
def address_of_loop(ufunc: np.ufunc) -> int: ...
def run_vector_form(
    name: str, ufunc: np.ufunc, *operands: Any
) -> np.ndarray[Any, np.dtype[np.float64]]: ...
