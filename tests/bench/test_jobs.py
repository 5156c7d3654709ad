"""The benchmark's jobs, and how it checks them. It checks the peers' results itself."""

import inspect
import zlib

import numpy as np
import pytest

from ufuncs._cli import bench
from ufuncs._cli.bench import fused
from ufuncs._cli.bench.jobs import JOBS, BenchJob, loops, rewrites
from ufuncs._cli.bench.measure import Case, Race, WrongResult, measure


def measured(race):
    return measure(Case("group", "name", lambda: race), 0)


@pytest.mark.parametrize("n", [8, 1024])
@pytest.mark.parametrize("name", JOBS)
def test_a_job_has_work_to_do_and_leaves_its_arguments_alone(name, n):
    args = fused.arguments(name, n)
    assert np.size(JOBS[name].func(*args)) >= n * 0.9
    for used, fresh in zip(args, fused.arguments(name, n), strict=True):
        np.testing.assert_array_equal(used, fresh)


@pytest.mark.parametrize("name", JOBS)
def test_a_job_has_a_loop_that_takes_its_arrays_and_results(name):
    args = fused.arguments(name, 8)
    arrays = [arg for arg in args if isinstance(arg, np.ndarray)]
    assert all(x is arg and x.flags.c_contiguous for x, arg in zip(arrays, args, strict=False))
    results = JOBS[name].func(*args)
    results = results if isinstance(results, tuple) else [results]
    inspect.signature(getattr(loops, name)).bind(*arrays, *results)


def test_rewrites_name_jobs():
    assert {*rewrites.NUMEXPR, *rewrites.OPENCV} <= {*JOBS}


def test_the_checksum_is_zlibs():
    records, table = JOBS["crc32"].make(50)
    assert JOBS["crc32"].func(records, table).tolist() == [zlib.crc32(row) for row in records]


def test_listing_the_cases_makes_no_job_data(monkeypatch):
    for name in JOBS:
        monkeypatch.setitem(JOBS, name, BenchJob(None, None))
    titles = [(case.group, case.name) for case in bench.cpu_cases(False, [])]
    assert len(set(titles)) == len(titles)


@pytest.mark.parametrize("values", [np.array([1, np.nan]), np.array([1, "NaT"], "M8[s]")])
def test_a_missing_value_equals_only_another(values):
    assert measured(Race(values.copy, {"numpy": values.copy})).differing == []
    with pytest.raises(WrongResult):
        measured(Race(values[[0, 0]].copy, {"numpy": values.copy}))


def test_another_dtype_is_wrong():
    with pytest.raises(WrongResult):
        measured(Race(np.ones(3, "i4").copy, {"numpy": np.ones(3, "i8").copy}))


def test_a_first_call_is_timed_before_it_is_checked(monkeypatch):
    clock, waits = [0.0], [100.0]

    def tick():
        clock[0] += 1
        return clock[0]

    def compiler():
        clock[0] += waits.pop() if waits else 0
        return 2

    monkeypatch.setattr("time.perf_counter", tick)
    row = measured(Race(lambda: 1, {"numpy": lambda: 1}, once={"compiler": compiler}))
    assert row.seconds["compiler"] > 100
    assert row.differing == ["compiler"]
