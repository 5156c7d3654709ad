# Noting one call, or finding that NumPy must make it.

cdef enum:
    MOST_COPIED_BYTES = 1 << 16  # of an operand that may change unseen

cdef object DECLINED = NotImplemented


cdef inline object decline(Session session, str reason):
    session.reason = reason
    return DECLINED


cdef object admitted(Session session, x, bint is_output):
    """An operand as a stand-in of this session or as a scalar, or else DECLINED."""
    cdef Lazy lazy
    if isinstance(x, Lazy):
        lazy = <Lazy>x
        if lazy.session is session:
            return lazy
        x = lazy.real(False)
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


cdef int kind_of(x, Session session) except -2:
    """-1 if it must be admitted first."""
    cdef int code
    kind = type(x)
    if kind is stand_in_type:
        if (<Lazy>x).session is not session:
            return -1
        (<Lazy>x).refresh()
        return (<Lazy>x).code
    if kind is int:
        return PYTHON_INT
    if kind is float:
        return PYTHON_FLOAT
    if kind is bool:
        return PYTHON_BOOL
    if cnp.PyArray_CheckScalar(x) and not cnp.PyArray_Check(x):
        dtype = cnp.PyArray_DescrFromScalar(x)
        code = code_of(dtype)
        return SCALAR + code if code >= 0 and kind is (<object>dtype).type else -1
    return -1


def signature_for(Operation operation not None, tuple operands not None):
    """For operands that are selections or numbers. None if the call could not be noted."""
    cdef uint16_t kinds[MOST_ARGUMENTS]
    cdef uint64_t bits
    cdef int i, kind
    if len(operands) + 8 > MOST_ARGUMENTS:
        return None
    for i, x in enumerate(operands):
        kind = (<Lazy>x).code if isinstance(x, Lazy) else kind_of(x, None)
        if kind < 0:
            return None
        kinds[i] = kind
    cdef Signature signature = signature_of(operation, kinds, operands, ())
    if signature.reason is not None or signature.minds_broadcasting & 1:
        return None
    for i, x in enumerate(operands):
        if kinds[i] >= SCALAR and not convert(x, kinds[i], signature.dtypes[i], &bits):
            return None
    return signature


cdef object note(Session session, Operation operation, tuple operands, tuple outs, Lazy reused):
    """The stand-ins for the results, or DECLINED. With `outs`, those are written and returned.

    NumPy would write the result over `reused`, so the result is laid out as that is.
    """
    cdef uint16_t kinds[MOST_ARGUMENTS]
    cdef int i, kind, nin = len(operands)
    if not session.is_current():
        return DECLINED
    if nin + max(len(outs), 8) > MOST_ARGUMENTS:
        return decline(session, "it has too many operands")
    cdef tuple arguments = operands + outs if outs else operands
    for i in range(len(arguments)):
        x = arguments[i]
        if type(x) is stand_in_type and (<Lazy>x).selection is not None:
            if (<Lazy>x).session is session:
                result = hooks.select_call(operation, operands, outs)
                if result is not DECLINED:
                    return result
        kind = kind_of(x, session)
        if kind < 0:
            x = admitted(session, x, i >= nin)
            kind = kind_of(x, session)
            arguments = arguments[:i] + (x,) + arguments[i + 1:]
        if kind < 0 or (i >= nin and kind >= SCALAR):
            return decline(session, "an operand is not an array or number that the engine knows")
        kinds[i] = kind + OUTPUT * (i >= nin)
    x = None
    session.acquire()
    try:
        session.catch_up()
        result = note_admitted(session, operation, arguments, nin, kinds, reused)
    finally:
        session.release()
    if not outs or result is DECLINED:
        return result
    return outs[0] if len(outs) == 1 else outs


cdef bint find_shape(
    Layout *result, Operation operation, tuple arguments, int nin, const uint16_t *kinds
) except -1:
    """False where NumPy would raise."""
    cdef int i
    result.ndim = 0
    for i in range(operation.takes_table, len(arguments) - operation.folds):
        if kinds[i] < SCALAR or i >= nin:
            if not broadcast_with(result, &(<Lazy>arguments[i]).layout):
                return False
    for i in range(nin, len(arguments) - operation.folds):
        if not same_shape(result, &(<Lazy>arguments[i]).layout):
            return False
    return count_elements(result)


cdef str fault_of_layouts(
    Signature signature, tuple arguments, const uint16_t *kinds, const Layout *result
):
    """Why NumPy's answer would depend on how these arrays lie, or None."""
    cdef Lazy x, other
    cdef int i, k
    for i in range(len(arguments)):
        if SCALAR <= kinds[i] and i < signature.nin:
            continue
        x = <Lazy>arguments[i]
        if signature.minds_direction and runs_backwards(&x.layout):
            return "NumPy rounds otherwise on a reversed array"
        if signature.minds_broadcasting >> i & 1 and is_broadcast_to(&x.layout, result):
            return "NumPy's answer depends on how an operand is broadcast"
        if i < signature.nin:
            continue
        if not x.is_writeable or signature.rejects:
            return "it may raise an exception"
        if not has_distinct_elements(&x.layout, signature.itemsizes[i]):
            return "elements of its output overlap"
        for k in range(i):
            if kinds[k] < SCALAR or k >= signature.nin:
                other = <Lazy>arguments[k]
                if other.block is not x.block:
                    if x.block.array is not None and other.block.array is not None:
                        if arrays_overlap(x.block.array, other.block.array):
                            return "its output overlaps another array"
                elif k >= signature.nin:
                    return "its outputs share memory"
                elif signature.operation.is_assignment and result.ndim == 1:
                    # Only here does NumPy not copy an operand that overlaps the output.
                    if other.layout.strides[0] * x.layout.strides[0] > 0:
                        if other.layout.strides[0] != x.layout.strides[0] or other.code != x.code:
                            return "its output overlaps its operand"
    return None


cdef int muted_errors(Session session, Signature signature, list strict) except -2:
    """-1 if the call must be made now, since the function can tell when its errors arise.

    If an error would be an exception, but that may come late, its errstate is put in `strict`.
    """
    cdef Policy policy = current_policy()
    cdef int heeded = signature.errors & ~policy.muted
    if not heeded:
        return policy.muted
    if heeded & policy.handled:
        return -1
    if policy.filters is not session.filters or policy.first_filter is not session.first_filter:
        return -1
    if heeded & policy.raised:
        if session.has_side_effects or hooks.is_within_handler(session.caller):
            return -1
        strict.append(policy.state or hooks.default_errstate)
        return policy.muted | IS_STRICT
    return policy.muted


cdef void lay_out(
    Layout *result, Operation operation, tuple arguments, int nin, const uint16_t *kinds,
    int *inner_first,
) noexcept:
    """Finds the order of a new result's axes."""
    cdef const Layout *layouts[MOST_ARGUMENTS]
    cdef Lazy x
    cdef int i, count = 0
    cdef bint all_in_c = True, all_in_f = True
    if result.ndim == 1 or operation.order == C_ORDER or operation.order == F_ORDER:
        plain_order(inner_first, result.ndim, operation.order)
        return
    for i in range(operation.takes_table, nin):
        if kinds[i] < SCALAR:
            x = <Lazy>arguments[i]
            if operation.order == KEPT:
                kept_order(inner_first, &x.layout, x.itemsize)
                return
            layouts[count] = &x.layout
            count += 1
            all_in_c = all_in_c and is_contiguous(&x.layout, x.itemsize, C_ORDER)
            all_in_f = (
                all_in_f and same_shape(&x.layout, result)
                and is_contiguous(&x.layout, x.itemsize, F_ORDER)
            )
    if all_in_c or all_in_f:
        plain_order(inner_first, result.ndim, C_ORDER if all_in_c else F_ORDER)
    else:
        iterated_order(inner_first, layouts, count, result.ndim)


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


cdef bint must_run_first(
    Tape tape, tuple arguments, int nin, const uint16_t *kinds, strict_errstate, bint is_urgent,
    bint doubts,
) except -1:
    """Whether the calls that wait cannot share a tape with one on these arguments."""
    cdef Block block
    cdef int i
    if tape.length == LONGEST_TAPE or tape.copied_bytes > MOST_ABANDONED_BYTES:
        return True
    if tape.writes_real_memory and (is_urgent or doubts or strict_errstate is not None):
        return True  # such a tape may have to run again
    if strict_errstate is not None and tape.strict_errstate is not None:
        if tape.strict_errstate is not strict_errstate:
            return True
    for i in range(len(arguments)):
        if kinds[i] < SCALAR or i >= nin:
            block = (<Lazy>arguments[i]).block
            if block.array is None:
                continue
            if i < nin and tape.has_writes_to(block.array, block):
                return True
            if i >= nin and (tape.has_alias_of(block) or (is_urgent and tape.holds(block))):
                return True
    return False


cdef object note_admitted(
    Session session, Operation operation, tuple arguments, int nin, const uint16_t *kinds,
    Lazy reused,
):
    cdef Layout result
    cdef uint64_t bits[MOST_ARGUMENTS]
    cdef int inner_first[MOST_AXES]
    cdef int i, muted = 0
    cdef bint has_outs = len(arguments) > nin, is_urgent = False
    cdef npy_intp copied_bytes = 0
    cdef Lazy x
    if not find_shape(&result, operation, arguments, nin, kinds):
        return decline(session, "its shapes do not match")
    if not session.takes(&result, least_size):
        return decline(session, None)
    if session.device is not None and not any([is_on_device(x_) for x_ in arguments]):
        return decline(session, None)
    cdef Signature signature = signature_of(operation, kinds, arguments[:nin], arguments[nin:])
    if signature.reason is not None:
        return decline(session, signature.reason)
    if has_outs or signature.minds_direction or signature.minds_broadcasting:
        fault = fault_of_layouts(signature, arguments, kinds, &result)
        if fault is not None:
            return decline(session, fault)
    for i in range(nin):
        if kinds[i] < SCALAR:
            continue
        if not convert(arguments[i], kinds[i], signature.dtypes[i], bits + i):
            return decline(session, "a number is out of range")
    strict_errstate = None
    if signature.divides_by_number and arguments[1] != 0 and arguments[1] != -1:
        muted = FLOAT_ERRORS  # it has none
    elif signature.errors:
        strict = []
        muted = muted_errors(session, signature, strict)
        if muted < 0:
            return decline(session, "the function handles its floating-point errors")
        if strict:
            strict_errstate = strict[0]
    if session.device is not None:
        plain_order(inner_first, result.ndim, C_ORDER)
    elif not has_outs:
        lay_out(&result, operation, arguments, nin, kinds, inner_first)
        if reused is not None and reused.code == signature.codes[nin]:
            if same_shape(&reused.layout, &result):
                order_by_strides(inner_first, &reused.layout)

    for i in range(len(arguments)):
        if kinds[i] < SCALAR or i >= nin:
            x = <Lazy>arguments[i]
            if i >= nin and session.selections is not None:
                gather_selections(session, x.block)
            if i >= nin and not x.block.is_own:
                session.has_written_given = True
            if x.block.is_private() and (i >= nin or not is_small_part(x, &result)):
                continue
            if x.block.is_private():
                copied_bytes += x.layout.size * x.itemsize
                arguments = arguments[:i] + (kept_as_it_is(session, x),) + arguments[i + 1:]
            elif has_outs and (i >= nin or x.block is (<Lazy>arguments[nin]).block):
                is_urgent = True
            elif x.layout.size * x.itemsize > MOST_COPIED_BYTES or x.block.array is None:
                is_urgent = True
            else:
                copied_bytes += x.layout.size * x.itemsize
                arguments = arguments[:i] + (kept_as_it_is(session, x),) + arguments[i + 1:]
    x = None
    if session.tape is not None and must_run_first(
        session.tape, arguments, nin, kinds, strict_errstate, is_urgent, signature.doubts
    ):
        session.flush()
    if session.tape is None:
        session.tape = new_tape()

    cdef Tape tape = session.tape
    cdef bint had_real_writes = tape.writes_real_memory
    tape.start_call(signature, muted)
    tape.copied_bytes += copied_bytes
    tape.is_flat = tape.is_flat and not (operation.takes_table or operation.folds)
    if strict_errstate is not None:
        tape.strict_errstate = strict_errstate
    if session.observer is not None:
        tape.places = [*(tape.places or ()), session.observer.place()]
    for i in range(nin):
        if kinds[i] >= SCALAR:
            tape.add_number(arguments[i], bits[i])
        else:
            x = <Lazy>arguments[i]
            tape.add_view(x.block, &x.layout, signature.itemsizes[i])
    results = None if signature.nout == 1 else []
    for i in range(nin, nin + signature.nout):
        if has_outs:
            x = <Lazy>arguments[i]
            tape.writes_real_memory |= x.block.array is not None
        else:
            pack(&result, inner_first, signature.itemsizes[i])
            x = new_stand_in(session, new_block(signature.dtypes[i], &result), signature.codes[i])
        tape.add_view(x.block, &x.layout, signature.itemsizes[i])
        x.block.is_written = True
        if results is not None:
            results.append(x)
    session.spent += A_NOTE
    arguments = None  # so that copied operands are not taken for live

    if is_urgent or (signature.rejects and not session.plans.cannot_reject(tape)):
        tape = None
        if had_real_writes:
            session.flush()
        else:
            session.flush_sparing_operands()
        if session.last_signals & UF_REJECTED:
            return decline(session, "it raises an exception")
    elif tape.may_need_replay() and tape.writes_real_memory:
        session.must_flush = True  # no later write may come before the replay
    return x if results is None else tuple(results)
