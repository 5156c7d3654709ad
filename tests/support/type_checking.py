from pathlib import Path

import ufuncs


def path_for_mypy():
    """mypy cannot follow an editable install, and refuses to be told of a plain one."""
    home = Path(ufuncs.__path__[0]).parent
    return "" if home.name == "site-packages" else str(home)
