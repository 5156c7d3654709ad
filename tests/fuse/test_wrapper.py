"""The fused function as an object, and the arguments that it takes."""

import collections
import copy
import dataclasses
import enum
import functools
import inspect
import pickle

import numpy as np
import pytest
from support.compare import assert_identical, outcome
from support.fusing import Watched, warnings_do_not_raise
from support.optional import require
from support.type_checking import path_for_mypy

from ufuncs import fuse

pytestmark = [pytest.mark.usefixtures("always_fused"), warnings_do_not_raise]

X = np.arange(12)
Pair = collections.namedtuple("Pair", "low high")
Mode = enum.Enum("Mode", "ADD SUBTRACT")


@fuse
def bucket(x: np.ndarray, /, size: int = 10, *, start=0) -> np.ndarray:
    """Which bucket each value falls in."""
    return (x - start) // size


@dataclasses.dataclass
class Scaler:
    gain: object = 2

    @property
    def doubled(self):
        return 2 * self.gain

    @fuse
    def scale(self, x):
        return x * self.doubled

    def __call__(self, x):
        return x * self.gain

    @fuse
    @classmethod
    def by_default(cls, x):
        return x * cls.gain

    @staticmethod
    @fuse
    def halve(x):
        return x // 2


def test_keeps_the_name_signature_and_docstring():
    assert (bucket.__name__, bucket.__module__) == ("bucket", __name__)
    assert bucket.__doc__ == "Which bucket each value falls in."
    assert inspect.signature(bucket) == inspect.signature(bucket.__wrapped__)
    assert bucket.__annotations__["size"] is int
    assert list(inspect.signature(Scaler().scale).parameters) == ["x"]
    with pytest.raises(TypeError, match="missing 1 required"):
        bucket(size=X)
    with pytest.raises(TypeError, match="needs a function"):
        fuse(X)


def test_keeps_the_attributes_of_a_callable():
    cached = fuse(functools.lru_cache(abs))
    assert (cached(-2), cached(-2), cached.cache_info().hits) == (2, 2, 1)


def test_gives_back_a_function_that_suspends():
    def generator(x):
        yield x * 2

    async def coroutine(x):
        return x * 2

    async def stream(x):
        yield x * 2

    for function in (generator, coroutine, stream):
        assert fuse(function) is function


@pytest.mark.slow
def test_a_type_checker_sees_the_signature(python):
    require("mypy")
    code = "import ufuncs\n@ufuncs.fuse\ndef f(x: int, k: str = '') -> bytes: ...\nreveal_type(f)"
    options = "--follow-imports=silent", "--allow-empty-bodies"
    result = python("-m", "mypy", *options, "-c", code, MYPYPATH=path_for_mypy())
    assert "def (x: int, k: str =) -> bytes" in result.stdout.replace("builtins.", "")


def test_pickles_and_copies_as_a_function_does():
    for function in (bucket, Scaler.scale, Scaler.halve):
        assert pickle.loads(pickle.dumps(function)) is function
        assert copy.deepcopy(function) is copy.copy(function) is function
    assert_identical(pickle.loads(pickle.dumps(Scaler(3).scale))(X), X * 6)
    assert_identical(pickle.loads(pickle.dumps(fuse(np.negative)))(X), -X)
    assert (
        outcome(pickle.dumps, fuse(lambda x: x)).error is outcome(pickle.dumps, lambda x: x).error
    )


def test_cloudpickle_sends_a_function_of_main_by_value(python):
    require("cloudpickle")
    python(
        code="""
        import cloudpickle, pickle, numpy as np, ufuncs
        @ufuncs.fuse
        def digit(x, base=10):
            return x % base
        assert pickle.loads(pickle.dumps(digit))(np.array([27])) == 7
        assert digit.__qualname__ == digit.__wrapped__.__qualname__ == "digit"
        with open("sent", "wb") as file:
            cloudpickle.dump([digit, ufuncs.fuse(lambda x: x % 10)], file)
        """
    )
    code = """
        import pickle, numpy as np
        for f in pickle.load(open("sent", "rb")):
            print(type(f).__name__, f.__name__, f(np.array([27, -1])))
    """
    assert python(code=code).stdout.splitlines() == ["Fused digit [7 9]", "Fused <lambda> [7 9]"]


def test_cloudpickle_sends_a_function_that_has_run():
    fused = fuse(lambda x: x * 2 + 1)
    fused(X)
    assert_identical(pickle.loads(require("cloudpickle").dumps(fused))(X), X * 2 + 1)


def test_other_arguments_reach_the_function_as_they_are():
    def function(x, *rest, mode=Mode.ADD, dtype=None, name="", cut=slice(None), apply=abs, **more):
        y = x + sum(rest) if mode is Mode.ADD else x - sum(rest)
        return apply(y[cut]).astype(dtype) + len(name) + sum(more.values())

    watched = Watched(function)
    options = [{}, {"mode": Mode.SUBTRACT}, {"dtype": np.int8}, {"dtype": np.dtype("f4")}]
    options += [{"name": "a"}, {"cut": slice(2)}, {"cut": ...}, {"apply": np.sqrt}, {"extra": X}]
    options += [{"apply": bucket}, {"apply": functools.partial(np.add, 2)}, {"apply": Scaler(3)}]
    for kwargs in options * 2:
        assert_identical(watched(X, 1, X, **kwargs), function(X, 1, X, **kwargs))
        assert watched.report.passes


def test_arrays_within_containers():
    watched = Watched(
        lambda p, d: {"sum": p.low + d["x"][0], "pair": Pair(p.high * 2, [None, 1.5])}
    )
    for x in (X, X + 5):
        arguments = Pair(x, x * 3), {"x": [x - 1]}
        assert repr(watched(*arguments)) == repr(watched.func(*arguments))
        assert watched.report.passes


def test_methods_follow_their_object():
    scaler = Scaler()
    methods = [(scaler.scale, 2), (fuse(scaler), 1), (fuse(scaler.__call__), 1)]
    for scaler.gain in (2, 3, 3.0, np.float32(0.5)):
        for method, factor in methods:
            assert_identical(method(X), X * (factor * scaler.gain))
    assert_identical(scaler.by_default(X), X * 2)
    assert_identical(scaler.halve(X), X // 2)


class Settings:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def first(self):
        return self.levels[0]


@pytest.mark.parametrize(
    "levels",
    [[1], {0: 1}, collections.deque([1]), np.ones(3)],
    ids=["list", "dict", "deque", "array"],
)
def test_a_change_deep_within_an_object(levels):
    watched = Watched(lambda x, s: x * s.inner.first() + 1)
    settings = Settings(inner=Settings(levels=levels))
    for levels[0] in (2, 3, 3):
        assert_identical(watched(X, settings), X * levels[0] + 1)
        assert len(watched.report.passes) == 1


def test_a_fused_function_takes_a_scalar_from_another():
    inner = fuse(lambda a, b: a + b)
    assert_identical(fuse(lambda x: inner(x[1], x))(np.arange(300)), np.arange(1, 301))
