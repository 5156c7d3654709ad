"""`identity=`, the decorator form, floats, and the warning about bools."""

import numpy as np
import pytest
from support.arrays import EDGE_FLOATS
from support.compare import assert_identical, outcome
from support.fusing import assert_agree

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


@pytest.mark.parametrize("dtype", ["i2", "u4", "i8", "f4", "f8"])
@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: (a > b, a == 0, (a > 0) + (b > 0), np.logical_xor(a, b)),
        lambda a, b: (a * 1.5 + b, a / b, a**2, a // b, a % 3, a + np.int64(3)),
        lambda a, b: (np.sqrt(a), np.floor(a), np.rint(b), np.sign(a), np.isnan(a), np.hypot(a, b)),
        lambda a, b: (np.where(a, 1, 2), np.select([a > 9, b > 9], [a, 1], b), np.clip(a, 1, 9)),
        lambda a, b: (a.astype(float), np.add(a, 1, dtype="f8"), np.zeros_like(a), a.copy()),
        lambda a, b: np.unravel_index(np.where(a > b, 17, 5), (2, 3, 4)),
        lambda a, b: np.bitwise_count((a > b).astype("i4").byteswap().view("u4") - 1),
    ],
)
def test_the_operations_of_fuse(function, dtype):
    with np.errstate(all="ignore"):
        values = np.array(EDGE_FLOATS if "f" in dtype else [0, 1, -1, 10, 2**15 - 1]).astype(dtype)
    a, b = np.meshgrid(values, values)
    assert_agree(outcome(compose(function), a, b), outcome(function, a, b))


def test_a_write_through_a_mask():
    def function(a):
        b = a * 2
        b[a < 0] = 0
        return b

    assert_identical(compose(function)(np.int8([-1, 3])), np.int8([0, 6]))


def test_errors_that_depend_on_the_values():
    for function in (lambda a: 2**a, lambda a: np.unravel_index(a, (2, 2))):
        with pytest.raises(ValueError):
            compose(function)([1, -1])


MASK, NUMBERS = np.array([True, False]), np.array([5, 5])
flipped = compose(lambda a: ~a)


@pytest.mark.parametrize(
    ("function", "inputs", "values"),
    [
        (lambda a: ~a, [MASK], [-2, -1]),
        (lambda x, a: x * ~a, [NUMBERS, MASK], [-10, -5]),
        (lambda x, a: x * flipped(a), [NUMBERS, MASK], [-10, -5]),
        (lambda x, a: x * ~(a & (x > 0)), [NUMBERS, MASK], [-10, -5]),
        (lambda a, b: a & b, [MASK, MASK], [1, 0]),
        (lambda a, b: a ^ b, [MASK, True], [0, 1]),
        (lambda a, b: a and not b, [MASK, False], [1, 0]),
    ],
)
def test_logic_on_bools_warns_once_and_keeps_its_values(function, inputs, values):
    composed = compose(function)
    with pytest.warns(UserWarning, match=r"ufuncs\.fuse") as caught:
        assert composed(*inputs).tolist() == values
    assert [warning.filename for warning in caught] == [__file__]
    assert composed(*inputs).tolist() == values


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        (lambda a, b: a + b, [MASK, MASK]),
        (lambda a, b: a << 1 | b, [MASK, MASK]),
        (lambda a, b: a != b, [MASK, MASK]),
        (lambda x, a: ~x * a, [NUMBERS, MASK]),
        (lambda x, a: x & a, [NUMBERS, MASK]),
        (lambda x, a: ~(x > 0) * a, [NUMBERS, MASK]),
    ],
)
def test_other_uses_of_bools_are_silent(function, inputs):
    compose(function)(*inputs)
