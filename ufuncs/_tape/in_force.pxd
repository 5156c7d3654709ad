cimport cython
from libc.stdint cimport uint64_t

from ufuncs._tape.signature cimport Signature
from ufuncs._tape.tape cimport Site, Tape

cdef extern from *:
    """
    /* On x86, fegetround reads the x87's mode, which need not be that of the vector unit. */
    static inline int uf_rounds_to_nearest(void) {
        volatile double one = 1, tiny = 1e-18;
        volatile double above = one + tiny, below = one - tiny;
        return above == below;
    }
    """
    bint rounds_to_nearest "uf_rounds_to_nearest" ()


@cython.final
cdef class PolicyInForce:
    cdef object policy, errstate, filters, shower
    cdef tuple items  # of `filters`
    cdef uint64_t serial  # changes whenever the fate of any error does
    cdef bint has_handler, has_own_shower

    cdef bint holds(self, errstate, filters) except -1
    cdef int muted_errors(
        self, Signature signature, uint64_t divisor, Site site, dict namespace
    ) except -2
    cdef int give_warnings(self, Tape tape) except -1


cdef PolicyInForce policy_in_force()
