"""The parts of a plan, which run one after another."""

from dataclasses import dataclass, field
from typing import Any

from ufuncs._engine.planning.costs import Prices
from ufuncs._engine.planning.jobs import Job
from ufuncs._engine.planning.recording import PlannedCall


@dataclass
class Phase:
    """A pass, or calls that NumPy makes. With jobs and a `reason`, only threads would gain."""

    calls: list[PlannedCall]
    jobs: list[Job]
    reason: str = ""  # why NumPy should make the calls
    filled: list[int] = field(default_factory=list)  # new buffers that need no zeros
    taken_over: list[tuple[int, int]] = field(default_factory=list)  # a temporary, and an older one
    freed: list[int] = field(default_factory=list)  # temporaries that no later phase uses

    def slots(self) -> set[int]:
        """Those of the buffers that it may read or write."""
        if self.reason:
            return {view.slot for call in self.calls for view in call.views()}
        used: list[Any] = [
            x for job in self.jobs for x in (*job.inputs, *job.outputs, *job.kernel.tables)
        ]
        return {x.slot for x in used if x.slot >= 0}

    def written_slots(self) -> set[int]:
        if self.reason:
            return {write.view.slot for call in self.calls for write in call.writes}
        return {x.slot for job in self.jobs for x in job.outputs}

    def cost(self, prices: Prices) -> float:
        if self.reason:
            return sum(prices.in_numpy(call) + prices.replay for call in self.calls)
        return sum(
            prices.of_job(
                job.size,
                sum(x.itemsize for x in (*job.kernel.inputs, *job.kernel.outputs) if x.slot >= 0),
                [call for call, _ in job.kernel.computed],
            )
            for job in self.jobs
        )
