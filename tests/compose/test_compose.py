"""A composed function is a true ufunc."""

import functools
import operator
import pickle
import sysconfig
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.compare import assert_identical, assert_same, outcome
from support.leaks import collect
from support.random_functions import ONE_DTYPE, on_arrays, random_function
from support.values import INTEGER_DTYPES, edge_values, random_values, random_widths

import ufuncs
from ufuncs import compose
from ufuncs._compose.composed import definition_of


@compose
def hour(t):
    """The hour of a Unix time."""
    return t // 3600 % 24


@compose
def mod(a, b):
    return a + b


def operands(dtype, n, count):
    rng = np.random.default_rng(n)
    makers = [random_values, random_widths, lambda dtype, n, _: rng.choice(edge_values(dtype), n)]
    return [make(dtype, n, n + i) for i, make in enumerate(makers[:count])]


@pytest.mark.parametrize("dtype", INTEGER_DTYPES, ids=str)
def test_random_expressions(target, dtype):
    for seed in range(16):
        nin = 1 + seed % 3
        function = on_arrays(random_function(seed, ONE_DTYPE, [dtype] * nin), dtype)
        inputs = operands(dtype, [1, 5, 70, 9001][seed % 4], nin)
        assert_same(outcome(compose(function, nin), *inputs), outcome(function, *inputs))


@pytest.mark.parametrize("seed", range(60))
def test_random_expressions_in_place_strided_and_split(eager_threads, seed):
    dtype = INTEGER_DTYPES[seed % 8]
    function = on_arrays(random_function(seed, ONE_DTYPE, [dtype] * 3), dtype)
    fused = compose(function, 3)
    inputs = [x[:: [1, -1, 3, 16][seed // 8 % 4]] for x in operands(dtype, 20000, 3)]
    expected = outcome(function, *(x.copy() for x in inputs))
    assert_same(outcome(fused, *inputs, out=tuple(inputs[: fused.nout])), expected)


def test_is_a_ufunc_with_the_functions_name_and_docstring():
    assert (type(hour), hour.__name__, hour.nin, hour.nout) == (np.ufunc, "hour", 1, 1)
    assert "The hour of a Unix time." in hour.__doc__


@pytest.mark.parametrize("name", ["add", "multiply", "mod", "sub", "pos", "and", "maximum", "abs"])
def test_names_that_others_dispatch_on_get_a_suffix(name):
    def function(a, b):
        return a - b

    function.__name__ = name
    fused = compose(function)
    assert fused.__name__ == f"{name}_composed"
    assert_identical(fused.reduce(np.int8([9, 2, 1])), np.int8(6))


def test_a_decorated_function_pickles():
    data = pickle.dumps([mod, hour])
    ufuncs._compose.pickling._recent.clear()
    assert pickle.loads(data) == [mod, hour]


def test_a_name_of_the_users_is_left_alone():
    namespace = {"compose": compose, "__name__": "users"}
    exec("def add(a, b): return a + b\nadd_composed = mine = compose(add)\ncompose(add)", namespace)
    assert namespace["add_composed"] is namespace["mine"]
    del namespace["add_composed"]
    exec("@compose\ndef add(a, b): return a + b\n" * 2, namespace)
    assert namespace["add_composed"] is namespace["add"]


def test_ufunc_methods():
    def step(a, b):
        return (a * 31 + b) % 1009

    fused, slow = compose(step), np.frompyfunc(step, 2, 1)
    x = np.arange(1200).reshape(3, 400)
    for method in (
        lambda f: f.reduce(x, axis=0),
        lambda f: f.reduce(x, axis=1),
        lambda f: f.reduce(np.broadcast_to(5, 99), keepdims=True),
        lambda f: f.accumulate(x, axis=0),
        lambda f: f.accumulate(x, axis=1),
        lambda f: f.reduceat(x[0], [0, 50, 300]),
        lambda f: f.outer(x[0], x[:, 0]),
        lambda f: f(x[:, :1], x[0]),
    ):
        assert_identical(method(fused), method(slow).astype(x.dtype))
    y = np.arange(3)
    fused.at(y, [1, 1], 2)
    assert y.tolist() == [0, step(step(1, 2), 2), 2]
    assert fused(y, 1, where=[True, False, False], out=y).tolist() == [1, 16, 2]


@pytest.mark.parametrize("length", [1, 7, 1000, 20_000])
@pytest.mark.parametrize("dtypes", ["i8 i8", "i4 u1", "f8 i2"])
def test_at_with_indices_that_come_again(length, dtypes):
    def step(a, b):
        return (a * 3 + b) % 101

    rng, (own, other) = np.random.default_rng(length), dtypes.split()
    indices, values = rng.integers(-length, length, 3000), rng.integers(0, 99, 6000).astype(other)
    ours, theirs = np.ones(2 * length, own)[::-2], np.ones(length, object)
    for given in (values[::2], values[0]):
        compose(step).at(ours, indices, given)
        np.frompyfunc(step, 2, 1).at(theirs, indices, given.tolist())
    assert ours.tolist() == theirs.tolist()


def test_overlapping_out():
    x = np.arange(5000) * 1000
    expected = x[1:] // 3600 % 24
    assert_identical(hour(x[1:], out=x[:-1]), expected)


def test_outputs_that_are_inputs_constants_or_repeats():
    a, b = np.arange(100), np.arange(100, 200)
    compose(lambda a, b: (b, a))(a, b, out=(a, b))
    assert (a[0], b[0]) == (100, 0)
    results = compose(lambda a: (7, a + 1, a + 1, a, a))(np.int8([1, 2]))
    assert [result.tolist() for result in results] == [[7, 7], [2, 3], [2, 3], [1, 2], [1, 2]]


def test_calls_other_composed_ufuncs():
    def function(t, shift):
        return hour(t) + ufuncs.ceil_div_int(shift, 2), hour(mod(t, shift))

    t = np.arange(0, 10**6, 999)
    assert_same(outcome(compose(function), t, t[::-1]), outcome(function, t, t[::-1]))


def test_a_later_shift_does_not_erase_a_warning():
    a, b = np.ones(20000, np.int32), np.ones(20000, np.int16)
    b[0] = 0
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        compose(lambda a, b: (a // b) << 1)(a, b)


def test_from_many_threads(eager_threads):
    t = random_values(np.int64, 50000)
    with ThreadPoolExecutor(6) as pool:
        for shift, result in enumerate(pool.map(lambda shift: hour(t >> shift), range(60))):
            assert_identical(result, (t >> shift) // 3600 % 24)


def test_a_dropped_ufunc_frees_its_memory():
    def churn():
        for start in range(60):
            chain = functools.partial(functools.reduce, operator.xor, range(start, start + 3))
            compose(chain, 1)(np.array([1], ">i4"), dtype=np.int64)
        collect()

    # NumPy itself keeps each ufunc's loops before 2.4, and when free-threaded.
    is_old = np.lib.NumpyVersion(np.__version__) < "2.4.0"
    kept = 6000 if is_old or sysconfig.get_config_var("Py_GIL_DISABLED") else 20
    definition = weakref.ref(definition_of(compose(lambda a: a + 1)))
    churn()
    assert definition() is None
    tracemalloc.start()
    try:
        churn()
        assert tracemalloc.get_traced_memory()[0] < 60 * kept + 5000
    finally:
        tracemalloc.stop()


def test_a_call_allocates_only_its_result():
    t = np.arange(2_000_000)
    tracemalloc.start()
    try:
        hour(t)
        assert tracemalloc.get_traced_memory()[1] < t.nbytes + 2**16
    finally:
        tracemalloc.stop()
