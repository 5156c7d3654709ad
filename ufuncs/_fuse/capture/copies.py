"""The instrumented copy of each function's code. It is kept for as long as the original lives."""

import inspect
import types
import weakref
from collections.abc import Callable, Mapping

from ufuncs._bytecode import HookRequest, Treatment
from ufuncs._fuse.capture.allowed import INSTRUCTIONS
from ufuncs._tape.tape import Site

# Their frames are resumed by code that we do not see.
SUSPENDABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

# By the id of the original, since code objects from different files may be equal.
COPIES: dict[int, types.CodeType] = {}


def make_copy(
    code: types.CodeType, hooks: Mapping[Treatment, Callable[..., Site]]
) -> types.CodeType:
    from ufuncs._bytecode.rewriting import instrumented  # `bytecode` is slow to import

    def make_hook(request: HookRequest) -> Site:
        return hooks[request.treatment](code.co_filename, request.lineno, request.detail)

    copy = instrumented(code, INSTRUCTIONS, make_hook)
    weakref.finalize(code, COPIES.pop, id(code), None).atexit = False
    return COPIES.setdefault(id(code), copy)


def is_instrumented(code: types.CodeType) -> bool:
    return any(isinstance(constant, Site) for constant in code.co_consts)
