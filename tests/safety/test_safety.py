"""Bounds, floating-point modes and leaks."""

import contextlib
import itertools
import sys
import tracemalloc

import numpy as np
import pytest
from support.compare import assert_same, outcome
from support.fenced import Fenced
from support.float_modes import float_mode
from support.leaks import collect
from support.reals import float_pairs
from support.twins import DIVISIONS, ELEMENTWISE, TWINS, check, reference
from support.values import INTEGER_DTYPES, edge_pairs

import ufuncs


@pytest.mark.parametrize("dtype", INTEGER_DTYPES, ids=str)
def test_elementwise_stays_in_bounds(target, dtype):
    memory = [Fenced() for _ in range(4)]
    fused = ufuncs.compose(lambda a, b: a.astype(dtype) // b + a)
    lengths = [*range(1, 330 // dtype.itemsize, 1 + 2 // dtype.itemsize), 4200 // dtype.itemsize]
    for n, step, at_end in itertools.product(lengths, (1, -1, 2, -3), (False, True)):
        a, b, *out = (m.array(dtype, n, step, at_end) for m in memory)
        for ufunc in ELEMENTWISE:
            check(ufunc, a, b, out=tuple(out[: ufunc.nout]))
            check(ufunc, a, memory[1].array(dtype, 1, 1, at_end))
        assert ufuncs.bitwise_and.reduce(a) == np.bitwise_and.reduce(a)
        assert (fused(a, b, out=out[0]) == a // b + a).all()


@pytest.mark.parametrize("size", [1, 2, 3, 4, 8, 12, 16, 40])
def test_flip_stays_in_bounds(target, size):
    source, sink, dtype = Fenced(), Fenced(), np.dtype(f"V{size}")
    widths, axis_sets = range(1, 150 // size + 12), [(0,), (1,), (2,), (1, 2), (0, 1, 2)]
    for width, channels, step, at_end in itertools.product(widths, (1, 3), (1, 2), (False, True)):
        shape = (4, width, channels)
        x = source.array(dtype, np.prod(shape), step, at_end).reshape(shape)
        out = sink.array(dtype, np.prod(shape), 1, at_end).reshape(shape)
        for axes in axis_sets:
            assert ufuncs.flip(x, axes, out=out).tobytes() == np.flip(x, axes).tobytes()
            assert ufuncs.flip(out, axes, out=out).tobytes() == x.tobytes()


@pytest.mark.parametrize("size", [1, 2, 3, 4, 8, 12])
def test_transposes_stay_in_bounds(target, size):
    source, sink, dtype = Fenced(2**21), Fenced(2**21), np.dtype(f"V{size}")
    shapes = [(n, m, k) for n, m in ((17, 70), (67, 33), (5, 1024), (70, 512)) for k in (1, 3, 4)]
    for shape, at_end in itertools.product(shapes, (False, True)):
        whole = source.array(dtype, np.prod(shape), 1, at_end).reshape(shape)
        views = whole, whole[..., 1:] if at_end else whole[..., :-1]
        for x, order in itertools.product(views, itertools.permutations(range(3))):
            x = x.transpose(order)
            out = sink.array(dtype, max(x.size, 1), 1, at_end)[: x.size].reshape(x.shape)
            for axes in ((), 0, 1, None):
                assert ufuncs.flip(x, axes, out=out).tobytes() == np.flip(x, axes).tobytes()


@pytest.mark.parametrize("flush", [False, True])
@pytest.mark.parametrize("rounding", range(4))
def test_any_rounding_mode_and_flush_to_zero(target, eager_threads, rounding, flush):
    calls = []
    for dtype in INTEGER_DTYPES:
        a, b = edge_pairs(dtype)
        small = np.sort(a[(a.astype(float) ** 2) < 2.0**96])
        calls += [(a, b), (small, small[::-1]), *((small, d) for d in (3, 7, 49, 127))]
        a, b = a[np.abs(a.astype(float)) < 2**23], b[np.abs(a.astype(float)) < 2**23]
        calls.append((a, b))
    rng = np.random.default_rng(0)
    reals = [float_pairs(dtype, 5000, rng) for dtype in "fd" * 10]
    with float_mode(rounding, flush):
        tiny = np.array([5e-324])
        assert ((tiny + tiny).view(np.uint64) == 0) == flush
        to_nearest = (np.array([1, -1]) + np.array([0.75, -0.75]) * 2.0**-52).view(np.uint64) & 1
        assert to_nearest.all() == (rounding == 0)
        for ufunc, operands in itertools.product(DIVISIONS, calls):
            assert_same(outcome(ufunc, *operands), outcome(reference(ufunc), *operands))
        for ufunc, operands in itertools.product(set(DIVISIONS) & set(TWINS), reals):
            assert_same(outcome(ufunc, *operands), outcome(TWINS[ufunc], *operands))


def test_a_million_calls_leak_nothing():
    number, dtype = 10**30, np.dtype([("a", "O"), ("b", "i1")])
    ints, zeros, floats = np.arange(1, 21), np.zeros(20, int), np.ones(2)
    objects, records = np.array([number, 1], object), np.array([(number, 1)] * 2, dtype)
    fused = ufuncs.compose(lambda a, b: a // b + 300)
    calls = [
        lambda: ufuncs.divmod_int(ints, 7),
        lambda: ufuncs.bitwise_and(objects, objects),
        lambda: ufuncs.floor_div_int(ints, zeros),
        lambda: ufuncs.remainder_int(objects, 0),
        lambda: ufuncs.ceil_div_int(floats, 2),
        lambda: ufuncs.reverse(ints),
        lambda: ufuncs.reverse(objects, out=objects),
        lambda: ufuncs.reverse(records),
        lambda: ufuncs.reverse(floats, dtype=int),
        lambda: ufuncs.flip(ints),
        lambda: ufuncs.flip(objects),
        lambda: ufuncs.flip(records, out=records),
        lambda: ufuncs.flip(ints, 3),
        lambda: fused(ints, 3),
        lambda: fused(ints, floats[0]),
        lambda: fused(np.int8(1), 1),
    ]
    watched = [number, dtype, ints, objects, records, fused, ufuncs.reverse, np.dtypes.Float64DType]

    def repeat(times):
        with np.errstate(all="raise"):
            for call in calls:
                for _ in range(times):
                    with contextlib.suppress(ArithmeticError, TypeError, ValueError):
                        call()
        collect()
        return [sys.getrefcount(item) for item in watched]

    before = repeat(100)
    tracemalloc.start()
    try:
        assert repeat(1_000_000 // len(calls)) == before
        assert tracemalloc.get_traced_memory()[0] < 50_000  # under one byte for each call of a kind
    finally:
        tracemalloc.stop()
