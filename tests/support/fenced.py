import ctypes
import mmap

import numpy as np

from support.values import random_widths


class Fenced:
    """Memory with an unreadable page at each end."""

    def __init__(self, size=65536):
        page = mmap.PAGESIZE
        whole = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
        for start in (0, page + size):
            address = ctypes.c_void_p(whole.ctypes.data + start)
            assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
        self.bytes = whole[page:-page]
        self.bytes[:] = random_widths(np.uint8, size) | 1

    def array(self, dtype, n, step, at_end):
        span = (n - 1) * abs(step) + 1
        items = self.bytes[: self.bytes.size // dtype.itemsize * dtype.itemsize].view(dtype)
        if at_end:
            items = self.bytes[-span * dtype.itemsize :].view(dtype)
        return items[:span][::step]
