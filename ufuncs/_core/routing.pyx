"""Shows a ufunc's operands to a router, before any library's `__array_ufunc__` sees them.

NumPy calls a ufunc through a function pointer in the object, so replacing that leaves it a true
`np.ufunc`. Plain operands go straight on. For others the router names a function to call instead.
That is called from here, so that its warnings point at the user's line.
"""

cimport numpy as cnp
from cpython.object cimport PyObject, PyTypeObject
from cpython.tuple cimport PyTuple_GetItem

from ufuncs._core.copy cimport is_borrowed

import numpy as np

cdef extern from "Python.h":
    ctypedef struct PyMethodDef:
        const char *ml_name
        void *ml_meth
        int ml_flags
    enum: METH_VARARGS, METH_KEYWORDS, METH_FASTCALL, Py_tp_methods
    void *PyType_GetSlot(PyTypeObject *kind, int slot) except NULL
    object PyCFunction_NewEx(PyMethodDef *method, object self, PyObject *module)
    Py_ssize_t Py_SIZE(PyObject *sequence)

ctypedef object (*call_t)(object, PyObject **, size_t, PyObject *)
ctypedef object (*fast_method_t)(object, PyObject **, Py_ssize_t, PyObject *)
ctypedef object (*tuple_method_t)(object, tuple)

cdef extern from "numpy/ufuncobject.h":
    ctypedef struct UFunc "PyUFuncObject":
        void *vectorcall
    enum: NPY_NTYPES_LEGACY

cdef extern from *:
    # This is C because under the stable ABI each of Cython's reference counts is a call.
    """
    static inline int uf_is_plain_array(PyObject *x) {
        return Py_TYPE(x) == &PyArray_Type &&
               (unsigned)PyArray_TYPE((PyArrayObject *)x) < NPY_NTYPES_LEGACY;
    }

    static inline int uf_is_common(PyObject *x) {
        const PyTypeObject *kind = Py_TYPE(x);
        if (uf_is_plain_array(x)) return 1;
        if (kind == &PyTuple_Type) { /* of outputs */
            Py_ssize_t left = Py_SIZE(x);
            while (left > 0 && uf_is_plain_array(PyTuple_GetItem(x, left - 1))) left--;
            return left == 0;
        }
        return kind == &PyLong_Type || kind == &PyFloat_Type || kind == &PyBool_Type ||
               x == Py_None || PyArray_CheckAnyScalarExact(x);
    }
    """
    bint is_common "uf_is_common" (PyObject *x)

cnp.import_array()

cdef enum:
    DEEPEST_LIST = 64  # as NumPy's most axes; a list may hold itself

cdef enum Method:
    REDUCE, ACCUMULATE, REDUCEAT, OUTER, AT, METHOD_COUNT

cdef tuple METHOD_NAMES = ("reduce", "accumulate", "reduceat", "outer", "at")
cdef frozenset SCALAR_TYPES = frozenset([bool, int, float, complex, *np.sctypeDict.values()])

cdef object router
cdef call_t numpys_call = <call_t>(<UFunc *>np.floor_divide).vectorcall
cdef void *numpys_methods[<int>METHOD_COUNT]
cdef PyMethodDef our_methods[<int>METHOD_COUNT]


cdef bint is_plain_argument(x, int depth) except -1:
    if is_common(<PyObject *>x):
        return True
    if type(x) is tuple or type(x) is list:
        for item in x:
            if depth == DEEPEST_LIST or not is_plain_argument(item, depth + 1):
                return False
        return True
    if type(x) is type:
        return x in SCALAR_TYPES
    if cnp.PyArray_DescrCheck(x):
        return 0 <= (<cnp.dtype>x).type_num < NPY_NTYPES_LEGACY
    return type(x) in (str, complex, slice, range) or x is Ellipsis


cdef inline Py_ssize_t count_with(Py_ssize_t positional, PyObject *keywords) noexcept:
    return positional + (Py_SIZE(keywords) if keywords != NULL else 0)


cdef inline bint are_plain(PyObject **args, Py_ssize_t count) except -1:
    cdef Py_ssize_t i
    for i in range(count):
        if not is_common(args[i]) and not is_plain_argument(<object>args[i], 0):
            return False
    return True


cdef inline Py_ssize_t without_flag(size_t count) noexcept:
    """The top bit of a vectorcall's count is a flag."""
    return <Py_ssize_t>(count << 1 >> 1)


cdef object route(ufunc, str method, PyObject **args, Py_ssize_t count, PyObject *keywords):
    """The result of the router's choice, or NotImplemented, which no ufunc returns, for none."""
    cdef tuple operands = tuple([<object>args[i] for i in range(count)])
    cdef dict options = {}
    cdef Py_ssize_t k
    for k in range(count_with(0, keywords)):
        options[(<tuple>keywords)[k]] = <object>args[count + k]
    chosen = router(ufunc, method, operands, options)
    return NotImplemented if chosen is None else chosen(*operands, **options)


cdef object call_routed(ufunc, PyObject **args, size_t count, PyObject *keywords):
    result = route(ufunc, "__call__", args, without_flag(count), keywords)
    return numpys_call(ufunc, args, count, keywords) if result is NotImplemented else result


cdef object call(ufunc, PyObject **args, size_t count, PyObject *keywords):
    if are_plain(args, count_with(without_flag(count), keywords)):
        return numpys_call(ufunc, args, count, keywords)
    return call_routed(ufunc, args, count, keywords)


cdef object call_gufunc(ufunc, PyObject **args, size_t count, PyObject *keywords):
    """NumPy finds overlap by address, and borrowed memory may have a second one."""
    cdef Py_ssize_t positional = without_flag(count)
    if positional and count_with(positional, keywords) > 1:
        if cnp.PyArray_Check(<object>args[0]) and is_borrowed(<cnp.ndarray>args[0]):
            return call_routed(ufunc, args, count, keywords)
    return call(ufunc, args, count, keywords)


cdef inline object call_method(
    Method method, ufunc, PyObject **args, Py_ssize_t count, PyObject *keywords
):
    if not are_plain(args, count_with(count, keywords)):
        result = route(ufunc, METHOD_NAMES[<int>method], args, count, keywords)
        if result is not NotImplemented:
            return result
    return (<fast_method_t>numpys_methods[<int>method])(ufunc, args, count, keywords)


cdef object call_reduce(ufunc, PyObject **args, Py_ssize_t count, PyObject *keywords):
    return call_method(REDUCE, ufunc, args, count, keywords)


cdef object call_accumulate(ufunc, PyObject **args, Py_ssize_t count, PyObject *keywords):
    return call_method(ACCUMULATE, ufunc, args, count, keywords)


cdef object call_reduceat(ufunc, PyObject **args, Py_ssize_t count, PyObject *keywords):
    return call_method(REDUCEAT, ufunc, args, count, keywords)


cdef object call_outer(ufunc, PyObject **args, Py_ssize_t count, PyObject *keywords):
    return call_method(OUTER, ufunc, args, count, keywords)


cdef object call_at(ufunc, tuple args):
    cdef Py_ssize_t i
    cdef PyObject *argument
    for i in range(Py_SIZE(<PyObject *>args)):
        argument = PyTuple_GetItem(args, i)
        if not are_plain(&argument, 1):
            if (chosen := router(ufunc, "at", args, {})) is not None:
                return chosen(*args)
            break
    return (<tuple_method_t>numpys_methods[<int>AT])(ufunc, args)


cdef void copy_method(Method method, void *ours, int flags) except *:
    """Takes NumPy's name and docstring. A method that is called in another way is left alone."""
    cdef PyMethodDef *theirs = <PyMethodDef *>PyType_GetSlot(
        <PyTypeObject *>np.ufunc, Py_tp_methods
    )
    while theirs.ml_name != NULL:
        if theirs.ml_name.decode() == METHOD_NAMES[<int>method] and theirs.ml_flags == flags:
            numpys_methods[<int>method] = theirs.ml_meth
            our_methods[<int>method] = theirs[0]
            our_methods[<int>method].ml_meth = ours
        theirs += 1


def is_plain(x):
    """Whether `x` is made only of NumPy's and Python's own types, with built-in dtypes."""
    return is_plain_argument(x, 0)


def set_router(function):
    global router
    router = function


def route_calls(ufunc):
    if not isinstance(ufunc, np.ufunc):
        raise TypeError(f"only a ufunc can be routed, not {type(ufunc).__name__}")
    (<UFunc *>ufunc).vectorcall = <void *>call if ufunc.signature is None else <void *>call_gufunc


def route_methods(ufunc):
    """Hides NumPy's methods behind the ufunc's own attributes, which it has from NumPy 2.2.

    They refer to the ufunc, which is then never freed.
    """
    cdef int method
    if isinstance(ufunc, np.ufunc) and hasattr(ufunc, "__dict__"):
        for method in range(<int>METHOD_COUNT):
            if numpys_methods[method] != NULL:
                bound = PyCFunction_NewEx(&our_methods[method], ufunc, NULL)
                setattr(ufunc, METHOD_NAMES[method], bound)


copy_method(REDUCE, <void *>call_reduce, METH_FASTCALL | METH_KEYWORDS)
copy_method(ACCUMULATE, <void *>call_accumulate, METH_FASTCALL | METH_KEYWORDS)
copy_method(REDUCEAT, <void *>call_reduceat, METH_FASTCALL | METH_KEYWORDS)
copy_method(OUTER, <void *>call_outer, METH_FASTCALL | METH_KEYWORDS)
copy_method(AT, <void *>call_at, METH_VARARGS)
