from cpython.object cimport PyObject

from ufuncs._core.kernels cimport *

cdef enum:
    SLOT_ELEMENTS = 1024  # the most in a chunk of a plan that has loops
    SLOT_BYTES = 8 * SLOT_ELEMENTS + 64
    # These stand beside the error bits. With any of them, a chunk's results do not count.
    GIVEN_UP = 32
    RAISED = 64  # a Python exception is set
    UNFINISHED = 16 | 32 | 64


# Slots are given by their numbers. A list of moves has three entries for each: from, to and size.
cdef struct Part:
    PyObject *code  # null for a loop
    const ptrdiff_t *operands
    const ptrdiff_t *entries
    const ptrdiff_t *exits
    const ptrdiff_t *swaps
    int entry_count, exit_count, swap_count, enters, again, positions
    Part *body
    Part *next


# What the threads of one call tell each other.
cdef struct Progress:
    int is_halted, caller_is_busy


# What one thread works with.
cdef struct Desk:
    char **slots  # the call's operands come first
    const ptrdiff_t *steps
    int operand_count
    ptrdiff_t bytes  # of all operands, in the whole call
    bint in_order, is_caller
    Progress *progress
    char *machine_memory
    ptrdiff_t budget


cdef class LoadedPlan:
    cdef Part *first
    cdef const uf_table *tables
    cdef int slot_count
    cdef bint has_loops, may_reject, may_raise, is_quiet
    cdef ptrdiff_t work, machine_bytes
    cdef list codes, memory

    cdef void *keep(self, content) except NULL
    cdef Part *load(self, parts) except? NULL
    cdef int link(self) except -1
    cdef unsigned run(self, Desk *desk, ptrdiff_t n) noexcept nogil


cdef bint is_interrupted() noexcept nogil
