from typing import Any

import numpy as np
from typing_extensions import disjoint_base

MAX_OPERANDS: int
MAX_LOOP_OPERANDS: int

@disjoint_base
class Code:
    def __init__(self, schedule: Any) -> None: ...

def has_loop(ufunc: np.ufunc, types: bytes) -> bool: ...
