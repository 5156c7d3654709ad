# cython: binding=False
"""A persistent thread pool, on CPython's portable locks.

The caller posts a job, wakes workers and starts on it at once. Parts go to whoever asks next, and
the caller waits only for parts already taken. So a worker that wakes late, or could not be
started, costs nothing.
"""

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
    int uf_load_setting(const int *setting)
    void uf_store_setting(int *setting, int value)

cdef extern from "<fenv.h>" nogil:
    ctypedef struct fenv_t:
        pass
    int fegetenv(fenv_t *environment)
    int fesetenv(const fenv_t *environment)

cdef enum:
    THREAD_LIMIT = 1024
    PARTS_PER_THREAD = 8  # evens out late starts and unequal cores
    PART_ALIGNMENT = 64  # keeps two threads off one cache line
    SPINS = 4000  # the last part usually ends sooner than a sleeping caller could be woken
    DEFAULT_WORK_PER_THREAD = 1 << 20

cdef struct Worker:
    uf_thread thread
    lock_t wake  # held while there is nothing to do
    bint asleep, dismissed

cdef struct Job:
    task_t task
    void *context
    ptrdiff_t next, n, part
    int threads, running
    bint caller_waits
    unsigned bits

cdef lock_t busy  # held by the one caller that has the pool; covers `started`
cdef lock_t guard  # covers `job` and each worker's flags
cdef lock_t done  # released to a waiting caller
cdef Job job
cdef fenv_t callers_environment  # its rounding mode holds for all parts
cdef Worker workers[THREAD_LIMIT]
cdef int started = 0
cdef int thread_count = 1
cdef bint held_for_fork = False
cdef ptrdiff_t work_per_thread = DEFAULT_WORK_PER_THREAD

MAX_THREADS = THREAD_LIMIT


cdef inline void acquire(lock_t lock) noexcept nogil:
    cdef int spin
    for spin in range(SPINS):
        if PyThread_acquire_lock(lock, NOWAIT_LOCK):
            return
    PyThread_acquire_lock(lock, WAIT_LOCK)


cdef void take_parts(int thread) noexcept nogil:
    """Called with `guard` held, and returns with it held."""
    cdef Job mine
    while job.next < job.n and thread < job.threads:  # a late worker may meet a later job
        mine = job
        job.next += job.part
        job.running += 1
        PyThread_release_lock(guard)
        mine.bits = mine.task(mine.context, mine.next, min(mine.next + mine.part, mine.n), thread)
        acquire(guard)
        job.running -= 1
        job.bits |= mine.bits


cdef void serve(void *argument) noexcept nogil:
    cdef Worker *worker = <Worker *>argument
    while True:
        PyThread_acquire_lock(worker.wake, WAIT_LOCK)
        acquire(guard)
        if worker.dismissed:
            break
        fesetenv(&callers_environment)
        take_parts(<int>(worker - &workers[0]) + 1)
        if job.caller_waits and job.running == 0:
            job.caller_waits = False
            PyThread_release_lock(done)
        worker.asleep = True
        PyThread_release_lock(guard)
    PyThread_release_lock(guard)


cdef inline void wake(Worker *worker) noexcept nogil:
    if worker.asleep:
        worker.asleep = False
        PyThread_release_lock(worker.wake)


cdef void start_workers(int wanted) noexcept nogil:
    global started
    cdef Worker *worker
    while started < wanted:
        worker = &workers[started]
        worker.wake = PyThread_allocate_lock()
        if worker.wake == NULL:
            return
        PyThread_acquire_lock(worker.wake, WAIT_LOCK)
        worker.asleep, worker.dismissed = True, False
        worker.thread.run, worker.thread.argument = serve, worker
        if not uf_thread_start(&worker.thread):
            PyThread_free_lock(worker.wake)
            return
        started += 1


cdef int threads_for(ptrdiff_t work) noexcept nogil:
    if work < 2 * work_per_thread:
        return 1
    return <int>min(<ptrdiff_t>uf_load_setting(&thread_count), work // work_per_thread)


cdef unsigned run_split(task_t task, void *context, ptrdiff_t n, int threads) noexcept nogil:
    global job
    if threads == 1 or not PyThread_acquire_lock(busy, NOWAIT_LOCK):
        return task(context, 0, n, 0)
    start_workers(min(threads, uf_load_setting(&thread_count)) - 1)  # it may be lower by now
    cdef ptrdiff_t part = (n - 1) // (threads * PARTS_PER_THREAD) + 1
    if part > 4 * PART_ALIGNMENT:
        part = (part + PART_ALIGNMENT - 1) // PART_ALIGNMENT * PART_ALIGNMENT

    acquire(guard)
    fegetenv(&callers_environment)
    job = Job(
        task=task, context=context, next=0, n=n, part=part, threads=threads,
        running=0, caller_waits=False, bits=0,
    )
    cdef int i
    for i in range(min(started, threads - 1)):
        wake(&workers[i])
    take_parts(0)
    if job.running:
        job.caller_waits = True
        PyThread_release_lock(guard)
        acquire(done)
        acquire(guard)
    cdef unsigned bits = job.bits
    PyThread_release_lock(guard)
    PyThread_release_lock(busy)
    return bits


cdef void end_workers(int kept) noexcept nogil:
    """Called with `busy` held."""
    global started
    cdef int i
    acquire(guard)
    for i in range(kept, started):
        workers[i].dismissed = True
        wake(&workers[i])
    PyThread_release_lock(guard)
    while started > kept:
        started -= 1
        uf_thread_join(&workers[started].thread)
        PyThread_free_lock(workers[started].wake)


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
    global busy, guard, done, started, thread_count, held_for_fork
    started, thread_count, held_for_fork = 0, 1, False
    busy, guard, done = PyThread_allocate_lock(), PyThread_allocate_lock(), PyThread_allocate_lock()
    if busy == NULL or guard == NULL or done == NULL:
        raise MemoryError
    PyThread_acquire_lock(done, WAIT_LOCK)


def set_count(int count):
    cdef bint is_lower = count < uf_load_setting(&thread_count)
    uf_store_setting(&thread_count, count)
    if is_lower and not held_for_fork:  # then there are none, and this may be the thread that forks
        with nogil:
            PyThread_acquire_lock(busy, WAIT_LOCK)
            end_workers(uf_load_setting(&thread_count) - 1)
            PyThread_release_lock(busy)


def get_count():
    return uf_load_setting(&thread_count)


def workers_started():
    return started


def set_work_per_thread(ptrdiff_t work=DEFAULT_WORK_PER_THREAD):
    """Lets tests split small calls."""
    global work_per_thread
    work_per_thread = work


reset()
