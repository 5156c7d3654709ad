"""Finds the runs of steps that a machine may have as one, which spares loads and stores."""

from typing import NamedTuple, TypeAlias

from ufuncs._core.engine import MOVES

_LOAD, _STORE = MOVES["load"], MOVES["store"]
_ACCUMULATOR = ("accumulator", 0)


class Step(NamedTuple):
    op: int
    type: int
    stored: int
    operands: tuple[tuple[str, int], ...]  # each one's origin, and its place or value


class Shortcut(NamedTuple):
    """One step for all of `longhand`. interpreter/program.h says what a join is."""

    step: Step
    join: Step | None
    longhand: "tuple[Run, ...]"


Run: TypeAlias = Step | Shortcut


def _is_plain(step: Run, move: int) -> bool:
    return isinstance(step, Step) and step.op == move and step.type == step.stored


def _is_operation(step: Run) -> bool:
    return isinstance(step, Step) and step.op < _LOAD


def _with_folded_loads(steps: list[Step]) -> list[Run]:
    """An operation can read its operand from where the load before it would."""
    runs: list[Run] = []
    for step in steps:
        load = runs[-1] if runs else step
        if isinstance(load, Step) and _is_plain(load, _LOAD) and _is_operation(step):
            operands = [load.operands[0] if x == _ACCUMULATOR else x for x in step.operands]
            runs[-1] = Shortcut(step._replace(operands=tuple(operands)), None, (load, step))
        else:
            runs.append(step)
    return runs


def _first(run: Run) -> Step:
    return run.step if isinstance(run, Shortcut) else run


def with_shortcuts(steps: list[Step], passing: set[int]) -> list[Run]:
    """`steps` are one stage's, and `passing` the places whose values no later stage reads."""
    waiting, done = _with_folded_loads(steps), list[Run]()
    needed: set[tuple[str, int]] = set()  # by the steps that are done, going backwards
    while waiting:
        run = last = waiting.pop()
        if len(waiting) >= 2 and _is_operation(last) and _is_plain(waiting[-2], _STORE):
            store, term, join = _first(waiting[-2]), _first(waiting[-1]), _first(last)
            [held] = store.operands
            starts_anew = term.op <= _LOAD and _ACCUMULATOR not in term.operands
            if starts_anew and [x for x in join.operands if x[0] == "memory"] == [held]:
                longhand: tuple[Run, ...] = (waiting.pop(), last)
                if held[1] in passing and held not in needed and held not in term.operands:
                    longhand = (waiting.pop(), *longhand)  # nothing else reads what was stored
                run = Shortcut(term, join, longhand)
        if _first(run).op == _STORE:
            needed.difference_update(_first(run).operands)
        else:
            needed.update(_first(run).operands)
        done.append(run)
    return done[::-1]
