"""Remembers whether a parent process had used OpenGL, which does not survive a fork.

It is outside `gpu/`, which may be imported too late to see the fork.
"""

import os
import sys

inherited_opengl = False


def _in_forked_child() -> None:
    global inherited_opengl
    store = getattr(sys.modules.get("moderngl"), "_store", None)
    inherited_opengl |= getattr(store, "default_context", None) is not None


def watch_forks() -> None:
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_in_forked_child)
