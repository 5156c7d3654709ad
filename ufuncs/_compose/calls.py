"""The calls of a composed ufunc that NumPy would not take as they are meant."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._compose import masking
from ufuncs._compose.composed import definition_of
from ufuncs._compose.parameters import completed


def adapted(ufunc: np.ufunc, args: list[Any], options: dict[str, Any]) -> Callable[[], Any] | None:
    """Another call to make in this one's place, or None."""
    other, all_args, rest = completed(ufunc, args, options)
    if rest is not options:
        return functools.partial(other, *all_args, **rest)
    if len(args) < ufunc.nin:
        return None
    inputs = args[: ufunc.nin]
    if any(isinstance(x, np.ma.MaskedArray) for x in inputs):
        return masking.call(ufunc, args, options)
    kinds, definition = [*map(_kind_of, inputs)], definition_of(ufunc)
    if None in kinds or "signature" in options or "sig" in options:
        return None
    dtype = options.get("dtype")
    dtype = dtype if dtype is None else np.dtype(getattr(dtype, "type", dtype))
    loop = definition.loop_for(kinds, [dtype] * ufunc.nout)
    has_floats = any(own.kind == "f" for own in loop[: ufunc.nin])
    held = [_held(x, own, has_floats) for x, own in zip(inputs, loop, strict=False)]
    outs = args[ufunc.nin :] or options.get("out")
    outs = outs if isinstance(outs, list | tuple) else [outs]
    results = list(loop[ufunc.nin :])
    if any(x is not y for x, y in zip(held, inputs, strict=True)):
        if dtype is None and np.dtype(np.float32) in loop[: ufunc.nin]:
            options = options | {"signature": (*[None] * ufunc.nin, *results)}
        return functools.partial(ufunc, *held, *args[ufunc.nin :], **options)
    if dtype is None and not definition.script.wraps:
        results[: len(outs)] = map(result_for, results, [getattr(x, "dtype", None) for x in outs])
        if tuple(results) != loop[ufunc.nin :] and all(
            type(x) is np.ndarray for x in outs if x is not None
        ):
            return functools.partial(
                ufunc, *args, **options, signature=(*[None] * ufunc.nin, *results)
            )
    return None


def at(ufunc_of: Callable[[], np.ufunc], target: Any, indices: Any, *others: Any) -> None:
    """`ufunc_of` gives the twin that NumPy is to call."""
    np.ufunc.at(ufunc_of(), target, indices, *others)


def result_for(natural: np.dtype[Any], out: Any) -> np.dtype[Any]:
    """An integer goes straight to an integer output, so that it neither wraps nor fails to fit."""
    is_integer = isinstance(out, np.dtype) and out.kind in "iu" and natural.kind in "iu"
    return out.newbyteorder("=") if is_integer else natural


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
