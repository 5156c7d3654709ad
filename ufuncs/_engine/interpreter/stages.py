"""Puts a program's nodes in order: in few stages, and so that the accumulator is seldom stored."""

import heapq
from collections import defaultdict
from collections.abc import Hashable

from ufuncs._engine.ir.program import SIZE, Node, Program
from ufuncs._operations import OPERATIONS


def is_call(node: Node) -> bool:
    return node.op in ("call", "lookup") or (
        node.op in OPERATIONS and "steps" not in OPERATIONS[node.op].facts
    )


def lane_bytes(node: Node) -> int:
    return max(SIZE[node.type], SIZE[node.detail]) if node.op == "resize" else SIZE[node.type]


def is_narrowing(node: Node) -> bool:
    return node.op == "resize" and SIZE[node.type] < SIZE[node.detail]


def _stage_key(node: Node) -> Hashable:
    """Nodes with equal keys can share a stage. One call gives a quotient and its remainder."""
    if not is_call(node):
        return lane_bytes(node), node.muted
    if node.op == "call":
        return node.detail._replace(result=0), node.args, node.muted
    both = node.op in ("floor_divide", "remainder")
    return "divmod" if both else node.op, node.type, node.args, node.detail, node.muted


def with_copies(program: Program) -> tuple[list[Node], list[int]]:
    """Gives each output a node of its own, and spreads out a constant that is read as a block."""
    nodes, outputs = list(program.nodes), list[int]()

    def copy_of(number: int) -> int:
        size = SIZE[nodes[number].type]
        nodes.append(Node("copy", f"u{size}", (number,)))
        return len(nodes) - 1

    for number, node in enumerate(program.nodes):
        if node.op in ("resize", "lookup") and nodes[node.args[0]].op == "constant":
            nodes[number] = node._replace(args=(copy_of(node.args[0]),))
    for number in program.outputs:
        outputs.append(copy_of(number) if number in outputs or not nodes[number].args else number)
    return nodes, outputs


def keeps_accumulator(node: Node) -> bool:
    return node.op == "signal" or is_narrowing(node)


def _ranks(nodes: list[Node], users: list[list[int]]) -> list[int]:
    """Depth first and the deeper operand first, which keeps few values waiting."""
    depths = [0] * len(nodes)
    for number, node in enumerate(nodes):
        depths[number] = 1 + max([depths[arg] for arg in node.args], default=0)
    ranks, count = [0] * len(nodes), 0
    pending = [number for number in reversed(range(len(nodes))) if not users[number]]
    while pending:
        number = pending.pop()
        if number < 0:
            ranks[~number] = count = count + 1
        elif not ranks[number]:
            ranks[number] = -1
            pending += [~number, *sorted(nodes[number].args, key=depths.__getitem__)]
    return ranks


def in_stages(nodes: list[Node], users: list[list[int]]) -> list[list[int]]:
    """A stage takes every node that is ready for it, and first those that use the accumulator."""
    keys, ranks = [_stage_key(node) for node in nodes], _ranks(nodes, users)
    missing = [len({a for a in node.args if nodes[a].args}) for node in nodes]
    ready: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)
    for number, node in enumerate(nodes):
        if node.args and not missing[number]:
            heapq.heappush(ready[keys[number]], (ranks[number], number))
    stages = []
    while ready:
        key = min(ready, key=lambda key: ready[key][0])
        waiting, stage, following = ready[key], list[int](), list[int]()
        while waiting or following:
            number = following.pop() if following else heapq.heappop(waiting)[1]
            stage.append(number)
            is_held = not keeps_accumulator(nodes[number])
            keepers: list[int] = []
            for user in sorted(users[number], key=ranks.__getitem__):
                missing[user] -= 1
                if missing[user]:
                    continue
                if is_held and keys[user] == key and keeps_accumulator(nodes[user]):
                    keepers.append(user)
                elif is_held and keys[user] == key and not following:
                    following.append(user)
                else:
                    heapq.heappush(ready[keys[user]], (ranks[user], user))
            following += keepers
        del ready[key]
        stages.append(stage)
    return stages
