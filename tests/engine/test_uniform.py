"""Inputs with a stride of 0: what depends only on them is computed once, and steps take it as an
immediate."""

import itertools

import numpy as np
import pytest
from support.arrays import EDGE_FLOATS
from support.compare import assert_same, outcome, with_one_nan
from support.engine import program_of
from support.exactness import check_program, function_of
from support.random_functions import on_arrays, on_two_dtypes
from support.rule_cases import FLOATS, INTEGERS
from support.running import as_ufunc
from support.values import edge_values

import ufuncs
from ufuncs._engine.compiler import compile_program, each_form


def with_uniform(expression, dtypes):
    """All inputs but the first are uniform."""
    program = program_of(function_of(expression, dtypes), dtypes)
    return program._replace(uniform=tuple(range(1, len(program.inputs))))


def numbers_of(dtype):
    if dtype in FLOATS:
        with np.errstate(all="ignore"):
            return np.array(EDGE_FLOATS).astype(dtype)
    width, limits = 8 * np.dtype(dtype).itemsize, np.iinfo(dtype)
    numbers = [
        0,
        1,
        -1,
        2,
        -2,
        3,
        7,
        -7,
        width - 1,
        width,
        width + 1,
        limits.max,
        limits.max // 2 + 1,
    ]
    return np.array([number % 2**64 for number in numbers], "u8").astype(dtype)


def assert_like_numpy(ours, plain, *args):
    with np.errstate(all="warn"):
        both = outcome(ours, *args), outcome(plain, *args)
    assert_same(*(x._replace(results=[*map(with_one_nan, x.results)]) for x in both))


ON_INTEGERS = [
    "x // y",
    "x % y",
    "divmod(x, y)",
    "x << y, x >> y",
    "1 << y, 100 // y, y // x, y >> x",
    "x // (y | 1) % 24",
    "where(x < y, y + 1, x ^ 5), y, y * y",
    "(x + 1) * x + (x & y), where(x < 9, x ^ x >> 1, y), i8(y) + x",
]
ON_FLOATS = [
    "(x - y) / np.sqrt(y * y + 1)",
    "x * np.exp(y), np.arctan2(x, y / 3), np.modf(y)[1]",
    "minimum(maximum(x, -y), y)",
    "x // y, f4(y) * x",
]
CASES = [*itertools.product(ON_INTEGERS, INTEGERS), *itertools.product(ON_FLOATS, FLOATS)]


@pytest.mark.parametrize(("expression", "dtype"), CASES)
def test_every_form(expression, dtype):
    """The inputs vary here, against the promise, which takes the interpreter's slow way."""
    dtypes = f"{dtype} {dtype}"
    check_program(with_uniform(expression, dtypes), function=function_of(expression, dtypes))


@pytest.mark.parametrize(("expression", "dtype"), CASES)
def test_scalars_of_a_composed_ufunc(target, expression, dtype):
    plain = function_of(expression, "x y")
    composed = ufuncs.compose(on_arrays(plain, dtype), 2)
    values = numbers_of(dtype) if dtype in FLOATS else edge_values(dtype)
    for x, y in itertools.product((np.resize(values, 5000), values[:3]), numbers_of(dtype)):
        assert_like_numpy(composed, lambda x, y: plain(x, np.full_like(x, y)), x, y)


def test_random_programs(target):
    for seed in range(60):
        plain, dtypes = on_two_dtypes(seed)
        program = program_of(plain, dtypes)._replace(uniform=(1,))
        results = [program.nodes[number].type for number in program.outputs]
        ours = as_ufunc(compile_program(program), program.inputs, results)
        x = np.resize(edge_values(dtypes.split()[0]), 700)
        for y in numbers_of(dtypes.split()[1]):
            assert_like_numpy(ours, plain, x, np.broadcast_to(y, x.shape))


def test_threads_have_their_own_immediates(eager_threads):
    x, divisors = np.arange(-50_000, 50_000), np.arange(1, 9)[:, None]
    assert_like_numpy(
        ufuncs.compose(lambda x, d: x // (d + 1)), lambda x, d: x // (d + 1), x, divisors
    )


def test_a_reduction_writes_its_input_of_stride_zero():
    x = np.arange(1, 1000)
    assert ufuncs.compose(lambda a, b: b + (a + 1)).reduce(x) == x.sum() + len(x) - 1


def test_the_schedule():
    schedule = dict(each_form(with_uniform("(x // (y + 1)) * y", "i8 i8")))["schedule"]
    assert [line.strip() for line in str(schedule).splitlines() if "prefetch" not in line] == [
        "once: steps in 8-byte lanes",
        "once:     add.i8(x1, 1)",
        "once:     store.u8(uniform3)",
        "once:     return",
        "steps in 8-byte lanes",
        "quotient_by.i8(x0, =uniform3)",
        "multiply.i8(acc, =x1)",
        "store.u8(y0)",
        "return",
    ]
