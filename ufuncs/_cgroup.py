"""The CPU quota of a Linux container, which the affinity mask does not show."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path("/")


def cpu_quotas() -> Iterator[int]:
    """In whole CPUs, rounded up: that of the process's cgroup, and those of its ancestors."""
    for line in _read(ROOT / "proc/self/cgroup").splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers:  # version 2
            mount, files = ROOT / "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, files = ROOT / "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # A container may be told its path on the host, and see its own group at the mount.
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with contextlib.suppress(ValueError):  # no such files, or "max"
                quota, period = map(int, " ".join(_read(mount / folder / f) for f in files).split())
                if quota > 0 and period > 0:
                    yield -(-quota // period)


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8", "surrogateescape")
    except OSError:
        return ""
