"""Stand-ins for arrays, so that the engine's tests can write programs as NumPy code."""

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ufuncs._engine.typing import functions
from ufuncs._engine.typing.graph import Value
from ufuncs._engine.typing.operands import operand, probe
from ufuncs._engine.typing.ufuncs import call


def _full_like(graph, x, fill):
    return graph.scalar(np.array(fill, x.dtype))


_RULES = {np.where: functions.where, np.select: functions.select, np.clip: functions.clip}
_RULES |= {np.copy: lambda graph, x: x, np.ones_like: lambda graph, x: _full_like(graph, x, 1)}
_RULES |= {np.unravel_index: functions.unravel_index, np.full_like: _full_like}


def _values(x):
    return type(x)(map(_values, x)) if type(x) in (tuple, list) else getattr(x, "value", x)


class Traced(NDArrayOperatorsMixin):
    def __init__(self, graph, value):
        """With one axis, nothing takes the value for one of NumPy's scalars."""
        self.graph, self.value, self.dtype = graph, value._replace(ndim=1), value.dtype

    def _apply(self, rule, *args, **options):
        results = rule(self.graph, *_values(args), **options)
        results = [results] if isinstance(results, Value) else results
        first, *others = [Traced(self.graph, x) for x in results]
        return (first, *others) if others else first

    def astype(self, dtype):
        return self._apply(functions.astype, self, dtype)

    def view(self, dtype):
        return self._apply(functions.view, self, dtype)

    def byteswap(self):
        return self._apply(functions.byteswap, self)

    def __pow__(self, exponent):
        return self._apply(functions.power, self, exponent)

    def __array_function__(self, func, types, args, options):
        return self._apply(_RULES[func], *args, **options)

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        """The call on probes raises whatever NumPy would."""
        operands = [*map(operand, _values(inputs))]
        ufunc(*map(probe, operands), **options)
        return self._apply(call, ufunc, operands, **options)
