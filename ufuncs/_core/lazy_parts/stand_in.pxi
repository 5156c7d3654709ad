# The stand-in for an array: a view of a block, which may have no memory yet.

cdef object NO_BYTES = np.dtype([])
cdef char nowhere[8]  # an outline's elements have no bytes, so this is never read


cdef class Lazy:
    cdef Session session
    cdef object token, __weakref__
    cdef Block block
    cdef Layout layout
    cdef object own_dtype
    cdef npy_intp itemsize
    cdef int code
    cdef bint is_writeable, is_memmap
    cdef bint is_whole  # it stands for the block's own array, and not for a view of that
    cdef object array  # the view that was handed out for it, which may have been changed since
    cdef object selection  # for x[mask] or a value made of such, until it is gathered

    cdef inline int refresh(self) except -1:
        if self.selection is not None:
            self.gather()
        elif self.array is not None:
            self.follow(self.array)
        elif self.is_whole and self.block.array is not None:
            self.follow(self.block.array)
        return 0

    cdef int gather(self) except -1:
        self.session.acquire()
        self.session.gathering += 1
        try:
            if not self.session.is_current():
                self.session.close()  # which gathers every selection, or raises
            if self.selection is not None:
                self.become(self.selection.gathered())
        finally:
            self.session.gathering -= 1
            self.session.release()
        return 0

    cdef int follow(self, cnp.ndarray array) except -1:
        """Whoever had the real array may have changed its shape, dtype or flags."""
        self.is_writeable = cnp.PyArray_ISWRITEABLE(array)
        if <PyObject *>self.own_dtype != <PyObject *>cnp.PyArray_DESCR(array):
            self.set_dtype(<object>cnp.PyArray_DESCR(array))
        if cnp.PyArray_NDIM(array) > MOST_AXES:
            self.code = -1
            return 0
        read_layout(&self.layout, array, self.block.start())
        if array is self.block.array:
            self.block.layout, self.block.dtype = self.layout, self.own_dtype
        return 0

    cdef int set_dtype(self, cnp.dtype dtype) except -1:
        self.own_dtype, self.itemsize, self.code = dtype, dtype.itemsize, code_of(dtype)
        return 0

    cdef int become(self, value) except -1:
        """Takes the place of a new array."""
        cdef Lazy other
        if isinstance(value, Lazy):
            other = value
        else:
            other = stand_in_for_block(self.session, block_of(value), type(value))
            other.block.is_own, other.block.known_references = True, 1 + (value.base is not None)
        self.selection, self.block, self.layout, self.array = None, other.block, other.layout, None
        self.is_whole, self.is_writeable = other.is_whole, other.is_writeable
        return self.set_dtype(other.own_dtype)

    cdef object real(self, bint may_be_written):
        """The real array, with all that was noted of it done."""
        cdef Session session = self.session
        session.acquire()
        try:
            if session.is_current():
                session.catch_up()
            else:
                session.close()
            self.refresh()
            if may_be_written and not self.block.is_own:
                session.has_written_given = True
            if may_be_written and session.selections is not None:
                gather_selections(session, self.block)
            if session.tape is not None and self.waits_for(session.tape, may_be_written):
                session.flush()
            if self.array is not None:
                return self.array
            if self.block.array is None and session.device is not None:
                return self.on_device(may_be_written)
            if self.block.array is None:
                self.block.allocate(True)
            self.block.recount()
            kind = memmap if self.is_memmap else ndarray
            if self.is_whole and type(self.block.array) is kind:
                return self.block.array
            view = self.block.view(kind, self.own_dtype, &self.layout, self.is_writeable)
            if session.is_closed:
                self.array = view
            return view
        finally:
            session.release()

    cdef object on_device(self, bint may_be_written):
        cdef Block block = self.block
        cdef bint is_retyped = self.own_dtype != block.dtype
        if not same_layout(&self.layout, &block.layout) or (is_retyped and not block.is_own):
            raise self.session.device.no_views(is_retyped)
        if block.resident is None:
            block.resident = self.session.device.zeros(self.shape, block.dtype)
        if is_retyped:  # integers of one width keep their bits in a cast
            return block.resident.astype(self.own_dtype)
        block.is_exposed |= may_be_written
        return block.resident

    cdef bint waits_for(self, Tape tape, bint may_be_written) except -1:
        if tape.holds(self.block) and (
            may_be_written or self.block.is_written or self.block.array is None
        ):
            return True
        if self.block.array is None:
            return False
        if may_be_written:
            return tape.has_alias_of(self.block)
        return tape.has_writes_beside(self.block)

    cdef object kept_real(self):
        """The real array, for code that may keep it or change its attributes."""
        array = self.real(True)
        if array is not self.block.array and array is not self.block.resident:
            self.array = array
        return array

    cdef Lazy derived(self, dtype, const Layout *layout):
        cdef Lazy view = allocate_stand_in(self.session)
        view.block, view.layout = self.block, layout[0]
        view.is_writeable, view.is_memmap = self.is_writeable, self.is_memmap
        if dtype is self.own_dtype:
            view.own_dtype, view.itemsize, view.code = dtype, self.itemsize, self.code
        else:
            view.set_dtype(dtype)
        return view

    cdef object outlined(self):
        return new_array(ndarray, NO_BYTES, &self.layout, nowhere, 0, None)

    cdef object as_outlined(self, outline):
        """The view that NumPy made of our outline, or DECLINED if it made anything else."""
        cdef Layout layout
        if type(outline) is not ndarray or cnp.PyArray_NDIM(outline) > MOST_AXES:
            return DECLINED
        read_layout(&layout, outline, nowhere - self.layout.offset)
        return self.derived(self.own_dtype, &layout) if self.takes_view(&layout) else DECLINED

    cdef inline bint takes_view(self, const Layout *layout) noexcept:
        """A device gets a host array whole, so NumPy makes the views of those."""
        if self.session.device is not None and self.block.array is not None:
            return same_layout(layout, &self.block.layout)
        return self.session.takes(layout, 1)

    cdef inline bint is_usable(self) except -1:
        """Whether views and calls may still be noted."""
        if not self.session.is_current():
            return False
        self.refresh()
        return self.code >= 0

    @property
    def dtype(self):
        if self.selection is None:
            self.refresh()
        return self.own_dtype

    @property
    def shape(self):
        self.refresh()
        if self.code < 0:
            return self.real(False).shape
        return as_tuple(self.layout.shape, self.layout.ndim)

    @property
    def strides(self):
        self.refresh()
        if self.code < 0:
            return self.real(False).strides
        return as_tuple(self.layout.strides, self.layout.ndim)

    @property
    def ndim(self):
        self.refresh()
        return self.layout.ndim if self.code >= 0 else self.real(False).ndim

    @property
    def size(self):
        self.refresh()
        return self.layout.size if self.code >= 0 else self.real(False).size

    @property
    def __class__(self):
        """So that `isinstance` takes the path that it takes for the real array."""
        return memmap if self.is_memmap else ndarray

    def __len__(self):
        self.refresh()
        if self.code < 0 or not self.layout.ndim:
            return len(self.real(False))
        return self.layout.shape[0]

    def __setattr__(self, name, value):
        if not hasattr(self.__class__, name) and not self.is_memmap:
            setattr(any_array, name, value)  # it raises, and no value is needed for that
        setattr(self.kept_real(), name, unwrapped(value, True))

    def __getbuffer__(self, Py_buffer *view, int flags):
        cdef Py_buffer own
        PyObject_GetBuffer(self.real(True), &own, flags)
        Py_XDECREF(<PyObject *>view.obj)  # Cython has put None there
        memcpy(view, &own, sizeof(Py_buffer))

    def __getitem__(self, key):
        return get_item(self, key)

    def __setitem__(self, key, value):
        set_item(self, key, value)

    def __delitem__(self, key):
        del self.real(True)[key]

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return call_ufunc(self.session, ufunc, method, inputs, options)

    def __array_function__(self, function, kinds, args, kwargs):
        return call_array_function(self.session, function, tuple(args), dict(kwargs))

    # Each of these is called with the stand-in on either side.
    def __add__(a, b): return binary(ADD, a, b)
    def __sub__(a, b): return binary(SUBTRACT, a, b)
    def __mul__(a, b): return binary(MULTIPLY, a, b)
    def __truediv__(a, b): return binary(DIVIDE, a, b)
    def __floordiv__(a, b): return binary(FLOOR_DIVIDE, a, b)
    def __mod__(a, b): return binary(REMAINDER, a, b)
    def __divmod__(a, b): return binary(DIVMOD, a, b)
    def __lshift__(a, b): return binary(LEFT_SHIFT, a, b)
    def __rshift__(a, b): return binary(RIGHT_SHIFT, a, b)
    def __and__(a, b): return binary(AND, a, b)
    def __or__(a, b): return binary(OR, a, b)
    def __xor__(a, b): return binary(XOR, a, b)
    def __matmul__(a, b): return binary(MATMUL, a, b)
    def __pow__(a, b, modulus): return power(a, b, modulus, False)

    def __iadd__(self, other): return in_place(ADD, self, other)
    def __isub__(self, other): return in_place(SUBTRACT, self, other)
    def __imul__(self, other): return in_place(MULTIPLY, self, other)
    def __itruediv__(self, other): return in_place(DIVIDE, self, other)
    def __ifloordiv__(self, other): return in_place(FLOOR_DIVIDE, self, other)
    def __imod__(self, other): return in_place(REMAINDER, self, other)
    def __ilshift__(self, other): return in_place(LEFT_SHIFT, self, other)
    def __irshift__(self, other): return in_place(RIGHT_SHIFT, self, other)
    def __iand__(self, other): return in_place(AND, self, other)
    def __ior__(self, other): return in_place(OR, self, other)
    def __ixor__(self, other): return in_place(XOR, self, other)
    def __imatmul__(self, other): return in_place(MATMUL, self, other)
    def __ipow__(self, other): return power(self, other, None, True)

    def __neg__(self): return unary(NEGATIVE, self)
    def __pos__(self): return unary(POSITIVE, self)
    def __abs__(self): return unary(ABSOLUTE, self)
    def __invert__(self): return unary(INVERT, self)
    def __richcmp__(self, other, int comparison): return binary(LESS + comparison, self, other)


def as_stand_in_class(model):
    """A subclass of Lazy with the attributes of a Python class, and with Lazy's own operators.

    A class statement would look each operator up by its name, in every operation.
    """
    cdef PyType_Slot no_slots = PyType_Slot(0, NULL)
    cdef PyType_Spec spec = PyType_Spec(b"ufuncs.LazyArray", 0, 0, Py_TPFLAGS_DEFAULT, &no_slots)
    subclass = PyType_FromSpecWithBases(&spec, (Lazy,))
    for name, attribute in vars(model).items():
        if name not in ("__dict__", "__weakref__", "__slots__"):
            setattr(subclass, name, attribute)
    return subclass


cdef inline Lazy allocate_stand_in(Session session):
    cdef Lazy lazy = <Lazy>allocate(<PyTypeObject *>stand_in_type, <PyObject *>NO_ARGUMENTS, NULL)
    lazy.session, lazy.token = session, session.token
    return lazy


cdef inline Lazy new_stand_in(Session session, Block block, int code):
    cdef Lazy lazy = allocate_stand_in(session)
    lazy.block, lazy.layout, lazy.own_dtype = block, block.layout, block.dtype
    lazy.itemsize, lazy.code = (<cnp.dtype>block.dtype).itemsize, code
    lazy.is_writeable = lazy.is_whole = True
    return lazy


cdef Lazy stand_in_for_block(Session session, Block block, kind):
    """For a block that has an array."""
    cdef Lazy lazy = new_stand_in(session, block, code_of(block.dtype))
    lazy.is_writeable, lazy.is_memmap = cnp.PyArray_ISWRITEABLE(block.array), kind is memmap
    return lazy
