"""`sum`, `tuple` and `list` of a generator expression that has hooks, and `sum` of a list.

The hook itself asks for each item, so it knows that no other code runs when the generator yields.
"""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GetItem

from ufuncs._fuse.capture.hooks cimport is_large_array, may_record
from ufuncs._tape.layout cimport references_to, type_of
from ufuncs._tape.signature cimport TapeOperation

import builtins
import itertools
import types

import numpy as np

from ufuncs._fuse.capture.copies import is_instrumented
from ufuncs._fuse.rules.ufunc_calls import operation_of

cnp.import_array()

cdef object DECLINED = NotImplemented, END = object(), ndarray = np.ndarray
cdef object builtin_sum = builtins.sum, GeneratorType = types.GeneratorType
cdef TapeOperation ADD = operation_of(np.add)


cdef object consumed(Recorder recorder, Hook hook, tuple operands):
    """The result of calling the first operand on the second, or DECLINED before any item is taken."""
    cdef PyObject *given = PyTuple_GetItem(operands, 1)
    cdef bint is_sum = operands[0] is builtin_sum
    if type_of(given) == <PyObject *>GeneratorType:
        if references_to(given) > 2 or (<object>given).gi_suspended:
            return DECLINED
        if not is_instrumented((<object>given).gi_code):
            return DECLINED
        items, frame = <object>given, (<object>given).gi_frame
    elif is_sum and type_of(given) in (<PyObject *>list, <PyObject *>tuple) and len(<object>given):
        if not is_large_array(<PyObject *>(first := (<object>given)[0])):
            return DECLINED
        first = None
        if not may_record(recorder, hook, &given, 1):
            return DECLINED
        items, frame = iter(<object>given), None
    else:
        return DECLINED
    # Held past the generator's end, its frame would keep the variables that the plain one drops.
    cdef PyObject *driven = <PyObject *>frame
    frame = None
    if is_sum:
        return total_of(recorder, hook, items, driven)
    found = []
    while (item := next_item(recorder, items, driven)) is not END:
        found.append(item)
    return operands[0](found)


cdef object next_item(Recorder recorder, items, PyObject *frame):
    cdef PyObject *outer = recorder.driven
    recorder.driven, recorder.is_in_hook = frame, False
    try:
        return next(items, END)
    finally:
        recorder.driven, recorder.is_in_hook, recorder.temporary_count = outer, True, 0


cdef object total_of(Recorder recorder, Hook hook, items, PyObject *frame):
    cdef PyObject *pair[2]
    total = 0
    while (item := next_item(recorder, items, frame)) is not END:
        pair[0], pair[1], result = <PyObject *>total, <PyObject *>item, DECLINED
        held = total, item  # so that each has the two references of an instruction's operand
        if type(item) is ndarray and may_record(recorder, hook, pair, 2):
            result = recorder.record(ADD, pair, 2, 2, True, False)
        held = None
        if result is DECLINED:
            recorder.barrier("`sum` adds something other than large arrays")
            taken = [item] if type(total) is int else [item, total]
            total = item = None
            return sum_of_rest(taken, items)
        total, item, result = result, None, None
    return total


cdef object sum_of_rest(list taken, items):
    """A total that began as 0 + x stays the same if 0 is added again.

    The items are popped, since NumPy treats an array that has no other reference as a temporary.
    """
    return builtin_sum(itertools.chain(map(list.pop, [taken] * len(taken)), items))
