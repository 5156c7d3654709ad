"""The graph of the whole function, or of one loop's body, and the ways in which elements fail."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose.script import ErrorType, Table
from ufuncs._engine.ir.typed import Node
from ufuncs._engine.ir.types import BOOL, Bounds
from ufuncs._engine.typing.graph import DType, Graph
from ufuncs._operations import FLOAT_ERRORS

FALSE, TRUE = 0, 1  # the numbers of these nodes in every scope
_SELDOM_REPORTING = ("add", "subtract", "multiply")


class Assumptions(NamedTuple):
    """What a plan takes for granted, and checks. If it does not hold, the next plan runs."""

    ranges: tuple[Bounds | None, ...]  # of the inputs
    limit: int  # on the magnitude of integers that grow in loops, or that come from floats
    is_quiet: bool = True  # no float error is met, so float sums and products need no guard


class Failure(NamedTuple):
    """An exception. Each `Detail` among its arguments stands for one of the numbers."""

    error: ErrorType
    args: tuple[Any, ...]
    place: str  # for a note, unless the message has it
    details: tuple[Any, ...] = ()


@dataclass
class Context:
    """What all the scopes of one plan share."""

    common: DType  # of the inputs
    assumptions: Assumptions | None = None
    is_flat: bool = False  # it must be one program, with at most one table
    tables: dict[Table, int] = field(default_factory=dict)  # their positions, or else offsets
    returns: dict[str, None] = field(default_factory=dict)  # the lines that do
    type_error: Exception | None = None  # the first that only some elements may meet
    has_used_limit: bool = False
    has_left_guards_out: bool = False
    # It turns a program's failures into reports, in a plan that is to say why it rejects.
    explain: Callable[["Scope"], list[tuple[int, int]]] | None = None


class Entry(NamedTuple):
    inner: int
    outer: int
    following: int | None  # its value in the next round, if it changes


class Repetition(NamedTuple):
    """A loop. An element that has left it may go round again, which must then change nothing."""

    body: "Scope"
    enters: int
    again: int
    entries: list[Entry]
    exits: list[tuple[int, int]]  # each a node of the body, and an input of the outer scope


class Cut(NamedTuple):
    """The end of a program. If that rejects an element, nothing later runs."""

    end: int  # the number of the first node after it
    reports: list[tuple[int, int]]  # nodes that say why, and their slots
    loop: Repetition | None


class Scope(Graph):
    """Its logic folds constants, so that what a type rules out adds no nodes."""

    def __init__(self, context: Context, is_body: bool = False) -> None:
        super().__init__()
        self.constant(BOOL, False), self.constant(BOOL, True)
        self.context, self.is_body = context, is_body
        self.cuts: list[Cut] = []
        self.failures: list[tuple[int, Failure]] = []  # since the last cut, with their conditions
        self.place, self.muted = "", 0  # of the step in hand
        self.caught: dict[str, int] = {}  # by the errors that it is to tell of: where each is met

    def muted_errors(self) -> int:
        return self.muted

    @contextmanager
    def muting(self, errors: int) -> Iterator[None]:
        outer, self.muted = self.muted, self.muted | errors
        try:
            yield
        finally:
            self.muted = outer

    @property
    def guard(self) -> int:
        return TRUE if self._guard is None else self._guard

    def restrict(self, condition: int) -> None:
        guard = self.both(self.guard, condition)
        self._guard = None if guard == TRUE else guard

    @contextmanager
    def guarded(self, condition: int | None) -> Iterator[None]:
        outer = self._guard
        self.restrict(TRUE if condition is None else condition)
        try:
            yield
        finally:
            self._guard = outer

    @contextmanager
    def silent(self) -> Iterator[None]:
        """For helping steps, which report nothing and so need no guard."""
        outer, self._guard = self._guard, None
        try:
            with self.muting(FLOAT_ERRORS):
                yield
        finally:
            self._guard = outer

    def add_reporting(self, node: Node) -> int:
        assumptions = self.context.assumptions
        if (
            self.is_guarded
            and assumptions
            and assumptions.is_quiet
            and node.op in _SELDOM_REPORTING
        ):
            self.context.has_left_guards_out = True
            return self.add(node)
        return super().add_reporting(node)

    def type_of(self, node: int) -> str:
        return self.nodes[node].type

    def converted(self, node: int, type_: str) -> int:
        own = self.nodes[node]
        if own.op == "constant" and own.bounds and type_ != BOOL and type_ != "f4":
            return self.number(type_, own.value)
        return super().converted(node, type_)

    def negated(self, x: int) -> int:
        return TRUE - x if x <= TRUE else self.op("invert", x)

    def both(self, a: int, b: int) -> int:
        if min(a, b) <= TRUE or a == b:
            return FALSE if FALSE in (a, b) else max(a, b)
        return self.op("bitwise_and", a, b)

    def either(self, a: int, b: int) -> int:
        if min(a, b) <= TRUE or a == b:
            return TRUE if TRUE in (a, b) else max(a, b)
        return self.op("bitwise_or", a, b)

    def differ(self, a: int, b: int) -> int:
        if min(a, b) <= TRUE:
            return self.negated(max(a, b)) if min(a, b) else max(a, b)
        return self.op("bitwise_xor", a, b)

    def where(self, test: int, yes: int, no: int) -> int:
        if test <= TRUE or yes == no:
            return yes if test else no
        if no <= TRUE:
            return self.either(self.negated(test), yes) if no else self.both(test, yes)
        if yes <= TRUE:
            return self.either(test, no) if yes else self.both(self.negated(test), no)
        return self.op("where", test, yes, no)

    def veiled(self, truth: int) -> int:
        """Hides a constant that bounds have decided, until the engine folds it.

        Types must not depend on bounds, or results would depend on what a plan assumes.
        """
        if truth > TRUE or self.context.is_flat:
            return truth
        return self.op("bitwise_and", truth, truth)

    def assume(self, is_broken: int) -> None:
        if is_broken != FALSE:
            self.signal(is_broken)

    def report(self, condition: int, failure: Failure) -> None:
        """No handler of the function takes this."""
        if (met := self.both(self.guard, condition)) != FALSE:
            self.signal(condition)
            self.failures.append((met, failure))

    def excuse(self, condition: int, error: type[Exception]) -> bool:
        """If the function may handle this error, the rest of the step leaves those elements out."""
        if (name := error.__name__) not in self.caught:
            return False
        self.caught[name] = self.either(self.caught[name], self.both(self.guard, condition))
        self.restrict(self.negated(condition))
        return True

    def fail(self, condition: int, error: type[Exception], message: str) -> None:
        """Python would raise this error."""
        if not self.excuse(condition, error):
            self.report(condition, Failure(ErrorType.of(error), (message,), self.place))

    def cut(self, loop: Repetition | None = None) -> None:
        if not self.context.is_flat:
            reports = self.context.explain(self) if self.context.explain else []
            self.received("u1")  # so no two cuts coincide
            self.cuts.append(Cut(len(self.nodes), reports, loop))
            self.failures = []

    def stored(self, node: int) -> int:
        """As it lies in memory between two programs."""
        return self.converted(node, "u1") if self.type_of(node) == BOOL else node

    def received(self, type_: str) -> tuple[int, int]:
        """A new input, and the value that it holds."""
        self.array_count += 1
        node = self.add(
            Node("input", "u1" if type_ == BOOL else type_, position=self.array_count - 1)
        )
        return node, self.by("not_equal", node, 0) if type_ == BOOL else node

    def item(self, table: Table, position: int) -> int:
        """The position is clamped, since outside the guard it may be anything."""
        tables, dtype = self.context.tables, table.items.dtype
        type_ = "u1" if dtype.kind == "b" else "u2" if dtype.char == "e" else dtype.str[1:]
        index = self.converted(position, f"u{self.nodes[position].size}")
        if len(table.items) <= np.iinfo(self.type_of(index)).max:
            index = self.by("minimum", index, len(table.items) - 1)
        index = self.converted(index, "u8")
        if not self.context.is_flat:
            return self.add(
                Node("lookup", type_, (index,), table=tables.setdefault(table, len(tables)))
            )
        offset = tables.setdefault(table, sum(len(other.items) for other in tables))
        word = self.add(Node("lookup", "u8", (self.by("add", index, offset),)))
        return self.viewed(self.converted(word, f"u{dtype.itemsize}"), type_)
