"""Runs a Python function once on stand-in values, and records it as a Program."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ufuncs import _elementwise
from ufuncs._compose.program import Node, Program
from ufuncs._core.engine import MAX_NODES, program_of

_OPS = {
    ufunc: ("floor_divide", "remainder") if operation.nout == 2 else (operation.name,)
    for ufunc, operation in _elementwise.OPERATION_OF.items()
}

ADVICE = "np.frompyfunc takes any Python function, at Python's speed"


class _Untraceable(TypeError):
    pass


def refuse(what: str) -> NoReturn:
    raise _Untraceable(f"compose cannot trace {what}; {ADVICE}")


class _Recorder:
    def __init__(self) -> None:
        self.indexes: dict[Node, int] = {}  # in order; a repeated node is recorded once

    def add(self, op: str, *args: int) -> int:
        index = self.indexes.setdefault(Node(op, args), len(self.indexes))
        if index >= MAX_NODES:
            raise ValueError(f"compose takes expressions of up to {MAX_NODES} values; {ADVICE}")
        return index

    def index_of(self, value: object) -> int:
        if isinstance(value, Value):
            if value._recorder is not self:
                refuse("a value that belongs to another call of compose")
            return value._index
        if isinstance(value, int):
            return self.add("constant", int(value))
        if isinstance(value, np.integer):
            refuse(f"{value!r}, which would change the dtype (write int(...) round it)")
        if isinstance(value, float):
            refuse(f"the float {value!r}")
        refuse(f"a value of type {type(value).__name__}")

    def inline(self, program: Program, inputs: list[int]) -> list[int]:
        indexes: list[int] = []
        for op, args in program.nodes:
            if op == "input":
                indexes.append(inputs[args[0]])
            else:
                indexes.append(
                    self.add(op, *(args if op == "constant" else (indexes[i] for i in args)))
                )
        return [indexes[i] for i in program.outputs]

    def call(self, ufunc: np.ufunc, operands: tuple[object, ...]) -> Any:
        program = program_of(ufunc)
        if program is None and ufunc not in _OPS:
            refuse(f"the ufunc {ufunc.__name__}")
        inputs = [self.index_of(operand) for operand in operands]
        if program is None:
            results = [self.add(op, *inputs) for op in _OPS[ufunc]]
        else:
            results = self.inline(program, inputs)
        values = tuple(Value(self, index) for index in results)
        return values[0] if len(values) == 1 else values


def _unary(ufunc: np.ufunc) -> Callable[["Value"], Any]:
    return lambda self: self._recorder.call(ufunc, (self,))


def _binary(ufunc: np.ufunc) -> tuple[Callable[["Value", object], Any], ...]:
    def forward(self: "Value", other: object) -> Any:
        return self._recorder.call(ufunc, (self, other))

    def reflected(self: "Value", other: object) -> Any:
        return self._recorder.call(ufunc, (other, self))

    def in_place(self: "Value", other: object) -> "Value":
        self._index = forward(self, other)._index  # as with an array, every alias sees it
        return self

    return forward, reflected, in_place


def _refusal(what: str) -> Callable[..., NoReturn]:
    return lambda *args, **kwargs: refuse(what)


class Value:
    """Stands in for an integer array while a function is traced."""

    __slots__ = ("_index", "_recorder")

    def __init__(self, recorder: _Recorder, index: int) -> None:
        self._recorder = recorder
        self._index = index

    def __repr__(self) -> str:
        return "<traced integer array>"

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **kwargs: object
    ) -> Any:
        if method != "__call__":
            refuse(f"{ufunc.__name__}.{method}")
        if kwargs:
            refuse(f"the keyword {next(iter(kwargs))}= of {ufunc.__name__}")
        return self._recorder.call(ufunc, inputs)

    def __array_function__(self, func: Callable[..., object], *rest: object) -> NoReturn:
        refuse(f"the function {func.__name__}")

    def __pos__(self) -> "Value":
        return Value(self._recorder, self._index)

    __neg__, __invert__, __abs__ = _unary(np.negative), _unary(np.invert), _unary(np.absolute)
    __add__, __radd__, __iadd__ = _binary(np.add)
    __sub__, __rsub__, __isub__ = _binary(np.subtract)
    __mul__, __rmul__, __imul__ = _binary(np.multiply)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _binary(np.floor_divide)
    __mod__, __rmod__, __imod__ = _binary(np.remainder)
    __divmod__, __rdivmod__ = _binary(np.divmod)[:2]
    __and__, __rand__, __iand__ = _binary(np.bitwise_and)
    __or__, __ror__, __ior__ = _binary(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _binary(np.bitwise_xor)
    __lshift__, __rlshift__, __ilshift__ = _binary(np.left_shift)
    __rshift__, __rrshift__, __irshift__ = _binary(np.right_shift)

    __bool__ = _refusal("`if`, `while`, `and`, `or` or `not` on a value")
    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _refusal(
        "a comparison (for min and max, use np.minimum and np.maximum)"
    )
    __truediv__ = __rtruediv__ = _refusal("`/`, which gives a float")
    __pow__ = __rpow__ = _refusal("`**`")
    __index__ = __int__ = __float__ = __round__ = _refusal("a function that needs a Python number")
    __array__ = _refusal("a function that needs a real array")
    __getitem__ = __iter__ = __len__ = _refusal("indexing or iteration")
    __hash__ = _refusal("a look-up by value")


def trace(func: Callable[..., object], nin: int) -> Program:
    recorder = _Recorder()
    inputs = [Value(recorder, recorder.add("input", position)) for position in range(nin)]
    try:
        result = func(*inputs)
    except _Untraceable as error:
        raise TypeError(*error.args).with_traceback(error.__traceback__) from None
    except (TypeError, AttributeError) as error:
        raise TypeError(f"compose cannot trace this function: {error}; {ADVICE}") from error
    results = result if isinstance(result, tuple | list) else (result,)
    outputs = tuple(map(recorder.index_of, results))
    return Program(nin, tuple(recorder.indexes), outputs)
