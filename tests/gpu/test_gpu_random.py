"""Seeded random programs of mixed widths, through both doors, against the plain function."""

import random

import numpy as np
import pytest
from support.gpu_checks import check_values
from support.random_functions import MIXED_DTYPES, random_function
from support.values import INTEGER_DTYPES, random_values, random_widths

import ufuncs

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

    check_values(ufuncs.compose(func, 2), a, b, reference=promoted)
