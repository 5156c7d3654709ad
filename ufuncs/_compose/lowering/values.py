"""What a number of the script is, once the inputs have dtypes.

Its type may depend on the path that an element takes, as that of ``max(x, 0)`` does. So a `Number`
is a list of cases, each with a condition and a value of one type. With none, no element gets there.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ufuncs._compose.lowering.scope import FALSE
from ufuncs._engine.ir.types import RANGE, Bounds, fits
from ufuncs._engine.typing.graph import DType

MOST = 2**64 - 1  # the greatest magnitude of an integer
TRUTH, SINGLE, DOUBLE = np.dtype(bool), np.dtype(np.float32), np.dtype(np.float64)
INT64, UINT64 = np.dtype(np.int64), np.dtype(np.uint64)
_INTEGERS = [np.dtype(name) for name in ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8")]


Facts: TypeAlias = tuple[tuple[int, Bounds], ...]  # values of the script, and bounds on them


class Origin(NamedTuple):
    """What decides the dtype of a result."""

    like: DType | None = None  # that it would have on arrays. None adapts, as a constant does
    own: frozenset[int] = frozenset()  # the function's constants that have gone into it
    is_whole: bool = False  # it is wanted as an integer, even if the inputs are floats
    literal: Any = None  # the constant that it is, in the script


class Bool(NamedTuple):
    node: int
    origin: Origin = Origin(TRUTH)
    if_true: Facts = ()
    if_false: Facts = ()


class Int(NamedTuple):
    """One of Python's integers. `integers.py` says what the fields mean."""

    node: int
    low: int
    high: int
    negative: int = FALSE
    lost: int = FALSE
    valid: int = 64
    places: frozenset[str] = frozenset()
    origin: Origin = Origin()

    @property
    def is_wide(self) -> bool:
        return self.low < 0 and not fits((self.low, self.high), "i8")

    @property
    def constant(self) -> int | None:
        return self.low if self.low == self.high and self.lost == FALSE else None


class Float(NamedTuple):
    """One of Python's floats. Its node is a float32 if that is the dtype that it is like."""

    node: int
    origin: Origin = Origin(DOUBLE)


class Typed(NamedTuple):
    """One of NumPy's scalars, or an element of an array."""

    node: int
    dtype: DType
    is_array: bool
    origin: Origin


Single: TypeAlias = Bool | Int | Float | Typed
Number: TypeAlias = list[tuple[int, Any]]


def kind_of(x: Single) -> object:
    return (x.dtype, x.is_array) if type(x) is Typed else type(x)


def is_single_precision(origin: Origin) -> bool:
    return origin.like is not None and origin.like == SINGLE


def promoted(likes: Iterable[DType | None]) -> DType | None:
    result = None
    for like in likes:
        if like is not None and like is not result:
            result = like if result is None else np.promote_types(result, like)
    return result


def merged_origin(a: Origin, b: Origin) -> Origin:
    return Origin(promoted([a.like, b.like]), a.own | b.own, a.is_whole or b.is_whole)


def natural_dtype(cases: list[Any], common: DType) -> DType:
    """The dtype that a result has on arrays, made wider for the function's own constants."""
    if all(type(x) is Bool or (type(x) is Typed and x.dtype.kind == "b") for x in cases):
        return TRUTH
    like = promoted([x.origin.like for x in cases])
    dtype = common if like is None or like.kind == "b" else like.newbyteorder("=")
    has_floats = any(type(x) is Float or (type(x) is Typed and x.dtype.kind == "f") for x in cases)
    integers = [x for x in cases if type(x) is Int]
    own = [min(max(c, x.low), x.high) for x in integers for c in x.origin.own]
    own += [c for x in cases if type(x) is Typed for c in x.origin.own]
    low = min([x.low if type(x) is Int else -1 for x in cases])
    if dtype.kind == "f" or has_floats:
        if not has_floats and any(x.origin.is_whole for x in cases):
            return UINT64 if low >= 0 and max(x.high for x in integers) >= 2**63 else INT64
        for candidate in [dtype] * (dtype.kind == "f") + [DOUBLE]:
            if all(int(candidate.type(c)) == c for c in own if candidate.char != "e"):
                return candidate
        return DOUBLE if has_floats else UINT64 if low >= 0 and max(own) >= 2**63 else INT64
    least, most = RANGE[dtype.str[1:]]
    needed = min([least, *own]), max([most, *own])
    wider = (x for x in [dtype, *_INTEGERS] if fits(needed, x.str[1:]))
    return next(wider, UINT64 if low >= 0 else INT64)
