from collections.abc import Callable
from typing import Any, final

from typing_extensions import disjoint_base

@final
class ByIdentity: ...

@disjoint_base
class FunctionWrapper:
    _func: Callable[..., Any]
    def __get__(self, instance: object, owner: type | None = None, /) -> Any: ...
