"""Compares a whole scene, with its objects and several calls, played plainly and fused.

A scene is a function of `fuse`. It makes its own state, passes some function through `fuse`, calls
that, and returns all that it wants compared.
"""

import collections
import functools
import inspect
import itertools
import types
import warnings

import numpy as np

import ufuncs
from support.compare import assert_identical, kinds_of, with_one_nan
from support.fusing import order_of, probing
from ufuncs._tape import recorder

N = 3000  # elements; enough to be recorded, and for several blocks of a pass
LARGE = 40_000  # enough for NumPy to reuse a temporary of 8-byte elements

# Each has a floating-point error on a ramp.
FLOAT_ERRORS = {
    "integer division": lambda x: 7 // x + 1,
    "division": lambda x: 1 / x * 2,
    "invalid": lambda x: np.sqrt(x - 5.0) + 1,
    "overflow": lambda x: np.exp(x * 1.0) + 1,
    "cast": lambda x: (x * 1e300).astype("f4") + 1,
    "unused": lambda x: (np.log(x), x + 1)[1],
    "under a mask": lambda x: (x * 1.0).__setitem__(m := x < 9, np.log(x[m])),
    "in a reduction": lambda x: (7 // x).max(),
}


def ramp(n=N, dtype=np.int64):
    return np.arange(n).astype(dtype)


def assert_alike(ours, theirs):
    """Equal in depth, with the same types and the same order in memory."""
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


def play(scene, *args, waits=True):
    """Gives the reports of the fused calls that returned. The scene itself must not raise.

    Unless `waits` is false, some work must have waited, or the scene would prove nothing.
    """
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
    for mode, fuse in [("always", explained), ("always", ufuncs.fuse), ("on", ufuncs.fuse)]:
        recorder.set_mode(mode)
        with probing((probes := itertools.count()).__next__):
            found, found_warnings = played(fuse)
        assert_alike(found, expected)
        assert found_warnings == expected_warnings, (found_warnings, expected_warnings)
        assert next(probes) or mode == "on" or not waits, "no work waited"
    return reports


def scene(func, waits=True):
    """Makes a test of a scene. Its parameters after the first are pytest's."""
    signature = inspect.signature(func)
    names = list(signature.parameters)[1:]

    @functools.wraps(func)
    def test(**arguments):
        play(func, *[arguments[name] for name in names], waits=waits)

    test.__signature__ = signature.replace(parameters=[signature.parameters[x] for x in names])
    return test


def scene_without_waiting(func):
    """For a scene in which `fuse` may have to make every call at once."""
    return scene(func, waits=False)


def error_of(func, *args, **kwargs):
    """The class of the exception that a call must raise."""
    try:
        func(*args, **kwargs)
    except Exception as exception:
        return type(exception)
    raise AssertionError("it did not raise")
