from typing import final

from typing_extensions import disjoint_base

from ufuncs._engine.planning.programs import Numbers
from ufuncs._tape.tape import Tape

NUMBER_BYTES: int

@disjoint_base
class Plan:
    bits: bytes
    varying: bytes
    def __init__(self, bits: bytes, varying: bytes) -> None: ...

@final
class PlanCache:
    def __len__(self) -> int: ...

def varying_numbers(bits: bytes, earlier: Plan | Numbers | None) -> bytes: ...
def rough_nanoseconds(tape: Tape) -> float: ...
