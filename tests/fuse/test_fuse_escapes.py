"""Stand-ins that would outlive the call, or that reach another thread or unseen code."""

import asyncio
import collections
import dataclasses
import functools
import io
import pickle
import queue
import sys
import threading
import types
import weakref
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.compare import assert_identical
from support.scenes import ramp, scene

import ufuncs

THIS_MODULE = sys.modules[__name__]
Pair = collections.namedtuple("Pair", "low high")
HISTORY = []


class Slotted:
    __slots__ = ("mask",)


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    value: object


class Plain:
    pass


def attribute_of(holder, y):
    holder.mask = y
    return holder


def in_an_object_array(y):
    holder = np.empty(2, object)
    holder[0] = y
    return holder


def in_a_queue(y):
    (holder := queue.Queue()).put(y)
    return holder


# How a value is wrapped, and how it is found again.
WRAPPINGS = {
    "list": (lambda y: [1, y], lambda h: h[1]),
    "long list": (lambda y: [0] * 500 + [y] + [0] * 500, lambda h: h[500]),
    "nested": (lambda y: {"a": ([(y,)],)}, lambda h: h["a"][0][0][0]),
    "named tuple": (lambda y: Pair(y, 1), lambda h: h.low),
    "slots": (lambda y: attribute_of(Slotted(), y), lambda h: h.mask),
    "attribute": (lambda y: attribute_of(Plain(), y), lambda h: h.mask),
    "class": (lambda y: attribute_of(type("New", (), {}), y), lambda h: h.mask),
    "function": (lambda y: attribute_of(lambda: 0, y), lambda h: h.mask),
    "frozen": (lambda y: Frozen(y), lambda h: h.value),
    "namespace": (lambda y: types.SimpleNamespace(y=y), lambda h: h.y),
    "deque": (lambda y: collections.deque([y]), lambda h: h[0]),
    "ordered": (lambda y: collections.OrderedDict(y=y), lambda h: h["y"]),
    "defaultdict": (lambda y: collections.defaultdict(list, y=y), lambda h: h["y"]),
    "closure": (lambda y: lambda: y, lambda h: h()),
    "default": (lambda y: lambda z=y: z, lambda h: h()),
    "exception": (lambda y: ValueError(y), lambda h: h.args[0]),
    "object array": (in_an_object_array, lambda h: h[0]),
    "queue": (in_a_queue, lambda h: h.get()),
}


@pytest.mark.parametrize("name", WRAPPINGS)
@scene
def test_a_result_holds_real_arrays(fuse, name):
    wrap, find = WRAPPINGS[name]
    fused = fuse(lambda x: wrap(x * 2 + 1))
    return [find(fused(ramp())) for _ in range(2)]


@pytest.mark.parametrize(
    ("wrap", "find"),
    [
        (lambda y: (y + k for k in range(2)), next),
        (lambda y: iter([y]), next),
        (lambda y: zip([y], [y], strict=True), lambda h: next(h)[0]),
        (lambda y: y.copy, lambda h: h()),
        (lambda y: functools.partial(np.add, y), lambda h: h(1)),
        (lambda y: iter(y.reshape(2, -1)), next),
        (lambda y: slice(y), lambda h: h.stop),
    ],
)
@scene
def test_one_that_cannot_be_replaced_works_as_the_array(fuse, wrap, find):
    fused, results = fuse(lambda x: wrap(x * 2 + 1)), []
    for _ in range(2):
        holder = fused(x := ramp())
        x[:] = 0
        y = find(holder)
        y += 1
        results.append([np.asarray(y), y * 2, y.sum(), y[5], pickle.loads(pickle.dumps(y))])
    return results


@scene
def test_arrays_that_are_stored(fuse, monkeypatch):
    monkeypatch.setattr(THIS_MODULE, "HISTORY", [])
    cache, log, slotted = {}, collections.deque(maxlen=2), Slotted()

    @fuse
    def forward(x, layer, history):
        layer.mask = x > 5
        y = x * layer.mask
        history.append(y), HISTORY.append((y, x)), log.append(y[1:])
        cache[len(cache)] = y + 1
        return y

    history, x = [], ramp()
    results = [forward(x, slotted, history) for _ in range(3)]
    same = [history[2] is results[2], HISTORY[2][0] is results[2], HISTORY[2][1] is x]
    return results, slotted.mask, history, HISTORY, cache, log, same, log[1].base is results[2]


@scene
def test_a_stored_array_is_written_by_the_next_call(fuse):
    class Filter:
        state = None

        @fuse
        def step(self, x):
            if self.state is None:
                self.state = np.zeros_like(x)
            before = self.state + 0
            self.state += x * 2
            self.last = self.state - before
            return self.state

    own = Filter()
    return [own.step(ramp()).copy() for _ in range(3)], vars(own)


@scene
def test_a_cached_helper_keeps_a_real_array(fuse):
    @functools.cache
    def window(n):
        return np.ones(n) * 3

    fused = fuse(lambda x: x * window(len(x)) + 1)
    return fused(ramp()), fused(ramp()), window(len(ramp()))


@scene
def test_a_weak_reference_follows_the_array(fuse):
    y, reference = fuse(lambda x: (y := x * 2 + 1, weakref.ref(y)))(ramp())
    return reference() is y


@scene
def test_a_generator(fuse):
    @fuse
    def steps(x):
        for _ in range(3):
            x += 1
            yield x * 2

    x = ramp()
    return [(y, x.copy()) for y in steps(x)]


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


@scene
def test_a_coroutine(fuse):
    @fuse
    async def step(x):
        x += 1
        await asyncio.sleep(0)
        return x * 2

    async def both(x):
        return await asyncio.gather(step(x), step(x))

    return asyncio.run(both(ramp()))


@scene
def test_work_that_is_handed_to_threads(fuse):
    @fuse
    def function(x):
        x += 1
        y, out = x * 2, np.zeros(x.shape, int)

        def work(k):
            out[k::4] = y[k::4] * k + x[k::4]

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
            total = pool.submit(np.sum, out + 1).result()
        return out * 2, total

    return [function(ramp()) for _ in range(10)]


@scene
def test_a_thread_that_outlives_the_call(fuse):
    go, results = threading.Event(), []

    @fuse
    def function(x):
        y = x * 2 + 1
        thread = threading.Thread(target=lambda: go.wait() and results.append(y + 1))
        thread.start()
        return thread

    thread = function(x := ramp())
    x[:] = 0
    go.set()
    thread.join()
    return results


@scene
def test_another_thread_sees_a_write_once_it_is_told(fuse):
    x, written, seen = ramp(), threading.Event(), queue.Queue()
    watcher = threading.Thread(target=lambda: written.wait() and seen.put(x[0]))
    watcher.start()

    @fuse
    def function(x):
        x += 7
        written.set()
        return seen.get()

    return function(x), watcher.join()


def test_numpy_is_never_patched_and_other_threads_see_nothing():
    def look():
        return (
            dict(vars(np)),
            np.geterr(),
            type(np.zeros(3000)),
            sys.modules["numpy"],
            globals()["np"],
        )

    with ThreadPoolExecutor(1) as pool:
        before, seen = pool.submit(look).result(), []

        def function(x):
            out = np.zeros(x.shape)
            out[:] = np.asarray(x) * 2
            seen.append(pool.submit(look).result())
            seen.append(look())
            return out + 1

        assert ufuncs.explain(function, ramp()).passes
    for names, *rest in seen:
        assert all(names[name] is value for name, value in before[0].items())
        assert tuple(rest) == before[1:]


def saved(y):
    np.save(file := io.BytesIO(), y)
    return file.getvalue()


UNSEEN_CALLS = {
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
    "polynomial": lambda y: np.polynomial.Polynomial([1, 2])(y),
}


@pytest.mark.parametrize("call", UNSEEN_CALLS.values(), ids=UNSEEN_CALLS)
@scene
def test_code_that_is_not_rebound(fuse, call):
    class Library:
        def run(self, y):
            return call(y)

    runs = []
    result = fuse(lambda x, library: runs.append(1) or library.run(x * 2 + 1))(ramp(), Library())
    return result, runs


class Strict:
    def total(self, y):
        return np.ndarray.sum(y)


@scene
def test_compiled_code_that_refuses_a_stand_in(fuse):
    fused = fuse(lambda x, strict: strict.total(x * 2 + 1))
    return [fused(ramp(), Strict()) for _ in range(3)]


def test_a_refusal_is_remembered():
    runs = []
    fused = ufuncs.fuse(lambda x, strict: runs.append(1) or strict.total(x * 2 + 1))
    fused(ramp(), Strict())
    runs.clear()
    assert_identical(fused(ramp(), Strict()), np.sum(ramp() * 2 + 1))
    assert len(runs) == 1


def test_a_write_is_never_repeated_after_a_refusal():
    @ufuncs.fuse
    def function(x, strict):
        x += 1
        return strict.total(x)

    x = ramp()
    try:
        function(x, Strict())
    except TypeError as error:
        assert "np.asarray" in str(error.__notes__)  # noqa: PT017
    assert_identical(x, ramp() + 1)
    assert function(x, Strict()) == np.sum(ramp() + 2)
