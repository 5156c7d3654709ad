cimport cython
from libc.stdint cimport uint64_t

from ufuncs._tape.tape cimport Tape


cdef class Plan:
    cdef readonly bytes bits, varying  # eight bytes, and one, for each number

    cdef bint suits(self, const uint64_t *bits) noexcept


@cython.final
cdef class PlanCache:
    cdef dict known  # by a tape's key: its plan, or the time that NumPy has spent on it
    cdef int unearned_plans

    cdef Plan find(self, Tape tape, int first, bint is_proof, bint must_plan, make)
    cdef int keep(self, key, value) except -1


cdef double numpy_nanoseconds(Tape tape) noexcept
