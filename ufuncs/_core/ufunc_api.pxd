# The parts of NumPy's ufunc and DType interface that its own .pxd leaves out.

from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from numpy cimport NPY_CASTING, npy_intp, npy_uint32

cdef extern from "numpy/ufuncobject.h":
    ctypedef void (*legacy_loop "PyUFuncGenericFunction")(
        char **args, const npy_intp *dimensions, const npy_intp *steps, void *data
    ) noexcept nogil

    ctypedef struct Descr "PyArray_Descr":
        int type_num

    ctypedef struct DType "PyArray_DTypeMeta":
        pass

    ctypedef struct Array "PyArrayObject":
        pass

    ctypedef struct UFunc "PyUFuncObject":
        int nin, nout, nargs, ntypes
        legacy_loop *functions
        void **data
        const char *types
        PyObject *obj
        npy_uint32 *op_flags
        int (*type_resolver)(UFunc *, NPY_CASTING, Array **, PyObject *, Descr **) noexcept

    enum: PyUFunc_None, PyUFunc_IdentityValue

    object new_ufunc "PyUFunc_FromFuncAndDataAndSignatureAndIdentity" (
        legacy_loop *functions, void **data, const char *types, int ntypes, int nin, int nout,
        int identity, const char *name, const char *doc, int unused, const char *signature,
        PyObject *identity_value,
    )
    int PyUFunc_ReplaceLoopBySignature(UFunc *, legacy_loop new, const int *types, legacy_loop *old)
    int PyUFunc_GiveFloatingpointErrors(const char *name, int errors) except -1
    int PyUFunc_AddPromoter(object ufunc, object dtypes, object capsule) except -1

    ctypedef struct PyType_Slot:
        int slot
        void *pfunc

    ctypedef struct PyArrayMethod_Spec:
        const char *name
        int nin, nout
        NPY_CASTING casting
        int flags
        DType **dtypes
        PyType_Slot *slots

    ctypedef struct NpyAuxData:
        void (*free)(NpyAuxData *) noexcept nogil
        NpyAuxData *(*clone)(NpyAuxData *) noexcept nogil

    ctypedef struct PyArrayMethod_Context:
        PyObject *caller
        Descr **descriptors

    enum:
        NPY_METH_resolve_descriptors, NPY_METH_strided_loop, NPY_METH_get_loop
        NPY_METH_get_reduction_initial, NPY_METH_contiguous_indexed_loop, NPY_METH_IS_REORDERABLE
        NPY_METH_REQUIRES_PYAPI, NPY_METH_NO_FLOATINGPOINT_ERRORS

    int PyUFunc_AddLoopFromSpec(object ufunc, PyArrayMethod_Spec *spec) except -1

cdef extern from "Python.h":
    object PyCapsule_New(void *pointer, const char *name, void *destructor)

ctypedef int (*promoter_t)(
    PyObject *ufunc, DType **given, DType **signature, DType **chosen
) except -1


cdef inline int promote_all_with(object ufunc, promoter_t promoter) except -1:
    """Sends every call that matches no loop exactly to `promoter`."""
    capsule = PyCapsule_New(<void *>promoter, "numpy._ufunc_promoter", NULL)
    return PyUFunc_AddPromoter(ufunc, (None,) * ufunc.nargs, capsule)


cdef inline object with_identity(
    legacy_loop *functions, void **data, const char *types, int ntypes, int nin, int nout,
    const char *name, const char *doc, object identity, object owner,
):
    """A ufunc that keeps `owner`, and through it all that the pointers lead to."""
    ufunc = new_ufunc(
        functions, data, types, ntypes, nin, nout,
        PyUFunc_None if identity is None else PyUFunc_IdentityValue,
        name, doc, 0, NULL, NULL if identity is None else <PyObject *>identity,
    )
    Py_INCREF(owner)
    (<UFunc *>ufunc).obj = <PyObject *>owner
    return ufunc


cdef inline int find_loop(UFunc *ufunc, bytes types) except -2:
    """The index of the loop for these type numbers, or -1."""
    cdef int loop
    for loop in range(ufunc.ntypes if ufunc.functions != NULL else 0):
        if ufunc.types[loop * ufunc.nargs : (loop + 1) * ufunc.nargs] == types:
            return loop if ufunc.functions[loop] != NULL else -1
    return -1
