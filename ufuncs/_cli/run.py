"""`python -m ufuncs run`: starts a program as `python` itself would, with NumPy patched.

runpy's public functions put `__main__` and `sys.argv` back when the program's last line has run,
which breaks its threads and exit handlers. These leave them in place.
"""

import builtins
import pkgutil
import runpy
import sys
import types
from pathlib import Path

import ufuncs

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


def script(name: str, arguments: list[str]) -> None:
    path = Path(name).absolute()
    if pkgutil.get_importer(str(path)) is not None:  # a directory or zip file with a __main__.py
        sys.path[: 0 if sys.flags.safe_path else 1] = [str(path)]
        _start([name, *arguments])
        runpy._run_module_as_main("__main__", False)  # type: ignore[attr-defined]
        return
    try:
        source = path.read_bytes()
    except OSError as error:
        print(f"python -m ufuncs run: cannot open {name!r}: {error.strerror}", file=sys.stderr)
        sys.exit(2)
    if not sys.flags.safe_path:
        sys.path[0] = str(path.resolve().parent)
    main = _start([name, *arguments])
    main.__file__ = str(path)
    exec(compile(source, path, "exec", dont_inherit=True), vars(main))
