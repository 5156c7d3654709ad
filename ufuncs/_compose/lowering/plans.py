"""Cuts the scopes into programs, and gives each value that passes between two a slot in memory.

A plan is a list of parts, each a program or a loop of further parts. The call's operands are the
first slots, and only they may be strided.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ufuncs._compose.lowering.scope import Repetition, Scope
from ufuncs._compose.script import TooLarge
from ufuncs._engine.compiler import compile_program
from ufuncs._engine.interpreter.code import MAX_OPERANDS, Code
from ufuncs._engine.ir.ssa import with_args
from ufuncs._engine.ir.typed import Builder, Node, Program, errors_of
from ufuncs._engine.ir.types import BOOL
from ufuncs._operations import OPERATIONS, REJECTED

_LOOP_WEIGHT = 8  # the rounds that a loop is taken to make


class Run(NamedTuple):
    code: Code
    operands: list[int]


class Repeat(NamedTuple):
    """Each of the entries and exits is two slots, from and to, and the size of an element."""

    entries: list[tuple[int, int, int]]
    exits: list[tuple[int, int, int]]
    swaps: list[tuple[int, int]]
    positions: int  # a slot for the loop's own use
    enters: int
    again: int
    body: list[Any]


class Plan(NamedTuple):
    parts: list[Run | Repeat]
    tables: list[np.ndarray[Any, Any]]
    slot_count: int
    may_reject: bool
    is_quiet: bool = (
        False  # a float error may be of a branch not taken, and so counts as a rejection
    )


class Needs(NamedTuple):
    """The nodes of a scope that must run, and for each of its loops, only what matters of it."""

    nodes: set[int]
    loops: dict[int, tuple[Repetition, "Needs"]]  # by the position of the cut

    def cost(self, scope: Scope, by_width: bool) -> int:
        """Enough to tell the cheaper of two plans."""
        nodes = [scope.nodes[n] for n in self.nodes]
        free = ("input", "constant", "cast")
        own = sum([_cost(scope, x, by_width) for x in nodes if x.op not in free])
        return own + _LOOP_WEIGHT * sum(
            [x.cost(loop.body, by_width) for loop, x in self.loops.values()]
        )


def _cost(scope: Scope, node: Node, by_width: bool) -> int:
    if node.loop and node.loop.may_raise:  # it calls Python
        return 400
    width = max([scope.nodes[arg].size for arg in node.args]) if by_width else 1
    return width * OPERATIONS[node.op].cost if node.op in OPERATIONS else width


def _reports(node: Node, nodes: Sequence[Node]) -> bool:
    return bool(errors_of(node, nodes) & ~node.muted)


def needs_of(scope: Scope, roots: Iterable[int]) -> Needs:
    needs, nodes = Needs(set(roots), {}), scope.nodes
    starts = [0, *[cut.end for cut in scope.cuts]]
    for position in reversed(range(len(scope.cuts))):
        end, reports, loop = scope.cuts[position]
        needs.nodes.update([node for node, _ in reports])
        if loop:
            needs.loops[position] = loop, _ = _trimmed(loop, needs.nodes)
            needs.nodes.update([loop.enters, *[entry.outer for entry in loop.entries]])
        for number in reversed(range(starts[position], end)):
            if number in needs.nodes or (nodes[number].args and _reports(nodes[number], nodes)):
                needs.nodes.update([number, *nodes[number].args])
    return needs


def _trimmed(loop: Repetition, outer: set[int]) -> tuple[Repetition, Needs]:
    exits = [(inner, own) for inner, own in loop.exits if own in outer]
    roots = {loop.again, *[inner for inner, _ in exits]}
    while True:
        needs = needs_of(loop.body, roots)
        entries = [entry for entry in loop.entries if entry.inner in needs.nodes]
        following = {entry.following for entry in entries if entry.following is not None}
        if following <= roots:
            return loop._replace(entries=entries, exits=exits), needs
        roots |= following


class _Planner:
    def __init__(self, operand_count: int, uniform: Sequence[int]) -> None:
        self._slots, self._uniform, self.may_reject = itertools.count(operand_count), uniform, False

    def new_slot(self) -> int:
        return next(self._slots)

    def parts(
        self, scope: Scope, needs: Needs, slots: dict[int, int], results: list[tuple[int, int]]
    ) -> list[Run | Repeat]:
        """`slots` has those of the scope's inputs, and `results` the nodes to store at the end."""
        last_use = {arg: n for n in sorted(needs.nodes) for arg in scope.nodes[n].args}
        for position, cut in enumerate(scope.cuts):
            stores = _demands(needs, position) + [x for x, _ in cut.reports]
            stores += [x for x, _ in results] if cut is scope.cuts[-1] else []
            last_use |= {x: max(last_use.get(x, 0), cut.end - 1) for x in stores}
        parts, start = list[Run | Repeat](), 0
        for position, cut in enumerate(scope.cuts):
            own = [n for n in range(start, cut.end) if n in needs.nodes and scope.nodes[n].args]
            kept = [(n, self.new_slot()) for n in own if last_use.get(n, 0) >= cut.end]
            demands = {n: self.new_slot() for n in _demands(needs, position)}
            outputs = [*kept, *demands.items(), *cut.reports]
            outputs += results if cut is scope.cuts[-1] else []
            if own or outputs:
                parts.append(self._run(scope, own, slots, outputs))
            slots.update(kept)
            if position in needs.loops:
                parts.append(self._repeat(scope, *needs.loops[position], demands, slots))
            start = cut.end
        return parts

    def _run(
        self, scope: Scope, own: list[int], slots: dict[int, int], outputs: list[tuple[int, int]]
    ) -> Run:
        builder, new, operands = Builder(), dict[int, int](), list[int]()

        def source(number: int) -> int:
            if number not in new:
                node = scope.nodes[number]
                if node.op != "constant":
                    node = Node("input", node.type.replace(BOOL, "u1"), position=len(operands))
                    operands.append(slots[number])
                new[number] = builder.add(node)
                if node.type != scope.nodes[number].type:
                    new[number] = builder.add(
                        Node("not_equal", BOOL, (new[number], builder.constant("u1", 0)))
                    )
            return new[number]

        for number in own:
            node = scope.nodes[number]
            new[number] = builder.add(with_args(node, tuple(map(source, node.args))))
            self.may_reject |= bool(node.errors & REJECTED)
        outputs = outputs or [(0, self.new_slot())]  # a program has one of each, at least
        results = [source(number) for number, _ in outputs]
        results = [
            builder.add(Node("cast", "u1", (x,))) if builder.nodes[x].type == BOOL else x
            for x in results
        ]
        if not operands:
            builder.add(Node("input", "u1"))
            operands.append(self.new_slot() if scope.is_body else 0)
        if len(operands) + len(outputs) > MAX_OPERANDS:
            raise TooLarge(
                f"more than {MAX_OPERANDS} values are in use where a loop begins or ends"
            )
        uniform = tuple([n for n, slot in enumerate(operands) if slot in self._uniform])
        program: Program = builder.program(results)._replace(uniform=uniform)
        return Run(compile_program(program), operands + [slot for _, slot in outputs])

    def _repeat(
        self,
        scope: Scope,
        loop: Repetition,
        needs: Needs,
        demands: dict[int, int],
        slots: dict[int, int],
    ) -> Repeat:
        nodes, inner = loop.body.nodes, {entry.inner: self.new_slot() for entry in loop.entries}
        entries = [(demands[x.outer], inner[x.inner], nodes[x.inner].size) for x in loop.entries]
        carried = [x for x in loop.entries if x.following is not None]
        swaps = [(inner[x.inner], self.new_slot()) for x in carried]
        computed = {loop.again, *[x for x, _ in loop.exits if x not in inner]}
        stored = {x: self.new_slot() for x in sorted(computed)}
        results = [(x.following or 0, slot) for x, (_, slot) in zip(carried, swaps, strict=True)]
        slots.update({own: self.new_slot() for _, own in loop.exits})
        exits = [((inner | stored)[x], slots[own], nodes[x].size) for x, own in loop.exits]
        body = self.parts(loop.body, needs, dict(inner), [*results, *stored.items()])
        return Repeat(
            entries, exits, swaps, self.new_slot(), demands[loop.enters], stored[loop.again], body
        )


def _demands(needs: Needs, position: int) -> list[int]:
    """What the loop after a program takes from it."""
    loop = needs.loops.get(position, (None,))[0]
    return list(dict.fromkeys([loop.enters, *[x.outer for x in loop.entries]])) if loop else []


def plan_of(
    scope: Scope, results: list[int], nin: int, count: int, uniform: Sequence[int] = ()
) -> Plan:
    """The scope has had its last cut. Of `count` operands, the results follow the `nin` inputs."""
    planner = _Planner(count, uniform)
    needs = needs_of(scope, results)
    slots = {
        n: x.position for n, x in enumerate(scope.nodes) if x.op == "input" and x.position < nin
    }
    parts = planner.parts(scope, needs, slots, [(x, nin + n) for n, x in enumerate(results)])
    tables = [table.items for table in scope.context.tables]
    is_quiet = scope.context.has_left_guards_out
    return Plan(parts, tables, planner.new_slot(), planner.may_reject or is_quiet, is_quiet)
