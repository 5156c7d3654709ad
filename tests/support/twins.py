"""Each elementwise ufunc, beside what NumPy gives for it."""

import numpy as np

from support.compare import assert_same, outcome
from ufuncs._elementwise import UFUNCS

TWINS = {ufunc: operation.twin for operation, ufunc in UFUNCS.items() if operation.twin}
ELEMENTWISE = list(UFUNCS.values())
DIVISIONS = [ufunc for operation, ufunc in UFUNCS.items() if operation.errors]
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
