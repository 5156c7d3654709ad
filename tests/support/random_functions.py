"""The one generator of seeded random functions for `compose`, and for the engine and GPU under it.

In a template, {a} is a value that depends on the arguments, {b} is one too or else a constant, {c}
is a constant that fits the dtype of {a}, {k} is a count of its bits, {t} is any integer dtype,
and {q} is a condition.
"""

import bisect
import functools
import math
import random
from typing import NamedTuple

import numpy as np

import ufuncs
from support.values import INTEGER_DTYPES


class Style(NamedTuple):
    operations: list[str]
    depth: int  # of an expression
    most_statements: int
    constants: tuple[int, ...] = ()  # if there are none, they come from the limits of the dtype
    conditions: tuple[str, ...] = ()  # with any, it is scalar Python, which branches
    uses_all_values: bool = False


_OPERATORS = [f"{{a}} {op} {{b}}" for op in ("+", "-", "*", "&", "|", "^", "<<", ">>", "//", "%")]
_OPERATORS += [f"{{c}} {op} {{a}}" for op in ("-", "<<", ">>", "//", "%")]
_OPERATORS += ["-{a}", "~{a}", "abs({a})", "np.minimum({a}, {b})", "np.maximum({b}, {a})"]

# Every value has the dtype of the arguments. Integers wrap, and divisions may warn.
ONE_DTYPE = Style(
    _OPERATORS
    + [f"np.{name}({{a}})" for name in ("negative", "invert", "absolute")]
    + [f"np.{name}({{a}}, {{b}})" for name in ("floor_divide", "subtract", "left_shift")]
    + [f"ufuncs.{name}_int({{a}}, {{b}})" for name in ("floor_div", "remainder", "ceil_div")]
    + ["ufuncs.bitwise_and({a}, {b})", "divmod({a}, {b})[0]", "ufuncs.divmod_int({b}, {a})[1]"],
    depth=1,
    most_statements=12,
    constants=(0, 1, 2, 3, 5, 7, 8, 24, 33, 64, 100, 127),
)
# Integers of mixed widths and truth values, which give the passes bounds to work with.
MIXED_DTYPES = Style(
    _OPERATORS
    + ["{a}.astype({t})"] * 9
    + ["{a} << {k}", "{a} >> {k}", "{a} // {c}", "{a} % {c}", "ufuncs.ceil_div_int({a}, {b})"]
    + [f"{{a}} {op} {{b}}" for op in ("<", "<=", ">", ">=", "==", "!=")]
    + ["np.where({a} < {k}, {a}, {b})", "np.where({a} & 1, {b}, {a})", "np.clip({a}, 3, 100)"]
    + ["np.sign({a})", "np.bitwise_count({a})", "np.logical_not({a})", "np.logical_and({a}, {b})"]
    + ["{a} ** 3", "{a}.byteswap()", "{a}.astype(np.uint16).view(np.int16)"],
    depth=4,
    most_statements=3,
    uses_all_values=True,
)


def _forms(text):
    return [form.strip() for line in text.strip().splitlines() for form in line.split("¦")]


_OF_ANY_NUMBERS = _forms("""
    {a} + {b} ¦ {a} - {b} ¦ {b} - {a} ¦ {a} * {b} ¦ -{a} ¦ +{a} ¦ abs({a}) ¦ {a} // {b} ¦ {a} % {b}
    {a} + {b} ¦ {a} - {b} ¦ {a} * {b} ¦ {b} // {a} ¦ {b} % {a} ¦ divmod({a}, 7)[1] ¦ int({a})
    min({a}, {b}) ¦ max({a}, {b}) ¦ {a} or {b} ¦ {a} and {b} ¦ sorted((x, {a}, {b}))[1] ¦ {q}
    {a} if {q} else {b} ¦ ({q}) + ({q}) ¦ sum(({a}, {b}, y)) ¦ round({a}) ¦ math.floor({a})
    MAPPING.get({a}, {b}) ¦ bisect.bisect(SORTED, {a}) ¦ helper({a}, step={b})
""")
_OF_INTEGERS = _forms("""
    {a} & {b} ¦ {a} | {b} ¦ {a} ^ {b} ¦ ~+{a} ¦ {a} << {k} ¦ {a} >> {k} ¦ {a} << ({b} & 71)
    {a} >> ({b} & 127) ¦ {a} * {b} & 0xFFFFFFFF ¦ ({a} * {b} >> {k}) % 256 ¦ {a} * {b} % 2**64
    ({a} % 9 - 4) ** ({b} & 67) ¦ ({a}) ** 3 ¦ ({a}).bit_length() ¦ ({a}).bit_count() ¦ TABLE[{a}]
    math.gcd({a}, {b}) ¦ math.isqrt(abs({a})) ¦ pow({a}, {b} & 63, 1009) ¦ round({a}, -1)
    TABLE[{a} % 12 - 6] ¦ MAPPING[{a} & 3] ¦ b"bytes"[{a} % 5] ¦ math.comb({a} & 63, 3)
""")
_OF_FLOATS = _forms("""
    {a} / {b} ¦ {b} / {a} ¦ float({a}) ¦ {a} * 0.5 ¦ {a} + 0.1 ¦ math.sqrt({a}) ¦ math.sin({a})
    math.log({a}) ¦ math.exp({a}) ¦ math.ceil({a}) ¦ round({a}, 2) ¦ math.hypot({a}, {b})
    math.copysign({a}, {b}) ¦ math.fmod({a}, {b}) ¦ math.frexp({a})[1] ¦ math.atan2({a}, {b})
    MIXED[int({a}) % 4] ¦ math.lgamma({a}) ¦ {a} & 1 if isinstance({a}, int) else {b}
""")
_CONDITIONS = _forms("""
    {a} < {b} ¦ {a} >= {b} ¦ {a} == {b} ¦ {a} != {b} ¦ {a} < {b} <= y ¦ bool({a}) ¦ not {a}
    {a} in (0, 3, {b}) ¦ {a} in MAPPING ¦ {a} in range(2, 90, 3) ¦ not ({a} or {b} > x) ¦ {a} > 0
    type({a}) is type({b}) and {a} > 2
""")
# Each line that ends with a colon is followed by statements. {n} is a count of the loop's own.
_BLOCKS = [
    *(["if {q}:"], ["if {q}:", "else:"], ["if {q}:", "elif {q}:", "else:"]),
    *(["for _ in range(3):"], ["for _ in range(40):"], ["for z in range(int(abs({a}) % 7)):"]),
    ["for _ in range(9):", "    if {q}: break", "    if {q}: continue", "    z += 1", "else:"],
    ["{n} = 0", "while {q} and ({n} := {n} + 1) < 6:"],
    ["try:", "except (ZeroDivisionError, ValueError):"],
    ["try:", "except LookupError:", "except OverflowError:", "finally:"],
    ["if {q}: raise Stop(f'at {{x}}', {b})"],
]
_EDGES = (0, 1, 2, -1, 3, 7, -5, 100, 255, 2**31, -(2**32), 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1)

# These are scalar Python, for any integers and for any numbers.
INTEGERS = Style(_OF_ANY_NUMBERS + _OF_INTEGERS, 2, 3, _EDGES[:9] * 2 + _EDGES, _CONDITIONS)
NUMBERS = Style(_OF_ANY_NUMBERS + _OF_FLOATS, 2, 3, (*_EDGES, 0.5, -0.0, 2.0**63), _CONDITIONS)


class Stop(Exception):
    pass


def helper(a, step=1):
    while abs(a) > 1000:
        if a in (math.inf, -math.inf):
            return step
        a //= 1000
    return a


NAMES = {"np": np, "ufuncs": ufuncs, "math": math, "bisect": bisect, "Stop": Stop, "helper": helper}
NAMES |= {
    "TABLE": [3, -1, 400, 2**40, 0, 9],
    "MIXED": (1, 2.5, True, -7),
    "SORTED": range(-9, 60, 5),
}
NAMES |= {"MAPPING": {0: 5, 1: -1, 2: 2**33, 100: 7, 255: 0, -5: 1}}


class _Fields(dict):
    """Draws each field of a template when it is first met."""

    def __init__(self, draw):
        self.draw = draw

    def __missing__(self, name):
        self[name] = self.draw(name, self)
        return self[name]


class _Author:
    def __init__(self, seed, style, dtypes):
        self.rng, self.style = random.Random(seed), style
        self.names = list("xyz"[: len(dtypes)])
        self.samples = {"np": np, "ufuncs": ufuncs}
        self.samples |= zip(self.names, [np.empty(0, dtype) for dtype in dtypes], strict=True)

    def constant(self, dtype):
        if self.style.constants or dtype.kind == "b":
            return self.rng.choice(self.style.constants or (0, 1, 3))
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        ones = high >> self.rng.randrange(high.bit_length())
        return self.rng.choice([0, 1, 3, 100, -2 if low else 10, ones, ones, low // 2, low + 7])

    def field(self, depth, name, fields):
        if name == "t":
            return f"np.{self.rng.choice(INTEGER_DTYPES)}"
        if name == "q":
            return f"({self.filled(self.style.conditions, min(depth, 1))})"
        if name == "n":
            return f"n{self.rng.randrange(10**6)}"
        if name == "a":
            return self.value(depth, self.names[-3:])
        if name == "b" and self.rng.random() < 0.65:
            return self.value(self.rng.randint(0, depth), self.names)
        dtype = np.dtype("i8") if self.style.conditions else eval(fields["a"], self.samples).dtype
        return (
            self.rng.randrange(8 * dtype.itemsize) if name == "k" else f"({self.constant(dtype)})"
        )

    def filled(self, templates, depth):
        return self.rng.choice(templates).format_map(_Fields(functools.partial(self.field, depth)))

    def value(self, depth, names, kinds="biu"):
        """An expression. On arrays, it is one that NumPy takes and that has one of these kinds."""
        if not depth:
            return self.rng.choice(names)
        while True:
            text = f"({self.filled(self.style.operations, depth - 1)})"
            try:
                if self.style.conditions or eval(text, self.samples).dtype.kind in kinds:
                    return text
            except (TypeError, OverflowError):
                continue

    def assignment(self):
        value = self.value(
            self.rng.randint(1, 2) if self.style.conditions else self.style.depth, self.names, "iu"
        )
        if self.style.conditions:  # every path must leave the same names defined
            return self.rng.choice([f"{self.rng.choice(self.names)} = {value}"] * 3 + ["z //= 2"])
        self.names.append(name := f"v{len(self.names)}")
        self.samples[name] = eval(value, self.samples)
        return f"{name} = {value}"

    def statement(self, nesting, may_return=False):
        if self.rng.random() >= 0.4 * nesting:
            returns = may_return and self.rng.random() < 0.15
            return [self.branch_return() if returns else self.assignment()]
        lines = []
        for line in self.filled(["\n".join(self.rng.choice(_BLOCKS))], 0).splitlines():
            lines.append(line)
            if line.endswith(":"):
                is_last = (
                    may_return is None or line == "finally:"
                )  # from which Python warns of a return
                body = self.statement(nesting - 1, None if is_last else True)
                lines += [f"    {own}" for own in body]
        return lines

    def branch_return(self):
        return f"return {self.value(self.rng.randint(1, 2), self.names)}, {self.rng.choice('xyz')}"

    def source(self):
        nin, branches = len(self.names), bool(self.style.conditions)
        lines = [f"def function({', '.join(self.names)}):"]
        if branches:
            self.names.append("z")
            lines.append("z = x")
        for _ in range(self.rng.randint(1, self.style.most_statements)):
            lines += self.statement(2 * branches)
        if branches:
            return "\n    ".join([*lines, self.branch_return()])
        results = [*self.rng.choices(self.names, k=self.rng.choice([0, 0, 1, 2])), self.names[-1]]
        results = self.names[nin:] if self.style.uses_all_values else results
        return "\n    ".join([*lines, f"return {', '.join(results)}"])


def random_function(seed, style, dtypes):
    """It has up to three arguments and up to three results. Its docstring is its source."""
    source, names = _Author(seed, style, dtypes).source(), dict(NAMES)
    exec(source, names)
    names["function"].__doc__ = source
    return names["function"]


def on_arrays(function, dtype):
    """The same function with NumPy's rules under `compose`, where `astype` makes arrays."""
    return lambda *args: function(*[x.astype(dtype) for x in args])


def on_two_dtypes(seed):
    """A function of mixed dtypes, and the names of two for its arguments that can be widened."""
    dtypes = random.Random(seed).choices(["i1", "u1", "i2", "u2", "i4", "u4"], k=2)
    return random_function(seed, MIXED_DTYPES, dtypes), " ".join(dtypes)
