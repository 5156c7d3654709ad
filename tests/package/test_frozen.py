import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.optional import require

import ufuncs

APPLICATION = """
import numpy as np, ufuncs
print(ufuncs.floor_div_int([-7, 7], 2), ufuncs.flip([1, 2]), ufuncs.reverse([1, 2]))
print(ufuncs.compose(lambda x: x % 10)([27]), ufuncs.fuse(lambda x: x % 10)(np.array([27])))
if ufuncs.gpu.available():
    print(np.asarray(ufuncs.flip(ufuncs.gpu.asarray([-7, 7]) // 2)))
"""


@pytest.mark.slow
def test_pyinstaller_needs_no_flags(python, tmp_path):
    require("PyInstaller")
    (tmp_path / "application.py").write_text(APPLICATION)
    # Beside the script, since PyInstaller cannot follow an editable install's import hook.
    shutil.copytree(ufuncs.__path__[0], tmp_path / "ufuncs")
    python("-m", "PyInstaller", "application.py")
    shutil.rmtree(tmp_path / "ufuncs")
    program = Path(tmp_path, "dist/application/application" + ".exe" * (sys.platform == "win32"))
    lines = subprocess.run(
        [program], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert lines == ["[-4  3] [2 1] [2 1]", "[7] [7]", *["[ 3 -4]"] * ufuncs.gpu.available()]
