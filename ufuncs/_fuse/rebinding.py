"""Runs a function's own code with other globals, so that we see the calls that NumPy cannot show.

NumPy has no hook for ``np.asarray(x)``, ``np.empty(...)`` or ``TABLE[x]``. The copy's globals look
each name up in the real ones at each use. A value that is about to be called is then replaced by a
`Path`, which sends the call to a rule or rebinds the callee, and an array by a stand-in.
"""

import builtins
import sys
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._core import lazy
from ufuncs._core.lazy import Use
from ufuncs._fuse.bytecode import Loads, loads_of
from ufuncs._fuse.rules.plain import home_of
from ufuncs._fuse.seeing import with_calls_seen

# Python's C code reads these straight from the dict, for imports, tracebacks and warnings.
_READ_DIRECTLY = [
    "__name__",
    "__package__",
    "__spec__",
    "__path__",
    "__file__",
    "__loader__",
    "__builtins__",
]


class _Globals(lazy.Globals):
    __slots__ = ("replaceable_cells", "sources")

    def __init__(self, function: types.FunctionType, loads: Loads) -> None:
        real = function.__globals__
        super().__init__({name: real[name] for name in _READ_DIRECTLY if name in real})
        self["__warningregistry__"] = real.setdefault("__warningregistry__", {})
        uses = {
            name: places if len(set(places.values())) > 1 else next(iter(places.values()))
            for name, places in loads.of_globals.items()
        }
        self.sources = real, uses
        self.replaceable_cells = set(function.__code__.co_freevars) - loads.kept_cells

    def __contains__(self, name: object) -> bool:
        return name in self.sources[0]

    def get(self, name: str, default: Any = None, /) -> Any:
        return self.sources[0].get(name, default)


def _is_left_alone(function: types.FunctionType) -> bool:
    """Whether it is one of Python's, NumPy's or our own, which are known in other ways.

    Their decorators' wrappers are rebound for what they wrap, and NumPy's private helpers for the
    public functions that are.
    """
    package = home_of(function).partition(".")[0]
    if package == "numpy":
        return not (function.__name__.startswith("_") or hasattr(function, "__wrapped__"))
    if package == "contextlib" and function.__code__.co_name == "inner":
        return False
    if package == "ufuncs":
        return not home_of(function).startswith("ufuncs._cli")
    return package in sys.stdlib_module_names


def rebind(function: types.FunctionType, is_listed: bool = False) -> lazy.Rebinding:
    if _is_left_alone(function) and not is_listed:
        return lazy.Rebinding(function, None)
    # mypy knows this attribute, but drops it from its cache.
    own_builtins = function.__builtins__  # type: ignore[attr-defined, unused-ignore]
    if type(function.__globals__) is not dict or own_builtins is not vars(builtins):
        return _rebind_inner(function)
    loads = loads_of(function.__code__)
    if loads.reason:
        return lazy.Rebinding(function, None, reason=loads.reason)
    code = with_calls_seen(function) if loads.has_unseen_calls and not is_listed else None
    if code is None and "shuffle" in function.__code__.co_names and loads.has_unseen_calls:
        # A generator's `shuffle` would take a stand-in for a list, and swap views of its rows.
        return lazy.Rebinding(function, None, reason="it may shuffle an array unseen")
    return _rebinding(function, code or function.__code__, loads_of(code) if code else loads)


def _rebind_inner(function: types.FunctionType) -> lazy.Rebinding:
    """A function that a rebound one has defined has its globals already."""
    if type(function.__globals__) is not _Globals:
        return lazy.Rebinding(function, None, reason="its globals or builtins are not Python's own")
    return lazy.Rebinding(function, function)


def _rebinding(function: types.FunctionType, code: types.CodeType, loads: Loads) -> lazy.Rebinding:
    closure, shared = [], []
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        uses = set(loads.of_cells[name].values())
        if uses and min(uses) >= Use.CALLED and name not in loads.kept_cells:
            closure.append(types.CellType(lazy.Path(cell, loads.attribute_reads[name])))
        else:
            closure.append(cell)
            shared.append(cell)
    copy = _like(function, _Globals(function, loads), closure)
    copy.__code__ = code
    attributes = [pair for pair in loads.attributes if function.__globals__.get(pair[0]) is not np]
    return lazy.Rebinding(function, copy, shared, loads.of_globals, attributes, loads.stores)


def _like(
    function: types.FunctionType, namespace: dict[str, Any], closure: list[types.CellType]
) -> types.FunctionType:
    copy = types.FunctionType(
        function.__code__, namespace, function.__name__, function.__defaults__, tuple(closure)
    )
    copy.__kwdefaults__, copy.__qualname__ = function.__kwdefaults__, function.__qualname__
    return copy


def with_stand_ins(
    function: types.FunctionType, stand_in_for: Callable[[Any, bool], Any]
) -> types.FunctionType:
    """A rebound function for one call, with stand-ins for the arrays in its defaults and closure.

    A new cell would miss an assignment to the old one. So the closure stays as it is if it holds
    anything that might run code, which might be a sibling that shares the cell.
    """
    namespace: Any = function.__globals__
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    contents = {name: lazy.content_of(cell) for name, cell in cells.items()}
    is_inert = all(map(lazy.is_inert, contents.values()))
    for name, value in contents.items():
        if isinstance(value, np.ndarray):
            is_replaced = is_inert and name in namespace.replaceable_cells
            value = stand_in_for(value, is_replaced)
            cells[name] = types.CellType(value) if is_replaced else cells[name]
    copy = _like(function, namespace, list(cells.values()))
    copy.__defaults__ = tuple([stand_in_for(x, True) for x in function.__defaults__ or ()])
    keywords = function.__kwdefaults__ or {}
    copy.__kwdefaults__ = {name: stand_in_for(x, True) for name, x in keywords.items()}
    return copy
