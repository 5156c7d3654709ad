# Where an array's elements lie, and where NumPy would put those of a result.

cimport numpy as cnp
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF
from libc.string cimport memcmp
from numpy cimport npy_intp

from ufuncs._core.kernels cimport uf_byte_range, uf_range_of, uf_ranges_overlap

cdef extern from "numpy/arrayobject.h":
    """
    #define uf_has_weak_references(array) (((PyArrayObject_fields *)(array))->weakreflist != NULL)
    """
    PyTypeObject PyArray_Type
    object PyArray_NewFromDescr(
        PyTypeObject *type, void *stolen, int ndim, const npy_intp *shape, const npy_intp *strides,
        void *data, int flags, PyObject *prototype,
    )
    bint has_weak_references "uf_has_weak_references" (PyObject *array)

cdef extern from "Python.h":
    PyObject *type_of "(PyObject *)Py_TYPE" (PyObject *)
    Py_ssize_t references_to "Py_REFCNT" (PyObject *)

cdef enum:
    MOST_AXES = 8  # an array with more is left to NumPy

    # How a new result is laid out.
    ITERATED = 0  # as NumPy's iterator lays out the result of a ufunc
    KEPT  # as order="K" follows the first operand in a copy
    C_ORDER
    F_ORDER

cdef struct Layout:
    int ndim
    npy_intp offset, size  # in bytes from the start of the buffer, and in elements
    npy_intp shape[MOST_AXES]
    npy_intp strides[MOST_AXES]


cdef inline npy_intp magnitude(npy_intp x) noexcept nogil:
    return -x if x < 0 else x


cdef inline void read_layout(Layout *layout, cnp.ndarray x) noexcept:
    cdef int axis
    layout.ndim, layout.offset, layout.size = cnp.PyArray_NDIM(x), 0, 1
    for axis in range(layout.ndim):
        layout.shape[axis] = cnp.PyArray_DIM(x, axis)
        layout.strides[axis] = cnp.PyArray_STRIDE(x, axis)
        layout.size *= layout.shape[axis]


cdef inline tuple as_tuple(const npy_intp *numbers, int count):
    if count == 1:
        return (numbers[0],)
    if count == 2:
        return numbers[0], numbers[1]
    return tuple([numbers[i] for i in range(count)])


cdef inline bint same_shape(const Layout *a, const Layout *b) noexcept:
    cdef int axis
    if a.ndim != b.ndim:
        return False
    for axis in range(a.ndim):
        if a.shape[axis] != b.shape[axis]:
            return False
    return True


cdef inline bint same_layout(const Layout *a, const Layout *b) noexcept:
    return same_shape(a, b) and memcmp(a.strides, b.strides, a.ndim * sizeof(npy_intp)) == 0


cdef inline bint is_contiguous(const Layout *layout, npy_intp stride, int order) noexcept:
    """`stride` starts as the size of an element."""
    cdef int i, axis
    for i in range(layout.ndim):
        axis = i if order == F_ORDER else layout.ndim - 1 - i
        if layout.shape[axis] != 1 and layout.strides[axis] != stride:
            return False
        stride *= layout.shape[axis]
    return True


cdef inline npy_intp stride_along(const Layout *layout, int axis, int ndim) noexcept:
    """The stride along an axis of a result with `ndim` axes: 0 where the operand is broadcast."""
    axis -= ndim - layout.ndim
    return layout.strides[axis] if axis >= 0 and layout.shape[axis] != 1 else 0


cdef inline bint broadcast_with(Layout *result, const Layout *operand) noexcept:
    """Widens the result's shape to take in an operand's. False if the two do not match."""
    cdef int axis, added = operand.ndim - result.ndim
    cdef npy_intp *length
    if added > 0:
        for axis in range(operand.ndim - 1, -1, -1):
            result.shape[axis] = result.shape[axis - added] if axis >= added else 1
        result.ndim = operand.ndim
    for axis in range(operand.ndim):
        length = &result.shape[result.ndim - operand.ndim + axis]
        if length[0] == 1:
            length[0] = operand.shape[axis]
        elif operand.shape[axis] != 1 and operand.shape[axis] != length[0]:
            return False
    return True


cdef inline bint count_elements(Layout *layout) noexcept:
    """False if there are more than any memory could hold."""
    cdef double roughly = 1
    cdef int axis
    layout.size = 1
    for axis in range(layout.ndim):
        roughly *= layout.shape[axis]
        if roughly > <double>(<npy_intp>1 << (8 * sizeof(npy_intp) - 5)):
            return False
        layout.size *= layout.shape[axis]
    return True


cdef inline void pack(Layout *layout, const int *inner_first, npy_intp stride) noexcept:
    cdef int i
    layout.offset = 0
    for i in range(layout.ndim):
        layout.strides[inner_first[i]] = stride
        stride *= layout.shape[inner_first[i]]


cdef inline void plain_order(int *inner_first, int ndim, int order) noexcept:
    cdef int i
    for i in range(ndim):
        inner_first[i] = i if order == F_ORDER else ndim - 1 - i


cdef inline void order_by_strides(int *inner_first, const Layout *layout) noexcept:
    """The axes from the shortest stride to the longest. Ties stay in C order."""
    cdef int i, axis
    for axis in range(layout.ndim - 1, -1, -1):
        i = layout.ndim - 1 - axis
        while i and magnitude(layout.strides[inner_first[i - 1]]) > magnitude(layout.strides[axis]):
            inner_first[i] = inner_first[i - 1]
            i -= 1
        inner_first[i] = axis


cdef inline void kept_order(int *inner_first, const Layout *layout, npy_intp itemsize) noexcept:
    if is_contiguous(layout, itemsize, C_ORDER):
        plain_order(inner_first, layout.ndim, C_ORDER)
    elif is_contiguous(layout, itemsize, F_ORDER):
        plain_order(inner_first, layout.ndim, F_ORDER)
    else:
        order_by_strides(inner_first, layout)


cdef inline int vote(const Layout **operands, int count, int ndim, int axis, int other) noexcept:
    """1 if `axis` lies inside `other` in all operands that follow both, 0 if none follows both."""
    cdef int i, verdict = 0
    cdef npy_intp own, others
    for i in range(count):
        own, others = stride_along(operands[i], axis, ndim), stride_along(operands[i], other, ndim)
        if own and others:
            if magnitude(others) <= magnitude(own):
                return -1
            verdict = 1
    return verdict


cdef inline void iterated_order(
    int *inner_first, const Layout **operands, int count, int ndim
) noexcept:
    """An insertion sort from C order, in which an axis moves inwards only if no operand objects."""
    cdef int placed, position, i, axis, verdict
    for placed in range(ndim):
        axis, position = ndim - 1 - placed, placed
        for i in range(placed - 1, -1, -1):
            verdict = vote(operands, count, ndim, axis, inner_first[i])
            if verdict < 0:
                break
            if verdict > 0:
                position = i
        for i in range(placed, position, -1):
            inner_first[i] = inner_first[i - 1]
        inner_first[position] = axis


cdef inline bint has_distinct_elements(const Layout *layout, npy_intp reach) noexcept:
    """Whether each axis steps past all that lies within it. `reach` starts as an element's size."""
    cdef int inner_first[MOST_AXES]
    cdef int i, axis
    order_by_strides(inner_first, layout)
    for i in range(layout.ndim):
        axis = inner_first[i]
        if layout.shape[axis] > 1:
            if magnitude(layout.strides[axis]) < reach:
                return False
            reach += (layout.shape[axis] - 1) * magnitude(layout.strides[axis])
    return True


cdef inline bint runs_backwards(const Layout *layout) noexcept:
    cdef int axis
    for axis in range(layout.ndim):
        if layout.strides[axis] < 0:
            return True
    return False


cdef inline bint is_broadcast_to(const Layout *layout, const Layout *result) noexcept:
    cdef int axis
    for axis in range(result.ndim):
        if result.shape[axis] > 1 and not stride_along(layout, axis, result.ndim):
            return True
    return False


cdef inline npy_intp size_of(cnp.ndarray x) noexcept:
    """NumPy's own macro is a call into it."""
    cdef npy_intp size = 1
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(x)):
        size *= cnp.PyArray_DIM(x, axis)
    return size


cdef inline npy_intp nbytes_of(cnp.ndarray x) noexcept:
    return size_of(x) * cnp.PyArray_ITEMSIZE(x)


cdef inline uf_byte_range range_of(cnp.ndarray x) noexcept:
    return uf_range_of(
        cnp.PyArray_BYTES(x), cnp.PyArray_NDIM(x), <const ptrdiff_t *>cnp.PyArray_DIMS(x),
        <const ptrdiff_t *>cnp.PyArray_STRIDES(x), cnp.PyArray_ITEMSIZE(x),
    )


cdef inline bint arrays_overlap(cnp.ndarray a, cnp.ndarray b) noexcept:
    return uf_ranges_overlap(range_of(a), range_of(b))


cdef inline bint owns_memory(PyObject *array) noexcept:
    return cnp.PyArray_CHKFLAGS(<cnp.ndarray>array, cnp.NPY_ARRAY_OWNDATA)


cdef inline PyObject *owner_of(PyObject *array) noexcept:
    """The last array in the chain of bases. Every view of it keeps it alive."""
    cdef PyObject *base = cnp.PyArray_BASE(<cnp.ndarray>array)
    while base != NULL and not owns_memory(array) and cnp.PyArray_Check(<object>base):
        array, base = base, cnp.PyArray_BASE(<cnp.ndarray>base)
    return array


cdef inline bint may_alias(PyObject *owner, PyObject *other) noexcept:
    """Of two distinct owners. Memory that NumPy did not allocate may have two addresses."""
    if owns_memory(owner) == owns_memory(other):
        return not owns_memory(owner)
    return arrays_overlap(<cnp.ndarray>owner, <cnp.ndarray>other)


cdef inline object new_array(dtype, const Layout *layout, char *data):
    """A writeable view of `data`, or if that is NULL, an array with memory of its own."""
    Py_INCREF(dtype)
    return PyArray_NewFromDescr(
        &PyArray_Type, <void *>dtype, layout.ndim, layout.shape, layout.strides, data,
        cnp.NPY_ARRAY_WRITEABLE if data != NULL else 0, NULL,
    )
