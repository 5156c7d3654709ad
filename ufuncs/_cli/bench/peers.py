"""Other libraries, each called as its own users would, on data already in its own arrays."""

import functools
import importlib
import importlib.util
import os
import types
from collections.abc import Callable
from typing import Any

import numpy as np

import ufuncs
from ufuncs._cli.bench.jobs import loops, rewrites
from ufuncs._cli.bench.measure import Action, Ndarray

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
    compiles = False  # if so, what `whole_job` gives compiles at its first call

    def __init__(self, threads: int) -> None:
        self.library: Any = importlib.import_module(self.name)
        self.facts = {self.name: str(self.library.__version__)}  # for the report's heading

    def warm_up(self) -> None:
        """Starts the compiler, so that no job's first call pays for that."""

    def whole_job(self, func: Callable[..., Any], args: tuple[Any, ...]) -> Action | None:
        return None

    def elementwise(self, job: str, a: Ndarray, b: Ndarray | int) -> Action | None:
        return None

    def vectorized(self, function: Callable[..., Any], args: list[Ndarray]) -> Any:
        """Its ufunc for a function of numbers."""
        return None

    def flip(self, x: Ndarray, axes: tuple[int, ...]) -> Action | None:
        return None

    def transposed(
        self, recipe: str, x: Ndarray, order: tuple[int, ...], axis: int
    ) -> Action | None:
        """`x` with its axes in this order and one of them flipped, in C order."""
        return None


class Torch(Peer):
    name = "torch"

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.library.set_num_threads(threads)

    def elementwise(self, job: str, a: Ndarray, b: Ndarray | int) -> Action | None:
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

    def flip(self, x: Ndarray, axes: tuple[int, ...]) -> Action | None:
        if x.dtype == np.uint16:
            return None
        return functools.partial(self.library.flip, self.library.from_numpy(x), axes)

    def transposed(
        self, recipe: str, x: Ndarray, order: tuple[int, ...], axis: int
    ) -> Action | None:
        if x.dtype == np.uint16:
            return None
        view = self.library.from_numpy(x).permute(order)
        return lambda: view.flip(axis).contiguous()


class Jax(Peer):
    name = "jax"
    compiles = True

    def __init__(self, threads: int) -> None:
        os.environ.update(JAX_PLATFORMS="cpu", JAX_ENABLE_X64="1", PJRT_NPROC=str(threads))
        super().__init__(threads)

    def _jitted(self, function: Callable[..., Any], *arrays: Ndarray) -> Action:
        jax = self.library
        compiled, resident = jax.jit(function), jax.device_put(arrays)
        return lambda: jax.block_until_ready(compiled(*resident))

    def warm_up(self) -> None:
        self._jitted(lambda x: x + 1, np.arange(3))()

    def whole_job(self, func: Callable[..., Any], args: tuple[Any, ...]) -> Action | None:
        names = func.__globals__ | {"np": self.library.numpy}
        with_jnp = types.FunctionType(func.__code__, names, argdefs=func.__defaults__)
        arrays = [arg for arg in args if isinstance(arg, np.ndarray)]

        def with_constants(*traced: Any) -> Any:  # in every job, they follow the arrays
            return with_jnp(*traced, *args[len(arrays) :])

        try:
            # Through another function, or the first call would find this trace in a cache.
            self.library.eval_shape(lambda *traced: with_constants(*traced), *arrays)
        except (TypeError, AttributeError):  # it has no dates, and no writes to an array
            return None
        return self._jitted(with_constants, *arrays)

    def elementwise(self, job: str, a: Ndarray, b: Ndarray | int) -> Action | None:
        if isinstance(b, int):  # a literal, which the compiler gets to see
            return self._jitted(lambda x: JOBS[job](x, b), a)
        return self._jitted(JOBS[job], a, b)

    def flip(self, x: Ndarray, axes: tuple[int, ...]) -> Action | None:
        return self._jitted(lambda x: self.library.numpy.flip(x, axes), x)


class Numba(Peer):
    name = "numba"
    compiles = True

    def __init__(self, threads: int) -> None:
        os.environ["NUMBA_NUM_THREADS"] = str(threads)
        cpu = ufuncs.show_config("dicts")["cpu"]
        if cpu["target"] == "avx2" and "avx512" in cpu["supported"]:
            # The desktop Skylake stops at AVX2. With no list of features, the host's are added.
            os.environ.update(NUMBA_CPU_NAME="skylake", NUMBA_CPU_FEATURES="")
        super().__init__(threads)
        self.target = "parallel" if threads > 1 else "cpu"
        self.library.extending.register_jitable(loops.floor_div)
        if (self.library.config.CPU_NAME, self.library.config.CPU_FEATURES) == ("skylake", ""):
            self.facts["numba held to"] = "avx2"

    def warm_up(self) -> None:
        self.library.njit(lambda x: x.ravel()[0] + 1)(np.arange(3))

    def whole_job(self, func: Callable[..., Any], args: tuple[Any, ...]) -> Action | None:
        if self.target == "parallel":  # the loops are written for one thread
            return None
        loop = self.library.njit(getattr(loops, func.__name__), error_model="numpy")
        arrays = [arg for arg in args if isinstance(arg, np.ndarray)]
        model = func(*args)
        layouts = [(x.shape, x.dtype) for x in (model if isinstance(model, tuple) else [model])]

        def call() -> tuple[Ndarray, ...]:
            # NumPy asks for huge pages, and Numba's own allocator does not.
            results = tuple([np.empty(shape, dtype) for shape, dtype in layouts])
            loop(*arrays, *results)
            return results

        return call

    def elementwise(self, job: str, a: Ndarray, b: Ndarray | int) -> Action | None:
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

    def vectorized(self, function: Callable[..., Any], args: list[Ndarray]) -> Any:
        """It is told the dtype of our result, since it would widen a narrow one to 64 bits."""
        numba, dtype = self.library, ufuncs.compose(function)(*[x[:1] for x in args]).dtype
        signature = numba.from_dtype(dtype)(*[numba.from_dtype(x.dtype) for x in args])
        try:
            return numba.vectorize([signature], target=self.target)(function)
        except numba.TypingError:  # as for a dict
            return None


class Numexpr(Peer):
    name = "numexpr"

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.library.set_num_threads(threads)

    def whole_job(self, func: Callable[..., Any], args: tuple[Any, ...]) -> Action | None:
        rewrite = rewrites.NUMEXPR.get(func.__name__)
        return functools.partial(rewrite, self.library, *args) if rewrite else None

    def elementwise(self, job: str, a: Ndarray, b: Ndarray | int) -> Action | None:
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

    def elementwise(self, job: str, a: Ndarray, b: Ndarray | int) -> Action | None:
        if a.ndim > 1:
            return None
        series = self.library.Series
        return functools.partial(JOBS[job], series(a), b if isinstance(b, int) else series(b))


class OpenCV(Peer):
    name = "cv2"

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.library.setNumThreads(threads)

    def whole_job(self, func: Callable[..., Any], args: tuple[Any, ...]) -> Action | None:
        rewrite = rewrites.OPENCV.get(func.__name__)
        return functools.partial(rewrite, self.library, *args) if rewrite else None

    def elementwise(self, job: str, a: Ndarray, b: Ndarray | int) -> Action | None:
        if job != "a & b" or a.dtype != np.uint8 or a.ndim == 1 or isinstance(b, int):
            return None
        return functools.partial(self.library.bitwise_and, a, b, np.empty_like(a))

    def flip(self, x: Ndarray, axes: tuple[int, ...]) -> Action | None:
        cv2, out = self.library, np.empty_like(x)
        codes: dict[tuple[int, ...], int] = {(0,): 0, (1,): 1, (0, 1): -1}
        if x.ndim == 1 and x.dtype in (np.uint8, np.uint16, np.float32, np.float64):
            return lambda: cv2.flip(x[None], 1, out[None])[0]
        if x.ndim > 1 and axes in codes:
            return functools.partial(cv2.flip, x, codes[axes], out)
        if axes == (2,) and x.shape[2] == 3:
            return functools.partial(cv2.cvtColor, x, cv2.COLOR_RGB2BGR, out)
        return None

    def transposed(
        self, recipe: str, x: Ndarray, order: tuple[int, ...], axis: int
    ) -> Action | None:
        cv2, out = self.library, np.empty(x.transpose(order).shape, x.dtype)
        if recipe == "quarter turn":
            return functools.partial(cv2.rotate, x, cv2.ROTATE_90_COUNTERCLOCKWISE, out)
        if recipe == "planes to pixels":
            return functools.partial(cv2.merge, list(x[::-1]), out)
        if recipe != "pixels to planes":
            return None
        planes = list(out[::-1])

        def split() -> Ndarray:
            cv2.split(x, planes)
            return out

        return split


def load(threads: int) -> list[Peer]:
    kinds = (Torch, Jax, Numba, Numexpr, Polars, OpenCV)
    return [kind(threads) for kind in kinds if importlib.util.find_spec(kind.name)]
