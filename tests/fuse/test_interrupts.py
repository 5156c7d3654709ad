"""A barrier that fails, by a signal or a lack of memory, still finishes the work that waited."""

import gc
import itertools
import os
import signal
import sys
import threading

import numpy as np
import pytest
from support.compare import assert_identical
from support.fusing import function_of, probing, warnings_do_not_raise
from support.poisoning import unwatched
from support.scenes import ramp

import ufuncs

pytestmark = [pytest.mark.usefixtures("always_fused"), warnings_do_not_raise]
has_timers = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")


def failing_once(kind, position):
    def fail():
        raise kind

    calls = itertools.chain([int] * position, [fail], itertools.repeat(int))
    return probing(lambda: next(calls)())


def in_passes(x, log):
    """Its reads at several offsets need a pass each."""
    y = z = None
    try:
        y = x * 2 + 1
        x[1:-1] += y[2:] - y[:-2]
        z = (x[1:] * x[:-1]).cumsum
        log.append("went on")
    except (MemoryError, KeyboardInterrupt) as error:
        log.append(type(error))
    return y, z and z()


@pytest.mark.parametrize("kind", [MemoryError, KeyboardInterrupt])
def test_the_functions_own_handler_finds_every_result_filled(kind):
    fused, probes = ufuncs.fuse(in_passes), itertools.count()
    with probing(probes.__next__):
        fused(ramp(), [])
    y, z = in_passes(after := ramp(), [])
    count = next(probes)
    assert count >= 2
    for position in range(count):
        with failing_once(kind, position):
            found = fused(x := ramp(), log := [])
        assert log == [kind]
        assert_identical(found[0], y)
        assert found[1] is None or np.array_equal(found[1], z)
        assert np.array_equal(x, after) or (found[1] is None and np.array_equal(x, ramp()))


def test_a_barrier_that_keeps_failing_still_writes():
    def fail():
        raise MemoryError

    fused = ufuncs.fuse(function_of("x *= 2; x += 1"))
    with probing(fail), pytest.raises(MemoryError):
        fused(x := ramp())
    assert_identical(x, ramp() * 2 + 1)
    fused(x)
    assert_identical(x, ramp() * 4 + 3)


def test_a_lock_is_released_when_the_last_barrier_of_its_block_fails():
    lock = threading.Lock()
    fused = ufuncs.fuse(function_of("with lock:;  x *= 2;  x += 1", "x, lock"))
    with failing_once(MemoryError, 0), pytest.raises(MemoryError):
        fused(x := ramp(), lock)
    assert not lock.locked()
    assert_identical(x, ramp() * 2 + 1)


@pytest.fixture
def after_some_work():
    """Call with a handler, which then runs once the process has computed for so many seconds."""

    def arm(handler, seconds, interval=0):
        signal.signal(signal.SIGVTALRM, lambda *_: handler())
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, interval)

    previous = signal.getsignal(signal.SIGVTALRM)
    gc.disable()  # Python drops an exception that arrives in one of its callbacks, such as ours
    yield arm
    gc.enable()
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, previous)


def time_out():
    raise TimeoutError


@has_timers
def test_a_real_signal_leaves_no_array_torn_or_unfilled(after_some_work):
    @ufuncs.fuse
    def refine(x, total, seconds):
        try:
            after_some_work(time_out, seconds)
            while True:
                x = (x * 2 + 3 - 3) / 2
                total += np.cos(x * 0)
        except TimeoutError:
            return x

    with unwatched():
        for n in range(1, 9):  # each size needs a new plan, so the signal may land in planning
            total = np.zeros(100_000 + n)
            assert (refine(np.full(total.size, n + 0.5), total, 0.004 * n) == n + 0.5).all()
            assert total.min() == total.max()


@has_timers
def test_a_signal_handler_never_finds_a_cell_unfilled(after_some_work):
    @ufuncs.fuse
    def train(weights):
        after_some_work(lambda: saved.append(float(weights[-1])), 0.002, 0.002)
        while len(saved) < 10:
            weights = weights * 1 + 1

    saved = []
    with unwatched():
        train(np.full(100_000, 0.25))
    assert {value % 1 for value in saved} == {0.25}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_little_address_space_leaves_no_result_unfilled(python):
    code = """
        import resource, numpy as np, ufuncs

        @ufuncs.fuse
        def best_effort(x):
            best = x
            try:
                wide = x[:, None] * np.ones(4)
                best = wide[:, 0] + wide[:, 3]
                del wide
                best = abs(best.astype(complex))
            except MemoryError:
                pass
            return best

        x = np.full(2**21, 1.5)
        best_effort(x[:5000])
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        for arrays in (0.5, 1.5, 4.5, 5.5, 6.5):
            limit = used + int(arrays * x.nbytes)
            resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
            assert set(best_effort(x)[::999].tolist()) in ({1.5}, {3.0})
    """
    python(code=code, UFUNCS_FUSE="always", UFUNCS_NUM_THREADS="1")


@pytest.mark.parametrize("body", ["x // y", "np.sin(x * 1e300) % y", "x[0][y & 7] + x"])
def test_answers_a_signal_within_a_second(python, body):
    """It counts the process's own time, so a busy machine cannot fail the test."""
    code = f"""
        import signal, threading, time, numpy as np, ufuncs
        x, y = (np.broadcast_to(np.arange(1, 1001), (2**11, 1000)) for _ in range(2))

        @ufuncs.fuse
        def function(x, y, rounds):
            total = x
            for _ in range(rounds):
                total = total + ({body})
            return total.max()

        def interrupt():
            while time.process_time() < start + 0.2:
                time.sleep(0.01)
            signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        function(x[:1], y[:1], 1)  # the first call imports and types
        start = time.process_time()
        threading.Thread(target=interrupt, daemon=True).start()
        try:
            function(x, y, 10_000)
        except KeyboardInterrupt:
            print(time.process_time() - start)
        assert function(x[:2], y[:2], 2) == function.__wrapped__(x[:2], y[:2], 2)
    """
    slowdown = 10 if "TESTS_EMULATOR" in os.environ else 1
    assert float(python(code=code, UFUNCS_NUM_THREADS="1").stdout) < 1.2 * slowdown
