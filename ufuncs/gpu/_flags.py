"""Error flags: which a call must read back, and how NumPy reports them."""

import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ufuncs._core.elementwise import report_errors
from ufuncs._engine.ir.typed import Program, errors_of
from ufuncs._operations import DIVIDED_BY_ZERO, INVALID, OVERFLOWED, UNDERFLOWED

_KINDS = {DIVIDED_BY_ZERO: "divide", OVERFLOWED: "over", UNDERFLOWED: "under", INVALID: "invalid"}


def worth_reading(program: Program, inputs: Sequence[object], always: int) -> int:
    """The flags that could be raised, and are not ignored or are among `always`. Reading any back
    waits for the GPU. An input that is a host scalar is an int."""
    if not program.effects:
        return 0
    nodes = [
        node._replace(bounds=(x, x))
        if node.op == "input" and isinstance(x := inputs[node.position], int)
        else node
        for node in program.nodes
    ]
    possible = 0
    for number in program.effects:
        possible |= errors_of(nodes[number], nodes) & ~nodes[number].muted
    if not possible:
        return 0
    errstate: Any = np.geterr()
    modes = {flag: errstate[kind] for flag, kind in _KINDS.items() if flag & possible}
    if "call" in modes.values():
        return possible  # a callback is told of every flag, even an ignored one
    return possible & (always | ~sum(flag for flag, mode in modes.items() if mode == "ignore"))


def report(flags: int, name: str) -> None:
    """Do what `np.errstate` asks for the flags that the function called `name` raised."""
    if flags:
        from_callers_line(report_errors, name.encode(errors="replace").decode(), flags)


def from_callers_line(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """NumPy's warnings name the innermost Python frame, so call from one with the user's line."""
    user = sys._getframe()
    while user.f_back and user.f_globals.get("__name__", "").startswith(
        ("ufuncs.", "numpy.lib.mixins")
    ):
        user = user.f_back
    relay = (lambda call, args, kwargs: call(*args, **kwargs)).__code__
    relay = relay.replace(co_filename=user.f_code.co_filename, co_firstlineno=user.f_lineno)
    return types.FunctionType(relay, user.f_globals)(function, args, kwargs)
