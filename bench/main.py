"""//bench, and each operator's :bench."""

import sys

from opwright.cli import main

if __name__ == "__main__":
    sys.exit(main(["bench", *sys.argv[1:]]))
