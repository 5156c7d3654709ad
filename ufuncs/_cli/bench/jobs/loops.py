"""Each job as a loop for Numba to compile, written for speed and giving NumPy's bits.

A loop has its job's name. It takes the job's arrays, all C-contiguous, then its results to fill.
The job's other arguments are constants here.

Numba widens integers to 64 bits, so the casts tell the compiler which lanes are enough. An index
that is computed is made unsigned, which spares the test for a negative one.
"""

from typing import Any

import numpy as np

U8, U16, U32, U64 = np.uint8, np.uint16, np.uint32, np.uint64
I16, I32, I64, F32 = np.int16, np.int32, np.int64, np.float32
NAT = -(2**63)


def floor_div(x: Any, divisor: int) -> Any:
    """For an int64 and a positive constant. Numba's own signed `//` takes longer to round."""
    sign = x >> 63
    return I64(U64(x ^ sign) // U64(divisor)) ^ sign


def calendar(seconds: Any, years: Any, months: Any, days: Any) -> None:
    for i in range(seconds.size):
        z = floor_div(seconds[i], 86400) + 719468
        era = floor_div(z, 146097)
        doe = U32(z - era * 146097)
        yoe = U32(doe - doe // U32(1460) + doe // U32(36524) - doe // U32(146096)) // U32(365)
        doy = U32(doe - (U32(365) * yoe + yoe // U32(4) - yoe // U32(100)))
        mp = U32(U32(5) * doy + U32(2)) // U32(153)
        month = I64(mp) + (3 if mp < U32(10) else -9)
        years[i] = I64(yoe) + era * 400 + (month <= 2)
        months[i] = month
        days[i] = doy - U32(U32(153) * mp + U32(2)) // U32(5) + U32(1)


def time_bucket(t: Any, out: Any) -> None:
    t, out = t.view(np.int64), out.view(np.int64)
    for i in range(t.size):
        start = floor_div(t[i], 900_000_000_000) * 900_000_000_000
        out[i] = NAT if t[i] == NAT else start


def cloud_mask(qa: Any, out: Any) -> None:
    qa, out = qa.ravel(), out.ravel()
    for i in range(qa.size):
        out[i] = (U16(qa[i] & 0x0219) != 0) | (qa[i] >= U16(0xC000))


def hash_bucket(key: Any, out: Any) -> None:
    for i in range(key.size):
        z = key[i] + U64(0x9E3779B97F4A7C15)
        z = (z ^ (z >> U64(30))) * U64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> U64(27))) * U64(0x94D049BB133111EB)
        out[i] = (z ^ (z >> U64(31))) % U64(1_000_003)


def minhash(h: Any, a: Any, b: Any, out: Any) -> None:
    for i in range(h.size):
        value, row = h[i], out[i]
        for j in range(a.size):
            row[j] = (value * a[j] + b[j]) % U64(2**61 - 1) & U64(2**32 - 1)


def morton(x: Any, y: Any, out: Any) -> None:
    def spread(v: Any) -> Any:
        v = (v | (v << U64(16))) & U64(0x0000FFFF0000FFFF)
        v = (v | (v << U64(8))) & U64(0x00FF00FF00FF00FF)
        v = (v | (v << U64(4))) & U64(0x0F0F0F0F0F0F0F0F)
        v = (v | (v << U64(2))) & U64(0x3333333333333333)
        return (v | (v << U64(1))) & U64(0x5555555555555555)

    for i in range(x.size):
        out[i] = spread(U64(x[i])) | (spread(U64(y[i])) << U64(1))


def voxel(index: Any, x: Any, y: Any, z: Any) -> None:
    outside = U64(0)
    for i in range(index.size):
        outside |= U64(U64(index[i]) >= U64(181 * 217 * 191))
        flat = U32(index[i])
        row = U32(flat // U32(191))
        x[i], y[i], z[i] = row // U32(217), row % U32(217), flat % U32(191)
    if outside:
        raise ValueError("an index is out of bounds")


def grid_cell(lon: Any, lat: Any, tile: Any, cell: Any) -> None:
    for i in range(lon.size):
        col, row = I64(np.floor((lon[i] + 180) / 0.01)), I64(np.floor((lat[i] + 90) / 0.01))
        across, down = floor_div(col, 250), floor_div(row, 250)
        tile[i] = down * 144 + across
        cell[i] = (row - down * 250) * 250 + col - across * 250


def brighten(img: Any, out: Any) -> None:
    img, out = img.ravel(), out.ravel()
    for i in range(img.size):
        out[i] = min(max(I16((I16(img[i] * 5) >> 2) - 40), I16(0)), I16(255))


def rgb565(p: Any, out: Any) -> None:
    p, out = p.ravel(), out.ravel()
    for i in range(p.size):
        pixel = p[i]
        out[U64(3 * i)] = (pixel >> 11) << 3
        out[U64(3 * i + 1)] = ((pixel >> 5) & 63) << 2
        out[U64(3 * i + 2)] = (pixel & 31) << 3


def grey(img: Any, out: Any) -> None:
    img, out = img.ravel(), out.ravel()
    for i in range(out.size):
        r, g, b = img[U64(3 * i)], img[U64(3 * i + 1)], img[U64(3 * i + 2)]
        out[i] = U32(r * 9798 + g * 19235 + b * 3735 + 16384) >> 15


def blend(front: Any, back: Any, alpha: Any, out: Any) -> None:
    front, back, alpha, out = front.ravel(), back.ravel(), alpha.ravel(), out.ravel()
    for i in range(alpha.size):
        a = alpha[i]
        for c in range(3):
            at = U64(3 * i + c)
            out[at] = U16(front[at] * a + back[at] * U8(255 - a) + 127) // U16(255)


def channel_mask(img: Any, mask: Any, out: Any) -> None:
    img, out = img.ravel(), out.ravel()
    tiled = np.empty(1536, U8)  # so that no channels have to be pulled apart
    for i in range(tiled.size):
        tiled[i] = mask[i % 3]
    for start in range(0, img.size, tiled.size):
        for i in range(min(tiled.size, img.size - start)):
            out[U64(start + i)] = img[U64(start + i)] & tiled[i]


def tone_curve(raw: Any, table: Any, out: Any) -> None:
    raw, out = raw.ravel(), out.ravel()
    for i in range(raw.size):
        value = table[U64(raw[i] >> 6)]
        out[i] = value if raw[i] else U8(0)


def crc32(records: Any, table: Any, out: Any) -> None:
    records = records.ravel()
    for i in range(out.size):
        crc = U32(0xFFFFFFFF)
        for j in range(4):
            crc = U32(table[U8(crc ^ records[U64(4 * i + j)])] ^ (crc >> U32(8)))
        out[i] = ~crc


def office_hours(utc: Any, out: Any) -> None:
    utc = utc.view(np.int64)
    for i in range(utc.size):
        since_monday = utc[i] - 5 * 3600 - 4 * 86400
        in_week = U32(since_monday - floor_div(since_monday, 604800) * 604800)
        clock = U32(in_week % U32(86400))
        out[i] = (utc[i] != NAT) & (in_week < 5 * 86400) & (clock >= 34200) & (clock < 57600)


def stereo_width(pcm: Any, out: Any) -> None:
    pcm, out = pcm.ravel(), out.ravel()

    def sample(x: Any) -> Any:
        return min(max(I32(np.rint(x)), I32(-32768)), I32(32767))

    for i in range(pcm.size // 2):
        left, right = F32(pcm[U64(2 * i)]), F32(pcm[U64(2 * i + 1)])
        mid, side = (left + right) * F32(0.5), (left - right) * F32(0.7)
        out[U64(2 * i)], out[U64(2 * i + 1)] = sample(mid + side), sample(mid - side)


def canonical_kmer(kmer: Any, out: Any) -> None:
    def swap(x: Any, bits: Any, mask: Any) -> Any:
        return ((x >> U64(bits)) & U64(mask)) | ((x & U64(mask)) << U64(bits))

    for i in range(kmer.size):
        x = swap(swap(~kmer[i], 2, 0x3333333333333333), 4, 0x0F0F0F0F0F0F0F0F)
        x = swap(swap(swap(x, 8, 0x00FF00FF00FF00FF), 16, 0x0000FFFF0000FFFF), 32, 0xFFFFFFFF)
        out[i] = min(kmer[i], x >> U64(2))


def composite(top: Any, bottom: Any, out: Any) -> None:
    top, bottom, out = top.ravel(), bottom.ravel(), out.ravel()

    def over(at: Any, clear: Any) -> Any:
        return top[at] * F32(0.8) + bottom[at] * clear

    for i in range(top.size // 4):
        r, g, b, a = U64(4 * i), U64(4 * i + 1), U64(4 * i + 2), U64(4 * i + 3)
        k = F32(1) - top[a] * F32(0.8)
        out[r], out[g], out[b], out[a] = over(r, k), over(g, k), over(b, k), over(a, k)


def dequantise(packed: Any, scale: Any, out: Any) -> None:
    packed, scale, out = packed.ravel(), scale.ravel(), out.ravel()
    for group in range(scale.size):
        factor = scale[group]
        for j in range(32):
            i = 32 * group + j
            byte = packed[U64(i)]
            out[U64(2 * i)] = F32(I32(I32(byte & 15) - 8)) * factor
            out[U64(2 * i + 1)] = F32(I32(I32(byte >> 4) - 8)) * factor


def address_kind(wire: Any, out: Any) -> None:
    for i in range(wire.size):
        first, second = U8(wire[i]), U8(wire[i] >> 8)
        private = (first == 10) | ((first == 172) & (second >> 4 == 1))
        private |= (first == 192) & (second == 168)
        out[i] = U8(private) + U8(first == 127) * U8(2) + U8(first >> 4 == 14) * U8(3)


def true_range(high: Any, low: Any, close: Any, out: Any) -> None:
    high, low = high[1:], low[1:]
    for i in range(out.size):
        gap = np.maximum(abs(high[i] - close[i]), abs(low[i] - close[i]))
        out[i] = 100 * np.maximum(high[i] - low[i], gap) / close[i]


def diffuse(u: Any, out: Any) -> None:
    for y in range(out.shape[0]):
        above, row, below, new = u[y], u[y + 1], u[y + 2], out[y]
        for x in range(new.size):
            at = U64(x + 1)
            around = above[at] + below[at] + row[x] + row[U64(x + 2)]
            new[x] = row[at] + F32(0.2) * (around - F32(4) * row[at])


def vegetation(red: Any, infrared: Any, out: Any) -> None:
    red, infrared, out = red.ravel(), infrared.ravel(), out.ravel()
    for i in range(out.size):
        r, n = F32(red[i]), F32(infrared[i])
        index = (n - r) / (n + r + F32(1e-6))
        out[i] = index if (r > 0) & (n > 0) else F32(np.nan)
