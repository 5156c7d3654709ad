from cpython.object cimport PyObject

from ufuncs._tape.recording cimport Recorder
from ufuncs._tape.tape cimport Site


cdef class Hook(Site):
    cdef object detail
    cdef bint is_local, is_consumed
    cdef int unpacked
    cdef bint is_always_asked  # and not only while work waits
    cdef object idle_answer

    cdef object see(self, Recorder recorder, operands)


cdef object answer(result)
cdef bint may_record(Recorder recorder, Hook hook, PyObject **items, int count) except -1
cdef object by_rule(Recorder recorder, rule, tuple args, dict kwargs)
cdef object on_device(Recorder recorder, function, tuple args, dict kwargs)
cdef int tell_observer(Recorder recorder, name, tuple operands) except -1
cdef int check_drop(Recorder recorder, PyObject *x) except -1
cdef int check_reads(Recorder recorder, tuple operands, str name) except -1
cdef int check_drops(Recorder recorder, operands) except -1
cdef bint is_private(Hook hook, PyObject *container, Py_ssize_t references) noexcept
cdef bint is_large_array(PyObject *x) noexcept
