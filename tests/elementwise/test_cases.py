"""Inputs that have broken other libraries, with the right values written out."""

import numpy as np
import pytest
from support.compare import outcome

from ufuncs import bitwise_and, ceil_div_int, divmod_int, floor_div_int, remainder_int

pytestmark = pytest.mark.usefixtures("target")
i8, i32, i64, u8, u32 = np.int8, np.int32, np.int64, np.uint8, np.uint32
MIN = -(2**31)
DIVIDE, OVERFLOW = "divide by zero", "overflow"

CASES = [
    (floor_div_int, i32([MIN, 9]), -1, [[MIN, -9]], {OVERFLOW}),
    (remainder_int, i32([MIN]), -1, [[0]], set()),
    (divmod_int, i32([-9, 0, 9]), 0, [[0, 0, 0], [0, 0, 0]], {DIVIDE}),
    (floor_div_int, i32([MIN, 5]), i32([-1, 0]), [[MIN, 0]], {DIVIDE, OVERFLOW}),
    (ceil_div_int, i32([MIN, 5]), i32([-1, 0]), [[MIN, 0]], {DIVIDE, OVERFLOW}),
    (floor_div_int, i32([]), 0, [[]], set()),
    (floor_div_int, i32([21]), i32([7]), [[3]], set()),
    (floor_div_int, u8([233]), 13, [[17]], set()),
    (floor_div_int, u8([128, 199, 200, 255]), 200, [[0, 0, 1, 1]], set()),
    (floor_div_int, u32([0, 7, 2**32 - 1]), 1, [[0, 7, 2**32 - 1]], set()),
    (floor_div_int, i32([5, -5, 0, MIN]), MIN, [[-1, 0, 0, 1]], set()),
    (floor_div_int, i64([2**53 + 1]), i64([1]), [[2**53 + 1]], set()),
    (bitwise_and, i32([2**24 + 1]), 1, [[1]], set()),
    (floor_div_int, i32([-616, 3, 49]), i32([28, 3, 49]), [[-22, 1, 1]], set()),
    (divmod_int, i32([-7, 7, -7]), i32([2, -2, -2]), [[-4, -4, 3], [1, -1, -1]], set()),
    (ceil_div_int, u8([7, 250]), u8([2, 10]), [[4, 25]], set()),
    (ceil_div_int, i8([-128]), 2, [[-64]], set()),
]


@pytest.mark.parametrize("copies", [1, 37, 67, 96])
@pytest.mark.parametrize(("ufunc", "a", "b", "expected", "warnings"), CASES)
def test_case(ufunc, a, b, expected, warnings, copies):
    got = outcome(ufunc, np.tile(a, copies), np.tile(b, copies) if np.ndim(b) else b)
    assert [result.tolist() for result in got.results] == [row * copies for row in expected]
    assert {message for _, message in got.warnings} == warnings


def test_errstate_raises_and_names_our_ufunc():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError, match="divmod_int"):
        divmod_int(i32([-9, 0, 9]), 0)


def test_a_masked_out_zero_does_not_warn():
    b = np.tile(i32([2, 0]), 50)
    assert floor_div_int(8, b, where=b != 0, out=np.ones_like(b)).tolist() == [4, 1] * 50


@pytest.mark.parametrize(("a", "b"), [(u32([9]), -2), (u8([200]), 300)])
@pytest.mark.parametrize("ufunc", [floor_div_int, ceil_div_int, bitwise_and])
def test_python_int_out_of_range(ufunc, a, b):
    with pytest.raises(OverflowError):
        ufunc(a, b)


def test_accumulate_reads_each_result():
    assert floor_div_int.accumulate(i32([10**6] + [2] * 9)).tolist() == [
        10**6 >> k for k in range(10)
    ]


def test_reduction_identity():
    assert bitwise_and.reduce(u8([12, 14])) == 12
    assert [bitwise_and.reduce(np.array([], t)) for t in (u8, i32, bool)] == [255, -1, True]
