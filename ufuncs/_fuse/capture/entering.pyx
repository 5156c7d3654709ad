"""From a callable to one that does the same with hooks. No cache keeps a closure or an argument."""

from cpython.object cimport PyObject, PyTypeObject

from ufuncs._fuse.capture.objects cimport FunctionWrapper, class_attribute
from ufuncs._tape.allowance cimport now
from ufuncs._tape.layout cimport type_of
from ufuncs._tape.recording cimport current_recorder, is_watched

import functools
import inspect
import types

from ufuncs._fuse.capture import allowed, copies

cdef extern from "Python.h":
    PyObject *PyEval_GetGlobals()
    bint PyType_IsSubtype(PyTypeObject *kind, PyTypeObject *base)

cdef object FunctionType = types.FunctionType, MethodType = types.MethodType
cdef object partial = functools.partial
cdef dict COPIES = copies.COPIES
cdef double SECONDS_A_BYTE = 16e-6  # to instrument code
cdef int SUSPENDABLE = copies.SUSPENDABLE, GENERATOR = inspect.CO_GENERATOR


cdef object with_hooks(function, bint is_urgent, Recorder recorder, dict hooks):
    """A function that has the same globals, cells and defaults, or None.

    Unless it `is_urgent`, its code is instrumented only once the allowance has the time.
    """
    code, namespace = function.__code__, function.__globals__
    if type(namespace) is not dict or type(function.__builtins__) is not dict or is_watched():
        return None
    copy = COPIES.get(<size_t><PyObject *>code)
    if copy is None:
        # Without its hooks, a time loop that is called only once would gain nothing.
        is_urgent = is_urgent or (is_own(namespace, recorder) and copies.has_loop(code))
        if not (is_urgent or recorder.has_time(SECONDS_A_BYTE * len(code.co_code))):
            return None
        try:
            began, make_copy, started = now(), copies.copier(), now()
            recorder.host.allowance.spent += started - began
            copy = make_copy(code, hooks)
        except RecursionError:
            return None
        recorder.host.allowance.charge_since(started)
    result = FunctionType(copy, namespace, None, function.__defaults__, function.__closure__)
    result.__qualname__ = function.__qualname__
    if (defaults := function.__kwdefaults__) is not None:
        result.__kwdefaults__ = defaults
    return result


cdef inline bint is_own(namespace, Recorder recorder) except -1:
    """Whether it is that of the function's caller, or the function is the fused one."""
    return (
        <PyObject *>recorder != current_recorder() or <PyObject *>namespace == PyEval_GetGlobals()
    )


cdef str package_of(namespace):
    name = namespace.get("__name__") if type(namespace) is dict else None
    return name.partition(".")[0] if type(name) is str else ""


cdef object entered(callee, bint is_asked_for, bint is_urgent, Recorder recorder, dict hooks):
    """None if it must run as it is. One that `is_asked_for` may be from any package."""
    kind = type(callee)
    if kind is FunctionType:
        if <int>callee.__code__.co_flags & SUSPENDABLE:
            return None
        if (
            not is_asked_for
            and (namespace := callee.__globals__) is not <object>PyEval_GetGlobals()
        ):
            package = package_of(namespace)
            if (
                package in allowed.NOT_ENTERED
                and package != package_of(<object>PyEval_GetGlobals())
            ):
                return None
        return with_hooks(callee, is_urgent, recorder, hooks)
    if kind is MethodType:
        inner = entered(callee.__func__, is_asked_for, is_urgent, recorder, hooks)
        return inner and MethodType(inner, callee.__self__)
    if kind is partial:
        inner = entered(callee.func, is_asked_for, is_urgent, recorder, hooks)
        return inner and partial(inner, *callee.args, **callee.keywords)
    if is_wrapper(callee):
        return entered((<FunctionWrapper>callee)._func, True, is_urgent, recorder, hooks)
    call = class_attribute(kind, "__call__")
    if type(call) is FunctionType or is_wrapper(call):
        return entered(MethodType(call, callee), is_asked_for, is_urgent, recorder, hooks)
    return None


cdef bint is_generator_expression(callee) except -1:
    return (
        type(callee) is FunctionType and callee.__code__.co_name == "<genexpr>"
        and <int>callee.__code__.co_flags & SUSPENDABLE == GENERATOR
    )


cdef inline bint is_wrapper(x) noexcept:
    return PyType_IsSubtype(<PyTypeObject *>type_of(<PyObject *>x), <PyTypeObject *>FunctionWrapper)


cdef bint is_fused(callee) except -1:
    return is_wrapper(callee.__func__ if type(callee) is MethodType else callee)
