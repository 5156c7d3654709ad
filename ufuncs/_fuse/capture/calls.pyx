"""The hook before a call, and the call of a fused function itself.

The hook only changes the callee: to an instrumented copy of a Python function, or to an object that
returns what a rule has recorded. The function's own instruction then makes the call.
"""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject, PyTypeObject
from cpython.tuple cimport PyTuple_GetItem
from libc.stdint cimport uint64_t
from numpy cimport npy_intp

from ufuncs._fuse.capture.hooks cimport *
from ufuncs._fuse.capture.objects cimport *
from ufuncs._fuse.rules.forms cimport Rule
from ufuncs._tape.layout cimport references_to, type_of
from ufuncs._tape.recorder cimport *
from ufuncs._tape.signature cimport MOST_OPERANDS, TapeOperation
from ufuncs._tape.tape cimport BackEnd

import functools
import time
import types

import numpy as np

from ufuncs._bytecode import Treatment
from ufuncs._fuse.capture import allowed, copies, hooks
from ufuncs._fuse.capture.allowed import Use
from ufuncs._fuse.rules.ufunc_calls import operation_of

cdef extern from "Python.h":
    PyObject *PyEval_GetGlobals()
    bint PyType_IsSubtype(PyTypeObject *kind, PyTypeObject *base)
    PyObject *PyCFunction_GetSelf(PyObject *function)

cnp.import_array()

cdef enum:
    MOST_IDLE_ENTRIES = 32  # from one place in a row, with nothing recorded in between
    SIZE_CLASSES = 64
    A_RULE = 1000  # nanoseconds
    A_FUSED_CALL = 600

cdef double PLAIN_TIME_FOR_A_LOSS = 50  # times the loss, after which `fuse` tries again

cdef object DECLINED = NotImplemented, clock = time.perf_counter
cdef object FunctionType = types.FunctionType, MethodType = types.MethodType
cdef object BuiltinType = types.BuiltinFunctionType, ModuleType = types.ModuleType
cdef object partial = functools.partial, ndarray = np.ndarray, ufunc = np.ufunc
cdef dict COPIES = copies.COPIES
cdef int SUSPENDABLE = copies.SUSPENDABLE
cdef int WRITES = Use.WRITES, READS_LAYOUT = Use.READS_LAYOUT, READS_LAYOUTS = Use.READS_LAYOUTS
cdef int ITERATES = Use.ITERATES, INSPECTS = Use.INSPECTS


@cython.final
@cython.internal
cdef class Listed:
    """A `Listing`, in the form that the hook reads."""

    cdef int use
    cdef Py_ssize_t inputs
    cdef Rule rule
    cdef bint is_entered

    def __init__(self, use, inputs, rule=None, is_entered=False):
        self.use, self.inputs, self.rule = use, inputs, rule and Rule(rule)
        self.is_entered = is_entered


cdef ByIdentity CALLABLES = ByIdentity({x: Listed(*own) for x, own in allowed.CALLABLES.items()})
cdef Rule UFUNC_RULE = Rule(allowed.UFUNC_RULE)


@cython.final
@cython.internal
@cython.no_gc
cdef class Recorded:
    """It takes a callee's place once the call has been recorded."""

    cdef object result

    def __call__(self, /, *args, **kwargs):
        return self.result


cdef object with_hooks(function):
    """A function that has the same globals, cells and defaults, or None."""
    code, namespace = function.__code__, function.__globals__
    copy = COPIES.get(<size_t><PyObject *>code)
    if type(namespace) is not dict or type(function.__builtins__) is not dict or is_watched():
        return None
    if copy is None:
        if <int>code.co_flags & SUSPENDABLE:
            return None
        try:
            copy = copies.make_copy(code, ALL_HOOKS)
        except RecursionError:
            return None
    result = FunctionType(copy, namespace, None, function.__defaults__, function.__closure__)
    result.__kwdefaults__, result.__qualname__ = function.__kwdefaults__, function.__qualname__
    return result


cdef str package_of(namespace):
    name = namespace.get("__name__") if type(namespace) is dict else None
    return name.partition(".")[0] if type(name) is str else ""


cdef object entered(callee, bint is_asked_for):
    """A callable that does the same with hooks, or None. One that `is_asked_for` may be anyone's."""
    kind = type(callee)
    if kind is FunctionType:
        if not is_asked_for:
            package = package_of(callee.__globals__)
            if package in allowed.NOT_ENTERED and package != package_of(<object>PyEval_GetGlobals()):
                return None
        return with_hooks(callee)
    if kind is MethodType:
        inner = entered(callee.__func__, is_asked_for)
        return inner and MethodType(inner, callee.__self__)
    if kind is partial:
        inner = entered(callee.func, is_asked_for)
        return inner and partial(inner, *callee.args, **callee.keywords)
    if is_wrapper(callee):
        return entered((<FunctionWrapper>callee)._func, True)
    call = class_attribute(kind, "__call__")
    if type(call) is FunctionType or is_wrapper(call):
        return entered(MethodType(call, callee), is_asked_for)
    return None


cdef inline bint is_wrapper(x) noexcept:
    return PyType_IsSubtype(<PyTypeObject *>type_of(<PyObject *>x), <PyTypeObject *>FunctionWrapper)


@cython.final
@cython.internal
cdef class CallHook(Hook):
    """Its operands are the callee and the arguments. It answers with another callee, or None."""

    cdef uint64_t stamp  # of the recorder, when a function was last entered from here
    cdef int idle_entries

    def __cinit__(self):
        self.is_always_asked = True

    cdef object see(self, Recorder recorder, given):
        cdef tuple operands = <tuple>given
        cdef PyObject *callee = PyTuple_GetItem(operands, 0)
        cdef PyObject *receiver = NULL
        if type_of(callee) == <PyObject *>BuiltinType:
            receiver = PyCFunction_GetSelf(callee)
            if receiver != NULL and type_of(receiver) == <PyObject *>ModuleType:
                receiver = NULL
        elif type_of(callee) == <PyObject *>MethodType:
            if type_of(<PyObject *>(held := (<object>callee).__self__)) == settings.device_type:
                receiver = <PyObject *>held
        cdef PyObject *listed = CALLABLES.get(callee)
        if listed != NULL:
            receiver = NULL
        elif receiver != NULL:
            listed = listed_method(receiver, (<object>callee).__name__)
        elif type_of(callee) == <PyObject *>ufunc:
            return self.call_ufunc(recorder, operands)
        else:
            return self.call_unlisted(recorder, operands)
        if listed == NULL:
            return self.call_plainly(recorder, operands)
        return self.call_listed(recorder, <Listed>listed, receiver, operands)

    cdef tuple arguments(self, tuple operands, PyObject *receiver):
        """The positional ones and the keywords, or None if only other code can unpack them."""
        cdef tuple args
        cdef dict kwargs = None
        cdef Py_ssize_t count
        if self.detail is not None:
            count = len(operands) - len(<tuple>self.detail)
            args = operands[1:count]
            if self.detail:
                kwargs = dict(zip(self.detail, operands[count:]))
        elif type(operands[1]) in (tuple, list) and (len(operands) == 2 or type(operands[2]) is dict):
            args, kwargs = tuple(operands[1]), operands[2] if len(operands) > 2 else None
        else:
            return None
        return args if receiver == NULL else (<object>receiver,) + args, kwargs

    cdef bint get_ready(self, Recorder recorder, tuple operands, PyObject *receiver) except -1:
        cdef PyObject *items[MOST_OPERANDS]
        cdef int i, count = min(len(operands), <Py_ssize_t>MOST_OPERANDS)
        for i in range(count):
            items[i] = PyTuple_GetItem(operands, i)
        if count < len(operands) or not may_record(recorder, self, items, count):
            return False
        if receiver != NULL and references_to(items[0]) == 2:
            recorder.note_if_temporary(receiver, 1)
        return True

    cdef bint has_large_operand(self, tuple operands, PyObject *receiver) noexcept:
        cdef Py_ssize_t i
        for i in range(1, len(operands)):
            if is_large_array(PyTuple_GetItem(operands, i)):
                return True
        return receiver != NULL and is_large_array(receiver)

    cdef object call_plainly(self, Recorder recorder, tuple operands):
        if recorder.tape is not None or recorder.observer is not None:
            name = name_of(operands[0]) if recorder.observer is not None else "a function"
            recorder.barrier(f"{name} is called")
            tell_observer(recorder, name, operands)
        return None

    cdef object call_unlisted(self, Recorder recorder, tuple operands):
        cdef PyObject *callee = PyTuple_GetItem(operands, 0)
        self.idle_entries = self.idle_entries + 1 if self.stamp == recorder.stamp else 0
        self.stamp = recorder.stamp
        if self.idle_entries > MOST_IDLE_ENTRIES and not recorder.has_met_device:
            # A fused function is still entered, since its own wrapper would recurse in C.
            if not (self.has_large_operand(operands, NULL) or is_fused(<object>callee)):
                return self.call_plainly(recorder, operands)
        # The callee is dropped for its copy. Its arguments are too, if it does not take them.
        if self.detail is None and self.arguments(operands, NULL) is None:
            return self.call_plainly(recorder, operands)
        if not drops_quietly(recorder, &callee, 1):
            return self.call_plainly(recorder, operands)
        if recorder.tape is not None:
            check_drops(recorder, operands)
        copy = entered(<object>callee, False)
        return self.call_plainly(recorder, operands) if copy is None else copy

    cdef object call_ufunc(self, Recorder recorder, tuple operands):
        cdef PyObject *items[MOST_OPERANDS]
        cdef int i, count = len(operands) - 1
        cdef bint is_simple = self.detail is not None and not self.detail
        cdef bint is_large = self.has_large_operand(operands, NULL)
        for i in range(count if not is_large else 0):  # small arrays may broadcast to a large one
            is_large |= count > 1 and is_array(PyTuple_GetItem(operands, i + 1))
        if not is_large and recorder.tape is None and is_simple:
            return None
        function = operands[0]
        operation = operation_of(function)
        if (is_large or self.detail is None) and self.get_ready(recorder, operands, NULL):
            if is_simple and count == function.nin and not operation.has_rule:
                for i in range(count):
                    items[i] = PyTuple_GetItem(operands, i + 1)
                result = recorder.record(<TapeOperation>operation, items, count, count, True, False)
            else:
                result = self.by_rule(recorder, UFUNC_RULE, operands, <PyObject *>function)
            if result is not DECLINED:
                return answer(result)
        if not operation.is_listed:
            return self.call_plainly(recorder, operands)
        return self.call_harmlessly(recorder, Listed(Use.READS, function.nin), operands, NULL)

    cdef object by_rule(self, Recorder recorder, Rule rule, tuple operands, PyObject *receiver):
        cdef tuple found = self.arguments(operands, receiver)
        if found is None:
            return DECLINED
        cdef double size = rule.size_of_call(found[0], found[1])
        if size < 0:
            return recorder.decline("no rule takes these arguments")
        if size * size < settings.least_size:  # so they cannot even broadcast to a large array
            return DECLINED
        recorder.spent += A_RULE
        return by_rule(recorder, rule.function, found[0], found[1])

    cdef object call_listed(self, Recorder recorder, Listed listed, PyObject *receiver, tuple operands):
        if listed.rule is not None and self.get_ready(recorder, operands, receiver):
            result = self.by_rule(recorder, listed.rule, operands, receiver)
            if result is not DECLINED:
                return answer(result)
        if listed.is_entered and (copy := self.enter_numpy(recorder, operands)) is not None:
            return copy
        if listed.use == WRITES:
            return self.call_plainly(recorder, operands)
        return self.call_harmlessly(recorder, listed, operands, receiver)

    cdef object enter_numpy(self, Recorder recorder, tuple operands):
        """With plain arguments, NumPy's dispatch would lead to its own function."""
        if self.has_large_operand(operands, NULL) and all([
            is_plain(recorder, <PyObject *>x, False) for x in operands[1:]
        ]):
            check_drops(recorder, operands)
            function = getattr(operands[0], "__wrapped__", None)
            return with_hooks(function) if type(function) is FunctionType else None
        return None

    cdef object call_harmlessly(self, Recorder recorder, Listed listed, tuple operands, PyObject *receiver):
        """Lets work wait past the call, if its arguments allow that."""
        if recorder.tape is not None:
            check_drops(recorder, operands)
            if not is_harmless(recorder, listed, self.arguments(operands, receiver)):
                name = name_of(operands[0]) if recorder.observer is not None else "a function"
                recorder.barrier(f"{name} needs values, or may run other code")
            recorder.free_memory()
        if recorder.observer is not None and listed.use not in (READS_LAYOUT, READS_LAYOUTS, ITERATES, INSPECTS):
            tell_observer(recorder, name_of(operands[0]), operands)
        return None


cdef bint is_harmless(Recorder recorder, Listed listed, tuple found) except -1:
    if found is None:
        return False
    cdef tuple args = found[0]
    cdef dict kwargs = found[1]
    cdef PyObject *x
    cdef Py_ssize_t i
    for i in range(len(args)):
        x = PyTuple_GetItem(args, i)
        if listed.use == ITERATES:
            if not can_iterate(recorder, x):
                return False
        elif (listed.use == READS_LAYOUTS or (i == 0 and listed.use in (READS_LAYOUT, INSPECTS))) and is_array(x):
            if is_host_array(x) and not is_plain(recorder, x, False):
                return False
        elif listed.use == INSPECTS and i == 0 and is_container(x):
            pass
        elif not is_plain(recorder, x, True) or (i >= listed.inputs and holds_array(<object>x)):
            return False
    return not kwargs or (kwargs.get("out") is None and is_plain(recorder, <PyObject *>kwargs, True))


cdef bint holds_array(x) except -1:
    return is_array(<PyObject *>x) or (type(x) is tuple and any([holds_array(item) for item in x]))


cdef PyObject *listed_method(PyObject *receiver, name) except? NULL:
    """A DeviceArray's methods have the rules of an ndarray's."""
    if not (is_array(receiver) or is_container(receiver) or type_of(receiver) == <PyObject *>ufunc):
        return NULL
    method = getattr(ndarray if is_array(receiver) else <object>type_of(receiver), name, None)
    return CALLABLES.get(<PyObject *>method)


cdef inline Recorded answer(result):
    cdef Recorded recorded = Recorded.__new__(Recorded)
    recorded.result = result
    return recorded


cdef bint is_fused(callee) except -1:
    return is_wrapper(callee.__func__ if type(callee) is MethodType else callee)


cdef str name_of(callee):
    """Without running any code of the callee's."""
    if type(callee) is MethodType:
        return name_of(callee.__func__)
    if type(callee) in (FunctionType, BuiltinType, ufunc, type, type(np.sum)):
        owner = callee.__self__ if type(callee) is BuiltinType else None
        return f"{owner.__name__}.{callee.__name__}" if type(owner) is ufunc else callee.__name__
    return type(callee).__name__


cdef dict ALL_HOOKS = hooks.HOOKS | {Treatment.CALL: CallHook}


cdef int size_class_of(tuple args, dict kwargs) except -1:
    """The bit length of the size of the largest array among the arguments."""
    cdef npy_intp largest = 0
    cdef int size_class = 0
    for x in args + tuple(kwargs.values()) if kwargs else args:
        if is_host_array(<PyObject *>x):
            largest = max(largest, cnp.PyArray_SIZE(<cnp.ndarray>x))
        elif is_array(<PyObject *>x):
            return SIZE_CLASSES - 1
    while largest:
        size_class, largest = size_class + 1, largest >> 1
    return min(size_class, SIZE_CLASSES - 1)


cdef class Dispatcher(FunctionWrapper):
    """After a call that lost time to its hooks, such calls run plainly for a while.

    Both ways give the same outcome, so threads may race here, and a poor choice costs only time.
    """

    cdef readonly BackEnd _back_end
    cdef object relay  # a Python function that calls `_func`, if that is none
    cdef double plain_seconds[SIZE_CLASSES]  # that are left
    cdef int plain_depth
    cdef bint has_met_device

    def __init__(self, function, relay, BackEnd back_end):
        self._func, self.relay, self._back_end = function, relay, back_end

    def __call__(self, /, *args, **kwargs):
        cdef int size_class = size_class_of(args, kwargs)
        cdef double started
        if self.plain_seconds[size_class] > 0 and settings.mode == ON and not self.plain_depth:
            started = clock()
            self.plain_depth += 1
            try:
                return self._func(*args, **kwargs)
            finally:
                self.plain_depth -= 1
                self.plain_seconds[size_class] -= <double>clock() - started
        callee = self.callee()
        if callee is None:
            return self._func(*args, **kwargs)
        cdef Recorder recorder = Recorder.__new__(Recorder, self._back_end, None)
        outer = recorder.enter()
        try:
            return callee(*args, **kwargs)
        finally:
            recorder.leave(outer)
            self.has_met_device |= recorder.has_met_device
            if not self.has_met_device:  # or else some calls would be refused
                loss = recorder.spent + A_FUSED_CALL - recorder.saved
                self.plain_seconds[size_class] = PLAIN_TIME_FOR_A_LOSS * 1e-9 * loss

    cdef object callee(self):
        if settings.mode == OFF or not allowed.PYTHON_IS_LISTED:
            return None
        return entered(self.relay or self._func, True)

    def _observed(self, observer, tuple args, dict kwargs):
        """One call for `explain`, which has hooks even where they were found not to pay."""
        callee = self.callee()
        if callee is None:
            observer.ran_plainly(is_watched())
            return self._func(*args, **kwargs)
        cdef Recorder recorder = Recorder.__new__(Recorder, self._back_end, observer)
        outer = recorder.enter()
        try:
            return callee(*args, **kwargs)
        finally:
            if recorder.is_timing:
                observer.end_call()
            recorder.leave(outer)
