"""A function of numbers as the front leaves it: steps and loops, with no types yet.

Each value is made once, and known by its number. The inputs come first. A step's *guard* is a bool
that is true for the elements that reach it. Elsewhere it reports nothing, and its result may be
anything. `operations.py` lists what a step can do.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

MAX_STEPS = 8192
MAX_DETAILS = 8  # numbers in one exception
MAX_NESTING = 64  # of composed ufuncs in composed ufuncs


class TooLarge(TypeError, ValueError):
    """A function is past one of the limits."""


@dataclass(frozen=True, slots=True)
class Ref:
    number: int


Operand: TypeAlias = Any  # a Ref, or a number of Python's or NumPy's


@dataclass(frozen=True, eq=False, slots=True)
class Table:
    items: np.ndarray[Any, Any]  # contiguous, in native byte order, and never written
    is_pythons: bool  # whether it gives Python's numbers, as a list does, or NumPy's


class Text(NamedTuple):
    """A string that only an exception uses, so it is made when that is raised."""

    function: str  # a name in `failures.TEXT_FUNCTIONS`
    args: tuple[Any, ...]


class Detail(NamedTuple):
    """Stands for an operand of the step "raise", among its exception's arguments."""

    position: int


class ErrorType(NamedTuple):
    """A class of exceptions, which another process may know only by its built-in base."""

    module: str
    name: str
    base: str
    known: type[BaseException] | None = None

    @classmethod
    def of(cls, known: type[BaseException]) -> "ErrorType":
        base = next(x for x in known.__mro__ if x.__module__ == "builtins")
        return cls(known.__module__, known.__qualname__, base.__name__, known)


class Step(NamedTuple):
    op: str
    operands: tuple[Operand, ...]
    results: tuple[int, ...]  # the last ones are bools, one for each of `caught`
    guard: Ref | None
    place: str  # the user's line
    options: tuple[Any, ...] = ()
    caught: tuple[str, ...] = ()  # the errors that the function handles, and so must be told of
    muted: int = 0  # by np.errstate


class Carried(NamedTuple):
    number: int
    first: Operand
    following: Operand


class Loop(NamedTuple):
    """An element that passes the guard runs the body, and again for as long as `again` is true.

    Afterwards, each value of the body is what it was in that element's last round.
    """

    guard: Ref | None
    carried: tuple[Carried, ...]
    body: tuple["Step | Loop", ...]
    again: Operand
    place: str


Items: TypeAlias = tuple[Step | Loop, ...]


class Script(NamedTuple):
    nin: int
    items: Items
    outputs: tuple[Operand, ...]
    nesting: int = 0
    wraps: bool = False  # it was stored in format 1, and its inputs are arrays of one dtype


def steps_of(items: Items) -> Iterator[Step]:
    for item in items:
        if isinstance(item, Loop):
            yield from steps_of(item.body)
        else:
            yield item


def made_in(items: Iterable[Step | Loop]) -> set[int]:
    found = set[int]()
    for item in items:
        if isinstance(item, Loop):
            found |= made_in(item.body) | {x.number for x in item.carried}
        else:
            found.update(item.results)
    return found


def used_in(items: Iterable[Step | Loop]) -> set[int]:
    found = set[int]()
    for item in items:
        if isinstance(item, Loop):
            found |= used_in(item.body)
            operands = [item.again, *[y for x in item.carried for y in (x.first, x.following)]]
        else:
            operands = list(item.operands)
        found.update([x.number for x in (item.guard, *operands) if type(x) is Ref])
    return found
