"""`explain`, its report, and the setting UFUNCS_FUSE."""

import re
import sys
import types

import numpy as np
import pytest
from support.compare import assert_identical
from support.fusing import function_of, warnings_do_not_raise
from support.scenes import N, ramp

import ufuncs
from ufuncs import explain
from ufuncs._tape import recorder

pytestmark = warnings_do_not_raise


def ranked(x, scale=3):
    y = x * scale
    y = y ^ 5
    z = np.sort(y)
    return (z + 1) * 2


def line_of(offset):
    return __file__, ranked.__code__.co_firstlineno + offset


@pytest.mark.parametrize("function", [ranked, ufuncs.fuse(ranked)])
def test_the_report(function):
    report = explain(function, ramp(), scale=7)
    assert_identical(report.result, ranked(ramp(), 7))
    first, second = report.passes
    assert (first.lines, second.lines) == ((line_of(1), line_of(2)), (line_of(4),))
    assert (first.calls, second.calls) == (("multiply", "bitwise_xor"), ("add", "multiply"))
    assert first.elements == second.elements == N
    [left] = report.unfused
    assert (left.name, left.filename, left.lineno) == ("sort", *line_of(3))
    assert left.reason
    times = [first.seconds, second.seconds, left.seconds]
    assert min(times) >= 0
    assert 0 < sum(times) <= report.seconds


def test_each_barrier_has_its_place_and_reason():
    def function(x, box):
        box.y = x * 2 + 1
        str(box.y * 3 + 1)
        str(x)
        return x * 4 + 1

    start = function.__code__.co_firstlineno
    store, call, *rest = explain(function, ramp(), types.SimpleNamespace()).barriers
    assert (store.filename, store.lineno) == (__file__, start + 1)
    assert (call.filename, call.lineno) == (__file__, start + 2)
    assert "" != store.reason != call.reason != ""
    assert start + 3 not in [own.lineno for own in rest]  # nothing waited there


def test_it_prints_as_a_table_in_the_order_of_events():
    report, start = explain(ranked, ramp()), ranked.__code__.co_firstlineno
    heading, columns, *rows = str(report).splitlines()
    assert re.match(r"ranked took [\d.]+ m?s: 4 calls in 2 passes", heading)
    assert rows[-1].startswith("Next")
    assert columns.split() == ["time", "share", "by", "lines", "what"]
    expected = [
        rf"fused +test_explain.py:{start + 1}-{start + 2} .*multiply, bitwise_xor",
        rf"NumPy +test_explain.py:{start + 3} +sort: {report.unfused[0].reason}",
        rf"fused +test_explain.py:{start + 4} .*add, multiply",
    ]
    for row, pattern in zip(rows[:3], expected, strict=True):
        assert re.fullmatch(rf" *[\d.]+ m?s +\d+% +{pattern}", row)


def test_a_loop_does_not_lengthen_the_table():
    def function(x):
        for _ in range(200):
            x = np.sort(x * 3 + 1)
        return x

    report = explain(function, ramp())
    assert len(report.passes) == len(report.unfused) == 200
    assert len(str(report).splitlines()) < 10


def second_report(function, *args):
    fused = ufuncs.fuse(function)
    explain(fused, *args)
    return explain(fused, *args)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("x.astype('D') * 2", "the engine has no complex128"),
        ("x * 2j", "the engine has no complex numbers"),
        ("np.sum(x, initial=1)", "no rule takes initial="),
        ("np.sum(x, dtype='D')", "no rule takes this str as dtype="),
        ("np.clip(a=x, a_min=0, a_max=9)", "`a` is given by keyword"),
        ("x + np.ma.array(x)", "a MaskedArray is not an ndarray"),
    ],
)
def test_a_reason_names_its_cause(text, reason):
    assert explain(function_of(f"return {text}"), ramp()).unfused[-1].reason == reason


def test_a_pass_says_which_functions_take_its_time():
    report = explain(lambda x: np.tan(x) * 2 + 1, ramp().astype(float))
    assert "whose time goes mostly to tan" in str(report)
    assert "mostly" not in str(explain(lambda x: x * 2 + 1, ramp()))


@pytest.fixture
def ticks(monkeypatch):
    """A clock for `explain` that moves only when the test says so."""
    clock = types.SimpleNamespace(now=0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(sys.modules["ufuncs._fuse.explain"], "time", clock)
    return clock


def test_a_slow_call_owns_its_time_and_the_next_step(ticks):
    def function(x):
        y = x * 2 + 1
        setattr(ticks, "now", ticks.now + 50)  # noqa: B010
        return y

    *_, row, step = [x for x in str(second_report(function, ramp())).splitlines() if "setattr" in x]
    assert re.match(r" *50.00 s +100% +other +test_explain.py:\d+ +setattr", row)
    assert step.startswith("Next (100% of the time): setattr at test_explain.py")


def test_a_loop_in_python_owns_its_time(ticks):
    def function(x):
        for i in range(1000):
            ticks.now += i > 100

    report = str(second_report(function, ramp()))
    assert re.search(r"899.00 s +100% +Python +test_explain.py:\d+ +a loop", report)
    assert "write the loop at test_explain.py" in report.splitlines()[-1]


def test_a_loop_of_calls_that_numpy_makes_is_followed_to_its_end():
    def function(z):
        for _ in range(100):
            z = z * z

    assert len(explain(function, np.ones(N, complex)).unfused) == 100


def test_lines_of_a_helper_and_not_of_numpy():
    def helper(y):
        return np.diff(y) * 2

    [only] = explain(lambda x: helper(x + 1), ramp()).passes
    assert {line.filename for line in only.lines} == {__file__}
    assert helper.__code__.co_firstlineno + 1 in {line.lineno for line in only.lines}


def test_calls_on_small_arrays_are_not_listed():
    assert not explain(lambda x: x * np.sort(np.array([3, 1, 2]))[0] + 1, ramp()).unfused


def test_it_calls_once_with_all_effects_and_passes_any_keyword():
    def function(x, func, args):
        x += func
        args.append(1)

    x, calls = ramp(), []
    assert explain(function, x, func=2, args=calls).result is None
    assert_identical(x, ramp() + 2)
    assert calls == [1]


def test_methods_and_callable_objects():
    class Scaler:
        def __call__(self, x):
            return x * 2 + 1

        scale = ufuncs.fuse(__call__)

    for function in (Scaler(), Scaler().__call__, Scaler().scale, ufuncs.fuse(Scaler())):
        report = explain(function, ramp())
        assert_identical(report.result, ramp() * 2 + 1)
        assert len(report.passes) == 1


def test_a_fused_function_within_another_is_part_of_its_pass():
    inner = ufuncs.fuse(lambda x: x * 2 + 1)
    [only] = explain(lambda x: inner(x + 1) - 1, ramp()).passes
    assert len(only.calls) == 4


def test_it_says_why_a_function_ran_plainly():
    recorder.set_mode("off")
    report = explain(ranked, ramp())
    assert_identical(report.result, ranked(ramp()))
    assert (report.passes, report.unfused, report.barriers) == ([], [], [])
    assert re.search("ran plainly.*UFUNCS_FUSE", str(report))


def test_an_exception_passes_through():
    with pytest.raises(ValueError, match="broadcast"):
        explain(lambda x: x[1:] + x, ramp())
    with pytest.raises(TypeError, match="needs a function"):
        explain(ramp())


@pytest.mark.parametrize(("setting", "passes"), [("0", "0 0"), ("1", "0 1"), ("always", "1 1")])
def test_the_setting(python, setting, passes):
    code = """
        import numpy as np, ufuncs

        for x in np.arange(5), np.arange(100_000):
            report = ufuncs.explain(lambda x: x * 2 + 1, x)
            assert (report.result == x * 2 + 1).all()
            print(len(report.passes), end=" ")
    """
    assert python(code=code, UFUNCS_FUSE=setting).stdout.strip() == passes
