cimport cython

cdef enum:
    MOST_PARAMETERS = 12


@cython.final
cdef class Rule:
    cdef readonly object function
    cdef int forms[MOST_PARAMETERS]  # of each parameter, and last of `*args`
    cdef list literals  # the strings that each parameter takes
    cdef dict positions  # of those that may be given by keyword
    cdef bint takes_shape  # so that numbers alone may make a large call
    cdef int positional, required, variadic

    cdef str objection(self, tuple args, dict kwargs)
    cdef double size_of_call(self, tuple args, dict kwargs) except -2
    cdef bint takes(self, int parameter, x, double *size) except -1
