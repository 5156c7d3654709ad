"""Finds the runs of steps that a machine may have as one, which spares loads and stores."""

from collections.abc import Sequence

from ufuncs._engine.interpreter.schedule import ACCUMULATOR, Place, Shortcut, Step, StepSource
from ufuncs._operations import OPERATIONS


def with_shortcuts(steps: list[Step], places: Sequence[Place]) -> tuple[Step | Shortcut, ...]:
    """Rewrite the steps of one stage. It goes backwards, to know which stores are read later."""
    waiting, done = _with_folded_loads(steps), list[Step | Shortcut]()
    read_later: set[StepSource] = set()
    while waiting:
        item = _take_join(waiting, places, read_later) or waiting.pop()
        step = item.term if isinstance(item, Shortcut) else item
        if step.op == "store":
            read_later.difference_update(step.operands)
        else:
            read_later.update(step.operands)
        done.append(item)
    return tuple(reversed(done))


def _is_plain(step: Step, move: str) -> bool:
    """Whether a step is this move, and changes no width."""
    return step.op == move and step.lanes == step.stored


def _with_folded_loads(steps: list[Step]) -> list[Step | Shortcut]:
    """load(x); op(acc, y)  ->  op(x, y)"""
    folded: list[Step | Shortcut] = []
    for step in steps:
        load = folded[-1] if folded else None
        if isinstance(load, Step) and _is_plain(load, "load") and step.op in OPERATIONS:
            operands = [load.operands[0] if x == ACCUMULATOR else x for x in step.operands]
            folded[-1] = Shortcut(step._replace(operands=tuple(operands)), None, (load, step))
        else:
            folded.append(step)
    return folded


def _take_join(
    waiting: list[Step | Shortcut], places: Sequence[Place], read_later: set[StepSource]
) -> Shortcut | None:
    """store(p); term; join(acc, p)  ->  join(term, acc), if `waiting` ends with those three

    The term must not read the accumulator, and p must be the join's only operand in memory. The
    store stays unless it was for the join alone.
    """
    if len(waiting) < 3:
        return None
    store, middle, join = waiting[-3:]
    if not (isinstance(store, Step) and _is_plain(store, "store")):
        return None
    if not (isinstance(join, Step) and join.op in OPERATIONS):
        return None
    term, [stored] = middle.term if isinstance(middle, Shortcut) else middle, store.operands
    replaces_accumulator = term.op == "load" or term.op in OPERATIONS
    if not replaces_accumulator or ACCUMULATOR in term.operands:
        return None
    if [source for source in join.operands if source.origin == "memory"] != [stored]:
        return None
    is_read = (
        places[stored.place].kind != "strip" or stored in read_later or stored in term.operands
    )
    count = 2 if is_read else 3
    longhand = tuple(waiting[-count:])
    del waiting[-count:]
    return Shortcut(term, join, longhand)
