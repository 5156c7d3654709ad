"""Make one call on the device and on the host, and compare all that a caller can see."""

import numpy as np

from support.compare import assert_same, outcome
from ufuncs import fuse, gpu


def _each(func, results):
    return tuple(map(func, results)) if isinstance(results, tuple) else func(results)


def _fetch(result):
    assert isinstance(result, gpu.DeviceArray)
    return np.asarray(result)


def check(func, *args, reference=None, resident=None, **kwargs):
    """Compare `func` on the device with `reference`, by default itself, on the host.

    `resident` has the positions of the arguments to upload; by default, all that are ndarrays.
    Returns the outcome, which is an exception only if both sides raised it.
    """
    if resident is None:
        resident = [n for n, x in enumerate(args) if isinstance(x, np.ndarray)]
    uploaded = [gpu.asarray(x) if n in resident else x for n, x in enumerate(args)]
    ours = outcome(lambda: _each(_fetch, func(*uploaded, **kwargs)))
    assert_same(ours, outcome(lambda: _each(np.asarray, (reference or func)(*args, **kwargs))))
    return ours


def check_values(func, *args, **kwargs):
    """`check`, for a call that must succeed."""
    assert check(func, *args, **kwargs).error is None


def check_both_ways(func, *args, error=None):
    """`check`, alone and fused, each time on copies. A new array on the device is in C order."""

    def in_c_order(*args):
        return _each(lambda x: np.array(x, order="C"), func(*args))

    for ours in (func, fuse(func)):
        copies = [x.copy() if isinstance(x, np.ndarray) else x for x in args]
        assert check(ours, *copies, reference=in_c_order).error is error


def random_bytes(dtype, shape, seed=0):
    """An array of any dtype in which every bit is random."""
    dtype = np.dtype(dtype)
    data = np.random.default_rng(seed).bytes(int(np.prod(shape)) * dtype.itemsize)
    return np.frombuffer(data, dtype).reshape(shape)


def assert_bytes(ours, expected):
    ours = _fetch(ours)
    assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
    assert ours.tobytes() == expected.tobytes()
