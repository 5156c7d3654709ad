"""The GLSL files, and a copy of the arithmetic for each type.

GLSL has no generics. So the files are written for one type, `Value`, and in each copy every name
that they define takes the type as a suffix: `add` becomes `add_i4`.
"""

import functools
import re
from importlib import resources

from ufuncs._engine.ir.types import BOOL, RANGE, SIZE

_DEFINITION = re.compile(r"^(?:#define|const \w+|\w+) (\w+)", re.MULTILINE)
_START = re.compile(r"^(?=#define|\w)", re.MULTILINE)
_WORD = re.compile(r"\w+")


@functools.cache
def read(name: str) -> str:
    """Without its comments."""
    text = resources.files("ufuncs.gpu").joinpath(f"{name}.glsl").read_text("ascii")
    return re.sub(r" *//.*", "", text)


def needed_by(text: str) -> str:
    """The definitions that `text` uses, directly or not. A driver takes long over unused ones."""
    wanted, kept = set(_WORD.findall(text)), []
    for name, words, definition in reversed(_definitions()):
        if name in wanted:
            wanted |= words
            kept.append(definition)
    return "\n".join(reversed(kept))


@functools.cache
def _definitions() -> list[tuple[str, set[str], str]]:
    """Each one's name, words and text. It comes after all those that it uses."""
    files = [read("chunks"), read("locate"), *[for_type(_generic(own), own) for own in RANGE]]
    parts = _START.split("\n".join(files))[1:]
    return [
        (_DEFINITION.findall(part)[0], set(_WORD.findall(part)), part.strip()) for part in parts
    ]


def for_type(text: str, type_: str) -> str:
    """`text` with the names that it takes from the arithmetic bound to one type."""
    names = defined_for(type_)
    return _WORD.sub(lambda m: f"{m[0]}_{type_}" if m[0] in names else m[0], text)


@functools.cache
def defined_for(type_: str) -> frozenset[str]:
    return frozenset(_DEFINITION.findall(_generic(type_)))


def _generic(type_: str) -> str:
    return "\n".join(
        [
            f"#define BITS {1 if type_ == BOOL else 8 * SIZE[type_]}",
            f"#define BYTES {SIZE[type_]}u",
            f"#define SIGNED {'true' if type_[0] == 'i' else 'false'}",
            read("two_words" if SIZE[type_] == 8 else "one_word"),
            read("operations"),
        ]
    )
