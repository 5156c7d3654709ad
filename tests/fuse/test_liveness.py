"""Each result that still has a name at a barrier is filled, wherever that name is."""

import collections
import dataclasses
import functools
import queue
import sys
import types
import weakref

import numpy as np
import pytest
from support.fusing import check, function_of
from support.scenes import ramp, scene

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
    "generator": (lambda y: (y for _ in "a"), next),
    "iterator": (lambda y: iter([y]), next),
    "rows": (lambda y: iter(y.reshape(2, -1)), next),
    "view": (lambda y: y[1::2].T, lambda h: h),
    "method": (lambda y: y.copy, lambda h: h()),
    "partial": (lambda y: functools.partial(np.add, y), lambda h: h.args[0]),
    "slice": (lambda y: slice(y), lambda h: h.stop),
}


@pytest.mark.parametrize("name", WRAPPINGS)
@scene
def test_a_result_within_an_object(fuse, name):
    wrap, find = WRAPPINGS[name]
    fused = fuse(lambda x: wrap(x * 2 + 1))
    return [find(fused(ramp())) for _ in range(2)]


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
def test_a_cached_helper_keeps_its_result(fuse):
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
def test_a_result_that_a_class_keeps(fuse):
    class Cache:
        last = None

    @fuse
    def function(x):
        Cache.last = x * 2 + 1
        return Cache.last + x

    return function(ramp()), Cache.last


@scene
def test_a_result_that_only_a_traceback_keeps(fuse):
    @fuse
    def function(x):
        y = x * 2 + 1  # noqa: F841
        raise KeyError

    with pytest.raises(KeyError) as caught:
        function(ramp())
    return caught.traceback[-1].locals["y"]


@pytest.mark.parametrize(
    "text",
    [
        "a = x * 2; b = a + 1; del a; c = x * 3; return b, c",
        "a = x * 2; b = a + 1; del a; c = np.empty_like(x); c[:] = 7; return b + c, c",
        "a = x * 2; b = a[1:] + 1; del a; c = np.zeros(x.shape, int); return b + c[1:], c",
        "a = (x * 2)[::2]; b = x * 3; return a, b",
        "for k in range(40):;  x = x * 3 + k;  y = x[::-1]; return y",
        "kept = [x * k for k in range(9)]; del kept[::2]; return *kept, x * 9",
        "a = x * 2; b = a + 1; a = x * 5; a += b; b = x * 7; return a, b",
    ],
)
def test_a_new_result_at_a_dead_ones_address(text):
    check(function_of(text), ramp(), fuses=False)


@pytest.mark.unpoisoned  # a profiler has a reference of its own
@pytest.mark.parametrize(("names", "error"), [("y", None), ("y = other", ValueError)])
def test_resize_counts_only_the_functions_references(always_fused, names, error):
    function = function_of(f"{names} = x * 2 + 1; y.resize(5000); return y + 1")
    assert check(function, ramp(), fuses=False).error is error


@pytest.mark.parametrize("start", [lambda x: x * 2, np.zeros_like, np.copy])
@scene
def test_an_update_by_an_array_that_is_no_argument(fuse, start):
    class Model:
        bias = ramp()

        @fuse
        def forward(self, x):
            y = start(x)
            y += self.bias
            return y, y + x

    return Model().forward(ramp())
