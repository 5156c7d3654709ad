"""The means by which a ufunc sees its operands first. It needs no other library."""

import gc
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.twins import ELEMENTWISE, TWINS, name

import ufuncs
from ufuncs import ceil_div_int, floor_div_int, reverse

A = np.array([7, 8, 9])
has_own_attributes = hasattr(np.add, "__dict__")  # from NumPy 2.2


class Stranger:
    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return ufunc, method, inputs, options


class Subclass(np.ndarray):
    pass


def zero_divisor_warning(*args, **options):
    """It names the ufunc that ran."""
    with pytest.warns(RuntimeWarning, match="divide by zero") as caught:
        floor_div_int(*args, **options)
    return caught[0]


@pytest.mark.parametrize("ufunc", [*ELEMENTWISE, reverse], ids=name)
def test_each_is_a_true_ufunc(ufunc):
    assert type(ufunc) is np.ufunc
    assert pickle.loads(pickle.dumps(ufunc)) is ufunc
    for method in (ufunc.reduce, ufunc.accumulate, ufunc.reduceat, ufunc.outer, ufunc.at):
        assert method.__self__ is ufunc
        assert method.__doc__ == getattr(np.add, method.__name__).__doc__
        assert pickle.loads(pickle.dumps(method)) == method


@pytest.mark.parametrize("ufunc", TWINS, ids=name)
def test_an_unknown_array_sees_numpys_ufunc_wherever_it_stands(ufunc):
    x = Stranger()
    outs = (x,) + (None,) * (ufunc.nout - 1)
    for args, options in [
        ((x, 2), {}),
        ((2, x), {"dtype": "i8"}),
        ((1, 2, *outs), {}),
        ((1, 2), {"out": outs}),
        ((1, 2), {"where": x}),
    ]:
        assert ufunc(*args, **options) == TWINS[ufunc](*args, **options)
        assert ufunc.__call__(*args, **options)[0] is TWINS[ufunc]


@pytest.mark.parametrize(
    ("method", "others"),
    [("reduce", ()), ("accumulate", (0,)), ("reduceat", ([0],)), ("outer", (2,)), ("at", (0, 2))],
)
def test_methods_are_handed_over_too(method, others):
    seen, seen_method, *_ = getattr(floor_div_int, method)(Stranger(), *others)
    assert (seen, seen_method) == (np.floor_divide if has_own_attributes else floor_div_int, method)


def test_a_ufunc_that_numpy_lacks_is_seen_as_itself():
    for ufunc in (ceil_div_int, ufuncs.compose(lambda a, b: a + b)):
        assert ufunc(Stranger(), 2)[0] is ufunc
    assert reverse(Stranger())[0] is reverse


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (A, {}),
        (A, {"dtype": np.int64, "casting": "same_kind", "where": True}),
        (A, {"out": (A.copy(),), "signature": (None, None, np.dtype(int))}),
        ([[1, np.int8(2)], (3, True)], {}),
        ([A, A], {}),
        (np.float32(3), {}),
        (np.ma.array(A), {}),
        (A.view(np.memmap), {}),
    ],
)
def test_numpys_own_arrays_stay_with_our_ufunc(x, options):
    assert str(zero_divisor_warning(x, 0, **options).message).endswith("floor_div_int")


def test_a_warning_of_numpys_ufunc_points_at_the_callers_line():
    warning = zero_divisor_warning(A.view(Subclass), 0)
    assert str(warning.message).endswith("floor_divide")
    assert warning.filename == __file__


@pytest.mark.parametrize("ufunc", [floor_div_int, ceil_div_int, reverse], ids=name)
def test_bad_calls_get_numpys_errors(ufunc):
    endless = []
    endless.append(endless)
    for args, options in [((), {}), ((), {"out": Stranger()}), ((A.view(Subclass),) * 4, {})]:
        with pytest.raises(TypeError, match="argument"):
            ufunc(*args, **options)
    with pytest.raises(ValueError):
        ufunc(*[endless] * ufunc.nin)


def test_reverse_refuses_a_mask_before_it_writes():
    masked, plain = np.ma.array([1, 2, 3], mask=[1, 0, 0]), np.array([4, 5, 6])
    for x, out in [(masked, None), (masked, masked), (masked, plain), (plain, masked)]:
        with pytest.raises(ValueError, match=r"ufuncs\.flip"):
            reverse(x, out=out)
    assert (masked.data.tolist(), plain.tolist()) == ([1, 2, 3], [4, 5, 6])


def test_routed_calls_keep_no_reference():
    x, view, masked = Stranger(), A.view(Subclass), np.ma.array(A)
    before = [sys.getrefcount(each) for each in (x, view, masked, A)]
    for _ in range(100):
        floor_div_int(x, A, out=view), floor_div_int(masked, A), floor_div_int.outer(view, A)
        floor_div_int.at(x, A, 1)
        with pytest.raises(ValueError):
            reverse(masked)
    gc.collect()
    assert [sys.getrefcount(each) for each in (x, view, masked, A)] == before


def test_many_threads_route_at_once():
    def work(divisor):
        kind = type("Fresh", (np.ndarray,), {})
        results = [floor_div_int(x, divisor) for x in (A, A.view(kind), np.ma.array(A)) * 20]
        return all(result.tolist() == (A // divisor).tolist() for result in results)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(1, 100)))
