"""Plans a traced function's call for arrays of given shapes and strides.

Results of one shape are made together, by one job that walks them in the order of memory.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ufuncs._core import targets
from ufuncs._core.engine import MAX_OPERANDS, Code
from ufuncs._core.fused import Job, Plan
from ufuncs._engine import BOOL, SIZE, Node, Program, without_unused_inputs
from ufuncs._engine.planning.flatten import Flat, TooLarge, View, flatten
from ufuncs._engine.typing.graph import DType, decline_unless
from ufuncs._engine.typing.shapes import Lengths, Shapes
from ufuncs._fuse.trace import Trace
from ufuncs._operations import OPERATIONS

Axes: TypeAlias = list[tuple[int, int]]  # each one's length and step

MOST_CHANNELS = 4
FEWEST_TO_TUNE = 1024  # elements; a smaller job is not worth a second thought
FEWEST_PIXELS_TO_TILE = 256  # in a row, whose end is copied a byte at a time
HOISTED_BYTES = 1 << 18  # in all, for values that are computed once and then broadcast


class Operand(NamedTuple):
    array: int
    offset: int
    steps: tuple[int, ...]  # in bytes, along each axis of the job


def plan(
    trace: Trace,
    arrays: Sequence[np.ndarray[Any, Any]],
    is_flat: bool,
    code_for: Callable[[Program], Code],
) -> Plan:
    """Raises Declined where the function itself must run."""
    graph = trace.graph
    shapes = Shapes(graph, [array.shape for array in arrays])
    try:
        shapes.check()
    except (ValueError, IndexError):
        decline_unless(False)
    planner = _Planner(trace, shapes, [*arrays, *graph.constants], code_for)

    results, effects = defaultdict(list), defaultdict(list)
    for array, (node, _, shape, _) in trace.outputs.items():
        results[shapes.of(shape)].append((node, array))
    for node, shape in graph.signals:
        effects[shapes.of(shape)].append(node)
    written = [array for array in trace.outputs if array < len(arrays)]
    if written:
        decline_unless(not graph.declined_errors)
        # An argument is written only once nothing can be rejected, and all else has read it.
        for lengths in list(effects):
            planner.add(lengths, [], effects.pop(lengths))
    for lengths in sorted(
        {*results, *effects}, key=lambda n: (any(a in written for _, a in results[n]), n)
    ):
        planner.add(lengths, results[lengths], effects[lengths])

    allocations = [planner.allocations[array] for array in sorted(planner.allocations)]
    is_flat &= all(node.op not in ("index", "concatenate", "lookup") for node in graph.nodes)
    is_flat &= not graph.constants and not trace.reads_shapes
    return Plan(
        planner.jobs,
        graph.constants,
        allocations,
        written,
        trace.finish,
        graph.errors,
        graph.declined_errors,
        is_flat,
    )


def coalesced(lengths: Sequence[int], steps: Sequence[int]) -> Axes:
    """The fewest axes that visit the same addresses in the same order."""
    axes: Axes = []
    for length, step in zip(lengths, steps, strict=True):
        if axes and axes[-1][1] == length * step:
            axes[-1] = axes[-1][0] * length, step
        elif length != 1:
            axes.append((length, step))
    return axes or [(1, 0)]


def _packed(lengths: Lengths, order: Sequence[int], size: int) -> tuple[int, ...]:
    steps = [0] * len(lengths)
    for axis in reversed(order):
        steps[axis], size = size, size * max(lengths[axis], 1)
    return tuple(steps)


def _order_of_memory(operands: Sequence[Operand], ndim: int) -> list[int]:
    """The axes, outermost first: as the operands have them if they agree, and else as in C."""
    orders = {
        tuple(sorted((axis for axis in range(ndim) if steps[axis]), key=lambda a: -abs(steps[a])))
        for _, _, steps in operands
    }
    most = max(map(len, orders), default=0)
    [fullest, *others] = [order for order in orders if len(order) == most] or [()]
    moved = iter(fullest)
    return [next(moved) if axis in fullest and not others else axis for axis in range(ndim)]


def _axes_followed(program: Program, inputs: Sequence[Operand]) -> list[int]:
    """For each node, the set of axes along which it varies, as bits."""
    followed: list[int] = []
    for node in program.nodes:
        bits = 0
        if node.op == "input":
            bits = sum(1 << axis for axis, step in enumerate(inputs[node.position].steps) if step)
        for arg in node.args:
            bits |= followed[arg]
        followed.append(bits)
    return followed


def _is_costly(node: Node) -> bool:
    operation = OPERATIONS.get(node.op)
    return node.op in ("call", "lookup") or bool(
        operation and (operation.errors or operation.cost > 4)
    )


class _Planner:
    def __init__(
        self,
        trace: Trace,
        shapes: Shapes,
        arrays: list[np.ndarray[Any, Any]],
        code_for: Callable[[Program], Code],
    ) -> None:
        self._trace, self._shapes, self._code_for = trace, shapes, code_for
        self._strides = {number: array.strides for number, array in enumerate(arrays)}
        self._given = len(arrays)
        self._next_array = len({*self._strides, *trace.outputs})
        self._room, self._written = HOISTED_BYTES, set[int]()
        self.allocations: dict[int, tuple[DType, Lengths, tuple[int, ...]]] = {}
        self.jobs: list[Job] = []

    def _operand(self, view: View, ndim: int) -> Operand:
        offset, steps = 0, [0] * ndim
        for (start, step, axis), stride in zip(
            view.mapping, self._strides[view.array], strict=True
        ):
            offset += start * stride
            if step:
                steps[axis] = step * stride
        return Operand(view.array, offset, tuple(steps))

    def _operands(self, views: list[View], ndim: int) -> list[Operand]:
        return [self._operand(view, ndim) for view in views]

    def _allocate(self, array: int, dtype: DType, lengths: Lengths, order: list[int]) -> None:
        self._strides[array] = _packed(lengths, order, dtype.itemsize)
        self.allocations[array] = dtype, lengths, self._strides[array]

    def add(self, lengths: Lengths, results: list[tuple[int, int]], effects: list[int]) -> None:
        graph, ndim = self._trace.graph, len(lengths)
        flat = flatten(graph, self._shapes, lengths, results, effects) if all(lengths) else None
        given = (
            [view for view in (*flat.inputs, *flat.outputs) if view.array < self._given]
            if flat
            else []
        )
        order = _order_of_memory(self._operands(given, ndim), ndim)
        for _, array in results:
            if array >= self._given:
                _, dtype, _, is_c_order = self._trace.outputs[array]
                self._allocate(array, dtype, lengths, sorted(order) if is_c_order else order)
        if flat is None:
            return

        walked = [axis for axis in order if axis not in flat.unrolled and lengths[axis] > 1]
        if self._should_unroll(flat, lengths, walked):
            try:
                flat = flatten(
                    graph, self._shapes, lengths, results, effects, flat.unrolled | {walked[-1]}
                )
                walked.pop()
            except TooLarge:
                pass

        def along_walk(views: list[View]) -> list[Operand]:
            return [
                Operand(array, offset, tuple([steps[axis] for axis in walked]))
                for array, offset, steps in self._operands(views, ndim)
            ]

        inputs, outputs = along_walk(flat.inputs), along_walk(flat.outputs)
        tables = [
            (array, offset, step) for array, offset, (step,) in self._operands(flat.tables, 1)
        ]
        self._check_writes(inputs, outputs, tables, [lengths[axis] for axis in walked], flat)
        self._add_job(flat.program, [lengths[axis] for axis in walked], inputs, outputs, tables)

    def _check_writes(
        self,
        inputs: list[Operand],
        outputs: list[Operand],
        tables: list[tuple[int, int, int]],
        lengths: list[int],
        flat: Flat,
    ) -> None:
        """An argument that is written may be read only by this job, each element for itself."""
        read = {operand.array for operand in inputs} | {array for array, _, _ in tables}
        decline_unless(not read & self._written)
        writes = [operand for operand in outputs if operand.array < self._given]
        self._written |= {operand.array for operand in writes}
        decline_unless(all(array not in self._written for array, _, _ in tables))
        decline_unless(all(x in writes for x in inputs if x.array in self._written))

    def _should_unroll(self, flat: Flat, lengths: Lengths, walked: list[int]) -> bool:
        """Whether a short innermost axis is better taken as channels, each with its own steps.

        The interpreter is quick with operands that run on across it, repeat along it, or follow
        only it, and with inputs of which a register holds two pixels. Any other would be read a
        few elements at a time.
        """
        if (
            len(walked) < 2
            or lengths[walked[-1]] > MOST_CHANNELS
            or math.prod(lengths) < FEWEST_TO_TUNE
        ):
            return False
        program, inner, outer = flat.program, walked[-1], walked[-2]
        inputs = self._operands(flat.inputs, len(lengths))
        types = [*program.inputs, *(program.nodes[number].type for number in program.outputs)]
        operands, channels = inputs + self._operands(flat.outputs, len(lengths)), lengths[inner]
        for position, ((_, _, steps), type_) in enumerate(zip(operands, types, strict=True)):
            runs_on = steps[outer] == steps[inner] * channels
            repeats = steps[inner] == 0 and steps[outer] == SIZE[type_]
            span = abs(steps[outer]) + abs(steps[inner]) * (channels - 1) + SIZE[type_]
            is_tiled = (
                position < len(inputs)
                and steps[outer]
                and lengths[outer] >= FEWEST_PIXELS_TO_TILE
                and max(span, 2 * channels * SIZE[type_]) <= targets.vector_bytes()
            )
            if not (runs_on or repeats or is_tiled or not any(steps[a] for a in walked[:-1])):
                return True
        followed = _axes_followed(program, inputs)
        return any(
            _is_costly(node) and bits >> outer & 1 and not bits >> inner & 1
            for node, bits in zip(program.nodes, followed, strict=True)
        )

    def _add_job(
        self,
        program: Program,
        lengths: list[int],
        inputs: list[Operand],
        outputs: list[Operand],
        tables: list[tuple[int, int, int]],
    ) -> None:
        if math.prod(lengths) >= FEWEST_TO_TUNE and any(0 in operand.steps for operand in inputs):
            program, inputs = self._hoist(program, lengths, inputs, tables)
        program, inputs = _with_used(program, inputs)
        views = [(x.array, x.offset, coalesced(lengths, x.steps), False) for x in inputs]
        views += [(x.array, x.offset, coalesced(lengths, x.steps), x in inputs) for x in outputs]
        self.jobs.append(Job(self._code_for(program), math.prod(lengths), views, tables))

    def _hoist(
        self,
        program: Program,
        lengths: list[int],
        inputs: list[Operand],
        tables: list[tuple[int, int, int]],
    ) -> tuple[Program, list[Operand]]:
        """Gives a job of its own to what is computed from small operands and then broadcast."""
        nodes, inputs, types = list(program.nodes), list(inputs), list(program.inputs)
        followed = _axes_followed(program, inputs)
        spread = {
            arg for n, node in enumerate(nodes) for arg in node.args if followed[arg] != followed[n]
        }
        for number in sorted(spread | {*program.outputs}):
            node = nodes[number]
            own = tuple(n if followed[number] >> axis & 1 else 1 for axis, n in enumerate(lengths))
            size = math.prod(own)
            if not node.args or node.type == BOOL or 8 * size > math.prod(lengths):
                continue
            if (
                size * SIZE[node.type] > self._room
                or len(inputs) + len(program.outputs) >= MAX_OPERANDS
            ):
                continue
            array, self._next_array = self._next_array, self._next_array + 1
            self._room -= size * SIZE[node.type]
            self._allocate(array, np.dtype(node.type), own, list(range(len(own))))
            steps = tuple(step * (n > 1) for step, n in zip(self._strides[array], own, strict=True))
            part, used = _with_used(Program(tuple(types), tuple(nodes), (number,)), inputs)
            views = [
                (x.array, x.offset, coalesced(own, x.steps), False)
                for x in (*used, Operand(array, 0, steps))
            ]
            self.jobs.append(Job(self._code_for(part), size, views, tables))
            nodes[number] = Node("input", node.type, position=len(inputs))
            inputs.append(Operand(array, 0, steps))
            types.append(node.type)
        return program._replace(inputs=tuple(types), nodes=tuple(nodes)), inputs


def _with_used(program: Program, inputs: list[Operand]) -> tuple[Program, list[Operand]]:
    program, used = without_unused_inputs(program)
    return program, [inputs[position] for position in used]
