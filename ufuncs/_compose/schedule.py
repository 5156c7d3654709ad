"""Turns a program into the stages, steps and places of the interpreter: see loop/program.h."""

import heapq
from collections import defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

from ufuncs._compose import passes
from ufuncs._compose.program import SIZE, Node, Program, errors_of
from ufuncs._core import engine, targets
from ufuncs._operations import FLOAT_ERRORS, OPERATIONS

_TYPE = {name: number for number, name in enumerate(targets.TYPES)}
_CALL_COST = {"numpy": 32, "loop": 12, "lookup": 16}  # in steps


class Place(NamedTuple):
    kind: str  # "operand", "pass", "block" or "value"
    size: int
    value: int = 0


class Step(NamedTuple):
    op: int
    type: int
    stored: int
    operands: tuple[tuple[str, int], ...]  # each one's origin, and its place or value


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


def _is_call(node: Node) -> bool:
    return node.op in ("call", "lookup") or (
        node.op in OPERATIONS and "steps" not in OPERATIONS[node.op].facts
    )


def _lane_bytes(node: Node) -> int:
    return max(SIZE[node.type], SIZE[node.detail]) if node.op == "resize" else SIZE[node.type]


def _is_narrowing(node: Node) -> bool:
    return node.op == "resize" and SIZE[node.type] < SIZE[node.detail]


def _stage_key(node: Node) -> Hashable:
    """Nodes with equal keys can share a stage. One call gives a quotient and its remainder."""
    if not _is_call(node):
        return _lane_bytes(node), node.muted
    if node.op == "call":
        return node.detail._replace(result=0), node.args, node.muted
    both = node.op in ("floor_divide", "remainder")
    return "divmod" if both else node.op, node.type, node.args, node.detail, node.muted


def _with_copies(program: Program) -> tuple[list[Node], list[int]]:
    """Gives each output a node of its own, and a block of elements to each reader that needs one."""
    nodes, outputs = list(program.nodes), list[int]()

    def copy_of(number: int) -> int:
        size = SIZE[nodes[number].type]
        nodes.append(Node("copy", f"u{size}", (number,)))
        return len(nodes) - 1

    for number, node in enumerate(program.nodes):
        if node.op in ("resize", "lookup") and nodes[node.args[0]].op == "constant":
            nodes[number] = node._replace(args=(copy_of(node.args[0]),))
    for number in program.outputs:
        outputs.append(copy_of(number) if number in outputs or not nodes[number].args else number)
    return nodes, outputs


def _in_stages(nodes: list[Node], users: list[list[int]]) -> list[list[int]]:
    """A stage takes every node that is ready for it, and first one that uses the accumulator."""
    keys = [_stage_key(node) for node in nodes]
    missing = [len({a for a in node.args if nodes[a].args}) for node in nodes]
    ready: dict[Hashable, list[int]] = defaultdict(list)
    for number, node in enumerate(nodes):
        if node.args and not missing[number]:
            ready[keys[number]].append(number)
    stages = []
    while ready:
        key = min(ready, key=lambda key: ready[key][0])
        waiting, stage = ready[key], list[int]()
        following = None
        while waiting or following is not None:
            number = heapq.heappop(waiting) if following is None else following
            stage.append(number)
            following = None
            for user in users[number]:
                missing[user] -= 1
                if missing[user]:
                    continue
                if following is None and keys[user] == key:
                    following = user
                else:
                    heapq.heappush(ready[keys[user]], user)
        del ready[key]
        stages.append(stage)
    return stages


class Schedule:
    """The attributes are what `engine.Code` loads."""

    def __init__(self, program: Program) -> None:
        nodes, outputs = _with_copies(program)
        self._nodes = nodes
        self._users: list[list[int]] = [[] for _ in nodes]
        for number, node in enumerate(nodes):
            for arg in set(node.args):
                self._users[arg].append(number)

        self.nin, self.nout = len(program.inputs), len(outputs)
        types = [*program.inputs, *(nodes[number].type for number in outputs)]
        self.places = [Place("operand", SIZE[type_]) for type_ in types]
        self.steps: list[Step] = []
        self.stages: list[Stage] = []
        self.writes_last, self.may_raise, self.float_errors = True, False, 0
        self._cost = 2 * sum(place.size for place in self.places)
        self._home = {n: node.detail for n, node in enumerate(nodes) if node.op == "input"}
        self._home |= {number: self.nin + position for position, number in enumerate(outputs)}
        self._free: dict[Place, list[int]] = defaultdict(list)
        self._unread = [len(users) for users in self._users]
        self._has_written = False

        for stage in _in_stages(nodes, self._users):
            # A block is reused only by a later stage, since other passes have yet to read it.
            self._finished: list[int] = []
            if _is_call(nodes[stage[0]]):
                self._add_call(stage)
            else:
                self._add_steps(stage)
            for place in self._finished:
                self._free[self.places[place]].append(place)

        lanes = [stage.detail[1] for stage in self.stages if stage.kind == "steps"]
        self.widest_value = max(*lanes, *(place.size for place in self.places), 1)
        self.narrowest_lane = min(lanes, default=self.widest_value)
        self.work = max(self._cost // 6, 1)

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
        self.steps.append(Step(engine.MOVES[move], _TYPE[type_], _TYPE[stored], ((origin, value),)))

    def _source(self, number: int) -> tuple[str, int]:
        node = self._nodes[number]
        if node.op == "constant":
            return "immediate", node.detail % 2**64
        return "memory", self._read(number)

    def _add_steps(self, stage: list[int]) -> None:
        nodes, members = self._nodes, set(stage)
        lane_bytes, held = _lane_bytes(nodes[stage[0]]), None
        bits = f"u{lane_bytes}"
        self.stages.append(Stage("steps", nodes[stage[0]].muted, (len(self.steps), lane_bytes)))
        for position, number in enumerate(stage):
            node = nodes[number]
            if node.op == "resize" and not _is_narrowing(node):
                self._move("load", node.type, node.detail, *self._source(node.args[0]))
            else:
                if held not in node.args:
                    held = next((a for a in node.args if nodes[a].op != "constant"), node.args[0])
                    self._move("load", bits, bits, *self._source(held))
                self._add_step(number, node.args.index(held))
            if "f" in (node.type[0], node.op == "resize" and node.detail[0]):
                self.float_errors |= FLOAT_ERRORS if node.op == "resize" else errors_of(node, nodes)
            self._release(node)
            if _is_narrowing(node) or node.op == "signal":
                held = None
                continue
            held, users = number, self._users[number]
            follower = stage[position + 1 : position + 2]
            if number in self._home or (
                users and (users != follower or nodes[users[0]].args.count(number) > 1)
            ):
                place = self._write(number, "pass" if members.issuperset(users) else "block")
                self._move("store", bits, bits, "memory", place)
        self._move("return", bits, bits, "accumulator", 0)

    def _add_step(self, number: int, held_at: int) -> None:
        node = self._nodes[number]
        self._cost += _lane_bytes(node) * (OPERATIONS[node.op].cost if node.op in OPERATIONS else 1)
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
            self.steps.append(Step(operation.code, _TYPE[type_], 0, tuple(operands)))
