"""The instrumented copy of each function's code. It is kept for as long as the original lives."""

import dis
import inspect
import types
import weakref
from collections.abc import Callable, Mapping
from typing import TypeAlias

from ufuncs._bytecode import HookRequest, Treatment
from ufuncs._fuse.capture.allowed import INSTRUCTIONS
from ufuncs._tape.tape import Site

Hooks: TypeAlias = Mapping[Treatment, Callable[[str, HookRequest], Site]]

# Their frames are resumed by code that we do not see.
SUSPENDABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

# By the id of the original, since code objects from different files may be equal.
COPIES: dict[int, types.CodeType] = {}

_BACKWARD_JUMPS = {dis.opmap[name] for name in dis.opmap if "JUMP_BACKWARD" in name}
_IS_METHOD = getattr(inspect, "CO_METHOD", 0)
_RELAY = (lambda function, argument, _: function(argument)).__code__


def _counted(code: types.CodeType) -> types.CodeType:
    """Free-threaded Python leaves a function to the cycle collector, unless its code is nested."""
    return code.replace(co_flags=code.co_flags & ~_IS_METHOD | inspect.CO_NESTED)


def copier() -> Callable[[types.CodeType, Hooks], types.CodeType]:
    """The first call imports `bytecode`, which is no one function's cost."""
    from ufuncs._bytecode.rewriting import instrumented

    def make_copy(code: types.CodeType, hooks: Hooks) -> types.CodeType:
        copy = instrumented(code, INSTRUCTIONS, lambda x: hooks[x.treatment](code.co_filename, x))
        copy = _counted(copy)
        weakref.finalize(code, COPIES.pop, id(code), None).atexit = False
        return COPIES.setdefault(id(code), copy)

    return make_copy


def relay_at(site: Site, namespace: dict[str, object]) -> types.FunctionType:
    """It calls its first argument on its second, and any warning belongs to the site."""
    code = _RELAY.replace(co_filename=site.filename, co_firstlineno=site.lineno)
    return types.FunctionType(_counted(code), namespace)


def has_loop(code: types.CodeType) -> bool:
    return not _BACKWARD_JUMPS.isdisjoint(code.co_code[::2])


def is_instrumented(code: types.CodeType) -> bool:
    return any(isinstance(constant, Site) for constant in code.co_consts)
