"""The estimates by which all is decided: what to store, what to compute again, what NumPy runs."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ufuncs._engine.planning.recording import PlannedCall
from ufuncs._engine.planning.views import View, coalesced
from ufuncs._engine.planning.work import Arithmetic, Handicap


class Prices(NamedTuple):
    """A back end's times, of which only the ratios matter, and the estimates that follow."""

    byte: float  # read or written
    starting_a_job: float
    arithmetic: Arithmetic  # for one of each count
    numpy_call: float
    numpy_row: float  # each time that NumPy's inner loop starts again
    replay: float  # to hand a recorded call to NumPy
    handicap: Handicap  # for one of each count
    short_row: int  # elements; NumPy is slow on shorter rows
    short_copy: int  # bytes; a copy is slow on shorter runs
    most_rereading: float  # a buffer that is read more often is stored, so it is not worth any cuts

    def of_arithmetic(self, call: PlannedCall) -> float:
        """For one element, within a pass."""
        return _total(self.arithmetic, call.typing.arithmetic)

    def of_storing(self, call: PlannedCall) -> float:
        """For each element: to write the call's results to new memory, and to read them again."""
        written = sum(write.view.itemsize for write in call.writes)
        return 3 * self.byte * written + self.starting_a_job / call.size

    def of_rereading(self, view: View) -> float:
        """To read an element that the same pass has read a moment ago."""
        return self.byte / 2 * view.itemsize

    def pays_to_store(self, call: PlannedCall, recomputing: float, copies: float) -> bool:
        """Whether to store a value that is wanted `copies` times, at `recomputing` an element."""
        rereading = sum(self.of_rereading(write.view) for write in call.writes)
        return (copies - 1) * (recomputing - rereading) > self.of_storing(call)

    def in_numpy(self, call: PlannedCall) -> float:
        traffic = sum(math.prod(view.shape) * view.itemsize for view in _arrays(call))
        each = self.of_arithmetic(call) + _total(self.handicap, call.typing.handicap)
        each += self.handicap.branches / 4 * _has_narrow_strided_operand(call)
        each += self.numpy_row / _row_length(call) if len(call.shape) > 1 else 0
        return self.numpy_call + self.byte * traffic + call.size * each

    def of_job(self, size: int, operand_bytes: int, calls: Iterable[PlannedCall]) -> float:
        each = self.byte * operand_bytes + sum(map(self.of_arithmetic, calls))
        return self.starting_a_job + size * each

    def numpy_is_as_quick(self, calls: Sequence[PlannedCall]) -> bool:
        """Whether one thread gains nothing on these calls, none of which uses another's result."""
        if all(call.typing.is_copy for call in calls):  # the copy kernels take any one layout well
            return len(calls) == 1 or all(self._has_long_runs(x.writes[0].view) for x in calls)
        [call, *others] = calls
        if others or any(call.typing.handicap) or _has_narrow_strided_operand(call):
            return False
        return _row_length(call) >= min(self.short_row, call.size)

    def _has_long_runs(self, view: View) -> bool:
        return any(
            abs(stride) == view.itemsize and length * view.itemsize >= self.short_copy
            for length, stride in coalesced(view.shape, view.strides)
        )


def _total(prices: Iterable[float], counts: Iterable[float]) -> float:
    total: float = sum(map(operator.mul, prices, counts))
    return total


def _arrays(call: PlannedCall) -> list[View]:
    return call.views()[call.typing.takes_table :]


def _has_narrow_strided_operand(call: PlannedCall) -> bool:
    """NumPy takes one element at a time from a mirrored row or from a channel."""
    for view in _arrays(call):
        steps = [own for n, own in zip(view.shape, view.strides, strict=True) if n > 1 and own]
        step = min(steps, key=abs, default=view.itemsize) // view.itemsize
        if view.itemsize <= 2 and (step == -1 or 1 < step <= 4):
            return True
    return False


def _row_length(call: PlannedCall) -> int:
    """How many elements NumPy's inner loop gets at a time."""
    strides = [
        [0] * (len(call.shape) - len(view.shape))
        + [stride * (n != 1) for n, stride in zip(view.shape, view.strides, strict=True)]
        for view in _arrays(call)
    ]
    leading = strides[0 if call.typing.reduction else -1]
    order = sorted(range(len(call.shape)), key=lambda axis: -abs(leading[axis]))
    lengths = [call.shape[axis] for axis in order]
    return min(coalesced(lengths, [own[axis] for axis in order])[-1][0] for own in strides)
