"""Look-ups, masks and joins."""

import operator

import numpy as np
import pytest
from support.gpu_checks import assert_bytes, check, check_both_ways, check_values
from support.values import random_values

import ufuncs
from ufuncs import gpu
from ufuncs.gpu import _plans

X = random_values(np.int16, (5, 6, 4))
I = np.int8([[3, -4, 0], [-1, 2, 2]])  # noqa: E741
MASK = random_values(bool, (5, 6))


@pytest.mark.parametrize(
    "func",
    [
        lambda x, i: x.ravel()[::-7][i],
        lambda x, i: x[i],
        lambda x, i: x[1:, i, ::-1],
        lambda x, i: x[..., i],
        lambda x, i: x[i, i[0]],
        lambda x, i: x[i, :, i],
        lambda x, i: x[2, :, i],
        lambda x, i: x[None, :, i, 1],
        lambda x, i: x[[4, 0]],
        lambda x, i: x[[]],
        lambda x, i: x[i[0, 0]],
        lambda x, i: (x > 0).ravel()[i.astype(np.uint64) & 3],
        lambda x, i: x.view("u1").ravel()[1:-3].view("u4")[i],
        lambda x, i: np.broadcast_to(x[0, 0, 0], 9)[i],
        lambda x, i: np.take(x, i),
        lambda x, i: x.take(i, -1),
        lambda x, i: x.take(2, 1),
        lambda x, i: x.take(i * 9, 1, mode="wrap"),
        lambda x, i: x.take(i * 9, 1, mode="clip"),
        lambda x, i: x.take(i > 0, 0),
        lambda x, i: x.take(i[0], 0, x[:3]),
    ],
)
def test_look_ups(func):
    check_both_ways(func, X, I)


@pytest.mark.parametrize("length", [4, 300])
@pytest.mark.parametrize("index", [-301, 300, 2**32, -(2**63)])
def test_an_index_out_of_bounds_comes_after_earlier_writes(length, index):
    def func(table, indices):
        table += 1
        found = table[indices]
        table += 1
        return found

    for ours in (func, ufuncs.fuse(func)):
        table = gpu.asarray(np.arange(length))
        with pytest.raises(IndexError, match=f"index {index} is out of bounds.*size {length}"):
            ours(table, gpu.asarray([0, index, 1]))
        assert_bytes(table, np.arange(length) + 1)


@pytest.mark.parametrize(
    ("func", "error"),
    [
        (lambda x, i: x[:0][i], IndexError),
        (lambda x, i: x[i, i.T], IndexError),
        (lambda x, i: x[i > 0], IndexError),
        (lambda x, i: x.take(i, 3), np.exceptions.AxisError),
        (lambda x, i: x.take(i, mode="other"), ValueError),
        (lambda x, i: operator.setitem(x, x > 0, [1, 2]), ValueError),
        (lambda x, i: np.concatenate([x, x.T]), ValueError),
        (lambda x, i: np.concatenate([x, x], dtype=bool), TypeError),
        (lambda x, i: np.stack([x, x[1:]]), ValueError),
        (lambda x, i: np.roll(x, 1, 3), np.exceptions.AxisError),
    ],
)
def test_numpys_errors(func, error):
    check_both_ways(func, X, I, error=error)


def test_a_look_up_that_cannot_fail_shares_a_pass_and_reads_no_flags(spy):
    table, image = np.arange(256, dtype=np.uint8)[::-1], random_values(np.uint8, (30, 41))
    ours, resident = gpu.asarray(table), gpu.asarray(image)
    dispatches, reads = spy("dispatch"), spy("read")
    results = ours[resident], ufuncs.fuse(lambda t, x: t[:16][x >> 4] + 1)(ours, resident)
    assert (len(dispatches), len(reads)) == (2, 0)
    assert_bytes(results[0], table[image])
    assert_bytes(results[1], table[:16][image >> 4] + 1)


@pytest.mark.parametrize(
    "write",
    [
        lambda x, m: operator.setitem(x, x > 0, -1),
        lambda x, m: operator.setitem(x, m, [1, 2, 3, 4]),
        lambda x, m: operator.setitem(x, m, x[:1, 0]),
        lambda x, m: operator.setitem(x, (m, 2), x[0, 0, 0]),
        lambda x, m: operator.setitem(x, (..., x[0] > 0), x[:, :1, 0]),
        lambda x, m: operator.setitem(x, (1, slice(None), x[0, 0] > 0), x[0, :, 0]),
        lambda x, m: operator.setitem(x, MASK, 9),
        lambda x, m: operator.setitem(x, m, x[m][::-1]),
        lambda x, m: operator.setitem(x, m & False, x[:0, 0]),
        lambda x, m: operator.setitem(m, m, False),
        lambda x, m: np.copyto(x[1:], x[:-1], where=m[1:, :, None]),
        lambda x, m: np.floor_divide(100, x & 3, out=x, where=x & 3 > 0),
    ],
)
def test_writes_through_masks(write):
    check_both_ways(lambda x, m: (write(x, m), x, m)[1:], X, MASK)


@pytest.mark.parametrize("size", [0, 1, 2, 7, 8, 1001])
def test_what_a_mask_picks(size):
    def func(x):
        x[x % 3 > 0] += 1
        return x, x[x != x], x[x == x]

    check_both_ways(func, random_values(np.int32, size))


@pytest.mark.parametrize(
    "func",
    [
        lambda x, i: np.concatenate([x, x[:2] + 1, x[:0]]),
        lambda x, i: np.concatenate((x[..., 1:], x > 0), -1),
        lambda x, i: np.concatenate([i, x, [5]], None, dtype=np.int32),
        lambda x, i: np.concatenate([x[3:], x[:3]], out=x * 0),
        lambda x, i: np.stack([i, i * 2, I], -1),
        lambda x, i: np.stack([i[0, 0], i.sum()]),
        lambda x, i: np.stack([i + n for n in range(20)]),
        lambda x, i: (np.hstack([i, i]), np.hstack([i[0], 1]), np.vstack([i, i[0]])),
        lambda x, i: (np.dstack([i, i]), np.column_stack([i, i[:, 0]])),
        lambda x, i: np.roll(x.T, 1),
        lambda x, i: np.roll(x * 2, (-1, 7, 2), (0, 1, 0)) + 1,
        lambda x, i: (np.roll(x, 6, 1), np.roll(x[:0], 1, 0), np.roll(x, 1, (0, 2))),
    ],
)
def test_joins_and_rolls(func):
    check_both_ways(func, X, I)


def test_a_fused_roll_stores_nothing(spy, monkeypatch):
    monkeypatch.setattr(_plans, "LEAST_PIECE", 1)
    func, x = lambda x: np.roll(x * 3, 1) + x, random_values(np.int16, 12_345)
    allocations = spy("allocate")
    check_values(ufuncs.fuse(func), x, reference=func)
    assert len(allocations) == 2  # the argument and the result


@pytest.mark.parametrize(
    "func",
    [
        lambda x: (np.clip(x, -5, 999), x.clip(None, x[0]), np.clip(7, x, x[0, 0] | 64)),
        lambda x: x.clip(0, 9, out=x),
        lambda x: np.select([x > 0, x[0] < -99], [x, -1], 5),
        lambda x: np.unravel_index(x & 63, (4, 5, 6), "F"),
        lambda x: (x.byteswap(), x[1:].byteswap(inplace=True), x),
        lambda x: x.view("u1") != -1,
    ],
)
def test_other_elementwise_functions(func):
    check_both_ways(func, X)


def test_bounds_of_clip_that_do_not_fit():
    check(np.clip, X, -(2**20), 2**20)
    check(np.clip, X, 2**20, None)
