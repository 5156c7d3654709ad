from collections.abc import Callable
from typing import Any, final

@final
class ByIdentity: ...

class FunctionWrapper:
    _func: Callable[..., Any]
    def __get__(self, instance: object, owner: type | None = None, /) -> Any: ...
