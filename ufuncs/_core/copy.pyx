"""Flipped copies of whole arrays, for arguments that have been checked."""

cimport numpy as cnp
from libc.stdint cimport uint64_t

from ufuncs._core.kernels cimport *
from ufuncs._core.pool cimport run_split, threads_for
from ufuncs._core.targets cimport kernels

import functools

cdef extern from "numpy/arrayobject.h":
    object PyArray_NewLikeArray(cnp.ndarray like, cnp.NPY_ORDER order, void *dtype, bint subclass)

cnp.import_array()

cdef enum:
    HOLD_GIL_BELOW = 16384  # bytes

cdef struct Split:
    uf_box_kernel kernel
    const uf_box *box
    int axis


cdef unsigned run_part(void *context, ptrdiff_t start, ptrdiff_t stop, int thread) noexcept nogil:
    cdef Split *split = <Split *>context
    cdef uf_box part = split.box[0]
    uf_box_slice(&part, split.axis, start, stop - start)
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


cdef void copy_box(uf_box *box) noexcept nogil:
    cdef int threads = threads_for(uf_box_bytes(box) // 2)
    if threads == 1 or not uf_box_writes_once(box):
        kernels.copy(box)
        return
    cdef Split split = Split(kernels.copy, box, axis_to_split(box, threads))
    run_split(run_part, &split, box.axes[split.axis].length, threads)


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


cdef int describe(
    uf_box *box, cnp.ndarray out, cnp.ndarray x, tuple axes, ptrdiff_t offset, ptrdiff_t size
) except -1:
    """The box for `size` bytes at `offset` in each element. `axes=None` is all of them."""
    cdef uint64_t flipped = 0 if axes is not None else <uint64_t>-1
    cdef int axis
    cdef ptrdiff_t length, step
    for axis in axes or ():
        flipped |= <uint64_t>1 << axis
    uf_box_start(box, cnp.PyArray_BYTES(out) + offset, cnp.PyArray_BYTES(x) + offset)
    for axis in range(cnp.PyArray_NDIM(x)):
        length, step = cnp.PyArray_DIM(x, axis), cnp.PyArray_STRIDE(x, axis)
        if flipped >> axis & 1:
            box.src += (length - 1) * step
            step = -step
        uf_box_add_axis(box, length, cnp.PyArray_STRIDE(out, axis), step)
    uf_box_simplify(box, size)
    return 0


cdef void copy_bytes(
    cnp.ndarray out, cnp.ndarray x, tuple axes, ptrdiff_t offset, ptrdiff_t size
):
    cdef uf_box box
    if size == 0 or cnp.PyArray_SIZE(x) == 0:
        return
    describe(&box, out, x, axes, offset, size)
    if uf_box_bytes(&box) < HOLD_GIL_BELOW:
        copy_box(&box)
    else:
        with nogil:
            copy_box(&box)


def flipped_copy(cnp.ndarray x, tuple axes):
    out = PyArray_NewLikeArray(x, cnp.NPY_CORDER, NULL, False)
    copy_bytes(out, x, axes, 0, cnp.PyArray_ITEMSIZE(x))
    return out


cdef void mirror_bytes(cnp.ndarray x, tuple axes, ptrdiff_t offset, ptrdiff_t size):
    """Flips in place. Elements only change places, so references may be moved as bytes."""
    cdef uf_box box
    describe(&box, x, x, axes, offset, size)
    if box.dst == box.src:
        return
    if uf_box_bytes(&box) < HOLD_GIL_BELOW or x.dtype.hasobject:
        mirror_box(&box)
    else:
        with nogil:
            mirror_box(&box)


cdef list spans_of(dtype, ptrdiff_t offset):
    # A dtype such as ("i4", [("low", "i2")]) names some of its bytes but uses all of them.
    if dtype.fields is None or dtype.kind != "V":
        return [(offset, offset + dtype.itemsize)]
    fields = dtype.fields.values()
    return [span for field in fields for span in spans_of(field[0], offset + field[1])]


@functools.lru_cache(maxsize=64)
def _field_runs(dtype):
    """Offsets and sizes of the bytes in use. In ``table[["a", "c"]]`` the gap belongs to "b"."""
    runs = []
    for start, stop in sorted(spans_of(dtype, 0)):
        if runs and start <= runs[-1][1]:
            runs[-1][1] = max(runs[-1][1], stop)
        elif stop > start:
            runs.append([start, stop])
    return [(start, stop - start) for start, stop in runs]


cdef list runs_of(cnp.ndarray x):
    if cnp.PyDataType_HASFIELDS(x.dtype):
        return _field_runs(x.dtype)
    return [(0, cnp.PyArray_ITEMSIZE(x))]


def copy_fields(cnp.ndarray out, cnp.ndarray x, tuple axes):
    """A flipped copy that spares the bytes between fields."""
    for offset, size in runs_of(x):
        copy_bytes(out, x, axes, offset, size)


def mirror_fields(cnp.ndarray x, tuple axes):
    for offset, size in runs_of(x):
        mirror_bytes(x, axes, offset, size)


def has_distinct_elements(cnp.ndarray x):
    """False if elements may share bytes, as they can after `as_strided`."""
    cdef uf_box box
    describe(&box, x, x, (), 0, cnp.PyArray_ITEMSIZE(x))
    return uf_box_writes_once(&box)


def same_elements(cnp.ndarray a, cnp.ndarray b):
    """For arrays of one shape."""
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(a)):
        if cnp.PyArray_STRIDE(a, axis) != cnp.PyArray_STRIDE(b, axis):
            if cnp.PyArray_DIM(a, axis) > 1:
                return False
    return cnp.PyArray_BYTES(a) == cnp.PyArray_BYTES(b)
