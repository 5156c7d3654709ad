# Which array a recorded call gives as its result: a temporary, one that has died, or a new one.

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.string cimport memset

from ufuncs._tape.layout cimport *
from ufuncs._tape.request cimport Operand, Request
from ufuncs._tape.signature cimport Signature, code_of
from ufuncs._tape.tape cimport Buffer, Tape

cdef enum:
    MOST_ABANDONED_BYTES = 2 << 20  # that the plain function has freed, and a tape still reads
    LEAST_ELIDED_BYTES = 256 << 10  # from which NumPy may write a result over a temporary
    POISON = 0x7B


cdef inline bint is_alike(PyObject *array, int code, const Layout *layout) except -1:
    """Whether an owner could be a new result of this dtype and layout."""
    cdef Layout own
    if (
        type_of(array) != <PyObject *>&PyArray_Type
        or cnp.PyArray_NDIM(<cnp.ndarray>array) != layout.ndim
    ):
        return False
    read_layout(&own, <cnp.ndarray>array)
    return (
        same_layout(&own, layout) and code_of(
            <cnp.dtype>cnp.PyArray_DESCR(<cnp.ndarray>array)
        ) == code
        and cnp.PyArray_CHKFLAGS(
            <cnp.ndarray>array, cnp.NPY_ARRAY_OWNDATA | cnp.NPY_ARRAY_WRITEABLE
        )
        and not has_weak_references(array)
    )


cdef inline bint elision_could_show(const Request *request, Signature signature) except -1:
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


cdef inline object array_for_result(Tape tape, Request *request, Signature signature, int position):
    """One that has the result's layout, or NotImplemented if memory must be freed first.

    Taking a temporary, as NumPy would, or an array that has died keeps memory at the plain
    level. One that had values before the tape is then written in place.
    """
    cdef int i, code = signature.codes[position]
    cdef bint is_sure = not (signature.may_raise or signature.may_need_numpy)
    cdef bint may_write_values = is_sure and not tape.may_need_numpy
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
    for i in range(tape.held_count):
        buffer = tape.held[i]
        array = <PyObject *>(<Buffer>buffer).array
        if references_to(array) == 1 and is_alike(array, code, &request.result):
            if (<Buffer>buffer).is_new:
                return <object>array
            abandoned = array if may_write_values else NULL
    if tape.drop_the_dead() <= MOST_ABANDONED_BYTES:
        return new_array(<object>signature.descrs[position], &request.result, NULL)
    return NotImplemented if abandoned == NULL else <object>abandoned


cdef inline void add_result(
    Tape tape, PyObject *array, PyObject *dtype, Layout *layout, bint poisons
) noexcept:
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
        if poisons and tape.back_end.is_on_host:
            poison(<Buffer>buffer)
    tape.add_view(<Buffer>buffer, layout, True)
