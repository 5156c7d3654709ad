# One call of a fused function: its tape, and when and how the tape runs.

cdef enum:
    MOST_ABANDONED_BYTES = 1 << 20

    # What standing in costs, in nanoseconds.
    A_SESSION = 2000
    A_NOTE = 500
    A_FLUSH = 1500
    A_DETOUR = 800  # a call that reaches NumPy by way of us
    A_RULE = 2000

cdef object errstate  # the context variable in which NumPy keeps it
cdef object get_errstate  # its method, bound once
cdef object get_filters  # gives the list of warning filters
cdef Py_tss_t *current_key = PyThread_tss_alloc()
if current_key == NULL or PyThread_tss_create(current_key):
    raise MemoryError
ERROR_KINDS = ("divide by zero", "overflow", "underflow", "invalid value")  # by their bits


class Late(BaseException):
    """Carries an exception out of a fused function, past handlers that it was raised before."""


@cython.final
cdef class Policy:
    """What becomes of floating-point errors, as bits, under one errstate and list of filters."""

    cdef object state, filters, first_filter
    cdef Py_ssize_t filter_count
    cdef readonly int muted, handled, raised

    def __init__(self, int muted, int handled, int raised):
        self.muted, self.handled, self.raised = muted, handled, raised


cdef list last_policy = [None]


cdef Policy current_policy():
    state, filters = get_errstate(), get_filters()
    cdef Py_ssize_t count = len(filters)
    first_filter = filters[0] if count else None
    cdef Policy policy = <Policy>last_policy[0]
    if (
        policy is None or policy.state is not state or policy.filters is not filters
        or policy.first_filter is not first_filter or policy.filter_count != count
    ):
        policy = hooks.policy(filters)
        policy.state, policy.filters, policy.first_filter = state, filters, first_filter
        policy.filter_count = count
        last_policy[0] = policy
    return policy


cdef inline Session current_session():
    """That of the innermost fused function that this thread is running, or None."""
    cdef void *found = PyThread_tss_get(current_key)
    return None if found == NULL or (<Session>found).is_closed else <Session>found


def collect_errors(kind, int errors):
    """An errstate's callback, which keeps errors for the end of the fused call."""
    (<Session>PyThread_tss_get(current_key)).errors |= 1 << ERROR_KINDS.index(kind)


@cython.final
cdef class Session:
    cdef Plans plans
    cdef dict rebindings
    cdef object observer  # for `explain`
    cdef object device  # runs the tapes, if the function got a DeviceArray
    cdef Tape tape  # None while nothing waits
    cdef uint64_t tape_count
    cdef int depth  # of calls of rebound functions
    cdef bint is_closed  # nothing more is noted: the call has ended, or another thread took part
    cdef bint must_flush  # before anything else happens
    cdef object failure  # the exception that stopped a tape, whose results are therefore lost
    cdef int errors  # to be reported when the call ends
    cdef int last_signals
    cdef object plain_error  # the id of the last exception from a call that had real arrays
    cdef str reason  # why the last call was left to NumPy
    cdef object token  # each stand-in refers to it, so that they can be counted
    cdef double saved, spent  # nanoseconds, by estimate
    cdef bint has_written_given  # to an array that the call did not make

    # The state in which the call began.
    cdef object caller, filters, first_filter
    cdef bint has_side_effects  # it can reach objects whose change would outlive an exception

    cdef dict stand_ins  # by the id of each argument and global array
    cdef list global_stand_ins  # of those, the ones that other code could reach by name
    cdef dict searched  # objects that were searched for arrays, by id
    cdef list held  # the addresses of the arrays found there
    cdef list containers  # each list or dict that was copied, its copy, and the copy's items
    cdef list selections  # stand-ins for x[mask] and what was made of them
    cdef int gathering  # how many of them are being gathered now

    # A tape that has run without storing the operands of its last call, which seemed to be dying.
    cdef Tape unfinished
    cdef Plan unfinished_plan
    cdef bytes unfinished_facts
    cdef list unstored  # each one's slot and block

    cdef PyThread_type_lock lock
    cdef unsigned long lock_owner
    cdef int lock_depth

    def __cinit__(self):
        self.token = object()
        self.lock = PyThread_allocate_lock()
        if self.lock == NULL:
            raise MemoryError

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    cdef inline void acquire(self) noexcept:
        """The function may hand a stand-in to another thread."""
        cdef unsigned long thread = PyThread_get_thread_ident()
        if self.lock_owner != thread:
            if not PyThread_acquire_lock(self.lock, NOWAIT_LOCK):
                with nogil:
                    PyThread_acquire_lock(self.lock, WAIT_LOCK)
            self.lock_owner = thread
        self.lock_depth += 1

    cdef inline void release(self) noexcept:
        self.lock_depth -= 1
        if self.lock_depth == 0:
            self.lock_owner = 0
            PyThread_release_lock(self.lock)

    cdef inline bint is_current(self) noexcept:
        return not self.is_closed and PyThread_tss_get(current_key) == <void *>self

    cdef int start_tape(self) except -1:
        self.tape = Tape.__new__(Tape)
        self.tape_count += 1
        self.tape.serial = self.tape_count
        return 0

    cdef inline bint takes(self, const Layout *layout, npy_intp least) noexcept:
        """Whether such an array may have a stand-in. On a device, NumPy is no way out."""
        return self.device is not None or (layout.ndim > 0 and layout.size >= max(least, 1))

    cdef inline int catch_up(self) except -1:
        """Does what the last noted call left for later. The lock is held."""
        if self.failure is not None and self.is_closed:
            raise RuntimeError("the fused call that was to compute this array was cut short")
        if self.failure is not None:
            raise Late(self.failure)
        if self.unfinished is not None:
            self.finish_tape()
        if self.must_flush:
            self.flush()
        return 0

    cdef int flush(self) except -1:
        """Runs all that waits. The lock is held."""
        if self.selections is not None:
            drop_unused_selections(self)
        cdef Tape tape = self.tape
        self.tape, self.must_flush = None, False
        if tape is not None and tape.length:
            self.run(tape, tape.block_facts(), 0)
        return 0

    cdef int flush_locked(self) except -1:
        self.acquire()
        try:
            self.catch_up()
            return self.flush()
        finally:
            self.release()

    cdef int flush_sparing_operands(self) except -1:
        """Runs the tape because its last call cannot wait.

        That call's operands are still on Python's stack, though most are about to die, as
        `x < 0` is in ``np.any(x < 0)``. They are not stored. If one survives, the tape runs again.
        """
        if self.selections is not None:
            drop_unused_selections(self)
        cdef Tape tape = self.tape
        cdef Signature last = tape.signatures[tape.length - 1]
        cdef int first = tape.calls[tape.length - 1].first_argument, k, slot
        cdef bytes all_facts = tape.block_facts()
        facts, unstored = bytearray(all_facts), []
        for k in range(last.nin):
            slot = tape.arguments[first + k].slot
            if slot >= 0 and facts[slot] & (IS_LIVE | IS_REAL) == IS_LIVE:
                if tape.block(slot).is_written:
                    facts[slot] &= ~IS_LIVE
                    unstored.append((slot, tape.block(slot)))
        cdef Plan plan = None
        if unstored and self.device is None:
            plan = self.plans.plan_for(
                tape, bytes(facts), self.mode_for(tape, KEEPS_INPUTS), self.observer is not None
            )
        if plan is None or plan.operands_survive:
            unstored = None
            return self.flush()
        self.tape = None
        self.run(tape, bytes(facts), KEEPS_INPUTS)
        for slot, block in unstored:
            tape.blocks[slot] = None  # so that only stand-ins and `unstored` refer to it
        self.unfinished, self.unfinished_plan = tape, plan
        self.unfinished_facts, self.unstored = all_facts, unstored
        return 0

    cdef int finish_tape(self) except -1:
        """Computes the operands that `flush_sparing_operands` did not store, if any is alive."""
        cdef Tape tape = self.unfinished
        cdef Block block
        cdef int slot, position
        unstored, self.unfinished, self.unstored = self.unstored, None, None
        # Each block has a reference from its pair, and one from the variable.
        survivors = set()
        for slot, block in unstored:
            if references_to(<PyObject *>block) > 2:
                survivors.add(slot)
        if not survivors:
            return 0
        self.unfinished_plan.operands_survive = True
        facts = bytearray(self.unfinished_facts)
        for slot, block in unstored:
            tape.blocks[slot] = block
        for slot in range(len(facts)):
            if facts[slot] & IS_REAL:
                facts[slot] = IS_REAL | IS_LIVE
            elif slot not in survivors:
                block = tape.block(slot)
                tape.blocks[slot] = new_block(block.dtype, &block.layout)
                tape.block(slot).is_zeroed = block.is_zeroed
                facts[slot] &= ~IS_LIVE
        tape.drop_last_call()
        tape.strict_errstate = None
        for position in range(tape.length):
            tape.calls[position].muted = FLOAT_ERRORS  # they have been reported
        return self.run(tape, bytes(facts), 0)

    cdef inline int mode_for(self, Tape tape, int mode) noexcept:
        return KEEPS_INPUTS | CHECKS_FIRST if tape.may_need_replay() else mode

    cdef int run(self, Tape tape, bytes facts, int mode) except -1:
        cdef Plan plan
        self.spent += A_FLUSH
        self.last_signals = 0
        try:
            if self.device is not None:
                return self.run_on_device(tape, facts)
            mode = self.mode_for(tape, mode)
            plan = self.plans.plan_for(tape, facts, mode, self.observer is not None)
            if plan is None or plan.steps is None or not self.run_plan(tape, plan):
                self.replay(tape, facts, mode)
            else:
                self.saved += plan.saving * numpy_nanoseconds(tape)
        except Exception as error:
            self.failure = error
            raise Late(error) from None
        except BaseException as error:
            self.failure = error
            raise
        return 0

    cdef int run_on_device(self, Tape tape, bytes facts) except -1:
        cdef Block block
        cdef int errors
        blocks = [
            (fact, block.array if block.resident is None else block.resident, block.dtype,
             as_tuple(block.layout.shape, block.layout.ndim))
            for fact, block in zip(bytearray(facts), tape.blocks)
        ]
        started = self.observer and clock()
        results, errors = self.device.run(
            tape.described(0), blocks, tape.number_bits(0), tape.strict_errstate
        )
        for slot, resident in results.items():
            tape.block(slot).resident = resident
        return self.record(tape, range(tape.length), errors, tape.largest_size(), started)

    cdef int record(self, Tape tape, positions, int errors, npy_intp size, started) except -1:
        """Keeps the errors of a pass, and tells `explain` of it."""
        self.errors |= errors & FLOAT_ERRORS
        self.last_signals |= errors & ~FLOAT_ERRORS
        if self.observer is not None:
            calls = [(tape.signatures[i].operation.name, tape.places[i]) for i in positions]
            self.observer.passed(calls, size, clock() - started)
        return 0

    cdef bint run_plan(self, Tape tape, Plan plan) except -1:
        """False if it met an error that only NumPy can raise, or values that only NumPy knows."""
        cdef Step step
        cdef int errors
        for step in plan.steps:
            if step.is_left_to_numpy(tape):
                if tape.signatures[step.calls[0]].operation.takes_out:
                    step.take_over(tape)
                for position in step.calls:
                    self.run_by_numpy(tape, position, step.reason)
            else:
                started = self.observer and clock()
                errors = step.run(tape)
                if errors & FLOAT_ERRORS and tape.strict_errstate is not None:
                    return False
                if errors & UF_REJECTED and tape.has_doubts:
                    return False
                self.record(tape, step.calls, errors, tape.flat_size() or step.size, started)
            for slot in step.freed:
                tape.block(slot).array = None
        return True

    cdef int replay(self, Tape tape, bytes facts, int mode) except -1:
        """Has NumPy make every call, and frees each value when the plain function would have."""
        cdef list last_uses = tape.last_uses()
        cdef Signature signature
        cdef const Argument *arguments
        cdef const char *fact = facts
        cdef int position, slot, result, k
        cdef int kept = IS_LIVE | (IS_REAL if mode & KEEPS_INPUTS else 0)
        for slot in range(len(facts)):
            if not fact[slot] & IS_REAL:
                tape.block(slot).array = None  # a plan may have begun on it
        for position, signature in enumerate(tape.signatures):
            arguments = &tape.arguments[tape.calls[position].first_argument]
            dying = [
                arguments[k].slot for k in range(signature.nin + signature.nout)
                if arguments[k].slot >= 0 and not fact[arguments[k].slot] & kept
                and last_uses[arguments[k].slot] == position
            ]
            if signature.operation.takes_out and signature.nout == 1:
                result = arguments[signature.nin].slot
                if tape.is_used_whole(position, result) and not tape.block(result).is_zeroed:
                    for slot in dying:
                        if tape.is_used_whole(position, slot) and not signature.operation.takes_table:
                            hand_over(tape.block(slot), tape.block(result))
            self.run_by_numpy(tape, position, "a call beside it met an error")
            for slot in dying:
                tape.block(slot).array = None
        return 0

    cdef int run_by_numpy(self, Tape tape, int position, str reason) except -1:
        """The errstate may have changed since the call was noted."""
        cdef Signature signature = tape.signatures[position]
        cdef int muted = tape.calls[position].muted
        token = None
        if signature.errors:
            token = errstate.set(
                tape.strict_errstate if muted & IS_STRICT else hooks.collecting_errstate(muted)
            )
        started = self.observer and clock()
        try:
            tape.run_by_numpy(position)
        except (IndexError, ValueError, OverflowError):
            if not signature.rejects or tape.calls[position].raises_late:
                raise
            self.last_signals |= UF_REJECTED
        finally:
            if token is not None:
                errstate.reset(token)
        if self.observer is not None:
            self.observer.left(
                signature.operation.name, tape.places[position], clock() - started, reason
            )
        return 0

    cdef int close(self) except -1:
        """Makes every stand-in real enough to be used by anyone. The lock is held."""
        cdef void *outer = PyThread_tss_get(current_key)
        if self.is_closed:
            return self.catch_up()
        PyThread_tss_set(current_key, <void *>self)
        try:
            self.catch_up()
            if self.selections is not None:
                gather_selections(self, None)
            self.flush()
            return self.catch_up()
        finally:
            self.is_closed, self.tape, self.unfinished, self.selections = True, None, None, None
            PyThread_tss_set(current_key, outer)

    cdef int report_errors(self, str name) except -1:
        cdef int errors = self.errors, bit
        self.errors = 0
        for bit in range(len(ERROR_KINDS)):
            if errors >> bit & 1:
                message = f"{ERROR_KINDS[bit]} encountered in {name}".encode(errors="replace")
                PyErr_WarnEx(RuntimeWarning, message, 1)
        return 0
