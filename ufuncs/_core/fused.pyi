from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from typing_extensions import disjoint_base

from ufuncs._core.engine import Code

@disjoint_base
class Job:
    def __init__(
        self,
        code: Code,
        size: int,
        views: Sequence[tuple[int, int, Sequence[tuple[int, int]], bool]],
        tables: Sequence[tuple[int, int, int]],
    ) -> None: ...

@disjoint_base
class Plan:
    def __init__(
        self,
        jobs: Iterable[Job],
        constants: Iterable[np.ndarray[Any, Any]],
        allocations: Iterable[tuple[np.dtype[Any], tuple[int, ...], tuple[int, ...]]],
        written: Iterable[int],
        finish: int | tuple[int, ...] | Callable[[list[Any]], object],
        errors: int,
        declined_errors: int,
        is_flat: bool,
    ) -> None: ...
    @property
    def is_flat(self) -> bool: ...

@disjoint_base
class Dispatcher:
    def __init__(self, function: Callable[..., object], name: str) -> None: ...
    @property
    def _plans(self) -> dict[Hashable, Plan | None]: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
