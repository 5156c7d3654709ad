"""What cannot be traced is a TypeError that names the operation, the line and the cure."""

import contextlib
import functools
import math

import numpy as np
import pytest

import ufuncs
from ufuncs import fuse

TABLE = np.arange(100)


@pytest.mark.parametrize(
    ("function", "what", "cure"),
    [
        (lambda x: np.asarray(x), r"np\.asarray", r"leave np\.asarray out"),
        (lambda x: np.uint32(x), r"np\.uint32", r"x\.astype"),
        (lambda x: TABLE[x], r"TABLE\[x\]", "argument"),
        (lambda x: x & TABLE[:6], "ndarray that is not an argument", "pass it"),
        (lambda x: np.add(x, 1, out=np.empty(6)), "not an argument", "empty_like"),
        (lambda x: x.sum(), "method sum", "outside"),
        (lambda x: np.max(x), "function max", "outside"),
        (lambda x: np.add.reduce(x), r"add\.reduce", ""),
        (lambda x: np.cumsum(x), "cumsum", ""),
        (lambda x: x.reshape(2, 3), "reshape", "outside"),
        (lambda x: x.T, "attribute T", "outside"),
        (lambda x: np.concatenate([x, x]), "concatenate", r"np\.stack"),
        (lambda x: ufuncs.flip(x), "flip", r"\[::-1\]"),
        (lambda x: x @ x, "matmul", ""),
        (lambda x: x if x > 0 else -x, "`if`", r"np\.where"),
        (lambda x: x[x > 0], r"x\[mask\]", r"np\.where"),
        (lambda x: x[[0, 2]], "index", r"np\.stack"),
        (lambda x: (x + 1)[x], "look-up", "pass the table"),
        (lambda x: np.where(x), "one argument", "all three"),
        (lambda x: x.__setitem__(slice(1, None), 0), "part of an array", r"np\.stack"),
        (lambda x: x.__setitem__(x > 0, x), r"x\[index\] = y", r"np\.where"),
        (lambda x: x.view(np.uint8), "another width", "shifts"),
        (lambda x: x * 1j, "complex128", ""),
        (lambda x: np.exp(x.astype(np.uint8)), "float16", r"astype\(np\.float32\)"),
        (lambda x: math.sqrt(x[0]), "Python number", "ufuncs"),
        (lambda x: range(x[0]), "Python number", ""),
    ],
)
def test_refusals(function, what, cure):
    @fuse
    def writes_first(x):
        x += 1
        return function(x)

    x = np.arange(6)
    line = rf"test_fuse_refusals\.py, line {function.__code__.co_firstlineno}: `\(lambda x"
    for _ in range(2):
        with pytest.raises(TypeError, match=f"^fuse cannot trace .*{what}.* \\(.*{line}") as caught:
            writes_first(x)
    assert caught.type is TypeError
    assert not cure or caught.match(f"`\\); .*{cure}")
    assert x.tolist() == [0, 1, 2, 3, 4, 5]


def test_a_refusal_that_the_function_swallows():
    @fuse
    def function(x):
        with contextlib.suppress(Exception):
            x = x - x.min()
        return x

    with pytest.raises(TypeError, match="min"):
        function(TABLE)


def test_a_store_in_an_attribute():
    class Meter:
        total = 0

        @fuse
        def add(self, x):
            self.total = self.total + x

    with pytest.raises(TypeError, match=r"attribute total.*return it"):
        (meter := Meter()).add(TABLE)
    assert vars(meter) == {}


def test_a_value_from_another_trace():
    kept = []
    fuse(lambda x: kept.append(x))(TABLE)
    for use in (lambda: kept[0] + 1, lambda: fuse(lambda x: x + kept[0])(TABLE)):
        with pytest.raises(TypeError, match="another trace"):
            use()


def test_size_limits():
    def mixed(x, times):
        return functools.reduce(lambda y, _: (y + y) ^ x, range(times), x)

    assert (fuse(mixed)(TABLE, 500) == mixed(TABLE, 500)).all()
    with pytest.raises(TypeError, match="4032 operations"):
        fuse(mixed)(TABLE, 10**9)
    with pytest.raises(TypeError, match="128 views"):
        fuse(lambda x: sum(x[k : k + 5] for k in range(200)))(np.arange(300))
