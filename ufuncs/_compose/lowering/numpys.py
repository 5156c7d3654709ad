"""The rules for NumPy's functions and types, and for operators on its values.

Python's numbers come in as they would under `np.frompyfunc`: they take the type of NumPy's
operands, or else 64 bits. Beside an array they have the dtype that they would have on arrays.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ufuncs._compose import operations
from ufuncs._compose.lowering import cases, floats, integers, pythons
from ufuncs._compose.lowering.scope import Scope
from ufuncs._compose.lowering.values import (
    DOUBLE,
    INT64,
    SINGLE,
    TRUTH,
    UINT64,
    Bool,
    Float,
    Int,
    Origin,
    Typed,
    is_single_precision,
    natural_dtype,
)
from ufuncs._engine.ir.types import RANGE
from ufuncs._engine.typing import functions, ufuncs
from ufuncs._engine.typing.graph import DType, Value, type_of
from ufuncs._engine.typing.operands import cast_value, probe

_COMPARISONS = {operations.OPERATORS[op]: op for op in operations.COMPARISONS}


def unboxed(scope: Scope, x: Any, keeps_singles: bool = True) -> Any:
    """The Python number of the same value."""
    if type(x) is Float and not keeps_singles:
        return Float(scope.converted(x.node, "f8"))
    if type(x) is not Typed:
        return x
    if x.origin.literal is not None:
        return cases.of_constant(scope, x.origin.literal.item())
    if x.dtype.kind == "b":
        return Bool(x.node)
    if x.dtype.kind in "iu":
        return integers.of_node(scope, x.node, x.origin)
    dtype = SINGLE if keeps_singles and x.dtype.itemsize < 8 else DOUBLE
    return Float(cast_value(scope, Value(x.node, x.dtype), dtype).node, Origin(dtype))


def value_of(scope: Scope, x: Any, dtype: DType, wraps: bool = False) -> Value:
    """Cast a number. One of Python's integers must fit, unless it `wraps` as in `astype`."""
    if type(x) is Int and dtype.kind in "iu":
        if x.valid < 8 * dtype.itemsize or not wraps:
            x = integers.exact(scope, x)
        if not wraps:
            is_outside = integers.is_outside(scope, x, RANGE[type_of(dtype)])
            scope.fail(is_outside, OverflowError, f"Python integer out of bounds for {dtype}")
        return Value(scope.converted(x.node, type_of(dtype)), dtype, 1)
    if type(x) is Int:
        own = TRUTH if dtype.kind == "b" else SINGLE if dtype == SINGLE else DOUBLE
        node = pythons.truth(scope, x) if own is TRUTH else floats.node_of(scope, x, own.str[1:])
        return cast_value(scope, Value(node, own, 1), dtype)
    own = x.dtype if type(x) is Typed else np.dtype(scope.type_of(x.node))
    return cast_value(scope, Value(x.node, own, 1), dtype)


def _stand_in(scope: Scope, x: Any, as_array: bool) -> Any:
    """What NumPy is asked about in the place of an operand."""
    if x.origin.literal is not None:
        return x.origin.literal
    if type(x) is Typed or type(x) is Bool:
        return np.zeros(1, x.dtype if type(x) is Typed else TRUTH)
    if is_single_precision(x.origin) and type(x) is Float:
        return np.zeros(1, SINGLE)
    if as_array and x.origin.like is not None:
        return np.zeros(1, natural_dtype([x], scope.context.common))
    return 1 if type(x) is Int else 1.0


def _on_arrays(x: Any) -> Any:
    """The same, for the dtype that the call would give if the function were called on arrays."""
    if x.origin.literal is not None:
        return x.origin.literal
    if x.origin.like is None:
        return 1 if type(x) is Int else 1.0
    return np.zeros(1, x.origin.like)


class _Call:
    """`function` takes the operands by position, and makes NumPy's own call."""

    def __init__(self, scope: Scope, function: Callable[..., Any], operands: Sequence[Any]) -> None:
        self._scope, self._function, self.operands = scope, function, operands
        self.is_array = any(type(x) is Typed and x.is_array for x in operands)
        self.stand_ins = [_stand_in(scope, x, self.is_array) for x in operands]
        self.dtypes = self._dtypes(self.stand_ins)

    def _dtypes(self, stand_ins: list[Any]) -> list[DType]:
        with np.errstate(all="ignore"):
            results = self._function(*stand_ins)
        return [np.asarray(x).dtype for x in (results if type(results) is tuple else [results])]

    def operand(self, position: int, dtype: DType) -> Any:
        """As the engine's rules take it. `dtype` is that in which the call will read it."""
        x = self.operands[position]
        if x.origin.literal is not None:
            return x.origin.literal
        if type(x) is Typed or type(x) is Bool:
            dtype = x.dtype if type(x) is Typed else TRUTH
        elif dtype.kind not in "biuf":
            dtype = INT64 if type(x) is Int else DOUBLE
        return value_of(self._scope, x, dtype)

    def results(self, values: Sequence[Value], picks: bool = False) -> Any:
        """If the call `picks` one of its operands, the function's constants must fit a result."""
        on_arrays = [*map(_on_arrays, self.operands)]
        try:
            likes = self._dtypes([1 if picks and type(x) is int else x for x in on_arrays])
        except (TypeError, OverflowError, ValueError):
            likes = self.dtypes
        origins = [x.origin for x in self.operands if picks or x.origin.literal is None]
        own = frozenset[int]().union(*[origin.own for origin in origins])
        is_whole, made = any(origin.is_whole for origin in origins), []
        for value, like in zip(values, likes, strict=True):
            is_integer = value.dtype.kind in "iu" and like.kind != "b" and like != value.dtype
            is_held = np.can_cast(value.dtype, like) or like == self._scope.context.common == SINGLE
            is_float = value.dtype.kind == like.kind == "f" and is_held
            origin = (
                Origin(like, own, is_whole)
                if is_integer
                else Origin(like if is_float else value.dtype)
            )
            made.append(Typed(value.node, value.dtype, self.is_array, origin))
        return made[0] if len(made) == 1 else tuple(made)


def call_ufunc(
    scope: Scope,
    ufunc: np.ufunc,
    operands: Sequence[Any],
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Any:
    pairs = [pythons.as_int(scope, unboxed(scope, x)) for x in operands]
    if ufunc in _COMPARISONS and dtype is None and all(type(x) is Int for x in pairs):
        is_array = any(type(x) is Typed and x.is_array for x in operands)
        return Typed(
            pythons.compare(scope, _COMPARISONS[ufunc], *pairs), TRUTH, is_array, Origin(TRUTH)
        )
    call = _Call(scope, lambda *args: ufunc(*args, dtype=dtype, casting=casting), operands)
    loop = ufuncs.loop_of(ufunc, call.stand_ins, dtype)
    args = [call.operand(n, loop[n]) for n in range(ufunc.nin)]
    return call.results(ufuncs.call(scope, ufunc, args, dtype))


def apply_operator(scope: Scope, op: str, *operands: Any) -> Any:
    are_bools = all(type(unboxed(scope, x)) is Bool for x in operands)
    if are_bools and op in ("sub", "neg", "pos"):  # NumPy has none of these, so they count
        return pythons.operator(scope, op, *[unboxed(scope, x) for x in operands])
    if op != "pow" or operands[0].origin.literal is not None:
        return call_ufunc(scope, operations.OPERATORS[op], operands)
    call = _Call(scope, operator.pow, operands)
    base, exponent = [call.operand(n, call.dtypes[0]) for n in (0, 1)]
    return call.results([functions.power(scope, base, exponent)])


def _choice(scope: Scope, op: str, options: Any, *operands: Any) -> Any:
    """`np.where` or `np.select`."""
    count = len(operands) // 2
    if op == "numpy.select" and any(type(unboxed(scope, x)) is not Bool for x in operands[:count]):
        raise TypeError("the conditions of np.select must be bools")
    tests = [value_of(scope, x, TRUTH) for x in operands[:count]]

    def choose(*choices: Any) -> Any:
        if op == "numpy.where":
            return np.where([True], *choices)
        return np.select([[True]] * count, choices[:-1], choices[-1])

    call = _Call(scope, choose, operands[count:])
    *choices, last = [call.operand(n, call.dtypes[0]) for n in range(count + 1)]
    if op == "numpy.where":
        return call.results([functions.where(scope, *tests, *choices, last)], picks=True)
    return call.results([functions.select(scope, tests, choices, last)], picks=True)


def _clip(scope: Scope, op: str, options: Any, *operands: Any) -> Any:
    def spread(a: Any, *given: Any) -> list[Any]:
        rest = iter(given)
        return [a, *[next(rest) if is_given else None for is_given in options]]

    call = _Call(scope, lambda *args: np.clip(*spread(*args)), operands)
    args = [call.operand(n, call.dtypes[0]) for n in range(len(operands))]
    return call.results([functions.clip(scope, *spread(*args))])


def _round(scope: Scope, op: str, options: Any, x: Any) -> Any:
    call = _Call(scope, lambda a: np.round(a, *options), [x])
    return call.results([functions.round_(scope, call.operand(0, call.dtypes[0]), *options)])


def _full_like(scope: Scope, op: str, options: Any, x: Any, fill: Any) -> Any:
    call = _Call(scope, lambda a, b: np.full_like(a, np.ravel(b)[0], *options), [x, fill])
    return call.results([value_of(scope, fill, call.dtypes[0])], picks=True)


def _unravel_index(scope: Scope, op: str, options: Any, x: Any) -> Any:
    call = _Call(scope, lambda a: np.unravel_index(a * 0, *options), [x])
    index = integers.exact(scope, pythons.index(scope, unboxed(scope, x)))
    size = int(np.prod(options[0]))
    message = f"index is out of bounds for array with size {size}"
    scope.fail(integers.is_outside(scope, index, (0, size - 1)), ValueError, message)
    value = value_of(scope, index, np.dtype(np.intp), wraps=True)
    return call.results(functions.unravel_index(scope, value, *options))


def array_of(scope: Scope, x: Any) -> Value:
    """A number that is used as an array."""
    return value_of(
        scope, x, x.dtype if type(x) is Typed else natural_dtype([x], scope.context.common)
    )


def as_array(value: Value) -> Typed:
    return Typed(value.node, value.dtype, True, Origin(value.dtype))


def _astype(scope: Scope, op: str, options: Any, x: Any) -> Typed:
    return as_array(value_of(scope, x, options[0], wraps=True))


def _assigned(scope: Scope, op: str, options: Any, x: Any, mask: Any, scalar: Any) -> Any:
    if type(unboxed(scope, mask)) is not Bool:
        raise TypeError("x[index] = y takes only a mask; use np.where")
    target = array_of(scope, x)
    sample = probe(target, 1)
    sample[[True]] = scalar.origin.literal
    return as_array(
        functions.written(scope, target, scope.scalar(sample[0]), Value(mask.node, TRUTH))
    )


def _in_place(scope: Scope, op: str, options: Any, target: Any, x: Any) -> Any:
    if type(target) is not Typed or not target.is_array:
        return x
    value = array_of(scope, x)
    if not np.can_cast(value.dtype, target.dtype, "same_kind"):
        raise TypeError(f"an array of {target.dtype} cannot take {value.dtype} in place")
    return as_array(cast_value(scope, value, target.dtype))


def _scalar(scope: Scope, op: str, options: Any, x: Any) -> Typed:
    """NumPy's types truncate one of Python's floats to an integer, which must then fit."""
    [dtype] = options
    if type(x) is Float and dtype.kind in "iu":
        x = floats.to_int(scope, x.node)
    return Typed(value_of(scope, x, dtype).node, dtype, False, Origin(dtype))


def _of_ufunc(scope: Scope, op: str, options: Any, *operands: Any) -> Any:
    if (ufunc := operations.ufunc_named(op)) is None:
        raise TypeError(f"{op} is unknown with NumPy {np.__version__}")
    return call_ufunc(scope, ufunc, operands, *options)


_RULES: dict[str, Callable[..., Any]] = {
    **{"numpy.where": _choice, "numpy.select": _choice, "numpy.clip": _clip, "numpy.round": _round},
    **{"numpy.full_like": _full_like, "numpy.unravel_index": _unravel_index},
}
CASTS: dict[str, Callable[..., Any]] = {
    "numpy.astype": _astype,
    "numpy.assigned": _assigned,
    "in_place": _in_place,
    "numpy.view": lambda s, op, options, x: as_array(functions.view(s, array_of(s, x), *options)),
    "numpy.byteswap": lambda s, op, options, x: as_array(functions.byteswap(s, array_of(s, x))),
    "scalar": _scalar,
}


def call(scope: Scope, op: str, options: Any, *operands: Any) -> Any:
    """Where NumPy would take integers from uint64 inputs as int64, some might not fit.

    Those elements are computed as uint64, and an integer result is then one of Python's.
    """
    rule: Callable[..., Any] = _RULES.get(op) or _of_ufunc
    own = [x for x in operands if type(x) is Int and x.origin.literal is None]
    is_unsigned = any(x.origin.like is not None and x.origin.like == UINT64 for x in own)
    if not is_unsigned or any(type(x) is Typed and x.dtype.kind != "b" for x in operands):
        return rule(scope, op, options, *operands)
    is_large = scope.veiled(_any_large(scope, own))
    with scope.guarded(scope.negated(is_large)):
        signed = rule(scope, op, options, *operands)
    with scope.guarded(is_large):
        wide = [
            Typed(value_of(scope, x, UINT64).node, UINT64, False, x.origin) if x in own else x
            for x in operands
        ]
        try:
            unsigned = rule(scope, op, options, *wide)
        except (TypeError, OverflowError) as error:
            scope.fail(scope.guard, OverflowError, str(error))
            unsigned = signed

    def joined(a: Typed, b: Typed) -> Any:
        if a.dtype.kind in "iu" and b.dtype.kind in "iu":
            return integers.select(scope, is_large, unboxed(scope, b), unboxed(scope, a))._replace(
                origin=a.origin
            )
        return a._replace(node=scope.where(is_large, value_of(scope, b, a.dtype).node, a.node))

    return (
        tuple(map(joined, signed, unsigned)) if type(signed) is tuple else joined(signed, unsigned)
    )


def _any_large(scope: Scope, operands: list[Int]) -> int:
    most, found = integers.constant(scope, 2**63 - 1), 0
    for x in operands:
        found = scope.either(found, integers.less(scope, most, integers.exact(scope, x)))
    return found
