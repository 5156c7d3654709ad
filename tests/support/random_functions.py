"""The one generator of seeded random functions for `compose`, and for the engine and GPU under it.

In a template, {a} is a value that depends on the arguments, {b} is one too or else a constant, {c}
is a constant that fits the dtype of {a}, {k} is a count of its bits, and {t} is any integer dtype.
"""

import functools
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

_CHOICES = ["min({a}, {b})", "max({a}, {b})", "{a} or {b}", "{a} and {b}"]
_CHOICES += ["{a} // {b} if {b} else {a}", "{b} and {a} % {b}"]
_ARITHMETIC = {
    "u": ["({a} + {b}) % 101", "{a} ^ {b}", "{a} - {b} if {a} > {b} else {b} - {a}", "{a} // 2"],
    "i": ["{a} * {b} % 97", "({a} - {b}) % -50", "abs({a} >> 1)", "-({a} & {b})"],
    "f": ["{a} - {b}", "{a} * {b} * 0.5", "{a} / {b} if {b} != 0 else -0.0"],
}
_CONDITIONS = ("{a} < {b}", "{a} >= {b}", "{a} == {b}", "{a} != {b}", "{a} < {b} <= y", "{a}")
_CONDITIONS += ("not {a}", "{a} in (0, 3, {b})", "{a} not in (1, 2)", "not ({a} or {b} > x)")


def branching(kind):
    """For two `operands_for_branches` of this kind of dtype, on which nothing wraps or raises."""
    return Style(_CHOICES + _ARITHMETIC[kind], 1, 2, (0, 1, 7), _CONDITIONS)


def operands_for_branches(dtype, n, seed):
    low = 0 if dtype.kind == "u" else -9
    values = np.random.default_rng(seed).integers(low, [[100], [10]], (2, n))
    return values / 4 if dtype.kind == "f" else values.astype(dtype)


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
        if name == "a":
            return self.value(depth, self.names[-3:])
        if name == "b" and self.rng.random() < 0.65:
            return self.value(self.rng.randint(0, depth), self.names)
        dtype = None if self.style.conditions else eval(fields["a"], self.samples).dtype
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
        value = self.value(self.style.depth, self.names, "iu")
        if self.style.conditions:  # every path must leave the same names defined
            return self.rng.choice([f"{self.rng.choice(self.names)} = {value}"] * 3 + ["z //= 2"])
        self.names.append(name := f"v{len(self.names)}")
        self.samples[name] = eval(value, self.samples)
        return f"{name} = {value}"

    def statement(self, nesting):
        if self.rng.random() >= 0.6 * nesting:
            returns = self.style.conditions and not nesting and self.rng.random() < 0.4
            return [self.branch_return() if returns else self.assignment()]
        lines = []
        for keyword in self.rng.choice([["if"], ["if", "else"], ["if", "elif", "else"]]):
            condition = "" if keyword == "else" else self.filled(self.style.conditions, 0)
            body = self.statement(self.rng.randrange(nesting))
            lines += [f"{keyword} {condition}:", *[f"    {line}" for line in body]]
        return lines

    def branch_return(self):
        return f"return {self.value(self.rng.randint(1, 2), self.names)}, {self.rng.choice('xyz')}"

    def source(self):
        nin, branches = len(self.names), bool(self.style.conditions)
        lines = [f"def function({', '.join(self.names)}):"]
        if branches:
            self.names.append("z")
            lines.append("z = x")
        for number in range(self.rng.randint(1, self.style.most_statements)):
            lines += self.statement(2 if branches and not number else 0)
        if branches:
            return "\n    ".join([*lines, self.branch_return()])
        results = [*self.rng.choices(self.names, k=self.rng.choice([0, 0, 1, 2])), self.names[-1]]
        results = self.names[nin:] if self.style.uses_all_values else results
        return "\n    ".join([*lines, f"return {', '.join(results)}"])


def random_function(seed, style, dtypes):
    """It has up to three arguments and up to three results. Its docstring is its source."""
    source, names = _Author(seed, style, dtypes).source(), {"np": np, "ufuncs": ufuncs}
    exec(source, names)
    names["function"].__doc__ = source
    return names["function"]


def on_two_dtypes(seed):
    """A function of mixed dtypes, and the names of two for its arguments that can be widened."""
    dtypes = random.Random(seed).choices(["i1", "u1", "i2", "u2", "i4", "u4"], k=2)
    return random_function(seed, MIXED_DTYPES, dtypes), " ".join(dtypes)
