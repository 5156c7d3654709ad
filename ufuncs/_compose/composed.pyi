from typing import Any

import numpy as np

MAX_OPERANDS: int

def make_ufunc(
    name: str,
    doc: str,
    definition: Any,
    nin: int,
    loops: list[tuple[np.dtype[Any], ...]],
    identity: object,
    reorderable: bool,
) -> np.ufunc: ...
def definition_of(ufunc: object) -> Any: ...
def adapt_calls(ufunc: np.ufunc) -> None: ...
def offer_loop(ufunc: np.ufunc, loop: tuple[np.dtype[Any], ...]) -> None: ...
