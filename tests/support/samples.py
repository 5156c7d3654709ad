"""Arrays of every kind of dtype, for the operations that only move elements."""

import numpy as np

SAMPLE_DTYPES = [
    np.dtype(spec)
    for spec in (
        *"?bBhHiIlLqQefdgFDGO",
        *("m8[s]", "M8[D]", ">i4", ">f8", "S5", "U3", ">U3", "V8"),
        [("a", "i1"), ("b", "f8")],
        [("a", "O"), ("b", "i2", (3,))],
        np.dtype([("a", "i1"), ("b", "i8")], align=True),
    )
]


def sample(dtype, shape):
    """Values that mostly differ from their neighbours."""
    values = np.random.default_rng(0).integers(0, 100, shape)
    if np.dtype(dtype).kind == "T":  # both short strings and those kept on the heap
        return np.strings.multiply(values.astype(dtype), values)
    return (values % 2 if np.dtype(dtype).kind == "b" else values).astype(dtype)


def noise(dtype, shape):
    """Random bytes."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(np.random.default_rng(0).bytes(size), dtype).reshape(shape).copy()
