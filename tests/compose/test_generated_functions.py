"""Functions with branches, loops and handlers, on mixed dtypes and edge values."""

import os
import random

import numpy as np
import pytest
from support.arrays import EDGE_FLOATS
from support.pythons import check_generated
from support.random_functions import INTEGERS, NUMBERS, random_function
from support.values import edge_values, random_widths

from ufuncs._compose.script import TooLarge

WHOLE = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "i8", "i8", "u8", "u8"]


def values_of(dtype, rng):
    if dtype.kind == "b":
        return rng.random(150) < 0.5
    small = rng.integers(-9 * (dtype.kind != "u"), 20, 60)
    if dtype.kind == "f":
        edges = [*EDGE_FLOATS, 2.0**53, 2.0**63, -(2.0**63), 2.0**64, 0.125, 2.675]
        parts = small / 4, rng.choice(edges, 40), rng.normal(0, 1000, 50)
    else:
        parts = (
            small,
            rng.choice(edge_values(dtype), 40),
            random_widths(dtype, 50, rng.integers(999)),
        )
    return np.concatenate([part.astype(dtype) for part in parts])


def check_seed(seed):
    style, names = (NUMBERS, WHOLE + ["f8"] * 8) if seed % 2 else (INTEGERS, WHOLE)
    dtypes, rng = random.Random(seed).choices(names, k=2), np.random.default_rng(seed)
    function = random_function(seed, style, dtypes)
    return check_generated(function, [values_of(np.dtype(x), rng) for x in dtypes])


def test_on_every_target(target):
    first = 1000 * len(target)
    assert sum(map(check_seed, range(first, first + 40))) > 40 * 100


@pytest.mark.slow
def test_many_functions():
    first, end = map(int, os.environ.get("TESTS_SEEDS", "0:3000").split(":"))
    total = refused = 0
    for seed in range(first, end):
        try:
            total += check_seed(seed)
        except ValueError as error:
            if not isinstance(error, TooLarge) and "whether two NaNs" not in str(error):
                raise
            refused += 1
    assert total > (end - first) * 100
    assert refused <= (end - first) // 100
