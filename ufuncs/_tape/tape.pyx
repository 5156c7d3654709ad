"""The calls that wait, and the buffers that they read and write.

A buffer is known by the array that owns its memory, and the tape holds one reference to that. So an
array with no other reference has died: a new one need never be filled, and its memory can be freed
or given to a later result.
"""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdlib cimport free, realloc
from libc.string cimport memset

from ufuncs._tape.layout cimport *

cnp.import_array()


cdef inline void *grown(void *items, int *room, int needed, size_t size) except NULL:
    if needed > room[0]:
        items = realloc(items, (2 * needed + 16) * size)
        if items == NULL:
            raise MemoryError
        room[0] = 2 * needed + 16
    return items


cdef class Site:
    """A place in a function's source."""

    def __init__(self, str filename, int lineno):
        self.filename, self.lineno = filename, lineno


@cython.final
@cython.no_gc
cdef class Buffer:
    """The memory that an array and its views share."""

    cdef void take(self, array) noexcept:
        self.array = array
        if cnp.PyArray_Check(array):
            self.start, self.nbytes = (
                cnp.PyArray_BYTES(<cnp.ndarray>array), nbytes_of(<cnp.ndarray>array)
            )
        else:
            self.nbytes = 0  # of the host's memory

    cdef void give_up_array(self) noexcept:
        self.array, self.lacks_zeros = None, self.is_zeroed

    cdef char *memory(self) except NULL:
        """Its start, for one that is about to be used. One that has died gets memory again."""
        if self.array is None:
            self.take(new_array(self.dtype, &self.layout, NULL))
        if self.lacks_zeros:
            memset(self.start, 0, self.nbytes)
            self.lacks_zeros = False
        return self.start


@cython.final
@cython.no_gc
cdef class Entry:
    """One recorded call."""


@cython.final
@cython.no_gc
cdef class Pool:
    """Records that are used again by later tapes, so that recording allocates none."""

    def __cinit__(self):
        self.records = []

    def __dealloc__(self):
        free(self.at)

    cdef int reserve(self, int count, kind) except -1:
        while self.count < count:
            self.at = <PyObject **>grown(self.at, &self.room, count, sizeof(PyObject *))
            self.records.append(record := kind.__new__(kind))
            self.at[self.count] = <PyObject *>record
            self.count += 1
        return 0


@cython.final
@cython.no_gc
cdef class Tape:
    def __cinit__(self):
        self.entry_pool, self.buffer_pool, self.numbers = Pool(), Pool(), []
        self.clear()

    def __dealloc__(self):
        free(self.arguments)
        free(self.bits)
        free(self.held)

    @property
    def entries(self):
        return self.entry_pool.records[:self.length]

    @property
    def buffers(self):
        return self.buffer_pool.records[:self.buffer_count]

    cdef int clear(self) except -1:
        """Afterwards it keeps nothing of the user's alive."""
        cdef int i
        for i in range(self.buffer_count):
            (<Buffer>self.buffer(i)).array = None
        for i in range(self.length):
            (<Entry>self.entry(i)).namespace = None
        if self.number_count:
            del self.numbers[:]
        self.length = self.buffer_count = self.held_count = self.number_count = 0
        self.argument_count, self.first_array, self.is_flat = 0, -1, True
        self.traffic, self.weight, self.saved = 0, 0, 0
        self.writes_values = self.may_need_numpy = self.has_foreign_memory = False
        self.has_begun = self.was_made_by_numpy = False
        self.back_end = self.observer = self.progress = self.warnings = None
        return 0

    cdef int reserve(self, int arguments) except -1:
        """Room for one more call, so that nothing can fail while it is being added."""
        self.arguments = <Argument *>grown(
            self.arguments, &self.argument_room, self.argument_count + arguments, sizeof(Argument)
        )
        self.bits = <uint64_t *>grown(
            self.bits, &self.bits_room, self.number_count + arguments, sizeof(uint64_t)
        )
        self.held = <PyObject **>grown(
            self.held, &self.held_room, self.held_count + arguments, sizeof(PyObject *)
        )
        if self.entry_pool.count <= self.length:
            self.entry_pool.reserve(self.length + 1, Entry)
        if self.buffer_pool.count < self.buffer_count + arguments:
            self.buffer_pool.reserve(self.buffer_count + arguments, Buffer)
        return 0

    cdef PyObject *add_buffer(self, PyObject *array, PyObject *dtype, bint is_new) noexcept:
        cdef Buffer buffer = <Buffer>self.buffer(self.buffer_count)
        buffer.take(<object>array)
        if <PyObject *>buffer.dtype != dtype:
            buffer.dtype = <object>dtype
        buffer.is_new, buffer.slot, buffer.heir = is_new, self.buffer_count, NULL
        buffer.is_live = buffer.is_written = buffer.is_zeroed = buffer.lacks_zeros = False
        self.held[self.held_count] = <PyObject *>buffer
        self.buffer_count, self.held_count = self.buffer_count + 1, self.held_count + 1
        self.has_foreign_memory |= self.back_end.is_on_host and not owns_memory(array)
        return <PyObject *>buffer

    cdef void let_go(self, PyObject *buffer) noexcept:
        """Of the array of a new buffer that has died."""
        cdef int i = self.held_count - 1
        while self.held[i] != buffer:
            i -= 1
        self.held_count -= 1
        self.held[i] = self.held[self.held_count]
        (<Buffer>buffer).give_up_array()

    cdef PyObject *add_entry(self, Signature signature, int muted) noexcept:
        """Its operands and then its results must follow."""
        cdef PyObject *entry = self.entry(self.length)
        if (<Entry>entry).signature is not signature:
            (<Entry>entry).signature = signature
        (<Entry>entry).muted = muted
        (<Entry>entry).first_argument = self.argument_count
        (<Entry>entry).first_number = self.number_count
        self.length += 1
        self.is_flat &= not (signature.operation.takes_table or signature.operation.reduces)
        return entry

    cdef int add_number(self, number, uint64_t bits) except -1:
        self.bits[self.number_count] = bits
        self.numbers.append(number)
        self.arguments[self.argument_count].slot = ~self.number_count
        self.argument_count, self.number_count = self.argument_count + 1, self.number_count + 1
        return 0

    cdef void add_view(self, Buffer buffer, const Layout *layout, bint is_written) noexcept:
        cdef PyObject *entry = self.entry(self.length - 1)
        cdef npy_intp itemsize = (<Entry>entry).signature.itemsizes[
            self.argument_count - (<Entry>entry).first_argument
        ]
        cdef Argument *argument = &self.arguments[self.argument_count]
        argument.slot, argument.layout = buffer.slot, layout[0]
        buffer.is_written |= is_written
        buffer.last_use = self.length - 1
        if self.first_array < 0:
            self.first_array = self.argument_count
        self.argument_count += 1
        self.traffic += min(layout.size, <npy_intp>1 << 26) * itemsize
        self.is_flat = (
            self.is_flat
            and layout.size > 1  # a plan for one element has no strides, so it serves no other size
            and layout.offset == 0
            and itemsize == (<cnp.dtype>buffer.dtype).itemsize
            and same_shape(layout, &self.arguments[self.first_array].layout)
            and is_contiguous(layout, itemsize, C_ORDER)
            and (not buffer.is_new or buffer.nbytes == layout.size * itemsize)
        )

    cdef npy_intp flat_size(self) noexcept:
        return self.arguments[self.first_array].layout.size if self.is_flat else 0

    cdef bint conflicts_with(self, PyObject *owner, bint writes) noexcept:
        """Whether another buffer may be the same memory, and one of the two is written.

        The planner takes distinct buffers for distinct memory.
        """
        cdef PyObject *buffer
        cdef PyObject *other
        cdef Py_ssize_t i
        if not self.back_end.is_on_host or (owns_memory(owner) and not self.has_foreign_memory):
            return False
        for i in range(self.held_count):
            buffer = self.held[i]
            other = <PyObject *>(<Buffer>buffer).array
            if other != owner and (writes or (<Buffer>buffer).is_written):
                if may_alias(owner, other):
                    return True
        return False

    cdef bint is_settled(self, PyObject *array) noexcept:
        """Whether an ndarray has the values that it will have once the tape has run."""
        cdef PyObject *owner = owner_of(array)
        cdef PyObject *buffer = self.buffer_of(owner)
        if buffer != NULL and ((<Buffer>buffer).is_new or (<Buffer>buffer).is_written):
            return False
        return not self.conflicts_with(owner, False)

    cdef npy_intp drop_the_dead(self) except -1:
        """Frees new arrays that have died. Returns the bytes of older ones that only we keep."""
        cdef npy_intp abandoned = 0
        cdef PyObject *buffer
        cdef Py_ssize_t i
        for i in range(self.held_count - 1, -1, -1):
            buffer = self.held[i]
            if references_to(<PyObject *>(<Buffer>buffer).array) > 1:
                continue
            if (<Buffer>buffer).is_new:
                self.let_go(buffer)
            else:
                abandoned += (<Buffer>buffer).nbytes
        return abandoned

    cdef int find_the_live(self, PyObject **dying, int count) except -1:
        """Before it runs. The `dying` owners are operands of the last call that no one else has."""
        cdef Buffer buffer
        cdef PyObject *array
        cdef int i, k
        for k in range(self.held_count - 1, -1, -1):
            buffer = <Buffer>self.held[k]
            array = <PyObject *>buffer.array
            buffer.is_live = references_to(array) > 1 or (
                not buffer.is_new and not (self.back_end.is_on_host and owns_memory(array))
            )
            for i in range(count):
                buffer.is_live &= not (buffer.is_new and array == dying[i])
            if buffer.is_new and not buffer.is_live:
                self.let_go(<PyObject *>buffer)
        self.has_begun = True
        return 0

    cdef int defer(self, exception) except -1:
        """The first exception is the one that the plain function would have met."""
        if self.exception is None:
            self.exception = exception
        return 0

    cdef int call_probe(self) except -1:
        if self.probe is not None:
            try:
                self.probe()
            except BaseException as exception:
                self.defer(exception)
        return 0

    cpdef int add_warnings(self, positions, int errors) except -1:
        """Notes the errors of calls that ran together. Returns whether any has two suspects."""
        cdef Entry entry
        cdef int error, is_ambiguous = False
        for error in (1, 2, 4, 8):
            if not errors & error:
                continue
            suspects = []
            for position in positions:
                entry = <Entry>self.entry(position)
                if entry.signature.errors & ~entry.muted & error:
                    suspects.append(entry)
            is_ambiguous |= len(suspects) > 1
            if suspects:
                self.warnings = [*(self.warnings or ()), (error, suspects)]
        return is_ambiguous

    def buffer_facts(self):
        """The planner's `BufferFacts`, as plain values."""
        cdef Buffer buffer
        return [
            (buffer.nbytes, not buffer.is_new, buffer.is_live, buffer.is_zeroed)
            for buffer in self.buffers
        ]

    def number_bits(self, int first=0):
        """Eight bytes for each number of the calls from `first` on."""
        cdef int start = (<Entry>self.entry(first)).first_number
        cdef Py_ssize_t count = self.number_count - start
        return PyBytes_FromStringAndSize(<char *>(self.bits + start), count * sizeof(uint64_t))

    def described(self, int first=0):
        """The calls from `first` on as plain values, with their numbers counted from there."""
        cdef int k, first_number = (<Entry>self.entry(first)).first_number
        cdef const Argument *argument
        cdef const Layout *layout
        cdef Entry entry
        calls = []
        for entry in self.entries[first:]:
            arguments = []
            for k in range(entry.signature.nin + entry.signature.nout):
                argument = &self.arguments[entry.first_argument + k]
                layout = &argument.layout
                arguments.append(~argument.slot - first_number if argument.slot < 0 else (
                    argument.slot, layout.offset,
                    as_tuple(layout.shape, layout.ndim), as_tuple(layout.strides, layout.ndim),
                ))
            calls.append((entry.signature, entry.muted, tuple(arguments)))
        return calls


cdef class BackEnd:
    """What runs tapes. One that is not on the host also has `located` and `unfilled`."""

    def __cinit__(self):
        self.allowance, self.spare_tapes = Allowance(), []

    cpdef bint takes(self, Signature signature) except -1:
        return True

    cpdef bint cannot_raise(self, Tape tape) except -1:
        """Whether the last call is known to raise no exception, whatever its operands hold."""
        return False

    cpdef int run(self, Tape tape) except -1:
        """Fills the live buffers. If it raises, a later call must go on from where it stopped.

        An exception that leaves nothing undone belongs in `tape.exception`.
        """
        raise NotImplementedError
