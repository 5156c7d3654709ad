"""Puts a program's nodes in order: in few stages, and so that the accumulator is seldom stored."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Sequence

from ufuncs._engine.ir.lowered import LaneNode, LaneProgram
from ufuncs._engine.ir.types import SIZE
from ufuncs._engine.libm import sine_beside
from ufuncs._operations import OPERATIONS

_CALLS = {"call", "lookup", *(name for name, op in OPERATIONS.items() if "steps" not in op.facts)}
# A value that waits for a later stage takes up to 4 KB of the first-level cache.
_MOST_EARLY_VALUES = 4


def is_call(node: LaneNode) -> bool:
    """Whether a node is computed by a loop over the whole block, and not by a step."""
    return node.op in _CALLS


def lane_bytes(node: LaneNode) -> int:
    """The lane width of a node's stage. A resize runs at the wider of its two widths."""
    return max(node.size, SIZE[node.resized_from]) if node.op == "resize" else node.size


def is_narrowing(node: LaneNode) -> bool:
    return node.op == "resize" and node.size < SIZE[node.resized_from]


def is_widening(node: LaneNode) -> bool:
    return node.op == "resize" and node.size > SIZE[node.resized_from]


def keeps_accumulator(node: LaneNode) -> bool:
    """A signal gives no value, and a narrowing goes straight to memory."""
    return node.op == "signal" or is_narrowing(node)


def users_of(nodes: Sequence[LaneNode]) -> list[list[int]]:
    users: list[list[int]] = [[] for _ in nodes]
    for number, node in enumerate(nodes):
        for arg in set(node.args):
            users[arg].append(number)
    return users


def with_copies(program: LaneProgram, uniform: set[int]) -> LaneProgram:
    """Append "copy" nodes, which only the scheduler knows, for values that no step would store.

    Those are an output that is an input, a constant, uniform or an earlier output; and a constant
    that is resized or used as an index, since those steps read a block from memory.
    """
    nodes, outputs = list(program.nodes), list[int]()

    def copy_of(number: int) -> int:
        nodes.append(LaneNode("copy", f"u{nodes[number].size}", (number,)))
        return len(nodes) - 1

    for number, node in enumerate(program.nodes):
        if node.op in ("resize", "lookup") and nodes[node.args[0]].op == "constant":
            nodes[number] = node._replace(args=(copy_of(node.args[0]),))
    for number in program.outputs:
        is_stored = nodes[number].args and number not in uniform and number not in outputs
        outputs.append(number if is_stored else copy_of(number))
    return program._replace(nodes=tuple(nodes), outputs=tuple(outputs))


def _stage_key(node: LaneNode) -> Hashable:
    """Nodes with equal keys can share a stage.

    One call gives a quotient and its remainder, or a sine and its cosine.
    """
    if not is_call(node):
        return lane_bytes(node), node.muted
    if loop := node.loop:
        # A background, which follows the operand and the mask, is for one result only.
        sine = sine_beside(loop.ufunc, loop.type_numbers) if len(node.args) < 3 else None
        return loop._replace(ufunc=sine or loop.ufunc, result=0), node.args, node.muted
    op = "divmod" if node.op in ("floor_divide", "remainder") else node.op
    return op, node.lanes, node.args, node.table, node.muted


def _depths(nodes: Sequence[LaneNode], keys: Sequence[Hashable]) -> list[int]:
    """The length of the longest path to each node. A change of stage outweighs all steps."""
    depths, change = [0] * len(nodes), len(nodes)
    for number, node in enumerate(nodes):
        for arg in node.args:
            is_apart = depths[arg] and keys[arg] != keys[number]
            depths[number] = max(depths[number], depths[arg] + (change if is_apart else 1))
    return depths


def _ranks(nodes: Sequence[LaneNode], users: list[list[int]], depths: list[int]) -> list[int]:
    """Number the nodes in post-order, the deeper operand first, which keeps few values waiting.

    A widening load comes as late as it can, since until then its value waits in less memory.
    """
    ranks, count, visited = [0] * len(nodes), 0, set[int]()
    stack = [(number, False) for number in reversed(range(len(nodes))) if not users[number]]
    while stack:
        number, has_operands = stack.pop()
        if has_operands:
            count += 1
            ranks[number] = count
        elif number not in visited:
            visited.add(number)
            stack.append((number, True))
            args = sorted(nodes[number].args, key=depths.__getitem__)
            loads = [arg for arg in args if is_widening(nodes[arg])]
            sources = [nodes[arg].args[0] if arg in loads else arg for arg in args]
            stack += [(arg, False) for arg in (*loads, *sources)]
    return ranks


def in_stages(
    nodes: Sequence[LaneNode], users: list[list[int]], uniform: set[int]
) -> list[list[int]]:
    """Return the nodes of each stage, the uniform ones first. Inputs and constants are in none."""
    queue, stages = _ReadyQueue(nodes, users, uniform), []
    while queue.first() is not None:
        stages.append(queue.take_stage())
    return stages


class _ReadyQueue:
    """List scheduling: a node is ready once all its operands are computed.

    A stage may take a node early, ahead of others of less rank, which makes for fewer stages. But
    its value then waits, so only a few such values may be alive at once.
    """

    def __init__(
        self, nodes: Sequence[LaneNode], users: list[list[int]], uniform: set[int]
    ) -> None:
        self._nodes, self._users = nodes, users
        self._keys = [_stage_key(node) for node in nodes]
        self._ranks = _ranks(nodes, users, _depths(nodes, self._keys))
        for number in uniform:
            self._keys[number] = "setup", self._keys[number]
            self._ranks[number] -= len(nodes)
        self._missing = [len({arg for arg in node.args if nodes[arg].args}) for node in nodes]
        self._reads_left = [len(own_users) for own_users in users]
        self._early: set[int] = set()
        self._is_taken = [False] * len(nodes)
        # Heaps by rank: of the ready nodes for each key, and of all, where taken ones may linger.
        self._by_key: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)
        self._all: list[tuple[int, int]] = []
        for number, node in enumerate(nodes):
            if node.args and not self._missing[number]:
                self._push(number)

    def _push(self, number: int) -> None:
        entry = self._ranks[number], number
        heapq.heappush(self._by_key[self._keys[number]], entry)
        heapq.heappush(self._all, entry)

    def first(self) -> int | None:
        """The ready node of least rank."""
        while self._all and self._is_taken[self._all[0][1]]:
            heapq.heappop(self._all)
        return self._all[0][1] if self._all else None

    def take_stage(self) -> list[int]:
        """Take the first node, and those that are or become ready for its stage."""
        first = self._all[0][1]
        heap, stage = self._by_key[self._keys[first]], list[int]()
        is_one_call, is_early = is_call(self._nodes[first]), False
        next_up: list[int] = []  # a stack of the nodes that can use what the accumulator holds
        while heap or next_up:
            if not next_up:
                is_early = heap[0][1] != self.first() and not is_one_call
                if is_early and len(self._early) >= _MOST_EARLY_VALUES:
                    break
            number = next_up.pop() if next_up else heapq.heappop(heap)[1]
            stage.append(number)
            self._take(number, is_early)
            self._release_users(number, next_up)
        return stage

    def _take(self, number: int, is_early: bool) -> None:
        self._is_taken[number] = True
        if is_early and self._users[number]:
            self._early.add(number)
        for arg in set(self._nodes[number].args):
            self._reads_left[arg] -= 1
            if not self._reads_left[arg]:
                self._early.discard(arg)

    def _release_users(self, number: int, next_up: list[int]) -> None:
        """Queue the users that a node makes ready. Some can take it from the accumulator.

        Those are all the users that leave the accumulator as it is, and after them one other.
        """
        is_held = not keeps_accumulator(self._nodes[number])
        keepers = []
        for user in sorted(self._users[number], key=self._ranks.__getitem__):
            self._missing[user] -= 1
            if self._missing[user]:
                continue
            can_follow = is_held and self._keys[user] == self._keys[number]
            if can_follow and keeps_accumulator(self._nodes[user]):
                keepers.append(user)
            elif can_follow and not next_up:
                next_up.append(user)
            else:
                self._push(user)
        next_up += keepers
