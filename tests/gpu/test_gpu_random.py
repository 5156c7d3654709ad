"""Seeded random programs of mixed widths, through both doors, against the plain function."""

import random

import numpy as np
import pytest
from support.gpu_checks import check_both_ways, check_values
from support.random_functions import MIXED_DTYPES, on_arrays, random_function
from support.values import INTEGER_DTYPES, random_values, random_widths

import ufuncs
from ufuncs.gpu import _plans

DTYPES = [np.dtype(bool), *INTEGER_DTYPES]
SHAPES = [(7, 67)] * 4 + [(67,), (7, 1), (1,)]


def _random_array(dtype, shape, seed):
    return (random_values if dtype.kind == "b" else random_widths)(dtype, shape, seed)


@pytest.fixture(params=range(16))
def seed(request, limit):
    if request.param % 2:
        limit(has_int64=False)
    return request.param


def test_fuse(seed):
    rng = random.Random(seed)
    dtypes = rng.sample(DTYPES, 3)
    func = random_function(seed, MIXED_DTYPES, dtypes)
    arrays = [_random_array(d, rng.choice(SHAPES), seed + n) for n, d in enumerate(dtypes)]
    check_values(ufuncs.fuse(func), *arrays, reference=func)


def test_compose(seed):
    rng = random.Random(seed)
    common = INTEGER_DTYPES[seed // 2 % 8]
    other = rng.choice([dtype for dtype in DTYPES if np.can_cast(dtype, common)])
    func = random_function(f"compose {seed}", MIXED_DTYPES, [common, common])
    a, b = (
        _random_array(common, SHAPES[0], seed),
        _random_array(other, rng.choice(SHAPES), seed + 1),
    )

    def promoted(a, b):
        return func(a, np.broadcast_to(b, a.shape).astype(common))

    check_values(ufuncs.compose(on_arrays(func, common), 2), a, b, reference=promoted)


def _random_view(rng, x, shape):
    """Some elements of `x` in this shape, along its axes in either order and direction."""
    x = x.T if rng.random() < 0.3 else x
    key = []
    for length, wanted in zip(x.shape, shape, strict=True):
        step = rng.choice([1, 1, 1, 2] if 2 * wanted <= length else [1])
        start = rng.randrange(length - step * wanted + 1)
        key.append(slice(start, start + step * wanted, step))
    return x[tuple(key)][:: rng.choice([1, 1, -1]), :: rng.choice([1, 1, -1])]


def _program_with_views(seed):
    def program(*arrays):
        rng, totals, arrays = random.Random(seed), [], list(arrays)
        side = len(arrays[0])
        for _ in range(8):
            shape = [rng.choice([side, side - 1, side // 2, 3, 1]) for _ in range(2)]
            target, a, b = [_random_view(rng, rng.choice(arrays), shape) for _ in range(3)]
            step, whole = rng.randrange(8), rng.choice(arrays)
            if step == 0:
                np.add(a, b[:1], out=target, casting="unsafe")
            elif step == 1:
                target[...] = a ^ b
            elif step == 2:
                target[a > b] = rng.randrange(100)
            elif step == 3:
                arrays[rng.randrange(3)] = np.roll(whole, rng.randrange(-3, 4), rng.randrange(2))
            elif step == 4:
                cut = rng.randrange(side)
                arrays[0] = np.concatenate([arrays[1][:, cut:] // 3, whole.T[:, :cut]], 1)
            elif step == 5:
                totals.append(rng.choice([np.sum, np.max])(a - b, rng.choice([None, 0, 1])))
            elif step == 6:
                target[...] = whole[:, 0][a & 15]
            else:
                arrays[rng.randrange(3)] = whole - whole.min(0)
        return *arrays, *totals

    return program


def check_views(seed, limit, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(_plans, "LEAST_PIECE", rng.choice([1, 1 << 16]))
    limit(**rng.choice([{}, {}, {"blocks": 5}, {"groups": 1}]))
    side = rng.choice([16, 37, 70])
    arrays = [
        random_values(rng.choice(["u1", "i2", "i4", "i8"]), (side, side), n) for n in range(3)
    ]
    check_both_ways(_program_with_views(seed), *arrays)


@pytest.mark.parametrize("number", range(4))
def test_views_writes_and_reductions(number, limit, monkeypatch):
    check_views(number, limit, monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("number", range(4, 200))
def test_many_views_writes_and_reductions(number, limit, monkeypatch):
    check_views(number, limit, monkeypatch)
