"""Decides which results are stored and in which pass, and which are computed where they are used.

The calls are taken from the last to the first, so all uses of a result are known when its turn
comes. A pass has a level: the passes of level 0 run last, and those of one level in any order. Each
stored result gets the lowest level that its hazards allow, and joins the pass of its shape there.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from ufuncs._engine.planning import views
from ufuncs._engine.planning.costs import Prices
from ufuncs._engine.planning.coverage import reach_all
from ufuncs._engine.planning.limits import Limits
from ufuncs._engine.planning.recording import (
    MultipleSources,
    PlannedCall,
    Recording,
    Write,
    sources_of,
)
from ufuncs._engine.planning.views import Lengths, Mapping, View

Kind: TypeAlias = tuple[Lengths, tuple[int, ...]]  # a shape, and the order of its axes in memory


class Piece:
    """Some elements of a pass, within which each operand has one source."""

    __slots__ = ("home", "lengths", "mapping", "parts")

    def __init__(self, home: "Pass", lengths: Lengths, mapping: Mapping) -> None:
        self.home, self.lengths = home, lengths
        self.mapping = mapping  # to the indices of the pass's shape
        self.parts: list[tuple[Piece, Mapping]] = []  # once it is divided, with their place in it


Use: TypeAlias = tuple[Piece, Mapping]  # a piece needs a call's elements at these indices


def _leaves(piece: Piece, mapping: Mapping) -> Iterator[Use]:
    if not piece.parts:
        yield piece, mapping
    for part, place in piece.parts:
        yield from _leaves(part, views.compose(mapping, place))


class Pass:
    """One trip over all elements of a shape."""

    def __init__(self, level: int, kind: Kind, is_for_numpy: bool) -> None:
        self.level, self.kind, self.is_for_numpy = level, kind, is_for_numpy
        self.whole = Piece(self, *views.whole(kind[0]))
        self.piece_count = 1
        self.roots: list[
            PlannedCall
        ] = []  # the calls whose every element it computes, the latest first
        self.calls: dict[PlannedCall, None] = {}  # those, and all that it computes for them

    def uses(self) -> list[Use]:
        return list(_leaves(self.whole, self.whole.mapping))


def _kind_of(call: PlannedCall) -> Kind:
    """A pass walks in the order of its results, or for a reduction in that of what it reads."""
    view = call.reads[0][1] if call.typing.reduction else call.writes[0].view
    return call.shape, views.axes_in_memory(view)


class Placement:
    def __init__(self, recording: Recording, prices: Prices, limits: Limits) -> None:
        self.recording, self.limits, self._prices = recording, limits, prices
        self.stored_in: dict[Write, Pass] = {}
        self.loaded_at_first: set[int] = set()  # slots whose first contents are read from memory
        self._passes: dict[object, Pass] = {}
        self._uses: dict[Write, dict[Use, None]] = defaultdict(dict)
        self._loaded_by: dict[Write, int] = {}  # the highest level that must find it in memory
        self._stores: dict[int, list[Write]] = defaultdict(list)  # by slot
        self._recomputing: dict[PlannedCall, float] = {}
        for call in recording.calls:
            self._recomputing[call] = self._cost_of_recomputing(call)
        for call in reversed(recording.calls):
            self._place(call)
        self.passes = sorted(self._passes.values(), key=lambda p: (-p.level, p.roots[-1].position))

    def _cost_of_recomputing(self, call: PlannedCall) -> float:
        """For one element, with all that it needs and that is not better stored."""
        cost = self._prices.of_arithmetic(call)
        for _, view, writes in call.reads:
            if writes and not writes[0].is_final:
                source = writes[0].call
                cost += min(self._recomputing[source], self._prices.of_storing(source))
            else:
                cost += self._prices.of_rereading(view)
        return cost

    def _place(self, call: PlannedCall) -> None:
        uses_of = {
            write: [leaf for use in self._uses.pop(write, ()) for leaf in _leaves(*use)]
            for write in call.writes
        }
        uses = list({use: None for own in uses_of.values() for use in own})
        if any(write.is_final or write in self._loaded_by for write in call.writes):
            return self._store(call, uses_of)
        parts = [(piece.lengths, mapping) for piece, mapping in uses]
        has_unseen_errors = bool(call.errors) and not reach_all(call.shape, parts)
        copies = sum(math.prod(lengths) for lengths, _ in parts) / call.size + has_unseen_errors
        if self._prices.pays_to_store(call, self._recomputing[call], copies) or any(
            self._would_read_too_late(call, *use) for use in uses
        ):
            return self._store(call, uses_of)
        if has_unseen_errors:
            uses += self._join(call, self._level_for_reads(call, _kind_of(call))).uses()
        return self._compute(call, uses)

    def _would_read_too_late(self, call: PlannedCall, piece: Piece, mapping: Mapping) -> bool:
        """Whether a later call would overwrite an operand before this piece had read it.

        A pass may write an element that it reads for the same index, since it reads it first.
        """
        if self._level_for_copies(call) > piece.home.level:
            return True
        for operand, view, _ in call.reads:
            for store in self._stores.get(view.slot, ()):
                writer = self.stored_in[store]
                if writer.level < piece.home.level or not views.overlap(view, store.view):
                    continue
                if call.is_table(operand):
                    return True
                offset, *strides = address = views.address_of(view, mapping)
                is_in_place = (
                    writer is piece.home
                    and view.itemsize == store.view.itemsize
                    and address == views.address_of(store.view, piece.mapping)
                )
                read = View(view.slot, offset, piece.lengths, tuple(strides), view.itemsize)
                if not is_in_place and views.overlap(read, store.view):
                    return True
        return False

    def _level_for_copies(self, call: PlannedCall) -> int:
        """The lowest at which no operand that is pieced together, as by a roll, must be stored.

        It is better to store this one call than each of those.
        """
        copies = [
            write.call
            for _, _, writes in call.reads
            for write in writes
            if len(writes) > 1 and write.call.typing.is_copy and not write.is_final
        ]
        return max([self._level_for_reads(copy, None) for copy in copies], default=0)

    def _level_for_reads(self, call: PlannedCall, kind: Kind | None) -> int:
        """The lowest level at which a pass of this kind finds the operands not yet overwritten."""
        level = 0
        for operand, view, _ in call.reads:
            for store in self._stores.get(view.slot, ()):
                writer = self.stored_in[store]
                if writer.level >= level and views.overlap(view, store.view):
                    is_in_place = (
                        writer.kind == kind
                        and view == store.view
                        and not (writer.is_for_numpy or call.is_table(operand))
                    )
                    level = writer.level + (not is_in_place)
        return level

    def _store(self, call: PlannedCall, uses_of: dict[Write, list[Use]]) -> None:
        is_for_numpy = _overlaps_itself(call)
        kind = None if is_for_numpy else _kind_of(call)
        level = max(self._level_for_reads(call, kind), self._level_for_copies(call))
        for write, uses in uses_of.items():
            level = max(level, self._loaded_by.get(write, -1) + 1)
            for piece, mapping in uses:  # a use at the same index takes the value from a register
                is_forwarded = piece.home.kind == kind and mapping == piece.mapping
                level = max(level, piece.home.level + (not is_forwarded))
            for later in self._stores.get(write.view.slot, ()):
                if self.stored_in[later].level >= level and views.overlap(write.view, later.view):
                    level = self.stored_in[later].level + 1
        home = self._join(call, level, is_for_numpy)
        for write, uses in uses_of.items():
            is_loaded = write in self._loaded_by or any(piece.home is not home for piece, _ in uses)
            if write.is_final or is_loaded or is_for_numpy:
                self.stored_in[write] = home
                self._stores[write.view.slot].append(write)
        if is_for_numpy:
            home.calls[call] = None
            for _, view, writes in call.reads:
                self._load(view, writes, home)
        else:
            self._compute(call, home.uses())

    def _join(self, call: PlannedCall, level: int, is_for_numpy: bool = False) -> Pass:
        kind = _kind_of(call)
        key = call if is_for_numpy else (level, kind)
        if key not in self._passes:
            self._passes[key] = Pass(level, kind, is_for_numpy)
        self._passes[key].roots.append(call)
        return self._passes[key]

    def _compute(self, call: PlannedCall, uses: list[Use]) -> None:
        """Ask for the operands that these uses of a call need."""
        for piece, _ in uses:
            piece.home.calls[call] = None
        for operand, view, writes in call.reads:
            for use in uses if writes or call.is_table(operand) else ():
                for piece, mapping in _leaves(*use):
                    if call.is_table(operand) or not self._trace(view, writes, piece, mapping):
                        self._load(view, writes, piece.home)

    def _load(self, view: View, writes: list[Write], reader: Pass) -> None:
        for write in writes:
            self._loaded_by[write] = max(self._loaded_by.get(write, 0), reader.level)
        if not writes or not views.covers(writes[-1].view, view):
            self.loaded_at_first.add(view.slot)

    def _trace(self, view: View, writes: list[Write], whole: Piece, mapping: Mapping) -> bool:
        """Record which results an operand needs, dividing the piece if it must and that pays."""
        home, found, pending = whole.home, [], [(whole, mapping)]
        most = min(self.limits.most_pieces, math.prod(home.kind[0]) // self.limits.least_piece + 1)
        count = home.piece_count
        for _ in range(4 * self.limits.most_pieces):
            piece, own = pending.pop()
            sources = sources_of(view, writes, piece.lengths, own)
            if isinstance(sources, MultipleSources):
                count += len(sources.parts) - 1
                if not sources.parts or count > most or not self._is_worth_cuts(sources.write):
                    break
                piece.parts = [
                    (Piece(home, lengths, views.compose(piece.mapping, place)), place)
                    for lengths, place in sources.parts
                ]
                pending += _leaves(piece, own)
                continue
            found += [(source.write, piece, source.mapping) for source in sources if source.write]
            if not pending:
                home.piece_count = count
                for write, piece, own in found:
                    self._uses[write][piece, own] = None
                return True
        whole.parts = []
        return False

    def _is_worth_cuts(self, write: Write) -> bool:
        if write.is_final or write in self._loaded_by:
            return False
        return self.recording.rereading(write.view.slot) <= self._prices.most_rereading


def _overlaps_itself(call: PlannedCall) -> bool:
    """Whether it writes an operand at other indices than it reads. NumPy then works from a copy."""
    return any(
        view.slot == write.view.slot and view != write.view and views.overlap(view, write.view)
        for write in call.writes
        for _, view, _ in call.reads
    )
