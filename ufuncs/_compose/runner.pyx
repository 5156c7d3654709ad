"""Runs one loop of a composed ufunc over a call's elements, a chunk at a time.

A plan's results are right unless it reports REJECTED, and then neither they nor its other errors
count. So each chunk goes down a ladder of plans, which `ladder.py` makes as they are needed. The
last assumes nothing. A chunk that even it rejects is halved, down to the first element that fails.
"""

from cpython.bytearray cimport PyByteArray_AsString
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from ufuncs._compose.chunks cimport *
from ufuncs._core.pool cimport run_split, threads_for

cdef extern from "ufuncs/float_errors.h" nogil:
    unsigned take_flags "uf_take_float_errors" ()

cdef extern from "ufuncs/loop/overlap.h" nogil:
    bint are_disjoint "uf_disjoint" (
        char **args, ptrdiff_t n, const ptrdiff_t *steps, const ptrdiff_t *sizes, int a, int b
    )

cdef extern from "ufuncs/thread.h" nogil:
    int uf_peek(const int *at)
    int uf_load(int *at)
    int uf_exchange(int *at, int value)
    int uf_add(int *at, int value)

MAX_PLANS = MOST_PLANS

cdef enum:
    CHUNK_BYTES = 1 << 19  # of the widest operand
    SAVED_BYTES = 1 << 14  # the same, where an output must be saved first
    BATCH = 1024  # the most chunks in one job of the pool
    MOST_SAMPLES = 1 << 13
    MISSES_TO_MOVE_ON = 2  # chunks in a row that a plan rejects
    CALLS_TO_START_OVER = 16  # at the first plan, which may suit the data again

cdef struct Job:
    Plans *plans
    int plan_count, first_plan, nin, operand_count, slot_count
    char **args
    const ptrdiff_t *steps
    const ptrdiff_t *sizes
    bint in_order, overlaps, has_loops, may_raise
    ptrdiff_t start, stop, chunk, share
    char *memory
    Progress progress
    char is_done[BATCH]

cdef struct Worker:
    Desk desk
    char *saved
    int plan, misses, last  # the plan that it tries first, and the last that it has tried


cdef inline int plan_to_start_with(Plans *plans) noexcept nogil:
    """All threads share this hint. A stale one costs only time, since every plan checks itself."""
    cdef int usual = uf_load(&plans.usual)
    return usual if usual and uf_add(&plans.calls, 1) % CALLS_TO_START_OVER else 0


cdef inline void remember(Plans *plans, int usual) noexcept nogil:
    if uf_peek(&plans.usual) != usual:
        uf_exchange(&plans.usual, usual)


cdef void save_outputs(Job *job, Worker *worker, ptrdiff_t n, bint restores) noexcept nogil:
    cdef ptrdiff_t i, step, size
    cdef int k
    cdef char *saved
    cdef char *own
    for k in range(job.nin, job.operand_count):
        own, saved = worker.desk.slots[k], worker.saved + (k - job.nin) * SAVED_BYTES
        step, size = job.steps[k], job.sizes[k]
        if step == size:
            size, step = n * size, 0
        for i in range(n if step else 1):
            if restores:
                memcpy(own + i * step, saved + i * size, size)
            else:
                memcpy(saved + i * size, own + i * step, size)


cdef unsigned attempt(
    Job *job, Worker *worker, int plan, ptrdiff_t start, ptrdiff_t n
) noexcept nogil:
    """If it does not finish, the inputs are as they were, even those that are also outputs."""
    cdef int i
    for i in range(job.operand_count):
        worker.desk.slots[i] = job.args[i] + start * job.steps[i]
    if job.overlaps:
        save_outputs(job, worker, n, False)
    cdef unsigned errors = (<LoadedPlan>job.plans.each[plan]).run(&worker.desk, n)
    if errors & UNFINISHED and job.overlaps:
        save_outputs(job, worker, n, True)
    return errors


cdef unsigned descend(Job *job, Worker *worker, ptrdiff_t start, ptrdiff_t n) noexcept nogil:
    """Tries the plans in turn."""
    cdef int plan = worker.plan
    cdef unsigned errors = attempt(job, worker, plan, start, n)
    while errors & UNFINISHED == UF_REJECTED and plan + 1 < job.plan_count:
        plan += 1
        errors = attempt(job, worker, plan, start, n)
    worker.last = plan
    worker.misses = worker.misses + 1 if plan > worker.plan else 0
    if worker.misses == MISSES_TO_MOVE_ON:
        worker.plan, worker.misses = worker.plan + 1, 0
    return errors


cdef unsigned run_chunks(void *context, ptrdiff_t first, ptrdiff_t last, int thread) noexcept nogil:
    """The pool's task. All threads stop at a chunk that only the caller's can finish."""
    cdef Job *job = <Job *>context
    cdef Worker *worker = <Worker *>(job.memory + thread * job.share)
    cdef ptrdiff_t chunk, start
    cdef unsigned errors, met = 0
    if thread == 0:
        uf_exchange(&job.progress.caller_is_busy, True)
    for chunk in range(first, last):
        if job.is_done[chunk] or uf_peek(&job.progress.is_halted):
            continue
        start = job.start + chunk * job.chunk
        errors = descend(job, worker, start, min(job.chunk, job.stop - start))
        if errors & UNFINISHED:
            uf_exchange(&job.progress.is_halted, True)
            met |= errors & (RAISED | UF_REJECTED)
        else:
            job.is_done[chunk], met = True, met | errors
    if thread == 0:
        uf_exchange(&job.progress.caller_is_busy, False)
    return met


cdef int prepare(Job *job, ptrdiff_t n, Scratch *scratch) except -1 nogil:
    """Takes the plans that there are now, and gives each thread its memory. Returns their count."""
    cdef ptrdiff_t machine = 0, widest = 1, operand_bytes = 0, slot, thread
    cdef int i, k, threads = 1
    cdef bint may_stop = False
    cdef PyObject *plan
    job.plan_count = uf_load(&job.plans.count)
    job.slot_count, job.has_loops, job.may_raise, job.overlaps = 0, False, False, False
    for i in range(job.plan_count):
        plan = job.plans.each[i]
        machine = max(machine, (<LoadedPlan>plan).machine_bytes)
        job.slot_count = max(job.slot_count, (<LoadedPlan>plan).slot_count)
        job.has_loops |= (<LoadedPlan>plan).has_loops
        job.may_raise |= (<LoadedPlan>plan).may_raise
        may_stop |= (<LoadedPlan>plan).may_reject or job.has_loops
    for i in range(job.operand_count):
        widest, operand_bytes = max(widest, job.sizes[i]), operand_bytes + job.sizes[i]
        for k in range(job.nin if may_stop and i >= job.nin else 0):
            job.overlaps |= not are_disjoint(job.args, n, job.steps, job.sizes, i, k)
    n = min(n, <ptrdiff_t>1 << 30)
    if n > 1 and not job.in_order and not job.may_raise:
        threads = threads_for(n * (<LoadedPlan>job.plans.each[job.first_plan]).work)

    cdef ptrdiff_t head = sizeof(Worker) + job.slot_count * sizeof(char *) + 64
    cdef ptrdiff_t slots = (job.slot_count - job.operand_count) * SLOT_BYTES
    cdef ptrdiff_t saved = (job.operand_count - job.nin) * SAVED_BYTES if job.overlaps else 0
    job.share = (head + slots + saved + machine + 63) & -64
    if scratch.bytes < threads * job.share:
        free(scratch.memory)
        scratch.memory = <char *>malloc(threads * job.share)
        scratch.bytes = threads * job.share if scratch.memory != NULL else 0
        if scratch.memory == NULL:
            raise MemoryError
    job.memory = scratch.memory
    cdef Worker *worker
    cdef char *first
    for thread in range(threads):
        worker = <Worker *>(job.memory + thread * job.share)
        first = <char *>((<size_t>worker + head) & ~<size_t>63)
        worker.desk = Desk(
            <char **>(worker + 1), job.steps, job.operand_count,
            0 if job.has_loops else n * operand_bytes, job.in_order, thread == 0, &job.progress,
            first + slots + saved, 0,
        )
        worker.saved, worker.plan, worker.misses = first + slots, job.first_plan, 0
        for slot in range(job.operand_count, job.slot_count):
            worker.desk.slots[slot] = first + (slot - job.operand_count) * SLOT_BYTES

    if job.has_loops:
        job.chunk = 1 if job.in_order else SLOT_ELEMENTS
    elif n == 1:
        job.chunk = 1
    else:
        job.chunk = (SAVED_BYTES if job.overlaps or job.may_raise else CHUNK_BYTES) // widest
    if threads > 1:
        job.chunk = min(job.chunk, (n // (8 * threads) + 64) & -64)
    return threads


cdef int find_failure(PyObject *runner, Job *job, ptrdiff_t start, ptrdiff_t n) except -1 nogil:
    """Raises the exception of the first element that the last plan rejects."""
    cdef ptrdiff_t half
    cdef unsigned errors
    while n > 1:
        half = n >> 1
        errors = attempt(job, <Worker *>job.memory, job.plan_count - 1, start, half)
        if errors & RAISED:
            return -1
        start, n = (start, half) if errors & UF_REJECTED else (start + half, n - half)
    with gil:
        (<Runner>runner).ladder.fail((<Runner>runner).sample(job.args, job.steps, start, 1))
        raise RuntimeError("an input changed while a composed ufunc was reading it")


cdef int finish(
    PyObject *runner, Job *job, ptrdiff_t start, ptrdiff_t stop, Scratch *scratch
) except -1 nogil:
    """Does elements that no plan has taken, on the calling thread. Returns error bits."""
    cdef ptrdiff_t n
    cdef unsigned errors, met = 0
    cdef bint has_more
    job.progress.is_halted, stop = False, min(stop, job.stop)
    while start < stop:
        prepare(job, job.stop, scratch)  # a new plan may need more memory, and shorter chunks
        n = min(job.chunk, stop - start)
        errors = attempt(job, <Worker *>job.memory, job.plan_count - 1, start, n)
        if errors & RAISED:
            return -1
        if not errors & UF_REJECTED:
            start, met = start + n, met | errors
            continue
        with gil:
            has_more = (<Runner>runner).add_plan(
                job.in_order, job.plan_count, (<Runner>runner).sample(job.args, job.steps, start, n)
            )
        if not has_more:
            return find_failure(runner, job, start, n)
    return met


cdef class Runner:
    """`ladder.plan` gives each plan in turn, and `ladder.fail` raises an element's exception."""

    def __init__(self, ladder, int nin, sizes):
        self.ladder, self.nin, self.operand_count, self.loaded = ladder, nin, len(sizes), []
        for i, size in enumerate(sizes):
            self.sizes[i] = size

    cdef int link(self) except -1:
        cdef LoadedPlan plan
        for plan in self.loaded:
            plan.link()
        return 0

    cdef list sample(self, char **args, const ptrdiff_t *steps, ptrdiff_t start, ptrdiff_t n):
        """The bytes of each input's `n` elements. With a `start` of -1, of some from all over."""
        cdef ptrdiff_t i, size, every = 1 if start >= 0 else (n - 1) // MOST_SAMPLES + 1
        cdef int k
        cdef char *to
        samples, n, start = [], (n - 1) // every + 1, max(start, 0)
        for k in range(self.nin):
            size = self.sizes[k]
            samples.append(bytearray(n * size))
            to = PyByteArray_AsString(samples[k])
            for i in range(n):
                memcpy(to + i * size, args[k] + (start + i * every) * steps[k], size)
        return samples

    cdef int add_plan(self, bint in_order, int number, list samples) except -1:
        """Returns whether there is such a plan. Another thread may be adding it too."""
        cdef unsigned flags = take_flags()  # those of the call's earlier pieces must outlast NumPy
        cdef LoadedPlan plan = self.ladder.plan(in_order, number, samples)
        take_flags()
        uf_raise_float_errors(flags)
        if plan is None:
            return False
        if number >= MOST_PLANS:
            raise IndexError("a ladder has too many plans")
        self.loaded.append(plan)
        if uf_load(&self.plans[in_order].count) == number:
            self.plans[in_order].each[number] = <PyObject *>plan
            uf_exchange(&self.plans[in_order].count, number + 1)
        return True

    cdef int run(
        self, char **args, ptrdiff_t n, const ptrdiff_t *steps, Scratch *scratch
    ) except -1 nogil:
        """Returns error bits."""
        cdef Job job
        job.args, job.steps, job.sizes, job.start, job.stop = args, steps, self.sizes, 0, n
        job.nin, job.operand_count = self.nin, self.operand_count
        job.in_order = n == 1 or UF_INDEPENDENT != uf_classify(
            args, n, steps, self.nin, self.operand_count - self.nin, self.sizes
        )
        job.plans, job.progress = &self.plans[job.in_order], Progress(False, False)
        if uf_load(&job.plans.count) == 0:
            with gil:
                self.add_plan(job.in_order, 0, self.sample(args, steps, -1, n))
        job.first_plan = plan_to_start_with(job.plans)
        cdef int threads = prepare(&job, n, scratch), errors = 0, met
        cdef ptrdiff_t chunk, chunks, length, done, start
        if n <= job.chunk:
            met = descend(&job, <Worker *>job.memory, 0, n)
            # Calls may be many and short, so the next one starts where this one has ended.
            remember(job.plans, (<Worker *>job.memory).last)
            if not met & UNFINISHED:
                return met
            return -1 if met & RAISED else finish(<PyObject *>self, &job, 0, n, scratch)
        while job.start < n:
            length = job.chunk
            chunks = min((n - job.start - 1) // length + 1, 1 if job.may_raise else BATCH)
            memset(job.is_done, False, chunks)
            met = run_split(run_chunks, &job, chunks, <int>min(threads, chunks))
            if met & RAISED:
                return -1
            errors |= met & UF_FLOAT_ERRORS
            job.first_plan = (<Worker *>job.memory).plan
            if job.progress.is_halted:
                # What follows the last chunk that is done starts afresh, with any new plans.
                done = chunks
                while done and not job.is_done[done - 1]:
                    done -= 1
                chunks = min(done + 1, chunks)
                for chunk in range(chunks):
                    if not job.is_done[chunk]:
                        start = job.start + chunk * length
                        errors |= finish(<PyObject *>self, &job, start, start + length, scratch)
                threads = prepare(&job, n, scratch)
            job.start += chunks * length
            if job.start < n and (job.has_loops or job.may_raise) and is_interrupted():
                return -1
        remember(job.plans, job.first_plan)
        return errors
