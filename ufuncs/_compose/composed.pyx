# cython: binding=False
"""Makes a ufunc whose loops are programs, each compiled when it is first needed."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy
from numpy cimport npy_bool, npy_intp

from ufuncs._engine.interpreter.code cimport Code, Scratch
from ufuncs._core.kernels cimport *
from ufuncs._core.ufunc_api cimport *

import numpy as np

cnp.import_array()
cnp.import_ufunc()

cdef enum:
    NUMPYS_MOST_OPERANDS = 64

MAX_OPERANDS = NUMPYS_MOST_OPERANDS


@cython.internal
cdef class ComposedOwner:
    """All that a composed ufunc points to. The ufunc holds the only reference."""

    cdef object definition, identity
    cdef bytes name, doc, types, no_functions
    cdef dict codes  # by the type number of the inputs, and by which are uniform if any is


# What one call of the ufunc keeps between the pieces that NumPy hands over.
cdef struct LoopState:
    NpyAuxData base
    PyObject *code
    Scratch scratch
    ptrdiff_t sizes[NUMPYS_MOST_OPERANDS]
    uf_operand operands[NUMPYS_MOST_OPERANDS]
    uf_extent axes[NUMPYS_MOST_OPERANDS]


cdef void free_call(NpyAuxData *call) noexcept nogil:
    free((<LoopState *>call).scratch.memory)
    free(call)


cdef int run(
    PyArrayMethod_Context *context, char **args, const npy_intp *n, const npy_intp *steps,
    LoopState *call,
) except -1 nogil:
    cdef const uf_program *program = &(<Code>call.code).program
    cdef int i
    if n[0] == 0:
        return 0
    for i in range(program.nin + program.nout):
        call.axes[i] = uf_extent(n[0], steps[i])
        call.operands[i] = uf_operand(args[i], 1, &call.axes[i], False)
    cdef bint in_order = UF_INDEPENDENT != uf_classify(
        args, n[0], <const ptrdiff_t *>steps, program.nin, program.nout, call.sizes
    )
    cdef uf_call whole = uf_call(program, &call.operands[0], NULL, 0)
    cdef int errors = (<Code>call.code).run(&whole, 0, n[0], in_order, &call.scratch)
    if errors & UF_REJECTED:
        raise ValueError("an index given to np.unravel_index is out of bounds")
    if errors:
        uf_raise_float_errors(errors)
    return 0


cdef ComposedOwner owner_of(PyObject *ufunc):
    return <ComposedOwner>(<UFunc *>ufunc).obj


cdef tuple uniform_inputs(const UFunc *ufunc, const npy_intp *steps):
    """The inputs whose stride will be 0. There are none in a reduction, where they are written."""
    cdef tuple uniform = ()
    cdef int i
    if steps != NULL and steps[ufunc.nin] != 0:
        for i in range(ufunc.nin):
            if steps[i] == 0:
                uniform += (i,)
    return uniform


cdef int get_loop(
    PyArrayMethod_Context *context, int aligned, int move_references, const npy_intp *steps,
    void **loop, NpyAuxData **data, int *flags,
) except -1:
    cdef ComposedOwner owner = owner_of(context.caller)
    cdef cnp.dtype dtype = <cnp.dtype>context.descriptors[0]
    cdef tuple uniform = uniform_inputs(<UFunc *>context.caller, steps)
    key = (dtype.type_num, uniform) if uniform else dtype.type_num
    cdef Code code = owner.codes.get(key)
    cdef int i
    if code is None:
        code = owner.codes.setdefault(key, owner.definition.compile(dtype, uniform))
    code.link()
    cdef LoopState *call = <LoopState *>malloc(sizeof(LoopState))
    if call == NULL:
        raise MemoryError
    call.base.free, call.base.clone = free_call, NULL
    call.code, call.scratch = <PyObject *>code, Scratch(NULL, 0)
    for i in range(code.program.nin + code.program.nout):
        call.sizes[i] = code.program.places[i].size
    loop[0], data[0], flags[0] = <void *>run, &call.base, 0
    return 0


cdef int get_identity(PyArrayMethod_Context *context, npy_bool is_empty, void *initial) except -1:
    """As for np.frompyfunc, a reduction that has elements starts from the first."""
    identity = owner_of(context.caller).identity
    if identity is None or not is_empty:
        return 0
    cdef cnp.ndarray value = np.array(identity).astype(<object>context.descriptors[0]).reshape(())
    memcpy(initial, cnp.PyArray_DATA(value), cnp.PyArray_ITEMSIZE(value))
    return 1


cdef list classes_of(DType **classes, int count):
    return [<object>classes[i] if classes[i] != NULL else None for i in range(count)]


cdef int promote(PyObject *ufunc, DType **given, DType **signature, DType **chosen) except -1:
    cdef int nin = (<UFunc *>ufunc).nin, i
    # NumPy caches the answer by `given`, which cannot tell a fixed input from a plain one.
    dtypes = owner_of(ufunc).definition.choose_loop(
        classes_of(given, nin), classes_of(signature + nin, (<UFunc *>ufunc).nout)
    )
    for i, dtype in enumerate(dtypes):
        dtype_class = type(dtype)
        Py_INCREF(dtype_class)
        chosen[i] = <DType *>dtype_class
    return 0


def make_ufunc(str name, str doc, definition, int nin, list loops, identity, bint reorderable):
    """A ufunc with a loop for each tuple of dtypes in `loops`.

    `definition.compile` gives a loop's Code, and `definition.choose_loop` takes the other calls.
    """
    cdef ComposedOwner owner = ComposedOwner()
    cdef int nout = definition.nout, i
    owner.definition, owner.identity, owner.codes = definition, identity, {}
    owner.name, owner.doc = name.encode(), doc.encode(errors="replace")
    owner.types = bytes([dtype.num for loop in loops for dtype in loop])
    owner.no_functions = bytes(len(loops) * sizeof(void *))
    ufunc = with_identity(NULL, NULL, NULL, 0, nin, nout, owner.name, owner.doc, identity, owner)

    cdef DType *classes[NUMPYS_MOST_OPERANDS]
    cdef PyType_Slot slots[3]
    slots[0] = PyType_Slot(NPY_METH_get_loop, <void *>get_loop)
    slots[1] = PyType_Slot(NPY_METH_get_reduction_initial, <void *>get_identity)
    slots[2] = PyType_Slot(0, NULL)
    cdef PyArrayMethod_Spec spec = PyArrayMethod_Spec(
        "composed", nin, nout, cnp.NPY_NO_CASTING, NPY_METH_IS_REORDERABLE if reorderable else 0,
        &classes[0], &slots[0],
    )
    for loop in loops:
        for i, dtype in enumerate(loop):
            classes[i] = <DType *>(<PyObject *>dtype).ob_type
        PyUFunc_AddLoopFromSpec(ufunc, &spec)
    promote_all_with(ufunc, promote)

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
