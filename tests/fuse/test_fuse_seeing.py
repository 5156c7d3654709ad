"""A function is compiled again from its source only if that is still the function's own."""

import linecache

import numpy as np
import pytest

import ufuncs

X = np.arange(5000)
SOURCE = """
class Scaler:
    __gain = 3

    def convert(self, x):
        return np.asarray(x, float)

    def scale(self, x):
        return self.convert(x) * self.__gain + 1
"""


def scaler_from(path):
    path.write_text(SOURCE)
    namespace = {"np": np, "__name__": "scaling"}
    exec(compile(SOURCE, str(path), "exec"), namespace)
    return namespace["Scaler"]()


@pytest.mark.filterwarnings("default")  # or NumPy would make the calls that may warn
def test_a_method_reached_through_self_joins_the_pass(tmp_path):
    report = ufuncs.explain(scaler_from(tmp_path / "scaling.py").scale, X)
    assert np.array_equal(report.result, X * 3.0 + 1)
    [only] = report.passes
    assert only.calls == ("array", "multiply", "add")
    assert [line.lineno for line in only.lines] == [6, 9]


@pytest.mark.parametrize(("old", "new"), [("+ 1", "- 1"), ("+ 1", "+ 2"), ("+ 1", "+ (")])
def test_a_file_that_has_changed_is_not_used(tmp_path, old, new):
    scaler = scaler_from(path := tmp_path / "scaling.py")
    path.write_text(SOURCE.replace(old, new))
    linecache.checkcache()
    assert np.array_equal(ufuncs.explain(scaler.scale, X).result, X * 3.0 + 1)
