"""Whole jobs in plain NumPy, for the benchmark and the tests to run unedited under `fuse`.

They are model-written samples: many other functions like them must be as fast.
"""

from ufuncs._cli.bench.jobs import everyday, fields
from ufuncs._cli.bench.jobs.job import BenchJob

__all__ = ["JOBS", "BenchJob"]

JOBS: dict[str, BenchJob] = everyday.JOBS | fields.JOBS
