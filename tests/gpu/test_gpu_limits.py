"""Pieces, memory, threads, and the rules that hardware enforces and llvmpipe does not."""

import contextlib
import gc
import itertools
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.gpu_checks import assert_bytes, check, check_both_ways, check_values, random_bytes
from support.values import random_values, random_widths

import ufuncs
from ufuncs import gpu
from ufuncs._engine.planning.programs import Operand
from ufuncs.gpu import _device, _launch, _plans, _thread

SHAPES = [(5003,), (2, 1501), (701, 3), (3, 211, 3), (2, 3, 2, 259)]


@pytest.fixture(params=[{"block_bytes": 512}, {"groups": 1}], ids=str)
def small_device(request, device, limit, spy, monkeypatch):
    """Shrinks one limit, and afterwards checks that the test met it and kept to it."""
    limit(**request.param)
    limits, dispatches, plans = device.limits, spy("dispatch"), []
    run = _plans.DevicePlan.run
    monkeypatch.setattr(_plans.DevicePlan, "run", lambda *args: plans.append(args[0]) or run(*args))
    yield
    assert len(dispatches) > sum(len(plan.passes) for plan in plans)
    for _, groups, _, bindings, _ in dispatches:
        assert groups <= limits.groups
        for _, offset, size in bindings:
            assert offset % 256 == 0
            assert size <= limits.block_bytes


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "c16", "S3"])
def test_flips_in_pieces(small_device, dtype):
    for shape in SHAPES:
        x = random_bytes(dtype, shape)
        for flipped in itertools.product([False, True], repeat=x.ndim):
            axes = tuple(np.flatnonzero(flipped))
            assert_bytes(np.flip(gpu.asarray(x), axes), np.flip(x, axes))


@pytest.mark.parametrize(("left", "right"), [("i1", "i1"), ("i8", "i8"), ("i8", "i1")])
def test_broadcasts_in_pieces(small_device, left, right):
    for shape in SHAPES:
        for kept in itertools.product([False, True], repeat=len(shape)):
            b = random_widths(right, np.where(kept, shape, 1).tolist())
            # In place, so that a piece which redid its neighbour's elements would show.
            check_values(lambda a, b: np.floor_divide(a, b, out=a), random_values(left, shape), b)


@pytest.mark.parametrize("dtypes", ["u1 i8", "i8 u1", "i2 u8", "i1 i4"])
def test_mixed_widths_in_pieces(small_device, dtypes):
    def func(a, b, c):
        a += b.astype(a.dtype)
        b += c
        return a, b, a < c

    left, right = dtypes.split()
    for shape in SHAPES:
        a, b = random_values(left, shape), random_values(right, shape, 1)
        check_values(ufuncs.fuse(func), a, b, random_values(right, shape[-1], 2), reference=func)


def test_a_flag_in_any_piece_is_seen(small_device):
    a = np.ones((2, 1501), np.int32)
    for position in (None, 0, 700, 1500):
        b = (np.arange(1501) != position).astype(np.int32)
        assert bool(check(np.floor_divide, a, b).warnings) == (position is not None)


@pytest.mark.parametrize("dtype", ["u1", "i8"])
def test_views_reductions_and_writes_in_pieces(small_device, dtype):
    def func(x):
        x[..., 1::2] = x[..., :-1:2] + 1
        return x.T.copy(), x.sum(), x.max(0), x.min(-1), x

    for shape in SHAPES:
        check_both_ways(func, random_values(dtype, shape))


def test_indexes_stay_under_31_bits():
    lengths, limits = (3, 2**33 + 5), _device.DeviceLimits(2**30, 8, 2**31, True, 2**60)
    source, target = Operand(0, (0, 1, 0), 1), Operand(1, (0, lengths[1], 1), 1)
    boxes = _launch.cut(_launch.Box(_launch.copying("u1"), lengths, [source], [target]), limits)
    parts = sorted((box.outputs[0].address[0], math.prod(box.lengths)) for box in boxes)
    assert [*itertools.accumulate(size for _, size in parts)] == [
        *[start for start, _ in parts[1:]],
        math.prod(lengths),
    ]
    assert max(size for _, size in parts) < 2**31


def test_a_table_past_the_block_limit(limit):
    limit(block_bytes=512)
    with pytest.raises(ValueError, match="table may span only 512 bytes"):
        gpu.asarray(np.arange(100))[[3]]


def _check_large(nbytes):
    x = np.resize(random_values(np.int64, 1_000_003), (2, nbytes // 16 + 1))
    resident = gpu.asarray(x)
    resident &= x[0, 0]
    flipped = np.asarray(np.flip(resident, 1))
    x &= x[0, 0]
    assert np.array_equal(flipped, x[:, ::-1])


def test_300_megabytes():
    _check_large(300_000_000)


@pytest.mark.slow
def test_past_2_gibibytes():
    _check_large(2**31 + 2**20)


def test_too_many_storage_blocks(limit):
    limit(blocks=4)
    a = gpu.asarray([1, 2])
    with pytest.raises(ValueError, match="more than the GPU's 4 storage blocks"):
        divmod(a, a + 1)


@pytest.mark.parametrize("blocks", [4, 16])
def test_a_fused_function_is_split_to_fit_the_storage_blocks(limit, blocks):
    def func(x):
        steps = [x]
        for step in range(16):
            steps.append(steps[-1] + step)
        return steps[-1] > -1, *steps

    limit(blocks=min(blocks, _thread.limits().blocks))
    check_both_ways(func, random_values(np.uint8, 50))


def test_a_barrier_follows_every_dispatch(device, limit, spy, monkeypatch):
    import moderngl

    events = []
    run = moderngl.ComputeShader.run
    monkeypatch.setattr(moderngl.ComputeShader, "run", lambda *a: events.append("run") or run(*a))
    monkeypatch.setattr(device.context, "memory_barrier", events.append)
    limit(block_bytes=512)
    gpu.asarray(np.ones(256, np.int32)) & 1
    bits = moderngl.SHADER_STORAGE_BARRIER_BIT | moderngl.BUFFER_UPDATE_BARRIER_BIT
    assert events == ["run", bits] * 2


def test_a_dispatch_is_bounded_by_its_work(device, limit, spy, monkeypatch):
    def long(x):
        for divisor in range(3, 13):
            x = x // divisor + x
        return x

    values, waits = np.arange(100_000), []
    x, dispatches = gpu.asarray(values), spy("dispatch")
    np.asarray(x)  # empties the queue
    limit(work=2 * 10**7)
    monkeypatch.setattr(device.context, "finish", lambda: waits.append(len(dispatches)))
    np.asarray(x + 1)
    assert (len(dispatches), waits) == (1, [])
    assert_bytes(ufuncs.compose(long)(x), long(values))
    assert len(waits) >= len(dispatches) - 2 >= 5
    assert max(work for *_, work in dispatches) <= 2 * 10**7


def test_an_array_is_never_read_back_directly(monkeypatch):
    import moderngl

    read, buffers, values = moderngl.Buffer.read_into, [], np.arange(1001, dtype=np.int16)
    monkeypatch.setattr(moderngl.Buffer, "read_into", lambda *a: buffers.append(a[0]) or read(*a))
    monkeypatch.setattr(_device, "_STAGING_BYTES", 512)
    x = gpu.asarray(values)
    assert_bytes(x, values)
    assert len(buffers) == 4
    assert all(buffer is not x._memory.buffer for buffer in buffers)


def test_a_failed_bind_runs_no_shader(monkeypatch):
    a = gpu.asarray(np.arange(8, dtype=np.int32))
    earlier = a[1:] & 7
    with monkeypatch.context() as patch:
        patch.setattr(_launch, "_window", lambda *_: (1, 16))
        with pytest.raises(RuntimeError, match="bind"):
            a[:7:3] & 1
    assert np.asarray(earlier).tolist() == list(range(1, 8))


@pytest.mark.parametrize("rows", [2**30, 2**50])
def test_out_of_memory(rows):
    row = gpu.asarray(np.ones(2**16, np.int32))
    with pytest.raises(MemoryError, match="allocate"):
        row & np.broadcast_to(np.int32(1), (rows, 1))
    assert_bytes(row & 3, np.ones(2**16, np.int32))


def test_a_failure_after_a_small_call_has_returned_stays_with_its_result(device, monkeypatch):
    def refuse(self, nbytes):
        raise MemoryError("no room")

    a = gpu.asarray(np.arange(8))
    a + 1
    with monkeypatch.context() as patch:
        patch.setattr(_device.Device, "allocate", refuse)
        lost = a + 1
        _thread.call(lambda device: None)
    for use in (np.asarray, lambda x: np.asarray(x + 1), lambda x: x // x):
        with pytest.raises(MemoryError, match=r"earlier call.*no room"):
            use(lost)
    assert_bytes(a + 1, np.arange(1, 9))


def test_a_fused_function_that_runs_out_of_memory_leaves_no_array_to_misread(spy, monkeypatch):
    @ufuncs.fuse
    def func(x):
        y = x * 2
        return y, np.asarray(x)

    x, allocate = gpu.asarray(np.arange(8)), _device.Device.allocate
    with monkeypatch.context() as patch:
        patch.setattr(_device.Device, "allocate", lambda self, nbytes: allocate(self, 2**50))
        with pytest.raises(MemoryError) as caught:
            func(x)
    [unfilled] = [entry.locals["y"] for entry in caught.traceback if entry.name == "func"]
    with pytest.raises(MemoryError, match="earlier call"):
        np.asarray(unfilled)
    assert_bytes(func(x)[0], np.arange(8) * 2)


def test_small_calls_wait_for_the_gl_thread_only_when_many_are_queued(monkeypatch):
    a, waits, call = gpu.asarray(np.arange(8)), [], _thread.call
    a += 1
    monkeypatch.setattr(_thread, "call", lambda work: waits.append(work) or call(work))
    for _ in range(10 * _thread._MOST_POSTED):
        a += 1
        assert _thread._inbox.qsize() <= 2 * _thread._MOST_POSTED
    assert len(waits) <= 10
    assert_bytes(a, np.arange(8) + 1 + 10 * _thread._MOST_POSTED)


def test_a_chain_of_mixed_widths_allocates_only_at_first(spy):
    def chain(a):
        return a.astype(np.int64).astype(np.int16).astype(np.int32).astype(np.uint8)

    a = gpu.asarray(np.arange(1001, dtype=np.int32))
    chain(a), chain(a)
    created = spy("_create")
    for _ in range(5):
        chain(a)
    assert not created


def test_spares_make_room_when_memory_is_short(device, monkeypatch):
    create = _device.Device._create

    def crowded(self, size):
        return create(self, 2**50 if self.spares else size)

    gpu.asarray(np.ones(1000))
    monkeypatch.setattr(_device.Device, "_create", crowded)
    assert gpu.asarray(np.ones(4321)).size == 4321
    assert not device.spares


@pytest.fixture
def live_buffers(device, monkeypatch):
    """The buffers that were made during the test and have not been released."""
    import moderngl

    live = set()
    make, release = device.context.buffer, moderngl.Buffer.release

    def tracked(**kwargs):
        live.add(buffer := make(**kwargs))
        return buffer

    monkeypatch.setattr(device.context, "buffer", tracked)
    monkeypatch.setattr(moderngl.Buffer, "release", lambda b: (release(b), live.discard(b)))
    gc.disable()  # memory must not wait for a collection
    yield live
    gc.enable()


def test_10_000_calls_leave_memory_flat(live_buffers):
    arrays = [gpu.asarray(np.ones(4 * n, np.int32)) for n in range(1, 21)]
    for call in range(10_000):
        a = arrays[call // 3 % 20]
        if call % 100 == 0:
            with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
                a // 0
            ufuncs.flip(a)
        a // 3
        assert len(live_buffers) <= len(arrays) + _device._MOST_SPARES + 3


def test_failed_calls_keep_no_memory(live_buffers, limit):
    limit(blocks=4)
    a = gpu.asarray(np.ones(54_321, np.int32))
    for _ in range(20):
        with contextlib.suppress(ValueError):  # raised once the sum has been made
            divmod(a, a + 1)
    assert len(live_buffers) <= 5


def test_dropped_arrays_are_released_with_no_further_call(live_buffers, monkeypatch):
    freed = threading.Event()
    release = _device.Device.release_old_spares
    arrays = [gpu.asarray(np.ones(12_345 + n, np.int64)) for n in range(20)]
    assert live_buffers
    monkeypatch.setattr(
        _device.Device, "release_old_spares", lambda d: (release(d), live_buffers or freed.set())
    )
    arrays.clear()
    assert freed.wait(60)


def test_old_shaders_are_released(device, spy, monkeypatch):
    monkeypatch.setattr(device, "_shaders", {})
    monkeypatch.setattr(_device, "_MOST_SHADERS", 2)
    for dtype in ("i1", "i4", "i8", "i1"):
        check_values(np.bitwise_and, random_values(dtype, 5), 3)
    assert len(device._shaders) == 2


def test_many_threads_keep_their_own_results_and_errstate():
    def work(seed):
        a = random_values(np.int32, 1000 + seed, seed)
        b = np.full_like(a, seed % 2 * 7)
        for _ in range(30):
            with np.errstate(divide="raise"):
                try:
                    assert_bytes(np.flip(gpu.asarray(a) // b), np.flip(a // 7))
                    assert seed % 2
                except FloatingPointError:
                    assert not seed % 2

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(16)))


def test_a_finalizer_on_the_gl_thread_gets_an_error_not_a_deadlock():
    with pytest.raises(gpu.GPUUnavailableError, match="finalizer"):
        _thread.call(lambda device: gpu.asarray([1]))
