"""From a planned job to dispatches that fit a device's limits. Pure arithmetic: no GL here.

A job is cut into boxes of indexes. Each binds only the window of a buffer that it touches, and its
shader counts from there, so 32 bits serve arrays of any size.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ufuncs._engine.ir.typed import Node, Program, without_unused_inputs
from ufuncs._engine.ir.types import SIZE
from ufuncs._engine.passes import simplify
from ufuncs._engine.planning import views
from ufuncs._engine.planning.jobs import order_of_axes
from ufuncs._engine.planning.programs import Kernel, Operand
from ufuncs._engine.planning.views import Lengths, View
from ufuncs.gpu import _shader
from ufuncs.gpu._device import DeviceLimits
from ufuncs.gpu._shader import GROUP_SIZE, Layout, ShaderSpec

_ALIGNMENT = 256  # of a window's start: the most that OpenGL lets a driver demand
_MOST_LANES = 16  # a cut at a multiple of this leaves packed operands packed
_MOST_STEPS = 64  # of a fold
_MOST_ROUNDS = 60_000  # llvmpipe ends an invocation's loops after 65,535 in all


class Box(NamedTuple):
    """A program over some indexes, whose axes run from the outermost on."""

    program: Program
    lengths: Lengths
    inputs: list[Operand]
    outputs: list[Operand]
    tables: Sequence[View] = ()

    @property
    def arrays(self) -> list[Operand]:
        return [x for x in (*self.inputs, *self.outputs) if x.slot >= 0]

    def part(self, axis: int, start: int, stop: int) -> "Box":
        def moved(x: Operand) -> Operand:
            return x._replace(address=(x.address[0] + start * x.address[1 + axis], *x.address[1:]))

        lengths = (*self.lengths[:axis], stop - start, *self.lengths[axis + 1 :])
        inputs, outputs = list(map(moved, self.inputs)), list(map(moved, self.outputs))
        return Box(self.program, lengths, inputs, outputs, self.tables)


class Number(NamedTuple):
    """A row of parameters that each call fills in."""

    position: int
    type: str
    is_divisor: bool


class Dispatch(NamedTuple):
    source: str
    groups: int
    work: int
    has_flags: bool
    header: bytes  # the first row of parameters, but for its first word
    numbers: list[Number]
    rows: bytes  # those that follow the numbers'
    windows: list[tuple[int, int, int]]  # each a slot, an offset and a size


def box_of(kernel: Kernel, is_reduction: bool) -> Box:
    """It walks forwards through its first result, or through what it reduces."""
    program, used = without_unused_inputs(simplify(kernel.program))
    order = order_of_axes(kernel, is_reduction)
    leader = (kernel.inputs if is_reduction else kernel.outputs)[:1]
    backwards = [axis for axis in order if any(x.address[1 + axis] < 0 for x in leader)]

    def walked(x: Operand) -> Operand:
        offset, *strides = x.address
        for axis in backwards:
            offset += strides[axis] * (kernel.lengths[axis] - 1)
            strides[axis] *= -1
        return x._replace(address=(offset, *[strides[axis] for axis in order]))

    inputs, outputs = [walked(kernel.inputs[n]) for n in used], list(map(walked, kernel.outputs))
    lengths = tuple([kernel.lengths[axis] for axis in order])
    return _with_fewest_axes(Box(program, lengths, inputs, outputs, kernel.tables))


def _with_fewest_axes(box: Box) -> Box:
    operands, lengths, kept = [*box.inputs, *box.outputs], list[int](), list[int]()
    for axis, length in enumerate(box.lengths, 1):
        if kept and all(x.address[kept[-1]] == length * x.address[axis] for x in operands):
            length *= lengths.pop()
            kept.pop()
        if length > 1:
            lengths.append(length)
            kept.append(axis)
    operands = [x._replace(address=tuple([x.address[n] for n in (0, *kept)])) for x in operands]
    inputs, outputs = operands[: len(box.inputs)], operands[len(box.inputs) :]
    return Box(box.program, tuple(lengths), inputs, outputs, box.tables)


def cut(box: Box, limits: DeviceLimits) -> Iterator[Box]:
    """Boxes that each fit one dispatch. One element always does, so cutting ends."""
    sizes = [x.itemsize for x in box.arrays] or [4]
    group = GROUP_SIZE * _shader.lanes_for(sizes)
    most = min(limits.groups * group, max(limits.work // _work_of_element(box), group))
    reaches = [math.prod(box.lengths[axis:]) for axis in range(len(box.lengths))]
    too_wide = [x for x in box.arrays if _window(x, box.lengths)[1] > limits.block_bytes]
    if too_wide:
        strides = too_wide[0].address[1:]
        reaches = [abs(own) * (n - 1) for own, n in zip(strides, box.lengths, strict=True)]
    elif math.prod(box.lengths) <= min(most, limits.block_bytes // max(sizes)):
        yield box
        return
    axis = reaches.index(max(reaches))
    middle = box.lengths[axis] // 2
    middle = middle // _MOST_LANES * _MOST_LANES or middle
    yield from cut(_with_fewest_axes(box.part(axis, 0, middle)), limits)
    yield from cut(_with_fewest_axes(box.part(axis, middle, box.lengths[axis])), limits)


def folds(
    box: Box, op: str, identity: Operand, is_alone: bool, slots: Iterator[int], limits: DeviceLimits
) -> Iterator[Dispatch]:
    """Reduces a box's last value into totals, which hold earlier ones unless it `is_alone`.

    Each round takes the longest axis down to partial totals, in a temporary that has the next of
    `slots`. An invocation folds elements that lie far apart, so neighbours read adjacent memory.
    """
    *stored, totals = box.outputs
    reduced = [axis for axis in range(len(box.lengths)) if not totals.address[1 + axis]]
    axis = max(reduced, key=box.lengths.__getitem__, default=None)
    rounds = _MOST_LANES * (len(box.lengths) + 2) * (len(box.arrays) + len(box.tables))
    most = max(2, min(_MOST_STEPS, _MOST_ROUNDS // rounds))
    if axis is None or (len(reduced) == 1 and box.lengths[axis] <= most):
        yield _fold(box, op, identity if is_alone else totals, axis, 1, limits)
        return
    length = box.lengths[axis]
    width = -(-length // most)
    if width > 1 and length >= 4 * _MOST_LANES:
        width += -width % _MOST_LANES
    whole = length - length % width
    lengths = (*box.lengths[:axis], width + length - whole, *box.lengths[axis + 1 :])
    address = (0, *views.packed_strides(lengths, totals.itemsize))
    partial = Operand(next(slots), address, totals.itemsize)
    for start, stop, own, place in [(0, whole, width, 0), (whole, length, length - whole, width)]:
        if own:
            part = box.part(axis, start, stop)
            target = partial._replace(address=(place * address[1 + axis], *address[1:]))
            part = part._replace(outputs=[*part.outputs[: len(stored)], target])
            yield _fold(part, op, identity, axis, own, limits)
    rest = Box(
        copying(box.program.nodes[box.program.outputs[-1]].type), lengths, [partial], [totals]
    )
    yield from folds(_with_fewest_axes(rest), op, identity, is_alone, slots, limits)


def copying(type_: str) -> Program:
    return Program((type_,), (Node("input", type_),), (0,))


def _fold(
    box: Box, op: str, start: Operand, axis: int | None, width: int, limits: DeviceLimits
) -> Dispatch:
    """One shader, which leaves `width` totals along an axis. They begin as `start`."""
    inputs, nodes, (*stored, value), effects, _ = box.program
    type_, carried = nodes[value].type, len(nodes)
    nodes += Node("input", type_, position=len(inputs)), Node(op, type_, (carried, value))
    program = Program((*inputs, type_), nodes, (*stored, carried + 1), effects)
    start = start._replace(
        address=(*start.address, *[0] * len(box.lengths))[: len(box.lengths) + 1]
    )
    box = box._replace(program=program, inputs=[*box.inputs, start])
    if axis is None:
        return dispatch(box, limits, 1, [0] * len(box.inputs + box.outputs))
    moves = [x.address[1 + axis] * width for x in (*box.inputs, *box.outputs[:-1])]
    return dispatch(box.part(axis, 0, width), limits, box.lengths[axis] // width, [*moves, 0])


def dispatch(
    box: Box, limits: DeviceLimits, steps: int = 1, moves: Sequence[int] | None = None
) -> Dispatch:
    """For a fold, `moves` has the bytes by which each operand moves on with each step."""
    program, size, operands = box.program, math.prod(box.lengths), [*box.inputs, *box.outputs]
    lanes = _shader.lanes_for([x.itemsize for x in box.arrays] or [4])
    divisors, written = _shader.divisors_of(program), [x.slot for x in box.outputs]
    layouts: list[Layout] = []
    numbers, rows, axis_rows, windows = [], [], list[bytes](), []
    for n, (x, move) in enumerate(zip(operands, moves or [0] * len(operands), strict=True)):
        if x.slot < 0:
            layouts.append("number")
            numbers.append(Number(~x.slot, program.inputs[n], n in divisors))
            continue
        start, span = _window(x._replace(address=(*x.address, move)), (*box.lengths, steps))
        windows.append((x.slot, start, span))
        origin, axes = x.address[0] - start, views.coalesced(box.lengths, x.address[1:])
        chunk = lanes * x.itemsize
        # A last chunk is written whole, which would undo another result that begins within it.
        is_shared = n >= len(box.inputs) and size % lanes and written.count(x.slot) > 1
        is_run = size == 1 or axes == [(size, x.itemsize)]
        if is_run and not (origin % chunk or move % chunk or is_shared):
            layouts.append("packed")
            rows.append(_row(origin // chunk, move // chunk, 0, 0))
        else:
            layouts.append(_strided(x.itemsize, move, *x.address))
            first_row = 1 + len(operands) + len(box.tables) + len(axis_rows)
            rows.append(_row(origin, move, first_row, max(2, len(axes))))
            axis_rows += [_axis_row(*axis) for axis in [*axes[::-1], (1, 0)][: max(2, len(axes))]]
    for slot, offset, shape, [stride], itemsize in box.tables:
        start, span = _window(Operand(slot, (offset, stride), itemsize), shape)
        if span > limits.block_bytes:
            raise ValueError(f"on this GPU a table may span only {limits.block_bytes:,} bytes")
        layouts.append(_strided(itemsize, offset, stride))
        windows.append((slot, start, span))
        rows.append(_row(offset - start, stride, 0, 0))
    spec = ShaderSpec(program, tuple(layouts), lanes, moves is not None, limits.has_int64)
    return Dispatch(
        _shader.source(spec),
        -(-size // (GROUP_SIZE * lanes)),
        size * steps * _work_of_element(box),
        bool(program.effects),
        _row(0, size, steps, 0)[4:],
        numbers,
        b"".join(rows + axis_rows),
        windows,
    )


def _strided(itemsize: int, *address: int) -> Layout:
    return "unaligned" if math.gcd(*address) % min(itemsize, 4) else "strided"


def _window(x: Operand, lengths: Lengths) -> tuple[int, int]:
    """Its offset and size. It ends with a whole chunk, as every buffer does."""
    low, high = views.extremes(x.address, lengths)
    start, end = low // _ALIGNMENT * _ALIGNMENT, high + x.itemsize
    return start, end + -end % _shader.LARGEST_CHUNK_BYTES - start


def _work_of_element(box: Box) -> int:
    """A generous count of operations on 32 bits. No GPU divides integers in hardware."""
    work = 2 + 8 * sum(max(len(box.lengths) - 1, 0) for _ in box.arrays)
    for node in box.program.nodes:
        work += (64 if _shader.divides(node) else 2) * (4 if SIZE[node.type] == 8 else 1)
    return work


def _axis_row(extent: int, stride: int) -> bytes:
    """As locate.glsl reads it."""
    return _row(extent, _shader.multiplier_of(extent, 4), (extent - 1).bit_length(), stride)


def _row(*words: int) -> bytes:
    return struct.pack("4I", *(word % 2**32 for word in words))
