"""The rules for operators and functions of numbers. Each takes the tracer first."""

import abc
import enum
import functools
import math
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._compose import operations
from ufuncs._compose.front import models, objects, pure
from ufuncs._compose.front.tracer import Tracer, constant_of, is_number
from ufuncs._compose.front.values import (
    CONSTANT_TYPES,
    UNHANDLED,
    Call,
    Deferred,
    Intrinsic,
    Number,
    Record,
    Row,
    Spoilt,
    TypeOf,
    by_rule,
    described,
    is_listed_row,
    refuse,
    throw,
)

RULES: dict[Any, Callable[..., Any]] = {}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_METHODS = {"bit_length": "bit_length", "bit_count": "bit_count", "item": "unboxed"}
_METHODS |= {"conjugate": "pos", "__abs__": "abs", "__index__": "index"}


def _varies(*args: object) -> bool:
    return any(type(x) is Number for x in args)


def _on_numbers(*functions: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register a rule for the calls in which some argument depends on the inputs."""

    def register(rule: Callable[..., Any]) -> Callable[..., Any]:
        def checked(tracer: Tracer, *args: Any, **keywords: Any) -> Any:
            if not _varies(*args, *keywords.values()):
                return UNHANDLED
            return by_rule(rule, tracer, args, keywords)

        RULES.update(dict.fromkeys(functions, checked))
        return rule

    return register


def constant(x: Any, what: str) -> Any:
    """Return x, if it is the same for all elements."""
    if not pure.is_plain(x):
        refuse(f"{described(x)} as {what}", "it must be a constant")
    return x


# Operators.


def _operator(name: str, function: Any, is_in_place: bool, tracer: Tracer, *args: Any) -> Any:
    first, last = args[0], args[-1]
    methods = _special_methods(name, is_in_place, args)
    if _varies(*args) and all(map(is_number, args)):
        if methods:
            refuse(f"the operator {name} of a subclass of int or float", "convert it first")
        result = tracer.step(name, *args)
        is_array = is_in_place and type(first) is Number and first.memory is not None
        return (
            _written(tracer, first, tracer.step("in_place", first, result)) if is_array else result
        )
    if methods:
        return Call(models.first_implemented, (name, methods, args))
    if not is_in_place and any(map(is_listed_row, args)):
        return Call(models.with_rows_read, (function, args))
    if name in operations.COMPARISONS:
        if (result := _compare_others(tracer, name, first, last)) is not UNHANDLED:
            return result
    elif type(first) in (str, Deferred) and name in ("add", "mod") and not pure.is_plain(args):
        return objects.deferred(name, *args)
    if is_in_place and not (pure.is_value(first) or isinstance(first, tuple | frozenset)):
        objects.check_owned(tracer, first)
    is_joining = name == "add" and type(first) is type(last) and type(first) in (list, tuple)
    is_repeating = name == "mul" and {type(first), type(last)} in ({list, int}, {tuple, int})
    if is_in_place and name == "add" and type(first) is list and not is_joining:
        return Call(models.extended, args)
    if not (is_joining or is_repeating or all(map(pure.is_plain, args)) or _are_types(args)):
        has_array = any(isinstance(x, np.ndarray | Row) for x in args)
        cure = "look up single items, or use `fuse`" * has_array
        refuse(f"the operator {name} on {' and '.join(map(described, args))}", cure)
    result = pure.attempt(function, *args)
    return tracer.heap.own(result) if type(result) in (list, set, dict, np.ndarray) else result


def _are_types(args: tuple[Any, ...]) -> bool:
    return all(isinstance(x, type | types.UnionType | None) for x in args)


def _special_methods(name: str, is_in_place: bool, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """The user's own methods for an operator, in the order of trial, with their arguments."""
    tried = [(args, f"i{name}")] * is_in_place + [(args, name)]
    if len(args) == 2:
        tried.append((args[::-1], _MIRRORED.get(name, f"r{name}")))
    found = [(objects.python_method(own[0], f"__{method}__"), own) for own, method in tried]
    return tuple([pair for pair in found if pair[0]])


def _compare_others(tracer: Tracer, name: str, a: Any, b: Any) -> Any:
    if isinstance(a, tuple | list) and isinstance(b, tuple if isinstance(a, tuple) else list):
        return UNHANDLED if pure.is_plain((a, b)) else Call(models.compare_items, (name, a, b))
    if name not in ("eq", "ne") or (pure.is_plain(a) and pure.is_plain(b)):
        return UNHANDLED
    if name == "ne" and objects.python_method(a, "__eq__"):
        return Call(models.are_unequal, (a, b))
    if TypeOf in (type(a), type(b)):
        same = _is(tracer, a, b)
        return same if name == "eq" else _not(tracer, same)
    # These are equal to nothing but their like.
    kinds: list[Any] = [type(x) for x in (a, b)]
    are_apart = Number in kinds and {*kinds} & {str, bytes, tuple, list, type(None)}
    if are_apart or all(k.__eq__ is object.__eq__ and not issubclass(k, Record) for k in kinds):
        return (a is b) == (name == "eq")
    return UNHANDLED


for _name in (*operations.OPERATORS, "matmul"):
    for _prefix in ("", "i"):
        if _function := vars(operator).get(f"__{_prefix}{_name}__"):
            RULES[_function] = functools.partial(_operator, _name, _function, bool(_prefix))
RULES[abs] = RULES[operator.abs]


def _written(tracer: Tracer, target: Number, new: Number, is_seen: bool = False) -> Number:
    """After a write, the array's views are spoilt. So are its other names, unless it `is_seen`.

    Those would see ``x += 1`` if x is an array, and would not if it is a scalar.
    """
    memory = new.memory = target.memory or new.memory

    def updated(x: Any) -> Any:
        if x is target and is_seen:
            return new
        return Spoilt() if memory and type(x) is Number and x.memory is memory else x

    tracer.replace(updated)
    return new


def assign_by_mask(tracer: Tracer, target: Number, mask: Any, value: Any) -> None:
    if type(mask) is not Number or constant_of(value) is None:
        refuse("x[index] = y, other than x[mask] = scalar", "use np.where")
    _written(tracer, target, tracer.step("numpy.assigned", target, mask, value), is_seen=True)


def _not(tracer: Tracer, x: Any) -> Any:
    if type(x) is Number and x.is_bool:
        return Number(tracer.logic("not", x.ref), is_bool=True)
    return not x if type(x) is bool else Call(models.is_false, (x,))


def _is(tracer: Tracer, a: Any, b: Any) -> Any:
    a, b = (b, a) if isinstance(b, Number | TypeOf) else (a, b)
    if type(a) is TypeOf and type(b) is TypeOf:
        return Call(models.have_one_type, (a.number, b.number))
    if type(a) is TypeOf:
        return _has_type(tracer, a.number, lambda kind: kind is b)
    if type(a) is Number and type(b) in (bool, np.bool):
        return Call(models.is_the_bool, (a, type(b), bool(b)))
    are_rows = Row in (type(a), type(b)) and all(isinstance(x, Row | tuple | list) for x in (a, b))
    if a is not b and (are_rows or (type(a) is Number and is_number(b))):
        refuse(f"`is` on {'rows of a table' if are_rows else 'numbers'}", "use ==")
    return a is b


def _has_type(tracer: Tracer, x: Number, test: Callable[[type], bool]) -> Any:
    names = tuple(sorted({_name_of_type(kind) for kind in CONSTANT_TYPES if test(kind)}))
    if all(map(test, CONSTANT_TYPES)) or not names:
        return bool(names)
    return tracer.step("is_type", x, options=names)


def _name_of_type(kind: type) -> str:
    return np.dtype(kind).str[1:] if issubclass(kind, np.generic) else kind.__name__


def _check_classes(classes: Any) -> None:
    """Any other metaclass might run code of its own."""
    pending = [classes]
    for kind in pending:
        if isinstance(kind, tuple):
            pending += kind
        elif type(kind) not in (type, abc.ABCMeta, enum.EnumMeta, types.UnionType):
            refuse(f"{described(kind)} in place of a class")


def _issubclass(tracer: Tracer, kind: Any, classes: Any) -> Any:
    if type(kind) is TypeOf:
        return _isinstance(tracer, kind.number, classes)
    _check_classes((kind, classes))
    return pure.attempt(issubclass, kind, classes)


def _isinstance(tracer: Tracer, x: Any, classes: Any) -> Any:
    _check_classes(classes)
    if type(x) is Number:
        return _has_type(tracer, x, lambda kind: issubclass(kind, classes))
    return issubclass(objects.type_of(x), classes)


RULES |= {operator.not_: _not, operator.is_: _is, isinstance: _isinstance, issubclass: _issubclass}
RULES[operator.is_not] = lambda tracer, a, b: Call(models.is_not, (a, b))
RULES[type] = lambda tracer, x: TypeOf(x) if type(x) is Number else objects.type_of(x)


# Python's functions.


def _step_for(op: str, least: int, most: int, count: int = 1) -> Callable[..., Any]:
    def rule(tracer: Tracer, *args: Any, **keywords: Any) -> Any:
        if keywords or not least <= len(args) <= most:
            return UNHANDLED
        return tracer.step(op, *args, count=count)

    return rule


_COUNTS = dict.fromkeys(
    ["atan2", "pow", "fmod", "remainder", "nextafter", "fmax", "fmin", "ldexp", "copysign"], 2
)
_COUNTS |= {"comb": 2, "perm": 2, "fma": 3}
for _op in (
    *(operations.FLOAT_FUNCTIONS - {"math.fsum"}),
    *(operations.FLOAT_TESTS | operations.ROUNDINGS | operations.ON_INTEGERS),
):
    if _op.startswith("math.") and hasattr(math, _name := _op.removeprefix("math.")):
        _least, _most = (1, 4) if _name == "hypot" else (_COUNTS.get(_name, 1),) * 2
        _rule = _step_for(_op, _least, _most, 1 + (_name in ("modf", "frexp")))
        _on_numbers(getattr(math, _name))(_rule)
_on_numbers(int)(_step_for("int", 1, 1))
_on_numbers(float)(_step_for("float", 1, 1))
_on_numbers(operator.index)(_step_for("index", 1, 1))
_on_numbers(int.bit_length)(_step_for("bit_length", 1, 1))
_on_numbers(int.bit_count)(_step_for("bit_count", 1, 1))
_on_numbers(np.isscalar)(lambda tracer, x: True)
_on_numbers(np.ndim)(lambda tracer, x: 0)
_on_numbers(np.shape)(lambda tracer, x: ())
_on_numbers(np.size)(lambda tracer, x: 1)


@_on_numbers(round)
def _round(tracer: Tracer, number: Any, ndigits: Any = None) -> Any:
    return tracer.step("round", number, *[] if ndigits is None else [ndigits])


# NumPy's.


def _dtype(x: Any) -> np.dtype[Any]:
    is_class = isinstance(x, type) and issubclass(x, np.dtype)
    return pure.attempt(np.dtype, x.type if is_class else constant(x, "a dtype"))  # type: ignore[no-any-return]


def call_ufunc(tracer: Tracer, ufunc: np.ufunc, args: tuple[Any, ...], keywords: Any) -> Any:
    if (op := operations.name_of(ufunc)) is None:
        refuse(
            f"the ufunc {ufunc.__name__}", "it is not NumPy's or scipy.special's, or elementwise"
        )
    options = ufunc_options(ufunc, args, keywords)
    return tracer.step(op, *args, options=options, count=ufunc.nout)


def ufunc_options(ufunc: np.ufunc, args: tuple[Any, ...], keywords: Any) -> tuple[Any, str]:
    for keyword in (keywords.keys() - {"dtype", "casting"}) | {*["out"] * (len(args) > ufunc.nin)}:
        refuse(f"the keyword {keyword}= of {ufunc.__name__}", "use the value that it returns")
    if len(args) < ufunc.nin:
        throw(TypeError, f"{ufunc.__name__}() takes {ufunc.nin} arguments")
    dtype = None if keywords.get("dtype") is None else _dtype(keywords["dtype"])
    return dtype, constant(keywords.get("casting", "same_kind"), "casting=")


def _scalar(dtype: np.dtype[Any], tracer: Tracer, x: Any) -> Any:
    return tracer.step("scalar", x, options=(dtype,))


for _kind in CONSTANT_TYPES - {bool, int, float}:
    _on_numbers(_kind)(functools.partial(_scalar, np.dtype(_kind)))


@_on_numbers(np.where)
def _where(tracer: Tracer, condition: Any, *choices: Any) -> Any:
    if len(choices) != 2:
        refuse("np.where with one argument", "give it all three")
    return tracer.step("numpy.where", condition, *choices)


def _select(tracer: Tracer, condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    are_lists = all(type(x) in (list, tuple) for x in (condlist, choicelist))
    if not are_lists or len(condlist) != len(choicelist):
        return UNHANDLED
    operands = *condlist, *choicelist, default
    return tracer.step("numpy.select", *operands) if _varies(*operands) else UNHANDLED


@_on_numbers(np.clip)
def _clip(
    tracer: Tracer, a: Any, a_min: Any = None, a_max: Any = None, *out: Any, **more: Any
) -> Any:
    bounds = more.pop("min", a_min), more.pop("max", a_max)
    for keyword in [*more, *["out"] * len(out)]:
        refuse(f"the keyword {keyword}= of clip")
    given = [x for x in bounds if x is not None]
    return tracer.step("numpy.clip", a, *given, options=tuple([x is not None for x in bounds]))


@_on_numbers(np.round, np.around)
def _numpy_round(tracer: Tracer, a: Any, decimals: Any = 0) -> Any:
    digits = pure.attempt(operator.index, constant(decimals, "the digits of np.round"))
    return tracer.step("numpy.round", a, options=(digits,))


@_on_numbers(np.full_like)
def _full_like(tracer: Tracer, a: Any, fill_value: Any, dtype: Any = None, **more: Any) -> Any:
    if more.get("shape") is not None:
        refuse("the keyword shape= of a *_like function")
    own = None if dtype is None else _dtype(dtype)
    return tracer.step("numpy.full_like", a, fill_value, options=(own,))


def _filled(fill: int, tracer: Tracer, a: Any, dtype: Any = None, **more: Any) -> Any:
    return _full_like(tracer, a, fill, dtype, **more)


_on_numbers(np.zeros_like, np.empty_like)(functools.partial(_filled, 0))
_on_numbers(np.ones_like)(functools.partial(_filled, 1))


@_on_numbers(np.unravel_index)
def _unravel_index(tracer: Tracer, indices: Any, shape: Any, order: str = "C") -> Any:
    lengths = tuple(np.atleast_1d(constant(shape, "a shape")).tolist())
    if not lengths:
        refuse("np.unravel_index with an empty shape")
    options = lengths, constant(order, "order=")
    results = tracer.step("numpy.unravel_index", indices, options=options, count=len(lengths))
    return results if len(lengths) > 1 else (results,)


@_on_numbers(np.astype)
def _astype(tracer: Tracer, x: Any, dtype: Any, *, copy: bool = True) -> Any:
    return tracer.step("numpy.astype", x, options=(_dtype(dtype),))


@_on_numbers(np.copy)
def _copy(tracer: Tracer, a: Number, order: str = "K") -> Number:
    return Number(tracer.copy_of(a.ref), a.is_bool, a.memory and object())


def _view(tracer: Tracer, x: Number, dtype: Any) -> Any:
    view = tracer.step("numpy.view", x, options=(_dtype(dtype),))
    view.memory = x.memory = x.memory or object()
    return view


RULES[np.select] = _select
_ARRAY_METHODS = {"astype": _astype, "copy": _copy, "view": _view, "clip": _clip}
_ARRAY_METHODS |= {"round": _numpy_round, "byteswap": _step_for("numpy.byteswap", 1, 1)}


def attribute(tracer: Tracer, x: Number, name: str) -> Any:
    if name in ("real", "numerator"):
        return tracer.step("pos" if name == "real" else "index", x)
    if name in _METHODS or name in _ARRAY_METHODS:
        rule = _ARRAY_METHODS.get(name) or _step_for(_METHODS[name], 1, 1)
        return objects.bound(Intrinsic(rule), x)
    if name == "is_integer":
        return objects.bound(models.is_integer, x)
    if name == "__class__":
        return TypeOf(x)
    if not any(hasattr(kind, name) for kind in (int, float, np.ndarray)):
        throw(AttributeError, f"a number has no attribute {name!r}")
    refuse(f"the attribute {name} of a number", "`fuse` takes any function of arrays")


def _getattr(tracer: Tracer, x: Any, name: str, *default: Any) -> Any:
    if default:
        return Call(models.attribute_or, (x, name, *default))
    return attribute(tracer, x, name) if type(x) is Number else objects.attribute(tracer, x, name)


RULES[getattr] = _getattr
