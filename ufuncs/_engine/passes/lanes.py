"""Chooses each value's lane width: as narrow as its bounds allow, unless changing width costs more.

In the result a node's type is the one in which its step reads its operands, truth values are masks
of 0 or -1, and only "resize" nodes change width. A resize's detail is the type that it reads.

An integer is right in as many low bits as its users need. Sums, products and bitwise operations
need only the low bits of their operands, so they may run in lanes that their operands overflow.
"""

from collections import defaultdict
from collections.abc import Sequence

from ufuncs._engine.ir.program import BOOL, RANGE, SIZE, Bounds, Builder, Node, Program, renumbered
from ufuncs._engine.passes.bounds import unwrapped_bounds
from ufuncs._operations import OPERATIONS

_LOW_BITS = {"add", "subtract", "multiply", "negative", "where", "cast"}
_LOW_BITS |= {"bitwise_and", "bitwise_or", "bitwise_xor", "invert"}
_WHOLE_VALUES = {"equal", "not_equal", "less", "less_equal", "minimum", "maximum", "absolute"}
_WHOLE_VALUES |= {"count_ones", "signal"}
_MASK = (-1, 0)
# In steps at the wider width. Narrowing packs registers, and both go through memory.
_WIDENING_COST, _NARROWING_COST = 2, 3


def _bounds(node: Node) -> Bounds:
    return _MASK if node.type == BOOL else node.bounds or (0, 0)


def _size_for(low: int, high: int) -> int:
    bits = max(~low, high).bit_length() + 1 if low < 0 else high.bit_length()
    return 1 if bits <= 8 else 2 if bits <= 16 else 4 if bits <= 32 else 8


def _span(nodes: Sequence[Node]) -> Bounds:
    lows, highs = zip(*map(_bounds, nodes), strict=True)
    return min(lows), max(highs)


def _rule(node: Node, nodes: Sequence[Node]) -> str:
    """What a node needs of its lanes: "low bits", "whole values", or its "own type"."""
    if node.bounds is None or not node.args or nodes[node.args[-1]].bounds is None:
        return "own type"
    by_constant = nodes[node.args[-1]].op == "constant"
    if node.op in _LOW_BITS or (node.op == "left_shift" and by_constant):
        return "low bits"
    if node.op in _WHOLE_VALUES or (node.op == "right_shift" and by_constant):
        return "whole values"
    if node.op in ("floor_divide", "remainder"):
        # MIN // -1 would overflow in narrower lanes only.
        low, high = _bounds(nodes[node.args[1]])
        return "own type" if low <= -1 <= high else "whole values"
    return "own type"


class _Widths:
    def __init__(self, program: Program) -> None:
        self.program, nodes = program, program.nodes
        self.rules = [_rule(node, nodes) for node in nodes]
        self.needed_bits = self._needed_bits()
        self.sizes: list[int] = []
        self.widest: list[int] = []
        self.users: list[list[int]] = [[] for _ in nodes]
        for number, (node, rule) in enumerate(zip(nodes, self.rules, strict=True)):
            operands = [nodes[arg] for arg in node.args]
            size = widest = SIZE[node.type]
            if rule == "low bits":
                size = min(
                    _size_for(*_bounds(node)), _size_for(0, 2 ** self.needed_bits[number] - 1)
                )
                # Only a value that wraps depends on the width of its type.
                if (
                    node.type == BOOL
                    or unwrapped_bounds(node.op, node.type, operands) == node.bounds
                ):
                    widest = 8
            elif rule == "whole values":
                size = _size_for(*_span(operands[:1] if node.op == "right_shift" else operands))
                widest = SIZE[node.type] if node.op == "absolute" else 8
                if node.op in ("floor_divide", "remainder") and operands[1].op != "constant":
                    widest = size  # a loop of its own, whose cost grows fast with width
            elif node.type == BOOL and operands:
                size = widest = SIZE[operands[0].type]
            self.sizes.append(size)
            self.widest.append(widest)
            for arg, operand in zip(node.args, operands, strict=True):
                if operand.op != "constant":
                    self.users[arg].append(number)
        for narrow, wide in ((1, 2), (1, 4), (2, 4), (1, 8), (2, 8), (4, 8)):
            if narrow in self.sizes and (wide in self.sizes or wide in self._output_sizes()):
                self._widen_regions(narrow, wide)

    def _output_sizes(self) -> set[int]:
        return {SIZE[self.program.nodes[output].type] for output in self.program.outputs}

    def _needed_bits(self) -> list[int]:
        nodes = self.program.nodes
        needed = [0] * len(nodes)
        for number in (*self.program.outputs, *self.program.effects):
            needed[number] = 64
        for number in reversed(range(len(nodes))):
            node, bits = nodes[number], 64
            if node.type == BOOL:
                needed[number] = 64  # a mask must fill whatever lanes it is given
            if self.rules[number] == "low bits":
                bits = min(needed[number], 64 if node.type == BOOL else 8 * SIZE[node.type])
                last = nodes[node.args[-1]]
                if node.op == "bitwise_and" and last.op == "constant" and last.detail >= 0:
                    bits = min(bits, last.detail.bit_length())
            for arg in node.args:
                needed[arg] = max(needed[arg], bits)
        return needed

    def size_read(self, user: int, arg: int) -> int:
        """The width at which `user` takes the value `arg`."""
        node = self.program.nodes[user]
        if node.op == "lookup":
            return self.sizes[arg]
        if node.op in ("call", "cast") and self.rules[user] == "own type":
            return SIZE[self.program.nodes[arg].type]
        return self.sizes[user]

    def _cost(self, number: int) -> int:
        """Of computing a value, and of bringing it to each width at which it is read."""
        node, size = self.program.nodes[number], self.sizes[number]
        if node.op == "constant":
            return 0
        wanted = {self.size_read(user, number) for user in self.users[number]}
        # A narrower user is in another stage, which must load the value and store its own.
        restaging = sum(2 * other for other in wanted if other < size)
        if number in self.program.outputs:
            wanted.add(SIZE[node.type])
        # A value that is in memory anyway widens as it is loaded.
        cost = 1 if node.op in ("input", "lookup") else _WIDENING_COST
        resizing = sum(
            (cost * other if other > size else _NARROWING_COST * size) for other in wanted - {size}
        )
        operation = OPERATIONS.get(node.op)
        is_step = operation or (node.op == "cast" and self.program.nodes[node.args[0]].type == BOOL)
        computing = size * (operation.cost if operation else 1) if is_step else 0
        return restaging + resizing + computing

    def _widen_regions(self, narrow: int, wide: int) -> None:
        """Tries each connected group of narrow nodes in wide lanes, and keeps those that gain."""
        nodes, sizes = self.program.nodes, self.sizes
        waiting = {n for n, size in enumerate(sizes) if size == narrow and self.widest[n] >= wide}
        while waiting:
            region = [waiting.pop()]
            for number in region:
                found = waiting.intersection((*nodes[number].args, *self.users[number]))
                waiting -= found
                region += found
            touched = {*region, *(arg for number in region for arg in nodes[number].args)}
            before = sum(map(self._cost, touched))
            for number in region:
                sizes[number] = wide
            if sum(map(self._cost, touched)) > before:
                for number in region:
                    sizes[number] = narrow


def _lane_type(bounds: Bounds, size: int) -> str:
    """Signed if that will do, since AVX2 compares only signed lanes."""
    return f"i{size}" if bounds[0] < 0 or bounds[1] <= RANGE[f"i{size}"][1] else f"u{size}"


def choose_lanes(program: Program) -> Program:
    widths, nodes, builder = _Widths(program), program.nodes, Builder()
    at_size: dict[int, dict[int, int]] = defaultdict(dict)

    def bounds_at(number: int, size: int) -> Bounds | None:
        """None unless lanes of this size hold the whole value."""
        node = nodes[number]
        is_whole = (
            widths.rules[number] != "low bits" or widths.needed_bits[number] >= 8 * SIZE[node.type]
        )
        return (
            _bounds(node)
            if node.bounds and is_whole and _size_for(*_bounds(node)) <= size
            else None
        )

    def resized(number: int, size: int, lane_type: str = "") -> int:
        node, own = nodes[number], widths.sizes[number]
        if node.op == "constant":
            if node.bounds is None:
                return builder.constant(node.type, node.detail)
            value = -node.detail if node.type == BOOL else node.detail
            return builder.constant(lane_type if lane_type[:1] in ("i", "u") else f"u{size}", value)
        if size not in at_size[number]:
            kind = "i" if _bounds(node)[0] < 0 else "u"
            source = (at_size[number][own],)
            resize = Node(
                "resize", f"{kind}{size}", source, f"{kind}{own}", 0, bounds_at(number, size)
            )
            at_size[number][size] = builder.add(resize)
        return at_size[number][size]

    for number, node in enumerate(nodes):
        if node.op == "constant":
            continue
        op, rule, size = node.op, widths.rules[number], widths.sizes[number]
        operands = [nodes[arg] for arg in node.args]
        if rule == "low bits":
            type_ = _lane_type(_bounds(node), size)
        elif rule == "whole values":
            type_ = _lane_type(_span(operands[:1] if op == "right_shift" else operands), size)
        else:
            type_ = operands[-1].type if op in OPERATIONS else node.type
        args = tuple(
            resized(
                arg,
                widths.size_read(number, arg),
                nodes[arg].type if op in ("call", "lookup") else type_,
            )
            for arg in node.args
        )
        new = Node(op, type_, args, node.detail, node.muted, bounds_at(number, size))
        if op == "cast" and rule == "own type":
            result = builder.add(new._replace(op="resize", detail=operands[0].type))
        elif op == "cast" and operands[0].type == BOOL:
            result = builder.add(
                new._replace(op="bitwise_and", args=(*args, builder.constant(type_, 1)))
            )
        elif op in ("cast", "view") or (
            op == "bitwise_and" and builder.value_of(args[1]) in (-1, 256**size - 1)
        ):
            result = args[0]
        elif op.endswith("_shift") and rule != "own type" and operands[1].detail >= 8 * size:
            last = builder.constant(type_, 8 * size - 1)
            result = (
                builder.add(new._replace(args=(args[0], last)))
                if op == "right_shift"
                else builder.constant(type_, 0)
            )
        else:
            result = builder.add(new)
        at_size[number][size] = result

    final = [0] * len(nodes)
    for number in program.effects:
        final[number] = at_size[number][widths.sizes[number]]
    for number in program.outputs:
        final[number] = resized(number, SIZE[nodes[number].type])
    return renumbered(program, builder.nodes, final)
