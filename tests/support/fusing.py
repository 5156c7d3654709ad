"""Checks a fused function against the plain one, and by `explain` that it was fused."""

import functools

import numpy as np
import pytest

import ufuncs
from support.compare import assert_identical, outcome, with_one_nan

# The reasons for which a call that could be in a pass is left to NumPy, as it would gain nothing.
BY_COST = {"nothing could run together with it", "it is a copy, which has kernels of its own"}

# Where a warning is an exception, as in our tests, `fuse` must compute more at once.
warnings_do_not_raise = pytest.mark.filterwarnings("default::RuntimeWarning")


class Watched:
    """Calls a function through `explain`, keeps the report, and checks that it ran exactly once."""

    def __init__(self, func):
        self.func, self.report, self._runs = func, None, []
        count = self._runs.append  # a store to an attribute would make `fuse` more careful

        @functools.wraps(func)
        def counted(*args, **kwargs):
            count(None)
            return func(*args, **kwargs)

        self.fused = ufuncs.fuse(counted)

    def __call__(self, *args, **kwargs):
        self.report = None
        self._runs.clear()
        try:
            self.report = ufuncs.explain(self.fused, *args, **kwargs)
        finally:
            if len(self._runs) != 1:  # `outcome` would take an AssertionError for the function's
                raise RanAgain(f"the function ran {len(self._runs)} times")
        return self.report.result

    @property
    def was_fused(self):
        return is_fused(self.report)


class RanAgain(BaseException):
    pass


def is_fused(report):
    """Whether the function got stand-ins, and NumPy made only calls that it makes as fast."""
    return "ran plainly" not in repr(report) and all(
        call.reason in BY_COST for call in report.unfused
    )


def order_of(x):
    """The strides that mean something."""
    return [stride for stride, n in zip(x.strides, x.shape, strict=True) if n > 1 and x.size]


def assert_agree(ours, reference, every_warning=True):
    """As `assert_same`, but a NaN may be any NaN."""
    assert ours.error is reference.error
    if every_warning:
        assert ours.warnings == reference.warnings
    assert ours.warnings <= reference.warnings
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


def compare_calls(watched, ours, theirs, kwargs, every_warning=lambda expected: True):
    """Calls the fused function on `ours` and the plain one on `theirs`. Gives the plain outcome."""
    expected, found = outcome(watched.func, *theirs, **kwargs), outcome(watched, *ours, **kwargs)
    assert_agree(found, expected, every_warning(expected))
    for mine, reference in zip(ours, theirs, strict=True):
        if type(mine) is np.ndarray:
            assert_identical(with_one_nan(mine), with_one_nan(reference))
    assert_same_memory([*ours, *found.results], [*theirs, *expected.results])
    return expected


def check(func, *args, fuses=True, **kwargs):
    """Compares outcomes, writes and memory, on copies of the arrays. An error may come from `func`.

    Unless `fuses` is false, NumPy must be left only what it does as fast.
    """
    ours, theirs = ([x.copy("K") if type(x) is np.ndarray else x for x in args] for _ in range(2))
    expected = compare_calls(watched := Watched(func), ours, theirs, kwargs)
    if fuses and not expected.error:
        assert watched.was_fused, watched.report
    return expected


def check_program(program):
    """Of a RandomProgram. Gives the report, or None if the function raises."""

    def every_warning(expected):
        return program.uses_every_element and all(map(np.size, expected.results))

    watched = Watched(program.function)
    try:
        compare_calls(watched, program.arguments(), program.arguments(), {}, every_warning)
    except AssertionError as error:
        error.add_note(str(program))
        raise
    return watched.report
