"""A borrowed loop under a guard runs only where the guard holds."""

import numpy as np
import pytest
from support.compare import assert_identical
from support.exactness import check_program
from support.running import check_rule, run, typed

from ufuncs._engine.compiler import each_form
from ufuncs._engine.typing.functions import where
from ufuncs._engine.typing.ufuncs import call

rng = np.random.default_rng(0)


def masked(ufunc):
    """The rule of ``ufunc(*operands, out=old, where=mask)``."""

    def rule(graph, mask, old, *operands):
        with graph.guarded(mask.node):
            results = call(graph, ufunc, operands)
        return [where(graph, mask, result, old) for result in results]

    return rule


def by_numpy(ufunc):
    def reference(mask, old, *operands):
        return ufunc(*operands, out=tuple(old.copy() for _ in range(ufunc.nout)), where=mask)

    return reference


def mask_of(n, share):
    """Any byte but 0 is true."""
    return ((rng.random(n) < share) * rng.integers(1, 256, n)).astype(np.uint8).view(bool)


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999, 1])
@pytest.mark.parametrize(
    ("ufunc", "dtype"),
    [(np.log, "f4"), (np.power, "f8"), (np.modf, "f8"), (np.fmod, "i1"), (np.fmod, "u2")],
)
def test_values_and_warnings(target, ufunc, dtype, share):
    for n in (1, 4, 7, 9, 500, 4097, 20_001):
        mask, old = mask_of(n, share), rng.integers(1, 99, n).astype(dtype)
        good = rng.integers(1, 9, (ufunc.nin, n))
        operands = np.where(mask, good, -1 if dtype[0] == "f" else 0).astype(dtype)
        check_rule(masked(ufunc), by_numpy(ufunc), mask, old, *operands)
        operands[:, mask.argmax()] = 0  # now NumPy warns, if any of the mask is set
        check_rule(masked(ufunc), by_numpy(ufunc), mask, old, *operands, any_nan=True)


@pytest.mark.parametrize("uniform", range(4))
@pytest.mark.parametrize("truth", [False, True])
def test_operands_that_are_one_value(target, uniform, truth):
    arrays = [np.append(truth, mask_of(2999, 0.3)), *rng.random((3, 3000))]
    arrays[uniform] = np.broadcast_to(arrays[uniform][0], 3000)
    check_rule(masked(np.hypot), by_numpy(np.hypot), *arrays)


@pytest.mark.parametrize("n", [3, 100, 30_001])
def test_in_place(target, eager_threads, n):
    mask, x = mask_of(n, 0.2), rng.random(n)
    expected = by_numpy(np.sin)(mask, x, x)
    run(masked(np.sin), mask, x, x, out=x)
    assert_identical(x, expected)


def calls(rule, *dtypes):
    """The count of inputs of each call in the schedule. Each form is also compared."""
    program, _ = typed(rule, *dtypes)
    check_program(program)
    stages = dict(each_form(program))["schedule"].stages
    return [len(stage.inputs) if stage.kind == "numpy" else stage.kind for stage in stages]


def test_a_masked_update_is_one_call():
    assert calls(masked(np.sin), "?", "f8", "f8") == [3]


def choice(guard, condition, choose):
    """The rule of a `where` between x and its logarithm, which is guarded."""

    def rule(graph, x, y):
        names = {"small": call(graph, np.less, [x, 2])[0], "large": call(graph, np.less, [2, x])[0]}
        names["other"] = call(graph, np.invert, [names["small"]])[0]
        names |= {f"not {n}": call(graph, np.not_equal, [y, n])[0] for n in (0, 1)}
        names["zero"] = call(graph, np.equal, [y, 0])[0]
        with graph.guarded(names[guard].node):
            [log] = call(graph, np.log, [x])
        return choose(lambda yes, no: where(graph, names[condition], yes, no), log, x)

    return rule


@pytest.mark.parametrize(
    ("guard", "condition", "choose", "merges"),
    [
        ("small", "small", lambda pick, log, x: pick(log, x), True),
        ("small", "small", lambda pick, log, x: pick(log, 7.0), True),
        ("other", "small", lambda pick, log, x: pick(x, log), True),
        ("not 0", "not 0", lambda pick, log, x: pick(log, x), True),
        ("small", "small", lambda pick, log, x: pick(x, log), False),
        ("other", "small", lambda pick, log, x: pick(log, x), False),
        ("other", "large", lambda pick, log, x: pick(x, log), False),
        ("small", "large", lambda pick, log, x: pick(log, x), False),
        ("not 0", "not 0", lambda pick, log, x: pick(x, log), False),
        ("not 0", "not 1", lambda pick, log, x: pick(log, x), False),
        ("not 0", "zero", lambda pick, log, x: pick(log, x), False),
        ("small", "small", lambda pick, log, x: [pick(log, x), log], False),
    ],
)
def test_a_call_merges_only_with_the_choice_by_its_own_mask(guard, condition, choose, merges):
    stages = calls(choice(guard, condition, choose), "f4", "u1")
    assert [stage for stage in stages if stage != "steps"] == [3 if merges else 2]


@pytest.mark.parametrize("ufunc", [np.bitwise_xor, np.gcd])
def test_a_last_operand_is_not_taken_for_a_mask(ufunc):
    """The second result is there so that the pass has a masked call to look for."""

    def rule(graph, x, y):
        [is_set] = call(graph, np.not_equal, [y, 0])
        chosen = where(graph, is_set, call(graph, ufunc, [x, y])[0], 7)
        return [chosen, *masked(np.lcm)(graph, is_set, x, x, x)]

    assert [n for n in calls(rule, "u1", "u1") if n != "steps"] == [2] * (ufunc is np.gcd) + [4]


def test_a_call_whose_errors_are_ignored_merges_too():
    def rule(graph, *operands):
        with np.errstate(all="ignore"):
            return masked(np.log)(graph, *operands)

    assert calls(rule, "?", "f8", "f8") == [3]
