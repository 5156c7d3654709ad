from collections.abc import Sequence
from typing import Any, final

from ufuncs._cpu.reducing import Reducer
from ufuncs._engine.interpreter.code import Code

@final
class CompiledJob:
    size: int
    def __init__(
        self,
        code: Code,
        size: int,
        views: Sequence[tuple[Any, ...]],
        tables: Sequence[tuple[int, int, int]],
        reducer: Reducer | None = None,
    ) -> None: ...
