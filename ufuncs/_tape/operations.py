"""The calls that a tape can hold. Each knows its dtypes, its nodes, and how NumPy makes it.

An operation is typed once for each kind of operands, whatever the values of its numbers. So NumPy
is asked about probes: empty arrays, and numbers that are 1.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ufuncs._core import copy, lazy
from ufuncs._engine.ir.typed import errors_of
from ufuncs._engine.ir.types import FLOATS
from ufuncs._engine.planning.programs import RecordedGraph
from ufuncs._engine.planning.recording import Typing
from ufuncs._engine.planning.work import Handicap, arithmetic_of
from ufuncs._engine.typing import functions
from ufuncs._engine.typing.borrowed import is_lent_by_scipy
from ufuncs._engine.typing.graph import DType, Graph, Value
from ufuncs._engine.typing.lookup import Table, look_up
from ufuncs._engine.typing.operands import cast_value
from ufuncs._engine.typing.refusal import Declined, Refusal
from ufuncs._engine.typing.ufuncs import depends_on_stride_sign
from ufuncs._operations import FLOAT_ERRORS, REJECTED

DTypes: TypeAlias = Sequence[DType]

_TRUTH = np.dtype(bool)


class Unsupported(Exception):
    """Says why NumPy must make a call."""


class Resolution(NamedTuple):
    """The dtype of each operand, a number's being the one that it becomes, and of each result."""

    operands: DTypes
    results: DTypes
    handicap: Handicap = Handicap()
    minds_broadcasting: int = 0  # see `Signature`
    divides_by_number: bool = False


def is_array(probe: object) -> bool:
    return isinstance(probe, np.ndarray)


def _probe(x: Any) -> Any:
    if isinstance(x, lazy.Lazy):
        return np.empty(0, x.dtype)
    return np.ones(1, np.int64).astype(x.dtype)[0] if isinstance(x, np.generic) else type(x)(1)


def taken_as(probe: Any, dtype: DType) -> DType:
    """A number is converted as it is noted, unless that cast could warn."""
    if is_array(probe) or (isinstance(probe, np.generic) and not np.can_cast(probe.dtype, dtype)):
        return probe.dtype  # type: ignore[no-any-return]
    return dtype


class Elementwise(lazy.Operation):
    takes_out = False  # whether `run` does, and then it takes `where` too
    is_copy = False

    def __init__(self, name: str, order: lazy.Order = lazy.Order.ITERATED) -> None:
        self.name, self.order = name, order

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        """Raises if NumPy would, or if the engine would give another answer."""
        raise NotImplementedError

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        """Add the nodes of results that will be of these dtypes."""
        raise NotImplementedError

    def run(self, *operands: Any, **options: Any) -> Any:
        """Make the call with NumPy, on real arrays."""
        raise NotImplementedError

    def typed(self, operands: Sequence[Any], outs: Sequence[Any]) -> lazy.Signature:
        try:
            with np.errstate(all="ignore"):
                return self._signature([*map(_probe, operands)], [*map(_probe, outs)])
        except Unsupported as unsupported:
            reason = str(unsupported)
        except (Refusal, Declined, ArithmeticError, TypeError, ValueError):
            dtypes = [str(getattr(x, "dtype", type(x).__name__)) for x in operands]
            reason = f"the engine does not have it for {' and '.join(dtypes)}"
        return lazy.Signature(self, reason=reason)

    def _signature(self, probes: list[Any], outs: list[Any]) -> lazy.Signature:
        """The call is added to a graph of its own, to see what its nodes may do and cost."""
        for x in (*probes, *outs):
            if (
                getattr(x, "dtype", _TRUTH).kind in "mM"
                and np.datetime_data(x.dtype)[0] == "generic"
            ):
                raise Unsupported("a time has no unit")
        inputs, results, handicap, minds_broadcasting, divides_by_number = self.resolve(
            probes, outs
        )
        graph = RecordedGraph()
        values: list[Any] = [
            graph.decoded(graph.array(dtype, int(is_array(probe))))
            for probe, dtype in zip(probes, inputs, strict=True)
        ]
        if self.takes_table:
            values[0] = Table(0, 1, inputs[0])
        rule = functools.partial(self.compute, dtypes=results)
        rule(graph, values)
        errors = 0
        for number, node in enumerate(graph.nodes):
            errors |= 0 if number in graph.may_need_numpy else errors_of(node, graph.nodes)
        dtypes, fold = (*inputs, *results), self.fold_of(inputs, results)
        typing = Typing(
            rule,
            dtypes,
            len(inputs),
            errors | (REJECTED if graph.may_need_numpy else 0),
            arithmetic_of(graph.nodes),
            handicap,
            self.takes_table,
            self.is_copy and inputs[0] == results[0],
            fold and fold[0],
        )
        return lazy.Signature(
            self,
            dtypes=dtypes,
            nin=len(inputs),
            errors=errors & FLOAT_ERRORS,
            rejects=bool(errors & REJECTED) and not self.folds,
            divides_by_number=divides_by_number,
            doubts=bool(graph.may_need_numpy),
            minds_broadcasting=minds_broadcasting,
            typing=typing,
            fold=fold,
            **_facts_of_loops(graph),
        )

    def fold_of(self, inputs: DTypes, results: DTypes) -> lazy.Folding | None:
        return None


def _facts_of_loops(graph: Graph) -> dict[str, Any]:
    """What a signature must know of the inner loops that its nodes borrow."""
    facts: dict[str, Any] = {}
    for node in graph.nodes:
        if node.loop is None:
            continue
        ufunc = node.loop.ufunc
        facts["borrowed"] = ufunc, node.loop.type_numbers
        if is_lent_by_scipy(ufunc):
            facts["is_foreign"] = True
        elif node.loop.may_raise:
            raise Unsupported("its loop may raise an exception")
        elif node.type in FLOATS and depends_on_stride_sign(ufunc, node.type):
            facts["minds_direction"] = True
    return facts


class Copy(Elementwise):
    """`astype` and `copy` into a new array of `dtype`, or with no dtype, an assignment."""

    takes_out = is_copy = True

    def __init__(
        self, name: str, dtype: DType | None = None, order: lazy.Order = lazy.Order.KEPT
    ) -> None:
        super().__init__(name, order)
        self._dtype, self.is_assignment = dtype, dtype is None

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        [x] = probes
        dtype: Any = outs[0].dtype if outs else self._dtype
        if dtype.kind in "mM" and x.astype(dtype).dtype.str != dtype.str:
            raise Unsupported("a time has no unit")
        return Resolution([x.dtype], [dtype], Handicap(casts=x.dtype != dtype))

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        return [cast_value(graph, operands[0], dtypes[0])]

    def run(self, x: Any, *, out: Any = None, where: Any = True) -> Any:
        if out is None:
            return x.astype(self._dtype)
        [target] = out
        is_alike = x.dtype == target.dtype and x.shape == target.shape
        if is_alike and where is True and not np.may_share_memory(x, target):
            return copy.copy_fields(target, x, ())
        return np.copyto(target, x, "unsafe", where)


class Where(Elementwise):
    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        dtype = np.where(*probes).dtype
        taken = [taken_as(x, own) for x, own in zip(probes, (_TRUTH, dtype, dtype), strict=True)]
        return Resolution(taken, [dtype], Handicap(branches=1))

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        return [cast_value(graph, functions.where(graph, *operands), dtypes[0])]

    def run(self, *operands: Any) -> Any:
        return np.where(*operands)


class Unary(Elementwise):
    """A function of one array, with any other arguments fixed."""

    def __init__(
        self,
        name: str,
        function: Callable[[Any], Any],
        rule: Callable[[Graph, Value], Value],
        order: lazy.Order,
    ) -> None:
        super().__init__(name, order)
        self._function, self._rule = function, rule

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        return Resolution(
            [probes[0].dtype], [self._function(probes[0]).dtype], Handicap(branches=1)
        )

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        return [cast_value(graph, self._rule(graph, operands[0]), dtypes[0])]

    def run(self, x: Any) -> Any:
        return self._function(x)


class LookUp(Elementwise):
    """``table[indices]``, in C order."""

    def __init__(self, name: str) -> None:
        super().__init__(name, lazy.Order.C_ORDER)
        self.takes_table = True

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        table, indices = probes
        if indices.dtype.kind not in "iu":
            raise Unsupported("its indices are not integers")
        return Resolution([table.dtype, indices.dtype], [table.dtype], Handicap(branches=1))

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        return [look_up(graph, *operands)]

    def run(self, table: Any, indices: Any) -> Any:
        return table[indices]


class Masked(Elementwise):
    """Another operation, where a mask is true. Only there does it report errors.

    The mask follows that operation's operands. If `keeps`, the output's old values follow the mask,
    and stay where it is false. Otherwise the result is arbitrary there.
    """

    takes_out = True

    def __init__(self, inner: Elementwise, keeps: bool) -> None:
        super().__init__(inner.name)
        self._inner, self._mask_at = inner, -2 if keeps else -1

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        added = [x.dtype for x in probes[self._mask_at :]]
        inner = self._inner.resolve(probes[: self._mask_at], outs)
        if added[0] != _TRUTH or len(inner.results) > 1 or inner.minds_broadcasting:
            raise Unsupported("the engine does not have it under this mask")
        return Resolution([*inner.operands, *added], inner.results, Handicap(branches=1))

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        mask, *kept = operands[self._mask_at :]
        with graph.guarded(mask.node):
            [value] = self._inner.compute(graph, operands[: self._mask_at], dtypes)
        for old in kept:
            value = Value(graph.op("where", mask.node, value.node, old.node), value.dtype)
        return [value]

    def run(self, *operands: Any, out: Any) -> Any:
        mask, *kept = operands[self._mask_at :]
        if not kept:  # later calls read all of it, and must not meet a signalling NaN
            np.copyto(out[0], np.zeros((), out[0].dtype), where=~mask)
        return self._inner.run(*operands[: self._mask_at], out=out, where=mask)


@functools.lru_cache(256)
def masked(operation: Elementwise, keeps: bool) -> Masked:
    return Masked(operation, keeps)


@functools.lru_cache(256)
def _copy_as(dtype: DType, spelling: object, order: lazy.Order, name: str) -> Copy:
    return Copy(name, dtype, order)


def spelling_of(dtype: DType) -> object:
    """For the key of a cache, since equal dtypes may differ in their units or their C type."""
    if dtype.metadata is not None:
        raise TypeError("the engine keeps no metadata")
    return dtype.str if dtype.kind in "mM" else dtype.num


def copy_as(dtype: DType, order: lazy.Order, name: str = "copy") -> Copy:
    return _copy_as(dtype, spelling_of(dtype), order, name)


ASSIGN, WHERE, LOOK_UP = Copy("assign"), Where("where"), LookUp("look up")
