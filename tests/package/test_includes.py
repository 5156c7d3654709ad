"""The C and C++ sources include one another in one direction."""

import graphlib
import re
from pathlib import Path

import pytest

ROOT = (Path(__file__).parents[2] / "include/ufuncs").resolve()
# From the bottom up. A file may include its own folder, and anything in an earlier row.
LAYERS = [
    ["byte_range.h", "cpuid_x86.h", "operations.h", "simd", "thread.h"],
    ["float_errors.h"],
    ["copy", "ops"],
    ["libm"],
    ["interpreter"],
    ["kernels.h"],
    ["targets.h"],
    ["loop"],
    ["kernels.cpp", "steps.cpp"],
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts}
INCLUDES = {
    path.relative_to(ROOT): [
        (path.parent / name).resolve(strict=True).relative_to(ROOT)
        for name in re.findall(r'#include "(.+?)"', path.read_text("utf-8"))
    ]
    for path in ROOT.rglob("*")
    if path.suffix in (".h", ".hpp", ".cpp")
}


def test_every_part_has_a_layer():
    assert {path.parts[0] for path in INCLUDES} == set(LEVELS)


@pytest.mark.parametrize("part", LEVELS)
def test_a_part_includes_only_lower_layers(part):
    upwards = [
        f"{path} includes {included}"
        for path in INCLUDES
        for included in INCLUDES[path]
        if path.parts[0] == part != included.parts[0] and LEVELS[included.parts[0]] >= LEVELS[part]
    ]
    assert upwards == []


def test_no_file_includes_itself_through_others():
    assert len([*graphlib.TopologicalSorter(INCLUDES).static_order()]) == len(INCLUDES)
