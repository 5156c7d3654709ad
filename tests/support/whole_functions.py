"""Seeded functions of many statements, and all that a caller can see of a call of one.

A function grows a statement at a time. Each is tried on real arrays, and most that raise are
dropped. So the statements fit the shapes and dtypes that they meet, with no model of either.
"""

import itertools
import linecache
import random
import re
import textwrap
import types
import warnings

import numpy as np

from support.compare import with_one_nan

DTYPES = ["?", "u1", "i1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8", "f8", ">i2", ">f4"]
SHAPES = [(24,), (60,), (6, 8), (8, 8), (12, 3), (5, 4, 3), (4, 6, 4), (16, 2)]

# {x} is an array, {y} and {z} are others of its shape, and {m} is a mask of that shape. {e} is an
# expression of that shape, {n} a number, {t} a dtype, {a} an axis, and {s} and {S} are slices.
EXPRESSIONS = """
    {y} + {z} | {y} - {n} | {y} * {z} | {n} * {y} | {y} // {z} | {y} % {n} | {y} / {z} | -{y}
    abs({y}) | {y} & {z} | {y} >> 1 | {y} ^ k | ~{y} | {y} * k | {y} // k | {y} ** 2 | {y} ** 0.5
    {y} < {z} | {y} >= {n} | np.minimum({y}, {z}) | np.sqrt({y}) | np.exp({y}) | np.log({y})
    np.where({m}, {y}, {z}) | np.where({m}, {y}, {n}) | np.clip({y}, 2, 9) | {y}.clip({z}, None)
    {y}.astype({t}) | np.round({y}, 1) | helper({y}, {z}) | state.method({y}) | {y} * state.gain
    np.select([{m}, {y} > 3], [{y}, {z}], 1) | np.isclose({y}, {z}) | np.nan_to_num({y})
    np.flip({y}, {a}) | np.roll({y}, 2, {a}) | TABLE[{y}.astype(int) & 15] | {y} + ROW[0]
    ({y} + {z}) * {n} | {y} * {y} + {z} | np.cumsum({y}, {a}) | {y} - {y}.min() | {y} + {y}[:1]
"""
VALUES = """
    {e} | {e} | {e} | {e} | {e} | ({e}) + ({e})
    {x} | {x}[{s}] | {x}[..., {s}] | {x}[{s}, ..., {S}]
    {x}[1] | {x}[..., 0] | {x}[None] | {x}.T | {x}.swapaxes(0, -1) | {x}.ravel() | {x}.flatten()
    {x}.reshape(-1, 2) | {x}.reshape(2, -1) | {x}.reshape(-1, 2, 2) | {x}.copy() | {x}.squeeze()
    np.copy({x}) | np.asarray({x}) | np.asarray({x}, {t}) | np.array({x}, order="F") | np.rot90({x})
    np.ascontiguousarray({x}) | {x}.astype({t}, copy=False) | {x}.astype({t}, order="C")
    integers({x}).view({u}) | integers({x}).byteswap() | np.expand_dims({x}, {a})
    np.broadcast_to({x}, (2, *{x}.shape)) | np.zeros_like({x}) | np.full_like({x}, {n}, {t})
    np.zeros({x}.shape, {t}) | np.ones({x}.shape, order="F") | np.array([{x}, {y}])
    np.stack([{x}, {e}], {a}) | np.stack([{e}, {y}, {z}], -1) | np.concatenate([{x}, {e}], {a})
    np.hstack([{x}, {y}]) | np.dstack([{x}, {y}]) | np.column_stack([{x}, {y}]) | np.pad({x}, 1)
    np.tile({x}, 2) | np.repeat({x}, 2, {a}) | np.diff({x}, axis={a}) | np.add.outer({x}[0], ROW)
    {x}[1:] - {x}[:-1] | {x}[2:] + {x}[1:-1] * {x}[:-2] | {x}[..., ::2] + {y}[..., 1::2]
    {x}[{m}] | {x}[{m}] * 2 + {y}[{m}] | np.sort({x}) | np.take(TABLE, {x}.astype(int) % 20)
    PALETTE[{x}.astype("u1") % 16] | TABLE[{x}] | divmod({x}, {n})[1] | ufuncs.flip({x}, {a})
    ({e}).sum({a}) | ({e}).max({a}, keepdims=True) | np.min({e}, {a}) | ({e}).any({a})
    np.all({e}, axis={a}) | np.count_nonzero({e}, {a}) | ({e}).mean({a}) | np.ptp({x}, {a})
    np.bitwise_xor.reduce({e}, {a}) | np.add({x}, {y}, dtype={t}, casting="unsafe")
    np.unravel_index({x}.astype(int) % 13, (3, 4))[0] | foreign({x}) | {x} @ {y}.T | {x} * 1j
"""
STATEMENTS = """
    {x} += {e} | {x} *= {n} | {x} //= {y} | {x} ^= {y} | {x}[...] = {e} | {x}[{s}] = {n}
    {x}[{s}] = ({e})[{s}] | {x}[..., {s}] += {y}[..., {s}] | {x}[1:] = {x}[:-1] | {x}[0] = {y}[-1]
    {x}[1:-1] = {x}[2:] + {y}[:-2] | {x}[..., 0] = {x}[..., 1] * k | {x}[::-1] += {x} | {x}.fill(3)
    {x}[{m}] = {n} | {x}[{m}] *= 2 | {x}[{m}] = {y}[{m}] // {z}[{m}] | {x}[{m}] = np.log({y}[{m}])
    {x}[{x} > 3] = {x}[{x} > 3] - k | {x}[{m}[..., 0]] = 1 | {x}[{m}[..., 0], 1] += 1
    picked = {y}[{m}]; {x}[{m}] = picked + 1; kept.append(picked)
    picked = {x}[{m}]; {x} += 1; picked *= 2; {y}[{m}] = picked
    np.add({y}, {z}, out={x}) | np.divide({y}, {z}, out={x}, where={m}) | np.clip({y}, 1, 7, {x})
    np.copyto({x}, {e}, "unsafe", {m}) | np.putmask({x}, {m}, 2) | np.place({x}, {m}, {y}[{m}])
    {x}.sort() | np.add.at({x}, [0, 0], 1) | overwrite({x}) | state.write({x}) | TABLE[3] += 1
    state.array[0] += 1 | ROW[0] = {x}.flat[0] > 1 | {x}.flat[2] = 1 | {x}[(0,) * {x}.ndim] = 5
    state.last = {e} | kept.append({x}) | kept.append({{"pair": ({e}, {y})}}) | state.calls += 1
    kept.append(({e}).sum()) | kept.append(({e}).max()) | kept.append(np.count_nonzero({e}))
    kept.append(({x}.shape, {x}.dtype, type({x}), isinstance({x}, np.ndarray), {x} is {y}))
"""
BLOCKS = [
    "if ({e}).any():\n{body}",
    "if np.all({y} >= {n}):\n{body}\nelse:\n{other}",
    "for _ in range(3):\n{body}",
    "with np.errstate(all='ignore'):\n{body}",
    "try:\n with np.errstate(all='raise'):\n{deeper}\nexcept FloatingPointError:\n kept.append(0)",
    "try:\n{body}\nexcept (IndexError, ValueError, TypeError):\n kept.append(1)",
    "if np.any({y} == {n}):\n raise KeyError",
]
NUMBERS = ["0", "1", "2", "3", "7", "-1", "300", "0.5", "k", "np.float32(3)", "np.int8(2)", "True"]
if np.lib.NumpyVersion(np.__version__) < "2.3.0":
    NUMBERS = [n for n in NUMBERS if n not in ("-1", "300")]  # it may crash as it compares those
SLICES = ["1:", ":-1", "::2", "1::2", "::-1", "1:-1", "2:4", "::3"]

SURROUNDINGS = """
import numpy as np, ufuncs, operator
TABLE, ROW = np.arange(16) ** 2, np.float32([1, 2, 3])
PALETTE = np.arange(48, dtype="u1").reshape(16, 3)
foreign = np.vectorize(operator.pos, otypes=[float])

def helper(a, b):
    return np.asarray(a) * 2 + b

def overwrite(a):
    np.asarray(a)[-1] = 1

def integers(a):
    return a if a.dtype.kind in "iu" else a.astype(bool).astype("i2")

class State:
    gain, calls = 3, 0

    def method(self, a):
        return np.asarray(a) + self.calls

    def write(self, a):
        np.asarray(a)[0] = 2
"""


def _choices(text):
    return [item.strip() for line in text.strip().splitlines() for item in line.split(" | ")]


def _indented(text, depth=1):
    return textwrap.indent(text, " " * depth)


class WholeFunction:
    """With `has_state`, the function also gets an object that holds one of its arrays."""

    def __init__(self, seed, has_state=True):
        self.seed, self.has_state, self._random = seed, has_state, random.Random(seed)
        self._statements, self._count = [], 3
        self._shape = self._random.choice(SHAPES)
        self._dtypes = self._random.choices(DTYPES, k=3)
        for _ in range(self._random.choice([3, 6, 12, 24])):
            self._grow()
        names = [f"v{n}" for n in range(self._count)]
        returned = [names[-1], *self._random.sample(names, self._random.randrange(3))]
        body = "\n".join([*self._statements, f"return {', '.join(returned)}"])
        self.source = f"def function(v0, v1, v2, k, state, kept):\n{_indented(body)}\n"

    def __str__(self):
        return f"seed {self.seed}, {self._shape}, {self._dtypes}\n{self.source}"

    def _arguments(self, namespace, k):
        rng, choose = np.random.default_rng(self.seed), random.Random(self.seed).choice
        arrays = []
        for dtype in self._dtypes:
            x = (rng.integers(-4, 20, self._shape) * choose([1, 1, 0.25])).astype("f8")
            x = x.astype("i8").astype(dtype) if np.dtype(dtype).kind != "f" else x.astype(dtype)
            spread = np.repeat(x, 2, -1)[..., ::2]
            arrays.append(choose([x, x, x, np.asfortranarray(x), x[::-1], spread, *arrays[:1]]))
        if choose([False] * 7 + [True]):
            arrays[2] = arrays[0][::-1]
        state = namespace["State"]() if self.has_state else None
        if self.has_state:
            state.array = choose([arrays[0], arrays[1][1:], np.ones(3), np.ones(3)])
        return [*arrays, k, state, [] if self.has_state else None]

    def _variables(self, statements):
        """Those that the statements leave, on real arrays."""
        namespace = _surroundings()
        names = ["v0", "v1", "v2", "k", "state", "kept"]
        namespace |= zip(names, self._arguments(namespace, 3), strict=True)
        with warnings.catch_warnings(action="ignore"):
            exec("\n".join(statements), namespace)
        return namespace

    def _grow(self):
        try:
            variables = self._variables(self._statements)
        except Exception:
            return  # nothing more would run
        for _ in range(12):
            arrays = {
                name: x
                for name, x in variables.items()
                if re.fullmatch(r"v\d+", name) and isinstance(x, np.ndarray) and 0 < x.size < 2000
            }
            statement, is_new = self._statement(arrays)
            if not self.has_state and re.search("state|kept", statement):
                continue
            try:
                self._variables([*self._statements, statement])
            except Exception:
                if self._random.random() > 0.01:
                    continue
            self._statements.append(statement)
            self._count += is_new
            return

    def _statement(self, arrays):
        """Its text, and whether it makes a new variable."""
        draw = self._random
        name = draw.choice([*arrays, *list(arrays)[-2:]])
        alike = [other for other, x in arrays.items() if x.shape == arrays[name].shape]
        masks = [other for other in alike if arrays[other].dtype == bool]

        def filled(template):
            fields = {
                "x": name,
                "y": draw.choice(alike),
                "z": draw.choice(alike),
                "m": draw.choice([*masks, f"({draw.choice(alike)} > {draw.randrange(9)})"]),
                "n": draw.choice(NUMBERS),
                "t": repr(draw.choice(DTYPES)),
                "u": repr(draw.choice(["u1", "i2", "u4"])),
                "a": draw.choice([0, -1, arrays[name].ndim // 2]),
                "s": draw.choice(SLICES),
                "S": draw.choice(SLICES),
            }
            parts = [part.format(**fields) for part in template.split("{e}")]
            inner = [filled(draw.choice(_choices(EXPRESSIONS))) for _ in parts[1:]]
            return "".join(itertools.chain(*zip(parts, [*inner, ""], strict=True)))

        def simple():
            return filled(draw.choice([*_choices(STATEMENTS), *["{x} = {e}"] * 6]))

        kind = draw.random()
        if kind < 0.5:
            return f"v{self._count} = {filled(draw.choice(_choices(VALUES)))}", True
        if kind < 0.88:
            return simple(), False
        block = re.sub(r"\{(body|other|deeper)\}", r"<\1>", draw.choice(BLOCKS))
        block, body = filled(block), "\n".join(simple() for _ in range(draw.randrange(1, 4)))
        parts = {"body": _indented(body), "deeper": _indented(body, 2), "other": f" {simple()}"}
        return re.sub(r"<(body|other|deeper)>", lambda found: parts[found[1]], block), False

    def seen(self, wrap, ks=(3, 3, 5, 0), filter_="always"):
        """What calls of ``wrap(function)`` give and leave behind, one for each `k`."""
        namespace = _surroundings()
        exec(_compiled(self.source, has_file=self.seed % 4 < 2), namespace)
        # np.asarray gives a view for a dtype that is equal but not the same, as those are that
        # NumPy derives from a byte-swapped one.
        has_swapped = bool(re.search("'>", str(self)))
        function, calls = wrap(namespace["function"]), []
        for k in ks:
            arguments, result, error = self._arguments(namespace, k), None, None
            with warnings.catch_warnings(record=True, action=filter_) as caught:
                try:
                    result = function(*arguments)
                except Exception as exception:
                    error = type(exception)
            kinds = {(w.category, str(w.message).partition(" encountered in")[0]) for w in caught}
            arrays = []
            parts = [result, arguments, namespace["TABLE"], namespace["ROW"]]
            calls.append({"error": error, "warnings": kinds, "values": _described(parts, arrays)})
            calls[-1]["sharing"] = [
                (i, j, a is b and not has_swapped)
                for (i, a), (j, b) in itertools.combinations(enumerate(arrays), 2)
                if np.shares_memory(a, b)
            ]
        return calls


def _compiled(source, has_file):
    """Only with its source at hand does `fuse` see the calls of a function's methods."""
    name = f"generated {hash(source)} {has_file}"
    if has_file:
        linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    return compile(source, name, "exec")


_SURROUNDINGS = _compiled(SURROUNDINGS, has_file=True)


def _surroundings():
    namespace = {"__name__": "generated"}
    exec(_SURROUNDINGS, namespace)
    return namespace


def _described(x, arrays):
    """As plain values that can be compared. `arrays` gets each array that is met."""
    if isinstance(x, np.ndarray | np.generic):
        arrays += [x] * isinstance(x, np.ndarray)
        order = [stride for stride, n in zip(x.strides, x.shape, strict=True) if n > 1 and x.size]
        values = with_one_nan(x) if x.dtype.kind != "c" else np.nan_to_num(x)
        return type(x), x.dtype, x.shape, order, x.flags.writeable, values.tobytes()
    if isinstance(x, tuple | list):
        return type(x), [_described(item, arrays) for item in x]
    if isinstance(x, dict):
        return {key: _described(item, arrays) for key, item in x.items()}
    if hasattr(x, "__dict__") and not isinstance(x, type | types.ModuleType):
        return _described(vars(x), arrays)
    return x
