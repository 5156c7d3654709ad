"""The text of a report: a row for each owner of some time, and the step that would gain most."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_MOST_ROWS = 40
_WIDEST = 72  # characters, of what a row says that it ran


class Row(NamedTuple):
    by: str
    place: str
    what: str
    advice: str  # the next step, if this takes most of the time; empty if there is none


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds < 1 else f"{seconds:.2f} s"


def shortened(text: str, room: int = _WIDEST) -> str:
    return text if len(text) <= room else text[: room - 3] + "..."


def spans(lines: Iterable[tuple[str, int]]) -> str:
    """As in ``colors.py:12-14,17``."""
    files = []
    for filename, own in itertools.groupby(sorted(set(lines)), lambda line: line[0]):
        numbered = enumerate(lineno for _, lineno in own)
        runs = [
            [n for _, n in run] for _, run in itertools.groupby(numbered, lambda x: x[1] - x[0])
        ]
        texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
        texts = texts if len(texts) <= 3 else [f"{runs[0][0]}..{runs[-1][-1]}"]
        files.append(f"{os.path.basename(filename)}:{','.join(texts)}")
    return " ".join(files)


def table(rows: Sequence[tuple[Row, float]]) -> list[str]:
    """In order. Rows that a loop repeats share one, and the longest stay."""
    times: dict[Row, list[float]] = defaultdict(list)
    for row, seconds in rows:
        times[row].append(seconds)
    total = sum(seconds for _, seconds in rows) or 1
    longest = sorted(times, key=lambda row: -sum(times[row]))[:_MOST_ROWS]
    cells = [("time", "share", "by", "lines", "what")]
    for row in filter(longest.__contains__, times):
        own = times[row]
        what = f"{row.what} ({len(own)} times)" if len(own) > 1 else row.what
        cells.append((duration(sum(own)), f"{sum(own) / total:.0%}", row.by, row.place, what))
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    printed = [
        f"{spent:>{widths[0]}}  {share:>5}  {by:{widths[2]}}  {place:{widths[3]}}  {what}"
        for spent, share, by, place, what in cells
    ]
    if len(times) > len(longest):
        printed.append(f"and {counted(len(times) - len(longest), 'shorter row')}")
    return printed


def next_step(rows: Sequence[tuple[Row, float]]) -> str:
    """The advice that bears on the most time, unless that is under a tenth of all."""
    times: dict[str, float] = defaultdict(float)
    for row, seconds in rows:
        times[row.advice] += seconds
    total = sum(times.values())
    times.pop("", None)
    best = max(times, key=times.__getitem__, default="")
    if not best or times[best] <= total / 10:
        return "Next: nothing stands out. The time goes to passes that nothing cuts short."
    return f"Next ({times[best] / total:.0%} of the time): {best}"
