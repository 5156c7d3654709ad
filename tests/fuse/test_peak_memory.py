"""A fused function holds no more memory than the plain one, and for no longer."""

import contextlib
import gc
import pathlib
import platform
import sys
import tracemalloc
import types
import weakref

import numpy as np
import pytest
from support.fusing import check, warnings_do_not_raise
from support.scenes import ramp

import ufuncs
from ufuncs._cli.bench.jobs import JOBS

pytestmark = [
    pytest.mark.unpoisoned,
    pytest.mark.usefixtures("always_fused"),
    warnings_do_not_raise,
]
SIZE = 2**20  # of float64, so that one array too many is twice the allowance
TESTS = pathlib.Path(__file__).parents[1]

# Each array then gets small pages of its own, which go back to the system when it is freed.
FRESH_PAGES = {"MALLOC_MMAP_THRESHOLD_": "131072", "NUMPY_MADVISE_HUGEPAGE": "0"}
FRESH_PAGES |= {"UFUNCS_FUSE": "always", "UFUNCS_NUM_THREADS": "1"}
needs_glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="sets up its malloc")


def peak_of(func, *args):
    """Of what is allocated, which is at least what is touched."""
    tracemalloc.start()
    try:
        func(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def heat(u):
    for _ in range(40):
        u[1:-1] += 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2])
    return u


def shrinking(u):
    for _ in range(40):
        u = (u[2:] + u[1:-1] + u[:-2]) / 3
    return u


def accumulated(x):
    total = np.zeros_like(x)
    for k in range(8):
        total += np.cumsum(x + k)
    return total


def drawn(x):
    rng = np.random.default_rng(0)
    for _ in range(8):
        x = x + rng.random(x.size)
    return x


def drawn_in_place(x):
    rng = np.random.default_rng(0)
    for _ in range(8):
        x += rng.random(x.size)


def in_place(x):
    x *= 2
    np.sqrt(x, out=x)
    x[::2] += x[1::2]


def read_before_a_write(x):
    corner = x[:1000] * 2
    x.sort()
    return corner


def under_masks(x):
    for k in range(8):
        mask = x > k / 8
        x[mask] = np.sqrt(x[mask])


def thumbnails(x):
    return [np.cumsum(x + k)[::4096] * 2 + 1 for k in range(8)]


def sparse_selections(x):
    return [(x + k)[x > 0.999] for k in range(8)]


def deleted(x):
    y = np.cumsum(x)
    z = y * 2 + 1
    del y
    return np.cumsum(z)


def iterated(x):
    while np.abs(x * x - 2).max() > 1e-9:
        x = (x + 2 / (x + 1e-300)) / 2 if x.min() else x + 1
    return x


def products(x):
    """Each product is dropped at once, so only waiting work could keep it."""
    basis, weights = x.reshape(-1, 2), np.ones(2)
    total = np.zeros(len(basis))
    for _ in range(12):
        total += basis @ weights
    return total


def popped(x):
    """Between its additions nothing makes a barrier."""
    parts = [np.sort(x) for _ in range(3)]
    while parts:
        *parts, last = parts
        x = x + last
    return [x * k for k in range(3)]


def through_a_helper(x):
    def kick(y, phase):
        return y * phase

    y = phase = x[::4] * 1j
    for _ in range(12):
        y = kick(y, phase)
    return y


def held_by_objects(x):
    for _ in range(8):
        holder = types.SimpleNamespace(y=np.sort(x))
        x = x + holder.y
    return x


FUNCTIONS = [heat, accumulated, drawn, drawn_in_place, in_place, read_before_a_write]
FUNCTIONS += [under_masks, thumbnails, sparse_selections, deleted, iterated]
FUNCTIONS += [products, popped, through_a_helper, held_by_objects]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_peak_is_at_most_the_plain_functions(function):
    x, fused = np.linspace(0, 1, SIZE), ufuncs.fuse(function)
    check(function, x[:-576:100].copy(), fuses=False)
    fused(x.copy())
    assert peak_of(fused, x.copy()) <= peak_of(function, x.copy()) + 4e6


@pytest.mark.parametrize("function", [heat, shrinking])
def test_work_grows_no_faster_than_a_loop(function):
    """Each step reads the last at three offsets, so to compute it again would cost 3**40."""
    report = ufuncs.explain(function, np.linspace(0, 1, 3000))
    assert sum(len(own.calls) for own in report.passes) + len(report.unfused) <= 40 * 6
    assert len(report.passes) >= 8


def failing(x, state):
    state.y = x * 2 + 1
    return ramp(9)[x]


def with_closures(x, state):
    y = x * 2 + 1
    return sum([(lambda k: y * k)(k) for k in range(3)])


@pytest.mark.parametrize(
    "function",
    [
        lambda x, state: x * 2 + 1,
        lambda x, state: {"y": [np.sort(x * 2 + 1)[1:]]},
        lambda x, state: setattr(state, "y", x * 2 + 1),
        lambda x, state: (x * 2)[x > 5] + 1,
        lambda x, state: np.any(x + 1 > 5),
        lambda x, state: 1 / x + 1,
        failing,
        with_closures,
    ],
)
@pytest.mark.parametrize("mode", ["ignore", "raise"])
def test_nothing_waits_for_the_collector(function, mode):
    def call():
        x, state, result = ramp(), types.SimpleNamespace(), None
        with np.errstate(all=mode), contextlib.suppress(IndexError, FloatingPointError):
            result = fused(x, state)
        return [weakref.ref(y) for y in (x, result, *vars(state).values()) if type(y) is np.ndarray]

    fused = ufuncs.fuse(function)
    gc.freeze()  # a search of all that earlier tests have left would take a second
    gc.disable()
    try:
        assert [reference() for reference in call()] == [None] * len(call())
        gc.collect()  # planning may leave cycles, but with no array in them
        call()
        assert gc.collect() == 0
    finally:
        gc.enable()
        gc.unfreeze()


@pytest.mark.parametrize("name", [name for name in JOBS if name != "voxel"])
def test_the_peak_of_a_job_of_the_benchmark(name):
    func, make = JOBS[name]
    fused, arguments = ufuncs.fuse(func), make(2**19)
    fused(*arguments)
    assert peak_of(fused, *arguments) <= peak_of(func, *arguments) + 4e6


@needs_glibc
@pytest.mark.parametrize("case", ["shrinking, lambda n: [np.ones(n)]", "JOBS['voxel']"])
def test_the_peak_of_resident_memory(python, case):
    """These allocate more than the plain function, but never touch the excess."""
    code = f"""
        import sys, numpy as np, ufuncs
        sys.path[:0] = {[str(TESTS), str(TESTS / "fuse")]}
        from test_peak_memory import JOBS, shrinking

        def peak_of(func):
            with open("/proc/self/clear_refs", "w") as file:
                file.write("5")
            func(*arguments)
            return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])

        func, make = {case}
        fused, arguments = ufuncs.fuse(func), make({SIZE})
        fused(*arguments)
        print(peak_of(fused) - peak_of(func))
    """
    assert int(python(code=code, **FRESH_PAGES).stdout) <= 4e6


@needs_glibc
def test_a_temporary_is_never_touched(python):
    """It is allocated, so tracemalloc would count it. Here each new page costs a fault."""
    code = """
        import resource, numpy as np, ufuncs
        from ufuncs._cli.bench.jobs import JOBS
        from ufuncs._engine.typing.times import overflow_raises

        def faulted_bytes():
            return resource.getrusage(resource.RUSAGE_SELF).ru_minflt * resource.getpagesize()

        n = 2**19
        functions = [
            lambda x: np.any(x * 2 < 0),
            lambda x: (x * x - x).max(),
            lambda x: (x * 9).astype(int).reshape(64, -1).sum(1),
            lambda x: np.count_nonzero((x * 2 > 0.2) & (x < 0.4)),
            lambda x: np.copyto(x[: n // 2], x[n // 2 :] * 2 + 1),
            lambda x: np.putmask(x, x * 2 > 0.5, 0),
        ]
        for func, make in [*JOBS.values(), *[(f, lambda n: [np.ones(n)]) for f in functions]]:
            fused, arguments = ufuncs.fuse(func), make(n)
            if overflow_raises() and arguments[0].dtype.kind == "M":
                continue  # a call that may raise is made at once
            fused(*arguments)
            before, results = faulted_bytes(), fused(*arguments)
            touched = faulted_bytes() - before
            results = results if type(results) is tuple else [results]
            if touched > sum(getattr(x, "nbytes", 0) for x in results) + 2**20:
                print(func.__name__, func.__code__.co_firstlineno, touched)
    """
    assert python(code=code, **FRESH_PAGES).stdout == ""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_scratch_memory_is_bounded(python):
    """tracemalloc cannot see it. Each of 100 values here is alive across a call to NumPy."""
    code = """
        import numpy as np, ufuncs

        def kilobytes(field):
            return int(open("/proc/self/status").read().split(field + ":")[1].split()[0])

        def series(x, terms):
            return series(np.cos(x), terms - 1) + x if terms else x

        @ufuncs.fuse
        def function(x):
            x[...] = series(x, 100)

        x = np.ones(20_000)
        function(x[:200])
        before = kilobytes("VmRSS")
        peak = kilobytes("VmHWM")
        function(x)
        assert kilobytes("VmHWM") <= max(peak, before + 2048)
    """
    python(code=code, UFUNCS_FUSE="always", UFUNCS_NUM_THREADS="1")
