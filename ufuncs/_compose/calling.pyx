"""Makes a loop that calls one of Python's own functions, for those whose bits no kernel has."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_Clear
from cpython.ref cimport Py_XDECREF, PyObject
from libc.stdint cimport int64_t, uint64_t
from numpy cimport npy_intp

from ufuncs._core.kernels cimport uf_raise_float_errors
from ufuncs._core.ufunc_api cimport *

import numpy as np

cdef extern from "ufuncs/float_errors.h" nogil:
    unsigned take_flags "uf_take_float_errors" ()

ctypedef PyObject *(*one_argument_t)(void *, PyObject *) noexcept

cdef extern from "Python.h":
    enum: METH_O
    double PyFloat_AsDouble(PyObject *)
    void *pending_error "PyErr_Occurred" () noexcept
    bint PyCFunction_Check(object)
    int PyCFunction_GetFlags(object) except -1
    void *PyCFunction_GetFunction(object) except NULL
    void *PyCFunction_GetSelf(object)

cnp.import_array()
cnp.import_ufunc()

# The status of a call.
cpdef enum Status:
    DONE, NEGATIVE, VALUE_ERROR, OVERFLOW_ERROR, TOO_LARGE


@cython.internal
cdef class LoopOwner:
    cdef legacy_loop loop
    cdef void *data
    cdef bytes name, types, codes
    cdef object function


cdef inline object read(char code, const char *place):
    if code == b"d":
        return (<double *>place)[0]
    return <object>(<int64_t *>place)[0] if code == b"q" else <object>(<uint64_t *>place)[0]


cdef int call_each(LoopOwner owner, char **args, npy_intp n, const npy_intp *steps) except -1:
    cdef const char *codes = owner.codes
    cdef int k, nin = len(owner.codes) - 1
    cdef npy_intp i
    cdef char *out
    cdef char *status
    cdef one_argument_t direct = NULL
    cdef void *module = NULL
    cdef PyObject *made
    function = owner.function
    if owner.codes == b"dd" and PyCFunction_Check(function) and PyCFunction_GetFlags(function) == METH_O:
        direct = <one_argument_t>PyCFunction_GetFunction(function)
        module = PyCFunction_GetSelf(function)
    for i in range(n):
        out, status = args[nin] + i * steps[nin], args[nin + 1] + i * steps[nin + 1]
        (<int64_t *>out)[0], status[0] = 0, DONE
        x = read(codes[0], args[0] + i * steps[0])
        if direct != NULL:  # a `try` would cost as much as the call
            made = direct(module, <PyObject *>x)
            if made != NULL:
                (<double *>out)[0] = PyFloat_AsDouble(made)
                Py_XDECREF(made)
                continue
            PyErr_Clear()  # the same call raises it again below
        try:
            if nin == 1:
                result = function(x)
            elif nin == 2:
                result = function(x, read(codes[1], args[1] + i * steps[1]))
            else:
                result = function(*[read(codes[k], args[k] + i * steps[k]) for k in range(nin)])
        except ValueError:
            status[0] = VALUE_ERROR
            continue
        except OverflowError:
            status[0] = OVERFLOW_ERROR
            continue
        if codes[nin] == b"d":
            (<double *>out)[0] = result
        else:
            (<uint64_t *>out)[0] = result & 0xFFFFFFFFFFFFFFFF
            status[0] = TOO_LARGE if result.bit_length() > 64 else NEGATIVE if result < 0 else DONE
    return 0


ctypedef int (*unchecked_t)(LoopOwner, char **, npy_intp, const npy_intp *) noexcept


cdef void loop(char **args, const npy_intp *n, const npy_intp *steps, void *data) noexcept with gil:
    """The status tells of errors, so flags are dropped. Any other exception stays set."""
    cdef unsigned flags = take_flags()
    if pending_error() == NULL:
        (<unchecked_t>call_each)(<LoopOwner>data, args, n[0], steps)
    take_flags()
    uf_raise_float_errors(flags)


def calling(function, str codes):
    """A ufunc that calls `function`, and gives its result and a status.

    `codes` has "d", "q" or "Q" for each argument. It ends with "d" for a float result, or with "Q"
    for the low bits of an integer.
    """
    cdef LoopOwner owner = LoopOwner()
    owner.loop, owner.data, owner.function = <legacy_loop>loop, <void *>owner, function
    owner.name, owner.codes = function.__name__.encode(), codes.encode()
    owner.types = bytes([np.dtype(code).num for code in codes + "B"])
    return with_identity(
        &owner.loop, &owner.data, owner.types, 1, len(codes) - 1, 2, owner.name, "", None, owner
    )
