"""Importing, settings and the command line."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import ufuncs
from ufuncs._cli import bench as _bench
from ufuncs._cli.bench.measure import Case, Race, WrongResult, measure
from ufuncs._core import targets


def test_import_loads_only_numpy_and_changes_nothing(python):
    code = """
        import sys, numpy
        before, hooks = set(sys.modules), list(sys.meta_path)
        import ufuncs
        assert not ufuncs.is_patched() and ufuncs._core.pool.workers_started() == 0
        assert sys.meta_path == hooks
        packages = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(*packages - sys.stdlib_module_names)
    """
    loaded = {name for name in python(code=code).stdout.split() if "cython" not in name}
    assert loaded <= {"numpy", "ufuncs"}


@pytest.mark.parametrize("imports", ["numpy.ma, ufuncs", "ufuncs, numpy", "ufuncs, numpy.ma.core"])
def test_zero_divisors_are_masked_whichever_loads_first(python, imports):
    code = f"import {imports}; print(ufuncs.floor_div_int(numpy.ma.array([6, 6]), [0, 2]))"
    assert python(code=code).stdout.strip() == "[-- 3]"


def test_public_names():
    assert {name for name in dir(ufuncs) if not name.startswith("_")} | {"gpu"} == set(
        ufuncs.__all__
    )
    assert all(getattr(ufuncs, name).__doc__ for name in ufuncs.__all__)


def test_an_unbuilt_tree_says_what_to_do(python, tmp_path):
    shutil.copytree(
        ufuncs.__path__[0], tmp_path / "ufuncs", ignore=shutil.ignore_patterns("*.so", "*.pyd")
    )
    # -S keeps an editable install from supplying the missing modules.
    assert "pip install -e ." in python("-S", "-c", "import ufuncs", status=1).stderr


def test_the_best_target_is_the_default_and_any_can_be_forced(python):
    code = "import ufuncs; print(ufuncs.show_config('dicts')['cpu']['target'])"
    assert python(code=code).stdout.strip() == targets.supported[-1]
    for target in targets.supported:
        assert python(code=code, UFUNCS_TARGET=target).stdout.strip() == target


@pytest.mark.parametrize("target", ["sse9", *sorted({*targets.built} - {*targets.supported})])
def test_a_bad_target_lists_the_good_ones(python, target):
    message = python(code="import ufuncs", status=1, UFUNCS_TARGET=target).stderr
    assert f"UFUNCS_TARGET: the target '{target}'" in message
    assert ", ".join(targets.supported) in message


def test_show_config_and_info(python, capsys):
    assert ufuncs.show_config() is None
    assert f"target: {targets.selected()}" in capsys.readouterr().out
    assert "target: scalar" in python("-m", "ufuncs", "info", UFUNCS_TARGET="scalar").stdout
    with pytest.raises(ValueError, match="'stdout' or 'dicts'"):
        ufuncs.show_config("yaml")


def test_version(python):
    assert python("-m", "ufuncs", "--version").stdout == f"ufuncs {ufuncs.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["-m", "ufuncs", "info"], {"UFUNCS_TARGET": "sse9"}, "UFUNCS_TARGET"),
        (["-Pmufuncs", "run", "-m", "this"], {"UFUNCS_NUM_THREADS": "0"}, "UFUNCS_NUM_THREADS"),
        (["-m", "ufuncs", "bench", "--threads", "0"], {}, "from 1 to 1024"),
        (["-m", "ufuncs", "bench", "--only", "no such row"], {}, "matches no row"),
        (["-m", "ufuncs", "bench", "--fast"], {}, "--fast"),
    ],
)
def test_a_mistake_gets_one_line(python, arguments, settings, cause):
    result = python(*arguments, status=2, **settings)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert cause in result.stderr


def test_another_package_run_as_a_module_gets_the_exception(python, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/__init__.py").write_text("import ufuncs")
    assert "ValueError" in python("-m", "other", "ufuncs", status=1, UFUNCS_TARGET="x").stderr


@pytest.mark.parametrize("command", [["info"], ["bench", "--quick"], ["--help"]], ids=str)
def test_a_closed_pipe_is_quiet(command, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", "ufuncs", *command], cwd=tmp_path, **pipes) as run:
        run.stdout.close()
        assert run.stderr.read() == b""


def test_quick_benchmark(python):
    result = python("-m", "ufuncs", "bench", "--quick", "--json")
    report = json.loads(result.stdout)
    assert report["machine"]["threads"] == 1
    assert len(report["rows"]) > 50
    for row in report["rows"]:
        assert row["name"] in result.stderr
        assert len(row["seconds"]) > 1
        assert row["differing"] == []


def test_the_benchmarks_summary_fits_one_screen(python):
    lines = python("-m", "ufuncs", "bench", "--summary").stdout.splitlines()
    assert len(lines) <= 24
    for row in ("a // b", "a % b", "a & b", "RGB", "blend"):
        assert any(line.startswith(f"  {row}") and " numpy " in line for line in lines)


def test_the_benchmark_catches_a_result_that_was_never_written():
    a, out = np.arange(9), np.empty(9, int)
    race = Race(lambda: out, {"numpy": lambda: np.floor_divide(a, 2, out=out)})
    with pytest.raises(WrongResult):
        measure(Case("group", "name", lambda: race), 0)


def test_the_benchmark_unpatches_its_reference(capsys):
    ufuncs.patch_numpy()
    _bench.main(
        quick=True, as_json=False, with_peers=False, gpu=False, only="a & b, 65,536 elements: bool"
    )
    assert not ufuncs.is_patched()
    assert "bool, a & True" in capsys.readouterr().out
