"""The calls of a composed ufunc that NumPy would not take as they are meant."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._compose import masking
from ufuncs._compose.composed import definition_of, offer_loop
from ufuncs._compose.parameters import completed


def adapted(ufunc: np.ufunc, args: list[Any], options: dict[str, Any]) -> Callable[[], Any] | None:
    """Another call to make in this one's place, or None."""
    other, all_args, rest = completed(ufunc, args, options)
    if rest is not options:
        return functools.partial(other, *all_args, **rest)
    if len(args) < ufunc.nin:
        return None
    inputs = args[: ufunc.nin]
    has_mask = any(isinstance(x, np.ma.MaskedArray) for x in inputs)
    if has_mask and (masked := masking.call(ufunc, args, options)):
        return masked
    dtype, signature = options.get("dtype"), options.get("signature")
    fixed = [*map(_dtype_of, _listed(signature) or [None] * ufunc.nin + [dtype] * ufunc.nout)]
    kinds = [
        _kind_of(x) if own is None else own.type for x, own in zip(inputs, fixed, strict=False)
    ]
    if None in kinds or len(fixed) != ufunc.nargs:
        return None
    definition = definition_of(ufunc)
    loop = definition.loop_for(kinds, fixed[ufunc.nin :])
    offer_loop(ufunc, loop)
    if signature is not None:
        return None
    has_floats = any(own.kind == "f" for own in loop[: ufunc.nin])
    held = [_held(x, own, has_floats) for x, own in zip(inputs, loop, strict=False)]
    outs = args[ufunc.nin :] or options.get("out")
    outs = outs if isinstance(outs, list | tuple) else [outs]
    results = list(loop[ufunc.nin :])
    if not definition.script.wraps and all(map(_is_numpys_output, outs)):
        are_integers = [kind == "i" for kind in definition.kinds_for(loop[: ufunc.nin])]
        dtypes = [getattr(x, "dtype", None) for x in outs]
        results[: len(outs)] = map(result_for, results, dtypes, are_integers)
    is_held = any(x is not y for x, y in zip(held, inputs, strict=True))
    keeps_singles = is_held and dtype is None and np.dtype(np.float32) in loop[: ufunc.nin]
    if keeps_singles or tuple(results) != loop[ufunc.nin :]:
        options = {name: x for name, x in options.items() if name != "dtype"}
        options |= {"signature": (*[None] * ufunc.nin, *results)}
    elif not is_held:
        return None
    return functools.partial(ufunc, *held, *args[ufunc.nin :], **options)


def _listed(signature: Any) -> list[Any]:
    return list(signature.replace("->", "") if isinstance(signature, str) else signature or ())


def _dtype_of(given: Any) -> Any:
    return given if given is None else np.dtype(getattr(given, "type", given))


def result_for(natural: np.dtype[Any], out: Any, is_integer: bool = False) -> np.dtype[Any]:
    """An integer goes straight to an integer output, so that it neither wraps nor fails to fit.

    A result that `is_integer` may have a float dtype, as that of uint64 and int64 inputs does.
    """
    is_direct = isinstance(out, np.dtype) and out.kind in "iu"
    return out.newbyteorder("=") if is_direct and (is_integer or natural.kind in "iu") else natural


def _is_numpys_output(x: Any) -> bool:
    """Whether NumPy itself will write it, as it does a memmap or a masked array."""
    return x is None or getattr(type(x), "__array_ufunc__", None) is np.ndarray.__array_ufunc__


def _kind_of(x: Any) -> type | None:
    if type(x) in (int, float):
        return type(x)
    dtype = np.asarray(x).dtype if type(x) in (bool, list, tuple) else getattr(x, "dtype", None)
    return dtype.type if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else None


def _held(x: Any, dtype: np.dtype[Any], has_floats: bool) -> Any:
    """One of Python's integers gets a dtype of its own, if that of the others cannot hold it."""
    if type(x) is not int or dtype.kind == "f" or np.iinfo(dtype).min <= x <= np.iinfo(dtype).max:
        return x
    if not (own := np.min_scalar_type(x)).hasobject:
        return own.type(x)
    if not has_floats:
        raise OverflowError(f"the argument {x} needs more than 64 bits; pass it as a float")
    return float(x)
