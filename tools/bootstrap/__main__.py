"""The body of tools/bazel: installs what is missing, then becomes Bazel."""

import os
import sys

if sys.version_info < (3, 10):  # noqa: UP036 - python3 may be any
    sys.exit(
        f"tools/bazel: python3 is {sys.version.split()[0]}, and the build needs 3.10 or later. "
        "Put a newer one first on PATH."
    )

import launch
import locate
from packages import ROOT

if sys.argv[1:2] == ["--locate"]:
    sys.exit(locate.main(sys.argv[2:]))
# For the commands that the tools run and suggest, in a workspace with no tools/bazel of its own.
os.environ["OPWRIGHT_BAZEL"] = str(ROOT / "tools/bazel")
sys.exit(launch.main(sys.argv[1:]))
