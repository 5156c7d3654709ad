"""Checks the contenders of one row against each other, then times them side by side."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Action: TypeAlias = Callable[[], Any]
Ndarray: TypeAlias = np.ndarray[Any, np.dtype[Any]]

SPOILED = 85  # what a result holds once it has been checked
LOSS = 0.9  # a ratio from here to 1 is within the noise
REPEATS = 4  # how many times as long a row is timed again, if it reads as a loss


class Within(NamedTuple):
    """A call that needs a state, such as a thread count. Entering the state is not timed."""

    state: Callable[[], AbstractContextManager[object]]
    call: Action


Contender: TypeAlias = Action | Within


@dataclass
class Race:
    ours: Contender
    rivals: Mapping[str, Contender]  # do the same job; the first is the reference for results
    yardsticks: Mapping[str, Contender] = field(default_factory=dict)  # do another, such as a copy
    once: Mapping[str, Action] = field(default_factory=dict)  # rivals whose first call counts
    stretch: int = 1  # how many times as long as usual its rounds must be


class Case(NamedTuple):
    group: str
    name: str
    prepare: Callable[[], Race]  # makes its arrays only when its turn comes

    @property
    def title(self) -> str:
        return f"{self.group}: {self.name}"


@dataclass
class Row:
    group: str
    name: str
    seconds: dict[str, float]  # a call; "ufuncs" comes first
    differing: list[str]  # rivals whose results are not the reference's
    yardsticks: list[str]  # contenders that do another job, so that being slower is no loss


class WrongResult(Exception):
    pass


def _within(contender: Contender) -> Within:
    return contender if isinstance(contender, Within) else Within(nullcontext, contender)


def _take_results(contender: Contender) -> list[Ndarray]:
    """Copies the results, then spoils them, so that a shared `out` cannot vouch for the next."""
    state, call = _within(contender)
    with state():
        results = call()
    results = results if isinstance(results, tuple) else (results,)
    copies = [np.array(result) for result in results]
    for result in results:
        if isinstance(result, np.ndarray) and result.flags.writeable:
            result[...] = SPOILED
    return copies


def _equal(result: Ndarray, expected: Ndarray) -> bool:
    has_nan = result.dtype.kind in "fcmM" and expected.dtype.kind in "fcmM"  # or NaT
    return np.array_equal(result, expected, equal_nan=has_nan)


def _same(results: list[Ndarray], expected: list[Ndarray]) -> bool:
    return len(results) == len(expected) and all(map(_equal, results, expected))


def _same_dtypes(results: list[Ndarray], expected: list[Ndarray]) -> bool:
    """Objects, which np.frompyfunc gives, stand for any dtype."""
    return all(e.dtype in (r.dtype, object) for r, e in zip(results, expected, strict=True))


def _time_once(call: Action) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _rounds(contender: Contender, seconds: float) -> Iterator[float]:
    """Seconds a call, in rounds of about `seconds`. Each round starts with an untimed call."""
    state, call = _within(contender)
    calls, each = 1, 0.0
    while True:
        with state():
            if each < 0.02:
                call()
            start = time.perf_counter()
            for _ in range(calls):
                call()
            each = (time.perf_counter() - start) / calls
        yield each
        calls = max(1, int(seconds / max(each, 1e-7)))


def measure(case: Case, seconds: float) -> Row:
    """The best of interleaved rounds, over about `seconds` for each contender.

    A loss to the reference is timed again, since a busy machine can slow all of one side's rounds.
    """
    race = case.prepare()
    seconds *= race.stretch
    once = {name: _time_once(call) for name, call in race.once.items()}
    rivals = {**race.rivals, **race.once}
    reference, *others = rivals
    expected, results = _take_results(rivals[reference]), _take_results(race.ours)
    if not _same(results, expected) or not _same_dtypes(results, expected):
        raise WrongResult(f"{case.title} differs from {reference}")
    differing = [name for name in others if not _same(_take_results(rivals[name]), expected)]
    del expected, results

    contenders = {"ufuncs": race.ours, **race.rivals, **race.yardsticks}
    timers = {name: _rounds(contender, seconds / 20) for name, contender in contenders.items()}
    best = {name: next(timer) for name, timer in timers.items()}
    for _ in range(1 + REPEATS):
        deadline, rounds = time.perf_counter() + seconds * len(timers), 0
        while rounds < 3 or time.perf_counter() < deadline:
            best = {name: min(best[name], next(timer)) for name, timer in timers.items()}
            rounds += 1
        if once or best[reference] >= LOSS * best["ufuncs"]:
            break
    return Row(case.group, case.name, best | once, differing, list(race.yardsticks))
