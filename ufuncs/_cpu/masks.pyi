from typing import Any

from numpy.typing import NDArray

def move_masked(x: NDArray[Any], mask: NDArray[Any], few: NDArray[Any], scatters: bool) -> None: ...
