# The operands and outputs of a call that is about to be noted, and what follows from their layouts.
#
# Noting must cost less than NumPy's own call on a thousand elements. Under the stable ABI every
# reference count and every item of a tuple costs a function call, so these are borrowed pointers.

cdef struct Call:
    int nin, count
    PyObject *items[MOST_ARGUMENTS]  # stand-ins and numbers; the outputs come last
    uint16_t kinds[MOST_ARGUMENTS]
    uint64_t bits[MOST_ARGUMENTS]  # of the numbers
    Layout result  # the shape to which they broadcast


cdef inline bint is_array(const Call *call, int i) noexcept:
    return call.kinds[i] < SCALAR or i >= call.nin


cdef inline const Layout *layout_of(const Call *call, int i) noexcept:
    return &(<Lazy>call.items[i]).layout


cdef inline PyObject *block_at(const Call *call, int i) noexcept:
    return <PyObject *>(<Lazy>call.items[i]).block


cdef tuple items_of(const Call *call, int start, int stop):
    return tuple([<object>call.items[i] for i in range(start, stop)])


cdef inline int kind_of(PyObject *x, Session session) except -2:
    """-1 if it must be admitted first."""
    cdef PyObject *kind = type_of(x)
    if kind == <PyObject *>stand_in_type:
        if (<Lazy>x).session is not session:
            return -1
        (<Lazy>x).refresh()
        return (<Lazy>x).code
    if kind == <PyObject *>int:
        return PYTHON_INT
    if kind == <PyObject *>float:
        return PYTHON_FLOAT
    if kind == <PyObject *>bool:
        return PYTHON_BOOL
    if kind == <PyObject *>ndarray or not isinstance(<object>x, generic):
        return -1
    cdef cnp.dtype dtype = cnp.PyArray_DescrFromScalar(<object>x)
    cdef int code = code_of(dtype)
    return SCALAR + code if code >= 0 and kind == <PyObject *>dtype.typeobj else -1


cdef Signature signature_of(Operation operation, const Call *call):
    """Up to four kinds fit in a word, by which the operation finds a recent signature."""
    cdef uint64_t word = 0
    cdef int i
    for i in range(call.count if call.count <= 4 else 0):
        word = word << 16 | (call.kinds[i] + 1)
    cdef PyObject **recent = &operation.recent[word * 0x9E3779B97F4A7C15ULL >> 61]
    cdef PyObject *found = recent[0]
    if word and found != NULL and (<Signature>found).word == word:
        if (<Signature>found).is_current():
            return <Signature>found
    key = PyBytes_FromStringAndSize(<char *>call.kinds, call.count * sizeof(uint16_t))
    cdef Signature signature = <Signature>operation.signatures.get(key)
    if signature is None or not signature.is_current():
        signature = operation.typed(items_of(call, 0, call.nin), items_of(call, call.nin, call.count))
        signature.word = word
        operation.signatures[key] = operation.signatures[signature.number] = signature  # for good
    recent[0] = <PyObject *>signature
    return signature


cdef bint convert_numbers(Call *call, Signature signature) except -1:
    cdef int i
    for i in range(call.nin):
        if not is_array(call, i) and not convert(
            <object>call.items[i], call.kinds[i], <cnp.dtype>signature.descrs[i], call.bits + i
        ):
            return False
    return True


cdef bint find_shape(Call *call, Operation operation) noexcept:
    """False where NumPy would raise."""
    cdef int i, stop = call.count - operation.folds
    call.result.ndim = 0
    for i in range(operation.takes_table, stop):
        if is_array(call, i) and not broadcast_with(&call.result, layout_of(call, i)):
            return False
    for i in range(call.nin, stop):
        if not same_shape(&call.result, layout_of(call, i)):
            return False
    return count_elements(&call.result)


cdef str fault_of_layouts(const Call *call, Signature signature):
    """Why NumPy's answer would depend on how these arrays lie, or None."""
    cdef int i, k
    for i in range(call.count):
        if not is_array(call, i):
            continue
        if signature.minds_direction and runs_backwards(layout_of(call, i)):
            return "NumPy rounds otherwise on a reversed array"
        if signature.minds_broadcasting >> i & 1 and is_broadcast_to(layout_of(call, i), &call.result):
            return "NumPy's answer depends on how an operand is broadcast"
        if i < call.nin:
            continue
        if not (<Lazy>call.items[i]).is_writeable or signature.rejects:
            return "it may raise an exception"
        if not has_distinct_elements(layout_of(call, i), signature.itemsizes[i]):
            return "elements of its output overlap"
        for k in range(i):
            if is_array(call, k) and overlaps_output(call, signature, k, i):
                return "its output overlaps another array"
    return None


cdef bint overlaps_output(const Call *call, Signature signature, int other, int output) noexcept:
    """Whether it does so in a way that the planner, which knows only blocks, cannot follow."""
    if block_at(call, other) != block_at(call, output):
        return (<Block>block_at(call, other)).overlaps(<Block>block_at(call, output))
    if other >= call.nin:
        return True
    if not signature.operation.is_assignment or call.result.ndim != 1:
        return False
    # Only here does NumPy not copy an operand that overlaps the output.
    cdef npy_intp stride = layout_of(call, other).strides[0]
    cdef npy_intp own_stride = layout_of(call, output).strides[0]
    return stride * own_stride > 0 and (
        stride != own_stride or signature.codes[other] != signature.codes[output]
    )


cdef void lay_out(const Call *call, Operation operation, int *inner_first) noexcept:
    """Finds the order of a new result's axes."""
    cdef const Layout *layouts[MOST_ARGUMENTS]
    cdef const Layout *layout
    cdef npy_intp itemsize
    cdef int i, count = 0, ndim = call.result.ndim
    cdef bint all_in_c = True, all_in_f = True
    if ndim == 1 or operation.order == C_ORDER or operation.order == F_ORDER:
        plain_order(inner_first, ndim, operation.order)
        return
    for i in range(operation.takes_table, call.nin):
        if is_array(call, i):
            layout, itemsize = layout_of(call, i), (<Lazy>call.items[i]).itemsize
            if operation.order == KEPT:
                kept_order(inner_first, layout, itemsize)
                return
            layouts[count] = layout
            count += 1
            all_in_c = all_in_c and is_contiguous(layout, itemsize, C_ORDER)
            all_in_f = (
                all_in_f and same_shape(layout, &call.result)
                and is_contiguous(layout, itemsize, F_ORDER)
            )
    if all_in_c or all_in_f:
        plain_order(inner_first, ndim, C_ORDER if all_in_c else F_ORDER)
    else:
        iterated_order(inner_first, layouts, count, ndim)
