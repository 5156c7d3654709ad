"""Decides which borrowed loops may run as vectors with the same bits.

The vectors rely on the error bounds in glibc's source; include/ufuncs/libm/README.md says how. So
they may stand in only for a loop that calls glibc's function. We go by what NumPy's source says
of that, and then confirm it on values, since a loop or the C library may have been replaced.
"""

import ctypes
import functools
import os
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from ufuncs._core import libm, targets

Array: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]

# The bounds are the same in the sources of 2.31, 2.36 and 2.43.
_READ_VERSIONS = range(31, 44)
_C_NAMES = {name: name for name in ("sin", "cos", "exp", "exp2", "log", "log2", "pow")}
_NUMPY_NAMES = {name.replace("pow", "power"): name for name in _C_NAMES}
# For each ufunc that may call glibc: the name of its vector form, and that of the C function.
_CANDIDATES: dict[np.ufunc, tuple[str, str]] = {
    **{libm.UFUNCS[name]: (name, name) for name in _C_NAMES},
    **{getattr(np, name): (name, c_name) for name, c_name in _NUMPY_NAMES.items()},
}
_SINES = {np.cos: np.sin, libm.UFUNCS["cos"]: libm.UFUNCS["sin"]}
_FAMILY_SIZE = 2048


def _float64_loop(ufunc: np.ufunc) -> bytes:
    return bytes([np.dtype(np.float64).num] * ufunc.nargs)


def sine_beside(ufunc: np.ufunc, type_numbers: bytes) -> np.ufunc | None:
    """For a cosine in float64, the sine with which it can share a call."""
    return _SINES.get(ufunc) if type_numbers == _float64_loop(ufunc) else None


def vector_form(ufunc: np.ufunc, type_numbers: bytes) -> str | None:
    """The name of the vector form that has this loop's bits, on the target that is selected."""
    if ufunc not in _CANDIDATES or type_numbers != _float64_loop(ufunc):
        return None
    if not targets.vector_bytes() or not has_known_glibc():
        return None
    is_same = _has_same_bits(ufunc, libm.address_of_loop(ufunc), targets.selected())
    return _CANDIDATES[ufunc][0] if is_same else None


def has_vector_form(ufunc: np.ufunc, dtype: np.dtype[Any]) -> bool:
    """The same question, for the loop whose operands are all of this dtype."""
    return vector_form(ufunc, bytes([dtype.num] * ufunc.nargs)) is not None


@functools.cache
def has_known_glibc() -> bool:
    try:
        version = os.confstr("CS_GNU_LIBC_VERSION")
    except (AttributeError, OSError, ValueError):
        return False
    found = re.match(r"glibc 2\.(\d+)", version or "")
    return found is not None and int(found[1]) in _READ_VERSIONS


def _has_loop_of_its_own(ufunc: np.ufunc) -> bool:
    """With AVX-512, NumPy calls the C library only for `sin` and `cos`."""
    if ufunc in (np.sin, np.cos, *libm.UFUNCS.values()):
        return False
    from numpy.lib.introspect import opt_func_info

    loops = opt_func_info(f"^{ufunc.__name__}$").get(ufunc.__name__, {})
    target = loops.get("d" * ufunc.nargs, {}).get("current", "")
    return "AVX512" in target or "X86_V4" in target


@functools.cache
def _has_same_bits(ufunc: np.ufunc, address_of_loop: int, target: str) -> bool:
    """Whether the loop and the vectors agree with glibc. The last two arguments key the cache."""
    if not address_of_loop or _has_loop_of_its_own(ufunc):
        return False
    name, c_name = _CANDIDATES[ufunc]
    try:  # by the library's name, since another may have been loaded ahead of it
        address = ctypes.cast(ctypes.CDLL("libm.so.6")[c_name], ctypes.c_void_p).value
    except (AttributeError, OSError):
        return False
    glibcs = libm.ufunc_calling(c_name, ufunc.nin, address or 0)
    return all(
        glibcs(*operands).tobytes()
        == ufunc(*operands).tobytes()
        == libm.run_vector_form(name, ufunc, *operands).tobytes()
        for operands in _hard_operands(c_name)
    )


def _hard_operands(name: str) -> Iterator[tuple[Array, ...]]:
    """Where the reductions are hardest, and where glibc most often rounds to the further double.

    Another library would not make the same mistakes. No result is special, so none warns.
    """
    counts = np.arange(1.0, _FAMILY_SIZE + 1)
    spread = np.modf(counts * 0.6180339887498949)[0]  # evenly, from 0 to 1
    signed = 2 * spread - 1
    near_zero = np.ldexp(signed, np.arange(_FAMILY_SIZE, dtype=np.intc) % 32 - 36)
    if name in ("sin", "cos"):
        families = [0.126 + spread / 8, 7 * signed, counts * (np.pi / 2) + near_zero, 1e6 * signed]
        yield from zip(families)
    elif name in ("exp", "exp2"):
        whole_powers = (counts % 128 - 64) * (0.6931471805599453 if name == "exp" else 1)
        yield from zip([signed, 20 * signed, whole_powers + near_zero, 707 * signed])
    elif name in ("log", "log2"):
        wide = np.ldexp(1 + spread, np.arange(_FAMILY_SIZE, dtype=np.intc) // 2 - 512)
        yield from zip([0.875 + spread / 16, 1.0625 + spread / 16, 1 + near_zero, wide])
    else:
        yield 100 * spread, np.array([2.4])
        yield 100 * signed, np.array([3.0])
        yield 1 + spread, 1000 * signed[::-1].copy()
        yield 1 + near_zero, 1000 * spread
