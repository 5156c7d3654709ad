"""`compose`: argument checks, and the ufunc's name."""

import contextlib
import importlib
import inspect
import operator
from collections.abc import Callable
from typing import Any, overload

import numpy as np

from ufuncs._compose import parameters
from ufuncs._compose.composed import MAX_OPERANDS, definition_of
from ufuncs._compose.definition import Definition, Labels
from ufuncs._compose.parameters import Parameters
from ufuncs._compose.script import Script

ADVICE = "np.frompyfunc takes any Python function, at Python's speed"
_SUFFIX = "_composed"


class _Unset:
    def __repr__(self) -> str:
        return "<no value>"


_UNSET: Any = _Unset()


@overload
def compose(
    func: Callable[..., object],
    nin: int | None = None,
    nout: int | None = None,
    *,
    identity: object = ...,
) -> np.ufunc: ...
@overload
def compose(
    *, nin: int | None = None, nout: int | None = None, identity: object = ...
) -> Callable[[Callable[..., object]], np.ufunc]: ...
def compose(
    func: Any = _UNSET,
    nin: int | None = None,
    nout: int | None = None,
    *,
    identity: object = _UNSET,
) -> Any:
    """Turn a Python function of numbers into a true ufunc, with the values of `numpy.frompyfunc`.

    `func` is read, and never called. The ufunc runs its steps in vectors, with no Python and no
    full-size temporaries. Globals and tables are read once, by `compose`.

    Parameters
    ----------
    func : callable
        May use Python's operators and statements, `math`, look-ups in constant tables, helpers,
        and the elementwise functions of NumPy, `scipy.special` and this package. Returns one
        number or a tuple. Without it, `compose` gives a decorator.
    nin : int, optional
        The number of inputs; by default, that of `func`'s positional parameters. A call may leave
        out those that have defaults, or give them by keyword.
    nout : int, optional
        The number of outputs. If given, it is checked against what `func` returns.
    identity : number or None, optional
        As for `numpy.frompyfunc`: the result of an empty reduction. Giving it, even as None, lets
        a reduction take several axes.

    Returns
    -------
    numpy.ufunc
        Each input is one of Python's numbers, so no integer wraps. An integer result has the
        inputs' common dtype, or ``dtype=``; one that does not fit is an OverflowError. A zero
        divisor gives NumPy's value and warning, unless `func` handles the error.

    Raises
    ------
    TypeError
        If `func` does anything else or is too long, or `nin` or `nout` is wrong.
    ValueError
        If the ufunc would have more than 64 operands.

    See Also
    --------
    fuse : Takes a function of arrays, and leaves their dtypes as they are.
    numpy.frompyfunc : Takes any function, and calls it for each element.

    Examples
    --------
    >>> @ufuncs.compose
    ... def collatz(n):
    ...     return 3 * n + 1 if n % 2 else n // 2
    >>> collatz([6, 7])
    array([ 3, 22])
    """
    if func is _UNSET:
        return lambda func: compose(func, nin, nout, identity=identity)
    if not callable(func):
        raise TypeError(f"compose needs a function, not {type(func).__name__}")
    labels = Labels(
        _safe_name(getattr(func, "__name__", "composed")),
        getattr(func, "__module__", None),
        func.__doc__ or "",
        () if identity is _UNSET else (identity,),
    )
    try:
        ufunc = _ufunc_of(func, labels, nin, nout)
    except TypeError as error:
        raise type(error)(f"{error}; {ADVICE}") from None
    _bind_suffixed_name(ufunc, func)
    return ufunc


def _ufunc_of(func: Any, labels: Labels, nin: int | None, nout: int | None) -> np.ufunc:
    count = parameters.count_inputs(func) if nin is None else operator.index(nin)
    if count < 1:
        raise TypeError(f"nin must be at least 1, not {count}")
    _check_operands(count + 1)
    if _rejects_arguments(func, count):
        raise TypeError(f"nin is {count}, which the function does not take")
    own = parameters.by_position(func, count)
    try:
        script = _script_of(func, count, own)
    except TypeError as refusal:
        # A parameter that has a default may be needed as a constant, or not be a number at all.
        for own in parameters.shorter(func) if nin is None else ():
            with contextlib.suppress(TypeError):
                script = _script_of(func, len(own.names), own)
                break
        else:
            raise refusal from None
    count = len(script.outputs)
    if not count or (nout is not None and operator.index(nout) != count):
        raise TypeError(f"nout is {nout}, but the function returns {count} values")
    _check_operands(script.nin + count)
    variants = []
    for other in parameters.variants(func) if own.names else ():
        if other.names not in ((), own.names) and len(other.names) + count <= MAX_OPERANDS:
            with contextlib.suppress(TypeError):  # a call that needs it says so
                variant = _script_of(func, len(other.names), other)
                variants.append(Definition(labels, variant, other).make_ufunc())
    return Definition(labels, script, own, variants).make_ufunc()


def _script_of(func: Any, nin: int, own: Parameters) -> Script:
    """The front is imported at first use, and in stages, which a thread's small stack can hold."""
    for stage in ("_bytecode.routines", "_compose.front.models", "_compose.front.calls"):
        importlib.import_module(f"ufuncs.{stage}")
    from ufuncs._compose.front.tracing import trace

    return trace(func, nin, own.keywords)


def _bind_suffixed_name(ufunc: np.ufunc, func: Callable[..., object]) -> None:
    """Put a renamed ufunc in its module under the new name, where pickles of 0.1.0 look for it."""
    if not inspect.isfunction(func):
        return
    name, namespace = ufunc.__name__, func.__globals__
    earlier = definition_of(namespace.get(name))
    # The name is ours to rebind only while a decorated `def` is being run again.
    redefined = earlier and namespace.get(func.__qualname__) is namespace[name]
    if name == func.__qualname__ + _SUFFIX and (redefined or name not in namespace):
        namespace[name] = ufunc


def _check_operands(count: int) -> None:
    if count > MAX_OPERANDS:
        raise ValueError(f"a ufunc can have up to {MAX_OPERANDS} inputs and outputs, not {count}")


def _rejects_arguments(func: Callable[..., object], nin: int) -> bool:
    try:
        inspect.signature(func).bind(*range(nin))
    except (TypeError, ValueError) as error:
        return isinstance(error, TypeError)  # a ValueError means that it has no signature
    return False


def _safe_name(name: str) -> str:
    """Add a suffix to a name like "add", for which NumPy, pandas and dask would run their own."""
    taken = isinstance(vars(np).get(name), np.ufunc) or hasattr(operator, f"__{name}__")
    return name + _SUFFIX if taken else name
