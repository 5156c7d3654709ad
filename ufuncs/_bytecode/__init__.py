"""All that depends on Python's version: reading a function's instructions, and writing new ones.

`flow` reads a code object into one form for all versions, and finds what each instruction has on
its stack. `rewriting` puts hooks before the instructions, for `fuse`, and `routines` spells
them as a few operations, for `compose`. Only those three import `bytecode`.
"""

import enum
from typing import NamedTuple


class Treatment(enum.Enum):
    """What must happen before an instruction, while work may be waiting."""

    HARMLESS = enum.auto()  # it runs no other code, reads no array, and drops no reference
    BARRIER = enum.auto()  # all that waits runs first
    REPLACED = enum.auto()  # `flow` spells it as other instructions, or it is never in a function

    # A hook sees the operands, and makes a barrier if the instruction could tell that work waits.
    DROP = enum.auto()  # it only drops its operands
    TEST = enum.auto()
    COMPARE = enum.auto()  # it reads its operands, and gives no array
    KEYS = enum.auto()  # it puts keys and values in a dict that is being built
    ITERATE = enum.auto()
    ATTRIBUTE = enum.auto()
    GLOBAL = enum.auto()
    REBIND = enum.auto()  # it drops a local variable's value
    RETURN = enum.auto()  # it drops them all
    CELL = enum.auto()  # it rebinds a variable that inner functions may share
    YIELD = enum.auto()  # it leaves a generator, for the code that resumed that
    ROUND = enum.auto()  # it ends a round of a loop

    # A hook may also record the work, and then gives the result in the instruction's place.
    OPERATOR = enum.auto()
    SUBSCRIPT = enum.auto()
    STORE = enum.auto()
    CALL = enum.auto()


class HookRequest(NamedTuple):
    """`detail` is a name, a call's keywords, or whether a drop has two operands.

    A store's target, or the object whose method is called, `is_local` if a local variable holds it.
    A call `is_consumed` if its result is at once the only argument of `sum`, `any` or the like.
    """

    treatment: Treatment
    lineno: int
    detail: object = None
    is_local: bool = False
    is_consumed: bool = False
    unpacked: int = 0  # into how many names a call's result goes at once
