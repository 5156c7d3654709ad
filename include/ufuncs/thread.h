/* Threads that can be joined, with a small stack of their own size. Python's have neither. With
 * them come the atomic operations and the clock that a thread needs in order to poll. */
#ifndef UFUNCS_THREAD_H
#define UFUNCS_THREAD_H

#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <process.h>
#include <windows.h>
#else
#include <pthread.h>
#include <sched.h>
#include <time.h>
#endif
#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

/* The kernels need a few tens of KB. The rest is for other libraries' thread-local data and signal
 * handlers. A worker must never call malloc, for which glibc would reserve it 64 MB more. */
enum { UF_THREAD_STACK = 1 << 20 };

/* All are sequentially consistent. Those that write return the old value, or whether they wrote. */
#if defined(_MSC_VER) && !defined(__clang__)
static inline int uf_load(int *at) { return InterlockedOr((volatile LONG *)at, 0); }
static inline int uf_exchange(int *at, int value) {
    return InterlockedExchange((volatile LONG *)at, value);
}
static inline int uf_add(int *at, int value) {
    return InterlockedExchangeAdd((volatile LONG *)at, value);
}
static inline int uf_replace(int *at, int expected, int value) {
    return InterlockedCompareExchange((volatile LONG *)at, value, expected) == expected;
}
/* It orders nothing, so many threads can poll with it and still share the cache line. */
static inline int uf_peek(const int *at) { return *(const volatile int *)at; }
#else
static inline int uf_load(int *at) { return __atomic_load_n(at, __ATOMIC_SEQ_CST); }
static inline int uf_exchange(int *at, int value) {
    return __atomic_exchange_n(at, value, __ATOMIC_SEQ_CST);
}
static inline int uf_add(int *at, int value) {
    return __atomic_fetch_add(at, value, __ATOMIC_SEQ_CST);
}
static inline int uf_replace(int *at, int expected, int value) {
    return __atomic_compare_exchange_n(at, &expected, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}
static inline int uf_peek(const int *at) { return __atomic_load_n(at, __ATOMIC_RELAXED); }
#endif

/* Tells the core that this thread only polls, so that its sibling may have more of it. */
static inline void uf_pause(void) {
#if defined(_WIN32)
    YieldProcessor();
#elif defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

typedef struct {
    void (*run)(void *argument);
    void *argument;
#ifdef _WIN32
    HANDLE handle;
#else
    pthread_t handle;
    long task; /* Linux's number for it */
#endif
} uf_thread;

#ifdef _WIN32

static inline int64_t uf_nanoseconds(void) {
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return (int64_t)((double)ticks.QuadPart * (1e9 / (double)per_second.QuadPart));
}

/* Offers the core to any other thread that is ready. */
static inline void uf_yield(void) { SwitchToThread(); }

static unsigned __stdcall uf_thread_main(void *thread) {
    ((uf_thread *)thread)->run(((uf_thread *)thread)->argument);
    return 0;
}

/* Takes a thread whose `run` and `argument` are set, and returns whether it started. */
static inline int uf_thread_start(uf_thread *thread) {
    thread->handle = (HANDLE)_beginthreadex(NULL, UF_THREAD_STACK, uf_thread_main, thread,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread->handle != NULL;
}

static inline void uf_thread_join(uf_thread *thread) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

#else

static inline int64_t uf_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline void uf_yield(void) { sched_yield(); }

static void *uf_thread_main(void *argument) {
    uf_thread *thread = (uf_thread *)argument;
#ifdef __linux__
    thread->task = syscall(SYS_gettid);
#endif
    thread->run(thread->argument);
    return NULL;
}

static inline int uf_thread_start(uf_thread *thread) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return 0;
    const int started = pthread_attr_setstacksize(&attributes, UF_THREAD_STACK) == 0 &&
                        pthread_create(&thread->handle, &attributes, uf_thread_main, thread) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

static inline void uf_thread_join(uf_thread *thread) {
    pthread_join(thread->handle, NULL);
#ifdef __linux__
    /* Linux wakes us just before it stops counting the thread, and Python warns at a fork by that
     * count. Signal 0 only asks whether the thread exists. A debugger may keep it, so we give up.
     */
    for (int tries = 0; tries < 1000 && syscall(SYS_tgkill, getpid(), thread->task, 0) == 0;
         tries++)
        usleep(10);
#endif
}

#endif

#endif
