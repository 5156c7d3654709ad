from typing import Any, final

@final
class Listed:
    def __init__(
        self, callee: Any, use: int, inputs: int, rule: Any = None, is_entered: bool = False
    ) -> None: ...

@final
class Routine:
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...
