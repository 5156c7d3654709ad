"""`DeviceArray`, and the NumPy protocols through which calls on it reach the device."""

import operator
from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from ufuncs._reverse import reverse
from ufuncs._tape.recorder import set_device
from ufuncs.gpu import _back_end, _elementwise, _flip
from ufuncs.gpu._programs import host_only, not_writable
from ufuncs.gpu._storage import Retyped, Storage, download, ready_to_upload, upload
from ufuncs.gpu._thread import call


class DeviceArray(NDArrayOperatorsMixin):
    """A C-contiguous array that stays in GPU memory.

    `asarray` and `offload` make one, and ``np.asarray`` copies it back. On bool and integers,
    operators, comparisons and their ufuncs, this package's ufuncs, composed and fused functions,
    `astype` and ``np.where`` run on the GPU when any operand is a DeviceArray, and return
    DeviceArrays. So do `ufuncs.flip` and ``np.flip``, on any dtype. Anything else raises
    TypeError, so that no data moves unasked. Like an ndarray, it has no hash.

    Attributes
    ----------
    shape, dtype, ndim, size, nbytes
        As for an ndarray, but read-only.

    Examples
    --------
    >>> from ufuncs import gpu
    >>> seconds = gpu.asarray(np.array([59, 3600, -1], np.int32))
    >>> seconds // 60
    DeviceArray(shape=(3,), dtype=int32)
    >>> np.asarray(seconds // 60 % 60)
    array([ 0,  0, 59], dtype=int32)
    """

    __module__ = "ufuncs.gpu"
    __slots__ = ("__weakref__", "_base", "_storage")
    _base: "DeviceArray | None"  # of a view
    _storage: Storage

    # Otherwise pandas' operators would copy us to the host.
    __pandas_priority__ = 10_000

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError("make a DeviceArray with ufuncs.gpu.asarray")

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._storage.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._storage.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._storage.size

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take."""
        return self._storage.nbytes

    def astype(
        self, dtype: DTypeLike, *, casting: Any = "unsafe", copy: bool = True
    ) -> "DeviceArray":
        """A copy on the GPU, cast between bool and integer dtypes as ``ndarray.astype`` casts."""
        dtype = np.empty(0, self.dtype).astype(dtype, casting=casting).dtype
        if not copy and dtype == self.dtype:
            return self
        return self._holding(_elementwise.astype(self._storage, dtype))

    def view(self, dtype: DTypeLike) -> "DeviceArray":
        """The same memory as another dtype of the same width."""
        dtype, base = np.dtype(dtype), self if self._base is None else self._base
        if dtype.itemsize != self.dtype.itemsize or dtype.hasobject or not dtype.isnative:
            raise host_only(f"a view of {self.dtype} as {dtype}")
        return self._holding(Retyped(base._storage, dtype), base)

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

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"

    def __bool__(self) -> NoReturn:
        raise host_only("bool()")

    def __iter__(self) -> NoReturn:
        raise host_only("iteration")

    def __getitem__(self, key: object) -> NoReturn:
        raise host_only("indexing")

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise host_only("indexing")

    def __reduce__(self) -> NoReturn:
        raise host_only("pickling or copying")

    @property
    def _data(self) -> NoReturn:
        """What ``np.ma`` asks for, before it would copy us to the host."""
        raise host_only("arithmetic with masked arrays")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a DeviceArray cannot reach the host without a copy")
        return np.asarray(call(lambda device: download(device, self._storage)), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        outs = kwargs.pop("out", (None,) * ufunc.nout)
        if any(map(_handles_ufuncs_itself, (*inputs, *outs))):
            return NotImplemented
        name = ufunc.__name__
        if method != "__call__":
            raise host_only(f"{name}.{method}")
        for keyword in kwargs:
            if keyword not in (("axis",) if ufunc is reverse else ("dtype", "casting")):
                raise host_only(f"{name} with {keyword}=")

        targets = [_storage_of_out(out) for out in outs]
        if ufunc is reverse:
            storages = [_flip.reverse(to_device(inputs[0])._storage, targets[0], **kwargs)]
        else:
            storages = _elementwise.apply(ufunc, _operands(inputs), targets, **kwargs)
        results = tuple(map(_result, storages, outs))
        return results if ufunc.nout > 1 else results[0]

    def __array_function__(
        self,
        func: Callable[..., Any],
        types: Collection[type],
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
    ) -> Any:
        if func is np.where and len(args) == 3:
            if any(map(_handles_ufuncs_itself, args)):
                return NotImplemented
            return self._holding(_elementwise.where(*_operands(args)))
        if func is np.astype and kwargs.get("device") is None:
            return self.astype(args[1], copy=kwargs.get("copy", True))
        if func is not np.flip:
            raise host_only(f"{func.__module__}.{func.__name__}")
        axis = args[1] if len(args) > 1 else kwargs.get("axis")
        axes = normalize_axis_tuple(range(self.ndim) if axis is None else axis, self.ndim)
        return self._ufuncs_flip(axes, None)

    @classmethod
    def _holding(cls, storage: Storage, base: "DeviceArray | None" = None) -> "DeviceArray":
        array = object.__new__(cls)
        array._storage, array._base = storage, base
        return array

    @classmethod
    def _uploaded(cls, x: object) -> "DeviceArray":
        array = ready_to_upload(x)
        return cls._holding(call(lambda device: upload(device, array)))

    def _ufuncs_flip(self, axes: tuple[int, ...], out: "DeviceArray | None") -> "DeviceArray":
        """What `ufuncs.flip` calls, since ``np.flip`` has no `out` to pass on."""
        return _result(_flip.flip(self._storage, axes, _storage_of_out(out)), out)


def _refusal(name: str, what: str) -> Callable[..., NoReturn]:
    def method(self: DeviceArray, /, *args: object, **kwargs: object) -> NoReturn:
        raise host_only(what)

    method.__name__ = name
    return method


# In a fused function, the rule of ndarray's method takes such a call before it is made.
for _name in ("byteswap", "clip", "copy", "fill"):
    setattr(DeviceArray, _name, _refusal(_name, f"{_name}, outside a fused function,"))
for _name in ("all", "any", "max", "mean", "min", "sum"):
    setattr(DeviceArray, _name, _refusal(_name, f"a reduction such as {_name}"))

set_device(DeviceArray, _back_end.GpuBackEnd(DeviceArray._holding))


def to_device(x: object) -> DeviceArray:
    return x if isinstance(x, DeviceArray) else DeviceArray._uploaded(x)


def _operands(inputs: tuple[Any, ...]) -> list[Any]:
    return [x._storage if isinstance(x, DeviceArray) else x for x in inputs]


def _result(storage: Storage, out: DeviceArray | None) -> DeviceArray:
    return DeviceArray._holding(storage) if out is None else out


def _storage_of_out(out: object) -> Storage | None:
    if out is None:
        return None
    if not isinstance(out, DeviceArray):
        raise not_writable(type(out))
    return out._storage


def _handles_ufuncs_itself(x: object) -> bool:
    """Whether `x` is another library's array, whose labels or units we would lose."""
    plain = np.ndarray.__array_ufunc__
    return (
        not isinstance(x, DeviceArray) and getattr(type(x), "__array_ufunc__", plain) is not plain
    )
