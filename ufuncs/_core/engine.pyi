from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ufuncs._compose.program import Program
from ufuncs._compose.schedule import Schedule

MAX_OPERANDS: int
MAX_NODES: int

def make_ufunc(
    name: str,
    doc: str,
    program: Program,
    schedule: Schedule,
    dtypes: Sequence[np.dtype[Any]],
    choose_dtype: Callable[[list[Any], list[Any]], type],
) -> np.ufunc: ...
def program_of(ufunc: object) -> Program | None: ...
