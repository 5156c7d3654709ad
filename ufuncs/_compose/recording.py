"""Runs a function of scalars on stand-ins, once for each path through it, and makes a tape.

Each `if` on a stand-in is a fork. The paths are walked depth first, the true side first. A call
that is made beyond a fork has a guard, which is true for the elements that take that path. At the
end, `tape.merged` picks each element's result from the path that it takes.

A function that never forks is taken for NumPy code, and one that does for scalar Python. The two
differ in what ``x += 1`` does to other names of x, and in whether True + True is 2.
"""

import operator
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ufuncs._compose import tape
from ufuncs._compose.composed import definition_of
from ufuncs._compose.standin import StandIn, mapped, refusal, refuse_function
from ufuncs._compose.tape import MAX_VALUES, ComposedCall, ComposedTape, Ref
from ufuncs._engine.typing.functions import ELEMENTWISE
from ufuncs._engine.typing.refusal import refuse
from ufuncs._engine.typing.ufuncs import check_known

MAX_PATHS = 256
_BRANCHING = "write it with np.where"
_COUNTING = (np.add, np.subtract, np.negative, np.positive)


class TooManyValues(ValueError):
    pass


class _Branches(BaseException):
    """The function forks, so it must be recorded again, as scalar Python."""


class _PathRecorder:
    """Collects the calls of all paths. Those that paths share are recorded once."""

    def __init__(self, nin: int, is_scalar: bool) -> None:
        self.nin = self.count = nin  # `count` is that of all values so far
        self.is_scalar = is_scalar
        self.calls: list[ComposedCall] = []
        self._made: dict[Hashable, tuple[Ref, ...]] = {}  # by call and guard
        self.is_open = True
        self.start([])

    def start(self, choices: list[bool]) -> None:
        """Begin a path that takes `choices` at its first forks, and the true side at later ones."""
        self._choices, self.path = choices, dict[Ref, bool]()
        self._guard: Ref | None = None
        self._tests = 0
        self._on_path: dict[Hashable, tuple[Ref, ...]] = {}  # by call

    def add(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: Any = None,
        count: int = 1,
    ) -> tuple[Ref, ...]:
        """Record a call that has `count` results, unless this path has made it already."""
        args, kwargs = mapped(self.plain, args), mapped(self.plain, kwargs or {})
        key = function, repr((args, kwargs))  # unlike ==, it tells 1 from 1.0 and True
        if key not in self._on_path:
            if (key, self._guard) not in self._made:
                self._check_room()
                results = tuple(map(Ref, range(self.count, self.count + count)))
                self.calls.append(ComposedCall(function, args, kwargs, results, self._guard))
                self._made[key, self._guard] = results
                self.count += count
            self._on_path[key] = self._made[key, self._guard]
        return self._on_path[key]

    def _check_room(self) -> None:
        if len(self.calls) < MAX_VALUES:
            return
        if self.path:
            refuse(f"a loop or paths with over {MAX_VALUES} values in all", _BRANCHING)
        raise TooManyValues(f"compose takes expressions of up to {MAX_VALUES} values")

    def plain(self, x: object) -> object:
        """An argument as the tape holds it: a Ref for a stand-in, and an int for its subclasses."""
        if isinstance(x, Scalar):
            if x._recorder is not self or not self.is_open:
                refuse("a value that belongs to another call of compose")
            return x._ref
        if isinstance(x, np.ndarray):
            refuse("an ndarray", "make it an input, or use `fuse`")
        return int(x) if isinstance(x, int) and not isinstance(x, bool) else x

    def call(
        self, function: Callable[..., Any], *args: Any, kwargs: Any = None, count: int = 1
    ) -> Any:
        """The same as `add`, but it returns stand-ins."""
        results = [Scalar(self, ref) for ref in self.add(function, args, kwargs, count)]
        return results[0] if count == 1 else tuple(results)

    def decide(self, x: "Scalar") -> bool:
        """Return the truth of x on this path. A condition that is new to the path is a fork."""
        if not self.is_scalar:
            raise _Branches
        [condition] = self.add(tape.method, (x, "astype", bool))
        self._tests += 1  # a loop may test one condition for ever
        if len(self.path) >= MAX_PATHS or self._tests > MAX_VALUES:
            refuse("a loop that depends on a value", f"give it a fixed length and {_BRANCHING}")
        if condition not in self.path:
            choice = self._choices[len(self.path)] if len(self.path) < len(self._choices) else True
            self.path[condition] = choice
            [taken] = [condition] if choice else self.add(np.logical_not, (condition,))
            if self._guard:
                [taken] = self.add(np.logical_and, (self._guard, taken))
            self._guard = taken
        return self.path[condition]


class Scalar(StandIn):
    """Stands in for a number of any dtype, and records what is done with it."""

    __slots__ = ("_recorder", "_ref")

    def __init__(self, recorder: _PathRecorder, ref: Ref) -> None:
        self._recorder, self._ref = recorder, ref

    def __repr__(self) -> str:
        return "<traced number>"

    def __bool__(self) -> bool:
        return self._recorder.decide(self)

    def __pow__(self, exponent: Any) -> Any:
        return self._recorder.call(operator.pow, self, _number(exponent))

    def astype(self, dtype: Any, *, copy: bool = True) -> Any:
        return self._recorder.call(tape.method, self, "astype", np.dtype(dtype))

    def view(self, dtype: Any) -> Any:
        return self._recorder.call(tape.view, self, np.dtype(dtype))

    def byteswap(self) -> Any:
        return self._recorder.call(tape.method, self, "byteswap")

    def __setitem__(self, mask: Any, scalar: Any) -> None:
        if not isinstance(mask, Scalar) or isinstance(scalar, Scalar):
            refuse("x[index] = y, other than x[mask] = scalar", _BRANCHING)
        self._ref = self._recorder.call(tape.assigned, self, mask, _number(scalar))._ref

    __getitem__ = __iter__ = __len__ = refusal("indexing or iteration", "`fuse` takes arrays")

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        recorder = self._recorder
        if func not in ELEMENTWISE:
            refuse_function(func.__name__)
        if func is np.unravel_index:
            count = np.size(args[1] if len(args) > 1 else kwargs["shape"])
            return tuple(Scalar(recorder, ref) for ref in recorder.add(func, args, kwargs, count))
        _check_arguments(func, args, kwargs)
        return recorder.call(func, *args, kwargs=kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Record a plain call of a ufunc. Its `out` may only be a stand-in, as in ``x += 1``."""
        recorder = self._recorder
        if method != "__call__":
            refuse(f"{ufunc.__name__}.{method}")
        if definition_of(ufunc) is None:
            check_known(ufunc)
        [out, *others] = options.pop("out", [None])
        if others or not isinstance(out, Scalar | None):
            refuse(f"the keyword out= of {ufunc.__name__}")
        for keyword in options.keys() - {"dtype", "casting"}:
            refuse(f"the keyword {keyword}= of {ufunc.__name__}")
        operands = [_number(x) for x in inputs]
        # NumPy adds bools as `or`, and has no other arithmetic on them.
        counts_bools = ufunc in _COUNTING and (recorder.is_scalar or ufunc is not np.add)
        if counts_bools and not options:
            result = recorder.call(tape.counted, Ref(0), ufunc, *operands)
        else:
            result = recorder.call(ufunc, *operands, kwargs=options, count=ufunc.nout)
        return result if out is None else out._updated(result)

    def __ipow__(self, exponent: Any) -> Any:
        return self._updated(self**exponent)

    def _updated(self, result: "Scalar") -> "Scalar":
        """After `x += 1`, an array's other names see the change, and a number's do not."""
        if self._recorder.is_scalar:
            return result
        self._ref = result._ref
        return self


def _check_arguments(func: Any, args: Any, kwargs: dict[str, Any]) -> None:
    """Refuse a call of one of NumPy's functions that writes, or that is not elementwise."""
    for keyword in kwargs.keys() & {"out", "shape"}:
        refuse(f"the keyword {keyword}= of {func.__name__}")
    if func is np.clip and len(args) > 3:
        refuse("the keyword out= of clip")
    if func is np.where and len(args) == 1:
        refuse("np.where with one argument", "give it all three")
    for x in (*args, *kwargs.values()):
        is_list = func is np.select and isinstance(x, list | tuple)
        for item in x if is_list else [x]:
            is_option = isinstance(item, str | type | np.dtype | None)
            if not is_option:
                _number(item)


def _number(x: object) -> object:
    """Return x, if it is a number or stands in for one. `plain` refuses an array, with advice."""
    if not isinstance(x, Scalar | int | float | np.number | np.bool | np.ndarray):
        refuse(f"a value of type {type(x).__name__}")
    return x


def record(func: Callable[..., object], nin: int) -> ComposedTape:
    try:
        return _record(func, _PathRecorder(nin, is_scalar=False))
    except _Branches:
        return _record(func, _PathRecorder(nin, is_scalar=True))


def _record(func: Callable[..., object], recorder: _PathRecorder) -> ComposedTape:
    try:
        conditions, path_results = _walk_paths(func, recorder)
        if len({len(results) for results in path_results}) > 1:
            refuse("paths that return different numbers of values")
        recorder.start([])
        outputs = [
            _merge(recorder, conditions, results) for results in zip(*path_results, strict=True)
        ]
    finally:
        recorder.is_open = False
    return ComposedTape(recorder.nin, tuple(recorder.calls), tuple(outputs))


def _walk_paths(
    func: Callable[..., object], recorder: _PathRecorder
) -> tuple[list[Ref | None], list[list[Any]]]:
    """Return the tree of paths, as `tape.merged` takes it, and what each path returns."""
    conditions: list[Ref | None] = []
    path_results: list[list[Any]] = []
    choices: list[bool] = []
    for _ in range(MAX_PATHS):
        recorder.start(choices)
        path_results.append(_run_path(func, recorder))
        new_forks = list(recorder.path)[len(choices) :]
        conditions += [*new_forks, None]
        # The next path turns off at the last fork whose false side is still to be taken.
        choices = list(recorder.path.values())
        while choices and not choices[-1]:
            choices.pop()
        if not choices:
            return conditions, path_results
        choices[-1] = False
    refuse(f"more than {MAX_PATHS} paths", _BRANCHING)


def _run_path(func: Callable[..., object], recorder: _PathRecorder) -> list[Any]:
    try:
        returned = func(*(Scalar(recorder, Ref(n)) for n in range(recorder.nin)))
    except Exception as error:
        if recorder.path and not isinstance(error, TypeError | TooManyValues):
            raise TypeError(f"one of its paths raises {error!r}") from error
        raise
    if returned is None and recorder.path:
        refuse("a path that returns None", "end the branches with `else`")
    results = returned if isinstance(returned, tuple | list) else [returned]
    return [recorder.plain(_number(result)) for result in results]


def _merge(recorder: _PathRecorder, conditions: list[Ref | None], results: tuple[Any, ...]) -> Ref:
    """One output, from what each path returns for it."""
    if all(isinstance(result, Ref) and result == results[0] for result in results):
        return Ref(results[0].number)
    return recorder.add(tape.merged, (Ref(0), conditions, results))[0]
