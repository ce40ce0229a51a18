"""The body of tools/bazel: installs what is missing, then becomes Bazel."""

import sys

if sys.version_info < (3, 11):
    sys.exit(
        f"tools/bazel: python3 is {sys.version.split()[0]}, and the build needs 3.11 or later. "
        "Put a newer one first on PATH."
    )

from launch import main

sys.exit(main(sys.argv[1:]))
