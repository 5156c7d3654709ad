"""A Hypothesis strategy for the ways one array can lie in memory."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def laid_out(draw, values, swap_bytes=True):
    """`values`, with any order of axes and any steps, perhaps unaligned or byte-swapped."""
    order = draw(st.permutations(range(values.ndim)))
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2, -2, 3])) for _ in order]
    shape = [values.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    dtype = values.dtype.newbyteorder() if swap_bytes and draw(st.booleans()) else values.dtype
    offset = draw(st.sampled_from([0, 0, 1]))
    memory = np.zeros(int(np.prod(shape)) * dtype.itemsize + offset, np.uint8)
    whole = np.ndarray(shape, dtype, memory, offset)
    view = whole[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))
    view[...] = values
    return view
