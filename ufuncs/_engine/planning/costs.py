"""The prices by which all is decided: what to store, what to compute again, and what NumPy runs.

They are nanoseconds on one core, for operands in the last level of cache. Only their ratios matter.
"""

import math
from collections.abc import Iterable, Sequence

from ufuncs._engine.ir.typed import Node
from ufuncs._engine.ir.types import BOOL, SIZE
from ufuncs._engine.planning.recording import Call
from ufuncs._engine.planning.views import View, coalesced
from ufuncs._engine.typing.graph import DType
from ufuncs._operations import OPERATIONS

A_BYTE = 0.04  # read or written
A_PASS = 600  # before its first element
A_NUMPY_CALL = 550
A_NUMPY_ROW = 8  # each time that NumPy's inner loop starts again
A_REPLAY = 1200  # to hand a recorded call to NumPy

# What NumPy takes for each element, beyond the arithmetic and the memory's time.
A_CAST = 0.1  # through its buffers
A_BRANCH = 1.0  # where its loop takes one element at a time
_A_DIVISION = 2.0
_A_WIDE_PRODUCT = 0.015  # of two bytes; NumPy multiplies vectors of integers to divide by a number
DIVISIONS = {"floor_divide", "remainder", "divmod", "fmod"}

_A_LANE_BYTE = 0.008  # of an operation whose cost in operations.h is 1
_LANE_BYTES_OF = {"call": 40, "lookup": 12}
_SHORT_ROW = 64  # elements; NumPy is slow on shorter rows
_SHORT_COPY = 16  # bytes


def of_nodes(nodes: Sequence[Node]) -> float:
    """The arithmetic for one element."""
    total = 0.0
    for node in nodes:
        if node.args:
            types = [node.type, *[nodes[arg].type for arg in node.args]]
            width = max(1 if type_ == BOOL else SIZE[type_] for type_ in types)
            weight = OPERATIONS[node.op].cost if node.op in OPERATIONS else 1
            total += _A_LANE_BYTE * width * _LANE_BYTES_OF.get(node.op, weight)
    return total


def handicap_of(ufunc: str, dtype: DType, has_casts: bool, divides_by_number: bool) -> float:
    """For NumPy's ufunc of this name, on its loop for `dtype`."""
    if ufunc == "floor_divide" and divides_by_number:
        return _A_WIDE_PRODUCT * dtype.itemsize**2 + A_CAST * has_casts
    if ufunc in DIVISIONS - {"fmod"}:
        return _A_DIVISION
    if ufunc == "clip" or dtype.kind in "mM" or dtype.char == "e":
        return A_BRANCH / 2
    return A_CAST * has_casts


def of_storing(call: Call) -> float:
    """For each element: to write the call's results to new memory, and to read them again."""
    return 3 * A_BYTE * sum(write.view.itemsize for write in call.writes) + A_PASS / call.size


def of_rereading(view: View) -> float:
    """To read an element that the same pass has read a moment ago."""
    return A_BYTE / 2 * view.itemsize


def pays_to_store(call: Call, recomputing: float, copies: float) -> bool:
    """Whether to store a value that is wanted `copies` times over, at `recomputing` an element."""
    rereading = sum(of_rereading(write.view) for write in call.writes)
    return (copies - 1) * (recomputing - rereading) > of_storing(call)


def _arrays(call: Call) -> list[View]:
    read = [view for operand, view, _ in call.reads if not call.is_table(operand)]
    return [*read, *[write.view for write in call.writes]]


def _row_length(call: Call) -> int:
    """How many elements NumPy's inner loop gets at a time."""
    strides = [
        [0] * (len(call.shape) - len(view.shape))
        + [stride * (n != 1) for n, stride in zip(view.shape, view.strides, strict=True)]
        for view in _arrays(call)
    ]
    leading = strides[0 if call.typing.fold else -1]
    order = sorted(range(len(call.shape)), key=lambda axis: -abs(leading[axis]))
    lengths = [call.shape[axis] for axis in order]
    return min(coalesced(lengths, [own[axis] for axis in order])[-1][0] for own in strides)


def in_numpy(call: Call) -> float:
    traffic = sum(math.prod(view.shape) * view.itemsize for view in _arrays(call))
    each = call.typing.cost + call.typing.handicap
    each += A_NUMPY_ROW / _row_length(call) if len(call.shape) > 1 else 0
    return A_NUMPY_CALL + A_BYTE * traffic + call.size * each


def in_a_pass(size: int, operand_bytes: int, calls: Iterable[Call]) -> float:
    return A_PASS + size * (A_BYTE * operand_bytes + sum(call.typing.cost for call in calls))


def numpy_is_as_quick(calls: Sequence[Call]) -> bool:
    """Whether one thread gains nothing on these calls, none of which uses another's result."""
    if all(call.typing.is_copy for call in calls):  # the copy kernels take any single layout well
        return len(calls) == 1 or all(_has_long_runs(call.writes[0].view) for call in calls)
    [call, *others] = calls
    return not (others or call.typing.handicap) and _row_length(call) >= min(_SHORT_ROW, call.size)


def _has_long_runs(view: View) -> bool:
    return any(
        abs(stride) == view.itemsize and length * view.itemsize >= _SHORT_COPY
        for length, stride in coalesced(view.shape, view.strides)
    )
