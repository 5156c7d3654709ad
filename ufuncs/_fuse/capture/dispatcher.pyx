"""The call of a fused function: with hooks, or plainly where those have lost time."""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.math cimport INFINITY
from numpy cimport npy_intp

from ufuncs._fuse.capture.entering cimport HUGE_SIZE_CLASS, entered
from ufuncs._fuse.capture.objects cimport FunctionWrapper
from ufuncs._tape.allowance cimport Allowance
from ufuncs._tape.layout cimport size_of
from ufuncs._tape.recording cimport *
from ufuncs._tape.tape cimport BackEnd

from ufuncs._fuse.capture import allowed
from ufuncs._fuse.capture.calls import ALL_HOOKS

cnp.import_array()

cdef enum:
    SIZE_CLASSES = 64
    A_FUSED_CALL = 1500  # nanoseconds
    TIMED_WITH_HOOKS = 6  # calls, of which the quickest counts
    TIMED_PLAINLY = 2

cdef double PATIENCE = 50  # the better way is kept for so many times what trying the other costs
cdef double TRUST = 10  # likewise, before any call has been timed
cdef dict all_hooks = ALL_HOOKS

# Which way the calls of one size class go.
cdef struct Choice:
    double plain_seconds  # that are left
    double hooked_seconds  # since both ways were last timed
    double gain  # of a call with hooks, as timed then
    double quickest_plain, quickest_hooked
    int timed_calls


cdef void note_hooked_call(Choice *choice, double seconds, double saved, double spent) noexcept:
    """Estimates of what it saved and spent decide at first. The clock checks them now and then."""
    cdef double wait = PATIENCE * choice.gain if choice.gain else TRUST * 1e-9 * (saved - spent)
    choice.hooked_seconds += seconds
    if 4 * saved < spent:
        choice.plain_seconds = PATIENCE * 1e-9 * (spent - saved)
    elif choice.hooked_seconds > TIMED_PLAINLY * wait and choice.timed_calls < TIMED_WITH_HOOKS:
        choice.quickest_hooked = (
            min(choice.quickest_hooked, seconds) if choice.timed_calls else seconds
        )
        choice.timed_calls, choice.quickest_plain = choice.timed_calls + 1, INFINITY


cdef void note_plain_call(Choice *choice, double seconds) noexcept:
    choice.plain_seconds -= seconds
    if choice.timed_calls < TIMED_WITH_HOOKS:
        return
    choice.quickest_plain = min(choice.quickest_plain, seconds)
    choice.timed_calls += 1
    if choice.timed_calls < TIMED_WITH_HOOKS + TIMED_PLAINLY:
        return
    choice.gain = choice.quickest_plain - choice.quickest_hooked
    choice.plain_seconds = PATIENCE * TIMED_WITH_HOOKS * -choice.gain
    choice.timed_calls, choice.hooked_seconds = 0, 0


cdef inline bint wants_hooks(const Choice *choice) noexcept:
    return choice.plain_seconds <= 0 and choice.timed_calls < TIMED_WITH_HOOKS


cdef int size_class_of(tuple args, dict kwargs) except -1:
    """The bit length of the size of the largest array among the arguments."""
    cdef npy_intp largest = 0
    cdef int size_class = 0
    for x in args + tuple(kwargs.values()) if kwargs else args:
        if is_host_array(<PyObject *>x):
            largest = max(largest, size_of(<cnp.ndarray>x))
        elif is_array(<PyObject *>x):
            return SIZE_CLASSES - 1
    while largest:
        size_class, largest = size_class + 1, largest >> 1
    return min(size_class, SIZE_CLASSES - 1)


cdef class Dispatcher(FunctionWrapper):
    """After a call that lost time to its hooks, such calls run plainly for a while.

    Both ways give the same outcome, so threads may race here, and a poor choice costs only time.
    """

    cdef readonly BackEnd _back_end
    cdef object relay  # a Python function that calls `_func`, if that is none
    cdef Choice choices[SIZE_CLASSES]
    cdef int plain_depth
    cdef bint has_met_device

    def __init__(self, function, relay, BackEnd back_end):
        self._func, self.relay, self._back_end = function, relay, back_end

    def __call__(self, /, *args, **kwargs):
        cdef int size_class = size_class_of(args, kwargs)
        cdef Allowance allowance = self._back_end.allowance
        cdef Choice *choice = &self.choices[size_class]
        cdef Recorder recorder
        cdef double seconds
        callee = None
        allowance.begin_call()
        # Within a plain call of itself it has hooks, since those keep a recursion out of C.
        if wants_hooks(choice) or settings.mode != ON or self.plain_depth:
            recorder = Recorder.__new__(Recorder, self._back_end, None)
            recorder.has_met_device = size_class == SIZE_CLASSES - 1
            callee = self.callee(recorder, size_class >= HUGE_SIZE_CLASS)
        if callee is None:
            self.plain_depth += 1
            try:
                return self._func(*args, **kwargs)
            finally:
                self.plain_depth -= 1
                note_plain_call(choice, allowance.end_call())
        outer = recorder.enter()
        try:
            return callee(*args, **kwargs)
        finally:
            recorder.leave(outer)
            seconds = allowance.end_call()
            self.has_met_device |= recorder.has_met_device
            if allowance.has_refused or allowance.was_charged:  # later calls will be quicker
                choice.timed_calls, choice.gain = 0, 0
            elif not self.has_met_device:  # or else some calls would be refused
                note_hooked_call(choice, seconds, recorder.saved, recorder.spent + A_FUSED_CALL)

    cdef object callee(self, Recorder recorder, bint is_urgent):
        if settings.mode == OFF or not allowed.PYTHON_IS_LISTED:
            return None
        return entered(self.relay or self._func, True, is_urgent, recorder, all_hooks)

    def _observed(self, observer, tuple args, dict kwargs):
        """One call for `explain`, which has hooks even where they were found not to pay."""
        cdef Recorder recorder = Recorder.__new__(Recorder, self._back_end, observer)
        self._back_end.allowance.begin_call()
        callee = self.callee(recorder, True)
        if callee is None:
            observer.ran_plainly(is_watched())
            return self._func(*args, **kwargs)
        outer = recorder.enter()
        try:
            return callee(*args, **kwargs)
        finally:
            recorder.leave(outer)
