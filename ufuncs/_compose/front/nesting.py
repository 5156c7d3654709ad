"""A call of another composed ufunc, whose script becomes a part of this one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._compose.composed import definition_of
from ufuncs._compose.front.numbers import ufunc_options
from ufuncs._compose.front.tracer import Tracer
from ufuncs._compose.front.values import Frame, Number, refuse, throw
from ufuncs._compose.operations import errors_of
from ufuncs._compose.parameters import completed
from ufuncs._compose.script import (
    MAX_NESTING,
    Carried,
    Items,
    Loop,
    Operand,
    Ref,
    Script,
    TooLarge,
    made_in,
    steps_of,
)

_RAISED_BY_STEPS = {"ValueError", "IndexError", "OverflowError"}


def call(tracer: Tracer, ufunc: np.ufunc, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    try:
        ufunc, args, keywords = completed(ufunc, args, keywords)
    except TypeError as error:
        throw(TypeError, str(error))
    dtype, _ = ufunc_options(ufunc, args, keywords)
    script: Script = definition_of(ufunc).script
    tracer.nesting = max(tracer.nesting, script.nesting + 1)
    if tracer.nesting > MAX_NESTING:
        raise TooLarge(f"composed ufuncs nest up to {MAX_NESTING} deep ({tracer.place()})")
    if tracer.is_guarded():
        _check_handlers(tracer, script)
    if script.wraps:
        promoted = tracer.step("promoted", *args, options=(dtype,), count=len(args))
        inputs, dtype = [x.ref for x in (promoted if len(args) > 1 else [promoted])], None
    else:
        inputs = [tracer.step("unboxed", x, options=(True,)).ref for x in args]
    first = tracer.count - script.nin
    tracer.count += max(made_in(script.items), default=script.nin - 1) + 1 - script.nin

    def moved(x: Operand) -> Operand:
        if type(x) is not Ref:
            return x
        return inputs[x.number] if x.number < script.nin else Ref(first + x.number)

    _splice(tracer, script.items, moved, tracer.guard())
    # A ufunc gives new objects. Only a NaN can show that, so other constants stay as they are.
    results = [
        Number(tracer.copy_of(x)) if type(x) is Ref or x != x else x
        for x in map(moved, script.outputs)
    ]
    if dtype is not None:
        results = [tracer.step("scalar", x, options=(dtype,)) for x in results]
    return tuple(results) if ufunc.nout > 1 else results[0]


def _check_handlers(tracer: Tracer, script: Script) -> None:
    """The inner script has no forks for the outer function's handlers, so none may apply."""
    names = {"Exception"} if any(step.op == "raise" for step in steps_of(script.items)) else set()
    for step in steps_of(script.items):
        names |= _RAISED_BY_STEPS.intersection(errors_of(step.op)) - {*step.caught}
    if names and any(map(_is_in_try, tracer.state.frames)):
        refuse("a composed ufunc that may raise, within `try`", "call its Python function there")


def _is_in_try(frame: Frame) -> bool:
    ops = frame.routine.ops
    op = ops[frame.position]
    while op.is_guarded and op.handler:
        op = ops[op.handler[0]]
        is_clean_up = op.name != "handle" or ops[op.next].name == "copy"  # as that of a `with` is
        if not is_clean_up:
            return True
    return False


def _splice(
    tracer: Tracer, items: Items, moved: Callable[[Operand], Operand], outer: Ref | None
) -> None:
    guards: dict[Ref | None, Ref | None] = {None: outer}
    for item in items:
        if item.guard not in guards:
            own = moved(item.guard)
            guards[item.guard] = own if outer is None else tracer.logic("both", outer, own)
        guard = guards[item.guard]
        if isinstance(item, Loop):
            with tracer.loop_body(()) as body:
                _splice(tracer, item.body, moved, None)
            carried = [
                Carried(moved(Ref(x.number)).number, moved(x.first), moved(x.following))
                for x in item.carried
            ]
            tracer.append(Loop(guard, tuple(carried), tuple(body), moved(item.again), item.place))
        elif item.op != "returns":
            tracer.append(
                item._replace(
                    operands=tuple(map(moved, item.operands)),
                    results=tuple([moved(Ref(number)).number for number in item.results]),
                    guard=guard if item.place else None,
                    muted=item.muted | tracer.state.muted,
                )
            )
