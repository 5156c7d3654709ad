"""Instructions and builtins that look inert, but can start Python that uses the arrays."""

import ctypes
import functools
import io
import math
import pickle
import re
import sys
import types
import zlib

import numpy as np
import pytest
from support.fusing import function_of
from support.scenes import ramp, scene, scene_without_waiting


def spy_on(x, log, base=object, *arguments):
    """An object of a new class, each of whose special methods notes `x` and then changes it."""

    def method(name, answer):
        def look(*_, **__):
            log.append((name, int(x[-1])))
            x.fill(len(log))
            return answer() if callable(answer) else answer

        return look

    answers = dict.fromkeys(["len", "index", "int", "hash", "call", "getitem", "missing"], 1)
    answers |= dict.fromkeys(["add", "radd", "iadd", "rmul", "neg", "pos", "invert", "abs"], 1)
    answers |= dict.fromkeys(["eq", "lt", "gt", "bool", "contains", "instancecheck"], True)
    answers |= dict.fromkeys(["setitem", "delitem", "setattr", "delattr", "enter", "exit"])
    answers |= dict.fromkeys(["str", "repr", "format"], "spy") | {"float": 1.0, "next": 1}
    answers |= {"iter": lambda: iter("ab"), "array": lambda: np.ones(1, int), "get": 1}
    if base is not object:  # a subclass of a known type keeps what is needed to make and use it
        answers = {
            name: answers[name] for name in ("missing", "iter", "len", "radd", "add", "bool")
        }
    names = {f"__{name}__": method(name, answer) for name, answer in answers.items()}
    names |= {"level": property(method("level", 1)), "keys": method("keys", lambda: ["a"])}
    return type("Spy", (base,), names)(*arguments)


USES = """
    spy + 1 ¦ 1 + spy ¦ spy += 1 ¦ -spy ¦ +spy ¦ ~spy ¦ spy == 1 ¦ 1 < spy ¦ 1 in spy ¦ 1 in [spy]
    (1,) == (spy,) ¦ [1] < [spy] ¦ not spy ¦ spy and 1 ¦ spy or 1 ¦ 1 if spy else 2 ¦ assert spy
    spy[0] ¦ spy[1:] ¦ spy[0] = 1 ¦ spy[1:] = 1 ¦ del spy[0] ¦ spy.level ¦ spy.a = 1 ¦ del spy.a
    spy() ¦ [1, 2][spy] ¦ (1, 2)[:spy] ¦ 'ab'[spy] ¦ [1] * spy ¦ {spy} ¦ {spy: 1} ¦ {1: 2}.get(spy)
    {n: n for n in [spy]} ¦ {n for n in [spy]} ¦ spy in {1} ¦ [*spy] ¦ {*spy} ¦ {**spy} ¦ a, b = spy
    a, *b = spy ¦ max(*spy) ¦ dict(**spy) ¦ for _ in spy: pass ¦ [0 for _ in spy] ¦ with spy: pass
    f'{spy}' ¦ f'{spy!r}' ¦ f'{1:{spy!s:.0}}' ¦ '%s' % spy ¦ '%s' % (spy,) ¦ len(spy) ¦ abs(spy)
    int(spy) ¦ float(spy) ¦ bool(spy) ¦ range(spy) ¦ min(1, spy) ¦ max([spy, 1]) ¦ sum([spy])
    any([spy]) ¦ list(spy) ¦ tuple(spy) ¦ next(spy) ¦ zip(spy) ¦ enumerate(spy) ¦ round(1.5, spy)
    isinstance(1, spy) ¦ isinstance(1, (str, spy)) ¦ getattr(spy, 'level') ¦ hasattr(spy, 'level')
    sorted([1, spy]) ¦ for _ in map(spy, [1]): pass ¦ type('Owner', (), {'a': spy}).a
    match 1:;  case Known.spy: pass ¦ x[spy] ¦ x[:spy] ¦ x[::spy] = 1 ¦ x[0] = spy ¦ x + spy
    x.reshape(spy, -1) ¦ np.zeros((spy, 2)) ¦ np.asarray(spy) ¦ np.add(x, spy)
    x.reshape(2, -1).sum(spy) ¦ np.roll(x, spy) ¦ np.where(x, spy, 1) ¦ np.clip(x, spy, 9)
    np.round(x, spy) ¦ np.full(3, spy) ¦ x * np.array([spy], object) ¦ math.sqrt(spy)
"""


def around(use, **names):
    text = f"before = x * 2 + 1; x += 5; {use}; x += 100; return before, x * 2"
    return function_of(text, "x, spy", math=math, **names)


@pytest.mark.parametrize("use", re.split(r" ¦ |\n +", USES.strip()))
@scene
def test_a_special_method(fuse, use):
    x, log = ramp(), []
    spy = spy_on(x, log)
    known = types.SimpleNamespace(spy=spy)
    result = fuse(around(use, Known=known))(x, spy)
    assert log
    return result, x, log


@pytest.mark.parametrize(
    ("base", "value", "use"),
    [
        (dict, {}, "spy['absent']"),
        (dict, {}, "not spy"),
        (list, [1], "[*spy]"),
        (list, [1], "len(spy)"),
        (tuple, [1, 2], "a, b = spy"),
        (tuple, [1], "for _ in spy: pass"),
        (int, 1, "1 + spy"),
        (int, 1, "spy + x"),
        (float, 1, "spy and 1"),
        (str, "a", "'b' + spy"),
        (np.float64, 1, "spy + x"),
    ],
)
@scene
def test_a_subclass_of_a_known_type(fuse, base, value, use):
    x, log = ramp(), []
    result = fuse(around(use))(x, spy_on(x, log, base, value))
    assert log
    return result, x, log


@pytest.mark.parametrize(
    "use",
    [
        "module.absent",
        "Guarded().level",
        "Lenient().absent",
        "Checked.absent",
        "isinstance(x, Checked)",
        "issubclass(int, Checked)",
        "Checked()",
        "Checked[0]",
        "match x:;  case Checked(): pass",
        "x + Override()",
        "np.add(x, Override())",
        "np.where(x, Override(), 1)",
        "x.view(Finalized)",
        "np.add(x, 1, out=out)",
        "absent",
    ],
)
@scene_without_waiting
def test_a_class_or_a_module_with_hooks(fuse, use):
    def look(*_, **__):
        log.append(int(x[-1]))
        x.fill(len(log))

    def having(*methods, base=object):
        return type("Hooked", (base,), dict.fromkeys([f"__{name}__" for name in methods], look))

    x, log, module = ramp(), [], types.ModuleType("settings")
    module.__getattr__ = look
    meta = having("instancecheck", "subclasscheck", "getattr", "call", "getitem", base=type)
    names = {"module": module, "Checked": meta("Checked", (), {}), "Lenient": having("getattr")}
    names |= {
        "Guarded": having("getattribute"),
        "Override": having("array_ufunc", "array_function"),
    }
    names["Finalized"] = having("array_finalize", base=np.ndarray)
    names["out"] = ramp().view(having("array_wrap", base=np.ndarray))
    function = around(use, **names)
    if use == "absent":
        function = types.FunctionType(function.__code__, having("missing", base=dict)())
    result = fuse(function)(x, None)
    assert log
    return result, x, log


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
@pytest.mark.parametrize(
    ("statement", "use"),
    [("from plugin import OFFSET", "OFFSET"), ("import plugin", "plugin.OFFSET")],
)
@scene
def test_a_lazy_import(fuse, tmp_path, monkeypatch, statement, use):
    (tmp_path / "plugin.py").write_text("import host\nhost.GAIN[:] = 9\nOFFSET = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "host", host := types.ModuleType("host"))
    host.GAIN = ramp()
    exec(f"lazy {statement}\ndef apply(x): return x * GAIN + 1 + {use}", vars(host))
    try:
        return fuse(host.apply)(ramp()), host.GAIN
    finally:
        del sys.modules["plugin"]


@scene
def test_a_generator_within_the_function(fuse):
    def halves(x):
        while True:
            x //= 2
            yield x + 1

    @fuse
    def function(x):
        y = x * 3
        before, numbers = y + 1, halves(y)
        return before, next(numbers), y + 0, next(numbers), sum(y * k for k in range(3))

    return function(ramp())


def saved(y):
    np.save(file := io.BytesIO(), y)
    return file.getvalue()


FOREIGN_CALLS = {
    "__array__": lambda y: np.asarray(y),
    "a list of them": lambda y: np.array([y, y]),
    "buffer": lambda y: zlib.crc32(y),
    "bytes": lambda y: bytes(y),
    "pickle": lambda y: pickle.loads(pickle.dumps(y)),
    "pickle 5": lambda y: pickle.loads(pickle.dumps(y, 5)),
    "save": saved,
    "index": lambda y: np.arange(9000)[y],
    "assignment": lambda y: np.arange(3000).__setitem__(slice(None), y),
    "random": lambda y: np.random.default_rng(0).poisson(y),
    "masked": lambda y: np.ma.masked_less(y, 9).sum(),
    "address": lambda y: ctypes.c_int64.from_address(y.ctypes.data + 8).value,
    "shuffle": lambda y: np.random.default_rng(0).shuffle(y.reshape(30, -1)) or y,
    "polynomial": lambda y: np.polynomial.Polynomial([1, 2])(y),
}


@pytest.mark.parametrize("call", FOREIGN_CALLS.values(), ids=FOREIGN_CALLS)
@scene
def test_compiled_code_reads_a_result(fuse, call):
    return fuse(lambda x: call(x * 2 + 1))(ramp())


@pytest.mark.parametrize(
    "question",
    [
        lambda x: type(x) is np.ndarray,
        lambda x: type(x).__name__,
        lambda x: x.__class__ is np.ndarray,
        lambda x: isinstance(x, np.ndarray | list),
        lambda x: type(x) in (list, np.ndarray),
        lambda x: hasattr(x, "__array_interface__"),
        lambda x: [hasattr(x, name) for name in ("mask", "__len__", "values", "__array__")],
        lambda x: (callable(x), np.isscalar(x), np.ma.isMaskedArray(x)),
        lambda x: (x.flags.c_contiguous, x.flags.owndata, x.base is None, x.strides, x.nbytes),
        lambda x: (x[1:].base is not None, x[1:].flags.owndata, x.T.T is x, np.asarray(x) is x),
        lambda x: (repr(x), str(x), f"{x}", "%s" % x),  # noqa: UP031
        lambda x: (7 in x, max(x), sum(x), sorted(x)[0], next(reversed(x))),
    ],
)
@scene
def test_questions_about_an_array(fuse, question):
    return fuse(lambda x: [question(x), question(x * 2 + 1)])(ramp())


@scene
def test_dispatch_on_the_type(fuse):
    @functools.singledispatch
    def kind(x):
        return "other"

    kind.register(np.ndarray, lambda x: "array")

    def function(x):
        match x + 1:
            case np.ndarray(ndim=1):
                return kind(x * 2)

    return fuse(function)(ramp())


@scene
def test_numpys_printing_calls_a_formatter(fuse):
    x = ramp()
    with np.printoptions(formatter={"int": lambda _: str(x.item(0))}):
        return fuse(function_of("x += 1; return '%s' % small", "x, small"))(x, ramp(2))
