"""What becomes of a floating-point error under the errstate and the warning filters in force."""

import contextvars
import functools
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ufuncs._engine.typing.graph import ERROR_BITS
from ufuncs._tape.tape import Entry, Site

ERROR_TEXTS = {1: "divide by zero", 2: "overflow", 4: "underflow", 8: "invalid value"}
RAISED_SHIFT = 4  # a fate is the errors that are muted, and above them those that raise
_SHOWN_ONCE = ("default", "module", "once")

# On free-threaded Python, catch_warnings keeps its filters in a context variable.
get_filters = getattr(warnings, "_get_filters", functools.partial(getattr, warnings, "filters"))


def context_within(errstate: np.errstate) -> contextvars.Context:
    """A context that holds this errstate and nothing else."""

    def enter() -> contextvars.Context:
        with errstate:
            return contextvars.copy_context()

    return contextvars.Context().run(enter)


[ERRSTATE] = context_within(np.errstate())


def _matches(pattern: re.Pattern[str] | str | None, text: str) -> bool:
    """The interpreter's own filters name a module by a plain string."""
    if isinstance(pattern, str):
        return pattern == text
    return pattern is None or bool(pattern.match(text))


def _message(error: int, name: str) -> str:
    return f"{ERROR_TEXTS[error]} encountered in {name}"


def _module_of(namespace: dict[str, Any]) -> str:
    name = namespace.get("__name__")
    return name if isinstance(name, str) else "<string>"


class Policy:
    """For one errstate and one list of filters. Only code behind a barrier can change either."""

    def __init__(self) -> None:
        self._filters = tuple(get_filters())
        self._modes = {ERROR_BITS[kind]: str(mode) for kind, mode in np.geterr().items()}
        self._shown: dict[tuple[Site, str, str], int] = {}  # errors that no one will hear of again
        # Any call of NumPy's, even on scalars, would run such a handler.
        self.has_handler = bool({"call", "log"} & {*self._modes.values()})
        self.may_raise_warnings = any(action == "error" for action, *_ in self._filters)

    def _action(self, message: str, module: str, lineno: int) -> str:
        for action, text, category, home, line in self._filters:
            is_picked = _matches(text, message) and _matches(home, module) and line in (0, lineno)
            if is_picked and issubclass(RuntimeWarning, category):
                return str(action)
        return str(warnings.defaultaction)  # type: ignore[attr-defined]

    def fate(self, site: Site, name: str, namespace: dict[str, Any]) -> int:
        """Of the errors of a call that NumPy knows by `name`."""
        module = _module_of(namespace)
        fate = self._shown.get((site, name, module), 0)
        for error, mode in self._modes.items():
            if mode == "warn":
                mode = self._action(_message(error, name), module, site.lineno)
            if mode == "ignore":
                fate |= error
            elif mode in ("raise", "error", "print"):
                fate |= error << RAISED_SHIFT
        return fate

    def warn(self, error: int, suspects: Sequence[Entry], was_costly: bool) -> None:
        """Give NumPy's warning, from the line of the first call that may have met the error.

        If it `was_costly` to find that call, and the warning will not be shown again, then the
        error is muted there from now on.
        """
        site, namespace = suspects[0].site, suspects[0].namespace
        names = dict.fromkeys(entry.signature.operation.warns_as for entry in suspects)
        name, module = " or ".join(names), _module_of(namespace)
        message, registry = _message(error, name), namespace.setdefault("__warningregistry__", {})
        warnings.warn_explicit(
            message, RuntimeWarning, site.filename, site.lineno, module, registry
        )
        if was_costly and self._action(message, module, site.lineno) in _SHOWN_ONCE:
            self._shown[site, name, module] = self._shown.get((site, name, module), 0) | error
