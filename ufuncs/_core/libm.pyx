"""The C library's float64 functions as ufuncs, and a way to try the vector forms of some.

These ufuncs have the bits of Python's `math`. NumPy's of the same names need not, since on some
CPUs it has loops of its own.
"""

cimport numpy as cnp
from cpython.bytearray cimport PyByteArray_AsString
from libc cimport math
from numpy cimport npy_intp

from ufuncs._core.kernels cimport *
from ufuncs._core.targets cimport kernels
from ufuncs._core.ufunc_api cimport UFunc, find_loop, legacy_loop, with_identity

import ctypes
import sys

import numpy as np

cnp.import_array()
cnp.import_ufunc()

ctypedef double (*unary)(double) noexcept nogil
ctypedef double (*binary)(double, double) noexcept nogil


cdef void unary_loop(
    char **args, const npy_intp *n, const npy_intp *steps, void *function
) noexcept nogil:
    cdef char *x = args[0]
    cdef char *out = args[1]
    for _ in range(n[0]):
        (<double *>out)[0] = (<unary>function)((<double *>x)[0])
        x, out = x + steps[0], out + steps[1]


cdef void binary_loop(
    char **args, const npy_intp *n, const npy_intp *steps, void *function
) noexcept nogil:
    cdef char *x = args[0]
    cdef char *y = args[1]
    cdef char *out = args[2]
    for _ in range(n[0]):
        (<double *>out)[0] = (<binary>function)((<double *>x)[0], (<double *>y)[0])
        x, y, out = x + steps[0], y + steps[1], out + steps[2]


cdef legacy_loop[2] LOOPS = [unary_loop, binary_loop]
cdef char[3] DOUBLES = [cnp.NPY_DOUBLE, cnp.NPY_DOUBLE, cnp.NPY_DOUBLE]


def ufunc_calling(str name, int nin, size_t address):
    """The ufunc of the C function at `address`, which takes one or two doubles."""
    own_name, cell = f"libm_{name}".encode(), bytearray(sizeof(void *))
    cdef void **data = <void **>PyByteArray_AsString(cell)
    data[0] = <void *>address
    return with_identity(
        &LOOPS[nin - 1], data, DOUBLES, 1, nin, 1, own_name, NULL, None, (own_name, cell)
    )


cdef in_pythons_library(str name, size_t linked):
    """MinGW links functions of its own, where Python has Microsoft's."""
    if sys.platform != "win32":
        return linked
    if name == "log2" and sys.version_info < (3, 12):
        return <size_t>&log2_through_log
    return ctypes.cast(ctypes.CDLL("ucrtbase")[name], ctypes.c_void_p).value


cdef unary pythons_log = <unary><size_t>in_pythons_library("log", <size_t>&math.log)


cdef double log2_through_log(double x) noexcept nogil:
    """On Windows, Python 3.11 adds the exponent to the logarithm of a fraction on x's side of 1."""
    if not math.isfinite(x) or x <= 0:
        return math.log2(x)
    cdef int exponent, is_large = x >= 1
    cdef double fraction = math.frexp(x, &exponent) * (1 + is_large)
    return pythons_log(fraction) / pythons_log(2) + (exponent - is_large)


UFUNCS = {
    name: ufunc_calling(name, nin, in_pythons_library(name, address))
    for name, nin, address in [
        ("sin", 1, <size_t>&math.sin),
        ("cos", 1, <size_t>&math.cos),
        ("tan", 1, <size_t>&math.tan),
        ("asin", 1, <size_t>&math.asin),
        ("acos", 1, <size_t>&math.acos),
        ("atan", 1, <size_t>&math.atan),
        ("atan2", 2, <size_t>&math.atan2),
        ("sinh", 1, <size_t>&math.sinh),
        ("cosh", 1, <size_t>&math.cosh),
        ("tanh", 1, <size_t>&math.tanh),
        ("asinh", 1, <size_t>&math.asinh),
        ("acosh", 1, <size_t>&math.acosh),
        ("atanh", 1, <size_t>&math.atanh),
        ("exp", 1, <size_t>&math.exp),
        ("exp2", 1, <size_t>&math.exp2),
        ("expm1", 1, <size_t>&math.expm1),
        ("log", 1, <size_t>&math.log),
        ("log2", 1, <size_t>&math.log2),
        ("log10", 1, <size_t>&math.log10),
        ("log1p", 1, <size_t>&math.log1p),
        ("pow", 2, <size_t>&math.pow),
        ("cbrt", 1, <size_t>&math.cbrt),
        ("erf", 1, <size_t>&math.erf),
        ("erfc", 1, <size_t>&math.erfc),
        ("fmod", 2, <size_t>&math.fmod),
    ]
}
# The index of each in a target's table.
VECTOR_FORMS = {uf_libm_functions[i].name.decode(): i for i in range(UF_LIBM_COUNT)}


cdef uf_twin float64_loop(ufunc) except *:
    """Its function is null if the ufunc lends no such loop."""
    if not isinstance(ufunc, np.ufunc):
        raise TypeError(f"{ufunc!r} is not a ufunc")
    cdef UFunc *table = <UFunc *>ufunc
    cdef int i = find_loop(table, bytes([cnp.NPY_DOUBLE] * table.nargs))
    cdef uf_twin loop
    loop.function = <uf_numpy_loop>table.functions[i] if i >= 0 else NULL
    loop.data = table.data[i] if i >= 0 and table.data != NULL else NULL
    return loop


def address_of_loop(ufunc):
    """Of the float64 loop, or 0. It changes if another package replaces the loop."""
    return <size_t>float64_loop(ufunc).function


def run_vector_form(str name, ufunc, *operands):
    """Run the form of this name in the place of the ufunc's loop, on rows of float64.

    Each is as long as the first, or has one element. Floating-point errors are not reported.
    """
    cdef int i, index = VECTOR_FORMS[name]
    cdef uf_twin original = float64_loop(ufunc)
    cdef const uf_libm_function *form = &uf_libm_functions[index]
    counts = (form.nin, form.nout), (ufunc.nin, ufunc.nout), (len(operands), 1)
    if original.function == NULL or len(set(counts)) > 1:
        raise TypeError(f"the vector form of {name} does not fit {ufunc} and these operands")
    rows = [np.require(x, np.float64, ["C", "A", "E"]).ravel() for x in operands]
    rows.append(np.empty_like(rows[0]))
    cdef ptrdiff_t n = len(rows[0])
    cdef char *args[3]
    cdef ptrdiff_t strides[3]
    for i, row in enumerate(rows):
        if len(row) not in (1, n):
            raise ValueError("the operands differ in length")
        args[i] = <char *>cnp.PyArray_DATA(row)
        strides[i] = sizeof(double) if len(row) == n else 0
    cdef uf_misses misses = 0
    kernels.libm_loops[index](args, n, strides, &original, &misses)
    return rows[form.nin]
