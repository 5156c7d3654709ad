"""Seeded random functions of scalars that branch, as source text.

Nothing in them wraps or raises, so Python's numbers give the same values as any of the dtypes.
"""

import random

import numpy as np

_FOR_ALL = ["min({}, {})", "max({}, {})", "({} or {})", "({} and {})"]
_FOR_ALL += ["({0} // {1} if {1} else {0})", "({1} and {0} % {1})"]
OPERATIONS = {
    "u": [*_FOR_ALL, "({} + {}) % 101", "({} ^ {})", "({0} - {1} if {0} > {1} else {1} - {0})"],
    "i": [*_FOR_ALL, "({} * {} % 97)", "({} - {}) % -50", "abs({} >> 1)", "-({} & {})"],
    "f": [*_FOR_ALL, "({} - {})", "({} * {} * 0.5)", "({0} / {1} if {1} != 0 else -0.0)"],
}
_TESTS = ["{} < {}", "{} >= {}", "{} == {}", "{} != {}", "{} < {} <= {}", "{}", "not {}"]
_TESTS += ["{} in (0, 3, {})", "{} not in (1, 2)", "{} > 2 and {}", "not ({} or {} > {})"]


def branching_function(seed, kind):
    """Gives a function of two numbers of this kind of dtype, and its source."""
    rng = random.Random(seed)

    def filled(templates, depth):
        # The first operand is never a constant, which Python itself would compute.
        return rng.choice(templates).format(rng.choice("abc"), value(depth), value(0))

    def value(depth):
        if depth and rng.random() < 0.6:
            return f"({filled(OPERATIONS[kind], depth - 1)})"
        return rng.choice([*"abcabc", "0", "1", "7"])

    def block(depth):
        choice = rng.random()
        if choice < depth * 0.7:
            lines = []
            for keyword in rng.choice([["if"], ["if", "else"], ["if", "elif", "else"]]):
                lines.append("else:" if keyword == "else" else f"{keyword} {filled(_TESTS, 0)}:")
                lines += [
                    f"    {line}" for line in block(depth - 1 - (rng.random() < 0.6 < depth - 1))
                ]
            return lines
        if choice < 0.4:
            return [f"return {value(2)}, {rng.choice('abc')}"]
        return [rng.choice([f"{rng.choice('abc')} = {filled(OPERATIONS[kind], 1)}", "c //= 2"])]

    lines = ["def function(a, b):", "c = a", *block(2), f"return {value(1)}, c"]
    exec(source := "\n    ".join(lines), names := {})
    return names["function"], source


def operands_for_branches(dtype, n, seed):
    low = 0 if dtype.kind == "u" else -9
    values = np.random.default_rng(seed).integers(low, [[100], [10]], (2, n))
    return values / 4 if dtype.kind == "f" else values.astype(dtype)
