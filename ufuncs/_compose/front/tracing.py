"""Traces a whole function, as often as it takes, and says why if it cannot."""

from collections.abc import Callable, Sequence
from typing import Any

from ufuncs._compose.front import models, pure
from ufuncs._compose.front.machine import Machine
from ufuncs._compose.front.states import State
from ufuncs._compose.front.tracer import Tracer, constant_of, operand_of
from ufuncs._compose.front.values import Call, Deferred, Number, Refused, Thrown, described, refuse
from ufuncs._compose.script import MAX_DETAILS, Detail, ErrorType, Ref, Script, Step, Text, TooLarge

# Where no `raise` made one of these, it is a fault in the function, and need not wait for a call.
_FAULTS = (TypeError, AttributeError, ImportError)


def trace(function: Callable[..., object], nin: int, keywords: Sequence[str] = ()) -> Script:
    """The last inputs are given by these keywords. A function that is refused is a TypeError."""
    try:
        return _settled(function, nin, keywords, merges_constants=True)
    except _Failed as failed:
        refusal = failed.refusal
        if failed.has_merged_constants:  # one of them may have been needed as a constant
            try:
                return _settled(function, nin, keywords, merges_constants=False)
            except (_Failed, TooLarge):
                pass
    cure = f"; {refusal.cure}" if refusal.cure else ""
    raise TypeError(f"compose cannot compile {refusal.what} ({refusal.place}){cure}")


class _Failed(Exception):
    def __init__(self, refusal: Refused, has_merged_constants: bool) -> None:
        self.refusal, self.has_merged_constants = refusal, has_merged_constants


def _settled(function: Any, nin: int, keywords: Sequence[str], merges_constants: bool) -> Script:
    """A step forks for each error that some handler might take. If none does, it must not."""
    uncaught: frozenset[Any] = frozenset()
    while True:
        tracer = Tracer(nin, uncaught, merges_constants)
        inputs, count = [Number(Ref(n)) for n in range(nin)], nin - len(keywords)
        arguments = tuple(inputs[:count]), dict(zip(keywords, inputs[count:], strict=True))
        try:
            returned, raised = Machine(tracer).call(
                State((), []), Call(models.results_of, (function, *arguments))
            )
            if not (sites := frozenset().union(*(state.value.sites for state in raised))):
                return _script(tracer, nin, returned, raised)
        except RecursionError:
            refusal = Refused("calls and loops that nest so deep", "write a recursion as a loop")
            refusal.place = tracer.place()
            raise _Failed(refusal, False) from None
        except Refused as refusal:
            refusal.place = refusal.place or tracer.place()
            raise _Failed(refusal, tracer.has_merged_constants) from None
        uncaught |= sites


def _script(tracer: Tracer, nin: int, returned: list[State], raised: list[State]) -> Script:
    for state in raised:
        tracer.state, thrown = state, state.value
        try:
            _add_raise(tracer, thrown, is_only=not returned)
        except Refused as refusal:
            refusal.place = thrown.place
            raise
    if not returned:
        refuse("a function that never returns")
    [end, *others] = tracer.joined(returned, at_end=True)
    if others:
        uneven = Refused("paths that return different numbers of values")
        steps = [x for x in tracer.items if type(x) is Step and x.op == "returns"]
        uneven.place = steps[-1].place if steps else ""
        raise uneven
    results = end.value if isinstance(end.value, tuple | list) else [end.value]
    return Script(nin, tuple(tracer.items), tuple(map(operand_of, results)), tracer.nesting)


def _add_raise(tracer: Tracer, thrown: Thrown, is_only: bool) -> None:
    is_fault = thrown.kind is NameError or issubclass(thrown.kind, _FAULTS)
    if is_only or (thrown.is_incidental and is_fault):
        message = ", ".join(x for x in thrown.args if type(x) is str)
        refuse(f"a function that raises {thrown.kind.__name__}: {message}")
    details: list[Ref] = []

    def stored(x: Any) -> Any:
        if type(x) is Number:
            details.append(x.ref)
            return Detail(len(details) - 1)
        if type(x) is Deferred:
            return Text(x.function, stored(x.args))
        if type(x) is Thrown:
            return Text("str", stored(x.args[:1]) or ("",))
        if isinstance(x, tuple | list):
            return (tuple if isinstance(x, tuple) else list)(map(stored, x))
        if type(x) in (str, type(None)) or constant_of(x) is x:
            return x
        if not pure.is_plain(x):
            refuse(f"{described(x)} in an exception")
        return str(x)

    options = ErrorType.of(thrown.kind), stored(thrown.args)
    if len(details) > MAX_DETAILS:
        refuse(f"an exception with more than {MAX_DETAILS} numbers in it")
    tracer.append(Step("raise", tuple(details), (), tracer.guard(), thrown.place, options))
