"""Which loops of other packages a program may call, and that they then act as in their ufuncs."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support.arrays import EDGE_FLOATS
from support.optional import require
from support.running import check_rule, run, typed

from ufuncs._engine.typing.refusal import Declined, Refusal
from ufuncs._engine.typing.ufuncs import call, check_known

SAMPLE = np.concatenate([np.random.default_rng(0).normal(size=3000) * 3, EDGE_FLOATS])


@pytest.fixture
def special():
    return require("scipy.special")


def rule_of(ufunc):
    def rule(graph, *operands):
        check_known(ufunc, foreign=True)
        return call(graph, ufunc, operands)

    return rule


# NumPy has other functions by the last three names.
@pytest.mark.parametrize(
    "name", ["erf", "expit", "gammaln", "ndtri", "xlogy", "airy", "log1p", "expm1", "cbrt"]
)
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_scipys_ufuncs(special, eager_threads, name, dtype):
    ufunc = getattr(special, name)
    with np.errstate(all="ignore"):
        x = SAMPLE.astype(dtype)
    check_rule(rule_of(ufunc), ufunc, *[x, x[::-1]][: ufunc.nin], any_nan=True)


@pytest.mark.parametrize("action", ["ignore", "warn", "raise"])
def test_scipys_errstate_holds_for_the_last_element_too(special, eager_threads, action):
    x = np.append(np.full(50_000, 0.5), 0.0)
    with special.errstate(singular=action):
        check_rule(rule_of(special.gammaln), special.gammaln, x)
        if action == "raise":
            with pytest.raises(special.SpecialFunctionError):
                run(rule_of(special.gammaln), x)


def test_scipy_does_not_see_the_flags_of_our_steps(special):
    def rule(graph, x):
        return call(graph, special.expit, call(graph, np.divide, [1, x]))

    with special.errstate(singular="raise"):
        check_rule(rule, lambda x: special.expit(1 / x), np.arange(99.0))


def test_other_ufuncs_are_refused(special):
    with pytest.raises(Refusal, match="not one of NumPy's elementwise"):
        check_known(special.erf)
    for ufunc in (np.frompyfunc(abs, 1, 1), np.matmul):
        with pytest.raises(Refusal, match=r"scipy\.special's"):
            check_known(ufunc, foreign=True)
    with pytest.raises(Refusal, match="complex"):
        typed(rule_of(special.wofz), "f8")


@pytest.mark.parametrize("is_patched", [False, True])
def test_loops_that_mkl_umath_has_replaced_are_left_to_it(monkeypatch, is_patched):
    def rule(graph, x):
        graph.can_decline = True
        return call(graph, np.exp, [x])

    monkeypatch.setitem(sys.modules, "mkl_umath", SimpleNamespace(is_patched=lambda: is_patched))
    if is_patched:
        with pytest.raises(Declined):
            typed(rule, "f8")
    else:
        check_rule(rule, np.exp, SAMPLE, any_nan=True)
