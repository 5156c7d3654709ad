import enum
from collections.abc import Callable

import numpy as np

class Status(enum.IntEnum):
    DONE = 0
    NEGATIVE = 1
    VALUE_ERROR = 2
    OVERFLOW_ERROR = 3
    TOO_LARGE = 4

def calling(function: Callable[..., object], codes: str) -> np.ufunc: ...
