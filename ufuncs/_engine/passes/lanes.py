"""Lowers a typed program to lanes of the widths that `widths.py` chooses."""

from ufuncs._engine.ir.lowered import LaneBuilder, LaneNode, LaneProgram
from ufuncs._engine.ir.typed import Node, Program
from ufuncs._engine.ir.types import BOOL, FLOATS, SIZE, Bounds, fits
from ufuncs._engine.passes.widths import Need, Widths, lane_bounds, operand_bounds, size_for
from ufuncs._operations import OPERATIONS


def choose_lanes(program: Program) -> LaneProgram:
    """The program must have bounds, as `simplify` leaves it, and its casts must be spelled out."""
    lowering = _Lowering(program)
    for number, node in enumerate(program.nodes):
        if node.op != "constant":  # a constant is made anew for each user, in that user's lanes
            lowering.lower(number)
    effects = dict.fromkeys([lowering.computed[number] for number in program.effects])
    outputs = [lowering.at_size(n, SIZE[program.nodes[n].type]) for n in program.outputs]
    nodes = tuple(lowering.nodes)
    return LaneProgram(program.inputs, nodes, tuple(outputs), tuple(effects), program.uniform)


def _integer_lanes(bounds: Bounds, size: int) -> str:
    """The lanes are signed if that will do, since AVX2 compares only signed lanes."""
    return f"i{size}" if bounds[0] < 0 or fits(bounds, f"i{size}") else f"u{size}"


class _Lowering(LaneBuilder):
    """Its methods take the numbers of typed nodes, and return those of lowered ones."""

    def __init__(self, program: Program) -> None:
        super().__init__()
        self._typed, self._widths = program.nodes, Widths(program)
        self.computed: dict[int, int] = {}  # each value, at the width chosen for it

    def lower(self, number: int) -> None:
        node, lanes = self._typed[number], self._lanes_of(number)
        args = tuple([self._operand(number, arg, lanes) for arg in node.args])
        bounds = self._bounds_at(number, self._widths.sizes[number])
        lowered = LaneNode(node.op, lanes, args, *node[3:-2], "", node.muted, bounds)
        if node.op in ("cast", "view"):
            self.computed[number] = self._conversion(node, lowered)
        elif node.op == "bitwise_and":
            self.computed[number] = self._mask(lowered)
        elif node.op in ("left_shift", "right_shift"):
            self.computed[number] = self._shift(node, lowered)
        else:
            self.computed[number] = self.add(lowered)

    def at_size(self, number: int, size: int, lanes: str = "") -> int:
        """A value in lanes of `size` bytes. An integer constant takes `lanes`, if those suit it."""
        node, own_size = self._typed[number], self._widths.sizes[number]
        if node.op == "constant":
            return self._constant_at(node, size, lanes)
        if size == own_size:
            return self.computed[number]
        kind = "i" if lane_bounds(node)[0] < 0 else "u"  # it decides how the value is extended
        resize = LaneNode(
            "resize",
            f"{kind}{size}",
            (self.computed[number],),
            resized_from=f"{kind}{own_size}",
            bounds=self._bounds_at(number, size),
        )
        return self.add(resize)

    def _constant_at(self, node: Node, size: int, lanes: str) -> int:
        if node.type in FLOATS:
            return self.constant(node.type, node.value)
        value = -node.value if node.type == BOOL else node.value
        return self.constant(lanes if lanes and lanes not in FLOATS else f"u{size}", value)

    def _operand(self, user: int, arg: int, lanes: str) -> int:
        if self._typed[user].op in ("call", "lookup"):  # their lanes are those of the result alone
            lanes = self._typed[arg].type
        return self.at_size(arg, self._widths.size_read(user, arg), lanes)

    def _lanes_of(self, number: int) -> str:
        node, need = self._typed[number], self._widths.needs[number]
        if need is Need.LOW_BITS:
            return _integer_lanes(lane_bounds(node), self._widths.sizes[number])
        if need is Need.WHOLE_VALUES:
            return _integer_lanes(operand_bounds(node, self._typed), self._widths.sizes[number])
        return self._typed[node.args[-1]].type if node.op in OPERATIONS else node.type

    def _bounds_at(self, number: int, size: int) -> Bounds | None:
        """A value's bounds, if all its bits are computed, and lanes of this size hold them."""
        node, widths = self._typed[number], self._widths
        if node.type in FLOATS:
            return None
        is_partial = (
            widths.needs[number] is Need.LOW_BITS
            and widths.needed_bits[number] < 8 * SIZE[node.type]
        )
        bounds = lane_bounds(node)
        return None if is_partial or size_for(bounds) > size else bounds

    def _conversion(self, node: Node, lowered: LaneNode) -> int:
        """cast(float)  ->  resize;  cast(mask)  ->  mask & 1;  any other cast or view  ->  nothing

        The operand of a cast between integers has been brought to the cast's width already.
        """
        source = self._typed[node.args[0]].type
        if node.op == "cast" and source in FLOATS:
            return self.add(lowered._replace(op="resize", resized_from=source))
        if source == BOOL:
            one = self.constant(lowered.lanes, 1)
            return self.add(lowered._replace(op="bitwise_and", args=(*lowered.args, one)))
        return lowered.args[0]

    def _mask(self, lowered: LaneNode) -> int:
        """x & c  ->  x, if c fills the lanes"""
        x, c = lowered.args
        return x if self.value_of(c) in (-1, 256**lowered.size - 1) else self.add(lowered)

    def _shift(self, node: Node, lowered: LaneNode) -> int:
        """x << c  ->  0;  x >> c  ->  x >> (width - 1), if c is at least the lanes' width

        Such a right shift is of a value that may be negative, or its bounds would have made it 0.
        """
        count, width = self._typed[node.args[1]], 8 * lowered.size
        if count.op != "constant" or count.value < width:
            return self.add(lowered)
        if node.op == "left_shift":
            return self.constant(lowered.lanes, 0)
        last = self.constant(lowered.lanes, width - 1)
        return self.add(lowered._replace(args=(lowered.args[0], last)))
