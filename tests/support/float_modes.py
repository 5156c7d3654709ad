import contextlib
import ctypes
import ctypes.util
import platform
import sys

import pytest

# For glibc: where the control register lies in fenv_t, its rounding bits, and flush-to-zero.
GLIBC_CONTROLS = {"x86_64": (7, 13, 0x8040), "aarch64": (0, 22, 1 << 24)}


def glibc_mode(rounding, flush):
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    word, rounding_shift, flush_bits = GLIBC_CONTROLS[platform.machine()]

    def environment():
        words = (ctypes.c_uint32 * 8)()
        assert libm.fegetenv(words) == 0
        return words

    original, changed = environment(), environment()
    changed[word] |= rounding << rounding_shift | flush_bits * flush
    try:
        libm.fesetenv(changed)
        yield
        assert environment()[word] >> 6 == changed[word] >> 6  # below are x86's status flags
    finally:
        libm.fesetenv(original)


def windows_mode(rounding, flush):
    control, both_fields = ctypes.cdll.ucrtbase._controlfp, 3 << 8 | 3 << 24
    original, changed = control(0, 0), rounding << 8 | flush << 24
    try:
        control(changed, both_fields)
        yield
        assert control(0, 0) & both_fields == changed
    finally:
        control(original, both_fields)


@contextlib.contextmanager
def float_mode(rounding, flush):
    """Sets one of the four rounding modes and flush-to-zero, and checks that they are left so."""
    if sys.platform == "win32":
        return windows_mode(rounding, flush)
    if platform.libc_ver()[0] == "glibc" and platform.machine() in GLIBC_CONTROLS:
        return glibc_mode(rounding, flush)
    pytest.skip("needs glibc's fenv_t or Windows' _controlfp")
