"""Nothing but the name tells a stand-in from NumPy's ufunc."""

import copy
import itertools
import pickle
from fractions import Fraction

import numpy as np
import pytest
from support.compare import assert_identical, assert_same, outcome
from support.twins import ELEMENTWISE, TWINS, name, numpy_ceiling

import ufuncs

every_twin = pytest.mark.parametrize("ufunc", TWINS, ids=name)
DTYPES = [*"?bBhHiIlLqQefdgFDO", "m8[s]", "m8[ms]", "M8[s]", ">i4", ">u8", "U3", "S3"]
OPERANDS = [
    *(np.array([7, 0, 100, 3]).astype(dtype) for dtype in DTYPES),
    *(np.dtype(dtype).type(3) for dtype in "?bBlQed"),
    *(True, 3, -3, 0, 300, 2**63, 2**70, 2.5, 1j, Fraction(7, 2), None, "3"),
    *(
        [1, 2, 3, 4],
        (1.5,),
        range(4),
        np.array(5),
        np.empty((0, 4), np.int8),
        np.timedelta64(2, "s"),
    ),
]


def same_call(ufunc, call):
    assert_same(outcome(call, ufunc), outcome(call, TWINS[ufunc]))


@every_twin
def test_attributes(ufunc):
    assert type(ufunc) is np.ufunc
    for attribute in ("nin", "nout", "types", "identity", "signature"):
        assert getattr(ufunc, attribute) == getattr(TWINS[ufunc], attribute)


@every_twin
def test_every_pair_of_operands(ufunc):
    for a, b in itertools.product(OPERANDS, repeat=2):
        if ufunc is ufuncs.bitwise_and and {np.asarray(x).dtype.char for x in (a, b)} == {"g", "O"}:
            continue  # crashes NumPy 2.0's own ufunc
        assert_same(outcome(ufunc, a, b), outcome(TWINS[ufunc], a, b))


@every_twin
@pytest.mark.parametrize("casting", ["no", "safe", "same_kind", "unsafe"])
def test_dtype_out_and_casting(ufunc, casting):
    for source, wanted in itertools.product("?bBiQfd", "?bhIlQdO"):
        x = np.array([7, 0, 100, 3]).astype(source)

        def with_dtype(f, x=x, wanted=wanted):
            return f(x, x[::-1], dtype=wanted, casting=casting)

        def with_out(f, x=x, wanted=wanted):
            out = tuple(np.ones((f.nout, 4), wanted))
            return f(x, 3, out=out, where=[True, False, True, True], casting=casting)

        same_call(ufunc, with_dtype)
        same_call(ufunc, with_out)


def at(f, x):
    x = x.copy()
    f.at(x, ([0, 0, 1], [1, 1, 2]), 3)
    return x


METHODS = [
    lambda f, x: f.reduce(x),
    lambda f, x: f.reduce(x, axis=None),
    lambda f, x: f.reduce(x, axis=1, keepdims=True, initial=99, where=[True, False, True]),
    lambda f, x: f.reduce(x[:0]),
    lambda f, x: f.reduce(x, dtype=np.int64),
    lambda f, x: f.accumulate(x, axis=1),
    lambda f, x: f.reduceat(x, [0, 2], axis=1),
    lambda f, x: f.outer(x, x[0]),
    lambda f, x: f(x, x, signature=(None, None) + ("i",) * f.nout),
    lambda f, x: f(x.T, 2, order="K"),
    at,
]


@every_twin
@pytest.mark.parametrize("method", METHODS)
def test_methods(ufunc, method):
    for dtype in DTYPES:
        x = np.array([[100, 7, 3], [6, 0, 2]]).astype(dtype)
        assert_same(outcome(method, ufunc, x), outcome(method, TWINS[ufunc], x))


@pytest.mark.parametrize("dtype", "bBhHiIlLqQefdg")
def test_at_on_one_axis(dtype):
    """This takes an indexed loop. Indices repeat, and count from the end."""
    rng = np.random.default_rng(0)
    start = rng.integers(0, 256, 400, np.uint8).view(np.int8).astype(dtype)
    start[0] = np.iinfo(dtype).min if start.dtype.kind in "iu" else np.inf
    indices = np.append(0, rng.integers(-200, 200, 300))
    for divisors in (np.append(-1, rng.integers(-3, 9, 300)), np.array(3), np.array(0)):

        def scatter(f, divisors=divisors):
            x = start.copy()
            f.at(x[::2], indices, divisors.astype(dtype))
            return x

        same_call(ufuncs.floor_div_int, scatter)


@every_twin
@pytest.mark.parametrize("code", ["<i8", ">i8", "<f4"])
def test_metadata_of_the_result(ufunc, code):
    plain = np.arange(1, 5).astype(code)
    marked = plain.astype(np.dtype(code, metadata={"unit": "m"}))
    for call in (lambda f: f(marked, plain), lambda f: f(plain, marked), lambda f: f(marked, 2)):
        ours, theirs = outcome(call, ufunc), outcome(call, TWINS[ufunc])
        assert_same(ours, theirs)
        for mine, expected in zip(ours.results, theirs.results, strict=True):
            assert mine.dtype.metadata == expected.dtype.metadata


@every_twin
@pytest.mark.parametrize("mode", ["ignore", "warn", "raise"])
def test_errstate(ufunc, mode):
    a, b = np.tile(np.int8([-128, 5]), 50), np.tile(np.int8([-1, 0]), 50)
    for settings in ({"divide": mode, "over": "ignore"}, {"divide": "ignore", "over": mode}):
        with np.errstate(**settings):
            same_call(ufunc, lambda f: f(a, b))


@pytest.mark.parametrize("ufunc", [*ELEMENTWISE, ufuncs.reverse], ids=name)
def test_pickles_and_copies_as_itself(ufunc):
    assert pickle.loads(pickle.dumps(ufunc)) is ufunc
    assert copy.deepcopy(ufunc) is ufunc
    assert pickle.loads(f"cufuncs\n{ufunc.__name__}\n.".encode()) is ufunc


def test_ceiling_promotes_as_floor_division_and_takes_only_integers():
    for a, b in itertools.product(OPERANDS, repeat=2):
        expected, ours = outcome(numpy_ceiling, a, b), outcome(ufuncs.ceil_div_int, a, b)
        integers = all(isinstance(x, int) or np.asarray(x).dtype.kind in "biu" for x in (a, b))
        if integers and expected.error is None and expected.results[0].dtype.kind in "iu":
            assert_same(ours, expected)
        else:
            assert issubclass(ours.error, TypeError | OverflowError)


def test_inside_frompyfunc_and_vectorize():
    def bucket(a, b):
        return ufuncs.bitwise_and(ufuncs.floor_div_int(a, b), 3)

    a = np.arange(-10, 10)
    assert np.frompyfunc(bucket, 2, 1)(a, 3).tolist() == (a // 3 & 3).tolist()
    assert_identical(np.vectorize(bucket)(a, 3), a // 3 & 3)
