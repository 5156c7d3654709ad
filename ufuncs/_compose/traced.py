"""The stand-in for an array of known dtype. It keeps an array's rules for views and writes."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from ufuncs._compose.standin import StandIn, mapped, refusal, refuse_function
from ufuncs._compose.tape import Tape
from ufuncs._core.composed import definition_of
from ufuncs._engine.typing import functions, shaping, ufuncs
from ufuncs._engine.typing.graph import DType, Graph, Value, decline_unless
from ufuncs._engine.typing.operands import cast, cast_value, operand, probe
from ufuncs._engine.typing.refusal import refuse
from ufuncs._engine.typing.shapes import Shapes

MAX_VALUES = 4032
_FUNCTIONS: dict[Any, Any] = {
    **functions.ELEMENTWISE,
    np.stack: shaping.stack,
    np.dstack: shaping.dstack,
}
_UFUNC_OPTIONS = {"dtype", "casting", "order", "subok"}


class Tracer(Graph):
    """A graph, and the stand-ins that add to it."""

    def __init__(self, shapes: list[tuple[int, ...]], most_values: float = math.inf) -> None:
        super().__init__()
        self.concrete = Shapes(self, shapes)
        self.reads_shapes, self.is_open = False, True
        self._room = most_values

    def argument(self, dtype: DType, ndim: int) -> "Traced":
        memory = Memory(None)
        memory.position, memory.array = self.array_count, self.array(dtype, ndim)
        return Traced(self, memory)

    def stand_in(self, value: Value, is_scalar: bool = False) -> "Traced":
        self._room -= 1
        if self._room < 0:
            refuse(f"a function of more than {MAX_VALUES} operations", "fuse it in parts")
        is_scalar = is_scalar and not value.ndim
        if is_scalar:
            value = value._replace(dtype=value.dtype.newbyteorder("="), stored=None)
        return Traced(self, Memory(value), (), is_scalar)

    def replay(self, tape: Tape, inputs: list[Value]) -> list[Value]:
        # With one axis at least, nothing takes the operands for NumPy's scalars.
        stand_ins = [Traced(self, Memory(value._replace(ndim=1))) for value in inputs]
        results = tape.replay(stand_ins, lambda condition: self.guarded(condition._value.node))
        return [result._value for result in results]

    def inlined(self, ufunc: np.ufunc, operands: list[Any], dtype: Any) -> list[Value]:
        """The results of a composed ufunc."""
        loop = ufuncs.loop_of(ufunc, operands, dtype)
        like = self.result(0, loop[0], *operands)
        inputs = [like._replace(node=cast(self, x, loop[0])) for x in operands]
        results = zip(
            self.replay(definition_of(ufunc).tape, inputs), loop[ufunc.nin :], strict=True
        )
        return [like._replace(node=value.node, dtype=dtype) for value, dtype in results]

    def check_directions(self, result: Value, operands: Iterable[object]) -> None:
        """We run NumPy's loops forwards. Where backwards would differ, the function must run."""
        loop, type_ = self.nodes[result.node].loop, self.nodes[result.node].type
        if not loop or type_[0] != "f" or not ufuncs.minds_direction(loop.ufunc, type_):
            return
        for x in operands:
            if isinstance(x, Traced) and x.dtype == result.dtype:  # else a buffer would hold it
                items = [item for view in x._views if isinstance(view, tuple) for item in view]
                decline_unless(all((item[2] or 1) > 0 for item in items if isinstance(item, tuple)))
                if x._memory.position is not None:
                    self.forwards.add(x._memory.position)

    def value_of_stand_in(self, x: Any) -> Any:
        if not isinstance(x, Traced):
            return x
        if x._tracer is not self or not self.is_open:
            refuse("a value that was kept from another trace")
        value = x._memory.value or self.decoded(x._memory.array)
        for view in x._views:
            is_key = isinstance(view, tuple)
            value = (
                shaping.index(self, value, view) if is_key else functions.view(self, value, view)
            )
        return value


class Memory:
    """What an array and its views share."""

    __slots__ = ("array", "is_c_order", "position", "value")
    array: Value  # of an argument, as it lay in memory before the call

    def __init__(self, value: Value | None) -> None:
        self.value = value  # None for an argument that has not been written
        self.position: int | None = None
        self.is_c_order = False


class Traced(StandIn):
    __slots__ = ("_is_scalar", "_memory", "_tracer", "_views")

    def __init__(
        self, tracer: Tracer, memory: Memory, views: tuple[Any, ...] = (), is_scalar: bool = False
    ) -> None:
        """Each view is a key or a dtype. NumPy's scalars, unlike 0-d arrays, cannot change."""
        self._tracer, self._memory, self._views, self._is_scalar = tracer, memory, views, is_scalar

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """So that `isinstance` takes the path that it takes for the real array."""
        return self.dtype.type if self._is_scalar else np.ndarray

    @property
    def _value(self) -> Value:
        return self._tracer.value_of_stand_in(self)  # type: ignore[no-any-return]

    @property
    def _outline(self) -> Value:
        """Enough for dtype and shape, even of an argument whose values cannot be traced."""
        return self._memory.array if not self._views and not self._memory.value else self._value

    @property
    def dtype(self) -> DType:
        return self._outline.dtype

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def ndim(self) -> int:
        return self._outline.ndim

    @property
    def shape(self) -> tuple[int, ...]:
        self._tracer.reads_shapes = True
        return self._tracer.concrete.of(self._outline.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        decline_unless(self.ndim)
        return self.shape[0]

    def __iter__(self) -> Iterator["Traced"]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<traced {self.ndim}-d array of {self.dtype}>"

    __bool__ = refusal(
        "`if`, `and`, `or` or `not` on an array's values",
        "use np.where, `&`, `|` and `~`, or `compose` for a function of scalars",
    )
    __contains__ = refusal("`in` on an array")

    def _operand(self, x: object) -> Any:
        return operand(self._tracer, self._tracer.value_of_stand_in(x))

    def _new(self, function: Callable[..., Value], *args: Any) -> "Traced":
        return self._tracer.stand_in(function(self._tracer, self._value, *args), self._is_scalar)

    def _in_order(self, order: Any) -> "Traced":
        """Of a new array. Unless it is asked for in C order, it lies as the arguments do."""
        decline_unless(order in (None, "K", "C") or (order in ("A", "F") and self.ndim < 2))
        self._memory.is_c_order = order == "C"
        return self

    def _view(self, view: Any, is_scalar: bool) -> "Traced":
        result = Traced(self._tracer, self._memory, (*self._views, view))
        value = result._value  # it may be refused
        return self._tracer.stand_in(value, True) if is_scalar else result

    def astype(
        self,
        dtype: Any,
        order: Any = "K",
        casting: Any = "unsafe",
        subok: Any = True,
        copy: Any = True,
    ) -> "Traced":
        result = self._new(functions.astype, dtype, casting)
        if not copy and result.dtype == self.dtype:
            decline_unless(order == "K")  # whether it copies would depend on the layout
            return self
        return result._in_order(order)

    def view(self, dtype: Any = None) -> "Traced":
        keeps_dtype = dtype is None or dtype is np.ndarray
        return self._view(self.dtype if keeps_dtype else np.dtype(dtype), self._is_scalar)

    def byteswap(self, inplace: bool = False) -> "Traced":
        result = self._new(functions.byteswap)
        return self._write(result._value) if inplace else result

    def copy(self, order: str = "C") -> "Traced":
        return self._new(lambda graph, value: value)._in_order(order)

    def __pow__(self, exponent: Any) -> Any:
        result = functions.power(self._tracer, self._value, self._operand(exponent))
        decline_unless(result.ndim or not self._is_scalar)  # a scalar's `**` calls the C library
        self._tracer.check_directions(result, (self, exponent))
        return self._tracer.stand_in(result, True)

    def __ipow__(self, exponent: Any) -> Any:
        result = self**exponent
        if self._is_scalar:
            return result
        probe(self._value).__ipow__(probe(self._operand(exponent)))
        return self._write(result._value)

    def __getitem__(self, key: Any) -> "Traced":
        tracer, items = self._tracer, key if isinstance(key, tuple) else (key,)
        if len(items) == 1 and isinstance(items[0], Traced):
            return tracer.stand_in(self._look_up(items[0]), True)
        basic = shaping.basic_key(key, self.ndim)
        has_ellipsis = any(item is ... for item in items)
        return self._view(basic, not has_ellipsis and all(isinstance(item, int) for item in basic))

    def _look_up(self, indexes: "Traced") -> Value:
        tracer = self._tracer
        if indexes.dtype.kind == "b":
            refuse("x[mask], whose size depends on the values", "use np.where")
        is_argument = self._memory.value is None and all(isinstance(v, tuple) for v in self._views)
        if not is_argument or self.ndim != 1:
            refuse("a look-up in an array that is not a 1-D argument", "pass the table as one")
        table = self._memory.array
        for key in self._views:
            table = shaping.index(tracer, table, key)
        return shaping.look_up(tracer, table, tracer.value_of_stand_in(indexes))

    def __setitem__(self, key: Any, x: Any) -> None:
        tracer, target = self._tracer, self._value
        decline_unless(not self._is_scalar)
        x = self._operand(x)
        if not isinstance(x, Value):
            sample = probe(target, 1)
            sample[[True] if isinstance(key, Traced) else ...] = x  # each converts in its own way
            x = tracer.scalar(sample[0])
        if not isinstance(key, Traced):
            basic = shaping.basic_key(key, target.ndim)
            Traced(tracer, self._memory, (*self._views, basic))._write(x)
            return
        mask = tracer.value_of_stand_in(key)
        decline_unless(mask.dtype.kind in "iu" or mask.ndim <= target.ndim)
        if mask.dtype.kind != "b" or x.ndim > target.ndim - mask.ndim:
            refuse("x[index] = y, other than x[mask] = scalar", "use np.where")
        tracer.masks.add((mask.shape, target.shape))
        mask = shaping.index(
            tracer, mask, (shaping.WHOLE,) * mask.ndim + (None,) * (target.ndim - mask.ndim)
        )
        with tracer.guarded(mask.node):
            self._write(x, mask)

    def _write(self, x: Value, mask: Value | None = None) -> "Traced":
        tracer, memory = self._tracer, self._memory
        keys = [view for view in self._views if isinstance(view, tuple)]
        if any(item != shaping.WHOLE for key in keys for item in key):
            refuse("a write to part of an array", "make the parts and join them with np.stack")
        whole = Traced(tracer, memory)._value
        new = functions.written(tracer, self._value, x, mask)
        memory.value = new if new.dtype == whole.dtype else functions.view(tracer, new, whole.dtype)
        return self

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        tracer = self._tracer
        if func in (np.ndim, np.shape) or (func is np.size and len(args) + len(kwargs) == 1):
            return getattr(self, func.__name__)
        if func in (np.result_type, np.can_cast, np.iscomplexobj, np.isrealobj):
            return func(*mapped(lambda x: probe(tracer.value_of_stand_in(x)), args), **kwargs)
        if func not in _FUNCTIONS:
            refuse_function(func.__name__)
        if func is np.astype:
            return self.astype(args[1], copy=kwargs.get("copy", True))
        out = None
        if func is np.clip:
            out, args = args[3] if len(args) > 3 else kwargs.pop("out", None), args[:3]
        args, kwargs = mapped(tracer.value_of_stand_in, (args, kwargs))
        result = _FUNCTIONS[func](tracer, *args, **kwargs)
        if out is not None:
            np.positive(probe(result), out=probe(_as_out(out)._value))
            return out._write(result)
        if func is np.unravel_index:
            return tuple(tracer.stand_in(value, True) for value in result)
        return tracer.stand_in(result, func is np.clip)._in_order(kwargs.get("order"))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Try the call on probes, type it, and write its results to `out` where `where` is true."""
        tracer, is_composed = self._tracer, definition_of(ufunc) is not None
        if method != "__call__":
            refuse(f"{ufunc.__name__}.{method}")
        if not is_composed:
            ufuncs.check_known(ufunc)
        outs = [_as_out(out) for out in options.pop("out", [None] * ufunc.nout)]
        outs = [None if out is not None and out._is_scalar else out for out in outs]  # `+=` rebinds
        mask = options.pop("where", True)
        for name in options.keys() - _UFUNC_OPTIONS:
            refuse(f"the keyword {name}= of {ufunc.__name__}")
        operands = [self._operand(x) for x in inputs]
        checks = {"out": tuple([None if out is None else probe(out._value) for out in outs])}
        if mask is True:
            mask = None
        else:
            mask = self._operand(mask)
            checks["where"], mask = probe(mask), cast_value(tracer, mask, np.dtype(bool))
        probes = [probe(x) for x in operands]
        if not any(isinstance(x, Value) for x in operands):
            probes[0] = np.zeros(0, np.result_type(*operands))
        ufunc(*probes, **checks, **options)

        with tracer.guarded(None if mask is None else mask.node):
            if is_composed:
                values = tracer.inlined(ufunc, operands, options.get("dtype"))
            else:
                values = ufuncs.call(tracer, ufunc, operands, options.get("dtype"))
                tracer.check_directions(values[0], (*inputs, *outs))
                are_scalars = all(x._is_scalar for x in inputs if isinstance(x, Traced))
                if are_scalars and not values[0].ndim and not options:
                    ufuncs.check_scalar_overflow(tracer, ufunc, operands, values[0])
            results = []
            for value, out in zip(values, outs, strict=True):
                if out is None:
                    new = tracer.stand_in(tracer.result(value.node, value.dtype, value, mask), True)
                    results.append(new._in_order(options.get("order")))
                else:
                    results.append(out._write(value, mask))
        return results[0] if ufunc.nout == 1 else tuple(results)


def _as_out(out: Any) -> Any:
    if out is not None and not isinstance(out, Traced):
        refuse("a write to an array that is not an argument", "make it with np.empty_like")
    return out
