from ufuncs._core.kernels cimport *

cdef enum:
    MOST_OPERANDS = 128  # of one program


# Memory for the threads of one call, which may run the program many times.
cdef struct Scratch:
    char *memory
    ptrdiff_t bytes


cdef class Code:
    cdef uf_program program
    cdef const uf_kernels *linked
    cdef const uf_machine *machines[UF_MACHINES]
    cdef ptrdiff_t scratch_bytes[UF_MACHINES]
    cdef ptrdiff_t work  # for each element, as the pool counts it
    cdef ptrdiff_t operand_bytes  # the same
    cdef bint may_raise  # a Python exception, so it stays on the calling thread
    cdef object schedule
    cdef list memory

    cdef void *allocate(self, ptrdiff_t count, ptrdiff_t size) except NULL
    cdef int load_operands(self, uf_source *operand, uf_step_key *key, source) except -1
    cdef uf_step *load_run(self, uf_step *step, run, int machine) except NULL
    cdef int link(self) except -1
    cdef int threads_for(self, ptrdiff_t n) noexcept nogil
    cdef int run(
        self, uf_call *call, ptrdiff_t start, ptrdiff_t stop, bint in_order, Scratch *scratch
    ) except -1 nogil
