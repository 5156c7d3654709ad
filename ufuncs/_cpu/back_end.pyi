from collections.abc import Iterable
from typing import Any, final

from ufuncs._cpu.jobs import CompiledJob
from ufuncs._tape.plans import Plan, PlanCache
from ufuncs._tape.tape import BackEnd

@final
class CompiledPhase:
    def __init__(
        self,
        calls: Iterable[int],
        jobs: Iterable[CompiledJob],
        filled: Iterable[int],
        taken_over: Iterable[tuple[int, int]],
        freed: Iterable[int],
        reason: str | None,
    ) -> None: ...

@final
class CompiledPlan(Plan):
    def __init__(
        self, bits: bytes, varying: bytes, phases: Iterable[CompiledPhase] | None, saving: float
    ) -> None: ...

@final
class Proof(Plan):
    def __init__(self, bits: bytes, varying: bytes, holds: bool) -> None: ...

@final
class CpuBackEnd(BackEnd):
    plans: PlanCache
    def __init__(self, planner: Any) -> None: ...
