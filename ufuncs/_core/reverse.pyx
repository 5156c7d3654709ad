"""Makes the gufunc `reverse`, with one ArrayMethod for each class of dtype."""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from numpy cimport npy_intp

from ufuncs._core.copy cimport copy_box
from ufuncs._core.kernels cimport *
from ufuncs._core.ufunc_api cimport *

import numpy as np

from ufuncs._core.copy import field_runs

cdef extern from "numpy/arrayobject.h":
    npy_intp PyDataType_ELSIZE(Descr *descr) nogil
    bint PyDataType_HASFIELDS(Descr *descr) nogil
    bint PyDataType_REFCHK(Descr *descr) nogil
    enum:
        NPY_ITER_WRITEONLY, NPY_ITER_UPDATEIFCOPY, NPY_ITER_ALIGNED, NPY_ITER_ALLOCATE
        NPY_ITER_NO_BROADCAST, NPY_ITER_NO_SUBTYPE

# NumPy holds the GIL round a loop that asks for it, as `choose_loop` does for objects.
cdef extern from "Python.h" nogil:
    void Py_XINCREF(PyObject *item)
    void Py_XDECREF(PyObject *item)

cnp.import_array()
cnp.import_ufunc()


cdef struct Run:
    ptrdiff_t offset, size
    bint holds_objects

cdef struct Runs:  # of a structured dtype, found once for a call
    NpyAuxData base
    ptrdiff_t count
    Run runs[1]  # and the others after it


cdef void reverse_bytes(
    char **args, const npy_intp *shape, const npy_intp *steps, ptrdiff_t offset, ptrdiff_t size
) noexcept nogil:
    cdef uf_box box
    if shape[0] == 0 or shape[1] == 0 or size == 0:
        return
    uf_box_start(&box, args[1] + offset, args[0] + offset + (shape[1] - 1) * steps[2])
    uf_box_add_axis(&box, shape[0], steps[1], steps[0])
    uf_box_add_axis(&box, shape[1], steps[3], -steps[2])
    uf_box_simplify(&box, size)
    copy_box(&box)


cdef inline void reverse_references(
    char **args, const npy_intp *shape, const npy_intp *steps, ptrdiff_t offset
) noexcept nogil:
    cdef PyObject *item = NULL
    cdef PyObject *replaced = NULL
    cdef char *source
    cdef char *to
    cdef npy_intp row, i, length = shape[1], source_step = steps[2], to_step = -steps[3]
    for row in range(shape[0]):
        source = args[0] + row * steps[0] + offset
        to = args[1] + row * steps[1] + (length - 1) * steps[3] + offset
        for i in range(length):
            # A field of a packed record may lie at any address.
            memcpy(&item, source + i * source_step, sizeof(item))
            memcpy(&replaced, to + i * to_step, sizeof(item))
            Py_XINCREF(item)
            memcpy(to + i * to_step, &item, sizeof(item))
            if replaced != NULL:  # a new array holds nothing, and that spares a call
                Py_XDECREF(replaced)


cdef int reverse_items(
    PyArrayMethod_Context *context, char **args, const npy_intp *shape, const npy_intp *steps,
    void *auxiliary,
) noexcept nogil:
    reverse_bytes(args, shape, steps, 0, PyDataType_ELSIZE(context.descriptors[0]))
    return 0


cdef int reverse_objects(
    PyArrayMethod_Context *context, char **args, const npy_intp *shape, const npy_intp *steps,
    void *auxiliary,
) noexcept nogil:
    reverse_references(args, shape, steps, 0)
    return 0


cdef int reverse_runs(
    PyArrayMethod_Context *context, char **args, const npy_intp *shape, const npy_intp *steps,
    Runs *found,
) noexcept nogil:
    cdef ptrdiff_t i, j
    cdef Run *runs = found.runs
    for i in range(found.count):
        if not runs[i].holds_objects:
            reverse_bytes(args, shape, steps, runs[i].offset, runs[i].size)
            continue
        for j in range(runs[i].size // <ptrdiff_t>sizeof(PyObject *)):
            reverse_references(args, shape, steps, runs[i].offset + j * sizeof(PyObject *))
    return 0


cdef int choose_loop(
    PyArrayMethod_Context *context, int aligned, int move_references, const npy_intp *steps,
    void **loop, NpyAuxData **auxiliary, int *flags,
) except -1:
    cdef Descr *descr = context.descriptors[0]
    loop[0], auxiliary[0], flags[0] = <void *>reverse_items, NULL, NPY_METH_NO_FLOATINGPOINT_ERRORS
    if PyDataType_REFCHK(descr):
        flags[0] |= NPY_METH_REQUIRES_PYAPI
        if descr.type_num == cnp.NPY_OBJECT:
            loop[0] = <void *>reverse_objects
            return 0
    elif not PyDataType_HASFIELDS(descr):
        return 0
    cdef list runs = field_runs(<object>descr)
    cdef Runs *found = <Runs *>malloc(sizeof(Runs) + len(runs) * sizeof(Run))
    if found == NULL:
        raise MemoryError
    found.base.free, found.base.clone = <void (*)(NpyAuxData *) noexcept nogil>free, NULL
    found.count = len(runs)
    cdef Run *filled = found.runs
    for i, (offset, size, holds_objects) in enumerate(runs):
        filled[i] = Run(offset, size, holds_objects)
    loop[0], auxiliary[0] = <void *>reverse_runs, &found.base
    return 0


cdef cnp.NPY_CASTING keep_dtype(
    void *method, DType **classes, Descr **given, Descr **chosen, npy_intp *view_offset
) except <cnp.NPY_CASTING>-1:
    cdef int i
    dtype = <object>given[0]
    if PyDataType_ELSIZE(given[0]) == 0 and dtype.kind in "SU":
        dtype = np.dtype((dtype.type, 1))  # as NumPy widens the array that it allocates
    for i in range(2):
        Py_INCREF(dtype)
        chosen[i] = <Descr *>dtype
    return cnp.NPY_NO_CASTING


cdef int follow_dtype_argument(
    PyObject *ufunc, DType **given, DType **signature, DType **chosen
) except -1:
    cdef int i
    for i in range(2):
        chosen[i] = signature[1] if signature[1] != NULL and signature[i] == NULL else given[i]
        if chosen[i] != NULL:
            Py_INCREF(<object>chosen[i])
    return 0


cdef int add_loop(object ufunc, object dtype_class) except -1:
    cdef DType *classes[2]
    classes[0] = classes[1] = <DType *>dtype_class
    cdef PyType_Slot slots[3]
    slots[0] = PyType_Slot(NPY_METH_resolve_descriptors, <void *>keep_dtype)
    slots[1] = PyType_Slot(NPY_METH_get_loop, <void *>choose_loop)
    slots[2] = PyType_Slot(0, NULL)
    cdef int flags = NPY_METH_NO_FLOATINGPOINT_ERRORS
    if dtype_class is np.dtypes.ObjectDType:
        flags |= NPY_METH_REQUIRES_PYAPI
    cdef PyArrayMethod_Spec spec = PyArrayMethod_Spec(
        "reverse", 1, 1, cnp.NPY_NO_CASTING, flags, &classes[0], &slots[0]
    )
    return PyUFunc_AddLoopFromSpec(ufunc, &spec)


def make_reverse(str doc):
    cdef bytes c_doc = doc.encode()
    ufunc = new_ufunc(
        NULL, NULL, NULL, 0, 1, 1, PyUFunc_None, "reverse", c_doc, 0, "(n)->(n)", NULL
    )
    Py_INCREF(c_doc)
    (<UFunc *>ufunc).obj = <PyObject *>c_doc
    # NumPy's defaults, less OVERLAP_ASSUME_ELEMENTWISE, so that it buffers any overlap for us.
    (<UFunc *>ufunc).op_flags[1] = (
        NPY_ITER_WRITEONLY | NPY_ITER_UPDATEIFCOPY | NPY_ITER_ALIGNED | NPY_ITER_ALLOCATE
        | NPY_ITER_NO_BROADCAST | NPY_ITER_NO_SUBTYPE
    )
    # Not StringDType: that temporary shares its allocator with the operand, and NumPy crashes.
    for dtype_class in {type(np.dtype(code)) for code in np.typecodes["All"]}:
        add_loop(ufunc, dtype_class)
    promote_all_with(ufunc, follow_dtype_argument)
    return ufunc
