"""Writes the script: steps under the guard of the state that is running, forks and joins."""

import builtins
import linecache
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ufuncs._compose.front.states import Heap, Mismatch, Path, State
from ufuncs._compose.front.values import CONSTANT_TYPES, Number, Thrown, described, refuse
from ufuncs._compose.operations import COMPARISONS, FLOAT_TESTS, LOGIC, errors_of
from ufuncs._compose.script import MAX_STEPS, Loop, Operand, Ref, Step, Table, TooLarge

MAX_STATES = 256  # that cannot be joined
MAX_WORK = 3_000_000  # operations that are interpreted
_GIVE_BOOLS = LOGIC | FLOAT_TESTS | {"bool", "is_type", "is_double"}
_MESSAGES = {"ZeroDivisionError": "division by zero", "IndexError": "index out of range"}


def constant_of(x: Any) -> Any:
    """The plain number that x is, be it an IntEnum or an array with no axes. Else None."""
    if type(x) is np.ndarray and not x.ndim:
        x = x[()]
    if type(x) in CONSTANT_TYPES:
        return x
    if isinstance(x, int | float):
        return int.__add__(x, 0) if isinstance(x, int) else float.__mul__(x, 1)
    return None


def is_number(x: object) -> bool:
    return type(x) is Number or constant_of(x) is not None


def operand_of(x: Any) -> Operand:
    if type(x) is Number:
        return x.ref
    if (constant := constant_of(x)) is None:
        is_array = isinstance(x, np.ndarray)
        refuse(
            f"{'an ndarray' if is_array else described(x)} in place of a number",
            "make it an input, or use `fuse`" if is_array else "",
        )
    return constant


class Tracer:
    def __init__(
        self,
        nin: int,
        uncaught: frozenset[Any],
        merges_constants: bool,
        most_steps: int = MAX_STEPS,
    ) -> None:
        self._most_steps = most_steps
        self.state: State
        self.heap, self.items = Heap(), list[Step | Loop]()
        self.count, self.size, self.work, self.nesting = nin, 0, 0, 0
        self.raised: list[State] = []  # forks in which the last step has failed
        self.has_merged_constants = False
        # `identity` reads the step behind each value and what loops carry, and keeps its labels.
        self.makers, self.carried = dict[int, Step](), set[int]()
        self.labels, self.nans = dict[int, Ref](), dict[int, tuple[int, Any]]()
        self._uncaught, self._merges_constants = uncaught, merges_constants
        self._conjunctions: dict[Path, Ref] = {}
        self._inside = 0  # how many tests lead to the innermost loop, whose body needs none of them
        self._places: dict[tuple[str, int], str] = {}
        self._tables: dict[tuple[Any, ...], Table] = {}

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MAX_WORK:
            raise TooLarge(
                f"compose stopped after {MAX_WORK:,} operations on constants ({self.place()}); "
                "compute tables before the function, and not in it"
            )

    def place(self) -> str:
        """The innermost line that is the user's."""
        for frame in reversed(self.state.frames):
            if not frame.globals.get("__name__", "").startswith(__package__):
                key = path, line = frame.code.co_filename, frame.routine.ops[frame.position].line
                if key not in self._places:
                    text = linecache.getline(path, line, frame.globals).strip()
                    quoted = f": `{text}`" if text else ""
                    self._places[key] = f"{os.path.basename(path)}, line {line}{quoted}"
                return self._places[key]
        return "a built-in function"

    def table(self, items: np.ndarray[Any, Any], is_pythons: bool) -> Table:
        items = items.astype(items.dtype.newbyteorder("="), copy=False)
        key = items.dtype.char, items.tobytes(), is_pythons
        return self._tables.setdefault(key, Table(np.frombuffer(key[1], items.dtype), is_pythons))

    def new_ref(self) -> Ref:
        self.count += 1
        return Ref(self.count - 1)

    def append(self, item: Step | Loop) -> None:
        self.size += 1
        if self.size > self._most_steps:
            raise TooLarge(f"compose takes up to {self._most_steps} values ({self.place()})")
        self.items.append(item)
        if type(item) is Step:
            self.makers.update(dict.fromkeys(item.results, item))

    def logic(self, op: str, *operands: Operand, options: tuple[Any, ...] = ()) -> Ref:
        """Add a step that cannot fail, and so needs no guard."""
        result = self.new_ref()
        self.append(Step(op, operands, (result.number,), None, "", options))
        return result

    def copy_of(self, x: Operand) -> Ref:
        """The same value in another object, which `identity` must not trace back to x."""
        copy = self.logic("select", True, x, x)
        del self.makers[copy.number]
        return copy

    def conjunction(self, tests: Path) -> Ref | None:
        known = len(tests)
        while known and tests[:known] not in self._conjunctions:
            known -= 1
        result = self._conjunctions.get(tests[:known])
        for number, answer in tests[known:]:
            test = Ref(number) if answer else self.logic("not", Ref(number))
            result = test if result is None else self.logic("both", result, test)
        if result is not None:
            self._conjunctions[tests] = result
        return result

    def guard(self) -> Ref | None:
        return self.conjunction(self.state.path[self._inside :])

    def is_guarded(self) -> bool:
        """Whether any frame is within a `try` or a `with`."""
        return any(frame.routine.ops[frame.position].is_guarded for frame in self.state.frames)

    def step(self, op: str, *args: Any, options: tuple[Any, ...] = (), count: int = 1) -> Any:
        """Add a step, and fork for each error of it that the function may handle."""
        state, place, guard = self.state, self.place(), self.guard()
        site = tuple([(frame.code, frame.position) for frame in state.frames]), op
        possible = errors_of(op) if self.is_guarded() else []
        caught = tuple([name for name in possible if (site, name) not in self._uncaught])
        refs = [self.new_ref() for _ in range(count + len(caught))]
        operands, results = tuple(map(operand_of, args)), tuple([ref.number for ref in refs])
        self.append(Step(op, operands, results, guard, place, options, caught, state.muted))
        for name, failed in zip(caught, refs[count:], strict=True):
            other = self.fork(failed)
            message = (_MESSAGES.get(name, f"invalid operand of {op}"),)
            other.value = Thrown(
                vars(builtins)[name], message, place, sites=frozenset({(site, name)})
            )
            self.raised.append(other)
        is_array = any(type(x) is Number and x.memory is not None for x in args)
        is_bool = op in _GIVE_BOOLS
        is_array = (is_array and not is_bool) or op in ("numpy.astype", "numpy.byteswap")
        numbers = [Number(ref, is_bool, object() if is_array else None) for ref in refs[:count]]
        return numbers[0] if count == 1 else tuple(numbers)

    def truth(self, x: Number) -> Number:
        """A comparison may give one of NumPy's bools, but a test does not mind which."""
        last = self.items[-1] if self.items else None
        is_compared = type(last) is Step and last.op in COMPARISONS and x.ref.number in last.results
        return x if x.is_bool or (is_compared and self.is_at_branch()) else self.step("bool", x)

    def is_at_branch(self) -> bool:
        frame = self.state.frames[-1]
        first = op = frame.routine.ops[frame.position]
        while op.name == "apply" and op.arg[0] is bool:
            op = frame.routine.ops[op.next]
        return op is not first and op.name == "branch"

    def fork(self, test: Ref) -> State:
        """Return a state in which the test holds. In the running one, it does not."""
        other = self.heap.copied(self.state)
        other.path += ((test.number, True),)
        self.state.path += ((test.number, False),)
        self.spend(8)
        return other

    def replace(self, new_for: Callable[[Any], Any]) -> None:
        """Put another value in the place of each number of the running state."""
        state = self.state
        new = self.heap.combined(state, state, lambda x, _: new_for(x), visits_all=True)
        state.frames, state.value, state.handled = new.frames, new.value, new.handled

    def joined(self, states: list[State], at_end: bool = False) -> list[State]:
        """Merge all that can be merged, first those whose ways parted last."""
        if len(states) == 1:
            return states
        groups: list[
            tuple[int, list[State]]
        ] = []  # each shares that many tests with the one before
        previous: Path = ()
        for state in [*sorted(states, key=lambda state: state.path), None]:
            shared = _shared_length(previous, state.path) if state else -1
            while len(groups) > 1 and groups[-1][0] > shared:
                for other in groups.pop()[1]:
                    self._add_to(groups[-1][1], other, at_end)
            if state:
                groups.append((shared, [state]))
                previous = state.path
        return groups[0][1] if groups else []

    def _add_to(self, group: list[State], state: State, at_end: bool) -> None:
        for position in reversed(range(len(group))):
            self.spend(8)
            try:
                group[position] = self._merged(group[position], state, at_end)
                return
            except Mismatch:
                continue
        group.append(state)
        if len(group) > MAX_STATES:
            refuse(
                f"more than {MAX_STATES} paths that differ in more than numbers",
                "keep lists at one length, and let branches choose numbers only",
            )

    def _merged(self, a: State, b: State, at_end: bool) -> State:
        choices: dict[tuple[int, int], tuple[Number, Any, Any]] = {}

        def choice(x: Any, y: Any) -> Number:
            numbers = [z for z in (x, y) if type(z) is Number]
            if not numbers and not (self._merges_constants or at_end):
                raise Mismatch
            self.has_merged_constants |= not numbers
            is_bool = all(z.is_bool if type(z) is Number else type(z) is bool for z in (x, y))
            memory = next((z.memory for z in numbers if z.memory is not None), None)
            return choices.setdefault((id(x), id(y)), (Number(Ref(-1), is_bool, memory), x, y))[0]

        merged = self.heap.combined(a, b, choice)
        shared = _shared_length(a.path, b.path)
        own, other = a.path[shared:], b.path[shared:]
        merged.path = a.path[:shared]
        if len(own) != 1 or other != ((own[0][0], not own[0][1]),):
            either = self.logic("either", self.conjunction(own), self.conjunction(other))
            merged.path += ((either.number, True),)
        is_split = own[0][0] == other[0][0]
        for number, x, y in choices.values():
            test = Ref(own[0][0]) if is_split else self.conjunction(own)
            pair = (y, x) if is_split and not own[0][1] else (x, y)
            number.ref = self.logic("select", test, *map(operand_of, pair))
        return merged

    @contextmanager
    def loop_body(self, path: Path) -> Iterator[list[Step | Loop]]:
        """Within it, steps go to the list that it gives."""
        outer = self.items, self._conjunctions, self.labels, self._inside
        self.items, self._conjunctions, self.labels, self._inside = [], {}, {}, len(path)
        try:
            yield self.items
        finally:
            self.items, self._conjunctions, self.labels, self._inside = outer


def _shared_length(a: Sequence[Any], b: Sequence[Any]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((n for n, (x, y) in pairs if x != y), min(len(a), len(b)))
