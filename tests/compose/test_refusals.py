"""What `compose` cannot compile is a TypeError that names the line, and has no effect."""

import functools
import itertools
import operator
import random
import time

import numpy as np
import pytest

import ufuncs
from ufuncs import compose

COUNTER, ITERATOR, SEEN, GENERATOR = itertools.count(), iter([1, 2]), [], np.random.default_rng(0)
ROWS = [(0, 0), (1, 2)]
total = 0


def counting(a):
    global total
    total += 1
    return a + total


def swallowing(a):
    try:
        return a + time.time()
    except BaseException:
        return 0


def growing(a):
    items = []
    while a:
        items.append(a)
        a //= 2
    return len(items)


def factorial(a):
    return a * factorial(a - 1) if a else 1


class Percent(float):
    def __rmul__(self, other):
        return other * float(self) / 100


RATE = Percent(5)


def through_a_view(a):
    bits = a.view(np.uint32)
    bits &= 0x7FFFFFFF
    return a


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda a: a + random.random(), "random"),
        (lambda a: a + GENERATOR.normal(), "normal"),
        (lambda a: a + np.random.rand(), "rand"),  # noqa: NPY002
        (lambda a: a + next(COUNTER), "next"),
        (lambda a: a + sum(ITERATOR), "iteration"),
        (lambda a: SEEN.append(a) or a, "a change to"),
        (lambda a: print(a) or a, "print"),
        (counting, "global"),
        (swallowing, "time"),
        (growing, "a loop"),
        (factorial, "calls that nest"),
        (through_a_view, "view"),
        (lambda a: len(str(a)), "len"),
        (lambda a: a * RATE, "subclass"),
        (lambda a: ROWS[a] is ROWS[1], "`is` on rows"),
        (lambda a: operator.setitem(np.zeros(2), 0, a), "a number as an item"),
        (lambda a: {str(a): 1}, "message, as a new key"),
        (lambda a: a * 1j, "complex"),
        (lambda a: np.where(a), "where"),
        (lambda a: np.where(a, [1], 2), "list"),
        (lambda a: np.clip(a, 0, 1, a), "out="),
        (lambda a: np.stack([a, a]), "stack"),
        (lambda a: np.add.reduce(a), "reduce"),
        (lambda a: np.add(a, 1, where=a > 0), "where="),
        (lambda a: ufuncs.reverse(a), "reverse"),
        (lambda a: a + np.arange(3), "ndarray"),
        (lambda a: None, "returns None"),
        (lambda a: (a, a) if a else a, "different numbers of values"),
        (lambda a: a + undefined, "undefined"),  # noqa: F821
    ],
)
def test_what_cannot_be_compiled(function, cause):
    state = random.getstate(), GENERATOR.bit_generator.state
    with pytest.raises(TypeError, match=rf"{cause}.*test_refusals\.py, line \d+.*np\.frompyfunc"):
        compose(function)
    assert (total, SEEN, repr(COUNTER), operator.length_hint(ITERATOR)) == (0, [], "count(0)", 2)
    assert state == (random.getstate(), GENERATOR.bit_generator.state)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((lambda a: a.astype(np.float16),), "float16"),
        ((lambda a: (),), "returns 0"),
        ((lambda *a: a[0],), "nin"),
        ((lambda: 1,), "nin"),
        ((max,), "nin"),
        ((operator.add, 1), "nin"),
        ((operator.add, 3), "nin"),
        ((operator.add, 2, 2), "nout"),
    ],
)
def test_wrong_counts_and_results(arguments, cause):
    with pytest.raises(TypeError, match=f"{cause}.*np.frompyfunc"):
        compose(*arguments)


def test_size_limits():
    def all_alive_at_once(a):
        values = [a]
        for _ in range(1000):
            values.append(values[-1] * 3 & 0xFFFFFF)
        return functools.reduce(operator.xor, reversed(values))

    x = np.arange(100)
    assert compose(all_alive_at_once)(x).tolist() == all_alive_at_once(x).tolist()
    with pytest.raises(TypeError, match=r"8192 values.*np.frompyfunc"):
        compose(lambda a: sum([a * n for n in tuple(range(10_000))]))
    with pytest.raises(ValueError, match="64"):
        compose(lambda *a: a[0], 64)


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [(lambda f: lambda a: f(f(a)), "8192"), (lambda f: lambda a: f(a), "64 deep")],
)
def test_the_limits_hold_for_composed_ufuncs_in_composed_ufuncs(wrap, cause):
    def nest():
        ufunc = compose(lambda a: a ^ 5)
        for _ in range(70):
            ufunc = compose(wrap(ufunc))

    with pytest.raises(TypeError, match=cause):
        nest()
