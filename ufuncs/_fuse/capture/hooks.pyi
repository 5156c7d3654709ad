from typing import Any

from ufuncs._bytecode import Treatment
from ufuncs._tape.tape import Site

class Hook(Site):
    def __init__(self, filename: str, lineno: int, detail: object) -> None: ...
    def __getitem__(self, operands: Any, /) -> Any: ...

HOOKS: dict[Treatment, type[Hook]]
