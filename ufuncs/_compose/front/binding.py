"""Makes the frame for a call of a Python function."""

import inspect
import types
from typing import Any

from ufuncs._bytecode.routines import NULL, routine_of
from ufuncs._compose.front.states import Heap
from ufuncs._compose.front.values import Closure, Frame, refuse, throw


def frame_for(heap: Heap, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Frame:
    """Bind a call's arguments, as Python does."""
    if type(function) is types.FunctionType:
        defaults, cells = function.__defaults__ or (), function.__closure__ or ()
        function = Closure(
            function.__code__, function.__globals__, defaults, function.__kwdefaults__, cells
        )
    code = function.code
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        refuse("a coroutine")
    count, name = code.co_argcount, code.co_name
    names, others = code.co_varnames[: count + code.co_kwonlyargcount], {}
    extra = iter(code.co_varnames[len(names) :])
    bound = dict(zip(names[:count], args, strict=False))
    if code.co_flags & inspect.CO_VARARGS:
        bound[next(extra)] = args[count:]
    elif len(args) > count:
        throw(TypeError, f"{name}() takes {count} positional arguments, not {len(args)}")
    for keyword, x in keywords.items():
        if keyword not in names[code.co_posonlyargcount :]:
            others[keyword] = x
        elif bound.setdefault(keyword, NULL) is NULL:
            bound[keyword] = x
        else:
            throw(TypeError, f"{name}() got multiple values for argument {keyword!r}")
    if code.co_flags & inspect.CO_VARKEYWORDS:
        bound[next(extra)] = heap.own(others)
    elif others:
        throw(TypeError, f"{name}() got an unexpected keyword argument {next(iter(others))!r}")
    pairs = zip(reversed(names[:count]), reversed(function.defaults), strict=False)
    bound = {**dict(pairs), **(function.keyword_defaults or {}), **bound}
    for missing in [own for own in names if own not in bound]:
        throw(TypeError, f"{name}() is missing the argument {missing!r}")
    bound |= {f"free {own}": x for own, x in zip(code.co_freevars, function.cells, strict=True)}
    return Frame(code, routine_of(code), function.globals, bound)
