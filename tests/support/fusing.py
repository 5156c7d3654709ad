"""Checks a fused function against the plain one, and by `explain` that it was fused."""

import contextlib

import numpy as np
import pytest

import ufuncs
from support.compare import assert_identical, outcome, with_one_nan
from ufuncs._tape import recorder

# The reasons for which a call that could be in a pass is left to NumPy, as it would gain nothing.
BY_COST = {"nothing could run together with it", "it is a copy, which has kernels of its own"}

# Where a warning is an exception, as in our tests, a call that may warn is made at once.
warnings_do_not_raise = pytest.mark.filterwarnings("default::RuntimeWarning")


class Watched:
    """Calls a function through `explain`, and keeps the report."""

    def __init__(self, func):
        self.func, self.fused, self.report = func, ufuncs.fuse(func), None

    def __call__(self, *args, **kwargs):
        self.report = None
        self.report = ufuncs.explain(self.fused, *args, **kwargs)
        return self.report.result

    @property
    def was_fused(self):
        """Whether NumPy made only calls that it makes as fast."""
        reasons = {call.reason for call in self.report.unfused}
        return "ran plainly" not in repr(self.report) and reasons <= BY_COST


@contextlib.contextmanager
def probing(probe):
    """Has `probe` called within each barrier that has work, before planning and between passes."""
    recorder.set_probe(probe)
    try:
        yield
    finally:
        recorder.set_probe(None)


def function_of(text, parameters="x", **names):
    """From statements that are parted by semicolons."""
    exec(f"def function({parameters}):\n " + text.replace("; ", "\n "), names := {"np": np} | names)
    return names["function"]


def order_of(x):
    """The strides that mean something."""
    return [stride for stride, n in zip(x.strides, x.shape, strict=True) if n > 1 and x.size]


def assert_agree(ours, reference):
    """As `assert_same`, but a NaN may be any NaN."""
    assert ours.error is reference.error
    assert ours.warnings == reference.warnings
    for mine, theirs in zip(ours.results, reference.results, strict=True):
        assert_identical(with_one_nan(mine), with_one_nan(theirs))


def assert_same_memory(ours, theirs):
    """Of two lists of values: the arrays among them lie alike, and share memory alike."""
    pairs = [pair for pair in zip(ours, theirs, strict=True) if isinstance(pair[1], np.ndarray)]
    for position, (mine, reference) in enumerate(pairs):
        assert order_of(mine) == order_of(reference)
        assert mine.flags.writeable == reference.flags.writeable
        for my_other, other in pairs[:position]:
            assert (mine is my_other) == (reference is other)
            assert np.shares_memory(mine, my_other) == np.shares_memory(reference, other)


def compare_calls(watched, ours, theirs, kwargs):
    """Calls the fused function on `ours` and the plain one on `theirs`. Gives the plain outcome."""
    expected, found = outcome(watched.func, *theirs, **kwargs), outcome(watched, *ours, **kwargs)
    assert_agree(found, expected)
    for mine, reference in zip(ours, theirs, strict=True):
        if type(mine) is np.ndarray:
            assert_identical(with_one_nan(mine), with_one_nan(reference))
    assert_same_memory([*ours, *found.results], [*theirs, *expected.results])
    return expected


def check(func, *args, fuses=True, **kwargs):
    """Compares outcomes, writes and memory, on copies of the arrays. An error may come from `func`.

    Unless `fuses` is false, NumPy must be left only what it does as fast.
    """

    def compared():
        copies = [[x.copy("K") if type(x) is np.ndarray else x for x in args] for _ in range(2)]
        return compare_calls(watched, *copies, kwargs)

    watched = Watched(func)
    expected = compared()
    if expected.warnings and not expected.error:
        # To find the line of a warning, NumPy may have made the calls again.
        with np.errstate(all="ignore"):
            compared()
    if fuses and not expected.error:
        assert watched.was_fused, watched.report
    return expected
