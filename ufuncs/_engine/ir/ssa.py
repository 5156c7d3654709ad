"""What both forms of program share: each is a straight line of nodes in single-assignment form.

A node is known by its number, which is its index in the program. Its `args` are the numbers of
earlier nodes.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

from ufuncs._engine.ir.types import FLOATS, Bounds, fits, wrapped


class AnyNode(Protocol):
    """A named tuple whose third field is `args`, and whose last is `bounds`."""

    @property
    def op(self) -> str: ...
    @property
    def args(self) -> tuple[int, ...]: ...
    @property
    def value(self) -> int: ...
    @property
    def position(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def muted(self) -> int: ...
    @property
    def bounds(self) -> Bounds | None: ...
    def __getitem__(self, key: slice, /) -> tuple[Any, ...]: ...
    def literal(self) -> str: ...
    def statement(self, name: str, operands: list[str]) -> str: ...
    @classmethod
    def constant(cls, type_: str, value: int, bounds: Bounds | None) -> Self: ...


N = TypeVar("N", bound=AnyNode)


class Form(NamedTuple, Generic[N]):
    """An elementwise program. It is hashable, so it can be the key of its compiled code."""

    inputs: tuple[str, ...]  # their types
    nodes: tuple[N, ...]
    outputs: tuple[int, ...]
    effects: tuple[int, ...] = ()  # nodes that run for their errors, even if nothing uses them
    # The positions of the inputs that every call will give a stride of 0, as a scalar has.
    uniform: tuple[int, ...] = ()

    def __str__(self) -> str:
        """One value a line. Inputs and constants are written where they are used."""
        names: list[str] = []
        lines = [f"inputs {', '.join(f'x{n}: {type_}' for n, type_ in enumerate(self.inputs))}"]
        if self.uniform:
            lines.append(f"uniform {', '.join(f'x{position}' for position in self.uniform)}")
        for number, node in enumerate(self.nodes):
            if node.op == "input":
                names.append(f"x{node.position}")
            elif node.op == "constant":
                names.append(node.literal())
            else:
                names.append(f"v{number}")
                statement = node.statement(names[-1], [names[arg] for arg in node.args])
                lines.append(f"{statement:40}  {_remarks(node)}".rstrip())
        for word, numbers in (("effects", self.effects), ("outputs", self.outputs)):
            if numbers:
                lines.append(f"{word} {', '.join(names[number] for number in numbers)}")
        return "\n".join(lines)


P = TypeVar("P", bound=Form[Any])


def _remarks(node: AnyNode) -> str:
    remarks = [f"errors {node.muted} muted"] if node.muted else []
    # Bounds are left out if they allow every value of the width, or are those of a truth value.
    if node.bounds and 1 < node.bounds[1] - node.bounds[0] < 256**node.size - 1:
        remarks.insert(0, "{} to {}".format(*node.bounds))
    return f"# {', '.join(remarks)}" if remarks else ""


class NodeList(Generic[N]):
    """The nodes of a program that is being built. One that is added twice is kept once."""

    node_class: type[N]

    def __init__(self) -> None:
        self.nodes: list[N] = []
        self._numbers: dict[tuple[Any, ...], int] = {}

    def add(self, node: N) -> int:
        """Return the node's number. Nodes that differ only in their bounds have equal values."""
        number = self._numbers.setdefault(node[:-1], len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return number

    def constant(self, type_: str, value: int) -> int:
        """Add a constant. A float is given as its bits, and an integer that does not fit wraps."""
        if type_ in FLOATS:
            return self.add(self.node_class.constant(type_, value, None))
        value = wrapped(value, type_)
        return self.add(self.node_class.constant(type_, value, (value, value)))

    def value_of(self, number: int) -> int | None:
        """The value of a constant, or None for any other node."""
        node = self.nodes[number]
        return node.value if node.op == "constant" else None

    def bounds_within(self, number: int, type_: str) -> Bounds | None:
        """A node's bounds, if they are known and the type holds them."""
        bounds = self.nodes[number].bounds
        return bounds if bounds and fits(bounds, type_) else None


def with_args(node: N, args: tuple[int, ...]) -> N:
    """The same as ``node._replace(args=args)``, which would be much of the time of a pass."""
    if args == node.args:
        return node
    return tuple.__new__(type(node), (*node[:2], args, *node[3:]))  # type: ignore[type-var]


def rewrite(program: P, builder: NodeList[N], replace: Callable[[N], int]) -> P:
    """Replace each node, in order, by the one whose number `replace` returns.

    `replace` adds nodes to `builder`. The `args` of the node that it gets are numbers there.
    """
    new: list[int] = []
    for node in program.nodes:
        new.append(replace(with_args(node, tuple([new[arg] for arg in node.args]))))
    return _renumbered(program, builder.nodes, new)


def _renumbered(program: P, nodes: Iterable[AnyNode], new: Sequence[int]) -> P:
    outputs = tuple([new[number] for number in program.outputs])
    effects = tuple(dict.fromkeys([new[number] for number in program.effects]))
    return type(program)(program.inputs, tuple(nodes), outputs, effects, program.uniform)


def prune(program: P) -> P:
    """Drop the nodes that no output or effect needs."""
    needed = {*program.outputs, *program.effects}
    for number in reversed(range(len(program.nodes))):
        if number in needed:
            needed.update(program.nodes[number].args)
    if len(needed) == len(program.nodes):
        return program
    new, nodes = [0] * len(program.nodes), list[AnyNode]()
    for number in sorted(needed):
        node = program.nodes[number]
        new[number] = len(nodes)
        nodes.append(with_args(node, tuple([new[arg] for arg in node.args])))
    return _renumbered(program, nodes, new)
