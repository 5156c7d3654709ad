"""The dtypes of results, and NumPy's own types and functions within a function."""

import math

import numpy as np
import pytest
from support.arrays import EDGE_FLOATS
from support.compare import assert_identical, outcome
from support.fusing import assert_agree
from support.pythons import check

from ufuncs import compose


@pytest.mark.parametrize(
    ("function", "given", "made"),
    [
        (lambda a, b: a // b if b else 0, "i1", "i1"),
        (lambda a, b: 1 if a > b else 0, "i1 f4 f8", "i1 f4 f8"),
        (lambda a, b: (a > b) - (a < b), "i1", "i1"),
        (lambda a, b: (a > 0) + (b > 0), "? u1 f8", "i1 u1 f8"),
        (lambda a, b: (a > b) * 5, "i1", "i8"),
        (lambda a, b: a > 0 and b, "i1 ?", "i1 ?"),
        (lambda a, b: a / b if b else 0, "i1", "f8"),
        (lambda a, b: 0.5 if a else b, "i1 f4", "f8 f4"),
        (lambda a, b: -1 < a <= b, "i1 f4", "? ?"),
        (lambda a, b: a & b | a ^ b, "? u1", "? u1"),
        (lambda a, b: -9999 if a == 3 else a, "i1 u1 u2 u8", "i2 i2 i4 i8"),
        (lambda a, b: 20260301 if a else 0, "f4 i2", "f8 i4"),
        (lambda a, b: [7, 300][a > b], "u1 i8 f8", "u2 i8 i8"),
        (lambda a, b: round(a * 0.75), "u1 f4 f8", "u1 i8 i8"),
        (lambda a, b: math.sqrt(a * a), "u1 f4", "f8 f8"),
        (lambda a, b: np.minimum(a, b) + 1, "u1 u8 f4", "u1 u8 f4"),
        (lambda a, b: np.clip(a * 100 - b, 0, 255), "u1 u8", "u1 u8"),
        (lambda a, b: np.where(a > b, a, -1), "u1", "i2"),
        (lambda a, b: np.int16(a) * b, "i8", "i8"),
        (lambda a, b: np.int16(a) * 2, "i8", "i2"),
    ],
)
def test_the_dtype_of_a_result(function, given, made):
    for own, expected in zip(given.split(), made.split(), strict=True):
        a, b = np.mgrid[0:4, 0:4].astype(own)
        assert check(function, a, b).dtype == expected


@pytest.mark.parametrize(
    ("a", "b", "dtype"),
    [
        (np.uint8([9]), np.int8([2]), np.int16),
        (np.uint8([9]), 2, np.uint8),
        (np.uint8([9]), 200, np.uint8),
        (np.uint8([9]), 300, np.uint16),
        (np.uint8([9]), -1, np.int16),
        (np.array([9], ">u4"), np.int8(2), np.int64),
        (np.array([9], "q"), np.array([2], "l"), np.int64),
        ([True], [True], np.int8),
        ([True], np.uint16([2]), np.uint16),
        ([True], 2, int),
        (9, 2, int),
        (np.float32([9]), 2.5, np.float32),
        (np.float32([9]), 100_000, np.float32),
        (np.float32([9]), np.int32([2]), float),
        (np.float16([9]), 2, np.float32),
        (np.int8([9]), 2.5, float),
        (np.uint64([9]), np.int64([2]), float),
        (np.float64([9]), 10**30, float),
    ],
)
def test_promotion(a, b, dtype):
    ufunc = compose(lambda a, b: a + b)
    for _ in range(2):
        assert_identical(ufunc(a, b), np.asarray(a).astype(dtype) + np.asarray(b).astype(dtype))


def test_no_call_changes_the_dtypes_of_a_later_one():
    add, a, b = compose(lambda a, b: a + b), np.int8([100]), np.int16([1000])
    for _ in range(2):
        assert add(a, b, dtype="i8").dtype == "i8"
        outcome(add, a, b, signature=("i1", None, None))
        assert_identical(add(a, b), a + b)
        assert_identical(add(a, 1), a + 1)
        assert_identical(add.reduce(b), b[0])
        assert_identical(add.reduce(a, dtype="i4"), np.int32(100))


def test_mixed_inputs_lose_no_digit():
    check(lambda i, w: i % 10 * w, 2**60 + np.arange(9), np.linspace(0, 1, 9))
    check(lambda a, b: a % b, np.uint64([2**64 - 1, 2**63 + 1]), np.int64([-10, 7]))
    following = compose(lambda i, w: i + 1)
    with pytest.raises(OverflowError, match=r"does not fit float64.*integer dtype="):
        following([2**60], [0.5])
    assert following([2**60], [0.5], dtype=np.int64).tolist() == [2**60 + 1]


@pytest.mark.parametrize("other", [1.5, 1j, np.timedelta64(1, "s"), ["a"], np.array([1], object)])
def test_inputs_that_the_function_cannot_take(other):
    with pytest.raises(TypeError, match=r"takes no float|takes bools, integers and floats"):
        compose(lambda a, b: a & b)(np.uint64([1]), other)


@pytest.mark.parametrize("code", "lLqQ")
def test_long_and_long_long_each_keep_their_own(code):
    step = compose(lambda a, b: a * 3 + b)
    assert f"{code}{code}->{code}" in step.types
    assert step.reduce(np.array([1, 2], code)).dtype.char == code


def test_dtype_and_out_hold_what_the_inputs_dtype_cannot():
    pack, high, low = compose(lambda high, low: high << 8 | low), np.uint8([1]), np.uint8([2])
    assert_identical(pack(high, low, dtype=np.uint32), np.uint32([258]))
    assert_identical(pack(high, low, dtype=float), np.array([258.0]))
    assert_identical(pack(high, low, out=np.empty(1, ">i2")), np.array([258], ">i2"))
    with pytest.raises(OverflowError, match="258 does not fit int8"):
        pack([1], [2], np.empty(1, np.int8))
    with pytest.raises(TypeError):
        compose(lambda a: a / 2)([1], dtype=int)


@pytest.mark.skipif(not hasattr(np.add, "__dict__"), reason="needs NumPy 2.2")
@pytest.mark.parametrize(
    ("call", "shape"),
    [
        (lambda f, x, out: f.reduce(x, out=out), ()),
        (lambda f, x, out: f.reduce(x, 0, "i4", out), ()),
        (lambda f, x, out: f.accumulate(x, out=(out,)), 2),
        (lambda f, x, out: f.reduceat(x, [0], out=out), 1),
        (lambda f, x, out: f.outer(x, x, out=out), (2, 2)),
        (lambda f, x, out: f(x, x, out=out, dtype="i4"), 2),
    ],
)
def test_a_narrow_output_does_not_wrap(call, shape):
    add, out = compose(lambda a, b: a + b), np.empty(shape, np.int8)
    assert call(add, np.array([30, 20]), out) is out
    assert_identical(out, call(np.add, np.array([30, 20]), out.copy()))
    with pytest.raises(OverflowError):
        call(add, np.array([100, 90]), out)


def test_at_does_not_wrap():
    add, x = compose(lambda a, b: a + b), np.int8([100, 1])
    add.at(x, [1, 1], 20)
    assert x.tolist() == [100, 41]
    if hasattr(add, "__dict__"):  # from NumPy 2.2
        with pytest.raises(OverflowError):
            add.at(x, [0], 100)
        assert x.tolist() == [100, 41]


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lambda a, b: int(a + b), np.array([1.5, 1.6, 2.7])),
        (lambda a, b: round(a * b), np.float32([2.5, 2.5, 2**23 + 1])),
        (lambda a, b: max(a, b) if b else -1, np.uint64([2**64 - 1, 2, 5])),
        (lambda a, b: np.uint8(a > b), np.array([300, 100, 256])),
    ],
)
def test_a_reduction_does_not_narrow_its_elements(function, x):
    expected = np.frompyfunc(function, 2, 1).accumulate(x, dtype=object).tolist()
    assert compose(function).accumulate(x).tolist() == expected
    assert compose(function).reduce(x) == expected[-1]


def test_a_total_of_floats_over_integers():
    weights = [0.5, 0.25, 2.0]
    assert compose(lambda total, n: total + weights[n]).reduce([2, 0, 1], initial=0) == 2.75


class Subclass(np.ndarray):
    pass


@pytest.mark.skipif(not hasattr(np.add, "__dict__"), reason="needs NumPy 2.2")
def test_at_holds_each_result_in_the_targets_own_dtype():
    add, x = compose(lambda a, b: a + b), np.uint64([1, 2**63 + 1])
    add.at(x, [1], -2)
    compose(lambda a, b: max(a, b) if b else -1).at(x, [1], np.uint64(5))
    assert x.tolist() == [1, 2**63 - 1]
    x[1] = 2**64 - 1
    compose(lambda a, b: max(a, b) if b else -1).at(x, [1], np.uint64(5))
    assert x.tolist() == [1, 2**64 - 1]
    for target in (x, np.uint8([1]).view(Subclass)):
        with pytest.raises(OverflowError, match="-4 does not fit uint"):
            add.at(target, [0], -5)


@pytest.mark.parametrize("kind", [Subclass, np.ma.MaskedArray])
def test_an_out_of_any_class_of_array_does_not_wrap(kind):
    add, x, out = compose(lambda a, b: a + b), np.array([200]), np.zeros(1, np.int8)
    for given, own in ((x, out.view(kind)), (x.view(kind), out)):
        with pytest.raises(OverflowError, match="300 does not fit int8"):
            add(given, 100, out=own)
    assert add(np.uint8([200]), 100, out=np.zeros(1, int).view(kind)).tolist() == [300]


def test_an_out_of_integers_takes_integers_whose_dtype_would_be_a_float():
    out = np.zeros(1, np.uint64)
    assert compose(lambda a, b: a + b)(np.uint64([2**63 + 1]), -2, out=out)[0] == 2**63 - 1
    assert compose(lambda x: 1 if x > 0 else 2)([0.5], out=out)[0] == 1
    with pytest.raises(OverflowError, match="70001 does not fit int8"):
        compose(lambda x, n: int(x) + n)(np.float32([1]), 70000, out=np.zeros(1, np.int8))


@pytest.mark.skipif(not hasattr(np.add, "__dict__"), reason="needs NumPy 2.2")
def test_accumulate_in_another_dtype():
    add, x = compose(lambda a, b: a + b), np.uint8([200, 200])
    assert add(np.int64([1]), x).tolist() == [201, 201]  # NumPy now knows a mixed loop
    assert_identical(add.accumulate(x, dtype=np.int64), np.int64([200, 400]))
    assert_identical(add.accumulate(x, 0, float), np.array([200.0, 400.0]))
    assert_identical(add.accumulate(x, out=np.empty(2, np.int32)), np.int32([200, 400]))
    assert_identical(add.accumulate([True, True], dtype=int), np.array([1, 2]))
    assert_identical(add.accumulate([1, 2], dtype=np.uint8), np.uint8([1, 3]))
    assert_identical(add.reduceat(x, [0], dtype=np.int64), np.int64([400]))
    with pytest.raises(OverflowError, match="does not fit uint8"):
        add.accumulate([1, 256], dtype=np.uint8)


def test_numpys_functions_keep_the_dtype_that_they_give_on_arrays():
    a, b = np.int16([1, 5]), np.float32([0.5, 2])
    for function in (lambda a, b: np.maximum(a, 3) + b, lambda a, b: np.where(a > b, b, 0.25)):
        assert_identical(compose(function)(a, b), function(a, b))


def test_float32_stays_float32_in_operators():
    def function(x, y):
        return x * 0.1 + y / 3 - (x > 0.1) * y

    x, y = np.random.default_rng(0).random((2, 999), np.float32)
    x[0] = 0.1
    assert_identical(compose(function)(x, y), function(x, y))
    assert_identical(
        compose(function)(x, y, dtype=float), function(x.astype(float), y.astype(float))
    )


def test_bool_inputs_stay_masks():
    mask = np.uint8([0, 1, 2]).view(bool)
    assert_identical(compose(lambda a: ~a)(mask), ~mask)
    assert_identical(compose(lambda a, b: a and not b)(mask, False), np.array([False, True, True]))
    assert_identical(compose(lambda x, a: x * ~a)([5, 5, 5], mask), np.array([5, 0, 0]))


@pytest.mark.parametrize("dtype", ["i8", "f4", "f8"])
@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: (a > b, a == 0, np.logical_xor(a, b)),
        lambda a, b: (a * 1.5 + b, a / b, a**2, a // b, a % 3, a + np.int64(3)),
        lambda a, b: (np.sqrt(a), np.floor(a), np.rint(b), np.sign(a), np.isnan(a), np.hypot(a, b)),
        lambda a, b: (np.where(a, 1, 2), np.select([a > 9, b > 9], [a, 1], b), np.clip(a, 1, 9)),
        lambda a, b: (a.astype(float), np.add(a, 1, dtype="f8"), np.zeros_like(a), a.copy()),
        lambda a, b: np.unravel_index(np.where(a > b, 17, 5), (2, 3, 4)),
        lambda a, b: np.bitwise_count((a > b).astype("i4").byteswap().view("u4") - 1),
        lambda a, b: (np.round(a, 1), np.round(b, -1), (a > b).astype("i1") + b),
    ],
)
def test_numpys_functions_give_what_they_give_on_arrays(function, dtype):
    with np.errstate(all="ignore"):
        values = np.array(EDGE_FLOATS if "f" in dtype else [0, 1, -1, 10, 2**15 - 1]).astype(dtype)
    a, b = np.meshgrid(values, values)
    assert_agree(outcome(compose(function), a, b), outcome(function, a, b))


@pytest.mark.parametrize("plain", [int, round, lambda x: x.item()])
def test_an_integer_from_a_table_of_bytes_has_the_inputs_dtype(plain):
    table = np.uint8([3, 255])
    assert check(lambda n: plain(table[n]) * 300 - 1000, np.int32([0, 1])).dtype == np.int32
    assert check(lambda x: plain(table[int(x)]) * 300, np.float32([0, 1])).dtype == np.int64


def test_numpys_types_keep_numpys_rules():
    assert compose(lambda x: np.uint8(x) + np.uint8(200))([100]).tolist() == [44]
    assert compose(lambda x: (x * x * x).astype(np.uint8))([2**40 + 3]).tolist() == [27]
    with pytest.raises(OverflowError, match="out of bounds for uint8"):
        compose(lambda x: np.uint8(x))([1, 300])
    with pytest.raises(OverflowError, match="300"):
        compose(lambda x: x.astype(np.uint8) + 300)([1])
    with pytest.raises(ValueError, match="out of bounds"):
        compose(lambda a: np.unravel_index(a, (2, 2)))([1, -1])


def test_numpys_functions_on_the_largest_integers():
    x = np.uint64([2**64 - 1, 2**63, 5, 0])
    assert_identical(compose(lambda a, b: np.minimum(a, b))(x, x[::-1]), np.minimum(x, x[::-1]))
    assert compose(lambda a: np.abs(a - 7))(x).tolist() == [2**64 - 8, 2**63 - 7, 2, 7]


def test_a_write_through_a_mask():
    def function(a):
        b = a * 2
        b[a < 0] = 0
        return b

    assert_identical(compose(function)(np.int8([-1, 3])), np.int8([0, 6]))


def test_masked_arrays():
    a, b = np.ma.array([6, 6, 99, 6], mask=[0, 0, 1, 0]), np.array([2, 0, 1, -3])
    assert compose(lambda a, b: range(10)[a] // b)(a, b).tolist() == [3, None, None, -2]
    assert compose(lambda a, b: a // b if b else 0)(a, b).tolist() == [3, 0, None, -2]
    assert compose(lambda a, b: math.sqrt(b * 2))(a, b).tolist() == [2, 0, None, None]
    assert compose(lambda a, b: a + b)(np.ma.masked, 1) is np.ma.masked

    def in_a_loop(a, b):
        while a > 0:
            a -= 6 // b % 5
        return a

    assert compose(in_a_loop)(a, b).tolist() == [0, None, None, 0]
