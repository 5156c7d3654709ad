# cython: binding=False
"""Makes the elementwise ufuncs, and puts their loops behind NumPy's own on request."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from libc.stdint cimport uintptr_t

from ufuncs._core.kernels cimport *
from ufuncs._core.loops cimport loop_for
from ufuncs._core.targets cimport kernels
from ufuncs._core.ufunc_api cimport *

from operator import methodcaller

import numpy as np

from ufuncs._core.loops import hand_few_elements_to_numpy

cnp.import_array()
cnp.import_ufunc()

# For each loop of NumPy's that one of ours can replace: the ufunc, the types, theirs and ours.
cdef list replacements = []
cdef list irreplaceable = []


@cython.internal
cdef class Owner:
    """All that one of our ufuncs points to."""

    cdef object twin
    cdef bytes name, doc, types
    cdef cnp.ndarray functions, data


cdef int resolve_as_twin(
    UFunc *ufunc, cnp.NPY_CASTING casting, Array **operands, PyObject *signature, Descr **chosen
) noexcept:
    # The timedelta rules go by the ufunc's name, so the resolver must be given NumPy's own.
    cdef UFunc *twin = <UFunc *>(<Owner>ufunc.obj).twin
    return twin.type_resolver(twin, casting, operands, signature, chosen)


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


def make_ufunc(int op, str name, str doc, twin):
    """A ufunc with our loops. It has all the others of `twin` too, unless that is None."""
    cdef const uf_operation *operation = &uf_operations[op]
    cdef dict table = {} if twin is None else table_of(<UFunc *>twin)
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
            theirs, data = table[types]
            kernels.twins[op][type] = uf_twin(
                <uf_numpy_loop><uintptr_t>theirs, <void *><uintptr_t>data
            )
            replacements.append((twin, types, theirs, ours))
        elif dtype.kind in "fm":
            continue  # our loops for these lean on NumPy's
        elif twin is not None:
            irreplaceable.append(f"np.{twin.__name__} for {dtype}")
        table[types] = ours, 0

    hand_few_elements_to_numpy()

    cdef Owner owner = Owner()
    owner.twin, owner.name, owner.doc = twin, name.encode(), doc.encode()
    owner.types = b"".join(table)
    owner.functions, owner.data = np.array(list(table.values()), np.uintp).T.copy()
    ufunc = with_identity(
        <legacy_loop *>cnp.PyArray_DATA(owner.functions), <void **>cnp.PyArray_DATA(owner.data),
        owner.types, len(table), operation.nin, operation.nout, owner.name, owner.doc,
        None if operation.identity == UF_NONE else operation.identity, owner,
    )
    if twin is not None and (<UFunc *>twin).type_resolver != NULL:
        (<UFunc *>ufunc).type_resolver = resolve_as_twin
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
