"""Runs a function of scalars on stand-ins, once for each path through it, and makes a Tape."""

import operator
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ufuncs._compose import tape
from ufuncs._compose.standin import StandIn, mapped, refusal, refuse_function
from ufuncs._compose.tape import Call, Ref, Tape
from ufuncs._compose.traced import MAX_VALUES
from ufuncs._core.composed import definition_of
from ufuncs._engine import ELEMENTWISE, check_known, refuse

MAX_PATHS = 256
_BRANCHING = "write it with np.where"
_COUNTING = (np.add, np.subtract, np.negative, np.positive)


class TooManyValues(ValueError):
    pass


class _Branches(BaseException):
    """The function branches, so it is scalar Python after all: start again."""


class _Recorder:
    def __init__(self, nin: int, is_scalar: bool) -> None:
        self.nin = self.count = nin
        self.is_scalar = is_scalar
        self.calls: list[Call] = []
        self._made: dict[Hashable, tuple[Ref, ...]] = {}  # by call and guard
        self.is_open = True
        self.start([])

    def start(self, choices: list[bool]) -> None:
        """Begins a path. Past `choices`, every condition is taken to be true."""
        self._choices, self.path = choices, dict[Ref, bool]()
        self._guard: Ref | None = None
        self._tests = 0
        self._on_path: dict[Hashable, tuple[Ref, ...]] = {}

    def add(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: Any = None,
        count: int = 1,
    ) -> tuple[Ref, ...]:
        args, kwargs = mapped(self.plain, args), mapped(self.plain, kwargs or {})
        key = function, repr((args, kwargs))  # unlike ==, it tells 1 from 1.0 and True
        if key not in self._on_path:
            if (key, self._guard) not in self._made:
                if len(self.calls) >= MAX_VALUES:
                    if self.path:
                        refuse(f"a loop or paths with over {MAX_VALUES} values in all", _BRANCHING)
                    raise TooManyValues(f"compose takes expressions of up to {MAX_VALUES} values")
                results = tuple(map(Ref, range(self.count, self.count + count)))
                self.calls.append(Call(function, args, kwargs, results, self._guard))
                self._made[key, self._guard] = results
                self.count += count
            self._on_path[key] = self._made[key, self._guard]
        return self._on_path[key]

    def plain(self, x: object) -> object:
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
        results = [Scalar(self, ref) for ref in self.add(function, args, kwargs, count)]
        return results[0] if count == 1 else tuple(results)

    def decide(self, x: "Scalar") -> bool:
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
            [self._guard] = (
                self.add(np.logical_and, (self._guard, taken)) if self._guard else [taken]
            )
        return self.path[condition]


class Scalar(StandIn):
    __slots__ = ("_recorder", "_ref")

    def __init__(self, recorder: _Recorder, ref: Ref) -> None:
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
        for keyword in kwargs.keys() & {"out", "shape"}:
            refuse(f"the keyword {keyword}= of {func.__name__}")
        if func is np.clip and len(args) > 3:
            refuse("the keyword out= of clip")
        if func is np.where and len(args) == 1:
            refuse("np.where with one argument", "give it all three")
        for x in (*args, *kwargs.values()):
            is_list = func is np.select and isinstance(x, list | tuple)
            for item in x if is_list else [x]:
                if not isinstance(item, str | type | np.dtype | None):  # an option
                    _number(item)
        return recorder.call(func, *args, kwargs=kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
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
        if ufunc in _COUNTING and (recorder.is_scalar or ufunc is not np.add) and not options:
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


def _number(x: object) -> object:
    if not isinstance(x, Scalar | int | float | np.number | np.bool | np.ndarray):
        refuse(f"a value of type {type(x).__name__}")
    return x


def record(func: Callable[..., object], nin: int) -> Tape:
    try:
        return _record(func, _Recorder(nin, is_scalar=False))
    except _Branches:
        return _record(func, _Recorder(nin, is_scalar=True))


def _record(func: Callable[..., object], recorder: _Recorder) -> Tape:
    conditions: list[Ref | None] = []  # the tree of paths, in prefix order
    ends: list[list[Any]] = []
    choices: list[bool] = []
    try:
        while True:
            recorder.start(choices)
            try:
                returned = func(*(Scalar(recorder, Ref(n)) for n in range(recorder.nin)))
            except Exception as error:
                if recorder.path and not isinstance(error, TypeError | TooManyValues):
                    raise TypeError(f"one of its paths raises {error!r}") from error
                raise
            if returned is None and recorder.path:
                refuse("a path that returns None", "end the branches with `else`")
            results = returned if isinstance(returned, tuple | list) else [returned]
            ends.append([recorder.plain(_number(result)) for result in results])
            conditions += [*list(recorder.path)[len(choices) :], None]
            choices = list(recorder.path.values())
            while choices and not choices[-1]:
                choices.pop()
            if not choices:
                break
            choices[-1] = False
            if len(ends) == MAX_PATHS:
                refuse(f"more than {MAX_PATHS} paths", _BRANCHING)
        if len({len(end) for end in ends}) > 1:
            refuse("paths that return different numbers of values")
        recorder.start([])
        outputs = [
            results[0]
            if len(set(map(repr, results))) == 1 and isinstance(results[0], Ref)
            else recorder.add(tape.merged, (Ref(0), conditions, results))[0]
            for results in zip(*ends, strict=True)
        ]
    finally:
        recorder.is_open = False
    return Tape(recorder.nin, tuple(recorder.calls), tuple(outputs))
