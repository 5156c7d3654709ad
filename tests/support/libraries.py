"""Operands from many libraries, each made afresh by a function, and a way to compare results."""

import functools
import warnings

import numpy as np

from support.optional import require

BIG = 2**53 + 1  # the first integer that a float64 cannot hold
ROWS = 5000  # enough for a DataFrame to go column by column


@functools.cache
def pint_units():
    return require("pint").UnitRegistry()


def pandas_operands():
    pd, _ = require("pandas"), require("pyarrow")
    labels = ["x", "y", "z"]

    def column(values, dtype=None, index=labels, name="n"):
        return lambda: pd.Series(values, index, dtype, name=name)

    def noted(x):
        x.attrs["unit"] = "m"
        return x

    return {
        "column": column([BIG, -7, 9]),
        "other name": column([2, 3, -4], name="m"),
        "other order": column([2, 3, 4], index=labels[::-1]),
        "other labels": column([2, 3, 4], index=["x", "y", "w"]),
        "named index": column([2, 3, 4], index=pd.Index(labels, name="i")),
        "zero": column([0, 0, 2]),
        "int8": column([-128, 0, 9], "int8"),
        "uint64": column([2**64 - 1, 3, 9], "uint64"),
        "float32": column([0.0, np.nan, -7.5], "float32"),
        "float64": column([np.inf, -0.0, 2.5]),
        "bools": column([True, False, True]),
        "objects": column([BIG, 2**70, 3], object),
        "attrs": lambda: noted(pd.Series([5, 6, 7], labels)),
        "no duplicates": lambda: pd.Series([5, 6, 7], labels).set_flags(
            allows_duplicate_labels=False
        ),
        "nullable": column([BIG, None, 9], "Int64"),
        "Arrow": column([BIG, None, 9], "int64[pyarrow]"),
        "sparse": column([BIG, 0, 9], "Sparse[int64]"),
        "categories": column([BIG, 2, 9], "category"),
        "times": column(pd.to_timedelta(["12min", None, "1h"])),
        "Timedelta": lambda: pd.Timedelta("5min"),
        "NA": lambda: pd.NA,
        "index": lambda: pd.Index([BIG, 5, -6], name="n"),
        "range index": lambda: pd.RangeIndex(2, 8, 2),
        "nullable array": lambda: pd.array([BIG, None, 9], "Int64"),
        "frame": lambda: noted(pd.DataFrame([[BIG, 2, 3]] * 3, labels, ["a", "a", "b"])),
        "mixed frame": lambda: pd.DataFrame({"a": [BIG, 5, 1], "b": 1.5, "c": 2}, labels),
        "long frame": lambda: pd.DataFrame({"a": np.full(ROWS, BIG), "b": 1.5, "c": np.int8(3)}),
        "nullable frame": lambda: pd.DataFrame({"a": pd.array([BIG, None, 1], "Int64")}, labels),
    }


def other_operands():
    xr, da, pa, pl = map(require, ["xarray", "dask.array", "pyarrow", "polars"])
    astropy, ml_dtypes, units = require("astropy.units"), require("ml_dtypes"), pint_units()
    values, masked = np.array([BIG, -7, 9]), np.ma.array([BIG, 0, 9], mask=[0, 0, 1])
    small = np.array([7, -7, 300])
    return {
        "masked": masked.copy,
        "astropy m": lambda: [7000, 1, 2] * astropy.m,
        "astropy km": lambda: 2 * astropy.km,
        "pint m": lambda: np.array([7000, 1, 2]) * units.m,
        "pint km": lambda: 2 * units.km,
        "bfloat16": lambda: small.astype(ml_dtypes.bfloat16),
        "bfloat16 scalar": lambda: ml_dtypes.bfloat16(3),
        "bfloat16 list": lambda: [ml_dtypes.bfloat16(3)] * 3,
        "masked bfloat16": lambda: np.ma.array(small.astype(ml_dtypes.bfloat16), mask=[0, 1, 0]),
        "int4": lambda: np.array([7, -7, 3], ml_dtypes.int4),
        "xarray": lambda: xr.DataArray(values, {"row": [1, 2, 3]}, attrs={"unit": "m"}),
        "dataset": lambda: xr.Dataset({"a": ("row", values), "b": ("row", [1.5, 0, 2])}),
        "pint in xarray": lambda: xr.DataArray(small * units.m, dims="row"),
        "dask in xarray": lambda: xr.DataArray(values, dims="row").chunk(2),
        "dask": lambda: da.from_array(values, 2),
        "masked in dask": lambda: da.from_array(masked, 2, asarray=False),
        "bfloat16 in dask": lambda: da.from_array(small.astype(ml_dtypes.bfloat16), 2),
        "pyarrow": lambda: pa.array([BIG, None, 9]),
        "polars": lambda: pl.Series([BIG, None, 9]),
    }


PLAIN_OPERANDS = {
    "7": lambda: 7,
    "0": lambda: 0,
    "-1": lambda: -1,
    "300": lambda: 300,
    "2.5": lambda: 2.5,
    "True": lambda: True,
    "int64": lambda: np.int64(3),
    "float64 scalar": lambda: np.float64(0.1),
    "timedelta64": lambda: np.timedelta64(5, "m"),
    "no axes": lambda: np.array(3),
    "ndarray": lambda: np.array([2, 3, 4], np.int32),
    "square": lambda: np.full((3, 3), 2, np.int16),
    "list": lambda: [2, 0, 4],
}


def described(x):
    """All that a user could see of a result, as something to compare."""
    if isinstance(x, tuple):
        return [described(each) for each in x]
    kind = type(x)
    if hasattr(x, "compute"):
        return kind, str(getattr(x, "dtype", None)), described(x.compute(scheduler="sync"))
    if kind.__module__.startswith("pandas") and hasattr(x, "axes"):
        axes = [(repr(axis), axis.names) for axis in x.axes]
        columns = [x] if x.ndim == 1 else [column for _, column in x.items()]
        values = [(repr(c.name), str(c.dtype), repr(c.iloc[:9].tolist())) for c in columns]
        return kind, axes, values, x.attrs, repr(x.flags)
    with np.printoptions(floatmode="unique", precision=None):
        return kind, str(getattr(x, "dtype", None)), repr(x)


def seen(function, *makers, **options):
    """The result or the type of the exception, and the warnings, whichever ufunc they name."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = described(function(*(make() for make in makers), **options))
        except Exception as error:
            result = type(error)
    return result, {(w.category, str(w.message).partition(" encountered in")[0]) for w in caught}
