"""Functions that are hard for `fuse`: there is little to gain, or a bad plan would be slow."""

import itertools
import logging
import types
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

import ufuncs
from ufuncs._cli.bench.cases import noise
from ufuncs._cli.bench.measure import Case, Ndarray, Race

_TURNS = 4000  # different arguments in a row, which is more than any cache holds


def uniform(*shape: int, seed: int = 0) -> Ndarray:
    return np.random.default_rng(seed).random(shape) + 0.5


def plain_and_fused(func: Callable[..., Any], *args: Any) -> Race:
    return Race(partial(ufuncs.fuse(func), *args), {"numpy": partial(func, *args)})


def _writing(func: Callable[..., Any], target: Ndarray, *args: Any) -> Race:
    """Each contender writes to its own copy of the first argument."""
    ours = partial(ufuncs.fuse(func), target.copy("K"), *args)
    return Race(ours, {"numpy": partial(func, target.copy("K"), *args)})


def _changing(func: Callable[..., Any], turns: Sequence[tuple[Any, ...]]) -> Race:
    """Each call takes the next arguments."""
    ours, theirs = (itertools.starmap(f, itertools.cycle(turns)) for f in (ufuncs.fuse(func), func))
    return Race(ours.__next__, {"numpy": theirs.__next__})


def _with_numbers(func: Callable[..., Any], x: Ndarray, count: int = 1) -> Race:
    return _changing(func, [(x, *row) for row in uniform(_TURNS, count).tolist()])


def _with_lengths(func: Callable[..., Any], *args: Any) -> Race:
    x = uniform(10_000 + _TURNS // 2)
    lengths = np.random.default_rng(0).permutation(_TURNS) + 10_000 - _TURNS // 2
    return _changing(func, [(x[:n], *args) for n in lengths])


def _five_operations(x: Ndarray, k: float) -> Any:
    return ((x * k + 1) * x - 2) * 3


def _standardised(x: Ndarray, mean: float, std: float) -> Any:
    return (x - mean) / std


def _hours() -> Race:
    v = noise("uint32", 50_000).astype(np.int64)
    return _changing(lambda v, k: v // k % 24, [(v, k) for k in range(3600, 3600 + _TURNS)])


def _with_a_logger() -> Race:
    settings = types.SimpleNamespace(gain=1.5, log=logging.getLogger(__name__))
    return plain_and_fused(lambda x, s: x * s.gain + 1, uniform(10_000), settings)


def _heat(u: Ndarray) -> Any:
    for _ in range(40):
        u = u[1:-1] + 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2])
    return u


def _series(x: Ndarray) -> Any:
    return sum(np.sin(i * x) / i for i in range(1, 261))


def _divisions(x: Any) -> Any:
    return sum(x // k for k in range(3, 303))


def _composed_divisions() -> Race:
    x = noise("int32", 50_000) >> 3  # so that the sum fits
    return Race(partial(ufuncs.compose(_divisions), x), {"numpy": partial(_divisions, x)})


def _sparse_sine() -> Race:
    def sine(out: Ndarray, x: Ndarray, mask: Ndarray) -> Any:
        return np.sin(x, out=out, where=mask)

    return _writing(sine, np.zeros(10**6), uniform(10**6), uniform(10**6, seed=1) < 0.51)


def _moved(points: Ndarray, by: Ndarray) -> Any:
    points += by
    return points


def _centred_channel(image: Ndarray) -> Any:
    image[..., 0] -= 103.9
    return image


def _pair(func: Callable[..., Any], *shape: int) -> Race:
    return plain_and_fused(func, uniform(*shape), uniform(*shape, seed=1))


CHANGING: dict[str, Callable[[], Race]] = {
    "five operations, 10,000, a new number": lambda: _with_numbers(
        _five_operations, uniform(10_000)
    ),
    "five operations, 10,000, a new length": partial(_with_lengths, _five_operations, 1.5),
    "v // k % 24, 50,000 int64, a new k": _hours,
    "(x - mean) / std, 1,000": lambda: _with_numbers(_standardised, uniform(1000), 2),
    "(x - mean) / std, 100,000": lambda: _with_numbers(_standardised, uniform(100_000), 2),
    "(v * v + 1) / len(v), near 10,000": partial(_with_lengths, lambda v: (v * v + 1) / len(v)),
}
AWKWARD: dict[str, Callable[[], Race]] = {
    "an argument that holds a logger": _with_a_logger,
    "field * np.cos(grid), broadcast": lambda: plain_and_fused(
        lambda field, grid: field * np.cos(grid), uniform(30, 180, 360), uniform(180, 360)
    ),
    "np.where(np.sin(row) > 0.5, m, 0)": lambda: plain_and_fused(
        lambda m, row: np.where(np.sin(row) > 0.5, m, 0), uniform(1000, 1000), uniform(1000) * 9
    ),
    "40 steps of a heat stencil": lambda: plain_and_fused(_heat, uniform(100_000)),
    "260 terms of a sine series": lambda: plain_and_fused(_series, uniform(10_000)),
    "300 divisions, composed": _composed_divisions,
    "np.sin with where=, 1% true": _sparse_sine,
    "np.sin(a) * np.cos(b) + a * b": partial(
        _pair, lambda a, b: np.sin(a) * np.cos(b) + a * b, 100_000
    ),
    "points += by, (N,3) in Fortran order": lambda: _writing(
        _moved, uniform(3, 300_000).T, uniform(3)
    ),
    "x -= 103.9 on one channel of three": lambda: _writing(
        _centred_channel, uniform(577, 577, 3).astype(np.float32)
    ),
    "np.dstack of two of 16 channels": partial(_pair, lambda a, b: np.dstack([a, b]), 180, 180, 16),
}
NO_GAIN: dict[str, Callable[..., Any]] = {
    "a + b": lambda a, b: a + b,
    "np.sort(a) + np.cumsum(b)": lambda a, b: np.sort(a) + np.cumsum(b),
    "a loop over 20 elements": lambda a, b: sum([a[i] * b[i] for i in range(20)]),
}


def cases() -> Iterator[Case]:
    for name, prepare in CHANGING.items():
        yield Case("fuse, with other arguments in each call", name, prepare)
    for name, prepare in AWKWARD.items():
        yield Case("fuse, on awkward functions", name, prepare)
    for (name, func), n in itertools.product(NO_GAIN.items(), (100, 1000, 10_000, 1_000_000)):
        yield Case("fuse, with nothing to gain", f"{name}, {n:,}", partial(_pair, func, n))
