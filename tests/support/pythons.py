"""Compares a composed ufunc with its function, which Python runs on each element."""

import ast
import itertools
import math
import warnings

import numpy as np
import pytest

from support.random_functions import NAMES
from ufuncs import compose

_NUMPYS_VALUE = (
    "division",
    "modulo",
    "domain",
    "range error",
    "out of range'",
    "expected a",
    "zero",
)


def same(a, b):
    """Equal as numbers, with the sign of a float's zero, and with any NaN like any other."""
    if a != a or b != b:
        return a != a and b != b
    are_floats = isinstance(a, float) and isinstance(b, float)
    return a == b and (not are_floats or math.copysign(1, a) == math.copysign(1, b))


def check(function, *arrays, **options):
    """All values must be Python's, to the bit. Returns the results."""
    arrays = np.broadcast_arrays(*map(np.asarray, arrays))
    results = compose(function, len(arrays))(*arrays, **options)
    columns = [x.ravel().tolist() for x in (results if type(results) is tuple else [results])]
    rows = zip(*[x.ravel().tolist() for x in arrays], strict=True)
    for row, ours in zip(rows, zip(*columns, strict=True), strict=True):
        theirs = function(*row)
        theirs = theirs if isinstance(theirs, tuple | list) else [theirs]
        assert all(map(same, ours, theirs)), (row, ours, theirs)
    return results


class _Watching(ast.NodeTransformer):
    def visit(self, node):
        node = self.generic_visit(node)
        if isinstance(node, ast.BinOp | ast.Call | ast.UnaryOp):
            return ast.Call(ast.Name("watch", ast.Load()), [node], [])
        if isinstance(node, ast.AugAssign):
            return [node, ast.parse(f"watch({node.target.id})").body[0]]
        return node


class _TooLong(BaseException):
    pass


def _outcomes(function, rows):
    """For each row: what Python gives or raises, and whether it met an integer past 64 bits."""
    sizes = []

    def watch(x):
        if isinstance(x, int):
            sizes.append(x.bit_length())
            if sizes[-1] > 4000:
                raise _TooLong
        return x

    def watched_sum(items):
        list(map(watch, itertools.accumulate(items)))
        return sum(items)

    names = NAMES | {"watch": watch, "sum": watched_sum}
    tree = ast.fix_missing_locations(_Watching().visit(ast.parse(function.__doc__)))
    exec(compile(tree, "watched", "exec"), names)
    for row in rows:
        sizes[:] = [0]
        try:
            outcome = names["function"](*row)
        except _TooLong:
            continue
        except Exception as error:
            outcome = error
        yield row, outcome, max(sizes) > 64


def _fits(x, dtype):
    if dtype.kind == "f":
        return isinstance(x, float) or int(dtype.type(x)) == x
    return dtype.kind == "b" or np.iinfo(dtype).min <= x <= np.iinfo(dtype).max


def check_generated(function, arrays, most_alone=12):
    """Returns how many elements it compared. Those that may raise are each called alone."""
    outcomes = list(_outcomes(function, zip(*[x.tolist() for x in arrays], strict=True)))
    if all(isinstance(outcome, Exception) for _, outcome, _ in outcomes):
        return 0  # a function that can only raise may be refused
    ufunc, dtypes = compose(function), [x.dtype for x in arrays]
    wanted = [x.dtype for x in ufunc(*[x[:0] for x in arrays])]
    together, alone = [], []
    for row, outcome, is_large in outcomes:
        if isinstance(outcome, Exception):
            has_numpys_value = isinstance(outcome, ArithmeticError | ValueError) and any(
                word in repr(outcome) for word in _NUMPYS_VALUE
            )
            if not has_numpys_value and not is_large:
                alone.append((row, outcome, False))
        elif is_large:
            alone.append((row, outcome, True))
        elif all(map(_fits, outcome, wanted)):
            together.append((row, outcome))
        else:
            alone.append((row, OverflowError(), False))

    def call(rows):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            results = ufunc(*map(np.array, zip(*rows, strict=True), dtypes))
        return zip(*[x.tolist() for x in results], strict=True)

    # The small ones go first, so that plans which assume ranges are tried too.
    together.sort(key=lambda pair: max(abs(x) if x == x else math.inf for x in pair[0]))
    for count in {min(n, len(together)) for n in (8, len(together) // 2, len(together))} - {0}:
        for (row, theirs), ours in zip(
            together, call([x for x, _ in together[:count]]), strict=False
        ):
            assert all(map(same, ours, theirs)), f"{function.__doc__}\n{row}: {ours} != {theirs}"
    for row, theirs, may_overflow in alone[:: len(alone) // most_alone + 1]:
        message = f"{function.__doc__}\n{row}: {theirs!r}"
        try:
            [ours] = call([row])
        except Exception as error:
            is_limit = may_overflow and type(error) is OverflowError
            assert is_limit or type(error) is type(theirs), f"{message} != {error!r}"  # noqa: PT017
            if type(error) in (KeyError, NAMES["Stop"]):
                assert repr(error) == repr(theirs), message  # noqa: PT017
        else:
            if isinstance(theirs, Exception):
                pytest.fail(f"{message} != {ours}")
            assert all(map(same, ours, theirs)), f"{message} != {ours}"
    return len(together) + len(alone)
