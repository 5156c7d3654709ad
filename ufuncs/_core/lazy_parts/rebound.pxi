# How a rebound function sees its globals, and where the calls that it makes through them go.

cdef dict builtin_names = vars(builtins)
cdef object partial_type = functools.partial
cdef object MISSING = object()

cdef enum:
    DEEPEST_REBOUND = 24  # calls within calls

cpdef enum Use:
    # What the code does with a name, at one place where it loads it.
    FOR_IDENTITY  # as in `x is TABLE`
    AS_VALUE
    CALLED
    ATTRIBUTE_CALLED  # as in `np.linalg.norm(x)`


@cython.final
@cython.freelist(8)
cdef class Path:
    """Stands for a value that will be called once some attributes have been taken of it.

    The function's code does nothing else with it, so it is never stored, compared or passed on.
    """

    cdef object value
    cdef bint is_cell  # whose content is meant, whatever that is at the time
    cdef object reads  # the places where the code takes an attribute of it that it does not call

    def __init__(self, cell, reads):
        self.value, self.is_cell, self.reads = cell, True, reads

    cdef object resolved(self):
        if not self.is_cell:
            return self.value
        value = content_of(self.value)
        if value is MISSING:
            raise NameError("cannot access a free variable that is not associated with a value")
        cdef Session session = current_session()
        if session is not None and may_be_holder(value):
            search_holder(session, value)
        return value

    def __getattribute__(self, name):
        value = getattr(self.resolved(), name)
        return value if self.reads and current_place() in self.reads else new_path(value)

    def __call__(self, *args, **kwargs):
        cdef Session session = current_session()
        if session is None:
            return self.resolved()(*args, **kwargs)
        return dispatch(session, self.resolved(), args, kwargs)


cdef tuple current_place():
    frame = <object>current_frame()
    return id(frame.f_code), frame.f_lasti


cdef inline Path new_path(value):
    cdef Path path = Path.__new__(Path)
    path.value = value
    return path


def see(callee):
    """What code that was compiled again calls in place of `callee`."""
    kind = type(callee)
    if kind is MethodType and type(callee.__self__) is stand_in_type or current_session() is None:
        return callee
    if id(callee) not in rules and hooks.written_by(callee) == PASSES_THROUGH:
        return callee
    return new_path(callee)


cdef object look_up_global(namespace, name):
    """`__getitem__` of a rebound function's globals."""
    cdef dict real, uses
    cdef int use
    real, uses = namespace.sources
    value = real.get(name, MISSING)
    cdef bint is_builtin = value is MISSING
    if is_builtin:
        value = builtin_names[name]
    cdef Session session = current_session()
    found = uses.get(name)
    if session is None or found is None or current_globals() != <PyObject *>namespace:
        return value  # the last is for a library that reads an inner function's globals
    if type(found) is dict:  # it depends on the place
        found = (<dict>found).get(current_place(), FOR_IDENTITY)
    use = found
    if is_builtin:
        if name in ACTING_BUILTINS:
            has_side_effects(session)
        return new_path(value) if use == CALLED and id(value) in rules else value
    if can_stand_in_for(value):
        return stand_in_for_global(session, value, use)
    if may_be_holder(value):
        search_holder(session, value)
    return new_path(value) if use >= CALLED else value


cdef object dict_with_look_up():
    """Cython cannot derive a class from dict under the stable ABI."""
    cdef PyType_Slot slots[2]
    slots[0], slots[1] = PyType_Slot(Py_mp_subscript, <void *>look_up_global), PyType_Slot(0, NULL)
    cdef PyType_Spec spec = PyType_Spec(
        b"ufuncs._core.lazy.Globals", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, &slots[0]
    )
    return PyType_FromSpecWithBases(&spec, (dict,))


Globals = dict_with_look_up()
cdef frozenset ACTING_BUILTINS = frozenset(["print", "input", "open", "setattr", "delattr", "next"])


cdef int has_side_effects(Session session) except -1:
    """Notes that code which we cannot see may run, and may change anything that has a name."""
    cdef Lazy lazy
    session.has_side_effects = True
    if session.tape is not None and session.tape.may_raise():
        session.flush_locked()
    reachable, session.global_stand_ins = session.global_stand_ins, None
    for lazy in reachable or ():
        expose(lazy)
    return 0


cdef int expose(Lazy lazy) except -1:
    if not lazy.block.is_exposed:
        has_written_given = lazy.session.has_written_given
        lazy.real(True)
        lazy.block.is_exposed, lazy.session.has_written_given = True, has_written_given
    return 0


cdef object stand_in_for_global(Session session, array, int use):
    cdef Lazy lazy = session.stand_ins.get(id(array))
    if lazy is None:
        if use == FOR_IDENTITY or session.device is not None:
            return array
        lazy = stand_in_for_given(session, array)
        # A small table costs little to copy at each use.
        lazy.block.is_exposed |= lazy.block.nbytes() <= MOST_COPIED_BYTES or is_held(session, array)
    if session.has_side_effects:
        expose(lazy)
    elif not lazy.block.is_exposed:
        session.global_stand_ins = [*(session.global_stand_ins or ()), lazy]
    return lazy


@cython.final
cdef class Rebinding:
    """A copy of a function with other globals, and what must hold for it to stay a true copy.

    `copy` is None for a function that must be left alone, and `reason` then says why.
    """

    cdef object copy, reason
    cdef object code, defaults, keyword_defaults
    cdef tuple cells  # those that it shares with the original
    cdef tuple global_names
    cdef tuple attributes  # pairs of names: a global, and an attribute that is taken of it
    cdef object namespace
    cdef bint stores  # to an attribute or a cell

    def __init__(
        self, function, copy, cells=(), global_names=(), attributes=(), stores=False, reason=None
    ):
        self.attributes, self.namespace = tuple(attributes), function.__globals__
        self.copy, self.code, self.cells = copy, function.__code__, tuple(cells)
        self.defaults, self.keyword_defaults = function.__defaults__, function.__kwdefaults__
        self.global_names, self.stores, self.reason = tuple(global_names), stores, reason

    cdef bint is_true_to(self, function) except -1:
        return (
            function.__code__ is self.code and function.__defaults__ is self.defaults
            and function.__kwdefaults__ is self.keyword_defaults
        )

    cdef list surroundings(self):
        """The values that the function has besides its arguments and globals."""
        cdef list values = [content_of(cell) for cell in self.cells]
        if self.defaults is not None:
            values.extend(self.defaults)
        if self.keyword_defaults is not None:
            values.extend(self.keyword_defaults.values())
        return values


cpdef object content_of(cell):
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


cdef Rebinding rebinding_of(Session session, function, bint is_listed=False):
    cdef dict known = session.rebindings
    cdef Rebinding rebinding = known.get(function)
    if rebinding is None or not rebinding.is_true_to(function):
        if len(known) >= 512:
            known.clear()
        rebinding = known[function] = hooks.rebind(function, is_listed)
    return rebinding


cdef int search_attributes(Session session, Rebinding rebinding) except -1:
    """Modules and classes are too large to be searched, so only what the code names of them is."""
    for name, attribute in rebinding.attributes:
        owner = rebinding.namespace.get(name)
        if isinstance(owner, (type, ModuleType)):
            value = getattr(owner, attribute, None) if isinstance(owner, type) else vars(owner).get(attribute)
            if may_be_holder(value):
                search_holder(session, value)
    return 0


cdef object call_rebound(Session session, Rebinding rebinding, tuple args, dict kwargs):
    cdef bint has_arrays = False
    session.spent += A_DETOUR
    if rebinding.stores:
        has_side_effects(session)
    search_attributes(session, rebinding)
    for value in args:
        if may_be_holder(value) and not isinstance(value, (list, tuple, dict)):
            search_holder(session, value)
    if rebinding.cells or rebinding.defaults or rebinding.keyword_defaults:
        for value in rebinding.surroundings():
            if can_stand_in_for(value):
                has_arrays = True
            elif may_be_holder(value) or type(value) is FunctionType:
                search_holder(session, value)
    copy = rebinding.copy
    if has_arrays:
        copy = hooks.with_stand_ins(copy, functools.partial(stand_in_for_surrounding, session))
    session.depth += 1
    try:
        result = copy(*args, **kwargs) if kwargs else copy(*args)
    finally:
        session.depth -= 1
    if type(result) is ndarray and references_to(<PyObject *>result) == 1 and session.is_current():
        return regained(session, <PyObject *>result, args)
    return result


cdef object regained(Session session, PyObject *result, tuple args):
    """A stand-in for a helper's real result, which came from code that we did not see.

    If that code called np.asarray on an argument, NumPy made a view through the buffer protocol.
    """
    cdef list pairs = []
    cdef PyObject *base = cnp.PyArray_BASE(<cnp.ndarray>result)
    for x in args:
        if type(x) is stand_in_type and (<Lazy>x).block is not None:
            if (<Lazy>x).session is session and (<Lazy>x).block.array is not None:
                pairs += x, None
    view = wrapped(session, result, pairs, 1)
    if base != NULL and type(<object>base) is memoryview and type(view) is stand_in_type:
        for x in pairs[::2]:
            if is_same_view(x, view) and not (<Lazy>x).is_memmap:
                return x
    return view


def stand_in_for_surrounding(Session session, value, bint is_replaced):
    """For an array in a closure or a default. If the function keeps the real one, we must know."""
    if not can_stand_in_for(value):
        return value
    if is_replaced:
        return stand_in_for_global(session, value, AS_VALUE)
    hold(session, value)
    return value


cdef object dispatch(Session session, function, tuple args, dict kwargs):
    """Makes a call that a rebound function asked for."""
    cdef Rule rule = rules.get(id(function))
    kind = type(function)
    cdef Rebinding rebinding
    if rule is not None:
        return rule.call(session, args, kwargs)
    if kind is ufunc_type:
        if len(args) == (<UFunc *>function).nin and not kwargs:
            return call_ufunc(session, function, "__call__", args, None)
        if finds_stand_in(args, 0) or finds_stand_in(kwargs, 0):
            return function(*args, **kwargs)  # NumPy puts the arguments in order, and calls us
        return call_plainly(session, function, args, kwargs, ONLY_OUT)
    if kind is FunctionType and session.depth >= DEEPEST_REBOUND:
        session.reason = "it lies too deep among calls"  # ours take stack, which Python's do not
    elif kind is FunctionType:
        rebinding = rebinding_of(session, function)
        if rebinding.copy is not None:
            return call_rebound(session, rebinding, args, kwargs)
        session.reason = rebinding.reason
    elif kind is MethodType:
        if type(function.__func__) is FunctionType or isinstance(function.__func__, Dispatcher):
            return dispatch(session, function.__func__, (function.__self__, *args), kwargs)
    elif kind is partial_type:
        kwargs = {**function.keywords, **(kwargs or {})}
        return dispatch(session, function.func, function.args + args, kwargs)
    elif isinstance(function, Dispatcher):
        return dispatch(session, (<Dispatcher>function).function, args, kwargs)
    elif kind is Rule or kind is Path:
        return function(*args, **kwargs) if kwargs else function(*args)
    elif callable(function) and type(kind.__call__) is FunctionType:
        return dispatch(session, kind.__call__, (function, *args), kwargs)
    cdef int written = hooks.written_by(function)
    if written == PASSES_THROUGH:  # it does nothing to an array but through the array's own methods
        return function(*args, **kwargs) if kwargs else function(*args)
    if written == EVERY_ARGUMENT:
        has_side_effects(session)
    return call_plainly(session, function, args, kwargs, written)


WRITES_ANY, TAKES_STAND_INS = EVERY_ARGUMENT, PASSES_THROUGH
