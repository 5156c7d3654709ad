"""NumPy's own ufuncs, patched against unpatched, over the calls where a cliff could hide.

It varies the layout of a call, the values in it, and where its arrays lie in memory.
"""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias

import numpy as np

import ufuncs
from ufuncs._cli.bench.cases import noise, operands
from ufuncs._cli.bench.measure import Action, Case, Ndarray, Race, Within

SIZE = 12_000
ROW_LENGTHS = (1, 3, 8, 12, 20, 48, 64, 100, 300)
SWEPT = {
    "a // b": (np.floor_divide, ("uint8", "int16", "uint32", "int64", "float32", "m8[s]")),
    "a % b": (np.remainder, ("int8", "uint16", "int32", "uint64", "float64")),
    "a & b": (np.bitwise_and, ("bool", "uint8", "int32", "int64")),
}
HALF = noise("bool", SIZE, 3)

# Calls on arrays of shape (rows, length + 1), whose first `length` columns are used.
BY_ROWS: dict[str, Callable[..., Any]] = {
    "rows": lambda f, a, b, out: f(a, b, out=out),
    "rows by a scalar": lambda f, a, b, out: f(a, b[0, 0], out=out),
    "reduce, axis 0": lambda f, a, b, out: f.reduce(b, 0),
    "reduce, axis 1": lambda f, a, b, out: f.reduce(b, 1),
    "reduceat": lambda f, a, b, out: f.reduceat(b.base, np.arange(0, SIZE, b.shape[1])),
}


def _at(f: np.ufunc, a: Ndarray, b: Ndarray, out: Ndarray) -> Ndarray:
    f.at(out, HALF.nonzero()[0], b[HALF])
    return out


# Calls on 1-D arrays. `out` starts each as a copy of `a`.
FLAT: dict[str, Callable[..., Any]] = {
    "contiguous": lambda f, a, b, out: f(a, b, out=out),
    "by a scalar": lambda f, a, b, out: f(a, b[0], out=out),
    "of a scalar": lambda f, a, b, out: f(a[0], b, out=out),
    **{
        f"step {n}": lambda f, a, b, out, n=n: f(a[::n], b[::n], out=out[: a[::n].size])
        for n in (2, 3, 16, -1)
    },
    "step 2 by a scalar, into step 2": lambda f, a, b, out: f(a[::2], b[0], out=out[::2]),
    "in place": lambda f, a, b, out: f(out, b, out=out),
    "input ahead of out": lambda f, a, b, out: f(out[1:], b[1:], out=out[:-1]),
    "input behind out": lambda f, a, b, out: f(out[:-1], b[1:], out=out[1:]),
    "accumulate": lambda f, a, b, out: f.accumulate(b, out=out),
    "where=": lambda f, a, b, out: f(a, b, where=HALF, out=out),
    "at": _at,
    "outer": lambda f, a, b, out: f.outer(a[:100], b[:100]),
}
# A quotient of timedeltas is an integer, so it cannot be fed back.
_FOR_TIMES = {
    "rows",
    "rows by a scalar",
    "contiguous",
    "by a scalar",
    "of a scalar",
    "where=",
    "outer",
}

# What replaces a share of the dividends and of the divisors, given the limits of their dtype.
_Odd: TypeAlias = Callable[[Any], tuple[Any, Any]]
ODD_FLOATS: dict[str, _Odd] = {
    "zero divisors": lambda limits: (None, 0),
    "infinite dividends": lambda limits: (np.inf, None),
    "infinite divisors": lambda limits: (None, -np.inf),
    "NaN": lambda limits: (np.nan, None),
    "subnormal dividends": lambda limits: (limits.tiny / 3, None),
    "subnormal divisors": lambda limits: (limits.tiny * 100, limits.tiny / 3),
    "huge quotients": lambda limits: (1000.1 / limits.eps, 3.3),
    "extreme values": lambda limits: (limits.max, limits.max / 7),
}
ODD_INTEGERS: dict[str, _Odd] = {
    "zero divisors": lambda limits: (None, 0),
    "extreme values": lambda limits: (limits.min, -1),
}
SHARES = (0.01, 0.1, 0.5, 0.9, 1)

LINE = 64
# How far into a cache line the two inputs and the output start. NumPy's own arrays start at any
# multiple of 16.
OFFSETS = {"aligned": (0, 0, 0), "misaligned alike": (16, 16, 16), "misaligned apart": (16, 32, 48)}
BYTES = {"8 KB": 2**13, "64 KB": 2**16, "256 KB": 2**18, "4 MB": 2**22, "32 MB": 2**25}

_Row: TypeAlias = tuple[str, Callable[[], Race]]


@contextmanager
def _quietly(patched: bool) -> Iterator[None]:
    with np.errstate(all="ignore"), ufuncs.patch_numpy():
        if not patched:
            ufuncs.restore_numpy()
        yield


def _patched_or_not(call: Action) -> Race:
    return Race(
        Within(partial(_quietly, True), call), {"numpy": Within(partial(_quietly, False), call)}
    )


def _with_layout(ufunc: np.ufunc, dtype: str, call: Callable[..., Any], length: int | None) -> Race:
    size = SIZE // length * (length + 1) if length else SIZE
    is_integer = np.dtype(dtype).kind in "biu"
    a, b = (x.astype(dtype) for x in operands(dtype if is_integer else "int16", size))
    if ufunc is np.bitwise_and:
        b |= np.ones((), dtype)  # so that no reduction can stop early
    start = a.astype(ufunc(a[:0], b[:0]).dtype)
    out = start.copy()

    def flat() -> Any:
        out[...] = start
        return call(ufunc, a, b, out)

    run: Callable[[], Any] = flat
    if length:
        run = partial(call, ufunc, *(x.reshape(-1, length + 1)[:, :length] for x in (a, b, out)))
    return _patched_or_not(run)


def _with_values(ufunc: np.ufunc, dtype: str, kind: str, share: float) -> Race:
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        a, b = rng.uniform(-10_000, 10_000, SIZE).astype(dtype), rng.uniform(1, 100, SIZE)
        b = b.astype(dtype)
        dividend, divisor = ODD_FLOATS[kind](np.finfo(dtype))
    else:
        a, b = operands(dtype, SIZE)
        dividend, divisor = ODD_INTEGERS[kind](np.iinfo(dtype))
    chosen = rng.random(SIZE) < share
    for operand, value in ((a, dividend), (b, divisor)):
        if value is not None:
            operand[chosen] = value
    return _patched_or_not(partial(ufunc, a, b, out=np.empty_like(a)))


def _placed(values: Ndarray, offset: int) -> Ndarray:
    """A copy that starts `offset` bytes into a cache line."""
    memory = np.empty(values.nbytes + 2 * LINE, np.uint8)
    start = -memory.ctypes.data % LINE + offset
    copy = memory[start : start + values.nbytes].view(values.dtype)
    copy[...] = values
    return copy


def _with_alignment(ufunc: np.ufunc, dtype: str, offsets: tuple[int, ...], nbytes: int) -> Race:
    a, b = operands(dtype, nbytes // np.dtype(dtype).itemsize)
    a, b, out = map(_placed, (a, b, a), offsets)
    return _patched_or_not(partial(ufunc, a, b, out=out))


def _layouts(ufunc: np.ufunc, dtypes: tuple[str, ...]) -> Iterator[_Row]:
    calls: list[tuple[str, int | None]] = [*itertools.product(BY_ROWS, ROW_LENGTHS)]
    calls += [(name, None) for name in FLAT]
    for dtype, (name, length) in itertools.product(dtypes, calls):
        if np.dtype(dtype).kind != "m" or name in _FOR_TIMES:
            row = f"{name}; {dtype}" + (f"; length {length}" if length else "")
            yield row, partial(_with_layout, ufunc, dtype, (BY_ROWS | FLAT)[name], length)


def _values(ufunc: np.ufunc) -> Iterator[_Row]:
    for dtypes, kinds in ((("float32", "float64"), ODD_FLOATS), (("int16", "int64"), ODD_INTEGERS)):
        for dtype, kind, share in itertools.product(dtypes, kinds, SHARES):
            yield f"{kind}; {dtype}; {share:.0%}", partial(_with_values, ufunc, dtype, kind, share)


def _alignments(ufunc: np.ufunc) -> Iterator[_Row]:
    """Division is bound by arithmetic, so it takes only the sizes that fit a cache."""
    sizes = list(BYTES) if ufunc is np.bitwise_and else list(BYTES)[:2]
    for dtype, name, size in itertools.product(("uint8", "int32"), OFFSETS, sizes):
        race = partial(_with_alignment, ufunc, dtype, OFFSETS[name], BYTES[size])
        yield f"{name}; {dtype}; {size}", race


def cases() -> Iterator[Case]:
    for title, (ufunc, dtypes) in SWEPT.items():
        values = () if ufunc is np.bitwise_and else _values(ufunc)
        for name, race in (*_layouts(ufunc, dtypes), *values, *_alignments(ufunc)):
            yield Case(f"patched sweep, {title}", name, race)
