# The memory that an array and its views share.

cdef enum:
    SWAPPED = 32  # added to the code of a dtype in the other byte order
    FIRST_TIME_CODE = 64
    CODES = 1 << 14

cdef dict time_codes = {}
cdef object next_time_code = itertools.count(FIRST_TIME_CODE)


cdef int code_of(cnp.dtype dtype) except -2:
    """A small number that tells dtypes apart, or -1 for one whose arrays are left to NumPy."""
    cdef int number = dtype.type_num
    if number > cnp.NPY_DOUBLE and not cnp.NPY_DATETIME <= number <= cnp.NPY_FLOAT16:
        return -1
    if has_metadata(dtype) or cnp.PyDataType_HASFIELDS(dtype):
        return -1
    if number != cnp.NPY_DATETIME and number != cnp.NPY_TIMEDELTA:
        return number if cnp.PyArray_ISNBO(dtype.byteorder) else number + SWAPPED
    # Equal dtypes may have different units, as m8[60s] and m8[m] do. Most calls repeat an object.
    known = time_codes.get(id(dtype))
    if known is None:
        if len(time_codes) > 1024:
            time_codes.clear()
        known = time_codes[id(dtype)] = (code_by_name((<object>dtype).str), dtype)
    number = (<tuple>known)[0]
    return number if number < CODES else -1


cdef object code_by_name = functools.cache(lambda name: next(next_time_code))

cdef extern from *:
    """
    #define has_metadata(dtype) (PyDataType_METADATA(dtype) != NULL)
    """
    bint has_metadata(cnp.dtype dtype)


@cython.final
@cython.internal
@cython.no_gc
@cython.freelist(32)
cdef class Block:
    """Until its values are needed, a block that a noted call made has no array."""

    cdef object array
    cdef object resident  # in place of an array, a DeviceArray
    cdef object dtype  # with `layout`, that of the array to allocate
    cdef Layout layout
    cdef bint is_own  # made during this call, so that no one else had it at first
    cdef bint is_zeroed  # by np.zeros
    cdef bint is_exposed  # code that we cannot see may read and write it at any time
    cdef Py_ssize_t known_references  # to the array and its base, when none were unaccounted for

    # Its place on the tape with this serial number.
    cdef uint64_t serial
    cdef int slot
    cdef bint is_written
    cdef npy_intp first_offset, first_itemsize  # of the first view of it there

    cdef inline Py_ssize_t references(self) noexcept:
        cdef PyObject *base = cnp.PyArray_BASE(<cnp.ndarray>self.array)
        return references_to(<PyObject *>self.array) + (references_to(base) if base != NULL else 0)

    cdef inline bint is_private(self) noexcept:
        """Whether every read and write of it goes through a stand-in.

        Whoever keeps an array that was handed out, or a view of it, holds a reference.
        """
        if self.is_exposed:
            return False
        return self.array is None or self.references() <= self.known_references

    cdef inline void recount(self) noexcept:
        """Some references that were known may have gone, and must not hide new ones."""
        self.known_references = min(self.known_references, self.references())

    cdef inline bint overlaps(self, Block other) noexcept:
        """Whether two blocks are real, and may have memory in common."""
        if self.array is None or other.array is None:
            return False
        return arrays_overlap(<cnp.ndarray>self.array, <cnp.ndarray>other.array)

    cdef inline char *start(self) noexcept:
        return cnp.PyArray_BYTES(<cnp.ndarray>self.array)

    cdef inline npy_intp nbytes(self) noexcept:
        return self.layout.size * (<cnp.dtype>self.dtype).itemsize

    cdef inline void adopt(self, array) noexcept:
        self.array, self.known_references = array, 1

    cdef int allocate(self, bint needs_zeros) except -1:
        cdef int inner_first[MOST_AXES]
        cdef int axis, ndim = self.layout.ndim
        if not (needs_zeros and self.is_zeroed):
            self.adopt(new_array(ndarray, self.dtype, &self.layout, NULL, 0, None))
        elif is_contiguous(&self.layout, (<cnp.dtype>self.dtype).itemsize, C_ORDER):
            self.adopt(np.zeros(as_tuple(self.layout.shape, ndim), self.dtype))
        else:
            self.allocate(False)
            self.array[...] = 0
        return 0

    cdef object view(self, kind, dtype, const Layout *layout, bint is_writeable):
        if self.array is None:
            self.allocate(True)
        cdef int flags = cnp.NPY_ARRAY_WRITEABLE if is_writeable else 0
        view = new_array(kind, dtype, layout, self.start() + layout.offset, flags, None)
        cnp.set_array_base(view, self.array)
        if kind is not ndarray:
            view.__array_finalize__(self.array)
        return view


cdef inline Block new_block(dtype, const Layout *layout):
    cdef Block block = Block.__new__(Block)
    block.dtype, block.layout, block.is_own = dtype, layout[0], True
    return block


cdef Block block_of(cnp.ndarray array):
    """For an array that exists already. The caller sets `known_references`."""
    cdef Block block = Block.__new__(Block)
    block.array, block.dtype = array, <object>cnp.PyArray_DESCR(array)
    read_layout(&block.layout, array, cnp.PyArray_BYTES(array))
    return block


cdef inline bint can_stand_in_for(x) except -1:
    return (
        (type(x) is ndarray or type(x) is memmap)
        and 0 < cnp.PyArray_NDIM(<cnp.ndarray>x) <= MOST_AXES
        and code_of(<cnp.dtype>cnp.PyArray_DESCR(<cnp.ndarray>x)) >= 0
    )
