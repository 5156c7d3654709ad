"""`DeviceArray`, and the protocols through which calls on it reach the device."""

import operator
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from types import FrameType
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ufuncs._reverse import reverse
from ufuncs._tape.recorder import set_device
from ufuncs.gpu import _copies, _elementwise, _indexing, _reductions
from ufuncs.gpu._back_end import GpuBackEnd
from ufuncs.gpu._calls import check_dtypes, check_target, perform
from ufuncs.gpu._functions import FUNCTIONS
from ufuncs.gpu._resident import Resident, host_only, is_packed, retyped, viewed

_last_index = threading.local()  # the instruction that last failed to take one of us for an int


class _Flags(NamedTuple):
    c_contiguous: bool
    f_contiguous: bool
    writeable: bool
    owndata: bool


class _NotOffered(TypeError, AttributeError):
    """For an attribute of ndarray's, so that `hasattr` still says no."""


class DeviceArray(Resident, NDArrayOperatorsMixin):
    """An array that stays in GPU memory.

    `asarray` and `offload` make one, and ``np.asarray`` copies it back. Its attributes, methods,
    operators and subscripts have ndarray's meanings, as do the NumPy functions that take it. It
    computes with bool and integers, and is viewed and copied in any dtype. What NumPy gives as a
    scalar is a DeviceArray with no axes. Whatever is not offered raises TypeError, so that no data
    moves unasked. Like an ndarray, it has no hash.

    Examples
    --------
    >>> from ufuncs import gpu
    >>> seconds = gpu.asarray(np.array([59, 3600, -1], np.int32))
    >>> seconds // 60
    DeviceArray(shape=(3,), dtype=int32)
    >>> np.asarray(seconds // 60 % 60)
    array([ 0,  0, 59], dtype=int32)
    >>> int(seconds[:2].sum())
    3659
    """

    __module__ = "ufuncs.gpu"
    __slots__ = ()

    # Otherwise pandas' operators would copy us to the host.
    __pandas_priority__ = 10_000

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("make a DeviceArray with ufuncs.gpu.asarray")

    @property
    def flags(self) -> Any:
        """Its `c_contiguous`, `f_contiguous`, `writeable` and `owndata`, which cannot be set."""
        return _Flags(is_packed(self), is_packed(self.T), self._is_writeable, self._base is None)

    # Views.

    @property
    def T(self) -> Self:
        """The view with its axes in reverse order."""
        return viewed(self, np.transpose)

    @property
    def mT(self) -> Self:
        """The view with its last two axes exchanged."""
        return viewed(self, np.matrix_transpose)

    def transpose(self, *axes: Any) -> Self:
        """A view with its axes in this order."""
        return viewed(self, lambda own: own.transpose(*axes))

    def swapaxes(self, axis1: int, axis2: int, /) -> Self:
        """A view with two axes exchanged."""
        return viewed(self, lambda own: own.swapaxes(axis1, axis2))

    def squeeze(self, axis: Any = None) -> Self:
        """A view without axes of length 1."""
        return viewed(self, lambda own: own.squeeze(axis))

    def view(self, dtype: DTypeLike | None = None) -> Self:
        """The same memory as another dtype."""
        return retyped(self, self.dtype if dtype is None else np.dtype(dtype))

    def reshape(
        self, shape: Any, /, *more: Any, order: Any = "C", copy: bool | None = None
    ) -> Self:
        """The same elements in another shape: a view if NumPy's would be, and else a copy."""
        return _copies.reshape(self, (shape, *more) if more else shape, order, copy)

    def ravel(self, order: Any = "C") -> Self:
        """The elements along one axis: a view if they are contiguous, and else a copy."""
        if order == "K" and not is_packed(self):
            raise host_only("ravel with order='K', unless C-contiguous,")
        is_turned = order == "F" or (order == "A" and not is_packed(self) and is_packed(self.T))
        x = self.T if is_turned else self
        return _copies.reshape(x, -1, "C" if order in ("F", "A", "K") else order, not is_packed(x))

    # Copies and writes. A new array is always in C order.

    def flatten(self, order: Any = "C") -> Self:
        """A copy with one axis."""
        flat = self.ravel(order)
        return flat.copy() if flat._memory is self._memory else flat

    def copy(self, order: Any = "C") -> Self:
        """A copy on the GPU."""
        _copies.check_order(order, self.ndim)
        return _copies.copy(self)

    def astype(
        self, dtype: DTypeLike, order: Any = "K", casting: Any = "unsafe", *, copy: bool = True
    ) -> Self:
        """A copy on the GPU, cast between bool and integer dtypes as ``ndarray.astype`` casts."""
        dtype = np.empty(0, self.dtype).astype(dtype, casting=casting).dtype
        _copies.check_order(order, self.ndim)
        if dtype != self.dtype:
            check_dtypes("astype", self.dtype, dtype)
        elif not copy and (order != "C" or is_packed(self)):
            return self
        return _copies.copy(self, dtype)

    def fill(self, value: Any) -> None:
        """Set every element to one value."""
        _copies.assign(self, np.reshape(value, ()) if np.ndim(value) else value)

    def byteswap(self, inplace: bool = False) -> Any:
        """The elements with their bytes in reverse order."""
        check_dtypes("byteswap", self.dtype)
        swapped = perform(_elementwise.BYTESWAP, (self,))
        return _copies.assign(self, swapped) if inplace else swapped

    def __getitem__(self, key: Any) -> Any:
        return _indexing.get_item(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        _indexing.set_item(self, key, value)

    def __copy__(self) -> Self:
        return _copies.copy(self)

    def __deepcopy__(self, memo: object) -> Self:
        return _copies.copy(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return asarray, (_copies.to_host(self),)

    # Methods that are NumPy's functions of the same names.

    def _method(function: Any) -> Callable[..., Any]:
        def method(self: "DeviceArray", /, *args: Any, **kwargs: Any) -> Any:
            return FUNCTIONS[function](self, *args, **kwargs)

        method.__name__, method.__doc__ = function.__name__, f"See ``np.{function.__name__}``."
        return method

    sum, prod, min, max = _method(np.sum), _method(np.prod), _method(np.min), _method(np.max)
    any, all, take, clip = _method(np.any), _method(np.all), _method(np.take), _method(np.clip)
    del _method

    def __pow__(self, exponent: Any) -> Any:
        return self._power(operator.pow, exponent, None)

    def __ipow__(self, exponent: Any) -> Any:
        return self._power(operator.ipow, exponent, self)

    def _power(self, power: Callable[..., Any], exponent: Any, out: "DeviceArray | None") -> Any:
        """An ndarray's ``**`` by a scalar may give another dtype than ``np.power``."""
        if isinstance(exponent, int | np.integer) and self.dtype.kind in "biu":
            dtype = power(np.ones(1, self.dtype), exponent).dtype
            return np.power(self, exponent, out=out, dtype=dtype, casting="unsafe")  # type: ignore[call-overload]
        return super().__pow__(exponent) if out is None else super().__ipow__(exponent)

    # Python's questions. Those about a value wait for the GPU.

    def item(self, *index: Any) -> Any:
        """One element as a Python scalar."""
        if not index:
            return self._element().item()
        is_flat = len(index) == 1 and not isinstance(index[0], tuple)
        return (
            self.take(*index) if is_flat else self[index[0] if len(index) == 1 else index]
        ).item()

    def _element(self) -> Any:
        """On the host if it has one element. Otherwise a stand-in, which NumPy will refuse."""
        if self.size == 1:
            return _copies.to_host(self)
        return np.broadcast_to(np.zeros((), self.dtype), self.shape)

    def __bool__(self) -> bool:
        return bool(self._element())

    def __int__(self) -> int:
        return int(self._element())

    def __float__(self) -> float:
        return float(self._element())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            _last_index.where = _instruction_of(sys._getframe(1), self)
            raise TypeError("only an integer DeviceArray with no axes can be an index")
        return int(self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        if self.ndim < 2:
            raise host_only("iteration over elements")
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"

    # NumPy's protocols.

    @property
    def _data(self) -> NoReturn:
        """What ``np.ma`` asks for, before it would copy us to the host."""
        raise host_only("arithmetic with masked arrays")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a DeviceArray cannot reach the host without a copy")
        # NumPy dispatches on no index. It tries one as an int and then as an array, and its own
        # functions hand one to a method, so those two ways here are no request for a download.
        caller, tried = sys._getframe(1), vars(_last_index).pop("where", None)
        if tried == _instruction_of(caller, self) or caller.f_globals.get("__name__") == _METHODS:
            raise TypeError(
                "a DeviceArray cannot index an array on the host; upload that with "
                "ufuncs.gpu.asarray, or copy the indices to the host with np.asarray"
            )
        return np.asarray(_copies.to_host(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        outs = kwargs.pop("out", None) or (None,) * ufunc.nout
        for x in inputs + outs:
            if type(x) not in _PLAIN and _handles_ufuncs_itself(x):
                return NotImplemented
        if method == "reduce":
            return _reductions.reduce(ufunc, inputs[0], out=outs[0], **kwargs)
        if method != "__call__":
            raise host_only(f"{ufunc.__name__}.{method}")
        for keyword in kwargs:
            if keyword not in (("axis",) if ufunc is reverse else ("dtype", "casting", "where")):
                raise host_only(f"{ufunc.__name__} with {keyword}=")
        if ufunc is not reverse:
            return _elementwise.apply(ufunc, inputs, outs, **kwargs)
        if outs[0] is not None:
            check_target(outs[0])
        return _copies.reverse(asarray(inputs[0]), outs[0], **kwargs)

    def __array_function__(
        self,
        func: Callable[..., Any],
        types: Collection[type],
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
    ) -> Any:
        for kind in types:
            if not issubclass(kind, Resident) and kind.__array_function__ is not _PLAIN_FUNCTIONS:  # type: ignore[attr-defined]
                return NotImplemented
        if func not in FUNCTIONS:
            raise host_only(f"{func.__module__}.{func.__name__}")
        if "device" in kwargs and kwargs["device"] is None:
            kwargs = {name: value for name, value in kwargs.items() if name != "device"}
        return FUNCTIONS[func](*args, **kwargs)

    def _ufuncs_flip(self, axes: tuple[int, ...], out: "DeviceArray | None") -> Any:
        """What `ufuncs.flip` calls, since ``np.flip`` makes a view and has no `out`."""
        return _copies.flip(self, axes, out)


_PLAIN = frozenset([DeviceArray, np.ndarray, int, type(None)])
_PLAIN_FUNCTIONS = np.ndarray.__array_function__
_METHODS = "numpy._core.fromnumeric"  # the module of `np.take`, `np.repeat` and their kin


def _refusal(name: str) -> property:
    def refuse(self: DeviceArray) -> NoReturn:
        raise host_only(f"`{name}`", _NotOffered)

    return property(refuse, doc="Not offered.")


for _name in set(dir(np.ndarray)) - set(dir(DeviceArray)):
    if not _name.startswith("_"):
        setattr(DeviceArray, _name, _refusal(_name))

set_device(DeviceArray, GpuBackEnd())


def asarray(x: ArrayLike) -> DeviceArray:
    """Copy an array to the GPU.

    A software renderer is used when there is no other device.

    Parameters
    ----------
    x : array_like
        Of any fixed-size dtype that holds no objects. A DeviceArray is returned as it is.

    Returns
    -------
    DeviceArray
        C-contiguous and, unless structured, in native byte order.

    Raises
    ------
    GPUUnavailableError
        If there is no device with OpenGL 4.3.
    MemoryError
        If the device has no room for `x`.
    TypeError
        If `x` holds objects or variable-width strings, or has a mask.

    See Also
    --------
    offload : The same where it pays, and an ndarray elsewhere.

    Examples
    --------
    >>> from ufuncs import gpu
    >>> gpu.asarray(np.zeros((480, 640, 3), np.uint8))
    DeviceArray(shape=(480, 640, 3), dtype=uint8)
    """
    array: DeviceArray = _copies.to_device(x)
    return array


asarray.__module__ = "ufuncs.gpu"  # by which pickles name it


def _instruction_of(frame: FrameType, array: DeviceArray) -> tuple[object, ...]:
    return id(frame), frame.f_code, frame.f_lasti, id(array)


def _handles_ufuncs_itself(x: object) -> bool:
    """Whether `x` is another library's array, whose labels or units we would lose."""
    plain = np.ndarray.__array_ufunc__
    return (
        not isinstance(x, DeviceArray) and getattr(type(x), "__array_ufunc__", plain) is not plain
    )
