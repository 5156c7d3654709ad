"""Divide and overflow flags: which a call must look for, and how NumPy reports them."""

import inspect
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ufuncs._compose.program import Program

# NumPy's own bits, which it passes to an error callback.
DIVIDE_BY_ZERO = 1
OVERFLOW = 2

FLAGS_OF_DIVISION = {
    "floor_divide": DIVIDE_BY_ZERO | OVERFLOW,
    "ceil_divide": DIVIDE_BY_ZERO | OVERFLOW,
    "remainder": DIVIDE_BY_ZERO,
}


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
                possible |= DIVIDE_BY_ZERO
            if value in (None, -1) and dtype.kind == "i":
                possible |= FLAGS_OF_DIVISION[op] & OVERFLOW
    if not possible:
        return 0
    modes = np.geterr()
    if "call" in (modes["divide"], modes["over"]):
        return possible  # a callback is told of every flag, even an ignored one
    if modes["divide"] == "ignore":
        possible &= ~DIVIDE_BY_ZERO
    if modes["over"] == "ignore":
        possible &= ~OVERFLOW
    return possible


def report(flags: int, name: str) -> None:
    """Do what `np.errstate` asks for the flags that the ufunc called `name` raised."""
    modes = np.geterr()
    handler: Any = np.geterrcall()
    for flag, mode, kind in (
        (DIVIDE_BY_ZERO, modes["divide"], "divide by zero"),
        (OVERFLOW, modes["over"], "overflow"),
    ):
        if not flags & flag:
            continue
        message = f"{kind} encountered in {name}"
        if mode == "warn":
            warnings.warn(message, RuntimeWarning, stacklevel=_level_of_user())
        elif mode == "raise":
            raise FloatingPointError(message)
        elif mode == "print":
            print(f"Warning: {message}", file=sys.stderr)
        elif mode in ("call", "log") and handler is None:
            raise NameError(f"np.errstate says {mode!r} but has no handler: {message}")
        elif mode == "call":
            handler(kind, flags)
        elif mode == "log":
            handler.write(f"Warning: {message}\n")


def _level_of_user() -> int:
    """The `stacklevel` of the line that made the call, by operator or by function."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(
        ("ufuncs.gpu.", "numpy.lib.mixins")
    ):
        level, frame = level + 1, frame.f_back
    return level
