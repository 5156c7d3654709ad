"""The call of a fused function: with hooks, or plainly where those have lost time."""

cimport numpy as cnp
from cpython.object cimport PyObject
from numpy cimport npy_intp

from ufuncs._fuse.capture.entering cimport entered
from ufuncs._fuse.capture.objects cimport FunctionWrapper
from ufuncs._tape.allowance cimport Allowance
from ufuncs._tape.layout cimport size_of
from ufuncs._tape.recorder cimport *
from ufuncs._tape.tape cimport BackEnd

from ufuncs._fuse.capture import allowed
from ufuncs._fuse.capture.calls import ALL_HOOKS

cnp.import_array()

cdef enum:
    SIZE_CLASSES = 64
    A_FUSED_CALL = 1500  # nanoseconds

cdef double PLAIN_TIME_FOR_A_LOSS = 50  # times the loss, after which `fuse` tries again
cdef dict all_hooks = ALL_HOOKS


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
    cdef double plain_seconds[SIZE_CLASSES]  # that are left
    cdef int plain_depth
    cdef bint has_met_device

    def __init__(self, function, relay, BackEnd back_end):
        self._func, self.relay, self._back_end = function, relay, back_end

    def __call__(self, /, *args, **kwargs):
        cdef int size_class = size_class_of(args, kwargs)
        cdef Allowance allowance = self._back_end.allowance
        cdef Recorder recorder
        callee = None
        allowance.begin_call()
        # Within a plain call of itself it has hooks, since those keep a recursion out of C.
        if self.plain_seconds[size_class] <= 0 or settings.mode != ON or self.plain_depth:
            recorder = Recorder.__new__(Recorder, self._back_end, None)
            recorder.has_met_device = size_class == SIZE_CLASSES - 1
            callee = self.callee(recorder)
        if callee is None:
            self.plain_depth += 1
            try:
                return self._func(*args, **kwargs)
            finally:
                self.plain_depth -= 1
                self.plain_seconds[size_class] -= allowance.end_call()
        outer = recorder.enter()
        try:
            return callee(*args, **kwargs)
        finally:
            recorder.leave(outer)
            allowance.end_call()
            self.has_met_device |= recorder.has_met_device
            if not self.has_met_device:  # or else some calls would be refused
                loss = recorder.spent + A_FUSED_CALL - recorder.saved
                self.plain_seconds[size_class] = PLAIN_TIME_FOR_A_LOSS * 1e-9 * loss

    cdef object callee(self, Recorder recorder):
        if settings.mode == OFF or not allowed.PYTHON_IS_LISTED:
            return None
        return entered(self.relay or self._func, True, recorder, all_hooks)

    def _observed(self, observer, tuple args, dict kwargs):
        """One call for `explain`, which has hooks even where they were found not to pay."""
        cdef Recorder recorder = Recorder.__new__(Recorder, self._back_end, observer)
        self._back_end.allowance.begin_call()
        callee = self.callee(recorder)
        if callee is None:
            observer.ran_plainly(is_watched())
            return self._func(*args, **kwargs)
        outer = recorder.enter()
        try:
            return callee(*args, **kwargs)
        finally:
            if recorder.is_timing:
                observer.end_call()
            recorder.leave(outer)
