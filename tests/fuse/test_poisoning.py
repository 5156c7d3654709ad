"""The mode in which these tests run can fail, and other projects' suites pass in it when fused."""

import os
import pathlib
import re
import shutil
import sys
import traceback
from xml.etree import ElementTree

import numpy as np
import pytest
from support.fusing import probing
from support.optional import require
from support.poisoning import watching
from support.scenes import ramp

import ufuncs

pytestmark = [pytest.mark.unpoisoned, pytest.mark.usefixtures("always_fused")]
TESTS = str(pathlib.Path(__file__).parents[1])


def run_pytest(python, *args, status=0):
    path = os.pathsep.join([TESTS, os.environ.get("PYTHONPATH", "")])
    options = "-q", "-p", "support.poisoning", "-p", "no:cacheprovider"
    return python("-m", "pytest", *options, *args, status=status, PYTHONPATH=path).stdout


def test_an_array_holds_poison_until_it_is_filled():
    def look():
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        seen.append(next(own for own in frames if "y" in own.f_locals).f_locals["y"].copy())

    def function(x):
        y = x * 0 + x * 0
        return np.sort(y)

    seen = []
    with watching() as breaches, probing(look):
        assert not ufuncs.fuse(function)(ramp()).any()
    assert seen[0].all()
    assert not breaches


def test_code_that_starts_while_work_waits_fails_its_test(python, tmp_path):
    """The product lets nothing through, so the plugin is told that nothing may start."""
    (tmp_path / "test_sample.py").write_text(
        "import numpy as np, ufuncs, support.poisoning as plugin\n"
        "plugin.may_start = plugin.is_instrumented = lambda callee: False\n"
        "def helper(y): return y\n"
        "def run(f): ufuncs.explain(lambda x: (y := x * 2 + 1, f(y), y + 1), np.arange(9000))\n"
        "def test_python(): run(helper)\n"
        "def test_compiled(): run(len)\n"
        "def test_after_a_barrier(): run(repr)\n"
    )
    output = run_pytest(python, "--poison=all", status=1)
    assert "2 failed, 1 passed" in output
    assert re.search(r"code object helper.*from .*test_sample.py:4", output)
    assert re.search(r"built-in function len.*from .*test_sample.py:4", output)


def test_a_modules_functions_and_methods_are_fused(python, tmp_path):
    (tmp_path / "shades.py").write_text(
        "def lighter(x): return x * 2 + 1\n"
        "class Ramp:\n"
        "    def __call__(self, x): return x * 3 + 1\n"
    )
    (tmp_path / "test_sample.py").write_text(
        "import numpy as np\n"
        "from shades import Ramp, lighter\n"
        "def test_both(): assert lighter(np.arange(3))[1] + Ramp()(np.arange(3))[1] == 7\n"
    )
    assert probes_in(run_pytest(python, "--fuse=shades")) >= 2


def probes_in(output):
    return int(re.search(r"probes in barriers with work: (\d+)", output)[1])


def arguments_for(module, folder):
    """Those of pytest that select as much of a module's suite as its wheel has."""
    if module == "matplotlib.colors":
        # Its package of tests refuses to load without the reference images, which no wheel has.
        shutil.copy(pathlib.Path(require(module).__file__).parent / "tests/test_colors.py", folder)
        return "-p", "matplotlib.testing.conftest", "test_colors.py"
    require(module)
    # From 0.26 the wheel of scikit-image has no tests, but it has its docstrings' examples.
    return "--pyargs", module, *["--doctest-modules"] * module.startswith("skimage")


@pytest.mark.slow
@pytest.mark.parametrize(
    "module", ["skimage.color", "skimage.exposure", "matplotlib.colors", "scipy.integrate"]
)
def test_another_projects_suite(python, tmp_path, module):
    """Each test ends as it does unfused, also one that fails for want of data."""

    def outcomes(*options):
        options += "--junit-xml=report.xml", *arguments_for(module, tmp_path)
        output = run_pytest(python, *options, status=None)
        cases = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
        return {(x.get("classname"), x.get("name")): [y.tag for y in x] for x in cases}, output

    (expected, _), (found, output) = outcomes(), outcomes(f"--fuse={module}")
    assert found == expected, output
    assert [] in found.values()
    assert probes_in(output) > 0
