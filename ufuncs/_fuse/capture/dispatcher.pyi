from collections.abc import Callable
from typing import Any

from typing_extensions import disjoint_base

from ufuncs._fuse.capture.objects import FunctionWrapper
from ufuncs._tape.tape import BackEnd

@disjoint_base
class Dispatcher(FunctionWrapper):
    _back_end: BackEnd
    def __init__(
        self, function: Callable[..., Any], relay: Callable[..., Any] | None, back_end: BackEnd
    ) -> None: ...
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...
    def _observed(self, observer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any: ...
