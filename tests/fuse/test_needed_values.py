"""A value that the function needs at once is computed, and nothing is then lost or done twice."""

import operator

import numpy as np
import pytest
from support.compare import outcome
from support.fusing import check, function_of
from support.scenes import ramp, scene

NEEDS = [
    "bool(np.any(y < 0))",
    "not (y > 5).all()",
    "int(y.max())",
    "y[7]",
    "y.item(7)",
    "len(y[y > 5])",
    "y[x > 5].shape",
    "y[:3].tolist()",
    "7 in y",
    "range(y[3])",
    "[1, 2][y[0] & 1]",
    "x[: y[3]] + 1",
    "f'{y[:3]}'",
    "np.count_nonzero(y)",
    "[*y[:2]]",
]


@pytest.mark.parametrize("need", NEEDS)
@scene
def test_updates_around_it_happen_once(fuse, need):
    text = f"x += 1; y = x * 2; y += x; z = y + 1; a = {need}; y += 1; x *= 2; return a, {need}, z"
    return fuse(function_of(text))(x := ramp()), x


@scene
def test_a_loop_until_it_converges(fuse):
    @fuse
    def root(x):
        y, rounds = x + 1.0, 0
        while np.abs(y * y - x).max() > 1e-6:
            y += (x / y - y) / 2
            rounds += 1
        return y, rounds

    return root(ramp() + 1)


@scene
def test_a_selection_outlives_changes_to_its_mask_and_source(fuse):
    @fuse
    def function(x):
        y = x * 2
        mask = y % 3 == 0
        picked = y[mask]
        y += 1
        mask ^= True
        return picked + 1, y[mask], y

    return function(ramp())


@scene
def test_the_function_never_runs_again(fuse):
    """It has a TypeError of its own, and hands its arrays to code that takes only ndarrays."""
    runs, rng = [], np.random.default_rng(0)

    @fuse
    def function(state, which):
        runs.append(which)
        state["w"] = y = state["w"] - rng.integers(9)
        if which == 0:
            raise TypeError(f"expected a list, not {type(y)}")
        return [np.ndarray.sum, int, hash, operator.call, lambda: "array"][which - 1](y)

    state = {"w": ramp()}
    return [outcome(function, state, which)[::2] for which in range(6)], runs, state


@pytest.mark.parametrize(
    "use",
    [
        "np.flip(z), np.real(z), np.squeeze(y[:1])[()], np.atleast_1d(z) + 0, np.transpose(z)",
        "[1, 2, 3][z], x[:z], x.reshape(z, -1), range(z), np.arange(z), np.zeros(z)",
        "np.full(600, z), np.full_like(x, z), np.pad(x, 1, constant_values=z), x**z, x + z",
    ],
)
def test_a_view_with_no_axes_is_read_as_a_number(always_fused, use):
    check(function_of(f"y = x + 1; z = y[1, ...]; return {use}"), ramp(), fuses=False)
