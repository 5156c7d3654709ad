"""`compose`: argument checks, and the ufunc's name."""

import inspect
import operator
from collections.abc import Callable
from typing import Any, overload

import numpy as np

from ufuncs._compose.composed import MAX_OPERANDS, definition_of
from ufuncs._compose.definition import Definition, Labels
from ufuncs._compose.recording import TooManyValues, record
from ufuncs._compose.tape import ComposedTape
from ufuncs._engine.typing.refusal import Refusal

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
    """Turn a Python function of numbers into a true ufunc that runs in one pass.

    `func` is called on stand-in values, once for each path through it. The ufunc then runs the
    operations that it made, with no Python and no full-size temporaries.

    Parameters
    ----------
    func : callable
        May use Python's operators, ``if``, ``and``, ``or``, ``not``, ``in`` a tuple, ``min``,
        ``max``, ``abs`` and ``divmod``; NumPy's and this package's elementwise ufuncs, and other
        composed ones; `numpy.where`, `numpy.clip`, ``astype`` and their like. Returns one value or
        a tuple. Without it, `compose` gives a decorator.
    nin : int, optional
        The number of inputs; by default, that of `func`'s positional parameters.
    nout : int, optional
        The number of outputs. If given, it is checked against what `func` returns.
    identity : number or None, optional
        As for `numpy.frompyfunc`: the result of an empty reduction. Giving it, even as None, lets
        a reduction take several axes.

    Returns
    -------
    numpy.ufunc
        It promotes its inputs to their common dtype (int8 if all are bool) and gives what `func`
        would give on that dtype, wrap-around and warnings included. A call raises TypeError if
        there is no such dtype, and OverflowError if a constant does not fit it.

    Raises
    ------
    TypeError
        If `func` does something else, has more than 256 paths, or `nin` or `nout` is wrong.
    ValueError
        If the function has more than 4032 distinct values, or the ufunc more than 64 operands.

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
    nin = _count_parameters(func) if nin is None else operator.index(nin)
    if nin < 1:
        raise TypeError(f"nin must be at least 1, not {nin}; {ADVICE}")
    _check_operands(nin + 1)
    labels = Labels(
        _safe_name(getattr(func, "__name__", "composed")),
        getattr(func, "__module__", None),
        func.__doc__ or "",
        () if identity is _UNSET else (identity,),
    )
    definition = Definition(labels, _record(func, nin))
    if definition.nout == 0 or (nout is not None and operator.index(nout) != definition.nout):
        raise TypeError(
            f"nout is {nout}, but the function returns {definition.nout} values; {ADVICE}"
        )
    _check_operands(nin + definition.nout)
    try:
        ufunc = definition.make_ufunc()
    except TypeError as error:
        raise TypeError(f"compose cannot trace this function: {error}; {ADVICE}") from None
    _bind_suffixed_name(ufunc, func)
    return ufunc


def _record(func: Callable[..., object], nin: int) -> ComposedTape:
    """Record the function, and turn each way in which that can fail into the documented error."""
    try:
        return record(func, nin)
    except Refusal as refusal:
        raise TypeError(f"compose {refusal}; {ADVICE}").with_traceback(
            refusal.__traceback__
        ) from None
    except TooManyValues as error:
        raise ValueError(f"{error}; {ADVICE}") from None
    except (TypeError, AttributeError) as error:
        if _rejects_arguments(func, nin):
            raise TypeError(f"nin is {nin}, which the function does not take; {ADVICE}") from error
        raise TypeError(f"compose cannot trace this function: {error}; {ADVICE}") from error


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
    """Add a suffix to a name like "add", for which NumPy, pandas and dask would run their own."""
    taken = isinstance(vars(np).get(name), np.ufunc) or hasattr(operator, f"__{name}__")
    return name + _SUFFIX if taken else name
