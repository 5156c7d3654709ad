"""Recursion goes as deep as the plain function's, and threads need no larger a stack."""

import inspect
import sys

import numpy as np
import pytest
from support.compare import assert_identical
from support.scenes import error_of, ramp, scene

import ufuncs


@scene
def test_recursion_and_a_call_that_enters_again(fuse):
    @fuse
    def horner(x, n):
        return x if n == 0 else horner(x * 2, n - 1) * x + n

    @fuse
    def sorted_by_itself(x, depth):
        y = x * 3
        keys = sorted([1, 0], key=lambda k: depth and sorted_by_itself(ramp() + k, 0)[0])
        return y + keys[0]

    return horner(ramp(), 5), sorted_by_itself(ramp(), 1)


def test_a_fused_function_recurses_as_deep_as_a_plain_one(always_fused):
    @ufuncs.fuse
    def count(x, n):
        return count(x + 1, n - 1) if n else x

    room = sys.getrecursionlimit() - len(inspect.stack(0))
    assert_identical(count(ramp(), room - 50), ramp() + room - 50)


@scene
def test_endless_recursion_raises_and_loses_no_write(fuse):
    def deeper(x, depth):
        x += 1
        depth[0] += 1
        deeper(x, depth)

    x, depth = np.zeros(200, int), [0]
    return error_of(fuse(deeper), x, depth), set(x - depth[0]) <= {0, 1}, len(set(x))


def test_a_recursion_far_deeper_than_the_stack(python):
    code = """
        import sys, numpy as np, ufuncs

        @ufuncs.fuse
        def fill(x, n):
            if n:
                x[n] = 0
                fill(x, n - 1)

        sys.setrecursionlimit(10**6)
        fill(x := np.ones(60_000), 50_000)
        assert x.sum() == 10_000
    """
    python(code=code)


@pytest.mark.parametrize("stack", [0, 2**17])
def test_a_deep_recursion_of_a_helper(python, stack):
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


def test_fuse_and_compose_on_a_small_stack(python):
    code = """
        import sys, threading, numpy as np, ufuncs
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

        if sys.version_info[:2] == (3, 12):  # where even `import statistics` overflows 32 KB
            ufuncs.compose(abs, 1), ufuncs.fuse(lambda x: x + 1)(a)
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
    python(code=code, UFUNCS_FUSE="always")
