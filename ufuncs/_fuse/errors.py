"""What becomes of a floating-point error under the errstate and the warning filters in force."""

import contextlib
import contextvars
import dis
import functools
import re
import sys
import types
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ufuncs._core import lazy
from ufuncs._engine.typing.graph import ERROR_BITS

_MESSAGES = [f"{kind} encountered in " for kind in lazy.ERROR_KINDS]

# On free-threaded Python, catch_warnings keeps its filters in a context variable.
get_filters = getattr(warnings, "_get_filters", functools.partial(getattr, warnings, "filters"))


def _context_within(errstate: np.errstate) -> contextvars.Context:
    """A context that holds this errstate and nothing else."""

    def enter() -> contextvars.Context:
        with errstate:
            return contextvars.copy_context()

    return contextvars.Context().run(enter)


[ERRSTATE] = _context_within(np.errstate())


@contextlib.contextmanager
def within(errstate: object) -> Iterator[None]:
    """Put a value that `ERRSTATE` once had in force again."""
    token = ERRSTATE.set(errstate)
    try:
        yield
    finally:
        ERRSTATE.reset(token)


@functools.cache
def collecting_errstate(muted: int) -> object:
    """The errstate under which NumPy makes a noted call. Its errors are kept for the end."""
    modes: Any = {kind: "ignore" if muted & bit else "call" for kind, bit in ERROR_BITS.items()}
    return _context_within(np.errstate(call=lazy.collect_errors, **modes))[ERRSTATE]


def policy(filters: Sequence[Any]) -> lazy.Policy:
    bits = dict.fromkeys(["ignore", "warn", "raise", "call", "log", "print"], 0)
    for kind, mode in np.geterr().items():
        bits[str(mode)] |= ERROR_BITS[kind]
    bits[_fate_of_warnings(filters)] |= bits["warn"]
    return lazy.Policy(bits["ignore"], bits["call"] | bits["log"] | bits["print"], bits["raise"])


def _fate_of_warnings(filters: Sequence[Any]) -> str:
    """The errstate mode that the filters amount to.

    A filter that picks some warnings must see NumPy's own. Those are given only where NumPy makes
    the call that met the error, as it does for an error that raises.
    """
    for action, message, category, module, line in filters:
        if issubclass(RuntimeWarning, category) and _may_match(message):
            if message or module or line:
                return "raise"
            return {"ignore": "ignore", "error": "raise"}.get(action, "warn")
    return "warn"


def _may_match(message: re.Pattern[str] | None) -> bool:
    if message is None or "encountered" in message.pattern or message.pattern.startswith(".*"):
        return True
    return any(map(message.match, _MESSAGES))


def is_within_handler(caller: types.FrameType | None) -> bool:
    """Whether an exception raised now could be caught before it leaves the fused function."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame is not None and frame is not caller:
        is_ours = frame.f_globals.get("__name__", "").startswith("ufuncs._fuse.")
        if not is_ours and any(frame.f_lasti in span for span in _guarded_spans(frame.f_code)):
            return True
        frame = frame.f_back
    return False


@functools.lru_cache(256)
def _guarded_spans(code: types.CodeType) -> list[range]:
    """The offsets that lie within a `try` or `with` block."""
    entries = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    return [range(entry.start, entry.end) for entry in entries]
