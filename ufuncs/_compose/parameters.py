"""Calls that leave out arguments which have defaults, or give arguments by keyword.

A default that is a number becomes a scalar input. Any other, such as None, decides what the
function does. So that is compiled once more without the parameter, as a *variant*.
"""

import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose.composed import definition_of

_NUMBERS = (bool, int, float, np.bool, np.integer, np.floating)
_MOST_OPTIONAL = 3  # parameters whose default is None, and which a call may give in any combination


class Parameters(NamedTuple):
    """The inputs of one ufunc. The first `positional` are the function's first parameters."""

    names: tuple[str, ...] = ()
    positional: int = 0
    defaults: tuple[tuple[str, Any], ...] = ()  # those that are numbers

    @property
    def keywords(self) -> tuple[str, ...]:
        return self.names[self.positional :]


def count_inputs(function: Callable[..., object]) -> int:
    if isinstance(function, np.ufunc):
        return function.nin
    try:
        kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
    except ValueError:
        raise TypeError(f"compose needs nin for {function!r}, which has no signature") from None
    if inspect.Parameter.VAR_POSITIONAL in kinds:
        raise TypeError("compose needs nin for a function that takes *args")
    return sum(kind < inspect.Parameter.VAR_POSITIONAL for kind in kinds)


def _listed(function: Callable[..., object]) -> list[inspect.Parameter]:
    try:
        found = (
            []
            if isinstance(function, np.ufunc)
            else inspect.signature(function).parameters.values()
        )
    except ValueError:
        return []
    return [x for x in found if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)]


def _taking(listed: list[inspect.Parameter], taken: Sequence[inspect.Parameter]) -> Parameters:
    names = tuple([x.name for x in listed if x in taken])
    leading = itertools.takewhile(lambda x: x in taken and x.kind != x.KEYWORD_ONLY, listed)
    defaults = [(x.name, x.default) for x in taken if isinstance(x.default, _NUMBERS)]
    plain = [(name, x if type(x) in (bool, int, float) else x + 0) for name, x in defaults]
    return Parameters(names, len(list(leading)), tuple(plain))


def by_position(function: Callable[..., object], nin: int) -> Parameters:
    listed = _listed(function)
    taken = [x for x in listed[:nin] if x.kind != x.KEYWORD_ONLY]
    return _taking(listed, taken) if len(taken) == nin else Parameters()


def shorter(function: Callable[..., object]) -> Iterator[Parameters]:
    """With fewer and fewer of the positional parameters that have defaults.

    As many as can be must stay inputs, since an argument after the last would be an output.
    """
    listed = _listed(function)
    positional = [x for x in listed if x.kind != x.KEYWORD_ONLY]
    for count in reversed(range(1, len(positional))):
        if positional[count].default is not positional[count].empty:
            yield _taking(listed, positional[:count])


def variants(function: Callable[..., object]) -> Iterator[Parameters]:
    """Those with the fewest inputs come first."""
    listed = _listed(function)
    always = [x for x in listed if x.default is x.empty or isinstance(x.default, _NUMBERS)]
    optional = [x for x in listed if x.default is None]
    sizes = range(len(optional) + 1) if len(optional) <= _MOST_OPTIONAL else (0, len(optional))
    for size in sizes:
        for chosen in itertools.combinations(optional, size):
            yield _taking(listed, [*always, *chosen])


def completed(
    ufunc: np.ufunc, args: Sequence[Any], options: dict[str, Any]
) -> tuple[np.ufunc, tuple[Any, ...], dict[str, Any]]:
    """The same call with all inputs by position, which may be one of a variant.

    If it is complete as it stands, the options are the very same dict.
    """
    definition = definition_of(ufunc)
    own, others = definition.parameters, definition.variants
    given = dict(zip(own.names, args, strict=False))
    known = {*own.names, *[name for x in others for name in definition_of(x).parameters.names]}
    named = {name: x for name, x in options.items() if name in known and name not in given}
    is_whole = len(args) >= ufunc.nin and not any(x is None for x in given.values())
    if not own.names or (is_whole and not named):
        return ufunc, tuple(args), options
    given = {name: x for name, x in (given | named).items() if x is not None}
    for candidate in (ufunc, *others):
        parameters = definition_of(candidate).parameters
        if (values := dict(parameters.defaults) | given).keys() == {*parameters.names}:
            rest = {name: x for name, x in options.items() if name not in named}
            return candidate, (*map(values.get, parameters.names), *args[ufunc.nin :]), rest
    missing = [name for name in own.names if name not in given | dict(own.defaults)]
    problem = f"needs {', '.join(missing)}" if missing else f"cannot take {', '.join(named)} so"
    raise TypeError(f"{ufunc.__name__}() {problem}")
