"""The hook before a call.

The hook only changes the callee: to an instrumented copy of a Python function, or to an object that
returns what a rule has recorded. The function's own instruction then makes the call.
"""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GetItem
from libc.stdint cimport uint64_t

from ufuncs._fuse.capture.consumers cimport consumed, unpacked
from ufuncs._fuse.capture.entering cimport *
from ufuncs._fuse.capture.hooks cimport *
from ufuncs._fuse.capture.listings cimport *
from ufuncs._fuse.capture.objects cimport *
from ufuncs._fuse.rules.forms cimport Rule
from ufuncs._tape.layout cimport references_to, size_of, type_of
from ufuncs._tape.recording cimport *
from ufuncs._tape.signature cimport MOST_OPERANDS, TapeOperation

import types

import numpy as np

from ufuncs._bytecode import Treatment
from ufuncs._fuse.capture import allowed, hooks, operators
from ufuncs._fuse.capture.allowed import Use
from ufuncs._fuse.rules.ufunc_calls import operation_of

cdef extern from "Python.h":
    PyObject *PyCFunction_GetSelf(PyObject *function)

cnp.import_array()

cdef enum:
    MOST_IDLE_ENTRIES = 32  # from one place in a row, with nothing recorded in between
    AN_ENTRY = 900  # nanoseconds
    A_LOOK_AT_ARGUMENTS = 150

cdef object DECLINED = NotImplemented
cdef object FunctionType = types.FunctionType, MethodType = types.MethodType
cdef object BuiltinType = types.BuiltinFunctionType, ModuleType = types.ModuleType
cdef object ufunc = np.ufunc
cdef list UFUNCS = [Listed(None, Use.READS, inputs) for inputs in range(4)]  # by their inputs
cdef Rule UFUNC_RULE = Rule(allowed.UFUNC_RULE)


@cython.final
@cython.internal
cdef class CallHook(Hook):
    """Its operands are the callee and the arguments. It answers with another callee, or None."""

    cdef uint64_t stamp  # of the recorder, when a function was last entered from here
    cdef int idle_entries
    cdef Routine routine
    cdef object operation  # of the ufunc that was last called here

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
        cdef PyObject *listed = listed_callable(callee)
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
        elif (
            type(operands[1]) in (tuple, list) and (len(operands) == 2 or type(operands[2]) is dict)
        ):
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
        recorder.spent += AN_ENTRY
        if (self.is_consumed or self.unpacked) and is_generator_expression(<object>callee):
            copy = with_hooks(<object>callee, True, recorder, all_hooks)
            if copy is not None and self.unpacked:
                return unpacked(recorder, copy(*operands[1:]), self.unpacked)
        else:
            copy = entered(<object>callee, False, has_huge_operand(operands), recorder, all_hooks)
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
        operation = self.operation
        if operation is None or operation.ufunc is not function:
            operation = operation_of(function)
            self.operation = operation if operation.is_listed else None  # NumPy's never end
        if (is_large or self.detail is None) and self.get_ready(recorder, operands, NULL):
            recorder.may_elide = False
            if is_simple and count == function.nin and not operation.has_rule:
                for i in range(count):
                    items[i] = PyTuple_GetItem(operands, i + 1)
                result = recorder.record(<TapeOperation>operation, items, count, count, True, False)
            else:
                result = self.by_rule(recorder, UFUNC_RULE, operands, <PyObject *>function)
                recorder.routine = None
            if result is not DECLINED:
                return answer(result)
        if not operation.is_listed:
            return self.call_plainly(recorder, operands)
        return self.call_harmlessly(recorder, UFUNCS[min(function.nin, 3)], operands, NULL)

    cdef object by_rule(self, Recorder recorder, Rule rule, tuple operands, PyObject *receiver):
        cdef tuple found = self.arguments(operands, receiver)
        if found is None:
            return DECLINED
        cdef double size = rule.size_of_call(found[0], found[1])
        if size < 0:
            return recorder.decline(recorder.observer and rule.objection(found[0], found[1]))
        if size * size < settings.least_size:  # so they cannot even broadcast to a large array
            return DECLINED
        return by_rule(recorder, rule.function, found[0], found[1])

    cdef object by_device(self, Recorder recorder, tuple operands, PyObject *receiver):
        cdef tuple found = self.arguments(operands, receiver)
        if (
            found is None
            or not is_for_device(recorder, found[0] + tuple((found[1] or {}).values()))
        ):
            return DECLINED
        return on_device(recorder, operands[0], found[0][receiver != NULL:], found[1])

    cdef object call_listed(
        self, Recorder recorder, Listed listed, PyObject *receiver, tuple operands
    ):
        cdef Routine routine
        if receiver == NULL and not listed.writes and are_values(operands):
            if listed.rule is None or not listed.rule.takes_shape:
                if not listed.is_builtin:
                    recorder.before_a_warning()
                return None
        if listed.adds_item and receiver != NULL and is_private(self, receiver, 2):
            return None
        if (
            listed.is_consumer and len(operands) == 2 and self.detail is not None
            and not self.detail
        ):
            if (callee := consumed(recorder, self, operands)) is not None:
                return callee
        if listed.rule is not None and self.get_ready(recorder, operands, receiver):
            result = DECLINED
            if (routine := self.routine) is not None and routine.listed is listed:
                result = routine.recorded(recorder, operands, receiver)
            if result is DECLINED:
                recorder.routine = None
                result = self.by_rule(recorder, listed.rule, operands, receiver)
                if recorder.routine is not None and self.detail is not None:
                    given = operands[1:] + ((<object>receiver,) if receiver != NULL else ())
                    self.routine = Routine(listed, given, *recorder.routine)
                recorder.routine = None
            if result is DECLINED and settings.device_type != NULL:
                result = self.by_device(recorder, operands, receiver)
            if result is not DECLINED:
                return answer(result)
        if listed.is_entered and (copy := self.enter_numpy(recorder, operands)) is not None:
            return copy
        if listed.writes:
            return self.call_plainly(recorder, operands)
        return self.call_harmlessly(recorder, listed, operands, receiver)

    cdef object enter_numpy(self, Recorder recorder, tuple operands):
        """With plain arguments, NumPy's dispatch would lead to its own function."""
        if self.has_large_operand(operands, NULL) and all([
            is_plain(recorder, <PyObject *>x, False) for x in operands[1:]
        ]):
            check_drops(recorder, operands)
            function = getattr(operands[0], "__wrapped__", operands[0])
            if type(function) is FunctionType:
                return with_hooks(function, False, recorder, all_hooks)
        return None

    cdef object call_harmlessly(
        self, Recorder recorder, Listed listed, tuple operands, PyObject *receiver
    ):
        """Lets work wait past the call, if its arguments allow that."""
        if recorder.tape is not None:
            recorder.spent += A_LOOK_AT_ARGUMENTS
            check_drops(recorder, operands)
            if not is_harmless(recorder, listed, self.arguments(operands, receiver)):
                name = name_of(operands[0]) if recorder.observer is not None else "a function"
                recorder.barrier(f"{name} needs values, or may run other code")
            if listed.reads:
                recorder.before_a_warning()
            recorder.free_memory()
        if recorder.observer is not None and listed.reads:
            tell_observer(recorder, name_of(operands[0]), operands)
        return None


cdef inline bint are_values(tuple operands) noexcept:
    """Of the arguments."""
    cdef Py_ssize_t i
    for i in range(1, len(operands)):
        if not is_value(PyTuple_GetItem(operands, i)):
            return False
    return True


cdef bint has_huge_operand(tuple operands) noexcept:
    cdef PyObject *x
    for i in range(1, len(operands)):
        x = PyTuple_GetItem(operands, i)
        if is_host_array(x) and size_of(<cnp.ndarray>x) >> HUGE_SIZE_CLASS - 1:
            return True
    return False


cdef str name_of(callee):
    """Without running any code of the callee's."""
    if type(callee) is MethodType:
        return name_of(callee.__func__)
    if type(callee) in (FunctionType, BuiltinType, ufunc, type, type(np.sum)):
        owner = callee.__self__ if type(callee) is BuiltinType else None
        return f"{owner.__name__}.{callee.__name__}" if type(owner) is ufunc else callee.__name__
    return type(callee).__name__


ALL_HOOKS = hooks.HOOKS | operators.HOOKS | {Treatment.CALL: CallHook}
cdef dict all_hooks = ALL_HOOKS
