"""``x[mask]`` and ``x[rows, columns]``, and assignments to them.

NumPy copies each run of true elements with a call of its own, which is slow where the mask often
changes. These loops have no branch on a single element of it. For several arrays of indices NumPy
runs its general iterator.
"""

cimport numpy as cnp
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy
from numpy cimport npy_intp

cdef extern from "<stdlib.h>":
    pass  # the limited API no longer includes it, and NumPy's headers need it

cnp.import_array()

cdef object INDEX = cnp.PyArray_DescrFromType(cnp.NPY_INTP)

ctypedef fused element:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef enum:
    RUN = 8  # elements, whose bytes of the mask are tested as one word
    MOST_KEYS = 4

cdef struct Key:
    const char *indices
    npy_intp step  # between them
    npy_intp length, stride  # of the axis

cdef struct Move:
    const uint8_t *mask
    npy_intp size, count  # of all elements, and of those that the mask picks
    npy_intp step  # between all elements, in elements
    bint scatters


cdef inline uint64_t word_at(const uint8_t *mask) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, mask, RUN)
    return word


cdef void compress(const element *x, element *picked, Move move) noexcept nogil:
    """Each element is stored, and stays only if the mask is true. So the last few need care."""
    cdef npy_intp i = 0, k, done = 0
    while i + RUN <= move.size and done + RUN <= move.count:
        if word_at(move.mask + i) == 0x0101010101010101ULL and move.step == 1:
            memcpy(picked + done, x + i, RUN * sizeof(element))
            done += RUN
        elif word_at(move.mask + i):
            for k in range(RUN):
                picked[done] = x[(i + k) * move.step]
                done += move.mask[i + k] != 0
        i += RUN
    while i < move.size and done < move.count:
        if i + RUN <= move.size and not word_at(move.mask + i):
            i += RUN
            continue
        picked[done] = x[i * move.step]
        done += move.mask[i] != 0
        i += 1


cdef void expand(element *x, const element *values, Move move) noexcept nogil:
    """Where the mask is false, a value goes to a spare place, so `x` is not written there."""
    cdef npy_intp i = 0, k, done = 0
    cdef element spare
    cdef element *places[2]
    places[0] = &spare
    while i < move.size and done < move.count:
        if i + RUN <= move.size and not word_at(move.mask + i):
            i += RUN
        elif i + RUN > move.size or done + RUN > move.count:
            if move.mask[i]:
                x[i * move.step] = values[done]
                done += 1
            i += 1
        elif word_at(move.mask + i) == 0x0101010101010101ULL and move.step == 1:
            memcpy(x + i, values + done, RUN * sizeof(element))
            done, i = done + RUN, i + RUN
        else:
            for k in range(RUN):
                places[1] = x + (i + k) * move.step
                places[move.mask[i + k] != 0][0] = values[done]
                done += move.mask[i + k] != 0
            i += RUN


cdef inline void run(element *x, element *few, Move move) noexcept nogil:
    if move.scatters:
        expand(x, few, move)
    else:
        compress(x, few, move)


cdef bint are_alike(cnp.ndarray x, cnp.ndarray few) except -1:
    return (
        cnp.PyArray_ISALIGNED(x) and cnp.PyArray_ITEMSIZE(x) in (1, 2, 4, 8)
        and x.dtype == few.dtype and not x.dtype.hasobject
        and cnp.PyArray_IS_C_CONTIGUOUS(few) and cnp.PyArray_ISALIGNED(few)
    )


def move_masked(
    cnp.ndarray x not None, cnp.ndarray mask not None, cnp.ndarray few not None, bint scatters
):
    """``x[mask] = few`` if it `scatters`, and else ``few[:] = x[mask]``. All have one axis."""
    cdef npy_intp itemsize = cnp.PyArray_ITEMSIZE(x)
    if not (
        are_alike(x, few) and cnp.PyArray_NDIM(x) == 1 and cnp.PyArray_STRIDE(x, 0) % itemsize == 0
        and cnp.PyArray_TYPE(mask) == cnp.NPY_BOOL and cnp.PyArray_SAMESHAPE(x, mask)
        and cnp.PyArray_IS_C_CONTIGUOUS(mask)
    ):
        raise ValueError("the arrays must be aligned and alike, and two of them contiguous")
    cdef void *every = cnp.PyArray_DATA(x)
    cdef void *picked = cnp.PyArray_DATA(few)
    cdef Move move = Move(
        <uint8_t *>cnp.PyArray_DATA(mask), cnp.PyArray_SIZE(x), cnp.PyArray_SIZE(few),
        cnp.PyArray_STRIDE(x, 0) // itemsize, scatters,
    )
    with nogil:
        if itemsize == 1:
            run(<uint8_t *>every, <uint8_t *>picked, move)
        elif itemsize == 2:
            run(<uint16_t *>every, <uint16_t *>picked, move)
        elif itemsize == 4:
            run(<uint32_t *>every, <uint32_t *>picked, move)
        else:
            run(<uint64_t *>every, <uint64_t *>picked, move)


cdef inline bint locate(const Key *key, npy_intp i, char **place) noexcept nogil:
    """Moves along one axis. False if the index is out of bounds."""
    cdef npy_intp index = (<const npy_intp *>(key.indices + i * key.step))[0]
    index += key.length if index < 0 else 0
    place[0] += <size_t>index * key.stride
    return <size_t>index < <size_t>key.length


cdef bint visit(
    char *x, element *few, npy_intp count, const Key *keys, int ndim, bint reads, bint writes
) noexcept nogil:
    cdef Key first = keys[0], second = keys[1]
    cdef npy_intp i
    cdef char *place
    cdef int axis
    for i in range(count):
        place = x
        if not (locate(&first, i, &place) & locate(&second, i, &place)):
            return False
        for axis in range(2, ndim):
            if not locate(&keys[axis], i, &place):
                return False
        if reads:
            few[i] = (<element *>place)[0]
        elif writes:
            (<element *>place)[0] = few[i]
    return True


cdef inline bint run_keys(
    char *x, element *few, npy_intp count, const Key *keys, int ndim, bint scatters
) noexcept nogil:
    """NumPy writes nothing unless all indices are in bounds."""
    return visit(x, few, count, keys, ndim, not scatters, False) and (
        not scatters or visit(x, few, count, keys, ndim, False, True)
    )


def move_indexed(cnp.ndarray x not None, tuple indices, cnp.ndarray few not None, bint scatters):
    """As `move_masked`, by an array of indices for each axis. False if any is out of bounds."""
    cdef Key keys[MOST_KEYS]
    cdef npy_intp itemsize = cnp.PyArray_ITEMSIZE(x), count = cnp.PyArray_SIZE(few)
    cdef int axis, ndim = len(indices)
    cdef cnp.ndarray own
    if not (are_alike(x, few) and 2 <= ndim <= MOST_KEYS and ndim == cnp.PyArray_NDIM(x)):
        raise ValueError("the arrays must be aligned and alike, with indices for each axis")
    for axis in range(ndim):
        own = indices[axis]
        if own.dtype != INDEX or (<object>own).shape != (count,) or not cnp.PyArray_ISALIGNED(own):
            raise ValueError("the indices must be aligned intp, one for each value")
        keys[axis] = Key(
            cnp.PyArray_BYTES(own), cnp.PyArray_STRIDE(own, 0),
            cnp.PyArray_DIM(x, axis), cnp.PyArray_STRIDE(x, axis),
        )
    cdef char *every = cnp.PyArray_BYTES(x)
    cdef void *picked = cnp.PyArray_DATA(few)
    cdef bint is_done
    with nogil:
        if itemsize == 1:
            is_done = run_keys(every, <uint8_t *>picked, count, keys, ndim, scatters)
        elif itemsize == 2:
            is_done = run_keys(every, <uint16_t *>picked, count, keys, ndim, scatters)
        elif itemsize == 4:
            is_done = run_keys(every, <uint32_t *>picked, count, keys, ndim, scatters)
        else:
            is_done = run_keys(every, <uint64_t *>picked, count, keys, ndim, scatters)
    return is_done
