"""The rows for `compose`, beside `np.frompyfunc`, `np.vectorize` and `numba.vectorize`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import ufuncs
from ufuncs._cli.bench.cases import offered
from ufuncs._cli.bench.jobs.scalars import FUNCTIONS, arguments_of, zeller
from ufuncs._cli.bench.measure import Action, Case, Race
from ufuncs._cli.bench.peers import Peer
from ufuncs._cli.bench.programs import never_seen

SIZE, FOLDED = 500_000, 65_536
FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "(a * 31 + b) % 1000003": lambda a, b: (a * 31 + b) % 1_000_003,
    "(a + b) >> 1": lambda a, b: (a + b) >> 1,
    "a if a > b else b": lambda a, b: a if a > b else b,
}


def call(peers: list[Peer], function: Callable[..., Any], n: int) -> Race:
    args, ours = arguments_of(function, n), ufuncs.compose(function)
    rivals: dict[str, Action] = {
        "frompyfunc": partial(np.frompyfunc(function, len(args), 1), *args),
        "vectorize": partial(np.vectorize(function, [ours(*args).dtype]), *args),
    }
    others = {peer.name: peer.vectorized(function, args) for peer in peers}
    rivals |= offered({name: ufunc and partial(ufunc, *args) for name, ufunc in others.items()})
    return Race(partial(ours, *args), rivals)


def fold(peers: list[Peer], text: str, method: str) -> Race:
    rng, function = np.random.default_rng(0), FOLDS[text]
    values, places = rng.integers(0, 10**6, FOLDED), rng.integers(0, 1000, FOLDED)

    def action(ufunc: Any, dtype: Any = np.int64) -> Action:
        given = values.astype(dtype)

        def at() -> Any:
            ufunc.at(totals := np.zeros(1000, dtype), places, given)
            return totals

        return at if method == "at" else partial(getattr(ufunc, method), given)

    others = {peer.name: peer.vectorized(function, [values, values]) for peer in peers}
    rivals = {"frompyfunc": action(np.frompyfunc(function, 2, 1), object)}
    rivals |= offered({name: ufunc and action(ufunc) for name, ufunc in others.items()})
    return Race(action(ufuncs.compose(function)), rivals)


def composing() -> Race:
    args = arguments_of(zeller, 1024)
    theirs = partial(np.frompyfunc(zeller, 3, 1), *args)
    return Race(lambda: ufuncs.compose(never_seen(zeller))(*args), {"frompyfunc": theirs})


def cases(quick: bool, peers: list[Peer]) -> Iterator[Case]:
    for function in list(FUNCTIONS)[: 1 if quick else None]:
        race = partial(call, peers, function, SIZE // 10 if quick else SIZE)
        yield Case(f"compose, {SIZE // 10 if quick else SIZE:,} elements", function.__name__, race)
    for text in list(FOLDS)[: 1 if quick else None]:
        for method in ("reduce", "accumulate", "at"):
            group = "methods of a composed ufunc, 65,536 int64"
            yield Case(group, f"{method}, {text}", partial(fold, peers, text, method))
    yield Case("compose itself", "20 lines, and a call on 1,024 elements", composing)
