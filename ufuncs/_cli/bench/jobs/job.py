"""What a job is: a function, and a maker of its arguments."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from ufuncs._cli.bench.measure import Ndarray

Function = TypeVar("Function", bound=Callable[..., Any])
Maker: TypeAlias = Callable[[np.random.Generator, int], tuple[Any, ...]]


class BenchJob(NamedTuple):
    func: Callable[..., Any]
    make: Callable[[int], tuple[Any, ...]]  # for about n elements or pixels; the same every time


class BenchJobs(dict[str, BenchJob]):
    def add(self, make: Maker) -> Callable[[Function], Function]:
        def register(func: Function) -> Function:
            self[func.__name__] = BenchJob(func, lambda n: make(np.random.default_rng(0), n))
            return func

        return register


def image(rng: np.random.Generator, n: int, *channels: int, dtype: Any = np.uint8) -> Ndarray:
    side = round(n**0.5)
    return rng.integers(0, np.iinfo(dtype).max, (side, side, *channels), dtype, endpoint=True)
