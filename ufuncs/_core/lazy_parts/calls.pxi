# Calls that take stand-ins: by a rule where there is one, and else on the real arrays.

cdef enum:
    EVERY_ARGUMENT = 1 << 30  # may be written, for all that we know
    ONLY_OUT = -1  # and that only by keyword
    PASSES_THROUGH = -2
    DEEPEST_NESTING = 4
    LONGEST_SEARCHED = 64  # a longer list is searched only if it starts with an array

cdef object any_array = np.empty(0)
cdef tuple ONLY_NDARRAY = (np.ndarray,)
cdef tuple DECLINING = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


cdef inline bint may_hold_arrays(x) noexcept:
    cdef Py_ssize_t length
    if type(x) is dict:
        return len(<dict>x) <= LONGEST_SEARCHED
    if type(x) is not list and not isinstance(x, tuple):
        return False
    length = len(<list>x) if type(x) is list else len(<tuple>x)
    return length <= LONGEST_SEARCHED or type(x[0]) in (stand_in_type, ndarray)


cdef object rebuilt(original, list items):
    """A tuple of the same class, or the original if the class is not known to allow that."""
    if type(original) is tuple:
        return tuple(items)
    return original._make(items) if hasattr(original, "_fields") else original


cdef object unwrapped(x, bint may_be_written, list pairs=None, int depth=0):
    """`x` with real arrays for stand-ins. `pairs` gets each stand-in and its array.

    A callee that may write may also change a list or dict, so it gets the very same one.
    """
    if isinstance(x, Lazy):
        for i in range(0, len(pairs) if pairs is not None and len(pairs) < 64 else 0, 2):
            if pairs[i] is x and not may_be_written:
                return pairs[i + 1]
        array = (<Lazy>x).real(may_be_written)
        if pairs is not None:
            pairs += x, array
        return array
    if depth == DEEPEST_NESTING or not may_hold_arrays(x):
        return x
    cdef list items = list(x.values()) if type(x) is dict else list(x)
    cdef list new = [unwrapped(item, may_be_written, pairs, depth + 1) for item in items]
    if all([item is old for item, old in zip(new, items)]):
        return x
    if type(x) is dict:
        if not may_be_written:
            return dict(zip(x, new))
        x.update(zip(list(x), new))
    elif type(x) is not list:
        return rebuilt(x, new)
    elif not may_be_written:
        return new
    else:
        x[:] = new
    return x


cdef object wrapped(Session session, PyObject *result, list pairs, Py_ssize_t references):
    """A stand-in for a result that is new or a view of an argument, so that fusion goes on.

    A new array has no more than the caller's `references`.
    """
    cdef Lazy source
    cdef Layout layout
    cdef int i
    if session.device is not None or not can_stand_in_for(<object>result):
        return <object>result
    for i in range(0, len(pairs), 2):
        if <PyObject *>pairs[i + 1] == result:
            return pairs[i]
    if references_to(result) > references:
        return <object>result
    cdef cnp.ndarray array = <cnp.ndarray>result
    cdef PyObject *base = cnp.PyArray_BASE(array)
    cdef Block block
    if cnp.PyArray_SIZE(array) == 0:
        return array
    if base == NULL or (
        references_to(base) == 1 and type(<object>base) is ndarray
        and cnp.PyArray_CHKFLAGS(<cnp.ndarray>base, cnp.NPY_ARRAY_OWNDATA)
    ):
        if cnp.PyArray_SIZE(array) < least_size:
            return array
        block = block_of(array)
        block.is_own, block.known_references = True, 1 if base == NULL else 2
        return stand_in_for_block(session, block, type(array))
    for i in range(0, len(pairs), 2):
        source = <Lazy>pairs[i]
        if source.session is session and lies_within(array, source.block.array):
            read_layout(&layout, array, source.block.start())
            source = source.derived(<object>cnp.PyArray_DESCR(array), &layout)
            # NumPy warns of a write to a view of np.broadcast_arrays, so that is left to it.
            source.is_writeable = cnp.PyArray_ISWRITEABLE(array)
            source.is_memmap = type(array) is memmap
            return array if cnp.PyArray_FLAGS(array) < 0 else source
    return array


cdef bint lies_within(cnp.ndarray part, cnp.ndarray whole) noexcept:
    cdef uf_byte_range inner = range_of(part), outer = range_of(whole)
    return outer.start <= inner.start and inner.stop <= outer.stop


cdef object call_plainly(
    Session session, function, tuple args, dict kwargs, int written, name=None
):
    """Calls `function` on real arrays. It may write to its first `written` arguments.

    It may also write to `out`, which NumPy's functions take by position from the third place on.
    """
    cdef list pairs = [], real_args = []
    cdef int i
    cdef bint is_current = session.is_current()
    reason, session.reason = session.reason, None
    for i in range(len(args)):
        real_args.append(unwrapped(args[i], i < written or (i > 1 and written != ONLY_OUT), pairs))
    if kwargs:
        kwargs = {
            keyword: unwrapped(x, written > 0 or keyword == "out", pairs)
            for keyword, x in kwargs.items()
        }
    if not is_current:
        return function(*real_args, **kwargs) if kwargs else function(*real_args)
    session.spent += A_DETOUR
    session.acquire()
    try:
        session.catch_up()
        if session.selections is not None:
            gather_abandoned(session)
        if session.tape is not None and must_run_before_call(session, written):
            session.flush()
    finally:
        session.release()
    started = session.observer and clock()
    try:
        result = function(*real_args, **kwargs) if kwargs else function(*real_args)
    except BaseException as error:
        session.plain_error = id(error)
        raise
    if session.observer is not None:
        session.observer.called(name or function, pairs[1::2], result, clock() - started, reason)
    if type(result) is tuple or (type(result) is list and references_to(<PyObject *>result) == 1):
        if 0 < len(result) <= LONGEST_SEARCHED and references_to(<PyObject *>result) == 1:
            result = type(result)([wrapped(session, <PyObject *>x, pairs, 2) for x in result])
        for x in result[:LONGEST_SEARCHED]:
            run_readers_of(x, pairs)
        return result
    result = wrapped(session, <PyObject *>result, pairs, 1)
    run_readers_of(result, pairs)
    return result


cdef inline int run_readers_of(result, list pairs) except -1:
    """A view that got no stand-in may be written unseen, so nothing may wait to read it."""
    cdef int i
    if cnp.PyArray_Check(result) and cnp.PyArray_BASE(<cnp.ndarray>result) != NULL:
        for i in range(0, len(pairs), 2):
            if cnp.PyArray_Check(pairs[i + 1]) and arrays_overlap(result, pairs[i + 1]):
                (<Lazy>pairs[i]).real(True)
    return 0


cdef bint must_run_before_call(Session session, int written) except -1:
    cdef Tape tape = session.tape
    if written == EVERY_ARGUMENT and (tape.writes_real_memory or tape.has_foreign_loop):
        return True  # unknown code may have its own way to an argument, or to another errstate
    if written > 0 and tape.strict_errstate is not None:
        return True  # an exception would have come before its side effects
    return tape.abandoned_bytes() > MOST_ABANDONED_BYTES


cdef inline bint are_numbers(tuple args) noexcept:
    cdef PyObject *kind
    cdef Py_ssize_t i
    for i in range(len(args)):
        kind = type_of(PyTuple_GetItem(args, i))
        if kind != <PyObject *>int and kind != <PyObject *>float:
            return False
    return True


cdef object attempt(Session session, rule, tuple args, dict kwargs):
    """A rule does not check its arguments as NumPy does. If it fails, NumPy says why."""
    if not session.is_current():
        return DECLINED
    session.spent += A_RULE
    try:
        return rule(*args, **kwargs) if kwargs else rule(*args)
    except DECLINING as error:
        if session.device is not None and id(error) == session.plain_error:
            raise  # the rule has asked NumPy, on the host
        return decline(session, "of its arguments")


@cython.final
cdef class Rule:
    """How one of NumPy's functions or methods takes stand-ins.

    `rule` gives the result or NotImplemented; or `source` is NumPy's Python function, to be run
    rebound. `written` counts the leading arguments that NumPy's own may write to, or is None if
    that is not known.
    """

    cdef object function, rule, source
    cdef object operation_for
    cdef str name
    cdef int written, operand_count, argument_count
    cdef bint starts_with_stand_in  # or else the rule has no use

    def __init__(
        self, str name, function, rule, written, bint starts_with_stand_in=False, source=None
    ):
        self.name, self.function, self.rule, self.source = name, function, rule, source
        self.written = EVERY_ARGUMENT if written is None else written
        self.starts_with_stand_in = starts_with_stand_in

    def add_shortcut(self, int operand_count, int argument_count, operation_for):
        """For the commonest calls, whose rule in Python would cost more than NumPy's own work.

        A call with so many arguments, all by position, is one operation on the first few.
        `operation_for` gives that from the rest, or None.
        """
        self.operand_count, self.argument_count = operand_count, argument_count
        self.operation_for = operation_for

    cdef object by_shortcut(self, Session session, tuple args):
        if type(args[0]) is not stand_in_type or (<Lazy>args[0]).is_memmap:
            return DECLINED
        try:
            operation = self.operation_for(*args[self.operand_count:])
        except DECLINING:
            return DECLINED
        if operation is None:
            return DECLINED
        return note_tuples(session, operation, args[:self.operand_count], ())

    cdef inline bint applies(self, Session session, tuple args) except -1:
        if self.rule is None or not self.starts_with_stand_in:
            return self.rule is not None
        if not args or type(args[0]) is not stand_in_type:
            return False
        cdef Lazy x = <Lazy>args[0]
        return x.session is session and (x.selection is not None or x.is_usable())

    cdef object call(self, Session session, tuple args, dict kwargs):
        if self.starts_with_stand_in and not kwargs and are_numbers(args):
            return self.function(*args)  # as in np.uint32(7)
        if self.operation_for is not None and not kwargs and len(args) == self.argument_count:
            result = self.by_shortcut(session, args)
            if result is not DECLINED:
                return result
        if self.source is not None and session.is_current() and finds_stand_in(args, 0):
            if has_only_plain_arrays(args, kwargs):
                return self.call_source(session, args, kwargs)
        elif self.applies(session, args) and has_only_plain_arrays(args, kwargs):
            result = attempt(session, self.rule, args, kwargs)
            if result is not DECLINED:
                return result
        return call_plainly(session, self.function, args, kwargs, self.written, self.name)

    cdef object call_source(self, Session session, tuple args, dict kwargs):
        try:
            return call_rebound(session, rebinding_of(session, self.source, True), args, kwargs)
        except Exception as error:
            session.plain_error = id(error)  # NumPy's own code has refused no stand-in
            raise

    def __get__(self, instance, owner):
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args, **kwargs):
        # It is a method of a stand-in.
        return self.call((<Lazy?>args[0]).session, args, kwargs)


cdef dict operations_by_ufunc = {}


cdef object call_ufunc(Session session, ufunc, method, tuple inputs, dict options):
    cdef Operation operation = operations_by_ufunc.get(ufunc)
    if operation is None:
        if len(operations_by_ufunc) >= 256:
            operations_by_ufunc.clear()
        operation = operations_by_ufunc[ufunc] = hooks.operation_of(ufunc)
    if method == "__call__" and not options and not operation.has_rule:
        result = note_tuples(session, operation, inputs, ())
    else:
        result = attempt(session, hooks.ufunc_call, (ufunc, method, inputs, options), None)
    if result is not DECLINED:
        return result
    if method == "__call__":
        return call_plainly(session, ufunc, inputs, options, ONLY_OUT, ufunc.__name__)
    name = f"{ufunc.__name__}.{method}"
    return call_plainly(session, getattr(ufunc, method), inputs, options, method == "at", name)


cdef object call_array_function(Session session, function, tuple args, dict kwargs):
    cdef Rule rule = rules.get(id(function))
    if not finds_stand_in(args, 0) and not finds_stand_in(kwargs, 0):
        # It lies where `unwrapped` does not look, so the call would come back here.
        return any_array.__array_function__(function, ONLY_NDARRAY, args, kwargs)
    if rule is not None:
        return rule.call(session, args, kwargs)
    return call_plainly(session, function, args, kwargs, hooks.written_by(function))


cdef bint finds_stand_in(x, int depth) except -1:
    if isinstance(x, Lazy):
        return True
    if x is None or depth > DEEPEST_NESTING or not (depth == 0 or may_hold_arrays(x)):
        return False
    for item in x.values() if type(x) is dict else x:
        if finds_stand_in(item, depth + 1):
            return True
    return False


cdef bint has_only_plain_arrays(tuple args, dict kwargs) except -1:
    """Whether no other library's array would take the call over."""
    cdef Py_ssize_t i
    for i in range(len(args)):
        if is_foreign(PyTuple_GetItem(args, i), True):
            return False
    return not kwargs or has_only_plain_arrays(tuple(kwargs.values()), None)


cdef bint is_foreign(PyObject *x, bint looks_within) except -1:
    cdef PyObject *kind = type_of(x)
    if kind == <PyObject *>stand_in_type or kind == <PyObject *>ndarray or <object>kind in INERT:
        return False
    if not (looks_within and may_hold_arrays(<object>x)):
        return not isinstance(<object>x, generic) and hasattr(<object>kind, "__array_function__")
    for item in <object>x:
        if is_foreign(<PyObject *>item, False):
            return True
    return False
