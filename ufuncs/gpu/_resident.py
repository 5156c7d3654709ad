"""Where an array lies in device memory, and the views of it. Nothing here touches a value."""

import functools
import math
import types
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np

from ufuncs._engine.planning.views import Lengths, packed_strides
from ufuncs._engine.typing.graph import DType
from ufuncs.gpu._memory import Memory

Place: TypeAlias = tuple[int, Lengths, tuple[int, ...]]  # an offset, a shape and strides, in bytes
ArrayT = TypeVar("ArrayT", bound="Resident")

_ORIGIN = 4096  # a phantom's address at offset 0, since NumPy takes a null pointer for no memory


def host_only(what: str, kind: type[TypeError] = TypeError) -> TypeError:
    return kind(
        f"{what} is not supported for a DeviceArray; copy it to the host with np.asarray first"
    )


class Resident:
    """The data of a `DeviceArray`, which is the only subclass."""

    __slots__ = ("__weakref__", "_base", "_dtype", "_is_writeable", "_memory", "_place")
    _base: "Resident | None"
    _dtype: DType
    _is_writeable: bool
    _memory: Memory
    _place: Place
    _subclass: ClassVar[type[Any]]

    def __init_subclass__(cls) -> None:
        Resident._subclass = getattr(Resident, "_subclass", cls)

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._place[1]

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next, along each axis."""
        return self._place[2]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._place[1])

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self._place[1])

    @property
    def itemsize(self) -> int:
        """The bytes that one element takes."""
        return self._dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take."""
        return self.size * self._dtype.itemsize

    @property
    def base(self) -> Any:
        """The array of which this is a view, or None."""
        return self._base

    def _at(self, place: Place, dtype: DType | None = None, is_writeable: bool = True) -> Self:
        view = object.__new__(type(self))
        view._memory, view._place = self._memory, place
        view._dtype = self._dtype if dtype is None else dtype
        view._base = self if self._base is None else self._base
        view._is_writeable = is_writeable and self._is_writeable
        return view


def holding(memory: Memory, place: Place, dtype: DType) -> Any:
    array = object.__new__(Resident._subclass)
    array._memory, array._place, array._dtype = memory, place, dtype
    array._base, array._is_writeable = None, True
    return array


def unfilled(shape: Lengths, dtype: DType) -> Any:
    """A new array in C order."""
    place = 0, shape, packed_strides(shape, dtype.itemsize)
    return holding(Memory(math.prod(shape) * dtype.itemsize), place, dtype)


def is_packed(x: Resident) -> bool:
    """Whether it is C-contiguous."""
    axes = zip(x.shape, x.strides, packed_strides(x.shape, x.itemsize), strict=True)
    return not x.size or all(length == 1 or own == packed for length, own, packed in axes)


@functools.lru_cache(256)
def phantom(place: Place) -> Any:
    """An ndarray that lies there. Its items have no bytes, so NumPy can read nothing from it."""
    offset, shape, strides = place
    interface = {"data": (_ORIGIN + offset, False), "shape": shape, "strides": strides}
    return np.asarray(
        types.SimpleNamespace(__array_interface__={**interface, "typestr": "|V0", "version": 3})
    )


def viewed(x: ArrayT, function: Callable[[Any], Any]) -> ArrayT:
    """The view of `x`, or the views, that a function would make of an ndarray."""
    view: ArrayT = _real(x, function(phantom(x._place)))
    return view


def _real(x: Resident, view: Any) -> Any:
    if isinstance(view, list | tuple):
        return type(view)([_real(x, own) for own in view])
    if not isinstance(view, np.ndarray):  # NumPy makes a scalar when it flips no axes
        return x._at(x._place)
    address, is_read_only = view.__array_interface__["data"]
    return x._at((address - _ORIGIN, view.shape, view.strides), None, not is_read_only)


def retyped(x: ArrayT, dtype: DType) -> ArrayT:
    """As ``ndarray.view``."""
    if dtype.hasobject or dtype.subdtype:
        raise host_only(f"a view as {dtype}")
    offset, shape, strides = x._place
    if dtype.itemsize != x.itemsize:
        if not shape or (strides[-1] != x.itemsize and shape[-1] != 1 and x.size):
            raise ValueError(
                "To change to a dtype of a different size, the last axis must be contiguous"
            )
        np.empty(0, x.dtype).view(dtype)  # which refuses a size that cannot divide
        length, rest = divmod(shape[-1] * x.itemsize, dtype.itemsize)
        if rest:
            raise ValueError(f"the last axis does not hold a whole number of items of {dtype}")
        shape, strides = (*shape[:-1], length), (*strides[:-1], dtype.itemsize)
    return x._at((offset, shape, strides), dtype)


def as_words(*arrays: Resident) -> list[Any]:
    """Arrays of one dtype as unsigned integers, with each item's words along a new last axis."""
    unit = math.gcd(8, arrays[0].itemsize)
    return [
        x._at(
            (x._place[0], (*x.shape, x.itemsize // unit), (*x.strides, unit)), np.dtype(f"u{unit}")
        )
        for x in arrays
    ]
