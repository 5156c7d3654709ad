"""The script that writes the manual's figures."""

import json
import re
import shutil
from pathlib import Path

import pytest

from ufuncs._cli import bench

ROOT = Path(__file__).parents[2]
SCRIPT = str(ROOT / "docs" / "figures")
MANUAL = ("docs/performance.md", "docs/benchmarks.md")
README = "".join(
    f"Prose.\n<!-- figures: {name}-headline -->\nstale\n<!-- /figures -->\n"
    for name in ("jobs", "kernels")
)


def test_the_pages_are_what_the_committed_report_gives(python):
    python(SCRIPT, "--check")


def rows(**seconds):
    """Every row of a full run, with made-up times. Ours is 1."""
    yardsticks = {"copy": 0.5, "planar": 0.5}
    return [
        {
            "group": case.group,
            "name": case.name,
            "seconds": {"ufuncs": 1, "numpy": 4, **seconds, **yardsticks},
            "differing": [],
            "yardsticks": list(yardsticks),
        }
        for case in bench.cpu_cases(False, [])
    ]


@pytest.fixture
def render(python, tmp_path):
    """Runs the script on a copy of the pages, and gives the README and the manual's."""
    (tmp_path / "docs").mkdir()
    for page in MANUAL:
        shutil.copy(ROOT / page, tmp_path / "docs")
    (tmp_path / "README.md").write_text(README)

    def run(rows, file="bench.json", target="avx512"):
        machine = {"processor": "Any", "numpy": "2", "python": "3", "target": target}
        (tmp_path / "docs" / file).write_text(json.dumps({"machine": machine, "rows": rows}))
        python(SCRIPT, "--root", ".", "--no-chart")
        readme, *manual = ((tmp_path / page).read_text("utf-8") for page in ("README.md", *MANUAL))
        return readme, "".join(manual)

    return run


def test_every_table_finds_its_rows(render):
    readme, page = render(rows(numba=2))
    assert "stale" not in readme
    assert readme.count("Prose.") == 2
    assert set(re.findall(r"figures: (\S+) -->\n<!--", readme + page)) <= {"rest"}


def test_the_manual_opens_with_ten_figures(render):
    first_table = render(rows(numba=2, **{"one thread": 2}))[1].split("<!-- /figures -->")[0]
    assert first_table.count("\n| ") == 2 + 10


def test_every_loss_to_numpy_is_listed(render):
    assert "none read under 0.9" in render(rows())[1]
    lost = rows(numpy=0.5)[0] | {"name": "unlucky"}
    assert (
        f"| {lost['group'].replace('a // b', '`a // b`')} | unlucky | 0.50 |"
        in (render([*rows(), lost])[1])
    )


def test_a_new_group_is_shown(render):
    assert "## novel\n" in render([*rows(), rows()[0] | {"group": "novel"}])[1]


def test_the_headline_has_the_mean_and_the_worst_job(render):
    two = [row for row in rows(numba=8) if row["name"] in ("grey", "blend")]
    for row in two:
        if row["name"] == "blend":
            row["seconds"]["numba"] = 0.5
    readme = " ".join(render(two)[0].split())
    assert "2.0 times as fast as loops" in readme
    assert "`blend`, runs at 0.50 times" in readme


@pytest.mark.parametrize(("ratio", "bold"), [(0.89, {"0.89"}), (0.897, set()), (0.95, set())])
def test_only_a_loss_outside_the_noise_is_bold(render, ratio, bold):
    assert set(re.findall(r"\*\*([\d.]+)\*\*", render(rows(numba=ratio))[1])) == bold


def test_a_peer_that_was_not_installed_is_absent(render):
    made = re.findall(r"<!-- figures.*?/figures -->", "".join(render(rows())), re.DOTALL)
    assert not re.search("Numba|JAX|peer", "".join(made))


def test_a_peer_with_other_values_is_marked_and_is_never_the_best(render):
    page = render([row | {"differing": ["jax"]} for row in rows(numba=3, jax=2)])[1]
    assert "2.0 †" in page
    assert "3.0 Numba" in page
    assert "2.0 JAX" not in page


def test_a_second_report_adds_a_column(render):
    assert "| our speed | AVX-512 |\n" in render(rows())[1]
    assert "| our speed | AVX-512 | AVX2 |\n" in render(rows(), "bench-avx2.json", "avx2")[1]


def test_a_figure_edited_by_hand_is_caught(render, python, tmp_path):
    readme, _ = render(rows())
    python(SCRIPT, "--root", ".", "--check")
    (tmp_path / "README.md").write_text(readme.replace("4.0", "5.0"), "utf-8")
    assert "README.md is not" in python(SCRIPT, "--root", ".", "--check", status=1).stderr
