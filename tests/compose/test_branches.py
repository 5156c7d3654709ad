"""Scalar Python, against np.frompyfunc."""

import numpy as np
import pytest
from support.arrays import EDGE_FLOATS
from support.compare import assert_identical, assert_same, outcome, with_one_nan
from support.random_functions import branching, operands_for_branches, random_function

from ufuncs import compose

DTYPES = [np.dtype(code) for code in ("u1", "i2", "f8", "u8", "i8", "u4", "i4")]


def check_random(seed):
    dtype = DTYPES[seed % len(DTYPES)]
    function = random_function(seed, branching(dtype.kind), [dtype] * 2)
    a, b = operands_for_branches(dtype, [3, 300, 1500][seed % 3], seed)
    composed = outcome(compose, function)
    if composed.error:
        with pytest.raises(TypeError, match="paths"):
            compose(function)
        return False
    for ours, theirs in zip(
        composed.results[0](a, b), np.frompyfunc(function, 2, 2)(a, b), strict=True
    ):
        assert ours.dtype == dtype, function.__doc__
        assert ours.tolist() == theirs.tolist(), function.__doc__
    return True


def test_random_functions(target):
    start = 100 * len(target) + ord(target[-1])
    assert sum(map(check_random, range(start, start + 60))) > 50


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (lambda a, b: a // b if b else 0, "i1"),
        (lambda a, b: 1 if a > b else 0, "i1"),
        (lambda a, b: (a > b) - (a < b), "i1"),
        (lambda a, b: (a > 0) + (b > 0) if a else 0, "i1"),
        (lambda a, b: a > 0 and b, "i1"),
        (lambda a, b: max(a, b, 2) - min((a, b)), "i1"),
        (lambda a, b: sorted([a, b, 0])[1], "i1"),
        (lambda a, b: a / b if b else 0, "f8"),
        (lambda a, b: 0.5 if a else b, "f8"),
        (lambda a, b: not a, "?"),
        (lambda a, b: -1 < a <= b, "?"),
        (lambda a, b: a in (1, b), "?"),
        (lambda a, b: any(x > 1 for x in (a, b)), "?"),
        (lambda a, b: a**b if b >= 0 else 0, "i1"),
    ],
)
def test_the_dtype_of_a_result(function, dtype):
    a, b = np.mgrid[-3:4, -3:4].astype(np.int8)
    assert_identical(compose(function)(a, b), np.frompyfunc(function, 2, 1)(a, b).astype(dtype))


def test_min_and_max_treat_nan_and_zeros_as_python_does():
    a, b = np.meshgrid(EDGE_FLOATS, EDGE_FLOATS)
    for function in (min, max):
        with np.errstate(invalid="ignore"):
            expected = np.frompyfunc(function, 2, 1)(a, b).astype(float)
        assert_identical(with_one_nan(compose(function, 2)(a, b)), with_one_nan(expected))


def test_an_assignment_in_a_branch_leaves_other_names_alone():
    def function(a):
        b = a
        b += 1
        return b * a if a > 0 else b

    assert compose(function)([3, -3]).tolist() == [12, -2]


ELEMENTWISE = sorted(
    {x for x in vars(np).values() if isinstance(x, np.ufunc) and not x.signature} - {np.isnat},
    key=str,
)


@pytest.mark.parametrize("ufunc", ELEMENTWISE, ids=lambda ufunc: ufunc.__name__)
def test_a_branch_that_is_not_taken_is_silent(ufunc):
    functions = [lambda a, b, c: ufunc(*(a, b)[: ufunc.nin]) if c else (a, a)[: ufunc.nout]]
    if ufunc.nin == 2:
        functions += [lambda a, b, c: ufunc(a, 0) if c else (a, a)[: ufunc.nout]]
        functions += [lambda a, b, c: ufunc(a * b, b) if c else (a, a)[: ufunc.nout]]
    for function in functions:
        composed = compose(function)
        for values in (np.array(EDGE_FLOATS), np.array([0, 1, -1, 900, -(2**63)])):
            a, b = np.meshgrid(values, values)
            if any(loop.startswith(a.dtype.char) for loop in composed.types):
                with np.errstate(all="raise"):
                    composed(a, b, np.zeros_like(a))


def test_casts_and_nested_ufuncs_in_a_branch_that_is_not_taken():
    inner = compose(lambda a, b: a // b if a > 0 else a % b)
    assert compose(lambda a, b: inner(a, b) if b else -1)([7, -7], 0).tolist() == [-1, -1]
    to_int = compose(lambda x: x.astype(np.int32) if abs(x) < 1e9 else 0)
    assert to_int([1.5, np.nan, np.inf]).tolist() == [1, 0, 0]


def test_a_branch_that_is_taken_warns():
    a, b = np.arange(1000), np.arange(1000) - 700
    assert_same(
        outcome(compose(lambda a, b: a // b if a else 0), a, b), outcome(np.floor_divide, a, b)
    )


def count_bits(a):
    count = 0
    for bit in range(30):
        if a >> bit & 1:
            count += 1
    return count


def collatz(n):
    steps = 0
    while n != 1:
        n, steps = 3 * n + 1 if n % 2 else n // 2, steps + 1
    return steps


def gcd(a, b):
    return gcd(b, a % b) if b else a


def for_ever(a):
    while a > 0:
        pass
    return a


def long_body(a):
    while a > 0:
        a = sum(a // k for k in range(2, 40))
    return a


@pytest.mark.parametrize(
    "function", [count_bits, collatz, gcd, for_ever, long_body, lambda n: sum(range(n))]
)
def test_too_many_paths_or_a_loop_on_a_value(function):
    with pytest.raises(TypeError, match=r"test_branches.py.*np\.where.*np\.frompyfunc"):
        compose(function)


def test_paths_that_give_no_result():
    def checked(a):
        if a < 0:
            raise ValueError("negative")
        return a

    with pytest.raises(TypeError, match=r"raises ValueError\('negative'\).*np\.frompyfunc"):
        compose(checked)
    with pytest.raises(TypeError, match=r"returns None.*`else`"):
        compose(lambda a: a if a > 0 else None)
    with pytest.raises(TypeError, match="different numbers of values"):
        compose(lambda a: (a, a) if a else a)
