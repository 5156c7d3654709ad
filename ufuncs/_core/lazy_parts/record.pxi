# Whether standing in pays for one function, on arrays of about one size.
#
# Where the estimates promise a clear gain, that settles it. Otherwise a few calls are timed each way,
# and the quicker way is kept for ever more calls before they are timed again. Both ways give the
# same outcome, so threads may race here, and a poor choice costs only time.

cdef enum:
    SIZE_CLASSES = 64
    TRIALS = 3  # of each way
    SHORTEST_RUN = 64  # calls between trials
    LONGEST_RUN = 1 << 14
    LEAST_UNTRIED = 1 << 21  # elements, from which a plain trial's temporaries might not fit

cdef enum Way:
    TIMED_FUSED
    TIMED_PLAIN
    FUSED
    PLAIN

cdef struct Record:
    Way way  # for the next `calls_left` calls
    int calls_left, run, trials
    bint was_timed  # so `way` does not rest on estimates
    double least[2]  # of each way's seconds for an element, in these trials


cdef inline Record *record_for(Record *records, npy_intp size) noexcept:
    while size > 1:
        records, size = records + 1, size >> 1
    return records


cdef inline Way next_way(Record *record) noexcept:
    """The trials start with two fused calls, since a function may take another path next time."""
    if record.calls_left > 0:
        record.calls_left -= 1
        return record.way
    return TIMED_PLAIN if 2 <= record.trials < 2 + TRIALS else TIMED_FUSED


cdef inline bint gains_clearly(Session session, double seconds) noexcept:
    """The gain must outweigh both the cost of noting, and what a poor plan might lose."""
    return session.saved >= 3 * session.spent + seconds * 1e9 / 2


cdef void learn(Record *record, Session session, double seconds, npy_intp size) noexcept:
    """From a timed call. A plain one has no session."""
    cdef Way way = TIMED_PLAIN if session is None else TIMED_FUSED
    cdef double at_risk = seconds if size < LEAST_UNTRIED else 0
    if way == TIMED_FUSED and record.trials < 2 and gains_clearly(session, at_risk):
        record.way, record.calls_left, record.trials = FUSED, LONGEST_RUN, 0
        record.was_timed = False
        return
    if record.trials in (0, 2) or seconds / size < record.least[<int>way]:
        record.least[<int>way] = seconds / size
    record.trials += 1
    if record.trials < 2 * TRIALS + 1:
        return
    way = FUSED if record.least[<int>TIMED_FUSED] < record.least[<int>TIMED_PLAIN] else PLAIN
    record.run = min(4 * record.run, LONGEST_RUN) if way == record.way else 0
    record.calls_left = record.run = max(record.run, SHORTEST_RUN)
    record.way, record.trials, record.was_timed = way, 0, True
