"""Checks a fused function against the plain one, and that it did not simply call that."""

import functools

import numpy as np

import ufuncs
from support.compare import assert_identical, outcome, with_one_nan


class Watched:
    """A fused function that counts its traces, and the runs of the function itself."""

    def __init__(self, func):
        self.func, self.traces, self.plain_runs = func, 0, 0

        @functools.wraps(func)
        def counted(*args, **kwargs):
            # The engine marks a trace with an errstate of its own.
            if np.geterr()["under"] == "call":
                self.traces += 1
            else:
                self.plain_runs += 1
            return func(*args, **kwargs)

        self.fused = ufuncs.fuse(counted)

    def __call__(self, *args, **kwargs):
        return self.fused(*args, **kwargs)


def assert_agree(ours, reference, every_warning=True):
    """As `assert_same`, but a NaN may be any NaN."""
    assert ours.error is reference.error
    if every_warning:
        assert ours.warnings == reference.warnings
    assert ours.warnings <= reference.warnings
    for mine, theirs in zip(ours.results, reference.results, strict=True):
        assert_identical(with_one_nan(mine), with_one_nan(theirs))


def check(func, *args, in_one_pass=True, **kwargs):
    """Compares outcomes and writes, on copies of the arrays. An error may come from `func`."""
    ours, theirs = ([x.copy("K") if type(x) is np.ndarray else x for x in args] for _ in range(2))
    watched, expected = Watched(func), outcome(func, *theirs, **kwargs)
    assert_agree(outcome(watched, *ours, **kwargs), expected)
    for mine, reference in zip(ours, theirs, strict=True):
        if type(mine) is np.ndarray:
            assert_identical(with_one_nan(mine), with_one_nan(reference))
    if not expected.error:
        assert watched.plain_runs == (not in_one_pass)
    return expected


def check_program(program):
    """Of a RandomProgram. Gives whether it ran in one pass."""
    watched, ours, theirs = Watched(program.function), program.arguments(), program.arguments()
    try:
        expected = outcome(program.function, *theirs)
        every_warning = program.uses_every_element and all(map(np.size, expected.results))
        assert_agree(outcome(watched, *ours), expected, every_warning)
        for mine, reference in zip(ours, theirs, strict=True):
            assert_identical(with_one_nan(mine), with_one_nan(reference))
    except AssertionError as error:
        error.add_note(str(program))
        raise
    return not watched.plain_runs
