"""The steps of a ufunc that was stored in format 1, in which every value is an array."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._compose import operations
from ufuncs._compose.lowering import numpys
from ufuncs._compose.lowering.scope import Scope
from ufuncs._compose.lowering.values import TRUTH, Bool, Typed, natural_dtype
from ufuncs._engine.typing.operands import cast_scalar


def _is_bool(x: Any) -> bool:
    return type(x) is Bool or (type(x) is Typed and x.dtype == TRUTH)


def _promoted(scope: Scope, op: str, options: Any, *operands: Any) -> tuple[Typed, ...]:
    """The inputs of one that another calls, in their common dtype or that of the option."""

    def promotable(x: Any) -> Any:
        if x.origin.literal is not None:
            return x.origin.literal
        return x.origin.like or natural_dtype([x], scope.context.common)

    dtype = np.result_type(*map(promotable, operands)) if options[0] is None else options[0]
    dtype = np.dtype(np.int8) if dtype == TRUTH else dtype.newbyteorder("=")
    return tuple([numpys.as_array(numpys.value_of(scope, x, dtype)) for x in operands])


def _counted(scope: Scope, op: str, options: Any, like: Typed, *operands: Any) -> Any:
    """A ufunc, for which bools alone count in the dtype of `like`."""
    dtype = like.dtype if all(map(_is_bool, operands)) else None
    return numpys.call_ufunc(scope, operations.ufunc_named(options[0]), operands, dtype)  # type: ignore[arg-type]


def _merged(scope: Scope, op: str, options: Any, like: Typed, *results: Any) -> tuple[Typed, ...]:
    """What all paths return, in one dtype. Where Python's numbers would decide, `like` joins."""
    is_a_test = len(results) > 1 and all(map(_is_bool, results))
    has_own = is_a_test or any(type(x) is Typed and not _is_bool(x) for x in results)
    kinds = [x.dtype if type(x) is Typed else x.origin.literal for x in results]
    dtype = np.result_type(*kinds, bool if has_own else like.dtype)
    values = [
        numpys.value_of(scope, x, dtype)
        if x.origin.literal is None
        else scope.scalar(cast_scalar(x.origin.literal, dtype))
        for x in results
    ]
    return tuple(map(numpys.as_array, values))


RULES: dict[str, Callable[..., Any]] = {
    "promoted": _promoted,
    "counted": _counted,
    "merged": _merged,
}
