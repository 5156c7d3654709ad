"""Turns a Program into instructions over a few reusable registers, for the CPU interpreter."""

from typing import Literal, NamedTuple

from ufuncs._compose.program import Node, Program
from ufuncs._operations import OPERATIONS, Operation


class Place(NamedTuple):
    kind: Literal["operand", "constant", "register"]  # operands are the inputs, then the outputs
    number: int


class Instruction(NamedTuple):
    op: Operation
    places: tuple[Place, ...]  # inputs, then outputs


class Schedule(NamedTuple):
    instructions: list[Instruction]
    constants: list[int]
    registers: int


class _Step(NamedTuple):
    op: str
    args: tuple[int, ...]
    results: tuple[int, ...]


def _steps(nodes: tuple[Node, ...]) -> list[_Step]:
    """The nodes that compute something. A quotient and its remainder become one step."""
    indexes = {node: index for index, node in enumerate(nodes)}
    steps = []
    for index, (op, args) in enumerate(nodes):
        if op in ("floor_divide", "remainder"):
            pair = [indexes.get(Node(half, args), -1) for half in ("floor_divide", "remainder")]
            if -1 not in pair:
                if index == min(pair):
                    steps.append(_Step("divmod", args, tuple(pair)))
                continue
        if op not in ("input", "constant"):
            steps.append(_Step(op, args, (index,)))
    return steps


def schedule(program: Program) -> Schedule:
    """Nothing is written to an output before the last read of an input, which it may alias."""
    nodes, outputs = program.nodes, program.outputs
    steps = _steps(nodes)
    constants = [0]
    places: dict[int, Place] = {}
    for index, (op, args) in enumerate(nodes):
        if op == "input":
            places[index] = Place("operand", args[0])
        elif op == "constant":
            places[index] = Place("constant", len(constants))
            constants.append(args[0])

    # x & x is a copy. An input that is returned as it is waits in a register, like any result.
    saved = {index: -1 - index for index in outputs if nodes[index].op == "input"}
    steps = [_Step("bitwise_and", (old, old), (new,)) for old, new in saved.items()] + steps
    outputs = tuple(saved.get(index, index) for index in outputs)

    last_use = {value: at for at, step in enumerate(steps) for value in step.args + step.results}
    last_use.update(dict.fromkeys(outputs, len(steps)))
    free: list[Place] = []
    registers = 0
    instructions = []
    for at, (op, args, results) in enumerate(steps):
        inputs = [places[value] for value in args]
        free += {places[v] for v in args if last_use[v] == at and places[v].kind == "register"}
        for value in results:
            if at == len(steps) - 1 and outputs.count(value) == 1:
                places[value] = Place("operand", program.nin + outputs.index(value))
            elif free:
                places[value] = free.pop()
            else:
                places[value] = Place("register", registers)
                registers += 1
        free += [places[value] for value in results if last_use[value] == at]
        if op == "negative":  # NumPy's own loop has been wrong for some strides
            op, inputs = "subtract", [Place("constant", 0), *inputs]
        instructions.append(
            Instruction(OPERATIONS[op], (*inputs, *(places[value] for value in results)))
        )

    for position, value in enumerate(outputs, program.nin):
        source, target = places[value], Place("operand", position)
        if source != target:
            instructions.append(Instruction(OPERATIONS["bitwise_and"], (source, source, target)))
    return Schedule(instructions, constants, registers)
