import re
from pathlib import Path

from support.optional import require
from support.type_checking import path_for_mypy

import ufuncs


def test_stubs_match_the_compiled_modules(python, tmp_path):
    require("mypy")
    package = Path(ufuncs.__path__[0])
    stubs = [stub.relative_to(package.parent) for stub in package.rglob("*.pyi")]
    modules = [".".join(stub.with_suffix("").parts) for stub in stubs]
    allowed = [r".*\.__(pyx_capi|pyx_vtable|test)__"]  # Cython's own
    for stub, module in zip(stubs, modules, strict=True):  # stubtest cannot tell what is imported
        source = (package.parent / stub).with_suffix(".pyx").read_text()
        for names in re.findall(r"^from \S+ import (.*)", source, re.MULTILINE):
            allowed += [f"{module}.{name}" for name in re.findall(r"\w+", names)]
    (tmp_path / "allowed").write_text("\n".join(allowed))
    config = Path(__file__).parents[2] / "pyproject.toml"
    options = ["--allowlist=allowed", "--ignore-unused-allowlist", f"--mypy-config-file={config}"]
    python("-m", "mypy.stubtest", *options, *modules, MYPYPATH=path_for_mypy())


CALLS = {
    "floor_div_int": ("floor_divide", ["(a, 2)", "(7, 2)", "(a, a, out=a)", ".reduce(a)"]),
    "remainder_int": ("remainder", ["(a, 2)", ".outer(a, a)"]),
    "divmod_int": ("divmod", ["(a, 2)", "(7, 2)"]),
    "ceil_div_int": ("floor_divide", ["(a, 2)"]),
    "bitwise_and": ("bitwise_and", ["(a, 2)"]),
    "flip": ("flip", ["(a)", "(masked, 0)", "([a, a])", "([np.int8(1)])", "([1, 2], axis=0)"]),
    "reverse": ("flip", ["(a)", "([1, 2])"]),
}


def test_a_type_checker_sees_what_it_sees_from_numpy(python):
    require("mypy")
    lines = [
        "import numpy as np, numpy.typing as npt, ufuncs",
        "a: npt.NDArray[np.int32]",
        "masked: np.ma.MaskedArray[tuple[int], np.dtype[np.int8]]",
    ]
    for ours, (theirs, calls) in CALLS.items():
        for call in calls:
            lines += [f"reveal_type(ufuncs.{ours}{call})", f"reveal_type(np.{theirs}{call})"]
    options = "--strict", "--follow-imports=silent", "-c", "\n".join(lines)
    report = python("-m", "mypy", *options, MYPYPATH=path_for_mypy()).stdout
    types = re.findall('Revealed type is "(.*)"', report.replace(" | Any", ""))
    assert len(types) == len(lines) - 3
    assert "ndarray" in types[0]
    assert types[::2] == types[1::2]
