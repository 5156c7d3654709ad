import importlib
import os

import pytest


def require(module):
    """Imports a test dependency. Without it a user's run skips, and CI fails."""
    return importlib.import_module(module) if os.environ.get("CI") else pytest.importorskip(module)
