"""Seeded random programs of mixed widths, through both doors, against the plain function."""

import operator
import random

import numpy as np
import pytest
from support.gpu_checks import check_values
from support.values import INTEGER_DTYPES, random_values, random_widths

import ufuncs

DTYPES = [np.dtype(bool), *INTEGER_DTYPES]
NUMBERS = [0, 1, 2, 3, 7, 8, 24, 33, 100, 127]  # these fit every dtype
SHAPES = [(7, 67)] * 4 + [(67,), (7, 1), (1,)]

UNARY = [
    *(operator.neg, operator.invert, abs, np.sign, np.bitwise_count, np.logical_not),
    lambda x: x**3,
    lambda x: x.byteswap(),
    lambda x: x.astype(np.uint16).view(np.int16),
    lambda x: np.clip(x, 3, 100),
]
BINARY = [
    *(operator.add, operator.sub, operator.mul, operator.and_, operator.or_, operator.xor),
    *(operator.lshift, operator.rshift, np.minimum, np.maximum, np.logical_and),
    *(operator.floordiv, operator.mod, ufuncs.ceil_div_int) * 2,
    *(operator.eq, operator.ne, operator.lt, operator.le, operator.gt),
]


def _random_step(rng, count):
    """A function of the `count` values so far."""
    a, b, c = rng.randrange(max(count - 3, 0), count), rng.randrange(count), rng.randrange(count)
    unary, binary = rng.choice(UNARY), rng.choice(BINARY)
    number, dtype = rng.choice(NUMBERS), rng.choice(DTYPES)
    return rng.choice(
        [
            lambda v: v[a].astype(dtype),
            lambda v: unary(v[a]),
            lambda v: binary(v[a], number),
            lambda v: binary(number, v[a]),
            *[lambda v: binary(v[a], v[b])] * 3,
            lambda v: np.where(v[c] & 1, v[a], v[b]),
        ]
    )


def _random_function(seed, dtypes):
    """Of steps that NumPy takes and that stay integers. Every value reaches a result."""
    rng, steps = random.Random(seed), []
    samples = [np.empty(0, dtype) for dtype in dtypes]
    while len(steps) < 10:
        step = _random_step(rng, len(samples))
        try:
            sample = step(samples)
        except TypeError:
            continue
        if sample.dtype.kind != "f":
            steps.append(step)
            samples.append(sample)

    def function(*inputs):
        values = list(inputs)
        for step in steps:
            values.append(step(values))
        digest = values[0].astype(np.uint64)
        for value in values[1:]:
            digest = digest * 3 + value.astype(np.uint64)
        return values[-1], values[-4], digest

    return function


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
    func = _random_function(seed, dtypes)
    arrays = [_random_array(d, rng.choice(SHAPES), seed + n) for n, d in enumerate(dtypes)]
    check_values(ufuncs.fuse(func), *arrays, reference=func, resident=[0, 1])


def test_compose(seed):
    rng = random.Random(seed)
    common = INTEGER_DTYPES[seed // 2 % 8]
    other = rng.choice([dtype for dtype in DTYPES if np.can_cast(dtype, common)])
    func = _random_function(f"compose {seed}", [common, common])
    a, b = (
        _random_array(common, SHAPES[0], seed),
        _random_array(other, rng.choice(SHAPES), seed + 1),
    )

    def promoted(a, b):
        return func(a, np.broadcast_to(b, a.shape).astype(common))

    check_values(ufuncs.compose(func, 2), a, b, reference=promoted)
