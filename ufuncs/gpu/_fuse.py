"""The noted calls of a fused function on DeviceArrays: one shader for all results of one shape."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ufuncs._core import lazy
from ufuncs._cpu.planner import numbers_of
from ufuncs._engine.interpreter.code import MAX_OPERANDS
from ufuncs._engine.ir.ssa import prune
from ufuncs._engine.ir.typed import errors_of
from ufuncs._engine.planning.programs import Numbers, RecordedGraph
from ufuncs._engine.typing.functions import view
from ufuncs._engine.typing.graph import DType, Value
from ufuncs._fuse.errors import within
from ufuncs._operations import FLOAT_ERRORS, REJECTED
from ufuncs.gpu import _flags, _programs, _tasks
from ufuncs.gpu._storage import Shape

if TYPE_CHECKING:
    from ufuncs.gpu._array import DeviceArray

_MOST_PLANS = 128  # for each fused function


class _Block(NamedTuple):
    """An array that the calls use, apart from its shape."""

    dtype: DType
    has_values: bool  # before the first call
    is_live: bool  # after the last


class _Call(NamedTuple):
    """A noted call. Each argument is an array's slot, or the complement of a number's position."""

    signature: lazy.Signature
    muted: int
    arguments: tuple[int, ...]
    shape: int  # the position of its results' shape among those of all the calls


class _Part(NamedTuple):
    """What one shader makes."""

    shape: int
    prepared: _programs.Prepared
    inputs: list[tuple[int, DType]]  # each with its slot
    outputs: list[int]


class Runner:
    """Runs the tapes of one fused function."""

    def __init__(self, kind: type["DeviceArray"], name: str) -> None:
        self._kind, self._name = kind, name
        self._parts_for = functools.lru_cache(_MOST_PLANS)(functools.partial(_parts_for, name))
        # The last numbers of some calls. One that has changed is a uniform from then on.
        self._history_of = functools.lru_cache(_MOST_PLANS)(lambda calls: list[Numbers]())

    def zeros(self, shape: Shape, dtype: DType) -> "DeviceArray":
        return self._kind._uploaded(np.zeros(shape, dtype))

    def no_views(self, is_of_another_dtype: bool) -> TypeError:
        if is_of_another_dtype:
            return TypeError("a DeviceArray has no views; use x.view(dtype).copy() instead")
        return _programs.host_only("indexing")

    def run(
        self,
        described: Sequence[lazy.Described],
        given: Sequence[tuple[int, Any, DType, Shape]],
        numbers: bytes,
        strict_errstate: object,
    ) -> tuple[dict[int, "DeviceArray"], int]:
        """Returns the new arrays by their slots, and the errors.

        `given` has each block's facts, its array if it has one, its dtype and its shape. With a
        `strict_errstate`, an error is an exception, and then nothing is written.
        """
        arrays, shapes = [array for _, array, _, _ in given], dict[Shape, int]()
        calls = tuple([self._call(call, given, shapes) for call in described])
        blocks = [
            _Block(dtype, array is not None, bool(facts & lazy.BlockFacts.IS_LIVE))
            for facts, array, dtype, _ in given
        ]
        history = self._history_of(calls)
        history[:] = [numbers_of(numbers, history[0] if history else None)]
        varying = history[0].varying
        constants = [
            None if varying[i] else numbers[8 * i : 8 * i + 8] for i in range(len(varying))
        ]
        parts = self._parts_for(calls, tuple(blocks), tuple(constants))
        tasks = [
            _tasks.Task(
                program,
                list(shapes)[shape],
                [self._input(*inputs[position], arrays, numbers) for position in used],
                [blocks[slot].dtype for slot in outputs],
                [arrays[slot]._storage if blocks[slot].has_values else None for slot in outputs],
            )
            for shape, (program, used), inputs, outputs in parts
        ]
        # The programs say which errors were muted, whatever the errstate is by now.
        with np.errstate(all="warn"):
            results, errors = _tasks.compute(tasks, FLOAT_ERRORS if strict_errstate else 0)
        if strict_errstate and errors & FLOAT_ERRORS:
            with within(strict_errstate):
                _flags.report(errors & FLOAT_ERRORS, self._name)
            errors &= ~FLOAT_ERRORS
        slots = [slot for part in parts for slot in part.outputs]
        storages = zip(slots, _tasks.deliver(tasks, results), strict=True)
        new = {slot: self._kind._holding(own) for slot, own in storages if arrays[slot] is None}
        return new, errors

    def _input(self, slot: int, dtype: DType, arrays: list[Any], numbers: bytes) -> _tasks.Input:
        x = arrays[slot] if slot >= 0 else np.frombuffer(numbers, dtype, 1, 8 * ~slot)
        return x._storage if isinstance(x, self._kind) else _tasks.from_host(x, x.dtype)

    def _call(self, call: lazy.Described, given: Sequence[Any], shapes: dict[Shape, int]) -> _Call:
        signature, muted, arguments = call
        if signature.operation.takes_table or signature.operation.folds:
            what = "a look-up" if signature.operation.takes_table else "a reduction"
            raise _programs.host_only(f"{what}, as in {self._name},")
        views = [(position, x) for position, x in enumerate(arguments) if not isinstance(x, int)]
        for position, (slot, offset, shape, strides) in views:
            _, array, dtype, own_shape = given[slot]
            if position >= signature.nin and isinstance(array, np.ndarray):
                raise _programs.not_writable(type(array))
            is_whole = shape == own_shape and not offset and _is_packed(shape, strides, dtype)
            if not is_whole and not isinstance(array, np.ndarray):
                raise _programs.host_only(f"indexing, as in {self._name},")
        slots = tuple([~x if isinstance(x, int) else x[0] for x in arguments])
        return _Call(signature, muted, slots, shapes.setdefault(views[-1][1][2], len(shapes)))


def _is_packed(shape: Shape, strides: Sequence[int], dtype: DType) -> bool:
    expected = dtype.itemsize
    for length, stride in zip(reversed(shape), reversed(strides), strict=True):
        if length > 1 and stride != expected and 0 not in shape:
            return False
        expected *= length
    return True


def _parts_for(
    name: str,
    calls: tuple[_Call, ...],
    blocks: tuple[_Block, ...],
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
        if slot not in values and blocks[slot].has_values:
            values[slot] = graph.decoded(graph.array(blocks[slot].dtype, 1))
            inputs.append((slot, blocks[slot].dtype))
        elif slot not in values:
            values[slot] = graph.scalar(np.zeros((), blocks[slot].dtype))._replace(ndim=1)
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
            own = blocks[slot].dtype
            values[slot] = (value if value.dtype == own else view(graph, value, own))._replace(
                ndim=1
            )
            shape_of[slot] = shape

    parts = []
    for shape, own_effects in effects.items():
        outputs = [slot for slot, own in shape_of.items() if own == shape and blocks[slot].is_live]
        nodes = [graph.encoded(values[slot]) for slot in outputs]
        _programs.check_dtypes(name, *[blocks[slot].dtype for slot in outputs])
        prepared = _programs.prepare(name, prune(graph.program(nodes, own_effects)))
        used = [inputs[position][1] for position in prepared.used]
        _programs.check_dtypes(name, *[dtype.newbyteorder("=") for dtype in used])
        if len(used) + len(outputs) > MAX_OPERANDS:
            raise TypeError(f"fuse cannot take more than {MAX_OPERANDS} arrays at once on the GPU")
        if outputs or prepared.program.effects:
            parts.append(_Part(shape, prepared, inputs, outputs))
    return parts
