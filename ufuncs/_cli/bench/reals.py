"""The rows for division of floats and timedeltas, and for integers of everyday size."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ufuncs._cli.bench.cases import CACHED, OPERATIONS, operands
from ufuncs._cli.bench.measure import Case, Ndarray, Race

# Each call's operation, and its divisor unless that is an array.
CALLS = {
    "a % 360": ("a % b", 360),
    "a // 0.3": ("a // b", 0.3),
    "a % b": ("a % b", None),
    "divmod": ("divmod", None),
}
LARGE_QUOTIENTS = {
    "float32 epoch seconds by 60": ("float32", 1.7e9, 60),
    "float64 from 1e16 by pi": ("float64", 1e16, np.pi),
}


def _race(job: str, a: Ndarray, b: Any, **yardsticks: Any) -> Race:
    ours, numpys = OPERATIONS[job]
    out = ours(a, b)
    return Race(partial(ours, a, b, out=out), {"numpy": partial(numpys, a, b, out=out)}, yardsticks)


def floats(call: str, dtype: str, share_of_nan: float) -> Race:
    rng, (job, divisor) = np.random.default_rng(0), CALLS[call]
    a = rng.uniform(-10_000, 10_000, CACHED).astype(dtype)
    a[rng.random(CACHED) < share_of_nan] = np.nan
    b = (rng.uniform(0.1, 100, CACHED) * rng.choice([-1, 1], CACHED)).astype(dtype)
    return _race(job, a, b if divisor is None else divisor)


def large_quotients(job: str, dtype: str, least: float, divisor: float) -> Race:
    a = np.random.default_rng(0).uniform(least, 1.1 * least, CACHED).astype(dtype)
    return _race(job, a, divisor)


def timedeltas(job: str) -> Race:
    nanoseconds = np.random.default_rng(0).integers(-(10**17), 10**17, CACHED)
    return _race(job, nanoseconds.view("m8[ns]"), np.timedelta64(3600 * 10**9, "ns"))


def beside_addition(dtype: str, limit: int | None) -> Race:
    a, b = operands(dtype, CACHED, "mixed signs")
    if limit:
        a, b = np.fmod(a, limit), np.fmod(b, limit) | 1
    return _race("a // b", a, b, **{"np.add": partial(np.add, a, b, out=np.empty_like(a))})


def cases(quick: bool) -> Iterator[Case]:
    for dtype, share in itertools.product(("float32", "float64"), [0] if quick else [0, 0.02]):
        group = f"floats, 65,536 elements, {dtype}" + (" with 2% NaN" if share else "")
        for call in CALLS:
            yield Case(group, call, partial(floats, call, dtype, share))
    for job in [] if quick else ("a // b", "a % b"):
        for name, (dtype, least, divisor) in LARGE_QUOTIENTS.items():
            race = partial(large_quotients, job, dtype, least, divisor)
            yield Case("large quotients, 65,536 elements", f"{job}, {name}", race)
    for job in ("a // b", "a % b"):
        name = job.replace("b", "one hour")
        yield Case("timedeltas, 65,536 elements", name, partial(timedeltas, job))
    for dtype, limit in (
        [] if quick else [*((f"int{n}", None) for n in (8, 16, 32, 64)), ("int32", 10**6)]
    ):
        name = f"{dtype}, {'under a million' if limit else 'full range'}"
        yield Case("a // b beside an addition", name, partial(beside_addition, dtype, limit))
