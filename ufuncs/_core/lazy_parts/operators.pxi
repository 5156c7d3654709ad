# Python's operators and indexing on stand-ins.

cdef enum:
    ADD, MULTIPLY, AND, OR, XOR  # NumPy may write these over either operand
    SUBTRACT, DIVIDE, FLOOR_DIVIDE, LEFT_SHIFT, RIGHT_SHIFT  # and these over the first
    REMAINDER, DIVMOD, MATMUL, NEGATIVE, POSITIVE, ABSOLUTE, INVERT
    LESS  # the comparisons follow, in the order of Py_LT to Py_GE
    LEAST_REUSED_BYTES = 256 * 1024

# For each of the above, the names of its ufunc and of its function in `operator`.
cdef list OPERATORS = [pair.split(":") for pair in """
    add:add multiply:mul bitwise_and:and bitwise_or:or bitwise_xor:xor
    subtract:sub divide:truediv floor_divide:floordiv left_shift:lshift right_shift:rshift
    remainder:mod divmod:divmod matmul:matmul negative:neg positive:pos absolute:abs invert:invert
    less:lt less_equal:le equal:eq not_equal:ne greater:gt greater_equal:ge
""".split()]
cdef list plain_operators = [getattr(operator, f"__{name}__", divmod) for _, name in OPERATORS]
cdef list in_place_operators = [getattr(operator, f"__i{name}__", None) for _, name in OPERATORS]
cdef list operations = []
cdef Operation assignment
cdef bint numpy_reuses_temporaries = False
cdef object getitem = operator.getitem, setitem = operator.setitem


cdef int install_operators() except -1:
    global assignment, numpy_reuses_temporaries
    assignment = hooks.assignment
    operations[:] = [hooks.operation_of(getattr(np, name)) for name, _ in OPERATORS]
    numpy_reuses_temporaries = hooks.numpy_reuses_temporaries()
    return 0


cdef inline bint is_temporary(x) except -1:
    """Whether NumPy would write a result over this operand, which decides the result's order."""
    return (
        references_to(<PyObject *>x) == 1 and type(x) is stand_in_type
        and (<Lazy>x).layout.ndim > 1 and (<Lazy>x).is_whole and not (<Lazy>x).is_memmap
        and (<Lazy>x).layout.size * (<Lazy>x).itemsize >= LEAST_REUSED_BYTES
        and numpy_reuses_temporaries and (<Lazy>x).selection is None and has_no_views(x)
    )


cdef bint fits_over(Lazy temporary, other) except -1:
    if type(other) is not stand_in_type and type(other) is not ndarray:
        return False  # beside a number, the result has the operand's order in any case
    return other.shape == temporary.shape and np.can_cast(other.dtype, temporary.own_dtype)


cdef inline Session session_of(a, b):
    return (<Lazy>a).session if type(a) is stand_in_type else (<Lazy?>b).session


cdef inline object note_operator(Session session, int which, Call *call, PyObject *reused):
    if which == MATMUL:
        return DECLINED
    if which < LESS:
        free_abandoned(session, call)
    return note(session, <Operation>PyList_GetItem(operations, which), call, reused)


cdef object binary(int which, a, b):
    cdef Session session = session_of(a, b)
    cdef PyObject *reused = NULL
    cdef Call call
    if which < REMAINDER and is_temporary(a) and fits_over(<Lazy>a, b):
        reused = <PyObject *>a
    elif which < SUBTRACT and is_temporary(b) and fits_over(<Lazy>b, a):
        reused = <PyObject *>b
    call.nin, call.count, call.items[0], call.items[1] = 2, 2, <PyObject *>a, <PyObject *>b
    result = note_operator(session, which, &call, reused)
    if result is not DECLINED:
        return result
    return call_plainly(session, plain_operators[which], (a, b), None, 0, OPERATORS[which][0])


cdef object in_place(int which, Lazy a, b):
    cdef Call call
    call.nin, call.count, call.items[1] = 2, 3, <PyObject *>b
    call.items[0] = call.items[2] = <PyObject *>a
    result = note_operator(a.session, which, &call, NULL)
    if result is not DECLINED:
        return result
    return call_plainly(a.session, in_place_operators[which], (a, b), None, 1, OPERATORS[which][0])


cdef object unary(int which, Lazy a):
    cdef Call call
    call.nin, call.count, call.items[0] = 1, 1, <PyObject *>a
    result = note_operator(a.session, which, &call, NULL)
    if result is not DECLINED:
        return result
    return call_plainly(a.session, plain_operators[which], (a,), None, 0, OPERATORS[which][0])


cdef object power(a, b, modulus, bint is_in_place):
    cdef Session session = session_of(a, b)
    if modulus is not None:
        return call_plainly(session, pow, (a, b, modulus), None, 0, "power")
    result = attempt(session, hooks.power, (a, b, is_in_place), None)
    if result is not DECLINED:
        return result
    function = operator.ipow if is_in_place else operator.pow
    return call_plainly(session, function, (a, b), None, is_in_place, "power")


cdef inline bint is_basic_item(item) except -1:
    kind = type(item)
    return (
        kind is slice or kind is int or item is None or item is Ellipsis
        or isinstance(item, integer)
    )


cdef bint is_basic(key) except -1:
    """Whether NumPy takes this index as a view."""
    if type(key) is not tuple:
        return is_basic_item(key)
    for item in <tuple>key:
        if not is_basic_item(item):
            return False
    return True


cdef inline bint is_one_element(Lazy x, key) noexcept:
    return type(key) is int and x.layout.ndim == 1


cdef object get_item(Lazy x, key):
    cdef Session session = x.session
    result, function = DECLINED, getitem
    if not is_basic(key):
        function = get_masked
        if x.is_usable():
            result = attempt(session, hooks.get_item, (x, key), None)
    elif x.is_usable() and not is_one_element(x, key):
        session.spent += A_NOTE
        result = basic_view(x, key)
    if result is not DECLINED:
        return result
    return call_plainly(session, function, (x, key), None, 0, "getitem")


cdef object basic_view(Lazy x, key):
    """An empty view shares nothing with `x`, so it is a real array for which nothing waits."""
    outline = x.outlined()[key]
    view = x.as_outlined(outline)
    if view is DECLINED and type(outline) is ndarray and not outline.size and not x.is_memmap:
        view = np.empty(outline.shape, x.own_dtype)
        view.flags.writeable = x.is_writeable
    return view


cdef inline bint is_itself(Lazy target, value) except -1:
    return type(value) is stand_in_type and target.is_writeable and is_same_view(target, value)


cdef int set_item(Lazy x, key, value) except -1:
    cdef Session session = x.session
    result, function = DECLINED, setitem
    if not is_basic(key):
        function = set_masked
        if x.is_usable():
            result = attempt(session, hooks.set_item, (x, key, value), None)
    elif x.is_usable() and not is_one_element(x, key):
        target = basic_view(x, key)
        if type(target) is ndarray:
            call_plainly(session, setitem, (target, ..., value), None, 1, "setitem")
            return 0
        if target is not DECLINED and is_itself(target, value):
            return 0  # `x[key] += y` ends so
        if target is not DECLINED and type(value) is stand_in_type:
            result = note_tuples(session, assignment, (value,), (target,))
        elif target is not DECLINED:
            result = attempt(session, hooks.assign, (target, value), None)
    if result is DECLINED:
        call_plainly(session, function, (x, key, value), None, 1, "setitem")
    return 0
