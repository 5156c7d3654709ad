"""Fused arithmetic on interleaved channels, (H,W,C), beside the same on planes, (C,H,W)."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np

import ufuncs
from ufuncs._cli.bench.cases import noise
from ufuncs._cli.bench.measure import Case, Ndarray, Race

SIDE = 316  # about 100,000 pixels

# The function and its arguments, given an image and the axis of its channels: -1 or 0.
Work: TypeAlias = tuple[Callable[..., Any], tuple[Ndarray, ...]]


def _values(dtype: str, shape: tuple[int, ...]) -> Ndarray:
    return noise("uint8", shape).astype(dtype)  # random float bits would multiply to subnormals


def _scaled(img: Ndarray, factor: Ndarray) -> Any:
    return img * factor + 1


def _sum(img: Ndarray, axis: int) -> Work:
    channels = img.shape[axis]

    def total(img: Ndarray) -> Any:
        first, *others = (img[..., c] if axis else img[c] for c in range(channels))
        return sum(others, first)

    return total, (img,)


def _by_pixel(img: Ndarray, axis: int) -> Work:
    return _scaled, (img, img.take([0], axis))


def _by_channel(img: Ndarray, axis: int) -> Work:
    factors = np.arange(3, 3 + img.shape[axis], dtype=img.dtype)
    return _scaled, (img, factors if axis else factors[:, None, None])


def _stack(img: Ndarray, axis: int) -> Work:
    def stacked(*planes: Ndarray) -> Any:
        return np.stack([plane + 1 for plane in planes], axis)

    return stacked, tuple(img.take(c, axis) for c in range(img.shape[axis]))


PATTERNS: dict[str, Callable[[Ndarray, int], Work]] = {
    "sum of img[..., c]": _sum,
    "(H,W,C) with (H,W,1)": _by_pixel,
    "(H,W,C) with (C,)": _by_channel,
    "stack on the last axis": _stack,
}


def race(pattern: str, dtype: str, channels: int) -> Race:
    func, args = PATTERNS[pattern](_values(dtype, (SIDE, SIDE, channels)), -1)
    planar, planes = PATTERNS[pattern](_values(dtype, (channels, SIDE, SIDE)), 0)
    return Race(
        partial(ufuncs.fuse(func), *args),
        {"numpy": partial(func, *args)},
        {"planar": partial(ufuncs.fuse(planar), *planes)},
    )


def cases(quick: bool) -> Iterator[Case]:
    counts = (3,) if quick else (2, 3, 4)
    for dtype, channels, pattern in itertools.product(("uint8", "float32"), counts, PATTERNS):
        name = f"{dtype} x {channels}, {pattern}"
        yield Case("interleaved, 100,000 pixels", name, partial(race, pattern, dtype, channels))
