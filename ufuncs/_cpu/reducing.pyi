from typing import Any, final

import numpy as np

def sum_of(x: np.ndarray[Any, Any]) -> float: ...

@final
class Reducer:
    def __init__(self, owner: np.ufunc, type_numbers: bytes, counts: bool) -> None: ...
    @property
    def keeps_order(self) -> bool: ...
