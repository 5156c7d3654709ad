"""Writes a program a statement at a time.

Each is tried on real arrays, and most that raise are dropped. So the statements fit the shapes and
dtypes that they meet, with no model of either.
"""

import functools
import itertools
import platform
import random
import re
import string
import textwrap
import warnings

import numpy as np

from support.arrays import EDGE_FLOATS, NUMBER_DTYPES
from support.programs import templates
from support.programs.running import FILENAME, Stage
from support.programs.styles import STYLES, Inputs
from support.values import edge_values

# Before 2.3, NumPy can crash as it compares a buffered array with an int beyond its dtype.
_INTEGERS_MAY_NOT_FIT = np.lib.NumpyVersion(np.__version__) >= "2.3.0"
_NUMBERS = ["0", "1", "2", "3", "7", "0.5", "k", "np.float32(3)", "np.int8(2)", "True"]
_NUMBERS += ["-1", "300"] * _INTEGERS_MAY_NOT_FIT
_SLICES = ["1:", ":-1", "::2", "1::2", "::-1", "1:-1", "2:4", "::3", "-2:0:-3"]
_TIMES = ['timedelta64(15, "m")', 'timedelta64(-7, "s")', 'timedelta64(0, "h")']
_TIMES += ['timedelta64("NaT", "s")', 'datetime64("1970-01-05")', 'datetime64("NaT", "s")']
_HEAD = """\
def make(cell):
    def function(v0, v1, v2, table, k, state, kept):
        global G
        nonlocal cell
"""


class Program:
    """`code` defines `make`, which gives the function. The seed also decides the style."""

    def __init__(self, seed):
        self.seed, self.style = seed, STYLES[seed % len(STYLES)]
        self.inputs = Inputs(self.style, seed)
        with warnings.catch_warnings(record=True, action="always") as caught:
            self.source = _Writer(self, caught).source()
        self.code = compile(self.source, FILENAME, "exec")

    def __str__(self):
        lines = [f"{n:3} {line}" for n, line in enumerate(self.source.splitlines(), 1)]
        return "\n".join([f"Program({self.seed}), {self.style.name}", str(self.inputs), *lines])


def _source(statements):
    body = textwrap.indent("\n".join(statements), " " * 8)
    return f"{_HEAD}{body}\n    return function\n"


_compiled_place = functools.cache(lambda place: compile(place, "place", "eval"))


class _Writer:
    def __init__(self, program, caught):
        self._style, self._inputs, self._caught = program.style, program.inputs, caught
        self._draw, self._numbers = random.Random(f"lines {program.seed}"), itertools.count(3)
        self._places, self._unread = list(reversed(self._inputs.places)), set()
        self._variables = self._variables_after([])

    def source(self):
        statements = []
        for _ in range(self._draw.choice([2, 4, 8, 12] if self._style.is_small else [2, 4, 8, 16])):
            self._needs_a_run = False
            statement = self._statement(0)
            if self._needs_a_run:
                try:
                    self._variables = self._variables_after([*statements, statement])
                except Exception:
                    if self._draw.random() < 0.25:
                        return _source([*statements, statement])
                    self._variables = self._variables_after(statements)
                    continue
            statements.append(statement)
        names = [x for x in self._places if x in self._unread and self._draw.random() < 0.9]
        names += self._draw.sample(self._places, self._draw.randrange(2))
        return _source([*statements, f"return {', '.join(names) or self._places[-1]}"])

    def _variables_after(self, statements):
        """As one namespace, in which further statements can be tried."""
        stage = Stage(compile(_source([*statements, "return locals()"]), "", "exec"), self._inputs)
        variables = stage.function(*stage.reset().arguments)
        stage.names.update(variables.items())  # this fails if the function returned early
        return stage.names

    def _statement(self, depth):
        draw, style = self._draw, self._style
        if style.blocks and draw.random() < (0.35, 0.15, 0)[depth]:
            return self._block(draw.choice(style.blocks), depth)
        for _ in range(20):
            share_of_values = 0.1 if style.name == "channels" else 0.45
            is_value = not style.statements or draw.random() < share_of_values
            template = draw.choice(style.values if is_value else style.statements)
            fields = self._fields()
            name = f"v{next(self._numbers)}" if is_value else None
            statement = f"{name} = " * is_value + fields.fill(template)
            try:
                self._try(statement)
            except Exception:
                if draw.random() < 0.1:  # for a handler to catch, or to end the program
                    self._needs_a_run = True
                    return statement
                continue
            if self._is_settled(statement, name, template, list(fields.read.values())):
                self._unread = self._unread - fields.read.keys() | {name}
                self._places += [name] * is_value
                return statement
        return "pass"

    def _block(self, template, depth):
        fields, lines = self._fields(), []
        self._needs_a_run = True  # only its parts are tried here, and each of them once
        for line in template.splitlines():
            if line.strip() not in ("BODY", "INNER"):
                lines.append(fields.fill(line))
                continue
            outer = list(self._places)
            body = "\n".join(self._statement(depth + 1) for _ in range(self._draw.randint(1, 3)))
            self._places = outer  # what the body binds may be unbound after it
            if "INNER" in line:  # its block begins with the `def`
                shared = [x for x in outer if x in re.findall(r"v\d+", body)]
                lines.insert(1, f"    global G; nonlocal {', '.join(['cell', 'kept', *shared])}")
            lines.append(textwrap.indent(body, line[: -len(line.lstrip())]))
        return "\n".join(lines)

    def _fields(self):
        arrays = {place: eval(_compiled_place(place), self._variables) for place in self._places}
        arrays = {place: x for place, x in arrays.items() if isinstance(x, np.ndarray | np.generic)}
        return _Fields(self._draw, self._style, arrays, next(self._numbers))

    def _try(self, statement):
        self._caught.clear()
        if self._style.name == "times":  # `==` takes dtypes that cannot be compared
            exec(re.sub("==|!=", "<", statement), self._variables)
        exec(statement, self._variables)

    def _is_settled(self, statement, name, template, operands):
        """Whether NumPy gives the statement, which has just run, one outcome on every machine."""
        if any("invalid value encountered in cast" in str(own.message) for own in self._caught):
            is_wide = any(x.dtype.kind == "u" and x.itemsize > 2 for x in operands)
            is_wide = is_wide or re.search("uint32|uint64", statement)
            if is_wide or platform.machine() not in ("x86_64", "AMD64"):
                return False  # the result depends on the element's place in NumPy's loop
        return not name or self._is_fit(self._variables[name], operands, template)

    def _is_fit(self, result, operands, template):
        if not isinstance(result, np.ndarray | np.generic) or result.dtype.hasobject:
            return False
        if result.ndim > 5 or result.size > (2000 if self._style.is_small else 70000):
            return False
        if {x.dtype.kind for x in (*operands, result)} >= set("mM"):
            return not template.startswith(("{x}.astype", "np.", "({x}"))
        # A time that is divided by zero warns only in some layouts.
        return not (result.dtype.kind == "m" and "//" in template and "// {d}" not in template)


class _Fields:
    """The fields of one statement, each drawn at its first use. `read` has the arrays named."""

    def __init__(self, draw, style, arrays, number):
        self._draw, self._style, self._arrays, self.read = draw, style, arrays, {}
        x = draw.choice(list(arrays)[-2:] if draw.random() < 0.6 else list(arrays))
        self._x, self._drawn = arrays[x], {"x": x, "i": number}
        self._alike = [place for place, y in arrays.items() if y.shape == self._x.shape]

    def fill(self, template, drawn=None):
        drawn, parts = self._drawn if drawn is None else drawn, []
        for text, field, _, _ in string.Formatter().parse(template):
            parts.append(text)
            if field == "e":
                parts.append(self.fill(self._draw.choice(templates.ELEMENTWISE), {}))
            elif field:
                if field not in drawn:
                    drawn[field] = self._field(field)
                parts.append(str(drawn[field]))
                if parts[-1] in self._arrays:
                    self.read[parts[-1]] = self._arrays[parts[-1]]
        return "".join(parts)

    def _field(self, field):
        draw = self._draw
        match field:
            case "y" | "z":
                return draw.choice(self._alike if draw.random() < 0.85 else list(self._arrays))
            case "m":
                masks = [place for place in self._alike if self._arrays[place].dtype == bool]
                return draw.choice([*masks, f"({draw.choice(self._alike)} > {draw.randrange(9)})"])
            case "o" | "p":
                return self._field(draw.choice("yc"))
            case "c":
                return self._constant()
            case "j":
                return draw.choice([*range(9), draw.randrange(66)])
            case "d":
                wide = draw.getrandbits(draw.randint(1, 63)) + 1
                return draw.choice([3, 7, 10, 16, 100, 255, -5, wide])
            case "t":
                dtype = draw.choice(
                    NUMBER_DTYPES if self._style.name == "times" else self._style.dtypes
                )
                return f"np.{dtype.name}" if dtype.isnative else repr(dtype.str)
            case "a":
                return draw.choice([0, -1, self._x.ndim // 2])
            case "w":
                return f"np.{draw.choice(_TIMES)}"
        return draw.choice({"n": _NUMBERS, "s": _SLICES, "r": _SLICES}[field])

    def _constant(self):
        draw, kind = self._draw, self._draw.random()
        dtype = draw.choice(self._style.dtypes) if kind < 0.15 else self._x.dtype
        if dtype.kind == "f":
            value = draw.choice([*EDGE_FLOATS, 2, 3, 255])
        elif dtype.kind in "iu":
            width = draw.choice([dtype.itemsize, 1])
            value = int(draw.choice(edge_values(np.dtype(f"{dtype.kind}{width}"))))
        else:
            return draw.choice([0, 1, 2, True, False])
        is_typed = kind < 0.08 or kind > 0.9 or not (_INTEGERS_MAY_NOT_FIT or 0 <= value < 128)
        return f"np.{dtype.name}({value})" if is_typed else f"({value})"
