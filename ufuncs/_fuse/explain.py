"""`explain`: which of a function's calls ran together, which did not, and where the time went."""

import functools
import linecache
import sys
import time
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from ufuncs._cpu.prices import PRICES
from ufuncs._fuse import advice
from ufuncs._fuse.fused import Fused, fuse, why_all_run_plainly
from ufuncs._fuse.table import Row, counted, duration, next_step, shortened, spans, table
from ufuncs._tape.recorder import is_large
from ufuncs._tape.tape import Entry

_Method = TypeVar("_Method", bound=Callable[..., Any])
_NOT_THE_USERS = ("ufuncs._fuse", "numpy.")
_MOST_ITEMS = 40  # of a list, that are searched for arrays
_LEAST_NOTED = 50e-6  # seconds, of a call that has no large array


class Line(NamedTuple):
    """A line of source."""

    filename: str
    lineno: int

    @property
    def text(self) -> str:
        return linecache.getline(self.filename, self.lineno).strip()


@dataclass(frozen=True)
class Pass:
    """Calls that ran together, in one trip over memory."""

    lines: tuple[Line, ...]
    calls: tuple[str, ...]
    elements: int
    seconds: float
    _dearest: str = field(default="", repr=False)  # functions that take most of its time
    _ended_by: "Barrier | None" = field(default=None, repr=False)


@dataclass(frozen=True)
class Unfused:
    """A call on large arrays that NumPy, or another library, made."""

    name: str
    filename: str
    lineno: int
    seconds: float
    reason: str
    _ended_by: "Barrier | None" = field(default=None, repr=False)


@dataclass(frozen=True)
class Barrier:
    """A place that made waiting work run."""

    filename: str
    lineno: int
    reason: str


@dataclass(frozen=True)
class Other:
    """Time that has another owner than a pass or a call of NumPy's."""

    row: Row
    seconds: float


@dataclass(repr=False)
class Report:
    """What one call did under `fuse`. It prints as a table."""

    result: Any = None
    passes: list[Pass] = field(default_factory=list)
    unfused: list[Unfused] = field(default_factory=list)
    seconds: float = 0
    _name: str = ""
    _events: list[Pass | Unfused | Other] = field(default_factory=list)
    _plain_reason: str = ""
    barriers: list[Barrier] = field(default_factory=list)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"barriers": []} | state)  # an earlier release stored none

    def __repr__(self) -> str:
        if self._plain_reason:
            return f"{self._name} ran plainly in {duration(self.seconds)}: {self._plain_reason}"
        fused, unfused = (sum(x.seconds for x in own) for own in (self.passes, self.unfused))
        calls = sum(len(own.calls) for own in self.passes)
        heading = (
            f"{self._name} took {duration(self.seconds)}: {counted(calls, 'call')} in"
            f" {counted(len(self.passes), 'pass')} ({duration(fused)}),"
            f" {len(self.unfused)} left to NumPy ({duration(unfused)})"
        )
        rows = [(_row_of(event), event.seconds) for event in self._events]
        rest = max(self.seconds - sum(seconds for _, seconds in rows), 0)
        step = advice.REST if rest > self.seconds / 2 else ""
        rows += [(Row("Python", "", "all else: statements, small calls, recording", step), rest)]
        return "\n".join([heading, *table(rows), next_step(rows)])


def _row_of(event: Pass | Unfused | Other) -> Row:
    if isinstance(event, Other):
        return event.row
    end = event._ended_by
    at_barrier = advice.for_barrier(spans([(end.filename, end.lineno)]), end.reason) if end else ""
    if isinstance(event, Unfused):
        place = spans([(event.filename, event.lineno)])
        step = at_barrier or advice.for_call(event.name, place, event.reason)
        return Row("NumPy", place, f"{event.name}: {event.reason}", step)
    what = f"{counted(len(event.calls), 'call')} on {event.elements:,}"
    if event._dearest:
        what = f"{what}, whose time goes mostly to {event._dearest}"
        return Row("fused", spans(event.lines), what, advice.for_functions(event._dearest))
    what = shortened(f"{what}: {', '.join(dict.fromkeys(event.calls))}")
    return Row("fused", spans(event.lines), what, at_barrier)


def _dearest(entries: list[Entry]) -> str:
    """The calls that run a library's loop, if by the planner's prices those outweigh all else."""
    work = [entry.signature.typing.arithmetic for entry in entries]
    borrowed = PRICES.arithmetic.borrowed_bytes * sum(own.borrowed_bytes for own in work)
    others = PRICES.arithmetic.lane_bytes * sum(own.lane_bytes for own in work) + 24 * PRICES.byte
    names = [
        entry.signature.operation.name
        for entry, own in zip(entries, work, strict=True)
        if own.borrowed_bytes
    ]
    return ", ".join(dict.fromkeys(names)) if borrowed > others else ""


def _operands_among(given: tuple[Any, ...]) -> Iterator[Any]:
    """With the object of a method, and the items of a list."""
    for x in given:
        if type(x) in (types.BuiltinMethodType, types.MethodType):
            yield x.__self__
        else:
            yield from x[:_MOST_ITEMS] if type(x) in (list, tuple) else [x]


def _own_time(method: _Method) -> _Method:
    """Its time is that of `explain`, and not of the function."""

    def timed(observer: "_Observer", *args: Any) -> Any:
        started = time.perf_counter()
        result = method(observer, *args)
        observer.own_seconds += time.perf_counter() - started
        return result

    return cast(_Method, timed)


def _users_line() -> Line:
    frame: types.FrameType = sys._getframe(1)
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(_NOT_THE_USERS):
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno or 0)


class _Observer:
    """What the hooks and the back end tell of each thing that they run."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._barrier: Barrier | None = None  # of the tape that is running, if it was cut short
        self._end_call: Callable[[float], bool]
        self._started = self.own_seconds = 0.0

    @_own_time
    def line(self) -> Line:
        return _users_line()

    @_own_time
    def barrier(self, reason: str | None) -> None:
        """There is no reason at the function's end."""
        self._barrier = Barrier(*_users_line(), advice.in_words(reason)) if reason else None
        self._report.barriers += [self._barrier] if self._barrier else []

    @_own_time
    def passed(self, entries: list[Entry], elements: int, seconds: float) -> None:
        lines = tuple(dict.fromkeys(entry.line for entry in entries))
        names = tuple([entry.signature.operation.name for entry in entries])
        event = Pass(lines, names, elements, seconds, _dearest(entries), self._barrier)
        self._report.passes.append(event)
        self._report._events.append(event)

    def left(self, name: str, line: Line, seconds: float, reason: str, waited: bool = True) -> None:
        event = Unfused(name, *line, seconds, reason, self._barrier if waited else None)
        self._report.unfused.append(event)
        self._report._events.append(event)

    def other(self, row: Row, seconds: float) -> bool:
        """Returns whether it is long enough to be shown."""
        self._report._events += [Other(row, seconds)] * (seconds >= _LEAST_NOTED)
        return seconds >= _LEAST_NOTED

    @_own_time
    def made_at_once(self, name: str, seconds: float) -> None:
        self.other(Row("fused", spans([_users_line()]), f"{name}, by itself", ""), seconds)

    @_own_time
    def begin_call(self, name: str, given: tuple[Any, ...], reason: str | None) -> None:
        """Of one that is made in the plain way."""
        line, operands = _users_line(), [*_operands_among(given)]
        arrays = [x for x in operands if type(x) in (np.ndarray, np.memmap) and is_large(x.size)]
        is_on_large_arrays = bool(arrays)  # `end_call` must keep no array alive
        why = advice.why_not_fused(arrays, operands, reason)

        def end_call(seconds: float) -> bool:
            if is_on_large_arrays:
                self.left(name, line, seconds, why, False)
                return True
            place = spans([line])
            row = Row("other", place, f"{name}: {why}", advice.for_call(name, place, why))
            return self.other(row, seconds)

        self._end_call, self._started = end_call, time.perf_counter()

    @_own_time
    def begin_loop(self) -> None:
        """Of one that goes on without hooks."""
        place = spans([_users_line()])
        row = Row(
            "Python", place, "a loop that has no call on large arrays", advice.for_loop(place)
        )
        self._end_call, self._started = functools.partial(self.other, row), time.perf_counter()

    def end_call(self) -> bool:
        """Returns whether it was long enough to keep the hooks of a loop that it is in."""
        return self._end_call(time.perf_counter() - self._started)

    def ran_plainly(self, is_watched: bool) -> None:
        own = (
            "a debugger or profiler is on"
            if is_watched
            else "it is not an ordinary Python function"
        )
        self._report._plain_reason = why_all_run_plainly() or own


def explain(func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Report:
    """Call a function once under `fuse`, and report what ran together and what did not.

    Parameters
    ----------
    func : callable
        A plain or a fused function.
    *args, **kwargs
        Its arguments. The call has all its usual effects on them.

    Returns
    -------
    report
        It prints as a table of where the time went, and ends with the step that would gain most.
        It has these attributes:

        result
            What `func` returned.
        passes
            Each trip over memory, with its source `lines` (each a `filename` and a `lineno`), the
            names of its `calls`, its `elements` and its `seconds`.
        unfused
            Each call on large arrays that NumPy made, with its `name`, `filename`, `lineno`,
            `seconds` and `reason`.
        barriers
            Each place that made waiting work run before the call ended, with its `filename`,
            `lineno` and `reason`.
        seconds
            The time of the whole call. That of a first call includes instrumenting and planning.

    Examples
    --------
    >>> def spread(x):
    ...     return np.sort(x * x + 1)
    >>> report = ufuncs.explain(spread, np.arange(100_000))
    >>> [own.calls for own in report.passes], [call.name for call in report.unfused]
    ([('multiply', 'add')], ['sort'])
    """
    fused: Any = func if isinstance(getattr(func, "__func__", func), Fused) else fuse(func)
    while isinstance(fused, types.MethodType):
        fused, args = fused.__func__, (fused.__self__, *args)
    fused = fused if isinstance(fused, Fused) else Fused(fused)
    report = Report(_name=getattr(fused, "__name__", "the function"))
    observer, allowance = _Observer(report), fused._back_end.allowance
    started, prepared = time.perf_counter(), allowance.spent
    report.result = fused._observed(observer, args, kwargs)
    report.seconds = time.perf_counter() - started
    preparing = Row("fuse", "", "instrumenting and planning, which are done once", advice.AGAIN)
    observer.other(preparing, allowance.spent - prepared)
    observer.other(Row("fuse", "", "watching for this report", ""), observer.own_seconds)
    return report
