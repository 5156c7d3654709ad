"""The benchmark's functions of other libraries, and its awkward ones."""

import pytest

from ufuncs._cli import bench
from ufuncs._cli.bench import cliffs, libraries
from ufuncs._cli.bench.measure import Row, measure

pytestmark = pytest.mark.filterwarnings("default::RuntimeWarning")


def run(only):
    bench.main(quick=False, as_json=False, with_peers=False, gpu=False, only=only)


@pytest.mark.slow
@pytest.mark.parametrize("case", [*cliffs.cases(), *libraries.cases()], ids=lambda case: case.name)
def test_each_row_gives_the_plain_functions_result(case):
    assert list(measure(case, 0).seconds) == ["ufuncs", "numpy"]


def test_the_verdict_has_the_geometric_mean_and_the_worst():
    times = {"slow": 0.5, "fast": 8}
    rows = [Row(libraries.GROUP, x, {"ufuncs": 1, "numpy": times[x]}, [], []) for x in times]
    rows.append(Row("another group", "slowest", {"ufuncs": 9, "numpy": 1}, [], []))
    assert libraries.verdict(rows) == ["  geometric mean of 2: 2.00x; worst: 0.50x, slow"]
    assert libraries.verdict(rows[1:]) == []


def test_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr(libraries, "_is_installed", lambda name: name.startswith("scipy"))
    with pytest.raises(SystemExit):
        run("color")
    assert "pip install scikit-image matplotlib\n" in capsys.readouterr().out
    assert libraries.advice("scipy") == libraries.advice("whole jobs") == []
