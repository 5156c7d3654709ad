# How a tape runs, and what a fused function remembers of the tapes that it has met.

cdef enum:
    MOST_PLANS = 128  # for each fused function
    LONGEST_PROOF = 8  # calls
    FREE_PLANS = 24  # made at first sight; later ones must earn the time that planning takes

    # Estimates in nanoseconds, for choosing between our way and NumPy's.
    PLANNING_A_PASS = 600_000
    PLANNING_A_CALL = 60_000
    A_NUMPY_CALL = 550
    BYTES_A_NANOSECOND = 64

cpdef enum Mode:
    KEEPS_INPUTS = 1  # the tape may run again, so no result takes over an input's memory
    CHECKS_FIRST = 2  # errors must be known before real memory is written


@cython.final
cdef class Step:
    """A pass over memory, or a call that NumPy makes.

    `calls` are the positions on the tape of what it computes. With no jobs NumPy makes the
    calls, as it does if there is a `reason` for that and no second thread would help.
    """

    cdef readonly tuple calls, jobs
    cdef tuple filled  # slots whose every element it writes, so that they need no zeros
    cdef tuple taken_over  # pairs of slots: a result, and the dead input whose memory it takes
    cdef tuple freed  # slots that no later step needs
    cdef readonly str reason
    cdef npy_intp size

    def __init__(self, calls, jobs, filled, taken_over, freed, str reason):
        self.calls, self.jobs, self.filled = tuple(calls), tuple(jobs), tuple(filled)
        self.taken_over, self.freed = tuple(taken_over), tuple(freed)
        self.reason, self.size = reason, sum([job.size for job in jobs])

    cdef bint is_left_to_numpy(self, Tape tape) except -1:
        if self.reason is None or not self.jobs:
            return not self.jobs
        cdef Job job = self.jobs[0]
        return job.code.threads_for(tape.flat_size() or job.size) == 1

    cdef int take_over(self, Tape tape) except -1:
        for slot, dead_slot in self.taken_over:
            hand_over(tape.block(dead_slot), tape.block(slot))
        return 0

    cdef int run(self, Tape tape) except -1:
        cdef Block block
        cdef int errors = 0
        self.take_over(tape)
        for slot in self.filled:
            block = tape.block(slot)
            if block.array is None:
                block.allocate(False)
        for job in self.jobs:
            errors |= (<Job>job).run(tape)
        return errors


cdef bint hand_over(Block dead, Block result) except -1:
    """Lets a result be written over an input that nothing else needs, if the two are alike."""
    if (
        result.array is None and type(dead.array) is ndarray and dead.dtype == result.dtype
        and dead.dtype.num == result.dtype.num and same_layout(&dead.layout, &result.layout)
        and cnp.PyArray_CHKFLAGS(dead.array, cnp.NPY_ARRAY_OWNDATA | cnp.NPY_ARRAY_WRITEABLE)
    ):
        result.adopt(dead.array)
        return True
    return False


@cython.final
cdef class Plan:
    """The steps for one tape. It holds while the numbers that it took as constants stay the same."""

    cdef tuple steps  # None if NumPy must make all the calls
    cdef readonly bytes bits, varying  # eight bytes, and one, for each number
    cdef readonly double saving  # the share of NumPy's time that it is expected to save
    cdef bint operands_survive  # those of the last call were used again, so they are worth storing

    def __init__(self, steps, bytes numbers, bytes varying, double saving):
        self.steps = None if steps is None else tuple(steps)
        self.bits, self.varying, self.saving = numbers, varying, saving

    cdef bint suits(self, const uint64_t *bits) noexcept:
        cdef const uint64_t *numbers = <uint64_t *>PyBytes_AsString(self.bits)
        cdef const char *varying = PyBytes_AsString(self.varying)
        cdef int i
        for i in range(len(self.varying)):
            if not varying[i] and memcmp(numbers + i, bits + i, sizeof(uint64_t)):
                return False
        return True


cpdef double rough_nanoseconds(int calls, double work) noexcept:
    """NumPy's time for calls that read and write `work` bytes."""
    return calls * <double>A_NUMPY_CALL + work / BYTES_A_NANOSECOND


cdef inline double numpy_nanoseconds(Tape tape) noexcept:
    return rough_nanoseconds(tape.length, tape.work)


@cython.final
cdef class Plans:
    cdef dict known  # by a tape's key: its plan, or the time that NumPy has spent on it
    cdef object planner
    cdef int free_plans, made

    def __init__(self, planner):
        self.known, self.planner, self.free_plans = {}, planner, FREE_PLANS

    def __len__(self):
        return len(self.known)

    cdef int keep(self, key, value) except -1:
        if len(self.known) >= MOST_PLANS and key not in self.known:
            for oldest in list(self.known)[:MOST_PLANS // 4]:
                self.known.pop(oldest, None)
        self.known[key] = value
        return 0

    cdef bint is_worth_planning(self, key, Tape tape, found) except -1:
        """Only once NumPy has spent as long on a tape as planning it would take."""
        cdef double spent = numpy_nanoseconds(tape) + (found if type(found) is float else 0)
        if self.free_plans > 0 or spent >= PLANNING_A_PASS + tape.length * PLANNING_A_CALL:
            self.free_plans -= self.free_plans > 0
            return True
        self.keep(key, spent)
        return False

    cdef Plan plan_for(self, Tape tape, bytes facts, int mode, bint must_plan):
        """None if NumPy should make the calls."""
        cdef bytes key = tape.key(facts, mode, 0)
        found = self.known.get(key)
        cdef Plan earlier = found if type(found) is Plan else None
        if earlier is not None and earlier.suits(tape.bits):
            return earlier
        if earlier is None and not must_plan and not self.is_worth_planning(key, tape, found):
            return None
        blocks = [(fact, tape.block(slot).nbytes()) for slot, fact in enumerate(bytearray(facts))]
        cdef Plan plan = self.planner.plan(
            tape.described(0), blocks, tape.number_bits(0), mode, earlier
        )
        self.made += 1
        plan.operands_survive = earlier is not None and earlier.operands_survive
        self.keep(key, plan)
        return plan

    cdef bint cannot_reject(self, Tape tape) except -1:
        """Whether the bounds of its operands prove that the last call raises no exception."""
        cdef int first = max(tape.length - LONGEST_PROOF, 0)
        cdef int first_number = tape.calls[first].first_number
        cdef bytes key = tape.key(NULL, 0, first)
        found = self.known.get(key)
        cdef Plan proof = found if type(found) is Plan else None
        if proof is None or not proof.suits(tape.bits + first_number):
            if proof is None and not self.is_worth_planning(key, tape, found):
                return False
            proof = self.planner.proof(tape.described(first), tape.number_bits(first_number), proof)
            self.made += 1
            self.keep(key, proof)
        return proof.saving > 0
