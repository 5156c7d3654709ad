"""The two ways in which tracing stops."""

import linecache
import sys
from contextvars import ContextVar
from typing import NoReturn

# The refusals of the trace under way. NumPy or the function may catch one and go another way.
RAISED: ContextVar[list["Refusal"]] = ContextVar("refusals")


class Refusal(TypeError):
    """The function does what the engine cannot. Each door turns it into a plain TypeError."""


class Declined(BaseException):
    """The call is within the promise, but only NumPy itself gives its exact outcome.

    It is no Exception, so that the function's own handlers let it pass.
    """


def refuse(what: str, cure: str = "") -> NoReturn:
    user = sys._getframe()
    while user.f_back and user.f_globals.get("__name__", "").startswith(
        (
            "ufuncs._compose",
            "ufuncs._engine",
            "ufuncs._fuse",
            "ufuncs._flip",
            "numpy.",
            "contextlib",
        )
    ):
        user = user.f_back
    path, line = user.f_code.co_filename, user.f_lineno
    text = linecache.getline(path, line, user.f_globals).strip()
    where = f"{path}, line {line}" + (f": `{text}`" if text else "")
    refusal = Refusal(f"cannot trace {what} ({where})" + (f"; {cure}" if cure else ""))
    RAISED.get([]).append(refusal)
    raise refusal
