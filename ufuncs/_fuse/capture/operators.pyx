"""The hooks before operators, subscripts and stores, which may record the instruction's work."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GetItem

from ufuncs._fuse.capture.hooks cimport *
from ufuncs._fuse.capture.objects cimport *
from ufuncs._tape.layout cimport *
from ufuncs._tape.recording cimport Recorder, is_array, is_host_array, settings
from ufuncs._tape.signature cimport TapeOperation

import operator

import numpy as np

from ufuncs._bytecode import Treatment
from ufuncs._fuse.capture.allowed import NEVER_ELIDED, OPERATORS
from ufuncs._fuse.rules import indexing, making, ufunc_calls
from ufuncs._tape.operations import ASSIGN, LOOK_UP

cnp.import_array()

cdef object DECLINED = NotImplemented, integer = np.integer, ndarray = np.ndarray
cdef object getitem = operator.getitem, setitem = operator.setitem


cdef inline bint is_pythons(PyObject *number) noexcept:
    return type_of(number) == <PyObject *>int or type_of(number) == <PyObject *>float


@cython.final
@cython.internal
cdef class OperatorHook(Hook):
    cdef TapeOperation operation
    cdef bint is_in_place, is_unary, is_power, may_elide
    cdef tuple last_power  # a dtype, an exponent, and the operation with its count of operands

    def __init__(self, str filename, request):
        Hook.__init__(self, filename, request)
        name = request.detail
        self.is_in_place, self.is_always_asked = (
            name.startswith("INPLACE_"), not name.endswith("_CAST")
        )
        ufunc = OPERATORS[name.removeprefix("INPLACE_").removesuffix("_CAST")]
        self.operation = ufunc_calls.operation_of(ufunc)
        self.is_unary, self.is_power = ufunc.nin == 1, ufunc is np.power
        self.may_elide = ufunc not in NEVER_ELIDED

    cdef object see(self, Recorder recorder, given):
        cdef PyObject *items[3]
        cdef int nin = 2 - self.is_unary
        items[0] = items[2] = <PyObject *>given if self.is_unary else PyTuple_GetItem(given, 0)
        items[1] = items[0] if self.is_unary else PyTuple_GetItem(given, 1)
        if is_value(items[0]) and is_value(items[1]):
            if recorder.tape is not None and not (is_pythons(items[0]) and is_pythons(items[1])):
                recorder.before_a_warning()
            return None
        cdef bint writes = self.is_in_place and not is_value(items[0])
        if self.is_always_asked and (is_array(items[0]) or (is_array(items[1]) and not writes)):
            if self.is_worth_a_look(items, nin):
                result = self.recorded(recorder, items, nin, writes)
                if result is not DECLINED:
                    return result
                if recorder.temporary_count:  # our reference would keep NumPy from reusing it
                    recorder.barrier("NumPy may write a result over a temporary")
        if writes:
            recorder.barrier("a write is made at once")
        elif type_of(items[0]) == <PyObject *>str or type_of(items[0]) == <PyObject *>bytes:
            recorder.barrier("a string is formatted")
        elif recorder.tape is not None:
            if self.is_unary:
                check_drop(recorder, items[0])
            check_reads(recorder, (given,) if self.is_unary else given, "an operator")
        if recorder.observer is not None:
            tell_observer(recorder, self.operation.name, (given,) if self.is_unary else given)
        return None

    cdef inline bint is_worth_a_look(self, PyObject **items, int nin) noexcept:
        cdef double most_elements = 1
        cdef int i
        for i in range(nin):
            if is_host_array(items[i]):
                most_elements *= size_of(<cnp.ndarray>items[i])
            elif is_array(items[i]):
                return True
        return most_elements >= settings.least_size

    cdef object recorded(self, Recorder recorder, PyObject **items, int nin, bint writes):
        if not may_record(recorder, self, items, nin):
            return DECLINED
        recorder.may_elide = self.may_elide
        if self.is_power:
            return self.recorded_power(recorder, items, writes)
        return recorder.record(self.operation, items, nin, nin + writes, not writes, False)

    cdef object recorded_power(self, Recorder recorder, PyObject **items, bint writes):
        """The operation depends on the exponent, which at most sites is a constant."""
        cdef tuple found, last = self.last_power
        cdef PyObject *dtype = NULL
        if type_of(items[0]) == <PyObject *>ndarray and cnp.PyArray_NDIM(<cnp.ndarray>items[0]):
            dtype = <PyObject *>cnp.PyArray_DESCR(<cnp.ndarray>items[0])
        if (
            last is not None and PyTuple_GetItem(last, 0) == dtype
            and PyTuple_GetItem(last, 1) == items[1]
        ):
            found = last[2]
        else:
            rule_arguments = <object>items[0], <object>items[1], writes
            answered = by_rule(recorder, ufunc_calls.power_operator, rule_arguments, None)
            if answered is DECLINED or answered is None:
                return DECLINED
            found = answered[0], len(answered[1])
            if dtype != NULL and is_value(dtype) and is_value(items[1]):
                self.last_power = <object>dtype, <object>items[1], found
        cdef int nin = found[1]
        cdef PyObject *operands[3]
        operands[0], operands[1] = items[0], items[1]
        operands[nin] = items[0]
        return recorder.record(
            <TapeOperation>found[0], operands, nin, nin + writes, not writes, False
        )


cdef enum Key:
    ADVANCED
    VIEW
    ELEMENT


cdef Key kind_of_key(key, int ndim) except *:
    """What NumPy makes of an index into an array with so many axes."""
    cdef int integers = 0
    cdef bint has_others = False
    for item in key if type(key) is tuple else (key,):
        if type(item) is slice:
            for part in (item.start, item.stop, item.step):
                if not is_value(<PyObject *>part):
                    return ADVANCED
            has_others = True
        elif item is None or item is Ellipsis:
            has_others = True
        elif type(item) is int or (is_value(<PyObject *>item) and isinstance(item, integer)):
            integers += 1
        else:
            return ADVANCED
    return ELEMENT if integers >= ndim and not has_others else VIEW


cdef inline bint is_simple_look_up(PyObject *table, PyObject *key) noexcept:
    """The commonest key, for which the rule would take longer than the pass."""
    return (
        type_of(table) == type_of(key) == <PyObject *>ndarray
        and cnp.PyArray_NDIM(<cnp.ndarray>table) == 1 and size_of(<cnp.ndarray>table) > 0
        and cnp.PyArray_ISINTEGER(<cnp.ndarray>key) and cnp.PyArray_IS_C_CONTIGUOUS(
            <cnp.ndarray>key
        )
    )


@cython.final
@cython.internal
cdef class SubscriptHook(Hook):
    def __cinit__(self):
        self.is_always_asked = True

    cdef object see(self, Recorder recorder, operands):
        cdef PyObject *items[2]
        cdef PyObject *x = PyTuple_GetItem(operands, 0)
        cdef PyObject *key = PyTuple_GetItem(operands, 1)
        cdef PyObject *first = key
        items[0], items[1] = x, key
        if type_of(key) == <PyObject *>tuple and len(<tuple>key):
            first = PyTuple_GetItem(<tuple>key, 0)
        if type_of(x) == settings.device_type:
            if is_for_device(recorder, operands) and may_record(recorder, self, items, 2):
                return on_device(recorder, getitem, operands, None)
        elif is_host_array(x) and is_large_array(first):
            if may_record(recorder, self, items, 2):
                recorder.may_elide = False
                if is_simple_look_up(x, key):
                    result = recorder.record(LOOK_UP, items, 2, 2, True, False)
                else:
                    result = by_rule(recorder, indexing.get_item, operands, None)
                if result is not DECLINED:
                    return result
        if recorder.tape is None and recorder.observer is None:
            return None
        if is_host_array(x):
            needs_values = kind_of_key(<object>key, cnp.PyArray_NDIM(<cnp.ndarray>x)) != VIEW
        else:
            needs_values = not (is_container(x) and is_plain(recorder, key, True))
        if not needs_values and (is_container(x) or is_plain(recorder, x, False)):
            check_drops(recorder, operands)
            return None
        check_reads(recorder, operands, "a subscript")
        if is_host_array(x) and not is_value(key):
            tell_observer(recorder, "getitem", (<object>key,))
        elif not is_host_array(x):
            tell_observer(recorder, "getitem", (<object>x,))
        return None


cdef bint is_same_view(cnp.ndarray a, cnp.ndarray b) noexcept:
    cdef Layout own, other
    if cnp.PyArray_NDIM(a) > MOST_AXES or cnp.PyArray_NDIM(b) > MOST_AXES:
        return False
    read_layout(&own, a)
    read_layout(&other, b)
    return (
        cnp.PyArray_DATA(a) == cnp.PyArray_DATA(b) and same_layout(&own, &other)
        and cnp.PyArray_DESCR(a) == cnp.PyArray_DESCR(b)
    )


@cython.final
@cython.internal
cdef class StoreHook(Hook):
    """Its operands are the value, the target and the key. It answers True if it has recorded."""

    def __cinit__(self):
        self.is_always_asked = True

    cdef object see(self, Recorder recorder, operands):
        cdef PyObject *items[3]
        cdef PyObject *x = PyTuple_GetItem(operands, 1)
        items[0], items[1], items[2] = PyTuple_GetItem(operands, 0), x, PyTuple_GetItem(operands, 2)
        shown = ()
        if type_of(x) == settings.device_type:
            if is_for_device(recorder, operands) and may_record(recorder, self, items, 3):
                on_device(recorder, setitem, (operands[1], operands[2], operands[0]), None)
                return True
        elif is_large_array(x) and not (type(operands[2]) is int and (<object>x).ndim == 1):
            if may_record(recorder, self, items, 3):
                value, target, key = operands
                kind = kind_of_key(key, target.ndim)
                if kind == ADVANCED:
                    result, shown = (
                        by_rule(recorder, indexing.set_item, (target, key, value), None),
                        (key, value)
                    )
                elif kind == VIEW and target.flags.writeable and is_plain(recorder, x, False):
                    shown = (target[key],)
                    result = self.assigned(recorder, shown[0], value)
                else:
                    result = DECLINED
                if result is not DECLINED:
                    return True
        elif recorder.tape is not None and self.is_unseen(recorder, items):
            return None
        recorder.barrier("a store is made at once")
        tell_observer(recorder, "setitem", shown)
        return None

    cdef bint is_unseen(self, Recorder recorder, PyObject **items) except -1:
        """Whether it goes to a list or dict that no one else has, and replaces nothing noisy."""
        if not is_private(self, items[1], 3) or not is_value(items[2]):
            return False
        container, key = <object>items[1], <object>items[2]
        if type(container) is dict:
            old = container.get(key)
        elif type(key) is int and -len(container) <= key < len(container):
            old = container[key]
        else:
            return False
        items[2] = <PyObject *>old
        return drops_quietly(recorder, items + 2, 1)

    cdef object assigned(self, Recorder recorder, cnp.ndarray view, value):
        cdef PyObject *items[2]
        if not is_array(<PyObject *>value):
            if not is_large_array(<PyObject *>view):
                return DECLINED
            return by_rule(recorder, making.assign, (view, value), None)
        if is_host_array(<PyObject *>value) and is_same_view(view, value):
            return view if cnp.PyArray_FLAGS(view) >= 0 else DECLINED  # `x[key] += y` ends so
        items[0], items[1] = <PyObject *>value, <PyObject *>view
        return recorder.record(ASSIGN, items, 1, 2, False, False)


HOOKS = {
    Treatment.OPERATOR: OperatorHook,
    Treatment.SUBSCRIPT: SubscriptHook,
    Treatment.STORE: StoreHook,
}
