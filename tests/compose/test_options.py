"""`identity=`, the decorator form, and arguments that have defaults."""

import numpy as np
import pytest
from support.compare import assert_identical, outcome

from ufuncs import compose


def larger(a, b):
    return a if a > b else b


@pytest.mark.parametrize("options", [{}, {"identity": None}, {"identity": 0}, {"identity": -5}])
@pytest.mark.parametrize(
    "method",
    [
        lambda f, x: f.reduce(x),
        lambda f, x: f.reduce(x, axis=None),
        lambda f, x: f.reduce(x, axis=(0, 1)),
        lambda f, x: f.reduce(x[:0]),
        lambda f, x: f.reduce(x[0, :0]),
        lambda f, x: f.reduce(x[:0], initial=3),
        lambda f, x: f.reduce(x, initial=-20, where=x % 2 == 0),
        lambda f, x: f.reduce(x, where=x % 2 == 0),
        lambda f, x: f.accumulate(x, axis=1),
        lambda f, x: f.identity,
    ],
)
def test_identity(options, method):
    x = -np.arange(10, 22).reshape(3, 4)
    ours = outcome(method, compose(larger, **options), x)
    theirs = outcome(method, np.frompyfunc(larger, 2, 1, **options), x)
    assert ours.error is theirs.error
    assert [np.array(x).tolist() for x in ours.results] == [
        np.array(x).tolist() for x in theirs.results
    ]


def test_an_identity_must_be_a_number():
    with pytest.raises(TypeError, match="identity"):
        compose(larger, identity="0")


def test_options_in_decorator_form():
    @compose(nin=2, nout=1, identity=1)
    def product(a, b, modulus=7):
        return a * b % modulus

    assert (product.__name__, product.nin, product.identity) == ("product", 2, 1)
    assert product.reduce(np.arange(1, 7)) == 6
    assert compose()(larger).nin == 2
    with pytest.raises(TypeError, match="nout"):
        compose(nout=2)(larger)


def test_an_identity_must_fit():
    with pytest.raises(OverflowError):
        compose(larger, identity=300).reduce(np.empty(0, np.uint8))


def scaled(x, factor=2, low=None, *, offset=0.5, exact=True, mode="up"):
    y = x * factor + (offset if exact else 0)
    y = y if low is None else max(y, low)
    return y if mode == "up" else -y


@pytest.mark.parametrize(
    ("args", "keywords"),
    [
        ((), {}),
        ((3,), {}),
        ((3, 1), {}),
        ((3, None), {}),
        ((), {"factor": 300}),
        ((), {"low": 1}),
        ((3, 1), {"offset": 0.25}),
        ((), {"exact": False, "low": None}),
    ],
)
def test_defaults_and_keywords(args, keywords):
    ufunc, x = compose(scaled), np.arange(-3, 4)
    expected = [scaled(a, *args, **keywords) for a in x.tolist()]
    assert ufunc(x, *args, **keywords).tolist() == expected
    assert ufunc(x, *args, **keywords, out=np.empty(7)).tolist() == expected
    assert compose(lambda a: ufunc(a, *args, **keywords))(x).tolist() == expected


def test_arguments_by_keyword_may_be_arrays():
    ufunc = compose(lambda x, step=1: x // step)
    assert ufunc.nin == 2
    assert_identical(ufunc(np.uint8([8])), np.uint8([8]))
    assert ufunc(step=[[2], [4]], x=[8, 16]).tolist() == [[4, 8], [2, 4]]
    for call in (lambda: ufunc(step=2), lambda: ufunc(1, 2, step=3), lambda: ufunc(1, other=3)):
        with pytest.raises(TypeError):
            call()
    with pytest.raises(TypeError):
        compose(scaled)(1, mode="down")


def test_a_default_that_can_only_be_a_constant():
    ufunc = compose(lambda n, table=(5, 6): table[n])
    assert (ufunc.nin, ufunc([1, 0]).tolist()) == (1, [6, 5])


def test_parameters_before_a_constant_one_stay_inputs():
    ufunc, factors = compose(lambda n, factor=2, table=(5, 6): table[n] * factor), np.array([3, 4])
    assert (ufunc.nin, ufunc([1, 0]).tolist()) == (2, [12, 10])
    assert (ufunc([1, 0], factors).tolist(), factors.tolist()) == ([18, 20], [3, 4])
