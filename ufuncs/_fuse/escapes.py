"""Puts real arrays wherever stand-ins outlive their call, and tells when code has refused one."""

import collections
import contextlib
import dis
import gc
import itertools
import re
import types
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ufuncs._core import lazy
from ufuncs._fuse.array import LazyArray

_MOST_VISITED = 4096  # objects, before the garbage collector is asked
_ENDS = 64  # items at each end of a long list, where a function would have put a new one
_OPAQUE = (type, types.ModuleType, types.CodeType, types.FrameType, np.ndarray, np.generic)
_SCALARS = frozenset([int, float, bool, str, bytes, type(None)])


def parts_of(x: object) -> list[Any]:
    """What an object refers to, for the search for arrays that a function can reach."""
    if isinstance(x, types.FunctionType):
        return [*(x.__closure__ or ()), x.__defaults__, x.__kwdefaults__]
    return [] if isinstance(x, _OPAQUE) else gc.get_referents(x)[:_ENDS]


class _Restorer:
    def __init__(self, session: lazy.Session, originals: dict[int, Any]) -> None:
        self._session = session
        self._replacements = originals  # by the id of a copied list or dict, or a rebuilt tuple
        self._visited: dict[int, object] = {}
        self._pending: collections.deque[Any] = collections.deque()

    def replaced(self, x: Any) -> Any:
        """What should stand where `x` does. Anything mutable is visited later."""
        if type(x) in _SCALARS:
            return x
        if type(x) is LazyArray:
            return lazy.values_of(x) if lazy.belongs_to(x, self._session) else x
        holds_objects = type(x) is np.ndarray and x.dtype == object and x.flags.writeable
        if id(x) not in self._visited and (holds_objects or not isinstance(x, _OPAQUE)):
            self._visited[id(x)] = x
            if isinstance(x, tuple):
                self._rebuild(x)
            else:
                self._pending.append(x)
        return self._replacements.get(id(x), x)

    def _rebuild(self, old: tuple[Any, ...]) -> None:
        items = list(map(self.replaced, old))
        if any(new is not item for new, item in zip(items, old, strict=True)):
            with contextlib.suppress(TypeError):  # a class in C may forbid it
                new = self._replacements[id(old)] = tuple.__new__(type(old), items)
                getattr(new, "__dict__", {}).update(getattr(old, "__dict__", {}))

    def visit_all(self, while_any_is_left: bool) -> None:
        """Breadth first, since a stand-in is most often an attribute or item of a root."""
        for _ in range(_MOST_VISITED):
            if not self._pending or (while_any_is_left and self._is_done()):
                return
            self.mend(self._pending.popleft())

    def _is_done(self) -> bool:
        return not lazy.stand_ins_left(self._session)

    def forget_tuples(self) -> None:
        """Let go of those that were rebuilt, and so of their stand-ins."""
        for key in [key for key in self._replacements if type(self._visited.get(key)) is not list]:
            if isinstance(self._visited.get(key), tuple):
                del self._visited[key], self._replacements[key]

    def mend(self, x: Any, is_thorough: bool = False) -> None:
        if isinstance(x, dict):
            keys = list(x) if is_thorough else _ends(dict.keys(x))
            self._mend_items(x, dict, [key for key in keys if dict.__contains__(x, key)])
        elif isinstance(x, list | collections.deque):
            positions = range(len(x)) if is_thorough else _ends(range(len(x)))
            self._mend_items(x, list if isinstance(x, list) else collections.deque, positions)
        elif isinstance(x, np.ndarray):
            return self._mend_items(x.flat, np.flatiter, _ends(range(x.size)))
        elif isinstance(x, types.CellType):
            old = lazy.content_of(x)
            if (new := self.replaced(old)) is not old:
                x.cell_contents = new
        self._mend_attributes(x)

    def _mend_items(self, x: Any, kind: Any, keys: Iterable[Any]) -> None:
        """By the base class's methods, so that none of the user's code runs."""
        for key in keys:
            old = kind.__getitem__(x, key)
            if (new := self.replaced(old)) is not old:
                kind.__setitem__(x, key, new)

    def _mend_attributes(self, x: Any) -> None:
        if type(x) in (dict, list, types.CellType):
            return
        if isinstance(x, types.FunctionType | types.MethodType):
            for part in parts_of(x):
                self.replaced(part)
            if isinstance(x, types.FunctionType) and id(x.__defaults__) in self._replacements:
                x.__defaults__ = self.replaced(x.__defaults__)
            return
        with contextlib.suppress(AttributeError):
            self.replaced(object.__getattribute__(x, "__dict__"))
        for kind in type(x).__mro__:
            for slot in vars(kind).values():
                if isinstance(slot, types.MemberDescriptorType):
                    with contextlib.suppress(AttributeError):  # it is empty, or read-only
                        if (new := self.replaced(old := slot.__get__(x))) is not old:
                            slot.__set__(x, new)
        if isinstance(x, BaseException):
            x.args = self.replaced(x.args)

    def ask_the_collector(self) -> None:
        """Mend every holder that the garbage collector knows of. That takes milliseconds."""
        held: list[Any] = [x for x in gc.get_referrers(self._session) if type(x) is LazyArray]
        for _ in range(3):  # a tuple is replaced in its own holders
            holders = [x for x in gc.get_referrers(*held) if x is not held]
            held = [x for x in holders if isinstance(x, tuple)]
            for x in holders:
                if not isinstance(x, (tuple, *_OPAQUE)) and x is not self._visited:
                    self.mend(x, is_thorough=True)
            if not held:
                return


def _ends(items: Any) -> list[Any]:
    if len(items) <= 2 * _ENDS:
        return list(items)
    return [*itertools.islice(items, _ENDS), *itertools.islice(reversed(items), _ENDS)]


def restore(
    result: Any,
    containers: list[tuple[Any, Any, Any]],
    roots: Sequence[Any],
    session: lazy.Session,
    has_raised: bool,
) -> tuple[Any, bool]:
    """The result with real arrays in it, and whether a short search found all stand-ins.

    `containers` has each list or dict that the function got a copy of, that copy, and its items at
    first. It is emptied, since those are stand-ins too.
    """
    restorer = _Restorer(session, {id(copy): original for original, copy, _ in containers})
    copies = [_write_back(restorer, *containers.pop()) for _ in range(len(containers))]
    result = restorer.replaced(result)
    for root in roots:
        restorer.replaced(root)
    restorer.visit_all(while_any_is_left=not copies)
    restorer.forget_tuples()
    if has_raised or not lazy.stand_ins_left(session):
        return result, True  # the frames of a traceback keep theirs, which work as arrays
    restorer.ask_the_collector()
    return result, False


def _write_back(restorer: _Restorer, original: Any, copy: Any, at_first: Any) -> Any:
    def items_of(x: Any) -> list[int]:
        return list(map(id, itertools.chain(*x.items()) if isinstance(x, dict) else x))

    has_changed = items_of(copy) != items_of(at_first)
    restorer.mend(copy, is_thorough=True)
    if has_changed:
        original.clear()
        original.update(copy) if isinstance(copy, dict) else original.extend(copy)
    return copy


def is_refusal(error: BaseException) -> bool:
    """Whether an exception says that compiled code wanted an ndarray, and got a stand-in."""
    if not isinstance(error, Exception):
        return False
    message, last = str(error), error.__traceback__
    if LazyArray.__name__ in message:  # Python words its own errors on an ndarray's account so
        return not re.search("Array' object |unhashable|operand type", message)
    while last is not None and last.tb_next is not None:
        last = last.tb_next
    if last is None or (type(error).__module__ == "builtins" and type(error) is not TypeError):
        return False
    opcode = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]]
    return "RAISE" not in opcode and ("array" in message.lower() or "cv::" in message)
