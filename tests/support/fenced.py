import ctypes
import mmap
import sys

import numpy as np

from support.values import random_widths


def make_unreadable(start, size):
    address, size = ctypes.c_void_p(start), ctypes.c_size_t(size)
    if sys.platform == "win32":
        no_access, before = 1, ctypes.c_ulong()
        assert ctypes.windll.kernel32.VirtualProtect(address, size, no_access, ctypes.byref(before))
    else:
        assert ctypes.CDLL(None).mprotect(address, size, 0) == 0


class Fenced:
    """Memory with an unreadable page at each end."""

    def __init__(self, size=65536):
        page = mmap.PAGESIZE
        whole = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
        for start in (0, page + size):
            make_unreadable(whole.ctypes.data + start, page)
        self.bytes = whole[page:-page]
        self.bytes[:] = random_widths(np.uint8, size) | 1

    def array(self, dtype, n, step, at_end):
        span = (n - 1) * abs(step) + 1
        items = self.bytes[: self.bytes.size // dtype.itemsize * dtype.itemsize].view(dtype)
        if at_end:
            items = self.bytes[-span * dtype.itemsize :].view(dtype)
        return items[:span][::step]
