# Noting one call, or finding that NumPy must make it.

cdef enum:
    MOST_COPIED_BYTES = 1 << 16  # of an operand that may change unseen
    MOST_RESULTS = 8

cdef object DECLINED = NotImplemented


cdef inline object decline(Session session, str reason):
    session.reason = reason
    return DECLINED


cdef object admitted(Session session, x, bint is_output):
    """An operand as a scalar or as a stand-in that `session` owns, or else DECLINED."""
    if isinstance(x, Lazy):
        if (<Lazy>x).session is session:
            return x
        x = (<Lazy>x).real(False)
    elif not is_output and (type(x) is list or type(x) is tuple):
        x = hooks.as_array(x)
    if type(x) is device_type and session.device is not None:
        is_new = id(x) not in session.stand_ins
        x = stand_in_for_resident(session, x)
        if is_new and isinstance(x, Lazy):
            (<Lazy>x).block.is_exposed = True
        return x
    if type(x) is ndarray and not is_output and cnp.PyArray_NDIM(<cnp.ndarray>x) == 0:
        return x[()] if code_of(x.dtype) >= 0 else DECLINED
    if not can_stand_in_for(x):
        return DECLINED
    cdef Block block = block_of(x)
    block.is_exposed = True
    return stand_in_for_block(session, block, type(x))


def signature_for(Operation operation not None, tuple operands not None):
    """For operands that are selections or numbers. None if the call could not be noted."""
    cdef Call call
    cdef int i, kind
    if not fill(&call, operands, ()):
        return None
    for i, x in enumerate(operands):
        kind = (<Lazy>x).code if isinstance(x, Lazy) else kind_of(<PyObject *>x, None)
        if kind < 0:
            return None
        call.kinds[i] = kind
    cdef Signature signature = signature_of(operation, &call)
    return signature if signature.reason is None and convert_numbers(&call, signature) else None


cdef bint fill(Call *call, tuple operands, tuple outs) except -1:
    cdef int i
    call.nin = len(operands)
    call.count = call.nin + len(outs)
    if call.count + MOST_RESULTS > MOST_ARGUMENTS:
        return False
    for i in range(call.nin):
        call.items[i] = PyTuple_GetItem(operands, i)
    for i in range(call.nin, call.count):
        call.items[i] = PyTuple_GetItem(outs, i - call.nin)
    return True


cdef object note_tuples(Session session, Operation operation, tuple operands, tuple outs):
    cdef Call call
    if not fill(&call, operands, outs):
        return decline(session, "it has too many operands")
    return note(session, operation, &call, NULL)


cdef object note(Session session, Operation operation, Call *call, PyObject *reused):
    """The stand-ins for the results, or DECLINED. If the call has outputs, those are returned.

    NumPy would write the result over `reused`, so the result is laid out as that is.
    """
    if not session.is_current():
        return DECLINED
    cdef int i, kind
    cdef list held = None  # what takes the place of the caller's objects
    outs = None
    if call.count > call.nin:
        outs = <object>call.items[call.nin]
        if call.count > call.nin + 1:
            outs = items_of(call, call.nin, call.count)
    if session.selections is not None and has_selection(session, call):
        result = hooks.select_call(
            operation, items_of(call, 0, call.nin), items_of(call, call.nin, call.count)
        )
        if result is not DECLINED:
            return result
    for i in range(call.count):
        kind = kind_of(call.items[i], session)
        if kind < 0:
            held = [held, admitted(session, <object>call.items[i], i >= call.nin)]
            call.items[i] = PyList_GetItem(held, 1)
            kind = kind_of(call.items[i], session)
        if kind < 0 or (i >= call.nin and kind >= SCALAR):
            return decline(session, "an operand is not an array or number that the engine knows")
        call.kinds[i] = kind + OUTPUT * (i >= call.nin)
    session.acquire()
    try:
        session.catch_up()
        result = note_admitted(session, operation, call, reused)
    finally:
        session.release()
    return result if outs is None or result is DECLINED else outs


cdef bint has_selection(Session session, const Call *call) noexcept:
    cdef int i
    for i in range(call.count):
        if type_of(call.items[i]) == <PyObject *>stand_in_type:
            if (<Lazy>call.items[i]).selection is not None:
                return (<Lazy>call.items[i]).session is session
    return False


cdef inline bint may_raise_late(Session session) except -1:
    """Whether no one could tell an exception that is raised now from one that is raised later."""
    return not (session.has_side_effects or hooks.is_within_handler(session.caller))


cdef int muted_errors(Session session, Signature signature, const Call *call) except -2:
    """-1 if the call must be made now, since the function can tell when its errors arise.

    IS_STRICT is among the bits if an error would be an exception, but that may come late.
    """
    if not signature.errors:
        return 0
    cdef uint64_t minus_one = 0
    if signature.divides_by_number:
        memset(&minus_one, 0xFF, signature.itemsizes[1])
        if call.bits[1] != 0 and call.bits[1] != minus_one:
            return FLOAT_ERRORS  # it has none
    cdef Policy policy = current_policy()
    cdef int heeded = signature.errors & ~policy.muted
    if not heeded:
        return policy.muted
    if heeded & policy.handled:
        return -1
    if policy.filters is not session.filters or policy.first_filter is not session.first_filter:
        return -1
    if heeded & policy.raised:
        return policy.muted | IS_STRICT if may_raise_late(session) else -1
    return policy.muted


cdef Lazy kept_as_it_is(Session session, Lazy x):
    """A copy of a small operand, which the function may change before its values are read."""
    cdef Block block = block_of(cnp.PyArray_NewCopy(x.real(False), cnp.NPY_KEEPORDER))
    block.adopt(block.array)
    block.is_own = True
    session.spent += A_DETOUR
    return stand_in_for_block(session, block, ndarray)


cdef inline bint is_small_part(Lazy x, const Layout *result) noexcept:
    """Whether it is a row or the like of a real array, and is about to be broadcast.

    A copy of it costs little, and leaves the array free to be written in the same pass. It also
    gives a loop over the rows the same plan in every turn.
    """
    return (
        x.block.array is not None and 32 * x.layout.size <= min(result.size, x.block.layout.size)
        and x.layout.size * x.itemsize <= MOST_COPIED_BYTES
    )


cdef enum Timing:
    MAY_WAIT
    NEEDS_COPY
    IS_URGENT


cdef inline Timing timing_of(const Call *call, int i) noexcept:
    """What an array demands, if code that we cannot see may use it before the tape runs."""
    cdef bint is_output = i >= call.nin
    if (<Block>block_at(call, i)).is_private():
        return <Timing>(not is_output and is_small_part(<Lazy>call.items[i], &call.result))
    if is_output or (call.count > call.nin and block_at(call, i) == block_at(call, call.nin)):
        return IS_URGENT
    if layout_of(call, i).size * (<Lazy>call.items[i]).itemsize > MOST_COPIED_BYTES:
        return IS_URGENT
    return IS_URGENT if (<Block>block_at(call, i)).array is None else NEEDS_COPY


cdef bint must_run_first(
    Tape tape, const Call *call, strict_errstate, bint is_urgent, bint doubts
) except -1:
    """Whether the calls that wait cannot share a tape with this one."""
    cdef PyObject *block
    cdef int i
    if tape.length == LONGEST_TAPE or tape.copied_bytes > MOST_ABANDONED_BYTES:
        return True
    if tape.writes_real_memory and (is_urgent or doubts or strict_errstate is not None):
        return True  # such a tape may have to run again
    if strict_errstate is not None and tape.has_warnings:
        return True  # a device could not tell those from the errors that raise
    if strict_errstate is not None and tape.strict_errstate is not None:
        if tape.strict_errstate is not strict_errstate:
            return True
    for i in range(call.count):
        block = block_at(call, i) if is_array(call, i) else NULL
        if block == NULL or (<Block>block).array is None:
            continue
        if i < call.nin and tape.has_writes_beside(<Block>block):
            return True
        if i >= call.nin and tape.has_alias_of(<Block>block):
            return True
        if i >= call.nin and is_urgent and tape.holds(<Block>block):
            return True
    return False


cdef object note_admitted(Session session, Operation operation, Call *call, PyObject *reused):
    """Makes sure that the call can wait, and how long."""
    cdef int inner_first[MOST_AXES]
    cdef int i, nin = call.nin
    cdef bint has_outs = call.count > nin
    if not find_shape(call, operation):
        return decline(session, "its shapes do not match")
    if not session.takes(&call.result, least_size):
        return decline(session, None)
    if session.device is not None and not any(map(is_on_device, items_of(call, 0, call.count))):
        return decline(session, None)
    cdef Signature signature = signature_of(operation, call)
    if signature.reason is not None:
        return decline(session, signature.reason)
    if has_outs or signature.minds_direction or signature.minds_broadcasting:
        fault = fault_of_layouts(call, signature)
        if fault is not None:
            return decline(session, fault)
    if not convert_numbers(call, signature):
        return decline(session, "a number is out of range")
    cdef int muted = muted_errors(session, signature, call)
    if muted < 0:
        return decline(session, "the function handles its floating-point errors")
    if session.device is not None:
        plain_order(inner_first, call.result.ndim, C_ORDER)
    elif reused != NULL and (<Lazy>reused).code == signature.codes[nin] and same_shape(
        &(<Lazy>reused).layout, &call.result
    ):
        order_by_strides(inner_first, &(<Lazy>reused).layout)
    elif not has_outs:
        lay_out(call, operation, inner_first)

    cdef bint is_urgent = False
    cdef npy_intp copied_bytes = 0
    cdef Timing timing
    cdef list copies = None
    for i in range(call.count):
        if not is_array(call, i):
            continue
        if i >= nin and session.selections is not None:
            gather_selections(session, <Block>block_at(call, i))
        session.has_written_given |= i >= nin and not (<Block>block_at(call, i)).is_own
        timing = timing_of(call, i)
        is_urgent |= timing == IS_URGENT
        if timing == NEEDS_COPY:
            copied_bytes += layout_of(call, i).size * signature.itemsizes[i]
            copies = [copies, kept_as_it_is(session, <Lazy>call.items[i])]
            call.items[i] = PyList_GetItem(copies, 1)
    strict_errstate = get_errstate() if muted & IS_STRICT else None
    if session.tape is not None and must_run_first(
        session.tape, call, strict_errstate, is_urgent, signature.doubts
    ):
        session.flush()
    if session.tape is None:
        session.start_tape()
    cdef bint had_real_writes = session.tape.writes_real_memory, may_wait
    session.tape.copied_bytes += copied_bytes
    if strict_errstate is not None:
        session.tape.strict_errstate = strict_errstate
    elif session.device is not None and signature.errors & ~muted:
        session.tape.has_warnings = True
    result = append(session, session.tape, signature, call, muted, inner_first)
    copies = None  # so that they are not taken for live

    if is_urgent or (signature.rejects and not session.plans.cannot_reject(session.tape)):
        may_wait = signature.overflows and not is_urgent and session.device is None
        if had_real_writes:
            session.flush()
        elif may_wait and may_raise_late(session):
            session.tape.leave_last_call_unchecked()
            return result
        else:
            session.flush_sparing_operands()
        if session.last_signals & UF_REJECTED:
            return decline(session, "it raises an exception")
    elif session.tape.may_need_replay() and session.tape.writes_real_memory:
        session.must_flush = True  # no later write may come before the replay
    return result


cdef object append(
    Session session, Tape tape, Signature signature, Call *call, int muted, const int *inner_first
):
    """Puts a call on the tape. Returns the stand-ins for its new results, if it makes any."""
    cdef int i
    session.spent, session.reason = session.spent + A_NOTE, None
    if session.observer is not None:
        tape.places = [*(tape.places or ()), session.observer.place()]
    tape.start_call(signature, muted)
    for i in range(call.count):
        if not is_array(call, i):
            tape.add_number(<object>call.items[i], call.bits[i])
            continue
        tape.add_view(<Block>block_at(call, i), layout_of(call, i), signature.itemsizes[i])
        if i >= call.nin:
            (<Block>block_at(call, i)).is_written = True
            tape.writes_real_memory |= (<Block>block_at(call, i)).array is not None
    if call.count > call.nin:
        return None
    if signature.nout == 1:
        return new_result(session, tape, signature, &call.result, call.nin, inner_first)
    return tuple([
        new_result(session, tape, signature, &call.result, i, inner_first)
        for i in range(call.nin, call.nin + signature.nout)
    ])


cdef inline Lazy new_result(
    Session session, Tape tape, Signature signature, Layout *layout, int i, const int *inner_first
):
    pack(layout, inner_first, signature.itemsizes[i])
    cdef Block block = new_block(<object>signature.descrs[i], layout)
    tape.add_view(block, layout, signature.itemsizes[i])
    block.is_written = True
    return new_stand_in(session, block, signature.codes[i])
