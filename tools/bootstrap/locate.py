"""`tools/bazel --locate`: installs what a repository rule needs, and prints its paths as JSON."""

from pathlib import Path

import packages
import rule_sets
from store import SetupError


def paths(arguments: list[str]) -> dict[str, Path]:
    match arguments:
        case ["rule_sets"]:
            return rule_sets.overrides()
        case ["python", *requirements]:
            packages.check_python()
            pinned = packages.python_environment()
            chosen = packages.extended(pinned, Path(requirements[0])) if requirements else pinned
            return {"python": chosen / "bin/python", "headers": packages.headers(pinned)}
    raise SetupError("--locate takes rule_sets, or python and a requirements file.")
