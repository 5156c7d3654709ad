"""Compares a whole scene, with its objects and several calls, played plainly and fused.

A scene is a function of `fuse`. It makes its own state, passes some function through `fuse`, calls
that, and returns all that it wants compared.
"""

import collections
import functools
import inspect
import types
import warnings

import numpy as np

import ufuncs
from support.compare import assert_identical, kinds_of, with_one_nan
from support.fusing import order_of

N = 3000  # elements; enough for stand-ins, and for several blocks of a pass
LARGE = 40_000  # more than is ever copied to keep it from changing


def ramp(n=N, dtype=np.int64):
    return np.arange(n).astype(dtype)


def assert_alike(ours, theirs):
    """Equal in depth, with the very same types, so that a stand-in is not taken for an array."""
    assert type(ours).__qualname__ == type(theirs).__qualname__, (type(ours), type(theirs))
    if isinstance(theirs, np.ndarray | np.generic):
        assert_identical(with_one_nan(ours), with_one_nan(theirs))
        assert order_of(ours) == order_of(theirs), (ours.strides, theirs.strides)
    elif isinstance(theirs, dict):
        assert_alike(list(ours.items()), list(theirs.items()))
    elif isinstance(theirs, list | tuple | collections.deque):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif isinstance(theirs, types.SimpleNamespace):
        assert_alike(vars(ours), vars(theirs))
    else:
        assert repr(ours) == repr(theirs), (ours, theirs)


def play(scene, *args):
    """Gives the reports of the fused calls that returned. The scene itself must not raise."""
    reports = []

    def explained(func):
        fused = ufuncs.fuse(func)

        def call(*args, **kwargs):
            reports.append(ufuncs.explain(fused, *args, **kwargs))
            result, reports[-1].result = reports[-1].result, None
            return result

        return call

    def played(fuse):
        with warnings.catch_warnings(record=True, action="always") as caught:
            return scene(fuse, *args), kinds_of(caught)

    expected, expected_warnings = played(lambda func: func)
    for fuse in (explained, ufuncs.fuse):
        found, found_warnings = played(fuse)
        assert_alike(found, expected)
        assert found_warnings == expected_warnings, (found_warnings, expected_warnings)
    assert not reports or "ran plainly" not in repr(reports[0])
    return reports


def scene(func):
    """Makes a test of a scene. Its parameters after the first are pytest's."""
    signature = inspect.signature(func)
    names = list(signature.parameters)[1:]

    @functools.wraps(func)
    def test(**arguments):
        play(func, *[arguments[name] for name in names])

    test.__signature__ = signature.replace(parameters=[signature.parameters[x] for x in names])
    return test


def error_of(func, *args, **kwargs):
    """The class of the exception that a call must raise."""
    try:
        func(*args, **kwargs)
    except Exception as exception:
        return type(exception)
    raise AssertionError("it did not raise")
