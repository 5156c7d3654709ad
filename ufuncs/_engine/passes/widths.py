"""Chooses each value's lane width: as narrow as its bounds allow, unless changing width costs more.

First each node gets the range of widths at which it would be exact. It starts at the narrowest, and
groups of nodes are then widened within their ranges wherever that is no dearer.
"""

from collections.abc import Sequence
from enum import Enum, auto

from ufuncs._engine.ir.typed import Node, Program
from ufuncs._engine.ir.types import BOOL, FLOATS, SIZE, Bounds
from ufuncs._engine.passes.bounds import unwrapped_bounds
from ufuncs._operations import OPERATIONS


class Need(Enum):
    """What an operation needs of its lanes to be exact."""

    # The low bits of its result depend only on those of its operands, as in a sum. So it may run
    # in lanes that its operands overflow, if its users need no more bits than those lanes have.
    LOW_BITS = auto()
    # It may run in any lanes that hold its operands' whole values, as a comparison does.
    WHOLE_VALUES = auto()
    # It runs only in its own type, as all that reads or gives a float does.
    OWN_TYPE = auto()


_ON_LOW_BITS = {"add", "subtract", "multiply", "negative", "where", "cast"}
_ON_LOW_BITS |= {"bitwise_and", "bitwise_or", "bitwise_xor", "invert"}
_ON_WHOLE_VALUES = {"equal", "not_equal", "less", "less_equal", "minimum", "maximum", "absolute"}
_ON_WHOLE_VALUES |= {"count_ones", "signal"}
_DIVISIONS = ("floor_divide", "remainder")
_ALL_BITS = 64
# In steps at the wider width. Narrowing packs registers, and both go through memory.
_WIDENING_COST, _NARROWING_COST = 2, 3


def lane_bounds(node: Node) -> Bounds:
    """The bounds of an integer, or of the mask that holds a truth value."""
    return (-1, 0) if node.type == BOOL else node.bounds or (0, 0)


def operand_bounds(node: Node, nodes: Sequence[Node]) -> Bounds:
    """Bounds that cover a node's operands. A shift's count need not fit the lanes."""
    args = node.args[:1] if node.op == "right_shift" else node.args
    lows, highs = zip(*[lane_bounds(nodes[arg]) for arg in args], strict=True)
    return min(lows), max(highs)


def size_for(bounds: Bounds) -> int:
    """The bytes of the narrowest lane, signed or not, that holds these bounds."""
    low, high = bounds
    return _size_for_bits(max(~low, high).bit_length() + 1 if low < 0 else high.bit_length())


def _size_for_bits(bits: int) -> int:
    return 1 if bits <= 8 else 2 if bits <= 16 else 4 if bits <= 32 else 8


def _need_of(node: Node, nodes: Sequence[Node]) -> Need:
    """Classify a node. A shift by an array keeps its type, whose width limits the count."""
    if node.type in FLOATS or not node.args or nodes[node.args[-1]].type in FLOATS:
        return Need.OWN_TYPE
    last = nodes[node.args[-1]]
    if node.op in _ON_LOW_BITS or (node.op == "left_shift" and last.op == "constant"):
        return Need.LOW_BITS
    if node.op in _ON_WHOLE_VALUES or (node.op == "right_shift" and last.op == "constant"):
        return Need.WHOLE_VALUES
    if node.op in _DIVISIONS:
        # -128 // -1 is 128 in a wide type, but would overflow in bytes.
        low, high = lane_bounds(last)
        return Need.OWN_TYPE if low <= -1 and high >= -1 else Need.WHOLE_VALUES
    return Need.OWN_TYPE


class Widths:
    """For each node of a program: its need, the low bits that its users read, and its size."""

    def __init__(self, program: Program) -> None:
        self._program, self._nodes = program, program.nodes
        self.needs = [_need_of(node, program.nodes) for node in program.nodes]
        self.needed_bits = self._find_needed_bits()
        ranges = [self._exact_sizes(number) for number in range(len(program.nodes))]
        self.sizes = [narrowest for narrowest, _ in ranges]
        self._widest = [widest for _, widest in ranges]
        self._users = self._find_users()
        output_sizes = {SIZE[program.nodes[output].type] for output in program.outputs}
        for narrow, wide in ((1, 2), (1, 4), (2, 4), (1, 8), (2, 8), (4, 8)):
            if narrow in self.sizes and (wide in self.sizes or wide in output_sizes):
                self._widen_regions(narrow, wide)

    def size_read(self, user: int, arg: int) -> int:
        """The width at which `user` takes the value `arg`."""
        op = self._nodes[user].op
        if op == "lookup":
            return self.sizes[arg]
        if op in ("call", "cast") and self.needs[user] is Need.OWN_TYPE:
            return SIZE[self._nodes[arg].type]
        return self.sizes[user]

    def _find_users(self) -> list[list[int]]:
        """A constant is left with none, since it costs nothing at any width."""
        users: list[list[int]] = [[] for _ in self._nodes]
        for number, node in enumerate(self._nodes):
            for arg in node.args:
                if self._nodes[arg].op != "constant":
                    users[arg].append(number)
        return users

    def _find_needed_bits(self) -> list[int]:
        """Work back from the outputs, to find how many low bits of each value are ever read."""
        needed = [0] * len(self._nodes)
        for number in (*self._program.outputs, *self._program.effects):
            needed[number] = _ALL_BITS
        for number in reversed(range(len(self._nodes))):
            bits = self._bits_read(number, needed[number])
            for arg in self._nodes[number].args:
                needed[arg] = max(needed[arg], bits)
        return needed

    def _bits_read(self, number: int, needed: int) -> int:
        """How many low bits of its operands a node reads, to give `needed` bits of its own."""
        node = self._nodes[number]
        if self.needs[number] is not Need.LOW_BITS:
            return _ALL_BITS
        bits, last = min(needed, 8 * SIZE[node.type]), self._nodes[node.args[-1]]
        if node.op == "bitwise_and" and last.op == "constant" and last.value >= 0:
            return min(bits, last.value.bit_length())
        return bits

    def _exact_sizes(self, number: int) -> tuple[int, int]:
        """The narrowest and the widest lanes in which a node may run."""
        node, need = self._nodes[number], self.needs[number]
        operands, own = [self._nodes[arg] for arg in node.args], SIZE[node.type]
        if need is Need.LOW_BITS:
            size = min(size_for(lane_bounds(node)), _size_for_bits(self.needed_bits[number]))
            # A value that wraps must do so at the width of its type.
            wraps = unwrapped_bounds(node.op, node.type, operands) != node.bounds
            return size, own if wraps and node.type != BOOL else 8
        if need is Need.WHOLE_VALUES:
            size = size_for(operand_bounds(node, self._nodes))
            if node.op in _DIVISIONS and operands[1].op != "constant":
                return size, size  # it is a loop of its own, whose cost grows fast with width
            return size, own if node.op == "absolute" else 8  # abs(-128) wraps in int8 alone
        if node.type == BOOL and operands:  # a mask is as wide as the floats that it compares
            own = SIZE[operands[0].type]
        return own, own

    def _cost(self, number: int) -> int:
        """The cost of computing a value, and of bringing it to each width at which it is read."""
        node, size = self._nodes[number], self.sizes[number]
        if node.op == "constant":
            return 0
        wanted, converted = set[int](), set[int]()
        for user in self._users[number]:
            other = self.size_read(user, number)
            (converted if other > size and self._nodes[user].op == "to_float" else wanted).add(
                other
            )
        # A narrower user is in another stage, which must load the value and store its own.
        cost = sum(2 * other for other in wanted if other < size)
        if number in self._program.outputs:
            wanted.add(SIZE[node.type])
        # A value that is in memory anyway widens as it is loaded.
        widening = 1 if self._is_in_memory(node) else _WIDENING_COST
        if converted and not self._is_in_memory(
            node
        ):  # it is stored, and converted as it is loaded
            cost += sum(converted)
        for other in wanted - {size}:
            cost += widening * other if other > size else _NARROWING_COST * size
        return cost + size * self._cost_of_step(node)

    def _is_in_memory(self, node: Node) -> bool:
        """Whether a value is loaded and not computed, or is just such a value in another type."""
        source = self._nodes[node.args[0]] if node.op == "cast" else node
        return source.op in ("input", "lookup")

    def _cost_of_step(self, node: Node) -> int:
        if node.op in OPERATIONS:
            return OPERATIONS[node.op].cost
        # Of the casts between integers, only that of a mask to 0 or 1 takes a step.
        return int(node.op == "cast" and self._nodes[node.args[0]].type == BOOL)

    def _widen_regions(self, narrow: int, wide: int) -> None:
        """Widen each connected region of narrow nodes, unless that makes it dearer."""
        sizes, widest = self.sizes, self._widest
        waiting = {n for n, size in enumerate(sizes) if size == narrow and widest[n] >= wide}
        while waiting:
            region = self._take_region(waiting)
            affected = {*region, *(arg for number in region for arg in self._nodes[number].args)}
            before = sum(map(self._cost, affected))
            self._set_size(region, wide)
            if sum(map(self._cost, affected)) > before:
                self._set_size(region, narrow)

    def _take_region(self, waiting: set[int]) -> list[int]:
        """Remove a node from `waiting`, with all that are connected to it through others there."""
        region = [waiting.pop()]
        for number in region:
            found = waiting.intersection((*self._nodes[number].args, *self._users[number]))
            waiting -= found
            region += found
        return region

    def _set_size(self, region: list[int], size: int) -> None:
        for number in region:
            self.sizes[number] = size
