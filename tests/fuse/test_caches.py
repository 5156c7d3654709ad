"""What `fuse` keeps between calls never goes stale, is bounded, and keeps nothing of the user's."""

import contextlib
import gc
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
from support.compare import assert_identical, outcome
from support.fusing import Watched, assert_agree, function_of, warnings_do_not_raise
from support.leaks import collect
from support.scenes import N, error_of, ramp, scene

import ufuncs

pytestmark = [pytest.mark.usefixtures("always_fused"), warnings_do_not_raise]

X = np.arange(12)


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


@scene
def test_numbers_that_change_are_checked_in_every_call(fuse):
    fused, x = fuse(lambda x, k: (x + k) // k), ramp(N, np.uint8)
    results = [fused(x, k) for k in (1, 2, 3, 0, 255, 7, True, 2.5)]
    return results, error_of(fused, x, 256), error_of(fused, x, -1), fused(x, 9)


@pytest.mark.parametrize(
    "views",
    [
        lambda m: (m[:500], m[500:]),
        lambda m: (m, m),
        lambda m: (m, m[:]),
        lambda m: (m[1:], m[:-1]),
        lambda m: (m[:-1], m[1:]),
        lambda m: (m, m[::-1]),
        lambda m: (m, m[7:8]),
    ],
)
def test_a_written_argument_that_overlaps_another(views):
    watched = Watched(function_of("x += y; x *= y; return x - y", "x, y"))
    watched(*(x.copy() for x in views(np.arange(1000))))  # its plan must not be taken
    ours, theirs = np.arange(1000), np.arange(1000)
    assert_identical(watched(*views(ours)), watched.func(*views(theirs)))
    assert_identical(ours, theirs)


def test_equal_dtypes_keep_their_own_scalar_types():
    def function(x):
        return np.stack([x + x, x]).max()

    for code in "lqlq":
        x = np.arange(1000, dtype=code)
        assert type(ufuncs.explain(function, x).result) is type(function(x))


def test_an_argument_that_has_become_read_only():
    fused, x = ufuncs.fuse(function_of("x += y * 2", "x, y")), ramp()
    fused(x, ramp())
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        fused(x, ramp())
    assert_identical(x, ramp() * 3)


@scene
def test_the_same_calls_with_other_results_kept(fuse):
    fused = fuse(function_of("a = x * 2; b = a + 1; c = b * a; return [a, b, c][k:]", "x, k"))
    return [fused(ramp(), k) for k in (2, 0, 1, 2)]


@scene
def test_one_call_site_with_other_callees_and_classes(fuse):
    class Settings:
        gain = 2

    @fuse
    def function(x, settings, apply):
        y = x * 2
        x += 1
        return apply(y + 1) * settings.gain

    x, settings = ramp(), Settings()
    callees = [np.abs, np.negative, np.sort, lambda y: y + 1, lambda y: y - x]
    results = [function(x, settings, apply) for apply in callees]
    Settings.gain = property(lambda _: int(x[0]))
    return results, function(x, settings, np.abs)


@scene
def test_new_code_at_a_dead_ones_address(fuse):
    fused = fuse(lambda x, apply: apply(x + 1))
    return [fused(X, eval(f"lambda y: y * {k} + 1")) for k in range(20)]


def test_no_closure_argument_or_code_is_kept():
    class Settings:
        gain = 2

    def once():
        weights, settings, x = ramp(), Settings(), ramp()
        exec("def helper(y, weights): return y * weights", names := {"table": ramp()})
        helper = names.pop("helper")
        result = fused(x, settings, lambda y: helper(y, weights) + 1)
        kept = weights, settings, x, result, helper, helper.__code__, names["table"]
        return [*map(weakref.ref, kept)]

    fused = ufuncs.fuse(lambda x, settings, apply: apply(x * settings.gain + 1) * 3)
    references = once() + once()
    collect()
    assert [reference() for reference in references] == [None] * len(references)


def test_a_fused_function_is_freed():
    table = ramp()
    fused = ufuncs.fuse(lambda x, table=table: table[x] * 2 + 1)
    fused(ramp())
    references = weakref.ref(fused), weakref.ref(table)
    del fused, table
    gc.collect()
    assert [reference() for reference in references] == [None, None]


@pytest.mark.unpoisoned
def test_the_caches_are_bounded():
    fused = ufuncs.fuse(lambda x, k: x[k:, 1:] * 3 + x[:-k, :-1])

    def held_after(offsets):
        for k in offsets:
            x = np.ones((k + 2, 3), int)
            assert ufuncs.explain(fused, x, k).result.tolist() == [[4, 4], [4, 4]]
        collect()
        return sys.getallocatedblocks()

    full = held_after(range(1, 1200))
    assert held_after(range(1200, 2400)) - full < 6000  # a plan takes dozens of blocks


@pytest.mark.unpoisoned
def test_many_calls_leak_nothing():
    x, zeros, dtype = np.arange(1, 21), np.zeros(20, int), np.dtype(">f4")
    divide, look_up = (
        ufuncs.fuse(lambda a, b: divmod(a, b)),
        ufuncs.fuse(lambda t, i: {"y": t[i].astype(dtype)[1]}),
    )
    write = ufuncs.fuse(lambda a, b: np.add(a, b, out=a))
    calls = [
        lambda: divide(x, 7),
        lambda: ufuncs.explain(divide, x, 7),
        lambda: ufuncs.explain(divide, x, b=zeros),
        lambda: ufuncs.explain(divide, x, x[:3]),
        lambda: ufuncs.explain(look_up, x, zeros),
        lambda: ufuncs.explain(look_up, x, x),
        lambda: ufuncs.explain(write, zeros, 0),
        lambda: ufuncs.explain(write, zeros, zeros[::-1]),
    ]

    def repeat(times):
        with np.errstate(all="raise"):
            for call in calls * times:
                with contextlib.suppress(ArithmeticError, IndexError, ValueError):
                    call()
        collect()
        return [sys.getrefcount(item) for item in (x, zeros, dtype, divide, look_up)]

    before = repeat(10)
    tracemalloc.start()
    try:
        collect()  # on free-threaded Python, the collector keeps memory of its own
        held = tracemalloc.get_traced_memory()[0]
        assert repeat(1000) == before
        assert tracemalloc.get_traced_memory()[0] - held < 5000  # 5 bytes for each call of a kind
    finally:
        tracemalloc.stop()
