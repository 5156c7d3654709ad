"""Two maps of one file hold the same bytes at different addresses."""

import mmap
import sys
import tracemalloc

import numpy as np
import pytest

from ufuncs import flip, reverse

N = 100_000
VALUES = np.arange(2.0 * N)


def as_memmap(path):
    return np.memmap(path, float, "r+")


def as_plain_view(path):
    return np.asarray(as_memmap(path))


def from_buffer(path):
    with open(path, "r+b") as file:
        return np.frombuffer(mmap.mmap(file.fileno(), 0))


@pytest.fixture
def path(tmp_path):
    VALUES.tofile(tmp_path / "values")
    return tmp_path / "values"


@pytest.mark.parametrize("function", [flip, reverse])
@pytest.mark.parametrize("shift", [0, 1, N // 2, N])
@pytest.mark.parametrize("source", [as_memmap, as_plain_view, from_buffer])
@pytest.mark.parametrize("destination", [as_memmap, as_plain_view, from_buffer])
def test_two_maps_of_one_file(path, function, shift, source, destination):
    out = destination(path)[shift : shift + N]
    assert function(source(path)[:N], out=out) is out
    assert np.array_equal(out, VALUES[:N][::-1])


@pytest.mark.parametrize("function", [flip, reverse])
def test_maps_at_different_offsets_under_two_names(path, function):
    (link := path.with_name("link")).hardlink_to(path)
    out = np.memmap(link, float, "r+", offset=8 * N // 2, shape=N)
    function(as_memmap(path)[N:], out=out)
    assert np.array_equal(out, VALUES[N:][::-1])


@pytest.mark.skipif(sys.platform == "win32", reason="Wine does not tell two mapped files apart")
@pytest.mark.parametrize("function", [flip, reverse])
def test_other_bytes_need_no_temporary(path, function):
    x, other_file = as_memmap(path)[:N], np.memmap(path.with_name("other"), float, "w+", shape=N)
    for out in (other_file, as_memmap(path)[N:], np.zeros(N)):
        tracemalloc.start()
        function(x, out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < x.nbytes // 2
        assert np.array_equal(out, VALUES[:N][::-1])
