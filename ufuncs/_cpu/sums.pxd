# Float sums in NumPy's order of addition, which is a tree that depends only on the length.

from cython cimport floating

cdef enum:
    LONGEST_LEAF = 128


cdef inline ptrdiff_t left_part(ptrdiff_t length) noexcept nogil:
    """Of a run that is longer than a leaf."""
    return length // 16 * 8


cdef inline floating leaf_sum(const floating *x, ptrdiff_t length) noexcept nogil:
    """Eight interleaved chains, and then what is left over. The length is at least 8."""
    cdef floating a = x[0], b = x[1], c = x[2], d = x[3], e = x[4], f = x[5], g = x[6], h = x[7]
    cdef ptrdiff_t i = 8
    while i + 8 <= length:
        a, b, c, d = a + x[i], b + x[i + 1], c + x[i + 2], d + x[i + 3]
        e, f, g, h = e + x[i + 4], f + x[i + 5], g + x[i + 6], h + x[i + 7]
        i += 8
    cdef floating total = ((a + b) + (c + d)) + ((e + f) + (g + h))
    while i < length:
        total, i = total + x[i], i + 1
    return total


cdef inline floating pairwise_sum(const floating *x, ptrdiff_t length) noexcept nogil:
    if length <= LONGEST_LEAF:
        return leaf_sum(x, length)
    cdef ptrdiff_t left = left_part(length)
    return pairwise_sum(x, left) + pairwise_sum(x + left, length - left)
