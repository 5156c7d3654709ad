# What the rules in Python may do with a stand-in. These are no methods, so that a stand-in has only
# the attributes of an array.


def real(Lazy x not None):
    """The real array, for good."""
    return x.kept_real()


def values_of(Lazy x not None):
    """The real array, to be read now and then let go."""
    return x.real(False)


def exposed(Lazy x not None):
    """The real array, for code that may keep its address and no reference."""
    array = x.kept_real()
    x.block.is_exposed = True
    return array


def outline(Lazy x not None):
    """An array of the same shape and strides, whose elements have no bytes."""
    return x.outlined() if x.is_usable() else None


def viewed_as(Lazy x not None, outline):
    """The view of `x` that `outline` is of its outline."""
    return x.as_outlined(outline) if getattr(outline, "base", None) is not None else DECLINED


def view(
    Lazy x not None, shape, strides, dtype=None, bint is_writeable=True, is_memmap=None,
    npy_intp offset=0,
):
    """A view from `offset` bytes after the first element of `x`. The caller keeps it within `x`."""
    cdef Layout layout
    if not x.is_usable() or len(shape) > MOST_AXES:
        return DECLINED
    layout.ndim, layout.offset = len(shape), x.layout.offset + offset
    for axis in range(layout.ndim):
        layout.shape[axis], layout.strides[axis] = shape[axis], strides[axis]
    if not count_elements(&layout) or not x.takes_view(&layout):
        return DECLINED
    cdef Lazy result = x.derived(x.own_dtype if dtype is None else dtype, &layout)
    result.is_writeable &= is_writeable
    if is_memmap is not None:
        result.is_memmap = is_memmap
    return result if result.code >= 0 else DECLINED


def blank(shape, dtype, outer_first, bint is_zeroed, like=None):
    """A stand-in for np.empty or np.zeros, with its axes in this order. It lies where `like` does."""
    cdef Session session = current_session()
    cdef Layout layout
    cdef int inner_first[MOST_AXES]
    cdef int code = code_of(dtype)
    if session is None or code < 0 or len(shape) > MOST_AXES or min(shape, default=0) < 0:
        return DECLINED
    if session.device is not None and not is_on_device(like):
        return DECLINED
    layout.ndim = len(shape)
    for axis in range(layout.ndim):
        layout.shape[axis], inner_first[axis] = shape[axis], outer_first[layout.ndim - 1 - axis]
    # Whether NumPy can allocate so much is for it to say, and now.
    if not count_elements(&layout) or layout.size >= <double>(1 << 30) * 4:
        return DECLINED
    if not session.takes(&layout, least_size):
        return DECLINED
    pack(&layout, inner_first, dtype.itemsize)
    cdef Lazy result = new_stand_in(session, new_block(dtype, &layout), code)
    result.block.is_zeroed = is_zeroed
    return result


def axes_in_memory(Lazy x not None):
    """From the outermost to the innermost, as order="K" takes them."""
    cdef int inner_first[MOST_AXES]
    x.refresh()
    kept_order(inner_first, &x.layout, x.itemsize)
    return [inner_first[i] for i in range(x.layout.ndim - 1, -1, -1)]


def lies_in(Lazy x not None, Order order):
    x.refresh()
    return x.code >= 0 and is_contiguous(&x.layout, x.itemsize, order)


def is_waiting(Lazy x not None):
    """Whether its memory has yet to be allocated or written."""
    x.refresh()
    x.session.acquire()
    try:
        x.session.catch_up()
    finally:
        x.session.release()
    return x.block.array is None or (
        x.session.tape is not None and x.session.tape.holds(x.block) and x.block.is_written
    )


def is_private(Lazy x not None):
    return x.is_usable() and x.block.is_private()


cpdef bint is_same_view(Lazy a, Lazy b):
    return a.block is b.block and a.code == b.code and same_layout(&a.layout, &b.layout)


def is_same_value(Lazy a not None, Lazy b not None):
    """Whether two stand-ins are known to have equal elements."""
    if a.code != b.code or not same_layout(&a.layout, &b.layout):
        return False
    cdef Tape tape = a.session.tape
    return a.block is b.block or (tape is not None and tape.have_same_values(a.block, b.block, 3))


def shares_block(Lazy a not None, Lazy b not None):
    return a.block is b.block


def reshape_whole(Lazy x not None, Lazy like not None):
    """Gives a new array that has no memory yet the shape of a view of all of it."""
    if x.block.array is not None or not x.is_whole or like.block is not x.block:
        return False
    x.layout = x.block.layout = like.layout
    return True


cpdef bint has_no_views(Lazy x):
    """Whether it stands for an array of this call's own, of which there is no view."""
    cdef bint is_on_tape = x.session.tape is not None and x.session.tape.holds(x.block)
    return x.is_whole and x.block.is_own and references_to(<PyObject *>x.block) == 1 + is_on_tape


def as_memmap(Lazy x not None):
    """Marks a new array as the copy of a memmap, which is of that class too."""
    x.is_memmap = True
    return x


def noted(Operation operation not None, tuple operands not None, tuple outs not None=()):
    cdef Session session = current_session()
    return DECLINED if session is None else note_tuples(session, operation, operands, outs)


def left_to_numpy(str reason):
    """What a rule returns to decline, if `explain` should say why."""
    cdef Session session = current_session()
    return DECLINED if session is None else decline(session, reason)


def take_signals():
    """The signals of the last tape that ran, once."""
    cdef Session session = current_session()
    signals, session.last_signals = session.last_signals, 0
    return signals


def adopted(list held not None):
    """A stand-in for the new array that only this list has, if it is large."""
    array = held.pop()
    return wrapped(current_session(), <PyObject *>array, [], 1)


cpdef bint is_on_device(x):
    """Whether calls on it run on a device, as those on any argument do if one is a DeviceArray."""
    if type(x) is not stand_in_type or (<Lazy>x).session.device is None:
        return False
    cdef Block block = (<Lazy>x).block
    return block is None or block.array is None or not block.is_exposed


def errors_in_force():
    """The errors that are ignored now, or None if the function could tell when others arise."""
    cdef Session session = current_session()
    cdef Policy policy = current_policy()
    if policy.muted != FLOAT_ERRORS and (
        policy.handled or policy.raised or policy.filters is not session.filters
        or policy.first_filter is not session.first_filter
    ):
        return None
    return policy.muted


def called_by_rule(Lazy x not None, function, tuple args not None, dict kwargs):
    """Calls a function that has a rule. `x` is among its arguments."""
    return (<Rule>rules[id(function)]).call(x.session, args, kwargs)


def called_plainly(function, tuple args not None, dict kwargs, int written, str name):
    """Calls `function` on real arrays, as if no rule had taken the call."""
    cdef Session session = current_session()
    if session is None:
        return function(*unwrapped(args, True), **(kwargs or {}))
    return call_plainly(session, function, args, kwargs, written, name)
