"""What the benchmark times. Unless a row says otherwise, every contender is given `out=`."""

import importlib
import importlib.util
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import ufuncs
from ufuncs._cli.bench.measure import SPOILED, Action, Case, Ndarray, Race, Within
from ufuncs._cli.bench.peers import JOBS, Peer
from ufuncs._elementwise import UFUNCS

CACHED, LARGE = 65_536, 16_000_000
SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = [f"u{dtype}" for dtype in SIGNED]


def numpy_ceiling(a: Ndarray, b: Ndarray, out: tuple[Ndarray]) -> Any:
    quotient, remainder = np.divmod(a, b)
    return np.add(quotient, remainder != 0, out=out)


TITLES = {
    "floor_divide": "a // b",
    "remainder": "a % b",
    "divmod": "divmod",
    "ceil_divide": "ceiling",
    "bitwise_and": "a & b",
}
# Our ufunc and NumPy's way, by title.
OPERATIONS: dict[str, tuple[np.ufunc, Callable[..., Any]]] = {
    TITLES[operation.name]: (ufunc, operation.twin or numpy_ceiling)
    for operation, ufunc in UFUNCS.items()
}


def noise(dtype: str, shape: int | tuple[int, ...], seed: int = 0) -> Ndarray:
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    words = np.random.default_rng(seed).bit_generator.random_raw(size // 8 + 1)
    data = words.view(np.uint8)[:size]
    if np.dtype(dtype).kind in "bfc":
        data &= 1 if dtype == "bool" else 0x3F  # no NaN
    return data.view(dtype).reshape(shape)


def operands(
    dtype: str, n: int | tuple[int, ...], values: str = "non-negative"
) -> tuple[Ndarray, Ndarray]:
    """Uniform dividends, and divisors of every bit length that are never 0 or -1."""
    a, b = noise(dtype, n), noise(dtype, n, 1)
    if dtype == "bool":
        return a, b
    bits = 8 * a.itemsize
    if values == "non-negative":
        bits = min(bits, 32) - (dtype != "uint8" and dtype != "uint16" and dtype != "uint32")
        a &= 2**bits - 1
        b &= 2**bits - 1
    b >>= (noise("uint8", n, 2) % (bits - 2)).view(np.int8).astype(dtype)
    b[(b == 0) | (b == ~np.zeros((), dtype))] = 7
    return a, b


def offered(calls: dict[str, Action | None]) -> dict[str, Action]:
    return {name: call for name, call in calls.items() if call is not None}


def elementwise(
    peers: list[Peer],
    job: str,
    dtype: str,
    values: str = "non-negative",
    scalar: int | None = None,
    n: int | tuple[int, ...] = CACHED,
) -> Race:
    ours, numpys = OPERATIONS[job]
    a, b = operands(dtype, n, values)
    second = b if scalar is None else scalar
    out = tuple(np.empty_like(a) for _ in range(ours.nout))
    rivals = {"numpy": partial(numpys, a, second, out=out)}
    yardsticks = {"copy": partial(np.copyto, out[0], a)} if peers else {}
    if n == LARGE and job != "a & b":
        yardsticks["np.add"] = partial(np.add, a, second, out=out[0])
    elif scalar is None and job in ("a % b", "divmod", "ceiling"):
        yardsticks["our a // b"] = partial(ufuncs.floor_div_int, a, b, out=out[0])
    others = offered({peer.name: peer.elementwise(job, a, second) for peer in peers})
    return Race(partial(ours, a, second, out=out), {**rivals, **others}, yardsticks)


def division(quick: bool, peers: list[Peer]) -> Iterator[Case]:
    race = partial(elementwise, peers)
    kinds = [*itertools.product(SIGNED, ("mixed signs", "non-negative"))]
    kinds += [*itertools.product(UNSIGNED, ["non-negative"]), ("uint64", "full range")]
    for job in ("a // b", "a % b", "divmod", "ceiling"):
        for dtype, values in kinds:
            if job == "a // b" or (dtype in SIGNED and (values == "mixed signs" or not quick)):
                yield Case(
                    f"{job}, 65,536 elements",
                    f"{dtype}, {values}",
                    partial(race, job, dtype, values),
                )
    for job in ("a // b", "a % b"):
        for dtype, values in kinds:
            if values != "mixed signs" or (dtype == "int64" and not quick):
                group = f"{job.replace('b', '7')}, 65,536 elements"
                yield Case(group, f"{dtype}, {values}", partial(race, job, dtype, values, 7))
    # NumPy multiplies too, so our lead is narrow. The two divisors take different kernels.
    for divisor, n in () if quick else itertools.product((11, 7), (2_000, 60_013, 65_000)):
        prepare = partial(race, "a // b", "uint32", scalar=divisor, n=n)
        yield Case("uint32 by a scalar", f"a // {divisor}, {n:,} elements", prepare)


def both(job: str, call: Callable[..., Any], dtype: str, n: int | tuple[int, ...] = CACHED) -> Race:
    """The same `call(ufunc, a, b, out)` with our ufunc and with NumPy's."""
    a, b = operands(dtype, n)
    out = np.full_like(a, SPOILED)
    ours, numpys = (partial(call, ufunc, a, b, out) for ufunc in OPERATIONS[job])
    return Race(ours, {"numpy": numpys})


def and_reduction(dtype: str) -> Race:
    a = noise(dtype, CACHED) | np.ones((), dtype)  # never reaches zero, so all of it is read
    return Race(partial(ufuncs.bitwise_and.reduce, a), {"numpy": partial(np.bitwise_and.reduce, a)})


def and_of_placed(dtype: str, apart: int) -> Race:
    """Each operand starts `apart` bytes further into a page than the one before."""
    page, size = 4096, CACHED * np.dtype(dtype).itemsize
    memory = noise("uint8", 3 * (size + apart) + page)
    starts = (-memory.ctypes.data % page + i * (size + apart) for i in range(3))
    placed = [memory[start : start + size].view(dtype) for start in starts]
    return Race(partial(ufuncs.bitwise_and, *placed), {"numpy": partial(np.bitwise_and, *placed)})


def ands(quick: bool, peers: list[Peer]) -> Iterator[Case]:
    group, race = "a & b, 65,536 elements", partial(elementwise, peers, "a & b")
    for dtype in ("uint8", "int32", "int64", "bool"):
        scalar = True if dtype == "bool" else 15
        yield Case(group, f"{dtype}, a & b", partial(race, dtype))
        yield Case(group, f"{dtype}, a & {scalar}", partial(race, dtype, scalar=scalar))
        yield Case(group, f"{dtype}, reduce", partial(and_reduction, dtype))
    for dtype, apart in () if quick else itertools.product(("uint8", "int32"), (0, 1024, 2048)):
        name = f"{dtype}, aligned, {apart:,} bytes apart modulo 4,096"
        yield Case(group, name, partial(and_of_placed, dtype, apart))


def at(ufunc: np.ufunc, a: Ndarray, b: Ndarray, out: Ndarray) -> Ndarray:
    out[...] = a
    ufunc.at(out, b % 4096, a.dtype.type(3))
    return out


RANDOM_HALF = noise("bool", CACHED, 3)

# Each row: the shape of a, b and out, and a call on them.
AWKWARD: dict[str, tuple[int | tuple[int, ...], Callable[..., Any]]] = {
    **{f"{n} elements": (n, lambda f, a, b, out: f(a, b, out=out)) for n in (3, 8, 20, 100)},
    "20 elements, scalar": (20, lambda f, a, b, out: f(a, 7, out=out)),
    "a[::2], scalar": (2 * CACHED, lambda f, a, b, out: f(a[::2], 7, out=out[:CACHED])),
    "a[::16], scalar": (CACHED, lambda f, a, b, out: f(a[::16], 7, out=out[::16])),
    "negative strides": (CACHED, lambda f, a, b, out: f(a[::-1], b, out=out)),
    "(N,M) with (N,1)": ((256, 256), lambda f, a, b, out: f(a, b[:, :1], out=out)),
    "(N,3) with (3,)": ((21845, 3), lambda f, a, b, out: f(a, b[0], out=out)),
    "Fortran with C order": ((250, 250), lambda f, a, b, out: f(a.T, b, out=out)),
    "cast to int64": (CACHED, lambda f, a, b, out: f(a, b, dtype=np.int64)),
    "where=": (CACHED, lambda f, a, b, out: f(a, b, where=RANDOM_HALF, out=out)),
    "reduce (N,3), axis 0": ((21845, 3), lambda f, a, b, out: f.reduce(b, 0)),
    "reduce (N,3), axis 1": ((21845, 3), lambda f, a, b, out: f.reduce(b, 1)),
    "reduce (N,M), axis 0": ((256, 256), lambda f, a, b, out: f.reduce(b, 0)),
    "reduce (N,M), axis 1": ((256, 256), lambda f, a, b, out: f.reduce(b, 1)),
    "accumulate": (CACHED, lambda f, a, b, out: f.accumulate(b, out=out)),
    "at": (4096, at),
}


def awkward(quick: bool) -> Iterator[Case]:
    tried = [("a // b", "int32"), ("a & b", "uint8")]
    tried += [] if quick else [("a // b", "int64"), ("a % b", "int16"), ("a & b", "int64")]
    for (job, dtype), (name, (shape, call)) in itertools.product(tried, AWKWARD.items()):
        if name != "at" or np.dtype(dtype).itemsize > 1:
            yield Case(
                f"awkward calls, {job}, {dtype}", name, partial(both, job, call, dtype, shape)
            )


def flipped(
    peers: list[Peer], dtype: str, shape: tuple[int, ...], axes: tuple[int, ...], way: str = "flip"
) -> Race:
    x = noise(dtype, shape)
    out = np.empty_like(x)

    def with_numpy() -> Ndarray:
        np.copyto(out, np.flip(x, axes))
        return out

    if way == "new array":
        return Race(lambda: ufuncs.flip(x, axes), {"numpy": lambda: np.flip(x, axes).copy()})
    ours = (
        partial(ufuncs.flip, x, axes, out=out) if way == "flip" else partial(ufuncs.reverse, x, out)
    )
    others = offered({peer.name: peer.flip(x, axes) for peer in peers})
    return Race(ours, {"numpy": with_numpy, **others}, {"copy": partial(np.copyto, out, x)})


def flips(quick: bool, peers: list[Peer]) -> Iterator[Case]:
    race = partial(flipped, peers)
    for megabytes in [1] if quick else [1, 64]:
        for dtype in ("uint8", "uint16", "float32", "float64", "complex128"):
            n = megabytes * 2**20 // np.dtype(dtype).itemsize
            yield Case("flip, 1-D", f"{dtype}, {megabytes} MB", partial(race, dtype, (n,), (0,)))
    for dtype, channels in itertools.product(
        ["uint8"] if quick else ["uint8", "float32"], (1, 3, 4)
    ):
        shape = (1080, 1920, channels) if channels > 1 else (1080, 1920)
        for count in range(1, len(shape) + 1):
            for axes in itertools.combinations(range(len(shape)), count):
                name = f"{dtype} x {channels}, axes {axes}"
                yield Case("flip, 1080p", name, partial(race, dtype, shape, axes))
    for axis in [] if quick else range(3):
        yield Case(
            "flip, 4K", f"uint8 x 3, axis {axis}", partial(race, "uint8", (2160, 3840, 3), (axis,))
        )
    for dtype in ("uint8", "float32"):
        yield Case(
            "reverse", f"{dtype}, 1080 x 1920", partial(race, dtype, (1080, 1920), (1,), "reverse")
        )
    for n, axis in itertools.product((4, 64, 512), (0, 1)):
        fresh = partial(race, "float64", (n, n), (axis,), "new array")
        yield Case("flip into a new array", f"float64, {n} x {n}, axis {axis}", fresh)


def large(peers: list[Peer]) -> Iterator[Case]:
    group, race = "16M elements", partial(elementwise, peers, n=LARGE)
    for dtype, values in (
        ("int32", "mixed signs"),
        ("int64", "non-negative"),
        ("int64", "mixed signs"),
    ):
        yield Case(group, f"a // b, {dtype}, {values}", partial(race, "a // b", dtype, values))
    yield Case(group, "a % 7, int64", partial(race, "a % b", "int64", scalar=7))
    yield Case(group, "a & b, int32", partial(race, "a & b", "int32"))
    for name, shape in (("1080p", (1080, 1920, 3)), ("4K", (2160, 3840, 3))):
        yield Case("a & b, images", f"uint8 x 3, {name}", partial(race, "a & b", "uint8", n=shape))


def hour(t: Any) -> Any:
    return t // 3600 % 24


def fused(peers: list[Peer], n: int) -> Race:
    t = operands("int64", n)[0]
    out = np.empty_like(t)
    rivals = {"numpy": lambda: np.remainder(np.floor_divide(t, 3600, out=out), 24, out=out)}
    if n == CACHED:
        rivals["frompyfunc"] = partial(np.frompyfunc(hour, 1, 1), t)
    others = offered({peer.name: peer.elementwise("hour", t, 0) for peer in peers})
    return Race(partial(ufuncs.compose(hour), t, out=out), {**rivals, **others})


def fused_into_new_array() -> Race:
    t = operands("int64", LARGE)[0]
    return Race(partial(ufuncs.compose(hour), t), {"numpy": partial(hour, t)})


def composed(quick: bool, peers: list[Peer]) -> Iterator[Case]:
    group = "compose: t // 3600 % 24, int64"
    yield Case(group, "65,536 elements", partial(fused, peers, CACHED))
    if not quick:
        yield Case(group, "16M elements", partial(fused, peers, LARGE))
        yield Case(group, "16M elements, new array", fused_into_new_array)


def patched(job: str, scalar: int | None, library: str) -> Race:
    a, b = operands("int64", 1_000_000)
    wrap = importlib.import_module("pandas").Series if library == "pandas" else np.asarray
    x, y = wrap(a), scalar or wrap(b)
    unedited = partial(JOBS[job], x, y)
    direct = {"our ufunc": partial(OPERATIONS[job][0], x, y)} if library == "numpy" else {}
    return Race(Within(ufuncs.patch_numpy, unedited), {"unpatched": unedited, **direct})


def patching() -> Iterator[Case]:
    for library in filter(importlib.util.find_spec, ("numpy", "pandas")):
        group = "patched operators, 1M int64, new array"
        yield Case(group, f"{library}, a % 7", partial(patched, "a % b", 7, library))
        yield Case(group, f"{library}, a // b", partial(patched, "a // b", None, library))


def cases(quick: bool, peers: list[Peer]) -> Iterator[Case]:
    yield from division(quick, peers)
    yield from ands(quick, peers)
    yield from flips(quick, peers)
    yield from awkward(quick)
    yield from composed(quick, peers)
    yield from patching()
    if not quick:
        yield from large(peers)
