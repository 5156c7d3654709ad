# cython: binding=False
"""The C library's float64 functions as ufuncs. They have the bits of Python's `math`.

NumPy's functions of the same names need not: on some CPUs it has loops of its own.
"""

cimport numpy as cnp
from cpython.bytearray cimport PyByteArray_AsString
from libc cimport math
from numpy cimport npy_intp

from ufuncs._core.ufunc_api cimport legacy_loop, with_identity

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


UFUNCS = {
    name: ufunc_calling(name, nin, address)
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
