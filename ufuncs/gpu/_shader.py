"""GLSL source for a program. Only numbers and names from fixed sets ever enter it."""

import functools
from importlib import resources
from string import Template
from typing import Any, Literal, NamedTuple

import numpy as np

from ufuncs._compose.program import Program
from ufuncs._operations import DIVIDED_BY_ZERO, OPERATIONS, OVERFLOWED
from ufuncs.gpu._flags import FLAGS_OF_DIVISION

CHUNK_BYTES = 16  # what one invocation writes to each result
GROUP_SIZE = 256
PARAMETER_ROWS = 1024  # of 16 bytes: the uniform block that every driver must offer

_BITWISE = {"bitwise_and", "bitwise_or", "bitwise_xor"}


class Access(NamedTuple):
    """How a shader reads one input."""

    layout: Literal["scalar", "packed", "strided"]
    dtype: np.dtype[Any]


class Kernel(NamedTuple):
    """All that a shader's source depends on, and so the key that it is cached by."""

    program: Program
    dtype: np.dtype[Any]
    inputs: tuple[Access, ...]

    @property
    def divides(self) -> bool:
        """Whether storage binding 0 is the status word. Inputs follow it, then results."""
        return any(node.op in FLAGS_OF_DIVISION for node in self.program.nodes)


def source(kernel: Kernel, has_int64: bool) -> str:
    """The compute shader for `kernel`."""
    program, dtype, inputs = kernel
    # Where no bit depends on its neighbours, a chunk need not be taken apart into lanes.
    by_chunk = all(node.op == "input" or node.op in _BITWISE for node in program.nodes)
    settings = {
        "BITS": 8 * dtype.itemsize,
        "SIGNED": _boolean(dtype.kind == "i"),
        "NATIVE_INT64": int(has_int64 and dtype.itemsize == 8),
        "DIVIDES": int(kernel.divides),
        "PASSES": "1u" if by_chunk else "LANES",
        "GROUP_SIZE": GROUP_SIZE,
        "PARAMETER_ROWS": PARAMETER_ROWS,
        "DIVIDE_BY_ZERO": f"{DIVIDED_BY_ZERO}u",
        "OVERFLOW": f"{OVERFLOWED}u",
    }
    library = ["wide" if dtype.itemsize == 8 else "narrow", "operations", "locate"]

    buffers: list[str] = []
    fetch = []
    for n, access in enumerate(inputs):
        binding = kernel.divides + len(buffers)
        if access.layout == "scalar":
            chunk = f"parameters[{1 + n}]"
        elif access.layout == "packed":
            buffers.append(_chunk_buffer(binding, "readonly buffer", f"input{n}"))
            chunk = f"input{n}[position]"
        else:
            buffers.append(_gather(binding, n, access.dtype, dtype))
            chunk = f"gather{n}(first, low, high)"
        if dtype.kind == "b":
            chunk = f"truth_of_bytes({chunk})"
        fetch.append(f"uvec4 chunk{n} = {chunk};")

    results = range(len(program.outputs))
    for n in results:
        buffers.append(_chunk_buffer(kernel.divides + len(buffers), "buffer", f"output{n}"))
        fetch.append(f"uvec4 result{n} = uvec4(0u);")

    return Template(_read("main")).substitute(
        settings="\n".join(f"#define {name} {value}" for name, value in settings.items()),
        library="\n".join(map(_read, library)),
        buffers="\n".join(buffers),
        fetch="\n".join(fetch),
        compute="\n".join(_statements(kernel, by_chunk)),
        merge="\n".join(
            f"result{n} = merge(output{n}[position], result{n}, low, high);" for n in results
        ),
        store="\n".join(f"output{n}[position] = result{n};" for n in results),
    )


def _statements(kernel: Kernel, by_chunk: bool) -> list[str]:
    """One assignment for each node, and one for each result."""
    lines = []
    divisions: dict[tuple[int, ...], str] = {}
    for index, (op, args) in enumerate(kernel.program.nodes):
        values = ", ".join(f"v{arg:d}" for arg in args)
        if op == "input":
            # Naming one lane of a scalar lets the compiler prepare a divisor once for all lanes.
            lane = "0u" if kernel.inputs[args[0]].layout == "scalar" else "lane"
            value = f"chunk{args[0]}" if by_chunk else f"get_lane(chunk{args[0]}, {lane})"
        elif op == "constant":
            high, low = divmod(args[0] % 2**64, 2**32)
            value = f"from_words(uvec2({low}u, {high}u))"
        elif op in FLAGS_OF_DIVISION:
            if args not in divisions:
                divisions[args] = f"division{index}"
                lines.append(f"Division division{index} = divide({values});")
            value = f"{op}({divisions[args]}, raised)"
        elif op in OPERATIONS:
            value = f"{op}({values})"
        else:
            raise TypeError(f"the GPU has no operation {op!r}")
        lines.append(f"{'uvec4' if by_chunk else 'Value'} v{index} = {value};")
    for n, index in enumerate(kernel.program.outputs):
        lines.append(
            f"result{n} = v{index};" if by_chunk else f"put_lane(result{n}, lane, v{index});"
        )
    return lines


def _chunk_buffer(binding: int, qualifiers: str, name: str) -> str:
    return f"layout(std430, binding = {binding}) {qualifiers} {name.title()} {{ uvec4 {name}[]; }};"


def _gather(binding: int, n: int, stored: np.dtype[Any], wanted: np.dtype[Any]) -> str:
    return Template(_read("gather")).substitute(
        binding=binding,
        n=n,
        bits=8 * stored.itemsize,
        signed=_boolean(stored.kind == "i"),
        truth=_boolean("b" in (stored.kind, wanted.kind)),
        same_dtype=_boolean(stored == wanted),
    )


def _boolean(value: bool) -> str:
    return "true" if value else "false"


@functools.cache
def _read(name: str) -> str:
    return resources.files("ufuncs.gpu").joinpath(f"{name}.glsl").read_text("ascii")
