"""Flipped copies of whole arrays. All but `flip_if_plain` take arguments that have been checked."""

cimport numpy as cnp
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, malloc

from ufuncs._core.kernels cimport *
from ufuncs._core.pool cimport run_split, threads_for
from ufuncs._core.targets cimport kernels, streamed_copies_pay

import functools

cdef extern from "numpy/arrayobject.h":
    object PyArray_NewLikeArray(cnp.ndarray like, cnp.NPY_ORDER order, void *dtype, bint subclass)
    bint PyArray_OrderConverter(object order, cnp.NPY_ORDER *converted) except 0

cnp.import_array()

cdef enum:
    HOLD_GIL_BELOW = 16384  # bytes
    SCRATCH_FROM = 65536  # bytes
    COLD_FROM = 20 << 20  # bytes

cdef object C_ORDER = "C"

cdef struct Split:
    uf_box_kernel kernel
    const uf_box *box
    int axis


cdef unsigned run_part(void *context, ptrdiff_t start, ptrdiff_t stop, int thread) noexcept nogil:
    cdef Split *split = <Split *>context
    cdef uf_box part = split.box[0]
    uf_box_slice(&part, split.axis, start, stop - start)
    if part.scratch != NULL:
        part.scratch += <ptrdiff_t>thread * UF_SCRATCH_BYTES
    split.kernel(&part)
    return 0


cdef int axis_to_split(const uf_box *box, int threads) noexcept nogil:
    """The outermost axis long enough to share out evenly, or else the longest."""
    cdef int axis, longest = 0
    for axis in range(box.ndim):
        if box.axes[axis].length >= 8 * threads:
            return axis
        if box.axes[axis].length > box.axes[longest].length:
            longest = axis
    return longest


cdef int axis_of_most_reach(const uf_box *box) noexcept nogil:
    cdef int axis, best = 0
    for axis in range(box.ndim):
        if uf_box_reach(box, axis) > uf_box_reach(box, best):
            best = axis
    return best


cdef void copy_box(uf_box *box) noexcept nogil:
    cdef ptrdiff_t total = uf_box_bytes(box)
    if total < SCRATCH_FROM and threads_for(total) == 1:
        kernels.copy(box)
        return
    cdef bint transposed = uf_box_is_transposed(box)
    cdef int threads = threads_for(total - total // 3) if uf_box_writes_once(box) else 1
    cdef int axis = axis_of_most_reach(box) if transposed else axis_to_split(box, threads)
    cdef Split split = Split(kernels.copy, box, axis)
    if transposed:  # the kernels can do without, if there is no memory
        box.scratch = <char *>malloc(<size_t>threads * UF_SCRATCH_BYTES)
    run_split(run_part, &split, box.axes[axis].length, threads)
    free(box.scratch)


cdef void mirror_box(uf_box *box) noexcept nogil:
    cdef int threads = threads_for(uf_box_bytes(box) // 4)
    cdef Split split = Split(kernels.mirror, box, axis_to_split(box, threads))
    cdef ptrdiff_t length = box.axes[split.axis].length
    if threads == 1:
        kernels.mirror(box)
    elif box.axes[split.axis].src_step > 0:
        run_split(run_part, &split, length, threads)
    else:
        # Along a flipped axis each part trades places with its opposite. The middle has none.
        split.kernel = kernels.swap
        run_split(run_part, &split, length // 2, threads)
        if length % 2:
            uf_box_slice(box, split.axis, length // 2, 1)
            mirror_box(box)


cdef uint64_t bits_of(tuple axes) except? 0:
    """A bit for each flipped axis. `axes=None` is all of them."""
    cdef uint64_t flipped = 0 if axes is not None else <uint64_t>-1
    cdef int axis
    for axis in axes or ():
        flipped |= <uint64_t>1 << axis
    return flipped


cdef void describe(
    uf_box *box, cnp.ndarray out, cnp.ndarray x, uint64_t flipped, ptrdiff_t offset, ptrdiff_t size
) noexcept:
    """The box for `size` bytes at `offset` in each element."""
    cdef int axis
    cdef ptrdiff_t length, step
    uf_box_start(box, cnp.PyArray_BYTES(out) + offset, cnp.PyArray_BYTES(x) + offset)
    for axis in range(cnp.PyArray_NDIM(x)):
        length, step = cnp.PyArray_DIM(x, axis), cnp.PyArray_STRIDE(x, axis)
        if flipped >> axis & 1:
            box.src += (length - 1) * step
            step = -step
        uf_box_add_axis(box, length, cnp.PyArray_STRIDE(out, axis), step)
    uf_box_simplify(box, size)


cdef void copy_bytes(
    cnp.ndarray out, cnp.ndarray x, uint64_t flipped, ptrdiff_t offset, ptrdiff_t size, bint is_new
) noexcept:
    cdef uf_box box
    cdef ptrdiff_t total = size * cnp.PyArray_SIZE(x)
    if total == 0:
        return
    describe(&box, out, x, flipped, offset, size)
    # The system clears each page of a new array as it is first written, which caches it.
    box.is_cold = total >= COLD_FROM and not is_new and streamed_copies_pay
    if total < HOLD_GIL_BELOW:
        copy_box(&box)
    else:
        with nogil:
            copy_box(&box)


cdef cnp.NPY_ORDER converted(order) except *:
    cdef cnp.NPY_ORDER result = cnp.NPY_KEEPORDER  # for None, as in np.copy
    if order is C_ORDER:
        return cnp.NPY_CORDER
    PyArray_OrderConverter(order, &result)
    return result


def resolve_order(x, order):
    """Checks `order`, and settles "A" by `x`, since a flipped view is never contiguous."""
    cdef cnp.NPY_ORDER chosen = converted(order)
    if chosen == cnp.NPY_ANYORDER:
        return "F" if cnp.PyArray_Check(x) and cnp.PyArray_ISFORTRAN(x) else "C"
    return "C" if chosen == cnp.NPY_CORDER else "F" if chosen == cnp.NPY_FORTRANORDER else "K"


cdef object new_flipped(cnp.ndarray x, uint64_t flipped, cnp.NPY_ORDER order):
    out = PyArray_NewLikeArray(x, order, NULL, False)
    copy_bytes(out, x, flipped, 0, cnp.PyArray_ITEMSIZE(x), True)
    return out


def flipped_copy(cnp.ndarray x, tuple axes, order):
    return new_flipped(x, bits_of(axes), converted(order))


cdef bint add_plain_axis(uint64_t *flipped, axis, int ndim) except -1:
    if type(axis) is not int or not -ndim <= axis < ndim:
        return False
    cdef uint64_t bit = <uint64_t>1 << (<int>axis + ndim) % ndim
    flipped[0] ^= bit
    return flipped[0] & bit != 0  # not if it is repeated


cdef uf_byte_range range_of(cnp.ndarray x) noexcept:
    return uf_range_of(
        cnp.PyArray_BYTES(x),
        cnp.PyArray_NDIM(x),
        <ptrdiff_t *>cnp.PyArray_DIMS(x),
        <ptrdiff_t *>cnp.PyArray_STRIDES(x),
        cnp.PyArray_ITEMSIZE(x),
    )


cdef bint is_borrowed(cnp.ndarray x) noexcept:
    """Whether its memory comes from outside NumPy, and so may be a map of a file."""
    cdef void *base = cnp.PyArray_BASE(x)
    while base != NULL and cnp.PyArray_Check(<object>base):
        base = cnp.PyArray_BASE(<cnp.ndarray>base)
    return base != NULL


def flip_if_plain(x, axis, out, order):
    """`flip` for the usual arguments, on which Python's checks would cost more than a small copy.

    Returns None, with nothing written, for any others.
    """
    cdef uint64_t flipped = 0
    cdef cnp.NPY_ORDER chosen = converted(order)
    if not cnp.PyArray_CheckExact(x):
        return None
    cdef cnp.ndarray array = <cnp.ndarray>x
    cdef cnp.dtype dtype = array.descr
    if not cnp.PyDataType_ISNUMBER(dtype):
        return None
    if axis is None:
        flipped = <uint64_t>-1
    elif type(axis) is tuple:
        for each in <tuple>axis:
            if not add_plain_axis(&flipped, each, cnp.PyArray_NDIM(array)):
                return None
    elif not add_plain_axis(&flipped, axis, cnp.PyArray_NDIM(array)):
        return None
    if out is None:
        return new_flipped(array, flipped, chosen)
    if not cnp.PyArray_CheckExact(out):
        return None
    cdef cnp.ndarray target = <cnp.ndarray>out
    if target.descr is not dtype or not cnp.PyArray_SAMESHAPE(target, array):
        return None
    if not cnp.PyArray_ISWRITEABLE(target) or uf_ranges_overlap(range_of(target), range_of(array)):
        return None
    if is_borrowed(target) and is_borrowed(array):
        return None
    copy_bytes(target, array, flipped, 0, cnp.PyArray_ITEMSIZE(array), False)
    return out


cdef void mirror_bytes(cnp.ndarray x, tuple axes, ptrdiff_t offset, ptrdiff_t size):
    """Flips in place. Elements only change places, so references may be moved as bytes."""
    cdef uf_box box
    describe(&box, x, x, bits_of(axes), offset, size)
    if box.dst == box.src:
        return
    if uf_box_bytes(&box) < HOLD_GIL_BELOW or x.dtype.hasobject:
        mirror_box(&box)
    else:
        with nogil:
            mirror_box(&box)


cdef list spans_of(dtype, ptrdiff_t offset):
    if dtype.subdtype is not None and (dtype.hasobject or dtype.base.fields is not None):
        starts = range(offset, offset + dtype.itemsize, dtype.base.itemsize or 1)
        return [span for start in starts for span in spans_of(dtype.base, start)]
    # A dtype such as ("i4", [("low", "i2")]) names some of its bytes but uses all of them.
    if dtype.fields is None or dtype.kind != "V":
        return [(offset, offset + dtype.itemsize, dtype.hasobject)]
    fields = dtype.fields.values()
    return [span for field in fields for span in spans_of(field[0], offset + field[1])]


@functools.lru_cache(maxsize=64)
def field_runs(dtype):
    """The bytes in use: offsets, sizes, and whether they are references to objects.

    In ``table[["a", "c"]]`` the gap belongs to "b".
    """
    runs = []
    for start, stop, objects in sorted(spans_of(dtype, 0)):
        if runs and start <= runs[-1][1] and objects == runs[-1][2]:
            runs[-1][1] = max(runs[-1][1], stop)
        elif stop > start:
            runs.append([start, stop, objects])
    return [(start, stop - start, objects) for start, stop, objects in runs]


cdef list runs_of(cnp.ndarray x):
    if cnp.PyDataType_HASFIELDS(x.dtype):
        return field_runs(x.dtype)
    return [(0, cnp.PyArray_ITEMSIZE(x), False)]


def copy_fields(cnp.ndarray out, cnp.ndarray x, tuple axes):
    """A flipped copy that spares the bytes between fields."""
    for offset, size, _ in runs_of(x):
        copy_bytes(out, x, bits_of(axes), offset, size, False)


def mirror_fields(cnp.ndarray x, tuple axes):
    for offset, size, _ in runs_of(x):
        mirror_bytes(x, axes, offset, size)


def has_distinct_elements(cnp.ndarray x):
    """False if elements may share bytes, as they can after `as_strided`."""
    cdef uf_box box
    describe(&box, x, x, 0, 0, cnp.PyArray_ITEMSIZE(x))
    return uf_box_writes_once(&box)


def same_elements(cnp.ndarray a, cnp.ndarray b):
    """For arrays of one shape."""
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(a)):
        if cnp.PyArray_STRIDE(a, axis) != cnp.PyArray_STRIDE(b, axis):
            if cnp.PyArray_DIM(a, axis) > 1:
                return False
    return cnp.PyArray_BYTES(a) == cnp.PyArray_BYTES(b)
