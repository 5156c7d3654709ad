"""The typed nodes that NumPy calls come down to, and the values that they give."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ufuncs._engine.ir.typed import Builder, Node, NumpyLoop, errors_of, tested_bytes
from ufuncs._engine.ir.types import BOOL, FLOATS, SIZE, to_bits, unsigned
from ufuncs._engine.typing.refusal import Declined, refuse
from ufuncs._operations import (
    DIVIDED_BY_ZERO,
    INVALID,
    OPERATIONS,
    OVERFLOWED,
    REJECTED,
    UNDERFLOWED,
)

DType: TypeAlias = np.dtype[Any]

ERROR_BITS = {
    "divide": DIVIDED_BY_ZERO,
    "over": OVERFLOWED,
    "under": UNDERFLOWED,
    "invalid": INVALID,
}
_TYPES = {np.dtype(code).char: np.dtype(code).str[1:] for code in "?bBhHiIlLqQfd"}
_TYPES |= {"m": "i8", "M": "i8", "e": "u2"}  # times.py and halves.py have their rules


class Value(NamedTuple):
    """An array's elements. The node holds them in native byte order, whatever the dtype's."""

    node: int
    dtype: DType
    ndim: int = 0  # only whether it is 0 matters, since NumPy has special rules for scalars
    stored: int | None = None  # for a bool that lies in memory, its byte, which may be any


def is_supported(dtype: DType) -> bool:
    return dtype.char in _TYPES and dtype.names is None


def type_of(dtype: DType) -> str:
    """The type in which a program computes with a dtype. One that has none is refused."""
    if not is_supported(dtype):
        refuse(f"values of dtype {dtype}")
    return _TYPES[dtype.char]


def stored_type(dtype: DType) -> str:
    """The type of an input or output of this dtype."""
    return "u1" if dtype.kind == "b" else type_of(dtype)


class Graph(Builder):
    """The nodes that the typing rules add, under the errstate and the guard then in force."""

    def __init__(self) -> None:
        super().__init__()
        self.array_count = 0
        self.can_decline = False  # whether NumPy makes the call if an element is rejected
        self.errors = 0  # that NumPy reported while tracing, as it would on every call
        self._guard: int | None = None
        self._nan_outside: dict[int, int] = {}  # nodes that are NaN where a guard is false

    @contextmanager
    def tracing(self) -> Iterator[None]:
        """Within it nothing is muted, and errors that NumPy meets on constants are kept."""
        with np.errstate(all="call", call=self._keep_errors):
            yield

    def _keep_errors(self, kind: str, errors: int) -> None:
        self.errors |= errors

    @contextmanager
    def guarded(self, condition: int | None) -> Iterator[None]:
        """Within it, operations report errors only where `condition` is true.

        Elsewhere their results may be anything, and a borrowed loop does not run.
        """
        outer = self._guard
        if condition is not None:
            self._guard = condition if outer is None else self.op("bitwise_and", outer, condition)
        try:
            yield
        finally:
            self._guard = outer

    @property
    def is_guarded(self) -> bool:
        return self._guard is not None

    def op(self, op: str, *args: int) -> int:
        """Add an operation of operations.h, whose type follows from its operands'."""
        compares = "compares" in OPERATIONS[op].facts
        return self.emit(op, BOOL if compares else self.nodes[args[-1]].type, args)

    def by(self, op: str, x: int, number: float) -> int:
        """Add ``op(x, number)``, with the number in the type of x."""
        return self.op(op, x, self.number(self.nodes[x].type, number))

    def number(self, type_: str, number: float) -> int:
        """Add a constant that is given as a Python number."""
        return self.constant(type_, to_bits(number, type_) if type_ in FLOATS else int(number))

    def emit(
        self,
        op: str,
        type_: str,
        args: tuple[int, ...],
        loop: NumpyLoop | None = None,
        errors: int = 0,
    ) -> int:
        """Add a node. If it may report errors, it obeys the errstate and the guard in force."""
        node = Node(op, type_, args, loop=loop, errors=errors)
        if not errors_of(node, self.nodes):
            return self.add(node)
        return self.add_reporting(node._replace(muted=self.muted_errors()))

    def add_reporting(self, node: Node) -> int:
        """Add a node that may report errors, under the guard in force."""
        if self._guard is None:
            return self.add(node)
        if node.op == "call":
            mask = tested_bytes(self.nodes, self._guard)
            mask = self.converted(self._guard, "u1") if mask is None else mask
            return self.add(node._replace(args=(*node.args, mask)))
        number = self.add(node._replace(args=self._harmless_operands(node, self._guard)))
        if node.type in FLOATS:
            self._nan_outside[number] = self._guard
        return number

    def muted_errors(self) -> int:
        """The errors that are ignored where a node is added now."""
        return sum(ERROR_BITS[kind] for kind, mode in np.geterr().items() if mode == "ignore")

    def _harmless_operands(self, node: Node, guard: int) -> tuple[int, ...]:
        """Replace a node's operands, where the guard is false, by ones that cause no error.

        Float arithmetic is silent on a NaN. Integer division, and a cast to an integer, are on 1.
        """
        if node.op == "signal":
            return (self.op("bitwise_and", node.args[0], guard),)
        if node.type not in FLOATS:
            *others, last = node.args  # the divisor, or the float that is cast
            return *others, self.op("where", guard, last, self.number(self.nodes[last].type, 1))
        if guard in map(self._nan_outside.get, node.args):
            return node.args
        first, *others = node.args
        return self.op("where", guard, first, self.number(self.nodes[first].type, np.nan)), *others

    def regardless(self, answer: bool, x: int) -> int:
        """Add a constant truth value that still uses `x`, so that its errors are reported."""
        return self.by("bitwise_or" if answer else "bitwise_and", self.op("equal", x, x), answer)

    def signal(self, condition: int, errors: int = REJECTED) -> int:
        """Report errors if the condition holds for any element.

        REJECTED means that NumPy would raise an exception, which the caller must then bring about.
        """
        return self.emit("signal", BOOL, (condition,), errors=errors)

    def result(self, node: int, dtype: DType, *operands: object) -> Value:
        """A value with the rank to which the operands broadcast."""
        return Value(
            node, dtype, max([x.ndim for x in operands if isinstance(x, Value)], default=0)
        )

    def array(self, dtype: DType, ndim: int) -> Value:
        """The next input, as it lies in memory; `decoded` gives its values."""
        self.array_count += 1
        node = Node("input", stored_type(dtype), position=self.array_count - 1)
        return Value(self.add(node), dtype, ndim)

    def decoded(self, value: Value) -> Value:
        """Turn a value as it lies in memory into a truth value, or into native byte order."""
        if value.dtype.kind == "b":
            return value._replace(node=self.by("not_equal", value.node, 0), stored=value.node)
        type_of(value.dtype)  # it refuses an unsupported dtype
        return value if value.dtype.isnative else value._replace(node=self.swapped(value.node))

    def encoded(self, value: Value) -> int:
        """The reverse of `decoded`: the node that holds a value as it will lie in memory."""
        if value.dtype.kind == "b":
            return self.emit("cast", "u1", (value.node,)) if value.stored is None else value.stored
        return value.node if value.dtype.isnative else self.swapped(value.node)

    def swapped(self, node: int) -> int:
        """Reverse the bytes of a value, which may be a float."""
        type_ = self.nodes[node].type
        if SIZE[type_] == 1:
            return node
        return self.viewed(self.op("byteswap", self.viewed(node, unsigned(type_))), type_)

    def viewed(self, node: int, type_: str) -> int:
        """Read a value's bits as another type of its size. Between integers a cast does that."""
        own = self.nodes[node].type
        if own == type_:
            return node
        return self.add(
            Node("view" if own in FLOATS or type_ in FLOATS else "cast", type_, (node,))
        )

    def scalar(self, scalar: Any) -> Value:
        """Add a constant that is given as a NumPy scalar or a 0-d array."""
        type_, array = type_of(scalar.dtype), np.asarray(scalar, scalar.dtype.newbyteorder("="))
        bits = int(array.view(unsigned(type_)))
        return Value(self.constant(type_, bool(bits) if type_ == BOOL else bits), array.dtype)

    def converted(self, node: int, type_: str) -> int:
        """Convert a number or a truth value to another type, as `astype` does."""
        own = self.nodes[node].type
        if own == type_:
            return node
        if type_ == BOOL:
            return self.by("not_equal", node, 0)
        if own not in FLOATS or type_ in ("f4", "f8", "i4", "i8"):
            return self.emit("cast", type_, (node,))
        if saturates(own, type_):
            return self._saturated(node, type_)
        return self.by_way_of_signed(node, type_)

    def _saturated(self, node: int, type_: str) -> int:
        """Arm's conversion to a uint32 or uint64, of which narrower types take the low bits.

        Its signed conversion makes 0 of a NaN and all ones of infinity, and reports both.
        """
        own = self.nodes[node].type
        is_low = self.by("less_equal", node, -1)
        node = self.op("where", is_low, self.number(own, np.nan), node)
        if type_ == "u8":
            return self.by_way_of_signed(node, type_)
        is_high = self.op("less_equal", self.number(own, 2.0**32), node)
        node = self.op("where", is_high, self.number(own, np.inf), node)
        return self.converted(self.converted(node, "i8"), type_)

    def by_way_of_signed(self, node: int, type_: str) -> int:
        """Convert a float to a signed integer that holds all of `type_`, and then to that."""
        own = self.nodes[node].type
        if type_ != "u8":
            return self.converted(self.converted(node, "i8" if type_ == "u4" else "i4"), type_)
        # No signed type holds a uint64. So 2^63 is taken off a high value, and put back as a bit.
        is_high = self.op("less_equal", self.number(own, 2.0**63), node)
        if _cast_by_numpy(np.inf, own, type_) == 2**63:  # as with MSVC, from 2^64 up
            is_high = self.op("bitwise_and", is_high, self.by("less", node, 2.0**64))
        moved = self.op("where", is_high, self.number(own, 2.0**63), self.number(own, 0))
        low = self.converted(self.converted(self.op("subtract", node, moved), "i8"), "u8")
        return self.op("bitwise_xor", low, self.by("left_shift", self.converted(is_high, "u8"), 63))


@functools.cache
def _cast_by_numpy(value: float, source: str, target: str) -> int:
    """What NumPy makes of a float outside an integer's range, which C leaves to the platform."""
    with np.errstate(all="ignore"):
        return int(np.full(1, value, source).astype(target)[0])


def saturates(source: str, target: str) -> bool:
    """Whether NumPy's cast makes 0 of a negative float, as it does to unsigned types on Arm."""
    return not _cast_by_numpy(-2, source, target)


def decline_unless(condition: object) -> None:
    """Leave the call to NumPy if the condition is false."""
    if not condition:
        raise Declined
