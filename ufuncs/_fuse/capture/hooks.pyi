from typing import Any

from typing_extensions import disjoint_base

from ufuncs._bytecode import HookRequest, Treatment
from ufuncs._tape.tape import Site

@disjoint_base
class Hook(Site):
    def __init__(self, filename: str, request: HookRequest) -> None: ...
    def __getitem__(self, operands: Any, /) -> Any: ...

HOOKS: dict[Treatment, type[Hook]]
