"""One job from each of ten other fields. Never edit a body to suit `fuse`."""

from typing import Any

import numpy as np

from ufuncs._cli.bench.jobs.job import BenchJobs, image
from ufuncs._cli.bench.measure import Ndarray

JOBS = BenchJobs()
job = JOBS.add


def crc_table() -> Ndarray:
    table: Ndarray = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = np.where(table & 1, (table >> 1) ^ 0xEDB88320, table >> 1)
    return table


@job(lambda rng, n: (rng.integers(0, 256, (n, 4), np.uint8), crc_table()))
def crc32(records: Ndarray, table: Ndarray) -> Any:
    """The checksum of each row of bytes, as zlib gives it."""
    crc = np.full_like(records[:, 0], 0xFFFFFFFF, dtype=np.uint32)
    for i in range(records.shape[1]):
        crc = table[(crc ^ records[:, i]) & 0xFF] ^ (crc >> 8)
    return ~crc


@job(lambda rng, n: (rng.integers(16 * 10**8, 18 * 10**8, n).view("M8[s]"),))
def office_hours(utc: Any, offset: int = -5) -> Any:
    """Whether each time falls from Monday to Friday, 9:30 to 16:00 local time."""
    day = np.timedelta64(1, "D")
    since_monday = utc + np.timedelta64(offset, "h") - np.datetime64("1970-01-05")
    weekday, clock = since_monday // day % 7, since_monday % day
    return (weekday < 5) & (clock >= np.timedelta64(570, "m")) & (clock < np.timedelta64(16, "h"))


@job(lambda rng, n: (rng.integers(-(2**15), 2**15, (n, 2), np.int16),))
def stereo_width(pcm: Ndarray, width: float = 1.4) -> Any:
    """Widens 16-bit stereo sound by scaling the difference of its channels."""
    samples = pcm.astype(np.float32)
    left, right = samples[:, 0], samples[:, 1]
    mid, side = (left + right) * 0.5, (left - right) * (0.5 * width)
    wide = np.stack([mid + side, mid - side], axis=-1)
    return np.clip(np.rint(wide), -32768, 32767).astype(np.int16)


@job(lambda rng, n: (rng.integers(0, 4**31, n, np.uint64), 31))
def canonical_kmer(kmer: Ndarray, k: int) -> Any:
    """The lesser of a DNA word, packed two bits a base, and its reverse complement."""
    x = ~kmer
    x = ((x >> 2) & 0x3333333333333333) | ((x & 0x3333333333333333) << 2)
    x = ((x >> 4) & 0x0F0F0F0F0F0F0F0F) | ((x & 0x0F0F0F0F0F0F0F0F) << 4)
    return np.minimum(kmer, x.byteswap() >> (64 - 2 * k))


def layer(rng: np.random.Generator, n: int) -> Ndarray:
    rgba = image(rng, n, 4) / np.float32(255)
    rgba[..., :3] *= rgba[..., 3:]
    return rgba


@job(lambda rng, n: (layer(rng, n), layer(rng, n)))
def composite(top: Ndarray, bottom: Ndarray, opacity: float = 0.8) -> Any:
    """Lays one premultiplied float32 RGBA image over another."""
    top = top * opacity
    return top + bottom * (1 - top[..., 3:])


def quantised(rng: np.random.Generator, n: int) -> tuple[Ndarray, Ndarray]:
    return rng.integers(0, 256, (n // 64, 32), np.uint8), rng.random((n // 64, 1), np.float32)


@job(quantised)
def dequantise(packed: Ndarray, scale: Ndarray) -> Any:
    """Unpacks 4-bit weights, two to a byte, with a scale for each group of 64."""
    low = (packed & 0x0F).astype(np.int8) - 8
    high = (packed >> 4).astype(np.int8) - 8
    return np.stack([low * scale, high * scale], axis=-1)


@job(lambda rng, n: (rng.integers(0, 2**32, n, np.uint32),))
def address_kind(wire: Ndarray) -> Any:
    """Sorts IPv4 addresses, read raw from packets: public, private, loopback or multicast."""
    ip = wire.byteswap()
    private = (
        ((ip & 0xFF000000) == 0x0A000000)
        | ((ip & 0xFFF00000) == 0xAC100000)
        | ((ip & 0xFFFF0000) == 0xC0A80000)
    )
    return np.select([private, ip >> 24 == 127, ip >> 28 == 14], [1, 2, 3], 0).astype(np.uint8)


def prices(rng: np.random.Generator, n: int) -> tuple[Ndarray, Ndarray, Ndarray]:
    close = 100 * np.exp(rng.normal(0, 1e-4, n + 1).cumsum())
    high, low = close * (1 + rng.uniform(0, 1e-4, (2, n + 1)) * [[1], [-1]])
    return high, low, close


@job(prices)
def true_range(high: Ndarray, low: Ndarray, close: Ndarray) -> Any:
    """How far a price moved in each period, as a percentage of the close before it."""
    high, low, before = high[1:], low[1:], close[:-1]
    gap = np.maximum(np.abs(high - before), np.abs(low - before))
    return 100 * np.maximum(high - low, gap) / before


@job(lambda rng, n: (rng.random((round(n**0.5) + 2,) * 2, np.float32),))
def diffuse(u: Ndarray, rate: float = 0.2) -> Any:
    """One step of the heat equation, inside the edges of a float32 grid."""
    centre = u[1:-1, 1:-1]
    return centre + rate * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * centre)


def band(rng: np.random.Generator, n: int) -> Ndarray:
    return image(rng, n, dtype=np.uint16) % 10_000


@job(lambda rng, n: (band(rng, n), band(rng, n)))
def vegetation(red: Ndarray, infrared: Ndarray) -> Any:
    """The NDVI of two satellite bands, and NaN where either has no data."""
    r, n = red.astype(np.float32), infrared.astype(np.float32)
    return np.where((red > 0) & (infrared > 0), (n - r) / (n + r + 1e-6), np.nan)
