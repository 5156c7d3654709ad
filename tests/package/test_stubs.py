from pathlib import Path

from support.optional import require
from support.type_checking import path_for_mypy

import ufuncs


def test_stubs_match_the_compiled_modules(python, tmp_path):
    require("mypy")
    package = Path(ufuncs.__path__[0])
    stubs = [stub.relative_to(package.parent) for stub in package.rglob("*.pyi")]
    modules = [".".join(stub.with_suffix("").parts) for stub in stubs]
    (tmp_path / "allowed").write_text(r".*\.__(pyx_capi|pyx_vtable|test)__")  # Cython's own
    config = Path(__file__).parents[2] / "pyproject.toml"
    options = ["--allowlist=allowed", f"--mypy-config-file={config}"]
    python("-m", "mypy.stubtest", *options, *modules, MYPYPATH=path_for_mypy())
