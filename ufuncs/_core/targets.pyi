from collections.abc import Iterator

built: tuple[str, ...]
supported: tuple[str, ...]
TYPES: tuple[str, ...]
FACTS: dict[str, int]

def operations() -> Iterator[
    tuple[int, str, int, int, frozenset[str], int, int | None, frozenset[str], int]
]: ...
def select(name: str) -> None: ...
def selected() -> str: ...
