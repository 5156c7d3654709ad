"""`sum`, `any` and their kin on a generator expression that has hooks, and `sum` of a list.

The hook itself asks for each item, so it knows that no other code runs when the generator yields.
"""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GetItem

from ufuncs._fuse.capture.hooks cimport answer, is_large_array, may_record
from ufuncs._tape.layout cimport references_to, type_of
from ufuncs._tape.signature cimport TapeOperation

import builtins
import functools
import itertools
import types

import numpy as np

from ufuncs._fuse.capture.copies import is_instrumented, relay_at
from ufuncs._fuse.rules.ufunc_calls import operation_of

cdef extern from "Python.h":
    PyObject *PyEval_GetGlobals()

cnp.import_array()

cdef object DECLINED = NotImplemented, END = object(), ndarray = np.ndarray
cdef object builtin_sum = builtins.sum, GeneratorType = types.GeneratorType
cdef object builtin_any = builtins.any, builtin_all = builtins.all
cdef TapeOperation ADD = operation_of(np.add)


cdef object consumed(Recorder recorder, Hook hook, tuple operands):
    """Another callee, or None if no item has been taken from the one argument."""
    cdef PyObject *given = PyTuple_GetItem(operands, 1)
    cdef bint is_sum = operands[0] is builtin_sum
    if type_of(given) == <PyObject *>GeneratorType:
        if references_to(given) > 2 or (<object>given).gi_suspended:
            return None
        if not is_instrumented((<object>given).gi_code):
            return None
        items, frame = <object>given, (<object>given).gi_frame
    elif is_sum and type_of(given) in (<PyObject *>list, <PyObject *>tuple) and len(<object>given):
        if not is_large_array(<PyObject *>(first := (<object>given)[0])):
            return None
        first = None
        if not may_record(recorder, hook, &given, 1):
            return None
        items, frame = iter(<object>given), None
    else:
        return None
    # Held past the generator's end, its frame would keep the variables that the plain one drops.
    cdef PyObject *driven = <PyObject *>frame
    frame = None
    if is_sum:
        return total_of(recorder, hook, items, driven)
    if operands[0] is builtin_any or operands[0] is builtin_all:
        return tested(recorder, hook, operands[0], items, driven)
    found = []
    while (item := next_item(recorder, items, driven)) is not END:
        found.append(item)
    return answer(operands[0](found))


cdef object unpacked(Recorder recorder, generator, int count):
    """A callee that gives the items that unpacking would ask for, which is at most one too many."""
    frame = generator.gi_frame
    cdef PyObject *driven = <PyObject *>frame
    frame, found = None, []
    while len(found) <= count and (item := next_item(recorder, generator, driven)) is not END:
        found.append(item)
    if len(found) != count:
        recorder.barrier("an exception is raised")
    return answer(iter(found))


cdef object next_item(Recorder recorder, items, PyObject *frame):
    cdef PyObject *outer = recorder.driven
    recorder.driven, recorder.is_in_hook = frame, False
    try:
        return next(items, END)
    finally:
        recorder.driven, recorder.is_in_hook, recorder.temporary_count = outer, True, 0


cdef object tested(Recorder recorder, Hook hook, function, items, PyObject *frame):
    """Work waits only past bools that do not end the search, since that closes the generator."""
    going_on = function is builtin_all
    while (item := next_item(recorder, items, frame)) is going_on:
        pass
    if item is END:
        return answer(going_on)
    recorder.barrier("a generator yields to other code")
    return finishing(hook, function, [item], items)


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
            # A total that began as 0 + x stays the same if 0 is added again.
            taken = [item] if type(total) is int else [item, total]
            total = item = None
            return finishing(hook, builtin_sum, taken, items)
        total, item, result = result, None, None
    return answer(total)


cdef object finishing(Hook hook, function, list taken, items):
    """A callee that gives the items to the function after all.

    NumPy writes over an array that has no other reference, if only Python's own code is calling. So
    the items are popped, and the call is made by a Python function.
    """
    rest = itertools.chain(map(list.pop, [taken] * len(taken)), items)
    return functools.partial(relay_at(hook, <object>PyEval_GetGlobals()), function, rest)
