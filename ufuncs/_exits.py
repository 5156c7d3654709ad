"""How the command line ends on an error.

It is outside `_cli/`, since `python -m ufuncs` imports the package, and so may meet a bad setting,
before the command line's own code can run.
"""

import re
import sys
from typing import NoReturn


def exit_with_error(message: str) -> NoReturn:
    print(f"python -m ufuncs: error: {message}", file=sys.stderr)
    sys.exit(2)


def command_line_is_starting() -> bool:
    """Whether `python -m ufuncs` is what imports the package now."""
    if getattr(sys, "argv", [])[:1] != ["-m"]:
        return False
    return bool(re.fullmatch(r"(-\w*m)?ufuncs", sys.orig_argv[-len(sys.argv)]))
