"""Ufuncs and NumPy's other elementwise functions. Host scalars are operands, not constants, so a
new value compiles no shader. All checks come before anything is written."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ufuncs._compose.calls import result_for
from ufuncs._compose.composed import definition_of
from ufuncs._engine.ir.types import RANGE
from ufuncs._engine.typing import functions
from ufuncs._engine.typing.graph import DType, Graph, Value
from ufuncs._engine.typing.operands import WEAK, broadcast, cast_value
from ufuncs._engine.typing.refusal import Refusal
from ufuncs._engine.typing.ufuncs import call, check_known, loop_of
from ufuncs._tape.operations import WHERE, DTypes, Elementwise, Resolution, Unary, masked
from ufuncs._tape.signature import Order
from ufuncs.gpu._calls import check_dtypes, check_target, from_callers_line, new_array, perform
from ufuncs.gpu._copies import assign, converted, operand, to_device
from ufuncs.gpu._resident import Resident, host_only

_MOST_OPERATIONS = 512
_TRUTH = np.dtype(bool)
# Not the types themselves, since int equals a dtype. A number of each is tried in its place.
_WEAK_KINDS = {kind: (kind, kind(1)) for kind in WEAK}


class _UfuncCall(Elementwise):
    """A ufunc on one of its loops. An input with a number among `constants` is no operand."""

    def __init__(
        self,
        ufunc: np.ufunc,
        loop: tuple[DType, ...],
        results: tuple[DType, ...],
        constants: tuple[int | None, ...],
    ) -> None:
        super().__init__(ufunc.__name__)
        self._ufunc, self._loop, self._results, self._constants = ufunc, loop, results, constants
        definition = definition_of(ufunc)
        try:
            flat: Any = definition.flat(loop) if definition else (None, None)
        except TypeError as error:
            raise host_only(f"{ufunc.__name__}, which has {error},") from None
        self._program, self.table = flat
        self.takes_table = self.table is not None

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        return Resolution([x.dtype for x in probes], self._results)

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        given = iter(operands)
        table = next(given).position if self.takes_table else 0
        inputs: list[Any] = [
            cast_value(graph, next(given), dtype) if constant is None else constant
            for constant, dtype in zip(self._constants, self._loop, strict=False)
        ]
        if self._program:
            results = functions.inline(
                graph, self._program, inputs, self._loop[len(inputs) :], table
            )
        else:
            results = call(graph, self._ufunc, inputs)
        return [cast_value(graph, *pair) for pair in zip(results, dtypes, strict=True)]

    def bound(self, operands: Sequence[Any], outs: Any, where: Any = True) -> Callable[[], object]:
        options = {"out": outs, "where": where, "signature": self._loop, "casting": "unsafe"}
        return functools.partial(self._ufunc, *operands[self.takes_table :], **options)


_operation_of = functools.lru_cache(_MOST_OPERATIONS)(_UfuncCall)


def _probed(
    ufunc: np.ufunc, inputs: Sequence[Any], outs: Sequence[Any], **options: Any
) -> list[Any]:
    """The same call on empty arrays raises what NumPy would. Arrays are given by their dtypes."""
    probes = [np.empty(0, x) if isinstance(x, np.dtype) else x for x in inputs]
    targets = tuple([None if dtype is None else np.empty(0, dtype) for dtype in outs])
    from_callers_line(ufunc, *probes, out=targets, **options)
    return probes


@functools.lru_cache(_MOST_OPERATIONS)
def _resolved(
    ufunc: np.ufunc, kinds: tuple[Any, ...], outs: tuple[Any, ...], /, **options: Any
) -> tuple[tuple[DType, ...], tuple[DType, ...]]:
    """The dtypes of the loop and of the results. A kind is a dtype, or one of `_WEAK_KINDS`."""
    if (definition := definition_of(ufunc)) is None:
        try:
            check_known(ufunc)
        except Refusal:
            raise host_only(ufunc.__name__) from None
    given = [kind[1] if type(kind) is tuple else kind for kind in kinds]
    loop = loop_of(ufunc, _probed(ufunc, given, outs, **options), options.get("dtype"))
    results = [
        own if out is None else out for out, own in zip(outs, loop[ufunc.nin :], strict=True)
    ]
    if definition and not definition.script.wraps and options.get("dtype") is None:
        loop = (*loop[: ufunc.nin], *map(result_for, loop[ufunc.nin :], outs))
    check_dtypes(ufunc.__name__, *loop, *results)
    return loop, tuple(results)


def apply(
    ufunc: np.ufunc, inputs: Sequence[Any], outs: tuple[Any, ...], where: Any = True, **options: Any
) -> Any:
    inputs = [x if isinstance(x, Resident) or type(x) in WEAK else operand(x) for x in inputs]
    kinds = tuple([_WEAK_KINDS.get(type(x)) or x.dtype for x in inputs])
    targets = [out for out in outs if out is not None]
    for out in targets:
        check_target(out)
    out_dtypes = tuple([None if out is None else out.dtype for out in outs])
    loop, results = _resolved(ufunc, kinds, out_dtypes, **options)
    operands, constants = [], list[int | None]([None] * len(inputs))
    for n, x in enumerate(inputs):
        if isinstance(x, Resident):
            operands.append(x)
            continue
        try:
            x = loop[n].type(x) if type(x) in WEAK else _from_host(x, loop[n], [*inputs, *targets])
        except OverflowError:  # if NumPy takes it, this is a comparison, which has one answer
            _probed(ufunc, [getattr(own, "dtype", own) for own in inputs], out_dtypes, **options)
            constants[n] = x
            continue
        if ufunc is np.power and n == 1 and isinstance(x, np.generic):
            np.power(np.ones(1, loop[0]), x)  # a negative one is NumPy's ValueError
            constants[n] = int(x)
        else:
            operands.append(x)
    operation: Any = _operation_of(ufunc, loop, results, tuple(constants))
    tables = [operation.table] * operation.takes_table
    if where is not True:
        if len(targets) != 1 or ufunc.nout != 1:
            raise host_only(f"{ufunc.__name__} with where= but not one out=")
        operation = masked(operation)
        operands += as_mask(where), *targets
    if targets:
        shape = broadcast([x.shape for x in (*operands, *targets)])
        for out in targets:
            if out.shape != shape:
                raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    return perform(operation, (*tables, *operands), outs if targets else ())


def as_mask(where: Any) -> Any:
    mask = operand(where)
    if mask.dtype != _TRUTH:
        raise TypeError(f"a mask must be of bool, not of {mask.dtype}")
    return mask if isinstance(mask, Resident) or mask.ndim else mask[()]


def _from_host(x: Any, dtype: DType, others: Sequence[Any]) -> Any:
    """In this dtype. One element is a scalar, unless its shape adds to the result's."""
    if x.size == 1 and any(isinstance(own, Resident) and own.ndim >= x.ndim for own in others):
        return x.reshape(()).astype(dtype)[()]
    return converted(x, dtype)


def where(condition: Any, /, *choices: Any) -> Any:
    if len(choices) != 2:
        raise host_only("numpy.where with one argument")
    given = [operand(condition), *[x if type(x) in WEAK else operand(x) for x in choices]]
    probes = [x if type(x) in WEAK else np.zeros(2, x.dtype) for x in given[1:]]
    sample = np.where([True, False], *probes)
    check_dtypes("where", sample.dtype)
    # NumPy's own conversion, since np.where lets a Python int wrap where a ufunc would raise.
    given[1:] = [sample[n, ...] if type(x) in WEAK else x for n, x in enumerate(given[1:])]
    operands = [
        x if isinstance(x, Resident) else _from_host(x, dtype, given)
        for x, dtype in zip(given, (_TRUTH, sample.dtype, sample.dtype), strict=True)
    ]
    return perform(WHERE, tuple(operands))


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    conditions = [operand(x) for x in condlist]
    choices = [x if type(x) in WEAK else operand(x) for x in (*choicelist, default)]
    *probes, last = [x if type(x) in WEAK else np.zeros(1, x.dtype) for x in choices]
    dtype = np.select([np.zeros(1, x.dtype) for x in conditions], probes, last).dtype
    result = new_array(broadcast([np.shape(x) for x in (*conditions, *choices)]), dtype)
    for condition, choice in zip([None, *conditions[::-1]], choices[::-1], strict=True):
        mask = None if condition is None else as_mask(condition)
        assign(result, np.asarray(choice) if type(choice) in WEAK else choice, mask)
    return result


def clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **options: Any) -> Any:
    bounds = [options.pop("min", a_min), options.pop("max", a_max)]
    bounds = [x if x is None or type(x) in WEAK else operand(x) for x in bounds]
    a = operand(a)
    target: Any = None if out is None else np.empty(0, out.dtype)
    probes = [x if x is None or type(x) in WEAK else np.empty(0, x.dtype) for x in bounds]
    np.clip(np.empty(0, a.dtype), *probes, out=target, **options)
    dtype = np.clip(np.empty(0, a.dtype), *probes, **options).dtype
    check_dtypes("clip", dtype)
    result, limits = to_device(a), RANGE[dtype.str[1:]]
    for ufunc, bound, limit in zip((np.maximum, np.minimum), bounds, limits, strict=True):
        # NumPy has taken the call, so a Python int that does not fit lies beyond its own limit.
        if bound is None or (type(bound) is int and not limits[0] <= bound <= limits[1]):
            bound = dtype.type(limit)
        outs = (out if ufunc is np.minimum else None,)
        result = apply(ufunc, [result, bound], outs, dtype=dtype, casting="unsafe")
    return result


BYTESWAP = Unary("byteswap", np.ndarray.byteswap, functions.byteswap, Order.C_ORDER)


class _Unravel(Elementwise):
    def __init__(self, shape: tuple[int, ...], order: Any) -> None:
        super().__init__("unravel_index")
        self._shape, self._order = shape, order

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        return Resolution([probes[0].dtype], [np.dtype(np.intp)] * len(self._shape))

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        return functions.unravel_index(graph, operands[0], self._shape, self._order)

    def bound(self, operands: Sequence[Any], outs: Any, where: Any = True) -> Callable[[], object]:
        return functools.partial(np.unravel_index, operands[0], self._shape)


_unravel = functools.lru_cache(64)(_Unravel)


def unravel_index(indices: Any, shape: Any, order: Any = "C") -> tuple[Any, ...]:
    np.unravel_index(np.zeros(1, indices.dtype), shape, order)
    results = perform(_unravel(tuple(map(int, np.atleast_1d(shape))), order), (indices,))
    return results if isinstance(results, tuple) else (results,)
