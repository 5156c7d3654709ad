"""Capture all that a caller can see of a call, and compare it with NumPy's."""

import warnings
from typing import NamedTuple

import numpy as np


class Outcome(NamedTuple):
    results: tuple
    warnings: set
    error: type | None


def outcome(func, *args, **kwargs):
    """The results of a call, the kinds of its warnings, and the class of its exception."""
    results, error = (), None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            results = func(*args, **kwargs)
        except Exception as exception:
            error = type(exception)
    return Outcome(results if isinstance(results, tuple) else (results,), kinds_of(caught), error)


def kinds_of(caught):
    """The end of a floating-point warning names the ufunc, which is meant to differ."""
    return {(w.category, str(w.message).partition(" encountered in")[0]) for w in caught}


def assert_identical(ours, reference):
    """Same type, dtype, shape and values."""
    assert type(ours) is type(reference)
    ours, reference = np.asarray(ours), np.asarray(reference)
    assert (ours.dtype, ours.shape) == (reference.dtype, reference.shape)
    if ours.dtype.hasobject:
        assert repr(ours.tolist()) == repr(reference.tolist())  # tells types apart, and equates NaN
    elif ours.tobytes() != reference.tobytes():
        np.testing.assert_array_equal(ours, reference)
        # Equal values must also have equal bytes, but for padding.
        assert ours.dtype.char in "gG" or ours.dtype.names


def assert_same(ours, reference):
    """Two outcomes agree in everything."""
    assert ours.error is reference.error
    assert ours.warnings == reference.warnings
    for mine, theirs in zip(ours.results, reference.results, strict=True):
        assert_identical(mine, theirs)


def with_one_nan(x):
    """With each NaN replaced by the same one."""
    if not isinstance(x, np.ndarray | np.generic) or x.dtype.kind != "f":
        return x
    same = np.array(x)
    same[np.isnan(same)] = np.nan
    return same if isinstance(x, np.ndarray) else same[()]
