"""Memory that is written while waiting work has yet to read it, or read before it is written."""

import copy
import ctypes
import operator
import sys
import types
import weakref

import numpy as np
import pytest
from support.fusing import check, function_of
from support.scenes import LARGE, ramp, scene

import ufuncs

THIS_MODULE = sys.modules[__name__]
STATE = None


def through_ctypes(x):
    ctypes.memset(x.ctypes.data, 0, 64)


def through_a_view(x):
    x.reshape(2, -1).T[:, 1] *= 3


def through_nditer(x):
    with np.nditer(x, ["external_loop"], ["readwrite"]) as rows:
        for row in rows:
            row += 1


def row_by_row(x):
    for row in x.reshape(10, -1):
        row -= row[0]


WRITES = {
    "operator": lambda x: operator.iadd(x, 5),
    "element": lambda x: operator.setitem(x, 3, -1),
    "slice": lambda x: operator.setitem(x, slice(1, None), x[:-1]),
    "indices": lambda x: operator.setitem(x, [1, 5], -1),
    "mask": lambda x: operator.setitem(x, x > 9, 0),
    "flat": lambda x: operator.setitem(x.flat, slice(None, None, 7), 0),
    "flat as an attribute": lambda x: setattr(x, "flat", 4),
    "real": lambda x: setattr(x, "real", 4),
    "view": through_a_view,
    "rows": row_by_row,
    "bytes": lambda x: x.view("u1")[::8].fill(1),
    "out": lambda x: np.negative(x, out=x),
    "out by position": lambda x: np.negative(x, x),
    "cumsum": lambda x: np.cumsum(x, out=x),
    "cumsum method": lambda x: x.cumsum(0, None, x),
    "accumulate": lambda x: np.add.accumulate(x, 0, None, x),
    "take": lambda x: np.take(ramp(x.size)[::-1], ramp(x.size), None, x),
    "dot": lambda x: np.dot(np.ones((x.size, 2), int), [1, 2], x),
    "choose": lambda x: np.choose(ramp(x.size) % 2, [1, 2], x),
    "concatenate": lambda x: np.concatenate([x[5:] + 0, x[:5] + 0], 0, x),
    "einsum": lambda x: np.einsum("i,i->i", x + 0, x + 0, out=x),
    "sum": lambda x: np.ones((2, x.size), int).sum(0, out=x),
    "at": lambda x: np.add.at(x, [0, 0, 1], 9),
    "put": lambda x: np.put(x, [0, 1], 9),
    "put method": lambda x: x.put([0, 1], 9),
    "putmask": lambda x: np.putmask(x, x % 2 == 0, [7, 8, 9]),
    "place": lambda x: np.place(x, x % 2 == 0, [7, 8, 9]),
    "put_along_axis": lambda x: np.put_along_axis(x, np.array([4]), 99, 0),
    "copyto": lambda x: np.copyto(x, 3),
    "copyto by keyword": lambda x: np.copyto(dst=x, src=3),
    "fill_diagonal": lambda x: np.fill_diagonal(x.reshape(10, -1), -1),
    "sort": lambda x: x[::-1].sort(),
    "partition": lambda x: x[::-1].partition(5),
    "median": lambda x: np.median(x[::-1], overwrite_input=True),
    "shuffle": lambda x: np.random.default_rng(0).shuffle(x),
    "shuffle of rows": lambda x: np.random.default_rng(0).shuffle(x.reshape(10, -1)),
    "byteswap": lambda x: x.byteswap(True),
    "unbound method": lambda x: np.ndarray.fill(x, 2),
    "as_strided": lambda x: np.lib.stride_tricks.as_strided(x, (5,), (16,)).fill(0),
    "split": lambda x: np.split(x, 2)[1].fill(0),
    "einsum's view": lambda x: np.einsum("ij->ji", x.reshape(2, -1)).fill(0),
    "require": lambda x: np.require(x, requirements="W").fill(0),
    "frombuffer": lambda x: np.frombuffer(x, "u1").fill(0),
    "masked array": lambda x: np.ma.array(x).fill(0),
    "from_dlpack": lambda x: operator.iadd(np.from_dlpack(x), 1) if DLPACK_WRITES else x.fill(0),
    "memoryview": lambda x: operator.setitem(memoryview(x), 0, 77),
    "ctypes": through_ctypes,
    "nditer": through_nditer,
    "our flip": lambda x: ufuncs.flip(x, out=x),
    "our reverse": lambda x: ufuncs.reverse(x, out=x),
}
DLPACK_WRITES = np.from_dlpack(ramp()).flags.writeable


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_readers_are_computed_before_a_write(write):
    def on_an_argument(x):
        before = x * 2 + 1
        write(x)
        return before, x * 2 + 1

    def on_a_waiting_value(x):
        return *on_an_argument(y := x * 3 + 1), y

    for function in (on_an_argument, on_a_waiting_value):
        check(function, ramp(), fuses=False)


KEPT_VIEWS = {
    "memoryview": lambda x: memoryview(x),
    "weak proxy": lambda x: weakref.proxy(x),
    "data": lambda x: x.data,
    "flat": lambda x: x.flat,
    "base": lambda x: x[1:].base,
    "subclass": lambda x: x.view(np.recarray),
    "frombuffer": lambda x: np.frombuffer(x, x.dtype),
    "array protocol": lambda x: x.__array__(),
    "masked array": lambda x: np.ma.array(x),
    "short slice": lambda x: x[:2],
    "no axes": lambda x: x[0, ...].reshape(1),
    "records": lambda x: x.view([("a", "i8")])["a"],
    "complex": lambda x: x.view(complex),
    "ctypes": lambda x: np.ctypeslib.as_ctypes(x),
    "address": lambda x: (ctypes.c_int64 * 2).from_address(x.__array_interface__["data"][0]),
}


@pytest.mark.parametrize("keep", KEPT_VIEWS.values(), ids=KEPT_VIEWS)
def test_memory_that_was_handed_out(keep):
    def on_an_argument(x):
        kept = keep(x)
        before = x * 2 + 1
        kept[0] = 99
        after = x * 2 + 1
        x += 5
        return before, after, np.array(kept[0])

    def on_a_waiting_value(x):
        return on_an_argument(x * 3 + 1)

    for function in (on_an_argument, on_a_waiting_value):
        check(function, ramp(), fuses=False)


class Layer:
    def __init__(self, weights):
        self.weights = weights

    def update(self):
        self.weights += 1

    def first(self):
        return int(self.weights[0])


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[::-1], lambda x: x[:200]])
@scene
def test_an_argument_that_an_object_also_holds(fuse, view):
    @fuse
    def step(x, model):
        before = x * 2 + model.layers[-1].weights[: len(x)]
        model.layers[-1].update()
        after = x * 2 + 1
        x += 10
        return before, after, model.layers[-1].first()

    model = types.SimpleNamespace(layers=[Layer(ramp(9)), layer := Layer(ramp())])
    return step(view(layer.weights), model), layer.weights


@scene
def test_a_view_that_was_handed_out_before_the_call(fuse):
    @fuse
    def function(x, flat, memory):
        before = x * 2 + 1
        flat[0] = 7
        x += 1
        return before, memory[0], next(flat)

    return function(x := ramp(), x[:].flat, memoryview(x[:]))


def bump():
    STATE[...] += 1


def rebind():
    global STATE
    STATE += 1


def by_the_module():
    THIS_MODULE.STATE += 1


class Bumper:
    def bump(self):
        STATE[...] += 1

    @property
    def bumped(self):
        return self.bump()


@pytest.mark.parametrize(
    "change", [bump, rebind, by_the_module, lambda: Bumper().bump(), lambda: Bumper().bumped]
)
@scene
def test_a_global_array_that_a_helper_writes(fuse, monkeypatch, change):
    @fuse
    def step(x):
        before = x * STATE + 1
        change()
        return before, x * STATE + 1

    monkeypatch.setattr(THIS_MODULE, "STATE", ramp())
    return step(ramp()), step(STATE), STATE


@scene
def test_a_list_or_a_small_array_that_changes_after_its_use(fuse):
    @fuse
    def function(x, given):
        row, small, single = [1, 2, 3], np.array([4, 5, 6]), np.array(7)
        result = (x * row + small) * single - given
        row[0], small[0], single[...], given[0] = 0, 0, 0, 0
        return result

    return function(ramp().reshape(-1, 3), np.array([1, 1, 1]))


@scene
def test_a_generator_that_reuses_its_buffer(fuse):
    def frames(n):
        buffer = np.zeros(n)
        for k in range(4):
            buffer[:] = k
            yield buffer

    fused = fuse(lambda x: sum([x * frame for frame in frames(len(x))]))
    return fused(ramp()), fused(ramp(LARGE))


@pytest.mark.parametrize(
    "text",
    [
        "y = x + 1; v = y[::2]; v *= 2; return y, v",
        "y = x + 1; v = y.T; y -= 5; return v, y + 0",
        "y = x + 1; v = y.reshape(-1); v[::7] = 0; return y, v",
        "y = x.T + 1; v = y.reshape(-1); v[::7] = 0; return y, v",
        "y = x + 1; y.ravel()[0] = 9; y.flatten()[1] = 9; return y",
        "y = x + 1; v = np.flip(y); v[0] = y[0]; return y",
        "y = x + 1; y.view('u1')[:, ::8] = 0; return y * 2",
        "y = x + 1; z = np.asarray(y); z += 1; w = np.array(y); w += 1; return y, z, w",
        "y = x + 1; z = +y; w = y.real; z += 1; w += 2; return y, z",
        "y = x + 1; z = y.round(); z += 1; return y, z",
        "y = x + 1; z = copy.copy(y); z += 1; return y, z",
        "y = x + 1; b = np.broadcast_to(y[0], y.shape); y += 1; return b + 0, b",
        "y = x + 1; y += y[::-1]; return y",
        "y = x + 1; y[1:] = y[:-1]; y[:, :-1] += y[:, 1:]; return y",
        "y = x + 1; y[0], y[1] = y[1], y[0]; return y",
        "y = x + 1; y.shape = (-1,); y[::2] = 0; return y",
        "y = x + 1; y.flags.writeable = False; y += 1",
        "y = x + 1; y.setflags(write=False); return y, y[1:]",
        "y = x + 1; a, b = y[:30], y[30:]; a += b; b -= a; return a, b",
        "y = x + 1; a = b = y * 2; a += 1; return a, b",
        "y = np.zeros(x.shape); v = y[1:]; y += x; return v",
        "m = x > 50; y = x[m]; x += 1; return y",
        "m = x > 50; y = x[m]; m[:] = False; return y",
        "m = x > 50; y = x[m] * 2; x[m] = 0; x[m] = y; return y",
        "m = x > 50; y = x[m]; y += 1; return x + 0, y",
        "m = x > 50; y = x[m]; z = y * 2; y[0] = 0; x[m] = z; return y",
        "t = x[0] + 1; y = t[x % 50]; t[:] = 0; return y",
        "i = x % 50; y = x[0][i]; i[:] = 0; x[0] = 0; return y",
        "x[1:-1] = (x[:-2] + x[2:]) // 2",
        "x[:] = x[::-1]; x[:, :25] = x[:, 25:] - x[:, :25]",
        "x[:50] = x[:50].T + 1",
        "x -= x.min(0); x //= x[-1] + 1",
    ],
)
def test_views_share_memory_as_in_numpy(text):
    check(function_of(text, copy=copy), ramp().reshape(60, 50), fuses=False)


@pytest.mark.parametrize(
    "write",
    [
        lambda x, mask: operator.setitem(x, mask, False),
        lambda x, mask: np.copyto(x, False, where=mask),
        lambda x, mask: np.putmask(x, mask, False),
    ],
)
def test_a_mask_that_its_own_write_changes(write):
    ours, theirs = (np.arange(3000) % 7 < 4 for _ in range(2))
    ufuncs.fuse(write)(ours[::-1], ours)
    write(theirs[::-1], theirs)
    assert ours.tolist() == theirs.tolist()


def test_a_copy_keeps_the_spelling_of_its_byte_order():
    def function(x):
        return np.copy(x), x + 1, np.zeros_like(x)

    fused, x = ufuncs.fuse(function), np.arange(3000)
    for own in (x, x.view(x.dtype.newbyteorder().newbyteorder()), x):
        assert [repr(y.dtype) for y in fused(own)] == [repr(y.dtype) for y in function(own)]
