"""`opwright modules`, with no wheel installed."""

import sys

from opwright.cli import main

if __name__ == "__main__":
    sys.exit(main(["modules", *sys.argv[1:]]))
