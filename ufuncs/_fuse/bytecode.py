"""What a function's code does with each global and free variable that it loads."""

import dis
import functools
import inspect
import sys
import types
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ufuncs._core.lazy import Use

Place: TypeAlias = tuple[int, int]  # the id of a code object, and an offset in it

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_SEE_THE_NAMESPACE = {"globals", "locals", "vars", "eval", "exec", "__globals__", "f_globals"}
_SEE_THE_NAMESPACE |= {"query", "evaluate"}  # as in pandas and numexpr
_CALLS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX")
_COMPREHENSIONS = {"<listcomp>", "<dictcomp>", "<setcomp>"}
_NULL_FOLLOWS_CALLEE = sys.version_info >= (3, 13)
# These leave the items below the one that they may pop as they are.
_HARMLESS = ("POP_JUMP", "JUMP", "POP_TOP", "NOP", "KW_NAMES", "STORE_FAST")


class Loads(NamedTuple):
    """Where the code and all that is nested in it load each name, and what for."""

    of_globals: dict[str, dict[Place, Use]]
    of_cells: dict[str, dict[Place, Use]]
    attribute_reads: dict[str, set[Place]]  # where an attribute of a cell's value is not called
    kept_cells: set[str]  # they are assigned, or an inner function may outlive the call with them
    attributes: set[tuple[str, str]]  # each global's name with that of an attribute taken of it
    stores: bool = False  # to an attribute or a free variable
    has_unseen_calls: bool = False  # of local variables, or of their methods but an array's
    reason: str | None = None  # why it must run with its own globals


def _with_nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_nested(constant)


def loads_of(top: types.CodeType) -> Loads:
    loads = Loads(defaultdict(dict), defaultdict(dict), defaultdict(set), set(), set())
    names_by_opcode, unseen_calls = defaultdict(set), 0
    for code in _with_nested(top):
        if code is not top and code.co_name not in _COMPREHENSIONS:
            loads.kept_cells.update(code.co_freevars)
        instructions = _instructions(code)
        if code is top or code.co_name in _COMPREHENSIONS:
            unseen_calls += _count_unseen(instructions)
        for position, (opcode, _, name, offset) in enumerate(instructions):
            names_by_opcode[opcode].add(name if isinstance(name, str) else "")
            if opcode == "LOAD_GLOBAL":
                loads.of_globals[name][id(code), offset] = _use_of(instructions, position)
                if instructions[position + 1].opcode == "LOAD_ATTR":
                    loads.attributes.add((name, instructions[position + 1].meaning))
            elif opcode == "LOAD_DEREF" and name in top.co_freevars:
                use, following = _use_of(instructions, position), instructions[position + 1]
                if use == Use.AS_VALUE and following.opcode == "LOAD_ATTR":
                    loads.attribute_reads[name].add((id(code), following.offset))
                else:
                    loads.of_cells[name][id(code), offset] = use
    assigned = (names_by_opcode["STORE_DEREF"] | names_by_opcode["DELETE_DEREF"]) & {
        *top.co_freevars
    }
    loads.kept_cells.update(assigned)
    stores = bool(assigned or names_by_opcode["STORE_ATTR"] or names_by_opcode["DELETE_ATTR"])
    return loads._replace(
        stores=stores, has_unseen_calls=unseen_calls > 0, reason=_reason(top, names_by_opcode)
    )


def _count_unseen(instructions: Sequence["_Instruction"]) -> int:
    """The calls of anything but a global, an attribute of one, or a method that arrays have."""
    count, is_of_global = 0, False
    for position, x in enumerate(instructions):
        count += x.opcode in _CALLS
        if x.opcode == "LOAD_GLOBAL":
            count -= _use_of(instructions, position) >= Use.CALLED
        elif _loads_method(x) and not is_of_global:
            count -= hasattr(np.ndarray, x.meaning)
        is_of_global = x.opcode == "LOAD_GLOBAL" or (
            is_of_global and x.opcode == "LOAD_ATTR" and not _loads_method(x)
        )
    return count


def _reason(code: types.CodeType, names_by_opcode: dict[str, set[str]]) -> str | None:
    if code.co_flags & _SUSPENDS:
        return "it is a generator or a coroutine"
    if names_by_opcode["STORE_GLOBAL"] or names_by_opcode["DELETE_GLOBAL"]:
        return "it assigns a global"
    if names_by_opcode["LOAD_BUILD_CLASS"]:
        return "it defines a class"
    if _SEE_THE_NAMESPACE & set().union(
        *[names_by_opcode[f"LOAD_{kind}"] for kind in ("GLOBAL", "ATTR", "METHOD")]
    ):
        return "it looks at its own variables by name"
    return None


class _Instruction(NamedTuple):
    opcode: str
    argument: int
    meaning: Any
    offset: int


def _instructions(code: types.CodeType) -> list[_Instruction]:
    return [
        _Instruction(x.opname, x.arg or 0, x.argval, x.offset)
        for x in dis.get_instructions(code)
        if x.opname != "EXTENDED_ARG"
    ]


def _loads_method(instruction: _Instruction) -> bool:
    if instruction.opcode == "LOAD_ATTR":
        return sys.version_info >= (3, 12) and bool(instruction.argument & 1)
    return instruction.opcode == "LOAD_METHOD"


def _use_of(instructions: Sequence[_Instruction], position: int) -> Use:
    """Follow the attributes that are taken of a loaded value, and see what becomes of the last."""
    load, end = instructions[position], position + 1
    while instructions[end].opcode == "LOAD_ATTR" and not _loads_method(instructions[end]):
        end += 1
    if _loads_method(instructions[end]):
        return Use.ATTRIBUTE_CALLED
    # A call has a NULL beside its callee on the stack, which a load of a global may push too.
    pushes_null = load.opcode == "LOAD_GLOBAL" and load.argument & 1
    if _NULL_FOLLOWS_CALLEE:
        is_called = pushes_null or instructions[end].opcode == "PUSH_NULL"
    else:
        follows_null = pushes_null or instructions[position - 1].opcode == "PUSH_NULL"
        is_called = follows_null and _stays_until_called(instructions, end)
    if is_called:
        return Use.CALLED if end == position + 1 else Use.ATTRIBUTE_CALLED
    is_compared = any(x.opcode == "IS_OP" for x in instructions[position + 1 : position + 3])
    return Use.FOR_IDENTITY if is_compared else Use.AS_VALUE


def _stays_until_called(instructions: Sequence[_Instruction], start: int) -> bool:
    """Whether the top of the stack is a callee, and not just the start of one, as in ``f[0](x)``.

    It is if nothing reaches down to it before a call with just the items that lie above it.
    """
    depth, resume_at = 0, 0
    for opcode, argument, meaning, offset in instructions[start:]:
        if offset < resume_at:
            continue
        if opcode == ("PRECALL" if "PRECALL" in dis.opmap else "CALL") and depth == argument:
            return True
        if opcode == "CALL_FUNCTION_EX" and depth == 1 + (argument & 1):
            return True
        if opcode in ("COPY", "SWAP") and argument > depth:
            return False
        depth += _stack_effect(opcode, argument)
        if depth < 0 or (depth == 0 and not opcode.startswith(_HARMLESS)):
            return False
        if opcode in ("JUMP_FORWARD", "FOR_ITER"):  # the loop is that of a comprehension
            resume_at = meaning
    return False


@functools.cache
def _stack_effect(opcode: str, argument: int) -> int:
    number = dis.opmap[opcode]
    return dis.stack_effect(number, argument if number >= dis.HAVE_ARGUMENT else None, jump=False)
