from collections.abc import Iterable
from typing import Any, TypeAlias, final

import numpy as np
from typing_extensions import disjoint_base

from ufuncs._tape.allowance import Allowance
from ufuncs._tape.signature import Signature

# A signature, the errors that are muted, and the arguments. Each of those is the position of a
# number, or a view's slot, offset, shape and strides.
_Described: TypeAlias = tuple[Signature, int, tuple[Any, ...]]

@disjoint_base
class Site:
    filename: str
    lineno: int
    def __init__(self, filename: str, lineno: int) -> None: ...

@final
class Buffer:
    array: Any
    dtype: np.dtype[Any]
    is_new: bool
    is_live: bool

@final
class Entry:
    signature: Signature
    muted: int
    site: Site
    namespace: dict[str, Any]
    line: Any

@final
class Pool: ...

@final
class Tape:
    observer: Any
    entries: list[Entry]
    buffers: list[Buffer]
    warnings: list[tuple[int, list[Entry]]] | None
    exception: BaseException | None
    def add_warnings(self, positions: Iterable[int], errors: int) -> int: ...
    def buffer_facts(self) -> list[tuple[int, bool, bool, bool]]: ...
    def number_bits(self, first: int = 0) -> bytes: ...
    def described(self, first: int = 0) -> list[_Described]: ...

@disjoint_base
class BackEnd:
    is_on_host: bool
    allowance: Allowance
    def takes(self, signature: Signature) -> bool: ...
    def cannot_raise(self, tape: Tape) -> bool: ...
    def run(self, tape: Tape) -> int: ...
