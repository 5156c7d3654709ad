"""`python -m ufuncs bench`: runs the cases and prints each row as it finishes."""

import dataclasses
import itertools
import json
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np

import ufuncs
from ufuncs._cli.bench import (
    below,
    cases,
    composed,
    fused,
    interleaved,
    layouts,
    libm,
    peers,
    programs,
    reals,
    summary,
    sweep,
    threaded,
)
from ufuncs._cli.bench import libraries as installed
from ufuncs._cli.bench.measure import Case, Row, measure
from ufuncs._exits import exit_with_error


def _processor() -> str:
    if sys.platform == "linux":
        names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        if names:
            return str(names[0])
    return platform.processor() or platform.machine()


def _duration(seconds: float) -> str:
    scale, unit = (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:8.2f} {unit}"


def _line(row: Row) -> str:
    (_, ours), *others = row.seconds.items()
    ratios = (
        f"{name} {seconds / ours:6.2f}x{' (differs)' * (name in row.differing)}"
        for name, seconds in others
    )
    return f"  {row.name:<44}{_duration(ours)}   {'   '.join(ratios)}"


def _run(chosen: Iterable[Case], seconds: float, table: TextIO) -> list[Row]:
    rows = []
    for group, members in itertools.groupby(chosen, lambda case: case.group):
        print(f"\n{group}", file=table)
        for case in members:
            rows.append(measure(case, seconds))
            print(_line(rows[-1]), file=table, flush=True)
    return rows


def _json(machine: dict[str, Any], rows: list[Row]) -> str:
    """One row a line, and no more digits than mean something, since the docs keep a copy."""
    lines = []
    for row in rows:
        seconds = {name: float(f"{value:.4g}") for name, value in row.seconds.items()}
        lines.append(json.dumps(dataclasses.asdict(row) | {"seconds": seconds}))
    return f'{{"machine": {json.dumps(machine)}, "rows": [\n' + ",\n".join(lines) + "\n]}"


def _settle_allocator() -> None:
    """glibc maps fresh pages for any block larger than all it has freed, up to 32 MB.

    Freeing such a block now keeps a row's time from depending on the rows before it.
    """
    np.empty(31 * 2**20, np.uint8)


def cpu_cases(quick: bool, libraries: list[peers.Peer]) -> Iterator[Case]:
    yield from cases.cases(quick, libraries)
    yield from () if quick else threaded.cases(libraries)
    yield from layouts.cases(quick, libraries)
    yield from reals.cases(quick)
    yield from libm.cases(quick)
    yield from () if quick else itertools.chain(sweep.cases(), below.cases())
    yield from composed.cases(quick, libraries)
    yield from fused.cases(quick, libraries)
    yield from programs.cases(quick)
    yield from interleaved.cases(quick)
    yield from () if quick else installed.cases()  # last, since its verdict follows it


def main(
    quick: bool, as_json: bool, with_peers: bool, gpu: bool, only: str, summarise: bool = False
) -> None:
    ufuncs.restore_numpy()  # or the reference would be our own loops
    config = ufuncs.show_config("dicts")
    machine: dict[str, Any] = {"processor": _processor(), **config["versions"]}
    machine |= {name: config["cpu"][name] for name in ("target", "threads")}
    chosen: Iterable[Case]
    if gpu:
        from ufuncs._cli.bench import gpu as gpu_cases

        try:
            machine |= gpu_cases.machine()
        except ufuncs.gpu.GPUUnavailableError as error:
            sys.exit(str(error))
        chosen = gpu_cases.cases(quick)
    else:
        libraries = peers.load(ufuncs.get_num_threads()) if with_peers else []
        for peer in libraries:
            machine |= peer.facts
        chosen = summary.cases(cpu_cases(False, [])) if summarise else cpu_cases(quick, libraries)

    table = sys.stderr if as_json else sys.stdout
    for line in () if quick or gpu or summarise else installed.advice(only):
        print(line, file=table)
    chosen = (case for case in chosen if only in case.title)
    if (first := next(chosen, None)) is None:
        exit_with_error(f"--only {only!r} matches no row; a row's title is 'group: name'")
    print(", ".join(f"{name} {value}" for name, value in machine.items()), file=table)
    print("Our time a call, then each other's time over ours: below 1x is a loss.", file=table)
    _settle_allocator()
    rows = _run(itertools.chain([first], chosen), 0.01 if quick else 0.05, table)
    for line in installed.verdict(rows):
        print(line, file=table)
    if as_json:
        print(_json(machine, rows))
