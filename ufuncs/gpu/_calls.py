"""Makes one call on the device: on a fused function's tape if it can be, and else at once."""

import functools
import itertools
import math
import sys
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ufuncs._core.elementwise import report_errors
from ufuncs._engine.passes import simplify
from ufuncs._engine.planning import views
from ufuncs._engine.planning.programs import Numbers, RecordedGraph
from ufuncs._engine.planning.views import Lengths
from ufuncs._engine.typing.graph import ERROR_BITS, DType
from ufuncs._engine.typing.lookup import Table
from ufuncs._engine.typing.operands import broadcast
from ufuncs._operations import REJECTED
from ufuncs._tape import recorder
from ufuncs._tape.operations import ASSIGN, Elementwise
from ufuncs._tape.plans import NUMBER_BYTES
from ufuncs._tape.signature import Signature
from ufuncs.gpu import _thread
from ufuncs.gpu._device import Device, DeviceLimits
from ufuncs.gpu._memory import Memory, download, unrepeated, upload
from ufuncs.gpu._plans import DevicePlan, plan_of
from ufuncs.gpu._resident import Place, Resident, holding, host_only, unfilled

_MOST_CALLS = 512
_MOST_POSTED_BYTES = 4 << 20  # of each array of a call that does not wait for the GL thread
_MOST_UNTRIED_BYTES = 1 << 32  # a larger result may not exist, and would take long to plan for


def computes_with(dtype: DType) -> bool:
    return dtype.kind in "biu"


def check_dtypes(name: str, *dtypes: DType) -> None:
    for dtype in dtypes:
        if not computes_with(dtype):
            raise TypeError(
                f"{name} on the GPU takes bool and integers, and this call needs {dtype}; "
                "use np.asarray to compute it on the host"
            )


def check_target(out: object) -> None:
    if not isinstance(out, Resident):
        raise TypeError(
            f"a result on the GPU cannot be written to {type(out).__name__}; give a DeviceArray "
            "in its place, or bring the operands to the host with np.asarray"
        )
    if not out._is_writeable:
        raise ValueError("the array that would be written is read-only")


def check_signature(signature: Signature) -> None:
    """Says why no shader can make such calls, if none can."""
    name, inputs = signature.operation.name, signature.dtypes[: signature.nin]
    if signature.reason:
        raise host_only(f"{name}, since {signature.reason},")
    check_dtypes(name, *signature.dtypes)
    graph = RecordedGraph()
    operands: list[Any] = [graph.decoded(graph.array(dtype, 1)) for dtype in inputs]
    if signature.operation.takes_table:
        operands[0] = Table(0, 1, inputs[0])
    outputs = [graph.encoded(value) for value in signature.typing.rule(graph, operands)]
    for node in simplify(graph.program(outputs)).nodes:
        check_dtypes(name, np.dtype(node.type))
        if node.loop:
            what = node.loop.ufunc.__name__
            if node.loop.ufunc is np.power:
                what += ", other than by a small constant,"
            raise host_only(what if what.startswith(name) else f"{name}'s use of {what}")


def new_array(shape: Lengths, dtype: DType) -> Any:
    """For calls to fill. If it dies within a fused function, it need never exist."""
    if recorder.serves_device():
        array = recorder.blank(shape, dtype, range(len(shape)), False, is_on_device=True)
        if array is not NotImplemented:
            return array
    return unfilled(shape, dtype)


def perform(operation: Elementwise, operands: tuple[Any, ...], outs: tuple[Any, ...] = ()) -> Any:
    """Its result, or a tuple of several. Among `outs`, None asks for a new one.

    An operand is a DeviceArray, an ndarray with axes or a NumPy scalar. The outputs must have been
    checked, and must have the result's shape.
    """
    if recorder.serves_device() and all(out is not None for out in outs):
        results = recorder.record(operation, operands, outs)
        if results is not NotImplemented:
            return results
    recorder.settle()
    memories, described, bits = list[Memory](), list[Any](), b""
    for x in operands + outs:
        if isinstance(x, np.generic):
            described.append(x.dtype)
            bits += x.tobytes().ljust(NUMBER_BYTES, b"\0")
        elif x is None:
            described.append(None)
        else:
            x = x if isinstance(x, Resident) else uploaded(x)
            if x._memory not in memories:
                memories.append(x._memory)
            described.append((memories.index(x._memory), x._place, x._dtype))
    call = _call_of(operation, len(operands), tuple(described), _thread.limits())
    results, written = [], []
    for out, dtype, place, nbytes in zip(outs or call.no_outs, *call.results, strict=True):
        if out is None or call.may_raise:
            memories.append(Memory(nbytes))
            out = holding(memories[-1], place, dtype)
        results.append(out)
        written.append(out._memory)
    plan = call.plan or call.planned(written)
    wanted = [_worth_reading(own.possible_errors(bits)) for own in plan.passes]
    errors = functools.reduce(int.__or__, launch(plan, memories, bits, wanted, written), 0)
    if errors & REJECTED:
        given = [
            on_host(x._memory, x._place, x.dtype) if isinstance(x, Resident) else x
            for x in operands
        ]
        raise exception_of(call.signature, given, results[0].shape)
    for n, out in enumerate(outs if call.may_raise else ()):
        results[n] = results[n] if out is None else perform(ASSIGN, (results[n],), (out,))
    if errors:
        name = operation.warns_as.encode(errors="replace").decode()
        from_callers_line(report_errors, name, errors)
    return results[0] if len(results) == 1 else tuple(results)


class _Call:
    """All that follows from an operation and from where its operands lie.

    Those are described by their slot, place and dtype, and a number by its dtype. If the call
    `may_raise`, its results are new, so that its outputs can be left as they were.
    """

    def __init__(
        self, operation: Elementwise, nin: int, described: tuple[Any, ...], limits: DeviceLimits
    ) -> None:
        dtypes = tuple([x[2] if type(x) is tuple else x for x in described])
        self.signature = _signature_of(operation, dtypes[:nin], dtypes[nin:])
        self.may_raise = bool(self.signature.typing.errors & REJECTED)
        arrays = [x for x in described if type(x) is tuple]
        shape = broadcast([x[1][1] for x in arrays[operation.takes_table :]])
        slots = itertools.count(len({slot for slot, _, _ in arrays}))
        positions, made = itertools.count(), self.signature.dtypes[nin:]
        arguments = [
            (x[0], *x[1]) if type(x) is tuple else next(positions) for x in described[:nin]
        ]
        places = [(0, shape, views.packed_strides(shape, dtype.itemsize)) for dtype in made]
        self.results = made, places, [math.prod(shape) * dtype.itemsize for dtype in made]
        self.no_outs = (None,) * len(made)
        for out, place in zip(described[nin:] or self.no_outs, places, strict=True):
            kept = None if self.may_raise else out
            arguments.append((kept[0], *kept[1]) if kept else (next(slots), *place))
        count = next(positions)
        numbers = Numbers(bytes(NUMBER_BYTES * count), b"\1" * count)
        calls, facts = ((self.signature, 0, tuple(arguments)),), ((True, True),) * next(slots)
        self._key = calls, facts, numbers, limits
        self.plan: DevicePlan | None = None

    def planned(self, results: Iterable[Memory]) -> DevicePlan:
        reserve(results)
        self.plan = plan_of(*self._key)
        return self.plan


_call_of = functools.lru_cache(_MOST_CALLS)(_Call)


@functools.lru_cache(_MOST_CALLS)
def _signature_of(
    operation: Elementwise, inputs: tuple[DType, ...], outs: tuple[DType | None, ...]
) -> Signature:
    probes = [[np.empty(0, x) for x in own if x is not None] for own in (inputs, outs)]
    signature = operation.typed(*probes)
    check_signature(signature)
    return signature


def reserve(memories: Iterable[Memory]) -> None:
    for memory in memories:
        if memory.nbytes > _MOST_UNTRIED_BYTES:
            _thread.call(memory.on)


def launch(
    plan: DevicePlan,
    memories: Sequence[Memory | None],
    bits: bytes,
    wanted: Sequence[int],
    written: Sequence[Memory],
) -> list[int]:
    """See `DevicePlan.run`. A small one that has run before leaves any failure in its results."""
    if (
        any(wanted)
        or not plan.has_run
        or any(x and x.nbytes > _MOST_POSTED_BYTES for x in memories)
    ):
        return _thread.call(lambda device: plan.run(device, memories, bits, wanted))

    def run(device: Device) -> None:
        try:
            plan.run(device, memories, bits, wanted)
        except Exception as error:
            for memory in written:
                memory.lose(error)

    _thread.post(run)
    return list(wanted)


def uploaded(x: NDArray[Any]) -> Any:
    """A host array as an operand. One that has been broadcast is not expanded."""
    least = np.asarray(unrepeated(x), order="C")
    steps = [
        stride * (length != 1) for length, stride in zip(least.shape, least.strides, strict=True)
    ]
    return holding(upload(least), (0, x.shape, tuple(steps)), x.dtype)


def on_host(memory: Memory, place: Place, dtype: DType) -> NDArray[Any]:
    """It downloads all that lies between the elements too."""
    offset, shape, strides = place
    low, high = views.extremes((offset, *strides), shape)
    span = download(memory, low, (high + dtype.itemsize - low,), np.uint8)
    return np.ndarray(shape, dtype, span, offset - low, strides)


def exception_of(signature: Signature, operands: Sequence[Any], shape: Lengths) -> Exception:
    """A shader has rejected some value. Only the same call on the host can say which, and why."""
    operation: Any = signature.operation
    outs = tuple([np.empty(shape, dtype) for dtype in signature.dtypes[signature.nin :]])
    try:
        with np.errstate(all="ignore"):
            operation.bound(operands, outs)()
    except Exception as exception:
        return exception
    return host_only(f"{operation.name} of these values")


def _worth_reading(possible: int) -> int:
    """The flags that the errstate does not ignore. Reading any back waits for the GPU."""
    if not possible:
        return 0
    errstate: Any = np.geterr()
    modes = {flag: errstate[kind] for kind, flag in ERROR_BITS.items() if flag & possible}
    if "call" in modes.values():
        return possible  # a callback is told of every flag, even an ignored one
    return possible & ~sum(flag for flag, mode in modes.items() if mode == "ignore")


def from_callers_line(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """NumPy's warnings name the innermost Python frame, so call from one with the user's line."""
    user = sys._getframe()
    while user.f_back and user.f_globals.get("__name__", "").startswith(
        ("ufuncs.", "numpy.lib.mixins")
    ):
        user = user.f_back
    relay = (lambda call, args, kwargs: call(*args, **kwargs)).__code__
    relay = relay.replace(co_filename=user.f_code.co_filename, co_firstlineno=user.f_lineno)
    return types.FunctionType(relay, user.f_globals)(function, args, kwargs)
