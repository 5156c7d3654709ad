"""Runs a function of arrays once on stand-ins, and keeps what it wrote and returned."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose.standin import leaves, mapped
from ufuncs._compose.traced import MAX_VALUES, Traced, Tracer
from ufuncs._engine.typing import refusal
from ufuncs._engine.typing.graph import DType, Graph, Shape, decline_unless
from ufuncs._engine.typing.shapes import as_index

_UNCHANGING = (int, float, complex, str, bytes, type(None), np.generic, np.dtype, type, enum.Enum)


class Output(NamedTuple):
    node: int  # as it lies in memory
    dtype: DType
    shape: Shape
    is_c_order: bool  # the function asked for that


class Trace(NamedTuple):
    """A call's arrays are numbered: the arguments, the graph's constants, then the new results."""

    graph: Graph
    outputs: dict[int, Output]  # by the array that takes each
    finish: int | tuple[int, ...] | Callable[[list[Any]], object]  # as `Plan` takes it
    reads_shapes: bool


class _Returned(NamedTuple):
    array: int
    views: tuple[Any, ...]
    is_scalar: bool

    def of(self, arrays: list[Any]) -> Any:
        result = arrays[self.array]
        for view in self.views:
            result = (
                result[(*as_index(view), ...)] if isinstance(view, tuple) else result.view(view)
            )
        return result[()] if self.is_scalar else result


def trace(func: Callable[..., object], arrays: Sequence[Any], args: Any, kwargs: Any) -> Trace:
    """`arrays` are the distinct arrays within the arguments. Raises Refusal or Declined."""
    tracer = Tracer([array.shape for array in arrays], MAX_VALUES)
    tracer.can_decline = True
    stand_ins = {id(array): tracer.argument(array.dtype, array.ndim) for array in arrays}
    args, kwargs = given = mapped(lambda x: stand_ins.get(id(x), x), (args, kwargs))
    items = leaves(given)  # held, so that no other object can take an item's id
    contents = mapped(id, given)
    attributes = [
        (vars(x), dict(vars(x))) for x in items if type(getattr(x, "__dict__", 0)) is dict
    ]
    refusals: list[refusal.Refusal] = []
    token = refusal.RAISED.set(refusals)
    try:
        with tracer.tracing():
            returned = func(*args, **kwargs)
            _refuse_stores(attributes)
            if not refusals:
                decline_unless(mapped(id, given) == contents)  # it changed our copy of a container
                return _gather(tracer, list(stand_ins.values()), returned)
    except Exception:
        decline_unless(refusals)  # NumPy would raise too, and the function itself shows how
    finally:
        tracer.is_open = False
        refusal.RAISED.reset(token)
    raise refusals[-1]


def _refuse_stores(attributes: list[tuple[dict[str, Any], dict[str, Any]]]) -> None:
    """Takes each object's attributes now and before. A store would happen only when traced."""
    for now, before in attributes:
        for name, value in list(now.items()):
            if any(type(x) is Traced for x in leaves(value)):
                del now[name]
                now.update(before)
                refusal.refuse(f"a store of an array in the attribute {name}", "return it instead")


def _gather(tracer: Tracer, arguments: list[Traced], returned: object) -> Trace:
    outputs: dict[int, Output] = {}
    new_arrays: dict[int, int] = {}

    def output(x: Traced) -> Output:
        value = tracer.value_of_stand_in(x)
        return Output(tracer.encoded(value), value.dtype, value.shape, x._memory.is_c_order)

    for position, argument in enumerate(arguments):
        if argument._memory.value is not None:
            outputs[position] = output(argument)

    def placed(x: object) -> object:
        if not isinstance(x, Traced):
            decline_unless(isinstance(x, _UNCHANGING))  # it may be made anew by each call
            return x
        tracer.value_of_stand_in(x)
        if x._memory.position is not None:
            return _Returned(x._memory.position, x._views, False)
        if id(x) not in new_arrays:
            new_arrays[id(x)] = tracer.array_count + len(new_arrays)
            outputs[new_arrays[id(x)]] = output(x)
        return _Returned(new_arrays[id(x)], (), x._is_scalar)

    template = mapped(placed, returned)
    items = template if type(template) is tuple else (template,)
    if all(isinstance(item, _Returned) and not item.views and not item.is_scalar for item in items):
        numbers = tuple(item.array for item in items)
        return Trace(
            tracer, outputs, numbers if items is template else numbers[0], tracer.reads_shapes
        )

    def finish(arrays: list[Any]) -> object:
        return mapped(
            lambda item: item.of(arrays) if isinstance(item, _Returned) else item, template
        )

    return Trace(tracer, outputs, finish, tracer.reads_shapes)
