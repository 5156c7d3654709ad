from libc.stdint cimport uint64_t

# Does positions start to stop. The bits that the parts return are ORed together.
ctypedef uint64_t (*task_t)(void *context, ptrdiff_t start, ptrdiff_t stop) noexcept nogil

# `work` is the bytes of one operand, weighted so that `a & b` counts 1. The weights put each
# operation's first split where it was measured to pay, with the workers asleep.
cdef int threads_for(ptrdiff_t work) noexcept nogil
cdef uint64_t run_split(task_t task, void *context, ptrdiff_t n, int threads) noexcept nogil
