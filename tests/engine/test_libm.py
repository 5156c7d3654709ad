"""The vector forms of libm's functions: where they are chosen, and that no bit or warning differs.

tests/native/check_libm.hpp tries the kernels alone, also under emulators.
"""

import ctypes
import functools
import importlib.util
import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import fusing
from support.float_modes import float_mode
from support.running import check_rule, run, typed

import ufuncs
from ufuncs._core import libm as core
from ufuncs._core import targets
from ufuncs._engine import compiler, libm
from ufuncs._engine.interpreter.code import Code
from ufuncs._engine.typing.borrowed import call_loop
from ufuncs._engine.typing.graph import Value

F8 = np.dtype("f8")
NAMES = ["sin", "cos", "exp", "exp2", "log", "log2", "pow"]
OF_C = [core.UFUNCS[name] for name in NAMES]
OF_NUMPY = [getattr(np, name.replace("pow", "power")) for name in NAMES]
SPECIAL = np.array([0, 5e-324, 1e-310, 2.0**-1022, 0.5, 1, 2, 3, 800, 1e308, np.inf, np.nan])
SPECIAL = np.concatenate([SPECIAL, -SPECIAL])
TABLES = Path(__file__).parents[2] / "include/ufuncs/libm/tables.hpp"

_FEATURES = np.show_config("dicts")["SIMD Extensions"].get("found", [])
NUMPYS_AVX512 = [name for name in _FEATURES if "AVX512" in name or name == "X86_V4"]


def name_of(ufunc):
    return ufunc.__name__ if ufunc in OF_C else f"numpys_{ufunc.__name__}"


each_ufunc = pytest.mark.parametrize("ufunc", OF_C + OF_NUMPY, ids=name_of)
each_power = pytest.mark.parametrize("ufunc", [OF_C[-1], np.power], ids=name_of)
each_pair = pytest.mark.parametrize("pair", [OF_C[:2], OF_NUMPY[:2]], ids=["libm", "numpys"])
needs_vectors = pytest.mark.skipif(
    not (libm.has_known_glibc() and targets.vector_bytes()), reason="needs glibc and vectors"
)


def calls(*called, exponent=None):
    """The rule that calls each of these ufuncs on its operands."""

    def rule(graph, *operands):
        args = [x.node for x in operands]
        args += [] if exponent is None else [graph.number("f8", exponent)]
        return [Value(*call_loop(graph, f, args, [F8] * f.nargs, False), F8) for f in called]

    return rule


def schedule_of(rule, *dtypes):
    return dict(compiler.each_form(typed(rule, *dtypes)[0]))["schedule"]


def hard_operands(ufunc, n):
    return _hard_operands(NAMES[(OF_C + OF_NUMPY).index(ufunc) % len(NAMES)], n)


@functools.lru_cache(1)
def _hard_operands(name, n):
    rng, n = np.random.default_rng(0), n // 5

    def near(x):
        nudge = np.ldexp(rng.uniform(-1, 1, n), rng.integers(-54, -3, n, np.intc))
        return x + nudge * np.where(x == 0, 1, x)

    def exponents(unit):
        ends = rng.choice([1024, 1021, -1021, -1022, -1074], n)
        steps = rng.integers(-1020, 1020, n) * unit + near(0)
        return [rng.uniform(-10, 10, n), near(0), steps, near(ends * unit)]

    def bases():
        powers = np.ldexp(1.0, rng.integers(-1074, 1023, n, np.intc))
        return [rng.uniform(0, 4, n), near(1.0), rng.uniform(0.87, 1.14, n), near(powers)]

    def with_random_bits(families):
        return np.concatenate([*families, rng.bit_generator.random_raw(n).view(F8)])

    with np.errstate(all="ignore"):
        if name in ("sin", "cos"):
            quarters = (rng.integers(0, 2**27, n) >> rng.integers(0, 27, n)) * (np.pi / 2)
            halvings = np.arcsin(0.5 ** rng.integers(0, 12, n))
            families = [rng.uniform(-7, 7, n), quarters + near(0), near(quarters), near(halvings)]
        else:
            families = exponents(math.log(2) if name == "exp" else 1) if "exp" in name else bases()
        x = with_random_bits(families)
        if name != "pow":
            return (x,)
        return x, rng.permutation(with_random_bits(exponents(1))) / np.log2(x)


@each_ufunc
def test_a_million_hard_values_on_each_target(ufunc):
    operands = hard_operands(ufunc, 1_000_000)
    with np.errstate(all="ignore"):
        expected = ufunc(*operands).view("u8")
        for target in targets.supported:
            targets.select(target)
            [result] = run(calls(ufunc), *operands)
            assert np.flatnonzero(result.view("u8") != expected).tolist() == [], target


@each_ufunc
def test_each_special_value_warns_as_it_did(target, ufunc):
    for position in range(ufunc.nin):
        for value in SPECIAL:
            operands = [np.linspace(0.5, 3, 100) for _ in range(ufunc.nin)]
            operands[position][40] = value
            check_rule(calls(ufunc), ufunc, *operands)


@each_ufunc
def test_long_runs_of_special_values(target, ufunc):
    """After some blocks of them the vectors are tried less often, and must then take over again."""
    x = np.concatenate([np.resize(SPECIAL, 3000), np.full(15_000, np.nan), np.arange(1, 2e4) / 99])
    check_rule(calls(ufunc), ufunc, *[x, x[::-1] / 9][: ufunc.nin], any_nan=True)


@each_power
def test_one_exponent(target, ufunc):
    x = np.concatenate([np.linspace(0.01, 9, 999), *hard_operands(np.log, 2000), SPECIAL])
    x = np.concatenate([x, -x, np.arange(-200.0, 200)])
    for y in (*range(-4, 6), 0.5, -0.5, 2.4, 11, -37, 63, 64, -64, 65, 1e-310, np.inf, np.nan):
        check_rule(calls(ufunc, exponent=y), lambda x, y=y: ufunc(x, float(y)), x)


@each_ufunc
@pytest.mark.parametrize(("rounding", "flush"), [(0, True), (1, False), (2, False), (3, True)])
def test_other_rounding_modes(target, ufunc, rounding, flush):
    operands = hard_operands(ufunc, 5000)
    with float_mode(rounding, flush):
        check_rule(calls(ufunc), ufunc, *operands)


@each_ufunc
def test_in_place(target, ufunc):
    for n in (1, 7, 31, 33, 513, 2000):
        for position in range(ufunc.nin):
            operands = [np.linspace(0.1, 9, n) + i for i in range(ufunc.nin)]
            expected = ufunc(*operands)
            run(calls(ufunc), *operands, out=operands[position])
            assert operands[position].tobytes() == expected.tobytes()


@each_pair
@pytest.mark.parametrize("step", [1, -1])
def test_a_sine_and_its_cosine_share_a_call(target, pair, step):
    first, second = pair[::step]
    [stage] = schedule_of(calls(first, second), "f8").stages
    assert stage.ufuncs == tuple(pair)
    [x] = hard_operands(np.sin, 50_000)
    check_rule(calls(first, second), lambda x: (first(x), second(x)), x)


def test_no_other_calls_are_shared():
    assert len(schedule_of(calls(np.sin, core.UFUNCS["cos"]), "f8").stages) == 2
    schedule = schedule_of(calls(np.sin, np.cos), "f8")
    forged = replace(schedule.stages[0], cosine=np.modf)
    with pytest.raises(ValueError, match="only a sine and its cosine"):
        Code(schedule._replace(stages=(forged,)))


@fusing.warnings_do_not_raise
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    "text",
    [
        "return np.sin(x) * np.cos(x)",
        "c = np.cos(x); np.sin(x, out=x); return c",
        "y = x * 2; y[x > 1] = np.sin(x[x > 1]) + np.cos(x[x > 1]); return y",
        "y = x + 1; np.sin(x, out=y, where=x > 0); return y, np.cos(x)",
        "return np.exp(-x) + np.log(x) * x**2.4 - x**3",
    ],
)
def test_numpys_loops_under_fuse(always_fused, target, text, dtype):
    x = np.random.default_rng(0).uniform(-7, 7, 5000).astype(dtype)
    x[[700, 1400]] = np.inf, 0
    fusing.check(fusing.function_of(text), x)


@needs_vectors
def test_a_lone_sine_is_worth_a_pass(python):
    """In a new process, since a call is priced for the target on which it is first seen."""
    code = """
        import numpy as np, ufuncs
        for dtype in ("f8", "f4"):
            report = ufuncs.explain(ufuncs.fuse(lambda x: np.sin(x)), np.ones(100_000, dtype))
            print(len(report.unfused))
    """
    printed = python(code=code, UFUNCS_FUSE="always", UFUNCS_NUM_THREADS="1").stdout
    assert printed.split() == ["0", "1"]


@needs_vectors
@each_ufunc
def test_vectors_stand_in_wherever_the_loop_is_glibcs(target, ufunc):
    is_glibcs = ufunc in (*OF_C, np.sin, np.cos) or not NUMPYS_AVX512
    assert libm.has_vector_form(ufunc, F8) == (is_glibcs and target != "scalar")
    assert not libm.has_vector_form(ufunc, np.dtype("f4"))


@pytest.mark.skipif(not NUMPYS_AVX512, reason="the other tests have met those loops")
def test_the_loops_that_numpy_has_without_avx512(python):
    options = "-q", "-p", "no:cacheprovider", "-k", "numpys and not (scalar or vbmi or sin or cos)"
    python("-m", "pytest", *options, __file__, NPY_DISABLE_CPU_FEATURES=" ".join(NUMPYS_AVX512))


def with_callback(name, function, nin=1):
    """A ufunc whose loop calls a Python function, and the callback, which must outlive it."""
    callback = ctypes.CFUNCTYPE(*[ctypes.c_double] * (nin + 1))(function)
    return core.ufunc_calling(name, nin, ctypes.cast(callback, ctypes.c_void_p).value), callback


@needs_vectors
@pytest.mark.parametrize("name", NAMES)
def test_only_a_loop_that_is_glibcs_is_confirmed(monkeypatch, name):
    """The other is no less accurate. It even rounds correctly more often."""
    ufunc = OF_NUMPY[NAMES.index(name)]
    for function, is_glibcs in (
        (getattr(math, name), True),
        (lambda *operands: float(ufunc(*map(np.longdouble, operands))), False),
    ):
        lent, _callback = with_callback(name, function, ufunc.nin)
        monkeypatch.setitem(libm._CANDIDATES, lent, (name, name))
        assert libm.has_vector_form(lent, F8) == is_glibcs


@needs_vectors
def test_the_engine_leaves_few_elements_to_the_loop(monkeypatch):
    asked = []
    sine, _callback = with_callback("sin", lambda x: asked.append(x) or math.sin(x))
    monkeypatch.setitem(libm._CANDIDATES, sine, ("sin", "sin"))
    assert libm.has_vector_form(sine, F8)
    ufuncs.set_num_threads(1)
    asked.clear()
    run(calls(sine), np.concatenate([np.zeros(10_000), np.linspace(1, 9, 100_000)]))
    assert 10_000 < len(asked) < 35_000


@pytest.mark.parametrize(
    ("version", "is_known"),
    [("glibc 2.31", True), ("glibc 2.43", True), ("glibc 2.28", False), (None, False)],
)
def test_only_versions_whose_bounds_were_read_are_trusted(monkeypatch, version, is_known):
    monkeypatch.setattr(os, "confstr", lambda name: version, raising=False)
    monkeypatch.setattr(libm, "has_known_glibc", libm.has_known_glibc.__wrapped__)
    assert libm.has_known_glibc() == is_known
    assert is_known or not libm.has_vector_form(np.sin, F8)


@pytest.mark.parametrize("name", core.UFUNCS)
def test_the_c_librarys_ufuncs_have_the_bits_of_math(name):
    ufunc, x = core.UFUNCS[name], np.linspace(0.01, 0.99, 500) + (name == "acosh")
    operands = [x, x[::-1] * 3][: ufunc.nin]
    assert ufunc(*operands).tolist() == list(map(getattr(math, name), *operands))


def test_the_tables_are_what_their_script_writes():
    spec = importlib.util.spec_from_file_location("make_tables", TABLES.with_name("make_tables.py"))
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    assert script.text() == TABLES.read_text("utf-8")
