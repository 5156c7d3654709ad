"""Runs a ufunc that pandas does not know, with every digit and missing value kept.

pandas would make floats of integers in three places: in a DataFrame of several dtypes, where
alignment leaves gaps, and in an extension array with gaps. `_by_column`, `_aligned` and
`_where_present` each deal with one, and call the ufunc again on something simpler.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from ufuncs._foreign.operands import Route, is_pandas, library_of, loaded

_EXACT_IN_FLOAT64 = 2**53
_NULLABLE = ("BaseMaskedDtype", "ArrowDtype")


def route(ufunc: np.ufunc, inputs: Sequence[Any]) -> Route:
    if any(np.ma.isMaskedArray(x) and x.mask.any() for x in inputs):
        raise TypeError(
            f"{ufunc.__name__} cannot keep a masked array's mask beside an array of pandas; "
            "make it a nullable column"
        )
    frames = [x for x in inputs if is_pandas(x, "DataFrame")]
    series = [x for x in inputs if is_pandas(x, "Series")]
    if frames and series:
        return None  # pandas refuses it
    if frames:
        is_one_array = all(map(_has_one_numpy_dtype, frames)) and _have_same_labels(frames)
        return None if is_one_array else partial(_by_column, ufunc)
    if series:
        makes_floats = not _have_same_labels(series) and any(map(_cannot_hold_gaps, series))
        return partial(_aligned, ufunc) if makes_floats else None
    if any(is_pandas(x, "Index") for x in inputs) or all(map(_converts_exactly, inputs)):
        return None
    return partial(_where_present, ufunc)


def _has_one_numpy_dtype(frame: Any) -> bool:
    dtypes = set(frame.dtypes)
    return len(dtypes) < 2 and all(isinstance(dtype, np.dtype) for dtype in dtypes)


def _have_same_labels(operands: Sequence[Any]) -> bool:
    pairs = (pair for x in operands[1:] for pair in zip(operands[0].axes, x.axes, strict=True))
    return all(first.equals(other) for first, other in pairs)


def _cannot_hold_gaps(series: Any) -> bool:
    return series.dtype.kind in "biu" and not is_pandas(series.dtype, *_NULLABLE)


def _converts_exactly(x: Any) -> bool:
    """Whether `np.asarray` keeps all of an operand that has no labels."""
    if is_pandas(x, "SparseArray"):
        # pandas promotes the values' dtype with the type of the fill value.
        promoted = np.result_type(x.sp_values, type(x.fill_value))
        return bool(promoted.kind == x.sp_values.dtype.kind)
    return library_of(x) == "" or is_pandas(x, "NumpyExtensionArray")


def _for_each_output(ufunc: np.ufunc, build: Callable[..., Any], *results: Any) -> Any:
    """Calls `build` on the first output of each result, then on the second, and so on."""
    if ufunc.nout == 1:
        return build(*results)
    return tuple(build(*(result[i] for result in results)) for i in range(ufunc.nout))


def _joined(axes: Sequence[Any]) -> Any:
    return reduce(lambda a, b: a if a.equals(b) else a.join(b, how="outer"), axes)


def _by_column(ufunc: np.ufunc, *inputs: Any, **options: Any) -> Any:
    frames = [x for x in inputs if is_pandas(x, "DataFrame")]
    index, columns = _joined([x.index for x in frames]), _joined([x.columns for x in frames])
    places = range(len(columns))

    def columns_of(x: Any) -> list[Any]:
        """None stands for a column that this operand lacks."""
        if is_pandas(x, "DataFrame"):
            own = places if x.columns.equals(columns) else x.columns.get_indexer(columns)
            return [x.iloc[:, place] if place >= 0 else None for place in own]
        if library_of(x):
            raise TypeError(f"{ufunc.__name__} cannot take a {type(x).__name__} beside a DataFrame")
        if np.ndim(x) == 0:
            return [x for _ in places]
        return list(np.broadcast_to(x, (len(index), len(columns))).T)

    results = {
        place: ufunc(*operands, **options)
        for place, *operands in zip(places, *map(columns_of, inputs), strict=True)
        if not any(x is None for x in operands)
    }

    def assembled(*series: Any) -> Any:
        frame = loaded("pandas").DataFrame(dict(zip(results, series, strict=True)), index)
        frame = frame.reindex(columns=places).set_axis(columns, axis=1)
        return frame.__finalize__(frames[0]) if len(frames) == 1 else frame

    return _for_each_output(ufunc, assembled, *results.values())


def _aligned(ufunc: np.ufunc, *inputs: Any, **options: Any) -> Any:
    """Computes on nullable columns. Gaps then make floats as usual, unless a digit would go."""

    def nullable(x: Any) -> Any:
        if not (is_pandas(x, "Series") and _cannot_hold_gaps(x)):
            return x
        values = _nullable(_unpacked(ufunc, x.array)[0], np.zeros(len(x), bool))
        return loaded("pandas").Series(values, x.index, name=x.name, copy=False)

    def as_usual(result: Any) -> Any:
        dtype = result.dtype.numpy_dtype
        if dtype.kind == "f" or not result.hasnans:
            return result.astype(dtype)
        is_exact = dtype.kind != "b" and result.between(-_EXACT_IN_FLOAT64, _EXACT_IN_FLOAT64).all()
        return result.astype(np.float64) if is_exact else result

    results = ufunc(*map(nullable, inputs), **options)
    if any(is_pandas(getattr(x, "dtype", None), *_NULLABLE) for x in inputs):
        return results
    return _for_each_output(ufunc, as_usual, results)


def _nullable(values: Any, missing: Any) -> Any:
    arrays = loaded("pandas").arrays
    if values.dtype.kind == "f":
        values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
        return arrays.FloatingArray(values, missing)
    return (arrays.BooleanArray if values.dtype.kind == "b" else arrays.IntegerArray)(
        values, missing
    )


def _unpacked(ufunc: np.ufunc, x: Any) -> tuple[Any, Any]:
    """The values in their own dtype, and where the gaps are."""
    if _converts_exactly(x):
        return x if np.isscalar(x) else np.asarray(x), False
    if not is_pandas(x, "ExtensionArray"):
        raise TypeError(f"{ufunc.__name__} cannot take a {type(x).__name__} beside pandas' arrays")
    dtype = x.dtype
    if not (is_pandas(dtype, *_NULLABLE) and dtype.numpy_dtype.kind in "biuf"):
        raise TypeError(
            f"{ufunc.__name__} cannot take {dtype} without loss; "
            "convert it to a NumPy, nullable or Arrow column of numbers"
        )
    return x.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0)), x.isna()


def _where_present(ufunc: np.ufunc, *inputs: Any, **options: Any) -> Any:
    """Leaves the gaps out of the call, so that what lies under them cannot warn."""
    if options.pop("where", True) is not True:
        raise TypeError(f"{ufunc.__name__} needs out= beside where=, for a nullable column")
    values, masks = zip(*(_unpacked(ufunc, x) for x in inputs), strict=True)
    shape = np.broadcast_shapes(*map(np.shape, values))
    missing = reduce(np.logical_or, masks, np.zeros(shape, bool))
    present = np.nonzero(~missing) if missing.any() else None
    if present is not None:
        values = tuple(np.broadcast_to(x, shape)[present] if np.ndim(x) else x for x in values)

    def packed(result: Any) -> Any:
        if present is not None:
            computed, result = result, np.zeros(shape, result.dtype)
            result[present] = computed
        if any(is_pandas(x, "ArrowExtensionArray") for x in inputs):
            column = loaded("pyarrow").array(result, mask=missing)
            return loaded("pandas").arrays.ArrowExtensionArray(column)
        return _nullable(result, missing.copy())

    return _for_each_output(ufunc, packed, ufunc(*values, **options))
