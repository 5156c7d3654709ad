"""Runs a fused function's tape on DeviceArrays: one shader for all results of one shape."""

import functools
import math
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ufuncs._engine.interpreter.code import MAX_OPERANDS
from ufuncs._engine.ir.ssa import prune
from ufuncs._engine.ir.typed import errors_of
from ufuncs._engine.planning.programs import Numbers, RecordedGraph
from ufuncs._engine.typing.functions import view
from ufuncs._engine.typing.graph import DType, Value
from ufuncs._operations import FLOAT_ERRORS, REJECTED
from ufuncs._tape.plans import NUMBER_BYTES, varying_numbers
from ufuncs._tape.signature import Signature
from ufuncs._tape.tape import BackEnd, Tape
from ufuncs.gpu import _programs, _tasks
from ufuncs.gpu._storage import Shape, Storage

_MOST_PLANS = 512
_NAME = "a fused function"


class _DeviceBuffer(NamedTuple):
    """An array that the calls use, apart from its shape."""

    dtype: DType
    has_values: bool  # before the first call
    is_live: bool  # after the last


class _DeviceCall(NamedTuple):
    """Each argument is an array's slot, or the complement of a number's position."""

    signature: Signature
    muted: int
    arguments: tuple[int, ...]
    shape: int  # the position of its results' shape among those of all the calls


class _Part(NamedTuple):
    """What one shader makes."""

    shape: int
    prepared: _programs.Prepared
    inputs: list[tuple[int, DType]]  # each with its slot
    outputs: list[int]


@functools.lru_cache(_MOST_PLANS)
def _last_numbers(calls: tuple[_DeviceCall, ...]) -> list[Numbers]:
    """One that has changed is a uniform from then on."""
    return []


class GpuBackEnd(BackEnd):
    """A call that it does not take is left to the DeviceArray, which says why it cannot run."""

    def __init__(self, array_holding: Callable[[Storage], Any]) -> None:
        self._array_holding = array_holding

    def owner_of(self, array: Any) -> Any:
        return array if array._base is None else array._base

    def unfilled(self, shape: Shape, dtype: DType) -> Any:
        return self._array_holding(Storage(None, shape, dtype))

    @functools.lru_cache(_MOST_PLANS)  # noqa: B019, since there is only one instance
    def takes(self, signature: Signature) -> bool:
        if signature.operation.takes_table or signature.operation.reduces:
            return False
        if not all(dtype.isnative for dtype in signature.dtypes[signature.nin :]):
            return False
        graph, inputs = RecordedGraph(), signature.dtypes[: signature.nin]
        signature.typing.rule(graph, [graph.decoded(graph.array(dtype, 1)) for dtype in inputs])
        dtypes = [*signature.dtypes, *[np.dtype(node.type) for node in graph.nodes]]
        return all(map(_programs.computes_with, dtypes)) and not any(x.loop for x in graph.nodes)

    def run(self, tape: Tape) -> int:
        if not tape.entries:
            return 0
        started, shapes, calls = time.perf_counter(), dict[Shape, int](), []
        for signature, muted, arguments in tape.described():
            slots = tuple([~x if isinstance(x, int) else x[0] for x in arguments])
            shape = shapes.setdefault(arguments[-1][2], len(shapes))
            calls.append(_DeviceCall(signature, muted, slots, shape))
        arrays = [buffer.array for buffer in tape.buffers]
        buffers = [
            _DeviceBuffer(x.dtype if x.is_new else x.array.dtype, not x.is_new, x.is_live)
            for x in tape.buffers
        ]
        bits, history = tape.number_bits(), _last_numbers(tuple(calls))
        history[:] = [Numbers(bits, varying_numbers(bits, history[0] if history else None))]
        constants = [
            None if varies else bits[NUMBER_BYTES * i :][:NUMBER_BYTES]
            for i, varies in enumerate(history[0].varying)
        ]
        parts = _parts_for(tuple(calls), tuple(buffers), tuple(constants))
        tasks = [
            _tasks.Task(
                program,
                list(shapes)[shape],
                [_input(*inputs[position], arrays, bits) for position in used],
                [buffers[slot].dtype for slot in outputs],
                [arrays[slot]._storage if buffers[slot].has_values else None for slot in outputs],
            )
            for shape, (program, used), inputs, outputs in parts
        ]
        # The programs say which errors were muted, whatever the errstate is by now.
        with np.errstate(all="warn"):
            results, errors = _tasks.compute(tasks, 0)
        slots = tuple([slot for part in parts for slot in part.outputs])
        for slot, storage in zip(slots, _tasks.deliver(tasks, results), strict=True):
            arrays[slot]._storage.take_buffer_of(storage)
        tape.add_warnings(range(len(calls)), errors & FLOAT_ERRORS)
        if errors & REJECTED:
            tape.exception = ValueError("an index given to np.unravel_index is out of bounds")
        if tape.observer is not None:
            size = max(map(math.prod, shapes))
            tape.observer.passed(tape.entries, size, time.perf_counter() - started)
        return 0


def _input(slot: int, dtype: DType, arrays: list[Any], bits: bytes) -> _tasks.Input:
    x = arrays[slot] if slot >= 0 else np.frombuffer(bits, dtype, 1, NUMBER_BYTES * ~slot)
    return _tasks.from_host(x, x.dtype) if isinstance(x, np.ndarray) else x._storage


@functools.lru_cache(_MOST_PLANS)
def _parts_for(
    calls: tuple[_DeviceCall, ...],
    buffers: tuple[_DeviceBuffer, ...],
    constants: tuple[bytes | None, ...],
) -> list[_Part]:
    """Every result is written in terms of the arrays as they were before the first call."""
    graph, values, inputs = RecordedGraph(), dict[int, Value](), list[tuple[int, DType]]()
    shape_of: dict[int, int] = {}  # by the slot of each array that is written
    effects: dict[int, list[int]] = defaultdict(list)

    def operand(slot: int, dtype: DType) -> Value:
        if slot < 0 and (bits := constants[~slot]):
            return graph.scalar(np.frombuffer(bits, dtype, 1)[0])
        if slot < 0:
            inputs.append((slot, dtype))
            return graph.decoded(graph.array(dtype, 0))
        if slot not in values and buffers[slot].has_values:
            values[slot] = graph.decoded(graph.array(buffers[slot].dtype, 1))
            inputs.append((slot, buffers[slot].dtype))
        return values[slot] if values[slot].dtype == dtype else view(graph, values[slot], dtype)

    for signature, graph.muted, arguments, shape in calls:
        operands = list(map(operand, arguments[: signature.nin], signature.dtypes))
        start = len(graph.nodes)
        results = signature.typing.rule(graph, operands)
        effects[shape] += [
            number
            for number in range(start, len(graph.nodes))
            if errors_of(graph.nodes[number], graph.nodes) & (FLOAT_ERRORS | REJECTED)
        ]
        for slot, value in zip(arguments[signature.nin :], results, strict=True):
            own = buffers[slot].dtype
            values[slot] = (value if value.dtype == own else view(graph, value, own))._replace(
                ndim=1
            )
            shape_of[slot] = shape

    parts = []
    for shape, own_effects in effects.items():
        outputs = [slot for slot, own in shape_of.items() if own == shape and buffers[slot].is_live]
        nodes = [graph.encoded(values[slot]) for slot in outputs]
        _programs.check_dtypes(_NAME, *[buffers[slot].dtype for slot in outputs])
        prepared = _programs.prepare(_NAME, prune(graph.program(nodes, own_effects)))
        used = [inputs[position][1] for position in prepared.used]
        _programs.check_dtypes(_NAME, *[dtype.newbyteorder("=") for dtype in used])
        if len(used) + len(outputs) > MAX_OPERANDS:
            raise TypeError(f"fuse cannot take more than {MAX_OPERANDS} arrays at once on the GPU")
        if outputs or prepared.program.effects:
            parts.append(_Part(shape, prepared, inputs, outputs))
    return parts
