cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint64_t
from numpy cimport npy_intp

from ufuncs._tape.in_force cimport PolicyInForce
from ufuncs._tape.layout cimport Layout
from ufuncs._tape.request cimport Operand, Request
from ufuncs._tape.signature cimport MOST_ARGUMENTS, Signature, TapeOperation
from ufuncs._tape.tape cimport BackEnd, Site, Tape

cdef enum:
    LEAST_SIZE = 512

cdef enum Mode:
    OFF
    ON
    ALWAYS

cdef struct Settings:
    Mode mode
    npy_intp least_size  # in elements; NumPy makes smaller calls at once
    bint poisons
    PyObject *device_type  # `DeviceArray`, once there is one
    PyObject *device  # its back end
    PyObject *probe  # a test's

cdef Settings *settings


@cython.final
cdef class Recorder:
    cdef Tape tape  # None while nothing waits
    cdef BackEnd host
    cdef PolicyInForce in_force  # since the tape began
    cdef object observer  # for `explain`
    cdef bint is_timing  # the observer has yet to learn that a call of NumPy's has ended
    cdef str reason  # why the last call was not recorded

    # The instruction whose hook is running.
    cdef PyObject *site
    cdef PyObject *namespace  # its globals
    cdef bint is_in_hook, serves_device
    cdef bint may_elide  # NumPy may write its result over a temporary
    cdef PyObject *temporaries[MOST_ARGUMENTS]  # owners to which only its operands refer
    cdef int temporary_count

    cdef uint64_t stamp  # changes with each recorded call, and no two recorders share one
    cdef int idle_rounds  # of loops, since the last recorded call
    cdef bint has_met_device
    cdef double saved, spent  # nanoseconds, by estimate
    cdef Request request
    cdef object converted  # what stands for its operands, where those were lists or had no axes
    cdef tuple routine  # see `record`
    cdef PyObject *driven  # the frame of the generator that a hook is driving

    cdef object enter(self)
    cdef int leave(self, outer) except -1
    cdef int end_timing(self) except -1
    cdef int barrier(self, str reason) except -1
    cdef int run(self, PyObject **dying, int count, str reason) except -1
    cdef int before_a_warning(self) except -1
    cdef bint is_settled(self, PyObject *array) noexcept
    cdef int free_memory(self) except -1
    cdef void note_if_temporary(self, PyObject *item, Py_ssize_t references) noexcept
    cdef object decline(self, str reason)
    cdef str why_nothing_may_wait(self, BackEnd back_end)
    cdef bint has_time(self, double seconds) except -1
    cdef Tape start_tape(self, BackEnd back_end)
    cdef PyObject *keep(self, converted) except NULL
    cdef object record(
        self, TapeOperation operation, PyObject **items, int nin, int count, bint consumes,
        bint is_part,
    )
    cdef int describe(self, int position, PyObject *item, bint consumes) except -2
    cdef bint tape_cannot_raise(self) except -1
    cdef bint must_run_first(self, Signature signature, BackEnd back_end, bint writes_values)
    cdef object append(
        self, Signature signature, BackEnd back_end, int muted, const int *inner_first
    )


cdef PyObject *current_recorder() noexcept
cdef bint is_watched() except -1
cdef bint is_host_array(PyObject *x) noexcept
cdef bint is_array(PyObject *x) noexcept
cdef bint is_worth_waiting(const Layout *layout, bint is_part) noexcept
cdef bint read_shape(Layout *layout, shape) except -1
