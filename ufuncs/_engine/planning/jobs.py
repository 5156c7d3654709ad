"""Turns a pass into jobs for a back end: which pieces run together, in which order of axes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ufuncs._engine.ir.typed import Node, Program
from ufuncs._engine.planning import views
from ufuncs._engine.planning.limits import Limits
from ufuncs._engine.planning.placement import Pass, Placement
from ufuncs._engine.planning.programs import Kernel, Numbers, Operand, write_kernel
from ufuncs._engine.planning.views import Lengths, Mapping
from ufuncs._operations import OPERATIONS


class Walked(NamedTuple):
    """An operand, with the length and stride of each axis, in the order of the walk."""

    slot: int
    offset: int
    axes: list[tuple[int, int]]


class Job(NamedTuple):
    kernel: Kernel
    inputs: list[Walked]
    outputs: list[Walked]

    @property
    def size(self) -> int:
        return math.prod(self.kernel.lengths)


def jobs_of(placement: Placement, home: Pass, numbers: Numbers) -> list[Job]:
    """Pieces of equal lengths share a job, and so share their reads, as channels of a pixel do."""
    by_lengths: dict[Lengths, list[Mapping]] = defaultdict(list)
    for piece, mapping in home.uses():
        by_lengths[piece.lengths].append(mapping)
    is_reduction = home.roots[0].typing.reduction is not None
    jobs, pending, limits = [], list(by_lengths.items()), placement.limits
    while pending:
        lengths, pieces = pending.pop()
        if is_reduction and len(pieces) > 1:  # a job reduces only one value
            pending += [(lengths, [piece]) for piece in pieces]
            continue
        kernel = write_kernel(placement, home, lengths, pieces, numbers)
        order = order_of_axes(kernel, is_reduction)
        if (
            math.prod(lengths) >= limits.least_piece
            and _should_unroll(kernel, order, limits)
            and lengths[order[-1]] * len(pieces) <= limits.most_pieces
            and lengths[order[-1]] * len(kernel.inputs + kernel.outputs) <= limits.most_operands
        ):
            parts = views.cut(lengths, order[-1], range(1, lengths[order[-1]]))
            channels = [views.compose(piece, place) for piece in pieces for _, place in parts]
            pending.append((parts[0][0], channels))
        else:
            jobs.append(_walk(kernel, order))
    return jobs


def order_of_axes(kernel: Kernel, is_reduction: bool) -> list[int]:
    """From the outermost on, as the first output has them, or else the fullest input."""
    stored = kernel.outputs[: len(kernel.outputs) - is_reduction]
    operands = stored or kernel.inputs or kernel.outputs
    if not operands:
        return list(range(len(kernel.lengths)))
    leader = max(operands, key=lambda operand: sum(map(bool, operand.address[1:])))
    return sorted(range(len(kernel.lengths)), key=lambda axis: -abs(leader.address[1 + axis]))


def _walk(kernel: Kernel, order: list[int]) -> Job:
    """An axis along which no operand runs forwards is walked from its end."""
    operands, lengths = [*kernel.inputs, *kernel.outputs], kernel.lengths
    backwards = [axis for axis in order if all(x.address[1 + axis] <= 0 for x in operands)]

    def walked(operand: Operand) -> Walked:
        offset, *strides = operand.address
        for axis in backwards:
            offset, strides[axis] = offset + strides[axis] * (lengths[axis] - 1), -strides[axis]
        axes = views.coalesced([lengths[axis] for axis in order], [strides[axis] for axis in order])
        return Walked(operand.slot, offset, axes)

    return Job(kernel, list(map(walked, kernel.inputs)), list(map(walked, kernel.outputs)))


def _should_unroll(kernel: Kernel, order: list[int], limits: Limits) -> bool:
    """Whether a short innermost axis is better taken as channels, each with its own steps.

    A back end is quick with operands that run on across it, and with inputs that repeat along
    it, follow only it, or fit two pixels in a register. Any other would be read a few elements at
    a time.
    """
    if len(order) < 2 or kernel.lengths[order[-1]] > limits.most_channels:
        return False
    inner, outer, channels = order[-1], order[-2], kernel.lengths[order[-1]]
    for position, (_, (_, *strides), size) in enumerate([*kernel.inputs, *kernel.outputs]):
        if strides[outer] == strides[inner] * channels:
            continue
        if position >= len(kernel.inputs):
            return True
        repeats = strides[inner] == 0 and strides[outer] == size
        span = abs(strides[outer]) + abs(strides[inner]) * (channels - 1) + size
        is_tiled = (
            strides[outer]
            and kernel.lengths[outer] >= limits.fewest_pixels_to_tile
            and max(span, 2 * channels * size) <= limits.vector_bytes
        )
        if not (repeats or is_tiled or not any(strides[axis] for axis in order[:-1])):
            return True
    followed = _axes_followed(kernel.program, kernel.inputs)
    return any(
        _is_costly(node) and bits >> outer & 1 and not bits >> inner & 1
        for node, bits in zip(kernel.program.nodes, followed, strict=True)
    )


def _axes_followed(program: Program, inputs: Sequence[Operand]) -> list[int]:
    """For each node, the set of axes along which it varies, as bits."""
    followed: list[int] = []
    for node in program.nodes:
        bits = 0
        if node.op == "input":
            strides = inputs[node.position].address[1:]
            bits = sum(1 << axis for axis, stride in enumerate(strides) if stride)
        for arg in node.args:
            bits |= followed[arg]
        followed.append(bits)
    return followed


def _is_costly(node: Node) -> bool:
    operation = OPERATIONS.get(node.op)
    return node.op in ("call", "lookup") or bool(
        operation and (operation.errors or operation.cost > 4)
    )
