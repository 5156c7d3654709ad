"""Tells `numpy.ma` how to treat our ufuncs. It looks each one up after the loop has run."""

from typing import Any, NoReturn

import numpy as np
import numpy.ma

from ufuncs._elementwise import bitwise_and, ceil_div_int, divmod_int, floor_div_int, remainder_int
from ufuncs._reverse import reverse


def _refuse_reverse(*operands: object) -> NoReturn:
    # Not a TypeError, which numpy.ma would swallow.
    raise ValueError("reverse would leave a masked array's mask behind; use ufuncs.flip")


def register() -> None:
    core: Any = numpy.ma.core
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
