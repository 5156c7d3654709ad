import enum
from typing import Any, final

import numpy as np
from typing_extensions import disjoint_base

class Order(enum.IntEnum):
    ITERATED = 0
    KEPT = 1
    C_ORDER = 2
    F_ORDER = 3

@disjoint_base
class TapeOperation:
    name: str
    warns_as: str
    order: int
    takes_out: bool
    takes_table: bool
    reduces: bool
    is_assignment: bool

@final
class Signature:
    operation: TapeOperation
    reason: str | None
    dtypes: tuple[np.dtype[Any], ...]
    nin: int
    nout: int
    errors: int
    reduction: tuple[np.ufunc, bytes, bool] | None
    typing: Any
    def __init__(self, *operation: TapeOperation, **facts: Any) -> None: ...
