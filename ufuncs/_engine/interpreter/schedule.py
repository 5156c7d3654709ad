"""Turns a program into the stages, steps and places of the interpreter: see interpreter/program.h."""

from collections import defaultdict
from typing import Any, NamedTuple

from ufuncs._core import engine, targets
from ufuncs._engine import passes
from ufuncs._engine.interpreter.shortcuts import Run, Step, with_shortcuts
from ufuncs._engine.interpreter.stages import (
    in_stages,
    is_call,
    is_narrowing,
    keeps_accumulator,
    lane_bytes,
    with_copies,
)
from ufuncs._engine.ir.program import SIZE, Node, Program, errors_of
from ufuncs._operations import FLOAT_ERRORS, OPERATIONS

_TYPE = {name: number for number, name in enumerate(targets.TYPES)}
_CALL_COST = {"numpy": 32, "loop": 12, "lookup": 16}  # in steps


class Place(NamedTuple):
    kind: str  # "operand", "pass", "block" or "value"
    size: int
    value: int = 0


class Stage(NamedTuple):
    kind: str  # "steps", "loop", "numpy" or "lookup"
    muted: int
    detail: tuple[Any, ...]
    inputs: tuple[int, ...] = ()
    outputs: tuple[int, ...] = ()


def compile_program(program: Program) -> engine.Code:
    for run_pass in passes.FOR_CPU:
        program = run_pass(program)
    return engine.Code(Schedule(program))


class Schedule:
    """The attributes are what `engine.Code` loads."""

    def __init__(self, program: Program) -> None:
        nodes, outputs = with_copies(program)
        self._nodes = nodes
        self._users: list[list[int]] = [[] for _ in nodes]
        for number, node in enumerate(nodes):
            for arg in set(node.args):
                self._users[arg].append(number)

        self.nin, self.nout = len(program.inputs), len(outputs)
        types = [*program.inputs, *(nodes[number].type for number in outputs)]
        self.places = [Place("operand", SIZE[type_]) for type_ in types]
        self.stages: list[Stage] = []
        self.writes_last, self.may_raise, self.float_errors = True, False, 0
        self.may_report = any(
            errors_of(node, nodes) & FLOAT_ERRORS & ~node.muted
            for node in nodes
            if node.op != "resize"
        )
        self._cost = 2 * sum(place.size for place in self.places)
        self._home: dict[int, int] = {
            n: node.detail for n, node in enumerate(nodes) if node.op == "input"
        }
        self._home |= {number: self.nin + position for position, number in enumerate(outputs)}
        self._free: dict[Place, list[int]] = defaultdict(list)
        self._unread = [len(users) for users in self._users]
        self._has_written = False
        self._passes: list[list[Step]] = []  # each stage's steps

        for stage in in_stages(nodes, self._users):
            # A block is reused only by a later stage, since other passes have yet to read it.
            self._finished: list[int] = []
            if is_call(nodes[stage[0]]):
                self._add_call(stage)
            else:
                self._add_steps(stage)
            for place in self._finished:
                self._free[self.places[place]].append(place)

        lanes = [stage.detail[1] for stage in self.stages if stage.kind == "steps"]
        self.widest_value = max([1, *lanes, *(place.size for place in self.places)])
        self.narrowest_lane = min(lanes, default=self.widest_value)
        self.may_report |= bool(self.float_errors)
        self.work = max(self._cost // 6, 1)
        self._finish_passes(lanes)

    def _finish_passes(self, lanes: list[int]) -> None:
        """Also spreads the operands' prefetches over the longest stage, to avoid a burst."""
        passing = {number for number, place in enumerate(self.places) if place.kind == "pass"}
        self.passes: list[list[Run]] = [with_shortcuts(steps, passing) for steps in self._passes]
        count = self.nin + self.nout
        if lanes:
            runs, width = max(zip(self.passes, lanes, strict=True), key=lambda x: len(x[0]) * x[1])
            length = len(runs) - 1
            for place in reversed(range(count)):
                types = _TYPE[f"u{width}"], _TYPE[f"u{self.places[place].size}"]
                prefetch = Step(engine.MOVES["prefetch"], *types, (("memory", place),))
                runs.insert(place * length // count, prefetch)
        # Each stage has room for its steps in longhand, and for the prefetches.
        self.step_count, passes = 0, zip(self._passes, self.passes, strict=True)
        for number, stage in enumerate(self.stages):
            if stage.kind == "steps":
                self.stages[number] = stage._replace(detail=(self.step_count, stage.detail[1]))
                steps, own = next(passes)
                self.step_count += len(steps) + count * (own is runs)

    def _new_place(self, place: Place) -> int:
        if self._free[place]:
            return self._free[place].pop()
        self.places.append(place)
        return len(self.places) - 1

    def _write(self, number: int, kind: str) -> int:
        if number not in self._home:
            size = SIZE[self._nodes[number].type] if kind == "block" else 1
            self._home[number] = self._new_place(Place(kind, size))
        elif self._home[number] < self.nin + self.nout:
            self._has_written = True
        return self._home[number]

    def _read(self, number: int) -> int:
        if self._has_written and self._home[number] < self.nin:
            self.writes_last = False
        return self._home[number]

    def _release(self, node: Node) -> None:
        for arg in set(node.args):
            self._unread[arg] -= 1
            place = self._home.get(arg)
            if place is None or self._unread[arg]:
                continue
            if self.places[place].kind == "pass":
                self._free[self.places[place]].append(place)
            elif self.places[place].kind == "block":
                self._finished.append(place)

    def _add_call(self, stage: list[int]) -> None:
        node = self._nodes[stage[0]]
        inputs = tuple(
            self._new_place(Place("value", SIZE[x.type], x.detail % 2**64))
            if (x := self._nodes[arg]).op == "constant"
            else self._read(arg)
            for arg in node.args
        )
        stage.sort(key=lambda number: self._nodes[number].op)  # a quotient before its remainder
        outputs = [self._write(number, "block") for number in stage]
        detail: tuple[Any, ...]
        if node.op == "call":
            kind, detail = "numpy", (node.detail.ufunc, node.detail.types)
            used = {
                self._nodes[n].detail.result: place for n, place in zip(stage, outputs, strict=True)
            }
            outputs = [
                used[result] if result in used else self._new_place(Place("block", SIZE[type_]))
                for result, type_ in enumerate(node.detail.results)
            ]
            self.may_raise |= node.detail.may_raise
            self.float_errors = FLOAT_ERRORS
        elif node.op == "lookup":
            kind, detail = "lookup", (node.detail,)
        else:
            operation = OPERATIONS["divmod" if len(stage) == 2 else node.op]
            kind, detail = "loop", (operation.code, _TYPE[node.type])
        if node.type[0] == "f" and kind == "loop":
            self.float_errors = FLOAT_ERRORS
        self.stages.append(Stage(kind, node.muted, detail, inputs, tuple(outputs)))
        self._cost += _CALL_COST[kind] * max(self.places[p].size for p in (*inputs, *outputs))
        for number in stage:
            self._release(self._nodes[number])

    def _move(self, move: str, type_: str, stored: str, origin: str, value: int) -> None:
        self._passes[-1].append(
            Step(engine.MOVES[move], _TYPE[type_], _TYPE[stored], ((origin, value),))
        )

    def _source(self, number: int) -> tuple[str, int]:
        node = self._nodes[number]
        if node.op == "constant":
            return "immediate", node.detail % 2**64
        return "memory", self._read(number)

    def _add_steps(self, stage: list[int]) -> None:
        nodes, members = self._nodes, set(stage)
        width, held = lane_bytes(nodes[stage[0]]), None
        bits = f"u{width}"
        self.stages.append(Stage("steps", nodes[stage[0]].muted, (0, width)))
        self._passes.append([])
        for position, number in enumerate(stage):
            node = nodes[number]
            if node.op == "resize" and not is_narrowing(node):
                self._move("load", node.type, node.detail, *self._source(node.args[0]))
            else:
                if held not in node.args:
                    held = next((a for a in node.args if nodes[a].op != "constant"), node.args[0])
                    self._move("load", bits, bits, *self._source(held))
                self._add_step(number, node.args.index(held))
            if "f" in (node.type[0], node.op == "resize" and node.detail[0]):
                self.float_errors |= FLOAT_ERRORS if node.op == "resize" else errors_of(node, nodes)
            self._release(node)
            if keeps_accumulator(node):
                continue
            held, users, served = number, self._users[number], set()
            for later in stage[position + 1 : position + 1 + len(users)]:
                if nodes[later].args.count(number) == 1:
                    served.add(later)
                if later not in served or not keeps_accumulator(nodes[later]):
                    break
            if number in self._home or not served.issuperset(users):
                place = self._write(number, "pass" if members.issuperset(users) else "block")
                self._move("store", bits, bits, "memory", place)
        self._move("return", bits, bits, "accumulator", 0)

    def _add_step(self, number: int, held_at: int) -> None:
        node = self._nodes[number]
        self._cost += lane_bytes(node) * (OPERATIONS[node.op].cost if node.op in OPERATIONS else 1)
        if node.op == "resize":
            self._move("store", node.detail, node.type, "memory", self._write(number, "block"))
        elif node.op == "signal":
            self._move("signal", node.type, node.type, "immediate", node.detail)
        elif node.op != "copy":
            operation, type_ = OPERATIONS[node.op], node.type
            operands = [
                ("accumulator", 0) if position == held_at else self._source(arg)
                for position, arg in enumerate(node.args)
            ]
            if type_ not in operation.types:  # `where` only moves bits
                type_ = f"u{type_[1]}"
            if held_at and "commutes" in operation.facts and type_[0] != "f":
                operands.reverse()
            if node.op in ("quotient_by", "remainder_by"):
                operands[1] = ("divisor", operands[1][1])
            self._passes[-1].append(Step(operation.code, _TYPE[type_], 0, tuple(operands)))
