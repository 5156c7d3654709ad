cimport cython
from cpython.object cimport PyObject

from ufuncs._fuse.rules.forms cimport Rule
from ufuncs._tape.recording cimport Recorder
from ufuncs._tape.signature cimport MOST_OPERANDS, TapeOperation


@cython.final
cdef class Listed:
    cdef int use
    cdef Py_ssize_t inputs
    cdef Rule rule
    cdef bint is_entered, is_consumer, is_builtin
    cdef bint reads, writes, adds_item


@cython.final
cdef class Routine:
    cdef Listed listed
    cdef TapeOperation operation
    cdef tuple kinds, expected  # of each argument, the method's object last
    cdef int nin, count
    cdef bint consumes
    cdef int positions[MOST_OPERANDS]  # of the operands and outputs among the arguments

    cdef object recorded(self, Recorder recorder, tuple operands, PyObject *receiver)


cdef PyObject *listed_callable(PyObject *callee) noexcept
cdef PyObject *listed_method(PyObject *receiver, name) except? NULL
cdef bint is_harmless(Recorder recorder, Listed listed, tuple found) except -1
