"""What a series of NumPy calls reads and writes, and which write each read sees."""

import itertools
import math
import operator
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ufuncs._engine.planning import views
from ufuncs._engine.planning.views import Inside, Lengths, Mapping, Part, View
from ufuncs._engine.planning.work import Arithmetic, Handicap
from ufuncs._engine.typing.graph import DType, Graph, Value

TypingRule: TypeAlias = Callable[[Graph, list[Any]], Sequence[Value]]


class Typing(NamedTuple):
    """A NumPy call on operands of known dtypes."""

    rule: TypingRule  # adds its nodes to a graph
    dtypes: tuple[DType, ...]  # of its operands, and then of its results
    nin: int
    errors: int  # that some values would raise
    arithmetic: Arithmetic
    handicap: Handicap = Handicap()
    takes_table: bool = False  # as its first operand, which is not broadcast
    is_copy: bool = False
    reduction: np.ufunc | None = None  # which reduces its value into its result, which is broadcast


class RecordedCall(NamedTuple):
    """A call as it was recorded. An operand that is no view is the position of a number."""

    position: int
    typing: Typing
    muted: int
    operands: tuple[View | int, ...]
    results: tuple[View, ...]

    def views(self) -> list[View]:
        return [x for x in (*self.operands, *self.results) if isinstance(x, View)]

    def with_views(self, changed: Callable[[View], View]) -> "RecordedCall":
        operands = [changed(x) if isinstance(x, View) else x for x in self.operands]
        return self._replace(operands=tuple(operands), results=tuple(map(changed, self.results)))


def recorded_calls(described: Iterable[tuple[Any, int, Sequence[Any]]]) -> list[RecordedCall]:
    """Each is a signature with its `typing`, the errors that are muted, and the arguments.

    An argument is the position of a number, or a view's slot, offset, shape and strides.
    """
    recorded = []
    for position, (signature, muted, arguments) in enumerate(described):
        typing: Typing = signature.typing
        given: list[Any] = [
            x if isinstance(x, int) else View._make((*x, dtype.itemsize))
            for x, dtype in zip(arguments, typing.dtypes, strict=True)
        ]
        operands, results = tuple(given[: typing.nin]), tuple(given[typing.nin :])
        recorded.append(RecordedCall(position, typing, muted, operands, results))
    return recorded


class BufferFacts(NamedTuple):
    """What a plan depends on of the memory that an array and its views share."""

    nbytes: int
    has_values: bool  # before the first call; one that has none is new
    is_live: bool  # its values are wanted after the last
    is_zeroed: bool = False

    @property
    def is_temporary(self) -> bool:
        """Whether its memory is the plan's to allocate, reuse and free. No other buffer's is."""
        return not (self.has_values or self.is_live)


class Write:
    """One result of one call."""

    __slots__ = ("call", "is_final", "number", "view")

    def __init__(self, call: "PlannedCall", number: int, view: View) -> None:
        self.call, self.number, self.view = call, number, view
        self.is_final = False  # whether any of it must be in memory after the last call


class Source(NamedTuple):
    """Where `size` bytes of an operand's elements, from their byte `start` on, come from.

    With no `write`, they are what the buffer held at first.
    """

    start: int
    size: int
    write: Write | None = None
    mapping: Mapping = ()
    byte: int = 0  # within the written element


class MultipleSources(NamedTuple):
    """An operand's elements come from more than one place. Those of each of `parts` may not."""

    write: Write
    parts: list[Part]


class PlannedCall:
    """A recorded call, with its writes and the writes that it reads."""

    __slots__ = (
        "errors",
        "muted",
        "operands",
        "position",
        "reads",
        "shape",
        "size",
        "typing",
        "writes",
    )

    def __init__(self, recorded: RecordedCall) -> None:
        self.position, self.typing, self.muted, self.operands, results = recorded
        self.errors = self.typing.errors & ~self.muted
        self.writes = [Write(self, number, view) for number, view in enumerate(results)]
        self.shape = results[0].shape
        if self.typing.reduction:
            [self.shape] = [x.shape for x in self.operands if isinstance(x, View)]
        self.size = math.prod(self.shape)
        # For each operand that is a view: the earlier writes that it may see, the latest first.
        self.reads: list[tuple[int, View, list[Write]]] = []

    def views(self) -> list[View]:
        """Those of its operands, and then of its results."""
        read = [x for x in self.operands if isinstance(x, View)]
        return [*read, *[write.view for write in self.writes]]

    def is_table(self, operand: int) -> bool:
        return operand == 0 and self.typing.takes_table


def sources_of(
    view: View, writes: list[Write], lengths: Lengths, mapping: Mapping
) -> list[Source] | MultipleSources:
    """Trace the elements that an operand gives to the indices of `mapping`."""
    if not writes:
        return [Source(0, view.itemsize)]
    if writes[0].view == view:
        return [Source(0, view.itemsize, writes[0], views.broadcast_mapping(view.shape, mapping))]
    sizes = {view.itemsize, *[write.view.itemsize for write in writes]}
    if len(sizes) > 1 and sys.byteorder != "little":
        return MultipleSources(writes[0], [])
    offset, *strides = views.address_of(view, mapping)
    sources, size = [], min(sizes)
    for start in range(0, view.itemsize, size):
        for write in writes:
            found = views.locate(lengths, (offset + start, *strides), size, write.view)
            if isinstance(found, Inside):
                sources.append(Source(start, size, write, *found))
                break
            if found is not None:
                return MultipleSources(write, found)
        else:
            sources.append(Source(start, size))
    return sources


def flattened_where_reshaped(recorded: Sequence[RecordedCall]) -> list[RecordedCall]:
    """Give one axis to each call on contiguous arrays whose result is read in another shape.

    An index into any shape is an affine function of one into a single axis, but not the reverse.
    So a call is flattened only if those whose results it reads can be.
    """
    can, blocked = [], set[int]()  # the slots that some call writes with more than one axis
    for call in recorded:
        arrays = call.views()
        is_plain = not (call.typing.reduction or call.typing.takes_table) and all(
            x.shape == arrays[0].shape and views.is_contiguous(x) and x.slot not in blocked
            for x in arrays
        )
        can.append(is_plain)
        blocked.update([] if is_plain else [x.slot for x in call.results])
    read_as: dict[int, set[Lengths]] = defaultdict(set)
    result = []
    for call, is_plain in zip(reversed(recorded), reversed(can), strict=True):
        shape = call.results[0].shape
        if is_plain and any(
            _is_reshaped(shape, own) for x in call.results for own in read_as[x.slot]
        ):
            call = call.with_views(views.flat)
        for x in call.operands:
            if isinstance(x, View):
                read_as[x.slot].add(x.shape)
        result.append(call)
    return result[::-1]


def _is_reshaped(written: Lengths, read: Lengths) -> bool:
    """Whether a read has all the elements, along axes that are not just parts of those written."""
    if math.prod(written) != math.prod(read) or sorted(written) == sorted(read):
        return False
    return not {*itertools.accumulate(written, operator.mul)} <= {
        1,
        *itertools.accumulate(read, operator.mul),
    }


class Recording:
    def __init__(self, recorded: Sequence[RecordedCall], buffers: Sequence[BufferFacts]) -> None:
        self.buffers = buffers
        recorded = [call.with_views(views.with_an_axis) for call in recorded]
        self.calls = [PlannedCall(call) for call in flattened_where_reshaped(recorded)]
        self.writes: dict[int, list[Write]] = defaultdict(list)  # by slot
        self.read_views: dict[int, set[View]] = defaultdict(set)
        for call in self.calls:
            for operand, view in enumerate(call.operands):
                if isinstance(view, View):
                    call.reads.append((operand, view, self._seen_by(view)))
                    self.read_views[view.slot].add(view)
            for write in call.writes:
                self.writes[write.view.slot].append(write)
        for slot, writes in self.writes.items():
            finals: list[View] = []
            for write in reversed(writes) if buffers[slot].is_live else ():
                if not any(_hides(later, write.view) for later in finals):
                    write.is_final = True
                    finals.append(write.view)

    def _seen_by(self, view: View) -> list[Write]:
        seen: list[Write] = []
        for write in reversed(self.writes.get(view.slot, ())):
            if write.view == view:
                return [*seen, write]
            if all(write.view != later.view for later in seen) and views.overlap(write.view, view):
                seen.append(write)
                if views.covers(write.view, view):
                    break
        return seen

    def rereading(self, slot: int) -> float:
        """How many times over the distinct views of a buffer read it."""
        read = sum(math.prod(view.shape) * view.itemsize for view in self.read_views[slot])
        return read / self.buffers[slot].nbytes


def _hides(later: View, earlier: View) -> bool:
    return later == earlier or (views.overlap(later, earlier) and views.covers(later, earlier))
