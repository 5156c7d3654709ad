"""Who wants NumPy patched: the open blocks, and the calls made outside any block.

This is compiled because Python handles signals only between its own instructions. So Ctrl-C finds
a block open or closed, and never in between. Blocks are held weakly, since an interrupt may still
come between `__enter__` and the body, and then nothing calls `__exit__`.
"""

from contextvars import ContextVar
from threading import RLock
from weakref import ref

from ufuncs._core.elementwise import set_numpy_loops

cdef object lock = RLock()  # a finalizer may close a block while this is held
cdef list entered_anywhere = []
cdef object entered_here = ContextVar("ufuncs.patch_numpy", default=[])  # by this thread or task
cdef Py_ssize_t lasting_calls = 0
cdef Py_ssize_t restorations = 0  # each cancels the lasting calls before it


cdef list still_open(list references):
    blocks = [reference() for reference in references]
    return [ref(block) for block in blocks if block is not None and (<Patch>block).depth]


cdef class Patch:
    """A call cannot know that `with` will follow, so it counts as lasting until it is entered."""

    cdef Py_ssize_t depth
    cdef object lasts_from
    cdef object __weakref__

    def __cinit__(self):
        global lasting_calls
        with lock:
            set_numpy_loops(True)
            if not still_open(entered_here.get()):
                self.lasts_from = restorations
                lasting_calls += 1

    cdef stop_lasting(self):
        global lasting_calls
        if self.lasts_from == restorations:
            lasting_calls -= 1
        self.lasts_from = None

    def __enter__(self):
        global entered_anywhere
        with lock:
            set_numpy_loops(True)
            self.stop_lasting()
            entered_here.set([*still_open(entered_here.get()), ref(self)])
            entered_anywhere = [*still_open(entered_anywhere), ref(self)]
            self.depth += 1

    def __exit__(self, *exception):
        with lock:
            if self.depth:
                self.depth -= 1
            else:  # as ExitStack.push does, with no `__enter__`
                self.stop_lasting()
            set_numpy_loops(lasting_calls > 0 or len(still_open(entered_anywhere)) > 0)


def restore():
    global lasting_calls, restorations
    with lock:
        set_numpy_loops(False)
        if not still_open(entered_here.get()):
            lasting_calls = 0
            restorations += 1


def renew_lock():
    """After a fork, the old one may be held by a thread that is gone."""
    global lock
    lock = RLock()
