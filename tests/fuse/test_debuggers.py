"""While a debugger, tracer, profiler or monitoring tool is on, the original code runs."""

import contextlib
import copy
import functools
import io
import pdb
import re
import sys
import warnings

import numpy as np
import pytest
from support.fusing import warnings_do_not_raise
from support.scenes import ramp, scene, scene_without_waiting

import ufuncs

pytestmark = [pytest.mark.unpoisoned, warnings_do_not_raise]


def helper(x):
    y = x * 3 + 1
    return y


def function(x, start=int):
    y = x * 2 + 1
    start()
    z = helper(y) + 1
    y += z
    return y


@contextlib.contextmanager
def restored_tools():
    trace, profile = sys.gettrace(), sys.getprofile()
    try:
        yield
    finally:
        sys.settrace(trace)
        sys.setprofile(profile)


def observer(seen):
    """Notes each event in this file's two functions, with the arrays that the frame shows."""

    def observe(frame, event, result):
        if frame.f_code.co_name in ("helper", "function") and not event.startswith("c_"):
            arrays = {k: x.copy() for k, x in frame.f_locals.items() if type(x) is np.ndarray}
            seen.append((event, frame.f_lineno, arrays, copy.copy(result)))
        return observe

    return observe


@pytest.mark.parametrize("install", [sys.settrace, sys.setprofile])
@scene_without_waiting
def test_a_tool_sees_every_value(fuse, install):
    fused, seen = fuse(function), []
    fused(ramp())
    with restored_tools():
        install(observer(seen))
        result = fused(ramp())
    assert len(seen) >= 4
    return result, seen


@pytest.mark.parametrize("install", [sys.settrace, sys.setprofile])
@scene
def test_a_tool_that_starts_within_the_call(fuse, install):
    def start():
        install(observe := observer(seen))
        sys._getframe(1).f_trace = observe

    seen = []
    with restored_tools():
        result = fuse(function)(ramp(), start)
    assert len(seen) >= 3
    return result, seen


def test_fusing_goes_on_once_the_tool_is_off(always_fused):
    fused = ufuncs.fuse(function)
    with restored_tools():
        sys.setprofile(observer([]))
        traced = ufuncs.explain(fused, ramp())
    assert not traced.passes
    assert ufuncs.explain(fused, ramp()).passes


@scene
def test_pdb_sees_variables_and_globals(fuse):
    @fuse
    def stopping(x, debugger):
        y = x * 2 + 1
        debugger.set_trace()
        z = y * 2 + 1
        return z

    commands, output = (
        io.StringIO("p ramp(8)[7], y[5]\nnext\nnext\np z[5]\ncontinue\n"),
        io.StringIO(),
    )
    with restored_tools():
        stopping(ramp(), pdb.Pdb(stdin=commands, stdout=output, nosigint=True, readrc=False))
    answers = re.findall(r"int64\((\d+)\)", output.getvalue())
    assert answers == ["7", "11", "23"]
    return answers


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs sys.monitoring")
@pytest.mark.parametrize(
    "code", [function.__code__, helper.__code__, None], ids=["one", "helper", "all"]
)
@scene_without_waiting
def test_a_monitoring_tool_sees_each_line_of_the_original(fuse, code):
    def on_line(own, line):
        if own in (function.__code__, helper.__code__):
            seen.append((line, sys._getframe(1).f_locals["x"].copy()))

    monitoring, tool, seen, fused = sys.monitoring, 4, [], fuse(function)
    listen = functools.partial(monitoring.set_local_events, tool, code) if code else None
    listen = listen or functools.partial(monitoring.set_events, tool)
    fused(ramp())
    monitoring.use_tool_id(tool, "breakpoints")
    try:
        monitoring.register_callback(tool, monitoring.events.LINE, on_line)
        listen(monitoring.events.LINE)
        result = fused(ramp())
    finally:
        listen(0)
        monitoring.free_tool_id(tool)
    assert seen
    return result, seen


@scene
def test_a_frame_shows_its_own_names_and_values(fuse):
    def callers_variables():
        frame = sys._getframe(1)
        return (
            frame.f_code.co_name,
            frame.f_lineno,
            frame.f_globals is globals(),
            {**frame.f_locals},
        )

    @fuse
    def looking(x):
        y = x * 2 + 1
        first = sorted(locals()), locals()["y"].copy()
        y += 1
        return first, callers_variables()[:3], callers_variables()[3]["y"], sorted(dir())

    return looking(ramp())


@scene
def test_a_file_that_has_been_edited_is_not_read(fuse, tmp_path):
    source = 'def f(x):\n    """By \\sigma."""\n    return x * 2 + 1\n'
    with warnings.catch_warnings(action="ignore"):
        exec(compile(source, path := tmp_path / "edited.py", "exec"), names := {})
    path.write_text(source.replace("+ 1", "- 1"))
    return fuse(names["f"])(ramp())
