# Does positions start to stop, on the thread numbered from 0, the caller, to `threads` - 1.
# The error bits that the parts return are ORed together.
ctypedef unsigned (*task_t)(
    void *context, ptrdiff_t start, ptrdiff_t stop, int thread
) noexcept nogil

# `work` is the bytes of one operand, times the operation's cost. The costs put each
# operation's first split where it was measured to break even, with the workers asleep.
# The answer for a short job also depends on whether waking them has paid of late.
cdef int threads_for(ptrdiff_t work) noexcept nogil
cdef unsigned run_split(task_t task, void *context, ptrdiff_t n, int threads) noexcept nogil
