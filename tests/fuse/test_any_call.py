"""`fuse` refuses nothing: what the engine lacks is left to NumPy, with passes on either side."""

import inspect

import numpy as np
import pytest
from support.compare import outcome
from support.fusing import Watched, check, warnings_do_not_raise
from support.scenes import N, assert_alike, ramp

import ufuncs

pytestmark = warnings_do_not_raise

# These touch files or settings, give memory that was never written, or take values for lengths.
LEFT_OUT = """
    save savez savez_compressed savetxt load loadtxt genfromtxt fromfile fromregex dump tofile
    info test show_config show_runtime seterr seterrcall setbufsize set_printoptions printoptions
    empty empty_like zeros ones full eye identity indices tri resize tile repeat pad kron
    diagflat meshgrid fromfunction nested_iters broadcast_to histogramdd
"""
FUNCTIONS = [
    name
    for name, x in vars(np).items()
    if name in np.__all__ and callable(x) and not inspect.isclass(x) and type(x) is not np.ufunc
]
METHODS = [name for name, x in vars(np.ndarray).items() if name[0] != "_" and callable(x)]
SAMPLES = [(ramp(140) * 7 % 11), (ramp(144) * 7 % 11 - 2.5).reshape(12, 12).T]


def comparable(result):
    """Without the addresses that a repr may have."""
    if isinstance(result, tuple | list):
        return [*map(comparable, result)]
    return result if isinstance(result, np.ndarray | np.generic | int | float | str) else None


def check_call(call):
    forms = [
        lambda x: call(x * 1),
        lambda x: call(x * 1, 1),
        lambda x: call(x * 1, x + 1),
        lambda x: call(x * 1, axis=-1),
        lambda x: call([x * 1, x + 1]),
        lambda x: call(x * 1, x > 3, 2),
    ]
    for form in forms:
        for x in SAMPLES:
            ours, theirs = outcome(Watched(form), x.copy("K")), outcome(form, x.copy("K"))
            assert (ours.error, ours.warnings) == (theirs.error, theirs.warnings)
            assert_alike(comparable(ours.results), comparable(theirs.results))


@pytest.mark.parametrize("name", sorted({*FUNCTIONS} - {*LEFT_OUT.split()}))
def test_every_function_of_numpys(always_fused, name):
    check_call(getattr(np, name))


@pytest.mark.parametrize("name", sorted({*METHODS} - {*LEFT_OUT.split()}))
def test_every_method(always_fused, name):
    def call(y, *args, **kwargs):
        before = y + 1
        return getattr(y, name)(*args, **kwargs), before, y + 1

    check_call(call)


def branching(y):
    while y.sum() > 1000:
        y = y // 2 if y[5] % 2 else y // 3
    return y


@pytest.mark.parametrize(
    "middle",
    [
        lambda y: np.sort(y),
        lambda y: np.cumsum(y),
        lambda y: y - y.std(),
        lambda y: y[np.argsort(y % 7)],
        lambda y: np.unique(y, return_counts=True)[0],
        lambda y: np.abs(np.fft.fft(y * 1j + 1)),
        lambda y: y.reshape(60, 50) @ y.reshape(50, 60),
        lambda y: np.char.str_len(y.astype(str)),
        lambda y: np.array(y.tolist()),
        lambda y: np.apply_along_axis(lambda row: row * 2 + row[0], 1, y.reshape(3, -1)),
        lambda y: np.piecewise(y, [y < 9], [lambda part: -part, 5]),
        branching,
        lambda y: (y.astype(object) ** 9 % 7).astype(int),
        lambda y: y.astype(np.longdouble).astype(float),
        lambda y: np.rec.fromarrays([y, y], names="a,b")["b"].copy(),
        lambda y: np.ma.masked_greater(y, 9).filled(0),
        lambda y: (y.reshape([1] * 9 + [-1]) + 1).ravel(),
        lambda y: np.vectorize(lambda value: value % 7)(y),
    ],
)
def test_fusion_on_either_side(middle):
    def function(x):
        z = np.asarray(middle(x * 3 + 1))
        return (z + 2) * z - 1

    check(function, ramp(), fuses=False)
    first, *_, last = ufuncs.explain(function, ramp()).passes
    assert first.calls[:2] == ("multiply", "add")
    assert last.calls[-3:] == ("add", "multiply", "subtract")


@pytest.mark.parametrize("dtype", ["c16", "O", "U3", "g", "i4,f4", ">f8", "f2", "m8[s]"])
def test_arguments_of_any_dtype(dtype):
    for function in (lambda x, y: (x + x, y * 2 + 1), lambda x, y: x[::-1] == x):
        check(function, np.ones(N, dtype), ramp(), fuses=False)


@pytest.mark.parametrize("shape", [(), (0,), (0, N), (1,), (2,) * 9, (1,) * 32])
def test_arguments_of_any_shape(shape):
    check(lambda x, y: (x * 2 + 1, x[..., None] * y[:2] + 1), np.ones(shape), ramp(), fuses=False)


def test_ten_thousand_operations_in_a_row():
    def function(x):
        for k in range(2500):
            x = (x * 3 + k) ^ (x >> 5)
        return x

    assert not check(function, ramp()).error
    report = ufuncs.explain(function, ramp())
    assert sum(len(own.calls) for own in report.passes) == 10_000
    assert len(report.passes) < 200


def test_hundreds_of_arguments_and_results():
    arrays = [ramp(300) + k for k in range(300)]
    check(lambda *arrays: sum(arrays), *arrays, fuses=False)
    check(lambda x: tuple(x * k + 1 for k in range(200)), ramp(300), fuses=False)
    check(lambda *arrays: np.stack([x + 1 for x in arrays]), *arrays, fuses=False)


def test_other_kinds_of_array(always_fused):
    class Tagged(np.ndarray):
        pass

    check(lambda x: x * 2, ramp().view(Tagged), fuses=False)
    check(lambda x, y: x * y, 3, 4, fuses=False)
    a, b = np.ma.array([7, 8, 9]), np.ma.array([2, 5, 0], mask=[0, 1, 0])
    assert ufuncs.fuse(lambda a, b: a // b)(a, b).tolist() == [3, None, None]
    assert ufuncs.fuse(lambda a, b: a // b)(a.data, b).tolist() == [3, None, None]
