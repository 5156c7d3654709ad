"""On other libraries' arrays, each drop-in gives all that NumPy's ufunc gives."""

import itertools

import numpy as np
import pytest
from support.libraries import PLAIN_OPERANDS, other_operands, pandas_operands, seen
from support.optional import require
from support.twins import TWINS, name

from ufuncs import divmod_int, floor_div_int, remainder_int
from ufuncs._core import pool

each_drop_in = pytest.mark.parametrize("ufunc", TWINS, ids=name)


def differences(ufunc, operands, pairs, **options):
    makers = operands | PLAIN_OPERANDS
    return [
        (a, b)
        for a, b in pairs
        if seen(ufunc, makers[a], makers[b], **options)
        != seen(TWINS[ufunc], makers[a], makers[b], **options)
    ]


def both_ways(firsts, seconds):
    return [*itertools.product(firsts, seconds), *itertools.product(seconds, firsts)]


@each_drop_in
def test_pandas(ufunc):
    operands = pandas_operands()
    computed_by_us = ["column", "int8", "float32", "index", "frame", "long frame"]
    pairs = both_ways(computed_by_us, PLAIN_OPERANDS) + both_ways(operands, ["column"])
    pairs += [(a, b) for a in operands for b in (a, "7", "timedelta64")]
    assert differences(ufunc, operands, [*pairs, ("times", "Timedelta")]) == []


@each_drop_in
def test_other_libraries(ufunc):
    operands = other_operands()
    pairs = [(a, b) for a in operands for b in (a, "7")] + [("0", a) for a in operands]
    pairs += [("astropy m", "astropy km"), ("pint m", "pint km"), ("pint in xarray", "pint km")]
    assert differences(ufunc, operands, pairs) == []


def test_keywords():
    operands = pandas_operands() | other_operands()
    pairs = [(a, "7") for a in ("column", "nullable", "frame", "xarray", "dask", "bfloat16")]
    for dtype in ("f8", require("ml_dtypes").bfloat16):
        assert differences(floor_div_int, operands, [*pairs, ("list", "7")], dtype=dtype) == []


@pytest.mark.skipif(not hasattr(np.add, "__dict__"), reason="methods are routed from NumPy 2.2")
@pytest.mark.parametrize("operand", ["astropy m", "bfloat16", "dask", "nullable", "masked"])
def test_methods(operand):
    make = (pandas_operands() | other_operands())[operand]
    for method, count in (("outer", 2), ("reduce", 1), ("accumulate", 1)):
        ours, numpys = getattr(remainder_int, method), getattr(np.remainder, method)
        assert seen(ours, *[make] * count) == seen(numpys, *[make] * count)


@pytest.mark.slow
@each_drop_in
def test_every_pair(ufunc):
    operands = pandas_operands() | other_operands()
    pairs = itertools.product(operands | PLAIN_OPERANDS, repeat=2)
    assert differences(ufunc, operands, pairs) == []


@pytest.mark.parametrize("ufunc", [floor_div_int, remainder_int, divmod_int], ids=name)
def test_numpy_backed_arrays_keep_our_loops(eager_threads, ufunc):
    """Only our loops start the pool's workers."""
    pd, xr, da = require("pandas"), require("xarray"), require("dask.array")
    values = np.arange(1, 20_000)
    arrays = [pd.Series(values), pd.Index(values), xr.DataArray(values), np.ma.array(values)]
    arrays += [pd.DataFrame({"a": values, "b": values.astype(dtype)}) for dtype in ("i8", "i2")]
    arrays += [da.from_array(values)] * (ufunc.nout == 1)
    for x in arrays:
        for divisor in (7, x):
            pool.set_count(1), pool.set_count(2)
            result = ufunc(x, divisor)
            if hasattr(result, "compute"):
                result.compute()
            assert pool.workers_started() == 1, type(x)
