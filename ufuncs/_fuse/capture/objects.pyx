"""What can be told of an object, by the types in `allowed`, without running any of its code."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyTypeObject, traverseproc
from libc.stdlib cimport calloc, free

from ufuncs._tape.layout cimport has_weak_references, references_to, type_of
from ufuncs._tape.recording cimport is_array, is_host_array, settings

import types
import weakref

import numpy as np

from ufuncs._fuse.capture import allowed

cdef extern from "Python.h":
    const int Py_tp_base, Py_tp_dealloc, Py_tp_descr_get, Py_tp_finalize, Py_tp_getattro
    const int Py_tp_traverse
    const unsigned long Py_TPFLAGS_IMMUTABLETYPE
    void *slot_of "PyType_GetSlot" (PyTypeObject *kind, int slot)
    unsigned long PyType_GetFlags(PyTypeObject *kind)
    PyObject *PyModule_GetDict(PyObject *module)

cnp.import_array()

cdef enum:
    MOST_ITEMS = 64  # of a container that is looked through
    DEEPEST_NESTING = 6
    MOST_DROPS = 512  # that are followed from one instruction
    MOST_TALLIED = 96


@cython.final
cdef class ByIdentity:
    """A fixed mapping. A dict would call the `__hash__` of whatever is looked up in it."""

    def __cinit__(self, dict items):
        self.held, self.mask = list(items.items()), (1 << (4 * len(items)).bit_length()) - 1
        self.keys = <PyObject **>calloc(2 * (self.mask + 1), sizeof(PyObject *))
        if self.keys == NULL:
            raise MemoryError
        self.values = self.keys + self.mask + 1
        cdef size_t place
        for key, value in self.held:
            place = place_of(self, <PyObject *>key)
            self.keys[place], self.values[place] = <PyObject *>key, <PyObject *>value

    def __dealloc__(self):
        free(self.keys)

    cdef PyObject *get(self, PyObject *key) noexcept:
        return self.values[place_of(self, key)]


cdef inline size_t place_of(ByIdentity table, PyObject *key) noexcept:
    cdef size_t place = (<size_t>key * 0x9E3779B97F4A7C15ULL >> 40) & table.mask
    while table.keys[place] != NULL and table.keys[place] != key:
        place = (place + 1) & table.mask
    return place


cdef ByIdentity set_of(kinds):
    return ByIdentity(dict.fromkeys(kinds, True))


cdef ByIdentity VALUES = set_of(allowed.VALUES), CONTAINERS = set_of(allowed.CONTAINERS)
cdef ByIdentity ITERATORS = set_of(allowed.ITERATORS), WRAPPERS = set_of(allowed.ITERATOR_WRAPPERS)
cdef ByIdentity QUIETLY_FREED = set_of(allowed.QUIETLY_FREED)
cdef ByIdentity DESCRIPTORS = set_of(allowed.DESCRIPTORS)
cdef frozenset ARRAY_ATTRIBUTES = allowed.ARRAY_FACTS | {
    name for name, x in vars(np.ndarray).items() if type(x) is types.MethodDescriptorType
}
cdef object any_class = type("AnyClass", (), {})
cdef void *DEALLOC_OF_CLASSES = slot_of(<PyTypeObject *>any_class, Py_tp_dealloc)
cdef void *GENERIC_GETATTR = slot_of(<PyTypeObject *>object, Py_tp_getattro)
cdef object ModuleType = types.ModuleType, FunctionType = types.FunctionType, ufunc = np.ufunc
cdef object LazyImportType = getattr(types, "LazyImportType", None), MISSING = object()
cdef object CLASS_OF_OBJECTS = vars(object)["__class__"]
cdef object weak_references_to = weakref.getweakrefcount
cdef object mro_of = vars(type)["__mro__"].__get__, dict_of = vars(type)["__dict__"].__get__


cdef bint is_value(PyObject *x) noexcept:
    return VALUES.get(type_of(x)) != NULL


cdef bint is_container(PyObject *x) noexcept:
    return CONTAINERS.get(type_of(x)) != NULL


cdef bint is_lazy_import(x) noexcept:
    return type(x) is LazyImportType


cdef bint is_plain(Recorder recorder, PyObject *x, bint is_read) except -1:
    """Whether NumPy and the builtins need no other code for it. One that `is_read` is settled."""
    return is_value(x) or has_plain_parts(recorder, x, is_read, DEEPEST_NESTING)


cdef bint has_plain_parts(Recorder recorder, PyObject *x, bint is_read, int depth) except -1:
    if is_host_array(x):
        dtype = <cnp.dtype>cnp.PyArray_DESCR(<cnp.ndarray>x)
        return is_value(<PyObject *>dtype) and (not is_read or recorder.is_settled(x))
    if type_of(x) == <PyObject *>type:
        return (
            PyType_GetFlags(<PyTypeObject *>x) & Py_TPFLAGS_IMMUTABLETYPE != 0
            or VALUES.get(x) != NULL
        )
    if not is_container(x) or depth == 0:
        return False
    parts = <object>x
    if type(parts) is slice:
        parts = parts.start, parts.stop, parts.step
    elif type(parts) is dict:
        parts = parts.items()
    if len(parts) > MOST_ITEMS:
        return False
    for part in parts:
        if (
            not (
                is_value(<PyObject *>part)
                or has_plain_parts(recorder, <PyObject *>part, is_read, depth - 1)
            )
        ):
            return False
    return True


cdef bint is_for_device(Recorder recorder, tuple operands) except -1:
    """Whether there is a DeviceArray among them or in a short list, and all else is plain."""
    return settings.device_type != NULL and count_devices(recorder, operands, 3) > 0


cdef int count_devices(Recorder recorder, x, int depth) except -2:
    """-1 if anything else is not plain."""
    if type_of(<PyObject *>x) == settings.device_type:
        return 1
    if (type(x) is not tuple and type(x) is not list) or depth == 0 or len(x) > MOST_ITEMS:
        return 0 if is_plain(recorder, <PyObject *>x, False) else -1
    cdef int own, count = 0
    for part in x:
        own = count_devices(recorder, part, depth - 1)
        if own < 0:
            return -1
        count += own
    return count


cdef bint can_iterate(Recorder recorder, PyObject *x) except -1:
    """The rows of an array are views, but its elements are values."""
    if is_container(x) or is_value(x) or ITERATORS.get(type_of(x)) != NULL:
        return True
    if is_host_array(x):
        return is_plain(recorder, x, cnp.PyArray_NDIM(<cnp.ndarray>x) < 2)
    if WRAPPERS.get(type_of(x)) == NULL:
        return False
    for part in (<object>x).__reduce__()[1]:
        if not can_iterate(recorder, <PyObject *>part):
            return False
    return True


cdef bint can_get_attribute(PyObject *x, str name) except -1:
    cdef PyObject *kind = type_of(x)
    if is_array(x):
        return name in ARRAY_ATTRIBUTES
    if kind == <PyObject *>ModuleType:
        found = (<dict>PyModule_GetDict(x)).get(name, MISSING)
        return found is not MISSING and not is_lazy_import(found)
    if is_value(x) or is_container(x) or kind == <PyObject *>ufunc:
        return True
    if kind == <PyObject *>type:
        kind = x
    elif slot_of(<PyTypeObject *>kind, Py_tp_getattro) != GENERIC_GETATTR:
        return False
    found = class_attribute(<object>kind, name)
    if type(found) is classmethod:  # before Python 3.13 it asks what it wraps
        return type(found.__func__) is FunctionType
    kind = type_of(<PyObject *>found)
    return (
        DESCRIPTORS.get(kind) != NULL or is_our_descriptor(kind)
        or slot_of(<PyTypeObject *>kind, Py_tp_descr_get) == NULL
    )


cdef bint can_test_type(x, classes) except -1:
    """As `isinstance` does, which may ask a metaclass, and then the object for its `__class__`."""
    for own in classes if type(classes) is tuple else (classes,):
        if type(own) is not type:
            return False
    if is_array(<PyObject *>x) or is_value(<PyObject *>x) or is_container(<PyObject *>x):
        return True
    if slot_of(<PyTypeObject *>type_of(<PyObject *>x), Py_tp_getattro) != GENERIC_GETATTR:
        return False
    return class_attribute(type(x), "__class__") is CLASS_OF_OBJECTS


cdef object class_attribute(kind, str name):
    """As it is stored in the class or a base, whatever the metaclass. None if there is none."""
    for base in mro_of(kind):
        found = dict_of(base).get(name, MISSING)
        if found is not MISSING:
            return found
    return None


cdef class FunctionWrapper:
    """As a class's attribute it becomes a method, as a function does."""

    def __get__(self, instance, owner):
        return self if instance is None else types.MethodType(self, instance)


cdef inline bint is_our_descriptor(PyObject *kind) noexcept:
    return slot_of(<PyTypeObject *>kind, Py_tp_descr_get) == slot_of(
        <PyTypeObject *>FunctionWrapper, Py_tp_descr_get
    )


# Dropping references is simulated, and each object that would be left with none is looked at.
cdef struct Drops:
    PyObject *recorder
    int steps_left, depth, count
    PyObject *objects[MOST_TALLIED]
    Py_ssize_t lost[MOST_TALLIED]  # of each one's references


cdef bint drops_quietly(Recorder recorder, PyObject **items, Py_ssize_t count) except -1:
    """Whether no finalizer or callback would run, if each item lost two references.

    One is the frame's, and the other is the copy that the hook was given.
    """
    cdef Drops drops
    cdef Py_ssize_t i
    drops.recorder, drops.steps_left, drops.depth, drops.count = (
        <PyObject *>recorder, MOST_DROPS, 0, 0
    )
    for i in range(count):
        if is_noisy_after(items[i], 2, &drops):
            return False
    return True


cdef int is_noisy_without_one(PyObject *x, void *drops) except -1:
    return is_noisy_after(x, 1, <Drops *>drops)


cdef int is_noisy_after(PyObject *x, Py_ssize_t lost, Drops *drops) except -1:
    """Whatever is too much to follow counts as noisy."""
    drops.steps_left -= 1
    if is_value(x) or references_to(x) > 2 * MOST_DROPS:
        return drops.steps_left < 0
    cdef int i = 0
    while i < drops.count and drops.objects[i] != x:
        i += 1
    if i == MOST_TALLIED or drops.steps_left < 0 or drops.depth > DEEPEST_NESTING:
        return True
    if i == drops.count:
        drops.objects[i], drops.lost[i], drops.count = x, 0, i + 1
    cdef Py_ssize_t left = references_to(x) - drops.lost[i] - lost
    drops.lost[i] += lost
    if left == 1 and is_array(x) and (<Recorder>drops.recorder).tape is not None:
        left -= (<Recorder>drops.recorder).tape.buffer_of(x) != NULL
    # An iterator drops what it iterates over at its end, even if it lives on itself.
    if left > 0 and ITERATORS.get(type_of(x)) == NULL and WRAPPERS.get(type_of(x)) == NULL:
        return False
    drops.depth += 1
    i = ends_noisily(x, drops)
    drops.depth -= 1
    return i


cdef int ends_noisily(PyObject *x, Drops *drops) except -1:
    cdef PyTypeObject *kind = <PyTypeObject *>type_of(x)
    cdef PyTypeObject *base = kind
    cdef PyObject *owner
    if <PyObject *>kind == settings.device_type:
        return weak_references_to(<object>x) > 0
    while (
        slot_of(base, Py_tp_dealloc) == DEALLOC_OF_CLASSES and slot_of(base, Py_tp_finalize) == NULL
    ):
        base = <PyTypeObject *>slot_of(base, Py_tp_base)
    if QUIETLY_FREED.get(<PyObject *>base) == NULL:
        return True
    if cnp.PyArray_Check(<object>x):
        owner = cnp.PyArray_BASE(<cnp.ndarray>x)
        if has_weak_references(x) or not is_value(<PyObject *>cnp.PyArray_DESCR(<cnp.ndarray>x)):
            return True
        # A tape would keep such an owner for longer than the plain function does.
        if owner != NULL and not (is_value(owner) or cnp.PyArray_Check(<object>owner)):
            return True
        if owner != NULL and is_noisy_after(owner, 1, drops):
            return True
    elif weak_references_to(<object>x):
        return True
    cdef traverseproc traverse = <traverseproc>slot_of(kind, Py_tp_traverse)
    return traverse != NULL and traverse(x, is_noisy_without_one, drops)
