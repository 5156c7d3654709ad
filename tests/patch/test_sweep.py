import numpy as np
import pytest

from ufuncs._cli.bench import sweep


@pytest.mark.parametrize("title", sweep.SWEPT)
def test_each_call_of_the_sweep_gives_numpys_result(title):
    """At the lengths where calls pass from NumPy's loops to ours, too."""
    cases = [case for case in sweep.cases() if case.group.endswith(title)]
    assert len(cases) > 200
    for case in cases:
        race, results = case.prepare(), []
        for state, call in (race.ours, race.rivals["numpy"]):
            with state():
                results.append(np.array(call()))
        assert np.array_equal(*results, equal_nan=True), case.name
        assert results[0].dtype == results[1].dtype
