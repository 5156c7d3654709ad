"""What a generated program finds around it.

Each run executes this file afresh, as the program's own globals.
"""

import contextlib
import ctypes
import operator
import threading
import weakref
import zlib

import numpy as np

LOG, REFERENCES, LOCK = [], [], threading.RLock()
TABLE, ROW = np.arange(100) ** 2, np.float32([1, 2, 3])
PALETTE = np.arange(48, dtype="u1").reshape(16, 3)
GAIN, G = 2, None


def enter(function, arguments):
    """The caller's frame, in which an exception may also arrive once the function has ended."""
    try:
        return function(*arguments)
    finally:
        len(LOG)


def note(what, *arrays):
    """A side effect that shows what compiled code finds in the arrays at this moment."""
    LOG.append((what, [np.frombuffer(a.tobytes(), a.dtype) for a in arrays]))


def wipe(a):
    if isinstance(a, np.ndarray) and a.flags.writeable:
        a.fill(1)


# Helpers, which are fused with their callers.


def helper(a, b=1, *more, by=2):
    return np.asarray(a) * by + b + len(more)


def repeated(a, times):
    return repeated(a + a, times - 1) if times else a


def overwrite(a):
    np.asarray(a)[-1] = 1


def integers(a):
    return a if a.dtype.kind in "iu" else a.astype(bool).astype("i2")


def advance():
    global GAIN
    GAIN += 1
    G[...] = G[::-1]


def scaler(weights):
    return lambda a: a * weights + GAIN


# Compiled code, which reads or writes memory by ways of its own.

foreign = np.vectorize(operator.pos, otypes=[float])


def checksum(a):
    return zlib.crc32(np.ascontiguousarray(a > 3))


def clear_first(a):
    if a.flags.writeable and a.size:
        ctypes.memset(a.ctypes.data, 0, a.itemsize)


# Objects with state, and Python that starts without a call.


class Slotted:
    __slots__ = ("array",)


class Defaults(dict):
    def __missing__(self, key):
        note("missing", G)
        return 2


class Model:
    gain, calls, shared = 3, 0, None

    def __init__(self, array, item, entry, slot):
        self.array, self.items, self.entries = array, [item], Defaults(w=entry)
        self.slotted = Slotted()
        self.slotted.array = slot

    def forward(self, a):
        b = np.asarray(a) * self.gain
        b += self.calls
        return b

    def update(self, a):
        self.calls += 1
        self.array[...] = a

    @property
    def doubled(self):
        return self.array * 2

    @property
    def level(self):
        note("level", self.array)
        return 2

    @level.setter
    def level(self, value):
        self.array.fill(value)

    @classmethod
    def scaled(cls, a):
        return a * cls.gain

    def __call__(self, a):
        return a - self.gain


class Derived(Model):
    def forward(self, a):
        return super().forward(a) + 1


class Spy:
    """Each of its special methods looks at the array."""

    __array_ufunc__ = None

    def __init__(self, array):
        self.array = array

    def look(self, answer):
        note("spy", self.array)
        return answer

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return self.look(1)

    def __radd__(self, other):
        return self.look(other)

    def __getitem__(self, key):
        return self.look(1)

    def __bool__(self):
        return self.look(True)

    def __len__(self):
        return self.look(1)

    def __index__(self):
        return self.look(1)

    def __hash__(self):
        return self.look(1)

    def __eq__(self, other):
        return self.look(False)

    def __iter__(self):
        return self.look(iter((1, 2)))

    def __format__(self, form):
        return self.look("spy")


# Context managers.


class Watch:
    def __init__(self, array, swallows=()):
        self.array, self.swallows = array, swallows

    def __enter__(self):
        note("enter", self.array)
        return self.array

    def __exit__(self, kind, error, traceback):
        note("exit", self.array)
        return isinstance(error, self.swallows)


@contextlib.contextmanager
def restored(a):
    before = a.copy()
    try:
        yield
    finally:
        note("restore", a)
        a[...] = before


# Finalizers. Each reads its array, and then overwrites it.


class Lease:
    size = 2

    def __init__(self, array):
        self.array = array

    def __del__(self):
        if hasattr(self, "array"):  # an interrupt may have ended __init__
            note("lease", self.array)
            wipe(self.array)


class Token:
    pass


def tracked(owner, a):
    """Gives `owner`, with a weak reference whose callback uses `a`."""
    REFERENCES.append(weakref.ref(owner, lambda _: (note("callback", a), wipe(a))))
    return owner


def frames(a):
    try:
        for _ in range(3):
            note("frame", a)
            yield a
    finally:
        note("frames", a)
        wipe(a)


def leased(a, b):
    lease = Lease(a)
    return lease.array + b


def deposit(a, b):
    lease = Lease(b)
    a += lease.array
    return lease
