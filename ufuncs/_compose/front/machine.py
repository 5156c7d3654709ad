"""Interprets routines, on all the ways through them."""

import builtins
import functools
from collections.abc import Callable
from typing import Any

from ufuncs._bytecode.routines import NULL, Op, resolved
from ufuncs._compose.front import calls, models, objects, pure
from ufuncs._compose.front.binding import frame_for
from ufuncs._compose.front.containers import advanced
from ufuncs._compose.front.loops import Exits, run_loop
from ufuncs._compose.front.states import State
from ufuncs._compose.front.tracer import Tracer
from ufuncs._compose.front.values import (
    DONE,
    Call,
    Cell,
    Closure,
    Frame,
    Generator,
    Number,
    Raised,
    refuse,
    throw,
)

MAX_DEPTH = 48  # of calls
RETURNED, RAISED = -2, -3  # where a state goes on, once its frame has ended
_STATEMENTS = {
    "STORE_GLOBAL": "an assignment to a global",
    "LOAD_BUILD_CLASS": "a class statement",
    "LOAD_SUPER_ATTR": "super()",
    "MATCH_MAPPING": "a mapping pattern",
}


class Machine:
    """A method `_name` does the operation of that name. It may give a `Call` to make."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def call(self, state: State, call: Call) -> tuple[list[State], list[State]]:
        """The states in which it has returned, not yet joined, and those in which it has raised."""
        tracer = self._tracer
        tracer.state, tracer.raised = state, []
        try:
            result: Any = call
            while type(result) is Call:
                result = calls.result_of(tracer, *result)
            if type(result) is calls.Enter:
                result = frame_for(tracer.heap, *result)
        except Raised as raised:
            state.value = raised.thrown
            state.value.place = state.value.place or tracer.place()
            return [], [*tracer.raised, state]
        if type(result) is not Frame:
            state.value = result
            return [state], tracer.raised
        if len(state.frames) >= MAX_DEPTH:
            refuse(f"calls that nest more than {MAX_DEPTH} deep", "write a recursion as a loop")
        raised_before = tracer.raised
        state.frames.append(result)
        exits = self._run(result, None, {result.position: [state]})
        for ended in exits.get(RETURNED, ()):
            if len(ended.frames) == 2:
                tracer.state = ended
                objects.mark_return(tracer)
        for ended in (*exits.get(RETURNED, ()), *exits.get(RAISED, ())):
            ended.frames.pop()
        return exits.get(RETURNED, []), raised_before + exits.get(RAISED, [])

    def _run(self, frame: Frame, head: int | None, pending: Exits) -> Exits:
        """Run what is pending in a loop, or in the whole routine, and return what is left."""
        loops = frame.routine.loops
        while ready := [
            n for n in pending if n >= 0 and n != head and (not head or n in loops[head])
        ]:
            position = min(ready)
            states = self._arrive(position, pending.pop(position))
            if position not in loops:
                for state in states:
                    self._go_on(state, pending)
                continue
            one_round = functools.partial(self._round, frame, position)
            for state in states:  # those that could not be joined each have a loop of their own
                for target, left in run_loop(self._tracer, one_round, [state]).items():
                    pending.setdefault(target, []).extend(left)
        return pending

    def _round(self, frame: Frame, head: int, states: list[State]) -> tuple[list[State], Exits]:
        pending: Exits = {}
        for state in states:
            self._go_on(state, pending)
        exits = self._run(frame, head, pending)
        return self._arrive(head, exits.pop(head, [])), exits

    def _arrive(self, position: int, states: list[State]) -> list[State]:
        for state in states:
            _move(state.frames[-1], position)
            self._tracer.state = state
        return self._tracer.joined(states)

    def _go_on(self, state: State, pending: Exits) -> None:
        """Run one state until it forks, or may meet another."""
        tracer, frame = self._tracer, state.frames[-1]
        ops, tracer.state, work = frame.routine.ops, state, 0
        while True:
            op, work = ops[frame.position], work + 1
            try:
                outcome = _METHODS[op.name](self, frame, op.arg)
            except Raised as raised:
                state.value = raised.thrown
                state.value.place = state.value.place or tracer.place()
                _unwind(state, op, pending)
                break
            if type(outcome) is Call:
                returned, failed = self.call(state, outcome)
                for other in failed:
                    _unwind(other, op, pending)
                returned = tracer.joined(returned, at_end=len(state.frames) == 1)
                for other in returned:
                    other.frames[-1].stack.append(other.value)
                    other.value = None
                if len(returned) != 1:
                    if returned:
                        pending.setdefault(op.next, []).extend(returned)
                    break
                tracer.state = state = returned[0]
                frame, outcome = state.frames[-1], None
            elif type(outcome) is tuple:
                for other, jumps in outcome:
                    pending.setdefault(op.target if jumps else op.next, []).append(other)
                break
            position = RETURNED if outcome is RETURNED else op.target if outcome else op.next
            if position < 0 or ops[position].joins or position in pending:
                pending.setdefault(position, []).append(state)
                break
            frame.position = position
        tracer.spend(work)

    def _nothing(self, frame: Frame, _: None) -> None:
        pass

    def _unknown(self, frame: Frame, name: str) -> None:
        refuse(_STATEMENTS.get(name, f"the instruction {name}"))

    def _constant(self, frame: Frame, value: object) -> None:
        frame.stack.append(value)

    def _pop(self, frame: Frame, _: None) -> None:
        frame.stack.pop()

    def _copy(self, frame: Frame, depth: int) -> None:
        frame.stack.append(frame.stack[-depth])

    def _swap(self, frame: Frame, depth: int) -> None:
        frame.stack[-1], frame.stack[-depth] = frame.stack[-depth], frame.stack[-1]

    def _load(self, frame: Frame, name: str) -> None:
        if name not in frame.locals:
            throw(UnboundLocalError, f"the local variable {name!r} has no value")
        frame.stack.append(frame.locals[name])

    def _take(self, frame: Frame, name: str) -> None:
        frame.stack.append(frame.locals.pop(name, NULL))

    def _store(self, frame: Frame, name: str) -> None:
        frame.locals[name] = frame.stack.pop()
        if frame.locals[name] is NULL:
            del frame.locals[name]

    def _make_cell(self, frame: Frame, name: str) -> None:
        frame.locals[name] = Cell(frame.locals.get(name, NULL))

    def _load_cell(self, frame: Frame, name: str) -> None:
        cell = frame.locals[name]
        try:
            value = cell.value if type(cell) is Cell else cell.cell_contents
        except ValueError:
            value = NULL
        if value is NULL:
            throw(NameError, f"the variable {name.split()[-1]!r} has no value")
        frame.stack.append(value)

    def _store_cell(self, frame: Frame, name: str) -> None:
        if type(frame.locals[name]) is not Cell:
            objects.refuse_change(f"the outer variable {name.split()[-1]}")
        frame.locals[name].value = frame.stack.pop()

    def _load_global(self, frame: Frame, name: str) -> None:
        value = models.IN_REWRITTEN_ASSERTS.get(name) or frame.globals.get(
            name, vars(builtins).get(name, NULL)
        )
        if value is NULL:
            throw(NameError, f"name {name!r} is not defined")
        frame.stack.append(resolved(value))

    def _import(self, frame: Frame, name: str) -> None:
        level, names = _popped(frame, 2)
        frame.stack.append(pure.attempt(__import__, name, frame.globals, None, names, level))

    def _build(self, frame: Frame, arg: tuple[str, int]) -> None:
        kind, items = arg[0], _popped(frame, arg[1])
        built: Any = tuple(items) if kind == "tuple" else items
        if kind.startswith("dict"):
            keys, values = (items[::2], items[1::2]) if kind == "dict" else (items[-1], items[:-1])
            built = dict(zip(map(pure.key, keys), values, strict=True))
        frame.stack.append(built if kind == "tuple" else self._tracer.heap.own(built))

    def _unpack(self, frame: Frame, counts: tuple[int, int | None]) -> None:
        items, (before, after) = list(frame.stack.pop()), counts
        if len(items) < before + (after or 0) or (after is None and len(items) > before):
            throw(ValueError, f"cannot unpack {len(items)} values to {before + (after or 0)} names")
        if after is not None:
            rest = slice(before, len(items) - after)
            items[rest] = [self._tracer.heap.own(items[rest])]
        frame.stack += reversed(items)

    def _function(self, frame: Frame, _: None) -> None:
        frame.stack.append(Closure(frame.stack.pop(), frame.globals))

    def _attach(self, frame: Frame, part: str | None) -> None:
        value = frame.stack.pop(-2)
        if part:
            setattr(frame.stack[-1], part, value)

    def _apply(self, frame: Frame, arg: tuple[Any, tuple[int, ...]]) -> Call | None:
        function, order = arg
        operands = _popped(frame, len(order))
        args = tuple([operands[n] for n in order])
        if type(function) is str:
            return Call(calls.NAMED[function], args)
        if all(type(x) in (int, bool) for x in args) and function in pure.ON_INTEGERS:
            frame.stack.append(pure.attempt(function, *args))  # the commonest work on constants
            return None
        return Call(function, args)

    def _call(self, frame: Frame, arg: tuple[int, tuple[str, ...]]) -> Call:
        function, *args = [x for x in _popped(frame, arg[0]) if x is not NULL]
        count = len(args) - len(arg[1])
        return Call(function, tuple(args[:count]), dict(zip(arg[1], args[count:], strict=True)))

    def _call_unpacked(self, frame: Frame, _: None) -> Call:
        *pair, args, keywords = _popped(frame, 4)
        function, *first = [x for x in pair if x is not NULL]
        return Call(function, (*first, *args), {} if keywords is NULL else dict(keywords))

    def _jump(self, frame: Frame, _: None) -> bool:
        return True

    def _branch(self, frame: Frame, wanted: bool) -> Any:
        test, state = frame.stack.pop(), self._tracer.state
        if type(test) is not Number:
            return test is wanted
        for answer in (True, False):
            if (test.ref.number, answer) in state.path:
                return answer is wanted
        return (self._tracer.fork(test.ref), wanted), (state, not wanted)

    def _advance(self, frame: Frame, _: None) -> Call:
        return Call(advanced, (frame.stack[-2 if frame.stack[-1] is NULL else -1],))

    def _leave_if_done(self, frame: Frame, depth: int) -> bool:
        if is_done := frame.stack[-1] is DONE:
            del frame.stack[-1 - depth :]
        return is_done

    def _end_if_done(self, frame: Frame, drops_iterator: bool) -> bool:
        if is_done := frame.stack[-1] is DONE:
            frame.stack[-1 - drops_iterator :] = [None]
        return is_done

    def _generate(self, frame: Frame, _: None) -> int:
        frame.generator = Generator(None)
        frame.stack.append(frame.generator)
        return self._yield(frame, None)

    def _yield(self, frame: Frame, _: None) -> int:
        assert frame.generator
        self._tracer.state.value, frame.generator.frame = frame.stack.pop(), frame
        frame.stack.append(None)
        _move(frame, frame.routine.ops[frame.position].next)
        return RETURNED

    def _return(self, frame: Frame, _: None) -> int:
        self._tracer.state.value = DONE if frame.generator else frame.stack.pop()
        return RETURNED

    def _raise(self, frame: Frame, count: int) -> None:
        thrown = _popped(frame, count)[0] if count else self._tracer.state.handled
        raise Raised(objects.as_thrown(thrown))

    def _handle(self, frame: Frame, _: None) -> None:
        state = self._tracer.state
        frame.stack.insert(-1, state.handled)
        state.handled = frame.stack[-1]

    def _end_handling(self, frame: Frame, _: None) -> None:
        self._tracer.state.handled = frame.stack.pop()


_METHODS: dict[str, Callable[..., Any]] = {name[1:]: x for name, x in vars(Machine).items()}


def _popped(frame: Frame, count: int) -> list[Any]:
    items = frame.stack[len(frame.stack) - count :]
    del frame.stack[len(frame.stack) - count :]
    return items


def _move(frame: Frame, position: int) -> None:
    """Variables that will not be read again are dropped, so that they cannot keep states apart."""
    frame.position, live = position, frame.routine.ops[position].live
    if not live.issuperset(frame.locals):
        frame.locals = {name: x for name, x in frame.locals.items() if name in live}


def _unwind(state: State, op: Op, pending: Exits) -> None:
    """Send a state that has raised to the handler of its operation, or out of its frame."""
    position = RAISED
    if op.handler:
        position, depth, takes_filler = op.handler
        state.frames[-1].stack[depth:] = [*[None] * takes_filler, state.value]
        state.value = None
    pending.setdefault(position, []).append(state)
