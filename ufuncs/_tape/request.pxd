# The operands and outputs of a call that is about to be recorded, and what follows from their
# layouts. Recording must cost less than NumPy's own call on a few thousand elements, so all the
# pointers here are borrowed.

from cpython.object cimport PyObject
from libc.stdint cimport uint16_t, uint64_t
from numpy cimport npy_intp

from ufuncs._tape.layout cimport *
from ufuncs._tape.signature cimport MOST_ARGUMENTS, SCALAR, Signature, TapeOperation

cdef struct Operand:
    PyObject *item
    PyObject *owner  # NULL for a number
    PyObject *buffer  # on the tape
    uint64_t bits  # of a number
    char *data
    npy_intp itemsize
    bint is_temporary  # nothing will refer to its owner once the call has been made
    Layout layout

cdef struct Request:
    int nin, count  # the outputs come last
    uint16_t kinds[MOST_ARGUMENTS]
    Operand operands[MOST_ARGUMENTS]
    Layout result  # the shape to which they broadcast


cdef inline bint find_shape(Request *request, TapeOperation operation) noexcept:
    """False where NumPy would raise."""
    cdef int i, stop = request.count - operation.reduces
    request.result.ndim = 0
    for i in range(operation.takes_table, stop):
        if request.operands[i].owner != NULL:
            if not broadcast_with(&request.result, &request.operands[i].layout):
                return False
    for i in range(request.nin, stop):
        if not same_shape(&request.result, &request.operands[i].layout):
            return False
    return count_elements(&request.result)


cdef inline str fault_of_layouts(const Request *request, Signature signature):
    """Why NumPy's answer would depend on how these ndarrays lie, or None."""
    cdef const Layout *layout
    cdef int i, k
    for i in range(request.count):
        if request.operands[i].owner == NULL:
            continue
        layout = &request.operands[i].layout
        if signature.depends_on_stride_sign and runs_backwards(layout):
            return "NumPy rounds otherwise on a reversed array"
        if signature.depends_on_broadcasting >> i & 1 and is_broadcast_to(layout, &request.result):
            return "NumPy's answer depends on how an operand is broadcast"
        if i < request.nin:
            continue
        if not has_distinct_elements(layout, request.operands[i].itemsize):
            return "elements of its output overlap"
        for k in range(i):
            if request.operands[k].owner != NULL and overlaps_output(request, signature, k, i):
                return "its output overlaps another array"
    return None


cdef inline bint overlaps_output(
    const Request *request, Signature signature, int other, int output
) noexcept:
    """Whether it does so in a way that the planner, which knows only buffers, cannot follow."""
    if request.operands[other].owner != request.operands[output].owner:
        return may_alias(request.operands[other].owner, request.operands[output].owner)
    if other >= request.nin:
        return True
    if not signature.operation.is_assignment or request.result.ndim != 1:
        return False
    # Only here does NumPy not copy an operand that overlaps the output.
    cdef npy_intp stride = request.operands[other].layout.strides[0]
    cdef npy_intp own_stride = request.operands[output].layout.strides[0]
    return stride * own_stride > 0 and (
        stride != own_stride or signature.codes[other] != signature.codes[output]
    )


cdef inline void lay_out(
    const Request *request, TapeOperation operation, int *inner_first
) noexcept:
    """Finds the order of a new result's axes."""
    cdef const Layout *layouts[MOST_ARGUMENTS]
    cdef const Operand *operand
    cdef int i, count = 0, ndim = request.result.ndim
    cdef bint all_in_c = True, all_in_f = True
    if ndim == 1 or operation.order == C_ORDER or operation.order == F_ORDER:
        plain_order(inner_first, ndim, operation.order)
        return
    for i in range(operation.takes_table, request.nin):
        operand = &request.operands[i]
        if operand.owner == NULL:
            continue
        if operation.order == KEPT:
            kept_order(inner_first, &operand.layout, operand.itemsize)
            return
        layouts[count] = &operand.layout
        count += 1
        all_in_c = all_in_c and is_contiguous(&operand.layout, operand.itemsize, C_ORDER)
        all_in_f = (
            all_in_f and same_shape(&operand.layout, &request.result)
            and is_contiguous(&operand.layout, operand.itemsize, F_ORDER)
        )
    if all_in_c or all_in_f:
        plain_order(inner_first, ndim, C_ORDER if all_in_c else F_ORDER)
    else:
        iterated_order(inner_first, layouts, count, ndim)
