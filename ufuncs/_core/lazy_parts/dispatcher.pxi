# The call of a fused function, from its arguments to its result.

cdef bint is_enabled = True


def set_enabled(bint enabled):
    global is_enabled
    is_enabled = enabled


cdef class Dispatcher:
    cdef object function
    cdef str name
    cdef readonly Plans _plans
    cdef dict rebindings
    cdef object device
    cdef public str _plain_reason  # why it runs plainly for good, once that is known
    cdef Record records[SIZE_CLASSES]

    def __init__(self, function, str name, planner):
        self.function, self.name, self.rebindings = function, name, {}
        self._plans = Plans(planner)

    def __call__(self, /, *args, **kwargs):
        cdef npy_intp size = largest_array(args, 0)
        if kwargs:
            size = max(size, largest_array(kwargs, 0))
        cdef Session session
        if size == HAS_STAND_IN:
            session = current_session()
            if session is not None:
                return dispatch(session, self.function, args, kwargs)
        elif size == IS_ON_DEVICE and is_enabled:
            return self.call_in(self.new_session(size), args, kwargs)
        elif size >= least_size and is_enabled and self._plain_reason is None:
            return self.call_the_quicker_way(size, args, kwargs)
        return self.function(*args, **kwargs)

    cdef Session new_session(self, npy_intp size):
        cdef Session session = Session.__new__(Session)
        if size == IS_ON_DEVICE:
            if self.device is None:
                self.device = device_runner(self.name)
            session.device = self.device
        return session

    cdef object call_the_quicker_way(self, npy_intp size, tuple args, dict kwargs):
        cdef Record *record = record_for(self.records, size)
        cdef Way way = next_way(record)
        if way == PLAIN:
            return self.function(*args, **kwargs)
        cdef Session session = self.new_session(0) if way != TIMED_PLAIN else None
        cdef int plans_made = self._plans.made
        cdef double started = clock() if way != FUSED else 0
        if way == TIMED_PLAIN:
            result = self.function(*args, **kwargs)
        else:
            result = self.call_in(session, args, kwargs)
        if way == FUSED:
            record.calls_left *= gains_clearly(session, 0) or record.was_timed
        elif self._plans.made == plans_made:  # or else the next call will be quicker
            learn(record, session, <double>clock() - started, size)
        return result

    def _observed(self, observer, tuple args, dict kwargs):
        """One call for `explain`, which is fused even where that was found not to pay."""
        cdef npy_intp size = max(largest_array(args, 0), largest_array(kwargs, 0))
        cdef Session session = self.new_session(size)
        if not is_enabled:
            observer.ran_plainly("UFUNCS_FUSE is 0")
        elif self._plain_reason is not None:
            observer.ran_plainly(self._plain_reason)
        elif not least_size <= size < HAS_STAND_IN:
            observer.ran_plainly(f"no argument is an ndarray of {least_size} elements or more")
        else:
            session.observer = observer
            return self.call_in(session, args, kwargs)
        return self(*args, **kwargs)

    cdef int open(self, Session session, tuple args, dict kwargs) except -1:
        session.plans, session.rebindings, session.stand_ins = self._plans, self.rebindings, {}
        session.spent = A_SESSION
        session.filters = get_filters()
        session.first_filter = session.filters[0] if session.filters else None
        session.caller = <object>current_frame() if current_frame() != NULL else None
        for x in args:
            search_argument(session, x, 1)
        for x in kwargs.values():
            search_argument(session, x, 1)
        if type(self.function) is not FunctionType:
            return search_holder(session, self.function) if may_be_holder(self.function) else 0
        cdef Rebinding rebinding = rebinding_of(session, self.function)
        cdef dict names = self.function.__globals__ if rebinding.global_names else None
        for name in rebinding.global_names:
            x = names.get(name)
            if not can_stand_in_for(x) and may_be_holder(x):
                search_holder(session, x)
        return 0

    cdef object call_in(self, Session session, tuple args, dict kwargs):
        self.open(session, args, kwargs)
        cdef void *outer = PyThread_tss_get(current_key)
        cdef object outer_session = None if outer == NULL else <object>outer
        Py_INCREF(session)  # coroutines may leave in another order, so the thread owns its session
        PyThread_tss_set(current_key, <void *>session)
        Py_XDECREF(<PyObject *>outer)
        error = result = None
        try:
            try:
                result = dispatch(
                    session, self.function, tuple([with_stand_ins(session, x, 1) for x in args]),
                    {name: with_stand_ins(session, x, 1) for name, x in kwargs.items()},
                )
            except BaseException as raised:
                error = raised
            is_refused = error is not None and self.is_refusal(session, error)
            session.acquire()
            try:
                session.close()
            except BaseException as raised:
                error = raised  # it would have come first
            finally:
                session.release()
        finally:
            Py_XDECREF(<PyObject *>PyThread_tss_get(current_key))
            if outer != NULL:
                Py_INCREF(outer_session)
            PyThread_tss_set(current_key, outer)
            roots, session.stand_ins = session.searched, {}
            session.caller = session.searched = session.held = session.global_stand_ins = None

        if session.failure is None:
            result = real_result(result, 0)
            if session.containers is not None or stand_ins_left(session):
                roots = [args, kwargs, self.function, error, *(roots or {}).values()]
                result = self.restore(session, result, roots, error is not None)
        if error is not None and is_refused and session.failure is None:
            self._plain_reason = "compiled code that it calls does not take a stand-in"
            error = None
            return self.function(*args, **kwargs)
        if session.errors:
            session.report_errors(self.name)
        if error is None:
            return result
        try:
            raise error.args[0] if type(error) is Late else error
        finally:
            error = roots = None  # or they and their frames would form a cycle
            session.failure = session.failure and True

    cdef bint is_refusal(self, Session session, error) except -1:
        """Whether compiled code raised because it got a stand-in, and the call can be repeated."""
        if id(error) == session.plain_error or not hooks.is_refusal(error):
            return False
        if session.has_written_given:
            error.add_note("fuse gave this code a stand-in for an array; pass it np.asarray(x)")
            self._plain_reason = "compiled code that it calls does not take a stand-in"
        return not session.has_written_given

    cdef object restore(self, Session session, result, list roots, bint has_raised):
        """Puts real arrays wherever stand-ins outlive the call."""
        containers, session.containers = session.containers or [], None
        result, is_done = hooks.restore(result, containers, roots, session, has_raised)
        if not is_done:
            self._plain_reason = "it keeps an array where its stand-in is hard to replace"
        return result


cpdef Py_ssize_t stand_ins_left(Session session):
    return references_to(<PyObject *>session.token) - 1


def belongs_to(x, Session session not None):
    return isinstance(x, Lazy) and (<Lazy>x).session is session


cdef object real_result(x, int depth):
    """The commonest results, without a search."""
    if type(x) is stand_in_type:
        return (<Lazy>x).real(False) if (<Lazy>x).session.is_closed else x
    if type(x) is tuple and depth == 0 and len(<tuple>x) <= LONGEST_SEARCHED:
        if references_to(<PyObject *>x) == 1:
            return tuple([real_result(item, 1) for item in <tuple>x])
    return x
