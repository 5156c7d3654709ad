"""Finds the exception of an element that the last plan rejects.

The script is lowered once more. Each program then also writes the number of its first failure to an
extra output, and that failure's details to others. The last program to run is the one that rejects.
"""

import builtins
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ufuncs._compose.chunks import LoadedPlan
from ufuncs._compose.lowering import floats, integers, numpys
from ufuncs._compose.lowering.plans import plan_of
from ufuncs._compose.lowering.scope import Failure, Scope
from ufuncs._compose.lowering.values import Bool, Float, Number
from ufuncs._compose.lowering.whole import lowered, stored_results
from ufuncs._compose.script import MAX_DETAILS, Detail, ErrorType, Script, Text
from ufuncs._engine.typing.graph import DType

TEXT_FUNCTIONS: dict[str, Callable[..., str]] = {
    **{function.__name__: function for function in (str, repr, ascii, format, hex, bin)},
    "join": lambda *parts: "".join(parts),
    "add": lambda a, b: a + b,
    "mod": lambda a, b: a % b,
    "format_string": str.format,
}
# A detail is its bits, and the position here of the way to read them.
_READERS: list[Callable[[int], object]] = [
    bool,
    int,
    lambda bits: bits - 2**64,
    lambda bits: np.array(bits, np.uint64).view(np.float64).item(),
]
_WORD = 8


class Diagnosis:
    def __init__(self, script: Script, loop: Sequence[DType], natural: Sequence[DType]) -> None:
        self._failures: list[Failure] = []
        self._first_report = len(loop)
        function = lowered(script, loop[: script.nin], explain=self._reports)
        results = stored_results(function, loop[script.nin :], natural)
        function.scope.cut()
        self._count = len(loop) + 1 + 2 * MAX_DETAILS
        self._plan = LoadedPlan(plan_of(function.scope, results, script.nin, self._count))

    def _reports(self, scope: Scope) -> list[tuple[int, int]]:
        words = [scope.constant("u8", 0)] * (1 + 2 * MAX_DETAILS)
        for condition, failure in reversed(scope.failures):
            self._failures.append(failure)
            own = [scope.constant("u8", len(self._failures))]
            own += [word for number in failure.details for word in _words(scope, number)]
            words[: len(own)] = map(scope.where, [condition] * len(own), own, words)
        return [(x, self._first_report + n) for n, x in enumerate(words) if scope.failures]

    def exception(self, inputs: list[bytearray]) -> BaseException | None:
        operands = inputs + [bytearray(_WORD) for _ in range(self._count - len(inputs))]
        self._plan.run_once(operands)
        number, *words = [int.from_bytes(x, sys.byteorder) for x in operands[self._first_report :]]
        if not number:
            return None
        failure = self._failures[number - 1]
        details = [
            _READERS[reader](bits) for reader, bits in zip(words[::2], words[1::2], strict=True)
        ]
        exception: BaseException = _class_of(failure.error)(*_filled(failure.args, details))
        if failure.place:
            exception.add_note(f"in a composed ufunc, at {failure.place}")
        return exception


def _words(scope: Scope, number: Number) -> tuple[int, int]:
    reader = bits = scope.constant("u8", 0)
    for condition, x in number:
        with scope.silent():
            x = numpys.unboxed(scope, x)
            if type(x) is Bool:
                own = scope.constant("u8", 0), scope.converted(x.node, "u8")
            elif type(x) is Float:
                own = scope.constant("u8", 3), scope.viewed(floats.node_of(scope, x), "u8")
            else:
                sign = scope.converted(integers.is_negative(scope, x), "u8")
                own = scope.by("add", sign, 1), integers.bits(scope, x)
        reader, bits = scope.where(condition, own[0], reader), scope.where(condition, own[1], bits)
    return reader, bits


def _filled(x: Any, details: list[object]) -> Any:
    if type(x) is Detail:
        return details[x.position]
    if type(x) is Text:
        return TEXT_FUNCTIONS[x.function](*_filled(x.args, details))
    return type(x)([_filled(item, details) for item in x]) if type(x) in (tuple, list) else x


def _class_of(error: ErrorType) -> Any:
    """No module is imported for a class that a pickle names."""
    found: Any = error.known or sys.modules.get(error.module)
    for name in () if error.known else error.name.split("."):
        found = getattr(found, name, None)
    base = vars(builtins)[error.base]
    return found if isinstance(found, type) and issubclass(found, base) else base
