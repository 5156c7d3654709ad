"""What a recorded call is, apart from its operands' values and shapes."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport fabs, isinf

from ufuncs._core.kernels cimport uf_store_bits
from ufuncs._core.ufunc_api cimport UFunc, find_loop
from ufuncs._tape.layout cimport C_ORDER, F_ORDER, ITERATED, KEPT, magnitude, type_of

import enum
import functools
import itertools

import numpy as np

cdef extern from "numpy/arrayobject.h":
    """
    #define uf_has_metadata(dtype) (PyDataType_METADATA(dtype) != NULL)
    """
    bint has_metadata "uf_has_metadata" (cnp.dtype dtype)
    int PyArray_Pack(void *dtype, void *item, object value) except -1

cnp.import_array()

cdef enum:
    SWAPPED = 32  # added to the code of a dtype in the other byte order
    SPELT_OUT = 64  # or in native order that is named, as h5py's are; a copy keeps that
    FIRST_TIME_CODE = 96
    LONGEST_LIST = 64  # of numbers, as an operand

Order = enum.IntEnum(
    "Order", {"ITERATED": ITERATED, "KEPT": KEPT, "C_ORDER": C_ORDER, "F_ORDER": F_ORDER}
)

cdef object generic = np.generic
cdef dict time_codes = {}
cdef object next_time_code = itertools.count(FIRST_TIME_CODE), serial_numbers = itertools.count(1)
cdef object code_by_name = functools.cache(lambda name: next(next_time_code))


cdef int code_of(cnp.dtype dtype) except -2:
    """A small number that tells dtypes apart, or -1 for one whose arrays are left to NumPy."""
    cdef int number = dtype.type_num
    if number > cnp.NPY_DOUBLE and not cnp.NPY_DATETIME <= number <= cnp.NPY_FLOAT16:
        return -1
    if has_metadata(dtype) or cnp.PyDataType_HASFIELDS(dtype):
        return -1
    if number != cnp.NPY_DATETIME and number != cnp.NPY_TIMEDELTA:
        if dtype.byteorder == c"=" or dtype.byteorder == c"|":
            return number
        return number + (SPELT_OUT if cnp.PyArray_ISNBO(dtype.byteorder) else SWAPPED)
    # Equal dtypes may have different units, as m8[60s] and m8[m] do. Most calls repeat an object.
    known = time_codes.get(<size_t><void *>dtype)
    if known is None:
        if len(time_codes) > 1024:
            time_codes.clear()
        known = time_codes[<size_t><void *>dtype] = (code_by_name((<object>dtype).str), dtype)
    number = (<tuple>known)[0]
    return number if number < CODES else -1


cdef bint is_list_of_numbers(x) except -1:
    if (type(x) is not list and type(x) is not tuple) or len(x) > LONGEST_LIST:
        return False
    for item in x:
        if (
            not 0 <= kind_of_number(<PyObject *>item)
            or isinstance(item, (np.datetime64, np.timedelta64))
        ):
            return False
    return True


cdef int kind_of_number(PyObject *x) except -2:
    cdef PyObject *kind = type_of(x)
    if kind == <PyObject *>float:
        return PYTHON_FLOAT
    if kind == <PyObject *>int:
        return PYTHON_INT
    if kind == <PyObject *>bool:
        return PYTHON_BOOL
    if not cnp.PyArray_CheckAnyScalar(<object>x) or not issubclass(<object>kind, generic):
        return -1
    cdef cnp.dtype dtype = cnp.PyArray_DescrFromScalar(<object>x)
    cdef int code = code_of(dtype)
    return SCALAR + code if code >= 0 and kind == <PyObject *>dtype.typeobj else -1


cdef class TapeOperation:
    """An elementwise NumPy call with its options. A subclass's `typed` gives its signatures."""

    def __cinit__(self):
        self.signatures = {}

    cdef Signature known(self, const uint16_t *kinds, int count):
        """The signature for operands of these kinds, or None if it has yet to be typed."""
        cdef uint64_t word = 0
        cdef int i
        for i in range(count if count <= 4 else 0):  # so many fit in a word
            word = word << 16 | (kinds[i] + 1)
        cdef PyObject **recent = &self.recent[word * 0x9E3779B97F4A7C15ULL >> 61]
        cdef PyObject *found = recent[0]
        if word and found != NULL and (<Signature>found).word == word:
            if (<Signature>found).is_current():
                return <Signature>found
        cdef Signature signature = <Signature>self.signatures.get(key_of(kinds, count))
        if signature is None or not signature.is_current():
            return None
        signature.word = word
        recent[0] = <PyObject *>signature
        return signature

    cdef int keep(self, const uint16_t *kinds, int count, Signature signature) except -1:
        """It also stays under its number, since `recent` holds no reference."""
        self.signatures[key_of(kinds, count)] = self.signatures[signature.number] = signature
        return 0


cdef inline bytes key_of(const uint16_t *kinds, int count):
    return PyBytes_FromStringAndSize(<char *>kinds, count * sizeof(uint16_t))


@cython.final
cdef class Signature:
    """An operation on operands of given dtypes. With a `reason`, it is left to NumPy."""

    def __init__(
        self, operation, *, reason=None, dtypes=(), nin=0, errors=0, may_raise=False,
        may_need_numpy=False, may_warn=False, divides_by_number=False, depends_on_stride_sign=False,
        depends_on_broadcasting=0, weight=0, typing=None, borrowed=None, reduction=None,
    ):
        self.operation, self.reason, self.dtypes, self.typing = operation, reason, dtypes, typing
        self.nin, self.nout, self.errors, self.weight = nin, len(dtypes) - nin, errors, weight
        self.may_raise, self.may_need_numpy, self.may_warn = may_raise, may_need_numpy, may_warn
        self.divides_by_number, self.reduction = divides_by_number, reduction
        self.depends_on_stride_sign = depends_on_stride_sign
        self.depends_on_broadcasting = depends_on_broadcasting
        self.number = next(serial_numbers)
        if len(dtypes) > MOST_ARGUMENTS:
            raise ValueError("a signature has too many dtypes")
        for i, dtype in enumerate(dtypes):
            self.codes[i], self.itemsizes[i] = code_of(dtype), dtype.itemsize
            self.descrs[i] = <PyObject *>dtype
            if self.codes[i] < 0:
                self.reason = f"the engine has no {dtype}"
        if borrowed is not None:
            ufunc, type_numbers = borrowed
            self.loop_slot = (<UFunc *>ufunc).functions + find_loop(<UFunc *>ufunc, type_numbers)
            self.loop = self.loop_slot[0]

    cdef bint is_current(self) noexcept:
        return self.loop_slot == NULL or self.loop_slot[0] == self.loop


cdef bint convert(number, int kind, cnp.dtype dtype, uint64_t *bits) except -1:
    """Stores a number as an element. False if NumPy would warn, raise or treat it specially."""
    cdef double real
    cdef long long whole
    cdef int overflows, type_number = dtype.type_num, width = 8 * dtype.itemsize
    bits[0] = 0
    if kind == PYTHON_FLOAT and (type_number == cnp.NPY_DOUBLE or type_number == cnp.NPY_FLOAT):
        real = number
        if type_number == cnp.NPY_DOUBLE:
            (<double *>bits)[0] = real
        elif (fabs(real) > 3.4028234e38 and not isinf(real)) or 0 < fabs(real) < 1.1754944e-38:
            return False
        else:
            (<float *>bits)[0] = <float>real
        return True
    if kind == PYTHON_FLOAT and type_number != cnp.NPY_BOOL:
        return False
    if kind == SCALAR + type_number and type_number <= cnp.NPY_DOUBLE:
        cnp.PyArray_ScalarAsCtype(number, bits)
        return True
    if kind == PYTHON_INT:
        whole = PyLong_AsLongLongAndOverflow(number, &overflows)
        if overflows:
            if dtype.kind != b"u" or width != 64 or not 0 <= number < 2**64:
                return False
        else:
            if dtype.kind == b"i" or dtype.kind == b"u":
                uf_store_bits(<char *>bits, whole, dtype.itemsize)
                if dtype.kind == b"i":
                    return whole >> (width - 1) == 0 or whole >> (width - 1) == -1
                return whole >= 0 and whole >> (width - 1) <= 1
            if dtype.kind == b"f" and width < 64 and magnitude(whole >> 8) > 1 << (width - 9):
                return False  # it may be rounded twice, or overflow
    elif type_number == cnp.NPY_TIMEDELTA and cnp.is_timedelta64_object(number):
        # An operand is cast, which keeps NaT. Packed into another unit, NumPy 2.0 makes it 0.
        cnp.PyArray_ScalarAsCtype(number, bits)
        if bits[0] == <uint64_t>1 << 63:
            return True
    PyArray_Pack(<void *>dtype, bits, number)
    return True
