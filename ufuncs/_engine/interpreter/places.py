"""Gives each value that must wait in memory a place, and reuses the places of dead values."""

from collections import defaultdict
from collections.abc import Sequence

from ufuncs._engine.interpreter.schedule import Place
from ufuncs._engine.ir.lowered import LaneNode, LaneProgram
from ufuncs._engine.ir.types import SIZE


class Places:
    """The scheduler tells it of each read and write, in the order in which they will happen."""

    def __init__(
        self, program: LaneProgram, users: Sequence[Sequence[int]], uniform: set[int]
    ) -> None:
        self._uniform = uniform
        self._nodes, self._nin = program.nodes, len(program.inputs)
        self.all = [Place("operand", SIZE[type_]) for type_ in program.inputs]
        self.all += [Place("operand", program.nodes[number].size) for number in program.outputs]
        self._of_node = {n: x.position for n, x in enumerate(program.nodes) if x.op == "input"}
        self._of_node |= {n: self._nin + position for position, n in enumerate(program.outputs)}
        self._reads_left = [len(own_users) for own_users in users]
        self._free: dict[Place, list[int]] = defaultdict(list)
        self._free_after_stage: list[int] = []
        self._has_written_output = False
        self.writes_last = True

    def new(self, place: Place) -> int:
        if self._free[place]:
            return self._free[place].pop()
        self.all.append(place)
        return len(self.all) - 1

    def read(self, number: int) -> int:
        """The place from which a node's value is read."""
        if self._has_written_output and self._of_node[number] < self._nin:
            self.writes_last = False
        return self._of_node[number]

    def read_in_setup(self, number: int) -> int:
        """The same for a uniform value, which is read before any output is written."""
        return self._of_node[number]

    def write(self, number: int, outlives_stage: bool) -> int:
        """The place to which a node's value is written. An output has its own already."""
        if number in self._of_node:
            self._has_written_output = True
        elif outlives_stage:
            size = self._nodes[number].size
            place = Place("uniform", size) if number in self._uniform else Place("block", size)
            self._of_node[number] = self.new(place)
        else:
            self._of_node[number] = self.new(Place("strip", 1))
        return self._of_node[number]

    def release_operands(self, node: LaneNode) -> None:
        """Free the places of the values that this node was the last to read.

        A block stays taken until the stage ends, since later strips have yet to read it.
        """
        for arg in set(node.args):
            self._reads_left[arg] -= 1
            place = self._of_node.get(arg)
            if place is None or self._reads_left[arg]:
                continue
            if self.all[place].kind == "strip":
                self._free[self.all[place]].append(place)
            elif self.all[place].kind == "block":
                self._free_after_stage.append(place)

    def end_stage(self) -> None:
        for place in self._free_after_stage:
            self._free[self.all[place]].append(place)
        self._free_after_stage.clear()
