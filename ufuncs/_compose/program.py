"""A traced integer expression: what the CPU interpreter and the shader generator both read."""

from typing import NamedTuple


class Node(NamedTuple):
    """One value of a program.

    ``op`` is ``"input"`` (``args`` holds its position), ``"constant"`` (``args`` holds a Python
    int), ``"ceil_divide"`` or the name of a NumPy ufunc (``args`` holds indexes of earlier nodes).
    """

    op: str
    args: tuple[int, ...]


class Program(NamedTuple):
    """Nodes in order of evaluation, all of one integer dtype.

    A division that no output uses still runs, because it may warn.
    """

    nin: int
    nodes: tuple[Node, ...]
    outputs: tuple[int, ...]
