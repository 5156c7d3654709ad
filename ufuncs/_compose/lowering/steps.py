"""Lowers one step, for each combination of its operands' types."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ufuncs._compose import operations
from ufuncs._compose.lowering import cases, facts, integers, numpys, pythons, wrapping
from ufuncs._compose.lowering.scope import FALSE, TRUE, Failure, Scope
from ufuncs._compose.lowering.values import (
    Bool,
    Float,
    Int,
    Number,
    Origin,
    Typed,
    is_single_precision,
)
from ufuncs._compose.script import Operand, Ref, Step, Table, TooLarge
from ufuncs._engine.typing.graph import Value
from ufuncs._engine.typing.refusal import Declined

Values: TypeAlias = dict[int, Number]

_MOST_COMBINATIONS = 256
_CONVERTING = operations.FLOAT_FUNCTIONS | operations.FLOAT_TESTS | operations.COMPARISONS
_CONVERTING |= {"float", "bool"}
_CONVERTING -= {"math.ldexp"}
_ARITHMETIC = frozenset(["add", "sub", "mul", "truediv", "floordiv", "mod"])
_TYPE_ERRORS = (TypeError, AttributeError, OverflowError, ValueError, IndexError)


def number_of(scope: Scope, values: Values, operand: Operand) -> Number:
    return (
        values[operand.number]
        if type(operand) is Ref
        else [(TRUE, cases.of_constant(scope, operand))]
    )


def test_of(scope: Scope, values: Values, operand: Operand) -> int:
    return TRUE if operand is None else cases.truth(scope, number_of(scope, values, operand))


def lower_step(scope: Scope, values: Values, step: Step) -> None:
    scope.place, scope.muted = step.place or scope.place, step.muted
    numbers = [number_of(scope, values, x) for x in step.operands]
    if step.op == "select":
        choices = map(facts.narrowed, step.operands[1:], numbers[1:], facts.held_by(numbers[0]))
        values[step.results[0]] = cases.select(scope, cases.truth(scope, numbers[0]), *choices)
        return
    if step.guard and (known := facts.held_by(values[step.guard.number])[0]):
        numbers = [
            facts.narrowed(*pair, known) for pair in zip(step.operands, numbers, strict=True)
        ]
    scope.caught = dict.fromkeys(step.caught, FALSE)
    count = len(step.results) - len(step.caught)
    with scope.guarded(test_of(scope, values, step.guard)):
        if step.op in operations.LOGIC:
            results = [[(TRUE, facts.of_logic(step.op, numbers, _logic(scope, step.op, numbers)))]]
        elif scope.guard == FALSE or not all(numbers):
            results = [Number() for _ in range(count)]
        elif step.op in ("raise", "returns"):
            results = []
            _end(scope, step, numbers)
        else:
            results = _for_each_type(scope, step, _fewer_cases(scope, step.op, numbers), count)
            if step.op in operations.COMPARISONS and len(results[0]) == 1:
                results = [
                    [(TRUE, facts.of_comparison(step.op, step.operands, numbers, results[0][0][1]))]
                ]
    flags = [[(TRUE, Bool(x if x == TRUE else scope.veiled(x)))] for x in scope.caught.values()]
    values.update(zip(step.results, results + flags, strict=True))
    scope.caught = {}


def _logic(scope: Scope, op: str, numbers: list[Number]) -> int:
    tests = [cases.truth(scope, x) for x in numbers]
    if op == "rare":
        if scope.context.assumptions:
            scope.assume(tests[0])
            return scope.veiled(FALSE) if tests[0] > TRUE else tests[0]
        return tests[0]
    rule: Any = {"not": scope.negated, "both": scope.both, "either": scope.either}[op]
    return rule(*tests)  # type: ignore[no-any-return]


def _end(scope: Scope, step: Step, numbers: list[Number]) -> None:
    if step.op == "returns":
        scope.context.returns[step.place] = None
        return
    for condition, x in itertools.chain(*numbers):
        if type(x) is Int:
            with scope.guarded(condition):
                integers.exact(scope, x)
    scope.report(TRUE, Failure(*step.options, step.place, tuple(numbers)))  # type: ignore[call-arg]


def _fewer_cases(scope: Scope, op: str, numbers: list[Number]) -> list[Number]:
    if all(len(x) == 1 for x in numbers):
        return numbers
    has_float = any(len(x) == 1 and type(x[0][1]) is Float for x in numbers)
    has_typed = any(type(x) is Typed for number in numbers for _, x in number)
    if not has_typed and (op in _CONVERTING or (has_float and op in _ARITHMETIC)):
        return [cases.as_one_float(scope, x) for x in numbers]
    return numbers


def _for_each_type(scope: Scope, step: Step, numbers: list[Number], count: int) -> list[Number]:
    if math.prod(map(len, numbers)) > _MOST_COMBINATIONS:
        raise TooLarge(f"too many operands may be of several types ({step.place}); use float()")
    results = [Number() for _ in range(count)]
    for combination in itertools.product(*numbers):
        condition = functools.reduce(scope.both, [own for own, _ in combination], TRUE)
        with scope.guarded(condition):
            made = _attempt(scope, step, operands := [x for _, x in combination])
        for number, x in zip(results, made if type(made) is tuple else [made], strict=False):
            is_by_type = step.op in ("is_type", "is_double") or (step.op, type(operands[0])) == (
                "bool",
                Bool,
            )
            if type(x) in (Bool, Typed) and not is_by_type:
                x = x._replace(node=scope.veiled(x.node))
            number.append((condition, x))
    return [cases.merged(scope, x) for x in results]


def _attempt(scope: Scope, step: Step, operands: list[Any]) -> Any:
    """Operands of the wrong type rule the dtypes out, unless only some elements get there."""
    try:
        return _apply(scope, step.op, step.options, operands)
    except TooLarge:
        raise
    except Declined:
        raise TypeError(f"compose cannot compile {step.op} of such types ({step.place})") from None
    except _TYPE_ERRORS as error:
        kind = next(x for x in _TYPE_ERRORS if isinstance(error, x))
        located = (OverflowError if kind is OverflowError else TypeError)(f"{error} ({step.place})")
        if scope.guard == TRUE and not scope.is_body and kind.__name__ not in scope.caught:
            raise located from None
        scope.context.type_error = scope.context.type_error or located
        scope.fail(TRUE, kind, str(error))
        return ()


def _apply(scope: Scope, op: str, options: tuple[Any, ...], operands: list[Any]) -> Any:
    if op in pythons.RULES:
        if not any(type(x) is Typed for x in operands):
            return pythons.RULES[op](scope, op, *operands)
        if op in operations.OPERATORS:
            return numpys.apply_operator(scope, op, *operands)
        if op == "round" and len(operands) == 2 and type(operands[0]) is Typed:
            if (digits := operands[1].origin.literal) is None:
                raise TypeError("the digits to which NumPy rounds must be a constant")
            return numpys.call(scope, "numpy.round", (digits,), operands[0])
        return pythons.RULES[op](scope, op, *[numpys.unboxed(scope, x) for x in operands])
    rule = _RULES.get(op) or numpys.CASTS.get(op) or wrapping.RULES.get(op) or numpys.call
    return rule(scope, op, options, *operands)


def _is_type(scope: Scope, op: str, names: tuple[str, ...], x: Any) -> Bool:
    name = x.dtype.str[1:] if type(x) is Typed else type(x).__name__.lower()
    return Bool(int(name in names))


def _position(scope: Scope, op: str, options: tuple[int, str], x: Any) -> Int:
    length, message = options
    index = integers.exact(scope, pythons.index(scope, numpys.unboxed(scope, x)))
    scope.fail(integers.is_outside(scope, index, (-length, length - 1)), IndexError, message)
    index = integers.within(index, (-length, length - 1))
    if index.low < 0:
        from_end = integers.add(scope, index, integers.constant(scope, length))
        index = integers.select(scope, integers.is_negative(scope, index), from_end, index)
    return integers.within(index, (0, max(length - 1, 0)))._replace(origin=Origin(is_whole=True))


def _item(scope: Scope, op: str, options: tuple[Table], position: Any) -> Any:
    [table] = options
    node = scope.item(table, pythons.as_int(scope, position).node)
    value = scope.decoded(Value(node, table.items.dtype))
    item = Typed(value.node, value.dtype, False, Origin(value.dtype))
    if not table.is_pythons:
        return item
    if value.dtype.kind not in "iu":
        return Float(node, Origin()) if value.dtype.kind == "f" else Bool(value.node)
    low, high = int(np.min(table.items)), int(np.max(table.items))
    return Int(node, low, high, origin=Origin(None, frozenset([low, high]), is_whole=True))


def _unboxed(scope: Scope, op: str, is_argument: tuple[bool, ...], x: Any) -> Any:
    """An argument of another composed ufunc keeps its dtype, and ``x.item()`` does not."""
    own = numpys.unboxed(scope, x, keeps_singles=bool(is_argument))
    is_released = not is_argument and type(x) is Typed and type(own) is Int
    return pythons.released(scope, own) if is_released else own


_RULES: dict[str, Callable[..., Any]] = {
    "is_type": _is_type,
    "is_double": lambda scope, op, options, x: Bool(
        int(type(x) is Float and not is_single_precision(x.origin))
    ),
    "position": _position,
    "item": _item,
    "unboxed": _unboxed,
}
