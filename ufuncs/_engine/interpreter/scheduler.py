"""Writes the steps and calls of each stage, for nodes that `stages.py` has put in order."""

from collections.abc import Sequence
from dataclasses import replace

from ufuncs._engine.interpreter.errors import settle_errors
from ufuncs._engine.interpreter.places import Places
from ufuncs._engine.interpreter.schedule import (
    ACCUMULATOR,
    CallStage,
    LookupStage,
    LoopStage,
    NumpyStage,
    Place,
    Schedule,
    Stage,
    Step,
    StepSource,
    StepStage,
)
from ufuncs._engine.interpreter.shortcuts import with_shortcuts
from ufuncs._engine.interpreter.stages import (
    in_stages,
    is_call,
    is_widening,
    keeps_accumulator,
    lane_bytes,
    users_of,
    with_copies,
)
from ufuncs._engine.ir.lowered import PREPARED_DIVISIONS, LaneNode, LaneProgram, uniform_nodes
from ufuncs._engine.ir.typed import NumpyLoop
from ufuncs._engine.ir.types import FLOATS, SIZE, unsigned
from ufuncs._engine.libm import sine_beside
from ufuncs._operations import OPERATIONS

# Costs are for each byte of an element, in the units of operations.h, where `a & b` takes 1.
_CALL_COST = {"numpy": 32, "loop": 12, "lookup": 16}
_OPERAND_COST = 2
_COST_OF_UNIT_OF_WORK = 6


def make_schedule(program: LaneProgram) -> Schedule:
    uniform = uniform_nodes(program)
    program, errors = settle_errors(with_copies(program, uniform))
    nodes, scheduler = program.nodes, _Scheduler(program, uniform)
    groups = in_stages(nodes, scheduler.users, uniform)
    stages = [scheduler.stage(members) for members in groups]
    setup = sum(members[0] in uniform for members in groups)
    repeated = [nodes[number] for members in groups[setup:] for number in members]
    places, operand_count = tuple(scheduler.places.all), len(program.inputs) + len(program.outputs)
    return Schedule(
        nin=len(program.inputs),
        nout=len(program.outputs),
        places=places,
        stages=(*stages[:setup], *_with_prefetches(stages[setup:], places[:operand_count])),
        writes_last=scheduler.places.writes_last,
        float_errors=errors.from_flags,
        muted=errors.muted,
        may_raise=any(node.loop.may_raise for node in nodes if node.loop),
        work=_work(repeated, stages[setup:], places, operand_count),
        uniform=program.uniform,
        setup=setup,
    )


def _work(
    nodes: Sequence[LaneNode], stages: list[Stage], places: Sequence[Place], operand_count: int
) -> int:
    """Estimate the time for one element, by which the pool decides how many threads to wake."""
    cost = _OPERAND_COST * sum(place.size for place in places[:operand_count])
    for node in nodes:
        if not is_call(node) and not is_widening(node):
            cost += lane_bytes(node) * (OPERATIONS[node.op].cost if node.op in OPERATIONS else 1)
    for stage in stages:
        if not isinstance(stage, StepStage):
            widest = max(places[place].size for place in (*stage.inputs, *stage.outputs))
            cost += _CALL_COST[stage.kind] * widest
    return max(cost // _COST_OF_UNIT_OF_WORK, 1)


def _with_prefetches(stages: list[Stage], operands: Sequence[Place]) -> list[Stage]:
    """Spread a prefetch for each operand over the longest stage, so that they are no burst."""
    candidates = [(n, stage) for n, stage in enumerate(stages) if isinstance(stage, StepStage)]
    if not candidates:
        return stages
    index, longest = max(candidates, key=lambda pair: len(pair[1].steps) * pair[1].lane_bytes)
    steps, lanes = list(longest.steps), f"u{longest.lane_bytes}"
    before_return = len(steps) - 1
    for place in reversed(range(len(operands))):
        prefetch = Step(
            "prefetch", lanes, (StepSource("memory", place),), f"u{operands[place].size}"
        )
        steps.insert(place * before_return // len(operands), prefetch)
    return [*stages[:index], replace(longest, steps=tuple(steps)), *stages[index + 1 :]]


def _bits(constant: LaneNode) -> int:
    return constant.value % 2**64


class _Scheduler:
    def __init__(self, program: LaneProgram, uniform: set[int]) -> None:
        self._nodes, self._outputs = program.nodes, set(program.outputs)
        self.users = users_of(program.nodes)
        self.places = Places(program, self.users, uniform)
        self._uniform, self._is_in_setup = uniform, False

    def stage(self, members: list[int]) -> Stage:
        """Make the stage that computes these nodes, in this order."""
        self._is_in_setup = members[0] in self._uniform
        is_one_call = is_call(self._nodes[members[0]])
        stage = self._call_stage(members) if is_one_call else self._step_stage(members)
        self.places.end_stage()
        return stage

    def _call_stage(self, members: list[int]) -> CallStage:
        """The members are the results of one call, so they have the same operands."""
        node = self._nodes[members[0]]
        inputs = tuple([self._argument(arg) for arg in node.args])
        members = sorted(members, key=lambda n: self._nodes[n].op)  # floor_divide, then remainder
        outputs = tuple([self.places.write(number, outlives_stage=True) for number in members])
        stage: CallStage
        if node.loop:
            written = zip([self._nodes[number].loop for number in members], outputs, strict=True)
            places = {loop: place for loop, place in written if loop}
            stage = self._numpy_stage(places, inputs, node.muted)
        elif node.op == "lookup":
            stage = LookupStage(node.table, inputs, outputs)
        else:
            op = "divmod" if len(members) == 2 else node.op
            stage = LoopStage(op, node.lanes, inputs, outputs, node.muted)
        for number in members:
            self.places.release_operands(self._nodes[number])
        return stage

    def _argument(self, number: int) -> int:
        node = self._nodes[number]
        if node.op == "constant":
            return self.places.new(Place("value", node.size, _bits(node)))
        return self.places.read(number)

    def _numpy_stage(
        self, places: dict[NumpyLoop, int], inputs: tuple[int, ...], muted: int
    ) -> NumpyStage:
        """`places` has those of the results that are used."""
        loop, *others = sorted(places, key=lambda x: bool(sine_beside(x.ufunc, x.type_numbers)))
        if others and (cosine := others[0].ufunc) is not loop.ufunc:
            outputs = [places[loop], places[others[0]]]
            return NumpyStage(loop.ufunc, loop.type_numbers, inputs, tuple(outputs), muted, cosine)
        # A loop writes all of its results, so those that nothing uses need a place too.
        used = {own.result: place for own, place in places.items()}
        spare = Place("uniform" if self._is_in_setup else "block", 0)
        outputs = [
            used[result] if result in used else self.places.new(spare._replace(size=SIZE[type_]))
            for result, type_ in enumerate(loop.result_types)
        ]
        return NumpyStage(loop.ufunc, loop.type_numbers, inputs, tuple(outputs), muted)

    def _step_stage(self, members: list[int]) -> StepStage:
        """Follow which value the accumulator holds, and load or store only where it must."""
        first, in_stage = self._nodes[members[0]], set(members)
        whole = f"u{lane_bytes(first)}"  # the lanes of a move that changes no width
        steps: list[Step] = []
        held = -1
        for position, number in enumerate(members):
            node = self._nodes[number]
            if is_widening(node):
                steps.append(
                    Step("load", node.lanes, (self._source(*node.args),), node.resized_from)
                )
            else:
                if held not in node.args:
                    held = self._operand_to_load(node)
                    steps.append(Step("load", whole, (self._source(held),), whole))
                if node.op != "copy":
                    steps.append(self._step(number, node.args.index(held)))
            self.places.release_operands(node)
            if keeps_accumulator(node):
                continue
            held = number
            if self._must_store(members, position):
                place = self.places.write(number, not in_stage.issuperset(self.users[number]))
                steps.append(Step("store", whole, (StepSource("memory", place),), whole))
        steps.append(Step("return", whole, (ACCUMULATOR,), whole))
        return StepStage(SIZE[whole], with_shortcuts(steps, self.places.all), first.muted)

    def _operand_to_load(self, node: LaneNode) -> int:
        return next((arg for arg in node.args if not self._is_immediate(arg)), node.args[0])

    def _is_immediate(self, number: int) -> bool:
        is_constant = self._nodes[number].op == "constant"
        return is_constant or (number in self._uniform and not self._is_in_setup)

    def _must_store(self, members: list[int], position: int) -> bool:
        """Whether a value is an output, or has a user that cannot take it from the accumulator.

        The accumulator serves one operand of the next node, and of the one after that for as long
        as they leave it unchanged.
        """
        number = members[position]
        users, served = self.users[number], 0
        for later in members[position + 1 : position + 1 + len(users)]:
            if self._nodes[later].args.count(number) != 1:
                break
            served += 1
            if not keeps_accumulator(self._nodes[later]):
                break
        return number in self._outputs or served < len(users)

    def _source(self, number: int) -> StepSource:
        node = self._nodes[number]
        if node.op == "constant":
            return StepSource("immediate", bits=_bits(node))
        if self._is_immediate(number):
            return StepSource("uniform", self.places.read_in_setup(number))
        return StepSource("memory", self.places.read(number))

    def _step(self, number: int, held_at: int) -> Step:
        """The step for a node whose operand at `held_at` is in the accumulator."""
        node = self._nodes[number]
        if node.op == "resize":
            place = self.places.write(number, outlives_stage=True)
            return Step("store", node.resized_from, (StepSource("memory", place),), node.lanes)
        if node.op == "signal":
            return Step(
                "signal", node.lanes, (StepSource("immediate", bits=node.errors),), node.lanes
            )
        operands = [
            ACCUMULATOR if position == held_at else self._source(arg)
            for position, arg in enumerate(node.args)
        ]
        lanes = unsigned(node.lanes) if node.op == "where" and node.lanes in FLOATS else node.lanes
        if held_at and "commutes" in OPERATIONS[node.op].facts and lanes not in FLOATS:
            operands.reverse()  # such a step exists only with the accumulator first
        if node.op in PREPARED_DIVISIONS:
            is_uniform = operands[1].origin == "uniform"
            operands[1] = operands[1]._replace(
                origin="uniform divisor" if is_uniform else "divisor"
            )
        return Step(node.op, lanes, tuple(operands))
