"""NumPy reuses a large temporary, which can change order, byte order and complex bits."""

import operator

import numpy as np
import pytest
from support.fusing import check, function_of, warnings_do_not_raise

SHAPE = 200, 200  # of float64, which is more than the 256 KB from which it does so
C = np.random.default_rng(0).normal(size=SHAPE)
F = np.asfortranarray(np.random.default_rng(1).normal(size=SHAPE))

# NumPy looks at its callers, and in some builds the watching profiler would be among them.
pytestmark = [
    pytest.mark.usefixtures("always_fused"),
    pytest.mark.unpoisoned,
    warnings_do_not_raise,
]


@pytest.mark.parametrize(
    "text",
    [
        "return x + 1 + y, y + (x + 1), (x + 1) / y, y / (x + 1), (x + 1) - y, y - (x + 1)",
        "return x.T * 2 + y, -(x.T * 2), abs(x.T * 2) * y, (x * 2) ** 2 + y",
        "return (x > 0) & (y > 0), (x * 2).astype(int) // (y > 0).astype(int).__add__(1)",
        "named = x * 2; return named + y, (named + y).sum(axis=0), named",
        "named = x * 2; return (lambda a: a + y)(named), (lambda a: a + y)(x * 2)",
        "return sum([x, x, y]), sum([x * 2, y])",
        "return operator.add(x * 2, y), operator.mul(y, x * 2), np.add(x * 2, y)",
        "return (x[:, np.arange(200)[::-1]] + y).sum(axis=0)",
        "return x.reshape(100, 400).reshape(200, 200) + y.T * 2, (x * 2)[:] + y",
        "return np.sort(x) + y, np.cumsum(x, 0) * y, x.copy('K') + y, np.zeros_like(x) + y",
        "with np.errstate(all='raise'):;  return x * 2 + y",
        "return x.astype('>f8') + 1, x.astype('>f8') + y, -x.astype('>f8')",
        "return x.astype('f4') * 2 + y, x * 2 + y.astype('f4'), x * 2 + y[0]",
        "return x.astype('m8[s]') * 2 + y.astype('m8[s]')",
        "return x * 1j + y, (x + 1j * y) * 1 * (y - 1j * x) + x",
        "z = x * (1 + 2j); return z * (y - 1j), (y - 1j) * z",
        "named = np.sort(x).astype(np.longdouble); z = named + 1; return named, z, -named, named",
        "named = np.sort(x); return named + 1, named * named, -named, named",
        "kept = [x * 2]; return kept[0] + y, kept.pop() + y",
    ],
)
def test_results_are_as_numpy_leaves_them(text):
    function = function_of(text, "x, y", operator=operator)
    for x, y in [(F, C), (C, F), (C, C)]:
        assert not check(function, x, y, fuses=False).error
