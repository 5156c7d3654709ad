"""The callables of `allowed`, in the form that the hook before a call reads."""

cimport cython
cimport numpy as cnp
from cpython.tuple cimport PyTuple_GetItem

from ufuncs._fuse.capture.objects cimport *
from ufuncs._tape.layout cimport type_of
from ufuncs._tape.recording cimport is_array, is_host_array, settings

import numpy as np

from ufuncs._fuse.capture import allowed
from ufuncs._fuse.capture.allowed import Use

cnp.import_array()

cdef object DECLINED = NotImplemented, ndarray = np.ndarray, ufunc = np.ufunc
cdef int READS_LAYOUT = Use.READS_LAYOUT, READS_LAYOUTS = Use.READS_LAYOUTS
cdef int ITERATES = Use.ITERATES, INSPECTS = Use.INSPECTS, TESTS_TYPE = Use.TESTS_TYPE


@cython.final
cdef class Listed:
    def __init__(self, callee, use, inputs, rule=None, is_entered=False):
        self.use, self.inputs, self.rule = use, inputs, rule and Rule(rule)
        self.is_entered = is_entered
        self.is_consumer = any([callee is own for own in allowed.CONSUMERS])
        self.is_builtin = getattr(callee, "__module__", None) in ("builtins", "math")
        self.reads, self.adds_item = use == Use.READS, use == Use.ADDS_ITEM
        self.writes = self.adds_item or use == Use.WRITES


cdef ByIdentity CALLABLES = ByIdentity({x: Listed(x, *own) for x, own in allowed.CALLABLES.items()})


cdef PyObject *listed_callable(PyObject *callee) noexcept:
    return CALLABLES.get(callee)


@cython.final
cdef class Routine:
    """What a rule did at one call site, and for which arguments it would do the same again.

    It keeps no array: only the dtypes of those, and arguments such as a type or an integer.
    """

    def __init__(
        self, Listed listed, tuple given, TapeOperation operation, tuple operands, tuple outs,
        bint consumes,
    ):
        self.consumes = consumes
        self.operation, self.nin, self.count = operation, len(operands), len(operands + outs)
        for i, x in enumerate(operands + outs):
            found = [position for position, argument in enumerate(given) if argument is x]
            if len(found) != 1:
                return
            self.positions[i] = found[0]
        for x in given:
            if is_container(<PyObject *>x) or type_of(<PyObject *>x) == settings.device_type:
                return
        self.listed, self.kinds = listed, tuple(map(type, given))
        self.expected = tuple([x.dtype if is_host_array(<PyObject *>x) else x for x in given])

    cdef object recorded(self, Recorder recorder, tuple operands, PyObject *receiver):
        cdef PyObject *given[MOST_OPERANDS]
        cdef PyObject *items[MOST_OPERANDS]
        cdef PyObject *seen
        cdef int i, count = len(operands) - 1
        if count + (receiver != NULL) != len(self.kinds):
            return DECLINED
        for i in range(len(self.kinds)):
            given[i] = PyTuple_GetItem(operands, i + 1) if i < count else receiver
            if type_of(given[i]) != PyTuple_GetItem(self.kinds, i):
                return DECLINED
            seen = given[i]
            if is_host_array(seen) and cnp.PyArray_NDIM(<cnp.ndarray>seen):
                seen = <PyObject *>cnp.PyArray_DESCR(<cnp.ndarray>seen)
            if type_of(seen) != <PyObject *>float and seen != PyTuple_GetItem(self.expected, i):
                return DECLINED
        for i in range(self.count):
            items[i] = given[self.positions[i]]
        return recorder.record(self.operation, items, self.nin, self.count, self.consumes, False)


cdef bint is_harmless(Recorder recorder, Listed listed, tuple found) except -1:
    if found is None:
        return False
    cdef tuple args = found[0]
    cdef dict kwargs = found[1]
    cdef PyObject *x
    cdef Py_ssize_t i
    if listed.use == TESTS_TYPE:
        return (
            not kwargs and len(args) == listed.inputs
            and (len(args) == 1 or can_test_type(args[0], args[1]))
        )
    for i in range(len(args)):
        x = PyTuple_GetItem(args, i)
        if listed.use == ITERATES:
            if not can_iterate(recorder, x):
                return False
        elif (
            (listed.use == READS_LAYOUTS or (i == 0 and listed.use in (READS_LAYOUT, INSPECTS)))
            and is_array(x)
        ):
            # To index an array that has no axes is to read it.
            if is_host_array(x) and not is_plain(recorder, x, not cnp.PyArray_NDIM(<cnp.ndarray>x)):
                return False
        elif listed.use == INSPECTS and i == 0 and is_container(x):
            pass
        elif not is_plain(recorder, x, True) or (i >= listed.inputs and holds_array(<object>x)):
            return False
    return (
        not kwargs or (kwargs.get("out") is None and is_plain(recorder, <PyObject *>kwargs, True))
    )


cdef bint holds_array(x) except -1:
    return is_array(<PyObject *>x) or (type(x) is tuple and any([holds_array(item) for item in x]))


cdef PyObject *listed_method(PyObject *receiver, name) except? NULL:
    """A DeviceArray's methods have the rules of an ndarray's."""
    if not (is_array(receiver) or is_container(receiver) or is_value(receiver)):
        if type_of(receiver) != <PyObject *>ufunc:
            return NULL
    method = getattr(ndarray if is_array(receiver) else <object>type_of(receiver), name, None)
    return CALLABLES.get(<PyObject *>method)
