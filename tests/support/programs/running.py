"""Runs a program in a fresh world, and notes all that the promise of `fuse` covers."""

import collections
import contextvars
import functools
import gc
import itertools
import operator
import pathlib
import re
import sys
import traceback
import warnings
from typing import NamedTuple

import numpy as np

import ufuncs
from support.compare import kinds_of, with_one_nan
from support.fusing import order_of

FILENAME = "<program>"
WORLD = str(pathlib.Path(__file__).with_name("world.py"))

_NUMPY = np.__path__[0]
_WORLD_CODE = compile(pathlib.Path(WORLD).read_text(), WORLD, "exec")
_NAMES = {module.__name__: module for module in (functools, operator, warnings, ufuncs)}
_NAMES |= {"__name__": "program", "inf": np.inf, "nan": np.nan}
_NAMES["composed"] = ufuncs.compose(lambda a, b: a // b if b else a)


class Stage:
    """A world, with the program's function, passed through `fuse`, and its arguments."""

    def __init__(self, code, inputs, fuse=lambda function: function):
        self._inputs, self.names = inputs, dict(_NAMES)
        exec(code, self.names)
        exec(_WORLD_CODE, self.names)
        function = self.names["make"](None)
        self.function, [self._cell] = fuse(function), function.__closure__
        self.names["fused_helper"] = fuse(self.names["helper"])

    def reset(self, k=3):
        """Makes all anew but the function, which so keeps its plans."""
        names, arrays = self.names, self._inputs.fresh()
        self.arguments = None
        exec(_WORLD_CODE, names)
        arrays += [np.ones(3) for _ in range(10 - len(arrays))]
        names["G"], self._cell.cell_contents, *held, names["Model"].shared = arrays[3:]
        self.arguments = [*arrays[:3], self._inputs.table.copy(), k, names["Derived"](*held), []]
        return self

    def state(self):
        """All that outlives a call, but for the log."""
        names = self.names
        shared = [names[name] for name in ("G", "GAIN", "TABLE", "ROW")]
        return [self.arguments, shared, self._cell.cell_contents, names["Model"].shared]


class Run(NamedTuple):
    error: tuple | None  # its class and its text
    error_line: int | None
    result: object  # after an exception, the variables that its traceback shows
    state: object
    sharing: list
    log: list
    holds_lock: bool
    warning_kinds: set
    warnings: set  # each with its text and its place

    def differences(self, other, but=()):
        """The fields that differ, each with its first part that does."""
        return {
            field: _first_difference(mine, theirs)
            for field, mine, theirs in zip(self._fields, self, other, strict=True)
            if field not in but and mine != theirs
        }


def _first_difference(mine, theirs, path=""):
    if type(mine) is type(theirs) is list:
        for position, pair in enumerate(itertools.zip_longest(mine, theirs)):
            if pair[0] != pair[1]:
                return _first_difference(*pair, f"{path}[{position}]")
    return f"{path}\n    fused: {mine!r:.900}\n    plain: {theirs!r:.900}"


def run(stage, k=3, action="always", call=operator.call):
    """Has `call` call the function in a fresh world, with `action` as the filter of warnings."""
    enter = stage.reset(k).names["enter"]
    log, hook = stage.names["LOG"], sys.unraisablehook
    error = line = None
    sys.unraisablehook = lambda report: log.append(("unraisable", report.exc_type))
    gc.disable()  # the time of a collection differs, and with it that of the finalizers in cycles
    log.clear()  # of what the last run's finalizers have said since
    try:
        with warnings.catch_warnings(record=True, action=action) as caught:
            try:
                # An interrupt can leave an errstate open, so that gets a context of its own.
                result = contextvars.copy_context().run(
                    call, enter, stage.function, stage.arguments
                )
            except (Exception, KeyboardInterrupt) as exception:
                error = type(exception), str(exception)
                line, result = _innermost(exception.__traceback__)
                log.append("caught")
            log.append("ended")
        arrays = []
        return Run(
            error,
            line,
            _described(result, arrays),
            _described(stage.state(), arrays),
            _sharing(arrays),
            _described(log, []),
            stage.names["LOCK"]._is_owned(),
            kinds_of(caught),
            {(own.category, str(own.message), _place_of(own)) for own in caught},
        )
    finally:
        gc.enable()
        sys.unraisablehook = hook


def _place_of(warning):
    """None within NumPy's Python, since a rule warns from the line that called that."""
    return None if warning.filename.startswith(_NUMPY) else (warning.filename, warning.lineno)


def _innermost(trace):
    """The program's last line in a traceback, and the arrays that its frames have names for."""
    line, variables = None, {}  # by frame, since an early Python 3.11 may list one twice
    for frame, lineno in traceback.walk_tb(trace):
        if frame.f_code.co_filename == FILENAME:
            named = [item for item in frame.f_locals.items() if re.fullmatch(r"v\d+", item[0])]
            line = lineno
            variables[frame] = dict(sorted(named))
    return line, list(variables.values())


class _Array(NamedTuple):
    kind: type
    dtype: str
    shape: tuple
    order: list
    is_writeable: bool
    values: bytes

    def __repr__(self):
        return f"{self[:-1]} {np.frombuffer(self.values, self.dtype)[:60].tolist()}"


def _described(x, arrays):
    """As plain values that can be compared. `arrays` gets each array that is met."""
    if isinstance(x, np.ndarray | np.generic):
        arrays += [x] * isinstance(x, np.ndarray)
        if x.dtype.kind == "c":
            values = with_one_nan(np.stack([x.real, x.imag], -1))
        else:
            values = with_one_nan(x)
        return _Array(
            type(x), x.dtype.str, x.shape, order_of(x), x.flags.writeable, values.tobytes()
        )
    if isinstance(x, tuple | list):
        return [type(x).__name__, *[_described(item, arrays) for item in x]]
    if isinstance(x, dict):
        return _described(list(x.items()), arrays)
    if type(x).__name__ == "Slotted":
        return _described(x.array, arrays)
    if type(x).__module__ == _NAMES["__name__"]:
        return _described(vars(x), arrays)
    return repr(x)


def _sharing(arrays):
    """The pairs that overlap, and whether each is one object."""
    by_owner = collections.defaultdict(list)
    for position, x in enumerate(arrays):
        owner = x
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        by_owner[id(owner)].append((position, x))
    return sorted(
        (i, j, a is b)
        for group in by_owner.values()
        for (i, a), (j, b) in itertools.combinations(group, 2)
        if a is b or np.shares_memory(a, b)
    )
