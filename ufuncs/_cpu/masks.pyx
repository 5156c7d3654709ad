"""``x[mask]`` and ``x[mask] = values``, for contiguous arrays.

NumPy copies each run of true elements with a call of its own, which is slow where the mask often
changes. These loops have no branch on it.
"""

cimport numpy as cnp
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy
from numpy cimport npy_intp

cdef extern from "<stdlib.h>":
    pass  # the limited API no longer includes it, and NumPy's headers need it

cnp.import_array()

ctypedef fused element:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef enum:
    RUN = 8  # elements, whose bytes of the mask are tested as one word


cdef inline uint64_t word_at(const uint8_t *mask) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, mask, RUN)
    return word


cdef void compress(
    element *picked, const element *x, const uint8_t *mask, npy_intp size, npy_intp count
) noexcept nogil:
    """Each element is stored, and stays only if the mask is true. So the last few need care."""
    cdef npy_intp i = 0, k, done = 0
    while i + RUN <= size and done + RUN <= count:
        if word_at(mask + i) == 0x0101010101010101ULL:
            memcpy(picked + done, x + i, RUN * sizeof(element))
            done += RUN
        elif word_at(mask + i):
            for k in range(RUN):
                picked[done] = x[i + k]
                done += mask[i + k] != 0
        i += RUN
    while i < size and done < count:
        picked[done] = x[i]
        done += mask[i] != 0
        i += 1


cdef void expand(
    element *x, const element *values, const uint8_t *mask, npy_intp size, npy_intp count
) noexcept nogil:
    """Where the mask is false, a value goes to a spare place, so `x` is not written there."""
    cdef npy_intp i = 0, k, done = 0
    cdef element spare
    cdef element *places[2]
    places[0] = &spare
    while i < size and done < count:
        if i + RUN > size or done + RUN > count:
            if mask[i]:
                x[i] = values[done]
                done += 1
            i += 1
            continue
        if word_at(mask + i) == 0x0101010101010101ULL:
            memcpy(x + i, values + done, RUN * sizeof(element))
            done += RUN
        elif word_at(mask + i):
            for k in range(RUN):
                places[1] = x + i + k
                places[mask[i + k] != 0][0] = values[done]
                done += mask[i + k] != 0
        i += RUN


cdef int move_masked(cnp.ndarray x, cnp.ndarray mask, cnp.ndarray few, bint is_into_x) except -1:
    cdef void *to = cnp.PyArray_DATA(x if is_into_x else few)
    cdef void *source = cnp.PyArray_DATA(few if is_into_x else x)
    cdef const uint8_t *truths = <uint8_t *>cnp.PyArray_DATA(mask)
    cdef npy_intp size = cnp.PyArray_SIZE(x), count = cnp.PyArray_SIZE(few)
    cdef npy_intp itemsize = cnp.PyArray_ITEMSIZE(x)
    with nogil:
        if itemsize == 1:
            move(<uint8_t *>to, <uint8_t *>source, truths, size, count, is_into_x)
        elif itemsize == 2:
            move(<uint16_t *>to, <uint16_t *>source, truths, size, count, is_into_x)
        elif itemsize == 4:
            move(<uint32_t *>to, <uint32_t *>source, truths, size, count, is_into_x)
        else:
            move(<uint64_t *>to, <uint64_t *>source, truths, size, count, is_into_x)
    return 0


cdef inline void move(
    element *to, element *source, const uint8_t *mask, npy_intp size, npy_intp count, bint expands
) noexcept nogil:
    if expands:
        expand(to, source, mask, size, count)
    else:
        compress(to, source, mask, size, count)


cdef int check(cnp.ndarray x, cnp.ndarray mask, cnp.ndarray few) except -1:
    if not (
        cnp.PyArray_TYPE(mask) == cnp.NPY_BOOL and cnp.PyArray_SAMESHAPE(x, mask)
        and cnp.PyArray_ISCARRAY_RO(x) and cnp.PyArray_ISCARRAY_RO(mask)
        and cnp.PyArray_ISCARRAY_RO(few) and x.dtype == few.dtype and not x.dtype.hasobject
        and cnp.PyArray_ITEMSIZE(x) in (1, 2, 4, 8)
    ):
        raise ValueError("the arrays must be contiguous, aligned and alike")
    return 0


def gather(cnp.ndarray x not None, cnp.ndarray mask not None, cnp.ndarray picked not None):
    """``picked[:] = x[mask]``"""
    check(x, mask, picked)
    move_masked(x, mask, picked, False)


def scatter(cnp.ndarray x not None, cnp.ndarray mask not None, cnp.ndarray values not None):
    """``x[mask] = values``"""
    check(x, mask, values)
    move_masked(x, mask, values, True)
