"""What a call does for each element, as counts to which a back end gives prices."""

from collections.abc import Sequence
from typing import NamedTuple

from ufuncs._engine.ir.typed import Node
from ufuncs._engine.ir.types import BOOL, SIZE
from ufuncs._engine.typing.graph import DType
from ufuncs._operations import OPERATIONS


class Arithmetic(NamedTuple):
    """The work within a pass. Each node counts by the bytes of its widest type."""

    lane_bytes: float = 0  # times the operation's cost in operations.h
    borrowed_bytes: float = 0  # of calls of NumPy's own loops
    looked_up_bytes: float = 0


class Handicap(NamedTuple):
    """What NumPy does beyond that arithmetic, and beyond reading and writing memory."""

    casts: float = 0  # through its buffers
    branches: float = 0  # where its loop takes one element at a time
    divisions: float = 0
    byte_products: float = 0  # NumPy multiplies vectors of integers to divide by a number
    libm_calls: float = 0  # of the C library, where the engine has vectors with the same bits


def arithmetic_of(nodes: Sequence[Node]) -> Arithmetic:
    lanes = borrowed = looked_up = 0
    for node in nodes:
        if not node.args:
            continue
        types = [node.type, *[nodes[arg].type for arg in node.args]]
        width = max(1 if type_ == BOOL else SIZE[type_] for type_ in types)
        if node.op == "call":
            borrowed += width
        elif node.op == "lookup":
            looked_up += width
        else:
            lanes += width * (OPERATIONS[node.op].cost if node.op in OPERATIONS else 1)
    return Arithmetic(lanes, borrowed, looked_up)


def handicap_of(ufunc: str, dtype: DType, has_casts: bool, divides_by_number: bool) -> Handicap:
    """For NumPy's ufunc of this name, on its loop for `dtype`."""
    if ufunc == "floor_divide" and divides_by_number:
        return Handicap(casts=has_casts, byte_products=dtype.itemsize**2)
    if ufunc in ("floor_divide", "remainder", "divmod"):
        return Handicap(divisions=1)
    if ufunc == "clip" or dtype.kind in "mM" or dtype.char == "e":
        return Handicap(branches=0.5)
    return Handicap(casts=has_casts)
