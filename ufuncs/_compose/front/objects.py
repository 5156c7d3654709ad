"""The rules for attributes, instances, exceptions and their messages, and `np.errstate`."""

import abc
import collections
import enum
import functools
import types
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ufuncs._compose.front import models, pure
from ufuncs._compose.front.tracer import Tracer, constant_of, operand_of
from ufuncs._compose.front.values import (
    UNHANDLED,
    Bound,
    Call,
    Closure,
    Counter,
    Deferred,
    Errstate,
    Generator,
    Items,
    Number,
    Record,
    Row,
    Span,
    Thrown,
    described,
    intrinsic,
    refuse,
    throw,
)
from ufuncs._compose.script import Step
from ufuncs._engine.typing.graph import ERROR_BITS

RULES: dict[Any, Callable[..., Any]] = {}
_MISSING = object()
_METACLASSES = (type, abc.ABCMeta, enum.EnumMeta)
_FIELDS = (types.MemberDescriptorType, type(collections.namedtuple("Pair", "a").a))  # type: ignore[attr-defined]
_COMPILED_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType)
_TYPES_OF_RECORDS = {Closure: types.FunctionType, Bound: types.MethodType, Span: range}
_TYPES_OF_RECORDS |= dict.fromkeys([Generator, Items, Counter], types.GeneratorType)


def bound(function: Any, *args: Any) -> Bound:
    return Bound(function, args)


def type_of(x: Any) -> type:
    """The type that Python would see."""
    if type(x) is Row:
        return type(x.table[0])
    if type(x) is Thrown:
        return x.kind
    if isinstance(x, Record) and type(x) not in _TYPES_OF_RECORDS:
        refuse(described(x))
    return _TYPES_OF_RECORDS.get(type(x), type(x))


def refuse_change(what: str) -> NoReturn:
    refuse(f"a change to {what}", "it would be made once, and not for each element")


def check_owned(tracer: Tracer, x: object) -> None:
    if not tracer.heap.owns(x):
        refuse_change(f"{described(x)} that the function has not made itself, or has a view of")


def _in_class(kind: type, name: str) -> Any:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), _MISSING)


def python_method(x: object, name: str) -> Any:
    """A special method that is written in Python, and is not one of a listed type's. Or None."""
    if isinstance(x, Number | Record) or type(x) in _METACLASSES or isinstance(x, np.ndarray):
        return None
    method = _in_class(type(x), name)
    if type(method) is not types.FunctionType or method.__module__ in ("enum", "fractions"):
        return None
    return method


# Attributes.


def attribute(tracer: Tracer, x: Any, name: str) -> Any:
    if isinstance(x, Record):
        return _attribute_of_record(x, name)
    if isinstance(x, types.ModuleType | np.ufunc) or type(x) in _METACLASSES:
        return pure.attempt(getattr, x, name)
    if python_method(x, "__getattribute__") or isinstance(x, type):
        refuse(f"an attribute of {described(x)}")
    found, own = _in_class(type(x), name), getattr(x, "__dict__", {})
    if type(found) is property and not pure.is_value(x):
        return Call(found.fget, (x,))
    if name in own and not hasattr(type(found), "__set__"):
        return own[name]
    if type(found) is types.FunctionType or type(found) in _COMPILED_METHODS:
        return bound(found, x)
    if type(found) is functools.cached_property:
        return Call(found.func, (x,))
    if found is _MISSING and (fallback := python_method(x, "__getattr__")):
        return Call(fallback, (x, name))
    is_enums = isinstance(found, types.DynamicClassAttribute) and name in ("name", "value")
    is_data = not hasattr(type(found), "__get__") or name == "__class__" or is_enums
    if is_data or type(found) in (*_FIELDS, staticmethod, classmethod) or pure.is_plain(x):
        result = pure.attempt(getattr, x, name)
        if type(x) is np.ndarray and not pure.is_value(result) and type(result) is not tuple:
            tracer.heap.freeze(x)
        return result
    refuse(f"the attribute {name} of {described(x)}")


def _attribute_of_record(x: Any, name: str) -> Any:
    if isinstance(x, Span | Counter) and name in ("start", "stop", "step"):
        return getattr(x, name)
    if type(x) is Thrown and name == "args" and not x.sites and _is_built_in(x.kind):
        return x.args
    if type(x) is Errstate and name in ("__enter__", "__exit__"):
        return bound(_enter_errstate if name == "__enter__" else _leave_errstate, x)
    refuse(f"the attribute {name} of {described(x)}")


def _is_built_in(kind: type) -> bool:
    return kind.__module__ == "builtins"


def _setattr(tracer: Tracer, x: Any, name: str, value: Any) -> Any:
    if method := python_method(x, "__setattr__"):
        return Call(method, (x, name, value))
    return _set_field(tracer, x, name, value)


def _set_field(tracer: Tracer, x: Any, name: str, value: Any) -> Any:
    found = _in_class(type(x), name)
    if type(found) is property and found.fset:
        return Call(found.fset, (x, value))
    if type(x) is not Counter:
        check_owned(tracer, x)
    if hasattr(type(found), "__set__") and type(found) not in _FIELDS:
        refuse(f"an assignment to the attribute {name} of {described(x)}")
    return pure.attempt(object.__setattr__, x, name, value)


def instance(tracer: Tracer, kind: type, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """The result of calling a class."""
    if issubclass(kind, BaseException) and not keywords:
        return Thrown(kind, args)
    if isinstance(kind, enum.EnumMeta) and len(args) == 1 and pure.is_plain(args):
        return pure.attempt(kind, *args)
    is_in_python = all(base.__flags__ & _IS_HEAP_TYPE for base in kind.__mro__[:-1])
    new, init = _in_class(kind, "__new__"), _in_class(kind, "__init__")
    if pure.is_named_tuple(kind) and type(new) is staticmethod:
        return Call(new.__func__, (kind, *args), keywords)
    is_simple = type(kind) in (type, abc.ABCMeta) and _in_class(kind, "__del__") is _MISSING
    if not (is_in_python and is_simple and new is object.__new__):
        is_text = kind is str or not args
        refuse(f"a call of {kind.__qualname__}", "" if is_text else "it takes only constants here")
    made = tracer.heap.own(pure.attempt(object.__new__, kind))
    return (
        made if init is object.__init__ else Call(models.initialised, (init, made, args, keywords))
    )


_IS_HEAP_TYPE = 1 << 9
RULES |= {setattr: _setattr, object.__setattr__: _set_field}
RULES[functools.partial] = lambda tracer, function, /, *args, **keywords: Bound(
    function, args, tracer.heap.own(keywords)
)


# Exceptions.


def as_thrown(x: Any) -> Thrown:
    if type(x) is Thrown:
        return x
    if isinstance(x, type) and issubclass(x, BaseException):
        return Thrown(x, ())
    if isinstance(x, BaseException):
        return Thrown(type(x), x.args)
    throw(TypeError, "exceptions must derive from BaseException")


@intrinsic
def matches(tracer: Tracer, thrown: Thrown, classes: Any) -> bool:
    if is_taken := pure.attempt(issubclass, thrown.kind, classes):
        thrown.sites, thrown.is_incidental = frozenset(), False
    return bool(is_taken)


@intrinsic
def leave(tracer: Tracer, method: Any, thrown: Thrown) -> Call:
    """Call the `__exit__` of a `with` that an exception is leaving."""
    return Call(method, (thrown.kind, thrown, None))


def deferred(function: str, *args: Any) -> Deferred:
    return Deferred(function, args)


def _text(name: str) -> Callable[..., Any]:
    def rule(tracer: Tracer, x: Any, *rest: Any) -> Any:
        return UNHANDLED if pure.is_plain((x, *rest)) else deferred(name, x, *rest)

    return rule


RULES |= {function: _text(function.__name__) for function in (str, repr, ascii, format, hex, bin)}


@intrinsic
def joined(tracer: Tracer, *parts: Any) -> Any:
    return "".join(parts) if all(type(x) is str for x in parts) else deferred("join", *parts)


def mark_return(tracer: Tracer) -> None:
    """Make a tuple of plain numbers of what the function returns, and note its line."""
    state = tracer.state
    if type(state.value) is Row:
        return
    if state.value is None:
        state.value = Thrown(TypeError, ("it returns None, and not a number",), tracer.place())
        return
    items = list(state.value) if isinstance(state.value, tuple | list) else [state.value]
    tracer.append(
        Step("returns", tuple(map(operand_of, items)), (), tracer.guard(), tracer.place())
    )
    state.value = tuple([x if type(x) is Number else constant_of(x) for x in items])


# `np.errstate`.


def _errstate(tracer: Tracer, **modes: Any) -> Errstate:
    given = {name: mode for name, mode in modes.items() if mode is not None}
    every = dict.fromkeys(ERROR_BITS, given.pop("all")) if "all" in given else {}
    for name, mode in (every | given).items():
        if name not in ERROR_BITS or mode not in ("ignore", "warn"):
            refuse(f"np.errstate({name}={mode!r})", "put it round the ufunc's call")
    return Errstate(tuple((every | given).items()))


@intrinsic
def _enter_errstate(tracer: Tracer, errstate: Errstate) -> None:
    errstate.outer = tracer.state.muted
    for name, mode in errstate.modes:
        tracer.state.muted &= ~ERROR_BITS[name]
        tracer.state.muted |= ERROR_BITS[name] * (mode == "ignore")


@intrinsic
def _leave_errstate(tracer: Tracer, errstate: Errstate, *error: object) -> None:
    tracer.state.muted = errstate.outer


RULES[np.errstate] = _errstate
