from cpython.object cimport PyObject

from ufuncs._core.kernels cimport *
from ufuncs._engine.interpreter.code cimport Scratch

cdef enum:
    MOST_PLANS = 8
    NUMPYS_MOST_OPERANDS = 64


cdef struct Plans:
    PyObject *each[MOST_PLANS]  # of type LoadedPlan
    int count
    int usual  # the one on which the last call ended
    int calls  # of those that could start past the first plan


cdef class Runner:
    cdef object ladder
    cdef Plans plans[2]  # by whether the elements depend on each other
    cdef list loaded
    cdef int nin, operand_count
    cdef ptrdiff_t sizes[NUMPYS_MOST_OPERANDS]

    cdef int link(self) except -1
    cdef list sample(self, char **args, const ptrdiff_t *steps, ptrdiff_t start, ptrdiff_t n)
    cdef int add_plan(self, bint in_order, int number, list samples) except -1
    cdef int run(
        self, char **args, ptrdiff_t n, const ptrdiff_t *steps, Scratch *scratch
    ) except -1 nogil
