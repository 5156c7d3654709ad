cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from libc.stdint cimport uint16_t, uint64_t
from numpy cimport npy_intp

from ufuncs._core.ufunc_api cimport legacy_loop

cdef enum:
    MOST_ARGUMENTS = 24  # operands and results of one recorded call
    MOST_OPERANDS = MOST_ARGUMENTS - 8  # the rest are for results
    CODES = 1 << 14  # of dtypes

    # An operand's kind is the code of an array's dtype, that code plus one of these, or a number's.
    SCALAR = CODES
    OUTPUT = 2 * CODES
    PYTHON_BOOL = 3 * CODES
    PYTHON_INT
    PYTHON_FLOAT

cdef class Signature


cdef class TapeOperation:
    cdef public str name
    cdef public str warns_as  # the name in NumPy's warnings
    cdef public int order  # of a result that it allocates
    cdef public bint takes_out  # so it may write over an operand
    cdef public bint takes_table  # as its first operand, which is not broadcast
    cdef public bint reduces  # into its output, which is broadcast
    cdef public bint is_assignment
    cdef dict signatures
    cdef PyObject *recent[8]  # some of those, by a hash of their kinds

    cdef Signature known(self, const uint16_t *kinds, int count)
    cdef int keep(self, const uint16_t *kinds, int count, Signature signature) except -1


@cython.final
cdef class Signature:
    cdef readonly TapeOperation operation
    cdef readonly str reason
    cdef readonly tuple dtypes  # of the operands, a number's being what it becomes; then results'
    cdef readonly int nin, nout
    cdef readonly int errors  # the floating-point errors that some values would raise
    cdef bint may_raise  # some values make NumPy raise an exception
    cdef bint may_need_numpy  # only NumPy knows its answer for some values
    cdef bint may_warn  # its loop gives warnings of its own, which a filter may raise
    cdef bint divides_by_number  # in integers, so that only 0 and -1 can cause errors
    cdef bint depends_on_stride_sign
    cdef int depends_on_broadcasting  # a bit for each operand
    cdef double weight  # of the arithmetic for one element, where adding two bytes is 1
    cdef readonly tuple reduction  # see `CompiledJob`
    cdef readonly object typing  # what the planner needs
    cdef npy_intp number
    cdef uint64_t word
    cdef PyObject *descrs[MOST_ARGUMENTS]  # the items of `dtypes`
    cdef int codes[MOST_ARGUMENTS]
    cdef npy_intp itemsizes[MOST_ARGUMENTS]
    # Another package may replace a loop that we borrow.
    cdef legacy_loop *loop_slot
    cdef legacy_loop loop

    cdef bint is_current(self) noexcept


cdef int code_of(cnp.dtype dtype) except -2
cdef bint convert(number, int kind, cnp.dtype dtype, uint64_t *bits) except -1
cdef int kind_of_number(PyObject *x) except -2
cdef bint is_list_of_numbers(x) except -1
