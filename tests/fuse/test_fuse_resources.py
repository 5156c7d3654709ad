"""Memory, threads, stack and Ctrl-C."""

import contextlib
import os
import sys
import tracemalloc

import numpy as np
import pytest
from support.leaks import collect

from ufuncs import explain, fuse
from ufuncs._cli.bench.jobs import JOBS

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.mark.parametrize("name", JOBS)
def test_allocates_only_its_results(name):
    func, make = JOBS[name]
    fused, arguments = fuse(func), make(2**19)
    fused(*arguments)
    tracemalloc.start()
    try:
        results = fused(*arguments)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < sum(x.nbytes for x in (results if type(results) is tuple else [results])) + 2**19


@linux_only
def test_scratch_memory_is_bounded(python):
    """tracemalloc cannot see it. Each of 120 values here is alive across a call to NumPy."""
    code = """
        import numpy as np, ufuncs

        def kilobytes(field):
            return int(open("/proc/self/status").read().split(field + ":")[1].split()[0])

        @ufuncs.fuse
        def function(x):
            values = [x]
            for _ in range(120):
                values.append(np.cos(values[-1]))
            x[...] = sum(reversed(values))

        x = np.ones(20_000)
        function(x[:200])
        before = kilobytes("VmRSS")
        peak = kilobytes("VmHWM")
        function(x)
        assert kilobytes("VmHWM") <= max(peak, before + 2048)
    """
    python(code=code, UFUNCS_NUM_THREADS="1")


@pytest.mark.parametrize(
    "call",
    [
        "lambda x, y: x.astype('f4') * y[0]",
        "lambda x, y: x[::-1] // y[:, :1] + np.exp(y)",
        "lambda x, y: np.stack([x, y[0][x] ** x], -1)",
    ],
)
def test_a_large_call_uses_the_pool(python, call):
    code = f"""
        import numpy as np, ufuncs
        x, y = np.ones((2**20, 3), ">i2"), np.ones((2**20, 3), "i4")
        ufuncs.fuse({call})(x, y)
        print(ufuncs._core.pool.workers_started())
    """
    assert python(code=code, UFUNCS_NUM_THREADS="2").stdout.strip() == "1"


def test_fuse_and_compose_on_a_small_stack(python):
    code = """
        import threading, numpy as np, ufuncs
        from ufuncs._cli.bench.jobs import JOBS
        from ufuncs._core import pool, targets

        def function(a, b):
            return np.exp(a % 5) + a // b if b else a

        calls = [(func, arguments := make(20000), func(*arguments)) for func, make in JOBS.values()]
        a, b = np.arange(20000), np.arange(20000, dtype=">i2") % 7
        expected, done = np.frompyfunc(function, 2, 1)(a, b).astype(float), []

        def work():
            ufuncs.set_num_threads(3)
            pool.set_work_per_thread(64)
            for target in targets.supported:
                targets.select(target)
                assert np.allclose(ufuncs.compose(function)(a, b), expected)
                assert ufuncs.compose(lambda a, b: a ^ b).reduce(a) == 0
                for func, arguments, results in calls:
                    assert np.array_equal(ufuncs.fuse(func)(*arguments), results, equal_nan=True)
            done.append(True)

        try:
            # Before 2.3, NumPy's own ufuncs nearly fill 32 KB, and np.clip overflows it.
            threading.stack_size(32768 if np.lib.NumpyVersion(np.__version__) >= "2.3.0" else 2**17)
        except ValueError:  # the platform's least is more
            threading.stack_size(131072)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        assert done
    """
    python(code=code)


@pytest.mark.parametrize("stack", [0, 2**17])
def test_a_deep_recursion(python, stack):
    """A call from Python to Python takes none of the thread's stack."""
    code = f"""
        import threading, numpy as np, ufuncs
        from concurrent.futures import ThreadPoolExecutor

        def count(n):
            return 1 + count(n - 1) if n else 0

        threading.stack_size({stack})
        with ThreadPoolExecutor(1) as pool:
            fused = ufuncs.fuse(lambda x: x * 2 + count(900))
            print(pool.submit(fused, np.arange(3000)).result()[1])
    """
    assert python(code=code).stdout.strip() == "902"


@pytest.mark.parametrize("body", ["x // y", "np.sin(x * 1e300) % y", "x[0][y & 7] + x"])
def test_answers_a_signal_within_a_second(python, body):
    """It counts the process's own time, so a busy machine cannot fail the test."""
    code = f"""
        import signal, threading, time, numpy as np, ufuncs
        x, y = (np.broadcast_to(np.arange(1, 1001), (2**30, 1000)) for _ in range(2))

        @ufuncs.fuse
        def function(x, y):
            return ({body}).max()

        def interrupt():
            while time.process_time() < start + 0.2:
                time.sleep(0.01)
            signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        function(x[:1], y[:1])  # the first call imports and types
        start = time.process_time()
        threading.Thread(target=interrupt).start()
        try:
            function(x, y)
        except KeyboardInterrupt:
            print(time.process_time() - start)
        assert function(x[:2], y[:2]) == function.__wrapped__(x[:2], y[:2])
    """
    slowdown = 10 if "TESTS_EMULATOR" in os.environ else 1
    assert float(python(code=code, UFUNCS_NUM_THREADS="1").stdout) < 1.2 * slowdown


def test_many_calls_leak_nothing(all_arrays_lazy):
    x, zeros, dtype = np.arange(1, 21), np.zeros(20, int), np.dtype(">f4")
    divide, look_up = (
        fuse(lambda a, b: divmod(a, b)),
        fuse(lambda t, i: {"y": t[i].astype(dtype)[1]}),
    )
    write = fuse(lambda a, b: np.add(a, b, out=a))
    calls = [  # by `explain`, since so small a call would soon run plainly
        lambda: divide(x, 7),
        lambda: explain(divide, x, 7),
        lambda: explain(divide, x, b=zeros),
        lambda: explain(divide, x, x[:3]),
        lambda: explain(look_up, x, zeros),
        lambda: explain(look_up, x, x),
        lambda: explain(write, zeros, 0),
        lambda: explain(write, zeros, zeros[::-1]),
    ]

    def repeat(times):
        with np.errstate(all="raise"):
            for call in calls * times:
                with contextlib.suppress(ArithmeticError, IndexError, ValueError):
                    call()
        collect()
        return [sys.getrefcount(item) for item in (x, zeros, dtype, divide, look_up)]

    before = repeat(10)
    tracemalloc.start()
    try:
        collect()  # on free-threaded Python, the collector keeps memory of its own
        held = tracemalloc.get_traced_memory()[0]
        assert repeat(1000) == before
        assert tracemalloc.get_traced_memory()[0] - held < 5000  # 5 bytes for each call of a kind
    finally:
        tracemalloc.stop()
