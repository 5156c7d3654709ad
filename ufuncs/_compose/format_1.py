"""Reads the calls of format 1, whose ufuncs compute on arrays of one dtype, and so wrap.

A ufunc has `nin`, `calls` and `outputs`. A call is [function, arguments, keywords, number of
results, guard]. A function is a name, or the place in the list of an earlier ufunc. Each call is
made again on the front's numbers, so it becomes the steps that it would be in a function today.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._compose import operations
from ufuncs._compose.encoding import decoded
from ufuncs._compose.front import nesting, numbers
from ufuncs._compose.front.states import State
from ufuncs._compose.front.tracer import Tracer, operand_of
from ufuncs._compose.front.values import UNHANDLED, Number, Raised, Refused
from ufuncs._compose.script import Ref, Script

_MOST_STEPS = 1 << 18  # its limit did not count the steps of the ufuncs that it called
_FUNCTIONS = "where select clip copy astype full_like empty_like zeros_like ones_like unravel_index"


def _several(tracer: Tracer, op: str, count: int, *args: Any, options: Any = ()) -> list[Any]:
    results = tracer.step(op, *args, options=options, count=count)
    return list(results) if count > 1 else [results]


def _method(tracer: Tracer, x: Any, name: str, *args: Any) -> Any:
    if name not in ("astype", "byteswap"):
        raise ValueError(f"it calls the method {name}")
    return tracer.step(f"numpy.{name}", x, options=tuple(map(np.dtype, args)))


def _merged(tracer: Tracer, like: Any, conditions: list[Any], results: tuple[Any, ...]) -> Any:
    """`conditions` is the tree of paths in prefix order, with None for each leaf."""
    leaves, stack = _several(tracer, "merged", len(results), like, *results), list[Any]()
    for test in reversed(conditions):
        stack.append(
            leaves.pop()
            if test is None
            else tracer.step("numpy.where", test, stack.pop(), stack.pop())
        )
    return stack[0]


_OWN: dict[str, Callable[..., Any]] = {
    "operator.pow": lambda tracer, a, b: tracer.step("pow", a, b),
    "tape.method": _method,
    "tape.view": lambda tracer, x, dtype: tracer.step("numpy.view", x, options=(dtype,)),
    "tape.assigned": lambda tracer, *args: tracer.step("numpy.assigned", *args),
    "tape.counted": lambda tracer, like, name, *args: tracer.step(
        "counted", like, *args, options=(name,)
    ),
    "tape.merged": _merged,
}


def _call(tracer: Tracer, name: Any, args: Any, keywords: Any, earlier: list[np.ufunc]) -> Any:
    if type(name) is int:
        return nesting.call(tracer, earlier[name], args, keywords)
    if name in _OWN:
        return _OWN[name](tracer, *args, **keywords)
    if name.removeprefix("numpy.") in _FUNCTIONS.split():
        return numbers.RULES[vars(np)[name.removeprefix("numpy.")]](tracer, *args, **keywords)
    if name.startswith("scipy.") or (ufunc := operations.ufunc_named(name)) is None:
        raise ValueError(f"it calls {name}, which is unknown with NumPy {np.__version__}")
    return numbers.call_ufunc(tracer, ufunc, args, keywords)


def script_of(entry: Any, earlier: list[np.ufunc]) -> Script:
    tracer = Tracer(entry["nin"], frozenset(), merges_constants=True, most_steps=_MOST_STEPS)
    tracer.state, values = State((), []), [Number(Ref(n)) for n in range(entry["nin"])]

    def resolved(x: Any) -> Any:
        if type(x) is Ref and x.number < 0:
            raise ValueError("it refers to a value that it lacks")
        if type(x) in (tuple, list):
            return type(x)(map(resolved, x))
        return values[x.number] if type(x) is Ref else x

    for name, args, keywords, count, guard in entry["calls"]:
        test = resolved(decoded(guard))
        tracer.state.path = () if test is None else ((test.ref.number, True),)
        keywords = {keyword: resolved(decoded(x)) for keyword, x in keywords.items()}
        try:
            made = _call(tracer, name, tuple(resolved(decoded(args))), keywords, earlier)
        except (Refused, Raised):
            made = UNHANDLED
        if made is UNHANDLED or len(made := made if type(made) is tuple else (made,)) != count:
            raise ValueError(f"its call of {name} is malformed")
        values += made
    outputs = tuple([operand_of(resolved(Ref(number))) for number in entry["outputs"]])
    return Script(entry["nin"], tuple(tracer.items), outputs, wraps=True)
