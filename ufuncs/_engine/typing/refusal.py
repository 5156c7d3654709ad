"""The two ways in which typing stops."""

from typing import NoReturn


class Refusal(TypeError):
    """The call is one that the engine lacks."""


class Declined(BaseException):
    """The call is a valid one, but only NumPy itself can give its exact outcome."""


def refuse(what: str, cure: str = "") -> NoReturn:
    raise Refusal(f"cannot compile {what}" + (f"; {cure}" if cure else ""))
