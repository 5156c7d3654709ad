"""`explain`: which of a function's calls ran together, which did not, and where the time went."""

import itertools
import linecache
import os
import sys
import time
import types
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ufuncs._fuse.fused import Fused, fuse, why_all_run_plainly
from ufuncs._tape.recorder import is_large
from ufuncs._tape.tape import Entry

_NOT_THE_USERS = ("ufuncs._fuse", "numpy.")
_MOST_ROWS = 40
_WIDEST = 64  # characters, of what a row says that it ran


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


@dataclass(frozen=True)
class Unfused:
    """A call on large arrays that NumPy, or another library, made."""

    name: str
    filename: str
    lineno: int
    seconds: float
    reason: str


@dataclass(frozen=True)
class Barrier:
    """A place that made waiting work run."""

    filename: str
    lineno: int
    reason: str


@dataclass(repr=False)
class Report:
    """What one call did under `fuse`. It prints as a table."""

    result: Any = None
    passes: list[Pass] = field(default_factory=list)
    unfused: list[Unfused] = field(default_factory=list)
    seconds: float = 0
    _name: str = ""
    _events: list[Pass | Unfused] = field(default_factory=list)
    _plain_reason: str = ""
    barriers: list[Barrier] = field(default_factory=list)

    def __repr__(self) -> str:
        if self._plain_reason:
            return f"{self._name} ran plainly in {_duration(self.seconds)}: {self._plain_reason}"
        fused, unfused = (sum(x.seconds for x in own) for own in (self.passes, self.unfused))
        calls = sum(len(own.calls) for own in self.passes)
        heading = (
            f"{self._name}: {_count(calls, 'call')} in {_count(len(self.passes), 'pass')}"
            f" ({_duration(fused)}), {len(self.unfused)} left to NumPy ({_duration(unfused)});"
            f" Python and planning took {_duration(max(self.seconds - fused - unfused, 0))}"
        )
        return "\n".join([heading, *_table(self._events, fused + unfused)])


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds < 1 else f"{seconds:.2f} s"


def _spans(lines: Iterable[Line]) -> str:
    """As in ``colors.py:12-14,17``."""
    files = []
    for filename, own in itertools.groupby(sorted(set(lines)), lambda line: line.filename):
        numbered = enumerate(line.lineno for line in own)
        runs = [
            [n for _, n in run] for _, run in itertools.groupby(numbered, lambda x: x[1] - x[0])
        ]
        spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
        spans = spans if len(spans) <= 3 else [f"{runs[0][0]}..{runs[-1][-1]}"]
        files.append(f"{os.path.basename(filename)}:{','.join(spans)}")
    return " ".join(files)


def _cells(event: Pass | Unfused) -> tuple[str, str, str]:
    if isinstance(event, Unfused):
        place = _spans([Line(event.filename, event.lineno)])
        return "NumPy", place, f"{event.name}: {event.reason}"
    names = ", ".join(dict.fromkeys(event.calls))
    what = f"{_count(len(event.calls), 'call')} on {event.elements:,}: {names}"
    return (
        "fused",
        _spans(event.lines),
        what if len(what) <= _WIDEST else what[: _WIDEST - 3] + "...",
    )


def _table(events: Sequence[Pass | Unfused], total: float) -> list[str]:
    """A row for each event in order. Those that a loop repeats share one, and the longest stay."""
    times: dict[tuple[str, str, str], list[float]] = {}
    for event in events:
        times.setdefault(_cells(event), []).append(event.seconds)
    longest = sorted(times, key=lambda cells: -sum(times[cells]))[:_MOST_ROWS]
    rows = [("time", "share", "by", "lines", "what")]
    for (by, lines, what), own in times.items():
        if (by, lines, what) in longest:
            repeated = f"{what} ({len(own)} times)" if len(own) > 1 else what
            rows.append(
                (_duration(sum(own)), f"{sum(own) / (total or 1):.0%}", by, lines, repeated)
            )
    time_width, lines_width = (max(len(row[column]) for row in rows) for column in (0, 3))
    printed = [
        f"{spent:>{time_width}}  {share:>5}  {by:5}  {lines:{lines_width}}  {what}"
        for spent, share, by, lines, what in rows
    ]
    if len(times) > len(longest):
        printed.append(f"and {_count(len(times) - len(longest), 'shorter row')}")
    return printed if events else []


# Why an instruction is a barrier, by the start of its name.
_INSTRUCTIONS = {
    ("STORE_ATTR", "DELETE_ATTR"): "an attribute is changed",
    ("STORE_GLOBAL", "DELETE_GLOBAL"): "a global is changed",
    ("STORE_DEREF", "DELETE_DEREF"): "a variable that an inner function shares is changed",
    ("BEFORE_WITH", "LOAD_SPECIAL"): "a `with` begins",
    ("FORMAT", "CONVERT", "BUILD_STRING"): "a string is formatted",
    (
        "BUILD_MAP",
        "MAP_ADD",
        "DICT_",
        "BUILD_SET",
        "SET_",
        "DELETE_SUBSCR",
    ): "a dict or set is changed",
    ("IMPORT",): "something is imported",
    ("RAISE", "RERAISE"): "an exception is raised",
}


class _Observer:
    """What the hooks and the back end tell of each thing that they run."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._call: tuple[str, Line, str, float]

    def line(self) -> Line:
        frame: types.FrameType = sys._getframe(1)
        while frame.f_back and str(frame.f_globals.get("__name__")).startswith(_NOT_THE_USERS):
            frame = frame.f_back
        return Line(frame.f_code.co_filename, frame.f_lineno or 0)

    def barrier(self, reason: str) -> None:
        if reason.isupper():
            known = (text for names, text in _INSTRUCTIONS.items() if reason.startswith(names))
            reason = next(known, f"the instruction {reason} may run other code")
        self._report.barriers.append(Barrier(*self.line(), reason))

    def passed(self, entries: list[Entry], elements: int, seconds: float) -> None:
        lines = tuple(dict.fromkeys(entry.line for entry in entries))
        names = tuple([entry.signature.operation.name for entry in entries])
        self._report.passes.append(event := Pass(lines, names, elements, seconds))
        self._report._events.append(event)

    def left(self, name: str, line: Line, seconds: float, reason: str) -> None:
        self._report.unfused.append(event := Unfused(name, *line, seconds, reason))
        self._report._events.append(event)

    def begin_call(self, name: str, operands: tuple[Any, ...], reason: str | None) -> bool:
        """Of one that is made in the plain way. Returns whether it works on a large array."""
        given: list[Any] = [
            getattr(x, "__self__", None) for x in operands[:1] if type(x) is type(len)
        ]
        for x in operands:
            given += x[:_MOST_ROWS] if type(x) in (list, tuple) else [x]
        if not any(type(x) in (np.ndarray, np.memmap) and is_large(x.size) for x in given):
            return False
        self._call = name, self.line(), reason or "the engine does not have it", time.perf_counter()
        return True

    def end_call(self) -> None:
        name, line, reason, started = self._call
        self.left(name, line, time.perf_counter() - started, reason)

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
        It prints as a table, and has these attributes:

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
            The time of the whole call. That of a first call includes its planning.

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
    started = time.perf_counter()
    report.result = fused._observed(_Observer(report), args, kwargs)
    report.seconds = time.perf_counter() - started
    return report
