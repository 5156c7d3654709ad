import os
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.compare import assert_identical
from support.twins import ELEMENTWISE, check, name
from support.values import INTEGER_DTYPES, random_values, random_widths

import ufuncs

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, /proc or affinity")


def not_under_qemu(limit):
    return pytest.mark.skipif(os.environ.get("TESTS_EMULATOR") == "qemu", reason=f"QEMU {limit}")


PRELUDE = """
import os, sys, threading, time
import numpy as np
import ufuncs
from ufuncs._core import pool
a = np.arange(4_000_000, dtype=np.int32)
expected = a // 7
def right():
    return (ufuncs.floor_div_int(a, 7) == expected).all()
"""


@pytest.fixture
def script(python):
    def run(body, **settings):
        lines = "\n".join(line[8:] for line in body.splitlines())
        return python(code=PRELUDE + lines, UFUNCS_NUM_THREADS="3", **settings)

    return run


@pytest.mark.parametrize("dtype", INTEGER_DTYPES, ids=str)
@pytest.mark.parametrize("ufunc", ELEMENTWISE, ids=name)
def test_split_calls_give_the_same_bits(target, eager_threads, ufunc, dtype):
    for n in (1024, 1025, 30011):
        a, b = random_values(dtype, n), random_widths(dtype, n, 1)
        for operands in ((a, b), (a, 7), (a[::-1], b), (7, b)):
            check(ufunc, *operands)


@pytest.mark.parametrize("dtype", [*INTEGER_DTYPES, np.dtype(bool)], ids=str)
def test_a_split_and_reduction(eager_threads, dtype):
    for position in (0, 1500, 20000, 29999):
        for cleared in (0, 90):
            x = ~np.zeros(30000, dtype)
            x[position] = cleared
            assert_identical(ufuncs.bitwise_and.reduce(x), np.bitwise_and.reduce(x))


def test_dependent_calls_stay_in_order(eager_threads):
    x = np.ones(50000, np.int64)
    x[0], x[1::1000] = 2**62, 2
    assert ufuncs.floor_div_int.reduce(x) == np.floor_divide.reduce(x) == 2**12
    assert_identical(ufuncs.floor_div_int.accumulate(x), np.floor_divide.accumulate(x))
    y = np.arange(50000)
    assert_identical(ufuncs.floor_div_int(y[1:], 3, out=y[:-1]), np.arange(1, 50000) // 3)


@pytest.mark.parametrize("position", [0, 500_000, -1, slice(None, None, 999)])
def test_an_error_in_any_part_reaches_the_caller_once(eager_threads, position):
    b = np.ones(1_000_000, np.int32)
    b[position] = 0
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ufuncs.floor_div_int(b, b)
    assert [str(w.message) for w in caught] == ["divide by zero encountered in floor_div_int"]
    with np.errstate(divide="raise"):
        with pytest.raises(FloatingPointError):
            ufuncs.floor_div_int(b, b)
        assert ufuncs.floor_div_int(b, 1).sum() == b.sum()


def test_many_callers_at_once(eager_threads):
    a = random_values(np.int32, 100_000)

    def work(divisor):
        return ufuncs.flip(ufuncs.remainder_int(a, divisor))

    with ThreadPoolExecutor(8) as pool:
        for divisor, result in enumerate(pool.map(work, range(1, 200)), 1):
            assert_identical(result, a[::-1] % divisor)


@pytest.mark.parametrize(
    ("count", "error"),
    [(0, ValueError), (-1, ValueError), (2**70, ValueError), (2.0, TypeError), (True, TypeError)],
)
def test_a_bad_count(count, error):
    ufuncs.set_num_threads(np.int8(3))
    with pytest.raises(error, match="from 1 to 1024"):
        ufuncs.set_num_threads(count)
    assert ufuncs.get_num_threads() == 3


@pytest.mark.parametrize(
    ("settings", "count"),
    [({"UFUNCS_NUM_THREADS": "5", "OMP_NUM_THREADS": "3"}, 5), ({"OMP_NUM_THREADS": "3,2"}, 3)],
)
def test_count_from_the_environment(python, settings, count):
    result = python(code="import ufuncs; print(ufuncs.get_num_threads())", **settings)
    assert int(result.stdout) == count


@pytest.mark.parametrize("value", ["0", "-2", "many", "1.5", "99999"])
def test_a_bad_count_in_the_environment(python, value):
    result = python(code="import ufuncs", status=1, UFUNCS_NUM_THREADS=value)
    assert "UFUNCS_NUM_THREADS must be a whole number from 1 to 1024" in result.stderr


@linux_only
def test_the_default_follows_affinity(python):
    code = "import os; {}; import ufuncs; print(ufuncs.get_num_threads())"
    allowed = os.sched_getaffinity(0)
    expected = min([len(allowed), *ufuncs._cgroup.cpu_quotas()])
    assert int(python(code=code.format("0"), OMP_NUM_THREADS="x").stdout) == expected
    assert int(python(code=code.format(f"os.sched_setaffinity(0, [{min(allowed)}])")).stdout) == 1


@linux_only
@pytest.mark.parametrize(
    ("groups", "files", "count"),
    [
        ("0::/", {"cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "1600000 100000"}, 8),
        ("0::/a/b", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "400000 100000"}, 2),
        ("0::/on/the/host", {"cpu.max": "200000 100000"}, 2),
        ("3:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": "40", "cpu/a/cpu.cfs_period_us": "10"}, 4),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, 8),
        ("3:cpuset:/", {"cpu.max": "100000 100000"}, 8),
        ("0::/", {"cpu.max": "1 0"}, 8),
        ("nonsense", {}, 8),
    ],
)
def test_the_default_follows_a_cpu_quota(tmp_path, monkeypatch, groups, files, count):
    files = {f"sys/fs/cgroup/{path}": text for path, text in files.items()}
    for path, text in {"proc/self/cgroup": groups, **files}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text + "\n")
    monkeypatch.setattr(ufuncs._cgroup, "ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(8))
    for setting in ("UFUNCS_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(setting, raising=False)
    ufuncs._settings.apply_environment()
    assert ufuncs.get_num_threads() == count


@pytest.mark.parametrize(
    "call",
    [
        "ufuncs.divmod_int(a, 7)",
        # Before 2.3, NumPy hands a reduction over in small pieces.
        *["ufuncs.bitwise_and.reduce(a | 1)"] * (np.lib.NumpyVersion(np.__version__) >= "2.3.0"),
        "ufuncs.flip(a)",
        "ufuncs.flip(a, out=a)",
        "ufuncs.reverse(a)",
        "ufuncs.compose(lambda t: t // 60 % 60)(a)",
    ],
)
def test_workers_start_only_for_a_large_call(script, call):
    script(f"""
        ufuncs.floor_div_int(a[:10000], 7), ufuncs.flip(a[:10000])
        ufuncs.floor_div_int.reduce(a | 1), ufuncs.bitwise_and.accumulate(a)
        assert pool.workers_started() == 0
        {call}
        assert pool.workers_started() == 2
        """)


@pytest.mark.parametrize(
    "call", ["bitwise_and(x, x[::-1])", "floor_div_int(x, x | 1)", "remainder_int(x, 7)", "flip(x)"]
)
def test_a_megabyte_is_split(script, call):
    script(f"""
        x = a[:250_000]
        ufuncs.{call}
        assert pool.workers_started() > 0
        """)


@pytest.mark.parametrize("count", [2, 7, 40])
def test_every_part_runs_once_whether_workers_poll_or_sleep(eager_threads, count):
    ufuncs.set_num_threads(count)
    for n in range(1024, 40_000, 389):
        x = np.full(n, 1000)
        for _ in range(3):
            ufuncs.floor_div_int(x, 3, out=x)
        assert (x == 37).all()
        time.sleep(n % 3 * 0.0002)


@linux_only
def test_idle_workers_sleep(script):
    script("""
        before = set(os.listdir("/proc/self/task"))
        assert right()
        workers = set(os.listdir("/proc/self/task")) - before
        assert len(workers) >= 2
        def asleep(worker):
            return "S (sleeping)" in open(f"/proc/self/task/{worker}/status").read()
        assert any(time.sleep(0.05) or all(map(asleep, workers)) for _ in range(600))
        """)


@linux_only
def test_fork_in_mid_call(script):
    script("""
        def keep_busy():
            while True:
                ufuncs.floor_div_int(a, 7)
        threading.Thread(target=keep_busy, daemon=True).start()
        for _ in range(15):
            child = os.fork()
            if child == 0:
                alone = ufuncs.get_num_threads() == 1 and right() and pool.workers_started() == 0
                ufuncs.set_num_threads(2)
                os._exit(0 if alone and right() and pool.workers_started() == 1 else 1)
            assert os.waitpid(child, 0)[1] == 0
        assert right()
        """)


@linux_only
@not_under_qemu("has a thread of its own")
def test_idle_workers_leave_before_a_fork_and_come_back(script):
    result = script(
        """
        import warnings
        warnings.simplefilter("always")  # from Python 3.12, of a fork beside threads
        for _ in range(100):
            ufuncs.floor_div_int(a, 7)
            assert pool.workers_started() == 2
            if os.fork() == 0:
                os._exit(0)
            assert len(os.listdir("/proc/self/task")) == 1
            os.wait()
        assert right()
        """,
        OPENBLAS_NUM_THREADS="1",
    )
    assert result.stderr == ""


LIMIT_ADDRESS_SPACE = """
        import resource
        def size():
            return int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        def allow(more):
            resource.setrlimit(resource.RLIMIT_AS, (size() + more, resource.RLIM_INFINITY))
"""


@linux_only
@not_under_qemu("ignores RLIMIT_AS")
def test_no_thread_can_start_without_address_space(script):
    script(
        LIMIT_ADDRESS_SPACE
        + """
        out = np.zeros_like(a)
        allow(2**19)
        ufuncs.floor_div_int(a, 7, out=out)
        allow(2**30)
        assert (out == expected).all() and pool.workers_started() == 0
        assert right() and pool.workers_started() == 2
        """
    )


@linux_only
@not_under_qemu("reserves memory of its own for each thread")
def test_a_worker_takes_little_address_space(script):
    script(
        LIMIT_ADDRESS_SPACE
        + """
        out, grid = np.zeros_like(a), a.reshape(2000, 2000)
        fused = ufuncs.fuse(lambda x, out: np.add(np.exp(x % 3).astype("i4"), 1, out=out))
        def work():
            ufuncs.floor_div_int(a, 7, out=out), fused(a, out)
            ufuncs.flip(grid.T, 0, out=out.reshape(grid.shape))
        ufuncs.set_num_threads(1)
        work(), work(), work()  # until the function has its plan, and the heap its size
        before = size()
        ufuncs.set_num_threads(17)
        pool.set_work_per_thread(64)
        work(), work()
        assert pool.workers_started() == 16 and size() - before < 16 * 2_000_000
        """
    )


def test_a_lower_count_ends_workers(script):
    script("""
        def tasks():
            return len(os.listdir("/proc/self/task")) if sys.platform == "linux" else None
        alone = tasks()
        for count in (3, 2, 1, 3, 1):
            ufuncs.set_num_threads(count)
            assert pool.workers_started() < count
            assert right() and pool.workers_started() == count - 1
            assert alone is None or tasks() == alone + count - 1
        """)


def test_the_count_changes_beside_running_calls(eager_threads):
    a = random_values(np.int32, 100_000)

    def work(n):
        ufuncs.set_num_threads(n % 5 + 1)
        return ufuncs.remainder_int(a, n)

    with ThreadPoolExecutor(4) as pool:
        for n, result in enumerate(pool.map(work, range(1, 200)), 1):
            assert_identical(result, a % n)


def test_flips_on_a_small_stack(script):
    script("""
        image = a.view("u1")[: 1024 * 1000 * 3].reshape(1000, 1024, 3)
        results = []
        def work():
            for view in (image, image.swapaxes(0, 1), image.transpose(2, 0, 1), image[..., 0].T):
                results.append((ufuncs.flip(view), view))
            results.append((ufuncs.flip(copy, out=copy), image))
        copy = image.copy()
        try:
            threading.stack_size(32768)
        except ValueError:  # the least on Arm, and from Python 3.14
            threading.stack_size(2**18)
        thread = threading.Thread(target=work)
        thread.start(), thread.join()
        assert len(results) == 5 and all((np.flip(x) == result).all() for result, x in results)
        """)


def test_exit_with_a_call_in_flight(script):
    result = script("""
        import atexit
        atexit.register(lambda: print(right()))
        threading.Thread(target=lambda: all(iter(right, None)), daemon=True).start()
        assert right()
        """)
    assert (result.stdout.strip(), result.stderr) == ("True", "")
