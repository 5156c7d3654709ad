"""`python -m ufuncs run`: starts a program as `python` itself would, with NumPy patched.

runpy's public functions put `__main__` and `sys.argv` back when the program's last line has run,
which breaks its threads and exit handlers. These leave them in place.
"""

import builtins
import importlib.machinery
import importlib.util
import pkgutil
import runpy
import sys
import types
from pathlib import Path
from typing import Any

import ufuncs
from ufuncs._exits import exit_with_error

_launcher = sys.modules["__main__"]  # still running, so it must outlive its replacement


def _start(argv: list[str]) -> types.ModuleType:
    ufuncs.patch_numpy()
    sys.argv = argv
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    return main


def module(name: str, arguments: list[str]) -> None:
    _start(["-m", *arguments])
    runpy._run_module_as_main(name)  # type: ignore[attr-defined]  # what `python -m` calls


def source(text: str | bytes, filename: str, argv: list[str]) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = ""
    exec(compile(text, filename, "exec", dont_inherit=True), vars(_start(argv)))


def script(name: str, arguments: list[str]) -> None:
    path = Path(name).absolute()
    if pkgutil.get_importer(str(path)) is not None:  # a directory or zip file with a __main__.py
        sys.path[: 0 if sys.flags.safe_path else 1] = [str(path)]
        _start([name, *arguments])
        runpy._run_module_as_main("__main__", False)  # type: ignore[attr-defined]
        return
    try:
        data = path.read_bytes()
    except OSError as error:
        exit_with_error(f"cannot open {name!r}: {error.strerror}")
    if not sys.flags.safe_path:
        sys.path[0] = str(path.resolve().parent)
    main = _start([name, *arguments])
    main.__file__ = str(path)
    code: Any
    if path.suffix == ".pyc" or data.startswith(importlib.util.MAGIC_NUMBER):
        try:
            code = importlib.machinery.SourcelessFileLoader("__main__", name).get_code("__main__")
        except (ImportError, EOFError, ValueError):
            exit_with_error(f"{name!r} is damaged, or was compiled by another version of Python")
    else:
        code = compile(data, path, "exec", dont_inherit=True)
    exec(code, vars(main))
