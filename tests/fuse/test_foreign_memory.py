"""Memory that NumPy did not allocate: it may have two addresses, and its owner may change it."""

import mmap
import sys

import numpy as np
import pytest
from support.compare import assert_identical
from support.fusing import Watched, function_of
from support.scenes import N, ramp, scene


@scene
def test_a_buffer_under_an_argument(fuse):
    @fuse
    def decode(samples, raw):
        before = samples * 2 + 1
        raw[:4] = b"next"
        return before, samples * 2 + 1

    raw = bytearray(N)
    return decode(np.frombuffer(raw, "u1"), raw)


@pytest.mark.parametrize(
    "text",
    [
        "target[:] = source[::-1] * 2",
        "target[1:] = source[:-1] + 1; return source * 2",
        "before = source * 2; target += 1; return before + source",
        "target *= 2; other = np.asarray(source); other += 1; return target + 0",
    ],
)
@scene
def test_two_maps_of_one_file(fuse, tmp_path, text):
    ramp().tofile(path := tmp_path / "values")
    source, target = (np.asarray(np.memmap(path, np.int64, "r+")) for _ in range(2))
    result = fuse(function_of(text, "source, target"))(source, target)
    return result, np.fromfile(path, np.int64)


def test_a_memmap_is_read_and_written_in_a_pass(tmp_path):
    ramp().tofile(tmp_path / "in")
    source = np.memmap(tmp_path / "in", np.int64, "r")
    target = np.memmap(tmp_path / "out", np.float32, "w+", shape=N)
    watched = Watched(function_of("x[...] = (y // 7 + 1) * 2; return y * 2 + 1", "x, y"))
    assert_identical(watched(target, source), ramp() * 2 + 1)
    target.flush()
    assert (np.fromfile(tmp_path / "out", np.float32) == (ramp() // 7 + 1) * 2).all()
    assert watched.report.passes


@pytest.mark.skipif(sys.platform == "win32", reason="a mapped file cannot be cut short there")
def test_a_mapped_file_is_rewritten_from_its_own_values(python):
    """To read the map once the file has been cut short would end the process."""
    code = """
        import numpy as np, ufuncs

        @ufuncs.fuse
        def rewrite(mapped):
            y = mapped * 2 + 1
            with open("values", "wb") as file:
                y.tofile(file)

        np.arange(50_000).tofile("values")
        rewrite(np.memmap("values", int, "r"))
        assert (np.fromfile("values", int) == np.arange(50_000) * 2 + 1).all()
    """
    python(code=code, UFUNCS_FUSE="always")


def test_a_finalizer_unmaps_an_input(python):
    """The array does not keep the block open, so to read it after the return would crash."""
    code = """
        import numpy as np, ufuncs
        from multiprocessing import shared_memory

        def scaled(name):
            attached = shared_memory.SharedMemory(name)
            return np.ndarray(50_000, buffer=attached.buf) * 2 + 1

        block = shared_memory.SharedMemory(create=True, size=400_000)
        try:
            np.ndarray(50_000, buffer=block.buf)[:] = 3
            assert (ufuncs.fuse(scaled)(block.name) == 7).all()
            assert (ufuncs.fuse(lambda name: scaled(name) + 1)(block.name) == 8).all()
        finally:
            block.close()
            block.unlink()
    """
    python(code=code, UFUNCS_FUSE="always")


@scene
def test_a_buffer_is_released_when_its_array_is_dropped(fuse):
    """While an array still has the buffer, a bytearray cannot grow and a map cannot close."""

    @fuse
    def function(raw, mapped):
        first, second = np.frombuffer(raw, "u1"), np.frombuffer(mapped, "u1")
        y = first * 2 + second
        del first
        raw += b"more"
        y = y * 2 + second
        del second
        mapped.close()
        return y, len(raw)

    return function(bytearray(b"a" * N), mmap.mmap(-1, N))
