"""`ceil_div_int`, composed ufuncs and `reverse` lose nothing of another library's array."""

import numpy as np
import pytest
from support.libraries import BIG, other_operands, pandas_operands
from support.optional import require

import ufuncs
from ufuncs import ceil_div_int, reverse

times = ufuncs.compose(lambda a, b: a * b)
digits = ufuncs.compose(lambda a: (a // 10, a % 10))
each_ufunc = pytest.mark.parametrize("ufunc", [ceil_div_int, times], ids=["ceiling", "composed"])


@pytest.fixture
def pd():
    require("pyarrow")
    return require("pandas")


@each_ufunc
@pytest.mark.parametrize(
    "operand",
    ["column", "uint64", "nullable", "Arrow", "sparse", "frame", "nullable frame", "index"],
)
def test_one_changes_nothing(pd, ufunc, operand):
    x = pandas_operands()[operand]()
    for one in (1, np.ones(x.shape, np.uint8)):
        assert ufunc(x, one).equals(x)


@each_ufunc
@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]"])
def test_what_lies_under_a_gap_does_not_warn(pd, ufunc, dtype):
    a, b = pd.Series([BIG, 8, None], dtype=dtype), pd.Series([1, 0, 1], dtype=dtype)
    expected = pd.Series([BIG, None, None], dtype=dtype)
    pd.testing.assert_series_equal(ufunc(a, b.mask([False, True, False])), expected)
    pd.testing.assert_index_equal(ufunc(pd.Index(expected), 1), pd.Index(expected))
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        ceil_div_int(a, b)


def test_each_column_keeps_its_dtype(pd):
    def frame(*rows):
        dtypes = ["i8", "f4", "Int64", "int64[pyarrow]"]
        columns = [pd.Series(x, ["x", "y"], dtype) for x, dtype in zip(rows, dtypes, strict=True)]
        return pd.concat(columns, axis=1).set_axis(list("aabc"), axis=1)

    tens, ones = digits(frame([BIG, 5], [12.5, 1], [BIG, None], [None, BIG]))
    expected = frame([BIG // 10, 0], [1, 0], [BIG // 10, None], [None, BIG // 10])
    pd.testing.assert_frame_equal(tens, expected, check_exact=True)
    pd.testing.assert_frame_equal(ones, frame([3, 5], [2.5, 1], [3, None], [None, 3]))


def test_operands_beside_a_mixed_frame(pd):
    frame = pd.DataFrame({"a": [BIG, 5], "b": np.int8([1, 2])})
    assert times(frame, [1, 3]).to_dict("list") == {"a": [BIG, 5], "b": [3, 6]}
    assert times(frame, frame.b.to_frame("a")).a.tolist() == [BIG, 10]
    assert times(frame, frame.b.to_frame("a")).b.isna().all()
    assert times(frame, 100, dtype="i8").b.tolist() == [100, 200]
    out = np.zeros(2, int)
    times(frame.a.astype("int64[pyarrow]"), 1, out=out)
    assert out.tolist() == [BIG, 5]


@each_ufunc
def test_alignment_makes_floats_only_where_they_are_exact(pd, ufunc):
    ones = pd.Series([1, 1], ["y", "z"])
    for value, dtype in ((7, "f8"), (BIG, "Int64")):
        x, expected = (
            pd.Series([3, value], ["x", "y"]),
            pd.Series([None, value, None], [*"xyz"], dtype),
        )
        pd.testing.assert_series_equal(ufunc(x, ones), expected, check_exact=True)
        frames = x.to_frame(), ones.to_frame()
        pd.testing.assert_frame_equal(ufunc(*frames), expected.to_frame(), check_exact=True)
    x = pd.Series([BIG, 3], ["z", "y"])
    pd.testing.assert_series_equal(ufunc(x, ones), x.sort_index(), check_exact=True)


@each_ufunc
def test_what_cannot_be_kept_is_refused(pd, ufunc):
    pa, pl = require("pyarrow"), require("polars")
    operands = pandas_operands() | other_operands()
    refused = [operands[key]() for key in ("categories", "times", "astropy m", "pint m", "pyarrow")]
    refused += [pd.Series([2**64 - 1, 0], dtype="Sparse[uint64]")]
    refused += [make({"a": [BIG], "b": [1.5]}) for make in (pa.table, pl.DataFrame)]
    for x in refused:
        with pytest.raises(TypeError):
            ufunc(x, 1)
    with pytest.raises(TypeError, match="mask"):
        ufunc(operands["column"](), operands["masked"]())


@each_ufunc
def test_arrow_and_polars_where_nothing_is_lost(ufunc):
    pa, pl = require("pyarrow"), require("polars")
    assert ufunc(pa.array([BIG]), 1).tolist() == [BIG]
    assert ufunc(pl.Series([BIG, None]), 1).to_list() == [BIG, None]


def test_dask_computes_in_the_given_dtype():
    da, xr = require("dask.array"), require("xarray")
    x = da.from_array(np.uint8([200, 3]), 1)
    for lazy in (x, xr.DataArray(x)):
        result = times(lazy, 16, dtype="u4")
        assert (result.dtype, np.asarray(result).tolist()) == ("u4", [3200, 48])
    assert times(x, 16, dtype="u4").name != times(x, 16, dtype="u2").name
    with pytest.raises(TypeError, match="ceil_div_int"):
        ceil_div_int(x, 2, dtype="f4")


@pytest.mark.parametrize("operand", ["column", "nullable", "frame", "nullable array", "pyarrow"])
def test_reverse_refuses_labels_and_gaps_before_it_writes(operand):
    x = (pandas_operands() | other_operands())[operand]()
    out = np.zeros(np.shape(x), int)
    with pytest.raises(TypeError, match="reverse"):
        reverse(x, out=out)
    assert not out.any()


def test_reverse_refuses_masks_of_any_library():
    masked = np.ma.array([1, 2, 3], mask=[1, 0, 0])
    for x in (
        require("astropy.utils.masked").Masked(masked),
        require("dask.array").asanyarray(masked),
    ):
        with pytest.raises(ValueError, match="mask"):
            np.asarray(reverse(x))
