# cython: c_api_binop_methods=True, auto_pickle=False
"""What `fuse` does on every call: it hands a function stand-ins for its arrays, notes the calls that
the function makes on them, and runs the noted calls when a value is needed.

All that is decided once, such as typing and planning, is written in Python. `install` hands it down.
"""

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyObject_CheckBuffer, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals, PyErr_WarnEx
from cpython.list cimport PyList_GetItem
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport Py_EQ, Py_NE, PyObject, PyTypeObject
from cpython.pythread cimport *
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.tuple cimport PyTuple_GetItem
from libc.math cimport fabs, isinf
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memcmp, memcpy, memset
from numpy cimport npy_intp

from ufuncs._engine.interpreter.code cimport MOST_OPERANDS, Code, Scratch
from ufuncs._core.kernels cimport *
from ufuncs._core.pool cimport run_split, threads_for
from ufuncs._core.ufunc_api cimport Descr, UFunc, find_loop, legacy_loop

import builtins
import contextlib
import functools
import itertools
import operator
import time
import types

import numpy as np

cdef extern from "numpy/arrayobject.h":
    PyTypeObject PyArray_Type
    object PyArray_NewFromDescr(
        PyTypeObject *type, Descr *stolen, int ndim, const npy_intp *shape, const npy_intp *strides,
        void *data, int flags, PyObject *prototype,
    )
    int PyArray_Pack(Descr *dtype, void *item, object value) except -1

cdef extern from "Python.h":
    ctypedef struct PyType_Slot:
        int slot
        void *pfunc
    ctypedef struct PyType_Spec:
        const char *name
        int basicsize, itemsize
        unsigned int flags
        PyType_Slot *slots
    const unsigned int Py_TPFLAGS_DEFAULT, Py_TPFLAGS_BASETYPE
    const int Py_tp_new, Py_mp_subscript
    ctypedef object (*newfunc)(PyTypeObject *, PyObject *args, PyObject *kwargs)
    void *PyType_GetSlot(PyTypeObject *, int slot)
    object PyType_FromSpecWithBases(PyType_Spec *spec, object bases)
    PyObject *current_frame "(PyObject *)PyEval_GetFrame" ()
    PyObject *current_globals "PyEval_GetGlobals" ()
    object id "PyLong_FromVoidPtr" (object)  # with no call of the builtin
    PyObject *type_of "(PyObject *)Py_TYPE" (PyObject *)
    Py_ssize_t references_to "Py_REFCNT" (PyObject *)

cnp.import_array()

cdef object ndarray = np.ndarray, memmap = np.memmap, integer = np.integer, ufunc_type = np.ufunc
cdef type generic = np.generic
cdef object FunctionType = types.FunctionType, MethodType = types.MethodType
cdef object ModuleType = types.ModuleType, clock = time.perf_counter

Described = Folding = tuple  # the stub says what they hold

cdef object hooks = None  # see `Hooks` in the stub
cdef object stand_in_type = None
cdef newfunc allocate  # one of those
cdef tuple NO_ARGUMENTS = ()
cdef object device_type = None, device_runner = None  # `DeviceArray`, and what runs a tape on it
cdef dict rules = {}
cdef npy_intp least_size = 128  # in elements; calls on fewer are left to NumPy


def install(installed):
    global hooks, stand_in_type, allocate, rules, errstate, get_errstate, get_filters
    hooks, stand_in_type, rules = installed, installed.stand_in_type, installed.rules
    errstate, get_filters = installed.errstate, installed.get_filters
    get_errstate = errstate.get
    allocate = <newfunc>PyType_GetSlot(<PyTypeObject *>stand_in_type, Py_tp_new)
    install_operators()


def install_device(kind, runner):
    global device_type, device_runner
    device_type, device_runner = kind, runner


def set_least_size(npy_intp size=128):
    """Lets tests reach the engine with small arrays."""
    global least_size
    least_size = size


def is_large(npy_intp size):
    return size >= least_size


def least_piece():
    """The elements that make a part of a pass worth a job of its own."""
    return 4 * least_size


include "lazy_parts/layout.pxi"
include "lazy_parts/block.pxi"
include "lazy_parts/signature.pxi"
include "lazy_parts/tape.pxi"
include "lazy_parts/job.pxi"
include "lazy_parts/plan.pxi"
include "lazy_parts/session.pxi"
include "lazy_parts/call.pxi"
include "lazy_parts/note.pxi"
include "lazy_parts/stand_in.pxi"
include "lazy_parts/for_rules.pxi"
include "lazy_parts/selections.pxi"
include "lazy_parts/compress.pxi"
include "lazy_parts/operators.pxi"
include "lazy_parts/calls.pxi"
include "lazy_parts/rebound.pxi"
include "lazy_parts/arguments.pxi"
include "lazy_parts/record.pxi"
include "lazy_parts/dispatcher.pxi"
