"""Imports go one way: from a layer to itself, or to those before it in LAYERS."""

import ast
import re
from pathlib import Path

import pytest

import ufuncs

PACKAGE = Path(ufuncs.__file__).parent
# A module belongs to the longest name here with which its own name starts.
LAYERS = [
    "_core",
    "_operations",
    "_engine.__init__",
    "_engine.libm",
    "_engine.interpreter.code",
    "_engine.ir",
    "_engine.typing",
    "_engine.passes",
    "_engine.interpreter",
    "_engine.compiler",
    "_engine.planning",
    "_cgroup",
    "_exits",
    "_opengl_forks",
    "_elementwise",
    "_reverse",
    "_mapped",
    "_foreign",
    "_flip",
    "_patch",
    "_settings",
    "_tape",
    "_cpu",
    "_bytecode",
    "_compose",
    "gpu",
    "_fuse.rules",
    "_fuse.capture",
    "_fuse",
    "__init__",
    "_cli",
    "__main__",
    "_pyinstaller",
]
EXCEPTIONS = {("_settings", "__init__")}  # `show_config` reads `ufuncs.__version__`


def module_name(dotted):
    """The module within the package that a dotted name refers to, or that it is an attribute of."""
    path = PACKAGE.joinpath(*dotted.split(".")[1:])
    if path.is_dir():
        return ".".join([*dotted.split(".")[1:], "__init__"])
    if any(path.parent.glob(f"{path.name}.*")):
        return dotted.removeprefix("ufuncs.")
    return module_name(dotted.rpartition(".")[0])


def imported_names(path):
    if path.suffix != ".py":  # Cython
        pattern = r"^\s*(?:from|c?import) (ufuncs[\w.]*)"
        return re.findall(pattern, path.read_text("utf-8"), re.MULTILINE)
    names = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return [name for name in names if name.split(".")[0] == "ufuncs"]


@pytest.fixture(scope="module")
def imports():
    """Pairs of a module, and a dotted name that it imports."""
    paths = [path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".pyx", ".pxd")]
    return [
        (".".join(path.relative_to(PACKAGE).with_suffix("").parts), name)
        for path in paths
        for name in imported_names(path)
    ]


def layer_of(module):
    matches = [layer for layer in LAYERS if f"{module}.".startswith(f"{layer}.")]
    assert matches, f"{module} is in no layer"
    return LAYERS.index(max(matches, key=len))


def test_imports_go_one_way(imports):
    pairs = {(module, module_name(name)) for module, name in imports}
    assert ("_engine.compiler", "_engine.passes.__init__") in pairs
    assert {(user, used) for user, used in pairs if layer_of(used) > layer_of(user)} <= EXCEPTIONS


def test_planning_imports_no_back_end(imports):
    used = {name for module, name in imports if module.startswith("_engine.planning.")}
    back_ends = ("ufuncs._core", "ufuncs._engine.interpreter", "ufuncs._engine.compiler")
    assert "ufuncs._engine.planning.costs.Prices" in used
    assert not [name for name in used if name.startswith(back_ends)]


def test_the_engine_re_exports_nothing(imports):
    assert "_engine.__init__" not in {module for module, _ in imports}
