"""Lengths, alignments, strides and overlaps, on every target."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from numpy.lib.stride_tricks import as_strided
from support.compare import assert_identical, assert_same, outcome
from support.layouts import laid_out
from support.twins import ELEMENTWISE, ONE_OUTPUT, TWINS, check, name, reference
from support.values import INTEGER_DTYPES, random_values, random_widths

import ufuncs

pytestmark = pytest.mark.usefixtures("target")
every_dtype = pytest.mark.parametrize("dtype", INTEGER_DTYPES, ids=str)
every_ufunc = pytest.mark.parametrize("ufunc", ELEMENTWISE, ids=name)


def check_into_padding(ufunc, a, b, where):
    """Writes to a slice of a larger array, which must be otherwise untouched."""
    ours, expected = np.full((2, ufunc.nout, where.stop + 70), 85, a.dtype)
    with np.errstate(all="ignore"):
        ufunc(a, b, out=tuple(ours[:, where]))
        expected[:, where] = reference(ufunc)(a, b)
    assert_identical(ours, expected)


@every_dtype
@every_ufunc
def test_every_length_at_shifting_alignments(ufunc, dtype):
    a, b = random_values(dtype, 400), random_widths(dtype, 400, 1)
    for n in range(5 * 64 // dtype.itemsize + 3):
        start = n * 7 % 64
        for other in (b[3 : 3 + n], 7):
            check_into_padding(ufunc, a[1 : 1 + n], other, slice(start, start + n))


@every_dtype
@every_ufunc
def test_strides_across_block_boundaries(ufunc, dtype):
    a, b = random_values(dtype, 160000), random_widths(dtype, 160000, 1)
    for size in (40, 260, 2048, 2056, 2088, 2120, 4200):
        n = size // dtype.itemsize
        for step in (2, 3, 5, 37, -1, -2, -3):
            x, y = a[::step][:n], b[::step][:n]
            for operands in ((x, b[:n]), (a[:n], y), (x, y), (x, 7), (np.array(99, dtype), y)):
                check_into_padding(ufunc, *operands, slice(0, n))
            check_into_padding(ufunc, x, y, slice(0, 2 * n, 2))


OVERLAPS = {
    "in place on a": lambda f, x, y: f(x, y, out=x),
    "in place on b": lambda f, x, y: f(x, y, out=y),
    "in place on both": lambda f, x, y: f(x, x, out=x),
    "in place, scalar": lambda f, x, y: f(x, 3, out=x),
    "in place, strided": lambda f, x, y: f(x[::2], y[::2], out=x[::2]),
    "in place, backwards": lambda f, x, y: f(x[::-1], y, out=x[::-1]),
    "one behind": lambda f, x, y: f(x[1:], 3, out=x[:-1]),
    "far behind": lambda f, x, y: f(x[9:], y[9:], out=x[:-9]),
    "behind, backwards": lambda f, x, y: f(x[::-1][1:], y[1:], out=x[::-1][:-1]),
    "behind, strided": lambda f, x, y: f(x[2::2], x[:-2:2], out=x[:-2:2]),
    "one ahead": lambda f, x, y: f(x[:-1], 3, out=x[1:]),
    "neighbours": lambda f, x, y: f(x[:-1], x[1:], out=x[:-1]),
    "compacting": lambda f, x, y: f(x[::2], 3, out=x[: x.size // 2]),
    "columns": lambda f, x, y: f(x[::2], y[::2], out=x[1::2]),
    "own element as scalar": lambda f, x, y: f(x, x[5:6], out=x),
    "stride-0 out": lambda f, x, y: f(x, 3, out=as_strided(y, x.shape, (0,))),
    "reduce": lambda f, x, y: f.reduce(y | 1, dtype=y.dtype, initial=x[0]),
    "reduce, broadcast": lambda f, x, y: f.reduce(np.broadcast_to(x[:1], 90), dtype=x.dtype),
    "reduce on axis 0": lambda f, x, y: f.reduce(x.reshape(2, -1), 0, dtype=x.dtype),
    "reduce on axis 1": lambda f, x, y: f.reduce(y.reshape(2, -1), 1, dtype=x.dtype),
    "reduceat": lambda f, x, y: f.reduceat(y, [0, 3, 2, 9], dtype=x.dtype),
    "accumulate": lambda f, x, y: f.accumulate(y, dtype=x.dtype),
    "accumulate in place": lambda f, x, y: f.accumulate(y, out=y),
    "accumulate on axis 0": lambda f, x, y: f.accumulate(x.reshape(2, -1), dtype=x.dtype),
    "accumulate, broadcast": lambda f, x, y: f.accumulate(
        np.broadcast_to(x[:1], 90), dtype=x.dtype
    ),
    "at": lambda f, x, y: f.at(x, [0, 3, 3, 7], y[:4]),
    "outer": lambda f, x, y: f.outer(x[:9], y),
}


@every_dtype
@pytest.mark.parametrize("overlap", OVERLAPS)
def test_overlap(overlap, dtype):
    def run(ufunc, n):
        x, y = random_values(dtype, n), random_widths(dtype, n, 1)
        return OVERLAPS[overlap](ufunc, x, y), x, y

    for ufunc in set(TWINS) & set(ONE_OUTPUT):
        for n in (12, 150, 5000):
            assert_same(outcome(run, ufunc, n), outcome(run, TWINS[ufunc], n))


def test_operands_far_beyond_the_cache():
    """These are prefetched, and may take streaming stores."""
    ufuncs.set_num_threads(1)
    a = np.resize(random_values(np.uint8, 100_003), 26_000_000)
    for b in (a[:-5], 0x5A):
        check_into_padding(ufuncs.bitwise_and, a[5:], b, slice(3, a.size - 2))
    expected = a[1:] & a[:-1]
    assert_identical(ufuncs.bitwise_and(a[1:], a[:-1], out=a[:-1]), expected)


@every_dtype
def test_divmod_onto_its_inputs(dtype):
    def run(ufunc, choose):
        x, y = random_values(dtype, 300), random_widths(dtype, 300, 1)
        return *ufunc(x, y, out=choose(x, y)), x, y

    for choose in (lambda x, y: (x, y), lambda x, y: (y, x), lambda x, y: (x[::-1], y)):
        assert_same(outcome(run, ufuncs.divmod_int, choose), outcome(run, np.divmod, choose))


@every_dtype
def test_ceiling_accumulates_in_order(dtype):
    x = np.full(100, 2, dtype)
    x[0] = top = np.iinfo(dtype).max
    assert ufuncs.ceil_div_int.accumulate(x).tolist() == [-(-top >> k) for k in range(100)]


@given(st.data(), st.sampled_from(ELEMENTWISE), st.sampled_from(INTEGER_DTYPES), st.booleans())
def test_any_broadcast_and_layout(data, ufunc, dtype, long_rows):
    limits = {"max_dims": 2, "max_side": 150} if long_rows else {"max_dims": 5, "max_side": 5}
    shapes = data.draw(mutually_broadcastable_shapes(num_shapes=2, min_side=0, **limits))
    a, b = (
        data.draw(laid_out(np.asarray(random_widths(dtype, shape, seed))))
        for seed, shape in enumerate(shapes.input_shapes)
    )
    check(ufunc, a, b)
