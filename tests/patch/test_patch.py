import asyncio
import contextlib
import contextvars
import itertools
import json
import operator
import py_compile
import sys
import threading

import numpy as np
import pytest
from support.compare import assert_same, outcome
from support.values import INTEGER_DTYPES, edge_pairs

import ufuncs
from ufuncs import is_patched, patch_numpy, restore_numpy

OPERATORS = [operator.floordiv, operator.mod, divmod, operator.and_]


@pytest.mark.parametrize("dtype", [*INTEGER_DTYPES, np.dtype("q")], ids=lambda dtype: dtype.char)
@pytest.mark.parametrize("function", OPERATORS)
def test_results_do_not_change(target, function, dtype):
    a, b = (x.astype(dtype) for x in edge_pairs(dtype))
    for operands in ((a, b), (a, 7), (a[::3], 0), (a, 2.5), (a > 0, b > 0)):
        expected = outcome(function, *operands)
        with patch_numpy():
            assert_same(outcome(function, *operands), expected)


@pytest.mark.parametrize(
    "expression", ["a // 7", "a % 7", "divmod(a, 7)", "a & 7", "flags & flags"]
)
def test_our_loops_run_only_while_patched(python, expression):
    # Only our loops start the pool's workers.
    code = f"""
        import numpy as np, ufuncs
        from ufuncs._core import pool
        a = np.arange(4_000_000)
        flags = a > 5
        {expression}
        ufuncs.patch_numpy(), ufuncs.patch_numpy(), ufuncs.restore_numpy()
        {expression}
        assert pool.workers_started() == 0
        ufuncs.patch_numpy()
        {expression}
        assert pool.workers_started() == 1
    """
    python(code=code, UFUNCS_NUM_THREADS="2")


def test_with_restores_what_it_found():
    def fail_inside():
        with patch_numpy():
            with patch_numpy():
                restore_numpy()
            assert is_patched()
            raise KeyError

    with pytest.raises(KeyError):
        fail_inside()
    assert not is_patched()
    patch_numpy()
    with patch_numpy():
        assert ufuncs.show_config("dicts")["numpy"]["patched"]
    assert is_patched()
    restore_numpy()
    restore_numpy()


def test_the_first_task_in_leaves_first():
    async def block(inside, wait_for, seen):
        with patch_numpy():
            inside.set()
            await wait_for.wait()
            seen.append(is_patched())

    async def main():
        first_in, second_in, first_out, seen = *(asyncio.Event() for _ in range(3)), []
        first = asyncio.create_task(block(first_in, second_in, seen))
        second = asyncio.create_task(block(second_in, first_out, seen))
        await first
        first_out.set()
        await second
        return seen

    assert asyncio.run(main()) == [True, True]
    assert not is_patched()


def in_a_thread(function):
    # Threads may inherit a context, and this one must be outside the caller's block.
    thread = threading.Thread(target=contextvars.Context().run, args=[function])
    thread.start()
    thread.join()


def test_the_first_thread_in_leaves_first():
    blocks = []
    with patch_numpy():
        in_a_thread(lambda: (blocks.append(patch_numpy()), blocks[0].__enter__()))
    assert is_patched()
    in_a_thread(lambda: blocks[0].__exit__(None, None, None))
    assert not is_patched()


def test_only_a_patch_made_outside_any_block_outlives_them():
    with patch_numpy():
        patch_numpy()
    assert not is_patched()
    with patch_numpy():
        in_a_thread(patch_numpy)
    assert is_patched()
    with patch_numpy():
        restore_numpy()
        assert not is_patched()
    assert is_patched()
    with patch_numpy():
        in_a_thread(restore_numpy)
    assert not is_patched()


def test_a_block_can_be_used_again():
    block = patch_numpy()
    restore_numpy()
    for _ in range(2):
        with block:
            with block:
                pass
            assert is_patched()
        assert not is_patched()


def test_an_interrupt_at_any_instruction_leaves_no_block_open():
    class Interrupter:
        def __init__(self, instructions):
            self.left = instructions

        def __call__(self, frame, event, argument):
            frame.f_trace_opcodes = True
            self.left -= 1
            if self.left == 0:
                raise KeyboardInterrupt
            return self

    def block():
        with patch_numpy():
            pass

    for instructions in itertools.count(1):
        interrupter, tracer = Interrupter(instructions), sys.gettrace()
        with contextlib.suppress(KeyboardInterrupt):
            try:
                sys.settrace(interrupter)
                block()
            finally:
                sys.settrace(tracer)
        restore_numpy()
        block()
        assert not is_patched()
        if interrupter.left > 0:
            break
    assert instructions > 5


PROGRAM = """
import json, sys, ufuncs
import __main__
file = globals().get("__file__")
print(json.dumps([sys.argv, sys.path[0], __name__, vars(__main__) is globals(), file]))
print(ufuncs.is_patched(), file=sys.stderr)
sys.exit(3)
"""


@pytest.mark.parametrize(
    "program",
    [
        ["app/main.py"],
        ["app"],
        ["main.pyc"],
        ["-m", "app.main"],
        ["-m", "app"],
        ["-mapp"],
        ["-c", PROGRAM],
        ["--", "app"],
    ],
    ids=lambda words: " ".join(words)[:12].strip(),
)
def test_run_is_like_python_itself(python, tmp_path, program):
    (tmp_path / "app").mkdir()
    for name in ("main.py", "__main__.py"):
        (tmp_path / "app" / name).write_text(PROGRAM)
    py_compile.compile(tmp_path / "app/main.py", tmp_path / "main.pyc")
    arguments = [*program, "--help", "-m", "a b", "--"]
    plain, patched = (
        python(*arguments, status=3),
        python("-m", "ufuncs", "run", *arguments, status=3),
    )
    assert json.loads(patched.stdout) == json.loads(plain.stdout)
    assert (plain.stderr.strip(), patched.stderr.strip()) == ("False", "True")


def test_run_keeps_main_alive_for_threads_and_exit_handlers(python, tmp_path):
    (tmp_path / "late.py").write_text(
        "import atexit, pickle, sys\n"
        "class Point: pass\n"
        "atexit.register(lambda: print(len(pickle.dumps(Point())) > 0, sys.argv))\n"
    )
    assert python("-m", "ufuncs", "run", "late.py").stdout.strip() == "True ['late.py']"


def test_run_reports_failures(python, tmp_path):
    (tmp_path / "fails.py").write_text("1 / 0")
    run = ("-m", "ufuncs", "run")
    assert "ZeroDivisionError" in python(*run, "fails.py", status=1).stderr
    assert "absent.py" in python(*run, "absent.py", status=2).stderr
    assert "No module named absent" in python(*run, "-m", "absent", status=1).stderr
    assert "script.py" in python(*run, status=2).stderr
    (tmp_path / "old.pyc").write_bytes(bytes(30))
    assert "another version" in python(*run, "old.pyc", status=2).stderr


def test_run_reads_a_program_from_standard_input(python):
    program = "import sys, ufuncs; print(sys.argv, ufuncs.is_patched())"
    assert python("-m", "ufuncs", "run", "-", "a", stdin=program).stdout == "['-', 'a'] True\n"


RUN_NUMPYS_TESTS = """
import json, sys, pytest, ufuncs
from ufuncs._core import pool

class Record:
    passed, failed = [], []
    def pytest_runtest_logreport(self, report):
        if report.failed or (report.passed and report.when == "call"):
            (self.failed if report.failed else self.passed).append(report.nodeid)

pool.set_work_per_thread(64)
pytest.main(["--pyargs", "numpy._core.tests.test_umath", "-p", "no:cacheprovider"], [Record()])
with open("report.json", "w") as file:
    json.dump([Record.passed, Record.failed, pool.workers_started()], file)
"""


def test_numpys_own_tests(python, tmp_path):
    (tmp_path / "suite.py").write_text(RUN_NUMPYS_TESTS)

    def report(*launcher):
        python(*launcher, "suite.py", UFUNCS_NUM_THREADS="2")
        return json.loads((tmp_path / "report.json").read_text())

    passed, failed, workers = report()
    passed_patched, failed_patched, workers_patched = report("-m", "ufuncs", "run")
    assert sum("TestDivision" in test for test in passed) > 100
    assert set(failed_patched) <= set(failed)
    assert set(passed_patched) >= set(passed)
    assert (workers, workers_patched) == (0, 1)  # only our loops start a worker
