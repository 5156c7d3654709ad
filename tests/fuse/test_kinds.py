"""Kinds of work that have rules or plans of their own: each is exact, and takes few passes."""

import numpy as np
import pytest
from support.fusing import Watched, check, function_of, warnings_do_not_raise

from ufuncs._tape import recorder

pytestmark = warnings_do_not_raise


def noise(*shape, dtype="f8"):
    return (np.random.default_rng(1).normal(size=shape) * 50).astype(dtype)


def calls_of_passes(function, *args):
    check(function, *args, fuses=False)
    watched = Watched(function)
    watched(*[x.copy() for x in args])
    return [own.calls for own in watched.report.passes]


def forward_curl(e, c):
    c[:, :-1, :, 0] += e[:, 1:, :, 2] - e[:, :-1, :, 2]
    c[:, :, :-1, 0] -= e[:, :, 1:, 1] - e[:, :, :-1, 1]
    c[:, :, :-1, 1] += e[:, :, 1:, 0] - e[:, :, :-1, 0]
    c[:-1, :, :, 1] -= e[1:, :, :, 2] - e[:-1, :, :, 2]
    c[:-1, :, :, 2] += e[1:, :, :, 1] - e[:-1, :, :, 1]
    c[:, :-1, :, 2] -= e[:, 1:, :, 0] - e[:, :-1, :, 0]


def test_the_components_of_a_curl_share_a_pass():
    passes = calls_of_passes(forward_curl, noise(30, 28, 26, 3), noise(30, 28, 26, 3))
    assert max(map(len, passes)) == 12


@pytest.mark.parametrize("seed", range(40))
def test_any_writes_to_channels_of_nearly_one_shape(seed):
    recorder.set_mode("always")
    rng = np.random.default_rng(seed)

    def pair():
        spans = [rng.choice([(":", ":"), ("1:", ":-1"), (":-1", "1:"), ("1:", "1:")]) for _ in "yx"]
        return [", ".join([*own, str(rng.integers(3))]) for own in zip(*spans, strict=True)]

    lines = ["z = np.zeros(a.shape)"]
    for _ in range(6):
        (here, there), (target, source) = pair(), rng.choice([*"abzz"], 2)
        value = rng.choice(["{} * 3", "{}", "{} / {}[:1]", "(t := {} + 1)", "np.sqrt({})"])
        value = value.format(*[f"{source}[{there}]"] * 2)
        lines.append(f"{target}[{here}] {rng.choice(['=', '+=', '*='])} {value}")
    function = function_of("; ".join([*lines, "return z"]), "a, b")
    check(function, noise(41, 37, 3), noise(41, 37, 3), fuses=False)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f8", "i4"])
@pytest.mark.parametrize("exponent", [0, 1, 1.0, 0.0, True, np.int64(1), np.int64(2), np.uint8(0)])
def test_small_powers(dtype, exponent):
    x = noise(2000, dtype=dtype)
    if x.dtype.kind == "f":
        x[:5] = np.nan, np.inf, -np.inf, -0.0, np.finfo(dtype).smallest_subnormal
    check(lambda x: (x**exponent + 1, np.power(x, exponent)), x, fuses=False)
    check(function_of("x **= n", n=exponent), x, fuses=False)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f4", "i2"])
@pytest.mark.parametrize(
    "options", ["", "nan=-0.0", "False", "nan=np.inf, posinf=3, neginf=np.nan", "posinf=1e300"]
)
def test_nan_to_num(dtype, options):
    x = noise(40, 50, dtype=dtype).T
    if x.dtype.kind == "f":
        x[0, :4] = np.nan, np.inf, -np.inf, -0.0
    check(function_of(f"return np.nan_to_num(x, {options})"), x, fuses=False)


@pytest.mark.parametrize("row", [(1,), (3,), (4,), (9,), (2, 3)])
@pytest.mark.parametrize("dtype", ["u1", "f4", ">u2"])
def test_rows_of_a_table(row, dtype):
    table, codes = noise(100, *row, dtype="i8").astype(dtype), noise(30, 40, dtype="i8") % 100
    function = function_of("return t[c], t[c - 100], t.take(c, axis=0), (t * 2)[c // 2]", "t, c")
    check(function, table, codes, fuses=False)
    assert check(function, table, codes + 1, fuses=False).error is IndexError


@pytest.mark.parametrize(
    "text",
    [
        "255 - image[:, ::-1]",
        "255 - image[..., 0]",
        "np.nan_to_num(x * 2) + x**0 + x**1",
        "sum(np.roll(x, shift, (0, 1)) for shift in [(0, 1), (1, 1), (-1, 0)])",
        "(c := np.array([1.0, 2, 3]) * 2)[0] + (c[1] + c[2] * x) * x",
        "{name: x * k for name, k in zip('ab', (2, 3))}['a'] + {str.lower('K'): x + 1}['k']",
        "(x * 2 if isinstance(x + 1, np.ma.MaskedArray) or callable(x) else x * 3) + 1",
        "(x * 2) + all(own.ndim == 2 for own in (x, x + 1))",
        "np.polyval([1, 2, 3], x)",
        "np.trapezoid(x)",
        "((x - 1) ** 2).mean(1)",
    ],
)
def test_what_takes_one_pass(text):
    arrays = noise(200, 300), noise(200, 300, 3, dtype="i8").astype("u1")
    assert len(calls_of_passes(function_of(f"return {text}", "x, image"), *arrays)) == 1


@pytest.mark.parametrize("count", [1, 2, 3, 9])
def test_unpacking_a_generator(count):
    text = "seen = []; a, b = (x * k + len(seen := [*seen, k]) for k in range(n)); return a + b"
    function = function_of(text, n=count)
    assert check(function, noise(2000), fuses=False).error is (None if count == 2 else ValueError)
    unpacking = function_of("a, b = (x * k for k in (2, 3)); return a + b")
    assert calls_of_passes(unpacking, noise(2000)) == [("multiply", "multiply", "add")]


@pytest.mark.parametrize(
    "text",
    [
        "np.gradient(x * 2)",
        "np.var(x), np.std(x, 1, ddof=1), np.average(x, 1, x[0])",
        "np.linalg.norm(x[:, :9].copy(), axis=1), np.linalg.norm(x)",
        "np.cross(x.reshape(-1, 3), x.reshape(-1, 3)[::-1])",
    ],
)
def test_functions_that_numpy_writes_in_python(text):
    assert calls_of_passes(function_of(f"return {text}"), noise(200, 300))


def test_a_step_in_place_takes_two_passes():
    def rolled(u):
        u += 0.1 * (np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1))

    def sliced(u):
        u[1:-1, 1:-1] += 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])

    for step in rolled, sliced:
        watched = Watched(step)
        check(step, noise(200, 300))
        watched(noise(200, 300))
        assert (len(watched.report.passes), watched.report.unfused) == (2, [])


@pytest.mark.parametrize("dtype", ["u1", "f2", ">f4", "f8", "m8[s]"])
@pytest.mark.parametrize(
    "text",
    [
        "i = np.where(m); x[i] = x[i] + x[i]; return i, i[0].base.shape",
        "i = m.nonzero(); return x.T.copy().T[i], (x + x)[::-1][i]",
        "return np.nonzero(m[0]), m[:0].nonzero(), np.where(m & ~m), np.where(m.T)",
        "return x[j, j - 3, -j], x[0][j, j.T], x[0][j[::2], j[::2]], x[0][j, j.astype('i4')]",
        "x[j, j, -j] = x[0, :, :1].repeat(40, 1)[:30]",
        "x[j, j, j + 29] = x[j, j, j]",
        "return x[j - 31, j, j]",
        "x[0][j, j] = x[0, :30]",
    ],
)
def test_arrays_of_indices(text, dtype):
    x, j = noise(30, 30, 40, dtype="i8").astype(dtype), noise(30, 40, dtype="i8") % 12
    check(function_of(text, "x, m, j"), x, noise(30, 30, 40) > 9, j, fuses=False)
