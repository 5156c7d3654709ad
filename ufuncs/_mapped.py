"""Finds the overlap that addresses do not show: that of two maps of one file."""

import mmap
import os
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds


class _Source(NamedTuple):
    owner: object  # of the memory
    whole: np.memmap[Any, Any] | None  # the array that was made with the map, if it is known


def _source_of(x: object) -> _Source:
    whole = None
    while True:
        if isinstance(x, memoryview) and x.obj is not None:
            x = x.obj
        elif isinstance(x, np.ndarray) and x.base is not None:
            whole, x = x if isinstance(x, np.memmap) else None, x.base
        else:
            return _Source(x, whole if isinstance(x, mmap.mmap) else None)


def _bytes_in_file(x: np.ndarray[Any, Any], whole: np.memmap[Any, Any]) -> range:
    shift = whole.offset - byte_bounds(whole)[0]
    return range(*(address + shift for address in byte_bounds(x)))


def may_map_same_bytes(a: object, b: object) -> bool:
    """Whether two arrays may be the same bytes of a file, or of shared memory, at two addresses."""
    if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray)):
        return False
    first, second = _source_of(a), _source_of(b)
    owners = first.owner, second.owner
    if first.owner is second.owner or not any(isinstance(x, mmap.mmap) for x in owners):
        return False
    if any(isinstance(x, np.ndarray | bytes | bytearray) for x in owners):
        return False
    if first.whole is None or second.whole is None:
        return True
    if _are_different_files(first.whole.filename, second.whole.filename):
        return False
    here, there = _bytes_in_file(a, first.whole), _bytes_in_file(b, second.whole)
    return here.start < there.stop and there.start < here.stop


def _are_different_files(first: str | None, second: str | None) -> bool:
    try:
        return first is not None and second is not None and not os.path.samefile(first, second)
    except OSError:  # one has been moved or removed
        return False
