# What `Code` demands of a schedule before it loads one, so that no kernel meets a bad one.


cdef int require(bint holds, str rule, part) except -1:
    if not holds:
        raise ValueError(f"the schedule breaks the rule that {rule}: {part}")
    return 0


cdef int check_schedule(schedule) except -1:
    """Its sequences must be tuples, since they are read again whenever the target changes."""
    cdef tuple places = schedule.places, stages = schedule.stages
    counts = schedule.nin, schedule.nout
    require(min(counts) >= 0 and sum(counts) <= MOST_OPERANDS, "operands are few", counts)
    require(sum(counts) <= len(places), "each operand has a place", counts)
    require(schedule.work >= 1, "work is positive", schedule.work)
    for number in <tuple?>schedule.uniform:
        require(0 <= number < schedule.nin, "only inputs are uniform", number)
    require(0 <= schedule.setup <= len(stages), "the setup is some of the stages", schedule.setup)
    for number, place in enumerate(places):
        kind, size, _ = place
        require(kind in PLACES and size in (1, 2, 4, 8), "a place has a kind and a size", place)
        require((kind == "operand") == (number < sum(counts)), "the operands come first", place)
    for stage in stages:
        require(stage.kind in STAGES, "a stage has a kind", stage)
        if stage.kind != "steps":
            check_call(schedule, stage)
            continue
        ends = len(stage.steps) and not is_shortcut(stage.steps[-1])
        require(ends and stage.steps[-1].op == "return", "a stage ends by returning", stage)
        check_steps(schedule, stage.steps, stage.lane_bytes)
    return 0


cdef place_at(schedule, number, bint is_written, part):
    cdef tuple places = schedule.places
    require(0 <= number < len(places), "a place exists", part)
    place = places[number]
    if is_written:
        is_writable = number >= schedule.nin and place.kind != "value"
        require(is_writable, "no input or constant is written", part)
    return place


cdef int check_call(schedule, stage) except -1:
    cdef tuple inputs = stage.inputs, outputs = stage.outputs
    require(len(inputs) + len(outputs) <= UF_CALL_OPERANDS, "a call has few operands", stage)
    places = [place_at(schedule, number, False, stage) for number in inputs]
    places += [place_at(schedule, number, True, stage) for number in outputs]
    require("strip" not in [place.kind for place in places], "a call takes whole blocks", stage)
    wanted = sizes = [place.size for place in places]
    if stage.kind == "loop":
        require(has_own_loop(stage.op, stage.type), "the loop exists", stage)
        counts = uf_operations[<int>CODES[stage.op]].nin, uf_operations[<int>CODES[stage.op]].nout
        wanted = [SIZES[stage.type]] * len(places)
    elif stage.kind == "numpy":
        require(isinstance(stage.ufunc, np.ufunc), "the loop exists", stage)
        require(stage.ufunc.signature is None, "the loop is elementwise", stage)
        nin, nout = stage.ufunc.nin, stage.ufunc.nout
        wanted = [NUMPY_SIZES.get(number) for number in stage.type_numbers]
        if stage.cosine is not None:
            is_pair = sine_beside(stage.cosine, stage.type_numbers) is stage.ufunc
            require(is_pair, "only a sine and its cosine share a call", stage)
            nout, wanted = 2, wanted + wanted[nin:]
        # A mask may follow the loop's inputs, and then a background for its only result.
        optional = [1, *wanted[nin:]] if nout == 1 else [1]
        extra = optional[: max(len(inputs) - nin, 0)]
        counts, wanted = (nin + len(extra), nout), wanted[:nin] + extra + wanted[nin:]
    else:
        require(0 <= stage.table < MOST_OPERANDS, "tables are few", stage)
        require("value" not in [place.kind for place in places], "a call takes whole blocks", stage)
        counts = 1, 1
    require((len(inputs), len(outputs)) == counts, "a call has its loop's operands", stage)
    return require(sizes == wanted, "a place is as wide as its values", stage)


cdef bint has_own_loop(op, type) except -1:
    if op in MOVES or op not in CODES or type not in SIZES:
        return False
    return kernels.loops[<int>CODES[op]][<int>TYPES[type]] != NULL


cdef int check_steps(schedule, tuple items, lane_bytes) except -1:
    for item in items:
        if not is_shortcut(item):
            check_step(schedule, item, lane_bytes)
            continue
        term, join, longhand = item
        require(len(longhand) > 0, "a shortcut stands for some steps", item)
        check_step(schedule, term, lane_bytes)
        if join is not None:
            check_step(schedule, join, lane_bytes)
        check_steps(schedule, longhand, lane_bytes)
    return 0


cdef int check_step(schedule, step, lane_bytes) except -1:
    cdef tuple operands
    op, lanes, operands, stored = step
    require(op in CODES, "the operation exists", step)
    require(SIZES.get(lanes, 0) == lane_bytes > 0, "a step has its stage's lane width", step)
    cdef bint is_move = op in MOVES
    cdef int count = 1 if is_move else uf_operations[<int>CODES[op]].nin
    require(len(operands) == count, "a step has its operation's operands", step)
    require(stored in SIZES if is_move else not stored, "only moves have a stored type", step)
    size = SIZES[stored] if is_move else lane_bytes
    for position, (origin, number, bits) in enumerate(operands):
        if is_move:
            origins = MOVE_ORIGINS[op]
        elif position == 1 and op in ("quotient_by", "remainder_by"):
            origins = ("divisor", "uniform divisor")
            all_ones = (<object>1 << 8 * size) - 1
            small = (0, 1, all_ones) if lanes[0] == "i" else (0, 1)
            is_small = origin == "divisor" and bits & all_ones in small
            require(not is_small, "a divisor is not 0, 1 or -1", step)
        else:
            origins = ("accumulator", "memory", "immediate", "uniform")
        require(origin in origins, "an operand's origin suits its step", step)
        if origin == "memory":
            check_memory(place_at(schedule, number, op == "store", step), step, size, lane_bytes)
            continue
        require(size == lane_bytes, "only memory has another width than the lanes", step)
        if origin in ("uniform", "uniform divisor"):
            kind, own_size, _ = place_at(schedule, number, False, step)
            is_known = kind == "uniform" or number in schedule.uniform
            require(is_known, "an immediate comes from an input or the setup", step)
            require(own_size == size, "a place is as wide as its values", step)
    return 0


cdef int check_memory(place, step, size, lane_bytes) except -1:
    """A step reads or writes elements of `size` bytes there."""
    kind, own_size, _ = place
    require(kind != "value", "a step takes a constant as an immediate", step)
    require(kind == "operand" or step.op != "prefetch", "only operands are prefetched", step)
    fits = size == (lane_bytes if kind == "strip" else own_size)
    return require(fits, "a place is as wide as its values", step)
