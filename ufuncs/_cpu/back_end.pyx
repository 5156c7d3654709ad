"""Runs a tape by its plan, or has NumPy make its calls one by one.

No call that writes earlier values is ever made twice. Whatever fails, the tape keeps its progress,
and whatever can be finished is finished before an exception is raised.
"""

cimport cython
cimport numpy as cnp

from ufuncs._core.kernels cimport UF_REJECTED
from ufuncs._cpu.jobs cimport CompiledJob
from ufuncs._tape.layout cimport new_array, same_layout
from ufuncs._tape.plans cimport Plan, PlanCache, numpy_nanoseconds
from ufuncs._tape.signature cimport Signature
from ufuncs._tape.tape cimport FLOAT_ERRORS, Argument, BackEnd, Buffer, Entry, Tape

import threading
import time

import numpy as np

from ufuncs._tape.policy import ERROR_TEXTS, ERRSTATE, context_within

cnp.import_array()

cdef enum:
    LONGEST_PROOF = 8  # calls
    A_REPLAY = 2000  # nanoseconds, to hand a recorded call to NumPy
    MOST_TRIES = 3  # of one call of NumPy's, which a signal may interrupt before it starts

cdef double HOPED_SAVING = 0.3  # of NumPy's time, on a tape that has yet to earn its plan

cdef object clock = time.perf_counter, met = threading.local()
cdef dict ERRORS_BY_TEXT = {text: error for error, text in ERROR_TEXTS.items()}


def _note_error(kind, flags):
    met.errors |= ERRORS_BY_TEXT[kind]


cdef object NOTING_ERRORS = context_within(np.errstate(all="call", call=_note_error))[ERRSTATE]


@cython.final
cdef class CompiledPhase:
    """A pass over memory, or calls that NumPy makes.

    `calls` are the positions on the tape of what it computes. With no jobs NumPy makes the calls,
    as it does if there is a `reason` for that and no second thread would help.
    """

    cdef tuple calls, jobs
    cdef tuple filled  # slots whose every element it writes, so that they need no zeros
    cdef tuple taken_over  # pairs of slots: a temporary, and the dead one whose memory it takes
    cdef tuple freed  # slots that no later phase needs
    cdef str reason

    def __init__(self, calls, jobs, filled, taken_over, freed, str reason):
        self.calls, self.jobs, self.filled = tuple(calls), tuple(jobs), tuple(filled)
        self.taken_over, self.freed, self.reason = tuple(taken_over), tuple(freed), reason

    cdef bint is_left_to_numpy(self, Tape tape) except -1:
        if self.reason is None or not self.jobs:
            return not self.jobs
        cdef CompiledJob job = self.jobs[0]
        return job.code.threads_for(tape.flat_size() or job.size) == 1


@cython.final
cdef class CompiledPlan(Plan):
    cdef tuple phases  # None if NumPy must make all the calls
    cdef double saving  # the share of NumPy's time that it is expected to save
    cdef bint has_warned  # last time, and only NumPy can tell which call it was

    def __init__(self, bytes bits, bytes varying, phases, double saving):
        Plan.__init__(self, bits, varying)
        self.phases, self.saving = None if phases is None else tuple(phases), saving


@cython.final
cdef class Proof(Plan):
    cdef bint holds

    def __init__(self, bytes bits, bytes varying, bint holds):
        Plan.__init__(self, bits, varying)
        self.holds = holds


@cython.final
@cython.internal
cdef class Progress:
    cdef CompiledPlan plan
    cdef bint is_by_numpy  # from here on, and then `done` counts the tape's calls
    cdef str reason  # for that
    cdef int phase, done  # the phase that is running, and how many of its jobs or calls are done
    cdef int errors  # of that phase
    cdef bint is_rejected  # a pass has met values for which only NumPy knows the outcome
    cdef bint has_written


cdef inline Buffer buffer_at(Tape tape, int slot):
    return <Buffer>tape.buffer(slot)


cdef inline Buffer last_heir(Buffer buffer):
    while buffer.heir != NULL:
        buffer = <Buffer>buffer.heir
    return buffer


cdef object real_argument(Tape tape, const Argument *argument, dtype, bint shares_memory):
    """If it `shares_memory`, a dead buffer lies in that of the result that took over its array.

    That is right while the calls are made in order, and needs no more memory than they first did.
    """
    if argument.slot < 0:
        return tape.numbers[~argument.slot]
    cdef Buffer buffer = buffer_at(tape, argument.slot), home = last_heir(buffer)
    if shares_memory and home is not buffer and buffer.array is None:
        if home.array is None:
            home.memory()
        buffer.take(home.array)
    return new_array(dtype, &argument.layout, buffer.memory() + argument.layout.offset)


cdef int make_by_numpy(Tape tape, int position, str reason, bint shares_memory) except -1:
    """Makes one recorded call. Python code runs only before it, so a signal cannot split it."""
    cdef Entry entry = <Entry>tape.entry(position)
    cdef Signature signature = entry.signature
    cdef const Argument *arguments = &tape.arguments[entry.first_argument]
    cdef int k, tries = 0
    started = tape.observer and clock()
    token = ERRSTATE.set(NOTING_ERRORS)
    try:
        while True:
            met.errors = 0
            try:
                given = [
                    real_argument(tape, arguments + k, dtype, shares_memory)
                    for k, dtype in enumerate(signature.dtypes)
                ]
                signature.operation.bound(given[:signature.nin], tuple(given[signature.nin:]))()
                break
            except BaseException as exception:
                tries += 1
                if (
                    signature.may_raise
                    and type(exception) in (IndexError, OverflowError, ValueError)
                ):
                    tape.defer(exception)  # it is the last call, and its instruction is running
                    break
                if tries == MOST_TRIES:
                    raise
                tape.defer(exception)
    finally:
        ERRSTATE.reset(token)
    if met.errors:
        tape.add_warnings((position,), met.errors)
    if tape.observer is not None:
        seconds = clock() - started
        tell(tape, tape.observer.left, (signature.operation.name, entry.line, seconds, reason))
    return 0


cdef int tell(Tape tape, method, tuple facts) except -1:
    """The observer is Python code, in which a signal may raise."""
    try:
        method(*facts)
    except BaseException as exception:
        tape.defer(exception)
    return 0


cdef int run_phase(Tape tape, CompiledPhase phase, Progress progress) except -1:
    cdef Buffer buffer, dead
    if phase.is_left_to_numpy(tape):
        for slot in phase.filled if len(phase.calls) == 1 and phase.jobs else ():
            buffer_at(tape, slot).lacks_zeros = False
        while progress.done < len(phase.calls):
            make_by_numpy(tape, phase.calls[progress.done], phase.reason, False)
            progress.done, progress.has_written = progress.done + 1, True
        return 0
    started = tape.observer and clock()
    for slot, dead_slot in phase.taken_over:
        buffer, dead = buffer_at(tape, slot), buffer_at(tape, dead_slot)
        if buffer.array is None and dead.array is not None:
            buffer.take(dead.array)
    for slot in phase.filled:
        buffer_at(tape, slot).lacks_zeros = False
    while progress.done < len(phase.jobs):
        progress.errors |= (<CompiledJob>phase.jobs[progress.done]).run(tape)
        progress.done, progress.has_written = progress.done + 1, True
    progress.is_rejected |= progress.errors & UF_REJECTED != 0
    if progress.errors & FLOAT_ERRORS:
        progress.plan.has_warned |= tape.add_warnings(phase.calls, progress.errors)
    if tape.observer is not None:
        size = tape.flat_size() or sum([job.size for job in phase.jobs])
        entries = [<Entry>tape.entry(position) for position in phase.calls]
        tell(tape, tape.observer.passed, (entries, size, clock() - started))
    return 0


cdef int run_plan(Tape tape, Progress progress) except -1:
    cdef CompiledPlan plan = progress.plan
    cdef CompiledPhase phase
    while progress.phase < len(plan.phases):
        phase = plan.phases[progress.phase]
        run_phase(tape, phase, progress)
        progress.phase, progress.done, progress.errors = progress.phase + 1, 0, 0
        for slot in phase.freed:
            buffer_at(tape, slot).give_up_array()
        tape.call_probe()
    tape.saved = plan.saving * numpy_nanoseconds(tape)
    return 0


cdef int start_again(Tape tape, Progress progress, str reason) except -1:
    """For NumPy to make every call. Nothing that the calls read at first has been written."""
    cdef Buffer buffer
    for buffer in tape.buffers:
        if buffer.is_new and not buffer.is_live:
            buffer.give_up_array()
        buffer.lacks_zeros = buffer.is_zeroed
    tape.warnings, tape.saved = None, 0
    progress.is_by_numpy, progress.done, progress.reason = True, 0, reason
    return 0


cdef int run_by_numpy(Tape tape, Progress progress) except -1:
    """Frees each temporary when the plain function would have."""
    cdef Entry entry
    cdef Buffer buffer
    cdef int k, slot
    tape.was_made_by_numpy = True
    while progress.done < tape.length:
        make_by_numpy(tape, progress.done, progress.reason, True)
        entry = <Entry>tape.entry(progress.done)
        for k in range(entry.signature.nin + entry.signature.nout):
            slot = tape.arguments[entry.first_argument + k].slot
            buffer = None if slot < 0 else buffer_at(tape, slot)
            if (
                slot >= 0 and buffer.is_new and not buffer.is_live
                and buffer.last_use == progress.done
            ):
                buffer.give_up_array()
        progress.done += 1
    return 0


@cython.final
cdef class CpuBackEnd(BackEnd):
    """One for each fused function, so that its plans and programs go when it does."""

    cdef readonly PlanCache plans
    cdef object make_plan, make_proof

    def __init__(self, planner):
        self.is_on_host, self.plans = True, PlanCache()
        self.make_plan, self.make_proof = planner.plan, planner.proof

    cpdef bint cannot_raise(self, Tape tape) except -1:
        cdef int first = max(tape.length - LONGEST_PROOF, 0)
        cdef Proof proof = self.plans.find(tape, first, True, tape.must_plan, self.make_proof)
        return proof is not None and proof.holds

    cdef Progress begin(self, Tape tape):
        cdef Progress progress = Progress.__new__(Progress)
        cdef CompiledPlan plan = None
        tape.call_probe()
        try:
            if tape.length and tape.exception is None:
                plan = self.plans.find(tape, 0, False, tape.must_plan, self.make_plan)
        except RecursionError:
            pass  # the function is near the limit, which NumPy's calls would not pass
        except BaseException as exception:
            tape.defer(exception)
        progress.plan, progress.reason = plan, "it has no plan"
        progress.is_by_numpy = plan is None or plan.phases is None
        if plan is None:
            tape.saved = HOPED_SAVING * numpy_nanoseconds(tape) - A_REPLAY * tape.length
        elif plan.has_warned:
            # Values that a pass has written over cannot show which call warned, so NumPy goes
            # first.
            progress.is_by_numpy |= tape.writes_values or not tape.must_plan
            progress.reason, plan.has_warned = "only so can a warning get its line", False
        return progress

    cpdef int run(self, Tape tape) except -1:
        if tape.progress is None:
            tape.progress = self.begin(tape)
        cdef Progress progress = tape.progress
        cdef CompiledPlan plan = progress.plan
        cdef int i
        if not progress.is_by_numpy:
            try:
                run_plan(tape, progress)
            except Exception as exception:
                if tape.writes_values and progress.has_written:
                    raise
                if not isinstance(exception, MemoryError):
                    tape.defer(exception)
                start_again(tape, progress, "a pass has failed")
        if not progress.is_by_numpy and not tape.writes_values:
            if progress.is_rejected:
                start_again(tape, progress, "only NumPy knows the outcome for its values")
            elif plan.has_warned:
                start_again(tape, progress, "only so can a warning get its line")
        if progress.is_by_numpy:
            run_by_numpy(tape, progress)
            if plan is not None and plan.phases is not None:
                plan.has_warned = tape.warnings is not None
        elif progress.is_rejected:  # by the last call, whose operands were stored for this
            make_by_numpy(
                tape, tape.length - 1, "only NumPy knows the outcome for its values", False
            )
        for i in range(tape.held_count):
            if (<Buffer>tape.held[i]).lacks_zeros:
                (<Buffer>tape.held[i]).memory()
        return 0
