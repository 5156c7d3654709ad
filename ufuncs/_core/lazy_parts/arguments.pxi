# Which of a call's arrays get stand-ins: those that the function cannot also reach another way.

cdef enum:
    MOST_SEARCHED = 160  # objects, from each that the function can name
    DEEPEST_SEARCH = 4

cdef frozenset INERT = frozenset([
    int, float, bool, complex, str, bytes, slice, range, type, type(None), type(...),
    types.ModuleType, types.BuiltinFunctionType, np.ufunc, type(np.where),
])


cdef inline bint may_be_holder(x) except -1:
    """Whether it may lead to an array, or be changed. A plain function gets searched when called."""
    kind = type(x)
    if kind in INERT or kind is stand_in_type or kind is device_type or x is MISSING:
        return False
    if kind is FunctionType or kind is Path or isinstance(x, (type, Dispatcher)):
        return False
    return not cnp.PyArray_CheckScalar(x) and not cnp.PyArray_DescrCheck(x) or kind is ndarray


def is_inert(x):
    """Whether it is an array or a plain value, and so can run none of the user's code."""
    if type(x) is tuple:
        return all([is_inert(item) for item in x])
    return type(x) in INERT or type(x) is ndarray or isinstance(x, (np.generic, np.dtype))


cdef bint is_held(Session session, cnp.ndarray array) except -1:
    cdef uf_byte_range own = range_of(array)
    for start, stop in session.held or ():
        if own.start < stop and start < own.stop:
            return True
    return False


cdef int hold(Session session, cnp.ndarray array) except -1:
    """Notes that the function may read and write this array unseen."""
    cdef Lazy lazy
    if session.held is None:
        session.held = []
    session.held.append((range_of(array).start, range_of(array).stop))
    for lazy in list(session.stand_ins.values()):
        if lazy.block.array is not None and arrays_overlap(lazy.block.array, array):
            expose(lazy)
    return 0


cdef int search_holder(Session session, root) except -1:
    """Looks for arrays within an object, breadth first and not far."""
    cdef list level = [root], deeper
    cdef int depth, room = MOST_SEARCHED
    if session.searched is None:
        session.searched = {}
    for depth in range(DEEPEST_SEARCH + 1):
        deeper = []
        for x in level:
            kind = type(x)
            if kind in INERT or kind is stand_in_type or id(x) in session.searched:
                continue
            if not isinstance(x, tuple):  # which cannot change, and may hold a stand-in for good
                has_side_effects(session)
                session.searched[id(x)] = x
            session.spent += 60
            if cnp.PyArray_Check(x):
                hold(session, x)
            elif PyObject_CheckBuffer(x) and not cnp.PyArray_CheckScalar(x):
                with contextlib.suppress(BufferError, TypeError, ValueError):
                    hold(session, np.asarray(memoryview(x)))
            elif room > 0 and depth < DEEPEST_SEARCH:
                room -= add_parts(deeper, x)
        level = deeper
    return 0


cdef int add_parts(list parts, x) except -1:
    """Adds what an object refers to, and returns how many that is."""
    cdef Py_ssize_t before = len(parts)
    kind = type(x)
    if isinstance(x, dict):
        parts.extend(itertools.islice(dict.values(x), LONGEST_SEARCHED))
    elif kind is list or kind is tuple:
        parts.extend(x[:LONGEST_SEARCHED])
    elif not isinstance(x, type) and not cnp.PyArray_CheckScalar(x):
        parts.extend(hooks.parts_of(x))
    return len(parts) - before


cdef Lazy stand_in_for_given(Session session, array):
    cdef Lazy lazy = session.stand_ins.get(id(array))
    if lazy is None:
        lazy = stand_in_for_block(session, block_of(array), type(array))
        session.stand_ins[id(array)] = lazy
        lazy.block.known_references = lazy.block.references()
        # Views of a small array are real arrays, through which it can be written.
        lazy.block.is_exposed = not session.takes(&lazy.layout, least_size)
    return lazy


cdef object stand_in_for_resident(Session session, x):
    """Or the DeviceArray itself, if it is of a kind that has none."""
    cdef Layout layout
    cdef int inner_first[MOST_AXES]
    cdef Lazy lazy = session.stand_ins.get(id(x))
    if lazy is not None or x.ndim > MOST_AXES or code_of(x.dtype) < 0:
        return x if lazy is None else lazy
    layout.ndim, layout.size = x.ndim, x.size
    for axis, length in enumerate(x.shape):
        layout.shape[axis] = length
    plain_order(inner_first, layout.ndim, C_ORDER)
    pack(&layout, inner_first, x.dtype.itemsize)
    lazy = new_stand_in(session, new_block(x.dtype, &layout), code_of(x.dtype))
    lazy.block.resident, lazy.block.is_own = x, False
    session.stand_ins[id(x)] = lazy
    return lazy


cdef npy_intp largest_array(x, int depth) except -1:
    """The size of the largest array in an argument. Two larger numbers have other meanings."""
    cdef npy_intp largest = 0
    kind = type(x)
    if kind is ndarray or kind is memmap:
        return cnp.PyArray_SIZE(<cnp.ndarray>x)
    if kind is int or kind is float:
        return 0
    if kind is stand_in_type:
        return HAS_STAND_IN
    if kind is device_type:
        return IS_ON_DEVICE
    if depth < DEEPEST_NESTING and (depth == 0 or may_hold_arrays(x)):
        for item in (<dict>x).values() if kind is dict else x:
            largest = max(largest, largest_array(item, depth + 1))
    return largest


cdef npy_intp HAS_STAND_IN = <npy_intp>(<size_t>-1 >> 1), IS_ON_DEVICE = HAS_STAND_IN - 1


cdef int search_argument(Session session, x, int depth) except -1:
    """Searches all but the arrays and containers that `with_stand_ins` will replace."""
    if can_stand_in_for(x):
        return 0
    if depth < DEEPEST_NESTING and may_hold_arrays(x) and largest_array(x, depth):
        if not isinstance(x, tuple):
            session.has_side_effects = True
        for item in x.values() if type(x) is dict else x:
            search_argument(session, item, depth + 1)
    elif may_be_holder(x) or type(x) is FunctionType:
        search_holder(session, x)
    return 0


cdef object with_stand_ins(Session session, x, int depth):
    """An argument as the function gets it. A list or dict is a copy, written back at the end."""
    if can_stand_in_for(x):
        if session.held is not None and is_held(session, x):
            return x
        return stand_in_for_given(session, x)
    if type(x) is device_type:
        return stand_in_for_resident(session, x)
    if depth == DEEPEST_NESTING or not may_hold_arrays(x) or not largest_array(x, depth):
        return x
    if session.searched is not None and id(x) in session.searched:
        return x
    for original, copy, _ in session.containers or ():
        if original is x:
            return copy
    items = [
        with_stand_ins(session, item, depth + 1) for item in (x.values() if type(x) is dict else x)
    ]
    if isinstance(x, tuple):
        return rebuilt(x, items)
    copy = dict(zip(x, items)) if type(x) is dict else items
    session.containers = [*(session.containers or ()), (x, copy, copy.copy())]
    return copy
