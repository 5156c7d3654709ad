"""Finds what a call comes down to."""

import functools
import types
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose.composed import definition_of
from ufuncs._compose.front import containers, library, models, nesting, numbers, objects, pure
from ufuncs._compose.front.tracer import Tracer
from ufuncs._compose.front.values import (
    UNHANDLED,
    Bound,
    Call,
    Closure,
    Generator,
    Intrinsic,
    Items,
    Record,
    TypeOf,
    by_rule,
    described,
    refuse,
    throw,
)


class Enter(NamedTuple):
    """The machine is to interpret this call."""

    function: Any
    args: tuple[Any, ...]
    keywords: dict[str, Any]


# What `routines` names by a string.
NAMED = {
    "is_sequence": containers.is_sequence,
    "joined": objects.joined,
    "matches": objects.matches,
    "leave": objects.leave,
    "match_class": models.match_class,
}
_RULES = numbers.RULES | containers.RULES | objects.RULES
_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType)
_KNOWN_BY_IDENTITY = (types.FunctionType, types.BuiltinFunctionType, np.ufunc, type(np.sum))
_CACHED = type(functools.cache(abs))
_IN_ERRSTATE = np.errstate()(abs).__code__  # type: ignore[attr-defined, unused-ignore]
_CURES = {
    "print": "take it out, since it would run only once",
    **dict.fromkeys(["copyto", "putmask", "choose"], "use np.where"),
    "isin": "use `in`",
}


def result_of(
    tracer: Tracer, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    """A value, another `Call`, an `Enter`, or the frame of a generator to resume."""
    kind = type(function)
    if kind is Intrinsic:
        if (result := by_rule(function.rule, tracer, args, keywords)) is UNHANDLED:
            refuse("a method with these arguments")
        return result
    if kind is Closure or (kind is types.FunctionType and _is_model(function)):
        return Enter(function, args, keywords)
    if (unwrapped := _unwrapped(function, args, keywords)) is not None:
        return unwrapped
    if kind in (*_KNOWN_BY_IDENTITY, *_METHODS) or isinstance(function, type):
        result = _of_known(tracer, function, args, keywords)
        if result is not UNHANDLED:
            return result
    if isinstance(function, type):
        return objects.instance(tracer, function, args, keywords)
    if kind is types.FunctionType and str(function.__module__).partition(".")[0] != "numpy":
        return Enter(function, args, keywords)
    if method := objects.python_method(function, "__call__"):
        return Call(method, (function, *args), keywords)
    if not callable(function):
        throw(TypeError, f"{described(function)} is not callable")
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", kind.__name__)
    if not pure.is_pure(function, (), {}):
        cure = "it is not known to give the same result each time; make that an input"
    else:
        cure = "it takes only constants here; `fuse` takes any function of arrays"
    refuse(f"a call of {name}", _CURES.get(name, cure))


def _is_model(function: types.FunctionType) -> bool:
    return function.__globals__.get("__package__") == __package__


def _of_known(tracer: Tracer, function: Any, args: tuple[Any, ...], keywords: Any) -> Any:
    if (rule := _RULES.get(function)) is not None:
        result = by_rule(rule, tracer, args, keywords)
        if result is not UNHANDLED:
            return result
    operands = (*args, *keywords.values())
    if pure.is_pure(function, args, keywords) and all(map(pure.is_plain, operands)):
        return containers.made_by(tracer, function, args, keywords)
    if (model := library.MODELS.get(function)) is not None:
        return Enter(model, args, keywords)
    if isinstance(function, np.ufunc):
        if definition_of(function):
            return nesting.call(tracer, function, args, keywords)
        return numbers.call_ufunc(tracer, function, args, keywords)
    if type(function) in _METHODS and args:
        result = containers.call_method(tracer, function, args, keywords)
        if result is not UNHANDLED:
            return result
    if any(isinstance(x, Generator | Items) for x in args) and pure.is_pure(function, args, {}):
        return Enter(models.with_lists, (function, args, keywords), {})
    return UNHANDLED


def _unwrapped(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Call | None:
    """The call that a bound method or a wrapper would make."""
    kind = type(function)
    if kind is Bound:
        return Call(
            function.function, (*function.args, *args), (function.keywords or {}) | keywords
        )
    if kind is functools.partial:
        return Call(function.func, (*function.args, *args), function.keywords | keywords)
    if kind is TypeOf:
        return Call(models.converted_like, (function.number, *args), keywords)
    if isinstance(function, Record):
        return None
    if kind is types.MethodType:
        return Call(function.__func__, (function.__self__, *args), keywords)
    if kind in (_CACHED, staticmethod):
        return Call(function.__wrapped__, args, keywords)
    if kind is np.vectorize and not function.otypes and not function.signature:
        return Call(function.pyfunc, args, keywords)
    if kind is types.FunctionType and function.__code__ is _IN_ERRSTATE:
        errstate = function.__closure__[function.__code__.co_freevars.index("self")].cell_contents
        names = ("all", "divide", "over", "under", "invalid")
        modes = {name: getattr(errstate, f"_{name}") for name in names}
        return Call(models.in_errstate, (modes, function.__wrapped__, args, keywords))
    if kind in (types.BuiltinFunctionType, types.MethodWrapperType):
        owner = function.__self__
        if owner is not None and not isinstance(owner, types.ModuleType | type):
            method = getattr(type(owner), function.__name__, None)
            return Call(method, (owner, *args), keywords) if type(method) in _METHODS else None
    return None
