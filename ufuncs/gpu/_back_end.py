"""Runs a fused function's tape on DeviceArrays, by the engine's plan for it."""

import functools
import time
from typing import Any

import numpy as np

from ufuncs._engine.planning.programs import Numbers
from ufuncs._engine.planning.recording import recorded_calls
from ufuncs._engine.planning.views import Lengths
from ufuncs._engine.typing.graph import DType
from ufuncs._operations import FLOAT_ERRORS, REJECTED
from ufuncs._tape.plans import NUMBER_BYTES, varying_numbers
from ufuncs._tape.signature import Signature
from ufuncs._tape.tape import BackEnd, Tape
from ufuncs.gpu import _calls, _thread
from ufuncs.gpu._device import DeviceLimits
from ufuncs.gpu._plans import Calls, plan_of, planner_for
from ufuncs.gpu._resident import Place, Resident, unfilled

_MOST_TAPES = 512
_LONGEST_PROOF = 8  # calls


class GpuBackEnd(BackEnd):
    """A call that it does not take is left to the DeviceArray, which says why it cannot run."""

    def located(self, array: Resident) -> tuple[Resident, Place, DType, bool]:
        owner = array if array._base is None else array._base
        return owner, array._place, array._dtype, array._is_writeable

    def unfilled(self, shape: Lengths, dtype: DType) -> Any:
        return unfilled(shape, dtype)

    def takes(self, signature: Signature) -> bool:
        return _has_a_shader(signature)

    def cannot_raise(self, tape: Tape) -> bool:
        first = max(len(tape.entries) - _LONGEST_PROOF, 0)
        calls = tuple(tape.described(first))
        return _cannot_raise(calls, _numbers_of(calls, tape.number_bits(first)), _thread.limits())

    def run(self, tape: Tape) -> int:
        """Device arrays cannot fall back to NumPy, so a failure loses the new ones for good."""
        new = [x.array._memory for x in tape.buffers if x.is_new and x.is_live]
        try:
            if tape.entries:
                _calls.reserve(new)
                _run(tape)
        except BaseException as exception:
            tape.exception = tape.exception or exception
            for memory in new:
                memory.lose(exception)
        return 0


def _run(tape: Tape) -> None:
    started, bits, calls = time.perf_counter(), tape.number_bits(), tuple(tape.described())
    arrays = [buffer.array for buffer in tape.buffers]
    hosts = {n: _calls.uploaded(x) for n, x in enumerate(arrays) if isinstance(x, np.ndarray)}
    if hosts:
        arrays = [hosts.get(n, x) for n, x in enumerate(arrays)]

        def placed(x: Any) -> Any:
            return x if isinstance(x, int) or x[0] not in hosts else (x[0], *hosts[x[0]]._place)

        calls = tuple([(*call[:2], tuple(map(placed, call[2]))) for call in calls])
    facts = tuple([(not x.is_new, x.is_live) for x in tape.buffers])
    plan = plan_of(calls, facts, _numbers_of(calls, bits), _thread.limits())
    memories = [None if x is None else x._memory for x in arrays]
    slots = {x[0] for signature, _, arguments in calls for x in arguments[signature.nin :]}
    written = [memory for slot in slots if (memory := memories[slot])]
    wanted = [own.possible_errors(bits) for own in plan.passes]
    raised = _calls.launch(plan, memories, bits, wanted, written)
    for own, errors in zip(plan.passes, raised, strict=True):
        tape.add_warnings(own.positions, errors & FLOAT_ERRORS)
        if tape.observer is not None:
            seconds = (time.perf_counter() - started) / len(plan.passes)
            tape.observer.passed([tape.entries[n] for n in own.positions], own.size, seconds)
    if any(errors & REJECTED for errors in raised):  # by the last call, whose operands are alive
        signature, _, arguments = calls[-1]
        operands = [
            np.frombuffer(bits, dtype, 1, NUMBER_BYTES * x)[0]
            if isinstance(x, int)
            else _calls.on_host(arrays[x[0]]._memory, x[1:], dtype)
            for x, dtype in zip(arguments[: signature.nin], signature.dtypes, strict=False)
        ]
        tape.exception = _calls.exception_of(signature, operands, arguments[-1][2])


@functools.lru_cache(_MOST_TAPES)
def _has_a_shader(signature: Signature) -> bool:
    try:
        _calls.check_signature(signature)
    except TypeError:
        return False
    return True


@functools.lru_cache(_MOST_TAPES)
def _cannot_raise(calls: Calls, numbers: Numbers, limits: DeviceLimits) -> bool:
    recorded = recorded_calls(calls)
    if any(call.typing.reduction or not all(x.shape) for call in recorded for x in call.views()):
        recorded = recorded[-1:]
    if not all(all(x.shape) for x in recorded[-1].views()):
        return False
    return planner_for(numbers, limits).is_provably_in_bounds(recorded)


def _numbers_of(calls: Calls, bits: bytes) -> Numbers:
    """With the bits of the constants only. A number that has once changed is no constant."""
    history = _history(tuple([call[0] for call in calls]), len(bits))
    last = history[0]
    if last is None or last[0].bits != bits:
        varying = varying_numbers(bits, last and last[0])
        constants = bytes(0 if varying[n // NUMBER_BYTES] else x for n, x in enumerate(bits))
        history[0] = last = Numbers(bits, varying), Numbers(constants, varying)
    return last[1]


@functools.lru_cache(_MOST_TAPES)
def _history(
    signatures: tuple[Signature, ...], nbytes: int
) -> list[tuple[Numbers, Numbers] | None]:
    return [None]
