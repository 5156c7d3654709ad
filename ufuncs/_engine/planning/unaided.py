"""Plans for a back end that cannot hand a call to NumPy, and whose reductions may wait."""

import math
from collections.abc import Iterator, Sequence

from ufuncs._engine.planning import views
from ufuncs._engine.planning.phases import Phase
from ufuncs._engine.planning.planner import Planner, facts_of_parts
from ufuncs._engine.planning.recording import BufferFacts, RecordedCall, Typing
from ufuncs._engine.planning.views import View
from ufuncs._engine.planning.work import Arithmetic


def phases_of(
    planner: Planner, recorded: Sequence[RecordedCall], buffers: Sequence[BufferFacts]
) -> Iterator[tuple[Phase, list[int]]]:
    """Each phase, with the positions of the recorded calls that it computes.

    It has no jobs only if one call has too many operands. Slots past those of `buffers` are further
    temporaries. Any call may be empty, or a reduction, whose totals need have no values.
    """
    facts, calls, origins = list(buffers), list[RecordedCall](), []
    for call in recorded:
        for step in _by_way_of_temporaries(call, facts) if all(call.results[0].shape) else ():
            calls.append(step._replace(position=len(calls)))
            origins.append(call.position)
    while calls:
        count = next((n + 1 for n, call in enumerate(calls) if call.typing.reduction), len(calls))
        first, calls = calls[:count], calls[count:]
        before, facts = facts_of_parts(first, calls, facts)
        for totals in first[-1].results if first[-1].typing.reduction else ():
            before[totals.slot] = before[totals.slot]._replace(has_values=True)
        for phase in planner.phases(first, before):
            yield phase, list(dict.fromkeys([origins[call.position] for call in phase.calls]))


def _by_way_of_temporaries(call: RecordedCall, buffers: list[BufferFacts]) -> list[RecordedCall]:
    """A result that would overwrite an operand goes to a new buffer, and is copied from there."""
    read = [x for x in call.operands if isinstance(x, View)]
    results, copies = list(call.results), []
    for number, (view, dtype) in enumerate(
        zip(call.results, call.typing.dtypes[call.typing.nin :], strict=True)
    ):
        if any(views.overwrites(view, x) for x in read):
            strides = views.packed_strides(view.shape, view.itemsize)
            results[number] = View(len(buffers), 0, view.shape, strides, view.itemsize)
            buffers.append(BufferFacts(math.prod(view.shape) * view.itemsize, False, False))
            copy = Typing(
                lambda _, values: values, (dtype, dtype), 1, 0, Arithmetic(), is_copy=True
            )
            copies.append(RecordedCall(call.position, copy, 0, (results[number],), (view,)))
    return [call._replace(results=tuple(results)), *copies]
