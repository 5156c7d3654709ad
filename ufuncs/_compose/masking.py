"""Calls on masked arrays. As `np.ma` does, they mask zero divisors and arguments outside a domain.

Elements that are masked already are not computed, since their values may be any.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ufuncs._compose.composed import definition_of
from ufuncs._compose.operations import FROM_LIBM, errors_of
from ufuncs._compose.script import Items, Loop, Operand, Ref, Script, Step, made_in

_WITH_A_DOMAIN = FROM_LIBM | {"math.sqrt", "truediv", "floordiv", "mod", "pow"}
_ERRORS = ("ZeroDivisionError", "ValueError")


def call(ufunc: np.ufunc, args: list[Any], options: dict[str, Any]) -> Callable[[], Any] | None:
    has_out = len(args) > ufunc.nin or options.get("out") is not None
    is_plain = all(
        isinstance(x, np.ndarray | np.generic | int | float | list | tuple) for x in args
    )
    if has_out or not is_plain or not options.keys() <= {"dtype", "out"}:
        return None
    return functools.partial(_masked_call, ufunc, args, options.get("dtype"))


def _masked_call(ufunc: np.ufunc, args: list[Any], dtype: Any) -> Any:
    inputs = [x.data if isinstance(x, np.ma.MaskedArray) else x for x in args]
    mask = np.zeros(np.broadcast_shapes(*map(np.shape, inputs)), bool)
    for x in args:
        mask |= np.ma.getmask(x)
    if (test := _domain_test(ufunc)) is not None:
        with np.errstate(all="ignore"):
            test(*inputs, where=~mask, out=mask)
    empty = ufunc(*[x if type(x) in (int, float) else np.ravel(x)[:0] for x in inputs], dtype=dtype)
    dtypes = [x.dtype for x in (empty if ufunc.nout > 1 else [empty])]
    outs = tuple([np.zeros(mask.shape, own) for own in dtypes])
    ufunc(*inputs, where=~mask, out=outs, dtype=dtype)
    first = next(x for x in args if isinstance(x, np.ma.MaskedArray))
    results: list[Any] = [first.__array_wrap__(x) if mask.ndim else np.ma.array(x) for x in outs]
    for result in results:
        result.mask = mask
    results = [x if mask.ndim or not mask else np.ma.masked for x in results]
    return tuple(results) if ufunc.nout > 1 else results[0]


def _domain_test(ufunc: np.ufunc) -> np.ufunc | None:
    """A ufunc that is true where the function meets such an error, and does not handle it."""
    definition = definition_of(ufunc)
    if definition.companion is None:
        script = definition.script
        numbers = itertools.count(max(made_in(script.items), default=script.nin) + 1)
        items, failed = _watched(script.items, False, numbers)
        if failed is False:
            return None
        labels, test = definition.labels._replace(identity=()), Script(script.nin, items, (failed,))
        test = test._replace(wraps=script.wraps)
        definition.companion = type(definition)(
            labels, test, type(definition.parameters)()
        ).make_ufunc()
    return definition.companion  # type: ignore[no-any-return]


def _watched(items: Items, failed: Operand, numbers: Iterator[int]) -> tuple[Items, Operand]:
    """An element that has failed takes no further step."""
    made = list[Step | Loop]()

    def logic(op: str, *operands: Operand) -> Ref:
        made.append(Step(op, operands, (result := next(numbers),), None, ""))
        return Ref(result)

    for item in items:
        if failed is not False and item.place:
            sound = logic("not", failed)
            item = item._replace(guard=logic("both", item.guard, sound) if item.guard else sound)
        if isinstance(item, Loop):
            body, inner = _watched(item.body, False, numbers)
            if inner is not False:
                stays, again = next(numbers), next(numbers)
                body += (Step("not", (inner,), (stays,), None, ""),)
                body += (Step("both", (item.again, Ref(stays)), (again,), None, ""),)
                item = item._replace(body=body, again=Ref(again))
            made.append(item)
            if inner is not False:
                failed = logic("either", failed, logic("both", item.guard or True, inner))
            continue
        possible = errors_of(item.op) if item.op in _WITH_A_DOMAIN else []
        errors = tuple([name for name in possible if name in _ERRORS and name not in item.caught])
        flags = tuple([next(numbers) for _ in errors])
        made.append(item._replace(results=item.results + flags, caught=item.caught + errors))
        for flag in flags:
            failed = logic("either", failed, Ref(flag))
    return tuple(made), failed
