"""The stand-in for an array of known dtype, on which a tape's replay gives a typed program."""

from typing import Any

import numpy as np

from ufuncs._compose.composed import definition_of
from ufuncs._compose.standin import StandIn, mapped
from ufuncs._compose.tape import ComposedTape
from ufuncs._engine.typing import functions
from ufuncs._engine.typing.graph import DType, Graph, Value
from ufuncs._engine.typing.operands import cast_value, operand, probe
from ufuncs._engine.typing.refusal import refuse
from ufuncs._engine.typing.ufuncs import call, loop_of


class Tracer(Graph):
    """A graph, and the stand-ins that add to it."""

    def argument(self, dtype: DType) -> "Traced":
        return Traced(self, self.decoded(self.array(dtype, 1)))

    def replay(self, tape: ComposedTape, inputs: list[Value]) -> list[Value]:
        stand_ins = [Traced(self, value) for value in inputs]
        results = tape.replay(stand_ins, lambda condition: self.guarded(condition._value.node))
        return [result._value for result in results]

    def inlined(self, ufunc: np.ufunc, operands: list[Any], dtype: Any) -> list[Value]:
        """The results of another composed ufunc."""
        loop = loop_of(ufunc, operands, dtype)
        inputs = [cast_value(self, x, loop[0]) for x in operands]
        results = self.replay(definition_of(ufunc).tape, inputs)
        return [x._replace(dtype=own) for x, own in zip(results, loop[ufunc.nin :], strict=True)]


def _value_of(x: Any) -> Any:
    return x._value if isinstance(x, Traced) else x


class Traced(StandIn):
    __slots__ = ("_tracer", "_value")

    def __init__(self, tracer: Tracer, value: Value) -> None:
        """With one axis, nothing takes the value for one of NumPy's scalars."""
        self._tracer, self._value = tracer, value._replace(ndim=1)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """So that `isinstance` takes the path that it takes for the real array."""
        return np.ndarray

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    def _results(self, values: Any) -> Any:
        if isinstance(values, Value):
            return Traced(self._tracer, values)
        return tuple(map(self._results, values))

    def astype(self, dtype: Any) -> Any:
        return self._results(functions.astype(self._tracer, self._value, dtype))

    def view(self, dtype: Any) -> Any:
        return self._results(functions.view(self._tracer, self._value, dtype))

    def byteswap(self) -> Any:
        return self._results(functions.byteswap(self._tracer, self._value))

    def __pow__(self, exponent: Any) -> Any:
        return self._results(functions.power(self._tracer, self._value, _value_of(exponent)))

    def __setitem__(self, mask: "Traced", x: Any) -> None:
        if mask.dtype.kind != "b":
            refuse("x[index] = y, other than x[mask] = scalar", "use np.where")
        if isinstance(x, Traced):
            refuse("x[mask] = y, other than for a constant", "use np.where")
        sample = probe(self._value, 1)
        sample[[True]] = x
        value = self._tracer.scalar(sample[0])
        self._value = functions.written(self._tracer, self._value, value, mask._value)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        args, kwargs = mapped(_value_of, (args, kwargs))
        return self._results(functions.ELEMENTWISE[func](self._tracer, *args, **kwargs))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Try the call on probes, which raises whatever NumPy would, and then type it."""
        operands = [operand(_value_of(x)) for x in inputs]
        outs = options.pop("out", ())
        ufunc(*map(probe, operands), *[probe(out._value) for out in outs], **options)
        if definition_of(ufunc) is None:
            values = call(self._tracer, ufunc, operands, options.get("dtype"))
        else:
            values = self._tracer.inlined(ufunc, operands, options.get("dtype"))
        results = self._results(values)
        for out, value in zip(outs, values, strict=False):
            out._value = functions.written(self._tracer, out._value, value)
        return (outs or results)[0] if ufunc.nout == 1 else outs or results
