"""The rows of `bench --summary`: a few of each capability, taken from the full benchmark."""

from collections.abc import Iterable

from ufuncs._cli.bench.measure import Case

# Under each heading, a row's name here, and its title in the full benchmark.
ROWS = {
    "floor_div_int, remainder_int and bitwise_and, 65,536 elements": {
        "a // b, int8": "a // b, 65,536 elements: int8, mixed signs",
        "a // b, int32": "a // b, 65,536 elements: int32, mixed signs",
        "a // 7, int64": "a // 7, 65,536 elements: int64, non-negative",
        "a % b, int64": "a % b, 65,536 elements: int64, non-negative",
        "a % 7, int32": "a % 7, 65,536 elements: int32, non-negative",
        "a & b, int32": "a & b, 65,536 elements: int32, a & b",
        "a & 15, uint8": "a & b, 65,536 elements: uint8, a & 15",
    },
    "flip, a 1080p image": {
        "RGB, left to right": "flip, 1080p: uint8 x 3, axes (1,)",
        "RGB, top to bottom": "flip, 1080p: uint8 x 3, axes (0,)",
        "RGB to BGR": "flip, 1080p: uint8 x 3, axes (2,)",
    },
    "fuse, unedited functions, 100,000 elements": {
        name: f"whole jobs, 100,000 elements: {name}"
        for name in ("blend", "calendar", "vegetation")
    },
}


def cases(every: Iterable[Case]) -> list[Case]:
    by_title = {case.title: case for case in every}
    return [
        Case(heading, name, by_title[title].prepare)
        for heading, rows in ROWS.items()
        for name, title in rows.items()
    ]
