"""What the two stand-ins of `compose` share: NumPy's operators, and the refusals."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ufuncs._engine.typing.refusal import refuse

_CURES = {
    **dict.fromkeys(["round", "around"], "np.rint rounds to whole numbers"),
    **dict.fromkeys(["copyto", "putmask", "choose"], "use np.where"),
    "isin": "compare with each value and join the results with `|`",
}
_ON_ARRAYS = "`fuse` takes any function of arrays"


def refuse_function(name: str, kind: str = "the function") -> NoReturn:
    refuse(f"{kind} {name}", _CURES.get(name, _ON_ARRAYS))


def refusal(what: str, cure: str = "") -> Callable[..., NoReturn]:
    return lambda *args, **kwargs: refuse(what, cure)


def mapped(function: Callable[[Any], Any], x: Any) -> Any:
    """`x` with `function` applied to each item, within any tuples, lists and dicts."""
    kind = type(x)
    if kind is dict:
        return {name: mapped(function, item) for name, item in x.items()}
    if kind is tuple or kind is list:
        return kind([mapped(function, item) for item in x])
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    if is_named_tuple and not kind.__module__.startswith("ufuncs."):  # ours are single items
        return kind._make([mapped(function, item) for item in x])
    return function(x)


def leaves(x: Any) -> list[Any]:
    """The items that `mapped` visits."""
    found: list[Any] = []
    mapped(found.append, x)
    return found


class StandIn(NDArrayOperatorsMixin):
    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute {name!r}")
        if callable(getattr(np.ndarray, name)):
            return lambda *args, **kwargs: refuse_function(name, "the method")
        refuse_function(name, "the attribute")

    def copy(self, order: str = "C") -> Any:
        return np.copy(self)

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, memo: object) -> Any:
        return self.copy("K")

    def clip(self, min: Any = None, max: Any = None, *args: Any, **kwargs: Any) -> Any:
        return np.clip(self, min, max, *args, **kwargs)

    __array__ = refusal(
        "a call that needs a real array, as np.asarray(x), np.uint32(x) and TABLE[x] do",
        "leave np.asarray out, write x.astype(np.uint32), or use `fuse` for a table",
    )
    __index__ = __int__ = __float__ = __complex__ = refusal(
        "a function that needs a Python number", "use one of NumPy's ufuncs, astype or np.where"
    )
    __round__ = __floor__ = __ceil__ = __trunc__ = __int__
    __hash__ = refusal("a look-up by value", "`in` takes a tuple in `compose`")
