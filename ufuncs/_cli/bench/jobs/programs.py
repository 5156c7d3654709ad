"""Whole programs, to have `fuse` on their entry point. Never edit a body to suit it.

Each makes its own state from a seed. They are model-written, in the shapes that people's have.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ufuncs._cli.bench.measure import Ndarray

PROGRAMS: dict[str, Callable[[int], Any]] = {}  # each takes about how many elements an array has


def program(func: Callable[[int], Any]) -> Callable[[int], Any]:
    PROGRAMS[func.__name__] = func
    return func


def _pattern(*shape: int) -> Ndarray:
    """Between 0 and 1, and cheaper than random numbers."""
    return (np.arange(np.prod(shape)) * 40503 % 65521 / 65521).reshape(shape)


class Reactor:
    feed, kill = 0.037, 0.06

    def __init__(self, side: int) -> None:
        self.u, self.v = np.ones((side, side)), _pattern(side, side) / 4

    def spread(self, z: Ndarray) -> Any:
        return np.roll(z, 1, 0) + np.roll(z, -1, 0) + np.roll(z, 1, 1) + np.roll(z, -1, 1) - 4 * z

    def step(self) -> None:
        reaction = self.u * self.v * self.v
        self.u += 0.16 * self.spread(self.u) - reaction + self.feed * (1 - self.u)
        self.v += 0.08 * self.spread(self.v) + reaction - (self.feed + self.kill) * self.v


@program
def gray_scott(n: int) -> Any:
    reactor = Reactor(int(n**0.5))
    for _ in range(15):
        reactor.step()
    return reactor.u, reactor.v


@program
def poisson(n: int) -> Any:
    source = _pattern(*[int(n**0.5)] * 2)
    p = np.zeros_like(source)
    for _ in range(25):
        old = p.copy()
        around = old[1:-1, 2:] + old[1:-1, :-2] + old[2:, 1:-1] + old[:-2, 1:-1]
        p[1:-1, 1:-1] = (around - source[1:-1, 1:-1]) / 4
        p[:, 0], p[:, -1] = p[:, 1], 0
        if np.sqrt(np.sum((p - old) ** 2) / np.sum(p**2)) < 1e-9:
            break
    return p


@program
def k_means(n: int) -> Any:
    points = _pattern(n // 64, 16)
    centres = points[:8].copy()
    for _ in range(6):
        labels = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        centres = np.array([points[labels == k].mean(axis=0) for k in range(8)])
    return centres, labels


@program
def gravity(n: int) -> Any:
    position = _pattern(int(n**0.5), 3)
    velocity, mass = np.zeros_like(position), 1 + _pattern(len(position))
    for _ in range(4):
        apart = position[None] - position[:, None]
        cubes = (np.sum(apart**2, axis=-1) + 0.01) ** -1.5
        velocity += 1e-3 * np.sum(apart * (mass * cubes)[..., None], axis=1)
        position += 1e-3 * velocity
    return position


@program
def mandelbrot(n: int) -> Any:
    cx, cy = np.meshgrid(np.linspace(-2, 1, int(n**0.5)), np.linspace(-1, 1, int(n**0.5)))
    x, y, count = np.zeros_like(cx), np.zeros_like(cx), np.zeros(cx.shape, np.int32)
    for _ in range(25):
        inside = x * x + y * y < 4
        x, y = np.where(inside, x * x - y * y + cx, x), np.where(inside, 2 * x * y + cy, y)
        count += inside
    return count


@program
def logistic_regression(n: int) -> Any:
    features = _pattern(n // 2, 6) - 0.5
    truth, weights, losses = features[:, 0] > features[:, 3], np.zeros(6), []
    for _ in range(10):
        p = np.clip(1 / (1 + np.exp(-features @ weights)), 1e-9, 1 - 1e-9)
        losses.append(-np.mean(truth * np.log(p) + (1 - truth) * np.log(1 - p)))
        weights -= (p - truth) @ features / len(p)
    return weights, np.array(losses)


@program
def ising(n: int) -> Any:
    side, rng = int(n**0.5) // 2 * 2, np.random.default_rng(0)
    spins = np.where(_pattern(side, side) < 0.5, 1, -1)
    is_black = np.add.outer(np.arange(side), np.arange(side)) % 2 == 0
    for sweep in range(10):
        field = sum(np.roll(spins, shift, axis) for shift in (1, -1) for axis in (0, 1))
        flips = rng.random(spins.shape) < np.exp(-0.88 * spins * field)
        spins[flips & (is_black if sweep % 2 else ~is_black)] *= -1
    return spins


@dataclass
class Vector:
    x: Any
    y: Any
    z: Any

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor: Any) -> "Vector":
        return Vector(self.x * factor, self.y * factor, self.z * factor)

    def dot(self, other: "Vector") -> Any:
        return self.x * other.x + self.y * other.y + self.z * other.z


@program
def ray_tracer(n: int) -> Any:
    rays = Vector(_pattern(n) - 0.5, np.linspace(-0.5, 0.5, n), np.ones(n))
    rays *= 1 / np.sqrt(rays.dot(rays))
    nearest, shade = np.full(n, np.inf), np.zeros(n)
    for k in range(6):
        centre = Vector(k - 2.5, 0.2 * k - 0.5, 6.0)
        along = rays.dot(centre)
        gap = along**2 - centre.dot(centre) + 0.6
        distance = along - np.sqrt(np.maximum(gap, 0))
        hit = (gap > 0) & (distance < nearest)
        light = np.maximum((rays * distance - centre).dot(Vector(0.6, 0.6, -0.5)), 0.05)
        nearest, shade = np.where(hit, distance, nearest), np.where(hit, light, shade)
    return (255 * np.clip(shade, 0, 1)).astype(np.uint8)


@program
def value_noise(n: int) -> Any:
    def corner(i: Ndarray, j: Ndarray) -> Any:
        h = (i * 374761393 + j * 668265263) & 0xFFFFFFFF
        return ((h ^ (h >> 13)) * 1274126177 & 0xFFFF) / 65535

    y, x = np.mgrid[: int(n**0.5), : int(n**0.5)] / 64
    total = np.zeros(x.shape)
    for octave in range(4):
        i, j = (np.floor(own * 2**octave).astype(int) for own in (x, y))
        u, v = (t * t * (3 - 2 * t) for t in (x * 2**octave - i, y * 2**octave - j))
        low = corner(i, j) * (1 - u) + corner(i + 1, j) * u
        high = corner(i, j + 1) * (1 - u) + corner(i + 1, j + 1) * u
        total += (low * (1 - v) + high * v) / 2**octave
    return total


@program
def epidemic(n: int) -> Any:
    def rates(state: dict[str, Any]) -> dict[str, Any]:
        infected = contact * state["s"] * state["i"]
        return {"s": -infected, "i": infected - 0.1 * state["i"], "r": 0.1 * state["i"]}

    contact = 0.15 + 0.3 * _pattern(n // 4)
    shares = {"s": 0.99, "i": 0.01, "r": 0}
    state = {name: np.full(n // 4, share) for name, share in shares.items()}
    peak = np.zeros(n // 4)
    for _ in range(30):
        half = {name: state[name] + 0.5 * rate for name, rate in rates(state).items()}
        state = {name: state[name] + rate for name, rate in rates(half).items()}
        np.maximum(peak, state["i"], out=peak)
    return peak, state["r"]
