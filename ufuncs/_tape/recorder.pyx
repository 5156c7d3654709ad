"""The thread's recorder as Python sees it: what a rule may ask for within a hook, and settings."""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GetItem

from ufuncs._tape.allowance cimport now
from ufuncs._tape.layout cimport *
from ufuncs._tape.recording cimport *
from ufuncs._tape.results cimport poison
from ufuncs._tape.signature cimport MOST_ARGUMENTS, MOST_OPERANDS, TapeOperation, code_of
from ufuncs._tape.tape cimport BackEnd, Buffer, Tape

cnp.import_array()

cdef enum:
    LEAST_MAPPED_BYTES = 32 << 20  # from which the system gives zeros without writing them

cdef object DECLINED = NotImplemented
cdef dict kept = {}  # what `settings` points to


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
        current().routine = operation, operands, outs, consumes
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
    cdef BackEnd back_end = <BackEnd>settings.device if is_on_device else recorder.host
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
        array = (<object>back_end).unfilled(as_tuple(layout.shape, layout.ndim), dtype)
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


def settle():
    """For a DeviceArray's own code, before it reads or writes values, wherever it was called."""
    if current_recorder() != NULL:
        current().barrier("values on the GPU are needed")


def serves_device():
    """Whether a hook is running a DeviceArray's own code, which may then record calls."""
    return current_recorder() != NULL and current().serves_device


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
    kept["device"] = array_type, back_end
    settings.device_type, settings.device = <PyObject *>array_type, <PyObject *>back_end


def set_poisoning(bint poisons):
    """For tests: unfilled arrays hold a pattern, and a profiler may watch for foreign code."""
    settings.poisons = poisons


def set_probe(function):
    """For tests: it is called within each barrier, and may raise there."""
    settings.probe, kept["probe"] = <PyObject *>function, function


def is_exposed():
    """For tests: whether work waits while none of our hooks is running."""
    return current_recorder() != NULL and current().tape is not None and not current().is_in_hook
