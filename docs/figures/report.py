"""Reads what `python -m ufuncs bench --json` wrote, and formats its numbers."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

LOSS = 0.9  # a ratio from here to 1 is within the noise
PEERS = {
    "numba": "Numba",
    "jax": "JAX",
    "torch": "PyTorch",
    "numexpr": "numexpr",
    "polars": "Polars",
    "cv2": "OpenCV",
}
TARGETS = {
    "avx512vbmi": "AVX-512 (VBMI)",
    "avx512": "AVX-512",
    "avx2": "AVX2",
    "neon": "NEON",
    "scalar": "scalar",
}
JOB_SIZES = {"100,000": "whole jobs, 100,000 elements", "10 million": "whole jobs, 10M elements"}


@dataclass
class Row:
    group: str
    name: str
    seconds: dict[str, float]
    differing: list[str]
    yardsticks: list[str]

    def ratio(self, other: str) -> float:
        return self.seconds[other] / self.seconds["ufuncs"]

    def best_peer(self) -> str | None:
        exact = [name for name in PEERS if name in self.seconds and name not in self.differing]
        return min(exact, key=self.ratio, default=None)


class Report:
    def __init__(self, path: Path) -> None:
        data = json.loads(path.read_text("utf-8"))
        self.machine = data["machine"]
        self.target = TARGETS.get(self.machine["target"], self.machine["target"])
        self.rows = [Row(**row) for row in data["rows"]]
        self.unread = dict.fromkeys(row.group for row in self.rows)

    def group(self, title: str) -> dict[str, Row]:
        self.unread.pop(title, None)
        return {row.name: row for row in self.rows if row.group == title}

    def titles(self, pattern: str) -> list[str]:
        return list(dict.fromkeys(row.group for row in self.rows if re.match(pattern, row.group)))


def ratios(rows: Iterable[Row], other: str) -> dict[str, float]:
    return {
        row.name: row.ratio(other)
        for row in rows
        if other in row.seconds and other not in row.differing
    }


def number(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < 1.995 else f"{ratio:.1f}" if ratio < 9.95 else f"{ratio:,.0f}"


def judged(ratio: float) -> str:
    """Bold goes by the digits shown, so that equal figures look alike."""
    return f"**{number(ratio)}**" if round(ratio, 2) < LOSS else number(ratio)


def span(values: Iterable[float], show=number) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(map(show, ordered[:1] + ordered[-1:])))


def duration(seconds: float) -> str:
    scale, unit = (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    value = seconds * scale
    return f"{value:.1f} {unit}" if value < 9.95 else f"{value:,.0f} {unit}"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Leaves out empty columns, such as that of a library that was not installed."""
    rows = [row for row in rows if any(row[1:])]
    kept = [i for i in range(len(heading)) if any(row[i] for row in rows)]
    lines = [heading, ["---"] * len(heading), *rows] if rows else []
    return "\n".join(f"| {' | '.join(line[i] for i in kept)} |" for line in lines)
