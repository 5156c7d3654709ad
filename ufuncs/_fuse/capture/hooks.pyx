"""What happens before each instruction but a call. `Treatment` names the kinds.

A hook records the instruction's work, or finds that the instruction cannot tell that work waits, or
makes a barrier. Unless it has recorded, the original instruction runs.
"""

cimport cython
cimport numpy as cnp
from cpython.list cimport PyList_GetItem
from cpython.tuple cimport PyTuple_GetItem
from libc.stdint cimport uint64_t

from ufuncs._fuse.capture.objects cimport *
from ufuncs._tape.layout cimport *
from ufuncs._tape.recorder cimport ALWAYS, current_recorder, is_array, is_host_array, settings
from ufuncs._tape.signature cimport TapeOperation
from ufuncs._tape.tape cimport LONGEST_TAPE

import numpy as np

from ufuncs._bytecode import Treatment
from ufuncs._fuse.capture.allowed import NEVER_ELIDED, OPERATORS
from ufuncs._fuse.rules import indexing, making, ufunc_calls
from ufuncs._tape.operations import ASSIGN

cdef extern from "Python.h":
    PyObject *PyEval_GetGlobals()
    PyObject *current_frame "(PyObject *)PyEval_GetFrame" ()

cnp.import_array()

cdef enum:
    A_HOOK = 30  # nanoseconds
    A_RULE = 2500
    MOST_OPERANDS = 256
    MOST_KEYS = 32
    ROUNDS_TO_A_BARRIER = 12  # with nothing recorded; it may wait for a thread to see a write
    ROUNDS_ON_TRIAL = 32  # of one loop, over which its hooks must pay for themselves

cdef object DECLINED = NotImplemented, integer = np.integer, ndarray = np.ndarray
cdef str FINALIZER = "a finalizer may run"


cdef class Hook(Site):
    def __init__(self, str filename, request):
        Site.__init__(self, filename, request.lineno)
        self.detail, self.is_local = request.detail, request.is_local
        self.is_consumed, self.unpacked = request.is_consumed, request.unpacked

    def __getitem__(self, operands):
        cdef PyObject *found = current_recorder()
        if found == NULL:
            return self.idle_answer
        (<Recorder>found).spent += A_HOOK
        if (<Recorder>found).tape is None and not (self.is_always_asked or (<Recorder>found).is_timing):
            return self.idle_answer
        cdef Recorder recorder = <Recorder>found
        recorder.is_in_hook, recorder.temporary_count = True, 0
        try:
            if recorder.is_timing:
                recorder.end_timing()
            return self.see(recorder, operands)
        finally:
            recorder.is_in_hook = False

    cdef object see(self, Recorder recorder, operands):
        recorder.barrier(self.detail)


@cython.final
@cython.internal
@cython.no_gc
cdef class Recorded:
    """It takes a callee's place once the call has been recorded."""

    cdef object result

    def __call__(self, /, *args, **kwargs):
        return self.result


cdef object answer(result):
    cdef Recorded recorded = Recorded.__new__(Recorded)
    recorded.result = result
    return recorded


cdef bint all_drop_quietly(Recorder recorder, operands) except -1:
    """Of a tuple or list."""
    cdef PyObject *items[MOST_OPERANDS]
    cdef Py_ssize_t i, count = len(operands)
    if count > MOST_OPERANDS:
        return False
    for i in range(count):
        items[i] = PyList_GetItem(operands, i) if type(operands) is list else PyTuple_GetItem(operands, i)
    return drops_quietly(recorder, items, count)


cdef inline int check_drop(Recorder recorder, PyObject *x) except -1:
    return 0 if drops_quietly(recorder, &x, 1) else recorder.barrier(FINALIZER)


cdef int check_drops(Recorder recorder, operands) except -1:
    return 0 if all_drop_quietly(recorder, operands) else recorder.barrier(FINALIZER)


cdef bint may_record(Recorder recorder, Hook hook, PyObject **items, int count) except -1:
    """Makes ready for that. The operands are dropped afterwards, so none may have a finalizer."""
    if not drops_quietly(recorder, items, count):
        recorder.barrier(FINALIZER)
        recorder.reason = "an operand has a finalizer"
        return False
    recorder.site, recorder.namespace = <PyObject *>hook, PyEval_GetGlobals()
    recorder.may_elide = True
    if recorder.reason is not None:
        recorder.reason = None
    cdef int i
    for i in range(count):
        recorder.note_if_temporary(items[i], 2)
    return True


cdef bint is_private(Hook hook, PyObject *container, Py_ssize_t references) noexcept:
    """Whether it is a list or dict with so many references, of which one is a local variable's."""
    if type_of(container) != <PyObject *>list and type_of(container) != <PyObject *>dict:
        return False
    return hook.is_local and references_to(container) == references


cdef object by_rule(Recorder recorder, rule, tuple args, dict kwargs):
    recorder.spent += A_RULE
    try:
        return rule(*args, **kwargs) if kwargs else rule(*args)
    except RecursionError:  # the function is near the limit, which NumPy's call would not pass
        return DECLINED


cdef int tell_observer(Recorder recorder, name, tuple operands) except -1:
    """Of a call that is about to be made in the plain way. It is timed until the next hook."""
    reason, recorder.reason = recorder.reason, None
    if recorder.observer is not None:
        recorder.observer.begin_call(name, operands, reason)
        recorder.is_timing = True
    return 0


cdef int check_reads(Recorder recorder, tuple operands, str name) except -1:
    """For an instruction that reads all its operands, and may allocate."""
    if recorder.tape is None:
        return 0
    cdef Py_ssize_t i
    for i in range(len(operands)):
        if not is_plain(recorder, PyTuple_GetItem(operands, i), True):
            is_known = is_plain(recorder, PyTuple_GetItem(operands, i), False)
            return recorder.barrier("a value is needed" if is_known else f"{name} may run other code")
    check_drops(recorder, operands)
    recorder.before_a_warning()
    return recorder.free_memory()


@cython.final
@cython.internal
cdef class DropHook(Hook):
    cdef object see(self, Recorder recorder, operands):
        if self.detail:
            check_drops(recorder, operands)
        else:
            check_drop(recorder, <PyObject *>operands)


@cython.final
@cython.internal
cdef class RebindHook(Hook):
    """It also answers whether work waits."""

    def __cinit__(self):
        self.idle_answer = False

    cdef object see(self, Recorder recorder, old):
        check_drop(recorder, <PyObject *>old)
        return recorder.tape is not None


@cython.final
@cython.internal
cdef class CellHook(Hook):
    cdef object see(self, Recorder recorder, cell):
        """While no function has the cell, it is a local variable like any other."""
        if references_to(<PyObject *>cell) > 2:  # the frame's, and the copy that we were given
            recorder.barrier("STORE_DEREF")
        check_drop(recorder, <PyObject *>cell)


@cython.final
@cython.internal
cdef class ReturnHook(Hook):
    cdef object see(self, Recorder recorder, variables):
        check_drops(recorder, variables)


@cython.final
@cython.internal
cdef class TestHook(Hook):
    cdef object see(self, Recorder recorder, x):
        if not (is_container(<PyObject *>x) or is_plain(recorder, <PyObject *>x, True)):
            recorder.barrier("a truth value is needed")
        check_drop(recorder, <PyObject *>x)


@cython.final
@cython.internal
cdef class CompareHook(Hook):
    cdef object see(self, Recorder recorder, operands):
        if type(operands[1]) is dict and is_value(PyTuple_GetItem(operands, 0)):
            check_drops(recorder, operands)
        else:
            check_reads(recorder, operands, "`in`")


@cython.final
@cython.internal
cdef class KeysHook(Hook):
    """Its operands are keys and values in turn. With `detail` they are a dict, and then one pair."""

    cdef object see(self, Recorder recorder, operands):
        keys, known = (operands[-2:-1], operands[0]) if self.detail else (operands[::2], ())
        # A key is compared with the others that have its hash, and a repeated one drops a value.
        if len(known) > MOST_KEYS or not all([is_key(x) for x in (*keys, *known)]):
            recorder.barrier("MAP_ADD")
        elif any([key in known or keys.count(key) > 1 for key in keys]):
            recorder.barrier(FINALIZER)


cdef inline bint is_key(x) noexcept:
    return type(x) is str or type(x) is int


@cython.final
@cython.internal
cdef class IterateHook(Hook):
    cdef object see(self, Recorder recorder, x):
        if not can_iterate(recorder, <PyObject *>x):
            recorder.barrier("iteration needs values, or may run other code")
        check_drop(recorder, <PyObject *>x)


@cython.final
@cython.internal
cdef class AttributeHook(Hook):
    cdef object see(self, Recorder recorder, x):
        if not can_get_attribute(<PyObject *>x, self.detail):
            recorder.barrier(f"getting `{self.detail}` may run other code")
        check_drop(recorder, <PyObject *>x)


@cython.final
@cython.internal
cdef class GlobalHook(Hook):
    cdef object see(self, Recorder recorder, _):
        if is_lazy_import((<dict>PyEval_GetGlobals()).get(self.detail)):
            recorder.barrier(f"`{self.detail}` has yet to be imported")


@cython.final
@cython.internal
cdef class RoundHook(Hook):
    """It answers whether the loop should go on without hooks. A race here costs only time."""

    cdef uint64_t call  # the recorder on which the trial began
    cdef int rounds_left
    cdef double balance  # the recorder's, at that time

    def __cinit__(self):
        self.is_always_asked, self.idle_answer = True, True

    cdef object see(self, Recorder recorder, _):
        recorder.idle_rounds = min(recorder.idle_rounds + 1, ROUNDS_TO_A_BARRIER)
        if recorder.idle_rounds == ROUNDS_TO_A_BARRIER:
            recorder.barrier("a loop records nothing")
        elif recorder.tape is not None and recorder.tape.length >= LONGEST_TAPE // 4:
            # Tapes that end where a round does are alike, so they share a plan.
            recorder.barrier("enough rounds of a loop wait")
        cdef bint is_on_trial = self.call == recorder.stamp >> 32, has_lost = False
        self.rounds_left -= 1
        if is_on_trial and self.rounds_left > 0:
            return False
        if is_on_trial and not recorder.has_met_device:
            if settings.mode == ALWAYS or recorder.observer is not None:
                has_lost = recorder.idle_rounds == ROUNDS_TO_A_BARRIER
            else:
                if recorder.saved - recorder.spent < self.balance:  # what waits may yet make up
                    recorder.barrier("a loop may not be worth its hooks")
                has_lost = recorder.saved - recorder.spent < self.balance
        if has_lost:  # another thread may have changed what it was decided by
            recorder.barrier("a loop is not worth its hooks")
            if recorder.observer is not None:
                recorder.observer.begin_loop()
                recorder.is_timing = True
        self.call, self.balance = recorder.stamp >> 32, recorder.saved - recorder.spent
        self.rounds_left = ROUNDS_ON_TRIAL // (4 if has_lost else 1)
        return has_lost


@cython.final
@cython.internal
cdef class YieldHook(Hook):
    cdef object see(self, Recorder recorder, _):
        if current_frame() != recorder.driven:
            recorder.barrier("a generator yields to other code")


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
        self.is_in_place, self.is_always_asked = name.startswith("INPLACE_"), not name.endswith("_CAST")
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
        if last is not None and PyTuple_GetItem(last, 0) == dtype and PyTuple_GetItem(last, 1) == items[1]:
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
        return recorder.record(<TapeOperation>found[0], operands, nin, nin + writes, not writes, False)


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


cdef bint is_large_array(PyObject *x) noexcept:
    if is_host_array(x):
        return size_of(<cnp.ndarray>x) >= settings.least_size
    return type_of(x) == settings.device_type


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
        if is_array(x) and (is_large_array(first) or not is_host_array(x)):
            if may_record(recorder, self, items, 2):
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
        if is_large_array(x) and not (type(operands[2]) is int and (<object>x).ndim == 1):
            if may_record(recorder, self, items, 3):
                value, target, key = operands
                kind = kind_of_key(key, target.ndim) if is_host_array(x) else ADVANCED
                if kind == ADVANCED:
                    result, shown = by_rule(recorder, indexing.set_item, (target, key, value), None), (key, value)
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
    Treatment.BARRIER: Hook,
    Treatment.DROP: DropHook,
    Treatment.TEST: TestHook,
    Treatment.COMPARE: CompareHook,
    Treatment.KEYS: KeysHook,
    Treatment.ITERATE: IterateHook,
    Treatment.ATTRIBUTE: AttributeHook,
    Treatment.GLOBAL: GlobalHook,
    Treatment.REBIND: RebindHook,
    Treatment.CELL: CellHook,
    Treatment.RETURN: ReturnHook,
    Treatment.YIELD: YieldHook,
    Treatment.ROUND: RoundHook,
    Treatment.OPERATOR: OperatorHook,
    Treatment.SUBSCRIPT: SubscriptHook,
    Treatment.STORE: StoreHook,
}
