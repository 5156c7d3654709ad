import numpy as np
import pytest
from support.arrays import EDGE_FLOATS
from support.running import check_rule
from support.values import INTEGER_DTYPES, edge_values

from ufuncs._engine.typing.functions import round_


def check(x, decimals):
    check_rule(
        lambda graph, x: round_(graph, x, decimals),
        lambda x: np.round(x, decimals),
        x,
        any_nan=True,
    )


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f8"])
@pytest.mark.parametrize("decimals", [0, 1, 2, 4, -1, -3, np.int8(3), 9, 25, -30, 308, 400, -400])
def test_floats(dtype, decimals):
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        spread = rng.normal(size=999) * 10.0 ** rng.integers(-35, 35, 999)
        samples = [np.array(x).astype(dtype) for x in (EDGE_FLOATS, spread, np.arange(-99, 99) / 8)]
    for x in samples:
        check(x, decimals)


@pytest.mark.parametrize("dtype", INTEGER_DTYPES, ids=str)
@pytest.mark.parametrize("decimals", [0, 2, -1, -2, -7, -25])
def test_integers(dtype, decimals):
    check(edge_values(dtype) // 2, decimals)  # C leaves a result beyond the dtype undefined
    check(np.arange(120, dtype=dtype), decimals)


@pytest.mark.parametrize(("dtype", "decimals"), [("?", 1), ("m8[s]", 0), ("f8", 1.5)])
def test_what_numpy_rejects(dtype, decimals):
    check(np.ones(9, dtype), decimals)
