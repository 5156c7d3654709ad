"""The plans of one loop, from the quickest to the one that assumes nothing.

To check each step for overflow would cost more than the step. So a plan assumes that the integer
inputs are about as large as those seen so far, which it checks once, and bounds prove the rest.
"""

import threading
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ufuncs._compose.chunks import LoadedPlan
from ufuncs._compose.failures import Diagnosis
from ufuncs._compose.lowering.plans import needs_of, plan_of
from ufuncs._compose.lowering.scope import Assumptions, Context
from ufuncs._compose.lowering.whole import lowered, stored_results
from ufuncs._compose.runner import MAX_PLANS
from ufuncs._compose.script import Script
from ufuncs._engine.ir.types import RANGE, Bounds
from ufuncs._engine.typing.graph import DType

Rung: TypeAlias = tuple[Context, LoadedPlan]

_LIMITS = 2**30, 2**61  # the sum of two fits 32 bits, or 64
_FEWEST_BITS = 7


class Ladder:
    """`runner.pyx` asks for each plan when those before it have rejected some elements."""

    def __init__(
        self,
        script: Script,
        loop: Sequence[DType],
        natural: Sequence[DType],
        uniform: Sequence[int],
    ) -> None:
        self._script, self._loop, self._natural, self._uniform = script, loop, natural, uniform
        self._inputs = loop[: script.nin]
        # For elements that are independent, and for those that must go in order.
        self._rungs: tuple[list[Rung], ...] = [], []
        self._diagnosis: Diagnosis | None = None
        self._lock = threading.RLock()

    def plan(self, in_order: bool, number: int, samples: list[bytearray]) -> LoadedPlan | None:
        with self._lock:
            rungs = self._rungs[in_order]
            if number == len(rungs):
                if rungs and rungs[-1][0].assumptions is None:
                    return None
                rungs.append(self._cheapest(self._assumptions(rungs, samples), in_order))
            return rungs[number][1]

    def _assumptions(self, rungs: list[Rung], samples: list[bytearray]) -> Assumptions | None:
        """Each plan leaves more room than the last, so that few are made."""
        context = rungs[-1][0] if rungs else None
        last = context.assumptions if context else None
        values = map(np.frombuffer, samples, self._inputs)
        if not context or not last:
            return Assumptions(tuple([_range_for(x, (0, 0), 0) for x in values]), _LIMITS[0])
        pairs = zip(values, last.ranges, strict=True)
        ranges = tuple([own and _range_for(x, own, 2 ** len(rungs) - 1) for x, own in pairs])
        if len(rungs) == MAX_PLANS - 1:
            return None
        if ranges != last.ranges:
            return last._replace(ranges=ranges)
        if context.has_left_guards_out:
            return last._replace(is_quiet=False)
        may_grow = context.has_used_limit and last.limit < _LIMITS[1]
        return last._replace(limit=_LIMITS[1]) if may_grow else None

    def _cheapest(self, assumptions: Assumptions | None, in_order: bool) -> Rung:
        options = []
        for own in dict.fromkeys([None, assumptions]):
            function = lowered(self._script, self._inputs, assumptions=own)
            results = stored_results(function, self._loop[len(self._inputs) :], self._natural)
            (scope := function.scope).cut()
            options.append((needs_of(scope, results).cost(scope, not in_order), scope, results))
        _, scope, results = min(options, key=lambda option: option[0])
        uniform = () if in_order else self._uniform  # one at a time, it would be set up for each
        plan = plan_of(scope, results, len(self._inputs), len(self._loop), uniform)
        return scope.context, LoadedPlan(plan)

    def fail(self, inputs: list[bytearray]) -> None:
        self._diagnosis = self._diagnosis or Diagnosis(self._script, self._loop, self._natural)
        if exception := self._diagnosis.exception(inputs):
            raise exception


def _range_for(values: np.ndarray[Any, Any], least: Bounds, slack: int) -> Bounds | None:
    """From 0 or -2^n to 2^n - 1, round the values and `least`. None if the dtype says as much."""
    if values.dtype.kind not in "iu":
        return None
    low, high = min(int(values.min()), least[0]), max(int(values.max()), least[1])
    if (low, high) == least and slack:
        return least
    bits = max(max(~low, high).bit_length() + slack, _FEWEST_BITS)
    own = RANGE[values.dtype.str[1:]]
    bounds = max(-(1 << bits) * (low < 0), own[0]), min((1 << bits) - 1, own[1])
    return None if bounds == own else bounds
