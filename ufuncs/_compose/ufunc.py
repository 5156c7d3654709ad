"""`compose`: argument checks, the ufunc's name, and its rule for dtypes."""

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ufuncs._compose.schedule import schedule
from ufuncs._compose.trace import ADVICE, trace
from ufuncs._core.engine import MAX_OPERANDS, make_ufunc, program_of

__all__ = ["compose", "program_of"]

_SUFFIX = "_composed"
_RANGES = [(np.dtype(code), np.iinfo(code).min, np.iinfo(code).max) for code in "bBhHiIlLqQ"]


def compose(
    func: Callable[..., object], nin: int | None = None, nout: int | None = None
) -> np.ufunc:
    """Turn a Python expression over integer arrays into one fused ufunc.

    `func` is called once, on stand-in values. The ufunc then runs the operations it made, block by
    block, with no Python and no full-size temporaries.

    Parameters
    ----------
    func : callable
        May use ``// % divmod & | ^ ~ + - * << >>``, unary minus, ``abs``, the NumPy ufuncs for
        those, `numpy.minimum`, `numpy.maximum`, this package's elementwise ufuncs, other composed
        ufuncs and Python int constants. Returns one value or a tuple.
    nin : int, optional
        The number of inputs; by default, that of `func`'s positional parameters.
    nout : int, optional
        The number of outputs. If given, it is checked against what `func` returns.

    Returns
    -------
    numpy.ufunc
        It promotes its inputs to their common integer dtype (int8 if all are bool) and gives what
        `func` would give on those arrays, wrap-around and warnings included. A call raises
        TypeError if there is no such dtype, and OverflowError if a constant does not fit it.

    Raises
    ------
    TypeError
        If `func` does something else, such as branching on a value, or `nin` or `nout` is wrong.
    ValueError
        If the expression has more than 4032 distinct values, or the ufunc more than 64 operands.

    See Also
    --------
    numpy.frompyfunc : Takes any function, and calls it for each element.

    Examples
    --------
    >>> @ufuncs.compose
    ... def hour(t):
    ...     return t // 3600 % 24
    >>> hour([0, 7200, 90000])
    array([0, 2, 1])
    """
    if not callable(func):
        raise TypeError(f"compose needs a function, not {type(func).__name__}")
    nin = _count_parameters(func) if nin is None else operator.index(nin)
    if nin < 1:
        raise TypeError(f"nin must be at least 1, not {nin}; {ADVICE}")
    _check_operands(nin + 1)
    try:
        program = trace(func, nin)
    except TypeError as error:
        if _rejects_arguments(func, nin):
            raise TypeError(f"nin is {nin}, which the function does not take; {ADVICE}") from error
        raise
    returned = len(program.outputs)
    if returned == 0 or (nout is not None and operator.index(nout) != returned):
        raise TypeError(f"nout is {nout}, but the function returns {returned} values; {ADVICE}")
    _check_operands(nin + returned)

    name = _safe_name(getattr(func, "__name__", "composed"))
    constants = [args[0] for op, args in program.nodes if op == "constant"]
    least, most = min(constants, default=0), max(constants, default=0)
    dtypes = [dtype for dtype, low, high in _RANGES if low <= least and most <= high]
    doc = inspect.cleandoc(func.__doc__ or "")
    choose = functools.partial(_choose_dtype, name, least, most)
    ufunc = make_ufunc(name, doc, program, schedule(program), dtypes, choose)
    _make_findable(ufunc, func)
    return ufunc


def _make_findable(ufunc: np.ufunc, func: Callable[..., object]) -> None:
    """Pickle looks a ufunc up by its name in its module."""
    for attribute in ("__module__", "__doc__"):
        if hasattr(ufunc, "__dict__") and (value := getattr(func, attribute, None)):  # NumPy 2.2
            setattr(ufunc, attribute, value)
    if not inspect.isfunction(func):
        return
    name, namespace = ufunc.__name__, func.__globals__
    earlier = program_of(namespace.get(name))
    # The name is ours to rebind only while a decorated `def` is being run again.
    redefined = earlier and namespace.get(func.__qualname__) is namespace[name]
    if name == func.__qualname__ + _SUFFIX and (redefined or name not in namespace):
        namespace[name] = ufunc
    in_main = getattr(ufunc, "__module__", None) == "__main__"
    if in_main and earlier not in (
        None,
        program_of(ufunc),
    ):
        # Redefined, as in a notebook. dask tells functions apart by their pickles, and would go on
        # using the old one. With no pickle it takes each as new.
        ufunc.__module__ = "ufuncs"


def _check_operands(count: int) -> None:
    if count > MAX_OPERANDS:
        raise ValueError(f"a ufunc can have up to {MAX_OPERANDS} inputs and outputs, not {count}")


def _count_parameters(func: Callable[..., object]) -> int:
    if isinstance(func, np.ufunc):
        return func.nin
    try:
        kinds = [parameter.kind for parameter in inspect.signature(func).parameters.values()]
    except ValueError:
        raise TypeError(
            f"compose needs nin for {func!r}, which has no signature; {ADVICE}"
        ) from None
    if inspect.Parameter.VAR_POSITIONAL in kinds:
        raise TypeError(f"compose needs nin for a function that takes *args; {ADVICE}")
    return sum(kind < inspect.Parameter.VAR_POSITIONAL for kind in kinds)


def _rejects_arguments(func: Callable[..., object], nin: int) -> bool:
    try:
        inspect.signature(func).bind(*range(nin))
    except (TypeError, ValueError) as error:
        return isinstance(error, TypeError)  # a ValueError means that it has no signature
    return False


def _safe_name(name: str) -> str:
    """NumPy, pandas and dask run an operation of their own for a ufunc that bears its name."""
    taken = isinstance(vars(np).get(name), np.ufunc) or hasattr(operator, f"__{name}__")
    return name + _SUFFIX if taken else name


def _choose_dtype(name: str, least: int, most: int, given: list[Any], fixed: list[Any]) -> type:
    """The DType class to run in, from those of the inputs and those that `dtype=` fixed."""
    scalar_types = [dtype_class.type for dtype_class in fixed or given]
    dtype = None
    if all(np.dtype(scalar_type).kind in "biu" for scalar_type in scalar_types):
        dtype = np.result_type(*(0 if scalar is int else scalar for scalar in scalar_types))
        if dtype.kind == "b" and not fixed:
            dtype = np.dtype(np.int8)
    if dtype is None or dtype.kind not in "iu":
        names = ", ".join(scalar_type.__name__ for scalar_type in scalar_types)
        raise TypeError(f"{name} needs a common integer dtype, and there is none for: {names}")
    for constant in (least, most):
        if not np.iinfo(dtype).min <= constant <= np.iinfo(dtype).max:
            raise OverflowError(f"the constant {constant} in {name} is out of bounds for {dtype}")
    return type(dtype)
