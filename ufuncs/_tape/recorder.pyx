"""Records a call on a tape and gives its result unfilled, or finds that NumPy must make it now.

A waiting call never raises an exception: one that could is made at once. And a barrier either runs
all that waits, or raises and keeps the tape, so no one ever meets an array that is unfilled.
"""

cimport cython
cimport numpy as cnp
from cpython.list cimport PyList_GetItem
from cpython.pythread cimport *
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.tuple cimport PyTuple_GetItem
from libc.string cimport memset

from ufuncs._tape.allowance cimport now
from ufuncs._tape.layout cimport *
from ufuncs._tape.request cimport fault_of_layouts, find_shape, lay_out
from ufuncs._tape.signature cimport *
from ufuncs._tape.tape cimport FLOAT_ERRORS, LONGEST_TAPE, Buffer, Entry

import itertools
import sys
import warnings

import numpy as np

from ufuncs._tape.policy import ERRSTATE, RAISED_SHIFT, Policy, get_filters

cdef extern from *:
    """
    /* On x86, fegetround reads the x87's mode, which need not be that of the vector unit. */
    static int uf_rounds_to_nearest(void) {
        volatile double one = 1, tiny = 1e-18;
        volatile double above = one + tiny, below = one - tiny;
        return above == below;
    }
    """
    bint rounds_to_nearest "uf_rounds_to_nearest" ()

cnp.import_array()

cdef enum:
    LEAST_SIZE = 512
    LEAST_WORTH_TYPING = 1 << 18  # elements, on which one call of NumPy's takes about as long
    LONGEST_LIST = 64  # of numbers, as an operand
    MOST_ABANDONED_BYTES = 2 << 20  # that the plain function has freed, and a tape still reads
    LEAST_ELIDED_BYTES = 256 << 10  # from which NumPy may write a result over a temporary
    LEAST_MAPPED_BYTES = 32 << 20  # from which the system gives zeros without writing them
    POISON = 0x7B

    # What waiting costs, in nanoseconds.
    A_RECORD = 300
    A_BARRIER = 1200

cdef double HEAVIEST_TAPE = 1e10  # about a tenth of a second, for which a signal may have to wait

cdef object DECLINED = NotImplemented
cdef object ndarray = np.ndarray, memmap = np.memmap, generic = np.generic
cdef object get_errstate = ERRSTATE.get, gettrace = sys.gettrace, getprofile = sys.getprofile
cdef object get_tool = getattr(getattr(sys, "monitoring", None), "get_tool", None)
cdef dict warnings_namespace = vars(warnings)
cdef int RAISED_BITS = RAISED_SHIFT
cdef BackEnd device = None
cdef object probe = None
cdef list last_policy = [None]
cdef object serial_numbers = itertools.count(1)
cdef uint64_t recorders_made = 0

cdef Settings only_settings = Settings(ON, LEAST_SIZE, False, NULL)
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


@cython.final
cdef class PolicyInForce:
    """A `Policy`, and what tells whether it still holds."""

    def __cinit__(self, errstate, filters):
        self.errstate, self.filters, self.items = errstate, filters, tuple(filters)
        self.policy, self.serial = Policy(), next(serial_numbers)
        self.has_handler, self.shower = self.policy.has_handler, warnings_namespace.get("showwarning")
        self.has_own_shower = getattr(self.shower, "__module__", None) not in ("warnings", "_py_warnings")

    cdef bint holds(self, errstate, filters) except -1:
        if errstate is not self.errstate or filters is not self.filters or type(filters) is not list:
            return False
        cdef Py_ssize_t i, count = len(self.items)
        if count != len(<list>filters) or self.shower is not warnings_namespace.get("showwarning"):
            return False
        for i in range(count):
            if PyList_GetItem(filters, i) != PyTuple_GetItem(self.items, i):
                return False
        return True


cdef PolicyInForce policy_in_force():
    errstate, filters = get_errstate(), get_filters()
    cdef PolicyInForce last = last_policy[0]
    if last is None or not last.holds(errstate, filters):
        last_policy[0] = last = PolicyInForce(errstate, filters)
    return last


cdef bint is_list_of_numbers(x) except -1:
    if (type(x) is not list and type(x) is not tuple) or len(x) > LONGEST_LIST:
        return False
    for item in x:
        if not 0 <= kind_of_number(<PyObject *>item) or isinstance(item, (np.datetime64, np.timedelta64)):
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


cdef bint is_host_array(PyObject *x) noexcept:
    return type_of(x) == <PyObject *>ndarray or type_of(x) == <PyObject *>memmap


cdef bint is_array(PyObject *x) noexcept:
    return is_host_array(x) or type_of(x) == settings.device_type


cdef inline bint is_alike(PyObject *array, int code, const Layout *layout) except -1:
    """Whether an owner could be a new result of this dtype and layout."""
    cdef Layout own
    if type_of(array) != <PyObject *>ndarray or cnp.PyArray_NDIM(<cnp.ndarray>array) != layout.ndim:
        return False
    read_layout(&own, <cnp.ndarray>array)
    return (
        same_layout(&own, layout) and code_of(<cnp.dtype>cnp.PyArray_DESCR(<cnp.ndarray>array)) == code
        and cnp.PyArray_CHKFLAGS(<cnp.ndarray>array, cnp.NPY_ARRAY_OWNDATA | cnp.NPY_ARRAY_WRITEABLE)
        and not has_weak_references(array)
    )


cdef bint elision_could_show(const Request *request, Signature signature) except -1:
    """Whether NumPy may write the result over a temporary that differs from a new array."""
    cdef const Operand *operand
    cdef cnp.dtype dtype, result = <cnp.dtype>signature.descrs[request.nin]
    cdef int i
    for i in range(request.nin):
        operand = &request.operands[i]
        if operand.is_temporary and operand.item == operand.owner:
            dtype = <cnp.dtype>cnp.PyArray_DESCR(<cnp.ndarray>operand.item)
            if (
                operand.layout.size * operand.itemsize >= LEAST_ELIDED_BYTES
                and dtype.kind == result.kind and operand.itemsize == result.itemsize
                and same_shape(&operand.layout, &request.result)
                and not (request.kinds[i] == signature.codes[request.nin]
                         and lie_alike(&operand.layout, &request.result))
            ):
                return True
    return False


cdef inline bint lie_alike(const Layout *a, const Layout *b) noexcept:
    cdef int axis
    for axis in range(a.ndim):
        if a.shape[axis] > 1 and a.strides[axis] != b.strides[axis]:
            return False
    return True


cdef inline void poison(Buffer buffer) noexcept:
    memset(buffer.start, POISON, buffer.nbytes)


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
                for error, suspects in tape.warnings:
                    self.in_force.policy.warn(error, suspects, tape.was_made_by_numpy)
                self.in_force.serial = next(serial_numbers)  # some may be muted now
            if exception is None:  # or else its frames may still have the tape
                tape.clear()
                self.host.spare_tapes.append(tape)
            else:
                raise exception
        finally:
            exception = None
        return 0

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
        tape.back_end, tape.observer, tape.probe = back_end, self.observer, probe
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
        cdef int inner_first[MOST_AXES]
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
            shape, dtype = (<object>item).shape, (<object>item).dtype
            if len(shape) > MOST_AXES:
                return -1
            owner = device.owner_of(<object>item)
            operand.owner, operand.itemsize = <PyObject *>owner, dtype.itemsize
            read_shape(&operand.layout, shape)
            plain_order(inner_first, len(shape), C_ORDER)
            pack(&operand.layout, inner_first, operand.itemsize)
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
                back_end, self.has_met_device = device, True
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
            return self.decline("its shapes do not match")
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
            if not back_end.takes(signature):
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
        cdef int muted = self.muted_errors(signature)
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
        if operation.reduces or (signature.may_raise and not self.tape_cannot_raise()):
            # If NumPy must make this call after all, it needs the operands or a way to get them.
            for i in range(nin):
                if request.operands[i].is_temporary and not self.tape.writes_values:
                    dying[dying_count] = request.operands[i].owner
                    dying_count += 1
            self.run(dying, dying_count, "a value is needed" if operation.reduces else "it may raise")
        return result

    cdef bint tape_cannot_raise(self) except -1:
        try:
            return self.tape.back_end.cannot_raise(self.tape)
        except BaseException as exception:  # the call is on the tape, so it must be seen through
            if not isinstance(exception, RecursionError):
                self.tape.defer(exception)
            return False

    cdef int muted_errors(self, Signature signature) except -2:
        """-1 if an error would be an exception, which must come from the call itself."""
        if signature.may_warn and self.in_force.policy.may_raise_warnings:
            return -1
        if not signature.errors:
            return FLOAT_ERRORS
        cdef uint64_t minus_one = 0, divisor = self.request.operands[1].bits
        if signature.divides_by_number:
            memset(&minus_one, 0xFF, signature.itemsizes[1])
            if divisor != 0 and divisor != minus_one:
                return FLOAT_ERRORS  # it has none
        cdef uint64_t key = (self.in_force.serial << 32) + signature.number
        key = (key * 0x9E3779B97F4A7C15ULL ^ <size_t>self.namespace) * 0x9E3779B97F4A7C15ULL
        cdef uint64_t fate = (<Site>self.site).last_fate
        if fate >> 8 != key >> 8:
            name = signature.operation.warns_as
            fate = key >> 8 << 8 | <int>self.in_force.policy.fate(<Site>self.site, name, <dict>self.namespace)
            (<Site>self.site).last_fate = fate
        return -1 if fate >> RAISED_BITS & signature.errors else fate & FLOAT_ERRORS

    cdef bint must_run_first(self, Signature signature, BackEnd back_end, bint writes_values):
        """Whether the calls that wait cannot share a tape with this one."""
        cdef Tape tape = self.tape
        cdef int i
        if tape.length == LONGEST_TAPE or (back_end.is_on_host and tape.weight > HEAVIEST_TAPE):
            return True
        if (tape.may_need_numpy and writes_values) or (signature.may_need_numpy and tape.writes_values):
            return True
        for i in range(self.request.count):
            if self.request.operands[i].owner != NULL:
                if tape.conflicts_with(self.request.operands[i].owner, i >= self.request.nin):
                    return True
        return False

    cdef object array_for_result(self, Signature signature, int position):
        """One that has the result's layout, or DECLINED if memory must be freed first.

        Taking a temporary, as NumPy would, or an array that has died keeps memory at the plain
        level. One that had values before the tape is then written in place.
        """
        cdef Request *request = &self.request
        cdef int i, code = signature.codes[position]
        cdef bint is_sure = not (signature.may_raise or signature.may_need_numpy)
        cdef bint may_write_values = is_sure and not self.tape.may_need_numpy
        cdef PyObject *array
        cdef PyObject *buffer
        cdef PyObject *abandoned = NULL
        for i in range(request.nin if is_sure and signature.operation.takes_out else 0):
            array, buffer = request.operands[i].item, request.operands[i].buffer
            if request.operands[i].is_temporary and signature.nout == 1:
                if (<Buffer>buffer).is_new or (
                    may_write_values and (<Buffer>buffer).nbytes >= LEAST_ELIDED_BYTES
                ):
                    if is_alike(array, code, &request.result):
                        return <object>array
        for i in range(self.tape.held_count):
            buffer = self.tape.held[i]
            array = <PyObject *>(<Buffer>buffer).array
            if references_to(array) == 1 and is_alike(array, code, &request.result):
                if (<Buffer>buffer).is_new:
                    return <object>array
                abandoned = array if may_write_values else NULL
        if self.tape.drop_the_dead() <= MOST_ABANDONED_BYTES:
            return new_array(<object>signature.descrs[position], &request.result, NULL)
        return DECLINED if abandoned == NULL else <object>abandoned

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
                result = self.array_for_result(signature, i)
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
            add_result(tape, request.operands[i].item, signature.descrs[i], &request.result)
        tape.weight += signature.weight * request.result.size
        tape.may_need_numpy |= signature.may_need_numpy
        self.stamp, self.idle_rounds, self.spent = self.stamp + 1, 0, self.spent + A_RECORD
        return results


cdef void add_result(Tape tape, PyObject *array, PyObject *dtype, Layout *layout) noexcept:
    cdef PyObject *earlier = tape.buffer_of(array)
    cdef PyObject *buffer = earlier
    if earlier != NULL and not (<Buffer>earlier).is_new:
        layout.offset = cnp.PyArray_BYTES(<cnp.ndarray>array) - (<Buffer>earlier).start
        tape.writes_values = True
    else:
        buffer = tape.add_buffer(array, dtype, True)
        (<Buffer>buffer).layout = layout[0]
        if earlier != NULL:
            (<Buffer>earlier).heir = buffer
            tape.let_go(earlier)
        if settings.poisons and tape.back_end.is_on_host:
            poison(<Buffer>buffer)
    tape.add_view(<Buffer>buffer, layout, True)


cdef inline bint is_worth_waiting(const Layout *layout, bint is_part) noexcept:
    return layout.ndim > 0 and layout.size >= (1 if is_part else settings.least_size)


cdef bint read_shape(Layout *layout, shape) except -1:
    """False if there are more elements than any memory could hold."""
    layout.ndim = len(shape)
    for axis in range(layout.ndim):
        layout.shape[axis] = shape[axis]
    return count_elements(layout)


# What the rules may ask for. They run within a hook.


cdef inline Recorder current():
    return <Recorder>current_recorder()


def record(
    TapeOperation operation not None, tuple operands, tuple outs=(), bint consumes=False,
    bint is_part=False, bint is_routine=False,
):
    """See `Recorder.record`. After a call that `consumes`, a rule must not decline.

    A call that `is_part` of a large one is recorded however small it is. One that
    `is_routine` is all that its rule does, and depends only on dtypes and on arguments that are
    neither arrays nor floats. So its call site may record it next time without the rule.
    """
    cdef PyObject *items[MOST_ARGUMENTS]
    cdef tuple given = operands + outs
    if len(given) > MOST_OPERANDS:
        return current().decline("it has too many operands")
    cdef Py_ssize_t i
    for i in range(len(given)):
        items[i] = PyTuple_GetItem(given, i)
    if is_routine:
        current().routine = operation, operands, outs
    return current().record(operation, items, len(operands), len(given), consumes, is_part)


def blank(shape, dtype, outer_first, bint is_zeroed, bint is_on_device=False):
    """As from np.empty or np.zeros, with its axes in this order. Or else DECLINED."""
    cdef Layout layout
    cdef int inner_first[MOST_AXES]
    if len(shape) > MOST_AXES or not all([0 <= n < 1 << 60 for n in shape]):
        return DECLINED
    if not read_shape(&layout, shape):
        return DECLINED
    for axis in range(layout.ndim):
        inner_first[axis] = outer_first[layout.ndim - 1 - axis]
    return new_blank(layout, dtype, inner_first, is_zeroed, is_on_device)


def blank_like(cnp.ndarray x not None, dtype, bint is_zeroed):
    cdef Layout layout
    cdef int inner_first[MOST_AXES]
    if cnp.PyArray_NDIM(x) > MOST_AXES:
        return DECLINED
    read_layout(&layout, x)
    kept_order(inner_first, &layout, cnp.PyArray_ITEMSIZE(x))
    return new_blank(layout, dtype, inner_first, is_zeroed, False)


cdef object new_blank(
    Layout layout, cnp.dtype dtype, const int *inner_first, bint is_zeroed, bint is_on_device
):
    cdef Recorder recorder = current()
    cdef BackEnd back_end = device if is_on_device else recorder.host
    if code_of(dtype) < 0 or not (is_on_device or is_worth_waiting(&layout, False)):
        return DECLINED
    if is_zeroed and layout.size * dtype.itemsize >= LEAST_MAPPED_BYTES:
        return DECLINED
    if recorder.tape is not None and recorder.tape.back_end is not back_end:
        recorder.barrier("work goes on elsewhere")
    recorder.free_memory()
    if recorder.tape is None and recorder.why_nothing_may_wait(back_end) is not None:
        return DECLINED
    pack(&layout, inner_first, dtype.itemsize)
    if is_on_device:
        array = device.unfilled(as_tuple(layout.shape, layout.ndim), dtype)
    else:
        array = new_array(dtype, &layout, NULL)
    cdef Tape tape = recorder.tape if recorder.tape is not None else recorder.start_tape(back_end)
    tape.reserve(1)
    cdef Buffer buffer = <Buffer>tape.add_buffer(<PyObject *>array, <PyObject *>dtype, True)
    buffer.layout, buffer.is_zeroed, buffer.lacks_zeros = layout, is_zeroed, is_zeroed
    if settings.poisons and not is_on_device:
        poison(buffer)
    return array


def decline(str reason):
    """What a rule returns to decline, if `explain` should say why."""
    return current().decline(reason)


def barrier(str reason):
    current().barrier(reason)


def made_at_once(str name, double saved, function, *args):
    """For a rule that needs no pass to save so many nanoseconds of NumPy's."""
    cdef Recorder recorder = current()
    cdef double started = 0 if recorder.observer is None else now()
    result = function(*args)
    recorder.saved += saved
    if recorder.observer is not None:
        recorder.observer.made_at_once(name, now() - started)
    return result


def free_memory():
    current().free_memory()


def note_temporary(cnp.ndarray x not None):
    """For a rule's own result, which only its next call will use."""
    current().note_if_temporary(<PyObject *>x, references_to(<PyObject *>x) - 1)


def is_settled(cnp.ndarray x not None):
    """Whether it can be read now."""
    return current().is_settled(<PyObject *>x)


def may_share_memory(cnp.ndarray a not None, cnp.ndarray b not None):
    cdef PyObject *owner = owner_of(<PyObject *>a)
    cdef PyObject *other = owner_of(<PyObject *>b)
    return arrays_overlap(a, b) if owner == other else may_alias(owner, other)


def is_large(size):
    return size >= settings.least_size


def least_piece():
    """The elements that make a part of a pass worth a job of its own."""
    return 4 if settings.mode == ALWAYS else 512


def axes_in_memory(cnp.ndarray x not None):
    """From the outermost to the innermost, as order="K" takes them."""
    cdef Layout layout
    cdef int inner_first[MOST_AXES]
    if cnp.PyArray_NDIM(x) > MOST_AXES:
        raise ValueError("the array has too many axes")
    read_layout(&layout, x)
    kept_order(inner_first, &layout, cnp.PyArray_ITEMSIZE(x))
    return [inner_first[i] for i in range(layout.ndim - 1, -1, -1)]


# Settings.


def set_mode(str mode):
    settings.mode = {"off": OFF, "on": ON, "always": ALWAYS}[mode]
    settings.least_size = 1 if settings.mode == ALWAYS else LEAST_SIZE


def get_mode():
    return ("off", "on", "always")[settings.mode]


def set_device(array_type, BackEnd back_end not None):
    """Calls that have an operand of this type are recorded for this back end."""
    global device
    Py_INCREF(array_type)
    settings.device_type, device = <PyObject *>array_type, back_end


def set_poisoning(bint poisons):
    """For tests: unfilled arrays hold a pattern, and a profiler may watch for foreign code."""
    settings.poisons = poisons


def set_probe(function):
    """For tests: it is called within each barrier, and may raise there."""
    global probe
    probe = function


def is_exposed():
    """For tests: whether work waits while none of our hooks is running."""
    return current_recorder() != NULL and current().tape is not None and not current().is_in_hook
