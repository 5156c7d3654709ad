"""Calls of our ufuncs on other libraries' arrays.

Those libraries know NumPy's ufuncs by name, and treat any other in a general way that can lose
digits, units and missing values. So `_core.routing` asks `_route` before they see a call. It
returns a function to call with the same arguments, or None to let the call go on, or it refuses.
"""

from typing import Any

import numpy as np

from ufuncs._core import routing
from ufuncs._core.routing import route_calls
from ufuncs._elementwise import UFUNCS
from ufuncs._foreign import drop_in, lacking, reversing
from ufuncs._foreign.operands import Route
from ufuncs._reverse import reverse

__all__ = ["route_calls"]

_TWINS = {ufunc: operation.twin for operation, ufunc in UFUNCS.items() if operation.twin}


def _route(ufunc: np.ufunc, method: str, args: tuple[Any, ...], options: dict[str, Any]) -> Route:
    if ufunc in _TWINS:
        return drop_in.route(ufunc, _TWINS[ufunc], method, args, options)
    if ufunc is reverse:
        return reversing.route(args, options)
    return lacking.route(ufunc, args, options)


routing.set_router(_route)
for _ufunc in (*UFUNCS.values(), reverse):
    route_calls(_ufunc)
for _ufunc in _TWINS:
    routing.route_methods(_ufunc)
