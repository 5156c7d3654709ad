"""The calls that a tape can hold. Each knows its dtypes, its nodes, and how NumPy makes it.

An operation is typed once for each kind of operands, whatever the values of its numbers. So NumPy
is asked about probes: empty arrays, and numbers that are 1.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ufuncs._core import copy
from ufuncs._engine.ir.typed import errors_of
from ufuncs._engine.ir.types import FLOATS
from ufuncs._engine.planning.programs import RecordedGraph
from ufuncs._engine.planning.recording import Typing
from ufuncs._engine.planning.work import Arithmetic, Handicap, arithmetic_of
from ufuncs._engine.typing import functions
from ufuncs._engine.typing.borrowed import is_lent_by_scipy
from ufuncs._engine.typing.graph import DType, Graph, Value
from ufuncs._engine.typing.lookup import Table, look_up
from ufuncs._engine.typing.operands import cast_value
from ufuncs._engine.typing.refusal import Declined, Refusal
from ufuncs._engine.typing.ufuncs import depends_on_stride_sign
from ufuncs._operations import FLOAT_ERRORS, REJECTED
from ufuncs._tape.signature import Order, Signature, TapeOperation

DTypes: TypeAlias = Sequence[DType]

_TRUTH = np.dtype(bool)
_WEIGHTS = Arithmetic(lane_bytes=1, borrowed_bytes=150, looked_up_bytes=12)


class Unsupported(Exception):
    """Says why NumPy must make a call."""


class Resolution(NamedTuple):
    """The dtype of each operand, a number's being the one that it becomes, and of each result."""

    operands: DTypes
    results: DTypes
    handicap: Handicap = Handicap()
    depends_on_broadcasting: int = 0  # see `Signature`
    divides_by_number: bool = False
    has_unsafe_casts: bool = False  # in a ufunc's buffers
    errors_after_nodes: int = 0  # of a reduction's own work; only NumPy can report them


def is_array(probe: object) -> bool:
    return isinstance(probe, np.ndarray)


def _probe(x: Any) -> Any:
    if isinstance(x, np.generic):
        return np.ones(1, np.int64).astype(x.dtype)[0]
    return type(x)(1) if isinstance(x, int | float) else np.empty(0, x.dtype)


def taken_as(probe: Any, dtype: DType) -> DType:
    """A number is converted as it is recorded, unless that cast could warn."""
    if is_array(probe) or (isinstance(probe, np.generic) and not np.can_cast(probe.dtype, dtype)):
        return probe.dtype  # type: ignore[no-any-return]
    return dtype


class Elementwise(TapeOperation):
    is_copy = False

    def __init__(self, name: str, order: Order = Order.ITERATED) -> None:
        self.name, self.warns_as, self.order = name, name, order

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        """Raises if NumPy would, or if the engine would give another answer."""
        raise NotImplementedError

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        """Add the nodes of results that will be of these dtypes."""
        raise NotImplementedError

    def run(self, *operands: Any) -> Any:
        """Make the call with NumPy, into a new array."""
        raise NotImplementedError

    def bound(self, operands: Sequence[Any], outs: Any, where: Any = True) -> Callable[[], object]:
        """NumPy's call, ready to be made. If it may write over an operand, it runs no Python code.

        A signal could else raise after the write, and no one would know that it had been made.
        """
        return lambda: np.copyto(outs[0], self.run(*operands))

    def typed(self, operands: Sequence[Any], outs: Sequence[Any]) -> Signature:
        try:
            with np.errstate(all="ignore"):
                return self._signature([*map(_probe, operands)], [*map(_probe, outs)])
        except Unsupported as unsupported:
            reason = str(unsupported)
        except (Refusal, Declined, ArithmeticError, TypeError, ValueError) as error:
            error.__traceback__ = None  # a cycle through it would keep the user's frames alive
            dtypes = [str(getattr(x, "dtype", type(x).__name__)) for x in operands]
            reason = f"the engine does not have it for {' and '.join(dtypes)}"
        return Signature(self, reason=reason)

    def _signature(self, probes: list[Any], outs: list[Any]) -> Signature:
        """The call is added to a graph of its own, to see what its nodes may do and cost."""
        for x in (*probes, *outs):
            if (
                getattr(x, "dtype", _TRUTH).kind in "mM"
                and np.datetime_data(x.dtype)[0] == "generic"
            ):
                raise Unsupported("a time has no unit")
        resolution = self.resolve(probes, outs)
        inputs, results = resolution.operands, resolution.results
        graph = RecordedGraph()
        values: list[Any] = [
            graph.decoded(graph.array(dtype, int(is_array(probe))))
            for probe, dtype in zip(probes, inputs, strict=True)
        ]
        if self.takes_table:
            values[0] = Table(0, 1, inputs[0])
        rule = functools.partial(self.compute, dtypes=results)
        rule(graph, values)
        errors = resolution.errors_after_nodes
        for number, node in enumerate(graph.nodes):
            errors |= 0 if number in graph.may_need_numpy else errors_of(node, graph.nodes)
        dtypes, reduction = (*inputs, *results), self.reduction_of(inputs, results)
        facts = _facts_of_loops(graph)
        facts["may_need_numpy"] |= bool(resolution.errors_after_nodes)
        typing = Typing(
            rule,
            dtypes,
            len(inputs),
            errors | (REJECTED if graph.may_need_numpy else 0),
            arithmetic_of(graph.nodes),
            resolution.handicap,
            self.takes_table,
            self.is_copy and inputs[0] == results[0],
            reduction and reduction[0],
        )
        return Signature(
            self,
            dtypes=dtypes,
            nin=len(inputs),
            errors=errors & FLOAT_ERRORS,
            may_raise=bool(errors & REJECTED) and not self.reduces,
            divides_by_number=resolution.divides_by_number,
            weight=sum(map(operator.mul, typing.arithmetic, _WEIGHTS)) + dtypes[-1].itemsize,
            depends_on_broadcasting=resolution.depends_on_broadcasting,
            typing=typing,
            reduction=reduction,
            **facts,
        )

    def reduction_of(self, inputs: DTypes, results: DTypes) -> tuple[np.ufunc, bytes, bool] | None:
        return None


def _facts_of_loops(graph: RecordedGraph) -> dict[str, Any]:
    """What a signature must know of the inner loops that its nodes borrow."""
    facts: dict[str, Any] = {"may_need_numpy": bool(graph.may_need_numpy)}
    for node in graph.nodes:
        if node.loop is None:
            continue
        ufunc = node.loop.ufunc
        facts["borrowed"] = ufunc, node.loop.type_numbers
        if is_lent_by_scipy(ufunc):  # a warning runs Python code, which may cut the pass short
            facts["may_warn"] = facts["may_need_numpy"] = True
        elif node.loop.may_raise:
            raise Unsupported("its loop may raise an exception")
        elif node.type in FLOATS and depends_on_stride_sign(ufunc, node.type):
            facts["depends_on_stride_sign"] = True
    return facts


class Copy(Elementwise):
    """`astype` and `copy` into a new array of `dtype`, or with no dtype, an assignment."""

    is_copy = True

    def __init__(self, name: str, dtype: DType | None = None, order: Order = Order.KEPT) -> None:
        super().__init__(name, order)
        self._dtype, self.is_assignment, self.warns_as = dtype, dtype is None, "cast"

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        [x] = probes
        dtype: Any = outs[0].dtype if outs else self._dtype
        if dtype.kind in "mM" and x.astype(dtype).dtype.str != dtype.str:
            raise Unsupported("a time has no unit")
        return Resolution([x.dtype], [dtype], Handicap(casts=x.dtype != dtype))

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        return [cast_value(graph, operands[0], dtypes[0])]

    def bound(self, operands: Sequence[Any], outs: Any, where: Any = True) -> Callable[[], object]:
        [x], [target] = operands, outs
        is_alike = x.dtype == target.dtype and x.shape == target.shape
        if is_alike and where is True and not np.may_share_memory(x, target):
            return functools.partial(copy.copy_fields, target, x, ())
        return functools.partial(np.copyto, target, x, "unsafe", where)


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
        order: Order,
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
        super().__init__(name, Order.C_ORDER)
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
    """A ufunc or an assignment, where a mask is true. Only there does it report errors.

    The mask follows that operation's operands, and the output's old values follow the mask.
    """

    def __init__(self, inner: Elementwise) -> None:
        super().__init__(inner.name)
        self._inner, self.warns_as, self.takes_table = inner, inner.warns_as, inner.takes_table

    def resolve(self, probes: list[Any], outs: list[Any]) -> Resolution:
        *given, mask, old = probes
        inner = self._inner.resolve(given, outs)
        if mask.dtype != _TRUTH or len(inner.results) > 1 or inner.depends_on_broadcasting:
            raise Unsupported("the engine does not have it under this mask")
        if inner.has_unsafe_casts:
            raise Unsupported("NumPy casts its operands also where the mask is false")
        operands = [*inner.operands, mask.dtype, old.dtype]
        return Resolution(operands, inner.results, Handicap(branches=1))

    def compute(self, graph: Graph, operands: list[Any], dtypes: DTypes) -> Sequence[Value]:
        *given, mask, old = operands
        with graph.guarded(mask.node):
            [value] = self._inner.compute(graph, given, dtypes)
        return [Value(graph.op("where", mask.node, value.node, old.node), value.dtype)]

    def bound(self, operands: Sequence[Any], outs: Any, where: Any = True) -> Callable[[], object]:
        *given, mask, _ = operands
        return self._inner.bound(given, outs, mask)


masked = functools.lru_cache(256)(Masked)


@functools.lru_cache(256)
def _copy_as(dtype: DType, spelling: object, order: Order, name: str) -> Copy:
    return Copy(name, dtype, order)


def spelling_of(dtype: DType) -> object:
    """For the key of a cache, since equal dtypes may differ in their units, C type or spelling."""
    return dtype.str if dtype.kind in "mM" else (dtype.num, dtype.byteorder)


def copy_as(dtype: DType, order: Order, name: str = "copy") -> Copy:
    return _copy_as(dtype, spelling_of(dtype), order, name)


ASSIGN, WHERE, LOOK_UP = Copy("assign"), Where("where"), LookUp("look up")
