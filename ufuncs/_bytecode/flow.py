"""A function's instructions in one form for all versions, with what is known before each."""

import enum
import sys
import types
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import bytecode as bc
from bytecode.instr import InstrLocation, TryBegin, TryEnd

VERSION = sys.version_info[:2]

_LOADS = {"LOAD_FAST_LOAD_FAST", "LOAD_FAST_BORROW_LOAD_FAST_BORROW"}
_PAIRS = dict.fromkeys(_LOADS, ("LOAD_FAST", "LOAD_FAST")) | {
    "STORE_FAST_LOAD_FAST": ("STORE_FAST", "LOAD_FAST"),
    "STORE_FAST_STORE_FAST": ("STORE_FAST", "STORE_FAST"),
}
_OPPOSITES = {"TRUE": "FALSE", "FALSE": "TRUE", "NONE": "NOT_NONE", "NOT_NONE": "NONE"}
_PUSHES = {"LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT"}
_PUSHES |= {"LOAD_GLOBAL", "LOAD_DEREF", "LOAD_CLOSURE", "PUSH_NULL"}
_CALLS = ("CALL", "CALL_KW", "CALL_FUNCTION_EX")


class Slot(enum.Enum):
    """What a place on the stack holds. Only an object can be shown to a hook."""

    OBJECT = enum.auto()
    NO_OBJECT = enum.auto()  # a null, or an index that is not boxed
    UNKNOWN = enum.auto()


class Handler(NamedTuple):
    target: "Instruction"
    depth: int
    pushes_position: bool


@dataclass(eq=False, slots=True)
class Instruction:
    code: Any  # a bytecode.Instr
    handler: Any = None  # a Handler, or None
    before: list[Any] = field(default_factory=list)  # what must come just before it
    on_jump: list[Any] = field(default_factory=list)  # what must stand where it jumps to
    next: "Instruction | None" = None
    target: "Instruction | None" = None
    sources: list["Instruction"] = field(default_factory=list)  # those that can come before it
    stack: tuple[Slot, ...] = ()
    bound: frozenset[str] = frozenset()  # the local variables that surely have a value
    maybe_bound: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        """As in the table of treatments, where an instruction that does many things has several."""
        name: str = self.code.name
        if name == "BINARY_OP" and bc.BinaryOp(self.code.arg).name == "SUBSCR":
            return "BINARY_SUBSCR"
        if name == "CALL_INTRINSIC_1" and self.code.arg.name.endswith(("POSITIVE", "TO_TUPLE")):
            return str(self.code.arg.name.removeprefix("INTRINSIC_"))
        return "BUILD_EMPTY_MAP" if name == "BUILD_MAP" and not self.code.arg else name

    @property
    def variable(self) -> str:
        return str(getattr(self.code.arg, "name", self.code.arg))

    @property
    def guard(self) -> "Instruction | None":
        """Where its `try` or `with` handles errors. A comprehension's own handler is neither."""
        handler = self.handler
        while handler and handler.target.name in ("SWAP", "CALL_INTRINSIC_1"):
            handler = handler.target.handler
        return handler.target if handler else None

    def successors(self) -> list["Instruction"]:
        found = [self.next, self.target, self.handler and self.handler.target]
        return [x for x in found if x is not None]


def subscript() -> Any:
    if VERSION >= (3, 14):
        return bc.Instr("BINARY_OP", bc.BinaryOp.SUBSCR)  # type: ignore[attr-defined, unused-ignore]
    return bc.Instr("BINARY_SUBSCR")


def jump_if(condition: str, label: bc.Label) -> Any:
    """It goes forwards."""
    return bc.Instr(f"POP_JUMP{'_FORWARD' * (VERSION < (3, 12))}_IF_{condition}", label)


def load_variable(variable: Any) -> Any:
    """A local variable, or the cell of one. It raises if there is nothing."""
    if isinstance(variable, str):
        return bc.Instr("LOAD_FAST" if VERSION < (3, 12) else "LOAD_FAST_CHECK", variable)
    return bc.Instr("LOAD_CLOSURE" if VERSION < (3, 13) else "LOAD_FAST_CHECK", variable)


def _counts_references(code: Any) -> bool:
    """From Python 3.14, ``x.resize(n)`` works only if nothing but its variable refers to `x`."""
    return VERSION >= (3, 14) and isinstance(code, bc.Instr) and code.arg == (True, "resize")


def _spelt_out(code: Any, following: Any) -> list[Any]:
    """Simpler instructions that do the same, and that own each reference on the stack.

    A callee then lies beside a null, where a hook can see and replace it.
    """
    name, arg, null = code.name, code.arg, bc.Instr("PUSH_NULL")
    if _counts_references(code) or (name == "LOAD_FAST_BORROW" and _counts_references(following)):
        return [code]
    if name in _PAIRS:
        return [x for pair in zip(_PAIRS[name], arg, strict=True) for x in [bc.Instr(*pair)]]
    if name == "LOAD_FAST_BORROW":
        return [bc.Instr("LOAD_FAST", arg)]
    if name == "RETURN_CONST":
        return [bc.Instr("LOAD_CONST", arg), bc.Instr("RETURN_VALUE")]
    if name in ("BINARY_SLICE", "STORE_SLICE"):
        use = subscript() if name == "BINARY_SLICE" else bc.Instr("STORE_SUBSCR")
        return [bc.Instr("BUILD_SLICE", 2), use]
    if name.startswith("POP_JUMP_BACKWARD_IF_"):
        past, opposite = bc.Label(), _OPPOSITES[name.partition("_IF_")[2]]
        return [jump_if(opposite, past), bc.Instr("JUMP_BACKWARD", arg), past]
    if name == "LOAD_METHOD":
        load = bc.Instr("LOAD_ATTR", arg)
    elif name in ("LOAD_ATTR", "LOAD_GLOBAL", "LOAD_SUPER_ATTR") and type(arg) is tuple and arg[0]:
        plain: Any = (False, *arg[1:])
        load = bc.Instr(name, plain)
    else:
        return [code]
    if VERSION >= (3, 13):
        return [load, null]
    return [null, load] if name == "LOAD_GLOBAL" else [load, null, bc.Instr("SWAP", 2)]


def _writable(location: Any) -> Any:
    """`bytecode` writes a broken line table for columns from 128 to 255 on one line."""
    if location and location.lineno == location.end_lineno and (location.end_col_offset or 0) > 127:
        return InstrLocation(location.lineno, location.lineno, None, None)
    return location


def read(code: types.CodeType) -> tuple[bc.Bytecode, list[Instruction]]:
    """The instructions that can be reached, in their order."""
    model = bc.Bytecode.from_code(code, conserve_exception_block_stackdepth=True)
    model.argnames = list(code.co_varnames)  # or their order, and so that of their ends, may change
    items, instructions = list[Any](model), list[Instruction]()
    positions: dict[bc.Label, int] = {}
    handler, before = None, list[Any]()
    for item, following in zip(items, [*items[1:], None], strict=True):
        if isinstance(item, TryBegin | TryEnd):
            handler = item if isinstance(item, TryBegin) else None
            continue
        for part in _spelt_out(item, following) if isinstance(item, bc.Instr) else [item]:
            if isinstance(part, bc.Label):
                positions[part] = len(instructions)
            elif part.name in ("KW_NAMES", "PRECALL"):
                before.append(part)
            else:
                part.location = _writable(item.location)
                instructions.append(Instruction(part, handler, before))
                before = []
    for position, instruction in enumerate(instructions):
        _link(instruction, position, instructions, positions)
    reached = _follow(instructions[0], code)
    return model, [instruction for instruction in instructions if instruction in reached]


def _link(
    instruction: Instruction, position: int, every: list[Instruction], labels: dict[bc.Label, int]
) -> None:
    if not instruction.code.is_final():
        instruction.next = every[position + 1]
    if entry := instruction.handler:
        target = every[labels[entry.target]]
        instruction.handler = Handler(target, entry.stack_depth, entry.push_lasti)
    if instruction.code.has_jump():
        start = stop = labels[instruction.code.arg]
        if instruction.name == "FOR_ITER":  # it counts on what follows its target, and skips some
            stop += 0 if VERSION < (3, 12) else 1 if VERSION < (3, 13) else 2
        instruction.on_jump, instruction.target = [x.code for x in every[start:stop]], every[stop]


def _follow(first: Instruction, code: types.CodeType) -> set[Instruction]:
    """Give each instruction what holds on every way to it."""
    count = code.co_argcount + code.co_kwonlyargcount + (code.co_flags & 12).bit_count()
    first.bound = first.maybe_bound = frozenset([*code.co_varnames[:count], *code.co_freevars])
    reached, pending = {first}, [first]
    while pending:
        source = pending.pop()
        for reader, stack, bound, maybe_bound in _outcomes(source):
            if source not in reader.sources:
                reader.sources.append(source)
            if reader in reached:
                pairs = zip(stack, reader.stack, strict=True)
                stack = tuple([own if own is other else Slot.UNKNOWN for own, other in pairs])
                bound, maybe_bound = bound & reader.bound, maybe_bound | reader.maybe_bound
                if (stack, bound, maybe_bound) == (reader.stack, reader.bound, reader.maybe_bound):
                    continue
            reader.stack, reader.bound, reader.maybe_bound = stack, bound, maybe_bound
            reached.add(reader)
            pending.append(reader)
    return reached


def _outcomes(
    source: Instruction,
) -> Iterator[tuple[Instruction, tuple[Slot, ...], frozenset[str], frozenset[str]]]:
    name, bound, maybe_bound = source.name, source.bound, source.maybe_bound
    if source.handler and len(source.stack) < source.handler.depth:
        # Python 3.15 also covers a generator's last instructions, which cannot raise.
        source.handler = None
    if handler := source.handler:
        pushed = (Slot.NO_OBJECT,) * handler.pushes_position + (Slot.OBJECT,)
        yield handler.target, source.stack[: handler.depth] + pushed, bound, maybe_bound
    if name in ("STORE_FAST", "MAKE_CELL", "DELETE_FAST", "LOAD_FAST_AND_CLEAR"):
        own = {source.variable}
        is_sure = name == "MAKE_CELL" or (name == "STORE_FAST" and source.stack[-1] is Slot.OBJECT)
        bound = bound | own if is_sure else bound - own
        maybe_bound = maybe_bound | own if is_sure or name == "STORE_FAST" else maybe_bound - own
    if source.next:
        yield source.next, _stack_after(source, False), bound, maybe_bound
    if source.target:
        yield source.target, _stack_after(source, True), bound, maybe_bound


def _stack_after(instruction: Instruction, jumps: bool) -> tuple[Slot, ...]:
    name, code, stack = instruction.name, instruction.code, list(instruction.stack)
    if name == "SWAP":
        stack[-1], stack[-code.arg] = stack[-code.arg], stack[-1]
        return tuple(stack)
    if name == "COPY":
        return (*stack, stack[-code.arg])
    others = [*instruction.before, *(instruction.on_jump if jumps else ())]
    effect = code.stack_effect(jumps) + sum(other.stack_effect() for other in others)
    effect = 1 if name == "RETURN_GENERATOR" else effect  # what is sent to it at first
    stack = (stack + [Slot.OBJECT] * effect)[: len(stack) + effect]
    if name in _CALLS:
        stack[-1] = Slot.OBJECT
    elif name == "PUSH_NULL" or (name == "GET_ITER" and effect):
        stack[-1] = Slot.NO_OBJECT
    elif name in ("LOAD_SPECIAL", "LOAD_FAST_AND_CLEAR") or _counts_references(code):
        stack[-1] = Slot.UNKNOWN
    return tuple(stack)


def producer(instruction: Instruction, place: int) -> Instruction | None:
    """What has put the value at this depth on the stack, if one way leads here from there.

    It may also be a later instruction that only might have replaced the value.
    """
    position = len(instruction.stack) - place
    while len(instruction.sources) == 1 and instruction.sources[0].next is instruction:
        [source] = instruction.sources
        before, after = len(source.stack), len(instruction.stack)
        if source.name == "SWAP":
            pair = {before - 1: before - source.code.arg, before - source.code.arg: before - 1}
            position = pair.get(position, position)
        elif source.name in _PUSHES:
            if position >= before:
                return source
        elif position >= min(before, after) - 1 or source.name == "STORE_FAST":
            return source
        instruction = source
    return None


def operands_of_call(instruction: Instruction) -> tuple[int, int, tuple[str, ...] | None]:
    """How many places it takes, how many of the top ones hold no argument, and its keywords.

    The keywords are None if the arguments come as a tuple and perhaps a dict.
    """
    code = instruction.code
    if code.name == "CALL_FUNCTION_EX":
        return 4 if VERSION >= (3, 14) else 3 + (code.arg & 1), 0, None
    if code.name == "CALL_KW":
        [names] = instruction.sources
        return code.arg + 3, 1, names.code.arg
    keywords = [x.arg for x in instruction.before if x.name == "KW_NAMES"]
    return code.arg + 2, 0, keywords[0] if keywords else ()


def body_of_loop(jump: Instruction) -> set[Instruction]:
    """Of the loop that a backward jump closes. Empty if that only leads back from a handler."""
    head = jump.target
    assert head is not None
    closing = [x for x in head.sources if x.name == "JUMP_BACKWARD"]
    body, pending = {head}, closing
    while pending:
        instruction = pending.pop()
        if instruction not in body:
            if not instruction.sources:
                return set()
            body.add(instruction)
            pending += instruction.sources
    return body
