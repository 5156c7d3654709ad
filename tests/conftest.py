import os
import subprocess
import sys
import textwrap

import pytest
from hypothesis import HealthCheck, settings
from support import engine, plans

import ufuncs
from ufuncs._core import loops, pool, targets
from ufuncs._engine import compiler
from ufuncs._engine.planning.planner import Planner
from ufuncs._tape import recorder

pytest_plugins = ["support.poisoning"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Every program that any test compiles is verified after each pass, and so is every plan.
compiler.each_form = engine.verified(compiler.each_form)
Planner.phases = plans.verified(Planner.phases)


def pytest_report_header():
    return (
        f"ufuncs: {ufuncs.__path__[0]}, targets {targets.supported}, in use: {targets.selected()}"
    )


@pytest.fixture(autouse=True)
def clean_state():
    """NumPy is the reference, so no test may start or end with it patched."""
    assert not ufuncs.is_patched()
    threads, selected = ufuncs.get_num_threads(), targets.selected()
    yield
    ufuncs.set_num_threads(threads)
    pool.set_work_per_thread()
    targets.select(selected)
    loops.hand_few_elements_to_numpy()
    recorder.set_mode("on")
    assert not ufuncs.is_patched()


@pytest.fixture(params=targets.supported)
def target(request, clean_state):
    targets.select(request.param)
    loops.hand_few_elements_to_numpy(False)
    return request.param


@pytest.fixture
def eager_threads(clean_state):
    """Splits even small calls, over more threads than most machines have to spare."""
    ufuncs.set_num_threads(4)
    pool.set_work_per_thread(64)


@pytest.fixture
def always_fused(clean_state):
    """Makes `fuse` record arrays of any size, and plan from the first call."""
    recorder.set_mode("always")


@pytest.fixture
def python(tmp_path):
    """Runs Python in an empty directory, with only the given settings, and checks any status."""

    def run(*args, code=None, status=0, stdin="", **settings):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("UFUNCS_", "OMP_"))}
        command = [sys.executable, *(["-c", textwrap.dedent(code)] if code else []), *args]
        result = subprocess.run(
            command,
            cwd=tmp_path,
            env=inherited | settings,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    return run
