"""Seeded random functions of arrays, as source text, with their arguments.

Each line is tried on the arguments as it is written, and kept if NumPy takes it.
"""

import platform
import random
import re
import warnings

import numpy as np

import ufuncs
from support.arrays import (
    EDGE_FLOATS,
    NUMBER_DTYPES,
    TIME_DTYPES,
    random_array,
    random_layout,
)
from support.values import INTEGER_DTYPES, edge_values

NAMES = {"np": np, "ufuncs": ufuncs, "inf": np.inf, "nan": np.nan}
NAMES["step"] = ufuncs.compose(lambda a, b: a // b if b else a + 1)

# In a line, x is a recent value, y and z are any values, m is a mask and c a constant; o and p are
# values or constants; k is a small count, d a divisor, t a dtype and s a scalar time.
BITS = """
    {x} + {o}; {x} - {o}; {o} - {x}; {x} * {o}; {x} & {o}; {x} | {o}; {x} ^ {o}; ~{x}; -{x}
    {x} << {k}; {x} >> {k}; {x} >> {k}; {x} << {o}; {o} >> {x}; {x} & (2 ** {k} - 1); {x} & {d}
    {x} // {d}; {x} % {d}; {x} // {d}; {x} % {d}; {x} // {o}; {x} % {o}; {o} // {x}; abs({x})
    {x} // {d} + {x} % {d}; {x} * {d} + {o}; {x} ^ {x} >> {k}; ({x} | {x} << {k}) & {c}
    {x} >> {k} & {d}; {x} // ({y} % {d} + 1); {x} % {d} - {k}; {x} << ({y} & 7); {x} * {k}
    {x}.astype({t}); {x}.astype({t}); {x}.astype({t}); {x}.astype({t}); {x}.astype({t})
    {x} < {o}; {x} <= {o}; {x} > {o}; {x} >= {o}; {x} == {o}; {x} != {o}; {o} < {x}
    np.where({m}, {x}, {o}); np.where({x}, {o}, {p}); np.where({x} < {y}, {x}, {y})
    np.minimum({x}, {o}); np.maximum({o}, {x}); np.clip({x}, {k}, {d}); {x}.view({t})
"""
OTHERS = """
    {x} / {o}; {o} / {x}; {x} ** {k}; {x} ** 2; {x} ** 0.5; {x} ** -1; {x} ** ({y} & 3); +{x}
    sum(divmod({x}, {o})); ufuncs.ceil_div_int({x}, {o}); ufuncs.floor_div_int({x}, {o})
    ufuncs.remainder_int({x}, {o}); ufuncs.bitwise_and({x}, {o}); step({x}, {y})
    np.logical_and({x}, {o}); np.logical_or({o}, {x}); np.logical_xor({x}, {y}); np.logical_not({x})
    np.sign({x}); np.floor({x}); np.ceil({x}); np.trunc({x}); np.rint({x}); np.sqrt({x})
    np.isnan({x}); np.isinf({x}); np.isfinite({x}); np.bitwise_count({x}); np.square({x})
    np.reciprocal({x}); np.fabs({x}); np.fmod({x}, {o}); np.gcd({x}, {o}); np.frexp({x})[1]
    np.select([{m}, {x} > {o}], [{y}, {p}], {c}); np.clip({x}, {o}, {p}); {x}.clip(max={o})
    {x}.byteswap(); {x}.copy(); {x} + np.ones_like({y}, {t}); np.full_like({x}, {o}) + {x}
    sum(np.unravel_index({x} % 60, (3, 4, 5))); np.add({x}, {o}, dtype={t})
    np.multiply({x}, {y}, dtype={t}, casting="unsafe"); table[{x} % 200 - 100]; table[{x} & 63]
    table[::-2][{x} >> {k}]
"""
TIMES = """
    {x} + {y}; {x} - {y}; {x} + {s}; {x} - {s}; {s} - {x}; {x} // {s}; {x} % {s}; {x} // {y}
    {x} % {y}; {x} < {y}; {x} <= {s}; {x} > {s}; {x} >= {y}; {x} == {y}; {x} != {y}; {x} != {s}
    np.isnat({x}); np.where({m}, {x}, {x} + {s}); np.maximum({x}, {y}); {x} * {k}; {x} / {s}; -{x}
    {x}.astype("M8[m]"); {x}.astype("m8[s]"); {x}.view("i8"); {x}.astype("i8"); {x} + {k}
"""
SHAPES = """
    {x}[1:] - {y}[:-1]; {x}[::-1]; {x}[..., ::-1]; {x}[..., 0]; {x}[..., -1:]; {x}[0]; {x}[::2]
    {x}[..., None]; {x}[None]; {x}[:, 1]; {x}[-2:0:-3]; {x}[..., 0] + {y}[..., 1]
    np.stack([{x}, {y}]); np.stack([{x}, {y}, {z}], axis=-1); np.dstack([{x}, {y}])
"""
WRITES = """
    {x} += {o}; {x} &= {o}; {x} //= {o}; {x} >>= {k}; {x} *= {o}; {x}[...] = {o}; {x}[:] = {y}
    {x}[{m}] = {c}; {x}[{m}] = {k}; np.subtract({y}, {o}, out={x}); np.clip({y}, {k}, {d}, out={x})
    np.floor_divide({y}, {z}, out={x}, where={m}); np.divide({y}, {z}, out={x}, where={m})
"""
BITS, OTHERS, TIMES, SHAPES, WRITES = (
    [line.strip() for line in text.strip().replace("\n", ";").split(";")]
    for text in (BITS, OTHERS, TIMES, SHAPES, WRITES)
)
STYLES = {
    "bits": (BITS, [np.dtype(bool), *INTEGER_DTYPES]),
    "numbers": (BITS + OTHERS * 2, NUMBER_DTYPES + NUMBER_DTYPES[-2:] * 2),
    "times": (BITS + TIMES * 12, [*TIME_DTYPES, np.dtype("i8")]),
    "shapes": (BITS + OTHERS + SHAPES * 5, NUMBER_DTYPES),
    "writes": (BITS + OTHERS + WRITES * 8, NUMBER_DTYPES),
}
LENGTHS = [0, 1, 2, 4, 5, 31, 64, 65, 257, 513, 1100, 4097, 9001]
SCALAR_TIMES = ['timedelta64(15, "m")', 'timedelta64(-7, "s")', 'timedelta64(0, "h")']
SCALAR_TIMES += ['timedelta64("NaT", "s")', 'datetime64("1970-01-05")', 'datetime64("NaT", "s")']


class RandomProgram:
    def __init__(self, style, seed):
        self._style, self._seed = style, seed
        self._random = random.Random(f"{style} {seed} lines")
        self._values = dict(zip(["table", "a", "b", "c"], self.arguments(), strict=False))
        parameters = ", ".join(self._values)
        self._table = self._values.pop("table")
        self._lines, self._unused = [], set()
        wanted = self._random.choice([2, 4, 8, 16])
        with warnings.catch_warnings(action="ignore"):
            for _ in range(20 * wanted):
                if len(self._lines) < wanted:
                    self._try(self._random.choice(STYLES[style][0]))
        self._lines.append(f"return {', '.join(sorted(self._unused)) or 'a'}")
        self.source = "\n    ".join([f"def function({parameters}):", *self._lines])
        exec(self.source, names := dict(NAMES))
        self.function = names["function"]
        # If not, a warning may be missing.
        self.uses_every_element = style not in ("shapes", "writes") and "_like" not in self.source

    def arguments(self):
        """Equal ones every time, laid out alike."""
        rng = random.Random(f"{self._style} {self._seed} arguments")
        n, width = rng.choice(LENGTHS), rng.choice([2, 3, 3, 4, 7, 40])
        shape = rng.choice([(n,), (n,), (n // width + 1, width), (3, n // 3 // width, width)])
        arrays = [random_array(rng, rng.choice(NUMBER_DTYPES), (100,))]
        is_plain = rng.random() < 0.4
        for position in range(rng.randint(1, 3)):
            own = shape
            if position and not is_plain and rng.random() < 0.5:
                own = [rng.choice([length, 1]) for length in shape][rng.randint(0, len(shape)) :]
            arrays.append(random_array(rng, rng.choice(STYLES[self._style][1]), tuple(own)))
        if is_plain:
            return arrays
        arrays = [random_layout(rng, array) for array in arrays]
        if self._style != "writes" and rng.random() < 0.2:
            arrays[-1] = np.broadcast_to(arrays[-1], shape)
        return arrays

    def __str__(self):
        layouts = [(x.dtype.str, x.shape, x.strides) for x in self.arguments()]
        return f"RandomProgram({self._style!r}, {self._seed}) on {layouts}\n{self.source}"

    def _constant(self, dtype):
        rng, kind = self._random, self._random.random()
        if kind < 0.15:
            dtype = rng.choice(STYLES[self._style][1])
        if dtype.kind == "f":
            value = rng.choice([*EDGE_FLOATS, 2, 3, 255])
        elif dtype.kind in "iu":
            value = int(rng.choice(edge_values(rng.choice([dtype, np.dtype(f"{dtype.kind}1")]))))
        else:
            return str(rng.choice([0, 1, 2, True, False]))
        return f"np.{dtype.name}({value})" if kind < 0.08 or kind > 0.9 else f"({value})"

    def _try(self, template):
        rng, values = self._random, self._values
        names = list(values)
        x = rng.choice(names[-2:] if rng.random() < 0.7 else names)
        masks = [name for name in names if values[name].dtype == bool]
        parts = {"x": x, "y": rng.choice(names), "z": rng.choice(names)}
        parts["m"] = rng.choice([*masks, f"({rng.choice(names)} > {rng.randrange(9)})"])
        parts["c"] = self._constant(values[x].dtype)
        for letter in "op":
            parts[letter] = rng.choice([rng.choice(names), self._constant(values[x].dtype)])
        parts["k"] = rng.choice([*range(9), rng.randrange(66)])
        parts["d"] = rng.choice([3, 7, 10, 16, 100, 255, -5, rng.getrandbits(rng.randint(1, 63))])
        target = rng.choice(NUMBER_DTYPES[:-2] if self._style == "bits" else NUMBER_DTYPES)
        parts["t"], parts["s"] = f"np.{target.name}", f"np.{rng.choice(SCALAR_TIMES)}"
        used = {parts[letter].strip("(").split()[0] for letter in parts if _has(template, letter)}

        if _may_crash_numpy(template, values[x].dtype, parts["o"]):
            return
        is_write = template in WRITES
        name = x if is_write else f"v{len(values)}"
        line = ("" if is_write else f"{name} = ") + template.format(**parts)
        scope = NAMES | values | {"table": self._table}
        try:
            scope[x] = values[x].copy() if is_write else values[x]
            if not is_write:  # `==` takes dtypes that cannot be compared
                exec(line.replace("==", "<").replace("!=", "<"), scope)
            exec(line, scope)
        except (TypeError, ValueError, OverflowError, IndexError):
            return
        operands = [values[name] for name in used & values.keys()]
        if not _is_settled(template, operands, scope[name]):
            return
        values[name] = scope[name]
        self._lines.append(line)
        self._unused = self._unused - used | {name}


def _has(template, letter):
    return letter in "xyzmop" and f"{{{letter}}}" in template


def _may_crash_numpy(template, dtype, other):
    """NumPy 2.0 can crash as it compares a buffered array with an int beyond its dtype."""
    number = re.fullmatch(r"\((-?\d+)\)", other)
    compares = re.search(" (<|<=|>|>=|==|!=) ", template)
    if np.lib.NumpyVersion(np.__version__) >= "2.3.0" or not (number and compares):
        return False
    return dtype.kind in "iu" and not np.iinfo(dtype).min <= int(number[1]) <= np.iinfo(dtype).max


def _is_settled(template, operands, result):
    """Whether the line is of a modest size, and NumPy gives it one outcome on every machine."""
    if result.dtype.char in "eO" or result.size > 40000 or result.ndim > 5:
        return False
    if "stack" in template and max(operands[0].shape[2:], default=0) > 4:  # too many parts
        return False
    if ("_like" in template or "] = " in template) and any(x.ndim > result.ndim for x in operands):
        return False
    floats = [x for x in operands if x.dtype.kind == "f"]
    if "view" in template or "byteswap" in template:  # a NaN may be any NaN
        same_width = result.dtype.itemsize == operands[0].dtype.itemsize
        return same_width and not any(np.isnan(x).any() for x in (*floats, result))
    kinds = "".join({x.dtype.kind for x in (*operands, result)})
    if set(kinds) >= set("mM") and template.startswith(("{x}.astype", "np.")):
        return False
    if "//" in template and result.dtype.kind == "m":  # by zero, it warns only for some layouts
        return all(x.all() for x in operands if x.dtype.kind != "m")
    if "frexp" in template:
        return np.frexp(operands[0])[0].dtype != np.float16 and np.isfinite(operands[0]).all()
    if template.startswith("table") and operands[0].dtype == bool:
        return False
    if result.dtype.kind not in "iu" or not floats or "step" in template:
        return True
    if result.dtype.kind == "i" and platform.machine() in ("x86_64", "AMD64"):
        return True
    limits = np.iinfo(result.dtype)  # C leaves other casts from floats undefined
    return all(((x >= limits.min) & (x < float(limits.max))).all() for x in floats)
