# What a noted call is, apart from its operands' values and shapes.

cdef enum:
    MOST_ARGUMENTS = 32  # operands and outputs of one noted call

    # An operand's kind is the code of an array's dtype, that code plus one of these, or a number's.
    SCALAR = CODES
    OUTPUT = 2 * CODES
    PYTHON_BOOL = 3 * CODES
    PYTHON_INT
    PYTHON_FLOAT

cdef object serial_numbers = itertools.count(1)


cdef class Operation:
    """An elementwise NumPy call with its options. A subclass's `typed` gives its signatures."""

    cdef public str name
    cdef public Order order  # of a result that it allocates
    cdef public bint takes_table  # as its first operand, which is not broadcast
    cdef public bint folds  # into its output, which is broadcast
    cdef public bint is_assignment
    cdef public bint has_rule  # which must see each call of this ufunc
    cdef dict signatures
    cdef PyObject *recent[8]  # some of those, by a hash of their words

    def __cinit__(self):
        self.signatures = {}


@cython.final
cdef class Signature:
    """An operation on operands of given dtypes. With a `reason`, it is left to NumPy."""

    cdef readonly Operation operation
    cdef readonly str reason
    cdef readonly tuple dtypes  # of the operands, a number's being what it becomes; then outputs'
    cdef readonly int nin, nout
    cdef readonly int errors  # the floating-point errors that some values would raise
    cdef readonly bint rejects  # whether some values make NumPy raise an exception
    cdef bint overflows  # it rejects times that are out of range, with the call's own exception
    cdef readonly bint doubts  # whether only NumPy knows its answer for some values
    cdef readonly bint divides_by_number  # in integers, so that only 0 and -1 can cause errors
    cdef readonly bint minds_direction  # NumPy's answer is another for a negative stride
    cdef readonly int minds_broadcasting  # the same for a stride of 0; a bit for each operand
    cdef readonly bint is_foreign  # it borrows a loop that has an errstate of its own
    cdef readonly tuple fold  # see `Job`
    cdef readonly object typing  # what the planner keeps here
    cdef npy_intp number
    cdef uint64_t word  # see `signature_of`
    cdef PyObject *descrs[MOST_ARGUMENTS]  # the items of `dtypes`
    cdef int codes[MOST_ARGUMENTS]
    cdef npy_intp itemsizes[MOST_ARGUMENTS]
    # Another package may replace a loop that we borrow.
    cdef legacy_loop *loop_slot
    cdef legacy_loop loop

    def __init__(
        self, operation, *, reason=None, dtypes=(), nin=0, errors=0, rejects=False,
        minds_direction=False, minds_broadcasting=0, typing=None, borrowed=None, fold=None,
        is_foreign=False, doubts=False, divides_by_number=False,
    ):
        self.operation, self.reason, self.dtypes, self.typing = operation, reason, dtypes, typing
        self.nin, self.nout, self.errors, self.rejects = nin, len(dtypes) - nin, errors, rejects
        self.minds_direction, self.minds_broadcasting = minds_direction, minds_broadcasting
        self.fold, self.is_foreign, self.doubts = fold, is_foreign, doubts
        self.divides_by_number = divides_by_number
        self.overflows = rejects and not operation.takes_table and dtypes[-1].kind in "mM"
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

    cdef inline bint is_current(self) noexcept:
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
    PyArray_Pack(<Descr *>dtype, bits, number)
    return True
