"""A persistent thread pool, on atomic counters and CPython's portable locks.

A split is one call of a task, in parts. The caller posts it and starts on it at once. Each thread
begins with its own share of the parts, which a repeated call finds in that core's cache, and then
takes what is left of the others'. The caller waits only for workers that have entered the split. So
one that wakes late, or could not be started, costs nothing.
"""

from libc.stdint cimport int64_t

cdef extern from "pythread.h" nogil:
    ctypedef void *lock_t "PyThread_type_lock"
    enum: WAIT_LOCK, NOWAIT_LOCK
    lock_t PyThread_allocate_lock()
    void PyThread_free_lock(lock_t lock)
    bint PyThread_acquire_lock(lock_t lock, int wait)
    void PyThread_release_lock(lock_t lock)

cdef extern from "ufuncs/thread.h" nogil:
    ctypedef struct uf_thread:
        void (*run)(void *argument) noexcept nogil
        void *argument
    bint uf_thread_start(uf_thread *thread)
    void uf_thread_join(uf_thread *thread)
    int uf_peek(const int *at)
    int uf_load(int *at)
    int uf_exchange(int *at, int value)
    int uf_add(int *at, int value)
    bint uf_replace(int *at, int expected, int value)
    void uf_pause()
    void uf_yield()
    int64_t uf_nanoseconds()

cdef extern from "<fenv.h>" nogil:
    ctypedef struct fenv_t:
        pass
    int fegetenv(fenv_t *environment)
    int fesetenv(const fenv_t *environment)

cdef enum:
    THREAD_LIMIT = 1024
    PARTS_PER_THREAD = 8  # evens out late starts and unequal cores
    PART_ALIGNMENT = 64  # keeps two threads off one cache line
    APART = 128  # bytes between counters that different threads write
    WOKEN_BY_EACH = 4  # waking takes a system call, so workers share that work too
    POLLING_NANOSECONDS = 100_000  # a few times what it costs to sleep and be woken
    PAUSES_PER_LOOK = 32  # at the clock
    SHORT_SPLIT = 8  # times the work per thread; a longer one hardly notices a wasted wake
    CALLS_WITHOUT_WAKING = 15  # after a wake that did not pay
    DEFAULT_WORK_PER_THREAD = 320 << 10

    # Flags of `Signals.inside`, above its count of workers.
    CLOSED = 1 << 16
    CALLER_SLEEPS = 1 << 17

cdef struct Worker:
    uf_thread thread
    lock_t wake  # released once by whoever clears `asleep`
    int asleep, dismissed  # atomic
    char padding[APART]

cdef struct Share:
    int taken  # parts; atomic
    int ran  # by its owner, whoever's they were
    unsigned bits  # of those parts
    char padding[APART]

cdef struct Split:  # written only while it is closed and empty
    task_t task
    void *context
    ptrdiff_t n, part
    int threads
    fenv_t environment  # the caller's rounding mode holds for all parts

cdef struct Signals:  # atomic
    int posted  # changes with each split, and at each dismissal
    char padding[APART]
    int inside
    char more_padding[APART]

cdef lock_t busy  # held by the one caller that has the pool; covers `started`
cdef lock_t done  # released to a sleeping caller
cdef Split split
cdef Signals signals
cdef Share shares[THREAD_LIMIT]  # by thread; the caller is thread 0
cdef Worker workers[THREAD_LIMIT]  # likewise, so the first is unused
cdef int started = 0
cdef int thread_count = 1
cdef int calls_without_waking = 0  # atomic
cdef bint held_for_fork = False
cdef ptrdiff_t work_per_thread = DEFAULT_WORK_PER_THREAD

MAX_THREADS = THREAD_LIMIT


cdef inline void wake(Worker *worker) noexcept nogil:
    if uf_load(&worker.asleep) and uf_exchange(&worker.asleep, False):
        PyThread_release_lock(worker.wake)


cdef void take_share(int owner, int thread) noexcept nogil:
    """Takes half of what is left at a time, since each call of the task has a fixed cost."""
    cdef int taken, parts
    cdef ptrdiff_t start, stop
    while (taken := uf_peek(&shares[owner].taken)) < PARTS_PER_THREAD:
        parts = (PARTS_PER_THREAD - taken + 1) // 2
        start = (owner * PARTS_PER_THREAD + taken) * split.part
        stop = min(start + parts * split.part, split.n)
        if uf_replace(&shares[owner].taken, taken, taken + parts) and start < stop:
            shares[thread].bits |= split.task(split.context, start, stop, thread)
            shares[thread].ran += parts


cdef void take_parts(int thread) noexcept nogil:
    cdef int other, first_woken = thread * WOKEN_BY_EACH + 1
    for other in range(first_woken, min(first_woken + WOKEN_BY_EACH, split.threads)):
        wake(&workers[other])
    for other in range(split.threads):
        take_share((thread + other) % split.threads, thread)


cdef bint help_with_split(int thread) noexcept nogil:
    """Returns False if the split is open and has no place for this thread."""
    cdef int inside = uf_load(&signals.inside)
    while not inside & CLOSED and not uf_replace(&signals.inside, inside, inside + 1):
        inside = uf_load(&signals.inside)
    if inside & CLOSED:
        return True
    cdef bint is_wanted = thread < split.threads
    if is_wanted:
        fesetenv(&split.environment)
        take_parts(thread)
    if uf_add(&signals.inside, -1) == CLOSED + CALLER_SLEEPS + 1:
        PyThread_release_lock(done)
    return is_wanted


cdef void wait_for_split(Worker *worker, int seen, int64_t polls_until) noexcept nogil:
    cdef int _
    while uf_nanoseconds() < polls_until:
        for _ in range(PAUSES_PER_LOOK):
            if uf_peek(&signals.posted) != seen:
                return
            uf_pause()
        uf_yield()  # polling must not keep another process from this core
    uf_exchange(&worker.asleep, True)
    # A split that was posted just now may have found this worker awake.
    if uf_load(&signals.posted) == seen or not uf_exchange(&worker.asleep, False):
        PyThread_acquire_lock(worker.wake, WAIT_LOCK)


cdef void serve(void *argument) noexcept nogil:
    cdef Worker *worker = <Worker *>argument
    cdef int seen
    cdef int64_t polls_until
    while True:
        seen = uf_load(&signals.posted)
        if uf_load(&worker.dismissed):
            return
        polls_until = 0
        if help_with_split(<int>(worker - &workers[0])):
            polls_until = uf_nanoseconds() + POLLING_NANOSECONDS
        wait_for_split(worker, seen, polls_until)


cdef void start_workers(int wanted) noexcept nogil:
    global started
    cdef Worker *worker
    while started < wanted:
        worker = &workers[started + 1]
        worker.wake = PyThread_allocate_lock()
        if worker.wake == NULL:
            return
        PyThread_acquire_lock(worker.wake, WAIT_LOCK)
        uf_exchange(&worker.asleep, False)
        worker.dismissed = False
        worker.thread.run, worker.thread.argument = serve, worker
        if not uf_thread_start(&worker.thread):
            PyThread_free_lock(worker.wake)
            return
        started += 1


cdef void close_split() noexcept nogil:
    """Returns when every worker has left it."""
    if uf_add(&signals.inside, CLOSED) == 0:
        return
    cdef int64_t polls_until = uf_nanoseconds() + POLLING_NANOSECONDS
    cdef int inside
    while (inside := uf_load(&signals.inside)) != CLOSED:
        if uf_nanoseconds() < polls_until:
            uf_pause()
        elif uf_replace(&signals.inside, inside, inside + CALLER_SLEEPS):
            PyThread_acquire_lock(done, WAIT_LOCK)
            uf_exchange(&signals.inside, CLOSED)


cdef int threads_for(ptrdiff_t work) noexcept nogil:
    if work < 2 * work_per_thread:
        return 1
    if work < SHORT_SPLIT * work_per_thread and uf_peek(&workers[1].asleep):
        if uf_peek(&calls_without_waking) > 0:
            uf_add(&calls_without_waking, -1)
            return 1
    return <int>min(<ptrdiff_t>uf_peek(&thread_count), work // work_per_thread)


cdef bint was_shared() noexcept nogil:
    """When the other cores are busy, a worker comes too late, or takes the caller's own core."""
    return 0 < shares[0].ran <= split.threads * PARTS_PER_THREAD * 3 // 4


cdef unsigned run_split(task_t task, void *context, ptrdiff_t n, int threads) noexcept nogil:
    if threads == 1 or not PyThread_acquire_lock(busy, NOWAIT_LOCK):
        return task(context, 0, n, 0)
    start_workers(min(threads, uf_peek(&thread_count)) - 1)  # it may be lower by now
    split.task, split.context, split.n, split.threads = task, context, n, min(threads, started + 1)
    split.part = (n - 1) // (split.threads * PARTS_PER_THREAD) + 1
    if split.part > 4 * PART_ALIGNMENT:
        split.part = (split.part + PART_ALIGNMENT - 1) // PART_ALIGNMENT * PART_ALIGNMENT
    fegetenv(&split.environment)
    cdef int thread
    for thread in range(split.threads):
        shares[thread].taken = shares[thread].ran = shares[thread].bits = 0

    cdef bint must_wake = uf_peek(&workers[1].asleep)
    uf_exchange(&signals.inside, 0)
    uf_add(&signals.posted, 1)
    take_parts(0)
    close_split()
    if must_wake and not was_shared():
        uf_exchange(&calls_without_waking, CALLS_WITHOUT_WAKING)

    cdef unsigned bits = 0
    for thread in range(split.threads):
        bits |= shares[thread].bits
    PyThread_release_lock(busy)
    return bits


cdef void end_workers(int kept) noexcept nogil:
    """Called with `busy` held."""
    global started
    cdef int thread
    for thread in range(kept + 1, started + 1):
        uf_exchange(&workers[thread].dismissed, True)
    uf_add(&signals.posted, 1)
    for thread in range(kept + 1, started + 1):
        wake(&workers[thread])
    while started > kept:
        uf_thread_join(&workers[started].thread)
        PyThread_free_lock(workers[started].wake)
        started -= 1


def hold_for_fork():
    """Ends the workers, since Python warns of forking beside threads. They restart on demand."""
    global held_for_fork
    with nogil:
        PyThread_acquire_lock(busy, WAIT_LOCK)
        end_workers(0)
    held_for_fork = True


def release_after_fork():
    global held_for_fork
    if held_for_fork:
        held_for_fork = False
        PyThread_release_lock(busy)


def reset():
    """Starts afresh on one thread. After a fork the old locks may be held by threads now gone."""
    global busy, done, started, thread_count, held_for_fork
    started, thread_count, held_for_fork = 0, 1, False
    signals.inside = CLOSED
    busy, done = PyThread_allocate_lock(), PyThread_allocate_lock()
    if busy == NULL or done == NULL:
        raise MemoryError
    PyThread_acquire_lock(done, WAIT_LOCK)


def set_count(int count):
    cdef bint is_lower = count < uf_peek(&thread_count)
    uf_exchange(&thread_count, count)
    if is_lower and not held_for_fork:  # then there are none, and this may be the thread that forks
        with nogil:
            PyThread_acquire_lock(busy, WAIT_LOCK)
            end_workers(uf_peek(&thread_count) - 1)
            PyThread_release_lock(busy)


def get_count():
    return uf_peek(&thread_count)


def workers_started():
    return started


def set_work_per_thread(ptrdiff_t work=DEFAULT_WORK_PER_THREAD):
    """Lets tests split small calls."""
    global work_per_thread
    work_per_thread = work


reset()
