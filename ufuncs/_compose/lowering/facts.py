"""What a test says of the integers that it compares, for the steps that it guards."""

from typing import Any

from ufuncs._compose.lowering import integers
from ufuncs._compose.lowering.scope import FALSE
from ufuncs._compose.lowering.values import MOST, Bool, Facts, Int, Number
from ufuncs._compose.script import Operand, Ref


def _integer(number: Number) -> Int | None:
    x = number[0][1] if len(number) == 1 else None
    return x if type(x) is Int and x.lost == FALSE else None


def _ordered(lesser: tuple[Operand, Int], greater: tuple[Operand, Int], gap: int) -> Facts:
    bounds = (-MOST, greater[1].high - gap), (lesser[1].low + gap, MOST)
    pairs = zip((lesser[0], greater[0]), bounds, strict=True)
    return tuple([(x.number, own) for x, own in pairs if type(x) is Ref])


def of_comparison(op: str, operands: tuple[Operand, ...], numbers: list[Number], test: Any) -> Any:
    found = [
        (x, own) for x, number in zip(operands, numbers, strict=True) if (own := _integer(number))
    ]
    if len(found) < 2 or op in ("eq", "ne"):
        return test
    a, b = found if op[0] == "l" else found[::-1]
    gap = int(op[1] == "t")
    return test._replace(if_true=_ordered(a, b, gap), if_false=_ordered(b, a, 1 - gap))


def of_logic(op: str, numbers: list[Number], node: int) -> Bool:
    trues, falses = zip(*map(held_by, numbers), strict=True)
    if op == "not":
        return Bool(node, if_true=falses[0], if_false=trues[0])
    if op == "both":
        return Bool(node, if_true=tuple({*trues[0], *trues[1]}))
    return Bool(node, if_false=tuple({*falses[0], *falses[1]})) if op == "either" else Bool(node)


def held_by(test: Number) -> tuple[Facts, Facts]:
    """Where it is true, and where it is false."""
    x = test[0][1] if len(test) == 1 else None
    return (x.if_true, x.if_false) if type(x) is Bool else ((), ())


def narrowed(operand: Operand, number: Number, facts: Facts) -> Number:
    for own, bounds in facts if type(operand) is Ref else ():
        if own == operand.number and (x := _integer(number)):
            number = [(number[0][0], integers.within(x, bounds))]
    return number
