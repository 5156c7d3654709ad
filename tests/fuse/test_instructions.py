"""Every instruction is classified, and keeps its meaning in the instrumented copy of a function."""

import collections
import contextlib
import dis
import enum
import functools
import logging
import operator
import pickle
import re
import sys
import types
from math import sqrt

import numpy as np
import pytest
from support.fusing import check, function_of, warnings_do_not_raise
from support.optional import require
from support.scenes import (
    ramp,
    scene,
)

import ufuncs
from ufuncs._fuse.capture import allowed, copies


def test_every_opcode_of_this_python_is_classified():
    """Those from 256 up exist only within the compiler, and the rest only in running code."""
    real = {name for name, number in dis.opmap.items() if number < 256}
    real -= {name for name in real if name.startswith("INSTRUMENTED_")}
    assert sorted(real - allowed.INSTRUCTIONS.keys()) == []


def test_this_python_is_listed():
    assert sys.version_info[:2] in allowed.PYTHONS


def test_a_python_that_is_not_listed_runs_plainly(python):
    code = """
        import sys, numpy as np
        sys.version_info = (3, 99, 0, "final", 0)
        import ufuncs

        report = ufuncs.explain(lambda x: x * 2 + 1, np.arange(3000))
        assert report.result[5] == 11 and not report.passes
        print(report)
        ufuncs.show_config()
    """
    explained, *configuration = python(code=code, UFUNCS_FUSE="always").stdout.splitlines()
    assert re.search("ran plainly.*does not know.*Python", explained)
    state = configuration[configuration.index("fuse:") + 1]
    assert re.search("off.*does not know.*Python", state)


def test_the_function_itself_is_left_as_it_was(always_fused):
    def function(x):
        return sys._getframe().f_code, x * 2 + 1

    code = function.__code__
    ran, _ = ufuncs.fuse(function)(ramp())
    assert copies.is_instrumented(ran)
    assert function.__code__ is code is function(ramp())[0]
    assert not copies.is_instrumented(code)


Colour = enum.Enum("Colour", "RED GREEN")


def double(x, *, by=2):
    return np.asarray(x) * by + 0


class Step:
    size = 3

    def __call__(self, x):
        return x + self.size

    def __neg__(self):
        return np.negative

    def __or__(self, other):
        return lambda x: other(self(x))

    def __getitem__(self, key):
        return double

    @classmethod
    def made(cls):
        return cls()


class Longer(Step):
    def __call__(self, x):
        return super().__call__(x * 2) + super(Longer, self).size  # noqa: UP008


@contextlib.contextmanager
def scaled(k):
    yield k


NAMES = {
    **{x.__name__: x for x in (np, collections, functools, operator, sqrt, double, scaled)},
    **{"np": np, "Colour": Colour, "Step": Step, "Longer": Longer, "step": Step()},
    **{"steps": [double, np.abs], "by_name": {"a": double}, "nothing": None, "yes": True},
    "table": ramp(),
    "space": types.SimpleNamespace(inner=types.SimpleNamespace(call=double, values=ramp())),
    "log": logging.getLogger(__name__),
    "text": "a b",
}

USES = [
    "return double(x), double(x=x), double(*[x]), double(x, **{'by': 3}), double(*[x], by=3)",
    "return double(double(x) if yes else x, by=3 if nothing else 4)",
    "return double(nothing or x), double(yes and x), double(x, by=1 < 2 < 3)",
    "return double(np.stack([double(x) for _ in range(2)])), double(sum(x for _ in 'ab'))",
    "return (double if yes else step)(x), (double if nothing else step)(x)",
    "return (nothing or double)(x), (double or step)(x), (yes and step)(x)",
    "return (own := double)(x), own is double",
    "return steps[0](x), steps[-1](x), by_name['a'](x), step[1, 2](x), steps[:1][0](x)",
    "return (-step)(x), (step | double)(x), (step | step)(x)",
    "return Step()(x), Step.made()(x), Longer()(x), Step.__call__(step, x), step.__call__(x)",
    "return space.inner.call(x), space.inner.values + x, space.inner.values.sum() * x",
    "return by_name.get('a')(x), getattr(np, 'abs')(x), functools.partial(double, by=3)(x)",
    "return (lambda y, f=double: f(y) + double(y))(x), [f(x) for f in steps][0]",
    "return list(map(double, [x]))[0], functools.reduce(operator.add, [x, x, x])",
    "return table.sum(), table.T.copy(), table[::2].max(), table.dtype.type(3) * x",
    "return table is table, table is not x, table is None, nothing is None, len(table)",
    "return double == double, double in steps, double is steps[0], double.__name__ == 'double'",
    "return np.add is np.add, np.float32 == x.dtype, isinstance(step, Step), np.pi * x",
    "return np.add.reduce(x), np.linalg.norm(x), np.r_[x, 1], np.s_[1:].start, np.c_[x, x]",
    "return np.dtype(np.int8).type(3) + x, np.iinfo('i1').max, np.random.PCG64(0).random_raw()",
    "return sqrt(4) * x, abs(x), pow(x, 2), divmod(x, 7)[1], round(2.5), min(x[0], 3)",
    "return Colour(1) is Colour.RED, Colour['RED'].value * x, Colour.RED.name.lower()",
    "return f'{text.upper()!r:>{len(text)}} {step.size}', text.split()[0].join(text)",
    "return collections.namedtuple('P', 'a')(x + 1).a, collections.Counter(text)['a']",
    "return dict(a=x + 1)['a'], tuple([x + 1])[0], list(zip(x[:2], x[:2]))[1][0]",
    "log.debug('%s', x + 1); return x",
    "with scaled(3) as k, np.errstate(all='ignore'): return x * k + 1",
    "try: raise KeyError(double(x))\nexcept (KeyError, np.linalg.LinAlgError) as e: return e.args",
    "match Colour(1), step:\n case Colour.RED, Step(size=3): return x + 1",
    "@functools.wraps(double)\ndef inner(y): return double(y)\nreturn inner(x), inner.__name__",
    "class Inner(Step): size = table[5]\nreturn Inner()(x)",
    "import numpy.linalg as la; from numpy import asarray; return la.norm(asarray(x + 1))",
    "y = x + 1; return eval('double(y)', {'double': double}, locals()), 'y' in dir()",
    "y = x + 1; del x; return y if 1 < y[0] + 1 < 3 else -y, not y[0], +y, ~y",
    "a, (b, *c) = x + 1, [x * 2, x * 3]; a, b = b, a; return a, b, *c",
    "y = x + 1; y[1:], y[:1] = y[:-1], 0; y[::2] **= 2; return y, y @ y",
    "for k in range(5):\n if k == 1: continue\n if k > 9: break\n x += k\nelse: x = -x\nreturn x",
    "while x[0] < 5:\n try: x = x + 1; continue\n finally: x = x * 2\nreturn x",
    "try: return x + 1\nfinally: x += 5",
    "try: raise ExceptionGroup('', [KeyError(x + 1)])\n"
    "except* KeyError as e: y = e.exceptions\nreturn y[0].args",
    "try: raise KeyError from None\nexcept KeyError:\n try: raise\n except KeyError: return x + 1",
    "match {'a': [x + 1, 2]}:\n case {'a': [y, *rest], **more}: return y * rest[0]",
    "def inner():\n nonlocal x; x = x + 1; yield from [x * 2]\nreturn *inner(), x",
    "async def inner(y): return y + 1\n"
    "try: inner(x * 2).send(None)\nexcept StopIteration as e: return e.value",
    "def inner(a: int = x + 1, /, *, b=x * 2) -> int: return a + b\nreturn inner()",
    "return [[y + k for y in (x, x * 2) if y[1]] for k in range(2)][1][1]",
    "y = x\n" + "y = y + 1 if yes else y\n" * 90 + "return y",
    "return missing(x)",
    "return np.missing(x)",
    "return double(x, missing=1)",
    "return double(" + ", ".join(["*[]"] * 300) + ", x)",
]


def function_with(body, is_closure):
    parameters = ", ".join(NAMES) if is_closure else "**unused"
    source = f"def outer({parameters}):\n def function(x):\n  {body}\n return function"
    exec(source, names := {} if is_closure else dict(NAMES))
    return names["outer"](**NAMES)


@pytest.mark.parametrize("text", USES, ids=lambda text: text[:40])
def test_a_construct(always_fused, text):
    for is_closure in (False, True):
        function = function_with(text.replace("\n", "\n  "), is_closure)
        assert bool(check(function, ramp(), fuses=False).error) == ("missing" in text)


@warnings_do_not_raise
@pytest.mark.parametrize("is_closure", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        "double(y)",
        "double(x=y, by=3)",
        "double(*[y], **{})",
        "double(y if yes else x, by=nothing or 3)",
        "double([z for z in [y]][0])",
        "space.inner.call(y)",
        "steps[0](y)",
        "step.__call__(y)",
        "(lambda y: y + 1)(y)",
        "np.asarray(y)",
    ],
)
def test_a_call_joins_the_pass(call, is_closure):
    report = ufuncs.explain(function_with(f"y = x + 1; return {call} * 2", is_closure), ramp())
    assert (len(report.passes), report.unfused) == (1, [])
    assert report.passes[0].calls[-1] == "multiply"


@scene
def test_an_inner_function_outlives_the_call(fuse):
    @fuse
    def make(x):
        weights = x * 2 + 1
        return lambda y: double(np.asarray(y) * weights) + sqrt(4)

    inner = make(ramp())
    return inner(ramp()), fuse(inner)(ramp()), inner.__module__, inner.__globals__["double"]


@scene
def test_an_inner_function_is_sent_to_a_worker(fuse):
    """joblib and dask do so with cloudpickle."""
    cloudpickle = require("cloudpickle")

    @fuse
    def spread(x):
        y = x * 2 + 1
        return pickle.loads(cloudpickle.dumps(lambda k: np.sqrt(y) * k + sqrt(k)))(4)

    return spread(ramp())


@pytest.mark.unpoisoned
@pytest.mark.parametrize("width", range(100, 280, 20))
def test_a_long_line_keeps_the_table_of_lines_whole(width):
    """A table that runs past the code makes Python write out of bounds, once it traces."""
    text = f"y = x + 1; y = y *{' ' * width}2; abs(y{' ' * width}); return sys._getframe().f_code"
    function = function_of(text, sys=sys)
    copy = ufuncs.explain(function, ramp()).result
    assert copy is not function.__code__
    *_, (_, end, _) = copy.co_lines()
    assert end == len(copy.co_code)
    assert {line for *_, line in copy.co_lines()} - {None} == {1, 2, 3, 4, 5}
