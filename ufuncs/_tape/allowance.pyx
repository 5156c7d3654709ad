"""The time that a fused function may spend on what is done once: instrumenting and planning.

It earns a share of the time that it runs, so its first calls are never much slower than plain ones.
Threads may race here, which can only move such work to another call.
"""

cimport cython

import time

cdef enum:
    FRUGAL_CALLS = 12

cdef double AT_FIRST = 0.01, AT_MOST = 0.1  # seconds
cdef double SHARE = 0.35
cdef double FOR_A_LATER_CALL = 0.01  # a function that is called so often will be called again

cdef object clock = time.perf_counter


cdef double now() except? -1:
    return clock()


@cython.final
cdef class Allowance:
    def __cinit__(self):
        self.seconds = AT_FIRST

    cdef int begin_call(self) except -1:
        self.started, self.has_refused, self.was_charged = now(), False, False
        return 0

    cdef double end_call(self) except? -1:
        """Returns the time since a call last began or ended."""
        cdef double started = self.started
        self.started, self.calls = now(), min(self.calls + 1, FRUGAL_CALLS)
        self.seconds += SHARE * (self.started - started)
        self.seconds += FOR_A_LATER_CALL * (self.calls == FRUGAL_CALLS)
        self.seconds = min(self.seconds, AT_MOST)
        return self.started - started

    cdef bint has_time(self, double seconds) except -1:
        """For work that should take so long. It may overdraw, since that is only an estimate."""
        cdef bint has = self.seconds + SHARE * (now() - self.started) > min(seconds, AT_MOST / 2)
        self.has_refused |= not has
        return has

    cdef int charge_since(self, double started) except -1:
        cdef double seconds = now() - started
        self.seconds, self.spent = self.seconds - (1 + SHARE) * seconds, self.spent + seconds
        self.was_charged = True
        return 0
