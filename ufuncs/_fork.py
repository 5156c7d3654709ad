"""What a fork does to the thread pool and to OpenGL."""

import os
import sys

from ufuncs._core import pool

# Whether a parent process had used moderngl. `ufuncs.gpu` may be imported too late to see it.
inherited_opengl = False


def _in_child() -> None:
    global inherited_opengl
    pool.reset()
    store = getattr(sys.modules.get("moderngl"), "_store", None)
    inherited_opengl |= getattr(store, "default_context", None) is not None


def register() -> None:
    if sys.platform != "win32":
        os.register_at_fork(before=pool.dismiss_idle_workers, after_in_child=_in_child)
