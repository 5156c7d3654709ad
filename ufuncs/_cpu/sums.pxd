# Float sums in NumPy's order of addition, which is a tree that depends only on the length.

from cython cimport floating

cdef enum:
    LONGEST_LEAF = 128


cdef inline ptrdiff_t left_part(ptrdiff_t length) noexcept nogil:
    """Of a run that is longer than a leaf."""
    return length // 16 * 8


cdef inline floating leaf_sum(const floating *x, ptrdiff_t length) noexcept nogil:
    """Eight interleaved chains, and then what is left over. The length is at least 8."""
    cdef floating chains[8]
    cdef ptrdiff_t i = 8
    cdef int k
    for k in range(8):
        chains[k] = x[k]
    while i + 8 <= length:
        for k in range(8):
            chains[k] += x[i + k]
        i += 8
    cdef floating total = ((chains[0] + chains[1]) + (chains[2] + chains[3])) + (
        (chains[4] + chains[5]) + (chains[6] + chains[7])
    )
    while i < length:
        total, i = total + x[i], i + 1
    return total


cdef inline floating pairwise_sum(const floating *x, ptrdiff_t length) noexcept nogil:
    if length <= LONGEST_LEAF:
        return leaf_sum(x, length)
    cdef ptrdiff_t left = left_part(length)
    return pairwise_sum(x, left) + pairwise_sum(x + left, length - left)
