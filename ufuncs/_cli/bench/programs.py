"""The rows for whole programs under `fuse`, for their kinds of work, and for first calls."""

import types
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import ufuncs
from ufuncs._cli.bench.cases import noise
from ufuncs._cli.bench.cliffs import plain_and_fused, uniform
from ufuncs._cli.bench.jobs.programs import PROGRAMS
from ufuncs._cli.bench.measure import Case, Ndarray, Race

DOZENS = "the first dozen calls under fuse"


def _curl(e: Ndarray) -> Any:
    c: Any = np.zeros(e.shape)
    for out, (across, source), (back, other) in zip(
        range(3), [(1, 2), (2, 0), (0, 1)], [(2, 1), (0, 2), (1, 0)], strict=True
    ):
        c[(*[slice(None)] * across, slice(-1), ..., out)] += np.diff(e[..., source], axis=across)
        c[(*[slice(None)] * back, slice(-1), ..., out)] -= np.diff(e[..., other], axis=back)
    return c


def _by_indices(x: Ndarray) -> Any:
    y, chosen = np.zeros_like(x), np.where(x > 1)
    y[chosen] = x[chosen] * 2 + 1
    return y


def _by_mask(x: Ndarray) -> Any:
    y, chosen = np.zeros_like(x), x > 1
    y[chosen] = x[chosen] * 2 + 1
    return y


def _by_rows(x: Ndarray) -> Any:
    y = np.empty_like(x)
    for i, row in enumerate(x):
        y[i] = row * 2 + 1
    return y


def _by_tiles(x: Ndarray) -> Any:
    corners = [(i, j) for i in range(0, len(x), 50) for j in range(0, x.shape[1], 50)]
    return np.array([(x[i : i + 50, j : j + 50] * 2 + 1).max() for i, j in corners])


def _by_elements(x: Ndarray) -> Any:
    total = 0.0
    for i in range(20_000):
        total += x[0, i % 1000] * 2
    return total


def _finite_volumes(u: Ndarray) -> Any:
    u = u[:128, :128] / 10
    for _ in range(200):
        flux = 0.5 * u * u
        around = np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1)
        u = around / 4 - 0.05 * (np.roll(flux, -1, 1) - np.roll(flux, 1, 1))
    return u


def _grid() -> Ndarray:
    return uniform(500, 1000)


def _palette(look_up: Callable[..., Any]) -> Race:
    return plain_and_fused(look_up, uniform(256, 4).astype(np.float32), noise("uint8", 250_000))


def _on(func: Callable[..., Any], make: Callable[[], Any] = _grid) -> Callable[[], Race]:
    return lambda: plain_and_fused(func, make())


KINDS: dict[str, Callable[[], Race]] = {
    "255 - image[:, ::-1], RGB": _on(
        lambda image: 255 - image[:, ::-1], lambda: noise("uint8", 3 << 19).reshape(512, -1, 3)
    ),
    "a float sum along an axis of 9": _on(lambda x: x.sum(1), partial(uniform, 60_000, 9)),
    "a float sum down 3 columns": _on(lambda x: x.sum(0), partial(uniform, 180_000, 3)),
    "a mean of squares": _on(lambda x: np.mean((x - 1) ** 2)),
    "the curl of a field": _on(_curl, partial(uniform, 80, 80, 40, 3)),
    "a sum of rolls on two axes": _on(
        lambda x: sum(np.roll(x, shift, (0, 1)) for shift in [(0, 1), (1, 0), (1, 1), (-1, 1)])
    ),
    "y[mask] = f(x[mask])": _on(_by_mask),
    "the same, by np.where(mask)": _on(_by_indices),
    "a series with x**0 and x**1": _on(lambda x: 3 * x**0 + 2 * x**1 + x ** np.int64(2)),
    "np.gradient": _on(lambda x: np.gradient(x)),
    "np.polyval": _on(lambda x: np.polyval([1.0, 2, 3, 4], x)),
    "table[codes], rows of 16 bytes": partial(_palette, lambda table, codes: table[codes]),
    "table.take(codes, axis=0)": partial(_palette, lambda table, codes: table.take(codes, axis=0)),
}
LOOPS: dict[str, Callable[..., Any]] = {
    "a loop over 500 rows": _by_rows,
    "a loop over 200 tiles": _by_tiles,
    "a loop over 20,000 elements": _by_elements,
    "np.array_split into 10,000": lambda x: np.array_split(x.ravel() * 2, 10_000)[-1],
    "200 steps on 128 x 128": _finite_volumes,
}


def never_seen(func: Any) -> Callable[..., Any]:
    """With a code object of its own, which has yet to be read."""
    return types.FunctionType(
        func.__code__.replace(co_name="new"), func.__globals__, None, func.__defaults__
    )


def _dozen(func: Callable[..., Any]) -> Race:
    x = _grid()

    def calls(wrap: Callable[[Any], Any]) -> Any:
        own = wrap(never_seen(func))
        for _ in range(11):
            own(x)
        return own(x)

    return Race(partial(calls, ufuncs.fuse), {"numpy": partial(calls, lambda plain: plain)})


def _program(name: str) -> Race:
    race = plain_and_fused(PROGRAMS[name], 250_000)
    race.stretch = 4
    return race


def cases(quick: bool) -> Iterator[Case]:
    for name in [*PROGRAMS][:2] if quick else PROGRAMS:
        yield Case("whole programs, 250,000 elements", name, partial(_program, name))
    if quick:
        return
    for name, prepare in (KINDS | {name: _on(func) for name, func in LOOPS.items()}).items():
        yield Case("fuse, by kinds of work", name, prepare)
    for name, func in LOOPS.items():
        yield Case(DOZENS, name, partial(_dozen, func))
