"""A function's code as a few simple operations that are the same in all versions.

`compose` interprets them. They work on Python's own stack, and are numbered so that each comes
after all that can lead to it, except round a loop.
"""

import dis
import operator
import types
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import bytecode as bc
from bytecode.instr import FreeVar

from ufuncs._bytecode import flow
from ufuncs._bytecode.flow import VERSION, Instruction

NULL: Any = object()  # an empty place on the stack, or a variable with no value


@dataclass(eq=False, slots=True)
class Op:
    """`next` and `target` are the numbers of operations, or -1."""

    name: str
    arg: Any
    line: int
    next: int = -1
    target: int = -1
    handler: tuple[int, int, bool] | None = None  # its number, depth, and whether it takes a filler
    is_guarded: bool = False  # by a `try` or a `with`
    joins: bool = False  # other ways lead here too, or a loop begins or ends here
    live: frozenset[str] = frozenset()  # the variables that may be read from here on


class Routine(NamedTuple):
    ops: list[Op]
    loops: dict[int, frozenset[int]]  # the operations of each, by its first


_Spelling = list[tuple[str, Any]]


def _apply(function: Any, *order: int) -> tuple[str, Any]:
    """Call a function, or what a string names, on the top of the stack. `order` starts lowest."""
    return "apply", (function, order)


def _binary(function: Any) -> tuple[str, Any]:
    return _apply(function, 0, 1)


_POP, _TRUTH, _NOT = ("pop", None), _apply(bool, 0), _apply(operator.not_, 0)
_TUPLE, _NULL, _NONE = _apply(tuple, 0), ("constant", NULL), ("constant", None)
_IS_NONE = [_NONE, _binary(operator.is_)]
_OPERATORS = {
    **{"ADD": "add", "SUBTRACT": "sub", "MULTIPLY": "mul", "TRUE_DIVIDE": "truediv"},
    **{"FLOOR_DIVIDE": "floordiv", "REMAINDER": "mod", "POWER": "pow", "MATRIX_MULTIPLY": "matmul"},
    **{"AND": "and", "OR": "or", "XOR": "xor", "LSHIFT": "lshift", "RSHIFT": "rshift"},
}
_CONVERSIONS = (None, str, repr, ascii)
_FUNCTION_PARTS = {1: "defaults", 2: "keyword_defaults", 4: None, 8: "cells", 16: None}

_FIXED: dict[str, _Spelling] = {
    **{name: [] for name in ("NOP", "RESUME", "NOT_TAKEN", "COPY_FREE_VARS")},
    **dict.fromkeys(["JUMP_FORWARD", "JUMP_BACKWARD"], [("jump", None)]),  # noqa: RUF024
    "JUMP_BACKWARD_NO_INTERRUPT": [("jump", None)],
    "POP_JUMP_IF_TRUE": [_TRUTH, ("branch", True)],
    "POP_JUMP_IF_FALSE": [_TRUTH, ("branch", False)],
    "POP_JUMP_IF_NONE": [*_IS_NONE, ("branch", True)],
    "POP_JUMP_IF_NOT_NONE": [*_IS_NONE, ("branch", False)],
    "JUMP_IF_TRUE_OR_POP": [("copy", 1), _TRUTH, ("branch", True), _POP],
    "JUMP_IF_FALSE_OR_POP": [("copy", 1), _TRUTH, ("branch", False), _POP],
    "POP_TOP": [_POP],
    "PUSH_NULL": [_NULL],
    "LOAD_ASSERTION_ERROR": [("constant", AssertionError)],
    "TO_BOOL": [_TRUTH],
    "UNARY_NOT": [_TRUTH, _NOT],
    "UNARY_NEGATIVE": [_apply(operator.neg, 0)],
    "UNARY_POSITIVE": [_apply(operator.pos, 0)],
    "UNARY_INVERT": [_apply(operator.invert, 0)],
    "BINARY_SUBSCR": [_binary(operator.getitem)],
    "STORE_SUBSCR": [_apply(operator.setitem, 1, 2, 0), _POP],
    "DELETE_SUBSCR": [_binary(operator.delitem), _POP],
    "LIST_TO_TUPLE": [_TUPLE],
    "BUILD_EMPTY_MAP": [("build", ("dict", 0))],
    "GET_LEN": [("copy", 1), _apply(len, 0)],
    "MATCH_SEQUENCE": [("copy", 1), _apply("is_sequence", 0)],
    "FORMAT_SIMPLE": [_apply(format, 0)],
    "FORMAT_WITH_SPEC": [_binary(format)],
    "GET_YIELD_FROM_ITER": [_apply(iter, 0)],
    "RETURN_GENERATOR": [("generate", None)],
    "YIELD_VALUE": [("yield", None)],
    "RETURN_VALUE": [("return", None)],
    "RERAISE": [("raise", 1)],
    "PUSH_EXC_INFO": [("handle", None)],
    "POP_EXCEPT": [("end_handling", None)],
    "CHECK_EXC_MATCH": [("copy", 2), _apply("matches", 1, 0)],
    "WITH_EXCEPT_START": [("copy", 4 if VERSION < (3, 14) else 5), ("copy", 2), _binary("leave")],
    "BEFORE_WITH": [
        *[("copy", 1), ("constant", "__exit__"), _binary(getattr), ("swap", 2)],
        *[("constant", "__enter__"), _binary(getattr), _apply(operator.call, 0)],
    ],
}


def _variable(arg: Any) -> str:
    """A free variable may have the name of a comprehension's own."""
    return f"free {arg.name}" if isinstance(arg, FreeVar) else str(getattr(arg, "name", arg))


def _name(arg: Any) -> Any:
    return arg[-1] if isinstance(arg, tuple) else arg


def _operator(arg: Any) -> _Spelling:
    name = bc.BinaryOp(arg).name
    in_place = "i" if name.startswith("INPLACE_") else ""
    return [_binary(getattr(operator, f"__{in_place}{_OPERATORS[name.split('INPLACE_')[-1]]}__"))]


def _comparison(arg: Any) -> _Spelling:
    name, _, cast = arg.name.lower().partition("_")
    return [_binary(getattr(operator, name)), *[_TRUTH] * bool(cast)]


def _formatting(flags: int) -> _Spelling:
    conversion = _CONVERSIONS[flags & 3]
    converted = [("swap", 2), _apply(conversion, 0), ("swap", 2)] if conversion else []
    return [*[("constant", "")] * (not flags & 4), *converted, _binary(format)]


def _growing(method: Any, count: int, *first: tuple[str, Any]) -> Callable[[int], _Spelling]:
    """For the instructions that add `count` operands to a container further down the stack."""
    return lambda depth: [
        *first,
        ("copy", depth + count),
        _apply(method, count, *range(count)),
        _POP,
    ]


_BY_ARGUMENT: dict[str, Callable[[Any], _Spelling]] = {
    **dict.fromkeys(["LOAD_CONST", "LOAD_SMALL_INT"], lambda x: [("constant", x)]),
    "LOAD_COMMON_CONSTANT": lambda x: [("constant", vars(dis)["_common_constants"][x])],
    **dict.fromkeys(
        ["LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_CLOSURE"],
        lambda x: [("load", _variable(x))],
    ),
    "LOAD_FAST_AND_CLEAR": lambda x: [("take", _variable(x))],
    "STORE_FAST": lambda x: [("store", _variable(x))],
    "DELETE_FAST": lambda x: [_NULL, ("store", _variable(x))],
    "MAKE_CELL": lambda x: [("make_cell", _variable(x))],
    "LOAD_DEREF": lambda x: [("load_cell", _variable(x))],
    "STORE_DEREF": lambda x: [("store_cell", _variable(x))],
    "DELETE_DEREF": lambda x: [_NULL, ("store_cell", _variable(x))],
    "LOAD_GLOBAL": lambda x: [("load_global", _name(x))],
    "LOAD_ATTR": lambda x: [("constant", _name(x)), _binary(getattr)],
    "STORE_ATTR": lambda x: [("constant", x), _apply(setattr, 1, 2, 0), _POP],
    "LOAD_SPECIAL": lambda x: [("constant", f"__{x.name.lower()}__"), _binary(getattr), _NULL],
    "IMPORT_NAME": lambda x: [("import", _name(x))],
    "IMPORT_FROM": lambda x: [("copy", 1), ("constant", x), _binary(getattr)],
    "COPY": lambda depth: [("copy", depth)],
    "SWAP": lambda depth: [("swap", depth)],
    "BINARY_OP": _operator,
    "COMPARE_OP": _comparison,
    "IS_OP": lambda inverts: [_binary(operator.is_), *[_NOT] * inverts],
    "CONTAINS_OP": lambda inverts: [_apply(operator.contains, 1, 0), _TRUTH, *[_NOT] * inverts],
    "BUILD_TUPLE": lambda count: [("build", ("tuple", count))],
    "BUILD_LIST": lambda count: [("build", ("list", count))],
    "BUILD_SET": lambda count: [("build", ("tuple", count)), _apply(set, 0)],
    "BUILD_MAP": lambda count: [("build", ("dict", 2 * count))],
    "BUILD_CONST_KEY_MAP": lambda count: [("build", ("dict by keys", count + 1))],
    "BUILD_SLICE": lambda count: [_apply(slice, *range(count))],
    "BUILD_STRING": lambda count: [_apply("joined", *range(count))],
    "LIST_APPEND": _growing(list.append, 1),
    "LIST_EXTEND": _growing(list.extend, 1),
    "SET_ADD": _growing(set.add, 1),
    "SET_UPDATE": _growing(set.update, 1, _TUPLE),
    "MAP_ADD": _growing(operator.setitem, 2),
    **dict.fromkeys(["DICT_UPDATE", "DICT_MERGE"], _growing(dict.update, 1)),
    "UNPACK_SEQUENCE": lambda count: [_TUPLE, ("unpack", (count, None))],
    "UNPACK_EX": lambda counts: [_TUPLE, ("unpack", (counts & 255, counts >> 8))],
    "FORMAT_VALUE": _formatting,
    "CONVERT_VALUE": lambda which: [_apply(_CONVERSIONS[which], 0)],
    "SET_FUNCTION_ATTRIBUTE": lambda flag: [("attach", _FUNCTION_PARTS[flag])],
    "RAISE_VARARGS": lambda count: [("raise", count)],
    "MATCH_CLASS": lambda count: [("constant", count), _apply("match_class", 0, 1, 2, 3)],
}


def _spelt(instruction: Instruction) -> _Spelling:
    name, code = instruction.name.replace("JUMP_FORWARD_IF", "JUMP_IF"), instruction.code
    if name in _FIXED:
        return _FIXED[name]
    if name in _BY_ARGUMENT:
        return _BY_ARGUMENT[name](code.arg)
    if name in ("CALL", "CALL_KW", "CALL_FUNCTION_EX"):
        count, unused, keywords = flow.operands_of_call(instruction)
        if keywords is not None:
            return [*[_POP] * unused, ("call", (count - unused, keywords))]
        return [*[_NULL] * (4 - count), ("swap", 2), _TUPLE, ("swap", 2), ("call_unpacked", None)]
    if name == "MAKE_FUNCTION":
        flags = [flag for flag in (8, 4, 2, 1) if code.require_arg() and code.arg & flag]
        return [("function", None), *[("attach", _FUNCTION_PARTS[flag]) for flag in flags]]
    # From Python 3.15 an iterator has an index above it, which stays null here.
    if name == "GET_ITER":
        return [_apply(iter, 0), *[_NULL] * code.stack_effect()]
    if name == "POP_ITER":
        return [_POP] * -code.stack_effect()
    if name == "FOR_ITER":
        return [("advance", None), ("leave_if_done", 1 + (VERSION >= (3, 15)))]
    if name == "SEND":  # nothing is ever sent but None, and that stands for the result too
        return [_POP, ("advance", None), ("end_if_done", VERSION < (3, 12))]
    if name == "END_SEND":
        return [*[_POP] * (1 - code.stack_effect()), _NONE]
    return [("unknown", name)]


def _handler(instruction: Instruction) -> Any:
    """A generator's own handlers are for StopIteration and `throw`, which cannot arise here."""
    handler = instruction.handler
    while handler and handler.target.name in ("CALL_INTRINSIC_1", "CLEANUP_THROW"):
        handler = handler.target.handler
    return handler


def _successors(instruction: Instruction) -> list[Instruction]:
    handler = _handler(instruction)
    found = [handler and handler.target, instruction.target, instruction.next]
    return [x for x in found if x is not None]


def _in_order(first: Instruction) -> list[Instruction]:
    """Reverse post-order."""
    order, seen, stack = [], {first}, [(first, iter(_successors(first)))]
    while stack:
        following = next((x for x in stack[-1][1] if x not in seen), None)
        if following is None:
            order.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, iter(_successors(following))))
    return order[::-1]


def _ops_of(code: types.CodeType) -> list[Op]:
    instructions = _in_order(flow.read(code)[1][0])
    spellings = [_spelt(instruction) or [("nothing", None)] for instruction in instructions]
    numbers, count = {}, 0
    for instruction, spelling in zip(instructions, spellings, strict=True):
        numbers[instruction], count = count, count + len(spelling)
    ops, line = list[Op](), code.co_firstlineno
    for instruction, spelling in zip(instructions, spellings, strict=True):
        line, entry = instruction.code.lineno or line, _handler(instruction)
        handler = entry and (numbers[entry.target], entry.depth, entry.pushes_position)
        guard = entry and instruction.guard
        is_guarded = bool(guard and guard.name != "CALL_INTRINSIC_1")
        for name, arg in spelling:
            jumps = instruction.target and name in (
                "jump",
                "branch",
                "leave_if_done",
                "end_if_done",
            )
            target = numbers[instruction.target] if instruction.target and jumps else -1
            ops.append(Op(name, arg, line, len(ops) + 1, target, handler, is_guarded))
        ops[-1].next = numbers[instruction.next] if instruction.next else -1
    return ops


def _routine(ops: list[Op]) -> Routine:
    sources: list[list[int]] = [[] for _ in ops]
    for number, op in enumerate(ops):
        for following in {op.next, op.target, op.handler[0] if op.handler else -1} - {-1}:
            sources[following].append(number)
    loops = {}
    for head, own in enumerate(sources):
        if closing := [source for source in own if source >= head]:
            loops[head] = _reaching(closing, sources, {head}) | {head}
    for number, (op, own) in enumerate(zip(ops, sources, strict=True)):
        op.joins = len(own) != 1 or any((number in x) != (own[0] in x) for x in loops.values())
    readers: dict[str, list[int]] = {}
    for number, op in enumerate(ops):
        if op.name in ("load", "take", "make_cell", "load_cell", "store_cell"):
            readers.setdefault(op.arg, []).append(number)
    for name, own in readers.items():
        stores = {n for n, op in enumerate(ops) if op.name == "store" and op.arg == name}
        for number in _reaching(own, sources, stores):
            ops[number].live |= {name}
    return Routine(ops, loops)


def _reaching(ends: list[int], sources: list[list[int]], barriers: set[int]) -> frozenset[int]:
    """The operations from which one of `ends` can be reached without passing a barrier."""
    found, pending = set[int](), list(ends)
    while pending:
        number = pending.pop()
        if number not in found and number not in barriers:
            found.add(number)
            pending += sources[number]
    return frozenset(found)


# Code objects that are equal may differ in their files, but no routine holds that.
_ROUTINES = weakref.WeakKeyDictionary[types.CodeType, Routine]()


def routine_of(code: types.CodeType) -> Routine:
    if (routine := _ROUTINES.get(code)) is None:
        routine = _ROUTINES[code] = _routine(_ops_of(code))
    return routine


def resolved(value: object) -> object:
    """The value of a global, which from Python 3.15 may be a lazy import."""
    is_lazy = type(value) is vars(types).get("LazyImportType")
    return value.resolve() if is_lazy else value  # type: ignore[attr-defined]
