"""Everyday work on times, keys, coordinates and pixels. Never edit a body to suit `fuse`."""

from typing import Any

import numpy as np

from ufuncs._cli.bench.jobs.job import BenchJobs, image
from ufuncs._cli.bench.measure import Ndarray

JOBS = BenchJobs()
job = JOBS.add
U64 = np.uint64


def timestamps(rng: np.random.Generator, n: int) -> Ndarray:
    t = rng.integers(16 * 10**17, 18 * 10**17, n).view("M8[ns]")
    t[::97] = np.datetime64("NaT", "ns")
    return t


@job(lambda rng, n: (rng.integers(-(10**9), 2 * 10**9, n),))
def calendar(seconds: Ndarray) -> Any:
    days = seconds // 86400
    era, doe = divmod(days + 719468, 146097)
    yoe = (doe - doe // 1460 + doe // 36524 - doe // 146096) // 365
    doy = doe - (365 * yoe + yoe // 4 - yoe // 100)
    mp = (5 * doy + 2) // 153
    month = np.where(mp < 10, mp + 3, mp - 9)
    return yoe + era * 400 + (month <= 2), month, doy - (153 * mp + 2) // 5 + 1


@job(lambda rng, n: (timestamps(rng, n),))
def time_bucket(t: Ndarray, step: np.timedelta64 = np.timedelta64(15, "m")) -> Any:  # noqa: B008
    return t - (t - np.datetime64(0, "ns")) % step


@job(lambda rng, n: (image(rng, n, dtype=np.uint16),))
def cloud_mask(qa: Ndarray) -> Any:
    fill, cloud, shadow = (qa & 1) != 0, (qa & (1 << 3)) != 0, (qa & (1 << 4)) != 0
    return fill | cloud | shadow | ((qa >> 8) & 3 >= 2) | ((qa >> 14) & 3 == 3)


@job(lambda rng, n: (rng.integers(0, 2**63, n, U64), 1_000_003))
def hash_bucket(key: Ndarray, buckets: int) -> Any:
    z = key + U64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> U64(30))) * U64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> U64(27))) * U64(0x94D049BB133111EB)
    z ^= z >> U64(31)
    return z % U64(buckets)


@job(
    lambda rng, n: (
        rng.integers(0, 2**32, n // 128, U64),
        *rng.integers(1, 2**61 - 1, (2, 128), U64),
    )
)
def minhash(h: Ndarray, a: Ndarray, b: Ndarray) -> Any:
    return np.bitwise_and((h[:, None] * a + b) % U64(2**61 - 1), U64(2**32 - 1))


def spread(v: Ndarray) -> Any:
    v = (v | (v << 16)) & 0x0000FFFF0000FFFF
    v = (v | (v << 8)) & 0x00FF00FF00FF00FF
    v = (v | (v << 4)) & 0x0F0F0F0F0F0F0F0F
    v = (v | (v << 2)) & 0x3333333333333333
    return (v | (v << 1)) & 0x5555555555555555


@job(lambda rng, n: tuple(rng.integers(0, 2**22, (2, n), np.uint32)))
def morton(x: Ndarray, y: Ndarray) -> Any:
    return spread(x.astype(U64)) | (spread(y.astype(U64)) << 1)


@job(lambda rng, n: (rng.integers(0, 181 * 217 * 191, n), (181, 217, 191)))
def voxel(index: Ndarray, shape: tuple[int, ...]) -> Any:
    return np.unravel_index(index, shape)


@job(lambda rng, n: (rng.uniform(-180, 180, n), rng.uniform(-90, 90, n)))
def grid_cell(lon: Ndarray, lat: Ndarray) -> Any:
    col = np.floor((lon + 180) / 0.01).astype(np.int64)
    row = np.floor((lat + 90) / 0.01).astype(np.int64)
    return row // 250 * 144 + col // 250, row % 250 * 250 + col % 250


@job(lambda rng, n: (image(rng, n, 3),))
def brighten(img: Ndarray, amount: int = 40) -> Any:
    return np.clip(img.astype(np.int16) * 5 // 4 - amount, 0, 255).astype(np.uint8)


@job(lambda rng, n: (image(rng, n, dtype=np.uint16),))
def rgb565(p: Ndarray) -> Any:
    return np.dstack([((p >> 11) & 31) << 3, ((p >> 5) & 63) << 2, (p & 31) << 3]).astype(np.uint8)


@job(lambda rng, n: (image(rng, n, 3),))
def grey(img: Ndarray) -> Any:
    w = img.astype(np.uint32)
    return ((w[..., 0] * 9798 + w[..., 1] * 19235 + w[..., 2] * 3735 + 16384) >> 15).astype(
        np.uint8
    )


@job(lambda rng, n: (image(rng, n, 3), image(rng, n, 3), image(rng, n, 1)))
def blend(front: Ndarray, back: Ndarray, alpha: Ndarray) -> Any:
    a = alpha.astype(np.uint16)
    return ((front * a + back * (255 - a) + 127) // 255).astype(np.uint8)


@job(lambda rng, n: (image(rng, n, 3), np.array([0xF8, 0xFC, 0xF8], np.uint8)))
def channel_mask(img: Ndarray, mask: Ndarray) -> Any:
    return img & mask


@job(lambda rng, n: (image(rng, n, dtype=np.uint16), rng.integers(0, 256, 1024, np.uint8)))
def tone_curve(raw: Ndarray, table: Ndarray) -> Any:
    out = table[raw >> 6]
    out[raw == 0] = 0
    return out
