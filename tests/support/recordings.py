"""Recordings for the planner, with no front and no back end: written by hand, or from a seed.

NumPy makes each call as it is recorded, so the arrays end with the values that a plan must give.
"""

import functools
import math
import random

import numpy as np

from ufuncs._engine.ir.typed import errors_of
from ufuncs._engine.planning.programs import Numbers, RecordedGraph
from ufuncs._engine.planning.recording import BufferFacts, RecordedCall, Typing
from ufuncs._engine.planning.views import View
from ufuncs._engine.planning.work import arithmetic_of, handicap_of
from ufuncs._engine.typing import ufuncs
from ufuncs._engine.typing.lookup import Table, look_up
from ufuncs._engine.typing.operands import cast_value

COPY, LOOK_UP = "copy", "look up"


def make_call(function, is_reduction, operands, outs):
    """Makes a call with NumPy, as if all was read before anything was written. Gives its errors."""
    operands, errors = [x.copy() for x in operands], [0]
    with np.errstate(all="call", call=lambda kind, flags: errors.append(errors[-1] | flags)):
        if is_reduction:
            [x], [totals] = operands, outs
            axes = tuple(axis for axis, length in enumerate(totals.shape) if length == 1)
            function(totals, function.reduce(x, axes, totals.dtype, keepdims=True), out=totals)
        elif function == COPY:
            outs[0][...] = operands[0]
        elif function == LOOK_UP:
            outs[0][...] = operands[0][operands[1]]
        else:
            function(*operands, out=tuple(outs), casting="unsafe")
    return errors[-1]


@functools.cache
def _typing(function, is_reduction, dtypes, nin):
    is_ufunc = isinstance(function, np.ufunc) and not is_reduction

    def rule(graph, values):
        if is_ufunc:
            values = ufuncs.call(graph, function, values, None)
        elif function == LOOK_UP:
            values = [look_up(graph, *values)]
        return [cast_value(graph, *pair) for pair in zip(values, dtypes[nin:], strict=True)]

    graph = RecordedGraph()
    values = [graph.decoded(graph.array(dtype, 1)) for dtype in dtypes[:nin]]
    rule(graph, [Table(0, 1, dtypes[0]), values[1]] if function == LOOK_UP else values)
    return Typing(
        rule,
        dtypes,
        nin,
        functools.reduce(int.__or__, [errors_of(node, graph.nodes) for node in graph.nodes]),
        arithmetic_of(graph.nodes),
        handicap_of(function.__name__ if is_ufunc else "", dtypes[0], len(set(dtypes)) > 1, False),
        takes_table=function == LOOK_UP,
        is_copy=function == COPY and dtypes[0] == dtypes[1],
        reduction=function if is_reduction else None,
    )


class Script:
    """Calls on arrays that it owns. Each buffer is live once `keep` has had a view of it."""

    def __init__(self):
        self.recorded, self.buffers, self.functions = [], [], []
        self.memory, self.first_contents = [], []  # the bytes of each buffer
        self.numbers, self.errors = Numbers(b"", b""), 0

    def _allocate(self, shape, dtype, contents=None, **facts):
        size = math.prod(shape) * np.dtype(dtype).itemsize
        memory = np.zeros(size, np.uint8) if contents is None else contents(size)
        self.memory.append(memory)
        self.first_contents.append(memory.copy())
        self.buffers.append(BufferFacts(size, contents is not None, contents is not None, **facts))
        return memory.view(dtype).reshape(shape)

    def input(self, shape, dtype="i4"):
        """Most of its bytes are 0, so that some elements are, and divisions report errors."""
        rng = np.random.default_rng(len(self.memory))

        def contents(size):
            return rng.integers(0, 256, size, np.uint8) * (rng.random(size) < 0.6)

        return self._allocate(shape, dtype, contents)

    def empty(self, shape, dtype="i4"):
        return self._allocate(shape, dtype)

    def zeros(self, shape, dtype="i4"):
        return self._allocate(shape, dtype, is_zeroed=True)

    def keep(self, *arrays):
        for slot in map(self.slot_of, arrays):
            self.buffers[slot] = self.buffers[slot]._replace(is_live=True)

    def slot_of(self, x):
        return next(slot for slot, memory in enumerate(self.memory) if x.base is memory)

    def view_of(self, x):
        slot = self.slot_of(x)
        offset = x.ctypes.data - self.memory[slot].ctypes.data
        return View(slot, offset, x.shape, x.strides, x.itemsize)

    def _number(self, x, varies):
        bits, varying = self.numbers
        self.numbers = Numbers(bits + x.tobytes().ljust(8, b"\0"), varying + bytes([varies]))
        return len(varying)

    def _record(self, function, is_reduction, operands, outs, muted=0, varies=False):
        dtypes = tuple(x.dtype for x in (*operands, *outs))
        typing = _typing(function, is_reduction, dtypes, len(operands))
        read = [
            self._number(x, varies) if isinstance(x, np.generic) else self.view_of(x)
            for x in operands
        ]
        written = tuple(map(self.view_of, outs))
        self.recorded.append(RecordedCall(len(self.recorded), typing, muted, tuple(read), written))
        self.functions.append(function)
        self.errors |= make_call(function, is_reduction, operands, outs) & ~muted
        return outs[0] if len(outs) == 1 else outs

    def call(self, function, *operands, out=None, **options):
        """`function` is a ufunc, COPY or LOOK_UP. A Python number takes the first array's dtype."""
        arrays = [x for x in (*operands, out) if isinstance(x, np.ndarray)]
        operands = [arrays[0].dtype.type(x) if isinstance(x, int) else x for x in operands]
        if out is not None:
            return self._record(function, False, operands, [out], **options)
        shape = np.broadcast_shapes(*[x.shape for x in operands[function == LOOK_UP :]])
        outs = [self.empty(shape, arrays[0].dtype) for _ in range(getattr(function, "nout", 1))]
        return self._record(function, False, operands, outs, **options)

    def reduce(self, ufunc, x, axes):
        """The last call. The totals are an input, into which the elements are reduced."""
        shape = [1 if axis in axes else length for axis, length in enumerate(x.shape)]
        return self._record(ufunc, True, [x], [self.input(shape, x.dtype)])


_DTYPES = ["u1", "i2", "i4", "i8"]
_UFUNCS = [np.add, np.subtract, np.multiply, np.bitwise_xor, np.floor_divide, np.remainder]


class _Author:
    """Adds random calls to a script, mostly on the latest arrays."""

    def __init__(self, seed):
        self.rng, self.script = random.Random(seed), Script()
        self.dtypes = self.rng.sample(_DTYPES, self.rng.choice([1, 1, 2]))
        self.shape = tuple(self.rng.choices([2, 3, 4, 6, 7], k=self.rng.randint(1, 3)))
        self.arrays = [self.script.input(self.shape, self._dtype()) for _ in range(2)]

    def _dtype(self):
        return self.rng.choice(self.dtypes)

    def _chance(self, probability):
        return self.rng.random() < probability

    def _array(self):
        return self.rng.choice(self.arrays[-2:] if self._chance(0.6) else self.arrays)

    def _window(self, length, wanted):
        """A slice with `wanted` elements of an axis."""
        step = self.rng.choice([s for s in (1, 1, 1, 2, 3) if (wanted - 1) * s < length])
        span = (wanted - 1) * step + 1
        start = self.rng.randint(0, length - span)
        if self._chance(0.2):
            return slice(start + span - 1, start - 1 if start else None, -step)
        return slice(start, start + span, step)

    def _rearranged(self, x):
        """All the bytes of an array, perhaps in another shape, dtype or order of axes."""
        if x.flags.c_contiguous and x.ndim and self._chance(0.12):
            dtype = np.dtype(self.rng.choice(_DTYPES))
            x = x.view(dtype) if x.shape[-1] * x.itemsize % dtype.itemsize == 0 else x
        if x.flags.c_contiguous and self._chance(0.15):
            rows = self.rng.choice([n for n in range(1, 8) if x.size % n == 0])
            x = x.reshape(self.rng.choice([(-1,), (rows, -1), (-1, rows)]))
        return x.transpose(self.rng.sample(range(x.ndim), x.ndim)) if self._chance(0.2) else x

    def _view(self):
        x = self._rearranged(self._array())
        if self._chance(0.4):
            return x
        lengths = [self.rng.choice([n, n, n - 1, n // 2, 1]) or 1 for n in x.shape]
        x = x[(*map(self._window, x.shape, lengths), ...)]
        return x.squeeze() if self._chance(0.2) else x

    def _view_of_shape(self, shape, may_broadcast=True):
        """None if no array has one."""
        if may_broadcast and self._chance(0.2):
            shape = [n if self._chance(0.5) else 1 for n in shape[self._chance(0.3) :]]
        for _ in range(8):
            x = self._rearranged(self._array())
            x = x[(0,) * (x.ndim - len(shape)) + (None,) * (len(shape) - x.ndim) + (...,)]
            if all(map(int.__ge__, x.shape, shape)):
                return x[(*map(self._window, x.shape, shape), ...)]
        return None

    def _operand(self, shape):
        x = None if self._chance(0.2) else self._view_of_shape(shape)
        return self.rng.choice([0, 1, 3, 7]) if x is None else x

    def _new(self, shape, allocate):
        order = self.rng.sample(range(len(shape)), len(shape)) if self._chance(0.15) else None
        if order is None:
            return allocate(shape, self._dtype())
        return allocate([shape[axis] for axis in order], self._dtype()).transpose(np.argsort(order))

    def _write(self, out, first=None):
        first = self._operand(out.shape) if first is None else first
        options = {"out": out, "muted": self.rng.choice([0, 0, 15]), "varies": self._chance(0.5)}
        if self._chance(0.25):
            return self.script.call(COPY, first, **options)
        operands = self.rng.sample([first, self._operand(out.shape)], 2)
        return self.script.call(self.rng.choice(_UFUNCS), *operands, **options)

    def new_result(self):
        x = self._view()
        self.arrays.append(self._write(self._new(x.shape, self.script.empty), x))

    def in_place(self):
        x = self._view()
        self._write(x, x)

    def assignment(self):
        self._write(self._view())

    def two_results(self):
        x = self._view()
        self.arrays += self.script.call(np.divmod, x, self._operand(x.shape))

    def partial_fill(self):
        x = self._new(self.shape, self.script.zeros)
        for _ in range(self.rng.randint(0, 2)):
            self._write(x[tuple(self._window(n, self.rng.randint(1, n)) for n in x.shape)])
        self.arrays.append(x)

    def joined(self):
        x = self._new(self.shape, self.rng.choice([self.script.empty, self.script.zeros]))
        along = x.swapaxes(0, axis := self.rng.randrange(x.ndim))
        middle = self.rng.randrange(1, len(along))
        halves = [along[:middle], along[middle:]], [along[::2], along[1::2]]
        for part in self.rng.choice([*halves, np.split(along, len(along))]):
            self._write(part.swapaxes(0, axis))
        self.arrays.append(x)

    def table(self):
        table = self._view_of_shape([2], may_broadcast=False)
        if table is not None:
            indices = self.script.call(np.bitwise_and, self._view(), 1)
            self.arrays.append(self.script.call(LOOK_UP, table, indices))

    def finished(self):
        steps = [self.new_result] * 5 + [self.in_place, self.assignment] * 2
        steps += [self.two_results, self.partial_fill, self.joined, self.table]
        self.new_result()
        for _ in range(self.rng.randint(1, 9)):
            self.rng.choice(steps)()
        self.script.keep(*[x for x in self.arrays if self._chance(0.15)])
        if self._chance(0.25) and (x := self._view()).ndim:
            axes = self.rng.sample(range(x.ndim), self.rng.randint(1, x.ndim))
            self.script.reduce(self.rng.choice([np.add, np.maximum]), x, axes)
        else:
            self.script.keep(self.arrays[-1])
        return self.script


def random_script(seed):
    return _Author(seed).finished()
