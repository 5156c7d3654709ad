"""Generated programs against their plain runs.

The slow test takes its seeds from TESTS_SEEDS, such as ``0:50000``, which is the default.
"""

import os

import pytest
from support.compare import outcome
from support.programs.checks import check_interrupts, check_runs, program_of
from support.programs.styles import STYLES

from ufuncs._tape import recorder

pytestmark = pytest.mark.usefixtures("always_fused")

FIRST, END = map(int, os.environ.get("TESTS_SEEDS", "0:50000").split(":"))
BATCH = 250


def seeds_of(style, start, count):
    return range(start * len(STYLES) + STYLES.index(style), 10**9, len(STYLES))[:count]


def check_all(seeds, action="always"):
    """Gives the mean number of calls that shared a pass, without which to agree proves little."""
    reports = filter(None, [check_runs(program_of(seed), action) for seed in seeds])
    sizes = [len(own.calls) for report in reports for own in report.passes]
    return sum(size for size in sizes if size > 1) / len(seeds)


@pytest.mark.parametrize("style", STYLES, ids=lambda style: style.name)
def test_on_every_target(target, style):
    assert check_all(seeds_of(style, 100 * sum(target.encode()), 15)) > 2


def test_on_threads(eager_threads):
    assert check_all(range(100_000, 100_050)) > 2


def test_when_warnings_are_exceptions():
    assert check_all(range(110_000, 110_050), "error") > 0.5


def test_as_users_call_it():
    """Then small work is not recorded, and a tape is planned only once it has recurred."""
    recorder.set_mode("on")
    assert check_all(range(120_000, 120_050)) > 0


@pytest.mark.parametrize("kind", [MemoryError, KeyboardInterrupt])
def test_an_interrupt_at_each_barrier(kind):
    seeds = range(130_000, 130_030)
    assert sum(check_interrupts(program_of(seed), kind) for seed in seeds) > 2 * len(seeds)


def test_a_lost_write_is_found():
    def careless(function):
        return lambda x, *rest: function(x.copy("K"), *rest)

    found = [outcome(check_runs, program_of(seed), fuse=careless).error for seed in range(30)]
    assert set(found) == {None, AssertionError}


@pytest.mark.slow
@pytest.mark.parametrize("start", range(FIRST, END, BATCH))
def test_many(start):
    seeds = range(start, min(start + BATCH, END))
    check_all([seed for seed in seeds if seed % 7])
    for seed in seeds:
        if seed % 7 == 0:
            check_runs(program_of(seed), "error")
        if seed % 11 < 2:
            check_interrupts(program_of(seed), [MemoryError, KeyboardInterrupt][seed % 11])
