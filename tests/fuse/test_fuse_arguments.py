"""The fused function as an object, and the arguments that it takes."""

import collections
import copy
import dataclasses
import enum
import functools
import inspect
import pickle
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.compare import assert_identical, outcome
from support.fusing import Watched, assert_agree, check, warnings_do_not_raise
from support.leaks import collect
from support.optional import require
from support.type_checking import path_for_mypy

from ufuncs import explain, fuse

pytestmark = [pytest.mark.usefixtures("all_arrays_lazy"), warnings_do_not_raise]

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


def test_new_sizes_layouts_and_dtypes():
    watched = Watched(lambda x, y: x[1:] * y[:-1] + x.ndim)
    for x in (X, X[:5], X[::-1], np.arange(9000), X * 1.0, X[:, None], X):
        assert_identical(watched(x, x + 1), watched.func(x, x + 1))
        assert len(watched.report.passes) == 1
    for x in (X[:1], X[:0]):
        assert_identical(watched(x, x + 1), watched.func(x, x + 1))


@pytest.mark.parametrize("read", [len, np.shape, np.size, lambda x: (x + 1).shape[0]])
def test_a_function_that_reads_a_shape_follows_it(read):
    watched = Watched(lambda x: 2 * x + read(x))
    for x in (X, X[:5], X[::-1], X[5:10]):
        assert_identical(watched(x), watched.func(x))
        assert watched.was_fused


def test_scalars_that_are_equal_but_not_alike():
    watched, x = Watched(lambda x, k: -(x * k)), np.int8([1, 100])
    for k in (
        1,
        1.0,
        True,
        np.int8(1),
        np.int64(1),
        np.float32(1),
        0.0,
        -0.0,
        np.nan,
        (1,),
        [1.0],
    ) * 2:
        assert_agree(outcome(watched, x, k), outcome(watched.func, x, k))
        assert watched.was_fused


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
        assert watched.was_fused


def test_arrays_within_containers():
    watched = Watched(
        lambda p, d: {"sum": p.low + d["x"][0], "pair": Pair(p.high * 2, [None, 1.5])}
    )
    for x in (X, X + 5):
        arguments = Pair(x, x * 3), {"x": [x - 1]}
        assert repr(watched(*arguments)) == repr(watched.func(*arguments))
        assert watched.report.passes


def test_a_default_array_is_an_argument():
    table = X * 2
    look_up = fuse(lambda i, table=table: table[i])
    look_up(X)
    table += 1
    assert_identical(look_up(X), table)


def test_a_change_to_a_container_takes_effect():
    @fuse
    def step(state, log):
        state["x"] = state["x"] + 1
        log.append(state["x"] * 2)

    for _ in range(2):
        step(state := {"x": X}, log := [])
        assert_identical(state["x"], X + 1)
        assert_identical(log[0], X * 2 + 2)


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
    [[1], {0: 1}, collections.deque([1]), np.ones(3), [1] * 5000, np.ones(5000)],
    ids=["list", "dict", "deque", "array", "long list", "long array"],
)
def test_a_change_deep_within_an_object(levels):
    watched = Watched(lambda x, s: x * s.inner.first() + 1)
    settings = Settings(inner=Settings(levels=levels))
    for levels[0] in (2, 3, 3):
        assert_identical(watched(X, settings), X * levels[0] + 1)
        assert len(watched.report.passes) == 1


def test_attributes_that_are_not_read_do_no_harm_and_are_not_kept():
    settings = Settings(gain=2, lock=threading.Lock(), frames=np.ones(5000))
    settings.parent = settings
    watched = Watched(lambda x, s: x * s.gain + 1)
    watched(X, settings), watched(X, settings)
    assert len(watched.report.passes) == 1
    del settings.parent
    watched(X, settings)
    alive = weakref.ref(settings)
    del settings
    assert alive() is None


def test_an_argument_with_hidden_state():
    noisy, counted = (
        fuse(lambda x, rng: x + rng.random()),
        fuse(lambda x, numbers: x + next(numbers)),
    )
    rng, numbers = np.random.default_rng(0), iter(range(3))
    assert [noisy(X, rng)[0] for _ in range(3)] == np.random.default_rng(0).random(3).tolist()
    assert [counted(X, numbers)[0] for _ in range(3)] == [0, 1, 2]


def test_other_kinds_of_array_run_the_function():
    class Tagged(np.ndarray):
        pass

    check(lambda x: x * 2, X.view(Tagged), fuses=False)
    check(lambda x, y: x * y, 3, 4, fuses=False)
    a, b = np.ma.array([7, 8, 9]), np.ma.array([2, 5, 0], mask=[0, 1, 0])
    assert fuse(lambda a, b: a // b)(a, b).tolist() == [3, None, None]
    assert fuse(lambda a, b: a // b)(a.data, b).tolist() == [3, None, None]


def test_the_caches_are_bounded():
    fused = fuse(lambda x, k: x[k:, 1:] * 3 + x[:-k, :-1])

    def held_after(offsets):
        for k in offsets:
            x = np.ones((k + 2, 3), int)
            assert explain(fused, x, k).result.tolist() == [[4, 4], [4, 4]]
        collect()
        return sys.getallocatedblocks()

    full = held_after(range(1, 1200))
    assert held_after(range(1200, 2400)) - full < 6000  # a plan takes dozens of blocks


def test_from_many_threads(eager_threads):
    fused = fuse(lambda x, k: (x + k) % 7)

    def call(n):
        x = np.arange(n * 10)[:: 1 + n % 2]
        report = explain(fused, x, n % 150)
        assert_identical(report.result, (x + n % 150) % 7)
        assert_identical(fused(x, n % 150), report.result)
        assert len(report.passes) == 1

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(call, range(1, 300)))
