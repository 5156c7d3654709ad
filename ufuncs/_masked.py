"""Tells `numpy.ma` how to treat our ufuncs. It looks each one up after the loop has run."""

import importlib
import sys
from typing import NoReturn

import numpy as np

from ufuncs._elementwise import bitwise_and, ceil_div_int, divmod_int, floor_div_int, remainder_int
from ufuncs._reverse import reverse


def _refuse_reverse(*operands: object) -> NoReturn:
    # Not a TypeError, which numpy.ma would swallow.
    raise ValueError("reverse would leave a masked array's mask behind; use ufuncs.flip")


def _add_entries() -> None:
    core = importlib.import_module("numpy.ma.core")
    twins: dict[np.ufunc, np.ufunc] = {
        floor_div_int: np.floor_divide,
        remainder_int: np.remainder,
        divmod_int: np.divmod,
        ceil_div_int: np.floor_divide,
        bitwise_and: np.bitwise_and,
    }
    for ours, twin in twins.items():
        if twin in core.ufunc_domain:
            core.ufunc_domain[ours] = core.ufunc_domain[twin]
            core.ufunc_fills[ours] = core.ufunc_fills[twin]
    core.ufunc_domain[reverse] = _refuse_reverse


class _Watcher:
    """Finds no module, but sees `numpy.ma` ask for its second part, once its core has loaded."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "numpy.ma.extras":
            _add_entries()


def register() -> None:
    # NumPy loads numpy.ma on first use. Loading it here would triple our own import time.
    if "numpy.ma" in sys.modules:
        _add_entries()
    else:
        sys.meta_path.insert(0, _Watcher())
