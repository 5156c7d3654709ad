"""Reductions along any axes."""

import itertools

import numpy as np
import pytest
from support.gpu_checks import assert_bytes, check_both_ways
from support.values import random_values

import ufuncs
from ufuncs import gpu

BITWISE = [np.bitwise_and, np.bitwise_or, np.bitwise_xor, ufuncs.bitwise_and, np.logical_xor]
X = random_values(np.int16, (5, 6, 4))


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "i8"])
def test_each_reduction(dtype):
    def func(x):
        methods = x.sum(1), x.prod(1), x.min(1), x.max(1), x.any(1), x.all(1)
        return *methods, np.count_nonzero(x, 1), *[ufunc.reduce(x, 1) for ufunc in BITWISE]

    x = random_values(dtype, (33, 5))
    x[0], x[1] = 0, 1
    check_both_ways(func, x)


@pytest.mark.parametrize("shape", [(2, 67, 3), (130, 2, 65), (3, 4099)], ids=str)
def test_every_set_of_axes(shape):
    x = random_values(np.uint8, shape)
    resident = gpu.asarray(x)
    for count in range(x.ndim + 1):
        for axes in itertools.combinations(range(x.ndim), count):
            assert_bytes(resident.sum(axes), x.sum(axes))
            assert_bytes(
                resident[::-1].T.sum(axes, keepdims=True), x[::-1].T.sum(axes, keepdims=True)
            )


@pytest.mark.parametrize("length", [1, 2, 63, 64, 65, 1023, 1025, 4096, 300_007])
def test_each_element_counts_once(length):
    x = random_values(np.int64, length)
    assert int(gpu.asarray(x).sum()) == x.sum()


@pytest.mark.parametrize("position", [0, 77, -1])
def test_an_extreme_is_found_anywhere(position):
    x = np.full(5003, -9, np.int8)
    x[position] = -3
    assert (int(np.max(gpu.asarray(x))), int(np.min(-gpu.asarray(x)))) == (-3, 3)


def test_bools_of_any_byte():
    check_both_ways(lambda x: (x.sum(), x.all(), x.max()), np.uint8([2, 1, 128]).view(bool))


@pytest.mark.parametrize(
    ("func", "error"),
    [
        (lambda x: x.sum(dtype=np.int8), None),
        (lambda x: np.sum(x, 0, bool), None),
        (lambda x: x.max(-1, initial=100), None),
        (lambda x: x.sum(1, out=np.zeros_like(x[:, 0], np.uint8)), None),
        (lambda x: x.min(0, x[0]), None),
        (lambda x: np.add.reduce(x), None),
        (lambda x: np.broadcast_to(x[0, 0], (70, 4)).sum(0), None),
        (lambda x: x[0, 0, 0, ...].sum(), None),
        (lambda x: (x[:0].sum(0), x[:0].all(), x[:0].max(1), x[:0].min(initial=3)), None),
        (lambda x: x[:0].max(0), ValueError),
        (lambda x: x.sum((0, 0)), ValueError),
        (lambda x: x.sum(3), np.exceptions.AxisError),
        (lambda x: x.sum(0, out=x[:, 0]), ValueError),
    ],
)
def test_options_and_errors(func, error):
    check_both_ways(func, X, error=error)


def test_a_fused_reduction_stores_no_operand(spy):
    @ufuncs.fuse
    def func(x):
        return np.count_nonzero(x * 3 > 7), (x - x.min()).max()

    x = random_values(np.int32, 100_000)
    resident, allocations = gpu.asarray(x), spy("allocate")
    assert [*map(int, func(resident))] == [*func.__wrapped__(x)]
    assert max(nbytes for (nbytes,) in allocations) < x.size // 4


def test_a_reduction_shares_a_pass_with_results_and_warnings():
    def func(a, b):
        a += 1
        quotient = a // b
        return a, quotient.sum(), quotient, (a % b).max(0)

    a, b = random_values(np.int16, (2, 70, 71)), random_values(np.int8, (70, 71), 1)
    assert not b.all()
    check_both_ways(func, a, b)
