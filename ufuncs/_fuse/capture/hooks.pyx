"""What all hooks share, and those that never record. `Treatment` names the kinds.

A hook records the instruction's work, or finds that the instruction cannot tell that work waits, or
makes a barrier. Unless it has recorded, the original instruction runs.
"""

cimport cython
cimport numpy as cnp
from cpython.list cimport PyList_GetItem
from cpython.tuple cimport PyTuple_GetItem
from libc.stdint cimport uint64_t

from ufuncs._fuse.capture.objects cimport *
from ufuncs._tape.layout cimport *
from ufuncs._tape.recording cimport ALWAYS, current_recorder, is_array, is_host_array, settings
from ufuncs._tape.tape cimport LONGEST_TAPE

from ufuncs._bytecode import Treatment

cdef extern from "Python.h":
    PyObject *PyEval_GetGlobals()
    PyObject *current_frame "(PyObject *)PyEval_GetFrame" ()

cnp.import_array()

cdef enum:
    A_HOOK = 30  # nanoseconds
    A_RULE = 2500
    MOST_OPERANDS = 256
    MOST_KEYS = 32
    ROUNDS_TO_A_BARRIER = 12  # with nothing recorded; it may wait for a thread to see a write
    ROUNDS_ON_TRIAL = 32  # of one loop, over which its hooks must pay for themselves

cdef object DECLINED = NotImplemented
cdef str FINALIZER = "a finalizer may run"


cdef class Hook(Site):
    def __init__(self, str filename, request):
        Site.__init__(self, filename, request.lineno)
        self.detail, self.is_local = request.detail, request.is_local
        self.is_consumed, self.unpacked = request.is_consumed, request.unpacked

    def __getitem__(self, operands):
        cdef PyObject *found = current_recorder()
        if found == NULL:
            return self.idle_answer
        (<Recorder>found).spent += A_HOOK
        if (
            (<Recorder>found).tape is None
            and not (self.is_always_asked or (<Recorder>found).is_timing)
        ):
            return self.idle_answer
        cdef Recorder recorder = <Recorder>found
        recorder.is_in_hook, recorder.temporary_count = True, 0
        try:
            if recorder.is_timing:
                recorder.end_timing()
            return self.see(recorder, operands)
        finally:
            recorder.is_in_hook = False

    cdef object see(self, Recorder recorder, operands):
        recorder.barrier(self.detail)


@cython.final
@cython.internal
@cython.no_gc
cdef class Recorded:
    """It takes a callee's place once the call has been recorded."""

    cdef object result

    def __call__(self, /, *args, **kwargs):
        return self.result


cdef object answer(result):
    cdef Recorded recorded = Recorded.__new__(Recorded)
    recorded.result = result
    return recorded


cdef bint all_drop_quietly(Recorder recorder, operands) except -1:
    """Of a tuple or list."""
    cdef PyObject *items[MOST_OPERANDS]
    cdef Py_ssize_t i, count = len(operands)
    if count > MOST_OPERANDS:
        return False
    for i in range(count):
        items[i] = PyList_GetItem(operands, i) if type(operands) is list else PyTuple_GetItem(
            operands, i
        )
    return drops_quietly(recorder, items, count)


cdef int check_drop(Recorder recorder, PyObject *x) except -1:
    return 0 if drops_quietly(recorder, &x, 1) else recorder.barrier(FINALIZER)


cdef int check_drops(Recorder recorder, operands) except -1:
    return 0 if all_drop_quietly(recorder, operands) else recorder.barrier(FINALIZER)


cdef bint may_record(Recorder recorder, Hook hook, PyObject **items, int count) except -1:
    """Makes ready for that. The operands are dropped afterwards, so none may have a finalizer."""
    if not drops_quietly(recorder, items, count):
        recorder.barrier(FINALIZER)
        recorder.reason = "an operand has a finalizer"
        return False
    recorder.site, recorder.namespace = <PyObject *>hook, PyEval_GetGlobals()
    recorder.may_elide = True
    if recorder.reason is not None:
        recorder.reason = None
    cdef int i
    for i in range(count):
        recorder.note_if_temporary(items[i], 2)
    return True


cdef bint is_large_array(PyObject *x) noexcept:
    if is_host_array(x):
        return size_of(<cnp.ndarray>x) >= settings.least_size
    return type_of(x) == settings.device_type


cdef bint is_private(Hook hook, PyObject *container, Py_ssize_t references) noexcept:
    """Whether it is a list or dict with so many references, of which one is a local variable's."""
    if type_of(container) != <PyObject *>list and type_of(container) != <PyObject *>dict:
        return False
    return hook.is_local and references_to(container) == references


cdef object by_rule(Recorder recorder, rule, tuple args, dict kwargs):
    recorder.spent += A_RULE
    try:
        return rule(*args, **kwargs) if kwargs else rule(*args)
    except RecursionError:  # the function is near the limit, which NumPy's call would not pass
        return DECLINED


cdef object on_device(Recorder recorder, function, tuple args, dict kwargs):
    """Makes a call that leads to a DeviceArray's own code. That records it, or makes a barrier."""
    if recorder.tape is not None and recorder.tape.back_end.is_on_host:
        recorder.barrier("work goes on elsewhere")
    recorder.serves_device = True
    try:
        return function(*args, **kwargs) if kwargs else function(*args)
    finally:
        recorder.serves_device = False


cdef int tell_observer(Recorder recorder, name, tuple operands) except -1:
    """Of a call that is about to be made in the plain way. It is timed until the next hook."""
    reason, recorder.reason = recorder.reason, None
    if recorder.observer is not None:
        recorder.observer.begin_call(name, operands, reason)
        recorder.is_timing = True
    return 0


cdef int check_reads(Recorder recorder, tuple operands, str name) except -1:
    """For an instruction that reads all its operands, and may allocate."""
    if recorder.tape is None:
        return 0
    cdef Py_ssize_t i
    for i in range(len(operands)):
        if not is_plain(recorder, PyTuple_GetItem(operands, i), True):
            is_known = is_plain(recorder, PyTuple_GetItem(operands, i), False)
            return recorder.barrier(
                "a value is needed" if is_known else f"{name} may run other code"
            )
    check_drops(recorder, operands)
    recorder.before_a_warning()
    return recorder.free_memory()


@cython.final
@cython.internal
cdef class DropHook(Hook):
    cdef object see(self, Recorder recorder, operands):
        if self.detail:
            check_drops(recorder, operands)
        else:
            check_drop(recorder, <PyObject *>operands)


@cython.final
@cython.internal
cdef class RebindHook(Hook):
    """It also answers whether work waits."""

    def __cinit__(self):
        self.idle_answer = False

    cdef object see(self, Recorder recorder, old):
        check_drop(recorder, <PyObject *>old)
        return recorder.tape is not None


@cython.final
@cython.internal
cdef class CellHook(Hook):
    cdef object see(self, Recorder recorder, cell):
        """While no function has the cell, it is a local variable like any other."""
        if references_to(<PyObject *>cell) > 2:  # the frame's, and the copy that we were given
            recorder.barrier("STORE_DEREF")
        check_drop(recorder, <PyObject *>cell)


@cython.final
@cython.internal
cdef class ReturnHook(Hook):
    cdef object see(self, Recorder recorder, variables):
        check_drops(recorder, variables)


@cython.final
@cython.internal
cdef class TestHook(Hook):
    cdef object see(self, Recorder recorder, x):
        if not (is_container(<PyObject *>x) or is_plain(recorder, <PyObject *>x, True)):
            recorder.barrier("a truth value is needed")
        check_drop(recorder, <PyObject *>x)


@cython.final
@cython.internal
cdef class CompareHook(Hook):
    cdef object see(self, Recorder recorder, operands):
        if type(operands[1]) is dict and is_value(PyTuple_GetItem(operands, 0)):
            check_drops(recorder, operands)
        else:
            check_reads(recorder, operands, "`in`")


@cython.final
@cython.internal
cdef class KeysHook(Hook):
    """Its operands are keys and values in turn, or with `detail` a dict and then one pair."""

    cdef object see(self, Recorder recorder, operands):
        keys, known = (operands[-2:-1], operands[0]) if self.detail else (operands[::2], ())
        # A key is compared with the others that have its hash, and a repeated one drops a value.
        if len(known) > MOST_KEYS or not all([is_key(x) for x in (*keys, *known)]):
            recorder.barrier("MAP_ADD")
        elif any([key in known or keys.count(key) > 1 for key in keys]):
            recorder.barrier(FINALIZER)


cdef inline bint is_key(x) noexcept:
    return type(x) is str or type(x) is int


@cython.final
@cython.internal
cdef class IterateHook(Hook):
    cdef object see(self, Recorder recorder, x):
        if not can_iterate(recorder, <PyObject *>x):
            recorder.barrier("iteration needs values, or may run other code")
        check_drop(recorder, <PyObject *>x)


@cython.final
@cython.internal
cdef class AttributeHook(Hook):
    cdef object see(self, Recorder recorder, x):
        if not can_get_attribute(<PyObject *>x, self.detail):
            recorder.barrier(f"getting `{self.detail}` may run other code")
        check_drop(recorder, <PyObject *>x)


@cython.final
@cython.internal
cdef class GlobalHook(Hook):
    cdef object see(self, Recorder recorder, _):
        if is_lazy_import((<dict>PyEval_GetGlobals()).get(self.detail)):
            recorder.barrier(f"`{self.detail}` has yet to be imported")


@cython.final
@cython.internal
cdef class RoundHook(Hook):
    """It answers whether the loop should go on without hooks. A race here costs only time."""

    cdef uint64_t call  # the recorder on which the trial began
    cdef int rounds_left
    cdef double balance  # the recorder's, at that time

    def __cinit__(self):
        self.is_always_asked, self.idle_answer = True, True

    cdef object see(self, Recorder recorder, _):
        recorder.idle_rounds = min(recorder.idle_rounds + 1, ROUNDS_TO_A_BARRIER)
        if recorder.idle_rounds == ROUNDS_TO_A_BARRIER:
            recorder.barrier("a loop records nothing")
        elif recorder.tape is not None and recorder.tape.length >= LONGEST_TAPE // 4:
            # Tapes that end where a round does are alike, so they share a plan.
            recorder.barrier("enough rounds of a loop wait")
        cdef bint is_on_trial = self.call == recorder.stamp >> 32, has_lost = False
        self.rounds_left -= 1
        if is_on_trial and self.rounds_left > 0:
            return False
        if is_on_trial and not recorder.has_met_device:
            if settings.mode == ALWAYS or recorder.observer is not None:
                has_lost = recorder.idle_rounds == ROUNDS_TO_A_BARRIER
            else:
                if recorder.saved - recorder.spent < self.balance:  # what waits may yet make up
                    recorder.barrier("a loop may not be worth its hooks")
                has_lost = recorder.saved - recorder.spent < self.balance
        if has_lost:  # another thread may have changed what it was decided by
            recorder.barrier("a loop is not worth its hooks")
            if recorder.observer is not None:
                recorder.observer.begin_loop()
                recorder.is_timing = True
        self.call, self.balance = recorder.stamp >> 32, recorder.saved - recorder.spent
        self.rounds_left = ROUNDS_ON_TRIAL // (4 if has_lost else 1)
        return has_lost


@cython.final
@cython.internal
cdef class YieldHook(Hook):
    cdef object see(self, Recorder recorder, _):
        if current_frame() != recorder.driven:
            recorder.barrier("a generator yields to other code")


HOOKS = {
    Treatment.BARRIER: Hook,
    Treatment.DROP: DropHook,
    Treatment.TEST: TestHook,
    Treatment.COMPARE: CompareHook,
    Treatment.KEYS: KeysHook,
    Treatment.ITERATE: IterateHook,
    Treatment.ATTRIBUTE: AttributeHook,
    Treatment.GLOBAL: GlobalHook,
    Treatment.REBIND: RebindHook,
    Treatment.CELL: CellHook,
    Treatment.RETURN: ReturnHook,
    Treatment.YIELD: YieldHook,
    Treatment.ROUND: RoundHook,
}
