"""The types of values. A type is written as a dtype's kind and size, such as "i4"."""

from typing import TypeAlias

import numpy as np

Bounds: TypeAlias = tuple[int, int]  # the least and the greatest value

# A truth value. In memory a bool is a "u1", since its byte may hold any number.
BOOL = "b1"
RANGE: dict[str, Bounds] = {
    BOOL: (0, 1),
    **{f"u{size}": (0, 256**size - 1) for size in (1, 2, 4, 8)},
    **{f"i{size}": (-(256**size) // 2, 256**size // 2 - 1) for size in (1, 2, 4, 8)},
}
FLOATS = frozenset({"f4", "f8"})
SIZE = {type_: int(type_[1]) for type_ in (*RANGE, "f4", "f8")}


def unsigned(type_: str) -> str:
    """The unsigned type of the same size."""
    return f"u{type_[1]}"


def fits(bounds: Bounds, type_: str) -> bool:
    """Whether an integer type holds every value within the bounds."""
    least, most = RANGE[type_]
    return least <= bounds[0] and bounds[1] <= most


def wrapped(value: int, type_: str) -> int:
    """The value of an integer type that has the same low bits."""
    least, most = RANGE[type_]
    return (value - least) % (most - least + 1) + least


def to_bits(value: float, type_: str) -> int:
    return int(np.array(value, type_).view(unsigned(type_)))


def from_bits(bits: int, type_: str) -> float:
    return float(np.array(bits, unsigned(type_)).view(type_))


def literal(value: int, type_: str) -> str:
    """The text of a constant. A float's `value` is its bits."""
    return str(np.array(value, unsigned(type_)).view(type_) if type_ in FLOATS else value)
