"""The mixes of statements, dtypes and sizes that programs are drawn from."""

import random
from typing import NamedTuple

import numpy as np

from support.arrays import NUMBER_DTYPES, TIME_DTYPES, random_array, random_layout
from support.programs import templates as forms
from support.values import INTEGER_DTYPES

# Where a program finds its first arrays.
PARAMETERS = ["v0", "v1", "v2"]
ELSEWHERE = ["G", "cell", "state.array", "state.items[0]", 'state.entries["w"]']
ELSEWHERE += ["state.slotted.array", "Model.shared"]

# NumPy reuses a temporary of 256 KB, which only the last of these reaches.
_LENGTHS = [*[0, 1, 2, 4, 5, 31, 64, 65, 257, 513, 1100, 4097] * 3, 9001, 33000]
_SMALL_SHAPES = [(24,), (60,), (6, 8), (8, 8), (12, 3), (5, 4, 3), (4, 6, 4), (16, 2)]
_IMAGE_SHAPES = [(30, 32, 3), (41, 29, 2), (33, 30, 4), (28, 30, 3, 3)]
_MIXED = [*NUMBER_DTYPES, *map(np.dtype, ["f8", "f8", "i8", ">i2", ">f4"])]
_WHOLE = [np.dtype(bool), *INTEGER_DTYPES]


class Style(NamedTuple):
    name: str
    dtypes: list
    values: list
    statements: list = ()
    blocks: list = ()

    @property
    def is_small(self):
        """Programs with blocks test the way through Python, and the others test the numbers."""
        return bool(self.blocks)


_ARRAYS = ["{e}", "{e}", "{e}", "({e}) + ({e})"] * 8 + forms.SHAPES + forms.SELECTIONS
_CALLS = ["{e}", "({e}) + ({e})"] * 20 + forms.CALLS + forms.SHAPES[:16]
_EFFECTS = forms.WRITES * 2 + forms.EFFECTS + forms.SPYING
_ELEMENTS = forms.BITS + forms.NUMBERS
_BLOCKS = forms.CONTROL + forms.HANDLERS * 2 + forms.FINALIZERS
STYLES = [
    Style("bits", _WHOLE, forms.BITS),
    Style("numbers", NUMBER_DTYPES + NUMBER_DTYPES[-2:] * 2, _ELEMENTS + forms.NUMBERS),
    Style("times", [*TIME_DTYPES, np.dtype("i8")], forms.BITS + forms.TIMES * 12),
    Style("shapes", NUMBER_DTYPES, _ELEMENTS + forms.SHAPES * 2 + forms.SELECTIONS * 2),
    Style("writes", NUMBER_DTYPES, _ELEMENTS, forms.WRITES),
    Style("channels", _MIXED, ["np.zeros_like({x})", "{e}"], forms.CHANNELS),
    Style("views", _MIXED, _ARRAYS, forms.WRITES, forms.CONTROL),
    Style("state", _MIXED, _ARRAYS + forms.CALLS * 2, _EFFECTS, forms.CONTROL),
    Style("handlers", _MIXED, _CALLS, _EFFECTS, forms.HANDLERS),
    Style("finalizers", _MIXED, _CALLS, _EFFECTS, forms.FINALIZERS),
    Style("all", _MIXED, _ARRAYS + _CALLS, _EFFECTS, _BLOCKS),
]


class Inputs:
    """The arrays that a program starts with. `fresh` gives equal ones, laid out alike."""

    def __init__(self, style, seed):
        self._style, self._seed = style, seed
        draw = random.Random(f"values {seed}")
        self.places = PARAMETERS + ELSEWHERE * style.is_small
        if style.name == "channels":
            self._values = self._small(draw, _IMAGE_SHAPES)
        else:
            self._values = self._small(draw, _SMALL_SHAPES) if style.is_small else self._any(draw)
        self.table = random_array(draw, draw.choice(NUMBER_DTYPES), (100,))

    def _small(self, draw, shapes):
        shape, rng = draw.choice(shapes), np.random.default_rng(self._seed)
        dtypes = draw.choices(self._style.dtypes, k=draw.choice([1, 2, 5]))
        return [
            (rng.integers(-4, 20, shape) / draw.choice([1, 4])).astype(dtype)
            if dtype.kind == "f"
            else rng.integers(-4, 20, shape).astype(dtype)
            for dtype in draw.choices(dtypes, k=len(self.places))
        ]

    def _any(self, draw):
        n, width = draw.choice(_LENGTHS), draw.choice([2, 3, 3, 4, 7, 40])
        shape = draw.choice([(n,), (n,), (n // width + 1, width), (3, n // 3 // width, width)])
        shapes = [shape] * len(self.places)
        for position in range(1, len(shapes)):
            if draw.random() < 0.3:
                ones = [draw.choice([length, 1]) for length in shape]
                shapes[position] = tuple(ones[draw.randint(0, len(shape)) :])
        return [random_array(draw, draw.choice(self._style.dtypes), own) for own in shapes]

    def fresh(self):
        draw, arrays = random.Random(self._seed), []
        is_plain = draw.random() < 0.4
        for values in self._values:
            kind = draw.random()
            if arrays and kind < 0.25 and self._style.is_small:
                other = draw.choice(arrays)
                arrays.append(draw.choice([other, other[:], other[::-1]]))
            elif is_plain or (kind > 0.5 and self._style.is_small):
                arrays.append(values.copy())
            else:
                arrays.append(random_layout(draw, values))
        if not self._style.statements and draw.random() < 0.15:
            arrays[-1] = np.broadcast_to(arrays[-1], arrays[0].shape)
        return arrays

    def __str__(self):
        return "\n".join(
            f"{place}: {x.dtype.str} {x.shape}, strides {x.strides}"
            for place, x in zip(self.places, self.fresh(), strict=True)
        )
