"""Views, and writes through them, against NumPy's."""

import operator

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support.gpu_checks import assert_bytes, check_both_ways, random_bytes
from support.values import random_values

import ufuncs
from ufuncs import gpu

VIEWS = {
    "crop": lambda x: x[1:, 2:-1],
    "steps": lambda x: x[::-2, 1::3, ::-1],
    "channel": lambda x: x[..., np.int8(1)],
    "new axes": lambda x: x[None, -1, :, None],
    "no axes": lambda x: x[1, 2, 3, ...],
    "empty": lambda x: x[9:, :0],
    "T": lambda x: x.T,
    "mT": lambda x: x.mT,
    "transpose": lambda x: x.transpose(1, 2, 0).swapaxes(0, 1),
    "moveaxis": lambda x: np.moveaxis(a=x, source=0, destination=-1),
    "squeeze": lambda x: np.expand_dims(x[:1].squeeze(), (0, 2)),
    "flip": lambda x: np.fliplr(np.flip(x, (0, 2))),
    "rot90": np.rot90,
    "split": lambda x: np.array_split(x, 4, 1)[2],
    "reshape": lambda x: x.reshape(-1, 8),
    "reshape of a crop": lambda x: np.reshape(x[:, 1:5], (5, 2, 2, 4)),
    "reshape in F order": lambda x: x.T.reshape(4, -1, order="F"),
    "ravel": lambda x: np.ravel(x[2:]),
    "ravel in F order": lambda x: x.T.ravel("F"),
    "narrower": lambda x: x[:, ::2].view("u1"),
    "wider": lambda x: x[::-1].view("i8"),
    "unaligned": lambda x: x.view("u1")[..., 1:5].view("u4"),
    "unaligned and wide": lambda x: x.ravel().view("u1")[3:-5].view("i8"),
    "swapped": lambda x: x.view(">i2"),
}
READ_ONLY = {
    "broadcast_to": lambda x: np.broadcast_to(x[:, :1], (2, 5, 3, 4)),
    "diagonal": np.diagonal,
    "windows": lambda x: sliding_window_view(x, 3, 1),
}
X = random_values(np.int16, (5, 6, 4))


@pytest.mark.parametrize("name", [*VIEWS, *READ_ONLY])
def test_a_view_lies_where_numpys_does(name, spy):
    view, resident, dispatches = (VIEWS | READ_ONLY)[name], gpu.asarray(X), spy("dispatch")
    ours, expected = view(resident), view(X)
    assert not dispatches
    assert ours.base is resident
    assert ours.flags == operator.attrgetter(*ours.flags._fields)(expected.flags)
    assert ours.strides == expected.strides or 1 in expected.shape or not expected.size
    assert_bytes(ours, expected)


@pytest.mark.parametrize("name", VIEWS)
def test_a_write_through_a_view(name):
    def func(x):
        view = VIEWS[name](x)
        view += view >> 1
        return x

    check_both_ways(func, X)


@pytest.mark.parametrize("name", READ_ONLY)
def test_a_read_only_view_stays_so(name):
    for write in (
        lambda x: operator.iadd(x[:1], 1),
        lambda x: x.fill(0),
        lambda x: x.clip(0, 1, x),
    ):
        check_both_ways(lambda x, write=write: write(READ_ONLY[name](x)), X, error=ValueError)


@pytest.mark.parametrize(
    "func",
    [
        lambda x: x[:, 1:].reshape(-1),
        lambda x: x[..., ::2].ravel(),
        lambda x: x.T.ravel("A").copy(),
        lambda x: x.flatten(),
        lambda x: x.flatten("F"),
        lambda x: x[1, 2, 3],
        np.copy,
    ],
)
def test_where_numpy_copies_so_do_we(func):
    def then_overwrite(x):
        result = func(x)
        x[...] = 0
        return result

    check_both_ways(then_overwrite, X)


@pytest.mark.parametrize(
    ("func", "error"),
    [
        (lambda x: x[5], IndexError),
        (lambda x: x[0, 0, 0, 0], IndexError),
        (lambda x: x[..., ...], IndexError),
        (lambda x: x[1.0], IndexError),
        (lambda x: x["name"], IndexError),
        (lambda x: x[::0], ValueError),
        (lambda x: x.reshape(7, -1), ValueError),
        (lambda x: x.transpose(0, 1), ValueError),
        (lambda x: x.T.view("u1"), ValueError),
        (lambda x: x[..., :3].view("u4"), ValueError),
        (lambda x: x[0, 0, 0, ...].view("u1"), ValueError),
        (lambda x: np.broadcast_to(x, (6, 4)), ValueError),
        (lambda x: operator.setitem(x, 0, x), ValueError),
        (lambda x: operator.setitem(x, 0, 2**20), OverflowError),
        (lambda x: np.copyto(x, 0.5), TypeError),
    ],
)
def test_numpys_errors(func, error):
    check_both_ways(func, X, error=error)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "i8"])
def test_a_write_leaves_its_neighbours_at_every_alignment(dtype):
    x = random_values(dtype, (2, 60))
    resident = gpu.asarray(x)
    for start in range(5):
        for key in [np.s_[:, start : 37 + 2 * start], np.s_[0, start:-3], np.s_[:, start::3]]:
            x[key] = resident[key] = random_values(dtype, x[key].shape, start)
            assert_bytes(resident, x)


def _shift(x):
    x[1:] = x[:-1]


def _add_the_transpose(x):
    x += x.T


def _mirror(x):
    x[::-1, ::-1] = x


def _subtract_a_row(x):
    x -= x[3]


def _smooth(x):
    x[1:-1] = (x[2:] >> 1) + (x[:-2] >> 1)


def _swap_elements(x):
    x[0, 0], x[1, 1] = x[1, 1], x[0, 0]


def _widen_in_place(x):
    x[:2] = x[0].view("u1")[: len(x)]


def _divide_into_neighbours(x):
    np.divmod(x[1:-1], 7, out=(x[:-2], np.empty_like(x[2:])))


def _look_itself_up(x):
    x[...] = x[x[0] % 5]


@pytest.mark.parametrize(
    "write",
    [
        *(_shift, _add_the_transpose, _mirror, _subtract_a_row, _smooth, _swap_elements),
        *(_widen_in_place, _divide_into_neighbours, _look_itself_up),
    ],
)
def test_a_write_that_overlaps_what_it_reads(write):
    check_both_ways(lambda x: write(x) or x, random_values(np.int16, (131, 131)))


@pytest.mark.parametrize(
    "value", [7, -2.9, True, [1, 2, 3, 4], X[:1, :1], X[0, :, :1] > 0], ids=type
)
def test_host_values_are_converted_as_numpy_does(value):
    resident, expected = gpu.asarray(X), X.copy()
    resident[1] = expected[1] = value
    assert_bytes(resident, expected)


@pytest.mark.parametrize("dtype", ["f4", "c16", "M8[s]", "S3", "u1,>i4"])
def test_any_dtype_is_moved(dtype):
    def func(x, mask):
        x[1:, ::2] = x[:-1, 1::2]
        x[mask] = x[0, 0]
        return np.concatenate([x.T, np.roll(x, 1).T, np.zeros_like(x).T, x[[3, 0, 0, 1, 2]].T])

    x, mask = random_bytes(dtype, (5, 6)), random_values(bool, (5, 6))
    x = x.astype(x.dtype.newbyteorder("="))
    for ours in (func, ufuncs.fuse(func)):
        assert_bytes(ours(gpu.asarray(x), gpu.asarray(mask)), func(x.copy(), mask))


def test_like_constructors():
    def func(x):
        empty = np.empty_like(x, bool, shape=(2, 3))
        empty[...] = True
        ones, row = np.ones_like(x[0].T, np.uint8), np.full_like(x, x[0, 0], shape=(2, 4))
        return empty, ones, row, np.zeros_like(x), np.full_like(x, 2.5), np.full_like(x, 1, "f4")

    check_both_ways(func, X)


def test_views_do_not_end_a_fused_pass(spy):
    @ufuncs.fuse
    def edges(image):
        wide = image.astype(np.int16)
        return np.rot90(abs(wide[1:, 1:] - wide[:-1, :-1]).T).astype(np.uint8)

    image = random_values(np.uint8, (40, 50))
    resident, dispatches, allocations = gpu.asarray(image), spy("dispatch"), spy("allocate")
    result = edges(resident)
    assert (len(dispatches), len(allocations)) == (1, 1)
    assert_bytes(result, edges.__wrapped__(image))
