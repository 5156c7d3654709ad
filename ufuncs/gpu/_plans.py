"""Has the engine plan some calls, and turns that plan into dispatches that can be run again."""

import functools
import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ufuncs._engine.ir.typed import errors_of, errors_of_operation
from ufuncs._engine.ir.types import RANGE, SIZE
from ufuncs._engine.planning import views
from ufuncs._engine.planning.costs import Prices
from ufuncs._engine.planning.limits import Limits
from ufuncs._engine.planning.phases import Phase
from ufuncs._engine.planning.planner import Planner
from ufuncs._engine.planning.programs import Numbers, Operand
from ufuncs._engine.planning.recording import BufferFacts, RecordedCall, recorded_calls
from ufuncs._engine.planning.unaided import phases_of
from ufuncs._engine.planning.views import View
from ufuncs._engine.planning.work import Arithmetic, Handicap
from ufuncs._engine.typing.graph import DType
from ufuncs._tape.plans import NUMBER_BYTES
from ufuncs._tape.signature import Signature
from ufuncs.gpu import _launch, _shader
from ufuncs.gpu._device import Device, DeviceLimits
from ufuncs.gpu._launch import Box, Dispatch, Number
from ufuncs.gpu._memory import Memory

Calls: TypeAlias = tuple[tuple[Signature, int, tuple[Any, ...]], ...]  # as a tape describes them
Facts: TypeAlias = tuple[tuple[bool, bool], ...]  # whether each buffer has values, and is live

_MOST_PLANS = 512
_FLAT_SIZE = 1 << 24  # elements; calls on whole arrays of one shape are planned at this size
LEAST_PIECE = 1 << 16

# Estimates in nanoseconds, for a card that moves a terabyte a second. NumPy makes no call here.
_PRICES = Prices(
    byte=0.001,
    starting_a_job=10_000,
    arithmetic=Arithmetic(lane_bytes=0.00005, looked_up_bytes=0.001),
    numpy_call=0,
    numpy_row=0,
    replay=0,
    handicap=Handicap(),
    short_row=0,
    short_copy=0,
    most_rereading=2.5,
)


class DevicePass(NamedTuple):
    positions: list[int]  # of the calls that it computes
    size: int
    dispatches: list[Dispatch]
    errors: int  # that it may raise whatever its numbers are
    divisions: list[tuple[str, Number, int]]  # by a number, each with the errors that are muted

    def possible_errors(self, bits: bytes) -> int:
        errors = self.errors
        for op, (position, type_, _), muted in self.divisions:
            divisor = _value_of(bits[NUMBER_BYTES * position :], type_)
            errors |= errors_of_operation(op, type_, (divisor, divisor)) & ~muted
        return errors


@dataclass
class DevicePlan:
    passes: list[DevicePass]
    identities: bytes  # of its reductions: more numbers, after those of the calls
    lasting: set[int]  # the slots of the arrays that it uses
    temporaries: list[tuple[int, list[int]]]  # the bytes of each, and the slots that it serves
    has_run: bool = False

    def run(
        self, device: Device, memories: Sequence[Any], bits: bytes, wanted: Sequence[int]
    ) -> list[int]:
        """For each pass, those of the `wanted` flags that it raised. Reading any waits for the GPU.

        All memory is allocated before the first write.
        """
        buffers, held = {slot: memories[slot].on(device) for slot in self.lasting}, []
        for nbytes, slots in self.temporaries:
            held.append(Memory(nbytes))
            buffers |= dict.fromkeys(slots, held[-1].on(device))
        bits, flags = bits + self.identities, []
        for own, mask in zip(self.passes, wanted, strict=True):
            if mask:
                device.clear_flags()
            for source, groups, work, has_flags, header, numbers, rows, windows in own.dispatches:
                parameters = mask.to_bytes(4, "little") + header
                for position, type_, is_divisor in numbers:
                    start = NUMBER_BYTES * position
                    parameters += _row_of(bits[start : start + NUMBER_BYTES], type_, is_divisor)
                bindings = [(device.status, 0, _shader.VECTOR_BYTES)] if has_flags else []
                bindings += [(buffers[slot], offset, size) for slot, offset, size in windows]
                device.dispatch(source, groups, parameters + rows, bindings, work)
            flags.append(device.read_flags() if mask else 0)
        self.has_run = True
        return flags


def _value_of(bits: bytes, type_: str) -> int:
    return int.from_bytes(bits[: SIZE[type_]], sys.byteorder, signed=type_[0] == "i")


@functools.lru_cache(1024)
def _row_of(bits: bytes, type_: str, is_divisor: bool) -> bytes:
    multiplier = _shader.multiplier_of(_value_of(bits, type_), SIZE[type_]) if is_divisor else 0
    return bits + multiplier.to_bytes(8, "little")


def planner_for(numbers: Numbers, device: DeviceLimits) -> Planner:
    limits = Limits(
        most_operands=64,  # so that their parameters fit the uniform block
        most_pieces=4,
        least_piece=LEAST_PIECE,
        most_channels=0,
        vector_bytes=_shader.VECTOR_BYTES,
        fewest_pixels_to_tile=0,
        spare_bytes=1 << 20,
        most_bindings=device.blocks,
        has_numpy=False,
    )
    return Planner(numbers, _PRICES, limits)


@functools.lru_cache(_MOST_PLANS)
def plan_of(calls: Calls, facts: Facts, numbers: Numbers, limits: DeviceLimits) -> DevicePlan:
    """Of the `numbers`, only the constants have their bits."""
    recorded = recorded_calls(calls)
    size = _flat_size(recorded)
    if size:
        recorded = [call.with_views(_at_flat_size) for call in recorded]
    phases = _phases(tuple(recorded), facts, numbers, limits)
    known = [slot for phase, _ in phases for slot in phase.slots()]
    passes, identities, slots = [], b"", itertools.count(max([len(facts), *known]) + 1)
    for phase, positions in phases:
        if not phase.jobs:
            raise ValueError(
                f"this call needs more than the GPU's {limits.blocks} storage blocks; "
                "split the expression so that each part takes fewer arrays"
            )
        kernels = [
            job.kernel._replace(lengths=(size,)) if size else job.kernel for job in phase.jobs
        ]
        typing = phase.calls[-1].typing
        whole = [_launch.box_of(kernel, bool(typing.reduction)) for kernel in kernels]
        boxes = [part for box in whole for part in _launch.cut(box, limits)]
        if typing.reduction:
            position = len(numbers.varying) + len(identities) // NUMBER_BYTES
            identity = identity_of(typing.reduction, typing.dtypes[-1])
            identities += identity.tobytes().ljust(NUMBER_BYTES, b"\0")
            dispatches = _reducing(phase, boxes, position, slots, limits)
        else:
            dispatches = [_launch.dispatch(box, limits) for box in boxes]
        elements = sum(math.prod(box.lengths) for box in whole)
        passes.append(DevicePass(positions, elements, dispatches, *_errors_of(whole)))
    return DevicePlan(passes, identities, *_memory_of(passes, facts))


def _flat_size(recorded: Sequence[RecordedCall]) -> int:
    """Of every array, if all are alike and so one plan serves any size. Else 0."""
    arrays = [x for call in recorded for x in call.views()]
    is_flat = not any(
        call.typing.reduction or call.typing.takes_table for call in recorded
    ) and all(
        x.shape == arrays[0].shape and not x.offset and views.is_contiguous(x) for x in arrays
    )
    is_flat &= len({(x.slot, x.itemsize) for x in arrays}) == len({x.slot for x in arrays})
    return math.prod(arrays[0].shape) if is_flat else 0


def _at_flat_size(view: View) -> View:
    return view._replace(shape=(_FLAT_SIZE,), strides=(view.itemsize,))


@functools.lru_cache(_MOST_PLANS)
def _phases(
    recorded: tuple[RecordedCall, ...], facts: Facts, numbers: Numbers, limits: DeviceLimits
) -> list[tuple[Phase, list[int]]]:
    ends = [1] * len(facts)
    for x in [x for call in recorded for x in call.views()]:
        _, last = views.extremes((x.offset, *x.strides), x.shape)
        ends[x.slot] = max(ends[x.slot], last + x.itemsize)
    buffers = [BufferFacts(end, *own) for end, own in zip(ends, facts, strict=True)]
    return list(phases_of(planner_for(numbers, limits), recorded, buffers))


def identity_of(ufunc: np.ufunc, dtype: DType) -> Any:
    if ufunc.identity is None:
        return dtype.type(RANGE[dtype.str[1:]][ufunc is np.minimum])
    return np.array(ufunc.identity).astype(dtype)[()]


def _reducing(
    phase: Phase, boxes: list[Box], position: int, slots: Iterator[int], limits: DeviceLimits
) -> list[Dispatch]:
    """Several boxes share totals that begin as the identity, which is the number at `position`."""
    call, dispatches = phase.calls[-1], []
    totals, op = call.writes[0].view, call.typing.reduction.__name__  # type: ignore[union-attr]
    identity = Operand(~position, (0, 0), totals.itemsize)
    if len(boxes) > 1:
        target = Operand(totals.slot, (totals.offset, totals.itemsize), totals.itemsize)
        program = _launch.copying(f"u{totals.itemsize}")
        filling = Box(program, (math.prod(totals.shape),), [identity], [target])
        dispatches += [_launch.dispatch(box, limits) for box in _launch.cut(filling, limits)]
    for box in boxes:
        dispatches += _launch.folds(box, op, identity, len(boxes) == 1, slots, limits)
    return dispatches


def _errors_of(boxes: Sequence[Box]) -> tuple[int, list[tuple[str, Number, int]]]:
    errors, divisions = 0, []
    for box in boxes:
        nodes = box.program.nodes
        for node in map(nodes.__getitem__, box.program.effects):
            last = nodes[node.args[-1]]
            if _shader.divides(node) and last.op == "input" and box.inputs[last.position].slot < 0:
                divisor = Number(~box.inputs[last.position].slot, last.type, True)
                divisions.append((node.op, divisor, node.muted))
            else:
                errors |= errors_of(node, nodes) & ~node.muted
    return errors, divisions


def _memory_of(
    passes: Sequence[DevicePass], facts: Facts
) -> tuple[set[int], list[tuple[int, list[int]]]]:
    """A temporary takes over the memory of one that no later dispatch uses."""
    ends, last = dict[int, int](), dict[int, int]()
    uses = [x.windows for own in passes for x in own.dispatches]
    for time, windows in enumerate(uses):
        for slot, offset, size in windows:
            ends[slot], last[slot] = max(ends.get(slot, 0), offset + size), time
    lasting = {slot for slot in ends if slot < len(facts) and any(facts[slot])}
    temporaries, placed = list[tuple[int, list[int]]](), set(lasting)
    for time, slot in [(time, own[0]) for time, windows in enumerate(uses) for own in windows]:
        if slot not in placed:
            placed.add(slot)
            free = [x for x in temporaries if x[0] >= ends[slot] and last[x[1][-1]] < time]
            if free:
                min(free)[1].append(slot)
            else:
                temporaries.append((ends[slot], [slot]))
    return lasting, temporaries
