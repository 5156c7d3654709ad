"""A float sum in a pass adds in NumPy's order, or is left to NumPy."""

import functools

import numpy as np
import pytest
from support.fusing import Watched, check, function_of, warnings_do_not_raise

import ufuncs

pytestmark = warnings_do_not_raise

IS_ONE_TREE = np.lib.NumpyVersion(np.__version__) >= "2.3.0"


def uneven(shape, dtype="f8"):
    """Of so many magnitudes that almost any other order gives other bits."""
    rng = np.random.default_rng(3)
    return (rng.normal(size=shape) * 10.0 ** rng.integers(-3, 4, shape)).astype(dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_rows_of_every_length(dtype):
    for length in [*range(8, 42), 63, 127, 128, 129, 136, 255, 1000, 2048, 2049, 4097, 8192]:
        x = uneven((5000 // length + 3, length), dtype)
        check(lambda x: ((x * 2).sum(-1), (x * x).mean(1, keepdims=True)), x)
    check(lambda x: x.sum(1), uneven((3000, 9), dtype))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("size", [8192, 8193, 32_768, 100_003, 1_000_001])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_whole_array(dtype, size, threads, request):
    request.addfinalizer(functools.partial(ufuncs.set_num_threads, ufuncs.get_num_threads()))
    ufuncs.set_num_threads(threads)
    x = uneven(size, dtype)
    check(lambda x: (np.sum(x * x), np.mean(abs(x - 1))), x, fuses=IS_ONE_TREE or size <= 8192)


@pytest.mark.parametrize(
    "text",
    [
        "(x[::-1, ::-1, ::-1] * 2).sum()",
        "(x[::-1, :, ::-1] * 2).sum(2)",
        "(x.T.copy() * 2).sum((1, 2))",
        "(x.T.copy() * 2).sum(-1)",
        "(x.T * 2).sum()",
        "(x * 2).sum(0)",
        "(x * 2).sum((0, 2))",
        "(x * 2)[:, ::2].sum()",
        "(x[..., :3] * x[..., :1]).sum()",
        "(np.roll(x, (1, 2), (1, 2)) * 2).sum(2)",
        "(np.concatenate([x, x * 3], 2) + 1).sum((1, 2))",
        "np.stack([x[..., 0], x[..., 1] * 3], -1).sum()",
        "(x.astype('>f8')).sum(2)",
        "(x.astype('f4')).sum(2, dtype='f8')",
        "(x * 0 * -1).sum(2), (-abs(x) * 0).sum()",
        "(y := x * 2).sum(2), y",
        "np.add.reduce(x * 2, 2), np.var(x * 2), np.std(x, 2), np.linalg.norm(x - 1, axis=2)",
    ],
)
def test_any_layout_of_the_operands(text):
    check(function_of(f"return {text}"), uneven((20, 30, 12)), fuses=False)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("threads", [1, 3])
def test_along_outer_axes(dtype, threads, request):
    request.addfinalizer(functools.partial(ufuncs.set_num_threads, ufuncs.get_num_threads()))
    ufuncs.set_num_threads(threads)
    for shape, axes in [
        ((100_003, 3), 0),
        ((9000, 31), 0),
        ((700, 500), 0),
        ((300, 400, 3), (0, 1)),
        ((300, 400, 3), 1),
        ((30, 20, 50, 2, 1), (0, 2)),
        ((900, 1, 9, 5), (0, 1)),
    ]:
        function = function_of("return (x * x).sum(axes), (x + 1).mean(axes)", axes=axes)
        check(function, uneven(shape, dtype))


@pytest.mark.parametrize("size", [64, 1024, 1 << 16])
def test_another_size_of_numpys_buffers(size):
    with np.errstate():
        np.setbufsize(size)
        for shape in [(40, 100), (3, 1024), (3, 20_000), (1, 70_000)]:
            check(lambda x: (x * 2).sum(1), uneven(shape, "f4"), fuses=False)


@pytest.mark.parametrize("values", [[np.nan], [np.inf], [np.inf, -np.inf], [1e308, 1e308]])
def test_warnings_of_a_sum_that_is_not_finite(values):
    x = uneven((400, 16))
    x[7, : len(values)] = x[9 : 9 + len(values), 5] = values
    check(lambda x: ((x + 0).sum(1), (x + 0).sum(), (x + 0).mean(), x.sum(0)), x, fuses=False)


def test_the_operand_is_never_stored():
    watched = Watched(lambda x, y: ((x - y) ** 2).sum(1))
    watched(uneven((2000, 9)), uneven(9))
    assert [own.calls for own in watched.report.passes] == [("subtract", "square", "sum")]
