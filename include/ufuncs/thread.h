/* Threads that can be joined, with a small stack of their own size. Python's have neither. */
#ifndef UFUNCS_THREAD_H
#define UFUNCS_THREAD_H

#include <stddef.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <process.h>
#include <windows.h>
#else
#include <pthread.h>
#endif
#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

/* The kernels need a few tens of KB. The rest is for other libraries' thread-local data and signal
 * handlers. A worker must never call malloc, for which glibc would reserve it 64 MB more. */
enum { UF_THREAD_STACK = 1 << 20 };

/* For a setting that one thread may change while others read it. It orders nothing else. */
#if defined(_MSC_VER) && !defined(__clang__)
static inline int uf_load_setting(const int *setting) { return *(const volatile int *)setting; }
static inline void uf_store_setting(int *setting, int value) { *(volatile int *)setting = value; }
#else
static inline int uf_load_setting(const int *setting) {
    return __atomic_load_n(setting, __ATOMIC_RELAXED);
}
static inline void uf_store_setting(int *setting, int value) {
    __atomic_store_n(setting, value, __ATOMIC_RELAXED);
}
#endif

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
