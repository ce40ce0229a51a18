"""The body of tools/bazel: installs what is missing, then becomes Bazel."""

import json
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
from store import SetupError, say

try:
    if sys.argv[1:2] == ["--locate"]:
        print(json.dumps(locate.paths(sys.argv[2:]), default=str))
    else:
        # For the commands that the tools run and suggest, in a workspace with no tools/bazel.
        os.environ["OPWRIGHT_BAZEL"] = str(ROOT / "tools/bazel")
        command = launch.command(sys.argv[1:])
        os.execv(command[0], command)
except (SetupError, OSError) as error:
    say(str(error))
    sys.exit(1)
except KeyboardInterrupt:
    say("interrupted; run it again to go on")
    sys.exit(130)
