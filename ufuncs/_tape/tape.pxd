cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint64_t
from numpy cimport npy_intp

from ufuncs._tape.allowance cimport Allowance
from ufuncs._tape.layout cimport Layout
from ufuncs._tape.signature cimport Signature

cdef enum:
    FLOAT_ERRORS = 15
    LONGEST_TAPE = 256  # calls

cdef struct Argument:
    int slot  # of its buffer, or the complement of a number's position
    Layout layout


cdef class Site:
    cdef readonly str filename
    cdef readonly int lineno
    cdef uint64_t last_fate  # of its errors, below a hash of all on which that depends


@cython.final
cdef class Buffer:
    cdef readonly object array  # the owner of its memory; None for a new one that has died
    cdef PyObject *heir  # the later result that was given this one's array
    cdef readonly object dtype
    cdef Layout layout  # of a new one
    cdef char *start  # from which its views' offsets count
    cdef npy_intp nbytes
    cdef int slot, last_use
    cdef readonly bint is_new  # it had no values before the tape
    cdef readonly bint is_live  # its values are wanted after the tape has run
    cdef bint is_written
    cdef bint is_zeroed, lacks_zeros  # by np.zeros; and whether those have yet to be written

    cdef void take(self, array) noexcept
    cdef void give_up_array(self) noexcept
    cdef char *memory(self) except NULL


@cython.final
cdef class Entry:
    cdef readonly Signature signature
    cdef int first_argument, first_number
    cdef readonly int muted  # the errors that no one would hear of
    cdef readonly Site site
    cdef readonly dict namespace  # the globals of the code that made it
    cdef readonly object line  # for `explain`


@cython.final
cdef class Pool:
    cdef list records
    cdef PyObject **at  # the same, borrowed
    cdef int count, room

    cdef int reserve(self, int count, kind) except -1


cdef class BackEnd


@cython.final
cdef class Tape:
    cdef BackEnd back_end
    cdef readonly object observer  # for `explain`
    cdef bint must_plan  # however little that would pay
    cdef object probe  # a test's, which may raise
    cdef Allowance allowance  # of the fused function
    cdef Pool entry_pool, buffer_pool
    cdef int length, buffer_count, held_count, held_room, number_count
    cdef PyObject **held  # the buffers that still have their arrays
    cdef list numbers
    cdef Argument *arguments
    cdef uint64_t *bits  # of each number
    cdef int argument_count, argument_room, bits_room, first_array
    cdef npy_intp traffic  # the bytes that NumPy would read and write
    cdef double weight  # of all its arithmetic
    cdef bint is_flat  # every array is contiguous, whole, and of one shape
    cdef bint writes_values  # that existed before it, so it cannot start again
    cdef bint may_need_numpy  # to start it again, after a pass has met certain values
    cdef bint has_foreign_memory

    # What becomes of it once it has begun to run.
    cdef bint has_begun
    cdef object progress  # the back end's, so that it can go on after a failure
    cdef readonly list warnings  # pairs of an error and the entries of which one has met it
    cdef bint was_made_by_numpy
    cdef double saved  # nanoseconds, by estimate
    cdef public object exception  # to be raised once it has run

    cdef inline PyObject *entry(self, int position) noexcept:
        return self.entry_pool.at[position]

    cdef inline PyObject *buffer(self, int slot) noexcept:
        return self.buffer_pool.at[slot]

    cdef inline PyObject *buffer_of(self, PyObject *owner) noexcept:
        cdef int i
        for i in range(self.held_count - 1, -1, -1):
            if <PyObject *>(<Buffer>self.held[i]).array == owner:
                return self.held[i]
        return NULL

    cdef int clear(self) except -1
    cdef int reserve(self, int arguments) except -1
    cdef PyObject *add_buffer(self, PyObject *array, PyObject *dtype, bint is_new) noexcept
    cdef void let_go(self, PyObject *buffer) noexcept
    cdef PyObject *add_entry(self, Signature signature, int muted) noexcept
    cdef int add_number(self, number, uint64_t bits) except -1
    cdef void add_view(self, Buffer buffer, const Layout *layout, bint is_written) noexcept
    cdef npy_intp flat_size(self) noexcept
    cdef bint conflicts_with(self, PyObject *owner, bint writes) noexcept
    cdef bint is_settled(self, PyObject *array) noexcept
    cdef npy_intp drop_the_dead(self) except -1
    cdef int find_the_live(self, PyObject **dying, int count) except -1
    cdef int defer(self, exception) except -1
    cdef int call_probe(self) except -1
    cpdef int add_warnings(self, positions, int errors) except -1


cdef class BackEnd:
    cdef public bint is_on_host
    cdef readonly Allowance allowance
    cdef list spare_tapes

    cpdef bint takes(self, Signature signature) except -1
    cpdef bint cannot_raise(self, Tape tape) except -1
    cpdef int run(self, Tape tape) except -1
