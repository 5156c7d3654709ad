"""Composed ufuncs as fused shaders."""

import numpy as np
import pytest
from support.gpu_checks import check, check_values
from support.random_functions import ONE_DTYPE, on_arrays, random_function
from support.values import INTEGER_DTYPES, edge_pairs, edge_values, random_values, random_widths

import ufuncs
from ufuncs import gpu


def _arithmetic(a, b):
    return a + b, a - b, a * b, -a, abs(a), np.minimum(a, b), np.maximum(a, b)


def _bits(a, b):
    return a & b, a | b, a ^ b, ~a, a << b, a >> b


@pytest.mark.parametrize("dtype", INTEGER_DTYPES, ids=str)
@pytest.mark.parametrize("func", [_arithmetic, _bits])
def test_each_operation_at_the_edges(func, dtype, device):
    if device.limits.blocks < 9:
        pytest.skip("needs nine storage blocks")
    a, b = edge_pairs(dtype)
    counts = (np.arange(a.size) % 70).astype(dtype)
    check_values(
        ufuncs.compose(on_arrays(func, dtype), 2),
        np.tile(a, 2),
        np.append(b, counts),
        reference=func,
    )


@pytest.mark.parametrize("seed", range(48))
def test_random_expressions(seed, limit):
    dtype, nin = INTEGER_DTYPES[seed % 8], 1 + seed % 3
    if seed // 8 % 2:
        limit(has_int64=False)
    func = random_function(seed, ONE_DTYPE, [dtype] * nin)
    shapes = [(9, 113), (113,) if seed % 5 == 0 else (9, 113), (9, 113)]
    inputs = [random_widths(dtype, shape, seed + n) for n, shape in enumerate(shapes[:nin])]
    check_values(ufuncs.compose(on_arrays(func, dtype), nin), *inputs, reference=func)


def test_one_shader_and_no_temporaries(spy):
    channels = [random_values(np.uint8, (30, 41), seed) for seed in range(3)]
    resident = [gpu.asarray(channel) for channel in channels]
    pack = ufuncs.compose(lambda r, g, b: r << 16 | g << 8 | b)
    dispatches, allocations = spy("dispatch"), spy("allocate")
    packed = pack(*resident, dtype=np.uint32)
    assert (len(dispatches), len(allocations)) == (1, 1)
    r, g, b = (channel.astype(np.uint32) for channel in channels)
    assert np.array_equal(np.asarray(packed), r << 16 | g << 8 | b)


def test_an_unused_division_still_warns():
    def func(a, b):
        a // b
        return a + 1

    assert check(ufuncs.compose(func), np.int32([1, 2]), np.int32([1, 0]), reference=func).warnings


def test_constant_divisors_need_no_read_back(spy):
    seconds = gpu.asarray(np.int64([3600, -1]))
    reads = spy("read")
    hours = ufuncs.compose(lambda t: t // 3600 % 24)(seconds)
    assert not reads
    assert np.asarray(hours).tolist() == [1, 23]


@pytest.mark.parametrize("dtype", INTEGER_DTYPES, ids=str)
def test_constants_at_the_edges(dtype):
    """A driver folds constants into the code, and has been wrong in doing so."""
    limits = np.iinfo(dtype)
    for k in {0, 1, -1, 2**32 - 1, 2**32, 2**32 + 1, limits.min, limits.max}:

        def func(a, k=k):
            return a * k, a // k, a % k, k // a, (a << k) ^ (a >> k), (k - a) ^ np.minimum(a, k)

        if limits.min <= k <= limits.max:
            check_values(
                ufuncs.compose(on_arrays(func, dtype), 1), edge_values(dtype), reference=func
            )


def test_a_result_that_does_not_fit_leaves_out_untouched():
    x = gpu.asarray(np.uint8([1, 2]))
    with pytest.raises(OverflowError, match="301 does not fit uint8"):
        ufuncs.compose(lambda a: a + 300)(x, out=x)
    assert np.asarray(x).tolist() == [1, 2]


def test_promotion_scalars_and_outputs_that_are_inputs():
    swap = ufuncs.compose(lambda a, b, unused: (b, a))
    flags = np.uint8([0, 1, 2, 255]).view(bool)
    check_values(swap, flags, flags[::-1], True)
    check_values(swap, np.int8([1, -2]), 7, np.uint16([[1], [2]]))
    check_values(lambda a, b: swap(a, b, 0, out=(a, b)), np.int32([1, 2]), np.int32([3, 4]))
    with pytest.raises(TypeError, match=r"float64.*np\.asarray"):
        swap(gpu.asarray(np.int64([1])), np.uint64([1]), 0)


def test_a_branch_not_taken_raises_no_flag():
    a, b = np.int16([7, -7, 0, 5]), np.int16([2, 0, 0, -1])
    assert not check(ufuncs.compose(lambda a, b: a // b if b else 0), a, b).warnings
    assert check(ufuncs.compose(lambda a, b: a // b if a else 0), a, b).warnings


def test_results_of_other_dtypes_and_casts_on_the_way_in_and_out(spy):
    split = ufuncs.compose(lambda a, b: (a < b, (a * b).astype(np.uint8), a.astype(np.int64) << 33))
    a, b = random_values(np.int16, 37), random_values(np.uint8, 37)
    dispatches = spy("dispatch")
    check_values(lambda a, b, out: split(a, b, out=(out, None, None)), a, b, np.zeros(37, "i4"))
    assert len(dispatches) == 1


def test_a_rejected_index_leaves_out_untouched():
    column = ufuncs.compose(lambda i: np.unravel_index(i, (3, 4))[1])
    x = gpu.asarray([5, 12])
    with pytest.raises(ValueError, match="out of bounds"):
        column(x, out=x)
    assert np.asarray(x).tolist() == [5, 12]
    check_values(lambda x: (column(x, out=x), x), np.array([5, 11]))


def crc(a, b):
    word = a & 0xFFFF
    for _ in range(24):
        word = word >> 1 ^ 0xA001 if word & 1 else word >> 1
    return word


def length(a, b):
    count, a = 0, abs(a)
    while a:
        count, a = count + 1, a >> 3
    return count


def checked(a, b):
    try:
        return a // b if a > -5 else {-5: 1}[a]
    except ZeroDivisionError:
        return 7


@pytest.mark.parametrize("dtype", ["i2", "i8", "u8"])
@pytest.mark.parametrize(
    "func",
    [
        *(crc, length, checked),
        lambda a, b: abs(a - b) // 2,
        lambda a, b: a * b,
        lambda a, b: [5, -7, 300][a % 3] + b"abcd"[b & 3] + 7,
        lambda a, b: (1, 2)[a],
    ],
)
def test_pythons_values_and_errors(func, dtype):
    ufunc = ufuncs.compose(func)
    for a, b in (np.mgrid[0:2, 0:30].astype(dtype), edge_pairs(np.dtype(dtype))):
        check(ufunc, a, b)
    where, out = a < 2, np.zeros(a.shape, "i8")
    check(lambda a, b, where, out: ufunc(a & 1, b & 63, where=where, out=out), a, b, where, out)


def test_a_loop_with_no_bound_is_refused():
    def collatz(n):
        while n != 1:
            n = 3 * n + 1 if n % 2 else n // 2
        return n

    with pytest.raises(TypeError, match=r"a loop with no bound.*np\.asarray"):
        ufuncs.compose(collatz)(gpu.asarray([3]))


@pytest.mark.parametrize(
    ("func", "cause"), [(lambda a: a * 0.5 > 1, "float64"), (lambda a: np.gcd(a, 6), "gcd")]
)
def test_steps_that_no_shader_has(func, cause):
    with pytest.raises(TypeError, match=rf"{cause}.*np\.asarray"):
        ufuncs.compose(func)(gpu.asarray([1, 2]))


def test_a_long_program():
    def func(a):
        for step in range(150):
            a = a * 3 + a // (step + 2)
        return a

    check_values(
        ufuncs.compose(on_arrays(func, np.int32), 1), random_values(np.int32, 100), reference=func
    )
