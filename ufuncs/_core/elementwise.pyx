"""Registers the elementwise ufuncs, and puts their loops behind NumPy's own on request."""

cimport numpy as cnp
from cpython.object cimport PyObject

from ufuncs._core.kernels cimport *
from ufuncs._core.loops cimport loop_for
from ufuncs._core.ufunc_api cimport *

import numpy as np

from ufuncs._core import docstrings

cnp.import_array()
cnp.import_ufunc()

cdef enum:
    MAX_LOOPS = 64

# NumPy keeps pointers into these for as long as a ufunc lives.
cdef struct Table:
    UFunc *ufunc
    UFunc *twin
    int count
    legacy_loop functions[MAX_LOOPS]
    legacy_loop originals[MAX_LOOPS]
    void *data[MAX_LOOPS]
    char types[4 * MAX_LOOPS]

cdef Table tables[UF_OP_COUNT]
cdef list kept_alive = []


cdef int resolve_as_twin(
    UFunc *ufunc, cnp.NPY_CASTING casting, Array **operands, PyObject *signature, Descr **chosen
) noexcept:
    # The timedelta rules go by the ufunc's name, so the resolver must be given NumPy's own.
    cdef Table *table = tables
    while table.ufunc != ufunc:
        table += 1
    return table.twin.type_resolver(table.twin, casting, operands, signature, chosen)


cdef object register(Table *table, str name, int nout, int identity, PyObject *identity_value):
    c_name, c_doc = name.encode(), getattr(docstrings, name).encode()
    ufunc = new_ufunc(
        table.functions, table.data, table.types, table.count, 2, nout,
        identity, c_name, c_doc, 0, NULL, identity_value,
    )
    kept_alive.append((ufunc, c_name, c_doc))
    table.ufunc = <UFunc *>ufunc
    return ufunc


cdef object stand_in(int op, str name, object numpy_ufunc):
    """A copy of one of NumPy's ufuncs, with our loops wherever we have one."""
    cdef Table *table = &tables[op]
    cdef UFunc *twin = <UFunc *>numpy_ufunc
    cdef int i
    if twin.ntypes > MAX_LOOPS:
        raise ImportError(f"{numpy_ufunc} has more loops than this release of ufuncs can hold")
    table.twin, table.count = twin, twin.ntypes
    for i in range(twin.ntypes):
        table.functions[i] = table.originals[i] = twin.functions[i]
        table.data[i] = twin.data[i]
    for i in range(twin.ntypes * twin.nargs):
        table.types[i] = twin.types[i]
    for code in "?" + np.typecodes["Integer"] + np.typecodes["UnsignedInteger"]:
        dtype = np.dtype(code)
        i = find_loop(twin, dtype.num)
        if i >= 0 and loop_for(op, kernel_type(dtype)) != NULL:
            table.functions[i] = loop_for(op, kernel_type(dtype))
    ufunc = register(table, name, twin.nout, twin.identity, twin.identity_value)
    table.ufunc.type_resolver = resolve_as_twin
    return ufunc


cdef object integers_only(int op, str name):
    cdef Table *table = &tables[op]
    cdef int operand
    for code in "bBhHiIlLqQ":
        dtype = np.dtype(code)
        table.functions[table.count] = loop_for(op, kernel_type(dtype))
        for operand in range(3):
            table.types[3 * table.count + operand] = dtype.num
        table.count += 1
    return register(table, name, 1, PyUFunc_None, NULL)


floor_div_int = stand_in(UF_FLOOR_DIVIDE, "floor_div_int", np.floor_divide)
remainder_int = stand_in(UF_REMAINDER, "remainder_int", np.remainder)
divmod_int = stand_in(UF_DIVMOD, "divmod_int", np.divmod)
bitwise_and = stand_in(UF_BITWISE_AND, "bitwise_and", np.bitwise_and)
ceil_div_int = integers_only(UF_CEIL_DIVIDE, "ceil_div_int")


def set_numpy_loops(bint ours):
    cdef Table *table
    cdef int op, i, operand
    cdef int types[4]
    cdef legacy_loop wanted
    for op in range(UF_OP_COUNT):
        table = &tables[op]
        for i in range(table.count if table.twin != NULL else 0):
            if table.functions[i] == table.originals[i]:
                continue
            for operand in range(table.twin.nargs):
                types[operand] = table.types[i * table.twin.nargs + operand]
            wanted = table.functions[i] if ours else table.originals[i]
            if PyUFunc_ReplaceLoopBySignature(table.twin, wanted, types, NULL) < 0:
                raise RuntimeError(f"NumPy refused to replace a loop of {<object>table.twin}")


def numpy_has_our_loops():
    cdef Table *table = &tables[UF_FLOOR_DIVIDE]
    cdef int i = find_loop(table.twin, cnp.NPY_INT)
    return table.twin.functions[i] == table.functions[i]
