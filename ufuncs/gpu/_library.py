"""The GLSL files, and a copy of the arithmetic for each type.

GLSL has no generics. So the files are written for one type, `Value`, and in each copy every name
that they define takes the type as a suffix: `add` becomes `add_i4`.
"""

import functools
import re
from importlib import resources

from ufuncs._engine.ir.types import BOOL, SIZE

_DEFINITION = re.compile(r"^(?:#define|const \w+|\w+) (\w+)", re.MULTILINE)


@functools.cache
def read(name: str) -> str:
    return resources.files("ufuncs.gpu").joinpath(f"{name}.glsl").read_text("ascii")


@functools.cache
def arithmetic(type_: str) -> str:
    return for_type(_generic(type_), type_)


def for_type(text: str, type_: str) -> str:
    """`text` with the names that it takes from the arithmetic bound to one type."""
    names = defined_for(type_)
    return re.sub(r"\w+", lambda m: f"{m[0]}_{type_}" if m[0] in names else m[0], text)


@functools.cache
def defined_for(type_: str) -> frozenset[str]:
    return frozenset(_DEFINITION.findall(_generic(type_)))


def _generic(type_: str) -> str:
    return "\n".join(
        [
            f"#define BITS {1 if type_ == BOOL else 8 * SIZE[type_]}",
            f"#define SIGNED {'true' if type_[0] == 'i' else 'false'}",
            read("two_words" if SIZE[type_] == 8 else "one_word"),
            read("operations"),
        ]
    )
