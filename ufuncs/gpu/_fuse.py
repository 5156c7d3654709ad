"""A fused function's call on DeviceArrays: one shader for all its results of one shape."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from ufuncs._compose.standin import mapped
from ufuncs._engine import MAX_OPERANDS, REJECTED, Program, Refusal, Shapes, prune
from ufuncs._fuse.fused import Fused
from ufuncs._fuse.trace import Trace
from ufuncs.gpu import _flags, _programs, _tasks
from ufuncs.gpu._storage import Shape

if TYPE_CHECKING:
    from ufuncs.gpu._array import DeviceArray

_NOT_ELEMENTWISE = {"concatenate": "a stack", "lookup": "a look-up", "index": "indexing"}


class _Part(NamedTuple):
    """What one shader makes. Arrays are numbered as in the trace."""

    shape: Shape
    prepared: _programs.Prepared
    outputs: list[int]


class _Plan(NamedTuple):
    trace: Trace
    parts: list[_Part]
    returned: object  # with a _Slot for each array


class _Slot:
    """Stands for an array in what the function returns."""

    def __init__(self, number: int) -> None:
        self.number = number

    def __getitem__(self, key: object) -> "_Slot":
        return self  # any key that does not take the whole array has been refused

    def view(self, dtype: object) -> NoReturn:
        raise TypeError("a DeviceArray has no views; return x.view(dtype).copy() instead")


class Call:
    def __init__(self, kind: type["DeviceArray"], fused: Fused, args: Any, kwargs: Any) -> None:
        self._kind, self._fused, self._args, self._kwargs = kind, fused, args, kwargs
        self._name: str = getattr(fused, "__name__", "fused function")
        self._arrays: list[Any] = []  # each distinct one
        self._numbers: dict[int, int] = {}  # by id
        self._is_traceable = True
        self._key = self._key_of((args, kwargs))

    def _key_of(self, x: Any) -> Hashable:
        """All that a trace may depend on. Notes the arrays on the way."""
        kind = type(x)
        if kind in (self._kind, np.ndarray, np.memmap):
            number = self._numbers.setdefault(id(x), len(self._arrays))
            if number == len(self._arrays):
                self._arrays.append(x)
            return self._kind, number, kind is self._kind, x.dtype, x.ndim
        if kind is dict:
            return kind, *[(self._key_of(name), self._key_of(item)) for name, item in x.items()]
        if kind in (tuple, list) or (isinstance(x, tuple) and hasattr(kind, "_fields")):
            return kind, *map(self._key_of, x)
        key = (x.dtype, x.tobytes()) if isinstance(x, np.generic) else self._fused._describe(x)
        self._is_traceable &= key is not None
        return key

    def run(self) -> Any:
        if not self._is_traceable:
            return self._fused._func(*self._args, **self._kwargs)
        plan = self._plan()
        if plan is None:
            self._refuse()
        graph, outputs = plan.trace.graph, plan.trace.outputs
        arrays: dict[int, Any] = dict(enumerate([*self._arrays, *graph.constants]))
        tasks = [
            _tasks.Task(
                program,
                shape,
                [self._input(arrays[number]) for number in used],
                [outputs[number].dtype for number in numbers],
                [arrays[number]._storage if number in arrays else None for number in numbers],
            )
            for shape, (program, used), numbers in plan.parts
        ]
        results, flags = _tasks.compute(tasks, REJECTED | graph.declined_errors)
        if flags & REJECTED:
            self._refuse()
        if flags & graph.declined_errors:
            self._run_on_host()  # only the function knows what its own errstate asks for
            flags = 0
        else:
            flags |= graph.errors

        numbers = [number for part in plan.parts for number in part.outputs]
        for number, storage in zip(numbers, _tasks.deliver(tasks, results), strict=True):
            if number not in arrays:
                arrays[number] = self._kind._holding(storage)
        _flags.report(flags, self._name)
        return mapped(lambda x: arrays[x.number] if isinstance(x, _Slot) else x, plan.returned)

    def _input(self, x: Any) -> _tasks.Input:
        return x._storage if isinstance(x, self._kind) else _tasks.from_host(x, x.dtype)

    def _plan(self) -> _Plan | None:
        """None where only NumPy itself gives the outcome. It is kept beside the CPU's plans."""
        fused, shapes = self._fused, tuple([array.shape for array in self._arrays])
        plans: dict[Hashable, Any] = fused._plans
        plan: _Plan | None = plans.get((self._key, shapes))
        if plan is not None:
            return plan
        try:
            trace = fused._trace(self._key, self._arrays, self._args, self._kwargs)
        except Refusal as refusal:
            raise TypeError(f"fuse {refusal}").with_traceback(refusal.__traceback__) from None
        if trace is not None and (plan := _make_plan(self._name, trace, self._arrays)):
            fused._keep(plans, (self._key, shapes), plan)
        return plan

    def _run_on_host(self) -> None:
        """For its exceptions and warnings alone. It gets copies, so nothing is written."""
        copies = {id(array): np.array(array) for array in self._arrays}
        args, kwargs = mapped(lambda x: copies.get(id(x), x), (self._args, self._kwargs))
        self._fused._func(*args, **kwargs)

    def _refuse(self) -> NoReturn:
        self._run_on_host()
        raise TypeError(
            f"only NumPy itself can run this call of {self._name}, as when it returns an object of "
            "its own class; copy the DeviceArrays to the host with np.asarray first"
        )


def _make_plan(name: str, trace: Trace, arguments: Sequence[Any]) -> _Plan | None:
    graph = trace.graph
    shapes = Shapes(graph, [array.shape for array in arguments])
    try:
        shapes.check()
    except (ValueError, IndexError):
        return None
    ops = {node.op for node in graph.nodes}
    for op, what in _NOT_ELEMENTWISE.items():
        if op in ops:
            raise _programs.host_only(f"{what}, as in {name},")

    outputs, signals = defaultdict(list), defaultdict(list)
    for number, output in trace.outputs.items():
        if number < len(arguments) and isinstance(arguments[number], np.ndarray):
            raise _programs.not_writable(type(arguments[number]))
        _programs.check_dtypes(name, output.dtype)
        outputs[shapes.of(output.shape)].append(number)
    for node, shape in graph.signals:
        # NumPy's scalars warn when they wrap, which the engine tests in floats. A 0-d DeviceArray
        # is an array, and wraps silently.
        if shapes.of(shape) or not _needs_floats(graph.program([node])):
            signals[shapes.of(shape)].append(node)

    given, parts = [*arguments, *graph.constants], []
    for lengths in {**signals, **outputs}:
        nodes = [trace.outputs[number].node for number in outputs[lengths]]
        program = prune(graph.program(nodes, tuple(signals[lengths])))
        prepared = _programs.prepare(name, program)
        _programs.check_dtypes(name, *(given[n].dtype.newbyteorder("=") for n in prepared.used))
        if len(prepared.used) + len(nodes) > MAX_OPERANDS:
            raise TypeError(f"fuse cannot take more than {MAX_OPERANDS} arrays at once")
        if nodes or prepared.program.effects:
            parts.append(_Part(lengths, prepared, outputs[lengths]))
    return _Plan(trace, parts, _returned(trace))


def _needs_floats(program: Program) -> bool:
    return any(node.type[0] == "f" for node in prune(program).nodes)


def _returned(trace: Trace) -> object:
    slots = [_Slot(number) for number in range(trace.graph.array_count + len(trace.outputs))]
    if callable(trace.finish):
        return trace.finish(slots)
    return mapped(slots.__getitem__, trace.finish)
