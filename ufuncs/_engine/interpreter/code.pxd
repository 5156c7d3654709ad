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
    cdef char is_uniform[MOST_OPERANDS]
    cdef object schedule
    cdef list memory

    cdef void *allocate(self, ptrdiff_t count, ptrdiff_t size) except NULL
    cdef list load_operands(self, uf_source *operands, uf_step_key *key, source)
    cdef int load_run(self, uf_step *steps, int at, run, int machine, list patches) except -1
    cdef int load_list(self, int which, int step_count) except -1
    cdef int link(self) except -1
    cdef bint keeps_promise(self, const uf_call *call) noexcept nogil
    cdef int threads_for(self, ptrdiff_t n) noexcept nogil
    cdef int run(
        self, uf_call *call, ptrdiff_t start, ptrdiff_t stop, bint in_order, Scratch *scratch
    ) except -1 nogil
