"""Seeded random functions over all that `compose` can trace. They run on plain arrays too."""

import operator
import random

import numpy as np

import ufuncs

UNARY = [operator.neg, operator.invert, abs, np.negative, np.invert, np.absolute]
BINARY = [
    *(operator.floordiv, operator.mod, operator.and_, operator.or_, operator.xor),
    *(operator.add, operator.sub, operator.mul, operator.lshift, operator.rshift),
    *(np.minimum, np.maximum, np.floor_divide, np.subtract, np.left_shift),
    *(ufuncs.floor_div_int, ufuncs.remainder_int, ufuncs.ceil_div_int, ufuncs.bitwise_and),
    *(divmod, ufuncs.divmod_int),
]
CONSTANTS = [0, 1, 2, 3, 5, 7, 8, 24, 33, 64, 100, 127]  # these fit every dtype


def random_function(seed, nin):
    """A function of `nin` arrays with one to three results. Some of its values go unused."""

    def function(*inputs):
        rng = random.Random(seed)
        values = list(inputs)
        for _ in range(rng.randint(1, 12)):
            operands = [rng.choice(values[-3:])]
            if rng.random() < 0.15:
                result = rng.choice(UNARY)(*operands)
            else:
                other = rng.choice(CONSTANTS if rng.random() < 0.4 else values)
                operands.insert(rng.random() < 0.75, other)
                result = rng.choice(BINARY)(*operands)
            values.extend(result if isinstance(result, tuple) else [result])
        extra = [rng.choice(values) for _ in range(rng.choice([0, 0, 1, 2]))]
        return (*extra, values[-1]) if extra else values[-1]

    assert nin >= 1
    return function
