"""The rows for the C library's functions, beside the loops that call it for each element.

With AVX-512, NumPy has loops of its own for all but `sin` and `cos`, which we must then call too.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import ufuncs
from ufuncs._cli.bench.measure import Case, Ndarray, Race, Within
from ufuncs._cli.bench.threaded import threads
from ufuncs._core.libm import UFUNCS, run_vector_form
from ufuncs._engine.libm import has_vector_form

SIZE = 100_000


def uniform(low: float, high: float) -> Ndarray:
    return np.random.default_rng(0).uniform(low, high, SIZE)


ANGLES, EXPONENTS, POSITIVE = (partial(uniform, *ends) for ends in [(-7, 7), (-5, 5), (0, 100)])
FUSED: dict[str, tuple[Callable[[Any], Any], Callable[[], Ndarray]]] = {
    "sin, random values": (lambda x: np.sin(x), ANGLES),
    "sin, sorted values": (lambda x: np.sin(x), lambda: np.sort(ANGLES())),
    "sin(x) * cos(x)": (lambda x: np.sin(x) * np.cos(x), ANGLES),
    "exp": (lambda x: np.exp(x), EXPONENTS),
    "log": (lambda x: np.log(x), POSITIVE),
    "x ** 2.4": (lambda x: x**2.4, POSITIVE),
    "x ** 3": (lambda x: x**3, POSITIVE),
    "exp2": (lambda x: np.exp2(x), EXPONENTS),
    "log2": (lambda x: np.log2(x), POSITIVE),
    "sin, all zeros": (lambda x: np.sin(x), partial(np.full, SIZE, 0.0)),
    "log, all NaN": (lambda x: np.log(x), partial(np.full, SIZE, np.nan)),
}
# What `compose` makes of `math`'s functions: the C function, its values, and any exponent.
OF_MATH: dict[str, tuple[str, Callable[[], Ndarray], tuple[float, ...]]] = {
    "exp": ("exp", EXPONENTS, ()),
    "log": ("log", POSITIVE, ()),
    "pow(x, 2.4)": ("pow", POSITIVE, (2.4,)),
    "pow(x, 3)": ("pow", POSITIVE, (3.0,)),
}


def fused(name: str) -> Race:
    func, make = FUSED[name]
    x = make()
    ours = Within(partial(threads, 1), partial(ufuncs.fuse(func), x))
    return Race(ours, {"numpy": partial(func, x)})


def of_math(name: str) -> Race:
    function, make, exponent = OF_MATH[name]
    ufunc, operands = UFUNCS[function], (make(), *exponent)
    loop = partial(ufunc, *operands)
    in_vectors = partial(run_vector_form, function, ufunc, *operands)
    return Race(in_vectors if has_vector_form(ufunc, np.dtype(float)) else loop, {"libm": loop})


def cases(quick: bool) -> Iterator[Case]:
    for name in list(FUSED)[: 1 if quick else None]:
        yield Case("libm's functions under fuse, 100,000 elements", name, partial(fused, name))
    for name in () if quick else OF_MATH:
        yield Case("libm's functions of math, 100,000 elements", name, partial(of_math, name))
