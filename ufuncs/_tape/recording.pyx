"""Records a call on a tape and gives its result unfilled, or finds that NumPy must make it now.

A waiting call never raises an exception: one that could is made at once. And a barrier either runs
all that waits, or raises and keeps the tape, so no one ever meets an array that is unfilled.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport *
from cpython.ref cimport Py_INCREF, Py_XDECREF

from ufuncs._tape.allowance cimport now
from ufuncs._tape.in_force cimport policy_in_force, rounds_to_nearest
from ufuncs._tape.layout cimport *
from ufuncs._tape.request cimport fault_of_layouts, find_shape, lay_out
from ufuncs._tape.results cimport *
from ufuncs._tape.signature cimport *
from ufuncs._tape.tape cimport LONGEST_TAPE, Buffer, Entry

import sys

import numpy as np

cnp.import_array()

cdef enum:
    LEAST_WORTH_TYPING = 1 << 18  # elements, on which one call of NumPy's takes about as long

    # What waiting costs, in nanoseconds.
    A_RECORD = 300
    A_BARRIER = 1200

cdef double HEAVIEST_TAPE = 1e10  # about a tenth of a second, for which a signal may have to wait

cdef object DECLINED = NotImplemented
cdef object ndarray = np.ndarray, memmap = np.memmap
cdef object gettrace = sys.gettrace, getprofile = sys.getprofile
cdef object get_tool = getattr(getattr(sys, "monitoring", None), "get_tool", None)
cdef uint64_t recorders_made = 0

cdef Settings only_settings = Settings(ON, LEAST_SIZE, False, NULL, NULL, <PyObject *>None)
settings = &only_settings

cdef Py_tss_t *current_key = PyThread_tss_alloc()
if current_key == NULL or PyThread_tss_create(current_key):
    raise MemoryError


cdef PyObject *current_recorder() noexcept:
    """That of the innermost fused function that this thread is running, or NULL."""
    return <PyObject *>PyThread_tss_get(current_key)


cdef bint is_watched() except -1:
    """Whether a debugger, tracer, profiler or other tool may look at any frame at any time."""
    if gettrace() is not None or (getprofile() is not None and not settings.poisons):
        return True
    for tool in range(6 if get_tool is not None else 0):
        if get_tool(tool) is not None:
            return True
    return False


cdef bint is_host_array(PyObject *x) noexcept:
    return type_of(x) == <PyObject *>ndarray or type_of(x) == <PyObject *>memmap


cdef bint is_array(PyObject *x) noexcept:
    return is_host_array(x) or type_of(x) == settings.device_type


@cython.final
@cython.no_gc
cdef class Recorder:
    """For one call of a fused function."""

    def __cinit__(self, BackEnd host, observer):
        global recorders_made
        recorders_made += 1
        self.host, self.observer, self.stamp = host, observer, recorders_made << 32

    cdef object enter(self):
        """Greenlets may leave in another order than they came, so the thread owns its recorder."""
        cdef PyObject *found = current_recorder()
        outer = None if found == NULL else <object>found
        Py_INCREF(self)
        PyThread_tss_set(current_key, <void *>self)
        Py_XDECREF(found)
        return outer

    cdef int leave(self, outer) except -1:
        """Runs what waits. If that fails, its results are lost with the function's own."""
        cdef PyObject *found = current_recorder()
        cdef Recorder last = self if found == NULL else <Recorder>found
        last.is_in_hook = True
        try:
            try:
                last.end_timing()
            finally:
                last.barrier(None)
        finally:
            if last.tape is not None:
                last.tape.exception = last.tape = None
            last.is_in_hook = False
            if outer is not None:
                Py_INCREF(outer)
            PyThread_tss_set(current_key, NULL if outer is None else <void *>outer)
            Py_XDECREF(found)
        return 0

    cdef int end_timing(self) except -1:
        if self.is_timing:
            self.is_timing = False
            if not is_watched() and self.observer.end_call():  # or a debugger would stop there
                self.idle_rounds = 0
        return 0

    cdef int barrier(self, str reason) except -1:
        return 0 if self.tape is None else self.run(NULL, 0, reason)

    cdef int run(self, PyObject **dying, int count, str reason) except -1:
        cdef Tape tape = self.tape
        if not tape.has_begun:
            if self.observer is not None and tape.length:
                self.observer.barrier(reason)
            tape.find_the_live(dying, count)
        tape.back_end.run(tape)
        self.tape = None
        self.spent += A_BARRIER
        self.saved += tape.saved
        exception, tape.exception = tape.exception, None
        try:
            if tape.warnings is not None:
                self.in_force.give_warnings(tape)
            if exception is None:  # or else its frames may still have the tape
                tape.clear()
                self.host.spare_tapes.append(tape)
            else:
                raise exception
        finally:
            exception = None
        # From Python 3.14, a signal that waited would arrive just after a lock's `__enter__`.
        return PyErr_CheckSignals()

    cdef int before_a_warning(self) except -1:
        """That a call made at once may give. A user's function that shows it could miss a write."""
        if self.tape is not None and self.tape.writes_values and self.in_force.has_own_shower:
            self.barrier("`warnings.showwarning` has been replaced")
        return 0

    cdef bint is_settled(self, PyObject *array) noexcept:
        return self.tape is None or (not self.tape.has_begun and self.tape.is_settled(array))

    cdef int free_memory(self) except -1:
        """Before anything is allocated, so that we hold little more than the plain function."""
        if self.tape is not None:
            if self.tape.has_begun or self.tape.drop_the_dead() > MOST_ABANDONED_BYTES:
                self.barrier("only waiting work kept its operands in memory")
        return 0

    cdef void note_if_temporary(self, PyObject *item, Py_ssize_t references) noexcept:
        """For an operand, of whose references so many go with the instruction."""
        if type_of(item) != <PyObject *>ndarray or self.temporary_count == MOST_ARGUMENTS:
            return
        cdef PyObject *owner = owner_of(item)
        if owner != item:
            if references_to(item) > references or cnp.PyArray_BASE(<cnp.ndarray>item) != owner:
                return
            references = 1
        if references_to(owner) > references + 1 or not owns_memory(owner):
            return
        references += self.tape is not None and self.tape.buffer_of(owner) != NULL
        if references_to(owner) == references:
            self.temporaries[self.temporary_count] = owner
            self.temporary_count += 1

    cdef bint has_time(self, double seconds) except -1:
        """For work that is done only once, and should take so long."""
        if settings.mode == ALWAYS or self.observer is not None or self.has_met_device:
            return True
        return self.host.allowance.has_time(seconds)

    cdef object decline(self, str reason):
        self.reason = reason
        return DECLINED

    cdef str why_nothing_may_wait(self, BackEnd back_end):
        """Only code behind a barrier can change these, so they are asked once for each tape."""
        if is_watched():
            return "a debugger or profiler is on"
        if back_end.is_on_host and not rounds_to_nearest():
            return "the rounding mode is not to nearest"
        self.in_force = policy_in_force()
        return "np.errstate has a handler" if self.in_force.has_handler else None

    cdef Tape start_tape(self, BackEnd back_end):
        cdef Tape tape
        try:
            tape = self.host.spare_tapes.pop()
        except IndexError:
            tape = Tape.__new__(Tape)
        tape.back_end, tape.observer, tape.probe = back_end, self.observer, <object>settings.probe
        tape.must_plan = settings.mode == ALWAYS or self.observer is not None
        self.tape, tape.allowance = tape, self.host.allowance
        return tape

    cdef PyObject *keep(self, converted) except NULL:
        """What stands for an operand, until the next call is recorded."""
        self.converted = converted, self.converted
        return <PyObject *>converted

    cdef int describe(self, int position, PyObject *item, bint consumes) except -2:
        """Fills in an operand, and returns its kind, or -1."""
        cdef Operand *operand = &self.request.operands[position]
        cdef bint is_output = position >= self.request.nin
        cdef int i
        operand.item, operand.owner, operand.is_temporary = item, NULL, False
        if is_host_array(item):
            array = <cnp.ndarray>item
            i = code_of(<cnp.dtype>cnp.PyArray_DESCR(array))
            if i < 0 or cnp.PyArray_NDIM(array) > MOST_AXES:
                return -1
            # A negative flag asks for a warning about a write to a view of np.broadcast_arrays.
            if is_output and not (cnp.PyArray_ISWRITEABLE(array) and cnp.PyArray_FLAGS(array) >= 0):
                return -1
            if cnp.PyArray_NDIM(array) == 0 and not is_output:
                if not self.is_settled(item):
                    self.barrier("a value is needed")
                return self.describe(position, self.keep(array[()]), False)
            operand.owner, operand.data = owner_of(item), cnp.PyArray_BYTES(array)
            operand.itemsize = cnp.PyArray_ITEMSIZE(array)
            read_layout(&operand.layout, array)
            for position in range(self.temporary_count if consumes else 0):
                operand.is_temporary |= self.temporaries[position] == operand.owner
            return i
        if type_of(item) == settings.device_type:
            located = (<object>settings.device).located(<object>item)
            owner, (offset, shape, strides), dtype, is_writeable = located
            if len(shape) > MOST_AXES or (is_output and not is_writeable):
                return -1
            operand.owner, operand.itemsize = <PyObject *>owner, dtype.itemsize
            read_shape(&operand.layout, shape)
            operand.layout.offset = offset
            for i in range(operand.layout.ndim):
                operand.layout.strides[i] = strides[i]
            return code_of(dtype)
        i = -1 if is_output else kind_of_number(item)
        if i < 0 and not is_output and is_list_of_numbers(<object>item):
            return self.describe(position, self.keep(np.array(<object>item)), False)
        return i

    cdef object record(
        self, TapeOperation operation, PyObject **items, int nin, int count, bint consumes,
        bint is_part,
    ):
        """The unfilled results, or the outputs, which follow the operands. Or else DECLINED.

        If it `consumes`, the instruction makes no other use of operands that are temporaries.
        """
        cdef Request *request = &self.request
        cdef BackEnd back_end = self.host
        cdef double most_elements = 1
        cdef int i, kind
        cdef int inner_first[MOST_AXES]
        for i in range(count):
            if is_host_array(items[i]):
                most_elements *= size_of(<cnp.ndarray>items[i])
            elif type_of(items[i]) == settings.device_type:
                back_end, self.has_met_device = <BackEnd>settings.device, True
        if back_end.is_on_host and most_elements < settings.least_size and not is_part:
            return self.decline(None)
        if self.tape is not None and (self.tape.back_end is not back_end or self.tape.has_begun):
            self.barrier("work goes on elsewhere")

        request.nin, request.count = nin, count
        if self.converted is not None:
            self.converted = None
        for i in range(count):
            kind = self.describe(i, items[i], consumes)
            if kind < 0 or (i >= nin and is_host_array(items[i]) != back_end.is_on_host):
                return self.decline("an operand is not an array or number that the engine knows")
            request.kinds[i] = kind + OUTPUT * (i >= nin)
            if not back_end.is_on_host and is_host_array(request.operands[i].item):
                request.operands[i].owner = request.operands[i].item  # it is uploaded as it is
        if not find_shape(request, operation):
            return self.decline("it is not elementwise, or its shapes do not broadcast")
        if back_end.is_on_host and not is_worth_waiting(&request.result, is_part):
            return self.decline(None)

        cdef Signature signature = operation.known(request.kinds, count)
        if signature is None:
            if request.result.size < LEAST_WORTH_TYPING and not self.has_time(0):
                return self.decline(None)
            started = now()
            given = [<object>request.operands[i].item for i in range(count)]
            signature = operation.typed(given[:nin], given[nin:])
            operation.keep(request.kinds, count, signature)
            self.host.allowance.charge_since(started)
        if signature.reason is not None:
            return self.decline(signature.reason)
        if not back_end.is_on_host:
            if operation.order == F_ORDER or not back_end.takes(signature):
                return self.decline("the device does not have it")
        elif count > nin or signature.depends_on_stride_sign or signature.depends_on_broadcasting:
            if (reason := fault_of_layouts(request, signature)) is not None:
                return self.decline(reason)
        for i in range(nin):
            if request.operands[i].owner == NULL and not convert(
                <object>request.operands[i].item, request.kinds[i], <cnp.dtype>signature.descrs[i],
                &request.operands[i].bits,
            ):
                return self.decline("a number is out of range")
        if count == nin:
            if back_end.is_on_host:
                lay_out(request, operation, inner_first)
            else:
                plain_order(inner_first, request.result.ndim, C_ORDER)
            pack(&request.result, inner_first, signature.itemsizes[nin])
            if consumes and self.may_elide and elision_could_show(request, signature):
                return self.decline("NumPy may write its result over a temporary")

        cdef bint writes_values = False
        cdef PyObject *buffer
        for i in range(nin, count - operation.reduces):
            buffer = NULL if self.tape is None else self.tape.buffer_of(request.operands[i].owner)
            writes_values |= buffer == NULL or not (<Buffer>buffer).is_new
        if count > nin and (signature.may_raise or (signature.may_need_numpy and writes_values)):
            return self.decline("it may raise an exception")
        if self.tape is None and (reason := self.why_nothing_may_wait(back_end)) is not None:
            return self.decline(reason)
        cdef int muted = self.in_force.muted_errors(
            signature, request.operands[1].bits, <Site>self.site, <dict>self.namespace
        )
        if muted < 0:
            return self.decline("the function handles its floating-point errors")
        if self.tape is not None and self.must_run_first(signature, back_end, writes_values):
            self.barrier("earlier work must be done first")
            return self.record(operation, items, nin, count, consumes, is_part)
        try:
            result = self.append(signature, back_end, muted, inner_first)
        except MemoryError:
            return self.decline("memory is short")  # after a barrier, NumPy may still find some
        if result is DECLINED:
            self.barrier("only waiting work kept its operands in memory")
            return self.record(operation, items, nin, count, consumes, is_part)

        cdef PyObject *dying[MOST_ARGUMENTS]
        cdef int dying_count = 0
        if (
            (operation.reduces and back_end.is_on_host)
            or (signature.may_raise and not self.tape_cannot_raise())
        ):
            # If NumPy must make this call after all, it needs the operands or a way to get them.
            for i in range(nin):
                if request.operands[i].is_temporary and not self.tape.writes_values:
                    dying[dying_count] = request.operands[i].owner
                    dying_count += 1
            self.run(
                dying, dying_count, "a value is needed" if operation.reduces else "it may raise"
            )
        return result

    cdef bint tape_cannot_raise(self) except -1:
        try:
            return self.tape.back_end.cannot_raise(self.tape)
        except BaseException as exception:  # the call is on the tape, so it must be seen through
            if not isinstance(exception, RecursionError):
                self.tape.defer(exception)
            return False

    cdef bint must_run_first(self, Signature signature, BackEnd back_end, bint writes_values):
        """Whether the calls that wait cannot share a tape with this one."""
        cdef Tape tape = self.tape
        cdef int i
        if tape.length == LONGEST_TAPE or (back_end.is_on_host and tape.weight > HEAVIEST_TAPE):
            return True
        if (
            (tape.may_need_numpy and writes_values)
            or (signature.may_need_numpy and tape.writes_values)
        ):
            return True
        for i in range(self.request.count):
            if self.request.operands[i].owner != NULL:
                if tape.conflicts_with(self.request.operands[i].owner, i >= self.request.nin):
                    return True
        return False

    cdef object append(
        self, Signature signature, BackEnd back_end, int muted, const int *inner_first
    ):
        """Puts the request on the tape. DECLINED if that would take too much memory."""
        cdef Request *request = &self.request
        cdef Tape tape = self.tape if self.tape is not None else self.start_tape(back_end)
        cdef Operand *operand
        cdef int i, nin = request.nin, end = nin + signature.nout
        tape.reserve(end)
        for i in range(request.count):
            operand = &request.operands[i]
            operand.buffer = NULL if operand.owner == NULL else tape.buffer_of(operand.owner)
            if operand.buffer == NULL and operand.owner != NULL:
                # Offsets count from the first view, so a loop over chunks of an array has one plan.
                operand.buffer = tape.add_buffer(operand.owner, signature.descrs[i], False)
                (<Buffer>operand.buffer).start = operand.data

        results = result = None
        for i in range(nin, end):
            if i < request.count:
                result = <object>request.operands[i].item
            elif back_end.is_on_host:
                pack(&request.result, inner_first, signature.itemsizes[i])
                result = array_for_result(tape, request, signature, i)
                if result is DECLINED:
                    return result
            else:
                shape = as_tuple(request.result.shape, request.result.ndim)
                result = back_end.unfilled(shape, <object>signature.descrs[i])
            request.operands[i].item = <PyObject *>result
            results = result if signature.nout == 1 else (*(results or ()), result)

        line = self.observer.line() if self.observer is not None else None
        cdef PyObject *entry = tape.add_entry(signature, muted)
        if signature.errors & ~muted:
            (<Entry>entry).site, (<Entry>entry).namespace = <Site>self.site, <dict>self.namespace
        if line is not None:
            (<Entry>entry).line = line
        for i in range(request.count):
            operand = &request.operands[i]
            if operand.buffer == NULL:
                tape.add_number(<object>operand.item, operand.bits)
                continue
            if back_end.is_on_host:
                operand.layout.offset = operand.data - (<Buffer>operand.buffer).start
            tape.add_view(<Buffer>operand.buffer, &operand.layout, i >= nin)
            if i >= nin and not signature.operation.reduces:
                tape.writes_values |= not (<Buffer>operand.buffer).is_new
        for i in range(request.count, end):
            pack(&request.result, inner_first, signature.itemsizes[i])
            add_result(
                tape, request.operands[i].item, signature.descrs[i], &request.result,
                settings.poisons
            )
        tape.weight += signature.weight * request.result.size
        tape.may_need_numpy |= signature.may_need_numpy
        self.stamp, self.idle_rounds, self.spent = self.stamp + 1, 0, self.spent + A_RECORD
        return results


cdef bint is_worth_waiting(const Layout *layout, bint is_part) noexcept:
    return layout.ndim > 0 and layout.size >= (1 if is_part else settings.least_size)


cdef bint read_shape(Layout *layout, shape) except -1:
    """False if there are more elements than any memory could hold."""
    layout.ndim = len(shape)
    for axis in range(layout.ndim):
        layout.shape[axis] = shape[axis]
    return count_elements(layout)
