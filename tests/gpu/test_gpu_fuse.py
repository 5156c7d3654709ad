"""Fused functions on DeviceArrays."""

import types
from typing import NamedTuple

import numpy as np
import pytest
from support.compare import assert_identical
from support.gpu_checks import assert_bytes, check, check_values
from support.values import random_values

import ufuncs
from ufuncs import gpu

X = np.int32([-7, 0, 5, 11])


def _check(func, *args, **kwargs):
    copies = [x.copy() if isinstance(x, np.ndarray) else x for x in args]
    return check(ufuncs.fuse(func), *copies, reference=func, **kwargs)


def test_mixed_widths_are_one_shader_with_no_temporaries(spy):
    def blend(image, weights, keep, amount=40):
        total = image.astype(np.int64) * weights + amount
        return np.where(keep, image, np.clip(total >> 8, 0, 255).astype(np.uint8)), total

    arrays = [random_values(dtype, (31, 43)) for dtype in (np.uint8, np.int16, bool)]
    resident = [gpu.asarray(x) for x in arrays]
    dispatches, allocations, reads = spy("dispatch"), spy("allocate"), spy("read")
    results = ufuncs.fuse(blend)(*resident)
    assert (len(dispatches), len(allocations), len(reads)) == (1, 2, 0)
    for ours, expected in zip(results, blend(*arrays), strict=True):
        assert_bytes(ours, expected)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8"])
def test_a_broadcast_operand_at_every_alignment(dtype):
    fused = ufuncs.fuse(lambda a, b, c: (a + b + c, a < b))
    for columns in (1, 3, 4, 5, 18):
        a, b = random_values("i8", (2, 5, columns)), random_values(dtype, (5, 1))
        check_values(fused, a, b, random_values(dtype, (2, 1, columns), 1))


def test_host_arrays_and_lists_are_uploaded():
    def func(x, other):
        return x * [1, 2, 3, 4] + other

    swapped = X.astype(X.dtype.newbyteorder())
    for other in (swapped, swapped[:1], X[::-1], np.array(3), np.uint8([0, 1, 2, 255]).view(bool)):
        check_values(ufuncs.fuse(func), X, other, reference=func, resident=[0])


class Pair(NamedTuple):
    low: object
    high: object


def test_arguments_and_results_keep_their_structure():
    @ufuncs.fuse
    def func(pair, *, options):
        total = pair.low + pair.high * options["scale"]
        return {"pair": Pair(total, total), "same": pair.low, "name": options["name"]}

    x = gpu.asarray(X)
    for scale in (2, 3):
        result = func(Pair(x, x), options={"scale": scale, "name": "sum"})
        assert_bytes(result["pair"].low, X + X * scale)
        assert result["pair"].low is result["pair"].high
        assert result["same"] is x
        assert result["name"] == "sum"


def test_results_of_several_shapes_and_of_none():
    def func(a, b):
        return (a + 1) * 2, a * b, b > 0

    for a, b in [(X, X[:, None]), (X[:0], X[:1]), (np.array(5), np.array(-3))]:
        assert _check(func, a, b).error is None


def test_writes_take_effect_in_place(spy):
    @ufuncs.fuse
    def func(x, out):
        x &= 15
        x[x > 9] = 0
        out[...] = x * 40
        return out

    x, out = gpu.asarray(X), gpu.asarray(np.zeros(4, np.uint8))
    allocations = spy("allocate")
    assert func(x, out) is out
    assert not allocations
    assert_bytes(x, np.int32([9, 0, 5, 0]))
    assert_bytes(out, np.uint8([104, 0, 200, 0]))


def test_every_result_reads_an_argument_as_it_was():
    def func(row, grid):
        before = grid + row
        row += 1
        grid -= row
        return before, row, grid

    assert _check(func, X, np.outer(X, X)).error is None


def _errstate_of_its_own(x, mode):
    with np.errstate(divide=mode):
        x += 100 % x
    return x


@pytest.mark.parametrize(
    ("func", "error"),
    [
        (lambda x: x + np.ones_like(x) * [1, 2, 3], ValueError),
        (lambda x: x.astype(np.uint8) + 300, OverflowError),
        (lambda x: np.unravel_index(x, (3, 4)), ValueError),
        (lambda x: _errstate_of_its_own(x - 1, "raise"), FloatingPointError),
        (lambda x: x.no_such_attribute, AttributeError),
        (lambda x: {}[x.ndim], KeyError),
    ],
)
def test_an_exception_is_numpys_and_comes_after_earlier_writes(func, error):
    @ufuncs.fuse
    def writing_first(x):
        x += 1
        return func(x)

    x = gpu.asarray(X)
    with pytest.raises(error):
        writing_first(x)
    assert_bytes(x, X + 1)


def test_a_check_that_passes_lets_the_write_through():
    def func(x):
        x += 1
        return *np.unravel_index(x, (3, 5)), x

    assert _check(func, abs(X)).error is None


@pytest.mark.parametrize(
    ("func", "cause"),
    [
        (lambda x, t: x / 2, r"float64.*np\.asarray"),
        (lambda x, t: np.sqrt(x).astype(np.int32), r"float64.*np\.asarray"),
        (lambda x, t: t > t, r"datetime64.*np\.asarray"),
        (lambda x, t: x.astype("m8[s]"), r"timedelta64.*np\.asarray"),
        (lambda x, t: np.gcd(x, 6), r"gcd.*np\.asarray"),
        (lambda x, t: t[x & 3].max(), r"datetime64.*np\.asarray"),
        (lambda x, t: X[x & 3], r"on the host.*np\.asarray"),
    ],
)
def test_the_rest_is_a_plain_type_error_before_any_later_write(func, cause):
    @ufuncs.fuse
    def writing_last(x, t):
        result = func(x, t)
        x += 1
        return result

    x = gpu.asarray(X)
    with pytest.raises(TypeError, match=cause) as caught:
        writing_last(x, gpu.asarray(np.zeros(4, "M8[s]")))
    assert caught.type is TypeError
    assert_bytes(x, X)


def test_a_view_of_an_argument_shares_its_memory():
    x = gpu.asarray(X)
    view = ufuncs.fuse(lambda x: x.view(np.uint32))(x)
    x += 1
    assert_bytes(view, (X + 1).view(np.uint32))


def test_a_result_within_an_object_of_the_users():
    result = ufuncs.fuse(lambda x: types.SimpleNamespace(y=x * 2 + 1))(gpu.asarray(X))
    assert_bytes(result.y, X * 2 + 1)


def test_a_host_array_cannot_be_written():
    with pytest.raises(TypeError, match="written to ndarray"):
        ufuncs.fuse(lambda x, out: np.add(x, 1, out=out))(gpu.asarray(X), X.copy())


def test_a_warning_names_the_ufunc_and_its_line():
    @ufuncs.fuse
    def ratio(a, b):
        return a // b

    with pytest.warns(RuntimeWarning, match="divide by zero encountered in floor_divide") as caught:
        ratio(gpu.asarray(X), X)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("outer", ["ignore", "warn", "raise"])
@pytest.mark.parametrize("inner", ["ignore", "warn", "raise"])
def test_the_functions_own_errstate(outer, inner):
    with np.errstate(all=outer):
        _check(_errstate_of_its_own, X, inner)
        _check(_errstate_of_its_own, X | 1, inner)
        _check(lambda x: (_errstate_of_its_own(x.copy(), inner), 5 % x), X)


@pytest.mark.filterwarnings("default")  # as errors, they would make each division run at once
def test_flags_that_cannot_matter_are_not_read_back(spy):
    x, reads = gpu.asarray(X), spy("read")
    ufuncs.fuse(_errstate_of_its_own)(x, "ignore")
    ufuncs.fuse(lambda x, k: x // k % ((x & 7) + 1))(x, 7)
    assert not reads


def test_new_shapes_compile_nothing(compiled):
    fused = ufuncs.fuse(lambda x: x * 3 > 7)
    fused(gpu.asarray(X))
    compiled.clear()
    for n in (0, *range(2, 140)):
        assert_bytes(fused(gpu.asarray(np.arange(n, dtype=np.int32))), np.arange(n) > 2)
    assert not compiled


def test_a_new_value_of_an_array_with_no_axes_compiles_nothing(compiled):
    fused, x = ufuncs.fuse(lambda x, k: x * k + 1), gpu.asarray(X)
    fused(x, np.array(2, np.int32)), fused(x, np.array(3, np.int32))
    compiled.clear()
    assert_bytes(fused(x, np.array(5, np.int32)), X * 5 + 1)
    assert not compiled


def test_explain_shows_the_shader_as_a_pass():
    report = ufuncs.explain(lambda x: x * 3 + 1, gpu.asarray(X))
    assert_bytes(report.result, X * 3 + 1)
    assert ([own.calls for own in report.passes], report.unfused) == ([("multiply", "add")], [])


def test_a_closure_is_read_on_every_call():
    fused = ufuncs.fuse(lambda x: (x + 1) * gain)
    for gain in (2, 3):
        assert_bytes(fused(gpu.asarray(X)), (X + 1) * gain)


def test_asarray_copies_to_the_host_as_in_the_plain_function():
    def func(x):
        return np.asarray(x + 1) / 2

    assert_identical(ufuncs.fuse(func)(gpu.asarray(X)), func(gpu.asarray(X)))


def test_a_function_that_reads_a_shape_follows_it():
    fused = ufuncs.fuse(lambda x: x + len(x))
    for x in (X, X[:2], X):
        check_values(fused, x)


def test_no_text_of_the_users_enters_a_shader(compiled):
    def telltale(telltale_argument):
        return telltale_argument * 12_347 ^ 12_349 | 5

    ufuncs.fuse(telltale)(gpu.asarray(X))
    ufuncs.compose(telltale)(gpu.asarray(X.astype(np.int64)))
    assert len(compiled) == 2
    assert "telltale" not in "".join(compiled)
