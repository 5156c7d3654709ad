"""The two ways in which tracing stops."""

import linecache
import sys
from contextvars import ContextVar
from typing import NoReturn

# The refusals of the trace under way. NumPy or the function may catch one and go another way.
RAISED: ContextVar[list["Refusal"]] = ContextVar("refusals")
_NOT_THE_USERS = ("ufuncs._compose", "ufuncs._engine", "ufuncs._flip", "numpy.", "contextlib")


class Refusal(TypeError):
    """The function does what the engine cannot. An entry point makes it a plain TypeError."""


class Declined(BaseException):
    """The call is a valid one, but only NumPy itself can give its exact outcome.

    It is not an Exception, so that the traced function's own handlers do not catch it.
    """


def refuse(what: str, cure: str = "") -> NoReturn:
    """Raise a Refusal that names what cannot be traced, the user's line, and any way round it."""
    user = sys._getframe()
    while user.f_back and user.f_globals.get("__name__", "").startswith(_NOT_THE_USERS):
        user = user.f_back
    path, line = user.f_code.co_filename, user.f_lineno
    text = linecache.getline(path, line, user.f_globals).strip()
    where = f"{path}, line {line}" + (f": `{text}`" if text else "")
    refusal = Refusal(f"cannot trace {what} ({where})" + (f"; {cure}" if cure else ""))
    RAISED.get([]).append(refusal)
    raise refusal
