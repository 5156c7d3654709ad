"""Promotion, broadcasting, `out=`, and operands as users bring them."""

import itertools

import numpy as np
import pytest
from support.compare import assert_identical
from support.gpu_checks import check, check_values
from support.values import INTEGER_DTYPES, random_values, random_widths

import ufuncs
from ufuncs import gpu

DTYPES = [np.dtype(bool), *INTEGER_DTYPES]


@pytest.mark.parametrize(("left", "right"), list(itertools.combinations(DTYPES, 2)), ids=str)
def test_promotion(left, right):
    a, b = random_values(left, 67), random_values(right, 67, seed=1)
    if np.result_type(a, b).kind == "f":
        with pytest.raises(TypeError, match=r"float64.*np\.asarray"):
            gpu.asarray(a) // gpu.asarray(b)
    else:
        check_values(ufuncs.bitwise_and, a, b, reference=np.bitwise_and)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64])
@pytest.mark.parametrize(
    "other",
    [3, -2, 300, 2**63, 2**70, True, np.int8(-3), np.array(3), [3, -5, 0], range(1, 4)],
    ids=repr,
)
def test_scalars_and_lists(dtype, other):
    a = random_values(dtype, 3)
    check(np.floor_divide, a, other, resident=[0])
    check(np.bitwise_and, other, a, resident=[1])


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.int64])
def test_broadcasting(dtype):
    rng = np.random.default_rng(0)
    for seed in range(60):
        shape = rng.choice([1, 2, 3, 5, 16, 37], rng.integers(5))
        a, b = (np.where(rng.random(shape.size) < 0.6, shape, 1).tolist() for _ in range(2))
        b = b[rng.integers(2) :]
        check_values(np.floor_divide, random_values(dtype, a, seed), random_widths(dtype, b, seed))


def test_broadcasting_at_the_highest_rank():
    a = random_values(np.int32, (1,) * 48 + (2, 1) * 8)
    check_values(np.floor_divide, a, random_values(np.int32, (1, 2) * 8, seed=1))


@pytest.mark.parametrize(
    ("left", "right"),
    [((), ()), ((0,), ()), ((3, 0), (1,)), ((0, 1), (4,)), ((2,), (3,)), ((0,), (2,))],
)
def test_empty_and_mismatched_shapes(left, right):
    check(np.floor_divide, np.ones(left, np.int32), np.ones(right, np.int32))


def test_awkward_host_arrays(tmp_path):
    clean = random_values(np.int32, (6, 10))
    unaligned = np.frombuffer(b"\0" + clean.tobytes(), np.int32, offset=1).reshape(6, 10)
    clean.tofile(tmp_path / "data")
    for awkward in (
        unaligned,
        clean.astype(clean.dtype.newbyteorder()),
        np.asfortranarray(clean),
        clean[::-1, ::-1].copy()[::-1, ::-1],
        np.repeat(clean, 2, axis=1)[:, ::2],
        np.broadcast_to(clean[0], (6, 10)),
        np.memmap(tmp_path / "data", np.int32, "r", shape=(6, 10)),
    ):
        for resident in ([0], [1]):
            check_values(np.floor_divide, np.full(10, 2**30, np.int32), awkward, resident=resident)


def test_a_broadcast_host_operand_is_not_expanded(spy):
    a = gpu.asarray(np.ones((1000, 3), np.int32))
    writes = spy("write")
    a & np.broadcast_to(np.int32([1, 2, 3]), (1000, 3))
    assert [data.size for _, data in writes] == [12]


def test_in_place():
    a, b = random_values(np.int32, 1001), random_widths(np.int32, 1001) | 1
    x, y = gpu.asarray(a), gpu.asarray(b)
    alias = x
    x //= y
    assert x is alias
    assert ufuncs.remainder_int(a, y, out=y) is y
    assert_identical(np.asarray(x), a // b)
    assert_identical(np.asarray(y), a % b)

    x, y = gpu.asarray(a), gpu.asarray(b)
    quotient, rest = ufuncs.divmod_int(x, y, out=(y, x))
    assert quotient is y
    assert rest is x
    assert_identical(np.asarray(y), a // b)
    assert_identical(np.asarray(x), a % b)


def _into(ufunc):
    return lambda a, b, out, **kwargs: ufunc(a, b, out=out, **kwargs)


@pytest.mark.parametrize("out_dtype", [bool, np.int8, np.uint16, np.int32, np.int64])
@pytest.mark.parametrize("casting", ["no", "safe", "same_kind", "unsafe"])
def test_out_is_cast(out_dtype, casting):
    a, b = np.int32([256, -70_000, 0, 2**31 - 1, -1]), np.int32([1, 3, 5, 1, 1])
    check(_into(np.floor_divide), a, b, np.zeros(5, out_dtype), casting=casting)


@pytest.mark.parametrize("shape", [(3,), (2, 3), (1,), (), (4,)])
def test_out_takes_part_in_broadcasting(shape):
    check(_into(np.floor_divide), np.int32([7, 8, 9]), 2, np.zeros(shape, np.int32))


def test_only_out_is_resident():
    check_values(_into(np.floor_divide), [7, -7], 2, np.zeros(2, np.int64))
    check_values(_into(np.floor_divide), 7, 0, np.zeros(2, np.int64))


def test_one_out_of_two():
    check_values(
        lambda a, out: np.divmod(a, 3, out=(None, out)), np.int32([7, -7]), np.int32([0, 0])
    )


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint32])
@pytest.mark.parametrize("casting", ["same_kind", "unsafe"])
def test_dtype_keyword(dtype, casting):
    a = np.int16([256, -300, 0, 77])
    check(np.bitwise_and, a, a[::-1], dtype=dtype, casting=casting)
    check(np.bitwise_and, a, 3, dtype=dtype, casting=casting)


def test_a_dtype_class_and_equivalent_casting():
    a = np.int8([7, -7])
    check_values(np.add, a, a, dtype=np.dtypes.Int32DType)
    for ufunc in (ufuncs.floor_div_int, np.add):
        check(ufunc, a, 3, casting="equiv")


def test_a_failed_call_leaves_out_untouched():
    out = gpu.asarray(np.uint8([1, 2]))
    for error, other in [(OverflowError, 300), (ValueError, np.uint8([1, 2, 3])), (TypeError, 1.5)]:
        with pytest.raises(error):
            out //= other
    assert np.asarray(out).tolist() == [1, 2]


def test_new_shapes_and_scalars_compile_nothing(compiled):
    composed = ufuncs.compose(lambda a, b: a % b + 1)

    def work(shape, scalar):
        a = gpu.asarray(np.ones(shape, np.int32))
        np.where(a < scalar, scalar, a * scalar), composed(a, scalar)
        return a // scalar, a // a, a // np.ones(shape[-1], np.int32), ufuncs.flip(a)

    work((4, 5), 3)
    compiled.clear()
    for shape, scalar in [((9, 2), -7), ((2, 3, 4, 64), 1), ((300, 1, 17), 2**31 - 1)]:
        work(shape, scalar)
    assert not compiled


def test_only_operands_laid_out_like_the_result_are_packed(spy):
    kernels = spy("shader")
    a = gpu.asarray(np.ones((4, 5), np.int32))
    for other in (a, 3, np.ones(5, np.int32), gpu.asarray(np.ones((4, 5), np.int8))):
        a & other
    assert ["gather" in source for (source,) in kernels] == [False, False, True, False]
