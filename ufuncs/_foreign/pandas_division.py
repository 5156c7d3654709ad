"""Division of pandas' NumPy-backed columns by our loops, where that gives just what pandas gives.

For NumPy's ufuncs pandas runs its operators. Those align labels, silence warnings, run NumPy's loop
on each column, and mend the results of zero divisors. So with equal labels and no zero divisor,
only the loop is left.
"""

from typing import Any

import numpy as np

from ufuncs._foreign.operands import is_pandas, loaded

_DTYPES = frozenset(np.dtype(code) for code in "bBhHiIlLqQfd")
_FEWEST_ROWS_BY_COLUMN = 4096  # pandas takes the columns of one dtype at once


class _LeftToPandas(Exception):
    pass


def divide(ufunc: np.ufunc, twin: np.ufunc, a: Any, b: Any) -> Any:
    try:
        model = _model_for_result(a, b)
        # Every zero divisor whose result pandas would change raises one of these two.
        with np.errstate(all="ignore", divide="raise", invalid="raise"):
            pieces = [_divided(ufunc, *pair) for pair in _pairs(model, a, b)]
        if ufunc.nout > 1 and model.ndim == 2:  # a DataFrame's remainder is then a - a // b * b
            _require(all(quotient.dtype.kind != "f" for quotient, _ in pieces))
        results = [_labelled(list(values), model, a, b) for values in zip(*pieces, strict=True)]
    except (_LeftToPandas, FloatingPointError, OverflowError):
        pass
    else:
        return tuple(results) if ufunc.nout > 1 else results[0]
    return twin(a, b)


def _require(condition: object) -> None:
    if not condition:
        raise _LeftToPandas


def _model_for_result(a: Any, b: Any) -> Any:
    """The operand whose labels the result takes. The other must need no alignment."""
    pd = loaded("pandas")
    kinds = pd.Series, pd.DataFrame, pd.Index
    model, other = (a, b) if type(a) in kinds else (b, a)
    _require(type(model) in kinds and model.size)
    if type(other) is not type(model):
        is_array = type(other) is np.ndarray and other.shape == model.shape
        _require(is_array or type(other) in (int, float) or isinstance(other, np.number))
    elif type(model) is pd.Index:
        _require(len(a) == len(b))
    else:
        _require(all(map(pd.Index.identical, a.axes, b.axes)))
        _require(not other.attrs and other.flags == model.flags)
    return model


def _pairs(model: Any, a: Any, b: Any) -> list[tuple[Any, Any]]:
    """The two operands' values: whole if each has one dtype, and else column by column."""
    dtypes = [set(x.dtypes) if x.ndim == 2 else {x.dtype} for x in (a, b) if type(x) is type(model)]
    _require(all(each <= _DTYPES for each in dtypes))
    if all(len(each) == 1 for each in dtypes):
        return [(_values(a), _values(b))]
    _require(len(model) >= _FEWEST_ROWS_BY_COLUMN)
    return [(_column(a, i), _column(b, i)) for i in range(model.shape[1])]


def _values(x: Any) -> Any:
    return x.to_numpy() if hasattr(x, "to_numpy") else x


def _column(x: Any, i: int) -> Any:
    if is_pandas(x, "DataFrame"):
        return x.iloc[:, i].to_numpy()
    return x[:, i] if type(x) is np.ndarray else x


def _divided(ufunc: np.ufunc, a: Any, b: Any) -> tuple[Any, ...]:
    for x, other in ((a, b), (b, a)):
        _require(type(x) in (int, float) or x.dtype in _DTYPES)
        if isinstance(x, np.generic):  # some releases of pandas make a Python number of it
            _require(np.result_type(other, x) == np.result_type(other, x.item()))
    results = ufunc(a, b)
    return results if ufunc.nout > 1 else (results,)


def _labelled(pieces: list[Any], model: Any, a: Any, b: Any) -> Any:
    pd = loaded("pandas")
    if type(model) is pd.Index:
        return pd.Index(pieces[0], name=_name(model, a, b), copy=False)
    if type(model) is pd.Series:
        series = pd.Series(pieces[0], model.index, copy=False).__finalize__(model)
        series.name = _name(model, a, b)
        return series
    values = pieces[0] if pieces[0].ndim == 2 else dict(enumerate(pieces))
    frame = pd.DataFrame(values, model.index, copy=False)
    frame.columns = model.columns
    return frame.__finalize__(model)


def _name(model: Any, a: Any, b: Any) -> Any:
    if type(a) is not type(b) or a.name is b.name:
        return model.name
    _require({type(a.name), type(b.name)} <= {str, int, type(None)})
    return a.name if a.name == b.name else None
