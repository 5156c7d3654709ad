"""Makes the gufunc `reverse`, with one ArrayMethod for each class of dtype."""

cimport numpy as cnp
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF
from numpy cimport npy_intp

from ufuncs._core.copy cimport copy_box
from ufuncs._core.kernels cimport *
from ufuncs._core.ufunc_api cimport *

import numpy as np

from ufuncs._core.copy import copy_fields

cdef extern from "numpy/arrayobject.h":
    npy_intp PyDataType_ELSIZE(Descr *descr) nogil
    bint PyDataType_HASFIELDS(Descr *descr) nogil
    bint PyDataType_REFCHK(Descr *descr) nogil
    PyTypeObject PyArray_Type
    object PyArray_NewFromDescr(
        PyTypeObject *type, Descr *stolen, int ndim, const npy_intp *shape, const npy_intp *strides,
        void *data, int flags, PyObject *base,
    )
    enum:
        NPY_ITER_WRITEONLY, NPY_ITER_UPDATEIFCOPY, NPY_ITER_ALIGNED, NPY_ITER_ALLOCATE
        NPY_ITER_NO_BROADCAST, NPY_ITER_NO_SUBTYPE

cnp.import_array()
cnp.import_ufunc()


cdef object as_array(
    Descr *descr, char *data, const npy_intp *shape, npy_intp outer, npy_intp inner
):
    cdef npy_intp[2] strides = [outer, inner]
    Py_INCREF(<object>descr)
    return PyArray_NewFromDescr(
        &PyArray_Type, descr, 2, shape, strides, data, cnp.NPY_ARRAY_WRITEABLE, NULL
    )


cdef int reverse_rows(
    PyArrayMethod_Context *context, char **args, const npy_intp *shape, const npy_intp *steps,
    void *auxiliary,
) except -1 nogil:
    cdef Descr *descr = <Descr *>context.descriptors[0]
    cdef uf_box box
    if shape[0] == 0 or shape[1] == 0 or PyDataType_ELSIZE(descr) == 0:
        return 0
    if PyDataType_REFCHK(descr) or PyDataType_HASFIELDS(descr):
        with gil:
            x = as_array(descr, args[0] + (shape[1] - 1) * steps[2], shape, steps[0], -steps[2])
            out = as_array(descr, args[1], shape, steps[1], steps[3])
            if PyDataType_REFCHK(descr):
                cnp.PyArray_CopyInto(out, x)  # it counts the references
            else:
                copy_fields(out, x, ())
        return 0
    uf_box_start(&box, args[1], args[0] + (shape[1] - 1) * steps[2])
    uf_box_add_axis(&box, shape[0], steps[1], steps[0])
    uf_box_add_axis(&box, shape[1], steps[3], -steps[2])
    uf_box_simplify(&box, PyDataType_ELSIZE(descr))
    copy_box(&box)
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
    slots[1] = PyType_Slot(NPY_METH_strided_loop, <void *>reverse_rows)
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
    ufunc = new_ufunc(NULL, NULL, NULL, 0, 1, 1, PyUFunc_None, "reverse", c_doc, 0, "(n)->(n)", NULL)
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
