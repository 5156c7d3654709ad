"""Makes the elementwise ufuncs, and puts their loops behind NumPy's own on request."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from libc.stdint cimport uintptr_t
from numpy cimport npy_intp

from ufuncs._core.kernels cimport *
from ufuncs._core.loops cimport loop_for
from ufuncs._core.targets cimport kernels, scalar_kernels
from ufuncs._core.ufunc_api cimport *

from operator import methodcaller

import numpy as np

from ufuncs._core.loops import hand_few_elements_to_numpy

cnp.import_array()
cnp.import_ufunc()

# For each loop of NumPy's that one of ours can replace: the ufunc, the types, theirs and ours.
cdef list replacements = []
cdef list irreplaceable = []

# A table of plain loops has no place for the indexed ones that make `at` quick. So where NumPy has
# those, which is for the floor division of real numbers, we register ArrayMethods instead.
cdef str INDEXED_TYPES = "bBhHiIlLqQefdg"

cdef struct Method:
    uf_twin strided
    uf_loop indexed  # or NULL, and then `single` takes each element
    uf_twin single

cdef Method methods[24]  # by NumPy's type number


@cython.internal
cdef class Owner:
    """All that one of our ufuncs points to."""

    cdef object twin
    cdef bytes name, doc, types
    cdef cnp.ndarray functions, data

    cdef hold(self, dict table):
        self.types = b"".join(table)
        self.functions, self.data = np.array(list(table.values()), np.uintp).T.copy()


cdef int resolve_as_twin(
    UFunc *ufunc, cnp.NPY_CASTING casting, Array **operands, PyObject *signature, Descr **chosen
) noexcept:
    # The timedelta rules go by the ufunc's name, so the resolver must be given NumPy's own.
    cdef UFunc *twin = <UFunc *>(<Owner>ufunc.obj).twin
    return twin.type_resolver(twin, casting, operands, signature, chosen)


cdef uf_twin loop_at(tuple addresses) except *:
    return uf_twin(<uf_numpy_loop><uintptr_t>addresses[0], <void *><uintptr_t>addresses[1])


cdef dict table_of(UFunc *ufunc):
    """The addresses of each loop's function and data, by its types."""
    cdef dict table = {}
    cdef int i
    for i in range(ufunc.ntypes if ufunc.functions != NULL else 0):
        table.setdefault(
            ufunc.types[i * ufunc.nargs : (i + 1) * ufunc.nargs],
            (<uintptr_t>ufunc.functions[i], <uintptr_t>ufunc.data[i] if ufunc.data != NULL else 0),
        )
    return table


cdef int run_strided(
    PyArrayMethod_Context *context, char **args, const ptrdiff_t *n, const ptrdiff_t *steps, void *_
) noexcept nogil:
    cdef const uf_twin *loop = &methods[context.descriptors[0].type_num].strided
    loop.function(args, n, steps, loop.data)
    return 0


cdef int run_indexed(
    PyArrayMethod_Context *context, char **args, const ptrdiff_t *n, const ptrdiff_t *steps, void *_
) noexcept nogil:
    """The operands are the array, the indices and the divisors. A fourth step is the length."""
    cdef const Method *method = &methods[context.descriptors[0].type_num]
    if method.indexed != NULL:
        uf_raise_float_errors(method.indexed(args, n[0], steps))
        return 0
    cdef char *operands[3]
    cdef ptrdiff_t i, index, one = 1
    for i in range(n[0]):
        index = (<npy_intp *>(args[1] + i * steps[1]))[0]
        operands[0] = operands[2] = args[0] + (index + steps[3] if index < 0 else index) * steps[0]
        operands[1] = args[2] + i * steps[2]
        method.single.function(operands, &one, steps, method.single.data)
    return 0


cdef cnp.NPY_CASTING resolve_as_table(
    void *method, DType **classes, Descr **given, Descr **chosen, npy_intp *view_offset
) except <cnp.NPY_CASTING>-1:
    """As for a plain loop, the result keeps the metadata of `out`, or else of the dividend."""
    cdef cnp.dtype dtype = <cnp.dtype>(given[2] if given[2] != NULL else given[0])
    if not cnp.PyDataType_ISNOTSWAPPED(dtype):
        dtype = dtype.newbyteorder("=")
    cdef int i
    for i in range(3):
        Py_INCREF(dtype)
        chosen[i] = <Descr *>dtype
    return cnp.NPY_NO_CASTING


cdef int add_method(object ufunc, int op, object dtype, tuple ours, tuple theirs) except -1:
    cdef int type = kernel_type(dtype), number = dtype.num
    methods[number].strided, methods[number].single = loop_at(ours), loop_at(theirs)
    if type >= 0:
        methods[number].indexed = scalar_kernels.indexed_loops[op][type]
    cdef DType *classes[3]
    classes[0] = classes[1] = classes[2] = <DType *>(<PyObject *>dtype).ob_type
    cdef PyType_Slot slots[4]
    slots[0] = PyType_Slot(NPY_METH_resolve_descriptors, <void *>resolve_as_table)
    slots[1] = PyType_Slot(NPY_METH_strided_loop, <void *>run_strided)
    slots[2] = PyType_Slot(NPY_METH_contiguous_indexed_loop, <void *>run_indexed)
    slots[3] = PyType_Slot(0, NULL)
    cdef PyArrayMethod_Spec spec = PyArrayMethod_Spec(
        "floor_div_int", 2, 1, cnp.NPY_NO_CASTING, 0, &classes[0], &slots[0]
    )
    return PyUFunc_AddLoopFromSpec(ufunc, &spec)


def make_ufunc(int op, str name, str doc, twin):
    """A ufunc with our loops. It has all the others of `twin` too, unless that is None."""
    cdef const uf_operation *operation = &uf_operations[op]
    cdef dict numpys = {} if twin is None else table_of(<UFunc *>twin), table = dict(numpys)
    cdef uintptr_t ours
    cdef int type
    for dtype in map(np.dtype, "?bBhHiIlLqQfdm"):
        type = kernel_type(dtype)
        ours = <uintptr_t>loop_for(op, type)
        if not ours:
            continue
        # Only NumPy's table says that timedeltas give an integer quotient.
        types = bytes([dtype.num] * (operation.nin + operation.nout))
        types = next(filter(methodcaller("startswith", types[: operation.nin]), table), types)
        if types in table:
            kernels.twins[op][type] = loop_at(table[types])
            replacements.append((twin, types, table[types][0], ours))
        elif dtype.kind in "fm":
            continue  # our loops for these lean on NumPy's
        elif twin is not None:
            irreplaceable.append(f"np.{twin.__name__} for {dtype}")
        table[types] = ours, 0

    hand_few_elements_to_numpy()

    cdef Owner owner = Owner()
    owner.twin, owner.name, owner.doc = twin, name.encode(), doc.encode()
    cdef dict plain = dict(table), indexed = {}
    for dtype in map(np.dtype, INDEXED_TYPES if twin is np.floor_divide else ""):
        types = bytes([dtype.num] * 3)
        if types in numpys:
            indexed[types] = dtype, plain.pop(types)
    owner.hold(plain)
    ufunc = with_identity(
        <legacy_loop *>cnp.PyArray_DATA(owner.functions), <void **>cnp.PyArray_DATA(owner.data),
        owner.types, len(plain), operation.nin, operation.nout, owner.name, owner.doc,
        None if operation.identity == UF_NONE else operation.identity, owner,
    )
    for types, (dtype, addresses) in indexed.items():
        add_method(ufunc, op, dtype, addresses, numpys[types])
    # Promotion and `ufunc.types` go by the table, so from here on it lists the methods too.
    owner.hold(table)
    cdef UFunc *fields = <UFunc *>ufunc
    fields.functions = <legacy_loop *>cnp.PyArray_DATA(owner.functions)
    fields.data = <void **>cnp.PyArray_DATA(owner.data)
    fields.types, fields.ntypes = owner.types, len(table)
    if twin is not None and (<UFunc *>twin).type_resolver != NULL:
        fields.type_resolver = resolve_as_twin
    Py_INCREF(ufunc)  # NumPy may run its loops for as long as the process lives
    return ufunc


def set_numpy_loops(bint ours):
    cdef int types[UF_LOOP_OPERANDS]
    cdef uintptr_t wanted
    if ours and irreplaceable:
        raise RuntimeError(
            f"NumPy {np.__version__} cannot be patched: it does not offer the loop of "
            f"{irreplaceable[0]} for replacement. Call this package's ufuncs by name instead"
        )
    for twin, numbers, theirs, mine in replacements:
        for operand, number in enumerate(numbers):
            types[operand] = number
        wanted = mine if ours else theirs
        if PyUFunc_ReplaceLoopBySignature(<UFunc *>twin, <legacy_loop>wanted, types, NULL) < 0:
            raise RuntimeError(f"NumPy refused to replace a loop of {twin}")


def numpy_has_our_loops():
    cdef int i
    for twin, numbers, _, mine in replacements:
        i = find_loop(<UFunc *>twin, numbers)
        return <uintptr_t>(<UFunc *>twin).functions[i] == mine
    return False


def report_errors(str name, int errors):
    """Warns or raises as `np.errstate` asks."""
    PyUFunc_GiveFloatingpointErrors(name.encode(), errors)
