"""Generated functions, with views, writes, masks, branches, helpers and stores, against NumPy."""

import pytest
from support.whole_functions import WholeFunction

import ufuncs
from ufuncs._core import lazy

# Of the time that is left to NumPy, none may go to these.
FUSED = {"add", "subtract", "multiply", "floor_divide", "remainder", "where", "less", "bitwise_xor"}
EXCUSES = (
    "run together",
    "overlap",
    "handles its",
    "out of range",
    "beside it",
    "an operand is not",
)


@pytest.fixture(autouse=True)
def small_arrays_are_lazy():
    lazy.set_least_size(2)
    yield
    lazy.set_least_size()


def check(seeds, filter_="always"):
    """Returns the reports of all the calls that returned."""
    reports = []

    def explained(function):
        fused = ufuncs.fuse(function)
        return lambda *args: reports.append(ufuncs.explain(fused, *args)) or reports[-1].result

    for seed in seeds:
        function = WholeFunction(seed, has_state=seed % 2 == 0)
        expected = function.seen(lambda plain: plain, filter_=filter_)
        assert function.seen(explained, filter_=filter_) == expected, str(function)
    return reports


def test_on_every_target(target):
    start = 1000 * sum(target.encode())
    reports = check(range(start, start + 120))
    fused = sum(len(own.calls) for report in reports for own in report.passes)
    unfused = [call for report in reports for call in report.unfused if call.name in FUSED]
    assert fused > 4 * len(unfused)
    assert (
        sum(not any(excuse in call.reason for excuse in EXCUSES) for call in unfused) < fused / 20
    )


def test_on_threads(eager_threads):
    assert any(report.passes for report in check(range(120)))


def test_when_warnings_are_exceptions():
    assert any(report.passes for report in check(range(200, 320), "error"))


def test_as_users_call_it():
    """Without `explain`, a function that has not gained runs plainly for some calls."""
    for seed in range(400, 440):
        function = WholeFunction(seed)
        ks = [*range(1, 40)]
        assert function.seen(ufuncs.fuse, ks) == function.seen(lambda f: f, ks), str(function)


@pytest.mark.slow
def test_many():
    # One function casts NaN to uint32 under a mask, in a real array, where NumPy's answer is
    # undefined. The manual lists that.
    seeds = [seed for seed in range(1000, 4000) if seed != 3646]
    assert any(report.passes for report in check(seeds))
