"""Compares a program before and after each pass, with the evaluator, on values at the edges."""

import functools
import itertools
import random

import numpy as np

import ufuncs
from support.arrays import EDGE_FLOATS
from support.engine import program_of
from support.evaluator import array, cast_singly, column_of, evaluate, to_bits
from support.running import as_ufunc
from support.values import edge_values
from ufuncs._engine import compiler
from ufuncs._engine.interpreter.code import Code
from ufuncs._engine.ir.types import RANGE

# An expression may also use x, y and z, its arguments, and a function for each type, as in i4(x).
NAMES = {"np": np, "ufuncs": ufuncs, "nan": np.nan, "inf": np.inf}
NAMES |= {name: getattr(np, name) for name in ("where", "minimum", "maximum", "clip")}
NAMES |= {
    t: lambda x, t=t: cast_singly(x, t) if type(x) is np.ndarray else x.astype(t)
    for t in (*RANGE, "f4", "f8")
}
NAMES["within"] = lambda x, low, high: np.minimum(np.maximum(x, low), high)


def _muted(function, *args):
    with np.errstate(all="ignore"):
        return function(*args)


NAMES["muted"] = _muted


def function_of(expression, dtypes):
    return eval(f"lambda {', '.join('xyz'[: len(dtypes.split())])}: ({expression})", NAMES)


@functools.cache
def _edges(type_):
    if type_[0] == "f":
        with np.errstate(all="ignore"):
            return column_of(np.array([*EDGE_FLOATS, 3e-44, -np.nan]).astype(type_))
    if type_[1] == "1":
        return list(range(256))
    # These lie just beside the middle between two float32 values.
    ties = [2**k + 2 ** (k - 24) + near for k in range(24, 64, 3) for near in (-1, 1)]
    return sorted({*to_bits([*edge_values(type_).tolist(), *ties, *(-n for n in ties)], type_)})


def _near_constants(program, type_):
    """Each constant's neighbours, and those of the multiples of the other constants beside it."""
    constants = {n.value for n in program.nodes if n.op == "constant" and n.type in RANGE}
    centres = constants | {c // d * d for c in constants for d in constants if d}
    return to_bits([centre + near for centre in centres for near in (-1, 0, 1)], type_)


def inputs_for(program, is_exhaustive):
    """All edges of each input, and all combinations of the most extreme. For bytes, all values."""
    if is_exhaustive:
        rows = itertools.product(range(256), repeat=len(program.inputs))
        return [list(column) for column in zip(*rows, strict=True)]
    columns = [
        _edges(t) + (_near_constants(program, t) if t[0] != "f" and t[1] != "1" else [])
        for t in program.inputs
    ]
    if len(columns) == 1:
        return columns
    extremes = [
        _edges(t) if t[0] == "f" else to_bits([*RANGE[t], -1, 0, 1], t) for t in program.inputs
    ]
    rng, count = random.Random(0), max(map(len, columns))
    return [
        [*combined, *column, *rng.choices(column, k=count - len(column))]
        if position == 0
        else [*combined, *rng.choices(column, k=count)]
        for position, (column, combined) in enumerate(
            zip(columns, zip(*itertools.product(*extremes), strict=True), strict=True)
        )
    ]


def _any_nan(columns, types):
    """A NaN may be any NaN."""
    return [
        column_of(np.where(np.isnan(array(column, t)), np.nan, array(column, t)))
        if t[0] == "f"
        else column
        for column, t in zip(columns, types, strict=True)
    ]


def _by_interpreter(schedule, arrays, types):
    return as_ufunc(Code(schedule), [x.dtype for x in arrays], types)(*arrays)


def _outcome(function, *args):
    errors = [0]
    with np.errstate(all="call", call=lambda kind, flags: errors.append(errors[-1] | flags)):
        results = function(*args)
    return [column_of(x) for x in (results if isinstance(results, tuple) else [results])], errors[
        -1
    ]


def check_program(program, last_pass="schedule", is_exhaustive=False, tables=(), function=None):
    """Asserts that every form up to `last_pass` has the values and errors of the typed program.

    Given the `function` that the program was made from, NumPy and the interpreter must agree too,
    which also tests the evaluator.
    """
    inputs, before = inputs_for(program, is_exhaustive), program
    types = [program.nodes[number].type for number in program.outputs]
    columns, errors = evaluate(program, inputs, tables)
    expected = _any_nan(columns, types), errors

    def compare(name, outcome):
        is_same = (_any_nan(outcome[0], types), outcome[1]) == expected
        assert is_same, f"{name} gives other results:\n{before}\n\n{form}"

    for name, form in compiler.each_form(program):
        if form != before:
            compare(name, evaluate(form, inputs, tables))
        if name == last_pass:
            break
        before = form
    if last_pass != "schedule":
        return
    compare("longhand", evaluate(form, inputs, tables, takes_shortcuts=False))
    if function:
        arrays = [array(x, type_) for x, type_ in zip(inputs, program.inputs, strict=True)]
        compare("the interpreter", _outcome(_by_interpreter, form, arrays, types))
        compare("NumPy", _outcome(function, *arrays))


def check(expression, dtypes, last_pass="schedule", is_exhaustive=False):
    """The same for an expression, whose arguments have these dtypes."""
    function = function_of(expression, dtypes)
    try:
        check_program(program_of(function, dtypes), last_pass, is_exhaustive, function=function)
    except Exception as error:
        error.add_note(f"in `{expression}` on {dtypes}")
        raise
