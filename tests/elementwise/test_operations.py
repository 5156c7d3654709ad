"""The list of operations: its facts are true, and all that should derive from it does."""

import numpy as np
import pytest
from support.compare import assert_identical, outcome
from support.values import INTEGER_DTYPES, edge_pairs, random_widths

import ufuncs
from ufuncs._cli.bench import cases
from ufuncs._elementwise import UFUNCS
from ufuncs._operations import OPERATIONS

LOOPED = [operation for operation in OPERATIONS.values() if "loops" in operation.facts]
WITH_TWINS = [operation for operation in OPERATIONS.values() if operation.twin]


@pytest.mark.parametrize("operation", LOOPED, ids=lambda operation: operation.name)
def test_an_operation_with_loops_is_public_and_benchmarked(operation):
    assert operation.public_name in ufuncs.__all__
    assert getattr(ufuncs, operation.public_name) is UFUNCS[operation]
    rows = [f"{case.group}: {case.name}" for case in cases.cases(False, [])]
    assert any(cases.TITLES[operation.name] in row for row in rows)


@pytest.mark.parametrize("operation", WITH_TWINS, ids=lambda operation: operation.name)
def test_facts_hold_for_numpys_ufunc(operation):
    twin, facts = operation.twin, operation.facts
    assert (operation.nin, operation.nout) == (twin.nin, twin.nout)
    assert operation.identity in (None, twin.identity)
    raised = []
    for dtype in filter(operation.takes, INTEGER_DTYPES):
        a, b = edge_pairs(dtype)
        c = random_widths(dtype, a.size)
        with np.errstate(all="call", call=lambda kind, errors: raised.append(errors)):
            result = twin(*(a, b)[: twin.nin])
        if "commutes" in facts:
            assert_identical(twin(b, a), result)
        if "associates" in facts:
            assert_identical(twin(result, c), twin(a, twin(b, c)))
        if "idempotent" in facts:
            assert_identical(twin(a, a), a)
        if "saturates" in facts:
            total = np.array(~operation.identity).astype(dtype)
            assert (twin(a, total) == total).all()
        if "signless" in facts:
            unsigned = [x.view(f"u{dtype.itemsize}") for x in (a, b)[: twin.nin]]
            assert twin(*unsigned).tobytes() == result.tobytes()
    assert np.bitwise_or.reduce([0, *raised]) == operation.errors


@pytest.mark.parametrize("operation", LOOPED, ids=lambda operation: operation.name)
@pytest.mark.parametrize("dtype", [*INTEGER_DTYPES, np.dtype(bool)], ids=str)
def test_reductions_follow_the_facts(target, eager_threads, operation, dtype):
    """One element at a time, at each place, stands out from a background that changes nothing."""
    if operation.twin is None or operation.nout > 1:
        refusal = outcome(np.divmod.reduce, np.ones(2)).error if operation.nout == 2 else ValueError
        assert outcome(UFUNCS[operation].reduce, np.ones(0, dtype)).error is refusal
        return
    for n in (13, 200, 1024, 5000):
        for position in (0, n // 2, n - 1):
            x = np.full(n, 1 if operation.identity is None else operation.identity).astype(dtype)
            x[position] = 0 if dtype.kind == "b" and x[0] else 15
            ours, theirs = outcome(UFUNCS[operation].reduce, x), outcome(operation.twin.reduce, x)
            assert_identical(*ours.results, *theirs.results)
