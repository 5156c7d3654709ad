"""Other libraries, each called as its own users would, on data already in its own arrays."""

import functools
import importlib
import importlib.util
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._cli.bench.measure import Array, Call

# Written with operators alone, so that each library can run or trace them.
JOBS: dict[str, Callable[[Any, Any], Any]] = {
    "a // b": lambda a, b: a // b,
    "a % b": lambda a, b: a % b,
    "divmod": lambda a, b: (a // b, a % b),
    "ceiling": lambda a, b: a // b + (a % b != 0),
    "a & b": lambda a, b: a & b,
    "hour": lambda a, b: a // 3600 % 24,
}


class Peer:
    """Each method gives None for a job or dtype that the library does not offer."""

    name: str

    def __init__(self, threads: int) -> None:
        self.library: Any = importlib.import_module(self.name)
        self.version = str(self.library.__version__)

    def elementwise(self, job: str, a: Array, b: Array | int) -> Call | None:
        return None

    def flip(self, x: Array, axes: tuple[int, ...]) -> Call | None:
        return None


class Torch(Peer):
    name = "torch"

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.library.set_num_threads(threads)

    def elementwise(self, job: str, a: Array, b: Array | int) -> Call | None:
        if a.dtype.kind == "u" and a.itemsize > 1:
            return None
        torch = self.library
        x, y = torch.from_numpy(a), b if isinstance(b, int) else torch.from_numpy(b)
        with_out = {
            "a // b": torch.floor_divide,
            "a % b": torch.remainder,
            "a & b": torch.bitwise_and,
        }
        if job in with_out:
            return functools.partial(with_out[job], x, y, out=torch.empty_like(x))
        return functools.partial(JOBS[job], x, y)

    def flip(self, x: Array, axes: tuple[int, ...]) -> Call | None:
        if x.dtype == np.uint16:
            return None
        return functools.partial(self.library.flip, self.library.from_numpy(x), axes)


class Jax(Peer):
    name = "jax"

    def __init__(self, threads: int) -> None:
        os.environ.update(JAX_PLATFORMS="cpu", JAX_ENABLE_X64="1", PJRT_NPROC=str(threads))
        super().__init__(threads)

    def _jitted(self, function: Callable[..., Any], *arrays: Array) -> Call:
        jax = self.library
        compiled, resident = jax.jit(function), jax.device_put(arrays)
        return lambda: jax.block_until_ready(compiled(*resident))

    def elementwise(self, job: str, a: Array, b: Array | int) -> Call | None:
        if isinstance(b, int):  # a literal, which the compiler gets to see
            return self._jitted(lambda x: JOBS[job](x, b), a)
        return self._jitted(JOBS[job], a, b)

    def flip(self, x: Array, axes: tuple[int, ...]) -> Call | None:
        return self._jitted(lambda x: self.library.numpy.flip(x, axes), x)


class Numba(Peer):
    name = "numba"

    def __init__(self, threads: int) -> None:
        os.environ["NUMBA_NUM_THREADS"] = str(threads)
        super().__init__(threads)
        self.target = "parallel" if threads > 1 else "cpu"

    def elementwise(self, job: str, a: Array, b: Array | int) -> Call | None:
        if job == "divmod":  # @vectorize has one output
            return None
        numba, out = self.library, np.empty_like(a)
        kind, function = numba.from_dtype(a.dtype), numba.njit(JOBS[job])
        if isinstance(b, int):  # a literal, which the compiler gets to see
            literal = a.dtype.type(b)
            unary = numba.vectorize([kind(kind)], target=self.target)(
                lambda x: function(x, literal)
            )
            return functools.partial(unary, a, out=out)
        binary = numba.vectorize([kind(kind, kind)], target=self.target)(JOBS[job])
        return functools.partial(binary, a, b, out=out)


class Numexpr(Peer):
    name = "numexpr"

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.library.set_num_threads(threads)

    def elementwise(self, job: str, a: Array, b: Array | int) -> Call | None:
        if job in ("divmod", "ceiling") or a.dtype not in (np.int32, np.int64):
            return None
        text = "a // 3600 % 24" if job == "hour" else job
        operands = {"a": a, "b": a.dtype.type(b) if isinstance(b, int) else b}
        return functools.partial(self.library.evaluate, text, operands, out=np.empty_like(a))


class Polars(Peer):
    name = "polars"

    def __init__(self, threads: int) -> None:
        os.environ["POLARS_MAX_THREADS"] = str(threads)
        super().__init__(threads)

    def elementwise(self, job: str, a: Array, b: Array | int) -> Call | None:
        if a.ndim > 1:
            return None
        series = self.library.Series
        return functools.partial(JOBS[job], series(a), b if isinstance(b, int) else series(b))


class OpenCV(Peer):
    name = "cv2"

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.library.setNumThreads(threads)

    def elementwise(self, job: str, a: Array, b: Array | int) -> Call | None:
        if job != "a & b" or a.dtype != np.uint8 or a.ndim == 1 or isinstance(b, int):
            return None
        return functools.partial(self.library.bitwise_and, a, b, np.empty_like(a))

    def flip(self, x: Array, axes: tuple[int, ...]) -> Call | None:
        cv2, out = self.library, np.empty_like(x)
        codes: dict[tuple[int, ...], int] = {(0,): 0, (1,): 1, (0, 1): -1}
        if x.ndim == 1 and x.dtype in (np.uint8, np.uint16, np.float32, np.float64):
            return lambda: cv2.flip(x[None], 1, out[None])[0]
        if x.ndim > 1 and axes in codes:
            return functools.partial(cv2.flip, x, codes[axes], out)
        if axes == (2,) and x.shape[2] == 3:
            return functools.partial(cv2.cvtColor, x, cv2.COLOR_RGB2BGR, out)
        return None


def load(threads: int) -> list[Peer]:
    kinds = (Torch, Jax, Numba, Numexpr, Polars, OpenCV)
    return [kind(threads) for kind in kinds if importlib.util.find_spec(kind.name)]
