"""Flips of transposed views, of short rows and of small arrays, into an existing array."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import ufuncs
from ufuncs._cli.bench.cases import flipped, noise, offered
from ufuncs._cli.bench.measure import Case, Ndarray, Race
from ufuncs._cli.bench.peers import Peer

FRAME = (1080, 1920)
TURNED = [("uint8", 1), ("uint8", 3), ("uint8", 4), ("uint16", 1), ("float32", 1)]
INTERLEAVED = [("uint8", 2), ("uint8", 3), ("uint8", 4), ("float32", 3)]
# Each recipe: the order of the view's axes, and the one that is flipped.
RECIPES: dict[str, tuple[Callable[[Ndarray], tuple[int, ...]], int]] = {
    "quarter turn": (lambda x: (1, 0, *range(2, x.ndim)), 0),
    "pixels to planes": (lambda x: (2, 0, 1), 0),
    "planes to pixels": (lambda x: (1, 2, 0), 2),
    "Fortran to C order": (lambda x: (2, 1, 0), 0),
}


def transposed(peers: list[Peer], recipe: str, dtype: str, shape: tuple[int, ...]) -> Race:
    x = noise(dtype, shape)
    order_of, axis = RECIPES[recipe]
    view = x.transpose(order_of(x))
    out = np.empty(view.shape, dtype)

    def with_numpy() -> Ndarray:
        np.copyto(out, np.flip(view, axis))
        return out

    others = offered({peer.name: peer.transposed(recipe, x, order_of(x), axis) for peer in peers})
    copy = partial(np.copyto, out.reshape(shape), x)
    ours = partial(ufuncs.flip, view, axis, out=out)
    return Race(ours, {"numpy": with_numpy, **others}, {"copy": copy})


def small() -> Race:
    x = noise("int32", 256)
    y = np.empty_like(x)

    def with_numpy() -> Ndarray:
        y[:] = x[::-1]
        return y

    return Race(lambda: ufuncs.flip(x, out=y), {"numpy": with_numpy})


def fresh(
    ours: Callable[[Ndarray], Ndarray], axis: int | None, make: Callable[[], Ndarray]
) -> Race:
    x = make()
    return Race(partial(ours, x), {"numpy": lambda: np.flip(x, axis).copy()})


def cases(quick: bool, peers: list[Peer]) -> Iterator[Case]:
    def case(recipe: str, dtype: str, detail: str, shape: tuple[int, ...]) -> Case:
        race = partial(transposed, peers, recipe, dtype, shape)
        return Case("flip of a transposed view", f"{recipe}, {dtype}{detail}", race)

    for dtype, k in [("uint8", 3)] if quick else TURNED:
        yield case("quarter turn", dtype, f" x {k}", (*FRAME, k) if k > 1 else FRAME)
    for dtype, k in [("uint8", 3)] if quick else INTERLEAVED:
        yield case("pixels to planes", dtype, f" x {k}", (*FRAME, k))
        yield case("planes to pixels", dtype, f" x {k}", (k, *FRAME))
    if quick:
        return
    yield case("Fortran to C order", "int16", ", 256 x 256 x 176", (176, 256, 256))

    group = "flip of short rows and small arrays"
    for n in (16, 24, 40, 63):
        yield Case(group, f"uint8, rows of {n}", partial(flipped, [], "uint8", (4096, n), (1,)))
    batch = partial(flipped, peers, "float32", (64, 3, 32, 32), (3,))
    yield Case(group, "float32, (64,3,32,32), last axis", batch)
    yield Case(group, "int32, 256 elements", small)
    column = partial(np.broadcast_to, noise("uint8", (700, 1)), (700, 700))
    yield Case(group, "a broadcast column, new array", partial(fresh, ufuncs.flip, None, column))
    for name, dtype in (("records", "i4,i4"), ("objects", "O")):
        race = partial(fresh, ufuncs.reverse, -1, partial(_short_rows, dtype))
        yield Case(group, f"reverse of {name}, rows of 3, new array", race)


def _short_rows(dtype: str) -> Ndarray:
    return np.arange(27000).reshape(3000, 3, 3).astype(dtype)[:, :2]
