"""GLSL source for a program. Only numbers and names from fixed sets ever enter it."""

import functools
from collections.abc import Collection, Iterator, Sequence
from string import Template
from typing import Literal, NamedTuple, TypeAlias

from ufuncs._engine.ir.typed import Node, Program, errors_of
from ufuncs._engine.ir.types import BOOL, RANGE, SIZE
from ufuncs._operations import DIVIDED_BY_ZERO, OPERATIONS, OVERFLOWED
from ufuncs.gpu import _library

VECTOR_BYTES = 16  # of a uvec4
GROUP_SIZE = 256
PARAMETER_ROWS = 1024  # of a uvec4 each: the uniform block that every driver must offer

# By a chunk's bytes: its type in a buffer, and the part of a `Chunk` that it fills.
_STORED = {
    4: ("uint", ".front.x"),
    8: ("uvec2", ".front.xy"),
    16: ("uvec4", ".front"),
    32: ("Chunk", ""),
}
LARGEST_CHUNK_BYTES = max(_STORED)

_BIT_BY_BIT = {"bitwise_and", "bitwise_or", "bitwise_xor"}

# A packed array has its elements side by side, from the start of a chunk on.
Layout: TypeAlias = Literal["number", "packed", "strided", "unaligned"]


class ShaderSpec(NamedTuple):
    """All that a shader's source depends on.

    Its storage bindings are the status word if the program has effects, and then the operands that
    are not numbers. If it `folds`, the last input is the last result of the step before.
    """

    program: Program
    layouts: tuple[Layout, ...]  # of the inputs, the results and the tables
    lanes: int
    folds: bool
    has_int64: bool


def lanes_for(itemsizes: Collection[int]) -> int:
    """The elements in a chunk: a vector of the widest, but a word of the narrowest at least,
    since a shader cannot store less."""
    return max(VECTOR_BYTES // max(itemsizes), 4 // min(itemsizes))


def divisors_of(program: Program) -> set[int]:
    """The positions of the inputs by which it divides."""
    last = [program.nodes[node.args[-1]] for node in program.nodes if divides(node)]
    return {node.position for node in last if node.op == "input"}


def divides(node: Node) -> bool:
    return node.op in OPERATIONS and bool(OPERATIONS[node.op].errors)


def multiplier_of(divisor: int, itemsize: int) -> int:
    """For `quotient_by` in operations.glsl. Narrow values are divided in a whole word."""
    d = abs(divisor) or 1
    return (((1 << (d - 1).bit_length()) - d) << max(8 * itemsize, 32)) // d + 1


@functools.lru_cache(256)
def source(spec: ShaderSpec) -> str:
    """The compute shader for `spec`."""
    program, nin = spec.program, len(spec.program.inputs)
    operands = _Operands(spec)
    outputs = [program.nodes[number].type for number in program.outputs]
    fetch = [f"Chunk chunk{n} = {operands.read(n, own)};" for n, own in enumerate(program.inputs)]
    results = [f"result{n}" for n in range(len(outputs))]
    before, after = [], []
    if spec.folds:
        before = [fetch.pop()]
        after = [
            "turn = 0u;",
            operands.write(nin + len(outputs) - 1, outputs[-1], f"chunk{nin - 1}"),
        ]
        outputs.pop()
    fetch += [f"Chunk {result} = EMPTY;" for result in results]
    store = [operands.write(nin + n, own, results[n]) for n, own in enumerate(outputs)]
    store += [f"chunk{nin - 1} = {results[-1]};"] if spec.folds else []
    whole_chunks = _on_whole_chunks(program)
    compute = whole_chunks or list(_on_one_lane(program, operands))
    settings = {
        "LANES": f"{spec.lanes}u",
        "PASSES": "1u" if whole_chunks else "LANES",
        "NATIVE_INT64": int(spec.has_int64),
        "HAS_FLAGS": int(bool(program.effects)),
        "FOLDS": int(spec.folds),
        "GROUP_SIZE": GROUP_SIZE,
        "PARAMETER_ROWS": PARAMETER_ROWS,
        "DIVIDED_BY_ZERO": f"{DIVIDED_BY_ZERO}u",
        "OVERFLOWED": f"{OVERFLOWED}u",
    }
    blanks = {"before": before, "fetch": fetch, "compute": compute, "store": store, "after": after}
    blanks["buffers"] = list(operands.declarations.values())
    texts = {name: "\n".join(lines) for name, lines in blanks.items()}
    return Template(_library.read("main")).substitute(
        texts,
        settings="\n".join(f"#define {name} {value}" for name, value in settings.items()),
        library=_library.needed_by("\n".join(texts.values())),
    )


class _Operands:
    """Writes what reaches each operand, which is known by its position in the spec's `layouts`."""

    def __init__(self, spec: ShaderSpec) -> None:
        self.layouts, self._lanes = spec.layouts, spec.lanes
        order = sorted(range(len(self.layouts)), key=lambda n: self.layouts[n] != "number")
        self.rows = {n: row for row, n in enumerate(order, 1)}
        self._first_row = 1 + self.layouts.count("number") - bool(spec.program.effects)
        self._carried = len(spec.program.inputs) - 1 if spec.folds else None
        self.declarations: dict[int, str] = {}

    def is_uniform(self, n: int) -> bool:
        return self.layouts[n] == "number" and n != self._carried

    def read(self, n: int, type_: str) -> str:
        row = self.rows[n]
        if self.layouts[n] == "number":
            return f"repeat_lane_{type_}({self.number(n, type_)})"
        if self.layouts[n] == "packed":
            return f"as_chunk({self._packed(n, type_, 'readonly buffer')})"
        self._declare(n, type_, "load", "gather")
        return f"gather{row}(first, count, turn)"

    def number(self, n: int, type_: str) -> str:
        return f"from_words_{type_}(parameters[{self.rows[n]}].xy)"

    def write(self, n: int, type_: str, chunk: str) -> str:
        if self.layouts[n] != "packed":
            self._declare(n, type_, "scatter")
            return f"scatter{self.rows[n]}(first, count, turn, {chunk});"
        place, part = self._packed(n, type_, "buffer"), _STORED[self._lanes * SIZE[type_]][1]
        merged = f"merge(as_chunk({place}), {chunk}, {8 * SIZE[type_]}u, count)"
        return f"if (count != LANES) {chunk} = {merged};\n{place} = {chunk}{part};"

    def item(self, n: int, type_: str, index: str) -> str:
        self._declare(n, type_, "load")
        row = self.rows[n]
        return f"load{row}(parameters[{row}].x + {index} * parameters[{row}].y)"

    def _packed(self, n: int, type_: str, qualifiers: str) -> str:
        row, (stored, _) = self.rows[n], _STORED[self._lanes * SIZE[type_]]
        block = f"{qualifiers} Chunks{row} {{ {stored} chunks{row}[]; }};"
        self.declarations[n] = f"layout(std430, binding = {row - self._first_row}) {block}"
        return f"chunks{row}[PACKED({row})]"

    def _declare(self, n: int, type_: str, *files: str) -> None:
        row, aligned = self.rows[n], int(self.layouts[n] != "unaligned")
        text = Template("".join(map(_library.read, files)))
        filled = text.substitute(row=row, binding=row - self._first_row, aligned=aligned)
        self.declarations[n] = _library.for_type(filled, type_)


def _on_one_lane(program: Program, operands: _Operands) -> Iterator[str]:
    """Statements for each node, and one for each result."""
    nodes, divisions = program.nodes, dict[tuple[int, ...], str]()
    for number, node in enumerate(nodes):
        op, type_, args = node.op, node.type, node.args
        values = _values(args)
        errors = errors_of(node, nodes) & ~node.muted
        if op == "signal":
            yield f"raised |= {values} * {errors:d}u;"
            continue
        if op == "input" and operands.is_uniform(node.position):
            value = operands.number(node.position, type_)
        elif op == "input":
            value = f"get_lane_{type_}(chunk{node.position:d}, lane)"
        elif op == "constant":
            value = f"from_words_{type_}(uvec2({_words(node.value)}))"
        elif op == "cast":
            value = _converted(values, nodes[args[0]].type, type_)
        elif op == "lookup":
            table = len(program.inputs) + len(program.outputs) + node.table
            value = operands.item(table, type_, f"low_word_{nodes[args[0]].type}({values})")
        elif divides(node):
            own = _type_of_division(nodes[args[0]], nodes[args[1]])
            if args not in divisions:
                divisions[args] = f"division{number}"
                yield f"Division_{own} division{number} = {_divmod(nodes, args, own, operands)};"
            yield f"raised |= {divisions[args]}.errors & {errors:d}u;"
            value = _converted(f"{op}_{own}({divisions[args]})", own, type_)
        else:
            value = f"{op}_{nodes[args[-1]].type}({values})"
        yield f"Value_{type_} v{number} = {value};"
    for n, number in enumerate(program.outputs):
        yield f"put_lane_{nodes[number].type}(result{n}, lane, v{number});"


def _type_of_division(a: Node, b: Node) -> str:
    """One word is enough if it holds both operands, and neither is the value that may overflow."""
    ends = [*(a.bounds or RANGE[a.type]), *(b.bounds or RANGE[b.type])]
    if a.size == 8 and min(ends) >= 0 and max(ends) < 2**32:
        return "u4"
    return "i4" if a.size == 8 and max(map(abs, ends)) < 2**31 else a.type


def _divmod(nodes: Sequence[Node], args: Sequence[int], type_: str, operands: _Operands) -> str:
    """A divisor that is the same for all elements has its multiplier worked out on the host."""
    divisor = nodes[args[1]]
    pair = ", ".join(_converted(f"v{arg:d}", divisor.type, type_) for arg in args)
    if divisor.op == "constant":
        multiplier = _words(multiplier_of(divisor.value, SIZE[type_]))
        name = "divmod_by_positive" if divisor.value > 0 else "divmod_by"
        return f"{name}_{type_}({pair}, uvec2({multiplier}))"
    if divisor.op == "input" and operands.is_uniform(divisor.position):
        return f"divmod_by_{type_}({pair}, parameters[{operands.rows[divisor.position]}].zw)"
    return f"divmod_{type_}({pair})"


def _converted(value: str, own: str, type_: str) -> str:
    return value if own == type_ else f"from_words_{type_}(to_words_{own}({value}))"


def _on_whole_chunks(program: Program) -> list[str] | None:
    """The same, if no bit depends on its neighbours, so that chunks need not be taken apart."""
    values = [_of_whole_chunks(node, program.nodes) for node in program.nodes]
    if None in values or len({SIZE[node.type] for node in program.nodes}) > 1:
        return None
    return [
        *(f"uvec4 v{number} = {value};" for number, value in enumerate(values)),
        *(f"result{n}.front = v{number};" for n, number in enumerate(program.outputs)),
    ]


def _of_whole_chunks(node: Node, nodes: Sequence[Node]) -> str | None:
    """A bool is a byte here, 0 or 1."""
    op, type_, args = node.op, node.type, node.args
    if op == "input":
        return f"chunk{node.position:d}.front"
    if op == "constant":
        unit = 256 ** SIZE[type_]
        return f"uvec2({_words(node.value % unit * ((2**64 - 1) // (unit - 1)))}).xyxy"
    if op == "cast":
        return _values(args)
    if op == "invert":
        return f"{_values(args)} ^ {'0x01010101u' if type_ == BOOL else '~0u'}"
    if op == "not_equal" and nodes[args[1]].op == "constant" and nodes[args[1]].value == 0:
        return f"truth_of_bytes({_values(args[:1])})"
    return f"{op}_{type_}({_values(args)})" if op in _BIT_BY_BIT else None


def _values(args: Sequence[int]) -> str:
    return ", ".join(f"v{arg:d}" for arg in args)


def _words(number: int) -> str:
    high, low = divmod(number % 2**64, 2**32)
    return f"{low:d}u, {high:d}u"
