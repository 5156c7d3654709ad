"""Faster NumPy with the same bits: fused functions, and SIMD ufuncs for division, AND and flips."""

import importlib as _importlib
import typing as _typing

__version__ = "0.1.0"

try:
    _importlib.import_module("ufuncs._core.targets")
except ModuleNotFoundError as _error:
    raise ImportError(
        f"{__path__[0]} is a source tree that has not been built, and it hides any installed "
        "ufuncs. Build it in place with `pip install -e .`, or run Python from another directory."
    ) from _error

from ufuncs import _elementwise, _exits, _foreign, _opengl_forks, _settings  # noqa: F401
from ufuncs._compose import compose
from ufuncs._elementwise import bitwise_and, ceil_div_int, divmod_int, floor_div_int, remainder_int
from ufuncs._flip import flip
from ufuncs._fuse import fused as _fused
from ufuncs._fuse.explain import explain
from ufuncs._fuse.fused import fuse
from ufuncs._patch import is_patched, patch_numpy, restore_numpy
from ufuncs._reverse import reverse
from ufuncs._settings import get_num_threads, set_num_threads, show_config

__all__ = [
    "bitwise_and",
    "ceil_div_int",
    "compose",
    "divmod_int",
    "explain",
    "flip",
    "floor_div_int",
    "fuse",
    "get_num_threads",
    "gpu",
    "is_patched",
    "patch_numpy",
    "remainder_int",
    "restore_numpy",
    "reverse",
    "set_num_threads",
    "show_config",
]

if _typing.TYPE_CHECKING:
    from ufuncs import gpu
else:

    def __getattr__(name):
        if name == "gpu":
            return _importlib.import_module("ufuncs.gpu")
        raise AttributeError(f"module 'ufuncs' has no attribute {name!r}")


for _ufunc in (*_elementwise.UFUNCS.values(), reverse):
    if hasattr(_ufunc, "__dict__"):  # from NumPy 2.2; pickles then name the public module
        _ufunc.__module__ = __name__

try:
    _settings.apply_environment()
    _settings.fuse_state = _fused.apply_environment()
except ValueError as _error:
    if _exits.command_line_is_starting():
        _exits.exit_with_error(str(_error))
    raise
_settings.watch_forks()
_opengl_forks.watch_forks()
