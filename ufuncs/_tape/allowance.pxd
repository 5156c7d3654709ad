cimport cython


@cython.final
cdef class Allowance:
    cdef double seconds  # in hand when the call began, less what it has spent
    cdef double started
    cdef public double spent  # in all, for `explain`
    cdef int calls
    cdef bint has_refused, was_charged  # since the call began

    cdef int begin_call(self) except -1
    cdef double end_call(self) except? -1
    cdef bint has_time(self, double seconds) except -1
    cdef int charge_since(self, double started) except -1


cdef double now() except? -1
