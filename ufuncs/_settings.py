"""The CPU target and the thread count: from the environment, at run time, and after a fork."""

import operator
import os
import sys
from typing import Any, Literal, SupportsIndex, overload

import numpy as np

import ufuncs
from ufuncs._cgroup import cpu_quotas
from ufuncs._core import pool, targets
from ufuncs._patch import is_patched

_GOOD_COUNTS = f"a whole number from 1 to {pool.MAX_THREADS}"

fuse_state = ""  # for `show_config`; `fuse` lies above this module, and says it at import


def set_num_threads(n: SupportsIndex) -> None:
    """Set the most threads that one call may use, the caller's own included.

    Parameters
    ----------
    n : int
        From 1 to 1024. It applies to the whole process. Small calls use fewer. Lowering it
        ends the workers that are no longer needed.

    Examples
    --------
    >>> ufuncs.set_num_threads(1)
    >>> ufuncs.get_num_threads()
    1
    """
    if isinstance(n, bool) or not isinstance(n, SupportsIndex):
        raise TypeError(f"the number of threads must be {_GOOD_COUNTS}, not {n!r}")
    if not 1 <= operator.index(n) <= pool.MAX_THREADS:
        raise ValueError(f"the number of threads must be {_GOOD_COUNTS}, not {n!r}")
    pool.set_count(operator.index(n))


def get_num_threads() -> int:
    """Return the most threads that one call may use.

    Returns
    -------
    int
        At first ``UFUNCS_NUM_THREADS``, else ``OMP_NUM_THREADS``, else the number of CPUs that
        the process may run on, within its cgroup's CPU quota. In a forked child, 1.
    """
    return pool.get_count()


@overload
def show_config(mode: Literal["stdout"] = "stdout") -> None: ...
@overload
def show_config(mode: Literal["dicts"]) -> dict[str, dict[str, Any]]: ...
def show_config(mode: str = "stdout") -> dict[str, dict[str, Any]] | None:
    """Show the versions, CPU target and thread count in use.

    Parameters
    ----------
    mode : {"stdout", "dicts"}
        Print the facts, or return them.

    Returns
    -------
    dict or None

    Examples
    --------
    >>> "scalar" in ufuncs.show_config("dicts")["cpu"]["supported"]
    True
    """
    if mode not in ("stdout", "dicts"):
        raise ValueError(f"mode must be 'stdout' or 'dicts', not {mode!r}")
    config: dict[str, dict[str, Any]] = {
        "versions": {
            "ufuncs": ufuncs.__version__,
            "numpy": np.__version__,
            "python": sys.version.split()[0],
        },
        "cpu": {
            "target": targets.selected(),
            "supported": list(targets.supported),
            "built": list(targets.built),
            "threads": get_num_threads(),
        },
        "numpy": {"patched": is_patched()},
        "fuse": {"state": fuse_state},
    }
    if mode == "dicts":
        return config
    print_sections(config)
    return None


def print_sections(sections: dict[str, dict[str, Any]]) -> None:
    for title, facts in sections.items():
        print(f"{title}:")
        for name, value in facts.items():
            print(f"  {name}: {', '.join(map(str, value)) if isinstance(value, list) else value}")


def _default_thread_count() -> int:
    if own := os.environ.get("UFUNCS_NUM_THREADS", "").strip():
        if not (own.isdecimal() and 1 <= int(own) <= pool.MAX_THREADS):
            raise ValueError(f"UFUNCS_NUM_THREADS must be {_GOOD_COUNTS}, not {own!r}")
        return int(own)
    # OpenMP allows a count for each level of nesting. A bad one is for its owner to report.
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if outermost.isdecimal() and int(outermost) > 0:
        return int(outermost)
    return usable_cpus()


def usable_cpus() -> int:
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min([len(os.sched_getaffinity(0)), *cpu_quotas()])


def apply_environment() -> None:
    if target := os.environ.get("UFUNCS_TARGET", "").strip():
        try:
            targets.select(target.lower())
        except ValueError as error:
            raise ValueError(f"UFUNCS_TARGET: {error}") from None
    set_num_threads(min(_default_thread_count(), pool.MAX_THREADS))


def watch_forks() -> None:
    if sys.platform != "win32":
        os.register_at_fork(
            before=pool.hold_for_fork,
            after_in_parent=pool.release_after_fork,
            after_in_child=pool.reset,
        )
