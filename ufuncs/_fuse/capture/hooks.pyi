from typing import Any

from ufuncs._bytecode import HookRequest, Treatment
from ufuncs._tape.tape import Site

class Hook(Site):
    def __init__(self, filename: str, request: HookRequest) -> None: ...
    def __getitem__(self, operands: Any, /) -> Any: ...

HOOKS: dict[Treatment, type[Hook]]
