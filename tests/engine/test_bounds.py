"""The bounds of each operation hold all its results, for intervals of bytes with every value."""

import itertools

import numpy as np
import pytest
from support.evaluator import array, evaluate

from ufuncs._engine.ir.typed import Builder, Node
from ufuncs._engine.ir.types import BOOL
from ufuncs._engine.passes.bounds import bounds_of
from ufuncs._operations import OPERATIONS

ENDS = {"i1": [-128, -5, -2, -1, 0, 1, 2, 7, 127], "u1": [0, 1, 2, 4, 7, 8, 128, 255]}
NAMES = [
    name
    for name, operation in OPERATIONS.items()
    if "i1" in operation.types
    and "internal" not in operation.facts
    and name not in ("divmod", "where")
]


def results_of(op, type_, result_type):
    """The table of all results, with the least operands first."""
    count, builder = OPERATIONS[op].nin, Builder()
    args = tuple(builder.add(Node("input", type_, position=n)) for n in range(count))
    program = builder.program([builder.add(Node(op, result_type, args))])
    in_order = (np.arange(256) + ENDS[type_][0]) % 256
    inputs = [grid.ravel().tolist() for grid in np.meshgrid(*[in_order] * count, indexing="ij")]
    return array(evaluate(program, inputs)[0][0], result_type).reshape([256] * count)


@pytest.mark.parametrize("type_", ENDS)
@pytest.mark.parametrize("op", NAMES)
def test_bounds_hold(op, type_):
    result_type = BOOL if "compares" in OPERATIONS[op].facts else type_
    table, least = results_of(op, type_, result_type), ENDS[type_][0]
    intervals = list(itertools.combinations_with_replacement(ENDS[type_], 2))
    for given in itertools.product(intervals, repeat=table.ndim):
        results = table[tuple(slice(low - least, high - least + 1) for low, high in given)]
        low, high = bounds_of(op, result_type, [Node("input", type_, bounds=b) for b in given])
        assert low <= int(results.min()) <= int(results.max()) <= high, given
        if result_type == BOOL:  # the rules for tests count on this
            assert (low, high) == (results.min(), results.max()), given
