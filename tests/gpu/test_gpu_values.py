"""Values and flags of the elementwise shaders, at every width."""

import io
import operator
import warnings

import numpy as np
import pytest
from support.compare import assert_identical
from support.gpu_checks import check, check_values
from support.twins import TWINS
from support.values import (
    INTEGER_DTYPES,
    edge_pairs,
    edge_values,
    exact_division,
    multiples,
    random_values,
    random_widths,
)

import ufuncs
from ufuncs import gpu
from ufuncs.gpu import _thread

MIN = np.iinfo(np.int32).min


@pytest.fixture(params=[*map(str, INTEGER_DTYPES), "int64-emulated", "uint64-emulated"])
def dtype(request, limit):
    name, _, emulated = request.param.partition("-")
    if emulated:
        limit(has_int64=False)
    return np.dtype(name)


def test_edge_pairs(dtype):
    a, b = edge_pairs(dtype)
    for ours, twin in TWINS.items():
        check_values(ours, a, b, reference=twin)
    check_values(ufuncs.ceil_div_int, a, b)
    with np.errstate(all="ignore"):
        ceiling = ufuncs.ceil_div_int(gpu.asarray(a), b)
    assert_identical(np.asarray(ceiling), exact_division(a, b)[2])


def test_random_pairs(dtype):
    divisors = random_widths(dtype, 200_001, seed=1)
    for dividends in (random_values(dtype, 200_001), random_widths(dtype, 200_001)):
        check_values(np.divmod, dividends, divisors)


def test_scalar_divisors(dtype):
    edges = edge_values(dtype)
    for divisor in edges.tolist():
        dividends = np.concatenate([edges, np.array(multiples(divisor, dtype), dtype)])
        check_values(np.divmod, dividends, divisor)


@pytest.mark.parametrize("has_int64", [False, True])
def test_long_division_corrects_its_estimates(limit, has_int64):
    """Runs of ones and zeros make the conversions to floats round as badly as they can."""
    limit(has_int64=has_int64 and _thread.limits().has_int64)
    digits = np.array([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFE, 0xFFFF], np.uint16)
    rng = np.random.default_rng(0)
    a, b = rng.choice(digits, (2, 300_000, 4)).view(np.uint64)[..., 0]
    check_values(np.divmod, a, b >> rng.choice(np.uint64([0, 1, 15, 16, 31, 32, 33]), b.size))


def test_quotients_at_and_beside_a_multiple():
    divisors = random_widths(np.uint64, 100_000, seed=2) | np.uint64(1)
    multiple = random_values(np.uint64, divisors.size) // divisors * divisors
    for dividends in (multiple, multiple - np.uint64(1), multiple + divisors - np.uint64(1)):
        check_values(np.divmod, dividends, divisors)


@pytest.mark.parametrize("bits", [31, 32])
@pytest.mark.parametrize("shift", [0, 2**30, 2**31])
def test_division_of_wide_values_that_fit_a_word(bits, shift):
    def func(a, b):
        return divmod((a & 2**bits - 1) - shift, (b & 2**bits - 1) - shift)

    a, b = (x.astype(np.int64) for x in edge_pairs(np.dtype(np.uint32)))
    with np.errstate(all="ignore"):
        check_values(ufuncs.fuse(func), a + shift, b + shift, reference=func)


def test_padding_raises_no_flag(dtype):
    with np.errstate(all="raise"):
        for n in (*range(1, 19), 37, 4097):
            check_values(np.divmod, np.full(n, 21, dtype), np.full(n, 7, dtype))


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
@pytest.mark.parametrize("divisor", [0, -1])
def test_a_flag_in_any_lane_is_seen(dtype, divisor):
    a = np.full(19, np.iinfo(dtype).min, dtype)
    for position in range(19):
        b = np.ones(19, dtype)
        b[position] = divisor
        assert check(np.floor_divide, a, b).warnings
        assert bool(check(np.remainder, a, b).warnings) == (divisor == 0)


def test_nothing_divided_means_no_warning():
    assert not check(np.floor_divide, np.zeros((0, 3), np.int32), 0).warnings


def test_any_byte_but_zero_is_true():
    a, b = np.indices((256, 256), np.uint8).view(bool)
    check_values(ufuncs.bitwise_and, a, b, reference=np.logical_and)
    check_values(ufuncs.bitwise_and, a, b[0], reference=np.logical_and)
    check_values(ufuncs.bitwise_and, a, True, reference=np.logical_and)
    check_values(np.floor_divide, a, b)


@pytest.mark.parametrize("op", [operator.floordiv, operator.mod, divmod, operator.and_])
@pytest.mark.parametrize("resident", [[0], [1], [0, 1]])
def test_operators(op, resident):
    check_values(op, np.int32([-7, 7, -7, MIN, 5]), np.int32([2, -2, -2, -1, 0]), resident=resident)


@pytest.mark.parametrize("divide", ["ignore", "warn", "raise", "call", "log"])
@pytest.mark.parametrize("over", ["ignore", "warn", "raise", "call", "log"])
def test_errstate(divide, over):
    class Handler(io.StringIO):
        def __call__(self, kind, flags):
            self.write(f"{kind} {flags}\n")

    def observe(a):
        with (
            warnings.catch_warnings(record=True) as caught,
            np.errstate(divide=divide, over=over, call=(handler := Handler())),
        ):
            warnings.simplefilter("always")
            try:
                a // np.int32([-1, 0])
            except FloatingPointError as error:
                handler.write(f"raised {error}")
        return [
            (str(w.message), w.category, w.filename, w.lineno) for w in caught
        ], handler.getvalue()

    assert observe(gpu.asarray(np.int32([MIN, 5]))) == observe(np.int32([MIN, 5]))


def test_errstate_print_and_missing_handler(capfd):
    a = np.int32([1, 2])
    with np.errstate(divide="print"):
        check_values(np.floor_divide, a, 0)
    assert capfd.readouterr().err == "Warning: divide by zero encountered in floor_divide\n" * 2
    with np.errstate(divide="call"):
        assert check(np.floor_divide, a, 0).error is NameError


def test_warning_names_the_ufunc_and_the_callers_line():
    with pytest.warns(RuntimeWarning, match="divide by zero encountered in ceil_div_int") as caught:
        ufuncs.ceil_div_int(gpu.asarray(np.int32([1, 2])), 0)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("ufunc", "dtype", "divisor", "errstate", "reads"),
    [
        (np.floor_divide, "i4", 7, {}, 0),
        (np.floor_divide, "i4", np.array([7], "i4"), {}, 0),
        (np.floor_divide, "i4", -1, {}, 1),
        (np.floor_divide, "i4", -1, {"over": "ignore"}, 0),
        (np.remainder, "i4", -1, {}, 0),
        (np.floor_divide, "i4", np.int32([2, 3]), {}, 1),
        (np.floor_divide, "i4", np.int32([2, 3]), {"divide": "ignore"}, 1),
        (np.floor_divide, "u4", np.uint32([2, 3]), {"divide": "ignore"}, 0),
        (np.floor_divide, "i4", np.int32([2, 0]), {"all": "ignore"}, 0),
        (np.bitwise_and, "i4", np.int32([2, 0]), {}, 0),
    ],
)
def test_flags_are_read_back_only_when_needed(spy, ufunc, dtype, divisor, errstate, reads):
    calls = spy("read")
    with np.errstate(**errstate):
        ufunc(gpu.asarray(np.array([5, 6], dtype)), divisor)
    assert len(calls) == reads
