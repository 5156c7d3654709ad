"""Writes a copy of a function's code that shows its instructions to hooks.

A hook is a constant that the code subscripts with its operand, or with a tuple of copies of them.
Afterwards the original instruction runs, so frames, line numbers and errors stay Python's own.
"""

import inspect
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import bytecode as bc
from bytecode.instr import CellVar, FreeVar, TryBegin, TryEnd

from ufuncs._bytecode import HookRequest, Treatment, flow
from ufuncs._bytecode.flow import Handler, Instruction, Slot

MakeHook = Callable[[HookRequest], object]
Cover = tuple[bc.Label, int, bool] | None  # a handler's label and depth, and if it gets a position

_BINARY = {"BINARY_OP", "COMPARE_OP", "CONTAINS_OP", "IS_OP", "BINARY_SUBSCR"}
_KEEPING_LOADS = {"LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_CONST", "LOAD_SMALL_INT"}
_KEEPING_LOADS |= {"LOAD_COMMON_CONSTANT", "RETURN_GENERATOR"}
_MAY_RAISE = {"LOAD_DEREF", "LOAD_FAST_CHECK", "LOAD_GLOBAL"}
_CONSUMERS = ("sum", "tuple", "list", "any", "all")
_SPARE_DEPTH = 5  # for a hook, its operands and a list of variables


def instrumented(
    code: types.CodeType, treatments: Mapping[str, Treatment], make_hook: MakeHook
) -> types.CodeType:
    """An instruction that `treatments` does not name gets a barrier."""
    model, instructions = flow.read(code)
    writer = _Writer(code, instructions, treatments, make_hook)
    model[:] = writer.write()
    depth = 2 * max(len(instruction.stack) for instruction in instructions) + _SPARE_DEPTH
    return model.to_code(stacksize=depth, compute_exception_stack_depths=False)


def _operator_of(instruction: Instruction) -> str:
    """As in "ADD", "INPLACE_ADD", "LT" or "NEGATIVE". "LT_CAST" also takes the result's truth."""
    code = instruction.code
    if code.name in ("BINARY_OP", "COMPARE_OP"):
        return str((bc.BinaryOp if code.name == "BINARY_OP" else bc.Compare)(code.arg).name)
    return instruction.name.removeprefix("UNARY_")


def _leaves_guard(source: Instruction, target: Instruction) -> bool:
    """If so, a barrier must come while the handler of `source` would get its exceptions."""
    fits = not source.handler or source.handler.depth <= len(target.stack)
    return target.guard is not source.guard and fits


def _is_local(instruction: Instruction, place: int) -> bool:
    source = flow.producer(instruction, place)
    if instruction.name == "CALL":
        source = flow.producer(source, 1) if source and source.name == "LOAD_ATTR" else None
    return source is not None and source.name in ("LOAD_FAST", "LOAD_FAST_CHECK")


def _is_consumed(call: Instruction) -> bool:
    outer = call.next
    if outer is None or outer.name != "CALL" or outer.code.arg != 1:
        return False
    source = flow.producer(outer, 3 if outer.stack[-3] is Slot.OBJECT else 2)
    return source is not None and source.name == "LOAD_GLOBAL" and source.code.arg[1] in _CONSUMERS


def _operands_are_kept(instruction: Instruction, count: int) -> bool:
    """Whether they have just been loaded from variables or constants, which still hold them."""
    for _ in range(count):
        if len(instruction.sources) != 1 or instruction.sources[0].name not in _KEEPING_LOADS:
            return False
        if instruction.sources[0].next is not instruction:
            return False
        [instruction] = instruction.sources
    return True


class _Writer:
    def __init__(
        self,
        code: types.CodeType,
        instructions: list[Instruction],
        treatments: Mapping[str, Treatment],
        make_hook: MakeHook,
    ) -> None:
        self._code, self._instructions = code, instructions
        self._treatments, self._make_hook = treatments, make_hook
        self._labels = {instruction: bc.Label() for instruction in instructions}
        self._plain_loops: dict[Instruction, bc.Label] = {}  # by their heads
        self._unwinders: dict[tuple[Handler | None, int], Cover] = {}
        self._asides: list[Callable[[], None]] = []  # each writes code that is off the main way
        self._written: list[tuple[Any, Cover]] = []
        self._cover: Cover = None
        self._source = instructions[0]

    def write(self) -> list[Any]:
        for instruction in self._instructions:
            self._begin(instruction, self._labels[instruction])
            self._write_hooked(instruction)
        while self._asides:
            self._asides.pop(0)()
        return _with_handlers(self._written)

    def _begin(self, source: Instruction, label: bc.Label) -> None:
        self._source, self._cover = source, self._cover_of(source.handler, self._labels)
        self._written.append((label, None))

    def _aside(self, write: Callable[[], object]) -> bc.Label:
        label, source = bc.Label(), self._source

        def aside() -> None:
            self._begin(source, label)
            write()

        self._asides.append(aside)
        return label

    def _detour(self, codes: Sequence[Any], label: bc.Label) -> bc.Label:
        """Some instructions off the main way, which then lead to `label`."""
        return self._aside(lambda: self._put(*codes, ("JUMP_FORWARD", label)))

    def _put(self, *codes: Any) -> None:
        """Each is a label, an instruction, or the name and argument of one."""
        for code in codes:
            code = bc.Instr(*code) if type(code) is tuple else code
            if not isinstance(code, bc.Label):
                code.location = self._source.code.location
            self._written.append((code, self._cover))

    def _jump(self, label: bc.Label) -> None:
        self._put(("JUMP_FORWARD", label))  # until its direction is known

    def _cover_of(self, handler: Handler | None, labels: Mapping[Instruction, bc.Label]) -> Cover:
        return handler and (labels[handler.target], handler.depth, handler.pushes_position)

    def _push_hook(self, treatment: Treatment, detail: object = None) -> None:
        source = self._source
        request = HookRequest(treatment, source.code.lineno or self._code.co_firstlineno, detail)
        if treatment is Treatment.STORE:
            request = request._replace(is_local=_is_local(source, 2))
        elif treatment is Treatment.CALL and source.name == "CALL":
            callee = source.code.arg + 1 + (source.stack[-source.code.arg - 2] is Slot.OBJECT)
            request = request._replace(
                is_local=_is_local(source, callee), is_consumed=_is_consumed(source)
            )
            if source.next and source.next.name == "UNPACK_SEQUENCE":
                request = request._replace(unpacked=source.next.code.arg)
        self._put(("LOAD_CONST", self._make_hook(request)))

    def _ask(self, treatment: Treatment, places: Sequence[int] = (), detail: object = None) -> None:
        """Push a hook's answer about the values at these depths, where 1 is the top."""
        self._push_hook(treatment, detail)
        for copied, place in enumerate(places):
            self._put(("COPY", place + copied + 1))
        if len(places) != 1 or treatment is Treatment.CALL:
            self._put(("BUILD_TUPLE", len(places)))
        self._put(flow.subscript())

    def _barrier(self, reason: str) -> None:
        self._ask(Treatment.BARRIER, (), reason)
        self._put(("POP_TOP",))

    def _cover_unwinding(self, operands: int) -> None:
        """An exception drops what is on the stack and starts handlers, so a barrier comes first."""
        handler, depth = self._source.handler, len(self._source.stack) - operands
        if handler or depth:
            key = handler, max(depth, handler.depth if handler else 0)
            if key not in self._unwinders:
                self._unwinders[key] = self._aside(self._write_unwinder), key[1], True
            self._cover = self._unwinders[key]

    def _write_unwinder(self) -> None:
        self._barrier("an exception was raised")
        self._put(("RERAISE", 1))

    def _write_hooked(self, instruction: Instruction) -> None:
        name, after, done = instruction.name, instruction.next, bc.Label()
        treatment = self._treatments.get(name, Treatment.BARRIER)
        leaves_guard = after is not None and _leaves_guard(instruction, after)
        if leaves_guard and name == "SWAP":  # after it, the handler would not find its stack
            self._barrier("a `try` or `with` begins or ends")
        if treatment is Treatment.HARMLESS:
            is_unbound = name == "LOAD_FAST" and instruction.variable not in instruction.bound
            if is_unbound or name in _MAY_RAISE:
                self._cover_unwinding(0)
        elif treatment is Treatment.REBIND:
            self._write_rebinding(instruction)
        elif treatment is Treatment.RETURN:
            self._write_return(instruction)
        elif treatment is Treatment.CELL:
            self._push_hook(treatment)
            self._put(flow.load_variable(instruction.code.arg), flow.subscript(), ("POP_TOP",))
        elif treatment is Treatment.YIELD:
            self._ask(treatment)
            self._put(("POP_TOP",))
        elif treatment is Treatment.ROUND:
            self._write_round(instruction)
        elif treatment in (Treatment.BARRIER, Treatment.REPLACED):
            self._barrier(name)
        else:
            self._write_shown(instruction, treatment, done)
        self._write_original(instruction, self._edge)
        self._put(done)
        if leaves_guard and name != "SWAP":
            self._cover = self._cover_of(instruction.handler, self._labels)
            self._barrier("a `try` or `with` begins or ends")

    def _edge(self, target: Instruction) -> bc.Label:
        """Where the current instruction jumps to, on its way to `target`."""
        source = self._source
        if not _leaves_guard(source, target):
            return self._labels[target]

        def write() -> None:
            self._barrier("a `try` or `with` begins or ends")
            is_round = source.name == "JUMP_BACKWARD"
            self._put(("JUMP_BACKWARD" if is_round else "JUMP_FORWARD", self._labels[target]))

        return self._aside(write)

    def _write_original(
        self, instruction: Instruction, label_of: Callable[[Instruction], bc.Label]
    ) -> None:
        code = instruction.code.copy()
        if instruction.target:
            label = label_of(instruction.target)
            if not code.is_uncond_jump():  # it can only go forwards
                on_jump = [x.copy() for x in instruction.on_jump]
                code.arg = self._detour(on_jump, label)
            else:
                code.arg = label
        self._put(*[x.copy() for x in instruction.before], code)

    def _write_shown(self, instruction: Instruction, treatment: Treatment, done: bc.Label) -> None:
        """If the hook gives a result, the code goes on at `done`, past the instruction."""
        name, skipped = instruction.name, 0
        detail: object = None
        count = 3 if treatment is Treatment.STORE else 2 if name in _BINARY else 1
        if treatment is Treatment.CALL:
            count, skipped, detail = flow.operands_of_call(instruction)
        elif treatment in (Treatment.ATTRIBUTE, Treatment.GLOBAL):
            arg = instruction.code.arg
            count, detail = int(name == "LOAD_ATTR"), arg[-1] if type(arg) is tuple else arg
        elif treatment is Treatment.OPERATOR:
            detail = _operator_of(instruction)
        elif treatment is Treatment.KEYS:  # the dict of MAP_ADD lies deeper
            detail, arg = name == "MAP_ADD", instruction.code.arg
            count = arg + 2 if detail else 2 * arg
        elif treatment is Treatment.DROP:
            detail = name == "IS_OP"
        if name in ("FOR_ITER", "POP_ITER") and flow.VERSION >= (3, 15):
            count = 2
        if treatment is Treatment.DROP and _operands_are_kept(instruction, count):
            return
        slots = {place: instruction.stack[-place] for place in range(count, skipped, -1)}
        places = [place for place, slot in slots.items() if slot is Slot.OBJECT]
        if Slot.UNKNOWN in slots.values():
            return self._barrier(name)
        if not places and count:
            return
        self._cover_unwinding(count)
        self._ask(treatment, places, detail)
        if treatment is Treatment.CALL:  # the answer is another callee, or None
            same = bc.Label()
            self._put(("COPY", 1), flow.jump_if("NONE", same), ("SWAP", places[0] + 1), same)
        elif treatment in (Treatment.OPERATOR, Treatment.SUBSCRIPT, Treatment.STORE):
            drops = [("POP_TOP",)] * (count + (treatment is Treatment.STORE))
            taken = self._detour([("SWAP", count + 1), *drops], done)
            self._put(("COPY", 1), flow.jump_if("NOT_NONE", taken))
        self._put(("POP_TOP",))

    def _show_variables(self, variables: Iterable[Any]) -> None:
        """Show their values to a hook, if work waits. A variable may turn out to have none."""
        source, past = self._source, bc.Label()
        self._ask(Treatment.REBIND)
        self._put(flow.jump_if("FALSE", past))
        self._push_hook(Treatment.RETURN)
        self._put(("BUILD_LIST", 0))
        for variable in variables:
            cover, loaded = self._cover, bc.Label()
            if getattr(variable, "name", variable) not in source.bound:
                self._cover = self._detour([("POP_TOP",)], loaded), len(source.stack) + 2, False
            self._put(flow.load_variable(variable))
            self._cover = cover
            self._put(("LIST_APPEND", 1), loaded)
        self._put(flow.subscript(), ("POP_TOP",), past)

    def _write_rebinding(self, instruction: Instruction) -> None:
        if instruction.variable in instruction.bound:
            self._push_hook(Treatment.REBIND)
            self._put(flow.load_variable(instruction.code.arg), flow.subscript(), ("POP_TOP",))
        elif instruction.variable in instruction.maybe_bound:
            self._show_variables([instruction.code.arg])
        if instruction.name == "DELETE_FAST":
            self._cover_unwinding(0)

    def _write_return(self, instruction: Instruction) -> None:
        """A free variable's cell comes twice, since the function that has it may end here too."""
        code = self._code
        variables: list[Any] = [x for x in code.co_varnames if x not in code.co_cellvars]
        variables += [*map(CellVar, code.co_cellvars), *map(FreeVar, 2 * code.co_freevars)]
        if bound := [x for x in variables if getattr(x, "name", x) in instruction.maybe_bound]:
            self._show_variables(bound)
        if code.co_flags & inspect.CO_GENERATOR:
            self._ask(Treatment.YIELD)
            self._put(("POP_TOP",))

    def _write_round(self, jump: Instruction) -> None:
        """A loop that records nothing goes on in a copy that has no hooks."""
        head = jump.target
        assert head is not None
        self._cover_unwinding(0)
        self._ask(Treatment.ROUND)
        if head not in self._plain_loops and (body := flow.body_of_loop(jump)):
            self._plain_loops[head] = self._aside(lambda: self._write_plain_loop(head, body))
        if head in self._plain_loops:
            self._put(flow.jump_if("TRUE", self._plain_loops[head]))
        else:
            self._put(("POP_TOP",))

    def _write_plain_loop(self, head: Instruction, body: set[Instruction]) -> None:
        """Every way out of it leads back to the code that has hooks."""
        labels = self._labels | {instruction: bc.Label() for instruction in body}
        self._jump(labels[head])
        for instruction in filter(body.__contains__, self._instructions):
            self._begin(instruction, labels[instruction])
            self._cover = self._cover_of(instruction.handler, labels)
            self._write_original(instruction, labels.__getitem__)
            if instruction.next and instruction.next not in body:
                self._jump(labels[instruction.next])


def _with_handlers(written: list[tuple[Any, Cover]]) -> list[Any]:
    """Mark the ranges of the handlers, and turn each unconditional jump the right way."""
    used = {code.arg for code, _ in written if isinstance(code, bc.Instr) and code.has_jump()}
    used |= {cover[0] for _, cover in written if cover}
    items, passed = list[Any](), set[bc.Label]()
    entry, current = None, None
    for code, cover in written:
        if isinstance(code, bc.Label):
            passed.add(code)
            items += [code] * (code in used)
            continue
        if cover != current:
            items += [TryEnd(entry)] if entry else []
            entry, current = cover and TryBegin(cover[0], cover[2], cover[1]), cover
            items += [entry] if entry else []
        if code.is_uncond_jump():
            is_round = code.name == "JUMP_BACKWARD"  # which must look for signals
            back = "JUMP_BACKWARD" if is_round else "JUMP_BACKWARD_NO_INTERRUPT"
            code.set(back if code.arg in passed else "JUMP_FORWARD", code.arg)
        items.append(code)
    return [*items, TryEnd(entry)] if entry else items
