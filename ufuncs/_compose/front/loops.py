"""Runs one of the function's loops: round by round, or as a loop of the script.

The first round is always run as it is. That shows whether the loop's end depends on the inputs, and
gives each variable that the loop sets a value.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from ufuncs._bytecode.routines import NULL
from ufuncs._compose.front.states import Mismatch, State
from ufuncs._compose.front.tracer import Tracer, operand_of
from ufuncs._compose.front.values import Counter, Items, Number, Refused
from ufuncs._compose.script import Carried, Loop, TooLarge

Exits: TypeAlias = dict[int, list[State]]  # by where they go on
Round: TypeAlias = Callable[[list[State]], tuple[list[State], Exits]]

# Steps of a loop of fixed length that are written out, without and with a way to leave early.
_MOST_UNROLLED, _MOST_UNROLLED_WITH_EXITS = 256, 64
_MOST_ATTEMPTS = 3
_MOST_CARRIED = 48
_MOST_OPEN_ROUNDS = 256  # that may be the last, in a loop that must be written out


def run_loop(tracer: Tracer, one_round: Round, states: list[State]) -> Exits:
    """`one_round` gives the states that come round again, joined, and those that leave."""
    exits: Exits = {}
    first_size, attempts, open_rounds = tracer.size, 0, 0
    reason: BaseException | None = None  # why it could not be a loop of the script
    try:
        while states:
            size, work = tracer.size, tracer.work
            states, left = one_round(states)
            _extend(exits, left)
            open_rounds += bool(states and left)
            if open_rounds > _MOST_OPEN_ROUNDS:
                raise TooLarge
            steps = tracer.size - size
            if len(states) != 1 or attempts == _MOST_ATTEMPTS or not (steps or left):
                continue
            if _should_repeat(states[0], steps, tracer.size - first_size, bool(left)):
                attempts, size = attempts + 1, tracer.size
                try:
                    most = None if left else 2 * steps + 16
                    return _extend(exits, _repeat(tracer, one_round, states[0], most))
                except (Mismatch, Refused, TooLarge) as error:
                    tracer.size, reason = size, error
                    tracer.spend(tracer.work - work)
    except TooLarge as error:
        if not open_rounds:
            raise
        if isinstance(reason, Refused):
            raise reason from None
        if isinstance(reason, TooLarge):
            raise reason from error
        if states and states[0].frames:
            tracer.state = states[0]
        raise Refused(
            "a loop that depends on a value, and changes more than numbers",
            "keep lists at one length in it, and give each variable a number before it",
        ) from None
    return exits


def _extend(exits: Exits, more: Exits) -> Exits:
    for position, states in more.items():
        exits.setdefault(position, []).extend(states)
    return exits


def _should_repeat(state: State, steps: int, all_steps: int, may_leave: bool) -> bool:
    frame = state.frames[-1]
    is_for = frame.routine.ops[frame.position].name == "advance"
    iterator = next(x for x in reversed(frame.stack) if x is not NULL) if is_for else None
    if isinstance(iterator, Items):
        return False
    if isinstance(iterator, Counter):
        limits = iterator.start, iterator.stop, iterator.step
        if all(type(x) is int for x in limits):
            rounds = (iterator.stop - iterator.start) // iterator.step
            return bool(
                rounds * steps > (_MOST_UNROLLED_WITH_EXITS if may_leave else _MOST_UNROLLED)
            )
    return may_leave or all_steps > max(_MOST_UNROLLED, 4 * steps)


def _repeat(tracer: Tracer, one_round: Round, state: State, most_steps: int | None) -> Exits:
    """Run the body until all the numbers that it changes are known, and are carried."""
    carried: dict[int, tuple[Number, Any]] = {}  # each with its first value, by its id
    following: dict[int, Any] = {}

    def carry(own: Any, new: Any) -> Number:
        if id(own) in carried:
            following[id(own)] = new
            return carried[id(own)][0]
        number = Number(tracer.new_ref(), memory=getattr(new, "memory", None) and object())
        carried[id(number)] = number, own
        tracer.carried.add(number.ref.number)
        return number

    entry, size, count = state, tracer.size, -1
    while count < len(carried):
        tracer.size, count = size, len(carried)
        following.clear()
        with tracer.loop_body(state.path) as body:
            again, exits = one_round([tracer.heap.copied(entry)])
            if len(again) != 1 or (most_steps and tracer.size - size > most_steps):
                raise Mismatch
            entry = tracer.heap.combined(entry, again[0], carry)
            if len(carried) > _MOST_CARRIED:
                raise Mismatch
            goes_on = tracer.conjunction(again[0].path[len(state.path) :]) or True
            _relabel(tracer, exits, state)
    tracer.state = state
    values = [
        Carried(number.ref.number, operand_of(first), operand_of(following.get(key, number)))
        for key, (number, first) in carried.items()
    ]
    tracer.append(Loop(tracer.guard(), tuple(values), tuple(body), goes_on, tracer.place()))
    return exits


def _relabel(tracer: Tracer, exits: Exits, entry: State) -> None:
    """Each element that enters takes one exit, so the last needs no test, and all can join."""
    states, path = [state for own in exits.values() for state in own], entry.path
    for state in states[:-1]:
        test = tracer.conjunction(state.path[len(entry.path) :])
        assert test is not None
        state.path, path = (*path, (test.number, True)), (*path, (test.number, False))
    if states:
        states[-1].path = path
