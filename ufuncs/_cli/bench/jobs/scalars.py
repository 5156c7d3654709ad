"""Functions of numbers, such as people give to `np.frompyfunc`, written for this project."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

GAMMA: tuple[int, ...] = tuple([round(255 * (n / 255) ** 2.2) for n in range(256)])
TARIFFS = {1: 0.12, 2: 0.19, 5: 0.07, 9: 0.31}


def luma(red: int, green: int, blue: int) -> int:
    return (77 * red + 150 * green + 29 * blue + 128) >> 8


def overlay(top: int, base: int) -> int:
    return 2 * top * base // 255 if base < 128 else 255 - 2 * (255 - top) * (255 - base) // 255


def gamma(level: int) -> int:
    return GAMMA[level]


def water_index(green: int, infrared: int) -> float:
    total = float(green) + infrared
    return (float(green) - infrared) / total if total else 0.0


def hour(time: int) -> int:
    return time // 3600 % 24


def cell(row: int, width: int, column: int) -> int:
    return row * width + column


def is_leap(year: int) -> bool:
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


def scramble(key: int) -> int:
    key = (key ^ key >> 16) * 0x45D9F3B & 0xFFFFFFFF
    key = (key ^ key >> 16) * 0x45D9F3B & 0xFFFFFFFF
    return key ^ key >> 16


def crc8(byte: int) -> int:
    for _ in range(8):
        byte = (byte << 1 ^ 7 if byte & 0x80 else byte << 1) & 0xFF
    return byte


def tax(income: float) -> float:
    if income < 12_000:
        return 0.0
    if income < 50_000:
        return 0.2 * (income - 12_000)
    return 7600 + 0.4 * (income - 50_000)


def tariff(zone: int, energy: float) -> float:
    return TARIFFS.get(zone, 0.25) * energy


def smooth_step(x: float) -> float:
    t = min(max(x, 0.0), 1.0)
    return t * t * (3 - 2 * t)


def distance(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


def bucket(x: float) -> int:
    return math.floor(x * 16)


def logistic(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def haversine(latitude: float, longitude: float) -> float:
    north, east = math.sin((latitude - 0.9) / 2), math.sin(longitude / 2)
    across = math.cos(latitude) * math.cos(0.9) * east * east
    return 12742 * math.asin(math.sqrt(north * north + across))


def log_choose(n: int, k: int) -> float:
    return math.lgamma(n + k + 1) - math.lgamma(n + 1) - math.lgamma(k + 1)


def common_factor(a: int, b: int) -> int:
    while b:
        a, b = b, a % b
    return a


def digit_sum(n: int) -> int:
    total = 0
    while n:
        total, n = total + n % 10, n // 10
    return total


def hailstones(n: int) -> int:
    count = 0
    while n > 1:
        n, count = 3 * n + 1 if n & 1 else n >> 1, count + 1
    return count


def julia(x: float, y: float) -> int:
    for count in range(60):
        if x * x + y * y > 4:
            return count
        x, y = x * x - y * y - 0.8, 2 * x * y + 0.156
    return 60


def kepler(mean: float) -> float:
    angle = mean
    while abs(error := angle - 0.3 * math.sin(angle) - mean) > 1e-10:
        angle -= error / (1 - 0.3 * math.cos(angle))
    return angle


def zeller(year: int, month: int, day: int) -> int:
    """About twenty lines, for the time that `compose` itself takes."""
    if not 1 <= month <= 12:
        raise ValueError("no such month")
    longest = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)[month - 1]
    if month == 2 and year % 4 == 0 and (year % 100 != 0 or year % 400 == 0):
        longest += 1
    if day > longest:
        day = longest
    if month < 3:
        month += 12
        year -= 1
    century = year // 100
    year = year % 100
    total = day + 13 * (month + 1) // 5
    total += year + year // 4
    total += century // 4 + 5 * century
    weekday = total % 7
    if weekday < 2:
        return weekday + 6
    return weekday - 1


# For each input, its dtype and the range of its values.
Inputs = tuple[tuple[str, float, float], ...]
_BYTE, _REAL = ("u1", 0, 256), ("f8", -2, 2)
FUNCTIONS: dict[Callable[..., Any], Inputs] = {
    luma: (_BYTE,) * 3,
    overlay: (_BYTE,) * 2,
    gamma: (_BYTE,),
    water_index: (("u2", 0, 20_000),) * 2,
    hour: (("i8", 0, 2e9),),
    cell: (("i4", 0, 4000),) * 3,
    is_leap: (("i8", 1500, 2500),),
    scramble: (("i8", 0, 2**32),),
    crc8: (_BYTE,),
    tax: (("f8", 0, 90_000),),
    tariff: (("i8", 0, 10), ("f8", 0, 500)),
    smooth_step: (_REAL,),
    distance: (_REAL,) * 2,
    bucket: (_REAL,),
    logistic: (_REAL,),
    haversine: (("f8", -1.5, 1.5), _REAL),
    log_choose: (("i8", 0, 100),) * 2,
    common_factor: (("i8", 1, 10**6),) * 2,
    digit_sum: (("i8", 0, 10**9),),
    hailstones: (("i8", 1, 300),),
    julia: (_REAL,) * 2,
    kepler: (_REAL,),
    zeller: (("i8", 1600, 2400), ("i8", 1, 13), ("i8", 1, 32)),
}


def arguments_of(function: Callable[..., Any], n: int) -> list[np.ndarray[Any, Any]]:
    rng = np.random.default_rng(0)
    return [rng.uniform(low, high, n).astype(dtype) for dtype, low, high in FUNCTIONS[function]]
