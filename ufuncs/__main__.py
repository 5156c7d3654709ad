"""`python -m ufuncs`."""

import sys

from ufuncs._cli import main

if __name__ == "__main__":
    main(sys.argv[1:])
