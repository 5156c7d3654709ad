"""The rows that run on several threads, whatever the count of the others."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import ufuncs
from ufuncs._cli.bench.cases import LARGE, elementwise, flipped
from ufuncs._cli.bench.measure import Case, Race, Within
from ufuncs._cli.bench.peers import Peer
from ufuncs._settings import usable_cpus

MEGABYTE = 2**20
STRETCH = 10  # a core that was idle takes tens of milliseconds to reach its full speed


def wait_for_idle_cores(nap: float = 0.005, most_naps: int = 100) -> None:
    """PyTorch's workers spin for milliseconds after a call, on cores that the next round needs."""
    for _ in range(most_naps):
        before = time.process_time()
        time.sleep(nap)
        if time.process_time() - before < nap / 10:
            return


@contextmanager
def threads(count: int, library: Any = ufuncs) -> Iterator[None]:
    before = library.get_num_threads()
    library.set_num_threads(count)
    try:
        yield
    finally:
        library.set_num_threads(before)
        if library is not ufuncs:
            wait_for_idle_cores()


def scaling(prepare: Callable[[], Race], count: int = 2) -> Race:
    """Our call on `count` threads, against itself on one and PyTorch's on as many."""
    race = prepare()
    assert not isinstance(race.ours, Within)
    rivals = {"one thread": Within(partial(threads, 1), race.ours)}
    if callable(call := race.rivals.get("torch")):
        rivals["torch"] = Within(partial(threads, count, sys.modules["torch"]), call)
    return Race(Within(partial(threads, count), race.ours), rivals, stretch=STRETCH)


def cases(peers: list[Peer]) -> Iterator[Case]:
    torch = [peer for peer in peers if peer.name == "torch"]
    binary, flip = partial(elementwise, torch), partial(flipped, torch)
    for name, prepare in {
        "a & b, int32, 1 MB": partial(binary, "a & b", "int32", n=MEGABYTE // 4),
        "a // b, int32, 1 MB": partial(binary, "a // b", "int32", n=MEGABYTE // 4),
        "flip, float32, 1 MB": partial(flip, "float32", (MEGABYTE // 4,), (0,)),
        "a // b, int8, 1 MB": partial(binary, "a // b", "int8", n=MEGABYTE),
        "a // b, int8, 16 MB": partial(binary, "a // b", "int8", n=LARGE),
        "flip, uint8 x 3, 1080p, axis 1": partial(flip, "uint8", (1080, 1920, 3), (1,)),
    }.items():
        yield Case("two threads against one", name, partial(scaling, prepare))
    cores, prepare = usable_cpus(), partial(binary, "a & b", "int32", n=MEGABYTE)
    name = f"a & b, int32, 4 MB, {cores} cores"
    yield Case("every core against one", name, partial(scaling, prepare, cores))
