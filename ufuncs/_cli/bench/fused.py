"""The rows for whole functions. Every call here allocates its own result."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import ufuncs
from ufuncs._cli.bench import cliffs
from ufuncs._cli.bench.cases import LARGE, hour, offered, operands
from ufuncs._cli.bench.jobs import JOBS
from ufuncs._cli.bench.measure import Action, Case, Race
from ufuncs._cli.bench.peers import Peer
from ufuncs._cli.bench.programs import never_seen
from ufuncs._cli.bench.threaded import scaling

# Bound by arithmetic. The last four cast, and the last broadcasts along three channels.
THREADED = ("calendar", "hash_bucket", "minhash", "morton", "grid_cell", "stereo_width", "blend")


def arguments(name: str, n: int) -> tuple[Any, ...]:
    """A job that works on whole rows gets at least one."""
    args = JOBS[name].make(n)
    return args if all(map(np.size, args)) else arguments(name, 2 * n)


def _rewritten(peers: list[Peer], name: str, args: tuple[Any, ...]) -> dict[str, Action]:
    return offered({peer.name: peer.whole_job(JOBS[name].func, args) for peer in peers})


def whole_job(peers: list[Peer], name: str, n: int) -> Race:
    func, args = JOBS[name].func, arguments(name, n)
    others = _rewritten(peers, name, args)
    return Race(partial(ufuncs.fuse(func), *args), {"numpy": partial(func, *args), **others})


def first_call(peers: list[Peer], name: str) -> Race:
    func, args = JOBS[name].func, arguments(name, 1024)
    compilers = [peer for peer in peers if peer.compiles]
    for peer in compilers:
        peer.warm_up()
    return Race(
        lambda: ufuncs.fuse(never_seen(func))(*args),
        {"numpy": partial(func, *args)},
        once=_rewritten(compilers, name, args),
    )


def hours() -> Race:
    t = operands("int64", LARGE)[0]
    return Race(partial(ufuncs.fuse(hour), t), {"numpy": partial(hour, t)})


def importing() -> Race:
    def run(code: str) -> int:
        return subprocess.run([sys.executable, "-c", code], check=True).returncode

    return Race(partial(run, "import numpy, ufuncs"), {"numpy": partial(run, "import numpy")})


def cases(quick: bool, peers: list[Peer]) -> Iterator[Case]:
    every = list(JOBS)
    some = every[::4] if quick else every
    for size, n, names, rivals in (
        ("1,000", 1_000, [] if quick else every, []),
        ("10,000", 10_000, some, []),
        ("100,000", 100_000, every, peers),
        ("10M", 10_000_000, [] if quick else every, peers),
    ):
        for name in names:
            yield Case(f"whole jobs, {size} elements", name, partial(whole_job, rivals, name, n))
    for name in some:
        yield Case("first call of a job, 1,024 elements", name, partial(first_call, peers, name))
    for name in some:
        yield Case("later call of a job, 8 elements", name, partial(whole_job, [], name, 8))
    if quick:
        return
    yield from cliffs.cases()
    for name in THREADED:
        race = partial(whole_job, [], name, 1_000_000)
        yield Case("a job on two threads, 1M elements", name, partial(scaling, race))
    yield Case("fuse: t // 3600 % 24, int64", "16M elements, new array", hours)
    yield Case("starting Python", "import ufuncs", importing)
