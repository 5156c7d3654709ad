cimport cython
from cpython.object cimport PyObject

from ufuncs._tape.recording cimport Recorder


@cython.final
cdef class ByIdentity:
    cdef list held
    cdef PyObject **keys
    cdef PyObject **values
    cdef size_t mask

    cdef PyObject *get(self, PyObject *key) noexcept


cdef bint is_value(PyObject *x) noexcept
cdef bint is_container(PyObject *x) noexcept
cdef bint is_plain(Recorder recorder, PyObject *x, bint is_read) except -1
cdef bint is_for_device(Recorder recorder, tuple operands) except -1
cdef bint can_iterate(Recorder recorder, PyObject *x) except -1
cdef bint can_get_attribute(PyObject *x, str name) except -1
cdef bint can_test_type(x, classes) except -1
cdef object class_attribute(kind, str name)
cdef bint is_lazy_import(x) noexcept
cdef bint drops_quietly(Recorder recorder, PyObject **items, Py_ssize_t count) except -1


cdef class FunctionWrapper:
    cdef readonly object _func
