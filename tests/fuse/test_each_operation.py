"""Each operation on its own: NumPy's outcome, in one pass."""

import copy
import itertools

import numpy as np
import pytest
from support.arrays import EDGE_FLOATS, NUMBER_DTYPES
from support.compare import outcome
from support.fusing import check
from support.values import edge_values

import ufuncs

pytestmark = pytest.mark.usefixtures("always_fused")

ELEMENTWISE = {x for x in vars(np).values() if isinstance(x, np.ufunc) and not x.signature}
X = np.arange(-30, 30).reshape(3, 4, 5)


def edges(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        values = edge_values(dtype)
        return np.concatenate(
            [np.array([0, 1, 2], dtype), values[:: values.size // 12], values[-1:]]
        )
    with np.errstate(all="ignore"):
        return np.array(EDGE_FLOATS).astype(dtype)


def in_a_pass(operation):
    """A call by itself would be left to NumPy, so it gets a copy to work on."""
    return lambda first, *others: operation(first.copy(), *others)


@pytest.mark.parametrize("ufunc", sorted(ELEMENTWISE, key=str), ids=lambda ufunc: ufunc.__name__)
def test_every_ufunc(ufunc):
    for codes in ("??", "bb", "II", "lL", "qq", "ff", "dd", "fi"):
        operands = np.meshgrid(*map(edges, codes))[: ufunc.nin]
        if ufunc in (np.fmin, np.fmax):  # which of two zeros they give depends on the position
            operands = [np.where(x == 0, x.dtype.type(0), x) for x in operands]
        is_power = ufunc is np.power and np.result_type(*operands).kind == "f"
        loop = outcome(ufunc.resolve_dtypes, (*(x.dtype for x in operands), *[None] * ufunc.nout))
        is_half = np.dtype(np.float16) in loop.results
        check(in_a_pass(ufunc), *operands, fuses=not (is_power or is_half))


@pytest.mark.parametrize("source", NUMBER_DTYPES, ids=str)
def test_every_cast(target, source):
    for dtype in NUMBER_DTYPES:
        x = np.tile(edges(source), 9)
        if source.kind == "f" and dtype.kind in "iu":  # C leaves the others undefined
            x = x[(x >= np.iinfo(dtype).min) & (x < float(np.iinfo(dtype).max))]
        check(in_a_pass(lambda x, dtype: x.astype(dtype)), x, dtype)


@pytest.mark.parametrize(
    ("function", "arguments", "values"),
    [
        (lambda a: ~a, [np.array([True, False])], [False, True]),
        (lambda x, a: x * ~a, [np.array([5, 5]), np.array([True, False])], [0, 5]),
        (lambda h, n: h * 2654435761 % n, [np.uint32([123456789]), np.int64([1000])], [93]),
        (lambda x, lo, hi: x - (lo + hi) // 2, [np.uint8([200, 160]), 100, 200], [50, 10]),
        (lambda x, k=7: x % k, [np.array([9])], [2]),
    ],
)
def test_each_step_keeps_its_own_dtype(function, arguments, values):
    assert check(function, *arguments).results[0].tolist() == values


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[1, 2, 3],
        lambda x: (x * 2)[::-1, None, 1:3, -1],
        lambda x: x - x[0, 0, 0] * x[..., :1],
        lambda x: x[5:] + 1,
        lambda x: x[3],
        lambda x: x[0, 0, 0, 0],
        lambda x: x[::0],
        lambda x: x[:, 1:] + x,
        lambda x: (x[:, 1:] + x, 1)[1],
        lambda x: [row * 2 for row in x][1],
        lambda x: np.stack([x, x[0]]),
        lambda x: np.stack([x, x > 0, x / 2], 1)[:, ::-1] + 1,
        lambda x: np.dstack([x, x[..., 0]]),
        lambda x: np.dstack((x[0, 0], x[1, 1])),
        lambda x: x * [1, 2, 3, 4, 0.5],
        lambda x: x // x.shape[1] + len(x) + x.size + x.ndim + np.iinfo(x.dtype).bits,
        lambda x: x + isinstance(x, np.ndarray) + np.isscalar(x[0, 0, 0]),
        lambda x: np.unravel_index(x + 30, (3, 4, 5), order="F"),
        lambda x: np.unravel_index(x, (3, 4, 5)),
        lambda x: (np.zeros_like(x, bool), np.full_like(x, 2.5), np.full_like(x, x[0], "f4")),
        lambda x: (
            x.astype(">i2"),
            x.astype(">f4").view(">u4"),
            x.astype(">i2")[0, 0, 0].view("u2"),
        ),
        lambda x: (x.astype("u1").view(bool).view("u1"), x.astype("u1").view(bool) + 0),
        lambda x: x.astype("u1") + 300,
        lambda x: x.astype("i1", casting="safe"),
        lambda x: np.isnan(1 // x),
        lambda x: (1 // x) ** 0,
        lambda x: (x**-1, x),
        lambda x: (x**x, x)[1],
        lambda x: x[0, 0, 0] ** abs(x),
        lambda x: fused_remainder(x + 1, 7) * 2,
        lambda x: ufuncs.compose(lambda a, b: max(a, b))(x.astype("i1"), 0.5),
    ],
)
def test_shapes_constants_and_errors(function):
    check(function, X)


@ufuncs.fuse
def fused_remainder(x, k):
    return x % k


def test_calls_that_have_no_rule():
    check(lambda x: copy.copy(x + 1).__iadd__(1) + copy.deepcopy(x * 2), X, fuses=False)
    check(lambda x: ufuncs.fuse(lambda x, k: x % k)(x + 1, 7) * 2, X, fuses=False)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "u8", ">i2"])
@pytest.mark.parametrize("index", [0, 9, 10, -1, -10, -11, 127])
def test_a_look_up(target, dtype, index):
    indexes = np.arange(700) % 10
    indexes[-1] = index
    for table in (np.arange(10.0), np.arange(30, dtype=">u2")[::-3], np.arange(10) % 3 == 0):
        check(lambda table, i: table[i], table, indexes.astype(dtype))


def test_a_look_up_checks_elements_that_no_result_uses():
    assert check(lambda table, i: table[i][:1], np.arange(3), np.arange(4)).error is IndexError
    assert check(lambda table, i: table[i], np.arange(0), np.arange(4)).error is IndexError


@pytest.mark.parametrize("units", [*itertools.product(["ns", "s", "15m", "W"], repeat=2)], ids=str)
def test_times_in_mixed_units(units):
    counts = np.array([0, 1, -1, 7, -7, 1000, -(2**63)])
    t, d = np.meshgrid(counts.view(f"M8[{units[0]}]"), counts.view(f"m8[{units[1]}]"))
    check(lambda t, d: (t + d, t - d, t < t + d, t == t, t != t, (t + d).astype(t.dtype)), t, d)
    check(lambda t, d: divmod(t - t[0, 0], d), t, d)
    check(lambda t, d: divmod(t - t[0, 0], np.timedelta64(7, "h")), t, d)


def test_casts_between_times_and_numbers():
    for x in (np.array([1.9, -1.9, np.nan]), np.array([1e30, np.inf]), np.int8([1, -1])):
        check(lambda x: x.astype("m8[s]"), x)
    for dtype in ("i8", "i2", "f8", "?"):
        check(lambda t, dtype: t.astype(dtype), np.array([5, -5, 0, "NaT"], "m8[s]"), dtype)


@pytest.mark.parametrize("kind", [np.timedelta64, np.datetime64])
def test_nat_in_another_unit(kind):
    t, nat = np.arange(5).astype(kind(0, "ms").dtype), kind("NaT", "s")
    check(lambda t: (t - nat, nat - t, t != nat, t == nat), t)
    # Later releases mark this loop as one that may raise, so it is left to them.
    check(lambda t: np.maximum(t, nat), t, fuses=np.lib.NumpyVersion(np.__version__) < "2.5.0")
    check(lambda t: np.where(t > t[2], t, nat), t)
    check(lambda t: np.select([t > t[2]], [t], nat), t, fuses=False)


def test_times_that_overflow():
    d = np.array([2**62, 1], "m8[s]")
    for function in (
        lambda d: d + d,
        lambda d: -d - d,
        lambda d: d * 4,
        lambda d: d.astype("m8[ns]"),
    ):
        check(function, d)


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda t: t.astype("M8[M]"), np.array(["2024-02-29"], "M8[D]")),
        (lambda x: x[0] ** 2, np.array([1.1, 2])),
        (lambda x: x[0] + x[1], np.int8([100, 100])),
        (lambda x: (x + 1, np.arange(3)), X),
        (lambda x: x.copy("F"), X),
        (lambda x: x[1, 2, 3, ...] + 1, X),
        (lambda x: np.stack([x, x + 1], dtype=np.float32, casting="unsafe"), X),
        (lambda x: (x.astype("u1") < 300, x.astype("u1") == -1, x >= -(2**70)), X),
        (lambda x: x.astype("f4") * 1e300, X),
        (lambda x: x.astype("u1") // 0 < 300, X),
    ],
)
def test_corners_that_are_left_to_numpy(function, x):
    check(function, x, fuses=False)


def test_results_lie_as_numpys_do():
    def function(x):
        return x + 1, x.copy(), x.astype("f4", order="C"), np.add(x, 1, order="C"), np.copy(x)

    for x in (X, X.T, X.transpose(1, 2, 0)):
        ours, theirs = ufuncs.fuse(function)(x), function(x)
        assert [y.strides for y in ours] == [y.strides for y in theirs]
