"""The CPU target in use against the one below it, which it should never lose to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ufuncs._cli.bench.cases import LARGE, elementwise, flipped
from ufuncs._cli.bench.measure import Case, Race, Within
from ufuncs._core import targets

ROWS: dict[str, Callable[[], Race]] = {
    **{
        f"a // b, {dtype}": partial(elementwise, [], "a // b", dtype, "mixed signs")
        for dtype in ("int8", "int32", "int64")
    },
    "a % 7, int32": partial(elementwise, [], "a % b", "int32", scalar=7),
    "a & b, int32": partial(elementwise, [], "a & b", "int32"),
    "a & b, int32, 16M": partial(elementwise, [], "a & b", "int32", n=LARGE),
    "flip, uint8, 64 MB": partial(flipped, [], "uint8", (2**26,), (0,)),
    **{
        f"flip, {dtype} x {shape[2]}, {size}, axis {axis}": partial(
            flipped, [], dtype, shape, (axis,)
        )
        for dtype, size, shape in (
            ("uint8", "1080p", (1080, 1920, 3)),
            ("uint8", "4K", (2160, 3840, 3)),
            ("float32", "1080p", (1080, 1920, 4)),
        )
        for axis in range(3)
    },
}


@contextmanager
def on_target(name: str) -> Iterator[None]:
    before = targets.selected()
    targets.select(name)
    try:
        yield
    finally:
        targets.select(before)


def against(below: str, prepare: Callable[[], Race]) -> Race:
    call = prepare().ours
    assert not isinstance(call, Within)
    return Race(call, {below: Within(partial(on_target, below), call)})


def cases() -> Iterator[Case]:
    position = targets.supported.index(targets.selected())
    for name, prepare in ROWS.items() if position else ():
        race = partial(against, targets.supported[position - 1], prepare)
        yield Case("against the target below", name, race)
