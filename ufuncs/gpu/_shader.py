"""GLSL source for a program. Only numbers and names from fixed sets ever enter it."""

from collections.abc import Collection, Sequence
from string import Template
from typing import Literal, NamedTuple, TypeAlias

from ufuncs._engine.ir.typed import Node, Program, errors_of
from ufuncs._engine.ir.types import BOOL, SIZE
from ufuncs._operations import DIVIDED_BY_ZERO, OPERATIONS, OVERFLOWED
from ufuncs.gpu import _library

VECTOR_BYTES = 16  # of a uvec4
GROUP_SIZE = 256
PARAMETER_ROWS = 1024  # of a uvec4 each: the uniform block that every driver must offer
FIRST_INPUT_ROW = 2
ITEM_SIZES = (1, 2, 4, 8)

# By a chunk's bytes: its type in a buffer, and the part of a `Chunk` that it fills.
_STORED = {
    4: ("uint", ".front.x"),
    8: ("uvec2", ".front.xy"),
    16: ("uvec4", ".front"),
    32: ("Chunk", ""),
}
LARGEST_CHUNK_BYTES = max(_STORED)

_BIT_BY_BIT = {"bitwise_and", "bitwise_or", "bitwise_xor"}

InputLayout: TypeAlias = Literal["scalar", "packed", "strided"]


class ShaderSpec(NamedTuple):
    """All that a shader's source depends on, and so the key that it is cached by.

    Its storage bindings are the status word if the program has effects, the inputs that are not
    scalars, then the results.
    """

    program: Program
    layouts: tuple[InputLayout, ...]  # of the inputs

    @property
    def outputs(self) -> list[str]:
        """Their types."""
        return [self.program.nodes[number].type for number in self.program.outputs]

    @property
    def itemsizes(self) -> set[int]:
        """Of its arrays. A check on scalars alone has none, and any size serves it."""
        inputs = zip(self.program.inputs, self.layouts, strict=True)
        types = [type_ for type_, layout in inputs if layout != "scalar"] + self.outputs
        return {SIZE[type_] for type_ in types} or {4}


def lanes_for(itemsizes: Collection[int]) -> int:
    """The elements in a chunk: a vector of the widest, but a word of the narrowest at least,
    since a shader cannot store less."""
    return max(VECTOR_BYTES // max(itemsizes), 4 // min(itemsizes))


def source(spec: ShaderSpec, has_int64: bool) -> str:
    """The compute shader for `spec`."""
    program, lanes = spec.program, lanes_for(spec.itemsizes)
    types = sorted({*program.inputs, *(node.type for node in program.nodes)})
    whole_chunks = _on_whole_chunks(program)
    settings = {
        "LANES": f"{lanes}u",
        "PASSES": "1u" if whole_chunks else "LANES",
        "NATIVE_INT64": int(has_int64 and any(SIZE[type_] == 8 for type_ in types)),
        "HAS_FLAGS": int(bool(program.effects)),
        "GROUP_SIZE": GROUP_SIZE,
        "PARAMETER_ROWS": PARAMETER_ROWS,
        "DIVIDED_BY_ZERO": f"{DIVIDED_BY_ZERO}u",
        "OVERFLOWED": f"{OVERFLOWED}u",
    }
    library = [_library.read("chunks"), _library.read("locate"), *map(_library.arithmetic, types)]
    buffers: list[str] = []

    def binding() -> int:
        return bool(program.effects) + len(buffers)

    def packed(qualifiers: str, name: str, type_: str) -> str:
        """Declares a buffer of chunks, and gives this invocation's."""
        stored, _ = _STORED[lanes * SIZE[type_]]
        block = f"{qualifiers} {name.title()} {{ {stored} {name}[]; }};"
        buffers.append(f"layout(std430, binding = {binding()}) {block}")
        return f"{name}[position[{ITEM_SIZES.index(SIZE[type_])}]]"

    fetch, merge, store = [], [], []
    for n, (type_, layout) in enumerate(zip(program.inputs, spec.layouts, strict=True)):
        row = FIRST_INPUT_ROW + n
        if layout == "scalar":
            chunk = f"as_chunk(parameters[{row}])"
        elif layout == "packed":
            chunk = f"as_chunk({packed('readonly buffer', f'input{n}', type_)})"
        else:
            gather = Template(_library.read("gather")).substitute(binding=binding(), n=n, row=row)
            buffers.append(_library.for_type(gather, type_))
            chunk = f"gather{n}(first, low, high)"
        fetch.append(f"Chunk chunk{n} = {chunk};")
    for n, type_ in enumerate(spec.outputs):
        place, bits = packed("buffer", f"output{n}", type_), 8 * SIZE[type_]
        fetch.append(f"Chunk result{n} = EMPTY;")
        merge.append(f"result{n} = merge(as_chunk({place}), result{n}, {bits}u, low, high);")
        store.append(f"{place} = result{n}{_STORED[lanes * SIZE[type_]][1]};")

    return Template(_library.read("main")).substitute(
        settings="\n".join(f"#define {name} {value}" for name, value in settings.items()),
        library="\n".join(library),
        buffers="\n".join(buffers),
        fetch="\n".join(fetch),
        compute="\n".join(whole_chunks or _on_one_lane(spec)),
        merge="\n".join(merge),
        store="\n".join(store),
    )


def _on_one_lane(spec: ShaderSpec) -> list[str]:
    """Statements for each node, and one for each result."""
    nodes, lines = spec.program.nodes, []
    divisions: dict[tuple[int, ...], str] = {}
    for number, node in enumerate(nodes):
        op, type_, args = node.op, node.type, node.args
        values = _values(args)
        errors = errors_of(node, nodes) & ~node.muted
        if op == "signal":
            lines.append(f"raised |= {values} * {errors:d}u;")
            continue
        if op == "input":
            # Naming one lane of a scalar lets the compiler prepare a divisor once for all lanes.
            lane = "0u" if spec.layouts[node.position] == "scalar" else "lane"
            value = f"get_lane_{type_}(chunk{node.position:d}, {lane})"
        elif op == "constant":
            value = f"from_words_{type_}(uvec2({_words(node.value)}))"
        elif op == "cast":
            value = f"from_words_{type_}(to_words_{nodes[args[0]].type}({values}))"
        elif OPERATIONS[op].errors:
            if args not in divisions:
                divisions[args] = f"division{number}"
                lines.append(f"Division_{type_} division{number} = divmod_{type_}({values});")
            lines.append(f"raised |= {divisions[args]}.errors & {errors:d}u;")
            value = f"{op}_{type_}({divisions[args]})"
        else:
            value = f"{op}_{nodes[args[-1]].type}({values})"
        lines.append(f"Value_{type_} v{number} = {value};")
    for n, number in enumerate(spec.program.outputs):
        lines.append(f"put_lane_{nodes[number].type}(result{n}, lane, v{number});")
    return lines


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
