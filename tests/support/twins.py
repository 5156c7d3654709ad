"""Each elementwise ufunc, beside what NumPy gives for it."""

import numpy as np

import ufuncs
from support.compare import assert_same, outcome

TWINS = {
    ufuncs.floor_div_int: np.floor_divide,
    ufuncs.remainder_int: np.remainder,
    ufuncs.divmod_int: np.divmod,
    ufuncs.bitwise_and: np.bitwise_and,
}
ELEMENTWISE = [*TWINS, ufuncs.ceil_div_int]
DIVISIONS = [ufunc for ufunc in ELEMENTWISE if ufunc is not ufuncs.bitwise_and]
ONE_OUTPUT = [ufunc for ufunc in ELEMENTWISE if ufunc.nout == 1]


def name(value):
    return getattr(value, "__name__", str(value))


def numpy_ceiling(a, b):
    quotient, remainder = np.divmod(a, b)
    return quotient + (remainder != 0)


def reference(ufunc):
    return TWINS.get(ufunc, numpy_ceiling)


def check(ufunc, a, b, **kwargs):
    assert_same(outcome(ufunc, a, b, **kwargs), outcome(reference(ufunc), a, b))
