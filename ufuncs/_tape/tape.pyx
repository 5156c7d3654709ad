"""The calls that wait, and the buffers that they read and write.

A buffer is known by the array that owns its memory, and the tape holds one reference to that. So an
array with no other reference has died: a new one need never be filled, and its memory can be freed
or given to a later result.
"""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.list cimport PyList_GetItem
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

    cdef int take(self, array) except -1:
        self.array = array
        if cnp.PyArray_Check(array):
            self.start, self.nbytes = cnp.PyArray_BYTES(array), cnp.PyArray_NBYTES(array)
        return 0

    cdef object give_up_array(self):
        array, self.array, self.lacks_zeros = self.array, None, self.is_zeroed
        return array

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
cdef class Tape:
    def __cinit__(self):
        self.entries, self.buffers, self.held, self.numbers = [], [], [], []
        self.is_flat, self.first_array = True, -1

    def __dealloc__(self):
        free(self.arguments)
        free(self.bits)

    cdef Buffer buffer_of(self, PyObject *owner):
        cdef PyObject *buffer
        cdef Py_ssize_t i
        for i in range(len(self.held) - 1, -1, -1):
            buffer = PyList_GetItem(self.held, i)
            if <PyObject *>(<Buffer>buffer).array == owner:
                return <Buffer>buffer
        return None

    cdef Buffer add_buffer(self, array, dtype, bint is_new):
        cdef Buffer buffer = Buffer.__new__(Buffer)
        buffer.take(array)
        buffer.dtype, buffer.is_new, buffer.slot = dtype, is_new, len(self.buffers)
        self.buffers.append(buffer)
        self.held.append(buffer)
        self.has_foreign_memory |= self.back_end.is_on_host and not owns_memory(<PyObject *>array)
        return buffer

    cdef Entry add_entry(self, Signature signature, int muted):
        """Its operands and then its results must follow."""
        self.arguments = <Argument *>grown(
            self.arguments, &self.argument_room,
            self.argument_count + signature.nin + signature.nout, sizeof(Argument),
        )
        self.bits = <uint64_t *>grown(
            self.bits, &self.bits_room, len(self.numbers) + signature.nin, sizeof(uint64_t)
        )
        cdef Entry entry = Entry.__new__(Entry)
        entry.signature, entry.muted = signature, muted
        entry.first_argument, entry.first_number = self.argument_count, len(self.numbers)
        self.entries.append(entry)
        self.is_flat &= not (signature.operation.takes_table or signature.operation.reduces)
        return entry

    cdef int add_number(self, number, uint64_t bits) except -1:
        cdef int position = len(self.numbers)
        self.bits[position] = bits
        self.numbers.append(number)
        self.arguments[self.argument_count].slot = ~position
        self.argument_count += 1
        return 0

    cdef int add_view(self, Buffer buffer, const Layout *layout, bint is_written) except -1:
        cdef int position = len(self.entries) - 1
        cdef Entry entry = <Entry>PyList_GetItem(self.entries, position)
        cdef npy_intp itemsize = entry.signature.itemsizes[
            self.argument_count - entry.first_argument
        ]
        cdef Argument *argument = &self.arguments[self.argument_count]
        argument.slot, argument.layout = buffer.slot, layout[0]
        buffer.is_written |= is_written
        buffer.last_use = position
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
        return 0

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
        for i in range(len(self.held)):
            buffer = PyList_GetItem(self.held, i)
            other = <PyObject *>(<Buffer>buffer).array
            if other != owner and (writes or (<Buffer>buffer).is_written):
                if may_alias(owner, other):
                    return True
        return False

    cdef bint is_settled(self, PyObject *array) noexcept:
        """Whether an ndarray has the values that it will have once the tape has run."""
        cdef PyObject *owner = owner_of(array)
        cdef Buffer buffer = self.buffer_of(owner)
        if buffer is not None and (buffer.is_new or buffer.is_written):
            return False
        return not self.conflicts_with(owner, False)

    cdef npy_intp drop_the_dead(self) except -1:
        """Frees new arrays that have died. Returns the bytes of older ones that only we keep."""
        cdef npy_intp abandoned = 0
        cdef PyObject *buffer
        cdef Py_ssize_t i
        for i in range(len(self.held) - 1, -1, -1):
            buffer = PyList_GetItem(self.held, i)
            if references_to(<PyObject *>(<Buffer>buffer).array) > 1:
                continue
            if (<Buffer>buffer).is_new:
                (<Buffer>buffer).give_up_array()
                del self.held[i]
            else:
                abandoned += (<Buffer>buffer).nbytes
        return abandoned

    cdef int find_the_live(self, PyObject **dying, int count) except -1:
        """Before it runs. The `dying` owners are operands of the last call that no one else has."""
        cdef Buffer buffer
        cdef PyObject *array
        cdef int i
        for buffer in self.held:
            array = <PyObject *>buffer.array
            buffer.is_live = references_to(array) > 1 or (
                not buffer.is_new and not (self.back_end.is_on_host and owns_memory(array))
            )
            for i in range(count):
                buffer.is_live &= not (buffer.is_new and array == dying[i])
            if buffer.is_new and not buffer.is_live:
                buffer.give_up_array()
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
        """Notes the errors of some calls that ran together. Returns whether any has two suspects."""
        cdef Entry entry
        cdef int error, is_ambiguous = False
        for error in (1, 2, 4, 8):
            if not errors & error:
                continue
            suspects = []
            for position in positions:
                entry = self.entries[position]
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
        cdef int start = (<Entry>self.entries[first]).first_number
        cdef Py_ssize_t count = len(self.numbers) - start
        return PyBytes_FromStringAndSize(<char *>(self.bits + start), count * sizeof(uint64_t))

    def described(self, int first=0):
        """The calls from `first` on as plain values, with their numbers counted from there."""
        cdef int k, first_number = (<Entry>self.entries[first]).first_number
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
    """What runs tapes. One that is not on the host also has `owner_of` and `unfilled`."""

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
