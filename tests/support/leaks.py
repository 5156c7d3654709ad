import gc
import sys


def collect():
    """Also empties the interpreter's attribute cache, which pins some of NumPy's strings."""
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    gc.collect()
