"""A pytest plugin that proves the rule of `fuse`: no unknown code starts while work waits.

Arrays that are not yet filled hold poison, so whatever reads one too early gets a wrong value. A
profiler also watches each start of a Python or compiled function, and fails the test if work waits
and the function is neither instrumented nor listed.

`tests/fuse` runs in this mode, but for tests that are marked `unpoisoned`. To run another suite in
it, with the public functions and methods of a module fused::

    PYTHONPATH=tests pytest -p support.poisoning --fuse scipy.integrate --pyargs scipy.integrate
"""

import contextlib
import gc
import importlib
import inspect
import itertools
import pathlib
import signal
import sys
import threading
import traceback

import numpy as np
import pytest

import ufuncs
from ufuncs._bytecode import rewriting
from ufuncs._cpu.planner import TapePlanner
from ufuncs._fuse.capture.allowed import may_start
from ufuncs._fuse.capture.copies import is_instrumented
from ufuncs._tape import recorder

_BY_DEFAULT = pathlib.Path(__file__).parents[1] / "fuse"
_LIBRARIES = {"numpy", "ufuncs", *sys.stdlib_module_names}
_PROBES = pytest.StashKey[itertools.count]()


def _is_in_a_handler(frame):
    """Of a signal, or of the start and end of a collection."""
    handlers = *map(signal.getsignal, signal.valid_signals()), *gc.callbacks
    codes = [getattr(handler, "__code__", None) for handler in handlers]
    return any(own.f_code in codes for own, _ in traceback.walk_stack(frame))


def _is_started_by_numpy(frame):
    """NumPy's compiled code runs these to list a call's arrays, or to word an error."""
    module, name = frame.f_globals.get("__name__", ""), frame.f_code.co_name
    if module == "numpy._core.multiarray":  # it has the dispatchers of the compiled functions
        return may_start(getattr(np, name, None))
    is_dispatcher = module.startswith("numpy.") and name.endswith("_dispatcher")
    helpers = "numpy._core._exceptions", "numpy._core._internal", "numpy._core._dtype"
    return is_dispatcher or module in helpers


def _is_showing_a_warning(frame):
    """Python's own code for that. A user's `showwarning` is code like any other."""
    return frame.f_globals.get("__name__") in ("warnings", "_py_warnings") and (
        frame.f_code.co_name.startswith("_showwarnmsg")
        or frame.f_code.co_qualname == "WarningMessage.__init__"
    )


def _is_part_of_a_listed_call(frame, compiled_call):
    """Whether this is NumPy's own code or Python's, at work for a function that may start.

    A compiled function has no frame, so `compiled_call` says where the last listed one was called.
    """
    while frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        is_listed = may_start(frame.f_code) and not is_instrumented(frame.f_code)
        if is_listed or _is_started_by_numpy(frame) or _is_showing_a_warning(frame):
            return True
        frame = frame.f_back
        if (id(frame), frame.f_lasti) == compiled_call:
            return True
    return False


@contextlib.contextmanager
def watching():
    """Poisons and watches. Gives a list, which gets a line for each start that breaks the rule.

    The cycle collector and signal handlers start from outside the function, so the rule leaves
    them out.
    """
    breaches, phases, compiled_calls, is_exposed = [], {}, {}, recorder.is_exposed

    def profile(frame, event, callee):
        if not is_exposed() or event not in ("call", "c_call"):
            return
        callee, thread = frame.f_code if event == "call" else callee, threading.get_ident()
        # Cython evaluates code under the name of its source, to add that to a traceback.
        if phases.get(thread) == "start" or frame.f_code.co_filename.endswith(".pyx"):
            return
        if event == "call" and is_instrumented(callee):
            return
        if may_start(callee):
            if event == "c_call" and is_instrumented(frame.f_code):
                compiled_calls[thread] = id(frame), frame.f_lasti
        elif not (
            _is_part_of_a_listed_call(frame, compiled_calls.get(thread)) or _is_in_a_handler(frame)
        ):
            caller = frame.f_back if event == "call" else frame
            breaches.append(f"{callee!r}, from {caller.f_code.co_filename}:{caller.f_lineno}")

    def collecting(phase, _):
        phases[threading.get_ident()] = phase

    previous = sys.getprofile(), threading.getprofile()
    recorder.set_poisoning(True)
    gc.callbacks.append(collecting)
    threading.setprofile(profile)
    sys.setprofile(profile)
    try:
        yield breaches
    finally:
        sys.setprofile(previous[0])
        threading.setprofile(previous[1])
        gc.callbacks.remove(collecting)
        recorder.set_poisoning(False)


@contextlib.contextmanager
def unwatched():
    """Takes the profiler off this thread, which then runs faster. The poison stays."""
    profile = sys.getprofile()
    sys.setprofile(None)
    try:
        yield
    finally:
        sys.setprofile(profile)


def fuse_public_functions(module):
    """Replaces them wherever their package has a name for them. Public methods are among them."""
    package, fused = module.__name__.partition(".")[0], {}
    for name in getattr(module, "__all__", None) or dir(module):
        value = getattr(module, name)
        if name.startswith("_") or not str(getattr(value, "__module__", "")).startswith(package):
            continue
        if inspect.isfunction(value):
            fused[id(value)] = ufuncs.fuse(value)
        elif inspect.isclass(value):
            for key, method in list(vars(value).items()):
                if inspect.isfunction(method) and (key == "__call__" or key[0] != "_"):
                    setattr(value, key, ufuncs.fuse(method))
    for name, own in list(sys.modules.items()):
        if name.partition(".")[0] == package:
            vars(own).update({k: fused[id(x)] for k, x in vars(own).items() if id(x) in fused})
    # SciPy's tests look each function up in its table of what that supports.
    table = getattr(sys.modules.get("scipy._lib._array_api"), "xp_capabilities_table", {})
    table.update({fused[id(x)]: own for x, own in list(table.items()) if id(x) in fused})


def pytest_addoption(parser):
    parser.addoption(
        "--poison",
        choices=["all", "none"],
        help="which tests run with unfilled arrays poisoned; by default those of tests/fuse",
    )
    parser.addoption(
        "--fuse",
        action="append",
        default=[],
        metavar="MODULE",
        help="fuse this module's public functions, at any size, and poison in all tests",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "unpoisoned: a test that needs `fuse` as users have it")
    # These run only within a hook, and a profiler would double their time.
    for owner, name in (TapePlanner, "plan"), (TapePlanner, "proof"), (rewriting, "instrumented"):
        setattr(owner, name, unwatched()(getattr(owner, name)))


def pytest_sessionstart(session):
    for name in session.config.getoption("fuse"):
        fuse_public_functions(importlib.import_module(name))
    if session.config.getoption("fuse"):
        session.config.stash[_PROBES] = probes = itertools.count()
        recorder.set_mode("always")
        recorder.set_probe(probes.__next__)


def pytest_terminal_summary(terminalreporter, config):
    if _PROBES in config.stash:
        terminalreporter.line(f"probes in barriers with work: {next(config.stash[_PROBES])}")


def _is_poisoned(item):
    choice = item.config.getoption("poison") or ("all" if item.config.getoption("fuse") else None)
    if item.get_closest_marker("unpoisoned"):
        return False
    return choice == "all" if choice else item.path.is_relative_to(_BY_DEFAULT)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item):
    if not _is_poisoned(item):
        return (yield)
    with watching() as breaches:
        result = yield
    if breaches:
        lines = ["These started while work waited:", *dict.fromkeys(breaches)]
        pytest.fail("\n".join(lines), pytrace=False)
    return result
