"""Tells whether two numbers are one object, which Python's containers take for equal.

That matters only for a NaN, as in `values.index(max(values))`. Each object gets an integer label,
and wherever the script chooses between two numbers, a twin step chooses between their labels.
"""

import math
from typing import Any

from ufuncs._compose.front.tracer import Tracer, constant_of
from ufuncs._compose.front.values import Number, intrinsic
from ufuncs._compose.script import ErrorType, Operand, Ref, Step

# How each step hands an operand on: a choice gives one of two, and these give a float itself.
_HANDED_ON = {"select": slice(1, 3), "pos": slice(1), "float": slice(1)}


def _is_nan(x: Any) -> bool:
    return type(x) is not int and constant_of(x) is not None and math.isnan(x)


def _operand(x: Any) -> Operand:
    return x.ref if type(x) is Number else x


def _handed_on(tracer: Tracer, number: int) -> tuple[Operand, ...]:
    step = tracer.makers.get(number)
    return step.operands[_HANDED_ON[step.op]] if step and step.op in _HANDED_ON else ()


def _sources(tracer: Tracer, x: Any) -> set[int]:
    """The labels of all that x may be: a value's number, or a negative one for a constant NaN."""
    found, waiting = set[int](), [_operand(x)]
    while waiting:
        own = waiting.pop()
        if type(own) is Ref and own.number not in found:
            found.add(own.number)
            waiting += _handed_on(tracer, own.number)
        elif _is_nan(own):
            found.add(_label_of_constant(tracer, own))
    return found


def _label_of_constant(tracer: Tracer, x: Any) -> int:
    if not _is_nan(x):
        return -1  # never compared, since only NaNs are
    return tracer.nans.setdefault(id(x), (-2 - len(tracer.nans), x))[0]


def _label(tracer: Tracer, x: Any) -> Operand:
    labels = tracer.labels

    def of(own: Operand) -> Operand:
        if type(own) is Ref:
            return labels.get(own.number, own.number)
        return _label_of_constant(tracer, own)

    for number in sorted(_sources(tracer, x) - labels.keys()):
        match _handed_on(tracer, number):
            case a, b:
                test = tracer.makers[number].operands[0]
                labels[number] = tracer.logic("select", test, of(a), of(b))
            case (a,):
                test = tracer.logic("is_type", a, options=("float",))
                labels[number] = tracer.logic("select", test, of(a), number)
    return of(_operand(x))


def _hides(tracer: Tracer, own: set[int], others: set[int]) -> bool:
    """Whether a loop or a table, which keep no labels, may have passed one of the others on."""
    for number in own:
        if number in tracer.carried and any(x < number or x in tracer.carried for x in others):
            return True
        step = tracer.makers.get(number)
        if step and step.op == "item" and min(others, default=0) < 0:
            items = step.options[0].items
            if (items != items).any():
                return True
    return False


def _is_hidden(tracer: Tracer, a: set[int], b: set[int]) -> bool:
    return _hides(tracer, a, b) or _hides(tracer, b, a)


@intrinsic
def may_be_one(tracer: Tracer, a: Any, b: Any) -> bool:
    if Number not in (type(a), type(b)):
        return False  # the caller has compared the constants themselves
    sources = _sources(tracer, a), _sources(tracer, b)
    return bool(sources[0] & sources[1]) or _is_hidden(tracer, *sources)


@intrinsic
def have_one_label(tracer: Tracer, a: Any, b: Any) -> Any:
    labels = [_label(tracer, x) for x in (a, b)]
    return tracer.step("eq", *[Number(x) if type(x) is Ref else x for x in labels])


@intrinsic
def stop_if_unknown(tracer: Tracer, a: Any, b: Any) -> None:
    """For two NaNs whose labels differ. The function cannot catch the error."""
    if _is_hidden(tracer, _sources(tracer, a), _sources(tracer, b)):
        message = "compose cannot tell whether two NaNs are one object; test with math.isnan first"
        options = ErrorType.of(ValueError), (message,)
        tracer.append(Step("raise", (), (), tracer.guard(), tracer.place(), options))
