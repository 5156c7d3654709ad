"""What `bench --gpu` times. Every call waits for its device, so the cost of launching counts."""

import importlib
import importlib.util
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import ufuncs
from ufuncs import gpu
from ufuncs._cli.bench.cases import operands
from ufuncs._cli.bench.measure import Action, Case, Ndarray, Race
from ufuncs.gpu import _thread
from ufuncs.gpu._device import Device
from ufuncs.gpu._storage import Storage


class GpuJob(NamedTuple):
    dtype: str
    arrays: int
    ours: Callable[..., Any]  # for ndarrays and DeviceArrays alike
    cupys: Callable[..., Any]
    trailing_axes: tuple[int, ...] = ()


def _hour(t: Any) -> Any:
    return t // 3600 % 24


def _brighten(image: Any) -> Any:
    return np.minimum(image.astype(np.int16) + 40, 255).astype(np.uint8)


def _in_bucket(key: Any) -> Any:
    return (key ^ key >> 33) % 100 < 10


def _flip(dtype: str, trailing_axes: tuple[int, ...], axis: int) -> GpuJob:
    ours = partial(ufuncs.flip, axis=axis)
    return GpuJob(dtype, 1, ours, lambda x: np.flip(x, axis).copy(), trailing_axes)


JOBS = {
    **{f"a & b, {t}": GpuJob(t, 2, ufuncs.bitwise_and, np.bitwise_and) for t in ("uint8", "int32")},
    **{
        f"a // b, {t}": GpuJob(t, 2, ufuncs.floor_div_int, np.floor_divide)
        for t in ("int8", "int32", "int64")
    },
    "a // 7, int32": GpuJob("int32", 1, lambda a: ufuncs.floor_div_int(a, 7), lambda a: a // 7),
    "t // 3600 % 24, int64": GpuJob("int64", 1, ufuncs.compose(_hour), _hour),
    "fused brighten, uint8": GpuJob("uint8", 1, ufuncs.fuse(_brighten), _brighten),
    "fused bucket, int64 to bool": GpuJob("int64", 1, ufuncs.fuse(_in_bucket), _in_bucket),
    "flip, int32, 1-D": _flip("int32", (), 0),
    **{f"flip, uint8 x 3, axis {axis}": _flip("uint8", (1920, 3), axis) for axis in range(3)},
}


class _CupyResult:
    """Lets the check of results read a CuPy array, which refuses ``np.array``."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __array__(self, dtype: object = None, copy: object = None) -> Ndarray:
        return np.asarray(self.array.get())


def _cupy() -> Any:
    return importlib.import_module("cupy") if importlib.util.find_spec("cupy") else None


def _inputs(job: GpuJob, nbytes: int) -> tuple[Ndarray, ...]:
    rows = nbytes // np.dtype(job.dtype).itemsize // int(np.prod(job.trailing_axes))
    return operands(job.dtype, (rows, *job.trailing_axes), "mixed signs")[: job.arrays]


def _device_copy(nbytes: int) -> Action:
    """The driver's own copy, from one buffer to another."""
    source = gpu.asarray(np.ones(nbytes, np.uint8))._storage
    target = _thread.call(lambda device: Storage(device, source.shape, source.dtype))

    def copy(device: Device) -> None:
        device.context.copy_buffer(target.buffer, source.buffer)
        device.context.finish()

    return partial(_thread.call, copy)


def resident(job: GpuJob, nbytes: int) -> Race:
    inputs = _inputs(job, nbytes)
    uploaded = [gpu.asarray(x) for x in inputs]

    def ours() -> Any:
        result = job.ours(*uploaded)
        _thread.call(lambda device: device.context.finish())
        return result

    rivals: dict[str, Action] = {"cpu": partial(job.ours, *inputs)}
    if cupy := _cupy():
        theirs = [cupy.asarray(x) for x in inputs]

        def with_cupy() -> Any:
            result = job.cupys(*theirs)
            cupy.cuda.Device().synchronize()
            return _CupyResult(result)

        rivals["cupy"] = with_cupy
    # The copy moves as many bytes as the job, so its ratio is our share of its bandwidth.
    moved = sum(x.nbytes for x in (*inputs, ours()))
    return Race(ours, rivals, {"device copy": _device_copy(moved // 2)})


def round_trip(job: GpuJob, nbytes: int) -> Race:
    inputs = _inputs(job, nbytes)
    rivals: dict[str, Action] = {"cpu": partial(job.ours, *inputs)}
    if cupy := _cupy():
        rivals["cupy"] = lambda: job.cupys(*map(cupy.asarray, inputs)).get()
    return Race(lambda: np.asarray(job.ours(*map(gpu.asarray, inputs))), rivals)


def machine() -> dict[str, object]:
    """Facts for the heading. Raises GPUUnavailableError if there is no device."""
    facts = gpu._describe()
    if not facts["available"]:
        raise gpu.GPUUnavailableError(facts["reason"])
    caveat = "" if facts["hardware"] else ": a software renderer, so these are not GPU figures"
    cupy = _cupy()
    return {"gpu": f"{facts['device']}{caveat}", **({"cupy": cupy.__version__} if cupy else {})}


def cases(quick: bool) -> Iterator[Case]:
    megabytes = 256 if gpu._describe()["hardware"] else 16
    if quick:
        megabytes //= 16
    for title, race in (("resident", resident), ("round trip from the host", round_trip)):
        for name, job in JOBS.items():
            group = f"{title}, {megabytes} MB an array, new result"
            yield Case(group, name, partial(race, job, megabytes * 2**20))
