"""NumPy's own ufuncs, patched against unpatched, over the calls where a cliff could hide."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

import ufuncs
from ufuncs._cli.bench.cases import noise, operands
from ufuncs._cli.bench.measure import Array, Case, Race, Within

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


def _at(f: np.ufunc, a: Array, b: Array, out: Array) -> Array:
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


@contextmanager
def _quietly(patched: bool) -> Iterator[None]:
    with np.errstate(all="ignore"), ufuncs.patch_numpy():
        if not patched:
            ufuncs.restore_numpy()
        yield


def _race(ufunc: np.ufunc, dtype: str, call: Callable[..., Any], length: int | None) -> Race:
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
    return Race(
        Within(partial(_quietly, True), run), {"numpy": Within(partial(_quietly, False), run)}
    )


def cases() -> Iterator[Case]:
    calls: list[tuple[str, int | None]] = [*itertools.product(BY_ROWS, ROW_LENGTHS)]
    calls += [(name, None) for name in FLAT]
    for title, (ufunc, dtypes) in SWEPT.items():
        for dtype, (name, length) in itertools.product(dtypes, calls):
            if np.dtype(dtype).kind != "m" or name in _FOR_TIMES:
                row = f"{name}; {dtype}" + (f"; length {length}" if length else "")
                call = (BY_ROWS | FLAT)[name]
                yield Case(
                    f"patched sweep, {title}", row, partial(_race, ufunc, dtype, call, length)
                )
