"""Writes the program that computes some pieces of a pass, by the typing rules of its calls."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ufuncs._engine.ir.typed import Program
from ufuncs._engine.ir.types import FLOATS, RANGE, SIZE, unsigned
from ufuncs._engine.passes import simplify
from ufuncs._engine.planning import views
from ufuncs._engine.planning.placement import Pass, Placement
from ufuncs._engine.planning.recording import (
    MultipleSources,
    PlannedCall,
    Source,
    Write,
    sources_of,
)
from ufuncs._engine.planning.views import Affine, Lengths, Mapping, View
from ufuncs._engine.typing.graph import DType, Graph, Value, saturates, stored_type
from ufuncs._engine.typing.lookup import Table
from ufuncs._operations import REJECTED


class TooLarge(Exception):
    """These calls cannot run together."""


class Numbers(NamedTuple):
    """The numbers of a recording. Those that vary are operands, and the rest are constants."""

    bits: bytes  # eight bytes for each
    varying: bytes


class Operand(NamedTuple):
    """The slot of a number is the complement of its position."""

    slot: int
    address: Affine
    itemsize: int


class Kernel(NamedTuple):
    """A program, and where its operands lie for each index of a space."""

    program: Program
    lengths: Lengths
    inputs: list[Operand]
    outputs: list[Operand]
    tables: list[View]
    computed: list[tuple[PlannedCall, Mapping]]  # each call, once for each place where it is needed
    stored: list[Write]  # by each output
    is_direct: bool  # every operand of every call is read from memory


@functools.cache
def _cast_is_erratic(source: str, target: str) -> bool:
    """Whether NumPy's vector and scalar code differ on a float outside the target's range.

    On Arm, its vectors reach 32 bits by way of 64. Narrower signed types follow the int32.
    """
    if target != "i4":
        return target in ("u4", "u8") or saturates(source, target)
    with np.errstate(all="ignore"):
        return len({*np.full(67, 3e9, source).astype(target)}) > 1


class RecordedGraph(Graph):
    """A graph of calls that were made earlier, each under an errstate of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.can_decline, self.muted = True, 0
        self.may_need_numpy: set[int] = set()  # signals of values whose results only NumPy knows

    def muted_errors(self) -> int:
        return self.muted

    def converted(self, node: int, type_: str) -> int:
        own = self.nodes[node].type
        if own in FLOATS and type_ in RANGE and _cast_is_erratic(own, type_):
            least, most = RANGE[type_]
            above = self.op("less", self.number(own, float(least - 1)), node)
            fits = self.op("bitwise_and", above, self.by("less", node, float(most + 1)))
            self.may_need_numpy.add(self.signal(self.op("invert", fits)))
            if type_[0] == "u":
                return self.by_way_of_signed(node, type_)
        return super().converted(node, type_)


def may_reject(program: Program) -> bool:
    """Whether any values of its inputs would make NumPy raise an exception."""
    return any(node.errors & ~node.muted & REJECTED for node in simplify(program).nodes)


def write_kernel(
    placement: Placement, home: Pass, lengths: Lengths, pieces: Sequence[Mapping], numbers: Numbers
) -> Kernel:
    """The pieces all have these lengths, so one index of the kernel serves each of them."""
    writer = _Writer(placement, home, lengths, numbers)
    computed = writer.compute(pieces)
    nodes, outputs, stored = [], [], []
    for root in reversed(home.roots):  # a reduction is the last call, so its output comes last
        for write in root.writes:
            for mapping in pieces if write in placement.stored_in else ():
                value = writer.values[write, mapping]
                nodes.append(writer.graph.encoded(value))
                address = views.address_of(write.view, mapping)
                outputs.append(Operand(write.view.slot, address, write.view.itemsize))
                stored.append(write)
    inputs, tables = [operand for operand, _ in writer.inputs], list(writer.tables)
    limits, has_errors = placement.limits, any(call.errors for call, _ in computed)
    if max(len(inputs) + len(outputs), len(tables)) > limits.most_operands:
        raise TooLarge
    bindings = sum(x.slot >= 0 for x in inputs) + len(outputs) + len(tables) + has_errors
    if limits.most_bindings is not None and bindings > limits.most_bindings:
        raise TooLarge
    uniform = tuple([position for position, x in enumerate(inputs) if not any(x.address[1:])])
    program = writer.graph.program(nodes)._replace(uniform=uniform)
    return Kernel(program, lengths, inputs, outputs, tables, computed, stored, writer.is_direct)


class _Writer:
    def __init__(
        self, placement: Placement, home: Pass, lengths: Lengths, numbers: Numbers
    ) -> None:
        self._placement, self._home = placement, home
        self._lengths, self._numbers = lengths, numbers
        self.graph, self.is_direct = RecordedGraph(), True
        self.values: dict[tuple[Write, Mapping], Value] = {}
        self.inputs: dict[tuple[Operand, DType], Value] = {}
        self.tables: dict[View, int] = {}

    def compute(self, pieces: Sequence[Mapping]) -> list[tuple[PlannedCall, Mapping]]:
        """Find where each call is needed, from the last one back, and then add them in order."""
        wanted: dict[PlannedCall, dict[Mapping, None]] = defaultdict(dict)
        wanted |= {root: dict.fromkeys(pieces) for root in self._home.roots}
        work = []
        for call in self._home.calls:
            for mapping in reversed(wanted.get(call, {})):
                sources = {
                    operand: self._sources(view, writes, mapping)
                    for operand, view, writes in call.reads
                    if not call.is_table(operand)
                }
                work.append((call, mapping, sources))
                for own in sources.values():
                    for source in own:
                        if source.write and not self._is_in_memory(source, source.write.view.slot):
                            wanted[source.write.call][source.mapping] = None
        for call, mapping, sources in reversed(work):
            operands = [
                self._operand(x, dtype, mapping, sources.get(number))
                for number, (x, dtype) in enumerate(
                    zip(call.operands, call.typing.dtypes, strict=False)
                )
            ]
            self.graph.muted = call.muted
            results = call.typing.rule(self.graph, operands)
            for write, value in zip(call.writes, results, strict=True):
                self.values[write, mapping] = value._replace(ndim=1)
        return [(call, mapping) for call, mapping, _ in work]

    def _sources(self, view: View, writes: list[Write], mapping: Mapping) -> list[Source]:
        """Empty if the whole operand is read from memory."""
        sources = sources_of(view, writes, self._lengths, mapping)
        if isinstance(sources, MultipleSources):
            if all(self._placement.stored_in.get(x, self._home) is not self._home for x in writes):
                return []
            raise TooLarge  # np.shares_memory gave up here, though not on a larger piece
        if all(self._is_in_memory(source, view.slot) for source in sources):
            return []
        self.is_direct = False
        return sources

    def _is_in_memory(self, source: Source, slot: int) -> bool:
        if source.write is None:
            return self._placement.recording.buffers[slot].has_values
        return self._placement.stored_in.get(source.write, self._home) is not self._home

    def _operand(
        self, x: View | int, dtype: DType, mapping: Mapping, sources: list[Source] | None
    ) -> Any:
        if not isinstance(x, View):
            if self._numbers.varying[x]:
                return self._input(~x, (0,) * (len(self._lengths) + 1), dtype)._replace(ndim=0)
            return self.graph.scalar(np.frombuffer(self._numbers.bits, dtype, 1, 8 * x)[0])
        if sources is None:
            return Table(self.tables.setdefault(x, len(self.tables)), x.shape[0], dtype)
        if not sources:
            return self._input(x.slot, views.address_of(x, mapping), dtype)
        if len(sources) == 1 and (write := sources[0].write):
            value = self.values[write, sources[0].mapping]
            if value.dtype == dtype:
                return value._replace(dtype=dtype)
        return self._assembled(x, dtype, mapping, sources)

    def _input(self, slot: int, address: Affine, dtype: DType) -> Value:
        key = Operand(slot, address, dtype.itemsize), dtype
        if key not in self.inputs:
            self.inputs[key] = self.graph.decoded(self.graph.array(dtype, 1))
        return self.inputs[key]._replace(dtype=dtype)

    def _assembled(
        self, view: View, dtype: DType, mapping: Mapping, sources: list[Source]
    ) -> Value:
        """An element from the bytes of others, as a view of another dtype sees them."""
        graph, whole = self.graph, f"u{view.itemsize}"
        total = None
        for source in sources:
            part = graph.converted(self._bytes(view, mapping, source), whole)
            part = graph.by("left_shift", part, 8 * source.start) if source.start else part
            total = part if total is None else graph.op("bitwise_or", total, part)
        assert total is not None
        return graph.decoded(Value(graph.viewed(total, stored_type(dtype)), dtype, ndim=1))

    def _bytes(self, view: View, mapping: Mapping, source: Source) -> int:
        """The node that holds a source's bytes as an unsigned integer."""
        graph, type_ = self.graph, f"u{source.size}"
        if self._is_in_memory(source, view.slot):
            offset, *strides = views.address_of(view, mapping)
            return self._input(view.slot, (offset + source.start, *strides), np.dtype(type_)).node
        if source.write is None:
            return graph.constant(type_, 0)  # of np.zeros, and as good as any for np.empty
        node = graph.encoded(self.values[source.write, source.mapping])
        node = graph.viewed(node, unsigned(graph.nodes[node].type))
        if SIZE[graph.nodes[node].type] == source.size:
            return node
        return graph.converted(graph.by("right_shift", node, 8 * source.byte), type_)
