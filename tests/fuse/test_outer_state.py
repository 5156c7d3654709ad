"""The function runs on every call, so it sees every change and has each side effect once."""

import collections
import dataclasses
import functools
import operator
import random
import sys
import types

import numpy as np
import pytest
from support.scenes import N, error_of, play, ramp, scene, scene_without_waiting

GAIN, TABLE, SETTINGS, CALLS = 1, ramp(256), {"k": 1}, 0
THIS_MODULE = sys.modules[__name__]


def amplified(x):
    return x * GAIN + SETTINGS["k"]


def looked_up(x):
    return TABLE[x & 255] + 1


def through_helpers(x):
    return amplified(np.asarray(x) + 1) - looked_up(x)


@pytest.mark.parametrize("function", [amplified, looked_up, through_helpers])
def test_globals_are_read_on_every_call(monkeypatch, function):
    def changing(fuse):
        fused, results = fuse(function), []
        for k in (1, 2, 3, 3, 4):
            monkeypatch.setattr(THIS_MODULE, "GAIN", k)
            monkeypatch.setitem(SETTINGS, "k", -k)
            monkeypatch.setattr(THIS_MODULE, "TABLE", ramp(256) * k)
            results.append(fused(ramp()))
            TABLE[::2] = 7
            results.append(fused(ramp()))
        return results

    assert all(len(own.passes) == 1 and not own.unfused for own in play(changing))


@scene
def test_a_helper_that_is_replaced_or_deleted(fuse, monkeypatch):
    fused = fuse(through_helpers)
    results = [fused(ramp())]
    with monkeypatch.context() as patch:
        patch.setattr(THIS_MODULE, "amplified", lambda x: x - 5)
        results.append(fused(ramp()))
        patch.setattr(looked_up, "__code__", (lambda x: x * 9).__code__)
        results.append(fused(ramp()))
        patch.delattr(THIS_MODULE, "amplified")
        results.append(error_of(fused, ramp()))
    return results, fused(ramp())


@scene
def test_a_function_of_numpys_that_is_replaced(fuse, monkeypatch):
    fused = fuse(lambda x: np.clip(x + 1, 0, 9) * 2)
    before = fused(ramp())
    with monkeypatch.context() as patch:
        patch.setattr(np, "clip", lambda x, low, high: x)
        return before, fused(ramp())


@scene
def test_a_closure(fuse):
    fused, results = fuse(lambda x: helper(x) * gain + weights), []
    for k in (1, 2, 3):
        gain, weights, helper = k, ramp() * k, [np.abs, np.negative, np.square][k - 1]
        results.append(fused(ramp()))
    return results


@scene
def test_defaults_and_partials(fuse):
    def function(x, cfg={"k": 1}, *, shift=0):  # noqa: B006
        return x * cfg["k"] + shift

    bound = functools.partial(function, cfg={"k": 5})
    calls = [fuse(function), fuse(bound)]
    results = [call(ramp()) for call in calls]
    function.__defaults__[0]["k"], bound.keywords["cfg"]["k"] = 2, 6
    function.__kwdefaults__["shift"] = 3
    results += [call(ramp()) for call in calls]
    function.__defaults__ = ({"k": 9},)
    return results, [call(ramp()) for call in calls]


@pytest.mark.parametrize("size", [3, N])
@scene
def test_an_array_on_an_argument(fuse, size):
    def first(s):
        return s.levels[0]

    settings = types.SimpleNamespace(levels=np.ones(size))
    fused, results = fuse(lambda x, s: (x - s.levels) * first(s)), []
    for settings.levels[0] in (2, 3):
        results.append(fused(np.ones((50, size)), settings))
    return results


@scene
def test_random_numbers_are_drawn_on_every_call(fuse):
    generator, other = np.random.default_rng(1), random.Random(2)
    np.random.seed(3)  # noqa: NPY002

    def draw():
        return other.random()

    @fuse
    def augment(x, rng=generator):
        scaled = x * np.random.uniform() + draw()  # noqa: NPY002
        return scaled + rng.normal(size=x.shape) * rng.random()

    return [augment(ramp()) for _ in range(4)], generator.random()


@dataclasses.dataclass
class Frame:
    pixels: object
    time: int


@scene
def test_counters_on_self(fuse):
    class Oscillator:
        phase = time = 0

        @fuse
        def step(self, x):
            self.phase = (self.phase + 1) % 3
            self.time += 1
            return Frame(x * self.phase + 1, self.time)

    oscillator = Oscillator()
    frames = [oscillator.step(ramp()) for _ in range(6)]
    assert [(frame.pixels[1], frame.time) for frame in frames[:4]] == [
        (2, 1),
        (3, 2),
        (1, 3),
        (2, 4),
    ]
    return [vars(frame) for frame in frames]


def counting(x):
    global CALLS
    CALLS += 1
    return x * CALLS + 1


def around_counting(x):
    before = x * CALLS
    return before + counting(x + 1) * CALLS


@pytest.mark.parametrize("function", [counting, around_counting])
@scene
def test_a_global_that_is_assigned(fuse, monkeypatch, function):
    monkeypatch.setattr(THIS_MODULE, "CALLS", 0)
    fused = fuse(function)
    return [fused(ramp()) for _ in range(3)], CALLS


@scene
def test_a_closure_that_is_assigned(fuse):
    total, weights = 0, ramp()

    def reweigh():
        nonlocal weights
        weights = weights + 1

    @fuse
    def accumulate(x):
        nonlocal total
        before = x * weights
        reweigh()
        total = total + before - x * weights
        return total * 2

    return [accumulate(ramp()) for _ in range(3)], total, weights


@scene_without_waiting
def test_an_argument_is_the_array_that_others_know(fuse):
    known = ramp()
    holder = types.SimpleNamespace(array=known)
    return [
        fuse(lambda x, y: x is y)(known, known),
        fuse(lambda x: x is known)(known),
        fuse(lambda x: x is TABLE)(TABLE),
        fuse(lambda x, h: x is h.array)(known, holder),
        fuse(lambda x: id(x) == id(known))(known),
    ]


@scene
def test_lists_and_dicts_are_changed_in_place(fuse):
    @fuse
    def step(layers, cache):
        layers[0] += 1
        layers.append(layers.pop() * 2)
        cache["sum"] = cache.pop("x") + layers[0]
        return layers, cache

    first, layers, cache = (x := ramp()), [x, ramp()], {"x": ramp(), "name": "kept"}
    same_layers, same_cache = step(layers, cache)
    return layers, cache, layers[0] is first, same_layers is layers, same_cache is cache


@scene
def test_a_list_that_is_both_an_argument_and_an_attribute(fuse):
    @fuse
    def push(frames, owner):
        frames.append(frames[0] * 2)
        owner.frames.append(frames[-1] + 1)
        return len(frames), frames is owner.frames

    owner = types.SimpleNamespace(frames=[ramp()])
    return push(owner.frames, owner), owner


@scene
def test_a_list_that_the_function_keeps(fuse):
    class Model:
        @fuse
        def load(self, layers):
            self.layers = layers
            return layers[0] * 2 + 1

    model, layers = Model(), [ramp()]
    return model.load(layers), model.layers is layers, layers


@scene
def test_a_helper_writes_to_a_dict_that_is_also_an_argument(fuse):
    def tick():
        state["time"] += 1

    @fuse
    def step(own):
        own["u"] = own["u"] * 2 + 1
        tick()

    step(state := {"u": ramp(), "time": 0})
    return state


@scene
def test_arguments_arrive_as_the_objects_that_they_are(fuse):
    class Result(tuple):
        _fields = ("values",)

    given = [Result([ramp()]), [[ramp(3), k] for k in range(9)], collections.OrderedDict(a=ramp())]
    y, *found = fuse(lambda *args: (args[0][0] * 2 + 1, *args))(*given)
    return y, list(map(operator.is_, found, given))
