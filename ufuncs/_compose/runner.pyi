from collections.abc import Sequence

from typing_extensions import disjoint_base

MAX_PLANS: int

@disjoint_base
class Runner:
    def __init__(self, ladder: object, nin: int, sizes: Sequence[int]) -> None: ...
