"""Says what a valid program of each form is. The tests run these checks after every pass."""

from collections.abc import Callable, Sequence
from typing import Any

from ufuncs._engine.ir.lowered import LaneNode, LaneProgram, uniform_nodes
from ufuncs._engine.ir.ssa import Form, N
from ufuncs._engine.ir.typed import Node, Program
from ufuncs._engine.ir.types import BOOL, FLOATS, RANGE, SIZE, fits, unsigned
from ufuncs._operations import OPERATIONS

# The field that belongs to each of these operations, and that all others leave at its default.
_OWN_FIELD = {
    "constant": "value",
    "input": "position",
    "lookup": "table",
    "call": "loop",
    "signal": "errors",
    "resize": "resized_from",
}
_CONVERSIONS = {
    "to_float": {("i4", "f4"), ("i8", "f8"), ("u8", "f8")},
    "to_signed": {("f4", "i4"), ("f8", "i8")},
    "from_half": {("u4", "f4"), ("u8", "f8")},
    "to_half": {("f4", "u4"), ("f8", "u8")},
}
# The operands that the kernels of these operations take only as constants, or as uniform values.
_IMMEDIATES: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(["quotient_by", "remainder_by", "xor_shifted", "multiply_add"], (1,)),
    **dict.fromkeys(["shift_and", "shift_left_and", "and_equal", "spread"], (1, 2)),
    **dict.fromkeys(["multiply_high_shift", "clamp"], (1, 2)),
}
# The position of the count, in the operations that shift.
_SHIFT_COUNT = dict.fromkeys(["left_shift", "right_shift", "shift_and", "shift_left_and"], 1)
_SHIFT_COUNT |= {"xor_shifted": 1, "spread": 1, "multiply_high_shift": 2}


class InvalidProgram(Exception):
    """A program breaks a rule of its form, which is a fault in whatever made it."""


def require(condition: object, rule: str) -> None:
    if not condition:
        raise InvalidProgram(rule)


def verify_typed(program: Program) -> None:
    _verify(program, Node, _verify_typed_node)
    for number in program.outputs:
        require(program.nodes[number].type != BOOL, "a truth value is cast before it is output")


def verify_lowered(program: LaneProgram) -> None:
    _verify(program, LaneNode, _verify_lane_node)
    uniform = uniform_nodes(program)
    for number, node in enumerate(program.nodes):
        for position in _IMMEDIATES.get(node.op, ()):
            arg = node.args[position]
            is_fixed = program.nodes[arg].op == "constant" or uniform & {arg, number} == {arg}
            require(
                is_fixed, f"in v{number}, operand {position} is a constant, or alone is uniform"
            )


def _verify(
    program: Form[N], node_class: type[N], verify_node: Callable[[N, list[N], Sequence[str]], None]
) -> None:
    for number, node in enumerate(program.nodes):
        try:
            require(type(node) is node_class, f"every node is a {node_class.__name__}")
            require(all(0 <= arg < number for arg in node.args), "operands come before their users")
            operands = [program.nodes[arg] for arg in node.args]
            _verify_shape(node, operands, len(program.inputs))
            verify_node(node, operands, program.inputs)
        except InvalidProgram as error:
            raise InvalidProgram(f"v{number} = {node} breaks the rule that {error}") from None
    for number in (*program.outputs, *program.effects):
        require(0 <= number < len(program.nodes), "outputs and effects are nodes")
    require({*program.uniform} <= {*range(len(program.inputs))}, "only inputs are declared uniform")
    for number in program.outputs:
        require(program.nodes[number].op != "signal", "a signal has no value to output")


def _verify_shape(node: Any, operands: Sequence[Any], input_count: int) -> None:
    """Check what does not depend on types: the fields that are set, and the count of operands."""
    for op, field in _OWN_FIELD.items():
        require(node.op == op or not getattr(node, field, None), f"only {op} has a {field}")
    if node.op in OPERATIONS:
        require(OPERATIONS[node.op].nout == 1, "a node has one value")
        count = OPERATIONS[node.op].nin
    elif node.op == "call":
        require(node.loop, "a call has a loop")
        count = node.loop.ufunc.nin
        operands = _without_mask(node, operands)
    else:
        count = 0 if node.op in ("input", "constant") else 1
    require(len(operands) == count, f"{node.op} has {count} operands")
    require(all(x.op != "signal" for x in operands), "a signal has no value to use")
    require(node.op != "input" or 0 <= node.position < input_count, "an input is the program's")
    require(node.op != "signal" or node.errors, "a signal reports something")
    require(not node.bounds or node.bounds[0] <= node.bounds[1], "bounds are in order")


def _without_mask(call: Any, operands: Sequence[Any]) -> Sequence[Any]:
    """Check a call's mask and background, if it has them, and return its other operands."""
    nin, nout = call.loop.ufunc.nin, call.loop.ufunc.nout
    sizes, allowed = [x.size for x in operands[nin:]], [1, call.size] if nout == 1 else [1]
    require(sizes == allowed[: len(sizes)], "a mask is bytes, and a background fits a lone result")
    return operands[:nin]


def _verify_source(node: Node | LaneNode, type_: str, inputs: Sequence[str]) -> None:
    """Check a node whose value comes from outside the program's arithmetic."""
    if node.op == "input":
        require(type_ == inputs[node.position] != BOOL, "an input has its declared type")
    elif node.op == "constant":
        whole = unsigned(type_) if type_ in FLOATS else type_
        require(fits((node.value, node.value), whole), "a constant fits its type")
    elif node.loop:
        require(type_ == node.loop.result_types[node.loop.result], "a call has its loop's type")
    else:
        require(node.op == "lookup", "its operation belongs to this form")


def _verify_typed_node(node: Node, operands: list[Node], inputs: Sequence[str]) -> None:
    """Check a node's type against those of its operands."""
    require(node.type in SIZE, "its type is known")
    is_bounded = node.bounds is None or (node.type in RANGE and fits(node.bounds, node.type))
    require(is_bounded, "bounds lie within an integer type")
    types = [operand.type for operand in operands]
    if node.op in _CONVERSIONS:
        require((types[0], node.type) in _CONVERSIONS[node.op], "a conversion keeps the width")
    elif node.op in OPERATIONS:
        _verify_typed_operation(node, types)
    elif node.op == "cast":
        require(node.type != BOOL, "a truth value comes from a comparison, not a cast")
        allowed = types[0] not in FLOATS or node.type in ("f4", "f8", "i4", "i8")
        require(allowed, "a float is cast only to a float, i4 or i8")
    elif node.op == "view":
        pair = {types[0], node.type}
        is_view = SIZE[types[0]] == SIZE[node.type] and len(pair & FLOATS) == 1
        require(is_view, "a view is between an integer and a float of one size")
    elif node.op == "signal":
        require(types == [BOOL], "a signal takes a truth value")
    else:
        require(BOOL not in types, "a truth value is cast before it is handed on")
        require(node.op != "lookup" or types[0] not in FLOATS, "an index is an integer")
        _verify_source(node, node.type, inputs)


def _verify_typed_operation(node: Node, types: list[str]) -> None:
    operation = OPERATIONS[node.op]
    require("internal" not in operation.facts, "its operation belongs to this form")
    if node.op == "where":
        require(types == [BOOL, node.type, node.type], "where takes a truth and two of its type")
        return
    require(len(set(types)) == 1, "operands have one type")
    compares = "compares" in operation.facts
    require(types[0] in operation.types or (compares and types[0] == BOOL), "it takes this type")
    require(node.type == (BOOL if compares else types[0]), "its type follows from its operands'")


def _verify_lane_node(node: LaneNode, operands: list[LaneNode], inputs: Sequence[str]) -> None:
    """Check a node's lanes against the widths of its operands."""
    require(node.lanes in SIZE and node.lanes != BOOL, "lanes hold integers or floats")
    if node.op == "resize":
        source = node.resized_from
        require(SIZE.get(source) == operands[0].size != node.size, "a resize changes the width")
        keeps_kind = (source in FLOATS) == (node.lanes in FLOATS)
        is_exact = node.lanes in FLOATS and SIZE[source] < node.size
        is_known = keeps_kind or is_exact or (source, node.lanes) == ("f8", "i4")
        require(is_known, "a resize keeps the kind, or widens to floats, or makes i4 of f8")
    elif node.op in OPERATIONS or node.op == "signal":
        _verify_lane_operation(node, operands)
    else:
        _verify_source(node, node.lanes, inputs)


def _verify_lane_operation(node: LaneNode, operands: list[LaneNode]) -> None:
    require(all(x.size == node.size for x in operands), "operands are as wide as its lanes")
    if node.op not in ("where", "signal"):  # these move bits, so any lanes will do
        require(node.lanes in OPERATIONS[node.op].types, "it takes these lanes")
    if node.op in _SHIFT_COUNT and (count := operands[_SHIFT_COUNT[node.op]]).op == "constant":
        require(0 <= count.value < 8 * node.size, "a constant count is less than the width")
