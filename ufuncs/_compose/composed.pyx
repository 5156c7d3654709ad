"""Makes a ufunc whose loops are programs, each compiled when it is first needed."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from numpy cimport npy_bool, npy_intp

from ufuncs._compose.runner cimport NUMPYS_MOST_OPERANDS, Runner
from ufuncs._compose.scattering cimport scatter
from ufuncs._engine.interpreter.code cimport Scratch
from ufuncs._core.kernels cimport *
from ufuncs._core.ufunc_api cimport *

import numpy as np

cnp.import_array()
cnp.import_ufunc()

MAX_OPERANDS = NUMPYS_MOST_OPERANDS

ctypedef object (*call_t)(object, PyObject **, size_t, PyObject *)

cdef extern from "numpy/ufuncobject.h":
    ctypedef struct Callable "PyUFuncObject":
        void *vectorcall

@cython.internal
cdef class ComposedOwner:
    """All that a composed ufunc points to. The ufunc holds the only reference."""

    cdef object definition, identity
    cdef bytes name, doc, types, no_functions
    cdef dict runners  # by the operands' type numbers, with 128 added for a uniform input
    cdef set added  # the loops and promoters that NumPy knows
    cdef int nin
    cdef bint reorderable, keeps_dtypes
    cdef call_t inner_call


# What one call of the ufunc keeps between the pieces that NumPy hands over.
cdef struct LoopState:
    NpyAuxData base
    PyObject *runner
    Scratch scratch


cdef void free_call(NpyAuxData *call) noexcept nogil:
    free((<LoopState *>call).scratch.memory)
    free(call)


cdef int run(
    PyArrayMethod_Context *context, char **args, const npy_intp *n, const npy_intp *steps,
    LoopState *call,
) except -1 nogil:
    if n[0] == 0:
        return 0
    cdef int errors = (<Runner>call.runner).run(args, n[0], <const ptrdiff_t *>steps, &call.scratch)
    if errors:
        uf_raise_float_errors(errors)
    return 0


cdef ComposedOwner owner_of(PyObject *ufunc):
    return <ComposedOwner>(<UFunc *>ufunc).obj


cdef Runner runner_for(PyArrayMethod_Context *context, const npy_intp *steps):
    cdef ComposedOwner owner = owner_of(context.caller)
    cdef UFunc *ufunc = <UFunc *>context.caller
    cdef unsigned char numbers[NUMPYS_MOST_OPERANDS]
    cdef int i
    for i in range(ufunc.nargs):
        numbers[i] = context.descriptors[i].type_num
        # No input is uniform in a reduction, where one is written.
        if i < ufunc.nin and steps != NULL and steps[i] == 0 and steps[ufunc.nin] != 0:
            numbers[i] += 128
    cdef bytes key = numbers[: ufunc.nargs]
    cdef Runner runner = owner.runners.get(key)
    if runner is None:
        loop_dtypes = tuple([<object>context.descriptors[i] for i in range(ufunc.nargs)])
        uniform = tuple([i for i in range(ufunc.nin) if numbers[i] >= 128])
        runner = owner.runners.setdefault(key, owner.definition.runner(loop_dtypes, uniform))
    runner.link()
    return runner


cdef int get_loop(
    PyArrayMethod_Context *context, int aligned, int move_references, const npy_intp *steps,
    void **loop, NpyAuxData **data, int *flags,
) except -1:
    runner = runner_for(context, steps)
    cdef LoopState *call = <LoopState *>malloc(sizeof(LoopState))
    if call == NULL:
        raise MemoryError
    call.base.free, call.base.clone = free_call, NULL
    call.runner, call.scratch = <PyObject *>runner, Scratch(NULL, 0)
    loop[0], data[0], flags[0] = <void *>run, &call.base, 0
    return 0


cdef int run_at(
    PyArrayMethod_Context *context, char **args, const npy_intp *n, const npy_intp *steps, void *data
) except -1 with gil:
    cdef int errors = scatter(runner_for(context, NULL), args, n[0], <const ptrdiff_t *>steps)
    if errors:
        uf_raise_float_errors(errors)
    return 0


cdef int get_identity(PyArrayMethod_Context *context, npy_bool is_empty, void *initial) except -1:
    """As for np.frompyfunc, a reduction that has elements starts from the first."""
    identity = owner_of(context.caller).identity
    if identity is None or not is_empty:
        return 0
    cdef cnp.ndarray value = owner_of(context.caller).definition.identity_as(
        <object>context.descriptors[0]
    )
    memcpy(initial, cnp.PyArray_DATA(value), cnp.PyArray_ITEMSIZE(value))
    return 1


cdef list classes_of(DType **classes, int count):
    return [<object>classes[i] if classes[i] != NULL else None for i in range(count)]


cdef int add_loop(ufunc, tuple dtypes) except -1:
    cdef ComposedOwner owner = owner_of(<PyObject *>ufunc)
    cdef DType *classes[NUMPYS_MOST_OPERANDS]
    cdef PyType_Slot slots[4]
    key = tuple(map(type, dtypes))
    if key in owner.added:
        return 0
    owner.added.add(key)
    slots[0] = PyType_Slot(NPY_METH_get_loop, <void *>get_loop)
    slots[1] = PyType_Slot(NPY_METH_get_reduction_initial, <void *>get_identity)
    slots[2] = slots[3] = PyType_Slot(0, NULL)
    if (owner.nin, len(key)) == (2, 3) and key[0] is key[2]:
        slots[2] = PyType_Slot(NPY_METH_contiguous_indexed_loop, <void *>run_at)
    for i, dtype_class in enumerate(key):
        classes[i] = <DType *>dtype_class
    cdef PyArrayMethod_Spec spec = PyArrayMethod_Spec(
        "composed", (<UFunc *>ufunc).nin, (<UFunc *>ufunc).nout, cnp.NPY_NO_CASTING,
        NPY_METH_IS_REORDERABLE if owner.reorderable else 0, &classes[0], &slots[0],
    )
    return PyUFunc_AddLoopFromSpec(ufunc, &spec)


cdef int add_promoter(ufunc, tuple classes) except -1:
    cdef set added = owner_of(<PyObject *>ufunc).added
    if classes not in added:
        added.add(classes)
        capsule = PyCapsule_New(<void *>promote, "numpy._ufunc_promoter", NULL)
        PyUFunc_AddPromoter(ufunc, classes, capsule)
    return 0


def offer_loop(ufunc, tuple loop):
    """Adds a loop, which other calls must not take merely since it is there.

    So it comes with promoters that match as well as it does, and in a tie NumPy takes a promoter.
    """
    cdef int nin = (<UFunc *>ufunc).nin, nout = (<UFunc *>ufunc).nout
    classes = tuple(map(type, loop))
    if classes not in owner_of(<PyObject *>ufunc).added:
        add_promoter(ufunc, classes[:nin] + (None,) * nout)
        if (nin, nout) == (2, 1):
            add_promoter(ufunc, (None, classes[1], None))  # as a reduction asks
        add_loop(ufunc, loop)


cdef int promote(PyObject *ufunc, DType **given, DType **signature, DType **chosen) except -1:
    cdef int nin = (<UFunc *>ufunc).nin, nout = (<UFunc *>ufunc).nout, i
    # NumPy caches the answer by `given`, which cannot tell a fixed input from a plain one.
    loop = owner_of(ufunc).definition.choose_loop(
        classes_of(given, nin), classes_of(signature + nin, nout)
    )
    offer_loop(<object>ufunc, loop)
    for i, dtype_class in enumerate(map(type, loop)):
        Py_INCREF(dtype_class)
        chosen[i] = <DType *>dtype_class
    return 0


cdef bint is_ordinary(ComposedOwner owner, PyObject **args, Py_ssize_t count) except -1:
    """Whether every dtype holds each Python integer, and no output can be of another dtype."""
    cdef Py_ssize_t i
    cdef int first = -1, number
    cdef bint has_array = False
    for i in range(count):
        x = <object>args[i]
        if type(x) is tuple and len(<tuple>x) == 1:
            x = (<tuple>x)[0]
        if (type(x) is int and not 0 <= x < 128) or (x is None and i < owner.nin):
            return False
        if count > owner.nin and not (cnp.PyArray_Check(x) or type(x) is int):
            return False
        if cnp.PyArray_Check(x) and not cnp.PyArray_CheckExact(x):  # it may have a mask
            return False
        number = cnp.PyArray_TYPE(x) if cnp.PyArray_Check(x) else first
        first = number if first < 0 else first
        has_array |= i < owner.nin and cnp.PyArray_Check(x)
        if count > owner.nin and (number != first or not owner.keeps_dtypes):
            return False
    return has_array or count == owner.nin


cdef object call(ufunc, PyObject **args, size_t flagged_count, PyObject *keywords):
    """Shows the definition each call that NumPy might not take as it is meant."""
    cdef ComposedOwner owner = owner_of(<PyObject *>ufunc)
    cdef Py_ssize_t i, count = flagged_count << 1 >> 1  # the top bit is a flag
    cdef tuple names = () if keywords == NULL else <tuple>keywords
    if (
        count < owner.nin
        or (names and names != ("out",))
        or not is_ordinary(owner, args, count + len(names))
    ):
        options = {name: <object>args[count + i] for i, name in enumerate(names)}
        other = owner.definition.adapted(ufunc, [<object>args[i] for i in range(count)], options)
        if other is not None:
            return other()
    return owner.inner_call(ufunc, args, flagged_count, keywords)


def adapt_calls(ufunc):
    """From now on, `definition.adapted` may give a function to call in the ufunc's place."""
    owner_of(<PyObject *>ufunc).inner_call = <call_t>(<Callable *>ufunc).vectorcall
    (<Callable *>ufunc).vectorcall = <void *>call


def make_ufunc(str name, str doc, definition, int nin, list loops, identity, bint reorderable):
    """A ufunc with a loop for each tuple of dtypes in `loops`.

    `definition.runner` gives a loop's Runner, and `definition.choose_loop` takes the other calls.
    """
    cdef ComposedOwner owner = ComposedOwner()
    cdef int nout = definition.nout
    owner.definition, owner.identity, owner.runners = definition, identity, {}
    owner.added, owner.reorderable, owner.nin = set(), reorderable, nin
    owner.keeps_dtypes = all([x == loop[0] or x.kind not in "iu" for loop in loops for x in loop])
    owner.name, owner.doc = name.encode(), doc.encode(errors="replace")
    owner.types = bytes([dtype.num for loop in loops for dtype in loop])
    owner.no_functions = bytes(len(loops) * sizeof(void *))
    ufunc = with_identity(NULL, NULL, NULL, 0, nin, nout, owner.name, owner.doc, identity, owner)
    for loop in loops:
        add_loop(ufunc, loop)
    add_promoter(ufunc, (None,) * (nin + nout))

    # NumPy fills `ufunc.types` only from a table of plain functions, which these loops are not.
    cdef UFunc *fields = <UFunc *>ufunc
    fields.ntypes, fields.types = len(loops), owner.types
    fields.functions = <legacy_loop *><char *>owner.no_functions
    return ufunc


def definition_of(ufunc):
    """What a composed ufunc was made from, or None for anything else."""
    if isinstance(ufunc, np.ufunc) and (<UFunc *>ufunc).obj != NULL:
        owner = <object>(<UFunc *>ufunc).obj
        if isinstance(owner, ComposedOwner):
            return (<ComposedOwner>owner).definition
    return None
