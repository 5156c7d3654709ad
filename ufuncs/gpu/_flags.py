"""Divide and overflow flags: which a call must look for, and how NumPy reports them."""

import sys
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from ufuncs._compose.program import Program
from ufuncs._core.elementwise import report_errors
from ufuncs._operations import DIVIDED_BY_ZERO, OPERATIONS, OVERFLOWED

FLAGS_OF_DIVISION = {name: op.errors for name, op in OPERATIONS.items() if op.errors}


def worth_reading(program: Program, dtype: np.dtype[Any], scalars: Sequence[int | None]) -> int:
    """The flags that could be raised and are not ignored. Reading any back waits for the GPU.

    `scalars` has the value of each input that is a host scalar, and None for the others.
    """
    possible = 0
    for op, args in program.nodes:
        if op in FLAGS_OF_DIVISION:
            divisor = program.nodes[args[1]]
            value = divisor.args[0] if divisor.op == "constant" else None
            if divisor.op == "input":
                value = scalars[divisor.args[0]]
            if value in (None, 0):
                possible |= DIVIDED_BY_ZERO
            if value in (None, -1) and dtype.kind == "i":
                possible |= FLAGS_OF_DIVISION[op] & OVERFLOWED
    if not possible:
        return 0
    modes = np.geterr()
    if "call" in (modes["divide"], modes["over"]):
        return possible  # a callback is told of every flag, even an ignored one
    if modes["divide"] == "ignore":
        possible &= ~DIVIDED_BY_ZERO
    if modes["over"] == "ignore":
        possible &= ~OVERFLOWED
    return possible


def report(flags: int, name: str) -> None:
    """Do what `np.errstate` asks for the flags that the ufunc called `name` raised."""
    user = sys._getframe()
    while user.f_back and user.f_globals.get("__name__", "").startswith(
        ("ufuncs.", "numpy.lib.mixins")
    ):
        user = user.f_back
    # NumPy's warning names the innermost Python frame, so call from one that bears the user's line.
    relay = (lambda call, *args: call(*args)).__code__
    relay = relay.replace(co_filename=user.f_code.co_filename, co_firstlineno=user.f_lineno)
    types.FunctionType(relay, user.f_globals)(report_errors, name, flags)
